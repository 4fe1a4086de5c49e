//! What a solve aims at, and how it ended.

use serde::{Deserialize, Serialize};

use crate::base::ranks::Ranks;
use crate::base::threads::Pool;

/// What to reach, and when to give up.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub tolerance: f64,
    pub max_iterations: u64,
    /// Counted from the start of the whole call.
    pub max_seconds: Option<f64>,
    pub shrinking: bool,
    /// This solve's share of the whole call, for reporting progress.
    pub share: f64,
    /// Whether anyone will read the objectives, which need surer scores than the violation does.
    pub needs_objectives: bool,
    /// How often the coefficients will yet be rounded, as when they are multiplied by some factor.
    pub later_roundings: u8,
    /// The ranks that solve the problem together.
    pub ranks: Ranks,
}

impl Goal {
    /// Whether the call's time is up.
    pub fn is_late(&self, pool: Pool<'_>) -> bool {
        self.max_seconds.is_some_and(|most| self.ranks.max(pool.monitor().seconds()) >= most)
    }
}

/// The factor that makes a tolerance relative, if scores are of a `size` below 1.
pub fn relative_scale(size: f64) -> f64 {
    if size.is_normal() { size.min(1.0) } else { 1.0 }
}

/// Why a solve ended short of its tolerance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    Seconds,
    /// Time ran out, and the solution is that of a sample of so many rows.
    Sample(usize),
    Iterations,
    /// The tolerance is below what `f64` can resolve in this problem.
    Rounding,
    /// `nu-svc`'s margin is too small to be told from the violation.
    Margin,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub violation: f64,
    pub iterations: u64,
    /// `None` if it converged.
    pub stop: Option<Stop>,
}
