//! What predictions are judged against, and the judging.

use ndarray::{Array2, ArrayView1, ArrayView2, s};

use crate::base::error::{bail, ensure};
use crate::base::settings::Settings;
use crate::base::{memory, options};
use crate::calibration::metrics::row_log_loss;
use crate::data::classes::Classes;
use crate::data::examples::weighted_rows;
use crate::selection::anomalies;
use crate::selection::counts::{self, ClassTotals, mean_defined};
use crate::selection::metrics::Metric::{self, *};
use crate::selection::ranking::RankedRows;
use crate::{Examples, Machine, Output, Result};

/// What kind of answer a machine gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Classes,
    Numbers,
    /// Whether a row is ordinary, as 1 or −1.
    Novelty,
    /// How ordinary a row is, with no label.
    Density,
}

impl Task {
    pub fn of(machine: Machine) -> Result<Self> {
        Ok(match machine {
            Machine::OneClass => Self::Novelty,
            Machine::Density => Self::Density,
            _ if machine.is_classifier() => Self::Classes,
            _ if machine.is_regressor() => Self::Numbers,
            _ => bail!(
                InvalidOption,
                "{machine} learns without labels and predicts nothing that could be scored"
            ),
        })
    }
}

/// The right answers, by row.
#[derive(Clone, Debug)]
pub struct Truth {
    pub task: Task,
    /// False for anomalies that no labels mark. Every row then counts as ordinary.
    pub is_labelled: bool,
    pub weights: Vec<f64>,
    /// Empty for regression. Anomalies are −1, and ordinary rows 1.
    pub classes: Classes,
    /// The class that F1, the rankings and thresholds are about, unless they are means over all.
    pub positive: Option<usize>,
    /// One, unless the rows have several labels each.
    pub targets: Vec<Target>,
}

/// One label of every row.
#[derive(Clone, Debug)]
pub struct Target {
    pub labels: Vec<f64>,
    /// A row of none of the classes has their number.
    pub class_of: Vec<usize>,
    /// By class: what a wrong label for one of its rows costs.
    costs: Vec<f64>,
}

impl Truth {
    /// That of `examples`, for fits of `machine` with the class weights and positive class of `settings`.
    pub fn new(machine: Machine, settings: &Settings, examples: Examples<'_>) -> Result<Self> {
        examples.check()?;
        let classes = match (Task::of(machine)?, examples.labels) {
            (Task::Classes, Some(_)) => {
                examples.classes(&weighted_rows(&examples.all_weights()?)?)?
            }
            _ => Classes::default(),
        };
        Self::among(classes, machine, settings, examples)
    }

    /// The same with a classifier's `classes` given. A label may be none of them.
    pub fn among(
        classes: Classes,
        machine: Machine,
        settings: &Settings,
        examples: Examples<'_>,
    ) -> Result<Self> {
        let (task, weights) = (Task::of(machine)?, examples.all_weights()?);
        let (classes, positive, columns) = match (task, examples.labels) {
            (Task::Novelty | Task::Density, _) => {
                let (classes, labels) = anomalies::labels(settings, examples, &weights)?;
                (classes, Some(0), vec![labels])
            }
            (_, None) => bail!(InvalidData, "{machine} is judged by labels, but none were given"),
            (_, Some(_)) => {
                let columns = (0..examples.targets()).map(|target| examples.labels_of(target));
                let positive = classes.positive(settings)?;
                (classes, positive, memory::try_collect(columns)?)
            }
        };
        let target = |labels: Vec<f64>| {
            let class = |&label: &f64| classes.position(label).unwrap_or(classes.len());
            let class_of = memory::collect(labels.iter().map(class))?;
            let mut totals = vec![0.0; classes.len() + 1];
            class_of.iter().zip(&weights).for_each(|(&class, weight)| totals[class] += weight);
            // A fit checks the names, and a class with no rows here can cost anything.
            let costs = classes.weights(settings, &totals[..classes.len()], |_| true)?;
            let costs = costs.into_iter().map(|cost| cost.min(f64::MAX)).collect();
            Ok(Target { labels, class_of, costs })
        };
        let targets = memory::try_collect::<_, crate::Error>(columns.into_iter().map(target))?;
        let is_labelled = matches!(task, Task::Classes | Task::Numbers) || classes.names.is_some();
        Ok(Self { task, is_labelled, weights, classes, positive, targets })
    }

    /// Has every row come so many `times`, one copy of them all after another.
    pub fn repeat(&mut self, times: usize) -> Result<()> {
        self.weights = memory::concat(std::iter::repeat_n(&self.weights, times))?;
        for Target { labels, class_of, .. } in &mut self.targets {
            *labels = memory::concat(std::iter::repeat_n(&*labels, times))?;
            *class_of = memory::concat(std::iter::repeat_n(&*class_of, times))?;
        }
        Ok(())
    }

