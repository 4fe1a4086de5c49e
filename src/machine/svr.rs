//! Regression.
//!
//! ```text
//! epsilon-svr:  minimise  ½‖w‖² + Σ C_i [|y_i − f(x_i)| − ε]₊
//! nu-svr:       minimise  ½‖w‖² + Σ C_i (νε + [|y_i − f(x_i)| − ε]₊),  over ε too
//! ```
//!
//! Each row has two dual variables, which pull the function up and down, each by at most `C_i`. They
//! sum to 0, and for `nu-svr` each kind sums to `ν ΣC_i / 2`.

use crate::base::ranks::Ranks;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::machine::assembly::Fitted;
use crate::machine::problem::{Problem, costs, fill_in_turn};
use crate::machine::solution::Solved;
use crate::machine::svc::sided;
use crate::machine::training::Training;
use crate::model::Head;
use crate::solver::{Goal, Paired, Solver, State, Variable, relative_scale};
use crate::{Machine, Result};

pub struct Svr {
    targets: Vec<f64>,
    /// What was taken from the targets. The offset absorbs it, and the gradients keep their digits.
    shift: f64,
    cost: f64,
    tube: Tube,
    ranks: Ranks,
}

#[derive(Clone, Copy)]
enum Tube {
    Epsilon(f64),
    Nu(f64),
}

pub fn fit(training: &Training<'_>, targets: &[f64], pool: Pool<'_>) -> Result<Fitted> {
    let problem = Svr::new(training, targets)?;
    let mut solution = training.solve_alone(&problem, pool)?;
    solution.warning = (training.ranks.all(solution.support.rows.is_empty()) && solution.outcome.stop.is_none())
        .then(|| "every target lies within the tube, so the model is a constant; lower epsilon, or scale the targets up".to_owned());
    training.single(solution, Head::Identity)
}

impl Svr {
    pub fn new(training: &Training<'_>, targets: &[f64]) -> Result<Self> {
        let &Training { settings, ref rows, ranks, .. } = training;
        let tube = match settings.machine() {
            Machine::NuSvr => Tube::Nu(settings.get(options::NU)),
            _ => Tube::Epsilon(settings.get(options::EPSILON)),
        };
        let count = ranks.count(rows.len()) as f64;
        let shift = ranks.sum(rows.iter().map(|&row| targets[row] / count).sum());
        let targets = memory::collect(rows.iter().map(|&row| targets[row] - shift))?;
        Ok(Self { targets, shift, cost: settings.get(options::C), tube, ranks })
    }
}

impl Problem for Svr {
    type Dual = Paired;

    fn dual(&self, weights: &[f64]) -> Result<Paired> {
        let costs = costs(self.cost, weights)?;
        let (epsilon, total, split) = match self.tube {
            Tube::Epsilon(epsilon) => (epsilon, 0.0, None),
            Tube::Nu(nu) => (0.0, nu * costs.iter().sum::<f64>() / 2.0, Some(costs.len())),
        };
        let mut variables = memory::with_capacity(2 * costs.len())?;
        for sign in [1.0, -1.0] {
            let rows =
                self.targets.iter().zip(&costs).zip(fill_in_turn(total, costs.iter().copied()));
            variables.extend(rows.map(|((target, &cost), alpha)| Variable {
                value: sign * alpha,
                aim: target - sign * epsilon,
                ..sided(sign > 0.0, cost)
            }));
        }
        Ok(Paired::new(variables, costs.len(), split, self.ranks))
    }

    fn solve(
        &self,
        solver: &mut Solver<'_>,
        state: &mut State<Paired>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<Solved> {
        // Where the targets hardly vary, any start would be within the tolerance.
        let spread = self.targets.iter().fold(0.0, |spread, target| target.abs().max(spread));
        let scale = relative_scale(self.ranks.max(spread));
        let outcome =
            solver.solve(state, Goal { tolerance: goal.tolerance * scale, ..goal }, pool)?;
        let multipliers @ [above, below] = state.offsets();
        let (offset, epsilon) = match self.tube {
            Tube::Epsilon(_) => (above, 0.0),
            Tube::Nu(_) => (above.midpoint(below), (above - below) / 2.0),
        };
        Ok(Solved {
            rho_or_epsilon: epsilon,
            scale,
            ..Solved::paired(state, multipliers, offset + self.shift, 0.0, outcome)?
        })
    }
}
