//! The writer of LIBSVM's model file.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use super::{Digits, Formula, KERNELS, LibsvmModel, MACHINES, Probability};
use crate::base::output::OutputFile;
use crate::{Error, Result};

impl LibsvmModel {
    /// Saves the model. If that fails, an earlier file of that name stays whole.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut file = OutputFile::create(path)?;
        self.write(&mut file).map_err(Error::io(path))?;
        file.commit()
    }

    /// Writes the model's file, from which every number reads back exactly.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_header(out)?;
        let mut text = Vec::new();
        for (row, coefficients) in self.coefficients.outer_iter().enumerate() {
            let (indices, values) = self.vectors.row(row);
            text.clear();
            text.try_reserve((coefficients.len() + indices.len()) * Digits::LONGEST_PAIR + 1)?;
            for &coefficient in coefficients {
                Digits::FULL.push(coefficient, &mut text);
                text.push(b' ');
            }
            for (&index, &value) in indices.iter().zip(values) {
                Digits::Exact.push_pair(index, value, &mut text);
            }
            text.push(b'\n');
            out.write_all(&text)?;
        }
        Ok(())
    }

    fn write_header(&self, out: &mut dyn Write) -> io::Result<()> {
        let Formula { kind, degree, gamma, coef0 } = self.kernel;
        let Probability { a, b, marks } = &self.probability;
        let machine = MACHINES.iter().find(|known| known.0 == self.machine);
        let classifies = self.machine.is_classifier();
        line(out, "svm_type", machine.map(|known| [known.1]))?;
        line(out, "kernel_type", Some([KERNELS[kind as usize].1]))?;
        line(out, "degree", kind.has_degree().then_some([degree]))?;
        line(out, "gamma", kind.has_gamma().then_some(reals(&[gamma])))?;
        line(out, "coef0", kind.has_coef0().then_some(reals(&[coef0])))?;
        line(out, "nr_class", Some([self.nr_class()]))?;
        line(out, "total_sv", Some([self.vectors.len()]))?;
        line(out, "rho", Some(reals(&self.rho)))?;
        line(out, "label", classifies.then_some(&self.labels))?;
        line(out, "probA", a.as_deref().map(reals))?;
        line(out, "probB", b.as_deref().map(reals))?;
        line(out, "prob_density_marks", marks.as_deref().map(reals))?;
        line(out, "nr_sv", classifies.then_some(&self.counts))?;
        writeln!(out, "SV")
    }
}

/// Writes the line of this `key`, if the model has one.
fn line(
    out: &mut dyn Write,
    key: &str,
    values: Option<impl IntoIterator<Item: Display>>,
) -> io::Result<()> {
    let Some(values) = values else { return Ok(()) };
    write!(out, "{key}")?;
    values.into_iter().try_for_each(|value| write!(out, " {value}"))?;
    writeln!(out)
}

fn reals(values: &[f64]) -> impl Iterator<Item = String> {
    values.iter().map(|&value| Digits::FULL.text(value))
}
