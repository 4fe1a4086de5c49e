//! How predictions compare with a file's labels.
//!
//! Counts are added up batch by batch. The metrics that rank the rows need them all at once, so the labelled
//! rows' predictions are kept too, up to a limit.

use crate::base::memory;
use crate::internal::{Classes, calibration_gaps};
use crate::selection::{Task, Truth, judged_outputs};
use crate::{
    Data, Error, Examples, Metric, Model, Output, Result, Validation, brier_score, log_loss,
};
use ndarray::{Array2, ArrayView2, Axis};
use serde_json::{Value, json};

use crate::cli::batches::Batches;
use crate::cli::console::{self, count, printable};
use crate::cli::scores;

/// The most numbers that are kept, so that memory does not grow with the file without end. They take 64 MB.
const MOST_KEPT: usize = 1 << 23;

pub struct PredictionSummary<'a> {
    model: &'a Model,
    /// None if the rows are only transformed.
    task: Option<Task>,
    /// What the metrics look at.
    outputs: Vec<Output>,
    /// The labels that the model can give; none for a regression.
    classes: Classes,
    predicted: usize,
    skipped: usize,
    labelled: usize,
    /// The labels that are no class of the model, and the first of them.
    unknown: (usize, f64),
    counts: Vec<ClassCounts>,
    squared_error: f64,
    probabilities: ProbabilitySums,
    /// The labelled rows' labels and outputs, until they are too many.
    kept: Option<(Vec<f64>, Vec<f64>)>,
}

/// One class's rows, among those that have a label.
#[derive(Clone, Copy, Default)]
struct ClassCounts {
    actual: usize,
    predicted: usize,
    right: usize,
}

#[derive(Default)]
struct ProbabilitySums {
    rows: usize,
    log_loss: f64,
    brier_score: f64,
    /// For each bin of confidence, that confidence less the right answers.
    gaps: Vec<f64>,
}

impl<'a> PredictionSummary<'a> {
    pub fn new(model: &'a Model, output: Output) -> Self {
        let (parts, task) = (
            model.parts(),
            Task::of(model.machine()).ok().filter(|_| output != Output::Projections),
        );
        let outputs =
            task.and_then(|_| judged_outputs(&parts.settings, parts.calibration.is_some()).ok());
        let classes = match task {
            Some(Task::Novelty) => Classes { labels: vec![-1.0, 1.0], names: None },
            _ => parts.classes.clone(),
        };
        Self {
            model,
            task,
            outputs: outputs.unwrap_or_default(),
            counts: vec![ClassCounts::default(); classes.len()],
            classes,
            predicted: 0,
            skipped: 0,
            labelled: 0,
            unknown: (0, f64::NAN),
            squared_error: 0.0,
            probabilities: ProbabilitySums::default(),
            kept: Some(Default::default()),
        }
    }

    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    pub fn rows(&self) -> usize {
        self.predicted + self.skipped
    }

    pub fn skip(&mut self, rows: usize) {
        self.skipped += rows;
    }

    /// Whether rows with these `truths` count towards any metric. A density needs no labels for that.
    pub fn judges(&self, truths: &[f64]) -> bool {
        self.task == Some(Task::Density)
            || self.task.is_some() && truths.iter().any(|truth| !truth.is_nan())
    }

