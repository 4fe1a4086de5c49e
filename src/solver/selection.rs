//! Finding the worst few violators among many.

use ndarray::{Array2, ArrayView2};

use crate::Result;
use crate::base::memory;
use crate::base::ranks::Ranks;

/// The positions of the `count` largest `values` above `floor`, largest first. Those whose heights above
/// it agree to six digits tie, and ties go to the earlier.
pub fn largest(values: &[f64], count: usize, floor: f64) -> Vec<usize> {
    if count == 0 {
        return Vec::new();
    }
    // One integer holds the top of the height and the position, so that it sorts quickly, best first.
    let key =
        |position: usize, value: f64| !(value - floor).to_bits() >> 32 << 32 | position as u64;
    // Whenever the candidates fill up, the better part is kept and raises the bar, so that most values
    // cost one vector comparison. Each is written before it is judged, to avoid a branch.
    const RUN: usize = 16;
    let (mut candidates, mut len, mut bar) = (vec![0; 4 * count + RUN], 0, floor);
    for (run, values) in values.chunks(RUN).enumerate() {
        if !values.iter().fold(false, |any, &value| any | (value > bar)) {
            continue;
        }
        for (position, &value) in (run * RUN..).zip(values) {
            candidates[len] = key(position, value);
            len += usize::from(value > bar);
        }
        if len > 4 * count {
            let last = *candidates[..len].select_nth_unstable(count - 1).1;
            (bar, len) = (floor + f64::from_bits(!last >> 32 << 32), count);
        }
    }
    candidates.truncate(len);
    if len > count {
        candidates.select_nth_unstable(count);
        candidates.truncate(count);
    }
    candidates.sort_unstable();
    candidates.into_iter().map(|key| key as u32 as usize).collect()
}

/// The positions that go with falling values, ties in order. It sorts only as far as it is read.
pub fn best_first(mut entries: Vec<(f64, usize)>) -> impl Iterator<Item = usize> {
    let order = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    let mut sorted = 0;
    (0..entries.len()).map(move |next| {
        if next == sorted {
            sorted = entries.len().min(8 * sorted + 256);
            entries[next..].select_nth_unstable_by(sorted - next - 1, order);
            entries[next..sorted].sort_unstable_by(order);
        }
        entries[next].1
    })
}

/// The largest of `values`, in independent lanes so that it compiles to vector code.
pub fn maximum(values: &[f64]) -> f64 {
    let larger = |a: f64, b: f64| if b > a { b } else { a };
    let (chunks, rest) = values.as_chunks::<8>();
    let mut lanes = [f64::NEG_INFINITY; 8];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(lane, &value)| *lane = larger(*lane, value));
    }
    lanes.iter().chain(rest).copied().fold(f64::NEG_INFINITY, larger)
}

/// The mean of the `values` above 0 on all `ranks`, or 0 if there are none.
pub fn positive_mean(ranks: Ranks, values: impl Iterator<Item = f64>) -> f64 {
    let add = |(sum, count): (f64, usize), value: f64| {
        (sum + if value > 0.0 { value } else { 0.0 }, count + usize::from(value > 0.0))
    };
    let (sum, count) = values.fold((0.0, 0), add);
    let [sum, count] = ranks.sums([sum, count as f64]);
    sum / count.max(1.0)
}

/// This rank's part of an `amount` that the `items` of all `ranks` take in the order of falling merit. Each
/// item is its merit, and the most that it takes.
pub fn own_part(ranks: Ranks, items: impl Iterator<Item = [f64; 2]>, amount: f64) -> Result<f64> {
    /// Merits that differ by less than 2 to the minus this of their range tie.
    const HALVINGS: usize = 30;
    let items = memory::collect(items)?;
    let edge =
        |sign: f64| items.iter().map(|item| sign * item[0]).fold(f64::NEG_INFINITY, f64::max);
    let [mut high, low] = ranks.maxima([edge(1.0), edge(-1.0)]);
    let above =
        |bar: f64| items.iter().filter(|item| item[0] > bar).map(|item| item[1]).sum::<f64>();
    let mut low = (-low).next_down();
    for _ in 0..HALVINGS {
        let middle = low.midpoint(high);
        if ranks.sum(above(middle)) > amount { low = middle } else { high = middle }
    }
    let own = [above(high), above(low) - above(high)];
    let [sure, tied] = ranks.sums(own);
    Ok(own[0] + if tied > 0.0 { own[1] * ((amount - sure) / tied).min(1.0) } else { 0.0 })
}

/// Where `flags` are set, without a branch to mispredict.
pub fn positions_of(flags: impl ExactSizeIterator<Item = bool>) -> Result<Vec<usize>> {
    let (mut positions, mut len) = (memory::filled(0, flags.len())?, 0);
    for (position, flag) in flags.enumerate() {
        positions[len] = position;
        len += usize::from(flag);
    }
    positions.truncate(len);
    Ok(positions)
}

/// The given `columns` of `matrix`, row-major.
pub fn columns_of(matrix: ArrayView2<'_, f64>, columns: &[usize]) -> Result<Array2<f64>> {
    let mut values = memory::with_capacity(matrix.nrows() * columns.len())?;
    matrix.outer_iter().for_each(|row| values.extend(columns.iter().map(|&column| row[column])));
    Ok(Array2::from_shape_vec((matrix.nrows(), columns.len()), values)
        .expect("each row gave every column"))
}

/// The working set from round to round. Keeping the newer members that are still free stops the
/// solver from zigzagging between two sets.
#[derive(Default)]
pub struct WorkingSet {
    /// Newest first.
    by_age: Vec<usize>,
    /// The same, rising.
    pub members: Vec<usize>,
}

impl WorkingSet {
    /// Takes all of `0..len`.
    pub fn take_all(&mut self, len: usize) {
        self.members = (0..len).collect();
    }

    /// Keeps up to `most_kept` members that are `free`, and fills up to `size` with `violators`, in order.
    pub fn renew(
        &mut self,
        size: usize,
        most_kept: usize,
        free: impl Fn(usize) -> bool,
        violators: impl Iterator<Item = usize>,
        len: usize,
    ) -> Result<()> {
        let kept: Vec<usize> =
            self.by_age.iter().copied().filter(|&member| free(member)).take(most_kept).collect();
        let mut taken = memory::filled(false, len)?;
        kept.iter().for_each(|&member| taken[member] = true);
        let fresh = violators.filter(|&violator| !std::mem::replace(&mut taken[violator], true));
        self.by_age = fresh.take(size - kept.len()).chain(kept).collect();
        self.members.clone_from(&self.by_age);
        self.members.sort_unstable();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_sorting() {
        let values: Vec<f64> = (0..1000).map(|i| f64::from(i * 7919 % 101)).collect();
        for (count, floor) in [(1, 0.0), (25, 3.0), (400, 90.0), (2000, -1.0)] {
            let mut sorted: Vec<usize> = (0..values.len()).filter(|&i| values[i] > floor).collect();
            sorted.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
            sorted.truncate(count);
            assert_eq!(largest(&values, count, floor), sorted);
        }
        let all = best_first(values.iter().copied().zip(0..).collect());
        assert_eq!(Vec::from_iter(all), largest(&values, values.len(), -1.0));
    }
}
