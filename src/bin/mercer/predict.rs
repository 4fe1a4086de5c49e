//! `mercer predict`

use std::io::{self, Write};
use std::time::{Duration, Instant};

use clap::{ArgMatches, Command};
use mercer::internal::exact_text;
use mercer::{Data, Model, Output as Kind, Result};

use crate::batches::{self, Batch, Batches};
use crate::console::{Bar, count, printable};
use crate::flags::{self, choice, misuse, switch};
use crate::output::{self, Output, csv_cell};
use crate::summary::Summary;
use crate::{models, reading};

pub fn command() -> Command {
    let kinds = &["labels", "scores", "pair-scores", "probabilities"];
    let keep = reading::repeated("keep", "COLUMNS", "Columns to copy into the CSV, such as ids");
    Command::new("predict")
        .about("Writes a line for each row of a file, and scores the model if the file has labels")
        .arg(flags::file("MODEL", "A model from `mercer train`"))
        .arg(flags::file("DATA", "A table or a file in LIBSVM's format; - is standard input"))
        .arg(flags::out("FILE", "Where to write the predictions [default: standard output]"))
        .arg(choice("output", kinds, "What to write for each row [default: labels]"))
        .arg(switch("csv", "Write CSV, with a header and the label first"))
        .arg(flags::json())
        .arg(flags::option("threads"))
        .args(batches::flags())
        .arg(keep.requires("csv").help_heading(reading::TABLES))
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let (is_json, is_csv) = (arguments.get_flag("json"), arguments.get_flag("csv"));
    let is_written = !is_json || arguments.contains_id("out");
    if is_csv && !is_written {
        return misuse("with --json, --csv needs a file to go to: give -o");
    }
    let kind: Kind = flags::text(arguments, "output").unwrap_or("labels").parse()?;
    let threads = flags::threads(arguments)?;
    let model = models::open(flags::path(arguments, "MODEL"))?;
    let mut scorer = Scorer::new(&model, kind, threads)?;
    let mut output = is_written.then(|| Output::open(arguments)).transpose()?;
    let mut batches = Batches::for_model(flags::path(arguments, "DATA"), arguments, &model)?;
    let kept_names = batches.kept_names();
    let format = Format::new(&scorer, is_csv, kept_names.len());
    let mut header = is_csv.then(|| header(kept_names, &scorer));

    let mut summary = Summary::new(&model);
    // A bar would tangle with predictions on the same terminal.
    let bar = (is_json || arguments.contains_id("out")).then(|| Bar::start("predicting"));
    while let Some(batch) = batches.read()? {
        let mut lines = Lines { format: &format, batch: &batch, next: 0, skipped: 0 };
        let mut write = |write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>| {
            output.as_mut().map_or(Ok(()), |output| output.write(write))
        };
        write(&mut |out| header.take().map_or(Ok(()), |header| writeln!(out, "{header}")))?;
        for part in batches::parts(&batch.data, scorer.width) {
            let (rows, data) = part?;
            let truths = &batch.labels[rows];
            let is_labelled = truths.iter().any(|truth| !truth.is_nan());
            scorer.score(&data, is_csv || is_labelled)?;
            summary.add(truths, &scorer.labels, scorer.probabilities())?;
            write(&mut |out| lines.write(out, &scorer, data.rows()))?;
        }
        write(&mut |out| lines.write_skipped(out))?;
        summary.skip(batch.skipped.len());
        if let Some(bar) = &bar {
            bar.show(batches.input().fraction().unwrap_or(0.0), count(summary.rows(), "row"));
        }
    }
    drop(bar);
    output.map_or(Ok(()), Output::finish)?;

    summary.say();
    if is_json {
        let mut report = summary.json();
        report["predict_seconds"] = scorer.time.as_secs_f64().into();
        output::print_json(&report)?;
    }
    Ok(())
}

