//! A whole data file in memory, with its labels, weights and groups.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::base::memory;
use crate::base::options;
use crate::data::statistics::Statistics;
use crate::internal::Schema;
use crate::internal::files::{
    Labels, RowShare, SparseReader, TableFile, TableOptions, TextFile, fault, multiply_weights,
    quoted, text_or_advice,
};
use crate::{Data, Error, Examples, Machine, Params, Result};
use clap::{Arg, ArgMatches, value_parser};

use crate::cli::console::{self, count, listed, printable};
use crate::cli::flags::{self, valued};
use crate::cli::reading::{self, DataFile, FILES, TABLES};

/// The flags that [`TrainingSet::read`] honours.
pub fn flags() -> impl Iterator<Item = Arg> {
    let file = |name, column, help| {
        let flag = valued(name, "FILE", help).value_parser(value_parser!(PathBuf));
        flag.conflicts_with(column).help_heading(FILES)
    };
    reading::flags().chain([
        categorical(),
        valued("weight", "COLUMN", "The sample weights").help_heading(TABLES),
        valued("group", "COLUMN", "Rows of one group always share a fold").help_heading(TABLES),
        file("weights", "weight", "The sample weights, one a line"),
        file("groups", "group", "The rows' groups, one a line"),
    ])
}

pub fn categorical() -> Arg {
    let help = "Columns to read as text, even where they look like numbers";
    reading::repeated("categorical", "COLUMNS", help).help_heading(TABLES)
}

pub struct TrainingSet {
    /// This rank's share of the rows, if they are split. The other fields are about all of them.
    pub data: Data<'static>,
    pub rows: usize,
    pub labels: Option<Vec<f64>>,
    pub class_names: Option<Vec<String>>,
    pub weights: Option<Vec<f64>>,
    pub groups: Option<Vec<i64>>,
    pub schema: Schema,
    /// The rows that had a missing value.
    pub skipped: usize,
}

impl TrainingSet {
    /// Reads `path` as the machine and kernel of `params` need it.
    pub fn read(path: &Path, arguments: &ArgMatches, params: &Params) -> Result<Self> {
        Self::read_share(path, arguments, params, RowShare::ALL)
    }

    /// As [`read`](Self::read), and keeps only a `share` of the rows.
    pub fn read_share(
        path: &Path,
        arguments: &ArgMatches,
        params: &Params,
        share: RowShare,
    ) -> Result<Self> {
        let is_gram = params.option("kernel").is_some_and(reading::is_gram);
        if is_gram && share != RowShare::ALL {
            return flags::misuse("a precomputed kernel cannot be split among ranks");
        }
        let mut set = Self::read_with(path, arguments, Some(params.machine()), is_gram, share)?;
        if let Schema::Table(table) = &set.schema
            && params.settings.is_set(options::UNSCALED)
        {
            let (titles, spared) = (table.titles(), params.settings.get(options::UNSCALED));
            let spared = Vec::from_iter(spared.iter().filter_map(|&at| titles.get(at as usize)));
            if !spared.is_empty() {
                console::say(format!(
                    "unscaled: {}",
                    listed(spared.iter().map(|title| printable(title).into_owned()))
                ));
            }
        }
        let encoding = flags::text(arguments, "encoding");
        if let Some(path) = flags::optional_path(arguments, "weights") {
            let given = set.read_column(TextFile::open(path, encoding)?, |line| {
                let weight = line.parse().ok().filter(|&w: &f64| w.is_finite() && w >= 0.0);
                weight.ok_or("is not a weight: a finite number, 0 or more")
            })?;
            multiply_weights(&mut set.weights, Some(given));
        }
        if let Some(path) = flags::optional_path(arguments, "groups") {
            let mut numbers = HashMap::new();
            set.groups = Some(set.read_column(TextFile::open(path, encoding)?, |line| {
                let next = numbers.len() as i64;
                Ok(*numbers.entry(line.to_owned()).or_insert(next))
            })?);
        }
        Ok(set)
    }

    /// Reads `path` for `machine`, or with `None`, with any labels that it has.
    pub fn read_rows(
        path: &Path,
        arguments: &ArgMatches,
        machine: Option<Machine>,
        is_gram: bool,
    ) -> Result<Self> {
        Self::read_with(path, arguments, machine, is_gram, RowShare::ALL)
    }

