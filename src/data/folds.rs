//! Seeded, stratified folds that keep groups whole.

use std::cmp::Reverse;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::base::memory;

/// Assigns each of `rows` to one of at most `count` folds, numbered from 0 without gaps.
///
/// `strata` (such as classes, numbered from 0) and `groups` are indexed by row. Each stratum is spread
/// over the folds as evenly as the groups allow.
pub fn assign(
    rows: &[usize],
    strata: &[usize],
    groups: Option<&[i64]>,
    count: usize,
    seed: u64,
) -> Result<Vec<usize>> {
    // A unit is what must stay together: positions in `rows`. Units are ordered by their first row,
    // so that renaming groups changes nothing.
    let group = |position: usize| groups.map_or(position as i64, |groups| groups[rows[position]]);
    let mut positions = memory::collect(0..rows.len())?;
    positions.sort_unstable_by_key(|&position| (group(position), position));
    let mut units = memory::collect(positions.chunk_by(|&a, &b| group(a) == group(b)))?;
    units.sort_unstable_by_key(|unit| unit[0]);
    units.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    let mut order = memory::collect(0..units.len())?;
    order.sort_unstable_by_key(|&unit| (Reverse(units[unit].len()), unit));

    // Largest first, each unit joins the fold that has the least of its strata, and among those the
    // smallest.
    let count = count.min(units.len());
    let stratum_count = rows.iter().map(|&row| strata[row] + 1).max().unwrap_or(0);
    let mut counts = memory::filled(0usize, stratum_count.saturating_mul(count))?;
    let (mut sizes, mut crowding) = (memory::filled(0, count)?, memory::filled(0, count)?);
    let mut folds = memory::filled(0, rows.len())?;
    for unit in order.into_iter().map(|unit| units[unit]) {
        crowding.fill(0);
        for &position in unit {
            let counts = &counts[strata[rows[position]] * count..];
            crowding.iter_mut().zip(counts).for_each(|(crowding, count)| *crowding += count);
        }
        let fold = (0..count).min_by_key(|&fold| (crowding[fold], sizes[fold])).unwrap_or(0);
        sizes[fold] += unit.len();
        for &position in unit {
            counts[strata[rows[position]] * count + fold] += 1;
            folds[position] = fold;
        }
    }
    Ok(folds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stratum_is_spread_evenly() {
        let rows: Vec<usize> = (0..103).collect();
        let strata: Vec<usize> = rows.iter().map(|row| usize::from(row % 9 == 0)).collect();
        let folds = assign(&rows, &strata, None, 5, 1).unwrap();
        for stratum in 0..2 {
            let count = |fold| {
                rows.iter().filter(|&&row| strata[row] == stratum && folds[row] == fold).count()
            };
            let counts: Vec<usize> = (0..5).map(count).collect();
            assert!(counts.iter().max().unwrap() - counts.iter().min().unwrap() <= 1, "{counts:?}");
        }
        assert_ne!(folds, assign(&rows, &strata, None, 5, 2).unwrap());
    }

    #[test]
    fn groups_stay_whole_and_no_fold_is_empty() {
        let rows: Vec<usize> = (0..30).collect();
        let groups: Vec<i64> = (0..30).map(|row| row % 3 - 7).collect();
        let folds = assign(&rows, &[0; 30], Some(&groups), 5, 0).unwrap();
        assert!(rows.iter().all(|&row| folds[row] == folds[row % 3]));
        assert_eq!(folds[0] + folds[1] + folds[2], 3);
    }
}
