//! A built-in kernel fitted to its data: which arithmetic and which memory layout suit it.
//!
//! Every one is `activation(gain · Σ pairing(x_j, z_j) + offset(x) + offset(z))`. For RBF, the pairing is a
//! product and the offsets are the norms; for a scaled linear kernel, they carry the shift. The χ²
//! distance expands in the same way, into the rows' sums less four times `Σ x_j z_j / (x_j + z_j)`.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use crate::Result;
use crate::base::error::bail;
use crate::base::memory::{self, Buffer};
use crate::base::ranges::pieces;
use crate::base::simd::{Real, inlined, padded};
use crate::base::threads::{Pool, Work};
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::data::{Data, Row};
use crate::engine::bound::RowError;
use crate::engine::float::lists::{LIST_ROWS, Lists, Scatter};
use crate::engine::float::space::{Lines, Origin, Overview, Space, total};
use crate::engine::float::tile::{Activation, Operands, Pairing, SLOTS_AT_ONCE, Tile, strip_width};
use crate::kernel::family::{Argument, Description, Family, Link, Parameters};

/// With terms of this size in the argument, expanding a distance loses more than 1e-10 even in `f64`.
const LARGEST_EXPANDED_SIZE: f64 = 1e6;

/// Strips hold zeros too. They are used if at least this share of values is not 0; or if this smaller
/// share is, and all the rows come to at most so many values.
const STRIPS_FROM: (f64, f64, usize) = (0.25, 1.0 / 32.0, 1 << 24);

/// The work of a value: for each non-zero against strips, for each that two rows share in lists, for
/// each in a merge, and for the activation.
const COSTS: (f64, f64, f64, Work) = (3.0, 50.0, 200.0, 12);

/// The work of one coordinate in strips, for a pairing that divides and for one that has an exponential.
const SLOW_PAIRINGS: (f64, f64) = (8.0, 16.0);

