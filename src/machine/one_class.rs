//! Novelty detection: the hyperplane that best separates the rows from the origin.
//!
//! ```text
//! minimise  ½‖w‖² − ν W ρ + Σ w_i [ρ − ⟨w, φ(x_i)⟩]₊,   W = Σ w_i
//! ```
//!
//! In the dual, `0 ≤ α_i ≤ w_i` and `Σ α_i = νW`, as in LIBSVM.

use crate::Result;
use crate::base::options;
use crate::base::threads::Pool;
use crate::machine::problem::{Problem, Solved, fill_in_turn};
use crate::machine::training::{Fitted, Training};
use crate::model::Head;
use crate::solver::{Goal, Paired, Solver, State, Variable};

struct OneClass {
    nu: f64,
    /// About the largest kernel value.
    magnitude: f64,
}

pub fn fit(training: &Training<'_>, pool: Pool<'_>) -> Result<Fitted> {
    let solution = training.solve_alone(
        &OneClass { nu: training.settings.get(options::NU), magnitude: training.magnitude },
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
        Ok(Paired::new(variables.collect(), weights.len(), None))
    }

    fn solve(
        &self,
        solver: &mut Solver<'_>,
        state: &mut State<Paired>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<Solved> {
        // Scores scale with Σα and the kernel. Where that is tiny, any start would be within the tolerance.
        let total: f64 = state.variables().map(|entry| entry.2.value).sum();
        let outcome =
            solver.solve(state, goal.for_scores_of(total.min(1.0) * self.magnitude), pool)?;
        let multipliers = state.offsets();
        Ok(Solved::paired(state, multipliers, multipliers[0], 0.0, outcome))
    }
}
