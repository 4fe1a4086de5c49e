//! Training for probabilities: a sigmoid for each pair of classes, the size of a regression's
//! errors, or the spread of one-class values.

use mercer::internal::libsvm::{DENSITY_MARKS, Digits, Probability};
use mercer::internal::{Pool, memory, pairs, platt_line};
use mercer::{Machine, Result};

use crate::classes::Classes;
use crate::fit::{Fit, finite_mean};
use crate::folds::{Folds, cross_validate};
use crate::parameters::Parameters;
use crate::problem::Problem;
use crate::summary::SolverSummary;
use crate::{console, remedies};

const FOLDS: usize = 5;

/// What a pair's folds came to. One that trains on a single class solves nothing.
pub type FoldSummaries = [Option<SolverSummary>; FOLDS];

/// The A of a pair whose held-out values say nothing. It keeps the probabilities near the classes'
/// shares, yet lets the decision value choose between classes of one size.
const GENTLE_SLOPE: f64 = -0.05;

/// Each pair's sigmoid, and the summaries of the fits that it took.
pub fn sigmoids(
    problem: &Problem,
    classes: &Classes,
    given: &Parameters,
) -> Result<(Probability, Vec<FoldSummaries>)> {
    // Every draw comes before any fit, so that threads cannot change their order.
    let tasks = memory::try_collect(pairs(classes.labels.len()).map(|(first, second)| {
        let groups = memory::collect([classes.rows_of([first, second])?])?;
        Ok(((first, second), Folds::draw(groups, FOLDS)))
    }))?;
    // Threads take whole pairs if there are several, and else share each fit.
    let work =
        if tasks.len() > 1 { (problem.len() * tasks.len()).saturating_mul(1 << 16) } else { 0 };
    let fitted = Pool::run(given.threads, work, None, |pool| {
        let sharers = pool.threads().min(tasks.len());
        let threads = if sharers > 1 { Some(pool.threads() / sharers) } else { given.threads };
        let each =
            Parameters { threads, cache_mb: given.cache_mb / sharers as f64, ..given.clone() };
        pool.map(tasks.iter(), work, |_, (), ((first, second), folds)| {
            let labels = [classes.labels[*first], classes.labels[*second]];
            let (values, is_first, summaries) = held_out_values(problem, labels, folds, &each)?;
            let fitted = platt_line(values, is_first)?.map(|line| line.map(|number| -number));
            Ok((fitted, summaries))
        })
    })?;
    let silent = fitted.iter().filter(|pair| pair.0.is_none()).count();
    if silent > 0 {
        console::warn(format_args!(
            "held-out decision values say nothing about {silent} of the {} pairs of classes; their probabilities stay near the classes' shares",
            fitted.len()
        ));
    }
    let probability = of_lines(classes, fitted.iter().map(|pair| pair.0))?;
    Ok((probability, memory::collect(fitted.iter().map(|pair| pair.1))?))
}

/// Each pair's A and B, where it has them, and else a gentle slope about its classes' shares.
fn of_lines(
    classes: &Classes,
    lines: impl Iterator<Item = Option<[f64; 2]>>,
) -> Result<Probability> {
    let count = |class: usize| classes.members[class].len() as f64 + 1.0;
    let (mut a, mut b) = (Vec::new(), Vec::new());
    for ((first, second), line) in pairs(classes.labels.len()).zip(lines) {
        let line = line.unwrap_or([GENTLE_SLOPE, (count(second) / count(first)).ln()]);
        memory::push(&mut a, line[0])?;
        memory::push(&mut b, line[1])?;
    }
    Ok(Probability { a: Some(a), b: Some(b), marks: None })
}

/// What a constant `fit` to these `targets` knows. Clients that asked for the arrays read them unchecked.
pub fn of_constant(targets: &[f64], classes: Option<&Classes>, fit: &Fit) -> Result<Probability> {
    match classes {
        Some(classes) => of_lines(classes, std::iter::repeat(None)),
        None if fit.model.machine == Machine::OneClass => Ok(Probability::default()),
        None => {
            let errors = targets.iter().map(|target| (target + fit.model.rho[0]).abs());
            Ok(Probability { a: Some(vec![finite_mean(errors)]), ..Probability::default() })
        }
    }
}

