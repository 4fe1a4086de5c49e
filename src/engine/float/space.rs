//! The coordinates in which a built-in kernel does its arithmetic.
//!
//! A coordinate is `(x − origin) · factor`. Scaling and a choice of columns are folded in, and the
//! origin sits among the data where that keeps `‖x‖² − 2x·z + ‖z‖²` from cancelling. A column that
//! is mostly zero keeps its origin at 0, so that sparse rows stay sparse.

use ndarray::{Array2, ArrayView2};

use crate::Result;
use crate::base::error::bail;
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
    /// How large the terms are that each row adds to it.
    pub sizes: Vec<f64>,
}

impl<T> Lines<T> {
    pub fn clear(&mut self) {
        self.values.clear();
        self.slots.clear();
        self.ends.clear();
        self.offsets.clear();
        self.sizes.clear();
    }

    /// Makes room for so many more `rows`, but for their values.
    pub fn reserve(&mut self, rows: usize) -> Result<()> {
        memory::reserve(&mut self.ends, rows)?;
        memory::reserve(&mut self.offsets, rows)?;
        memory::reserve(&mut self.sizes, rows)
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

impl<T: Real> Lines<T> {
    /// Appends a `row` of `other`. `T` must be `f32`.
    #[inline(always)]
    pub fn push_from(&mut self, other: &Lines<f32>, row: usize) -> Result<()> {
        let span = other.span(row);
        memory::reserve(&mut self.values, span.len())?;
        self.values.extend_from_slice(bytemuck::cast_slice(&other.values[span.clone()]));
        memory::append(&mut self.slots, other.slots.get(span).unwrap_or_default())?;
        self.ends.push(self.values.len());
        self.offsets.push(T::of(other.offsets[row].into()));
        self.sizes.push(other.sizes[row]);
        Ok(())
    }

    /// Replaces the rows with their mean under each column of `coefficients`, and then a row of zeros.
    /// Returns the coefficients of those that give a linear kernel the same sums: the zeros make up the
    /// weight of the other side's offset.
    pub fn collapse(&mut self, coefficients: ArrayView2<'_, f64>) -> Array2<f64> {
        let (rows, outputs) = coefficients.dim();
        let (mut sums, mut collapsed) = (Self::default(), Array2::zeros((outputs + 1, outputs)));
        let width = if self.slots.is_empty() { self.values.len() / rows } else { 0 };
        let mut entries: Vec<(u32, u32, T)> = Vec::new();
        for row in (0..rows).filter(|_| width == 0) {
            entries.extend(
                self.slots(row)
                    .iter()
                    .zip(self.values(row))
                    .map(|(&slot, &value)| (slot, row as u32, value)),
            );
        }
        entries.sort_unstable_by_key(|&(slot, row, _)| u64::from(slot) << 32 | u64::from(row));
        for (output, coefficients) in coefficients.columns().into_iter().enumerate() {
            let weight = coefficients.fold(f64::MIN_POSITIVE, |sum, c| sum + c.abs());
            let (coefficients, mut dense) = (&coefficients / weight, vec![0.0; width]);
            for (row, &coefficient) in coefficients.iter().enumerate().filter(|term| *term.1 != 0.0)
            {
                dense
                    .iter_mut()
                    .zip(self.values(row))
                    .for_each(|(sum, &value)| *sum += coefficient * value.into());
            }
            sums.values.extend(dense.into_iter().map(T::of));
            for terms in entries.chunk_by(|a, b| a.0 == b.0) {
                let sum: f64 = terms
                    .iter()
                    .map(|&(_, row, value)| coefficients[row as usize] * value.into())
                    .sum();
                if sum != 0.0 {
                    sums.slots.push(terms[0].0);
                    sums.values.push(T::of(sum));
                }
            }
            sums.ends.push(sums.values.len());
            sums.offsets.push(T::of(
                self.offsets.iter().zip(&coefficients).map(|(&offset, c)| c * offset.into()).sum(),
            ));
            (collapsed[(output, output)], collapsed[(outputs, output)]) =
                (weight, weight * (coefficients.sum() - 1.0));
        }
        sums.values.resize(sums.values.len() + width, T::default());
        sums.ends.push(sums.values.len());
        sums.offsets.push(T::default());
        *self = sums;
        collapsed
    }
}

/// The norms of the part of a row that lies in columns which no reference row uses.
#[derive(Clone, Copy, Default)]
pub struct UnseenNorms {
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
    /// Whether some factor is not 1.
    is_scaled: bool,
    pub sparse: bool,
    /// Whether coordinates are the rows' own values, with no rounding.
    pub is_exact: bool,
}

/// Where a space has its origin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Where scaling puts it, as a kernel of products needs.
    Scaled,
    /// The same in every column, even if that fills sparse rows, as a kernel of counts needs.
    Centre,
    /// At the rows' mean. A distance is the same from anywhere, and this keeps the most digits.
    Mean,
    /// The same, unless nothing is scaled. In `f64`, differences of the rows' own values are then best.
    Exact,
}

/// What the reference rows are like, over the columns that scaling keeps.
pub struct Overview {
    pub slots: usize,
    /// The mean number of non-zeros in a row.
    pub per_row: f64,
    /// The mean number of non-zeros that two rows have in common.
    pub per_pair: f64,
    /// The mean squared distance of a row from the mean.
    pub variance: f64,
    /// About the largest squared distance of a row from the mean: the typical one, with one extreme value.
    pub extreme: f64,
    /// About the largest sum of a row's values, in the same way.
    pub mass: f64,
}

impl Overview {
    pub fn of(statistics: &Statistics, scaling: &Scaling) -> Result<Self> {
        let slots = scaling.slots(&statistics.slots)?;
        let (mut per_row, mut per_pair, mut variance, mut farthest) = (0.0, 0.0, 0.0, 0.0);
        let mut mass = 0.0;
        for at in (0..slots.len()).map(|slot| slots.column(slot)) {
            let Some(column) = statistics.column(at) else { continue };
            let (share, factor) = (
                column.non_zeros as f64 / statistics.rows.max(1) as f64,
                scaling.column(at).factor,
            );
            per_row += share;
            mass += scaling.column(at).apply(column.mean);
            per_pair += share * share;
            variance += column.variance * factor * factor;
            let reach = f64::max(column.most - column.mean, column.mean - column.least);
            farthest = f64::max(farthest, reach * factor);
        }
        let extreme = variance + farthest * farthest;
        // An overflow may leave NaN.
        let extreme = if extreme.is_nan() { f64::INFINITY } else { extreme };
        Ok(Self { slots: slots.len(), per_row, per_pair, variance, extreme, mass: mass + farthest })
    }
}

impl Space {
    /// Coordinates for rows like those of `statistics`.
    pub fn new(
        statistics: &Statistics,
        scaling: &Scaling,
        origin: Origin,
        sparse: bool,
    ) -> Result<Self> {
        let of_distance = matches!(origin, Origin::Mean | Origin::Exact);
        let is_exact = origin == Origin::Exact
            && scaling.listed().iter().all(|(_, map)| map.factor == 1.0 || map.factor == 0.0);
        let slots = scaling.slots(&statistics.slots)?;
        let room = || memory::with_capacity(slots.len());
        let (mut origins, mut factors, mut shifts) = (room()?, room()?, room()?);
        for column in (0..slots.len()).map(|slot| slots.column(slot)) {
            let (map, summary) = (scaling.column(column), statistics.column(column));
            let movable = !sparse
                || origin == Origin::Centre
                || summary.is_some_and(|summary| 2 * summary.non_zeros > statistics.rows);
            let origin = match (movable && !is_exact, of_distance) {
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
        let moved =
            memory::collect((0..slots.len() as u32).filter(|&slot| origins[slot as usize] != 0.0))?;
        Ok(Self {
            is_scaled: factors.iter().any(|&factor| factor != 1.0),
            slots,
            origins,
            factors,
            shifts,
            moved,
            keeps_unseen: scaling.keeps_others(),
            sparse,
            is_exact,
        })
    }

    /// The number of coordinates.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// The number of coordinates that a row has even where it is 0.
    pub fn moved(&self) -> usize {
        self.moved.len()
    }

    /// Fails if `row` has a value below 0 for the `kernel`. Where scaling has moved a column's least value
    /// to 0, a new row may well have a lower one, and that is left to count as 0.
    pub fn check_counts(&self, row: &Row<'_>, kernel: &str) -> Result<()> {
        let (mut is_sound, mut first) = (true, None);
        row.for_each(|_, value| is_sound &= value >= 0.0);
        if is_sound {
            return Ok(());
        }
        row.for_each(|column, value| {
            let is_seen = |slot: usize| self.origins[slot] == 0.0 && self.factors[slot] != 0.0;
            if value < 0.0 && self.slots.slot(column).map_or(self.keeps_unseen, is_seen) {
                first.get_or_insert((column, value));
            }
        });
        let Some((column, value)) = first else { return Ok(()) };
        bail!(
            InvalidData,
            "row {}, column {column} (counting from 0) is {value}, but the kernel {kernel} takes no negative values",
            row.id
        )
    }

    /// The sum of `term` over the values of `row` that have no slot, in so many `columns`.
    pub fn sum_unseen(&self, row: &Row<'_>, columns: usize, term: impl Fn(f64) -> f64) -> f64 {
        let mut sum = 0.0;
        row.for_each(|column, value| {
            let is_unseen = column < columns && self.slots.slot(column).is_none();
            sum += if is_unseen && self.keeps_unseen { term(value) } else { 0.0 };
        });
        sum
    }

    /// Appends the coordinates of `row` to `lines`, but not its offset.
    #[inline(always)]
    pub fn project<T: Real>(&self, row: &Row<'_>, lines: &mut Lines<T>) -> Result<UnseenNorms> {
        let unseen = if self.sparse {
            self.project_sparse(row, lines)?
        } else {
            let start = lines.values.len();
            memory::reserve(&mut lines.values, self.len())?;
            lines.values.resize(start + self.len(), T::default());
            self.project_dense(row, &mut lines.values[start..])
        };
        lines.ends.push(lines.values.len());
        Ok(unseen)
    }

    #[inline(always)]
    fn project_dense<T: Real>(&self, row: &Row<'_>, line: &mut [T]) -> UnseenNorms {
        let (origins, factors) = (&self.origins[..line.len()], &self.factors[..line.len()]);
        let coordinate = |slot: usize, value: f64| T::of((value - origins[slot]) * factors[slot]);
        // Where slots are columns and the row has them all in order, the loops compile to vector code.
        macro_rules! whole {
            ($values:expr) => {
                if let (Slots::All(_), Some(values)) = (&self.slots, $values.as_slice())
                    && values.len() == line.len()
                {
                    for (slot, (to, &value)) in line.iter_mut().zip(values).enumerate() {
                        *to = coordinate(slot, value.into());
                    }
                    return UnseenNorms::default();
                }
            };
        }
        match &row.values {
            Values::F64(values) => whole!(values),
            Values::F32(values) => whole!(values),
            _ => {}
        }
        for (slot, to) in line.iter_mut().enumerate() {
            *to = coordinate(slot, 0.0);
        }
        if let (Slots::All(_), Values::Sparse(columns, values)) = (&self.slots, row.values)
            && columns.last().is_none_or(|&last| (last as usize) < line.len())
        {
            for (&column, &value) in columns.iter().zip(values) {
                line[column as usize] = coordinate(column as usize, value);
            }
            return UnseenNorms::default();
        }
        self.for_each_seen(row, |slot, value| line[slot] = coordinate(slot, value))
    }

    fn project_sparse<T: Real>(&self, row: &Row<'_>, lines: &mut Lines<T>) -> Result<UnseenNorms> {
        let most = (row.entries() + self.moved.len()).min(self.len());
        memory::reserve(&mut lines.values, most)?;
        memory::reserve(&mut lines.slots, most)?;
        // Where the origin has moved, a zero has a coordinate too.
        let mut moved = self.moved.iter().map(|&slot| slot as usize).peekable();
        let unseen = self.for_each_seen(
            row,
            #[inline(always)]
            |slot, value| {
                while let Some(earlier) = moved.next_if(|&earlier| earlier < slot) {
                    self.push(lines, earlier, 0.0, true);
                }
                self.push(lines, slot, value, moved.next_if_eq(&slot).is_some());
            },
        );
        moved.for_each(|later| self.push(lines, later, 0.0, true));
        Ok(unseen)
    }

    /// Appends one coordinate of a sparse row.
    #[inline(always)]
    fn push<T: Real>(&self, lines: &mut Lines<T>, slot: usize, mut value: f64, is_moved: bool) {
        // With many slots, looking up each one's map would miss the cache.
        if is_moved || self.is_scaled {
            value = (value - self.origins[slot]) * self.factors[slot];
        }
        lines.slots.push(slot as u32);
        lines.values.push(T::of(value));
    }

    /// Visits the non-zeros of `row` that have a slot, and measures the others.
    #[inline(always)]
    fn for_each_seen(&self, row: &Row<'_>, mut visit: impl FnMut(usize, f64)) -> UnseenNorms {
        let mut unseen = UnseenNorms::default();
        row.for_each(
            #[inline(always)]
            |column, value| match self.slots.slot(column) {
                _ if value == 0.0 => {}
                Some(slot) => visit(slot, value),
                None if self.keeps_unseen => {
                    unseen.squared += value * value;
                    unseen.absolute += value.abs();
                }
                None => {}
            },
        );
        unseen
    }
}

/// `Σ term(x)` in `f64`, in independent lanes so that it compiles to vector code.
#[inline(always)]
pub fn total<T: Real>(values: &[T], term: impl Fn(f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for chunk in chunks {
        for lane in 0..8 {
            lanes[lane] += term(chunk[lane].into());
        }
    }
    let [a, b, c, d, e, f, g, h] = lanes;
    let mut sum = ((a + e) + (c + g)) + ((b + f) + (d + h));
    for &x in rest {
        sum += term(x.into());
    }
    sum
}
