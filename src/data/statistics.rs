//! One pass over the rows that sums up each column, for scaling, centring and the default gamma.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::data::{Data, Row};

/// Numbers the columns in use from 0, so that memory follows the non-zeros and not the largest index.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Slots {
    /// Each column below this is its own slot.
    All(usize),
    /// These columns, rising.
    Used(Arc<Vec<u32>>),
}

impl Slots {
    /// Slots for at least the columns that `rows` of `data` use.
    pub fn of(data: &Data<'_>, rows: &[usize]) -> Result<Self> {
        if data.columns() <= data.entries().max(1 << 12) {
            return Ok(Self::All(data.columns()));
        }
        let mut used = memory::with_capacity(data.entries())?;
        rows.iter().for_each(|&row| data.row(row).for_each(|column, _| used.push(column as u32)));
        used.sort_unstable();
        used.dedup();
        used.shrink_to_fit();
        Ok(Self::Used(used.into()))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::All(columns) => *columns,
            Self::Used(columns) => columns.len(),
        }
    }

    #[inline(always)]
    pub fn slot(&self, column: usize) -> Option<usize> {
        match self {
            Self::All(columns) => (column < *columns).then_some(column),
            Self::Used(columns) => columns.binary_search(&(column as u32)).ok(),
        }
    }

    pub fn column(&self, slot: usize) -> usize {
        match self {
            Self::All(_) => slot,
            Self::Used(columns) => columns[slot] as usize,
        }
    }
}

/// One column over the weighted rows, with absent values as 0.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Column {
    pub non_zeros: usize,
    pub least: f64,
    pub most: f64,
    pub mean: f64,
    pub variance: f64,
}

/// Every column of some rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statistics {
    pub rows: usize,
    /// The rows' total weight.
    pub weight: f64,
    pub slots: Slots,
    /// By slot.
    pub columns: Vec<Column>,
}

impl Statistics {
    /// The summary of `column`, unless no row uses it.
    pub fn column(&self, column: usize) -> Option<&Column> {
        self.slots.slot(column).map(|slot| &self.columns[slot])
    }

    /// Sums up `rows` of `data`, with `weights` indexed by row.
    pub fn of(data: &Data<'_>, rows: &[usize], weights: Option<&[f64]>) -> Result<Self> {
        let mut summary = Summary::new(Slots::of(data, rows)?)?;
        rows.iter().for_each(|&row| {
            summary.add(data.row(row), weights.map_or(1.0, |weights| weights[row]))
        });
        summary.finish()
    }

    /// The same in runs of rows, which threads share. The runs depend on the data alone.
    pub fn in_runs(
        data: &Data<'_>,
        rows: &[usize],
        weights: Option<&[f64]>,
        pool: Pool<'_>,
    ) -> Result<Self> {
        let slots = Slots::of(data, rows)?;
        // Each run has sums for every slot, so it should have many more entries than that.
        let runs = (data.entries() / (40 * slots.len()).max(1 << 18)).clamp(1, 64);
        let runs = rows.chunks(rows.len().div_ceil(runs).max(1));
        let parts = pool.map(runs, 100 * data.entries(), |_, (), rows| {
            let mut summary = Summary::new(slots.clone())?;
            rows.iter().for_each(|&row| {
                summary.add(data.row(row), weights.map_or(1.0, |weights| weights[row]))
            });
            summary.finish()
        })?;
        let mut parts = parts.into_iter();
        parts
            .next()
            .map_or_else(|| Self::of(data, rows, None), |first| parts.try_fold(first, Self::merge))
    }

