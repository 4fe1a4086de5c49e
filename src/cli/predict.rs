//! `mercer predict` and `mercer transform`

use std::io::{self, Write};
use std::time::{Duration, Instant};

use crate::internal::exact_text;
use crate::{Data, Error, Model, Output, Result};
use clap::{ArgMatches, Command};
use ndarray::{Array2, ArrayView1, ArrayView2, s};

use crate::cli::batches::{self, Batch, Batches};
use crate::cli::console::{Bar, count, printable};
use crate::cli::flags::{self, choice, misuse, switch};
use crate::cli::output::{self, Destination, csv_cell};
use crate::cli::summary::PredictionSummary;
use crate::cli::{job, models, reading};

pub fn command() -> Command {
    let kinds = &["labels", "scores", "pair-scores", "probabilities", "densities", "log-densities"];
    with_shared_flags(Command::new("predict"))
        .about("Writes a line for each row of a file, and scores the model if the file has labels")
        .arg(choice("output", kinds, "What to write for each row [default: labels]"))
}

pub fn transform_command() -> Command {
    with_shared_flags(Command::new("transform"))
        .about("Writes each row's projections on the components of kernel-pca or kernel-lda")
}

fn with_shared_flags(command: Command) -> Command {
    let keep = reading::repeated("keep", "COLUMNS", "Columns to copy into the CSV, such as ids");
    command
        .arg(flags::file("MODEL", "A model from `mercer train`"))
        .arg(flags::file("DATA", "A table or a file in LIBSVM's format; - is standard input"))
        .arg(flags::out("FILE", "Where to write the lines [default: standard output]"))
        .arg(switch("csv", "Write CSV, with a header and any predicted label first"))
        .arg(flags::json())
        .arg(flags::option("threads"))
        .args(batches::flags())
        .arg(keep.requires("csv").help_heading(reading::TABLES))
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    write(flags::text(arguments, "output").unwrap_or("labels").parse()?, arguments)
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
    let model = models::open(flags::path(arguments, "MODEL"))?;
    let mut predictor = BatchPredictor::new(&model, kind, threads)?;
    let mut output = is_written.then(|| Destination::open(arguments)).transpose()?;
    let mut batches = Batches::for_model(flags::path(arguments, "DATA"), arguments, &model)?;
    let kept_names = batches.kept_names();
    let format = LineFormat::new(&predictor, is_csv, kept_names.len());
    let mut header = is_csv.then(|| header(kept_names, &predictor));

    let mut summary = PredictionSummary::new(&model, kind);
    // A bar would tangle with predictions on the same terminal.
    let bar = (is_json || arguments.contains_id("out")).then(|| Bar::start("predicting"));
    while let Some(batch) = batches.read()? {
        let mut lines = LineWriter { format: &format, batch: &batch, next: 0, skipped: 0 };
        let mut write = |write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>| {
            output.as_mut().map_or(Ok(()), |output| output.write(write))
        };
        write(&mut |out| header.take().map_or(Ok(()), |header| writeln!(out, "{header}")))?;
        for part in batches::parts(&batch.data, predictor.width) {
            let (rows, data) = part?;
            predictor.score(&data).map_err(|error| match error {
                Error::Numerical(cause) => Error::Numerical(format!(
                    "{}, in the batch that starts with row {}: {cause}",
                    batches.input().path().display(),
                    summary.rows() + 1
                )),
                other => other,
            })?;
            summary.add(&batch.labels[rows], predictor.labels(), predictor.probabilities())?;
            write(&mut |out| lines.write(out, &predictor))?;
        }
        write(&mut |out| lines.write_skipped(out))?;
        summary.skip(batch.skipped.len());
        if let Some(bar) = &bar {
            bar.show(batches.input().fraction().unwrap_or(0.0), count(summary.rows(), "row"));
        }
    }
    drop(bar);
    output.map_or(Ok(()), Destination::finish)?;

    summary.say();
    if is_json {
        let mut report = summary.json();
        report["predict_seconds"] = predictor.time.as_secs_f64().into();
        output::print_json(&report)?;
    }
    Ok(())
}

/// Runs a model on one part of a file after another, and holds the last results.
struct BatchPredictor<'a> {
    model: &'a Model,
    kind: Output,
    threads: Option<usize>,
    has_label: bool,
    /// The numbers that a row has after its label.
    width: usize,
    /// A row for each of the part's, with any label first.
    results: Array2<f64>,
    time: Duration,
}

