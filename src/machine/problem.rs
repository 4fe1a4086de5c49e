//! What a machine has to state, and the solution that it gets.

use ndarray::Array2;

use crate::Result;
use crate::base::error::ensure;
use crate::base::threads::Pool;
use crate::kernel::gram::CacheMemory;
use crate::machine::training::Training;
use crate::machine::warm_start::Part;
use crate::model::{ProblemReport, RowReport, RowStatus};
use crate::solver::{Change, Dual, Goal, Objectives, Outcome, Paired, Solver, State};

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

/// A problem's functions, by position among its rows.
pub struct Solved {
    /// Rows × functions.
    pub coefficients: Array2<f64>,
    pub offsets: Vec<f64>,
    /// The functions' values at the rows, as functions × rows.
    pub scores: Array2<f64>,
    pub rows: Vec<RowReport>,
    pub objectives: Objectives,
    pub rho_or_epsilon: f64,
    pub outcome: Outcome,
    pub warning: Option<String>,
}

/// What is kept of a [`Solved`] problem, by training row.
pub struct Solution {
    pub support: Vec<usize>,
    /// Support vectors × functions.
    pub coefficients: Array2<f64>,
    pub offsets: Vec<f64>,
    pub report: ProblemReport,
    pub outcome: Outcome,
    pub warning: Option<String>,
}

impl Solved {
    /// Reads a paired dual whose groups have these `multipliers`, and whose function has this `offset`.
    /// A row at its bound is wrong once its slack reaches `wrong_from`.
    pub fn paired(
        state: &State<Paired>,
        multipliers: [f64; 2],
        offset: f64,
        wrong_from: f64,
        outcome: Outcome,
    ) -> Self {
        let coefficients = state.dual.coefficients();
        let mut rows = vec![RowReport::default(); coefficients.nrows()];
        for (row, group, variable, score) in
            state.variables().filter(|entry| entry.2.lower < entry.2.upper)
        {
            let (alpha, report) = (coefficients[(row, 0)].abs(), &mut rows[row]);
            let slack = variable.slack(score + multipliers[group]).max(report.slack);
            let status = match alpha {
                0.0 => RowStatus::NotSupport,
                _ if alpha < variable.upper - variable.lower => RowStatus::Unbounded,
                _ if slack < wrong_from => RowStatus::BoundedCorrect,
                _ => RowStatus::BoundedWrong,
            };
            *report = RowReport { alpha, slack, status };
        }
        let (scores, objectives) = (&state.scores + offset, state.objectives(multipliers));
        Self {
            coefficients,
            offsets: vec![offset],
            scores,
            rows,
            objectives,
            rho_or_epsilon: 0.0,
            outcome,
            warning: None,
        }
    }

    /// Multiplies the functions by `factor`.
    pub fn scaled(mut self, factor: f64) -> Self {
        self.coefficients *= factor;
        self.scores *= factor;
        self.offsets.iter_mut().for_each(|offset| *offset *= factor);
        self.rows
            .iter_mut()
            .for_each(|row| (row.alpha, row.slack) = (row.alpha * factor, row.slack * factor));
        let Objectives { primal, dual, norm_squared } = &mut self.objectives;
        [primal, dual, norm_squared]
            .into_iter()
            .for_each(|objective| *objective *= factor * factor);
        self
    }

    /// Keeps the support vectors, given the training row at each position.
    pub fn into_solution(self, rows: &[usize]) -> Solution {
        let Change { rows: support, amounts: coefficients } =
            Change::non_zero(self.coefficients.view(), |position| rows[position]);
        let Objectives { primal, dual, norm_squared } = self.objectives;
        let report = ProblemReport {
            iterations: self.outcome.iterations,
            primal_objective: primal,
            dual_objective: dual,
            margin: if norm_squared > 0.0 { 1.0 / norm_squared.sqrt() } else { 0.0 },
            support_vectors: support.len(),
            bounded: self
                .rows
                .iter()
                .filter(|row| {
                    matches!(row.status, RowStatus::BoundedCorrect | RowStatus::BoundedWrong)
                })
                .count(),
            rho_or_epsilon: self.rho_or_epsilon,
            rows: rows
                .iter()
                .copied()
                .zip(self.rows)
                .filter(|(_, row)| *row != RowReport::default())
                .collect(),
        };
        Solution {
            support,
            coefficients,
            offsets: self.offsets,
            report,
            outcome: self.outcome,
            warning: self.warning,
        }
    }
}

impl Training<'_> {
    /// Solves a fit's only problem, which is over all the rows.
    pub fn solve_alone(&self, problem: &impl Problem, pool: Pool<'_>) -> Result<Solution> {
        let (mut memory, goal) = (CacheMemory::default(), self.goal(self.rows.len(), 1.0));
        let mut solver = self.solver(self.rows.clone(), &mut memory, 1);
        let weights: Vec<f64> = self.rows.iter().map(|&row| self.weights[row]).collect();
        let dual = problem.dual(&weights)?;
        let mut state = self.begin(dual, Part::Whole, (&mut solver, &self.rows), goal, pool)?;
        Ok(problem.solve(&mut solver, &mut state, goal, pool)?.into_solution(&self.rows))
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
    Ok(weights.iter().map(|weight| cost * weight).collect())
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