    /// Counts some rows, given their `results` for each of the [outputs](Self::outputs). A truth of NaN is a row
    /// with no label.
    pub fn add<'r>(
        &mut self,
        truths: &[f64],
        results: impl Fn(Output) -> Result<ArrayView2<'r, f64>>,
    ) -> Result<()> {
        let targets = self.model.parts().targets.len().max(1);
        self.predicted += truths.len() / targets;
        if !self.judges(truths) {
            return Ok(());
        }
        let tables =
            self.outputs.iter().map(|&output| results(output)).collect::<Result<Vec<_>>>()?;
        let (mut known_rows, mut known_classes) = (Vec::new(), Vec::new());
        for (row, truths) in truths.chunks_exact(targets).enumerate() {
            let is_labelled = !truths.iter().any(|truth| truth.is_nan());
            if let Some((labels, outputs)) =
                self.kept.as_mut().filter(|_| is_labelled || self.task == Some(Task::Density))
            {
                memory::append(labels, truths)?;
                tables
                    .iter()
                    .flat_map(|table| table.row(row))
                    .try_for_each(|&x| memory::push(outputs, x))?;
                self.kept.take_if(|(labels, outputs)| labels.len() + outputs.len() > MOST_KEPT);
            }
            self.labelled += usize::from(is_labelled);
            if is_labelled && self.task != Some(Task::Density) {
                let classes = truths
                    .iter()
                    .zip(tables[0].row(row))
                    .map(|(&truth, &label)| self.count(truth, label));
                if let Some(class) = classes.fold(None, |_, class| class) {
                    known_rows.push(row);
                    known_classes.push(class);
                }
            }
        }
        if known_rows.is_empty() || !self.outputs.contains(&Output::Probabilities) {
            return Ok(());
        }
        self.probabilities.add(
            results(Output::Probabilities)?.select(Axis(0), &known_rows).view(),
            &known_classes,
        )
    }

    /// Counts one predicted `label`, and returns the true class if the model knows it.
    fn count(&mut self, truth: f64, label: f64) -> Option<usize> {
        let Some(predicted) = self.classes.position(label) else {
            self.squared_error += (label - truth).powi(2);
            return None;
        };
        self.counts[predicted].predicted += 1;
        let Some(actual) = self.classes.position(truth) else {
            self.unknown =
                (self.unknown.0 + 1, if self.unknown.0 == 0 { truth } else { self.unknown.1 });
            return None;
        };
        self.counts[actual].actual += 1;
        self.counts[actual].right += usize::from(actual == predicted);
        Some(actual)
    }

    /// Writes the summary of the rows of `batches` to standard error, and returns it as JSON. Labels that do not
    /// say which rows are anomalies are passed over, unless the user `names_anomalies`.
    pub fn finish(mut self, batches: &Batches, names_anomalies: bool) -> Result<Value> {
        let verb = if self.task.is_some() { "predicted" } else { "transformed" };
        let mut line = format!("{verb} {}", count(self.predicted, "row"));
        if self.skipped > 0 {
            line += &format!(" and skipped {}", self.skipped);
        }
        let mut report = json!({ "rows": self.rows(), "skipped_rows": self.skipped });
        let (is_too_long, names) = (self.kept.is_none(), batches.gathered_classes());
        let validation = match self.validate(names.as_deref()) {
            Err(Error::InvalidOption(cause)) if !names_anomalies => {
                console::say(line);
                console::say(format!("the labels are not used: {cause}"));
                return Ok(report);
            }
            validation => validation?,
        };
        if self.task == Some(Task::Novelty) {
            self.recount_anomalies(validation.as_ref(), names.as_deref())?;
        }
        if self.labelled > 0 && self.task != Some(Task::Density) {
            report["labelled_rows"] = self.labelled.into();
            self.say_counts(&line, &mut report);
        } else {
            console::say(line);
        }
        if let Some(validation) =
            validation.filter(|_| self.labelled > 0 || self.task == Some(Task::Density))
        {
            let is_unsaid = |metric: &Metric| {
                !matches!(metric, Metric::Accuracy | Metric::Mse | Metric::LogLoss)
            };
            scores::say(&validation, validation.metrics().filter(is_unsaid), &mut report)?;
        }
        if is_too_long {
            console::warn(
                "the file is too long to keep its predictions, so only the metrics that are plain sums are given",
            );
        }
        if self.unknown.0 > 0 && self.labelled > 0 {
            console::warn(
                self.classes.explain_unknown(self.unknown.0, &batches.label_name(self.unknown.1)),
            );
        }
        Ok(report)
    }

    /// The rows that were kept, if there are any. Their labels may be positions among these `names`.
    fn validate(&mut self, names: Option<&[String]>) -> Result<Option<Validation>> {
        let Some((labels, outputs)) = self.kept.take().filter(|kept| !kept.0.is_empty()) else {
            return Ok(None);
        };
        let (model, parts, width) =
            (self.model, self.model.parts(), self.model.total_width(&self.outputs)?);
        let outputs = Array2::from_shape_vec((outputs.len() / width, width), outputs)
            .expect("each row has them all");
        let data = Data::objects(0..outputs.nrows())?;
        let weights = memory::collect(labels.iter().map(|label| f64::from(!label.is_nan())))?;
        let examples = Examples {
            labels: (self.labelled > 0).then_some(&labels),
            weights: (self.labelled > 0 && self.task == Some(Task::Density)).then_some(&weights),
            class_names: names,
            target_names: model.target_names(),
            ..Examples::unlabelled(&data)
        };
        let truth =
            Truth::among(parts.classes.clone(), model.machine(), &parts.settings, examples)?;
        Validation::of_model(model, truth, &self.outputs, &outputs, Vec::new()).map(Some)
    }

    /// Counts the rows again, now that it is known which labels mark the anomalies.
    fn recount_anomalies(
        &mut self,
        validation: Option<&Validation>,
        names: Option<&[String]>,
    ) -> Result<()> {
        let are_signs = names
            .map_or(self.unknown.0 == 0, |names| names.iter().all(|name| name.parse() == Ok(1.0)));
        let Some(validation) = validation.filter(|found| found.truth.is_labelled || are_signs)
        else {
            // A file too long to keep has its counts only if its labels are 1 and -1 themselves.
            self.labelled *= usize::from(are_signs && names.is_none());
            return Ok(());
        };
        let confusion = validation.confusion()?.mapv(|rows| rows as usize);
        for (class, counts) in self.counts.iter_mut().enumerate() {
            let (actual, predicted) = (confusion.row(class).sum(), confusion.column(class).sum());
            *counts = ClassCounts { actual, predicted, right: confusion[(class, class)] };
        }
        (self.classes, self.unknown.0) = (validation.truth.classes.clone(), 0);
        Ok(())
    }

    /// Ends the first `line` with the sums, and adds them to `report`.
    fn say_counts(&self, line: &str, report: &mut Value) {
        let labels = self.labelled * self.model.parts().targets.len().max(1);
        if self.counts.is_empty() {
            let mse = self.squared_error / labels as f64;
            report["mse"] = mse.into();
            let mse =
                if (1e-3..1e9).contains(&mse) { format!("{mse:.6}") } else { format!("{mse:.5e}") };
            return console::say(format!(
                "{line}: mean squared error {mse} over {}",
                count(labels, "label")
            ));
        }
        let right: usize = self.counts.iter().map(|counts| counts.right).sum();
        report["accuracy"] = share(right, labels).into();
        console::say(format!(
            "{line}: accuracy {:.3}% ({right}/{labels})",
            100.0 * right as f64 / labels as f64
        ));
        let means = self.probabilities.means().map(|(_, name, value)| format!("{name} {value:.4}"));
        if self.probabilities.rows > 0 {
            console::say(means.collect::<Vec<_>>().join(", "));
        }
        for (key, _, value) in self.probabilities.means() {
            report[key] = value.into();
        }
        let class = |(class, counts): (usize, &ClassCounts)| {
            let (precision, recall) = counts.precision_and_recall();
            json!({ "class": self.classes.name(class), "rows": counts.actual, "precision": precision, "recall": recall })
        };
        report["by_class"] = self.counts.iter().enumerate().map(class).collect();
        self.say_classes();
    }

    fn say_classes(&self) {
        let names: Vec<_> = (0..self.classes.len())
            .map(|class| printable(&self.classes.name(class)).into_owned())
            .collect();
        let width = names.iter().map(|name| name.chars().count()).fold(5, usize::max).min(40);
        console::say(format!("{:width$}  {:>8}  precision  recall", "class", "rows"));
        let show = |share: Option<f64>| share.map_or("-".to_owned(), |share| format!("{share:.3}"));
        for (name, counts) in names.iter().zip(&self.counts) {
            let (precision, recall) = counts.precision_and_recall();
            let (rows, precision, recall) = (counts.actual, show(precision), show(recall));
            console::say(format!("{name:width$}  {rows:>8}  {precision:>9}  {recall:>6}"));
        }
    }
}

