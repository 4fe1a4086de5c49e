//! How well predictions match the labels. Every metric counts a row by its sample weight.

use std::fmt;
use std::str::FromStr;

use ndarray::{Array2, ArrayView1, ArrayView2, s};

use crate::base::error::{bail, ensure, suggest};
use crate::base::memory;
use crate::base::options::CALIBRATION;
use crate::calibration::metrics::row_log_loss;
use crate::data::classes::Classes;
use crate::{Error, Machine, Output, Params, Result};

/// A measure of predictions. One that the rows leave undefined, such as the AUC of one class, is NaN.
///
/// With two classes, F1, AUC and average precision take the second as positive. With more, they are
/// the plain mean of each class against the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// The share of labels that are right.
    Accuracy,
    /// The mean over the classes of the share that is right.
    BalancedAccuracy,
    /// The harmonic mean of precision and recall.
    F1,
    /// Matthews' correlation coefficient, in Gorodkin's form for more than two classes.
    Mcc,
    /// The area under the ROC curve, of the probabilities if there are any and else of the scores.
    Auc,
    /// The mean precision at each positive row, ranked as for the AUC.
    AveragePrecision,
    /// The mean of `−ln p` for the true class. It needs calibration.
    LogLoss,
    /// The mean squared error.
    Mse,
    /// The mean absolute error.
    Mae,
    /// 1 − the mean squared error over the targets' variance.
    R2,
}

use Metric::*;

const METRICS: [(Metric, &str); 10] = [
    (Accuracy, "accuracy"),
    (BalancedAccuracy, "balanced-accuracy"),
    (F1, "f1"),
    (Mcc, "mcc"),
    (Auc, "auc"),
    (AveragePrecision, "average-precision"),
    (LogLoss, "log-loss"),
    (Mse, "mse"),
    (Mae, "mae"),
    (R2, "r2"),
];

impl Metric {
    /// Every metric.
    pub fn all() -> impl Iterator<Item = Self> {
        METRICS.into_iter().map(|(metric, _)| metric)
    }

