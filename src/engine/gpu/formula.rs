//! A built-in kernel in the shader's terms, and the most by which its values can err there.
//!
//! Every one is `link(Σ pairing(x_j, z_j) + offset(x) + offset(z))`, with gamma folded into the coordinates.
//! Distances are summed from differences, which cannot cancel as expanded ones do.
//!
//! The errors assume only what WGSL promises. A sum or a product may round either way, by a whole unit in the last
//! place (ulp). A quotient errs by 2.5 ulp, a root by 5, and `exp2(t)` by `3 + 2|t|`. Denormal numbers may become
//! 0. The terms of a sum may be added in any order, except that the shader ends each run of [`RUN`] columns in a
//! way that no compiler can see through.

use std::f64::consts::{LN_2, LOG2_E};

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::limits::MAX_GPU_COLUMNS;
use crate::base::memory;
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::engine::bound::RowError;
use crate::engine::float::{Lines, Origin, Space, total};
use crate::engine::gpu::device::Shader;
use crate::engine::reference::Reference;
use crate::kernel::family::{Argument, Description, Family, Link};

/// One unit in the last place of an `f32`, as a share of it.
pub const ULP: f64 = f32::EPSILON as f64;

/// The columns that the shader sums apart.
const RUN: usize = 16;

/// Rows whose norms and magnitudes are in this range leave `f32` room for all their products. A smaller
/// magnitude counts as the least, which covers what underflows.
const RANGE: [f64; 2] = [1e-12, 1e12];

/// Errors are declared to first order, which holds for exponents of up to 64 if no row's share is above this.
const LARGEST_RELATIVE: f64 = 5e-4;

/// A kernel of distances has the square of this added to its envelope, for values whose exponents are past 64.
const DISTANCE_FLOOR: f64 = 1e-6;

/// The work of a value's link, and of one column whose pairing divides or has an exponential.
const LINK_WORK: Work = 16;
const SLOW_PAIRING: Work = 8;

/// The rows in one task of packing them, and the work of a coordinate there.
const PACKING: (usize, Work) = (256, 50);

pub struct GpuFormula {
    family: Family,
    about: Description,
    space: Space,
    /// What coordinates are multiplied by.
    unit: f64,
    coef0: f64,
    /// The columns that the kernel sees, used or not.
    width: usize,
    /// The link's power, or the order of Matérn's polynomial.
    pub degree: u32,
}

/// What is known of a row beside its coordinates.
#[derive(Clone, Copy, Default)]
pub struct RowTraits {
    pub offset: f32,
    /// If the shader cannot serve the row, it is infinite, and the coordinates are zeros.
    pub error: RowError,
    /// The envelope of rows i and j is `floor_i · floor_j`. A kernel of distances adds `k (1 − log₂ k)`.
    pub floor: f64,
}

impl GpuFormula {
    pub fn new(Reference { kernel, data, statistics, scaling, .. }: Reference<'_>) -> Result<Self> {
        let Some((family, given)) = kernel.as_builtin() else {
            bail!(
                InvalidOption,
                "the GPU serves one built-in kernel of numbers, such as rbf, but the kernel is `{kernel}`; set device to cpu"
            );
        };
        let (about, gamma) = (family.describe(), given.gamma.unwrap_or(1.0));
        let origin = match about.argument {
            _ if about.is_for_counts => Origin::Centre,
            Argument::Product => Origin::Scaled,
            _ => Origin::Mean,
        };
        let space = Space::new(statistics, scaling, origin, false)?;
        ensure!(
            space.len() <= MAX_GPU_COLUMNS,
            Limit,
            "{} columns are too many for the GPU, whose rows are dense and whose limit is {MAX_GPU_COLUMNS}; set device to cpu",
            space.len()
        );
        let unit = match (about.link, about.argument) {
            (Link::Exp, Argument::SquaredDistance) | (_, Argument::Gaussian) => {
                (gamma * LOG2_E).sqrt()
            }
            (Link::Exp, _) => gamma * LOG2_E,
            (Link::ExpOfRoot(order), _) => gamma * LOG2_E * f64::from(2 * order + 1).sqrt(),
            (Link::Power | Link::Tanh, _) => gamma.sqrt(),
            _ => 1.0,
        };
        let degree = match about.link {
            Link::ExpOfRoot(order) => order.into(),
            Link::Exp => 0,
            _ => given.degree.unwrap_or(1),
        };
        let (coef0, width) = (given.coef0.unwrap_or(0.0), data.columns());
        Ok(Self { family, about, space, unit, coef0, width, degree })
    }