    /// Those of these rows and the `other`'s together.
    pub fn merge(self, other: Self) -> Result<Self> {
        if self.rows == 0 || other.rows == 0 {
            return Ok(if other.rows == 0 { self } else { other });
        }
        let slots = match (&self.slots, &other.slots) {
            (Slots::Used(own), Slots::Used(others)) => {
                let mut used = memory::concat([&**own, others])?;
                used.sort_unstable();
                used.dedup();
                Slots::Used(used.into())
            }
            (all @ Slots::All(_), _) | (_, all) => all.clone(),
        };
        let weight = self.weight + other.weight;
        let share = other.weight / weight;
        let column = |slot| {
            let [a, b] = [&self, &other]
                .map(|side| side.column(slots.column(slot)).copied().unwrap_or_default());
            let gap = b.mean - a.mean;
            Column {
                non_zeros: a.non_zeros + b.non_zeros,
                least: a.least.min(b.least),
                most: a.most.max(b.most),
                mean: a.mean + share * gap,
                variance: (1.0 - share) * (a.variance + share * gap * gap) + share * b.variance,
            }
        };
        let columns = memory::collect((0..slots.len()).map(column))?;
        Ok(Self { rows: self.rows + other.rows, weight, slots, columns })
    }
}

/// [`Statistics`] in the making.
pub struct Summary {
    slots: Slots,
    sums: Vec<Sums>,
    rows: usize,
    weight: f64,
}

/// A column's non-zero values. They are summed as distances from the first, so that a large common
/// offset does not swamp the variance.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: usize,
    first: f64,
    weight: f64,
    distance: f64,
    squared: f64,
    least: f64,
    most: f64,
}

impl Summary {
    pub fn new(slots: Slots) -> Result<Self> {
        Ok(Self {
            sums: memory::filled(Sums::default(), slots.len())?,
            slots,
            rows: 0,
            weight: 0.0,
        })
    }

    pub fn add(&mut self, row: Row<'_>, weight: f64) {
        self.rows += 1;
        self.weight += weight;
        row.for_each(|column, value| {
            let Some(slot) = self.slots.slot(column).filter(|_| value != 0.0) else { return };
            let sums = &mut self.sums[slot];
            if sums.count == 0 {
                (sums.first, sums.least, sums.most) = (value, value, value);
            }
            let distance = value - sums.first;
            sums.count += 1;
            sums.weight += weight;
            sums.distance += weight * distance;
            sums.squared += weight * distance * distance;
            sums.least = if value < sums.least { value } else { sums.least };
            sums.most = if value > sums.most { value } else { sums.most };
        });
    }

    pub fn finish(self) -> Result<Statistics> {
        let column = |sums: &Sums| {
            let (shift, square) = match sums.count {
                0 => (0.0, 0.0),
                _ => (sums.distance / sums.weight, sums.squared / sums.weight),
            };
            // Unlike `max`, `clamp` keeps the NaN of an overflow, which must not pass for a constant.
            let variance = (square - shift * shift).clamp(0.0, f64::INFINITY);
            let mean = sums.first + shift;
            let non_zeros = sums.count;
            if non_zeros == self.rows {
                return Column { non_zeros, least: sums.least, most: sums.most, mean, variance };
            }
            let share = sums.weight / self.weight;
            Column {
                non_zeros,
                least: sums.least.min(0.0),
                most: sums.most.max(0.0),
                mean: share * mean,
                variance: share * (variance + (1.0 - share) * mean * mean),
            }
        };
        let columns = memory::collect(self.sums.iter().map(column))?;
        Ok(Statistics { rows: self.rows, weight: self.weight, columns, slots: self.slots })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn runs_agree_with_one_pass() {
        let value = |(i, j): (usize, usize)| match j {
            0 => 1e9 + (i % 7) as f64,
            1 => 0.1,
            _ => (i / 70_000 * (i % j)) as f64,
        };
        let data = Data::dense(Array2::from_shape_fn((200_000, 4), value)).unwrap();
        let rows = Vec::from_iter(0..data.rows());
        let weights = Vec::from_iter(rows.iter().map(|row| 1.0 + (row % 3) as f64));
        let whole = Statistics::of(&data, &rows, Some(&weights)).unwrap();
        let runs = Pool::run(None, 0, None, |pool| {
            Statistics::in_runs(&data, &rows, Some(&weights), pool)
        });
        for (a, b) in whole.columns.iter().zip(runs.unwrap().columns) {
            assert_eq!((a.non_zeros, a.least, a.most), (b.non_zeros, b.least, b.most));
            assert!((a.mean - b.mean).abs() <= 1e-12 * a.mean.abs());
            assert!((a.variance - b.variance).abs() <= 1e-9 * a.variance);
        }
    }
}
