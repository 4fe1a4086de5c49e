//! Held-out scores for one yes-or-no question, and whether they say anything about it.

use crate::Result;
use crate::base::memory;

/// The rank correlation of scores and answers must be this many standard errors above 0. The bar is
/// low, since a weak signal only gives a nearly flat curve.
const LEAST_SIGNAL: f64 = 1.0;

/// Scores that differ by less than this share of their size differ only by rounding.
const ROUNDING: f64 = 1e-12;

/// A finite score, an answer and a weight for each row. It may be empty, or have only one answer.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub scores: Vec<f64>,
    pub positive: Vec<bool>,
    pub weights: Vec<f64>,
}

/// A distinct score, and the rows that gave each answer there.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub score: f64,
    pub negative: f64,
    pub positive: f64,
}

impl Level {
    pub fn weight(&self) -> f64 {
        self.negative + self.positive
    }
}

/// A sample by rising score.
pub struct Ranking {
    pub levels: Vec<Level>,
    pub negative: f64,
    pub positive: f64,
}

/// The weight of one observation. It is 1, so that weights count copies, unless they average less, as
/// those that sum to 1 do: a thousand rows are not one observation.
pub fn unit_weight(weights: &[f64]) -> f64 {
    let rows = weights.iter().filter(|&&weight| weight > 0.0).count();
    if rows == 0 { 1.0 } else { (weights.iter().sum::<f64>() / rows as f64).min(1.0) }
}

impl Sample {
    pub fn ranked(&self) -> Result<Ranking> {
        let unit = unit_weight(&self.weights);
        let level = |((&score, &positive), weight): ((&f64, &bool), &f64)| {
            let (negative, positive) =
                if positive { (0.0, weight / unit) } else { (weight / unit, 0.0) };
            Level { score, negative, positive }
        };
        let mut levels =
            memory::collect(self.scores.iter().zip(&self.positive).zip(&self.weights).map(level))?;
        levels.retain(|level| level.weight() > 0.0);
        levels.sort_unstable_by(|a, b| a.score.total_cmp(&b.score));
        levels.dedup_by(|next, kept| {
            let same = next.score == kept.score;
            if same {
                kept.negative += next.negative;
                kept.positive += next.positive;
            }
            same
        });
        let negative = levels.iter().map(|level| level.negative).sum();
        let positive = levels.iter().map(|level| level.positive).sum();
        Ok(Ranking { levels, negative, positive })
    }
}

impl Ranking {
    pub fn weight(&self) -> f64 {
        self.negative + self.positive
    }

    /// Whether positive rows score higher than negative ones: Mann and Whitney's test, with ties.
    pub fn has_signal(&self) -> bool {
        let [lowest, .., highest] = self.levels[..] else { return false };
        let total = self.weight();
        let (mut below, mut covariance, mut variance) = (0.0, 0.0, 0.0);
        let (negative, positive) = (self.negative / total, self.positive / total);
        for level in &self.levels {
            let share = level.weight() / total;
            let rank = below + share / 2.0 - 0.5;
            covariance += rank * (level.positive * negative - level.negative * positive) / total;
            variance += rank * rank * share;
            below += share;
        }
        let standard_error = (variance * negative * positive / total).sqrt();
        highest.score - lowest.score > ROUNDING * highest.score.abs()
            && covariance > LEAST_SIGNAL * standard_error
    }

    /// The share of positive rows. An answer that was never given counts as half a row.
    pub fn prior(&self) -> f64 {
        let seen = |weight: f64| if weight > 0.0 { weight } else { 0.5 };
        seen(self.positive) / (seen(self.negative) + seen(self.positive))
    }
}