    /// The numbers are those of the constants in `tile.wgsl`.
    pub fn shader(&self) -> Shader {
        let pairing = match self.about.argument {
            Argument::Product | Argument::GeometricMean => 0,
            Argument::SquaredDistance => 1,
            Argument::AbsoluteDistance => 2,
            Argument::ChiSquaredDistance => 3,
            Argument::HarmonicMean => 4,
            Argument::Minimum => 5,
            Argument::Gaussian => 6,
        };
        let link = match self.about.link {
            Link::Identity | Link::Power | Link::BarePower | Link::Cosine => 0,
            Link::Tanh => 1,
            Link::Tanimoto => 2,
            Link::Exp => 3,
            Link::ExpOfRoot(_) => 4,
        };
        Shader::Tile([pairing, link])
    }

    /// A row's coordinates, which come in fours. After those of the space, one stands for all the columns that
    /// only new rows use.
    pub fn columns(&self) -> usize {
        (self.space.len() + 1).next_multiple_of(4)
    }

    /// The work of one value.
    pub fn cost(&self) -> Work {
        use Argument::*;
        let is_slow = matches!(self.about.argument, ChiSquaredDistance | HarmonicMean | Gaussian);
        self.columns() * if is_slow { SLOW_PAIRING } else { 1 } + LINK_WORK
    }

    /// Whether its values are positive, and err by a share of themselves.
    pub fn is_of_distance(&self) -> bool {
        self.about.argument.is_distance()
    }

