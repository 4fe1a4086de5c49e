//! Newton's method with a backtracking line search, for a convex loss of a few numbers.

use nalgebra::{SMatrix, SVector};

const MAX_STEPS: usize = 100;
const MAX_HALVINGS: i32 = 40;

/// A step must gain this share of what the gradient promises (Armijo's rule).
const SUFFICIENT_GAIN: f64 = 1e-4;

/// Once a step promises less than this share of the loss, it is the last that is needed: convergence
/// is quadratic by then.
const LAST_GAIN: f64 = 1e-8;

/// A positive loss and its derivatives at one point.
pub struct LossAt<const N: usize> {
    pub value: f64,
    pub gradient: SVector<f64, N>,
    pub hessian: SMatrix<f64, N, N>,
}

/// The point where `loss` is least, or the best one found if floating point cannot get there.
pub fn minimise<const N: usize>(start: [f64; N], loss: impl Fn([f64; N]) -> LossAt<N>) -> [f64; N] {
    let mut point = SVector::from(start);
    let mut here = loss(start);
    for _ in 0..MAX_STEPS {
        let Some(curvature) = here.hessian.cholesky() else { break };
        let step = -curvature.solve(&here.gradient);
        let promise = -step.dot(&here.gradient);
        if promise <= LAST_GAIN * here.value {
            return (point + step).into();
        }
        let better = (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings)).find_map(|length| {
            let trial = point + step * length;
            let there = loss(trial.into());
            (there.value <= here.value - SUFFICIENT_GAIN * length * promise)
                .then_some((trial, there))
        });
        let Some(better) = better else { break };
        (point, here) = better;
    }
    point.into()
}