    pub fn default_metric(&self) -> Metric {
        match (self.task, self.is_labelled) {
            (Task::Numbers, _) => Mse,
            (Task::Classes, _) | (Task::Novelty, false) => Accuracy,
            (Task::Novelty | Task::Density, true) => Auc,
            (Task::Density, false) => LogDensity,
        }
    }

    /// The output by which a fit with `settings` ranks the rows.
    pub fn ranked_output(&self, settings: &Settings) -> Output {
        match self.task {
            Task::Density => Output::LogDensities,
            _ if settings.get(options::CALIBRATION).is_some() => Output::Probabilities,
            _ => Output::Scores,
        }
    }

    /// The output of a fit with `settings` that `metric` judges.
    pub fn output(&self, metric: Metric, settings: &Settings) -> Result<Output> {
        let (machine, task) = (settings.machine(), Task::of(settings.machine())?);
        let (suits, users) = match metric {
            Mse | Mae | R2 | Coverage => (task == Task::Numbers, "regression"),
            LogDensity => (task == Task::Density, "densities"),
            Auc | AveragePrecision => (task != Task::Numbers, "classifiers"),
            LogLoss => (task == Task::Classes, "classifiers"),
            _ => (matches!(task, Task::Classes | Task::Novelty), "classifiers"),
        };
        ensure!(
            suits,
            InvalidOption,
            "the metric {metric} is for {users}, but the machine is {machine}"
        );
        ensure!(
            task == self.task,
            InvalidOption,
            "{machine} cannot be compared with the other machines, as it learns another kind of thing"
        );
        ensure!(
            self.is_labelled || matches!(metric, Accuracy | LogDensity),
            InvalidOption,
            "the metric {metric} needs labels that tell the anomalies from the ordinary rows"
        );
        let ranked = self.ranked_output(settings);
        Ok(match metric {
            LogLoss if ranked != Output::Probabilities => bail!(
                InvalidOption,
                "the metric log-loss needs probabilities; set the option calibration, such as platt"
            ),
            Coverage if !settings.is_set(options::INTERVAL) => {
                bail!(InvalidOption, "the metric coverage needs the option interval, such as 0.9")
            }
            Coverage => Output::Intervals,
            Auc | AveragePrecision | LogLoss | LogDensity => ranked,
            _ => Output::Labels,
        })
    }

    /// The numbers that `output` has for each row.
    pub fn width(&self, output: Output) -> usize {
        let each = match (output, self.classes.len()) {
            (Output::Intervals, _) => 2,
            (Output::Probabilities, classes) | (Output::Scores, classes @ 3..) => classes,
            _ => 1,
        };
        each * self.targets.len()
    }

