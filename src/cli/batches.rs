//! A data file in batches, with its columns as a model knows them. Memory does not grow with the file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use crate::base::memory;
use crate::data::imputation::Imputation;
use crate::data::schema::Place;
use crate::internal::files::{LabelLists, Labels, SparseReader, StringUse, TableBatches, TextFile};
use crate::internal::{Schema, TableSchema, exact_text};
use crate::{Data, Error, Machine, Model, Result};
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

/// What the rows of a file must be like.
pub struct ExpectedRows<'a> {
    pub schema: &'a Schema,
    pub columns: usize,
    /// The label of each class name, if the classes have names.
    pub classes: Option<HashMap<String, f64>>,
    pub is_gram: bool,
    pub string_use: StringUse,
    /// What missing cells become.
    pub imputation: Imputation,
    /// The names of the labels, if each row has several.
    pub targets: &'a [String],
}

pub struct Batches {
    source: BatchReader,
    /// The label of each class name, if the classes have names that the source does not know.
    classes: Option<HashMap<String, f64>>,
    /// The first label that was none of those.
    unknown_class: Option<String>,
    /// For a model of several labels, what each is called in a list. That is NaN if it is no number.
    listed: Vec<f64>,
}

enum BatchReader {
    Sparse { reader: SparseReader, first_index: u32, has_warned: bool },
    Gram { reader: SparseReader, serials: Vec<u32> },
    Table(Box<TableBatches>, Imputation),
}

impl Batches {
    pub fn for_model(path: &Path, arguments: &ArgMatches, model: &Model) -> Result<Self> {
        let names = model.class_names().map(|names| names.iter().cloned());
        let classes = names.map(|names| names.zip(model.classes().iter().copied()).collect());
        let is_gram = reading::is_gram(&model.kernel().to_string());
        let targets = model.target_names().unwrap_or_default();
        let reading = ExpectedRows {
            schema: model.schema(),
            columns: model.columns(),
            classes,
            is_gram,
            string_use: reading::string_use(model.kernel()),
            imputation: model.parts().imputation.clone(),
            targets,
        };
        let mut batches = Self::open(path, arguments, reading)?;
        if let BatchReader::Table(table, _) = &mut batches.source
            && models::ignores_labels(model)
        {
            table.gather_classes();
        }
        Ok(batches)
    }

    /// As [`for_model`](Self::for_model), but any labels can mark the anomalies for `one-class`.
    pub fn for_judging(path: &Path, arguments: &ArgMatches, model: &Model) -> Result<Self> {
        let mut batches = Self::for_model(path, arguments, model)?;
        if let (BatchReader::Table(table, _), Machine::OneClass) =
            (&mut batches.source, model.machine())
        {
            table.gather_classes();
        }
        Ok(batches)
    }

    pub fn open(path: &Path, arguments: &ArgMatches, expected: ExpectedRows<'_>) -> Result<Self> {
        let ExpectedRows { schema, columns, classes, is_gram, string_use, imputation, targets } =
            expected;
        let given_index =
            flags::text(arguments, "first-index").map(|index| u32::from(index == "1"));
        let input = match DataFile::open(path, arguments)? {
            DataFile::Sparse(input) if !(is_gram && given_index.is_some()) => input,
            DataFile::Table(input, mut options) if given_index.is_none() => {
                options.imputes = imputation.is_on() && flags::text(arguments, "missing").is_none();
                let mut schema = match schema {
                    Schema::Table(table) => Cow::Borrowed(table),
                    _ if columns == 0 && string_use != StringUse::None => Cow::default(),
                    _ => Cow::Owned(TableSchema::unnamed(columns)?),
                };
                options.string_use = string_use;
                if string_use != StringUse::None && schema.strings.is_none() {
                    if options.strings.is_none() && !options.is_fasta {
                        return misuse(
                            "the model has no name for its column of strings, so give it with --strings",
                        );
                    }
                    schema = Cow::Owned(schema.into_owned().with_strings(Some("")));
                }
                if schema.labels.is_empty() && !targets.is_empty() {
                    let named = |name: &String| Place { name: name.clone(), position: usize::MAX };
                    schema.to_mut().labels = targets.iter().map(named).collect();
                }
                let path = input.path().display().to_string();
                let batches = TableBatches::open(input, &options, &schema, classes)?;
                console::say(format!("{path}: {}", batches.describe()));
                let source = BatchReader::Table(Box::new(batches), imputation);
                return Ok(Self { source, classes: None, unknown_class: None, listed: Vec::new() });
            }
            _ => return misuse("--first-index is only for features in LIBSVM's format"),
        };
        if matches!(schema, Schema::Table(table) if table.features.iter().any(|f| !f.levels.is_empty() && f.coding.is_none()))
        {
            let path = input.path().display();
            return Err(Error::InvalidData(format!(
                "{path} is in LIBSVM's format, but the model has text columns and needs a table"
            )));
        }
        let reader = SparseReader::new(input)
            .with_costs()
            .labels(Labels::Optional)
            .label_lists(!targets.is_empty() && !is_gram)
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
        let listed = targets.iter().map(|name| name.parse().unwrap_or(f64::NAN)).collect();
        Ok(Self { source, classes, unknown_class: None, listed })
    }

