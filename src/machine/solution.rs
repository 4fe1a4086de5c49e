//! What a solved problem comes to.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::memory;
use crate::engine::Combination;
use crate::model::{ProblemReport, RowReport, RowStatus};
use crate::solver::{Dual, Objectives, Outcome, Paired, State, Stop};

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
    /// The factor by which the tolerance shrank with the scores.
    pub scale: f64,
    pub outcome: Outcome,
}

/// What is kept of a [`Solved`] problem, by training row.
#[derive(Serialize, Deserialize)]
pub struct Solution {
    pub support: Combination,
    pub offsets: Vec<f64>,
    pub report: ProblemReport,
    pub scale: f64,
    pub outcome: Outcome,
    pub warning: Option<String>,
}

impl Solution {
    /// The constant function of a binary problem that time did not reach.
    pub fn constant(offset: f64) -> Self {
        Self {
            support: Combination { rows: Vec::new(), amounts: Array2::zeros((0, 1)) },
            offsets: vec![offset],
            report: ProblemReport::default(),
            scale: 1.0,
            outcome: Outcome { violation: 2.0, iterations: 0, stop: Some(Stop::Sample(0)) },
            warning: None,
        }
    }

    pub fn duplicate(&self) -> Result<Self> {
        let (Combination { rows, amounts }, report) = (&self.support, &self.report);
        Ok(Self {
            support: Combination {
                rows: memory::copied(rows)?,
                amounts: memory::copied_matrix(amounts.view())?,
            },
            offsets: self.offsets.clone(),
            report: ProblemReport { rows: memory::copied(&report.rows)?, ..*report },
            warning: self.warning.clone(),
            ..*self
        })
    }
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
    ) -> Result<Self> {
        let coefficients = state.dual.coefficients()?;
        let mut rows = memory::filled(RowReport::default(), coefficients.nrows())?;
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
        let scores = memory::copied_matrix(state.scores.view())? + offset;
        let (offsets, objectives) = (vec![offset], state.objectives(multipliers));
        Ok(Self {
            coefficients,
            offsets,
            scores,
            rows,
            objectives,
            rho_or_epsilon: 0.0,
            scale: 1.0,
            outcome,
        })
    }

    /// Multiplies the functions by `factor`.
    pub fn scaled(mut self, factor: f64) -> Self {
        self.coefficients *= factor;
        self.scores *= factor;
        self.scale *= factor.min(1.0);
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
    pub fn into_solution(self, rows: &[usize]) -> Result<Solution> {
        let Self {
            offsets,
            objectives: Objectives { primal, dual, norm_squared },
            scale,
            outcome,
            ..
        } = self;
        let support = Combination::non_zero(self.coefficients.view(), |position| rows[position])?;
        let is_bounded = |row: &&RowReport| {
            matches!(row.status, RowStatus::BoundedCorrect | RowStatus::BoundedWrong)
        };
        let report = ProblemReport {
            iterations: outcome.iterations,
            primal_objective: primal,
            dual_objective: dual,
            margin: if norm_squared > 0.0 { 1.0 / norm_squared.sqrt() } else { 0.0 },
            support_vectors: support.rows.len(),
            bounded: self.rows.iter().filter(is_bounded).count(),
            rho_or_epsilon: self.rho_or_epsilon,
            rows: memory::collect(
                rows.iter().copied().zip(self.rows).filter(|(_, row)| *row != RowReport::default()),
            )?,
        };
        Ok(Solution { support, offsets, report, scale, outcome, warning: None })
    }
}
