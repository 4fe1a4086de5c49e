//! A data file in batches, with its columns as a model knows them. Memory does not grow with the file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use crate::internal::files::{Labels, SparseReader, TableBatches, TextFile};
use crate::internal::{Schema, TableSchema, exact_text};
use crate::{Data, Error, Model, Result};
use clap::{Arg, ArgMatches};

pub use crate::internal::files::TableBatch as Batch;

use crate::cli::flags::{self, choice, misuse};
use crate::cli::reading::{self, DataFile, FILES, TABLES};
use crate::cli::{console, models};

/// The flags that [`Batches`] honours.
pub fn flags() -> impl Iterator<Item = Arg> {
    let unseen = "What a level that training never saw is: an error, a skipped row, or none of the levels [default: error]";
    let first_index = "The index of the first column in LIBSVM's format [default: as in training]";
    reading::flags().chain([
        choice("unseen", &["error", "skip", "zeros"], unseen).help_heading(TABLES),
        choice("first-index", &["0", "1"], first_index).help_heading(FILES),
    ])
}

pub struct Batches {
    source: BatchReader,
    /// The label of each class name, if the classes have names that the source does not know.
    classes: Option<HashMap<String, f64>>,
}

enum BatchReader {
    Sparse { reader: SparseReader, first_index: u32, has_warned: bool },
    Gram { reader: SparseReader, serials: Vec<u32> },
    Table(Box<TableBatches>),
}

impl Batches {
    pub fn for_model(path: &Path, arguments: &ArgMatches, model: &Model) -> Result<Self> {
        let names = model.class_names().map(|names| names.iter().cloned());
        let classes = names.map(|names| names.zip(model.classes().iter().copied()).collect());
        let is_gram = reading::is_gram(&model.kernel().to_string());
        let mut batches =
            Self::open(path, arguments, model.schema(), model.columns(), classes, is_gram)?;
        if let BatchReader::Table(table) = &mut batches.source
            && models::ignores_labels(model)
        {
            table.gather_classes();
        }
        Ok(batches)
    }

    /// Opens `path` to be read like the rows that had this `schema` and these `columns`.
    pub fn open(
        path: &Path,
        arguments: &ArgMatches,
        schema: &Schema,
        columns: usize,
        classes: Option<HashMap<String, f64>>,
        is_gram: bool,
    ) -> Result<Self> {
        let given_index =
            flags::text(arguments, "first-index").map(|index| u32::from(index == "1"));
        let input = match DataFile::open(path, arguments)? {
            DataFile::Sparse(input) if !(is_gram && given_index.is_some()) => input,
            DataFile::Table(input, options) if given_index.is_none() => {
                let schema = match schema {
                    Schema::Table(table) => Cow::Borrowed(table),
                    _ => Cow::Owned(TableSchema::unnamed(columns)?),
                };
                let path = input.path().display().to_string();
                let batches = TableBatches::open(input, &options, &schema, classes)?;
                console::say(format!("{path}: {}", batches.describe()));
                return Ok(Self { source: BatchReader::Table(Box::new(batches)), classes: None });
            }
            _ => return misuse("--first-index is only for features in LIBSVM's format"),
        };
        if matches!(schema, Schema::Table(table) if table.features.iter().any(|f| !f.levels.is_empty()))
        {
            let path = input.path().display();
            return Err(Error::InvalidData(format!(
                "{path} is in LIBSVM's format, but the model has text columns and needs a table"
            )));
        }
        let reader = SparseReader::new(input)
            .with_costs()
            .labels(Labels::Optional)
            .threads(flags::threads(arguments)?);
        let trained_index =
            if let Schema::Sparse { first_index } = schema { *first_index } else { 1 };
        let source = match schema {
            Schema::Gram { serials } => BatchReader::Gram { reader, serials: serials.clone() },
            _ if is_gram => BatchReader::Gram { reader, serials: (1..=columns as u32).collect() },
            _ => {
                let first_index = given_index.unwrap_or(trained_index);
                BatchReader::Sparse { reader, first_index, has_warned: false }
            }
        };
        Ok(Self { source, classes })
    }

    pub fn input(&self) -> &TextFile {
        match &self.source {
            BatchReader::Sparse { reader, .. } | BatchReader::Gram { reader, .. } => reader.input(),
            BatchReader::Table(batches) => batches.input(),
        }
    }

    /// The names of the columns that `--keep` asked for.
    pub fn kept_names(&self) -> Vec<String> {
        if let BatchReader::Table(batches) = &self.source {
            batches.kept_names()
        } else {
            Vec::new()
        }
    }

    /// What the file calls `label`.
    pub fn label_name(&self, label: f64) -> String {
        let classes = match &self.source {
            BatchReader::Table(batches) => batches.classes(),
            _ => self.classes.as_ref(),
        };
        let named = classes.into_iter().flatten().find(|class| *class.1 == label);
        named.map_or_else(|| exact_text(label), |class| class.0.clone())
    }

    pub fn read(&mut self) -> Result<Option<Batch>> {
        let plain = |(data, mut labels): (_, Vec<f64>)| {
            if let Some(classes) = &self.classes {
                for label in labels.iter_mut().filter(|label| !label.is_nan()) {
                    *label = classes.get(&exact_text(*label)).map_or(f64::INFINITY, |&own| own);
                }
            }
            Batch { data, labels, skipped: Vec::new(), kept: Vec::new() }
        };
        match &mut self.source {
            BatchReader::Table(batches) => batches.read_batch(),
            BatchReader::Gram { reader, serials } => {
                Ok(reader.read_gram_batch(serials)?.map(plain))
            }
            BatchReader::Sparse { reader, first_index, has_warned } => {
                let Some(batch) = reader.read_batch(*first_index)? else { return Ok(None) };
                if batch.has_index_below_first && !std::mem::replace(has_warned, true) {
                    console::warn(format!(
                        "{} uses index 0, which the model has no column for; if all its indices count from 0, give --first-index 0",
                        reader.input().path().display()
                    ));
                }
                Ok(Some(plain((Data::open_ended(batch.rows)?, batch.labels))))
            }
        }
    }
}

/// `data` in parts, each small enough that `width` numbers for each of its rows take little memory.
pub fn parts<'a>(
    data: &'a Data<'static>,
    width: usize,
) -> impl Iterator<Item = Result<(Range<usize>, Cow<'a, Data<'static>>)>> {
    const NUMBERS: usize = 1 << 22;
    let (rows, step) = (data.rows(), (NUMBERS / width.max(1)).max(1));
    (0..rows).step_by(step).map(move |start| {
        let span = start..rows.min(start + step);
        if span.len() == rows {
            return Ok((span, Cow::Borrowed(data)));
        }
        Ok((span.clone(), Cow::Owned(data.select(&span.collect::<Vec<_>>())?)))
    })
}
