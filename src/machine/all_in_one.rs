//! The multi-class machines that solve one problem for all classes, without offsets.
//!
//! ```text
//! minimise  ½ Σ_u ‖w_u‖² + Σ_i C_i L_i,   with v over the classes other than y_i
//!
//! crammer-singer:  L_i = max_v [1 − f_y + f_v]₊
//! weston-watkins:  L_i = Σ_v [1 − f_y + f_v]₊
//! lee-lin-wahba:   L_i = Σ_v [1/(q−1) + f_v]₊,  with Σ_u f_u = 0
//! ```
//!
//! The last is solved in units of its margin `1/(q−1)`, which makes the tolerance relative to that.

use ndarray::Axis;

use crate::base::ranks::Ranks;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::machine::labelled::Labelled;
use crate::machine::problem::{Problem, costs};
use crate::machine::solution::{Solution, Solved};
use crate::machine::training::Training;
use crate::model::{RowReport, RowStatus};
use crate::solver::{Dual, Goal, Joint, Loss, Solver, State};
use crate::{Machine, Result};

/// Past this share of tied rows, Crammer–Singer's labels are largely arbitrary.
const MANY_TIES: f64 = 0.25;

pub struct AllInOne {
    loss: Loss,
    count: usize,
    classes: Vec<usize>,
    cost: f64,
    ranks: Ranks,
}

impl AllInOne {
    pub fn new(training: &Training<'_>, labelled: &Labelled) -> Result<Self> {
        let loss = match training.settings.machine() {
            Machine::CrammerSinger => Loss::CrammerSinger,
            Machine::WestonWatkins => Loss::WestonWatkins,
            _ => Loss::LeeLinWahba,
        };
        let classes = memory::collect(training.rows.iter().map(|&row| labelled.class_of[row]))?;
        Ok(Self {
            loss,
            count: labelled.classes.len(),
            classes,
            cost: training.settings.get(options::C),
            ranks: training.ranks,
        })
    }

    /// For Crammer–Singer, the share of rows whose best scores tie. If it is large, `solution` warns.
    pub fn ties(
        &self,
        training: &Training<'_>,
        state: &State<Joint>,
        solution: &mut Solution,
    ) -> Option<f64> {
        if self.loss != Loss::CrammerSinger {
            return None;
        }
        let weights = training.rows.iter().map(|&row| training.weights[row]);
        // Scores that are all about 0 are judged against what one row could have added to them.
        let largest_cost = self.cost * self.ranks.max(weights.clone().fold(0.0, f64::max));
        let least = largest_cost.min(1.0) * training.magnitude().min(1.0);
        let scale = state.scores.fold(least, |largest, score| score.abs().max(largest)).min(1.0);
        let within = 2.0 * training.settings.get(options::TOLERANCE) * self.ranks.max(scale);
        let tied = state.rows().zip(weights.clone()).filter(|(row, _)| row.lead <= within);
        let [tied, all] =
            self.ranks.sums([tied.fold(0.0, |sum, (_, weight)| sum + weight), weights.sum()]);
        let share = tied / all;
        solution.warning = (share > MANY_TIES).then(|| format!(
            "the two best scores tie on {:.0}% of the training rows, as happens to crammer-singer where no class has a probability above a half; lee-lin-wahba suits such data",
            100.0 * share));
        Some(share)
    }

    fn margin(&self) -> f64 {
        if self.loss == Loss::LeeLinWahba { 1.0 / (self.count - 1) as f64 } else { 1.0 }
    }
}

impl Problem for AllInOne {
    type Dual = Joint;

    fn dual(&self, weights: &[f64]) -> Result<Joint> {
        Joint::new(
            self.loss,
            self.count,
            memory::copied(&self.classes)?,
            costs(self.cost / self.margin(), weights)?,
            self.ranks,
        )
    }

    fn solve(
        &self,
        solver: &mut Solver<'_>,
        state: &mut State<Joint>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<Solved> {
        let outcome = solver.solve(
            state,
            Goal { later_roundings: 2 * u8::from(self.loss == Loss::LeeLinWahba), ..goal },
            pool,
        )?;
        let (mut coefficients, mut scores) =
            (state.dual.coefficients()?, memory::copied_matrix(state.scores.view())?);
        let objectives = state.objectives(coefficients.view());
        if self.loss == Loss::LeeLinWahba {
            for mut by_class in
                coefficients.lanes_mut(Axis(1)).into_iter().chain(scores.lanes_mut(Axis(0)))
            {
                by_class -= by_class.sum() / self.count as f64;
            }
        }
        let rows = state.rows().map(|row| {
            let status = match row.alpha {
                0.0 => RowStatus::NotSupport,
                _ if !row.is_bounded => RowStatus::Unbounded,
                _ if row.is_correct => RowStatus::BoundedCorrect,
                _ => RowStatus::BoundedWrong,
            };
            RowReport { alpha: row.alpha, slack: row.loss, status }
        });
        let (offsets, rows) = (vec![0.0; self.count], memory::collect(rows)?);
        let solved = Solved {
            coefficients,
            offsets,
            scores,
            rows,
            objectives,
            rho_or_epsilon: 0.0,
            scale: 1.0,
            outcome,
        };
        Ok(solved.scaled(self.margin()))
    }
}
