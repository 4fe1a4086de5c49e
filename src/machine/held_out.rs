//! The held-out scores on which a classifier is calibrated.
//!
//! A fold is the same problem with some weights set to 0. So it shares the fit's cache, can start near
//! the fit's solution, and has its held-out rows' scores as soon as it is solved.

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::calibration::Calibration;
use crate::data::folds;
use crate::engine::Combination;
use crate::machine::assembly::Fitted;
use crate::machine::labelled::Labelled;
use crate::machine::problem::Problem;
use crate::machine::solution::{Solution, Solved};
use crate::machine::training::Training;
use crate::model::Head;
use crate::solver::{Dual, Goal, Solver, State};
use crate::{Error, Result};

/// A classifier that has no dual. It fits the rows that have some weights, as some share of the fit.
pub type Learner = fn(&Training<'_>, &Labelled, &[f64], f64, Pool<'_>) -> Result<Fitted>;

pub struct CalibrationFolds {
    pub method: Calibration,
    pub count: usize,
    /// By training row.
    fold_of: Vec<usize>,
    /// By training row: whether its class is still in the training set when its fold is held out.
    /// If not, its score says nothing about the real model.
    is_fair: Vec<bool>,
    /// Whether each fold's whole classifier is needed, and not only each task's own rows' scores.
    pub keeps_solutions: bool,
}

/// What one task's folds gave.
#[derive(Serialize, Deserialize)]
pub struct HeldOut {
    pub rows: Vec<usize>,
    /// Rows × functions, and NaN where a row's fold could not be solved.
    pub scores: Array2<f64>,
    pub solutions: Vec<Option<Solution>>,
    pub converged: bool,
}

impl CalibrationFolds {
    /// The folds that the fit's calibration needs, if it has any.
    pub fn of(
        training: &Training<'_>,
        labelled: &Labelled,
        is_pairwise: bool,
    ) -> Result<Option<Self>> {
        let settings = training.settings;
        let Some(method) = settings.get(options::CALIBRATION) else { return Ok(None) };
        // Every rank finds every row's fold, so that the folds are those of one process.
        let (Training { ranks, examples, .. }, first) =
            (training, training.examples.data.partition().first);
        let rows = ranks.concat(memory::collect(training.rows.iter().map(|row| first + row))?)?;
        let class_of = ranks.concat(memory::copied(&labelled.class_of)?)?;
        let groups = examples.groups.map(|own| ranks.concat(memory::copied(own)?)).transpose()?;
        let (count, seed) = (settings.get(options::CALIBRATION_FOLDS), settings.get(options::SEED));
        let assigned = folds::assign(&rows, &class_of, groups.as_deref(), count, seed)?;
        let mut fold_of = memory::filled(0, labelled.class_of.len())?;
        let mut seen = vec![(None, false); labelled.classes.len()];
        for (&row, &fold) in rows.iter().zip(&assigned) {
            let (first_fold, is_spread) = &mut seen[class_of[row]];
            *is_spread |= *first_fold.get_or_insert(fold) != fold;
            if let Some(own) = fold_of.get_mut(row.wrapping_sub(first)) {
                *own = fold;
            }
        }
        Ok(Some(Self {
            method,
            count: assigned.iter().max().map_or(0, |last| last + 1),
            fold_of,
            is_fair: memory::collect(labelled.class_of.iter().map(|&class| seen[class].1))?,
            keeps_solutions: method == Calibration::Temperature
                && is_pairwise
                && labelled.classes.len() > 2,
        }))
    }

    /// The rows whose scores count when `fold` is held out.
    pub fn scored_rows(&self, training: &Training<'_>, fold: usize) -> Result<Vec<usize>> {
        memory::collect(
            training
                .rows
                .iter()
                .copied()
                .filter(|&row| self.fold_of[row] == fold && self.is_fair[row]),
        )
    }

