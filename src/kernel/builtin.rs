//! A built-in kernel fitted to its data: which arithmetic and which memory layout suit it.
//!
//! Every one is `link(gain · Σ pairing(x_j, z_j) + offset(x) + offset(z))`. For RBF, the pairing is a
//! product and the offsets are the norms; for a scaled linear kernel, they carry the shift.

use std::f64::consts::LOG2_E;
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use crate::Result;
use crate::base::memory::{self, Buffer};
use crate::base::ranges::pieces;
use crate::base::simd::{Real, padded};
use crate::base::threads::{Pool, Work};
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::data::{Data, Row};
use crate::kernel::definition::{Family, Parameters};
use crate::kernel::lists::{LIST_ROWS, Lists, Scatter};
use crate::kernel::space::{Density, Lines, Space};
use crate::kernel::tile::{Link, Pairing, Sums, Tile, strip_width};

/// Past this [`size`](Builtin::size), expanding a distance loses more than 1e-10 even in `f64`.
const LARGEST_EXPANDED_SIZE: f64 = 1e6;

/// A solver loads each row many times, so up to this many values are kept ready for it.
const MOST_READY: usize = 10 << 20;
const READY_RUN: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layout {
    /// Dense rows against dense strips.
    Dense,
    /// Sparse rows against dense strips: a vector operation for each non-zero.
    Mixed,
    /// Sparse rows against a list for each coordinate: an operation for each non-zero in common.
    Inverted,
    /// Sparse rows against sparse rows, pair by pair, for differences that cannot be expanded.
    Merged,
}

pub struct Builtin {
    family: Family,
    space: Space,
    layout: Layout,
    pairing: Pairing,
    link: Link,
    /// The factor of the distance or product in the link's argument.
    rate: f64,
    /// The part of the offset that is the same for every row.
    common_offset: f64,
    cost: Work,
    arch: Arch,
    /// The reference data's rows in single precision, [`READY_RUN`] to a part, or none of them.
    ready: Vec<Lines<f32>>,
}

/// The rows of a tile's columns, packed for [`Builtin::fill`].
pub struct Packed<T> {
    offsets: Buffer<T>,
    rows: PackedRows<T>,
}

enum PackedRows<T> {
    Strips(Buffer<T>),
    /// One for each tile's columns.
    Lists(Vec<Lists<T>>),
    Lines(Lines<T>),
}

/// Appends a range of a panel's rows to some lines, as [`Builtin::push`] does.
pub type Loader<'a, T> = dyn Fn(Range<usize>, &mut Lines<T>) -> Result<()> + Sync + 'a;

impl Builtin {
    /// `largest_size` is that of the reference rows, or 0 before it is known.
    pub fn new(
        family: Family,
        given: Parameters,
        statistics: &Statistics,
        scaling: &Scaling,
        largest_size: f64,
        arch: Arch,
    ) -> Self {
        let gamma = given.gamma.unwrap_or(1.0);
        let (link, rate) = match family {
            Family::Linear => (Link::Identity, 1.0),
            Family::Polynomial => (Link::Power(given.degree.unwrap_or(1)), gamma),
            Family::Sigmoid => (Link::Tanh, gamma),
            Family::Rbf | Family::Laplacian => (Link::Exp2, -gamma * LOG2_E),
            Family::EuclideanLaplacian => (Link::Exp2OfRoot, (gamma * LOG2_E).powi(2)),
        };

        let Density { slots, per_row, per_pair } = Density::of(statistics, scaling);
        let fullness = per_row / slots.max(1) as f64;
        // Strips hold zeros too, which is only affordable if they are not too many.
        let strips_fit =
            fullness >= 0.25 || fullness >= 1.0 / 32.0 && statistics.rows * slots <= 1 << 24;
        let expands = largest_size <= LARGEST_EXPANDED_SIZE;
        let pairing = match family {
            Family::Linear | Family::Polynomial | Family::Sigmoid => Pairing::Product,
            Family::Rbf if expands => Pairing::Product,
            // A square root would magnify the rounding error of an expanded distance near 0.
            Family::Rbf | Family::EuclideanLaplacian => Pairing::SquaredDifference,
            Family::Laplacian if expands && !strips_fit => Pairing::Overlap,
            Family::Laplacian => Pairing::AbsoluteDifference,
        };
        let (layout, cost) = match pairing {
            Pairing::Product if strips_fit && fullness < 1.0 / 3.0 => {
                (Layout::Mixed, 3.0 * per_row)
            }
            Pairing::Product if strips_fit => (Layout::Dense, slots as f64),
            _ if strips_fit => (Layout::Dense, 2.0 * slots as f64),
            Pairing::Product | Pairing::Overlap => (Layout::Inverted, 50.0 * (1.0 + per_pair)),
            _ => (Layout::Merged, 200.0 * (1.0 + per_row)),
        };

        let of_distance = matches!(link, Link::Exp2 | Link::Exp2OfRoot);
        let space = Space::new(statistics, scaling, of_distance, layout != Layout::Dense);
        let common_offset =
            (rate * total(&space.shifts, |shift| shift * shift) + given.coef0.unwrap_or(0.0)) / 2.0;
        Self {
            family,
            space,
            layout,
            pairing,
            link,
            rate,
            common_offset,
            cost: cost as Work + 12,
            arch,
            ready: Vec::new(),
        }
    }

