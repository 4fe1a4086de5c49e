//! A bound on the rounding error of a built-in kernel's values.

use std::f64::consts::LN_2;

use super::{Arrangement, Builtin};
use crate::base::simd::Real;
use crate::engine::bound::RowError;
use crate::engine::float::space::Lines;
use crate::engine::float::tile::{Activation, Pairing, SLOTS_AT_ONCE};
use crate::kernel::family::Link;

impl Builtin {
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
}
