//! The soft-margin classifiers.
//!
//! ```text
//! c-svc:   minimise  ½‖w‖² + Σ C_i [1 − y_i f(x_i)]₊
//! l2-svc:  minimise  ½‖w‖² + ½ Σ C_i [1 − y_i f(x_i)]₊²
//! ```
//!
//! In the dual, `β_i = y_i α_i` sum to 0. The hinge bounds α by `C_i`; the squared hinge instead adds
//! `1/C_i` to the kernel's diagonal.

use crate::base::ranks::Ranks;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::machine::binary::Binary;
use crate::machine::labelled::Labelled;
use crate::machine::problem::{Problem, costs};
use crate::machine::solution::Solved;
use crate::machine::training::Training;
use crate::solver::{Goal, Paired, Solver, State, Variable};
use crate::{Machine, Result};

pub struct Svc<'a> {
    binary: Binary<'a>,
    class_of: &'a [usize],
    cost: f64,
    squared: bool,
    ranks: Ranks,
}

impl<'a> Svc<'a> {
    pub fn new(
        Training { settings, ranks, .. }: &Training<'_>,
        labelled: &'a Labelled,
        binary: Binary<'a>,
    ) -> Self {
        let (cost, squared) = (settings.get(options::C), settings.machine() == Machine::L2Svc);
        Self { binary, class_of: &labelled.class_of, cost, squared, ranks: *ranks }
    }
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
        let variable = |(&row, cost): (&usize, f64)| {
            let positive = self.class_of[row] == self.binary.positive;
            let (bound, ridge) =
                if self.squared && cost > 0.0 { (f64::INFINITY, 1.0 / cost) } else { (cost, 0.0) };
            Variable { aim: if positive { 1.0 } else { -1.0 }, ridge, ..sided(positive, bound) }
        };
        let variables = self.binary.rows.iter().zip(costs(self.cost, weights)?).map(variable);
        Ok(Paired::new(memory::collect(variables)?, weights.len(), None, self.ranks))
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
        Solved::paired(state, multipliers, multipliers[0], 1.0, outcome)
    }
}
