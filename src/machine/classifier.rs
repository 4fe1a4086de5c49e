//! What all classifiers share: classes and their weights, and tasks that are solved with their folds.

use crate::base::error::ensure;
use crate::base::options::{self, VoteTies};
use crate::base::threads::Pool;
use crate::data::classes::Classes;
use crate::machine::calibrate::{self, Folds, HeldOut};
use crate::machine::problem::{Problem, Solution};
use crate::machine::reduction::Reduction;
use crate::machine::training::{Fitted, Training};
use crate::machine::warm_start::Part;
use crate::machine::{all_in_one, lda, perceptron};
use crate::model::Head;
use crate::solver::{Goal, Solver, State};
use crate::{Machine, Result};

/// The training rows by class.
pub struct Labelled {
    pub classes: Classes,
    /// By training row. A row of weight 0 may have no class, and then has 0 here.
    pub class_of: Vec<usize>,
    /// Each class's rows, rising.
    pub members: Vec<Vec<usize>>,
    pub class_weights: Vec<f64>,
    /// By training row: its own weight times its class's.
    pub weights: Vec<f64>,
}

/// One problem's solution on all its rows, and what its folds gave.
pub struct Task {
    pub solution: Solution,
    pub held_out: Option<HeldOut>,
}

/// A classifier that has no dual. It fits the rows that have some weights, as some share of the fit.
pub type Learner = fn(&Training<'_>, &Labelled, &[f64], f64, Pool<'_>) -> Result<Fitted>;

pub fn fit(training: &Training<'_>, labels: &[f64], pool: Pool<'_>) -> Result<Fitted> {
    let labelled = Labelled::new(training, labels)?;
    let count = labelled.classes.len();
    ensure!(
        count == 2 || !training.settings.is_set(options::THRESHOLD),
        InvalidOption,
        "threshold is for two classes, but there are {count}"
    );
    let reduction = Reduction::of(training.settings, count)?;
    training.start.iter().try_for_each(|start| start.check_classes(&labelled, reduction))?;
    let folds = Folds::of(training, &labelled, reduction)?;

    let (mut fitted, held_out) = match training.settings.machine() {
        Machine::KernelLda => learn(lda::fit, training, &labelled, folds.as_ref(), pool)?,
        Machine::Perceptron => learn(perceptron::fit, training, &labelled, folds.as_ref(), pool)?,
        _ => solve_duals(training, &labelled, reduction, folds.as_ref(), pool)?,
    };
    if count > 10 && 2 * count > training.rows.len() && labelled.classes.names.is_none() {
        fitted.report.warnings.push(format!(
            "the {} rows have {count} different labels, each taken as a class; to predict numbers, use the machine epsilon-svr", training.rows.len()));
    }
    if let Some(folds) = folds {
        let (calibrated, warnings) =
            calibrate::fit(training, &labelled, reduction, &folds, held_out, pool)?;
        fitted.report.warnings.extend(warnings);
        fitted.calibration = Some(calibrated);
    }
    Ok(fitted)
}

/// An SVM, and what each of its tasks' folds gave.
fn solve_duals(
    training: &Training<'_>,
    labelled: &Labelled,
    reduction: Option<Reduction>,
    folds: Option<&Folds>,
    pool: Pool<'_>,
) -> Result<(Fitted, Vec<HeldOut>)> {
    let (tasks, tied_share) = match reduction {
        Some(reduction) => (reduction.solve(training, labelled, folds, pool)?, None),
        None => all_in_one::solve(training, labelled, folds, pool)
            .map(|(task, tied)| (vec![task], tied))?,
    };
    let (solutions, held_out): (Vec<_>, Vec<_>) =
        tasks.into_iter().map(|task| (task.solution, task.held_out)).unzip();
    let mut fitted =
        assemble(training, labelled, reduction, &solutions.iter().collect::<Vec<_>>())?;
    fitted.report = training.report(solutions);
    fitted.report.tied_share = tied_share;
    Ok((fitted, held_out.into_iter().flatten().collect()))
}

/// A `learner`'s classifier, and what its folds gave.
fn learn(
    learner: Learner,
    training: &Training<'_>,
    labelled: &Labelled,
    folds: Option<&Folds>,
    pool: Pool<'_>,
) -> Result<(Fitted, Vec<HeldOut>)> {
    let share = 1.0 / (1 + folds.map_or(0, |folds| folds.count)) as f64;
    let fitted = learner(training, labelled, &labelled.weights, share, pool)?;
    let held_out = folds.map(|folds| folds.learn(learner, training, labelled, share, pool));
    Ok((
        Fitted { classes: labelled.classes.clone(), ..fitted },
        Vec::from_iter(held_out.transpose()?),
    ))
}

/// The classifier that `solutions` make, one for each task.
pub fn assemble(
    training: &Training<'_>,
    labelled: &Labelled,
    reduction: Option<Reduction>,
    solutions: &[&Solution],
) -> Result<Fitted> {
    let (expansion, head) = match reduction {
        Some(Reduction::OneVsOne) => {
            let as_libsvm = training.settings.get(options::VOTE_TIES) == VoteTies::First;
            (
                Reduction::pairwise_expansion(training, labelled, solutions)?,
                Head::Votes { as_libsvm },
            )
        }
        Some(Reduction::OneVsAll) | None => (training.expansion(solutions)?, Head::Argmax),
    };
    Ok(Fitted {
        expansion,
        head,
        classes: labelled.classes.clone(),
        calibration: None,
        report: Default::default(),
    })
}

impl Labelled {
    pub fn new(training: &Training<'_>, labels: &[f64]) -> Result<Self> {
        let names = training.examples.class_names;
        let classes = Classes::find(labels, &training.rows, names)?;
        let class_of: Vec<usize> =
            labels.iter().map(|&label| classes.position(label).unwrap_or(0)).collect();
        let mut members = vec![Vec::new(); classes.len()];
        training.rows.iter().for_each(|&row| members[class_of[row]].push(row));
        let totals: Vec<f64> = members
            .iter()
            .map(|rows| rows.iter().map(|&row| training.weights[row]).sum())
            .collect();
        let class_weights = classes.weights(training.settings, &totals, |text| match names {
            Some(names) => names.iter().any(|name| name == text),
            None => text.parse().is_ok_and(|label| labels.contains(&label)),
        })?;
        let weights = training
            .weights
            .iter()
            .zip(&class_of)
            .map(|(weight, &class)| weight * class_weights[class])
            .collect();
        Ok(Self { classes, class_of, members, class_weights, weights })
    }
}

impl Task {
    /// Solves `problem` over `rows`, which are the solver's, and then without each of the `folds`.
    pub fn solve<P: Problem>(
        (problem, part): (&P, Part<'_>),
        solver: &mut Solver<'_>,
        rows: &[usize],
        (training, labelled): (&Training<'_>, &Labelled),
        folds: Option<&Folds>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<(Self, State<P::Dual>)> {
        let goal =
            Goal { share: goal.share / (1 + folds.map_or(0, |folds| folds.count)) as f64, ..goal };
        let weights: Vec<f64> = rows.iter().map(|&row| labelled.weights[row]).collect();
        let mut state =
            training.begin(problem.dual(&weights)?, part, (solver, rows), goal, pool)?;
        let solved = problem.solve(solver, &mut state, goal, pool)?;
        let held_out = folds
            .map(|folds| {
                folds.solve(problem, solver, rows, &weights, (&state, &solved), goal, pool)
            })
            .transpose()?;
        Ok((Self { solution: solved.into_solution(rows), held_out }, state))
    }
}