/// The held-out decision values of the rows of two classes, and whether each is of the first.
fn held_out_values(
    problem: &Problem,
    labels: [i32; 2],
    folds: &Folds,
    given: &Parameters,
) -> Result<(Vec<f64>, Vec<bool>, FoldSummaries)> {
    let is_of = |class: usize, row: usize| problem.labels[row] as i32 == labels[class];
    let (mut values, mut is_first, mut summaries) = (Vec::new(), Vec::new(), [None; FOLDS]);
    for (fold, summary) in summaries.iter_mut().enumerate() {
        let (training, held_out) = folds.split(fold)?;
        memory::reserve(&mut values, held_out.len())?;
        memory::reserve(&mut is_first, held_out.len())?;
        is_first.extend(held_out.iter().map(|&row| is_of(0, row)));
        let members =
            |class| memory::collect((0..training.len()).filter(|&at| is_of(class, training[at])));
        let (first, second) = (members(0)?, members(1)?);
        if first.is_empty() || second.is_empty() {
            values
                .resize(is_first.len(), f64::from(second.is_empty()) - f64::from(first.is_empty()));
            continue;
        }
        let classes = Classes { labels: labels.to_vec(), members: vec![first, second] };
        let part = problem.part(&training)?;
        let fit = remedies::fit(&part, Some(&classes), given, &|| {})?;
        *summary = fit.summaries.first().copied();
        let rows = problem.rows_for(&held_out, &training)?;
        fit.predictor(&part)?
            .for_each_row(&rows, given.threads, |value| memory::append(&mut values, value))?;
    }
    Ok((values, is_first, summaries))
}

/// The scale of a Laplace distribution of a regression's held-out errors, without the outliers.
pub fn error_scale(problem: &Problem, given: &Parameters) -> Result<Probability> {
    let plain = Parameters { probability: false, ..given.clone() };
    let mut errors = cross_validate(problem, &plain, FOLDS)?;
    errors
        .iter_mut()
        .zip(&problem.labels)
        .for_each(|(guess, truth)| *guess = (truth - *guess).abs());
    let mean = |errors: &[f64]| errors.iter().sum::<f64>() / errors.len() as f64;
    let five_deviations = 5.0 * std::f64::consts::SQRT_2 * mean(&errors);
    errors.retain(|&error| error <= five_deviations);
    let scale = mean(&errors);
    console::inform(format!("{LAPLACE_NOTE} {}\n", Digits::SHORT.text(scale)));
    Ok(Probability { a: Some(vec![scale]), ..Probability::default() })
}

/// What comes before that scale in a message.
pub const LAPLACE_NOTE: &str = "Prob. model for test data: target value = predicted value + z,\n\
    z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma=";

/// The midpoints of the fifths of a one-class model's negative training values, and of the others.
pub fn density_marks(problem: &Problem, fit: &Fit, given: &Parameters) -> Result<Probability> {
    const HALF: usize = DENSITY_MARKS / 2;
    let mut values = memory::with_capacity(problem.len())?;
    fit.predictor(problem)?
        .for_each_row(&problem.data, given.threads, |value| memory::append(&mut values, value))?;
    values.sort_unstable_by(f64::total_cmp);
    let below = values.partition_point(|&value| value < 0.0);
    let above = values.len() - below;
    if below.min(above) < HALF {
        console::warn(
            "number of positive or negative decision values <5; too few to do a probability estimation.",
        );
        return Ok(Probability::default());
    }
    let edges: Vec<f64> = (0..HALF)
        .map(|fifth| values[fifth * below / HALF])
        .chain([0.0])
        .chain((1..=HALF).map(|fifth| values[below - 1 + fifth * above / HALF]))
        .collect();
    let marks = edges.windows(2).map(|two| two[0].midpoint(two[1])).collect();
    Ok(Probability { marks: Some(marks), ..Probability::default() })
}