    /// Brings the `output` of a fit that saw the classes `known` to its [width](Self::width).
    pub fn align(
        &self,
        table: Array2<f64>,
        output: Output,
        known: &Classes,
    ) -> Result<Array2<f64>> {
        if self.task != Task::Classes || self.targets.len() > 1 || output == Output::Labels {
            return Ok(table);
        }
        if output == Output::Scores && self.classes.len() == 2 && table.ncols() == 2 {
            let mut lead = memory::copied_matrix(table.slice(s![.., 1..]))?;
            lead -= &table.slice(s![.., ..1]);
            return Ok(lead);
        }
        if known.len() == self.classes.len() {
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

    /// `metric` over `rows`, given its [output](Self::output) for every row. Several targets give their mean.
    pub fn score(
        &self,
        metric: Metric,
        rows: &[usize],
        predicted: ArrayView2<'_, f64>,
    ) -> Result<f64> {
        let scores = self
            .by_target(predicted)
            .map(|(target, predicted)| self.score_target(target, metric, rows, predicted));
        Ok(mean_defined(memory::try_collect(scores)?.into_iter()))
    }

    /// Each target, with its columns of `predicted`.
    pub fn by_target<'a>(
        &'a self,
        predicted: ArrayView2<'a, f64>,
    ) -> impl Iterator<Item = (&'a Target, ArrayView2<'a, f64>)> {
        let each = predicted.ncols() / self.targets.len();
        let columns = move |at: usize| predicted.slice_move(s![.., at * each..(at + 1) * each]);
        self.targets.iter().enumerate().map(move |(at, target)| (target, columns(at)))
    }

    fn score_target(
        &self,
        target: &Target,
        metric: Metric,
        rows: &[usize],
        predicted: ArrayView2<'_, f64>,
    ) -> Result<f64> {
        let (first, Target { labels, class_of, .. }) = (predicted.column(0), target);
        let error = |row: usize| first[row] - labels[row];
        let mean = |value: &dyn Fn(usize) -> f64| self.mean(rows.iter().copied(), value);
        Ok(match metric {
            Accuracy | BalancedAccuracy | F1 | Mcc | Cost => {
                self.score_totals(target, metric, &self.totals(target, rows, first))
            }
            Auc | AveragePrecision => {
                let judged = self.positive.map_or(0..self.classes.len(), |class| class..class + 1);
                let by_class = judged.map(|class| {
                    let ranking = self.ranking(target, rows, class, predicted)?;
                    Ok(if metric == Auc { ranking.area() } else { ranking.average_precision() })
                });
                mean_defined(by_class.collect::<Result<Vec<_>>>()?.into_iter())
            }
            LogLoss => {
                let known = rows.iter().copied().filter(|&row| class_of[row] < self.classes.len());
                self.mean(known, &|row| row_log_loss(predicted[(row, class_of[row])]))
            }
            Mse => mean(&|row| error(row).powi(2)),
            Mae => mean(&|row| error(row).abs()),
            R2 => match self.variance(target, rows) {
                0.0 => f64::NAN,
                variance => 1.0 - mean(&|row| error(row).powi(2)) / variance,
            },
            Coverage => {
                mean(&|row| f64::from((first[row]..=predicted[(row, 1)]).contains(&labels[row])))
            }
            // A density that fits the anomalies too is no better for it.
            LogDensity => {
                self.mean(rows.iter().copied().filter(|&row| labels[row] > 0.0), &|row| first[row])
            }
        })
    }

    /// A `metric` of labels, from each class's `totals`.
    pub fn score_totals(&self, target: &Target, metric: Metric, totals: &[ClassTotals]) -> f64 {
        counts::score(metric, totals, &target.costs, self.positive)
    }

    /// The weight of `rows` by true class (down) and predicted class (across), summed over the targets.
    pub fn confusion(&self, rows: &[usize], predicted: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
        let mut confusion = memory::zeros(self.classes.len(), self.classes.len())?;
        for (target, labels) in self.by_target(predicted) {
            for (cell, weight) in self.outcomes(target, rows, labels.column(0)) {
                confusion.get_mut(cell).into_iter().for_each(|sum| *sum += weight);
            }
        }
        Ok(confusion)
    }

    /// The variance of a `target` over `rows`.
    pub fn variance(&self, target: &Target, rows: &[usize]) -> f64 {
        // Measured from one of them, equal labels have a variance of exactly 0.
        let distance = |row: usize| target.labels[row] - target.labels[rows[0]];
        let mean = self.mean(rows.iter().copied(), &distance);
        self.mean(rows.iter().copied(), &|row| (distance(row) - mean).powi(2))
    }

    fn mean(&self, rows: impl Iterator<Item = usize>, value: &dyn Fn(usize) -> f64) -> f64 {
        let add =
            |(sum, total), row| (sum + self.weights[row] * value(row), total + self.weights[row]);
        let (sum, total) = rows.fold((0.0, 0.0), add);
        sum / total
    }

    /// Each row's true and predicted class, and its weight.
    fn outcomes(
        &self,
        target: &Target,
        rows: &[usize],
        labels: ArrayView1<'_, f64>,
    ) -> impl Iterator<Item = ((usize, usize), f64)> {
        rows.iter().map(move |&row| {
            let predicted = self.classes.position(labels[row]).unwrap_or(0);
            ((target.class_of[row], predicted), self.weights[row])
        })
    }

    fn totals(
        &self,
        target: &Target,
        rows: &[usize],
        labels: ArrayView1<'_, f64>,
    ) -> Vec<ClassTotals> {
        let mut totals = vec![ClassTotals::default(); self.classes.len() + 1];
        for ((actual, predicted), weight) in self.outcomes(target, rows, labels) {
            totals[actual].actual += weight;
            totals[predicted].predicted += weight;
            totals[actual].right += if actual == predicted { weight } else { 0.0 };
        }
        totals
    }

    /// `rows` by how far their `scores` favour `class`.
    pub fn ranking(
        &self,
        target: &Target,
        rows: &[usize],
        class: usize,
        scores: ArrayView2<'_, f64>,
    ) -> Result<RankedRows> {
        let entry = |&row: &usize| {
            (favour(scores.row(row), class), target.class_of[row] == class, self.weights[row])
        };
        RankedRows::of(rows.iter().map(entry))
    }
}

/// The score of `class` among a row's `scores`. A single one is the second class's, and minus the first's.
pub fn favour(scores: ArrayView1<'_, f64>, class: usize) -> f64 {
    match (scores.len(), class) {
        (1, 0) => 0.0 - scores[0],
        (1, _) => scores[0],
        _ => scores[class],
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Axis;

    use super::*;

    /// From scikit-learn 1.9.1, for two classes and for three, in the order of [`Metric::all`].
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
            let weights = Vec::from_iter(rows.iter().map(|row| 1.0 + (row % 3) as f64 / 2.0));
            let data = crate::Data::objects(0..40).unwrap();
            let examples = Examples::labelled(&data, &labels).weights(&weights);
            let truth = Truth::new(Machine::CSvc, &Settings::default(), examples).unwrap();
            let odds = Array2::from_shape_fn((40, count), |(row, class)| {
                (1 + row * (7 + 2 * class) % 5
                    + 2 * usize::from(truth.targets[0].class_of[row] == class))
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