    /// The coordinates of `rows`, one after another, and their traits.
    pub fn pack(&self, rows: &[Row<'_>], pool: Pool<'_>) -> Result<(Vec<f32>, Vec<RowTraits>)> {
        let columns = self.columns();
        let mut coordinates = memory::filled(0.0, rows.len() * columns)?;
        let mut traits = memory::filled(RowTraits::default(), rows.len())?;
        let (run, work) = (PACKING.0, PACKING.1 * coordinates.len());
        let tasks =
            rows.chunks(run).zip(coordinates.chunks_mut(run * columns).zip(traits.chunks_mut(run)));
        pool.for_each(tasks, work, |_, lines: &mut Lines<f64>, (rows, (coordinates, traits))| {
            for ((row, out), traits) in rows.iter().zip(coordinates.chunks_mut(columns)).zip(traits)
            {
                self.project(row, lines)?;
                *traits = self.traits(row, &lines.values);
                if traits.error.relative.is_finite() {
                    out.iter_mut().zip(&lines.values).for_each(|(to, &x)| *to = x as f32);
                }
            }
            Ok(())
        })?;
        Ok((coordinates, traits))
    }

    /// Replaces `lines` with the coordinates of `row`.
    fn project(&self, row: &Row<'_>, lines: &mut Lines<f64>) -> Result<()> {
        /// The square of a norm has all its digits from here up.
        const LEAST_SQUARE: f64 = f64::MIN_POSITIVE / f64::EPSILON;
        lines.clear();
        let (unseen, values) = (self.space.project(row, lines)?, &mut lines.values);
        if self.about.is_for_counts {
            self.space.check_counts(row, self.family.name())?;
            values.iter_mut().for_each(|x| *x = x.max(0.0));
        }
        let beyond = match self.about.argument {
            Argument::Product | Argument::SquaredDistance => unseen.squared.sqrt(),
            Argument::Gaussian => 0.0,
            _ => unseen.absolute,
        };
        memory::push(values, beyond)?;
        if self.about.argument == Argument::GeometricMean {
            values.iter_mut().for_each(|x| *x = x.sqrt());
        }
        let squared = (self.about.link == Link::Cosine).then(|| total(values, |x| x * x));
        let squared = squared.filter(|squared| (LEAST_SQUARE..f64::MAX).contains(squared));
        let unit = squared.map_or(self.unit, |squared| squared.sqrt().recip());
        values.iter_mut().for_each(|x| *x *= unit);
        Ok(())
    }

    /// The traits of a `row` that has these coordinates. They count roundings in ulp, each at its worst.
    fn traits(&self, row: &Row<'_>, values: &[f64]) -> RowTraits {
        /// The most that the pairing and the link add to the roundings of the sum, for a kernel of distances and
        /// for the others.
        const FINISH: [f64; 2] = [10.0, 21.0];
        let Description { argument, link, .. } = self.about;
        let (squared, absolute) = (total(values, |x| x * x), total(values, f64::abs));
        let (depth, degree) =
            ((values.len().min(RUN) + values.len().div_ceil(RUN)) as f64, f64::from(self.degree));
        // Each of a value's two rows brings half of its roundings.
        let half = (depth + FINISH[1]) / 2.0;
        let (offset, magnitude, roundings) = match (argument, link) {
            // Rounding a row's coordinates moves the distance by half an ulp of this. Matérn's polynomial makes the
            // value's exponent less than the distance, but one more than each is in a ratio of at most `1 + degree`.
            _ if self.is_of_distance() => {
                let reach = match argument {
                    Argument::SquaredDistance => squared.sqrt(),
                    Argument::ChiSquaredDistance => 3.0 * absolute,
                    _ => absolute,
                };
                (0.0, 1.0, (1.0 + degree) * (LN_2 * (depth + reach) + FINISH[0]) / 2.0)
            }
            // The shader takes 1 from each term. That errs by a share of 1, and by its coordinates' errors.
            (Argument::Gaussian, _) => {
                let unseen = |x: f64| (-(x * self.unit).powi(2)).exp2() - 1.0;
                let offset =
                    self.width as f64 / 2.0 + self.space.sum_unseen(row, self.width, unseen);
                let width = self.width.max(1) as f64;
                (offset, width.powf(degree / 2.0), degree * (half + absolute / width / 2.0))
            }
            // The denominator is at least the product, and at least half of the two norms.
            (_, Link::Tanimoto) => (squared, 1.0, 2.0 * half),
            (_, Link::Tanh) => {
                (self.coef0 / 2.0, (squared + self.coef0.abs()).max(1.0).sqrt(), half)
            }
            (Argument::HarmonicMean | Argument::Minimum, _) => (0.0, absolute.sqrt(), half),
            _ => (self.coef0 / 2.0, (squared + self.coef0.abs()).powf(degree / 2.0), degree * half),
        };
        let error = RowError { magnitude: magnitude.max(RANGE[0]), relative: roundings * ULP };
        // A quotient does not shrink with its rows, so no bound covers what underflow does to it.
        let vanishes = matches!(link, Link::Cosine | Link::Tanimoto)
            && squared.sqrt() < RANGE[0]
            && absolute > 0.0;
        let sizes = [squared.sqrt(), offset.abs().sqrt(), magnitude];
        if vanishes
            || !(sizes.iter().all(|&size| size <= RANGE[1]) && error.relative <= LARGEST_RELATIVE)
        {
            let error = RowError { magnitude: 1.0, relative: f64::INFINITY };
            return RowTraits { offset: 0.0, error, floor: 1.0 };
        }
        let floor = if self.is_of_distance() { DISTANCE_FLOOR } else { error.magnitude };
        RowTraits { offset: offset as f32, error, floor }
    }
}