    /// Starts again from `fitted` if rows turn out to be so large that this changes the arithmetic.
    pub fn refit(&mut self, largest_size: f64, fitted: impl FnOnce(f64) -> Self) {
        if largest_size > LARGEST_EXPANDED_SIZE {
            *self = fitted(largest_size);
        }
    }

    /// Keeps the rows of the reference `data` ready, unless they are too many.
    pub fn make_ready(&mut self, data: &Data<'_>, pool: Pool<'_>) -> Result<()> {
        let values =
            if self.space.sparse { 4 * data.entries() } else { data.rows() * self.space.len() };
        if values + 4 * data.rows() <= MOST_READY {
            self.ready =
                pool.map(pieces(0..data.rows(), READY_RUN), 50 * values, |_, (), rows| {
                    let mut lines = Lines::default();
                    self.push(&Vec::from_iter(rows.map(|row| data.row(row))), &mut lines)
                        .map(|()| lines)
                })?;
        }
        Ok(())
    }

    /// For the RBF kernel, the factor of the squared distance in its power of 2.
    pub fn rbf_rate(&self) -> Option<f64> {
        (self.family == Family::Rbf).then_some(self.rate)
    }

    pub fn is_linear(&self) -> bool {
        self.family == Family::Linear
    }

    /// The work of one value.
    pub fn cost(&self) -> Work {
        self.cost
    }

    /// The columns that a tile is best with. No leaf asks for more than lists, which can have no other.
    pub fn tile_width(&self) -> usize {
        match self.layout {
            Layout::Inverted => LIST_ROWS,
            // Sparse rows hop about in a strip, so it should stay in L1 from one tile to the next.
            Layout::Mixed => 64,
            Layout::Dense | Layout::Merged => 128,
        }
    }

    /// How many times larger than one rounding the relative error of a value can be, for rows of
    /// this [`size`](Self::size).
    pub fn amplification(&self, size: f64) -> f64 {
        // An extreme gain meets coordinates whose products overflow or vanish in single precision.
        let is_extreme = self.rate != 0.0 && !(1e-20..1e20).contains(&self.rate.abs());
        match self.link {
            _ if is_extreme => 1e6 + size,
            Link::Identity => 1.0,
            Link::Power(degree) => degree.max(1).into(),
            Link::Exp2OfRoot => 1.0 + size.sqrt(),
            Link::Exp2 | Link::Tanh => 1.0 + size,
        }
    }

    /// Makes room for any one row.
    pub fn reserve<T>(&self, lines: &mut Lines<T>) -> Result<()> {
        lines.ends.reserve(1);
        lines.offsets.reserve(1);
        memory::reserve(&mut lines.values, self.space.len())?;
        memory::reserve(&mut lines.slots, if self.space.sparse { self.space.len() } else { 0 })
    }

