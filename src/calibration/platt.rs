//! Platt's method: `P = 1/(1 + exp(A f + B))` with `A < 0`, fitted by cross-entropy to the targets
//! `(n₊ + 1)/(n₊ + 2)` and `1/(n₋ + 2)`, which keep `A` finite when the scores separate the classes.

use nalgebra::Matrix2;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::memory;
use crate::calibration::newton::{self, LossAt};
use crate::calibration::probabilities::LEAST_PROBABILITY;
use crate::calibration::sample::{Ranking, Sample};

/// The log-odds are `slope · (score − centre)/spread + intercept`, so that neither the origin nor the
/// unit of the scores costs any precision.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sigmoid {
    pub centre: f64,
    pub spread: f64,
    pub slope: f64,
    pub intercept: f64,
}

impl Sigmoid {
    /// The best sigmoid for a ranking with a signal, unless it does not rise.
    pub fn fit(ranking: &Ranking) -> Result<Option<Self>> {
        let levels = &ranking.levels;
        let centre = levels[levels.len() / 2].score;
        let spread = levels[levels.len() - 1].score / 2.0 - levels[0].score / 2.0;
        let doubt = |rows: f64| (1.0 / (rows + 2.0)).max(LEAST_PROBABILITY);
        let (low, high) = (doubt(ranking.negative), 1.0 - doubt(ranking.positive));
        let points = memory::collect(levels.iter().map(|level| Observation {
            position: level.score / spread - centre / spread,
            weight: level.weight() / ranking.weight(),
            target: (level.negative * low + level.positive * high) / level.weight(),
        }))?;
        let mean: f64 = points.iter().map(|point| point.weight * point.target).sum();
        let flat = [0.0, (mean / (1.0 - mean)).ln()];
        let [slope, intercept] = newton::minimise(flat, |line| cross_entropy(&points, line));
        Ok(Some(Self { centre, spread, slope, intercept }).filter(Self::is_consistent))
    }

    /// The sigmoid whose log-odds have this slope and intercept, unless it does not rise.
    pub fn of_line([slope, intercept]: [f64; 2]) -> Option<Self> {
        Some(Self { centre: 0.0, spread: 1.0, slope, intercept }).filter(Self::is_consistent)
    }

    /// The slope and intercept of the log-odds.
    pub fn line(&self) -> [f64; 2] {
        let slope = self.slope / self.spread;
        [slope, self.intercept - slope * self.centre]
    }

    pub fn probability(&self, score: f64) -> f64 {
        let log_odds = self.slope * ((score - self.centre) / self.spread) + self.intercept;
        1.0 / (1.0 + (-log_odds).exp())
    }

    pub fn is_consistent(&self) -> bool {
        let &Self { centre, spread, slope, intercept } = self;
        [centre, spread, slope, intercept].iter().all(|number| number.is_finite())
            && spread > 0.0
            && slope > 0.0
    }
}

/// The slope and intercept of the log-odds of `positive` by Platt's method, however weak the signal.
/// There are none unless they rise with `scores` that differ by more than rounding.
pub fn platt_line(scores: Vec<f64>, positive: Vec<bool>) -> Result<Option<[f64; 2]>> {
    let ranking =
        Sample { weights: memory::filled(1.0, scores.len())?, scores, positive }.ranked()?;
    match ranking.levels[..] {
        [lowest, .., highest] if highest.score - lowest.score > 1e-9 * highest.score.abs() => {
            Ok(Sigmoid::fit(&ranking)?.map(|sigmoid| sigmoid.line()))
        }
        _ => Ok(None),
    }
}

struct Observation {
    position: f64,
    weight: f64,
    target: f64,
}

fn cross_entropy(points: &[Observation], [slope, intercept]: [f64; 2]) -> LossAt<2> {
    let (mut value, mut pull, mut bend) = (0.0, [0.0; 2], [0.0; 3]);
    for &Observation { position, weight, target } in points {
        let log_odds = slope * position + intercept;
        // Written around the likelier answer, nothing overflows or cancels.
        let odds = (-log_odds.abs()).exp();
        let likelier = 1.0 / (1.0 + odds);
        let (probability, against) =
            if log_odds > 0.0 { (likelier, 1.0 - target) } else { (odds * likelier, target) };
        value += weight * (against * log_odds.abs() - likelier.ln());
        let error = weight * (probability - target);
        pull[0] += error * position;
        pull[1] += error;
        let variance = weight * odds * likelier * likelier;
        bend[0] += variance * position * position;
        bend[1] += variance * position;
        bend[2] += variance;
    }
    let hessian = Matrix2::new(bend[0], bend[1], bend[1], bend[2]);
    LossAt { value, gradient: pull.into(), hessian }
}
