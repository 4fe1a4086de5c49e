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
mod probabilities;
mod sample;
mod temperature;
#[cfg(test)]
mod tests;

pub use calibrator::Calibrator;
pub(crate) use calibrator::ScoreMap;
pub(crate) use curve::Curve;
pub(crate) use fallback::Fallback;
pub(crate) use isotonic::{Plateau, Staircase};
pub(crate) use platt::Sigmoid;
pub use platt::platt_line;
pub(crate) use sample::Sample;
pub(crate) use temperature::Softmax;

pub use crate::base::options::Calibration;