    /// Appends `rows` to `lines`.
    pub fn push<T: Real>(&self, rows: &[Row<'_>], lines: &mut Lines<T>) -> Result<()> {
        struct Push<'a, T>(&'a Builtin, &'a [Row<'a>], &'a mut Lines<T>);
        impl<T: Real> WithSimd for Push<'_, T> {
            type Output = Result<()>;

            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) -> Result<()> {
                for row in self.1 {
                    self.0.push_one(row, self.2)?;
                }
                Ok(())
            }
        }
        self.arch.dispatch(Push(self, rows, lines))
    }

    #[inline(always)]
    fn push_one<T: Real>(&self, row: &Row<'_>, lines: &mut Lines<T>) -> Result<()> {
        if size_of::<T>() == size_of::<f32>()
            && row.is_reference
            && let Some(ready) = self.ready.get(row.id / READY_RUN)
        {
            return lines.push_from(ready, row.id % READY_RUN);
        }
        let unseen = self.space.project(row, lines)?;
        let last = lines.ends.len() - 1;
        // Norms are of the rounded coordinates, so that a row's distance to itself cancels.
        let (values, shifts) = (lines.values(last), &self.space.shifts);
        let share = match (self.pairing, self.family) {
            (Pairing::Product, Family::Rbf) => total(values, |x| x * x) + unseen.squared,
            (Pairing::Product, _) if shifts.is_empty() => 0.0,
            (Pairing::Product, _) => lines
                .slots(last)
                .iter()
                .zip(values)
                .map(|(&slot, &x)| shifts[slot as usize] * x.into())
                .sum(),
            (Pairing::Overlap, _) => total(values, f64::abs) + unseen.absolute,
            (Pairing::SquaredDifference, _) => unseen.squared,
            (Pairing::AbsoluteDifference, _) => unseen.absolute,
        };
        let mut offset = self.rate * share + self.common_offset;
        // A row this far out is 0 to every reference row, and its products could overflow.
        if self.link == Link::Exp2 && offset < -LARGEST_EXPANDED_SIZE.powi(2) {
            let start = lines.values.len() - values.len();
            lines.values[start..].fill(T::default());
            offset = -LARGEST_EXPANDED_SIZE.powi(2);
        }
        lines.offsets.push(T::of(offset));
        Ok(())
    }

    /// How large the terms are that `row` brings to the link's argument.
    pub fn size(&self, row: Row<'_>, lines: &mut Lines<f64>) -> Result<f64> {
        lines.clear();
        let unseen = self.space.project(&row, lines)?;
        let norm = match self.family {
            Family::Laplacian => total(&lines.values, f64::abs) + unseen.absolute,
            _ => total(&lines.values, |x| x * x) + unseen.squared,
        };
        Ok(self.rate.abs() * norm)
    }

    /// `k(x, x)`.
    pub fn diagonal(&self, row: Row<'_>, lines: &mut Lines<f64>) -> Result<f64> {
        if matches!(self.link, Link::Exp2 | Link::Exp2OfRoot) {
            return Ok(1.0);
        }
        let size = self.size(row, lines)?;
        lines.clear();
        self.push(&[row], lines)?;
        let mut values = [size + 2.0 * lines.offsets[0]; 4];
        self.link.apply(pulp::Scalar, &mut values);
        Ok(values[0])
    }

    /// Packs the `len` rows that `load` gives.
    pub fn pack<T: Real>(
        &self,
        len: usize,
        load: &Loader<'_, T>,
        pool: Pool<'_>,
    ) -> Result<Packed<T>> {
        let mut offsets = Buffer::zeroed(padded(len))?;
        let rows = match self.layout {
            Layout::Dense | Layout::Mixed => {
                PackedRows::Strips(self.pack_strips(len, load, &mut offsets, pool)?)
            }
            Layout::Inverted => {
                let parts = pieces(0..len, LIST_ROWS).zip(offsets.chunks_mut(LIST_ROWS));
                PackedRows::Lists(pool.map(
                    parts,
                    50_000 * len,
                    |_, lines: &mut Lines<T>, (rows, offsets)| {
                        lines.clear();
                        load(rows.clone(), lines)?;
                        offsets[..rows.len()].copy_from_slice(&lines.offsets);
                        Lists::new(lines, self.space.len())
                    },
                )?)
            }
            Layout::Merged => {
                let mut lines = Lines::default();
                load(0..len, &mut lines)?;
                offsets[..len].copy_from_slice(&lines.offsets);
                PackedRows::Lines(lines)
            }
        };
        Ok(Packed { offsets, rows })
    }

    fn pack_strips<T: Real>(
        &self,
        len: usize,
        load: &Loader<'_, T>,
        offsets: &mut [T],
        pool: Pool<'_>,
    ) -> Result<Buffer<T>> {
        let (width, slots) = (strip_width::<T>(self.arch, self.space.sparse), self.space.len());
        let mut strips = Buffer::zeroed(len.next_multiple_of(width).saturating_mul(slots))?;
        let tasks =
            strips.chunks_mut((width * slots).max(1)).zip(offsets.chunks_mut(width)).enumerate();
        pool.for_each(
            tasks,
            len * (slots + 50) * 50,
            |_, lines: &mut Lines<T>, (index, (strip, offsets))| {
                lines.clear();
                load(index * width..len.min((index + 1) * width), lines)?;
                let count = lines.offsets.len();
                offsets[..count].copy_from_slice(&lines.offsets);
                if self.space.sparse {
                    for row in 0..count {
                        for (&slot, &value) in lines.slots(row).iter().zip(lines.values(row)) {
                            strip[slot as usize * width + row] = value;
                        }
                    }
                } else {
                    for (slot, packed) in strip.chunks_exact_mut(width).enumerate() {
                        packed
                            .iter_mut()
                            .zip(lines.values.chunks_exact(slots))
                            .for_each(|(to, line)| *to = line[slot]);
                    }
                }
                Ok(())
            },
        )?;
        Ok(strips)
    }

    /// Fills `out` with the values of `rows` of `lines` against `columns` of `packed`.
    pub fn fill<T: Real>(
        &self,
        lines: &Lines<T>,
        rows: Range<usize>,
        packed: &Packed<T>,
        columns: Range<usize>,
        out: &mut [T],
    ) {
        let (stride, slots) = (padded(columns.len()), self.space.len());
        let sums = match &packed.rows {
            PackedRows::Strips(strips) => {
                let (strips, columns) = (&strips[columns.start * slots..], columns.len());
                match self.layout {
                    Layout::Mixed => Sums::Sparse { strips, slots, columns },
                    _ => Sums::Dense { strips, slots, columns, pairing: self.pairing },
                }
            }
            PackedRows::Lists(parts) => {
                let (lists, rows) = (&parts[columns.start / LIST_ROWS], rows.clone());
                self.arch.dispatch(Scatter {
                    lists,
                    pairing: self.pairing,
                    lines,
                    rows,
                    out,
                    stride,
                });
                Sums::Given
            }
            PackedRows::Lines(others) => {
                for (row, sums) in rows.clone().zip(out.chunks_exact_mut(stride)) {
                    sums.fill(T::default());
                    columns.clone().zip(sums).for_each(|(column, sum)| {
                        *sum = merge(self.pairing, lines, row, others, column)
                    });
                }
                Sums::Given
            }
        };
        let gain = match (self.pairing, self.family) {
            (Pairing::Product, Family::Rbf) => -2.0 * self.rate,
            (Pairing::Overlap, _) => -self.rate,
            _ => self.rate,
        };
        let column_offsets = &packed.offsets[columns.start..][..stride];
        Tile { lines, rows, column_offsets, gain: T::of(gain), link: self.link, out, stride }
            .fill(self.arch, sums);
    }
}

/// The sum over two sparse rows, by walking both.
fn merge<T: Real>(
    pairing: Pairing,
    left: &Lines<T>,
    row: usize,
    right: &Lines<T>,
    column: usize,
) -> T {
    let mut left = left.slots(row).iter().zip(left.values(row)).peekable();
    let mut right = right.slots(column).iter().zip(right.values(column)).peekable();
    let mut sum = T::default();
    while let Some(slot) = left.peek().into_iter().chain(right.peek()).map(|entry| entry.0).min() {
        let a = left.next_if(|entry| entry.0 == slot).map_or(T::default(), |entry| *entry.1);
        let b = right.next_if(|entry| entry.0 == slot).map_or(T::default(), |entry| *entry.1);
        sum = pairing.add_one(a, b, sum);
    }
    sum
}

/// `Σ term(x)` in `f64`, in independent lanes so that it compiles to vector code.
#[inline(always)]
fn total<T: Real>(values: &[T], term: impl Fn(f64) -> f64) -> f64 {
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
