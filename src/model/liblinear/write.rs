//! The writer of LIBLINEAR's model file.

use std::io::{self, Write};
use std::path::Path;

use super::{LiblinearModel, SOLVERS};
use crate::base::output::OutputFile;
use crate::model::libsvm::Digits;
use crate::{Error, Machine, Result};

impl LiblinearModel {
    /// Saves the model. If that fails, an earlier file of that name stays whole.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut file = OutputFile::create(path)?;
        self.write(&mut file).map_err(Error::io(path))?;
        file.commit()
    }

    /// Writes the model's file, from which every number reads back exactly.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { machine, labels, weights, intercepts } = self;
        let solver = SOLVERS.iter().find(|known| known.0 == *machine).map_or("", |known| known.1);
        writeln!(out, "solver_type {solver}")?;
        writeln!(out, "nr_class {}", if labels.is_empty() { 2 } else { labels.len() })?;
        if !labels.is_empty() {
            writeln!(out, "label {}", Vec::from_iter(labels.iter().map(i32::to_string)).join(" "))?;
        }
        let has_rho = *machine == Machine::OneClass;
        let has_bias = !has_rho && intercepts.iter().any(|&intercept| intercept != 0.0);
        writeln!(out, "nr_feature {}\nbias {}", weights.width(), if has_bias { 1 } else { -1 })?;
        if has_rho {
            writeln!(out, "rho {}", Digits::FULL.text(0.0 - intercepts[0]))?;
        }
        writeln!(out, "w")?;

        let mut rows = Vec::from_iter((0..weights.len()).map(|function| {
            let (columns, values) = weights.row(function);
            columns.iter().zip(values).peekable()
        }));
        let mut text = Vec::new();
        for feature in 0..weights.width() + usize::from(has_bias) {
            text.clear();
            for (row, intercept) in rows.iter_mut().zip(intercepts) {
                let other = if feature == weights.width() { *intercept } else { 0.0 };
                let stored = row.next_if(|&(&column, _)| column as usize == feature);
                Digits::FULL.push(stored.map_or(other, |(_, &weight)| weight), &mut text);
                text.push(b' ');
            }
            text.push(b'\n');
            out.write_all(&text)?;
        }
        Ok(())
    }
}