    fn read_with(
        path: &Path,
        arguments: &ArgMatches,
        machine: Option<Machine>,
        is_gram: bool,
        share: RowShare,
    ) -> Result<Self> {
        let input = match DataFile::open(path, arguments)? {
            DataFile::Table(input, options) => {
                return Self::read_table(input, &TableOptions { share, ..*options }, machine);
            }
            DataFile::Sparse(input) => input,
        };
        let is_supervised = machine.is_some_and(Machine::is_supervised);
        let labels = if is_supervised { Labels::Required } else { Labels::Optional };
        let reader = SparseReader::new(input)
            .with_costs()
            .labels(labels)
            .threads(flags::threads(arguments)?);
        let (data, labels, weights, schema) = if is_gram {
            let file = reader.read_gram()?;
            (file.data, file.labels, file.weights, Schema::Gram { serials: file.serials })
        } else {
            let file = reader.share(share).read_all(1)?;
            (file.data, file.labels, file.weights, Schema::Sparse { first_index: file.first_index })
        };
        let rows = labels.len();
        let labels = Some(labels).filter(|_| is_supervised || machine.is_none());
        Ok(Self {
            data,
            rows,
            labels,
            class_names: None,
            weights,
            groups: None,
            schema,
            skipped: 0,
        })
    }

    fn read_table(
        input: TextFile,
        options: &TableOptions,
        machine: Option<Machine>,
    ) -> Result<Self> {
        let path = input.path().display().to_string();
        let TableFile {
            rows,
            data,
            labels,
            class_names,
            weights,
            groups,
            schema,
            description,
            warnings,
        } = TableFile::read(input, options, machine)?;
        console::say(format!("{path}: {}; {description}", count(rows, "row")));
        warnings.iter().for_each(|warning| console::warn(format!("{path}: {warning}")));
        let skipped = schema.skipped.len();
        if skipped > 0 {
            console::say(format!("{path}: skipped {} with a missing value", count(skipped, "row")));
        }
        let schema = Schema::Table(schema);
        Ok(Self { data, rows, labels, class_names, weights, groups, schema, skipped })
    }

    /// Reads a file with a line for each row of the data, skipped or not.
    pub fn read_column<T>(
        &self,
        mut input: TextFile,
        mut parse: impl FnMut(&str) -> Result<T, &'static str>,
    ) -> Result<Vec<T>> {
        let skipped =
            if let Schema::Table(table) = &self.schema { &table.skipped[..] } else { &[] };
        let (path, rows) = (input.path().to_owned(), self.rows + skipped.len());
        let (mut values, mut found) = (memory::with_capacity(self.rows)?, 0);
        while let (number, Some(line)) =
            (input.line(), input.read_line_as(text_or_advice)?.map(str::trim))
        {
            if line.is_empty() || line.starts_with("# ") {
                continue;
            }
            if found < rows && skipped.binary_search(&found).is_err() {
                let refuse =
                    |cause| fault(&path, number, format!("{} {cause}", quoted(line.as_bytes())));
                values.push(parse(line).map_err(refuse)?);
            }
            found += 1;
        }
        if found != rows {
            let (path, found) = (path.display(), count(found, "value"));
            return Err(Error::InvalidData(format!("{path}: {found} for {}", count(rows, "row"))));
        }
        Ok(values)
    }

    /// Warns if one of a table's columns drowns out the others, and no flag has settled the scaling.
    pub fn doubt_scale(&self, params: &Params) -> Result<()> {
        let Schema::Table(table) = &self.schema else { return Ok(()) };
        let is_gram = params.option("kernel").is_some_and(reading::is_gram);
        if params.settings.is_set(options::SCALE) || is_gram || self.data.columns() < 2 {
            return Ok(());
        }
        let sample = Vec::from_iter((0..self.data.rows()).step_by(1 + self.data.rows() / 10_000));
        let Statistics { columns, slots, .. } = Statistics::of(&self.data, &sample, None)?;
        let total: f64 = columns.iter().map(|column| column.variance).sum();
        if let Some(slot) = columns.iter().position(|column| column.variance > 0.99 * total) {
            console::warn(format!(
                "column {} has over 99% of the variance, so the others hardly count; give --scale standard, or use `mercer tune`",
                quoted(table.titles()[slots.column(slot)].as_bytes())
            ));
        }
        Ok(())
    }

    pub fn examples(&self) -> Examples<'_> {
        let mut examples = match &self.labels {
            Some(labels) => Examples::labelled(&self.data, labels),
            None => Examples::unlabelled(&self.data),
        };
        if let Some(names) = &self.class_names {
            examples = examples.class_names(names);
        }
        if let Some(weights) = &self.weights {
            examples = examples.weights(weights);
        }
        if let Some(groups) = &self.groups {
            examples = examples.groups(groups);
        }
        Examples { rows: self.rows, ..examples }
    }
}