    pub fn input(&self) -> &TextFile {
        match &self.source {
            BatchReader::Sparse { reader, .. } | BatchReader::Gram { reader, .. } => reader.input(),
            BatchReader::Table(batches, _) => batches.input(),
        }
    }

    /// The names of the columns that `--keep` asked for.
    pub fn kept_names(&self) -> Vec<String> {
        if let BatchReader::Table(batches, _) = &self.source {
            batches.kept_names()
        } else {
            Vec::new()
        }
    }

    /// What the file calls `label`.
    pub fn label_name(&self, label: f64) -> String {
        let (classes, unknown) = match &self.source {
            BatchReader::Table(batches, _) => (batches.classes(), batches.unknown_class()),
            _ => (self.classes.as_ref(), self.unknown_class.as_deref()),
        };
        if let Some(name) = unknown.filter(|_| label.is_infinite()) {
            return name.to_owned();
        }
        let named = classes.into_iter().flatten().find(|class| *class.1 == label);
        named.map_or_else(|| exact_text(label), |class| class.0.clone())
    }

    /// The names that the labels so far are positions among, if the file's own were taken.
    pub fn gathered_classes(&self) -> Option<Vec<String>> {
        let BatchReader::Table(batches, _) = &self.source else { return None };
        let mut classes = Vec::from_iter(batches.classes().filter(|_| batches.gathers_classes())?);
        classes.sort_by(|a, b| a.1.total_cmp(b.1));
        Some(classes.into_iter().map(|class| class.0.clone()).collect())
    }

    /// All the rows that are left, and their labels.
    pub fn read_all(&mut self) -> Result<(Data<'static>, Vec<f64>)> {
        let Some(Batch { mut data, mut labels, .. }) = self.read()? else {
            return Err(Error::InvalidData(format!(
                "{} has no rows",
                self.input().path().display()
            )));
        };
        while let Some(next) = self.read()? {
            data.append(&memory::collect((0..next.data.rows()).map(|at| next.data.row(at)))?)?;
            memory::append(&mut labels, &next.labels)?;
        }
        Ok((data, labels))
    }

    pub fn read(&mut self) -> Result<Option<Batch>> {
        let mut plain = |data, mut labels: Vec<f64>, more: &[(usize, f64)]| {
            if !self.listed.is_empty() {
                let are_listable = self.listed.is_sorted_by(|a, b| a < b) && self.classes.is_none();
                labels = match are_listable {
                    true => LabelLists(&labels, more).indicators(&self.listed)?,
                    false => memory::filled(f64::NAN, labels.len() * self.listed.len())?,
                };
            } else if let Some(classes) = &self.classes {
                for label in labels.iter_mut().filter(|label| !label.is_nan()) {
                    let name = exact_text(*label);
                    *label = classes.get(&name).copied().unwrap_or_else(|| {
                        self.unknown_class.get_or_insert(name);
                        f64::INFINITY
                    });
                }
            }
            Ok(Batch { data, labels, skipped: Vec::new(), kept: Vec::new() })
        };
        match &mut self.source {
            BatchReader::Table(batches, imputation) => match batches.read_batch()? {
                Some(batch) if batch.data.has_missing() => {
                    Ok(Some(Batch { data: imputation.filled(&batch.data)?, ..batch }))
                }
                batch => Ok(batch),
            },
            BatchReader::Gram { reader, serials } => reader
                .read_gram_batch(serials)?
                .map(|(data, labels)| plain(data, labels, &[]))
                .transpose(),
            BatchReader::Sparse { reader, first_index, has_warned } => {
                let Some(batch) = reader.read_batch(*first_index)? else { return Ok(None) };
                if batch.has_index_below_first && !std::mem::replace(has_warned, true) {
                    console::warn(format!(
                        "{} uses index 0, which the model has no column for; if all its indices count from 0, give --first-index 0",
                        reader.input().path().display()
                    ));
                }
                plain(Data::open_ended(batch.rows)?, batch.labels, &batch.more_labels).map(Some)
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
