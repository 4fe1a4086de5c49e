//! Nested cross-validation: the whole search is run without each of some outer folds, and its winner is scored
//! there. No choice has seen the rows that judge it, so the score is not optimistic.

use ndarray::Array1;

use crate::base::error::ensure;
use crate::base::options;
use crate::base::settings::Settings;
use crate::base::threads::Pool;
use crate::selection::split::Split;
use crate::{Examples, Folds, Machine, Metric, Observer, Params, Result};

/// What a search's winner can be expected to score on new rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OuterScore {
    /// The mean of the outer folds' scores.
    pub score: f64,
    /// Their standard deviation over the root of their number.
    pub standard_error: f64,
    /// Each outer fold's score, by the winner of a search that never saw it. One that is NaN does not count.
    pub fold_scores: Vec<f64>,
}

impl OuterScore {
    pub(super) fn of(fold_scores: Vec<f64>) -> Self {
        let defined: Array1<f64> = fold_scores.iter().copied().filter(|s| !s.is_nan()).collect();
        let standard_error = match defined.len() {
            0 | 1 => f64::NAN,
            count => defined.std(1.0) / (count as f64).sqrt(),
        };
        Self { score: defined.mean().unwrap_or(f64::NAN), standard_error, fold_scores }
    }
}

/// So many outer folds of `examples`, around the `inner` ones.
pub fn outer_split<'a>(
    (machine, settings): (Machine, &Settings),
    examples: Examples<'a>,
    inner: &'a Folds,
    count: usize,
) -> Result<Split<'a>> {
    ensure!(count >= 2, InvalidOption, "outer-folds is {count} but must be 2 or more");
    // Rows that the caller put in one fold must not be parted.
    let groups = match inner {
        Folds::Given(numbers) if numbers.len() == examples.rows() => Some(&numbers[..]),
        _ => examples.groups,
    };
    let mut split =
        Split::new(machine, settings, Examples { groups, ..examples }, &Folds::Count(count))?;
    split.examples = examples;
    Ok(split)
}

/// The `metric` in one outer `fold`, of a fit with `params` to the others.
pub fn score_fold(
    outer: &Split<'_>,
    fold: usize,
    params: &Params,
    metric: Metric,
    observer: Observer<'_>,
) -> Result<f64> {
    let outputs = [outer.truth.output(metric, &params.settings)?];
    let threads = params.settings.get(options::THREADS);
    let predictions = Pool::run(threads, outer.work(), Some(observer), |pool| {
        outer.predict(params, fold, &outputs, 1, pool)
    })?;
    let mut table = outer.table(&outputs)?;
    outer.place(fold, &predictions.outputs[0], &mut table);
    outer.truth.score(metric, &outer.folds[fold], table.view())
}
