//! Novelty detection: the hyperplane that best separates the rows from the origin.
//!
//! ```text
//! minimise  ½‖w‖² − ν W ρ + Σ w_i [ρ − ⟨w, φ(x_i)⟩]₊,   W = Σ w_i
//! ```
//!
//! In the dual, `0 ≤ α_i ≤ w_i` and `Σ α_i = νW`, as in LIBSVM.

use crate::Result;
use crate::base::memory;
use crate::base::options::{self, Boundary};
use crate::base::ranks::Ranks;
use crate::base::threads::Pool;
use crate::machine::assembly::Fitted;
use crate::machine::problem::{Problem, fill_in_turn};
use crate::machine::solution::Solved;
use crate::machine::training::Training;
use crate::model::Head;
use crate::solver::{Goal, Outcome, Paired, Solver, State, Variable, relative_scale};

/// Where the rows surround the origin, all scores tend to 0. The tolerance follows them down to this share
/// of the size that one row's terms have.
const LEAST_SCALE: f64 = 1e-4;

struct OneClass {
    nu: f64,
    boundary: Boundary,
    /// About the largest kernel value.
    magnitude: f64,
    ranks: Ranks,
}

pub fn fit(training: &Training<'_>, pool: Pool<'_>) -> Result<Fitted> {
    let (nu, boundary) =
        (training.settings.get(options::NU), training.settings.get(options::BOUNDARY));
    let solution = training.solve_alone(
        &OneClass { nu, boundary, magnitude: training.magnitude(), ranks: training.ranks },
        pool,
    )?;
    training.single(solution, Head::Novelty)
}

impl Problem for OneClass {
    type Dual = Paired;

    fn dual(&self, weights: &[f64]) -> Result<Paired> {
        let alphas = fill_in_turn(self.nu * weights.iter().sum::<f64>(), weights.iter().copied());
        let variables = weights.iter().zip(alphas).map(|(&upper, value)| Variable {
            value,
            upper,
            ..Variable::default()
        });
        Ok(Paired::new(memory::collect(variables)?, weights.len(), None, self.ranks))
    }

    fn solve(
        &self,
        solver: &mut Solver<'_>,
        state: &mut State<Paired>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<Solved> {
        // Where the scores are tiny, any start would be within the tolerance. Their size is known only at the
        // optimum, so the solve goes on until the two agree.
        let total = self.ranks.sum(state.variables().map(|entry| entry.2.value).sum());
        let most = total.min(1.0) * self.magnitude;
        let scale_of = |state: &State<Paired>| {
            state
                .largest_score()
                .map(|largest| relative_scale(largest.max(LEAST_SCALE * most).min(most)))
        };
        let (mut scale, mut goal_now, mut iterations) = (scale_of(state)?, goal, 0);
        let outcome = loop {
            goal_now.tolerance = goal.tolerance * scale;
            let outcome = solver.solve(state, goal_now, pool)?;
            iterations += outcome.iterations;
            if outcome.stop.is_some() || scale_of(state)? >= scale {
                break Outcome { iterations, ..outcome };
            }
            // Aiming a little lower spares a further solve when the scores shrink a little more.
            scale = 0.9 * scale_of(state)?;
            goal_now = Goal {
                max_iterations: goal.max_iterations.saturating_sub(iterations),
                share: 0.0,
                ..goal
            };
        };
        // No row below its bound scores less than half the tolerance under the midpoint, nor any support
        // vector as much over it.
        let offset = match self.boundary {
            Boundary::Inside if outcome.stop.is_none() => {
                state.midpoint() + goal_now.tolerance / 2.0
            }
            Boundary::Inside | Boundary::Exact => state.offsets()[0],
        };
        Ok(Solved { scale, ..Solved::paired(state, [offset, 0.0], offset, 0.0, outcome)? })
    }
}
