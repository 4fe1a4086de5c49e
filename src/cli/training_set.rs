//! A whole data file in memory, with its labels, weights and groups.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::base::memory;
use crate::base::options::{self, Impute};
use crate::data::imputation::Imputation;
use crate::data::schema::is_missing_word;
use crate::data::statistics::Statistics;
use crate::data::table::level_of;
use crate::internal::files::{
    LabelLists, Labels, RowShare, SparseReader, TableFile, TableOptions, TextFile, fault,
    multiply_weights, quoted, text_or_advice,
};
use crate::internal::{Schema, exact_text};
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
        file("labels-from", "label", "The labels, one a line, as for sequences in FASTA"),
        file("weights-from", "weight", "The sample weights, one a line").alias("weights"),
        file("groups-from", "group", "The rows' groups, one a line").alias("groups"),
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
    /// If each row has several labels.
    pub target_names: Option<Vec<String>>,
    /// The cells that `--keep` asked for, row by row, and the names of their columns.
    pub kept: Vec<String>,
    pub kept_names: Vec<String>,
    pub weights: Option<Vec<f64>>,
    pub groups: Option<Vec<i64>>,
    pub schema: Schema,
    /// The rows that had a missing value.
    pub skipped: usize,
    is_fasta: bool,
}

impl TrainingSet {
    /// Reads `path` as the machine and kernel of `params` need it.
    pub fn read(path: &Path, arguments: &ArgMatches, params: &Params) -> Result<Self> {
        Self::read_share(path, arguments, params, RowShare::ALL)
    }

    /// As [`read`](Self::read), with any labels that could mark the anomalies for `one-class` or `density`.
    pub fn read_judged(path: &Path, arguments: &ArgMatches, params: &Params) -> Result<Self> {
        let machine = Some(params.machine()).filter(|machine| machine.is_supervised());
        let mut set = Self::read_for(path, arguments, (params, machine), RowShare::ALL)?;
        set.labels.take_if(|labels| labels.iter().all(|label| label.is_nan()));
        Ok(set)
    }

    /// As [`read`](Self::read), and keeps only a `share` of the rows.
    pub fn read_share(
        path: &Path,
        arguments: &ArgMatches,
        params: &Params,
        share: RowShare,
    ) -> Result<Self> {
        Self::read_for(path, arguments, (params, Some(params.machine())), share)
    }

