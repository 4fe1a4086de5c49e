//! What all classifiers share: the choice of a way to many classes, and calibration.

use crate::base::error::ensure;
use crate::base::memory;
use crate::base::options;
use crate::base::threads::Pool;
use crate::engine::CacheMemory;
use crate::machine::all_in_one::AllInOne;
use crate::machine::assembly::Fitted;
use crate::machine::binary::Binary;
use crate::machine::held_out::{CalibrationFolds, HeldOut, Learner};
use crate::machine::labelled::Labelled;
use crate::machine::nu_svc::NuSvc;
use crate::machine::problem::Problem;
use crate::machine::reduction::Reduction;
use crate::machine::solution::Solution;
use crate::machine::svc::Svc;
use crate::machine::training::Training;
use crate::machine::warm_start::Part;
use crate::machine::{calibrate, lda, perceptron};
use crate::solver::{Solver, State, Stop};
use crate::{Error, Machine, Result};

/// What the problems of one classifier share.
#[derive(Clone, Copy)]
struct Classifier<'a> {
    training: &'a Training<'a>,
    labelled: &'a Labelled,
    folds: Option<&'a CalibrationFolds>,
}

/// One problem's solution on all its rows, and what its folds gave.
type Task = (Solution, Option<HeldOut>);

pub fn fit(training: &Training<'_>, labels: &[f64], pool: Pool<'_>) -> Result<Fitted> {
    let labelled = &Labelled::new(training, labels)?;
    let count = labelled.classes.len();
    for name in [options::THRESHOLD.name, options::SCORE_THRESHOLD.name] {
        ensure!(
            count == 2 || !training.settings.is_set_by_name(name),
            InvalidOption,
            "{name} is for two classes, but there are {count}"
        );
    }
    let reduction = Reduction::of(training.settings, count)?;
    let is_pairwise = reduction == Some(Reduction::OneVsOne);
    training.start.iter().try_for_each(|start| start.check_reduction(is_pairwise))?;
    let folds = CalibrationFolds::of(training, labelled, is_pairwise)?;

    let classifier = Classifier { training, labelled, folds: folds.as_ref() };
    let (mut fitted, held_out) = match training.settings.machine() {
        Machine::KernelLda => classifier.learn(lda::fit, pool)?,
        Machine::Perceptron => classifier.learn(perceptron::fit, pool)?,
        _ => classifier.solve_duals(reduction, pool)?,
    };
    fitted.report.warnings.extend(labelled.classes.doubt(training.statistics.rows));
    if let Some(folds) = folds {
        let (calibrated, warnings) =
            calibrate::fit(training, labelled, is_pairwise, &folds, held_out, pool)?;
        fitted.report.warnings.extend(warnings);
        fitted.calibration = Some(calibrated);
    }
    Ok(fitted)
}

