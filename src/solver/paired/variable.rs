//! One variable of a paired dual.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Variable {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
    /// p: the score that the variable's row aims at.
    pub aim: f64,
    /// ρ: the squared loss's addition to the kernel's diagonal.
    pub ridge: f64,
}

impl Variable {
    pub(super) fn gradient(&self, score: f64) -> f64 {
        self.aim - score - self.ridge * self.value
    }

    pub fn is_free(&self) -> bool {
        self.lower < self.value && self.value < self.upper
    }

    /// The loss's argument, where the row's score with its offset is `score`.
    pub fn slack(&self, score: f64) -> f64 {
        let shortfall = self.aim - score;
        f64::max(
            if self.upper > 0.0 { shortfall } else { 0.0 },
            if self.lower < 0.0 { -shortfall } else { 0.0 },
        )
        .max(0.0)
    }

    /// The most that this variable alone could be worth there: its term of the primal objective.
    pub(super) fn loss(&self, score: f64) -> f64 {
        let slack = self.slack(score);
        match self.ridge {
            _ if slack == 0.0 => 0.0,
            0.0 => slack * if self.aim > score { self.upper } else { -self.lower },
            ridge => slack * slack / (2.0 * ridge),
        }
    }
}