/// Runs a model on one part of a file after another, and holds the last results.
struct Scorer<'a> {
    model: &'a Model,
    kind: Kind,
    threads: Option<usize>,
    /// The numbers that a row has besides its label.
    width: usize,
    labels: Vec<f64>,
    numbers: Vec<f64>,
    time: Duration,
}

impl<'a> Scorer<'a> {
    fn new(model: &'a Model, kind: Kind, threads: Option<usize>) -> Result<Self> {
        let width = if kind == Kind::Labels { 0 } else { model.width(kind)? };
        let (labels, numbers) = Default::default();
        Ok(Self { model, kind, threads, width, labels, numbers, time: Duration::ZERO })
    }

    fn score(&mut self, data: &Data<'_>, needs_labels: bool) -> Result<()> {
        let started = Instant::now();
        let needs_labels = needs_labels || self.kind == Kind::Labels;
        self.labels.resize(if needs_labels { data.rows() } else { 0 }, 0.0);
        self.numbers.resize(data.rows() * self.width, 0.0);
        for (kind, out) in [(Kind::Labels, &mut self.labels), (self.kind, &mut self.numbers)] {
            if !out.is_empty() {
                self.model.evaluate(data, kind, self.threads, None, out)?;
            }
        }
        self.time += started.elapsed();
        Ok(())
    }

    fn probabilities(&self) -> Option<&[f64]> {
        (self.kind == Kind::Probabilities).then_some(&self.numbers)
    }
}

fn header(mut names: Vec<String>, scorer: &Scorer<'_>) -> String {
    let (model, width) = (scorer.model, scorer.width);
    names.push("prediction".to_owned());
    let (prefix, subjects) = match scorer.kind {
        Kind::Probabilities => ("probability", models::class_names(model)),
        Kind::PairScores => ("score", models::pair_names(model)),
        _ if width == model.classes().len() => ("score", models::class_names(model)),
        _ => ("score", (1..=width).map(|number| number.to_string()).collect()),
    };
    match width {
        1 => names.push(prefix.to_owned()),
        _ => names.extend(subjects.iter().take(width).map(|name| format!("{prefix} {name}"))),
    }
    names.iter().map(|name| csv_cell(name)).collect::<Vec<_>>().join(",")
}

/// What a line holds.
struct Format {
    separator: &'static str,
    /// The number of cells that are copied from the row.
    kept: usize,
    has_label: bool,
    /// Each class as it is written.
    classes: Vec<String>,
    /// What stands for the results of a skipped row.
    absent: String,
}

impl Format {
    fn new(scorer: &Scorer<'_>, is_csv: bool, kept: usize) -> Self {
        let (separator, has_label) = (if is_csv { "," } else { " " }, is_csv || scorer.width == 0);
        let escape = if is_csv { csv_cell } else { printable };
        let classes =
            models::class_names(scorer.model).iter().map(|name| escape(name).into()).collect();
        let absent = vec!["NA"; usize::from(has_label) + scorer.width].join(separator);
        Self { separator, kept, has_label, classes, absent }
    }
}

/// Writes a batch's lines in order, skipped rows among them.
struct Lines<'a> {
    format: &'a Format,
    batch: &'a Batch,
    /// The next line's row in the batch, and the skipped rows before it.
    next: usize,
    skipped: usize,
}

impl Lines<'_> {
    fn write(&mut self, out: &mut dyn Write, scorer: &Scorer<'_>, rows: usize) -> io::Result<()> {
        let format = self.format;
        for row in 0..rows {
            self.write_skipped(out)?;
            self.start_line(out)?;
            if format.has_label {
                let label = scorer.labels[row];
                match models::class_position(scorer.model.classes(), label) {
                    Some(class) => out.write_all(format.classes[class].as_bytes())?,
                    None => out.write_all(exact_text(label).as_bytes())?,
                }
            }
            for (at, &number) in
                scorer.numbers[row * scorer.width..][..scorer.width].iter().enumerate()
            {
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