/// A solver loads each row many times, so up to this many values are kept ready for it.
const MOST_READY: usize = 10 << 20;
const READY_RUN: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arrangement {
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
    about: Description,
    /// The columns that the kernel sees, used or not.
    width: usize,
    /// What coordinates are multiplied by for the pairing, if it has gamma in it.
    unit: f64,
    space: Space,
    layout: Arrangement,
    pairing: Pairing,
    activation: Activation,
    /// The factor of the distance or product in the activation's argument.
    rate: f64,
    coef0: f64,
    /// The norm of the space's shifts.
    shift: f64,
    /// The typical row's non-zeros.
    per_row: f64,
    amplification: f64,
    /// The part of the offset that is the same for every row.
    common_offset: f64,
    cost: Work,
    /// The columns of a dense tile that leaves room in L1.
    dense_width: usize,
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
    /// For tiles in precision `T`, of rows in which the kernel sees so many columns as its `width`.
    pub fn new<T: Real>(
        family: Family,
        given: Parameters,
        (statistics, scaling): (&Statistics, &Scaling),
        width: usize,
        arch: Arch,
    ) -> Result<Self> {
        let (about, gamma) = (family.describe(), given.gamma.unwrap_or(1.0));
        let (activation, rate) = match about.link {
            // A cosine is normalized outside, and Tanimoto's quotient is taken last.
            Link::Identity | Link::Cosine | Link::Tanimoto => (Activation::Identity, 1.0),
            Link::BarePower => (Activation::Power(given.degree.unwrap_or(1)), 1.0),
            Link::Power => (Activation::Power(given.degree.unwrap_or(1)), gamma),
            Link::Tanh => (Activation::Tanh, gamma),
            Link::Exp => (Activation::Exp2, -gamma * LOG2_E),
            Link::ExpOfRoot(order) => {
                (Activation::Exp2OfRoot(order), f64::from(2 * order + 1) * (gamma * LOG2_E).powi(2))
            }
        };
        if about.is_for_counts {
            check_scaling(family, statistics, scaling)?;
        }

        let Overview { slots, per_row, per_pair, extreme, mass, .. } =
            Overview::of(statistics, scaling)?;
        let size = rate.abs()
            * match about.argument {
                Argument::Product | Argument::SquaredDistance => extreme,
                Argument::AbsoluteDistance => (extreme * (per_row + 1.0)).sqrt(),
                Argument::Gaussian => (gamma * extreme).sqrt(),
                _ => mass,
            };
        let fullness = per_row / slots.max(1) as f64;
        let strips_fit = fullness >= STRIPS_FROM.0
            || fullness >= STRIPS_FROM.1 && statistics.rows * slots <= STRIPS_FROM.2;
        let expands = about.expands && size <= LARGEST_EXPANDED_SIZE;
        let pairing = match about.argument {
            Argument::Product | Argument::GeometricMean => Pairing::Product,
            Argument::SquaredDistance if expands => Pairing::Product,
            Argument::SquaredDistance => Pairing::SquaredDifference,
            Argument::AbsoluteDistance if expands && !strips_fit => Pairing::Overlap,
            Argument::AbsoluteDistance => Pairing::AbsoluteDifference,
            Argument::ChiSquaredDistance if !expands => Pairing::ChiSquared,
            Argument::ChiSquaredDistance | Argument::HarmonicMean => Pairing::Harmonic,
            Argument::Minimum => Pairing::Least,
            Argument::Gaussian => Pairing::Gaussian,
        };
        let (layout, cost) = arrange(pairing, strips_fit, [slots as f64, per_row, per_pair]);
        let origin = match about.argument {
            _ if about.is_for_counts => Origin::Centre,
            Argument::Product => Origin::Scaled,
            Argument::Gaussian => Origin::Mean,
            _ if pairing.is_difference() && T::EPSILON == f64::EPSILON => Origin::Exact,
            _ => Origin::Mean,
        };
        let space = Space::new(statistics, scaling, origin, layout != Arrangement::Dense)?;
        let (shift, coef0) =
            (total(&space.shifts, |shift| shift * shift), given.coef0.unwrap_or(0.0));
        let gain = if pairing == Pairing::Gaussian { gamma } else { rate };
        let amplification = match activation {
            // An extreme gain meets coordinates whose products overflow or vanish in single precision.
            _ if gain != 0.0 && !(1e-12..1e12).contains(&gain.abs()) => LARGEST_EXPANDED_SIZE,
            Activation::Identity => 1.0,
            Activation::Power(degree) => degree.max(1).into(),
            Activation::Exp2OfRoot(_) if pairing.is_difference() => 1.0 + size.sqrt(),
            Activation::Exp2 | Activation::Exp2OfRoot(_) | Activation::Tanh => 1.0 + size,
        };
        Ok(Self {
            family,
            about,
            width,
            unit: (gamma * LOG2_E).sqrt(),
            space,
            layout,
            pairing,
            activation,
            rate,
            coef0,
            shift: shift.sqrt(),
            per_row,
            // Differences of exact coordinates lose nothing to the rows' size.
            amplification: if origin == Origin::Exact {
                amplification.min(T::BIAS)
            } else {
                amplification
            },
            common_offset: match pairing {
                Pairing::Gaussian => width as f64 / 2.0,
                _ => (rate * shift + coef0) / 2.0,
            },
            cost: cost as Work + COSTS.3,
            dense_width: 512 / size_of::<T>(),
            arch,
            ready: Vec::new(),
        })
    }

    /// Keeps the rows of the reference `data` ready, unless they are too many.
    pub fn keep_ready(&mut self, data: &Data<'_>, pool: Pool<'_>) -> Result<()> {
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

    pub fn is_linear(&self) -> bool {
        self.about.link == Link::Identity && self.pairing == Pairing::Product
    }

    /// Whether its values are positive, and err by a share of themselves.
    pub fn is_of_distance(&self) -> bool {
        self.about.argument.is_distance()
    }

    /// The work of one value.
    pub fn cost(&self) -> Work {
        self.cost
    }

    /// The columns that a tile is best with. No leaf asks for more than lists, which can have no other.
    pub fn tile_width(&self) -> usize {
        match self.layout {
            Arrangement::Inverted => LIST_ROWS,
            // Sparse rows hop about in a strip, so it should stay in L1 from one tile to the next.
            Arrangement::Mixed => 64,
            Arrangement::Dense | Arrangement::Merged => self.dense_width,
        }
    }

    pub fn amplification(&self) -> f64 {
        self.amplification
    }

    /// What a `row` of `lines` brings to the error of its values. It counts roundings, each at its worst.
    pub fn error<T: Real>(&self, lines: &Lines<T>, row: usize) -> RowError {
        /// The roundings of the gain, the offsets and their sum.
        const FINISH: f64 = 8.0;
        /// One row's share of those of `2^t`, and of `tanh`, whose error is absolute.
        const ACTIVATION: f64 = 4.0;
        let (size, terms) = (lines.sizes[row], lines.values(row).len());
        let in_doubles = f64::EPSILON / T::EPSILON;
        // A coordinate is moved and scaled in `f64`, and then rounded.
        let coordinate = 1.0 + 2.0 * in_doubles;
        let additions = match self.layout {
            Arrangement::Dense => terms.min(SLOTS_AT_ONCE) + 2 * terms.div_ceil(SLOTS_AT_ONCE),
            Arrangement::Mixed | Arrangement::Inverted | Arrangement::Merged => terms,
        };
        // The longest chain of roundings in the argument. Norms are summed in eight lanes of `f64`.
        let depth = additions as f64 + FINISH + 4.0 * coordinate + in_doubles * terms as f64 / 8.0;
        // For a sum of differences: this row's share of the exponent, and of what its coordinates' errors
        // do to that. Past the bias, the value is 0.
        let of_differences = |exponent: f64, sensitivity: f64| {
            let exponent = exponent.min(T::BIAS);
            let sum = match self.layout {
                // A merge has the terms of both rows, so the bound is split between them.
                Arrangement::Merged => {
                    let typical = self.per_row + FINISH;
                    depth * depth / typical + typical * exponent * exponent
                }
                Arrangement::Dense | Arrangement::Mixed | Arrangement::Inverted => depth * exponent,
            };
            LN_2 * if self.space.is_exact { sum } else { sum + coordinate * sensitivity }
        };
        let base = size + self.coef0.abs();
        let (magnitude, roundings) = match (self.activation, self.pairing) {
            // The denominator is at least half of the two norms, which its error is a share of.
            _ if self.about.link == Link::Tanimoto => {
                (1.0, if size.is_finite() { 4.0 * depth } else { size })
            }
            // Every term errs by a share of 1, and by its slope, which is below 1, times its coordinates' errors.
            (Activation::Power(degree), Pairing::Gaussian) => {
                let width = self.width.max(1) as f64;
                let roundings = 2.0 * (depth + ACTIVATION) + (coordinate + 2.0) * size / width;
                (width.sqrt().powi(degree as i32), f64::from(degree) * (roundings + 2.0))
            }
            (Activation::Identity, _) => (size.sqrt(), depth),
            (Activation::Power(degree), _) => {
                (base.sqrt().powi(degree as i32), f64::from(degree) * (depth + 2.0))
            }
            (Activation::Tanh, _) => (base.max(1.0).sqrt(), depth),
            (Activation::Exp2, Pairing::SquaredDifference) => {
                (1.0, of_differences(2.0 * size, 2.0 * (T::BIAS * size).sqrt()))
            }
            (Activation::Exp2, Pairing::AbsoluteDifference) => (1.0, of_differences(size, size)),
            (Activation::Exp2, Pairing::ChiSquared) => (1.0, of_differences(size, 3.0 * size)),
            (Activation::Exp2, _) => (1.0, LN_2 * depth * size),
            // In t, the slope of the value's logarithm is below ¼. The root's own rounding counts too.
            (Activation::Exp2OfRoot(_), Pairing::Product) => {
                (1.0, depth * size / 2.0 + 2.0 * size.sqrt() + ACTIVATION)
            }
            (Activation::Exp2OfRoot(order), _) => {
                (1.0, of_differences(size.sqrt(), size.sqrt()) + f64::from(order) * ACTIVATION)
            }
        };
        RowError { magnitude, relative: (roundings + ACTIVATION) * T::EPSILON / 2.0 }
    }

    /// Makes room for any one row.
    pub fn reserve<T>(&self, lines: &mut Lines<T>) -> Result<()> {
        lines.reserve(1)?;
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
        lines.reserve(rows.len())?;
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
        if self.about.is_for_counts || self.pairing == Pairing::Gaussian {
            self.reshape(row, lines)?;
        }
        // Norms are of the rounded coordinates, so that a row's distance to itself cancels.
        let (values, shifts) = (lines.values(last), &self.space.shifts);
        let (norm, outside) = match self.about.argument {
            Argument::Product if !self.about.is_for_counts => {
                ((total(values, |x| x * x).sqrt() + 2.0 * self.shift).powi(2), 0.0)
            }
            Argument::Product | Argument::SquaredDistance => {
                (total(values, |x| x * x), unseen.squared)
            }
            Argument::GeometricMean => (total(values, |x| x * x), unseen.absolute),
            _ => (total(values, f64::abs), unseen.absolute),
        };
        let share = match self.pairing {
            _ if self.about.link == Link::Tanimoto => norm + outside,
            Pairing::Gaussian if outside > 0.0 => {
                self.space.sum_unseen(row, self.width, |x| (-(x * self.unit).powi(2)).exp2() - 1.0)
            }
            _ if self.is_of_distance() && self.pairing.is_difference() => outside,
            _ if self.is_of_distance() => norm + outside,
            _ if shifts.is_empty() => 0.0,
            _ => {
                let entries = lines.slots(last).iter().zip(values);
                entries.map(|(&slot, &x)| shifts[slot as usize] * x.into()).sum()
            }
        };
        let mut offset = self.rate * share + self.common_offset;
        // A row this far out is 0 to every reference row, and its products could overflow.
        if self.is_of_distance() && offset.abs() > LARGEST_EXPANDED_SIZE.powi(2) {
            let start = lines.values.len() - values.len();
            lines.values[start..].fill(T::default());
            offset = LARGEST_EXPANDED_SIZE.powi(2).copysign(offset);
        }
        // A quotient does not shrink with its rows, so no bound covers what underflow does to it.
        let is_lost = self.about.link == Link::Tanimoto
            && T::EPSILON > f64::EPSILON
            && norm < T::MIN_POSITIVE.sqrt()
            && !row.non_zero().is_empty();
        lines.offsets.push(T::of(offset));
        lines.sizes.push(if is_lost { f64::INFINITY } else { self.rate.abs() * (norm + outside) });
        Ok(())
    }

    /// Turns the last of `lines`, which is `row`, into what the pairing takes.
    fn reshape<T: Real>(&self, row: &Row<'_>, lines: &mut Lines<T>) -> Result<()> {
        self.check_domain(row)?;
        let start = lines.values.len() - lines.values(lines.ends.len() - 1).len();
        let values = lines.values[start..].iter_mut();
        match self.about.argument {
            Argument::Gaussian => values.for_each(|x| *x = T::of((*x).into() * self.unit)),
            Argument::GeometricMean => values.for_each(|x| *x = T::of((*x).into().max(0.0).sqrt())),
            _ => values.for_each(|x| *x = T::of((*x).into().max(0.0))),
        }
        Ok(())
    }

    /// Fails if `row` has a value that the kernel does not take.
    pub fn check_domain(&self, row: &Row<'_>) -> Result<()> {
        if self.about.is_for_counts {
            self.space.check_counts(row, self.family.name())
        } else {
            Ok(())
        }
    }

    /// `k(x, x)`.
    pub fn diagonal(&self, row: Row<'_>, lines: &mut Lines<f64>) -> Result<f64> {
        lines.clear();
        let sum = match self.about.argument {
            _ if self.is_of_distance() => return Ok(1.0),
            Argument::Gaussian => self.width as f64,
            _ if self.about.is_for_counts => self.push(&[row], lines).map(|()| lines.sizes[0])?,
            _ => {
                let unseen = self.space.project(&row, lines)?;
                let product = self.rate * (total(&lines.values, |x| x * x) + unseen.squared);
                lines.clear();
                self.push(&[row], lines).map(|()| product + 2.0 * lines.offsets[0])?
            }
        };
        let mut values =
            [if self.about.link == Link::Tanimoto { f64::from(sum > 0.0) } else { sum }; 4];
        self.activation.apply(pulp::Scalar, &mut values);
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
            Arrangement::Dense | Arrangement::Mixed => {
                PackedRows::Strips(self.pack_strips(len, load, &mut offsets, pool)?)
            }
            Arrangement::Inverted => {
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
            Arrangement::Merged => {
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
                    Arrangement::Mixed => Operands::Sparse { strips, slots, columns },
                    _ => Operands::Dense { strips, slots, columns, pairing: self.pairing },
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
                Operands::Given
            }
            PackedRows::Lines(others) => {
                for (row, sums) in rows.clone().zip(out.chunks_exact_mut(stride)) {
                    sums.fill(T::default());
                    columns.clone().zip(sums).for_each(|(column, sum)| {
                        *sum = merge(self.pairing, lines, row, others, column)
                    });
                }
                Operands::Given
            }
        };
        let gain = match self.pairing {
            Pairing::Product if self.about.link == Link::Tanimoto => -1.0,
            Pairing::Product if self.is_of_distance() => -2.0 * self.rate,
            Pairing::Harmonic if self.is_of_distance() => -4.0 * self.rate,
            Pairing::Harmonic => 2.0,
            Pairing::Overlap => -self.rate,
            _ => self.rate,
        };
        let column_offsets = &packed.offsets[columns.start..][..stride];
        Tile {
            lines,
            rows: rows.clone(),
            column_offsets,
            gain: T::of(gain),
            activation: self.activation,
            out,
            stride,
        }
        .fill(self.arch, sums);
        if self.about.link == Link::Tanimoto {
            self.arch.dispatch(inlined(
                #[inline(always)]
                || to_tanimoto(out, &lines.offsets[rows], column_offsets),
            ));
        }
    }
}

/// The layout for a `pairing`, and the work of a value in it.
fn arrange(
    pairing: Pairing,
    strips_fit: bool,
    [slots, per_row, per_pair]: [f64; 3],
) -> (Arrangement, f64) {
    let dense = |each: f64| (Arrangement::Dense, each * slots);
    let sparse = match pairing.is_difference() {
        true => (Arrangement::Merged, COSTS.2 * (1.0 + per_row)),
        false => (Arrangement::Inverted, COSTS.1 * (1.0 + per_pair)),
    };
    match pairing {
        _ if !strips_fit => sparse,
        Pairing::Product if COSTS.0 * per_row < slots => (Arrangement::Mixed, COSTS.0 * per_row),
        Pairing::Product => dense(1.0),
        Pairing::SquaredDifference | Pairing::AbsoluteDifference | Pairing::Least => dense(2.0),
        Pairing::Harmonic if SLOW_PAIRINGS.0 * slots < sparse.1 => dense(SLOW_PAIRINGS.0),
        Pairing::Gaussian => dense(SLOW_PAIRINGS.1),
        Pairing::Overlap | Pairing::Harmonic | Pairing::ChiSquared => sparse,
    }
}

/// Refuses a `scaling` that centres some of the rows below 0, for a `family` that takes no such values.
fn check_scaling(family: Family, statistics: &Statistics, scaling: &Scaling) -> Result<()> {
    for &(at, map) in scaling.listed().iter().filter(|(_, map)| map.centre != 0.0) {
        if statistics.column(at as usize).is_some_and(|column| map.apply(column.least) < 0.0) {
            bail!(
                InvalidOption,
                "the scaling gives column {at} (counting from 0) negative values, but the kernel {} takes none; set scale to min-max or max-abs",
                family.name()
            );
        }
    }
    Ok(())
}

/// Turns a `tile` of `‖x‖² + ‖z‖² − x·z` into Tanimoto's quotients, given its rows' and columns' squared norms.
#[inline(always)]
fn to_tanimoto<T: Real>(tile: &mut [T], rows: &[T], columns: &[T]) {
    for (values, &own) in tile.chunks_exact_mut(columns.len()).zip(rows) {
        for (union, &other) in values.iter_mut().zip(columns) {
            let quotient = (own + other - *union) / *union;
            *union = if *union == T::default() { *union } else { quotient };
        }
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