    /// The name that the command line uses, such as `balanced-accuracy`.
    pub fn name(self) -> &'static str {
        METRICS[self as usize].1
    }

    /// Whether lower is better.
    pub fn is_loss(self) -> bool {
        matches!(self, LogLoss | Mse | Mae)
    }

    pub(super) fn default_for(machine: Machine) -> Self {
        if machine.is_classifier() { Accuracy } else { Mse }
    }

    /// `score`, negated if need be so that higher is better.
    pub(super) fn merit(self, score: f64) -> f64 {
        if self.is_loss() { -score } else { score }
    }

    /// The output of a fit with `params` that this metric judges.
    pub(super) fn output(self, params: &Params) -> Result<Output> {
        let (machine, is_for_numbers) = (params.machine(), matches!(self, Mse | Mae | R2));
        ensure!(
            is_for_numbers != machine.is_classifier(),
            InvalidOption,
            "the metric {self} is for {}, but the machine is {machine}",
            if is_for_numbers { "regression" } else { "classifiers" }
        );
        match self {
            Auc | AveragePrecision | LogLoss if params.settings.get(CALIBRATION).is_some() => {
                Ok(Output::Probabilities)
            }
            Auc | AveragePrecision => Ok(Output::Scores),
            LogLoss => bail!(
                InvalidOption,
                "the metric log-loss needs probabilities; set the option calibration, such as platt"
            ),
            _ => Ok(Output::Labels),
        }
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all().find(|metric| metric.name() == name).ok_or_else(|| {
            let hint = suggest(name, Self::all().map(Self::name));
            Error::InvalidOption(format!("unknown metric `{name}`: {hint}"))
        })
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What predictions are judged against, by row.
#[derive(Clone, Debug)]
pub struct Truth {
    pub labels: Vec<f64>,
    pub weights: Vec<f64>,
    /// Empty for regression.
    pub classes: Classes,
    /// A row of weight 0 may have no class, and then has 0 here.
    pub class_of: Vec<usize>,
}

/// The weight of one class's rows, of those predicted as it, and of those that are both.
#[derive(Clone, Copy, Default)]
struct ClassTotals {
    actual: f64,
    predicted: f64,
    right: f64,
}

impl Truth {
    pub fn new(labels: &[f64], weights: Vec<f64>, classes: Classes) -> Result<Self> {
        let class_of =
            memory::collect(labels.iter().map(|&label| classes.position(label).unwrap_or(0)))?;
        Ok(Self { labels: memory::copied(labels)?, weights, classes, class_of })
    }

    /// The numbers that `output` has for each row.
    pub fn width(&self, output: Output) -> usize {
        match (output, self.classes.len()) {
            (Output::Labels, _) | (Output::Scores, 0..=2) => 1,
            (_, classes) => classes,
        }
    }

    /// Brings the `output` of a fit that saw the classes `known` to its [width](Self::width).
    pub fn align(
        &self,
        table: Array2<f64>,
        output: Output,
        known: &Classes,
    ) -> Result<Array2<f64>> {
        if output == Output::Scores && self.classes.len() == 2 && table.ncols() == 2 {
            let mut lead = memory::copied_matrix(table.slice(s![.., 1..]))?;
            lead -= &table.slice(s![.., ..1]);
            return Ok(lead);
        }
        if output == Output::Labels || known.len() == self.classes.len() {
            return Ok(table);
        }
        let mut wide = memory::zeros(table.nrows(), self.classes.len())?;
        wide.fill(if output == Output::Scores { f64::NEG_INFINITY } else { 0.0 });
        for (index, &label) in known.labels.iter().enumerate() {
            let (column, sign) = match table.ncols() {
                1 => (0, if index == 0 { -1.0 } else { 1.0 }),
                _ => (index, 1.0),
            };
            let mut values = wide.column_mut(self.classes.position(label).unwrap_or(0));
            values.zip_mut_with(&table.column(column), |to, value| *to = sign * value);
        }
        Ok(wide)
    }

    /// `metric` over `rows`, given its [output](Metric::output) for every row.
    pub fn score(
        &self,
        metric: Metric,
        rows: &[usize],
        predicted: ArrayView2<'_, f64>,
    ) -> Result<f64> {
        let first = predicted.column(0);
        let error = |row: usize| first[row] - self.labels[row];
        // Two classes are judged by the second alone.
        let positives = usize::from(self.classes.len() == 2)..self.classes.len();
        Ok(match metric {
            Accuracy => self.mean(rows, |row| f64::from(first[row] == self.labels[row])),
            BalancedAccuracy => {
                mean_defined(self.counts(rows, first).iter().map(|c| c.right / c.actual))
            }
            F1 => {
                let counts = &self.counts(rows, first)[positives];
                mean_defined(counts.iter().map(|c| 2.0 * c.right / (c.actual + c.predicted)))
            }
            Mcc => correlation(&self.counts(rows, first)),
            Auc | AveragePrecision => {
                let by_class = positives.map(|class| {
                    let scores = predicted.column(class.min(predicted.ncols() - 1));
                    let [area, precision] = self.ranking(rows, class, scores)?;
                    Ok(if metric == Auc { area } else { precision })
                });
                mean_defined(by_class.collect::<Result<Vec<_>>>()?.into_iter())
            }
            LogLoss => self.mean(rows, |row| row_log_loss(predicted[(row, self.class_of[row])])),
            Mse => self.mean(rows, |row| error(row).powi(2)),
            Mae => self.mean(rows, |row| error(row).abs()),
            R2 => match self.variance(rows) {
                0.0 => f64::NAN,
                variance => 1.0 - self.score(Mse, rows, predicted)? / variance,
            },
        })
    }

    /// The weight of `rows` by true class (down) and predicted class (across).
    pub fn confusion(&self, rows: &[usize], labels: ArrayView1<'_, f64>) -> Result<Array2<f64>> {
        let mut confusion = memory::zeros(self.classes.len(), self.classes.len())?;
        for (cell, weight) in self.outcomes(rows, labels) {
            confusion[cell] += weight;
        }
        Ok(confusion)
    }

    /// The variance of the labels of `rows`.
    pub fn variance(&self, rows: &[usize]) -> f64 {
        // Measured from one of them, equal labels have a variance of exactly 0.
        let distance = |row: usize| self.labels[row] - self.labels[rows[0]];
        let mean = self.mean(rows, distance);
        self.mean(rows, |row| (distance(row) - mean).powi(2))
    }

    fn mean(&self, rows: &[usize], value: impl Fn(usize) -> f64) -> f64 {
        let total: f64 = rows.iter().map(|&row| self.weights[row]).sum();
        rows.iter().map(|&row| self.weights[row] * value(row)).sum::<f64>() / total
    }

    /// Each row's true and predicted class, and its weight.
    fn outcomes(
        &self,
        rows: &[usize],
        labels: ArrayView1<'_, f64>,
    ) -> impl Iterator<Item = ((usize, usize), f64)> {
        rows.iter().map(move |&row| {
            let predicted = self.classes.position(labels[row]).unwrap_or(0);
            ((self.class_of[row], predicted), self.weights[row])
        })
    }

    fn counts(&self, rows: &[usize], labels: ArrayView1<'_, f64>) -> Vec<ClassTotals> {
        let mut counts = vec![ClassTotals::default(); self.classes.len()];
        for ((actual, predicted), weight) in self.outcomes(rows, labels) {
            counts[actual].actual += weight;
            counts[predicted].predicted += weight;
            counts[actual].right += if actual == predicted { weight } else { 0.0 };
        }
        counts
    }

    /// The AUC and the average precision of `class` against the rest. Equal scores enter together.
    fn ranking(
        &self,
        rows: &[usize],
        class: usize,
        scores: ArrayView1<'_, f64>,
    ) -> Result<[f64; 2]> {
        let mut ranked = memory::collect(rows.iter().map(|&row| (scores[row], row)))?;
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let (mut positive, mut negative, mut area, mut precision) = (0.0, 0.0, 0.0, 0.0);
        for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
            let mut added = [0.0; 2];
            for &(_, row) in tied {
                added[usize::from(self.class_of[row] == class)] += self.weights[row];
            }
            area += added[0] * (positive + added[1] / 2.0);
            (negative, positive) = (negative + added[0], positive + added[1]);
            precision += added[1] * (positive / (positive + negative));
        }
        Ok([area / (positive * negative), precision / positive])
    }
}

