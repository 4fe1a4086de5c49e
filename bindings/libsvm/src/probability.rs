//! Training for probabilities: a sigmoid for each pair of classes, the size of a regression's
//! errors, or the spread of one-class values.

use mercer::Result;
use mercer::internal::libsvm::{DENSITY_MARKS, Digits, Probability};
use mercer::internal::{Pool, pairs, platt_line};

use crate::classes::Classes;
use crate::console;
use crate::folds::{Folds, cross_validate};
use crate::parameters::Parameters;
use crate::problem::Problem;
use crate::train::{Fit, Messages};

const FOLDS: usize = 5;

/// The A of a pair whose held-out values say nothing. It keeps the probabilities near the classes'
/// shares, yet lets the decision value choose between classes of one size.
const GENTLE_SLOPE: f64 = -0.05;

/// Each pair's sigmoid, and the messages of the fits that it took.
pub fn sigmoids(
    problem: &Problem,
    classes: &Classes,
    given: &Parameters,
) -> Result<(Probability, Vec<Messages>)> {
    let rows = |(first, second): (usize, usize)| {
        [&classes.members[first][..], &classes.members[second][..]].concat()
    };
    // Every draw comes before any fit, so that threads cannot change their order.
    let tasks: Vec<_> = pairs(classes.labels.len())
        .map(|pair| (pair, Folds::draw(vec![rows(pair)], FOLDS)))
        .collect();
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
            let (values, is_first, messages) = held_out_values(problem, labels, folds, &each)?;
            let count = |class: &usize| classes.members[*class].len() as f64 + 1.0;
            let fitted = platt_line(values, is_first)?.map(|line| line.map(|number| -number));
            Ok((fitted, (count(second) / count(first)).ln(), messages))
        })
    })?;
    let silent = fitted.iter().filter(|pair| pair.0.is_none()).count();
    if silent > 0 {
        console::warn(format_args!(
            "held-out decision values say nothing about {silent} of the {} pairs of classes; their probabilities stay near the classes' shares",
            fitted.len()
        ));
    }
    let sigmoids = fitted.iter().map(|&(line, prior, _)| line.unwrap_or([GENTLE_SLOPE, prior]));
    let (a, b) = sigmoids.map(<(f64, f64)>::from).unzip();
    let probability = Probability { a: Some(a), b: Some(b), marks: None };
    Ok((probability, fitted.into_iter().map(|pair| pair.2).collect()))
}

/// The held-out decision values of the rows of two classes, and whether each is of the first.
fn held_out_values(
    problem: &Problem,
    labels: [i32; 2],
    folds: &Folds,
    given: &Parameters,
) -> Result<(Vec<f64>, Vec<bool>, Messages)> {
    let is_of_first = |row: usize| problem.labels[row] as i32 == labels[0];
    let (mut values, mut is_first, mut messages) = (Vec::new(), Vec::new(), Messages::default());
    for fold in 0..FOLDS {
        let (training, held_out) = (folds.training(fold), folds.held_out(fold));
        is_first.extend(held_out.iter().map(|&row| is_of_first(row)));
        let (first, second): (Vec<usize>, Vec<usize>) =
            (0..training.len()).partition(|&at| is_of_first(training[at]));
        if first.is_empty() || second.is_empty() {
            values
                .resize(is_first.len(), f64::from(second.is_empty()) - f64::from(first.is_empty()));
            continue;
        }
        let classes = Classes { labels: labels.to_vec(), members: vec![first, second] };
        let parameters = given.for_part(&classes);
        let fit = Fit::solve(&problem.part(&training)?, Some(&classes), &parameters, || {})?;
        messages.extend(fit.messages(&parameters, Some(&classes)).into_iter().flatten());
        fit.for_each_row(&problem.rows_for(&held_out, &training)?, given.threads, |value| {
            values.push(value[0])
        })?;
    }
    Ok((values, is_first, messages))
}

/// The scale of a Laplace distribution of a regression's held-out errors, without the outliers.
pub fn error_scale(problem: &Problem, given: &Parameters) -> Result<Probability> {
    let plain = Parameters { probability: false, ..given.clone() };
    let predictions = cross_validate(problem, &plain, FOLDS)?;
    let mut errors: Vec<f64> = predictions
        .iter()
        .zip(&problem.labels)
        .map(|(guess, truth)| (truth - guess).abs())
        .collect();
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
    let mut values = Vec::with_capacity(problem.len());
    fit.for_each_row(&problem.data, given.threads, |value| values.push(value[0]))?;
    values.sort_by(f64::total_cmp);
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
