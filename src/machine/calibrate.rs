//! The held-out scores on which a classifier is calibrated.
//!
//! A fold is the same problem with some weights set to 0. So it shares the fit's cache, can start near
//! the fit's solution, and has its held-out rows' scores as soon as it is solved.

use ndarray::{Array2, Axis};

use crate::base::memory;
use crate::base::options;
use crate::base::threads::Pool;
use crate::calibration::{Calibration, Calibrator, Sample};
use crate::data::folds;
use crate::machine::classifier::{Labelled, Learner, assemble};
use crate::machine::problem::{Problem, Solution, Solved};
use crate::machine::reduction::Reduction;
use crate::machine::training::{Fitted, Training};
use crate::model::{Calibrated, Head, Output, pairs};
use crate::solver::{Dual, Goal, Solver, State};
use crate::{Error, Result};

pub struct Folds {
    method: Calibration,
    pub count: usize,
    /// By training row.
    fold_of: Vec<usize>,
    /// By training row: whether its class is still in the training set when its fold is held out.
    /// If not, its score says nothing about the real model.
    is_fair: Vec<bool>,
    /// Whether each fold's whole classifier is needed, and not only each task's own rows' scores.
    keeps_solutions: bool,
}

/// What one task's folds gave.
pub struct HeldOut {
    rows: Vec<usize>,
    /// Rows × functions, and NaN where a row's fold could not be solved.
    scores: Array2<f64>,
    solutions: Vec<Option<Solution>>,
    converged: bool,
}

