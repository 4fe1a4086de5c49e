//! `mercer predict` and `mercer transform`

use std::io::{self, Write};
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::{Data, Error, Model, Output, Result};
use clap::{ArgMatches, Command};
use ndarray::{Array2, ArrayView2, s};

use crate::cli::batches::{self, Batches};
use crate::cli::console::{self, Bar, count};
use crate::cli::flags::{self, misuse, switch};
use crate::cli::lines::LineFormat;
use crate::cli::output::{self, Destination};
use crate::cli::summary::PredictionSummary;
use crate::cli::{devices, job, models, reading};

/// From this many rows up, the metrics rank rows by scores that are only as exact as their labels need. Rounding
/// can then swap a few near ties, which is too few to show, and exact scores would take several times as long.
const ROUGH_RANKING_ROWS: usize = 2000;

pub fn command() -> Command {
    let kinds = &[
        "labels",
        "scores",
        "pair-scores",
        "probabilities",
        "densities",
        "log-densities",
        "intervals",
    ];
    with_shared_flags(Command::new("predict"))
        .about("Writes a line for each row of a file, and scores the model if the file has labels")
        .arg(flags::show(
            kinds,
            "What to write for each row [default: labels, or with --interval, intervals]",
        ))
        .args(models::adjusting_flags())
        .arg(flags::option("device"))
}

pub fn transform_command() -> Command {
    with_shared_flags(Command::new("transform"))
        .about("Writes each row's projections on the components of kernel-pca or kernel-lda")
}

fn with_shared_flags(command: Command) -> Command {
    let keep = reading::repeated("keep", "COLUMNS", "Columns to copy into the CSV, such as ids");
    command
        .arg(flags::file("MODEL", "A model from `mercer train`"))
        .arg(flags::file(
            "DATA",
            "A table, FASTA, or a file in LIBSVM's format; - is standard input",
        ))
        .arg(flags::out("FILE", "Where to write the lines [default: standard output]"))
        .arg(switch("csv", "Write CSV, with a header and any predicted label first"))
        .arg(flags::json())
        .arg(flags::option("threads"))
        .args(batches::flags())
        .arg(keep.requires("csv").help_heading(reading::TABLES))
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let usual = if arguments.contains_id("interval") { "intervals" } else { "labels" };
    write(flags::text(arguments, "show").unwrap_or(usual).parse()?, arguments)
}

pub fn transform(arguments: &ArgMatches) -> Result<()> {
    write(Output::Projections, arguments)
}

