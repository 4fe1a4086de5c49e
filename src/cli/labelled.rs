//! A whole file of labelled rows, with its columns and classes as a model knows them.

use clap::ArgMatches;

use crate::base::memory;
use crate::cli::batches::Batches;
use crate::cli::{console, flags};
use crate::{Data, Error, Examples, Machine, Model, Result, Validation};

pub struct LabelledFile {
    data: Data<'static>,
    /// None if no row has one. Only anomalies can be judged then.
    labels: Option<Vec<f64>>,
    /// For a model that has no classes of its own.
    class_names: Option<Vec<String>>,
    target_names: Option<Vec<String>>,
}

impl LabelledFile {
    /// Reads `DATA`, less the rows that have no label.
    pub fn read(arguments: &ArgMatches, model: &Model) -> Result<Self> {
        let mut batches = Batches::for_judging(flags::path(arguments, "DATA"), arguments, model)?;
        let (data, labels) = batches.read_all()?;
        let (class_names, target_names) =
            (batches.gathered_classes(), model.target_names().map(<[_]>::to_vec));
        let by_row = labels.chunks(target_names.as_ref().map_or(1, Vec::len));
        let is_labelled =
            |(_, labels): &(usize, &[f64])| !labels.iter().any(|label| label.is_nan());
        let labelled = memory::collect(by_row.enumerate().filter(is_labelled))?;
        if labelled.is_empty() {
            if !matches!(model.machine(), Machine::OneClass | Machine::Density) {
                let path = batches.input().path().display();
                return Err(Error::InvalidData(format!(
                    "{path}: no row has a label; in a table, name their column with --label"
                )));
            }
            return Ok(Self { data, labels: None, class_names: None, target_names });
        }
        let mut labels = memory::collect(labelled.iter().flat_map(|row| row.1).copied())?;
        let classes = &model.parts().classes;
        let mut unknown = labels
            .iter_mut()
            .filter(|label| classes.len() > 0 && classes.position(**label).is_none())
            .peekable();
        if let Some(example) = unknown.peek().map(|label| batches.label_name(**label)) {
            // Any number that is no class counts as wrong.
            let count = unknown.map(|label| *label = classes.labels[0].next_down()).count();
            console::warn(classes.explain_unknown(count, &example));
        }
        let rows = memory::collect(labelled.iter().map(|row| row.0))?;
        let data = if rows.len() == data.rows() { data } else { data.select(&rows)? };
        Ok(Self { data, labels: Some(labels), class_names, target_names })
    }

    pub fn rows(&self) -> usize {
        self.data.rows()
    }

    pub fn examples(&self) -> Examples<'_> {
        Examples {
            labels: self.labels.as_deref(),
            class_names: self.class_names.as_deref(),
            target_names: self.target_names.as_deref(),
            ..Examples::unlabelled(&self.data)
        }
    }

    /// How `model` does on these rows.
    pub fn validate(&self, model: &Model, arguments: &ArgMatches) -> Result<Validation> {
        model.validate_observed(self.examples(), flags::threads(arguments)?, None)
    }
}
