//! A whole data file in memory, or one rank's part of it, with its labels, weights and groups.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::base::error::ensure;
use crate::base::memory;
use crate::base::options::{self, Impute};
use crate::base::ranks::{Partition, Ranks};
use crate::cli::job;
use crate::data::imputation::Imputation;
use crate::data::schema::is_missing_word;
use crate::data::statistics::Statistics;
use crate::data::table::level_of;
use crate::internal::files::{
    GramFile, LabelLists, Labels, Portion, SparseContents, SparseReader, TableContents, TableFile,
    TableOptions, TextFile, fault, multiply_weights, quoted, text_or_advice,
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
    /// This rank's rows. Whatever is listed by row is about those.
    pub data: Data<'static>,
    pub partition: Partition,
    /// The rows of all ranks.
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

/// What this rank has read, before the ranks agree on what it means.
enum OwnContents {
    /// With its name in messages, and whether it is in FASTA.
    Table(Box<TableContents>, String, bool),
    Sparse(SparseContents),
    Gram(GramFile),
}

impl TrainingSet {
    /// Reads `path` as the machine and kernel of `params` need it.
    pub fn read(path: &Path, arguments: &ArgMatches, params: &Params) -> Result<Self> {
        Self::read_for(path, arguments, (params, Some(params.machine())))
    }

    /// As [`read`](Self::read), with any labels that could mark the anomalies for `one-class` or `density`.
    pub fn read_judged(path: &Path, arguments: &ArgMatches, params: &Params) -> Result<Self> {
        let machine = Some(params.machine()).filter(|machine| machine.is_supervised());
        let mut set = Self::read_for(path, arguments, (params, machine))?;
        set.labels
            .take_if(|labels| set.partition.ranks.all(labels.iter().all(|label| label.is_nan())));
        Ok(set)
    }

    fn read_for(
        path: &Path,
        arguments: &ArgMatches,
        (params, machine): (&Params, Option<Machine>),
    ) -> Result<Self> {
        let imputes = params.settings.get(options::IMPUTE) != Impute::None;
        let is_gram = params.option("kernel").is_some_and(reading::is_gram);
        let (kernel, labels) =
            (params.given_kernel()?, flags::optional_path(arguments, "labels-from"));
        let string_use = reading::string_use(&kernel);
        let mut set = Self::read_with(
            path,
            arguments,
            machine.filter(|_| labels.is_none()),
            is_gram,
            TableOptions { imputes, string_use, ..Default::default() },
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
        TableOptions { imputes, string_use, .. }: TableOptions,
    ) -> Result<Self> {
        reading::refuse_shared_input(path)?;
        let ranks = if is_gram { Ranks::ALONE } else { job::ranks() };
        let mut portion = Portion::of(path, flags::text(arguments, "encoding"), ranks)?;
        if portion.is_cut() && !DataFile::of(portion.head()?.0, arguments)?.can_be_cut()? {
            portion.uncut();
        }
        let is_supervised = machine.is_some_and(Machine::is_supervised);
        let threads = flags::threads(arguments)?;
        let sparse = |input| {
            SparseReader::new(input)
                .with_costs()
                .labels(if is_supervised { Labels::Required } else { Labels::Optional })
                .label_lists(!is_gram && matches!(machine, Some(Machine::CSvc | Machine::L2Svc)))
                .threads(threads)
        };
        let contents = portion.read(|portion| {
            let (head, has_head) = portion.head()?;
            let name = if portion.is_one_file() { head.path() } else { path }.display().to_string();
            match DataFile::of(head, arguments)? {
                DataFile::Table(head, options) => {
                    let options = TableOptions { imputes, string_use, ..*options };
                    let is_fasta = options.is_fasta;
                    let mut table = TableContents::open(head, options, machine)?;
                    if has_head {
                        table.read_rows()?;
                    }
                    portion.others().try_for_each(|input| match portion.is_cut() {
                        true => table.read_lines(input?),
                        false => table.read_shard(input?),
                    })?;
                    Ok(OwnContents::Table(table.into(), name, is_fasta))
                }
                DataFile::Sparse(_) if is_gram && !portion.is_one_file() => {
                    flags::misuse("a precomputed kernel in LIBSVM's format must be one file")
                }
                DataFile::Sparse(head) if is_gram => {
                    sparse(head).read_gram().map(OwnContents::Gram)
                }
                DataFile::Sparse(head) => {
                    let mut rows = SparseContents::new(1);
                    for input in has_head.then_some(Ok(head)).into_iter().chain(portion.others()) {
                        let reader = sparse(input?);
                        if portion.is_one_file() { reader } else { reader.allow_empty() }
                            .read_into(&mut rows)?;
                    }
                    rows.checked().map(OwnContents::Sparse)
                }
            }
        })?;
        let mut target_names = None;
        let (data, labels, weights, schema) = match contents {
            OwnContents::Table(table, name, is_fasta) => {
                return Self::of_table(table.finish(ranks)?, (&name, is_fasta), machine, ranks);
            }
            OwnContents::Gram(file) => {
                (file.data, file.labels, file.weights, Schema::Gram { serials: file.serials })
            }
            OwnContents::Sparse(rows) => {
                let mut file = rows.finish(ranks)?;
                if ranks.any(!file.more_labels.is_empty()) {
                    let lists = LabelLists(&file.labels, &file.more_labels);
                    let targets = lists.distinct(ranks)?;
                    file.labels = lists.indicators(&targets)?;
                    target_names = Some(Vec::from_iter(targets.into_iter().map(exact_text)));
                }
                (
                    file.data,
                    file.labels,
                    file.weights,
                    Schema::Sparse { first_index: file.first_index },
                )
            }
        };
        let partition = Partition::of(ranks, data.rows());
        ensure!(partition.rows > 0, InvalidData, "{}: there are no rows", path.display());
        let labels = Some(labels).filter(|_| is_supervised || machine.is_none());
        Ok(Self {
            data,
            partition,
            rows: partition.rows,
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

    fn of_table(
        table: TableFile,
        (path, is_fasta): (&str, bool),
        machine: Option<Machine>,
        ranks: Ranks,
    ) -> Result<Self> {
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
        } = table;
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
            partition: Partition::of(ranks, data.rows()),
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
            is_fasta,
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
        if self.partition.ranks.any(self.labels.is_none()) {
            let own = Vec::from_iter(BTreeSet::from_iter(&words).into_iter().cloned());
            let names = Vec::from_iter(BTreeSet::from_iter(self.partition.ranks.concat(own)?));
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

    /// Reads a file with a line for each row of the data, skipped or not, and keeps those of this rank's.
    pub fn read_column<T>(
        &self,
        mut input: TextFile,
        mut parse: impl FnMut(&str) -> Result<T, &'static str>,
    ) -> Result<Vec<T>> {
        let skipped =
            if let Schema::Table(table) = &self.schema { &table.skipped[..] } else { &[] };
        let (path, rows) = (input.path().to_owned(), self.rows + skipped.len());
        let own = self.partition.first..self.partition.first + self.data.rows();
        let (mut values, mut found) = (memory::with_capacity(own.len())?, 0);
        while let (number, Some(line)) =
            (input.line(), input.read_line_as(text_or_advice)?.map(str::trim))
        {
            if line.is_empty() || line.starts_with("# ") {
                continue;
            }
            if let (true, Err(skipped)) = (found < rows, skipped.binary_search(&found)) {
                let refuse =
                    |cause| fault(&path, number, format!("{} {cause}", quoted(line.as_bytes())));
                let value = parse(line).map_err(refuse)?;
                values.extend(own.contains(&(found - skipped)).then_some(value));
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

    /// Gives this rank every row.
    pub fn hold_all(&mut self) -> Result<()> {
        if !self.partition.ranks.is_alone() {
            self.hold(0..self.rows)?;
        }
        self.partition = Partition::of(Ranks::ALONE, self.rows);
        self.data.1.partition = None;
        Ok(())
    }

    /// Leaves this rank with these of all the `rows`, in place of its own.
    pub fn hold(&mut self, rows: Range<usize>) -> Result<()> {
        let (ranks, targets) = (self.partition.ranks, self.examples().targets());
        self.data = self.data.redistributed(ranks, rows.clone())?;
        for (numbers, width) in [(&mut self.labels, targets), (&mut self.weights, 1)] {
            let wanted = rows.start * width..rows.end * width;
            *numbers = numbers.as_ref().map(|own| ranks.join_lists(own, wanted)).transpose()?;
        }
        self.groups = self.groups.as_ref().map(|own| ranks.join_lists(own, rows)).transpose()?;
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
        Examples { target_names: self.target_names.as_deref(), ..examples }
    }
}
