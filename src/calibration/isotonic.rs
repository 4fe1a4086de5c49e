//! Isotonic regression: the rising function nearest to the answers, by pooling adjacent violators.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::memory;
use crate::calibration::sample::Ranking;

/// The weight of a contrary answer that is added at each end. Without it, a run of like answers
/// there, however short, would claim certainty.
const DOUBT: f64 = 0.5;

/// Level steps, joined by straight lines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Staircase(pub Vec<Plateau>);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename = "Step")]
pub struct Plateau {
    pub from: f64,
    pub to: f64,
    pub height: f64,
}

impl Staircase {
    /// The best staircase, unless it does not rise.
    pub fn fit(ranking: &Ranking) -> Result<Option<Self>> {
        let mut pools: Vec<(Plateau, f64)> = Vec::new();
        for (at, level) in ranking.levels.iter().enumerate() {
            let doubt = |end: usize| if at == end { DOUBT } else { 0.0 };
            let positive = level.positive + doubt(0);
            let mut weight = positive + level.negative + doubt(ranking.levels.len() - 1);
            let mut step =
                Plateau { from: level.score, to: level.score, height: positive / weight };
            while let Some((below, pooled)) = pools.pop_if(|(below, _)| below.height >= step.height)
            {
                weight += pooled;
                step.height += (below.height - step.height) * (pooled / weight);
                step.from = below.from;
            }
            memory::push(&mut pools, (step, weight))?;
        }
        let steps = memory::collect(pools.iter().map(|&(step, _)| step))?;
        Ok((steps.len() > 1).then_some(Self(steps)))
    }

    pub fn probability(&self, score: f64) -> f64 {
        let next = self.0.partition_point(|step| step.from <= score);
        let below = self.0[next.saturating_sub(1)];
        match self.0.get(next) {
            Some(above) if score > below.to => {
                // Halving first keeps the largest numbers from overflowing.
                let way = (score / 2.0 - below.to / 2.0) / (above.from / 2.0 - below.to / 2.0);
                below.height + way.min(1.0) * (above.height - below.height)
            }
            _ => below.height,
        }
    }

    pub fn is_consistent(&self) -> bool {
        let is_step = |step: &Plateau| {
            step.from.is_finite() && step.to.is_finite() && (0.0..=1.0).contains(&step.height)
        };
        !self.0.is_empty()
            && self.0.iter().all(is_step)
            && self.0.iter().flat_map(|step| [step.from, step.to]).is_sorted()
    }
}
