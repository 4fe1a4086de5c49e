//! What a search judges its points by.
//!
//! A point's predictions are one table, with a row's labels first and then whatever else the criterion needs.

use ndarray::{Array2, ArrayView2, s};

use crate::base::error::ensure;
use crate::base::options;
use crate::base::settings::{Settings, exact_text};
use crate::selection::counts::ClassTotals;
use crate::selection::truth::{Task, Truth, favour};
use crate::{Metric, Output, Result};

#[derive(Clone, Copy)]
pub struct Criterion {
    pub metric: Metric,
    /// What judges the labels where `metric` ties, or does not look at them.
    pub label_metric: Metric,
    /// Whether each point has the threshold that suits its held-out rows best.
    pub chooses_threshold: bool,
}

impl Criterion {
    /// For points that have the class weights of `settings`.
    pub fn new(metric: Metric, chooses_threshold: bool, settings: &Settings) -> Self {
        let has_costs = settings.is_set(options::CLASS_WEIGHT);
        let label_metric = if has_costs { Metric::Cost } else { Metric::BalancedAccuracy };
        Self { metric, label_metric, chooses_threshold }
    }

    /// What a fit with `settings` must predict.
    pub fn outputs(self, truth: &Truth, settings: &Settings) -> Result<Vec<Output>> {
        ensure!(
            self.metric != Metric::Coverage,
            InvalidOption,
            "a search cannot go by coverage, as wider intervals always cover more; use mae or mse"
        );
        let mut outputs = vec![truth.output(self.metric, settings)?];
        if self.chooses_threshold {
            ensure!(
                truth.is_labelled
                    && truth.task != Task::Density
                    && truth.classes.len() == 2
                    && truth.targets.len() == 1,
                InvalidOption,
                "a search can choose a threshold only between two classes, or for one-class with labels"
            );
            ensure!(
                !settings.is_set(options::THRESHOLD) && !settings.is_set(options::SCORE_THRESHOLD),
                InvalidOption,
                "a threshold is set, but the search is to choose it"
            );
            outputs = vec![truth.ranked_output(settings)];
        }
        if truth.task != Task::Density && outputs != [Output::Labels] {
            outputs.insert(0, Output::Labels);
        }
        Ok(outputs)
    }

    /// The metric over `rows`.
    pub fn score(self, truth: &Truth, rows: &[usize], table: &Array2<f64>) -> Result<f64> {
        let (labels, others) = split(truth, table);
        truth.score(self.metric, rows, if self.metric.judges_labels() { labels } else { others })
    }

    /// How good the labels of `rows` are, where higher is better, and whether they are all one class.
    pub fn judge_labels(
        self,
        truth: &Truth,
        rows: &[usize],
        table: &Array2<f64>,
    ) -> Result<(f64, bool)> {
        if !truth.is_labelled || !matches!(truth.task, Task::Classes | Task::Novelty) {
            return Ok((0.0, false));
        }
        let labels = split(truth, table).0;
        let is_constant = rows.iter().all(|&row| labels.row(row) == labels.row(rows[0]));
        Ok((self.label_metric.merit(truth.score(self.label_metric, rows, labels)?), is_constant))
    }

    /// Labels `rows` by the threshold that is best for them, and returns that as an option and its value.
    pub fn choose_threshold(
        self,
        truth: &Truth,
        rows: &[usize],
        table: &mut Array2<f64>,
    ) -> Result<(String, String)> {
        let metric = if self.metric.judges_labels() { self.metric } else { self.label_metric };
        let (target, positive) = (&truth.targets[0], truth.positive.unwrap_or(1));
        let merit = |mut totals: [ClassTotals; 2]| {
            totals.swap(1, positive);
            metric.merit(truth.score_totals(target, metric, &totals))
        };
        let scores = split(truth, table).1;
        let is_probability = scores.ncols() == 2;
        let ranking = truth.ranking(target, rows, positive, scores)?;
        let threshold = ranking.best_threshold(is_probability.then_some([0.0, 1.0]), merit)?;
        for &row in rows {
            let is_positive = favour(table.slice(s![row, 1..]), positive) >= threshold;
            table[(row, 0)] =
                truth.classes.labels[if is_positive { positive } else { 1 - positive }];
        }
        let (name, value) = match truth.task {
            _ if is_probability => (options::THRESHOLD.name, threshold.max(f64::MIN_POSITIVE)),
            // Its threshold is the score from which a row is ordinary.
            Task::Novelty => (options::SCORE_THRESHOLD.name, -threshold),
            _ => (options::SCORE_THRESHOLD.name, threshold),
        };
        Ok((name.to_owned(), exact_text(value)))
    }
}

/// A table's labels, and the rest.
fn split<'a>(truth: &Truth, table: &'a Array2<f64>) -> (ArrayView2<'a, f64>, ArrayView2<'a, f64>) {
    let labels = if truth.task == Task::Density { 0 } else { truth.targets.len() };
    table.view().split_at(ndarray::Axis(1), labels)
}