impl ClassCounts {
    fn precision_and_recall(&self) -> (Option<f64>, Option<f64>) {
        (share(self.right, self.predicted), share(self.right, self.actual))
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl ProbabilitySums {
    fn add(&mut self, probabilities: ArrayView2<'_, f64>, classes: &[usize]) -> Result<()> {
        let rows = classes.len() as f64;
        self.rows += classes.len();
        self.log_loss += rows * log_loss(probabilities, classes, None)?;
        self.brier_score += rows * brier_score(probabilities, classes, None)?;
        let gaps = calibration_gaps(probabilities, classes, None)?;
        self.gaps.resize(gaps.len(), 0.0);
        self.gaps.iter_mut().zip(gaps).for_each(|(sum, gap)| *sum += rows * gap);
        Ok(())
    }

    /// Each metric's JSON key, name and value, if there were probabilities.
    fn means(&self) -> impl Iterator<Item = (&'static str, &'static str, f64)> {
        let error = self.gaps.iter().map(|gap| gap.abs()).sum();
        let sums = [
            ("log_loss", "log loss", self.log_loss),
            ("brier_score", "Brier score", self.brier_score),
            ("expected_calibration_error", "expected calibration error", error),
        ];
        let sums = sums.into_iter().filter(|_| self.rows > 0);
        sums.map(|(key, name, sum)| (key, name, sum / self.rows as f64))
    }
}
