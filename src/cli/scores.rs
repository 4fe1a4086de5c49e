//! A validation's metrics and confusion matrix, for a person and as JSON.

use serde_json::Value;

use crate::cli::console::{self, printable};
use crate::internal::exact_text;
use crate::selection::{Task, Truth};
use crate::{Metric, Result, Validation};

/// A larger confusion matrix is only in the JSON.
const MOST_CLASSES_SHOWN: usize = 30;

/// A metric's key in JSON.
pub fn key(metric: Metric) -> String {
    metric.name().replace('-', "_")
}

/// A score to five significant digits.
pub fn figure(score: f64) -> String {
    exact_text(format!("{score:.4e}").parse().unwrap_or(score))
}

/// Shows the `metrics` and the confusion matrix, and adds them to `report`.
pub fn say(
    validation: &Validation,
    metrics: impl Iterator<Item = Metric>,
    report: &mut Value,
) -> Result<()> {
    for metric in metrics {
        let (score, mut range) = (validation.score(metric)?, String::new());
        report[key(metric)] = score.into();
        if validation.folds().len() > 1 {
            let by_fold = validation.fold_scores(metric)?;
            let [least, most] = [f64::min, f64::max]
                .map(|pick| figure(by_fold.iter().copied().fold(f64::NAN, pick)));
            range = format!("  (folds from {least} to {most})");
            report["fold_scores"][key(metric)] = by_fold.into();
        }
        console::say(format!("{:<18} {}{range}", metric.name(), figure(score)));
    }
    let truth = &validation.truth;
    let names = Vec::from_iter((0..truth.classes.len()).map(|class| truth.classes.name(class)));
    say_positive(truth);
    if let Some(class) = validation.positive_class() {
        report["positive_class"] = names[class].as_str().into();
    }
    if truth.is_labelled && matches!(truth.task, Task::Classes | Task::Novelty) {
        let confusion: Vec<Vec<f64>> =
            validation.confusion()?.outer_iter().map(|row| row.to_vec()).collect();
        say_confusion(&names, &confusion);
        (report["classes"], report["confusion"]) = (names.into(), confusion.into());
    }
    Ok(())
}

/// Says which class some metrics are about.
pub fn say_positive(truth: &Truth) {
    if let Some(class) = truth.positive.filter(|_| truth.is_labelled) {
        let subject =
            if truth.task == Task::Classes { "the positive class is" } else { "the anomalies are" };
        console::say(format!("{subject} {}", printable(&truth.classes.name(class))));
    }
}

/// Shows the matrix, if it fits a terminal.
fn say_confusion(names: &[String], confusion: &[Vec<f64>]) {
    if names.len() > MOST_CLASSES_SHOWN {
        return;
    }
    let names: Vec<String> = names.iter().map(|name| printable(name).into_owned()).collect();
    let line = |name: &str, cells: Vec<String>| [vec![name.to_owned()], cells].concat();
    let weights = |row: &[f64]| row.iter().map(|&weight| figure(weight)).collect();
    let mut lines = vec![line("true \\ predicted", names.clone())];
    lines.extend(names.iter().zip(confusion).map(|(name, row)| line(name, weights(row))));
    let width = |at: usize| lines.iter().map(|line| line[at].chars().count()).max().unwrap_or(0);
    for line in &lines {
        let cells =
            line.iter().enumerate().map(|(at, cell)| format!("{cell:>0$}", width(at).min(40)));
        console::say(cells.collect::<Vec<_>>().join("  "));
    }
}
