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
use crate::base::threads::Crew;
use crate::machine::problem::{Problem, Solved, fill_in_turn};
use crate::machine::svc::sided;
use crate::solver::{Goal, Paired, Solver, State, Variable};

/// A margin below this share of a score's largest term is taken to be none.
const LEAST_MARGIN: f64 = 1e-10;

pub struct NuSvc {
    /// The rows before this are negative, and the others positive.
    pub split: usize,
    pub nu: f64,
    /// About the largest kernel value.
    pub magnitude: f64,
}

impl Problem for NuSvc {
    type Dual = Paired;

    fn dual(&self, weights: &[f64]) -> Result<Paired> {
        let sides = [&weights[..self.split], &weights[self.split..]];
        let [negative, positive] = sides.map(|weights| weights.iter().sum::<f64>());
        let most = 2.0 * negative.min(positive) / (negative + positive);
        ensure!(
            self.nu <= most * (1.0 + 4.0 * f64::EPSILON),
            InvalidOption,
            "nu is {}, which is infeasible: two classes of weight {negative} and {positive} allow at most {most}",
            self.nu
        );
        let mut variables = Vec::with_capacity(weights.len());
        for (weights, sign) in sides.into_iter().zip([-1.0, 1.0]) {
            let alphas =
                fill_in_turn(self.nu * (negative + positive) / 2.0, weights.iter().copied());
            variables.extend(weights.iter().zip(alphas).map(|(&weight, alpha)| Variable {
                value: sign * alpha,
                ..sided(sign > 0.0, weight)
            }));
        }
        Ok(Paired::new(variables, weights.len(), Some(self.split)))
    }

    fn solve(
        &self,
        solver: &mut Solver<'_>,
        state: &mut State<Paired>,
        mut goal: Goal,
        crew: Crew<'_>,
    ) -> Result<Solved> {
        let least = LEAST_MARGIN
            * self.magnitude
            * state.variables().map(|entry| entry.2.value.abs()).fold(0.0, f64::max);
        let mut iterations = 0;
        loop {
            let mut outcome = solver.solve(state, goal, crew)?;
            (iterations, outcome.iterations) =
                (iterations + outcome.iterations, iterations + outcome.iterations);
            let multipliers @ [negative, positive] = state.offsets();
            let (offset, margin) = (negative.midpoint(positive), (negative - positive) / 2.0);
            // The tolerance applies before the division, so a small margin must first be told from 0.
            if margin < 10.0 * goal.tolerance
                && outcome.stop.is_none()
                && goal.tolerance > least / 10.0
                && least > 0.0
            {
                goal = Goal {
                    tolerance: (margin / 20.0).max(goal.tolerance / 100.0),
                    max_iterations: goal.max_iterations.saturating_sub(iterations).max(1),
                    share: 0.0,
                    ..goal
                };
                continue;
            }
            let has_margin = margin > least && margin > 0.0;
            ensure!(
                has_margin
                    || outcome.stop.is_some_and(|stop| stop != crate::solver::Stop::Rounding),
                Numerical,
                "nu-svc finds no margin: at nu = {} the classes overlap entirely, as when identical rows have opposite labels; raise nu, or use c-svc",
                self.nu
            );
            let solved = Solved {
                rho_or_epsilon: margin.max(0.0),
                ..Solved::paired(state, multipliers, offset, margin, outcome)
            };
            return Ok(if has_margin { solved.scaled(1.0 / margin) } else { solved });
        }
    }
}