impl Folds {
    /// The folds that the fit's calibration needs, if it has any.
    pub fn of(
        training: &Training<'_>,
        labelled: &Labelled,
        reduction: Option<Reduction>,
    ) -> Result<Option<Self>> {
        let settings = training.settings;
        let Some(method) = settings.get(options::CALIBRATION) else { return Ok(None) };
        let (rows, class_of) = (&training.rows, &labelled.class_of);
        let assigned = folds::assign(
            rows,
            class_of,
            training.examples.groups,
            settings.get(options::CALIBRATION_FOLDS),
            settings.get(options::SEED),
        )?;
        let mut fold_of = vec![0; class_of.len()];
        rows.iter().zip(&assigned).for_each(|(&row, &fold)| fold_of[row] = fold);
        let is_spread: Vec<bool> = labelled
            .members
            .iter()
            .map(|rows| rows.iter().any(|&row| fold_of[row] != fold_of[rows[0]]))
            .collect();
        Ok(Some(Self {
            method,
            count: assigned.iter().max().map_or(0, |last| last + 1),
            fold_of,
            is_fair: class_of.iter().map(|&class| is_spread[class]).collect(),
            keeps_solutions: method == Calibration::Temperature
                && reduction == Some(Reduction::OneVsOne)
                && labelled.classes.len() > 2,
        }))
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
        let (data, all) = (training.examples.data, 0..self.fold_of.len());
        let mut scores = memory::zeros(all.len(), labelled.classes.len())?;
        scores.fill(f64::NAN);
        let is_late = || training.goal(all.len(), share).is_late(pool);
        for fold in (0..self.count).take_while(|_| !is_late()) {
            let weights: Vec<f64> = all
                .clone()
                .map(|row| labelled.weights[row] * f64::from(self.fold_of[row] != fold))
                .collect();
            let is_scored = |row: &usize| self.fold_of[*row] == fold && self.is_fair[*row];
            let rows: Vec<usize> = training.rows.iter().copied().filter(is_scored).collect();
            if rows.is_empty() {
                continue;
            }
            let Fitted { expansion, head, .. } =
                match learner(training, labelled, &weights, share, pool) {
                    // A fold may be degenerate where the whole is not, or run out of time.
                    Err(Error::Numerical(_)) => continue,
                    Err(Error::Limit(_)) if is_late() => continue,
                    fitted => fitted?,
                };
            let (vectors, targets) = (data.pick(&expansion.indices), data.pick(&rows));
            let sums = training.evaluator.product::<f64>(
                &vectors,
                expansion.coefficients.view(),
                &targets,
                pool,
            )?;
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
            rows: all.clone().collect(),
            scores,
            solutions: Vec::new(),
            converged: !is_late(),
        })
    }

    /// Solves `problem` without each fold in turn, given its `full` solution.
    #[expect(clippy::too_many_arguments)]
    pub fn solve<P: Problem>(
        &self,
        problem: &P,
        solver: &mut Solver<'_>,
        rows: &[usize],
        weights: &[f64],
        (full, solved): (&State<P::Dual>, &Solved),
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<HeldOut> {
        // The full solution has seen the held-out labels. Converging erases that to within the tolerance,
        // which is only enough if the scores vary by far more.
        let spread = solved
            .scores
            .std_axis(Axis(1), 0.0)
            .fold(0.0, |widest, &spread| f64::max(widest, spread));
        let is_warm = solved.outcome.stop.is_none() && spread > 100.0 * goal.tolerance;
        let mut scores = memory::zeros(rows.len(), solved.offsets.len())?;
        scores.fill(f64::NAN);
        let mut held_out =
            HeldOut { rows: rows.to_vec(), scores, solutions: Vec::new(), converged: true };
        for fold in 0..self.count {
            let is_held_out = |position: &usize| self.fold_of[rows[*position]] == fold;
            let is_late = solver.is_late(goal, pool)?;
            if is_late
                || !(self.keeps_solutions || (0..rows.len()).any(|position| is_held_out(&position)))
            {
                held_out.converged &= !is_late;
                held_out.solutions.push(None);
                continue;
            }
            let weights: Vec<f64> = (0..rows.len())
                .map(|position| if is_held_out(&position) { 0.0 } else { weights[position] })
                .collect();
            let attempt = problem.dual(&weights).and_then(|mut dual| {
                if is_warm {
                    dual.start_near(full);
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
                solved.filter(|_| self.keeps_solutions).map(|solved| solved.into_solution(rows)),
            );
        }
        Ok(held_out)
    }
}

/// Calibrates on what each task's folds gave, and says what was amiss.
pub fn fit(
    training: &Training<'_>,
    labelled: &Labelled,
    reduction: Option<Reduction>,
    folds: &Folds,
    tasks: Vec<HeldOut>,
    pool: Pool<'_>,
) -> Result<(Calibrated, Vec<String>)> {
    let count = labelled.classes.len();
    let calibrator = if reduction == Some(Reduction::OneVsOne)
        && folds.method != Calibration::Temperature
    {
        let sample = |(task, (_, second)): (&HeldOut, (usize, usize))| {
            let scored = task.rows.iter().zip(&task.scores).filter(|(_, score)| score.is_finite());
            let (scores, (positive, weights)) = scored
                .map(|(&row, &score)| {
                    (score, (labelled.class_of[row] == second, training.weights[row]))
                })
                .unzip();
            Sample { scores, positive, weights }
        };
        Calibrator::fit_pairs(
            folds.method,
            count,
            &tasks.iter().zip(pairs(count)).map(sample).collect::<Vec<_>>(),
            pool,
        )?
    } else {
        let scores = if folds.keeps_solutions {
            voted_scores(training, labelled, folds, &tasks, pool)?
        } else {
            side_by_side(&tasks, labelled.class_of.len())?
        };
        let rows: Vec<usize> = training
            .rows
            .iter()
            .copied()
            .filter(|&row| scores.row(row).iter().all(|score| score.is_finite()))
            .collect();
        let (classes, weights): (Vec<usize>, Vec<f64>) =
            rows.iter().map(|&row| (labelled.class_of[row], training.weights[row])).unzip();
        Calibrator::fit_classes(
            folds.method,
            scores.select(Axis(0), &rows).view(),
            &classes,
            &weights,
            pool,
        )?
    };
    let mut warnings = calibrator.warnings().to_vec();
    if tasks.iter().any(|task| !task.converged) {
        warnings.push(
            "some of calibration's folds did not converge, so the probabilities are less reliable"
                .to_owned(),
        );
    }
    let (class_weights, threshold) =
        (labelled.class_weights.clone(), training.settings.get(options::THRESHOLD));
    let calibrator = calibrator.with_class_weights(&class_weights);
    Ok((Calibrated { calibrator, class_weights, threshold }, warnings))
}

/// The tasks' scores as training rows × functions.
fn side_by_side(tasks: &[HeldOut], rows: usize) -> Result<Array2<f64>> {
    let width = tasks[0].scores.ncols();
    let mut scores = memory::zeros(rows, tasks.len() * width)?;
    for (index, task) in tasks.iter().enumerate() {
        task.scores.indexed_iter().for_each(|((position, function), &score)| {
            scores[(task.rows[position], index * width + function)] = score
        });
    }
    Ok(scores)
}

/// Each row's class scores from all the pairs of its fold, as training rows × classes.
fn voted_scores(
    training: &Training<'_>,
    labelled: &Labelled,
    folds: &Folds,
    tasks: &[HeldOut],
    pool: Pool<'_>,
) -> Result<Array2<f64>> {
    let count = labelled.classes.len();
    let mut scores = memory::zeros(labelled.class_of.len(), count)?;
    scores.fill(f64::NAN);
    for fold in 0..folds.count {
        let Some(solutions) =
            tasks.iter().map(|task| task.solutions[fold].as_ref()).collect::<Option<Vec<_>>>()
        else {
            continue;
        };
        let model = training
            .model(assemble(training, labelled, Some(Reduction::OneVsOne), &solutions)?, pool)?;
        let rows: Vec<usize> = training
            .rows
            .iter()
            .copied()
            .filter(|&row| folds.fold_of[row] == fold && folds.is_fair[row])
            .collect();
        let values = training.store.compute_each(&rows, count, |places| {
            let (data, mut values) =
                (training.store.data, memory::filled(0.0, places.len() * count)?);
            model.evaluate_rows(data, &|i| places[i], &[Output::Scores], &mut values, pool)?;
            Ok(values)
        })?;
        rows.iter()
            .zip(values.chunks_exact(count))
            .for_each(|(&row, values)| scores.row_mut(row).assign(&ndarray::aview1(values)));
    }
    Ok(scores)
}