impl<'a> BatchPredictor<'a> {
    fn new(model: &'a Model, kind: Output, threads: Option<usize>) -> Result<Self> {
        let width = model.width(kind)? - usize::from(kind == Output::Labels);
        // A density is its own label, and a projection needs none.
        let is_labelled = !models::ignores_labels(model);
        let has_label = kind == Output::Labels || is_labelled && kind != Output::Projections;
        Ok(Self {
            model,
            kind,
            threads,
            has_label,
            width,
            results: Array2::zeros((0, 0)),
            time: Duration::ZERO,
        })
    }

    fn score(&mut self, data: &Data<'_>) -> Result<()> {
        let started = Instant::now();
        let outputs =
            &[Output::Labels, self.kind][usize::from(!self.has_label)..1 + self.width.min(1)];
        let width = usize::from(self.has_label) + self.width;
        self.results = job::evaluate(data, width, |data, out| {
            self.model.evaluate_several(data, outputs, self.threads, None, out)
        })?;
        self.time += started.elapsed();
        Ok(())
    }

    /// The predictions that a file's labels can be compared with.
    fn labels(&self) -> Option<ArrayView1<'_, f64>> {
        (self.has_label && !models::ignores_labels(self.model)).then(|| self.results.column(0))
    }

    fn probabilities(&self) -> Option<ArrayView2<'_, f64>> {
        (self.kind == Output::Probabilities).then(|| self.results.slice(s![.., 1..]))
    }
}

fn header(mut names: Vec<String>, predictor: &BatchPredictor<'_>) -> String {
    let (model, width) = (predictor.model, predictor.width);
    names.extend(predictor.has_label.then(|| "prediction".to_owned()));
    let numbers = (1..=width).map(|number| number.to_string()).collect();
    let (prefix, subjects) = match predictor.kind {
        Output::Probabilities => ("probability", models::class_names(model)),
        Output::PairScores => ("score", models::pair_names(model)),
        Output::Projections => ("component", numbers),
        Output::Densities => ("density", numbers),
        Output::LogDensities => ("log density", numbers),
        _ if width == model.classes().len() => ("score", models::class_names(model)),
        _ => ("score", numbers),
    };
    match width {
        1 => names.push(prefix.to_owned()),
        _ => names.extend(subjects.iter().take(width).map(|name| format!("{prefix} {name}"))),
    }
    names.iter().map(|name| csv_cell(name)).collect::<Vec<_>>().join(",")
}

/// What a line holds.
struct LineFormat {
    separator: &'static str,
    /// The number of cells that are copied from the row.
    kept: usize,
    has_label: bool,
    /// Each class as it is written.
    classes: Vec<String>,
    /// What stands for the results of a skipped row.
    absent: String,
}

impl LineFormat {
    fn new(predictor: &BatchPredictor<'_>, is_csv: bool, kept: usize) -> Self {
        let separator = if is_csv { "," } else { " " };
        let has_label = predictor.has_label && (is_csv || predictor.width == 0);
        let escape = if is_csv { csv_cell } else { printable };
        let classes =
            models::class_names(predictor.model).iter().map(|name| escape(name).into()).collect();
        let absent = vec!["NA"; usize::from(has_label) + predictor.width].join(separator);
        Self { separator, kept, has_label, classes, absent }
    }
}

/// Writes a batch's lines in order, skipped rows among them.
struct LineWriter<'a> {
    format: &'a LineFormat,
    batch: &'a Batch,
    /// The next line's row in the batch, and the skipped rows before it.
    next: usize,
    skipped: usize,
}

impl LineWriter<'_> {
    fn write(&mut self, out: &mut dyn Write, predictor: &BatchPredictor<'_>) -> io::Result<()> {
        let format = self.format;
        for row in predictor.results.outer_iter() {
            self.write_skipped(out)?;
            self.start_line(out)?;
            if format.has_label {
                let label = row[0];
                match models::class_position(predictor.model.classes(), label) {
                    Some(class) => out.write_all(format.classes[class].as_bytes())?,
                    None => out.write_all(exact_text(label).as_bytes())?,
                }
            }
            for (at, &number) in row.iter().skip(usize::from(predictor.has_label)).enumerate() {
                let separator = if at > 0 || format.has_label { format.separator } else { "" };
                write!(out, "{separator}{}", exact_text(number))?;
            }
            out.write_all(b"\n")?;
        }
        Ok(())
    }

    /// Writes the lines of any skipped rows that come next.
    fn write_skipped(&mut self, out: &mut dyn Write) -> io::Result<()> {
        while self.batch.skipped.get(self.skipped) == Some(&self.next) {
            self.start_line(out)?;
            writeln!(out, "{}", self.format.absent)?;
            self.skipped += 1;
        }
        Ok(())
    }

    fn start_line(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let kept = &self.batch.kept[self.next * self.format.kept..][..self.format.kept];
        self.next += 1;
        kept.iter().try_for_each(|cell| write!(out, "{},", csv_cell(cell)))
    }
}
