//! `mercer kernel`

use std::io::{self, Write};
use std::path::PathBuf;

use crate::internal::exact_text;
use crate::{Data, Kernel, Result};
use clap::{ArgMatches, Command, value_parser};
use ndarray::{Array2, ArrayView1};
use serde_json::json;

use crate::cli::batches::{self, Batches, ExpectedRows};
use crate::cli::flags::{self, misuse, switch, valued};
use crate::cli::output::{self, Destination};
use crate::cli::training_set::{self, TrainingSet};
use crate::cli::{console, reading};

pub fn command() -> Command {
    let kernel =
        "A name, or an expression with its parameters, such as 'rbf(gamma=2)' [default: rbf]";
    let against = valued("against", "FILE", "The training rows, if DATA has test rows");
    let check = "Say instead whether the kernel meets Mercer's condition on a sample of the rows";
    Command::new("kernel")
        .about("Writes a kernel's Gram matrix, or checks that the kernel is valid")
        .arg(flags::file(
            "DATA",
            "A table, FASTA, or a file in LIBSVM's format; - is standard input",
        ))
        .arg(flags::out("FILE", "Where to write [default: standard output]"))
        .arg(valued("kernel", "KERNEL", kernel))
        .arg(against.value_parser(value_parser!(PathBuf)))
        .arg(switch("plain", "Write only the values, with no labels or indices"))
        .arg(switch("distances", "Write distances in feature space instead, as bare numbers"))
        .arg(switch("check", check).conflicts_with_all(["against", "plain", "distances", "out"]))
        .arg(flags::json().requires("check"))
        .args(reading::flags())
        .arg(training_set::categorical())
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let kernel: Kernel = flags::text(arguments, "kernel").unwrap_or("rbf").parse()?;
    let (path, against) =
        (flags::path(arguments, "DATA"), flags::optional_path(arguments, "against"));
    let is_gram = reading::is_gram(&kernel.to_string());
    let output = Destination::open(arguments)?;
    let set = TrainingSet::read_rows(against.unwrap_or(path), arguments, None, is_gram)?;
    if arguments.get_flag("check") {
        return check(&kernel, &set.data, arguments.get_flag("json"));
    }
    let is_plain = arguments.get_flag("plain") || arguments.get_flag("distances");
    let measure = if arguments.get_flag("distances") { Kernel::distances } else { Kernel::gram };
    let mut writer =
        MatrixWriter { kernel, measure, columns: &set.data, is_plain, rows: 0, output };
    if let Some(names) = set.class_names.as_ref().filter(|_| !is_plain) {
        let classes: Vec<_> =
            names.iter().enumerate().map(|(at, name)| format!("{at} for {name}")).collect();
        console::say(format!("the labels are {}", classes.join(", ")));
    }
    if against.is_none() {
        writer.write(&set.data, set.labels.as_deref().unwrap_or_default())?;
    } else {
        let classes = set
            .class_names
            .as_ref()
            .map(|names| names.iter().cloned().zip((0..).map(f64::from)).collect());
        let (schema, columns, imputation) = (&set.schema, set.data.columns(), Default::default());
        let string_use = reading::string_use(&writer.kernel);
        let expected = ExpectedRows {
            schema,
            columns,
            classes,
            is_gram,
            string_use,
            imputation,
            targets: &[],
        };
        let mut batches = Batches::open(path, arguments, expected)?;
        while let Some(batch) = batches.read()? {
            if !batch.skipped.is_empty() {
                return misuse(
                    "a Gram matrix has no way to mark the test rows that --missing would skip",
                );
            }
            writer.write(&batch.data, &batch.labels)?;
        }
    }
    writer.output.finish()
}

fn check(kernel: &Kernel, data: &Data<'_>, is_json: bool) -> Result<()> {
    let check = kernel.check(data)?;
    if !is_json {
        return Destination::standard().write(|out| writeln!(out, "{check}"));
    }
    output::print_json(&json!({
        "valid": check.is_valid(),
        "rows": check.rows,
        "asymmetry": check.asymmetry,
        "smallest_eigenvalue": check.smallest_eigenvalue,
        "largest_eigenvalue": check.largest_eigenvalue,
    }))
}

struct MatrixWriter<'a> {
    kernel: Kernel,
    measure: fn(&Kernel, &Data<'_>, &Data<'_>) -> Result<Array2<f64>>,
    columns: &'a Data<'static>,
    is_plain: bool,
    /// The rows written so far.
    rows: usize,
    output: Destination,
}

impl MatrixWriter<'_> {
    fn write(&mut self, data: &Data<'static>, labels: &[f64]) -> Result<()> {
        for part in batches::parts(data, self.columns.rows()) {
            let (rows, data) = part?;
            let matrix = (self.measure)(&self.kernel, &data, self.columns)?;
            self.output.write(|out| {
                rows.zip(matrix.outer_iter()).try_for_each(|(row, values)| {
                    self.rows += 1;
                    match self.is_plain {
                        true => write_plain(out, values),
                        false => write_precomputed(out, labels.get(row), self.rows, values),
                    }
                })
            })?;
        }
        Ok(())
    }
}

fn write_plain(out: &mut dyn Write, values: ArrayView1<'_, f64>) -> io::Result<()> {
    writeln!(out, "{}", values.iter().map(|&value| exact_text(value)).collect::<Vec<_>>().join(" "))
}

fn write_precomputed(
    out: &mut dyn Write,
    label: Option<&f64>,
    serial: usize,
    values: ArrayView1<'_, f64>,
) -> io::Result<()> {
    match label {
        // No class name has the position −1.
        Some(&f64::INFINITY) => write!(out, "-1 ")?,
        Some(&label) if !label.is_nan() => write!(out, "{} ", exact_text(label))?,
        _ => {}
    }
    write!(out, "0:{serial}")?;
    (1..)
        .zip(values)
        .try_for_each(|(index, &value)| write!(out, " {index}:{}", exact_text(value)))?;
    writeln!(out)
}
