//! From scores to probabilities.
//!
//! Platt's method and isotonic regression fit curves, each of which answers one yes-or-no question
//! from one score: the second class or the first, one class or the rest, the second of a pair or the
//! first. The answers are then normalised or coupled. Temperature scaling fits all scores at once.

mod calibrator;
mod coupling;
mod curve;
mod fallback;
mod isotonic;
pub mod metrics;
mod newton;
mod platt;
mod sample;
mod temperature;
#[cfg(test)]
mod tests;

pub use calibrator::Calibrator;
pub(crate) use sample::Sample;

use crate::Result;
use crate::base::error::{bail, ensure};
pub use crate::base::options::Calibration;
use crate::data::examples::check_weights;

/// No probability is nearer than about this to 0 or 1, so a log loss is always finite.
const LEAST_PROBABILITY: f64 = 1e-12;

/// The slope and intercept of the log-odds of `positive` by Platt's method, however weak the signal.
/// There are none unless they rise with `scores` that differ by more than rounding.
pub fn platt_line(scores: Vec<f64>, positive: Vec<bool>) -> Option<[f64; 2]> {
    let ranking = Sample { weights: vec![1.0; scores.len()], scores, positive }.ranked();
    let [lowest, .., highest] = ranking.levels[..] else { return None };
    let varies = highest.score - lowest.score > 1e-9 * highest.score.abs();
    Some(varies.then(|| platt::Sigmoid::fit(&ranking))??.line())
}

/// Checks that each of `rows` has a class below `count`, and a usable weight.
fn check_truth(
    rows: usize,
    count: usize,
    classes: &[usize],
    weights: Option<&[f64]>,
) -> Result<()> {
    let given = classes.len();
    ensure!(given == rows, InvalidData, "there are {rows} rows but {given} classes for them");
    if let Some(row) = classes.iter().position(|&class| class >= count) {
        bail!(
            InvalidData,
            "row {row} is of class {} (both counting from 0), but there are only {count} classes",
            classes[row]
        );
    }
    weights.map_or(Ok(()), |weights| check_weights(weights, rows))
}

/// The pairs of one-vs-one, in order: (0, 1), (0, 2), …, (1, 2), ….
fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| (first, second)))
}

/// Scales `shares`, of which at least one is positive, into probabilities.
fn normalise(shares: &mut [f64]) {
    let least = LEAST_PROBABILITY * shares.iter().sum::<f64>();
    shares.iter_mut().for_each(|share| *share = share.max(least));
    let total: f64 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= total);
}
