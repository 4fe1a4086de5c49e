//! How predictions compare with a file's labels, added up batch by batch.

use crate::internal::calibration_gaps;
use crate::{Machine, Model, Output, Result, brier_score, log_loss};
use ndarray::{ArrayView1, ArrayView2, Axis};
use serde_json::{Value, json};

use crate::cli::console::{self, count, printable};
use crate::cli::models;

#[derive(Default)]
pub struct PredictionSummary {
    /// The labels that the model can give, rising; none for a regression.
    classes: Vec<f64>,
    names: Vec<String>,
    is_novelty: bool,
    /// What was done to the rows, in the past tense.
    verb: &'static str,
    predicted: usize,
    skipped: usize,
    labelled: usize,
    /// Rows whose label is not a class of the model.
    unknown: usize,
    counts: Vec<ClassCounts>,
    squared_error: f64,
    probabilities: ProbabilitySums,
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

impl PredictionSummary {
    pub fn new(model: &Model, output: Output) -> Self {
        let is_novelty = model.machine() == Machine::OneClass;
        let (classes, names) = match is_novelty {
            true => (vec![-1.0, 1.0], vec!["-1".to_owned(), "1".to_owned()]),
            false => (model.classes().to_vec(), models::class_names(model)),
        };
        let counts = vec![ClassCounts::default(); classes.len()];
        let verb = if output == Output::Projections { "transformed" } else { "predicted" };
        Self { classes, names, is_novelty, verb, counts, ..Self::default() }
    }

    pub fn rows(&self) -> usize {
        self.predicted + self.skipped
    }

    pub fn skip(&mut self, rows: usize) {
        self.skipped += rows;
    }

    /// Counts some rows. A truth of NaN is a row with no label.
    pub fn add(
        &mut self,
        truths: &[f64],
        labels: Option<ArrayView1<'_, f64>>,
        probabilities: Option<ArrayView2<'_, f64>>,
    ) -> Result<()> {
        self.predicted += truths.len();
        let (mut known_rows, mut known_classes) = (Vec::new(), Vec::new());
        let pairs = truths.iter().zip(labels.into_iter().flatten()).enumerate();
        for (row, (&truth, &label)) in pairs.filter(|(_, (truth, _))| !truth.is_nan()) {
            self.labelled += 1;
            let Some(predicted) = models::class_position(&self.classes, label) else {
                self.squared_error += (label - truth).powi(2);
                continue;
            };
            self.counts[predicted].predicted += 1;
            let Some(actual) = models::class_position(&self.classes, truth) else {
                self.unknown += 1;
                continue;
            };
            self.counts[actual].actual += 1;
            self.counts[actual].right += usize::from(actual == predicted);
            known_rows.push(row);
            known_classes.push(actual);
        }
        let Some(all) = probabilities.filter(|_| !known_rows.is_empty()) else { return Ok(()) };
        self.probabilities.add(all.select(Axis(0), &known_rows).view(), &known_classes)
    }

    /// Labels other than 1 and -1 say nothing about novelty.
    fn is_scored(&self) -> bool {
        self.labelled > 0 && !(self.is_novelty && self.unknown > 0)
    }

    fn right(&self) -> usize {
        self.counts.iter().map(|counts| counts.right).sum()
    }

    fn mse(&self) -> f64 {
        self.squared_error / self.labelled as f64
    }

    pub fn json(&self) -> Value {
        let mut report = json!({ "rows": self.rows(), "skipped_rows": self.skipped });
        if !self.is_scored() {
            return report;
        }
        report["labelled_rows"] = self.labelled.into();
        if self.classes.is_empty() {
            report["mse"] = self.mse().into();
            return report;
        }
        report["accuracy"] = share(self.right(), self.labelled).into();
        let class = |(name, counts): (&String, &ClassCounts)| {
            let (precision, recall) = counts.precision_and_recall();
            json!({ "class": name, "rows": counts.actual, "precision": precision, "recall": recall })
        };
        report["by_class"] = self.names.iter().zip(&self.counts).map(class).collect();
        for (key, _, value) in self.probabilities.means() {
            report[key] = value.into();
        }
        report
    }

    /// Writes the summary to standard error.
    pub fn say(&self) {
        let mut line = format!("{} {}", self.verb, count(self.predicted, "row"));
        if self.skipped > 0 {
            line += &format!(" and skipped {}", self.skipped);
        }
        if !self.is_scored() {
            return console::say(line);
        }
        if self.classes.is_empty() {
            let (mse, rows) = (self.mse(), count(self.labelled, "label"));
            let mse =
                if (1e-3..1e9).contains(&mse) { format!("{mse:.6}") } else { format!("{mse:.5e}") };
            return console::say(format!("{line}: mean squared error {mse} over {rows}"));
        }
        let (right, labelled) = (self.right(), self.labelled);
        let accuracy = 100.0 * right as f64 / labelled as f64;
        console::say(format!("{line}: accuracy {accuracy:.3}% ({right}/{labelled})"));
        let means = self.probabilities.means().map(|(_, name, value)| format!("{name} {value:.4}"));
        if self.probabilities.rows > 0 {
            console::say(means.collect::<Vec<_>>().join(", "));
        }
        self.say_classes();
        if self.unknown > 0 {
            let rows = count(self.unknown, "row");
            console::warn(format!(
                "the model has no class for the label of {rows}, counted as wrong"
            ));
        }
    }

    fn say_classes(&self) {
        let names: Vec<_> = self.names.iter().map(|name| printable(name)).collect();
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
