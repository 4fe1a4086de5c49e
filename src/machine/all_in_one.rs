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

use crate::base::options;
use crate::base::threads::Pool;
use crate::kernel::gram::CacheMemory;
use crate::machine::calibrate::Folds;
use crate::machine::classifier::{Labelled, Task};
use crate::machine::problem::{Problem, Solved, costs};
use crate::machine::training::Training;
use crate::machine::warm_start::Part;
use crate::model::{RowReport, RowStatus};
use crate::solver::{Goal, Joint, Loss, Solver, State};
use crate::{Machine, Result};

/// Past this share of tied rows, Crammer–Singer's labels are largely arbitrary.
const MANY_TIES: f64 = 0.25;

pub struct AllInOne {
    loss: Loss,
    count: usize,
    classes: Vec<usize>,
    cost: f64,
}

/// Solves the one task. For Crammer–Singer it also gives the share of rows whose best scores tie.
pub fn solve(
    training: &Training<'_>,
    labelled: &Labelled,
    folds: Option<&Folds>,
    pool: Pool<'_>,
) -> Result<(Task, Option<f64>)> {
    let (rows, mut memory) = (&training.rows, CacheMemory::default());
    let problem = AllInOne::new(training, labelled);
    let mut solver = training.solver(rows.clone(), &mut memory, 1);
    let goal = training.goal(rows.len(), 1.0);
    let (mut task, state) = Task::solve(
        (&problem, Part::Whole),
        &mut solver,
        rows,
        (training, labelled),
        folds,
        goal,
        pool,
    )?;

    let tied_share = (problem.loss == Loss::CrammerSinger).then(|| {
        let weights = rows.iter().map(|&row| training.weights[row]);
        // Scores that are all about 0 are judged against what one row could have added to them.
        let largest_cost = problem.cost * weights.clone().fold(0.0, f64::max);
        let scale = state
            .scores
            .fold(0.0, |largest, score| score.abs().max(largest))
            .max(largest_cost.min(1.0) * training.magnitude.min(1.0));
        let tied = state
            .rows()
            .zip(weights.clone())
            .filter(|(row, _)| row.lead <= 2.0 * goal.tolerance * scale.min(1.0));
        tied.map(|(_, weight)| weight).fold(0.0, |sum, weight| sum + weight) / weights.sum::<f64>()
    });
    task.solution.warning = tied_share.filter(|&share| share > MANY_TIES).map(|share| format!(
        "the two best scores tie on {:.0}% of the training rows, as happens to crammer-singer where no class has a probability above a half; lee-lin-wahba suits such data",
        100.0 * share));
    Ok((task, tied_share))
}

impl AllInOne {
    pub fn new(training: &Training<'_>, labelled: &Labelled) -> Self {
        let loss = match training.settings.machine() {
            Machine::CrammerSinger => Loss::CrammerSinger,
            Machine::WestonWatkins => Loss::WestonWatkins,
            _ => Loss::LeeLinWahba,
        };
        let classes = training.rows.iter().map(|&row| labelled.class_of[row]).collect();
        Self {
            loss,
            count: labelled.classes.len(),
            classes,
            cost: training.settings.get(options::C),
        }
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
            self.classes.clone(),
            costs(self.cost / self.margin(), weights)?,
        )
    }

    fn solve(
        &self,
        solver: &mut Solver<'_>,
        state: &mut State<Joint>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<Solved> {
        let outcome = solver.solve(state, goal, pool)?;
        let (mut coefficients, mut scores) =
            (crate::solver::Dual::coefficients(&state.dual), state.scores.clone());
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
        let (offsets, objectives) = (vec![0.0; self.count], state.objectives());
        let solved = Solved {
            coefficients,
            offsets,
            scores,
            rows: rows.collect(),
            objectives,
            rho_or_epsilon: 0.0,
            outcome,
            warning: None,
        };
        Ok(solved.scaled(self.margin()))
    }
}