    fn read_for(
        path: &Path,
        arguments: &ArgMatches,
        (params, machine): (&Params, Option<Machine>),
        share: RowShare,
    ) -> Result<Self> {
        let imputes = params.settings.get(options::IMPUTE) != Impute::None;
        let is_gram = params.option("kernel").is_some_and(reading::is_gram);
        if is_gram && share != RowShare::ALL {
            return flags::misuse("a precomputed kernel cannot be split among ranks");
        }
        let (kernel, labels) =
            (params.given_kernel()?, flags::optional_path(arguments, "labels-from"));
        let string_use = reading::string_use(&kernel);
        let mut set = Self::read_with(
            path,
            arguments,
            machine.filter(|_| labels.is_none()),
            is_gram,
            TableOptions { share, imputes, string_use, ..Default::default() },
        )?;
        if set.is_fasta && reading::cases(&set.data, &kernel) == [true; 2] {
            console::warn(
                "the sequences mix lower and upper case, which are different letters unless the kernel has ignore_case=true",
            );
        }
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
        if let Some(path) = labels {
            set.read_labels(TextFile::open(path, encoding)?, machine)?;
        }
        if let Some(path) = flags::optional_path(arguments, "weights-from") {
            let given = set.read_column(TextFile::open(path, encoding)?, |line| {
                let weight = line.parse().ok().filter(|&w: &f64| w.is_finite() && w >= 0.0);
                weight.ok_or("is not a weight: a finite number, 0 or more")
            })?;
            multiply_weights(&mut set.weights, Some(given));
        }
        if let Some(path) = flags::optional_path(arguments, "groups-from") {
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
        Self::read_with(path, arguments, machine, is_gram, TableOptions::default())
    }

    fn read_with(
        path: &Path,
        arguments: &ArgMatches,
        machine: Option<Machine>,
        is_gram: bool,
        TableOptions { share, imputes, string_use, .. }: TableOptions,
    ) -> Result<Self> {
        let input = match DataFile::open(path, arguments)? {
            DataFile::Table(input, options) => {
                return Self::read_table(
                    input,
                    &TableOptions { share, imputes, string_use, ..*options },
                    machine,
                );
            }
            DataFile::Sparse(input) => input,
        };
        let is_supervised = machine.is_some_and(Machine::is_supervised);
        let labels = if is_supervised { Labels::Required } else { Labels::Optional };
        let reader = SparseReader::new(input)
            .with_costs()
            .labels(labels)
            .label_lists(!is_gram && matches!(machine, Some(Machine::CSvc | Machine::L2Svc)))
            .threads(flags::threads(arguments)?);
        let mut target_names = None;
        let (data, labels, weights, schema) = if is_gram {
            let file = reader.read_gram()?;
            (file.data, file.labels, file.weights, Schema::Gram { serials: file.serials })
        } else {
            let mut file = reader.share(share).read_all(1)?;
            if !file.more_labels.is_empty() {
                let lists = LabelLists(&file.labels, &file.more_labels);
                let targets = lists.distinct()?;
                file.labels = lists.indicators(&targets)?;
                target_names = Some(Vec::from_iter(targets.into_iter().map(exact_text)));
            }
            (file.data, file.labels, file.weights, Schema::Sparse { first_index: file.first_index })
        };
        let rows = labels.len() / target_names.as_ref().map_or(1, Vec::len);
        let labels = Some(labels).filter(|_| is_supervised || machine.is_none());
        Ok(Self {
            data,
            rows,
            labels,
            class_names: None,
            target_names,
            kept: Vec::new(),
            kept_names: Vec::new(),
            weights,
            groups: None,
            schema,
            skipped: 0,
            is_fasta: false,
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
            kept,
            kept_names,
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
        let is_several = labels.is_some() && schema.labels.len() > 1;
        if is_several && machine.is_none() {
            return flags::misuse(format!(
                "{path}: --label gives several columns, but here a row has one label"
            ));
        }
        let target_names =
            is_several.then(|| schema.labels.iter().map(|place| place.title()).collect());
        let schema = Schema::Table(schema);
        Ok(Self {
            data,
            rows,
            labels,
            class_names,
            target_names,
            kept,
            kept_names,
            weights,
            groups,
            schema,
            skipped,
            is_fasta: options.is_fasta,
        })
    }

    /// Takes the labels from a file of them. They are the names of classes unless all are numbers.
    fn read_labels(&mut self, input: TextFile, machine: Option<Machine>) -> Result<()> {
        if let Some(machine) = machine.filter(|machine| !machine.is_supervised()) {
            return flags::misuse(format!(
                "--labels-from is given, but {machine} learns from none"
            ));
        }
        let number = |word: &str| word.parse().ok().filter(|number: &f64| number.is_finite());
        let words = self.read_column(input, |word| match machine {
            _ if is_missing_word(word.as_bytes()) => {
                Err("is a missing value, but each row needs a label")
            }
            Some(machine) if machine.is_regressor() && number(word).is_none() => {
                Err("is not a number, as the target of a regression must be")
            }
            _ => Ok(level_of(word).into_owned()),
        })?;
        (self.labels, self.class_names) = (words.iter().map(|word| number(word)).collect(), None);
        if self.labels.is_none() {
            let names = Vec::from_iter(BTreeSet::from_iter(&words).into_iter().cloned());
            let position = |word| names.partition_point(|name| name < word) as f64;
            self.labels = Some(memory::collect(words.iter().map(position))?);
            self.class_names = Some(names);
        }
        // A later table's own labels are not these.
        if let Schema::Table(table) = &mut self.schema {
            table.labels.clear();
        }
        Ok(())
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
        let filled = match self.data.has_missing() {
            true => Imputation::fit(&params.settings, Examples::unlabelled(&self.data))?
                .fill(&self.data)?,
            false => std::borrow::Cow::Borrowed(&self.data),
        };
        let Statistics { columns, slots, .. } = Statistics::of(&filled, &sample, None)?;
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
        Examples { rows: self.rows, target_names: self.target_names.as_deref(), ..examples }
    }
}
