//! All that `svm_train` does for a problem: the fit, its probabilities and its messages.

use mercer::{Error, Machine, Result};

use crate::classes::Classes;
use crate::fit::Fit;
use crate::parameters::Parameters;
use crate::problem::Problem;
use crate::summary::print_total;
use crate::{console, probability, remedies};

/// Trains a model, and leaves its [failure](Fit::failure) to the caller.
pub fn train(problem: &Problem, parameters: &Parameters) -> Result<Fit> {
    if problem.len() == 0 {
        return Err(Error::InvalidData("there are no rows".to_owned()));
    }
    let machine = parameters.machine;
    let classes = machine.is_classifier().then(|| Classes::of(&problem.labels)).transpose()?;
    if let Some(classes) = &classes {
        if classes.labels.len() == 1 {
            console::inform("WARNING: training data in only one class. See README for details.\n");
        }
        for (label, _) in parameters.weights.iter().filter(|w| !classes.labels.contains(&w.0)) {
            console::warn(format_args!("class label {label} specified in weight is not found"));
        }
    }
    let (probability, of_folds) = match classes.as_ref().filter(|_| parameters.probability) {
        Some(classes) => probability::sigmoids(problem, classes, parameters)?,
        None => Default::default(),
    };
    let mut fit = remedies::fit(problem, classes.as_ref(), parameters, &|| console::inform("."))?;
    fit.warnings.print();
    for (function, own) in fit.summaries.iter().enumerate() {
        for fold in of_folds.get(function).into_iter().flatten().flatten() {
            fold.print();
            print_total(fold.support_vectors);
        }
        own.print();
    }
    if classes.is_some() {
        print_total(fit.support.len());
    }
    fit.model.probability = match machine {
        _ if classes.is_some() || !parameters.probability => probability,
        Machine::OneClass => probability::density_marks(problem, &fit, parameters)?,
        _ => probability::error_scale(problem, parameters)?,
    };
    Ok(fit)
}

/// As [`train`], for a caller that must have a model: a failure is only a warning.
pub fn train_regardless(problem: &Problem, parameters: &Parameters) -> Result<Fit> {
    train(problem, parameters).inspect(|fit| fit.failure.iter().for_each(warn_of_constant))
}

/// Runs `attempt` with the `given` parameters on all of so many `rows`. While memory runs out, it goes
/// without cache and threads, and then with half the share of the rows each time.
pub fn within_memory<T>(
    given: &Parameters,
    rows: usize,
    attempt: impl Fn(&Parameters, f64) -> Result<T>,
) -> Result<T> {
    let frugal = Parameters { cache_mb: 0.0, threads: Some(1), ..given.clone() };
    let (mut outcome, mut share) = (attempt(given, 1.0), 1.0);
    while matches!(outcome, Err(Error::OutOfMemory { .. })) && share * rows as f64 >= 1.0 {
        outcome = attempt(&frugal, share);
        if outcome.is_ok() && share < 1.0 {
            let step = 1.0 / share;
            console::warn(format_args!("out of memory: the model is of one row in {step}"));
        }
        share /= 2.0;
    }
    outcome
}

/// The constant that stands in for a model of these `labels`, which cannot be trained for this `cause`.
pub fn give_up(labels: &[f64], parameters: &Parameters, cause: &Error) -> Result<Fit> {
    warn_of_constant(cause);
    let constant = |labels: &[f64]| {
        let classes =
            parameters.machine.is_classifier().then(|| Classes::of(labels)).transpose()?;
        let mut fit = Fit::constant(labels, classes.as_ref(), parameters)?;
        if parameters.probability {
            fit.model.probability = probability::of_constant(labels, classes.as_ref(), &fit)?;
        }
        Ok(fit)
    };
    match labels {
        [] => constant(&[0.0]),
        // There may be too many classes even for a constant, and one class takes no memory.
        [first, ..] => constant(labels).or_else(|_: Error| constant(&[*first])),
    }
}

fn warn_of_constant(cause: &Error) {
    console::warn(format_args!(
        "a constant stands in for a function that cannot be fitted: {cause}"
    ));
}
