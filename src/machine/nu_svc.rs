//! The classifier whose margin ρ is a variable.
//!
//! ```text
//! minimise  ½‖w‖² − ν W ρ + Σ w_i [ρ − y_i f(x_i)]₊,   W = Σ w_i
//! ```
//!
//! In the dual, `0 ≤ α_i ≤ w_i`, and each class's α sum to `νW/2`. As in LIBSVM, the solution is then
//! divided by ρ, so that free support vectors score ±1.

use crate::Result;
use crate::base::error::ensure;
use crate::base::ranks::Ranks;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::machine::binary::Binary;
use crate::machine::labelled::Labelled;
use crate::machine::problem::{Problem, fill_in_turn};
use crate::machine::solution::Solved;
use crate::machine::svc::sided;
use crate::machine::training::Training;
use crate::solver::{Goal, Outcome, Paired, Solver, State, Stop, Variable};

/// A margin below this share of a score's largest term is taken to be none.
const LEAST_MARGIN: f64 = 1e-8;

pub struct NuSvc {
    /// The rows before this are negative, and the others positive.
    split: usize,
    nu: f64,
    /// About the largest kernel value.
    magnitude: f64,
    ranks: Ranks,
}

impl NuSvc {
    pub fn new(training: &Training<'_>, labelled: &Labelled, binary: Binary<'_>) -> Self {
        let split = binary.rows.partition_point(|&row| labelled.class_of[row] != binary.positive);
        Self {
            split,
            nu: training.settings.get(options::NU),
            magnitude: training.magnitude(),
            ranks: training.ranks,
        }
    }
}

impl Problem for NuSvc {
    type Dual = Paired;

    fn dual(&self, weights: &[f64]) -> Result<Paired> {
        let sides = [&weights[..self.split], &weights[self.split..]];
        let own = sides.map(|weights| weights.iter().sum::<f64>());
        let all @ [negative, positive] = self.ranks.sums(own);
        let most = 2.0 * negative.min(positive) / (negative + positive);
        ensure!(
            self.nu <= most * (1.0 + 4.0 * f64::EPSILON),
            InvalidOption,
            "nu is {}, which is infeasible: two classes of weight {negative} and {positive} allow at most {most}",
            self.nu
        );
        let mut variables = memory::with_capacity(weights.len())?;
        for (side, (weights, sign)) in sides.into_iter().zip([-1.0, 1.0]).enumerate() {
            let total = self.nu * (negative + positive) / 2.0 * (own[side] / all[side]);
            let alphas = fill_in_turn(total, weights.iter().copied());
            variables.extend(weights.iter().zip(alphas).map(|(&weight, alpha)| Variable {
                value: sign * alpha,
                ..sided(sign > 0.0, weight)
            }));
        }
        Ok(Paired::new(variables, weights.len(), Some(self.split), self.ranks))
    }

    fn solve(
        &self,
        solver: &mut Solver<'_>,
        state: &mut State<Paired>,
        mut goal: Goal,
        pool: Pool<'_>,
    ) -> Result<Solved> {
        let least = LEAST_MARGIN
            * self.magnitude
            * self
                .ranks
                .max(state.variables().map(|entry| entry.2.value.abs()).fold(0.0, f64::max));
        goal.later_roundings = 1;
        let mut outcome = solver.solve(state, goal, pool)?;
        // The tolerance applies before the division, so a small margin must be told from 0 by solving
        // further. Where there is none that is slow, and gets only so long.
        let budget = goal.max_iterations.min(20 * outcome.iterations + 200_000);
        while outcome.stop.is_none()
            && margin(state) < 10.0 * goal.tolerance
            && goal.tolerance > least / 10.0
            && least > 0.0
        {
            let tolerance = (margin(state) / 20.0).max(goal.tolerance / 100.0);
            goal = Goal {
                tolerance,
                max_iterations: budget.saturating_sub(outcome.iterations),
                share: 0.0,
                ..goal
            };
            let further = solver.solve(state, goal, pool)?;
            let stop =
                further.stop.map(|stop| if stop == Stop::Seconds { stop } else { Stop::Margin });
            outcome =
                Outcome { iterations: outcome.iterations + further.iterations, stop, ..further };
        }
        let (multipliers, margin) = (state.offsets(), margin(state));
        ensure!(
            margin > least || matches!(outcome.stop, Some(Stop::Seconds | Stop::Iterations)),
            Numerical,
            "nu-svc finds no margin: at nu = {} the classes overlap entirely, as when identical rows have opposite labels; raise nu, scale the data, or use c-svc",
            self.nu
        );
        let solved = Solved::paired(
            state,
            multipliers,
            multipliers[0].midpoint(multipliers[1]),
            margin,
            outcome,
        )?;
        let solved = Solved { rho_or_epsilon: margin.max(0.0), ..solved };
        Ok(if margin > least { solved.scaled(1.0 / margin) } else { solved })
    }
}

/// ρ: half the distance between the scores of the two classes' free support vectors.
fn margin(state: &State<Paired>) -> f64 {
    let [negative, positive] = state.offsets();
    (negative - positive) / 2.0
}
