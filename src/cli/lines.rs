//! Predictions as lines of text or of CSV, one for each row of the file that they are about.

use std::io::{self, Write};

use ndarray::ArrayView2;

use crate::Output;
use crate::cli::console::printable;
use crate::cli::output::csv_cell;
use crate::internal::{Classes, exact_text, pairs};

/// What a line holds: cells that are copied from the row, predicted labels, and the numbers of an output.
pub struct LineFormat<'a> {
    pub is_csv: bool,
    pub kept_names: Vec<String>,
    /// The labels that come first in a row of results. Only CSV shows them beside other numbers.
    pub labels: usize,
    /// What the other numbers are, and how many.
    pub kind: Output,
    pub width: usize,
    pub classes: &'a Classes,
    pub targets: &'a [String],
}

impl LineFormat<'_> {
    /// The first line, if the format has one.
    pub fn header(&self) -> Option<String> {
        let (Self { classes, targets, width, .. }, mut names) = (self, self.kept_names.clone());
        let titled = |prefix: &str, subjects: &[String]| match subjects {
            [] | [_] => vec![prefix.to_owned()],
            _ => subjects.iter().map(|subject| format!("{prefix} {subject}")).collect(),
        };
        let class_names = Vec::from_iter((0..classes.len()).map(|class| classes.name(class)));
        let numbers = Vec::from_iter((1..=*width).map(|number| number.to_string()));
        let pair = |(first, second): (usize, usize)| {
            format!("{} vs {}", class_names[first], class_names[second])
        };
        names.extend(titled("prediction", targets).into_iter().take(self.labels));
        names.extend(match self.kind {
            Output::Labels => Vec::new(),
            Output::Probabilities => titled("probability", &class_names),
            Output::PairScores => titled("score", &Vec::from_iter(pairs(classes.len()).map(pair))),
            Output::Projections => titled("component", &numbers),
            Output::Densities => titled("density", &numbers),
            Output::LogDensities => titled("log density", &numbers),
            Output::Intervals => titled("lower", targets)
                .into_iter()
                .zip(titled("upper", targets))
                .flat_map(<[_; 2]>::from)
                .collect(),
            _ if !targets.is_empty() => titled("score", targets),
            _ if *width == classes.len() => titled("score", &class_names),
            _ => titled("score", &numbers),
        });
        self.is_csv.then(|| Vec::from_iter(names.iter().map(|name| csv_cell(name))).join(","))
    }

    /// A writer of the lines of some rows. Those at the `skipped` positions have no results, and `kept` has the
    /// cells to copy from every row.
    pub fn writer<'w>(&'w self, skipped: &'w [usize], kept: &'w [String]) -> LineWriter<'w> {
        let escape = if self.is_csv { csv_cell } else { printable };
        let classes =
            (0..self.classes.len()).map(|class| escape(&self.classes.name(class)).into()).collect();
        LineWriter { format: self, classes, skipped, kept, next: 0 }
    }

    /// The columns of a row of results that are written.
    fn shown(&self) -> std::ops::Range<usize> {
        (if self.is_csv || self.width == 0 { 0 } else { self.labels })..self.labels + self.width
    }
}

/// Writes some rows' lines in order, skipped rows among them.
pub struct LineWriter<'a> {
    format: &'a LineFormat<'a>,
    /// Each class as it is written.
    classes: Vec<String>,
    /// Those that are still to come.
    skipped: &'a [usize],
    kept: &'a [String],
    /// The next line's position.
    next: usize,
}

impl LineWriter<'_> {
    /// Writes a line for each row of `results`, in which NaN is a value that is not available.
    pub fn write(&mut self, out: &mut dyn Write, results: ArrayView2<'_, f64>) -> io::Result<()> {
        for row in results.outer_iter() {
            self.write_skipped(out)?;
            self.write_line(out, |column| row[column])?;
        }
        Ok(())
    }

    /// Writes the lines of any skipped rows that come next.
    pub fn write_skipped(&mut self, out: &mut dyn Write) -> io::Result<()> {
        while self.skipped.first() == Some(&self.next) {
            self.skipped = &self.skipped[1..];
            self.write_line(out, |_| f64::NAN)?;
        }
        Ok(())
    }

    fn write_line(&mut self, out: &mut dyn Write, value: impl Fn(usize) -> f64) -> io::Result<()> {
        let (format, kept) = (self.format, self.format.kept_names.len());
        self.kept[self.next * kept..][..kept]
            .iter()
            .try_for_each(|cell| write!(out, "{},", csv_cell(cell)))?;
        self.next += 1;
        for column in format.shown() {
            let value = value(column);
            match format.classes.position(value).filter(|_| column < format.labels) {
                Some(class) => out.write_all(self.classes[class].as_bytes())?,
                None if value.is_nan() => out.write_all(b"NA")?,
                None => out.write_all(exact_text(value).as_bytes())?,
            }
            let is_last = column + 1 == format.shown().end;
            out.write_all(if is_last {
                b"\n"
            } else if format.is_csv {
                b","
            } else {
                b" "
            })?;
        }
        Ok(())
    }
}
