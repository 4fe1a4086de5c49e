//! `mercer cross-validate`

use std::path::PathBuf;
use std::time::Instant;

use crate::base::{memory, options};
use crate::internal::files::TextFile;
use crate::internal::{Classes, Schema, exact_text};
use crate::selection::{Task, Truth};
use crate::{Folds, Machine, Output, Result, Validation};
use clap::{Arg, ArgMatches, Command, value_parser};
use ndarray::Axis;
use serde_json::json;

use crate::cli::console::{self, Bar, count};
use crate::cli::flags::{self, misuse, switch, valued};
use crate::cli::lines::LineFormat;
use crate::cli::output::{self, Destination};
use crate::cli::training_set::{self, TrainingSet};
use crate::cli::{reading, scores};

pub fn command() -> Command {
    let kinds = &["labels", "scores", "probabilities", "log-densities", "intervals"];
    let keep = reading::repeated("keep", "COLUMNS", "Columns to copy into the CSV, such as ids");
    Command::new("cross-validate")
        .about("Predicts each row by a fit that did not see it, and scores the predictions")
        .arg(flags::file(
            "DATA",
            "A table, FASTA, or a file in LIBSVM's format; - is standard input",
        ))
        .arg(flags::out("FILE", "Where to write the predictions, a line for each row"))
        .arg(flags::show(kinds, "What to write for each row [default: labels]").requires("out"))
        .arg(
            switch("csv", "Write CSV, with a header and the true and predicted labels first")
                .requires("out"),
        )
        .args(fold_flags())
        .arg(flags::json())
        .args(flags::options())
        .args(training_set::flags())
        .arg(keep.requires("csv").help_heading(reading::TABLES))
}

/// The flags that [`folds`] honours.
pub fn fold_flags() -> [Arg; 3] {
    let count = valued("folds", "NUMBER", "The folds to draw, by --seed [default: 5]");
    let file =
        valued("folds-from", "FILE", "Your own folds: a whole number for each row, one a line");
    let repeats = valued(
        "repeats",
        "NUMBER",
        "How many times to draw the folds, for a steadier score [default: 1]",
    );
    [
        count.value_parser(value_parser!(u32).range(2..)),
        repeats.value_parser(value_parser!(usize)).conflicts_with("folds-from"),
        file.value_parser(value_parser!(PathBuf)).conflicts_with("folds"),
    ]
}

pub fn folds(arguments: &ArgMatches, set: &TrainingSet) -> Result<Folds> {
    let Some(path) = flags::optional_path(arguments, "folds-from") else {
        let count =
            arguments.get_one::<u32>("folds").map_or(Folds::DEFAULT_COUNT, |&count| count as usize);
        return Ok(match arguments.get_one("repeats") {
            Some(&repeats) => Folds::Repeated { count, repeats },
            None => Folds::Count(count),
        });
    };
    let input = TextFile::open(path, flags::text(arguments, "encoding"))?;
    set.read_column(input, |line| line.parse().or(Err("is not a whole number"))).map(Folds::Given)
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let params = flags::params(arguments)?;
    let usual = if params.machine() == Machine::Density { "log-densities" } else { "labels" };
    let kind: Output = flags::text(arguments, "show").unwrap_or(usual).parse()?;
    if kind == Output::Probabilities && params.settings.get(options::CALIBRATION).is_none() {
        return misuse("--show probabilities needs a classifier with --calibration, such as platt");
    }
    let open_output =
        arguments.contains_id("out").then(|| Destination::reserve(arguments)).transpose()?;
    let set = TrainingSet::read_judged(flags::path(arguments, "DATA"), arguments, &params)?;
    let folds = folds(arguments, &set)?;
    set.doubt_scale(&params)?;

    let (started, bar) = (Instant::now(), Bar::start("cross-validating"));
    let validation = params.cross_validate_observed(set.examples(), &folds, &mut bar.observer())?;
    let seconds = started.elapsed().as_secs_f64();
    drop(bar);
    if let Some(open_output) = open_output {
        let mut output = open_output()?;
        write_lines(&mut output, (&validation, kind), &set, arguments.get_flag("csv"))?;
        output.finish()?;
    }

    let rows: usize = validation.folds().iter().map(Vec::len).sum();
    let (machine, folds) = (params.machine(), validation.folds().len());
    let repeats = arguments.get_one::<usize>("repeats");
    let drawn =
        repeats.map(|&repeats| format!(", drawn {},", count(repeats, "time"))).unwrap_or_default();
    console::say(format!(
        "{machine} on {}, in {folds} folds{drawn} and {seconds:.2} s",
        count(rows, "row")
    ));
    let mut report = json!({
        "rows": rows,
        "folds": folds,
        "converged": validation.converged(),
        "cross_validate_seconds": seconds,
        "warnings": validation.warnings(),
    });
    if let Some(&repeats) = repeats {
        report["repeats"] = repeats.into();
    }
    scores::say(&validation, validation.metrics(), &mut report)?;
    validation.warnings().iter().for_each(console::warn);
    if arguments.get_flag("json") {
        output::print_json(&report)?;
    }
    Ok(())
}

/// Writes a line for each row of the file. One that was skipped, or has weight 0, gets `NA`.
fn write_lines(
    output: &mut Destination,
    (validation, kind): (&Validation, Output),
    set: &TrainingSet,
    is_csv: bool,
) -> Result<()> {
    let Truth { task, classes, targets, is_labelled, .. } = &validation.truth;
    let labels =
        (*task != Task::Density).then(|| validation.predictions(Output::Labels)).transpose()?;
    let others = (kind != Output::Labels).then(|| validation.predictions(kind)).transpose()?;
    let results = ndarray::concatenate(Axis(1), &Vec::from_iter(labels.into_iter().chain(others)));
    let results = results.expect("each has all the rows");
    let skipped = if let Schema::Table(table) = &set.schema { &table.skipped[..] } else { &[] };
    let target_names = set.target_names.as_deref().unwrap_or_default();

    // In CSV, a row's true labels follow the cells that are kept.
    let (mut kept_names, mut kept) = (set.kept_names.clone(), Vec::new());
    let actual = if is_csv && *is_labelled { &targets[..] } else { &[] };
    let title = |at: usize| {
        target_names.get(at).map_or("actual".to_owned(), |name| format!("actual {name}"))
    };
    kept_names.extend((0..actual.len()).map(title));
    let (mut rows, width) = (0..set.rows, set.kept_names.len());
    for line in 0..set.rows + skipped.len() {
        let row = if skipped.binary_search(&line).is_ok() { None } else { rows.next() };
        let name = |label: f64| {
            classes.position(label).map_or_else(|| exact_text(label), |at| classes.name(at))
        };
        let labels =
            actual.iter().map(|target| row.map_or("NA".to_owned(), |row| name(target.labels[row])));
        set.kept[line * width..][..width]
            .iter()
            .cloned()
            .chain(labels)
            .try_for_each(|cell| memory::push(&mut kept, cell))?;
    }
    let format = LineFormat {
        is_csv,
        kept_names,
        labels: labels.map_or(0, |labels| labels.ncols()),
        kind,
        width: others.map_or(0, |others| others.ncols()),
        // As from `predict`, one-class gives 1 and -1, unless they stand beside the true labels.
        classes: if *task == Task::Classes || is_csv { classes } else { &Classes::default() },
        targets: target_names,
    };
    output.write(|out| {
        format.header().map_or(Ok(()), |header| writeln!(out, "{header}"))?;
        let mut lines = format.writer(skipped, &kept);
        lines.write(out, results.view()).and_then(|()| lines.write_skipped(out))
    })
}
