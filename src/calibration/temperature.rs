//! Temperature scaling: `P = softmax(scores / T)`, with the one `T > 0` of least cross-entropy.
//!
//! As in Platt's method, the true class's target is `(n + 1)/(n + 2)`, which keeps `T` above 0 when
//! the best score is always right.

use ndarray::{ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::calibration::newton::{self, LossAt};
use crate::calibration::probabilities::{LEAST_PROBABILITY, normalise};
use crate::calibration::sample::unit_weight;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Softmax {
    pub temperature: f64,
}

impl Softmax {
    /// The best softmax for `scores`, one a class, unless it is flat.
    pub fn fit(scores: ArrayView2<'_, f64>, classes: &[usize], weights: &[f64]) -> Option<Self> {
        let total: f64 = weights.iter().sum();
        let doubt = (1.0 / (total / unit_weight(weights) + 2.0)).max(LEAST_PROBABILITY);
        let wrong_target = doubt / (scores.ncols() - 1) as f64;
        let rows = || {
            let all = scores.outer_iter().zip(classes).zip(weights);
            all.filter(|&(_, &weight)| weight > 0.0)
        };
        let best = |row: ArrayView1<'_, f64>| row.fold(f64::MIN, |best, &score| best.max(score));
        let spread = rows().fold(0.0, |spread: f64, ((row, _), _)| {
            let best = best(row);
            row.fold(spread, |spread, score| spread.max(best / 2.0 - score / 2.0))
        });
        let [sharpness] = newton::minimise([0.0], |[sharpness]| {
            let (mut value, mut pull, mut bend) = (0.0, 0.0, 0.0);
            for ((row, &truth), weight) in rows() {
                let best = best(row) / spread;
                let (mut moments, mut aim) = ([0.0; 3], 0.0);
                for (class, score) in row.iter().enumerate() {
                    let gap = score / spread - best;
                    let share = (sharpness * gap).exp();
                    moments[0] += share;
                    moments[1] += share * gap;
                    moments[2] += share * gap * gap;
                    aim += gap * if class == truth { 1.0 - doubt } else { wrong_target };
                }
                let (weight, mean) = (weight / total, moments[1] / moments[0]);
                value += weight * (moments[0].ln() - sharpness * aim);
                pull += weight * (mean - aim);
                bend += weight * (moments[2] / moments[0] - mean * mean);
            }
            LossAt { value, gradient: [pull].into(), hessian: [[bend]].into() }
        });
        Some(Self { temperature: spread / sharpness }).filter(Self::is_consistent)
    }

    /// Turns one row's scores into its probabilities.
    pub fn apply(&self, values: &mut [f64]) {
        let best = values.iter().copied().fold(f64::MIN, f64::max);
        values.iter_mut().for_each(|value| *value = ((*value - best) / self.temperature).exp());
        normalise(values);
    }

    pub fn is_consistent(&self) -> bool {
        self.temperature.is_finite() && self.temperature > 0.0
    }
}
