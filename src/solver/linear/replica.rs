//! Weights that several ranks move at once, each by its own rows, after Ma and others' CoCoA+ (ICML 2015).
//!
//! A rank counts each of its own steps several times, to allow for the others' making like ones. The steps of
//! P ranks can never add up to more than P times that, and usually they agree far less. So the factor
//! follows how far they last did.

use crate::Result;
use crate::base::memory;
use crate::base::ranks::Ranks;

#[derive(Clone)]
pub struct Replica {
    pub ranks: Ranks,
    /// How many times a step counts in this rank's copy of the weights. Alone, it is 1.
    pub factor: f64,
    /// The weights when the ranks last agreed on them.
    agreed: Vec<f64>,
}

impl Replica {
    /// For so many weights, which start at 0.
    pub fn new(ranks: Ranks, len: usize) -> Result<Self> {
        let agreed = memory::filled(0.0, if ranks.is_alone() { 0 } else { len })?;
        Ok(Self { ranks, factor: ranks.size() as f64, agreed })
    }

    /// Gives this rank's copy of the `weights` all ranks' steps, once each.
    pub fn merge(&mut self, weights: &mut [f64]) {
        let (mut apart, mut together) = (0.0, 0.0);
        for (weight, agreed) in weights.iter_mut().zip(&self.agreed) {
            *weight = (*weight - agreed) / self.factor;
            apart += weight.powi(2);
        }
        self.ranks.add_up(weights);
        for (weight, agreed) in weights.iter_mut().zip(&mut self.agreed) {
            together += weight.powi(2);
            *agreed += *weight;
            *weight = *agreed;
        }
        let overlap = together / self.ranks.sum(apart);
        if overlap.is_finite() {
            // It falls slowly, as too small a factor would overshoot.
            self.factor = overlap.max(self.factor.midpoint(overlap)).max(1.0);
        }
    }
}
