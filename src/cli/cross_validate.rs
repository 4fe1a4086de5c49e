//! `mercer cross-validate`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use crate::base::options;
use crate::internal::files::TextFile;
use crate::internal::{Schema, exact_text};
use crate::{Folds, Output, Result, Validation};
use clap::{Arg, ArgMatches, Command, value_parser};
use ndarray::ArrayView2;
use serde_json::json;

use crate::cli::console::{self, Bar, count, printable};
use crate::cli::flags::{self, choice, misuse, valued};
use crate::cli::models;
use crate::cli::output::{self, Destination};
use crate::cli::training_set::{self, TrainingSet};

/// A larger confusion matrix is only in the JSON.
const MOST_CLASSES_SHOWN: usize = 30;

pub fn command() -> Command {
    let kinds = &["labels", "scores", "probabilities"];
    Command::new("cross-validate")
        .about("Predicts each row by a fit that did not see it, and scores the predictions")
        .arg(flags::file("DATA", "A table or a file in LIBSVM's format; - is standard input"))
        .arg(flags::out("FILE", "Where to write the predictions, a line for each row"))
        .arg(
            choice("output", kinds, "What to write for each row [default: labels]").requires("out"),
        )
        .args(fold_flags())
        .arg(flags::json())
        .args(flags::options())
        .args(training_set::flags())
}

/// The flags that [`folds`] honours.
pub fn fold_flags() -> [Arg; 2] {
    let count = valued("folds", "NUMBER", "The folds to draw, by --seed [default: 5]");
    let file =
        valued("folds-from", "FILE", "Your own folds: a whole number for each row, one a line");
    [
        count.value_parser(value_parser!(u32).range(2..)),
        file.value_parser(value_parser!(PathBuf)).conflicts_with("folds"),
    ]
}

pub fn folds(arguments: &ArgMatches, set: &TrainingSet) -> Result<Folds> {
    let Some(path) = flags::optional_path(arguments, "folds-from") else {
        let count = arguments.get_one::<u32>("folds");
        return Ok(count.map_or_else(Folds::default, |&count| Folds::Count(count as usize)));
    };
    let input = TextFile::open(path, flags::text(arguments, "encoding"))?;
    set.read_column(input, |line| line.parse().or(Err("is not a whole number"))).map(Folds::Given)
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let params = flags::params(arguments)?;
    let kind: Output = flags::text(arguments, "output").unwrap_or("labels").parse()?;
    if kind == Output::Probabilities && params.settings.get(options::CALIBRATION).is_none() {
        return misuse(
            "--output probabilities needs a classifier with --calibration, such as platt",
        );
    }
    let open_output =
        arguments.contains_id("out").then(|| Destination::reserve(arguments)).transpose()?;
    let set = TrainingSet::read(flags::path(arguments, "DATA"), arguments, &params)?;
    let folds = folds(arguments, &set)?;
    set.doubt_scale(&params)?;

    let (started, bar) = (Instant::now(), Bar::start("cross-validating"));
    let validation = params.cross_validate_observed(set.examples(), &folds, &mut bar.observer())?;
    let seconds = started.elapsed().as_secs_f64();
    drop(bar);
    let name = |&label: &f64| match &set.class_names {
        Some(names) => names[label as usize].clone(),
        None => exact_text(label),
    };
    let names: Vec<String> = validation.classes().iter().map(name).collect();
    if let Some(open_output) = open_output {
        let (mut output, predictions) = (open_output()?, validation.predictions(kind)?);
        let classes = (validation.classes(), &names[..]);
        let classes = if kind == Output::Labels { classes } else { (&[][..], &[][..]) };
        output.write(|out| write_lines(out, predictions, classes, &set.schema))?;
        output.finish()?;
    }

    let rows: usize = validation.folds().iter().map(Vec::len).sum();
    let (machine, folds) = (params.machine(), validation.folds().len());
    console::say(format!(
        "{machine} on {}, in {folds} folds and {seconds:.2} s",
        count(rows, "row")
    ));
    let mut report = json!({
        "rows": rows,
        "folds": folds,
        "converged": validation.converged(),
        "cross_validate_seconds": seconds,
        "warnings": validation.warnings(),
    });
    say_scores(&validation, &names, &mut report)?;
    validation.warnings().iter().for_each(console::warn);
    if arguments.get_flag("json") {
        output::print_json(&report)?;
    }
    Ok(())
}

/// Shows every metric and the confusion matrix, and adds them to `report`.
fn say_scores(
    validation: &Validation,
    names: &[String],
    report: &mut serde_json::Value,
) -> Result<()> {
    for metric in validation.metrics() {
        let (score, by_fold) = (validation.score(metric)?, validation.fold_scores(metric)?);
        let [least, most] =
            [f64::min, f64::max].map(|pick| by_fold.iter().copied().fold(f64::NAN, pick));
        let [shown, least, most] = [score, least, most].map(figure);
        console::say(format!("{:<18} {shown}  (folds from {least} to {most})", metric.name()));
        let key = metric.name().replace('-', "_");
        (report[&key], report["fold_scores"][&key]) = (score.into(), by_fold.into());
    }
    say_positive(names);
    if !names.is_empty() {
        let confusion = validation.confusion()?;
        let confusion: Vec<Vec<f64>> = confusion.outer_iter().map(|row| row.to_vec()).collect();
        say_confusion(names, &confusion);
        (report["classes"], report["confusion"]) = (names.into(), confusion.into());
    }
    Ok(())
}

/// Says which of two classes some metrics are about.
pub fn say_positive(names: &[String]) {
    if let [_, second] = names {
        console::say(format!("the positive class is {}", printable(second)));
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

/// A score to five significant digits.
pub fn figure(score: f64) -> String {
    exact_text(format!("{score:.4e}").parse().unwrap_or(score))
}

/// Writes a line for each row of the file. One that was skipped, or has weight 0, gets `NA`.
fn write_lines(
    out: &mut dyn Write,
    predictions: ArrayView2<'_, f64>,
    (classes, names): (&[f64], &[String]),
    schema: &Schema,
) -> io::Result<()> {
    let skipped = if let Schema::Table(table) = schema { &table.skipped[..] } else { &[] };
    let cell = |&number: &f64| match models::class_position(classes, number) {
        Some(class) => printable(&names[class]).into_owned(),
        None if number.is_nan() => "NA".to_owned(),
        None => exact_text(number),
    };
    let (mut rows, absent) =
        (predictions.outer_iter(), ndarray::Array1::from_elem(predictions.ncols(), f64::NAN));
    (0..predictions.nrows() + skipped.len()).try_for_each(|line| {
        let row = if skipped.binary_search(&line).is_ok() { None } else { rows.next() };
        let cells: Vec<String> = row.unwrap_or(absent.view()).iter().map(cell).collect();
        writeln!(out, "{}", cells.join(" "))
    })
}
