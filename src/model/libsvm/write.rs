//! The writer of LIBSVM's model file.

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
        let mut line = Vec::new();
        for (row, coefficients) in self.coefficients.outer_iter().enumerate() {
            line.clear();
            for &coefficient in coefficients {
                Digits::FULL.push(coefficient, &mut line);
                line.push(b' ');
            }
            let (indices, values) = self.vectors.row(row);
            for (&index, &value) in indices.iter().zip(values) {
                Digits::Exact.push_pair(index, value, &mut line);
            }
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(())
    }

    fn write_header(&self, out: &mut dyn Write) -> io::Result<()> {
        let Formula { kind, degree, gamma, coef0 } = self.kernel;
        let Probability { a, b, marks } = &self.probability;
        let machine = MACHINES.iter().find(|known| known.0 == self.machine);
        let reals = |values: &[f64]| joined(values.iter().map(|&value| Digits::FULL.text(value)));
        let classifies = self.machine.is_classifier();
        for (key, values) in [
            ("svm_type", machine.map(|known| joined([known.1]))),
            ("kernel_type", Some(joined([KERNELS[kind as usize].1]))),
            ("degree", kind.has_degree().then(|| joined([degree]))),
            ("gamma", kind.has_gamma().then(|| reals(&[gamma]))),
            ("coef0", kind.has_coef0().then(|| reals(&[coef0]))),
            ("nr_class", Some(joined([self.nr_class()]))),
            ("total_sv", Some(joined([self.vectors.len()]))),
            ("rho", Some(reals(&self.rho))),
            ("label", classifies.then(|| joined(&self.labels))),
            ("probA", a.as_deref().map(reals)),
            ("probB", b.as_deref().map(reals)),
            ("prob_density_marks", marks.as_deref().map(reals)),
            ("nr_sv", classifies.then(|| joined(&self.counts))),
        ] {
            values.map_or(Ok(()), |values| writeln!(out, "{key}{values}"))?;
        }
        writeln!(out, "SV")
    }
}

/// Each value after a space.
fn joined(values: impl IntoIterator<Item: std::fmt::Display>) -> String {
    values.into_iter().map(|value| format!(" {value}")).collect()
}
