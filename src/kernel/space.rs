//! The coordinates in which a built-in kernel does its arithmetic.
//!
//! A coordinate is `(x − origin) · factor`. Scaling and a choice of columns are folded in, and the
//! origin sits among the data where that keeps `‖x‖² − 2x·z + ‖z‖²` from cancelling. A column that
//! is mostly zero keeps its origin at 0, so that sparse rows stay sparse.

use ndarray::ArrayView1;

use crate::Result;
use crate::base::memory;
use crate::base::simd::Real;
use crate::data::Row;
use crate::data::row::Values;
use crate::data::scaling::Scaling;
use crate::data::statistics::{Slots, Statistics};

/// Rows in a kernel's coordinates, one after another.
#[derive(Default)]
pub struct Lines<T> {
    pub values: Vec<T>,
    /// Each value's slot, if the rows are sparse.
    pub slots: Vec<u32>,
    /// Where each row ends.
    pub ends: Vec<usize>,
    /// The number that each row adds to the kernel's argument.
    pub offsets: Vec<T>,
}

impl<T> Lines<T> {
    pub fn clear(&mut self) {
        self.values.clear();
        self.slots.clear();
        self.ends.clear();
        self.offsets.clear();
    }

    #[inline(always)]
    fn span(&self, row: usize) -> std::ops::Range<usize> {
        row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]
    }

    #[inline(always)]
    pub fn values(&self, row: usize) -> &[T] {
        &self.values[self.span(row)]
    }

    #[inline(always)]
    pub fn slots(&self, row: usize) -> &[u32] {
        &self.slots[self.span(row)]
    }
}

/// The norms of the part of a row that lies in columns which no reference row uses.
#[derive(Clone, Copy, Default)]
pub struct Unseen {
    pub squared: f64,
    pub absolute: f64,
}

pub struct Space {
    slots: Slots,
    origins: Vec<f64>,
    factors: Vec<f64>,
    /// What must be added to a coordinate to give the scaled value. Empty if that is nothing.
    pub shifts: Vec<f64>,
    /// The slots whose origin is not 0, rising.
    moved: Vec<u32>,
    keeps_unseen: bool,
    pub sparse: bool,
}

/// How full the reference rows are, over the columns that scaling keeps.
pub struct Density {
    pub slots: usize,
    /// The mean number of non-zeros in a row.
    pub per_row: f64,
    /// The mean number of non-zeros that two rows have in common.
    pub per_pair: f64,
}

impl Density {
    pub fn of(statistics: &Statistics, scaling: &Scaling) -> Self {
        let slots = scaling.slots(&statistics.slots);
        let (mut per_row, mut per_pair) = (0.0, 0.0);
        for column in (0..slots.len()).filter_map(|slot| statistics.column(slots.column(slot))) {
            let share = column.non_zeros as f64 / statistics.rows.max(1) as f64;
            per_row += share;
            per_pair += share * share;
        }
        Self { slots: slots.len(), per_row, per_pair }
    }
}

impl Space {
    /// Coordinates for rows like those of `statistics`. Only a kernel `of_distance` is free to move
    /// its origin to the mean.
    pub fn new(
        statistics: &Statistics,
        scaling: &Scaling,
        of_distance: bool,
        sparse: bool,
    ) -> Self {
        let slots = scaling.slots(&statistics.slots);
        let (mut origins, mut factors, mut shifts) = (Vec::new(), Vec::new(), Vec::new());
        for column in (0..slots.len()).map(|slot| slots.column(slot)) {
            let (map, summary) = (scaling.column(column), statistics.column(column));
            let movable =
                !sparse || summary.is_some_and(|summary| 2 * summary.non_zeros > statistics.rows);
            let origin = match (movable, of_distance) {
                (false, _) => 0.0,
                (true, false) => map.centre,
                (true, true) => summary
                    .map(|summary| summary.mean)
                    .filter(|mean| mean.is_finite())
                    .unwrap_or(0.0),
            };
            origins.push(origin);
            factors.push(map.factor);
            shifts.push(map.apply(origin));
        }
        if of_distance || shifts.iter().all(|&shift| shift == 0.0) {
            shifts = Vec::new();
        }
        let moved = (0..slots.len() as u32).filter(|&slot| origins[slot as usize] != 0.0).collect();
        Self {
            slots,
            origins,
            factors,
            shifts,
            moved,
            keeps_unseen: *scaling == Scaling::None,
            sparse,
        }
    }

    /// The number of coordinates.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Appends the coordinates of `row` to `lines`, but not its offset.
    #[inline(always)]
    pub fn project<T: Real>(&self, row: Row<'_>, lines: &mut Lines<T>) -> Result<Unseen> {
        let mut unseen = Unseen::default();
        let mut slot_of = |column: usize, value: f64| {
            let slot = self.slots.slot(column);
            if slot.is_none() && self.keeps_unseen {
                unseen.squared += value * value;
                unseen.absolute += value.abs();
            }
            slot
        };
        let coordinate =
            |slot: usize, value: f64| T::of((value - self.origins[slot]) * self.factors[slot]);
        if self.sparse {
            let most = (row.entries() + self.moved.len()).min(self.len());
            memory::reserve(&mut lines.values, most)?;
            memory::reserve(&mut lines.slots, most)?;
            let mut push = |slot: u32, value: f64| {
                lines.slots.push(slot);
                lines.values.push(coordinate(slot as usize, value));
            };
            // Where the origin has moved, a zero has a coordinate too.
            let mut moved = self.moved.iter().copied().peekable();
            row.for_each(|column, value| {
                if value != 0.0
                    && let Some(slot) = slot_of(column, value)
                {
                    while let Some(earlier) = moved.next_if(|&earlier| earlier < slot as u32) {
                        push(earlier, 0.0);
                    }
                    moved.next_if_eq(&(slot as u32));
                    push(slot as u32, value);
                }
            });
            moved.for_each(|later| push(later, 0.0));
        } else {
            memory::reserve(&mut lines.values, self.len())?;
            let is_whole = |width| matches!(self.slots, Slots::All(all) if all == width);
            match row.values {
                Values::F64(values) if is_whole(values.len()) => {
                    self.extend_dense(&mut lines.values, values)
                }
                Values::F32(values) if is_whole(values.len()) => {
                    self.extend_dense(&mut lines.values, values)
                }
                _ => {
                    let start = lines.values.len();
                    self.extend(&mut lines.values, (0..self.len()).map(|_| 0.0));
                    let line = &mut lines.values[start..];
                    row.for_each(|column, value| {
                        if let Some(slot) = slot_of(column, value) {
                            line[slot] = coordinate(slot, value);
                        }
                    });
                }
            }
        }
        lines.ends.push(lines.values.len());
        Ok(unseen)
    }

    #[inline(always)]
    fn extend_dense<T: Real, U: Real>(&self, line: &mut Vec<T>, values: ArrayView1<'_, U>) {
        match values.as_slice() {
            Some(values) => self.extend(line, values.iter().map(|&value| value.into())),
            None => self.extend(line, values.iter().map(|&value| value.into())),
        }
    }

    #[inline(always)]
    fn extend<T: Real>(&self, line: &mut Vec<T>, values: impl Iterator<Item = f64>) {
        let axes = self.origins.iter().zip(&self.factors);
        line.extend(
            values.zip(axes).map(|(value, (origin, factor))| T::of((value - origin) * factor)),
        );
    }
}