impl Classifier<'_> {
    /// The share of the whole that is the fit on all rows, or on one fold.
    fn share(self) -> f64 {
        1.0 / (1 + self.folds.map_or(0, |folds| folds.count)) as f64
    }

    /// An SVM, and what each of its problems' folds gave.
    fn solve_duals(
        self,
        reduction: Option<Reduction>,
        pool: Pool<'_>,
    ) -> Result<(Fitted, Vec<HeldOut>)> {
        let Self { training, labelled, .. } = self;
        let deadline = pool.deadline();
        let (mut tasks, tied_share) = match reduction {
            Some(reduction) => (
                reduction.run(
                    (training, labelled),
                    1,
                    pool.until(None),
                    |solver, binary, own| {
                        self.separate_in_time(reduction, solver, binary, own.until(deadline))
                    },
                )?,
                None,
            ),
            None => {
                let (problem, mut memory) =
                    (AllInOne::new(training, labelled)?, CacheMemory::default());
                let mut solver =
                    training.solver(&training.rows, &mut memory, training.cache_bytes)?;
                let (mut task, state) =
                    self.solve(&problem, Part::Whole, (&mut solver, &training.rows), 1.0, pool)?;
                let tied_share = problem.ties(training, &state, &mut task.0);
                (vec![task], tied_share)
            }
        };
        let held_out = memory::collect(tasks.iter_mut().filter_map(|task| task.1.take()))?;
        let mut fitted = training.classifier(
            labelled,
            reduction,
            &memory::collect(tasks.iter().map(|task| &task.0))?,
        )?;
        if training.stage.is_some() && reduction.is_some() && self.folds.is_none() {
            fitted.solutions = memory::try_collect(tasks.iter().map(|task| task.0.duplicate()))?;
        }
        fitted.report = training.report(memory::collect(tasks.into_iter().map(|task| task.0))?)?;
        fitted.report.tied_share = tied_share;
        Ok((fitted, held_out))
    }

    /// The binary learner's task or, if time runs out too soon for it, the best that there is.
    fn separate_in_time(
        self,
        reduction: Reduction,
        solver: &mut Solver<'_>,
        binary: Binary<'_>,
        pool: Pool<'_>,
    ) -> Result<Task> {
        let is_late = || self.training.goal(0, 0.0).is_late(pool);
        let Some(earlier) = self.training.earlier.get(binary.index) else {
            if self.training.stage.is_some() && self.folds.is_none() && is_late() {
                let offset = if reduction == Reduction::OneVsAll { -1.0 } else { 0.0 };
                return Ok((Solution::constant(offset), None));
            }
            pool.poll()?;
            return self.separate(solver, binary, pool);
        };
        let is_usable = |Solution { outcome, scale, .. }: &Solution| {
            outcome.stop != Some(Stop::Seconds)
                || self.training.is_good_enough(outcome.violation, *scale)
        };
        match (!is_late()).then(|| self.separate(solver, binary, pool)) {
            Some(Ok(task)) if is_usable(&task.0) => Ok(task),
            None | Some(Ok(_) | Err(Error::Limit(_))) => Ok((earlier.duplicate()?, None)),
            Some(Err(error)) => Err(error),
        }
    }

    /// The binary learner.
    fn separate(self, solver: &mut Solver<'_>, binary: Binary<'_>, pool: Pool<'_>) -> Result<Task> {
        let (Self { training, labelled, .. }, Binary { rows, share, .. }) = (self, binary);
        let part = Part::Binary(binary, &labelled.class_of);
        let (task, _) = match training.settings.machine() {
            Machine::NuSvc => self.solve(
                &NuSvc::new(training, labelled, binary),
                part,
                (solver, rows),
                share,
                pool,
            )?,
            _ => self.solve(
                &Svc::new(training, labelled, binary),
                part,
                (solver, rows),
                share,
                pool,
            )?,
        };
        Ok(task)
    }

    /// Solves `problem` over the solver's rows, and then without each of the folds.
    fn solve<P: Problem>(
        self,
        problem: &P,
        part: Part<'_>,
        (solver, rows): (&mut Solver<'_>, &[usize]),
        share: f64,
        pool: Pool<'_>,
    ) -> Result<(Task, State<P::Dual>)> {
        let goal = self.training.goal(rows.len(), share * self.share());
        let weights = memory::collect(rows.iter().map(|&row| self.labelled.weights[row]))?;
        let mut state =
            self.training.begin(problem.dual(&weights)?, part, (solver, rows), goal, pool)?;
        let solved = problem.solve(solver, &mut state, goal, pool)?;
        let held_out = self.folds.map(|folds| {
            folds.solve(problem, (solver, rows), &weights, (&state, &solved), goal, pool)
        });
        Ok(((solved.into_solution(rows)?, held_out.transpose()?), state))
    }

    /// A `learner`'s classifier, and what its folds gave.
    fn learn(self, learner: Learner, pool: Pool<'_>) -> Result<(Fitted, Vec<HeldOut>)> {
        let Self { training, labelled, folds } = self;
        let fitted = learner(training, labelled, &labelled.weights, self.share(), pool)?;
        let held_out =
            folds.map(|folds| folds.learn(learner, training, labelled, self.share(), pool));
        Ok((
            Fitted { classes: labelled.classes.clone(), ..fitted },
            Vec::from_iter(held_out.transpose()?),
        ))
    }
}