    /// Fits `learner` afresh without each fold in turn, each time as this `share` of the fit.
    pub fn learn(
        &self,
        learner: Learner,
        training: &Training<'_>,
        labelled: &Labelled,
        share: f64,
        pool: Pool<'_>,
    ) -> Result<HeldOut> {
        let all = 0..self.fold_of.len();
        let mut scores = memory::zeros(all.len(), labelled.classes.len())?;
        scores.fill(f64::NAN);
        let is_late = || training.goal(all.len(), share).is_late(pool);
        for fold in (0..self.count).take_while(|_| !is_late()) {
            let weights =
                all.clone().map(|row| labelled.weights[row] * f64::from(self.fold_of[row] != fold));
            let (weights, rows) = (memory::collect(weights)?, self.scored_rows(training, fold)?);
            if rows.is_empty() {
                continue;
            }
            let Fitted { expansion, head, .. } =
                match learner(training, labelled, &weights, share, pool) {
                    // A fold may be degenerate where the whole is not.
                    Err(Error::Numerical(_)) => continue,
                    fitted => fitted?,
                };
            let support = Combination { rows: expansion.indices, amounts: expansion.coefficients };
            let sums = training.ladder.double().score(&support, &rows, pool)?.values;
            for (&row, sums) in rows.iter().zip(sums.columns()) {
                let values = (&sums + &ndarray::aview1(&expansion.offsets)).to_vec();
                let out = scores.row_mut(row).into_slice().expect("rows are contiguous");
                match &head {
                    Head::Nearest(centroids) => centroids.score(&values, out),
                    _ => out.copy_from_slice(&values),
                }
            }
        }
        Ok(HeldOut {
            rows: memory::collect(all.clone())?,
            scores,
            solutions: Vec::new(),
            converged: !is_late(),
        })
    }

    /// Solves `problem` without each fold in turn, given its `full` solution.
    pub fn solve<P: Problem>(
        &self,
        problem: &P,
        (solver, rows): (&mut Solver<'_>, &[usize]),
        weights: &[f64],
        (full, solved): (&State<P::Dual>, &Solved),
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<HeldOut> {
        let goal = Goal { needs_objectives: false, ..goal };
        // The full solution has seen the held-out labels. Converging erases that to within the tolerance,
        // which is only enough if the scores vary by far more.
        let spread = solved
            .scores
            .std_axis(Axis(1), 0.0)
            .fold(0.0, |widest, &spread| f64::max(widest, spread));
        let is_warm =
            solved.outcome.stop.is_none() && goal.ranks.max(spread) > 100.0 * goal.tolerance;
        let mut scores = memory::zeros(rows.len(), solved.offsets.len())?;
        scores.fill(f64::NAN);
        let mut held_out =
            HeldOut { rows: memory::copied(rows)?, scores, solutions: Vec::new(), converged: true };
        for fold in 0..self.count {
            let is_held_out = |position: &usize| self.fold_of[rows[*position]] == fold;
            let is_late = goal.is_late(pool);
            if is_late
                || !(self.keeps_solutions
                    || goal.ranks.any((0..rows.len()).any(|position| is_held_out(&position))))
            {
                held_out.converged &= !is_late;
                held_out.solutions.push(None);
                continue;
            }
            let weights =
                (0..rows.len()).map(|at| if is_held_out(&at) { 0.0 } else { weights[at] });
            let weights = memory::collect(weights)?;
            let attempt = problem.dual(&weights).and_then(|mut dual| {
                if is_warm {
                    dual.start_near(full)?;
                }
                let mut state =
                    solver.start(dual, is_warm.then_some(full), goal.tolerance, pool)?;
                problem.solve(solver, &mut state, goal, pool)
            });
            // A fold may be infeasible or degenerate where the whole is not.
            let solved = match attempt {
                Err(Error::InvalidOption(_) | Error::Numerical(_)) => None,
                solved => Some(solved?),
            };
            held_out.converged &=
                solved.as_ref().is_none_or(|solved| solved.outcome.stop.is_none());
            let solved = solved.filter(|solved| !is_warm || solved.outcome.stop.is_none());
            if let Some(solved) = &solved {
                for position in (0..rows.len())
                    .filter(is_held_out)
                    .filter(|&position| self.is_fair[rows[position]])
                {
                    held_out.scores.row_mut(position).assign(&solved.scores.column(position));
                }
            }
            held_out.solutions.push(
                solved
                    .filter(|_| self.keeps_solutions)
                    .map(|solved| solved.into_solution(rows))
                    .transpose()?,
            );
        }
        Ok(held_out)
    }
}
