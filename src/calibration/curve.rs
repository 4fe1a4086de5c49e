//! A map from one score to the probability of one answer.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::calibration::Calibration;
use crate::calibration::isotonic::Staircase;
use crate::calibration::platt::Sigmoid;
use crate::calibration::probabilities::LEAST_PROBABILITY;
use crate::calibration::sample::Sample;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Curve {
    /// The prior, for scores that say nothing.
    Flat(f64),
    Sigmoid(Sigmoid),
    Staircase(Staircase),
}

impl Curve {
    /// The curve of `method`. Temperature scaling has none, and gets the flat one.
    pub fn fit(method: Calibration, sample: &Sample) -> Result<Self> {
        let ranking = sample.ranked()?;
        let rising = match method {
            _ if !ranking.has_signal() => None,
            Calibration::Platt => Sigmoid::fit(&ranking)?.map(Self::Sigmoid),
            Calibration::Isotonic => Staircase::fit(&ranking)?.map(Self::Staircase),
            Calibration::Temperature => None,
        };
        Ok(rising.unwrap_or(Self::Flat(ranking.prior())))
    }

    /// The curve whose log-odds have this slope and intercept. One that would fall is flat.
    pub fn of_line(line: [f64; 2]) -> Self {
        Sigmoid::of_line(line).map_or(Self::Flat(1.0 / (1.0 + (-line[1]).exp())), Self::Sigmoid)
    }

    /// The slope and intercept of the log-odds, if those are a line.
    pub fn line(&self) -> Option<[f64; 2]> {
        match self {
            Self::Flat(_) => Some(self.probability(0.0)).map(|p| [0.0, (p / (1.0 - p)).ln()]),
            Self::Sigmoid(sigmoid) => Some(sigmoid.line()),
            Self::Staircase(_) => None,
        }
    }

    pub fn probability(&self, score: f64) -> f64 {
        let probability = match self {
            Self::Flat(prior) => *prior,
            Self::Sigmoid(sigmoid) => sigmoid.probability(score),
            Self::Staircase(staircase) => staircase.probability(score),
        };
        probability.clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY)
    }

    pub fn is_flat(&self) -> bool {
        matches!(self, Self::Flat(_))
    }

    pub fn is_consistent(&self) -> bool {
        match self {
            Self::Flat(prior) => (0.0..=1.0).contains(prior),
            Self::Sigmoid(sigmoid) => sigmoid.is_consistent(),
            Self::Staircase(staircase) => staircase.is_consistent(),
        }
    }
}
