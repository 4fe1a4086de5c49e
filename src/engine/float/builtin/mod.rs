//! A built-in kernel fitted to its data: which arithmetic and which memory layout suit it.
//!
//! Every one is `activation(gain · Σ pairing(x_j, z_j) + offset(x) + offset(z))`. For RBF, the pairing is a
//! product and the offsets are the norms; for a scaled linear kernel, they carry the shift. The χ²
//! distance expands in the same way, into the rows' sums less four times `Σ x_j z_j / (x_j + z_j)`.

mod error;
mod rows;
mod tiles;

use std::f64::consts::LOG2_E;

use pulp::Arch;

use crate::Result;
use crate::base::error::bail;
use crate::base::simd::Real;
use crate::base::threads::Work;
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::engine::float::lists::LIST_ROWS;
use crate::engine::float::space::{Lines, Origin, Overview, Space, total};
use crate::engine::float::tile::{Activation, Pairing};
use crate::kernel::family::{Argument, Description, Family, Link, Parameters};

pub use tiles::Packed;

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
    /// The reference data's rows in single precision, in parts of equal length, or none of them.
    ready: Vec<Lines<f32>>,
}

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