/// The mean of those `values` that are not NaN.
fn mean_defined(values: impl Iterator<Item = f64>) -> f64 {
    let defined = values.filter(|value| !value.is_nan());
    let (sum, count) = defined.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Matthews' coefficient. As is usual, it is 0 if the labels or the predictions are all the same.
fn correlation(counts: &[ClassTotals]) -> f64 {
    let varies =
        |part: fn(&ClassTotals) -> f64| counts.iter().filter(|c| part(c) > 0.0).count() > 1;
    if !(varies(|c| c.actual) && varies(|c| c.predicted)) {
        return 0.0;
    }
    let total: f64 = counts.iter().map(|c| c.actual).sum();
    let [mut covariance, mut actual, mut predicted] = [0.0; 3];
    for [a, p, right] in counts.iter().map(|c| [c.actual, c.predicted, c.right].map(|x| x / total))
    {
        covariance += right - a * p;
        actual += a * (1.0 - a);
        predicted += p * (1.0 - p);
    }
    covariance / (actual * predicted).sqrt()
}

#[cfg(test)]
mod tests {
    use ndarray::Axis;

    use super::*;

    /// From scikit-learn 1.9.1, for two classes and for three, in the order of [`METRICS`].
    const EXPECTED: [[f64; 10]; 2] = [
        [
            0.8823529412,
            0.8833333333,
            0.8679245283,
            0.7871687895,
            0.9723163842,
            0.9558558559,
            0.4663774497,
            0.1176470588,
            0.1176470588,
            0.5293785311,
        ],
        [
            0.8571428571,
            0.8080357143,
            0.8188595388,
            0.7702718547,
            0.9434189237,
            0.9089598082,
            0.7694363126,
            0.3193277311,
            0.2016806723,
            0.5185264055,
        ],
    ];

    #[test]
    fn agrees_with_scikit_learn_on_weighted_rows_with_ties() {
        for (count, expected) in (2..).zip(EXPECTED) {
            let rows: Vec<usize> = (0..40).collect();
            let labels: Vec<f64> = rows.iter().map(|row| (row * row / 3 % count) as f64).collect();
            let weights = rows.iter().map(|row| 1.0 + (row % 3) as f64 / 2.0).collect();
            let truth =
                Truth::new(&labels, weights, Classes::find(&labels, &rows, None).unwrap()).unwrap();
            let odds = Array2::from_shape_fn((40, count), |(row, class)| {
                (1 + row * (7 + 2 * class) % 5 + 2 * usize::from(truth.class_of[row] == class))
                    as f64
            });
            let probabilities = &odds / &odds.sum_axis(Axis(1)).insert_axis(Axis(1));
            let predicted = Array2::from_shape_fn((40, 1), |(row, _)| {
                (0..count)
                    .fold(0, |best, at| if odds[(row, at)] > odds[(row, best)] { at } else { best })
                    as f64
            });
            for (metric, expected) in Metric::all().zip(expected) {
                let ranks = matches!(metric, Auc | AveragePrecision | LogLoss);
                let score = truth
                    .score(
                        metric,
                        &rows,
                        if ranks { probabilities.view() } else { predicted.view() },
                    )
                    .unwrap();
                assert!((score - expected).abs() < 1e-9, "{metric} of {count} classes is {score}");
            }
        }
    }
}
