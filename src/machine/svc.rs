//! The soft-margin classifiers.
//!
//! ```text
//! c-svc:   minimise  ½‖w‖² + Σ C_i [1 − y_i f(x_i)]₊
//! l2-svc:  minimise  ½‖w‖² + ½ Σ C_i [1 − y_i f(x_i)]₊²
//! ```
//!
//! In the dual, `β_i = y_i α_i` sum to 0. The hinge bounds α by `C_i`; the squared hinge instead adds
//! `1/C_i` to the kernel's diagonal.

use crate::Result;
use crate::base::threads::Pool;
use crate::machine::problem::{Problem, Solved, costs};
use crate::solver::{Goal, Paired, Solver, State, Variable};

pub struct Svc<'a> {
    pub positive: &'a [bool],
    pub cost: f64,
    pub squared: bool,
}

/// A variable at 0 for a row on this side, whose α is at most `bound`.
pub fn sided(positive: bool, bound: f64) -> Variable {
    if positive {
        Variable { upper: bound, ..Variable::default() }
    } else {
        Variable { lower: -bound, ..Variable::default() }
    }
}

impl Problem for Svc<'_> {
    type Dual = Paired;

    fn dual(&self, weights: &[f64]) -> Result<Paired> {
        let variable = |(&positive, cost): (&bool, f64)| {
            let (bound, ridge) =
                if self.squared && cost > 0.0 { (f64::INFINITY, 1.0 / cost) } else { (cost, 0.0) };
            Variable { aim: if positive { 1.0 } else { -1.0 }, ridge, ..sided(positive, bound) }
        };
        Ok(Paired::new(
            self.positive.iter().zip(costs(self.cost, weights)?).map(variable).collect(),
            weights.len(),
            None,
        ))
    }

    fn solve(
        &self,
        solver: &mut Solver<'_>,
        state: &mut State<Paired>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<Solved> {
        let outcome = solver.solve(state, goal, pool)?;
        let multipliers = state.offsets();
        Ok(Solved::paired(state, multipliers, multipliers[0], 1.0, outcome))
    }
}