fn write(kind: Output, arguments: &ArgMatches) -> Result<()> {
    let (is_json, is_csv) = (arguments.get_flag("json"), arguments.get_flag("csv"));
    let is_written = !is_json || arguments.contains_id("out");
    if is_csv && !is_written {
        return misuse("with --json, --csv needs a file to go to: give -o");
    }
    let threads = flags::threads(arguments)?;
    let model = devices::move_model(models::open_adjusted(arguments)?, arguments)?;
    let mut summary = PredictionSummary::new(&model, kind);
    let mut predictor = BatchPredictor::new(&model, kind, summary.outputs(), threads)?;
    let mut output = is_written.then(|| Destination::open(arguments)).transpose()?;
    let mut batches = Batches::for_judging(flags::path(arguments, "DATA"), arguments, &model)?;
    let labels =
        if predictor.shown[0] == Output::Labels { model.width(Output::Labels)? } else { 0 };
    let format = LineFormat {
        is_csv,
        kept_names: batches.kept_names(),
        labels,
        kind,
        width: model.total_width(&predictor.shown)? - labels,
        classes: &model.parts().classes,
        targets: &model.parts().targets,
    };
    let (mut header, targets) = (format.header(), format.targets.len().max(1));

    // A bar would tangle with predictions on the same terminal.
    let bar = (is_json || arguments.contains_id("out")).then(|| Bar::start("predicting"));
    let mut known_cases = reading::cases(model.support_vectors(), model.kernel());
    while let Some(batch) = batches.read()? {
        let cases = reading::cases(&batch.data, model.kernel()).into_iter().zip(["lower", "upper"]);
        for ((is_found, case), is_known) in cases.zip(&mut known_cases) {
            if is_found && !std::mem::replace(is_known, true) {
                console::warn(format!(
                    "some strings have {case} case, which matches nothing in this model; convert them, or train with ignore_case=true in the kernel"
                ));
            }
        }
        let mut lines = format.writer(&batch.skipped, &batch.kept);
        let mut write = |write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>| {
            output.as_mut().map_or(Ok(()), |output| output.write(write))
        };
        write(&mut |out| header.take().map_or(Ok(()), |header| writeln!(out, "{header}")))?;
        for part in batches::parts(&batch.data, model.total_width(&predictor.all)?) {
            let (rows, data) = part?;
            let truths = &batch.labels[rows.start * targets..rows.end * targets];
            predictor.score(&data, summary.judges(truths)).map_err(|error| {
                let (path, first) = (batches.input().path().display(), summary.rows() + 1);
                let placed =
                    |cause| format!("{path}, in the batch that starts with row {first}: {cause}");
                match error {
                    Error::Numerical(cause) => Error::Numerical(placed(cause)),
                    Error::InvalidData(cause) if model.kernel().takes_counts() => {
                        Error::InvalidData(placed(cause))
                    }
                    other => other,
                }
            })?;
            summary.add(truths, |output| predictor.results_of(output))?;
            write(&mut |out| lines.write(out, predictor.results.view()))?;
        }
        write(&mut |out| lines.write_skipped(out))?;
        summary.skip(batch.skipped.len());
        if let Some(bar) = &bar {
            bar.show(batches.input().fraction().unwrap_or(0.0), count(summary.rows(), "row"));
        }
    }
    drop(bar);
    output.map_or(Ok(()), Destination::finish)?;

    let mut report =
        summary.finish(&batches, flags::text(arguments, "positive-class").is_some())?;
    if is_json {
        report["predict_seconds"] = predictor.time.as_secs_f64().into();
        output::print_json(&report)?;
    }
    Ok(())
}

/// Runs a model on one part of a file after another, and holds the last results.
struct BatchPredictor<'a> {
    model: &'a Model,
    threads: Option<usize>,
    /// The outputs that lines are written from, with any labels first.
    shown: Vec<Output>,
    /// Those, and then the others that the metrics need.
    all: Vec<Output>,
    /// A row for each of the part's.
    results: Array2<f64>,
    time: Duration,
}

impl<'a> BatchPredictor<'a> {
    fn new(
        model: &'a Model,
        kind: Output,
        judged: &[Output],
        threads: Option<usize>,
    ) -> Result<Self> {
        model.width(kind)?;
        // A density is its own label, and a projection needs none.
        let has_label =
            !models::ignores_labels(model) && !matches!(kind, Output::Labels | Output::Projections);
        let shown = Vec::from_iter(has_label.then_some(Output::Labels).into_iter().chain([kind]));
        let all = shown
            .iter()
            .chain(judged.iter().filter(|output| !shown.contains(output)))
            .copied()
            .collect();
        Ok(Self {
            model,
            threads,
            shown,
            all,
            results: Array2::zeros((0, 0)),
            time: Duration::ZERO,
        })
    }

    /// Predicts `data`, and if it `is_judged`, with all that the metrics need.
    fn score(&mut self, data: &Data<'_>, is_judged: bool) -> Result<()> {
        let (started, outputs) = (Instant::now(), if is_judged { &self.all } else { &self.shown });
        let exact = if data.rows() < ROUGH_RANKING_ROWS { outputs } else { &self.shown };
        self.results = job::evaluate(data, self.model.total_width(outputs)?, |data, out| {
            self.model.evaluate_to(data, [outputs, exact], self.threads, None, out)
        })?;
        self.time += started.elapsed();
        Ok(())
    }

    fn results_of(&self, output: Output) -> Result<ArrayView2<'_, f64>> {
        let before = self.all.iter().position(|&own| own == output).unwrap_or(0);
        let start = self.model.total_width(&self.all[..before])?;
        let span: Range<usize> = start..start + self.model.width(output)?;
        Ok(self.results.slice(s![.., span]))
    }
}
