//! What a machine has to state.

use crate::Result;
use crate::base::error::ensure;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::engine::CacheMemory;
use crate::machine::solution::{Solution, Solved};
use crate::machine::training::Training;
use crate::machine::warm_start::Part;
use crate::solver::{Dual, Goal, Solver, State};

/// An optimisation problem over a solver's rows, which it counts by position.
pub trait Problem {
    type Dual: Dual;

    /// The dual at its starting point, for rows of these weights. A fold gives some the weight 0.
    fn dual(&self, weights: &[f64]) -> Result<Self::Dual>;

    /// Solves the dual, and reads off the result.
    fn solve(
        &self,
        solver: &mut Solver<'_>,
        state: &mut State<Self::Dual>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<Solved>;
}

impl Training<'_> {
    /// Solves a fit's only problem, which is over all the rows.
    pub fn solve_alone(&self, problem: &impl Problem, pool: Pool<'_>) -> Result<Solution> {
        let (mut memory, goal) = (CacheMemory::default(), self.goal(self.rows.len(), 1.0));
        let mut solver = self.solver(&self.rows, &mut memory, self.cache_bytes)?;
        let weights = memory::collect(self.rows.iter().map(|&row| self.weights[row]))?;
        let dual = problem.dual(&weights)?;
        let mut state = self.begin(dual, Part::Whole, (&mut solver, &self.rows), goal, pool)?;
        problem.solve(&mut solver, &mut state, goal, pool)?.into_solution(&self.rows)
    }

    /// The first state of `dual`, which is this `part` of the fit and over the `solver`'s `rows`.
    pub fn begin<D: Dual>(
        &self,
        mut dual: D,
        part: Part<'_>,
        (solver, rows): (&mut Solver<'_>, &[usize]),
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<State<D>> {
        let Some(start) = &self.start else {
            return solver.start(dual, None, goal.tolerance, pool);
        };
        let mut guessed = dual.duplicate()?;
        guessed.set_coefficients(start.guess(part, rows, dual.coefficients()?.ncols())?.view());
        // The scores there say where a constraint on the sum is best made up.
        let guessed = solver.start(guessed, None, goal.tolerance, pool)?;
        dual.start_near(&guessed)?;
        solver.start(dual, Some(&guessed), goal.tolerance, pool)
    }
}

/// Each row's `C_i`.
pub fn costs(cost: f64, weights: &[f64]) -> Result<Vec<f64>> {
    let usable = |weight: &f64| *weight == 0.0 || (1e-150..=1e150).contains(&(cost * weight));
    ensure!(
        weights.iter().all(usable),
        InvalidOption,
        "C times each row's weight must lie between 1e-150 and 1e150"
    );
    memory::collect(weights.iter().map(|weight| cost * weight))
}

/// Spreads `total` over variables with these `caps`, filling each in turn.
pub fn fill_in_turn(mut total: f64, caps: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
    // What rounding leaves over must not pass for a free variable, or for room below a cap.
    let dust = 8.0 * f64::EPSILON * total;
    caps.map(move |cap| {
        let share = if total >= cap - dust {
            cap
        } else if total > dust {
            total
        } else {
            0.0
        };
        total -= share;
        share
    })
}
