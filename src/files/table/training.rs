//! Reads a whole table, and learns from it which columns are numbers and which are text.

use super::cells::Cell;
use super::column::{ColumnKind, ColumnReader, Role};
use super::features::FeatureCells;
use super::options::{StringUse, TableOptions};
use super::plain_row::PlainRow;
use super::reader::{TableReader, is_position, range_ends};
use super::words::near_twins;
use crate::base::error::{bail, ensure};
use crate::base::limits::MAX_ROWS;
use crate::base::memory;
use crate::base::ranks::{Partition, Ranks};
use crate::data::schema::{Feature, Place, TableSchema};
use crate::data::strings::Strings;
use crate::files::input::{TextFile, quoted};
use crate::files::weights::{RowWeights, multiply_weights};
use crate::{Data, Machine, Result};

/// A whole table's rows.
#[derive(Debug)]
pub struct TableFile {
    /// The number of rows, with those of other ranks.
    pub rows: usize,
    /// The features, with a column for each level of a text feature.
    pub data: Data<'static>,
    /// The labels, if there are columns of them, row after row: numbers, or positions in `class_names`.
    pub labels: Option<Vec<f64>>,
    /// The labels' spellings in byte order, if they are text.
    pub class_names: Option<Vec<String>>,
    /// The cells to keep, row by row, of skipped rows too.
    pub kept: Vec<String>,
    /// The names of their columns.
    pub kept_names: Vec<String>,
    /// The sample weights, if there is a column of them.
    pub weights: Option<Vec<f64>>,
    /// A number for each row's group, if there is a column of them.
    pub groups: Option<Vec<i64>>,
    /// What a later table must match.
    pub schema: TableSchema,
    /// How the file was read, in words.
    pub description: String,
    /// What was read as written, but is probably a mistake.
    pub warnings: Vec<String>,
}

impl TableFile {
    /// Reads a table for `machine` to learn from, or with `None`, with any labels that it has.
    pub fn read(input: TextFile, options: &TableOptions, machine: Option<Machine>) -> Result<Self> {
        let mut contents = TableContents::open(input, options.clone(), machine)?;
        contents.read_rows()?;
        contents.finish(Ranks::ALONE)
    }
}

/// The rows that have been read so far, of one table or of its shards.
pub struct TableContents {
    table: TableReader,
    options: TableOptions,
    builder: TableBuilder,
}

impl TableContents {
    /// None yet, of the table that begins with `input`.
    pub fn open(input: TextFile, options: TableOptions, machine: Option<Machine>) -> Result<Self> {
        let table = open_table(input, &options)?;
        Ok(Self { builder: TableBuilder::new(&table, &options, machine)?, table, options })
    }

    /// Reads the rows of that first input.
    pub fn read_rows(&mut self) -> Result<()> {
        self.builder.read_rows(&mut self.table)
    }

    /// Reads the rows in some later `lines` of the same file.
    pub fn read_lines(&mut self, lines: TextFile) -> Result<()> {
        self.table.jump_to(lines, &self.options);
        self.read_rows()
    }

    /// Reads the rows of a further `shard`.
    pub fn read_shard(&mut self, shard: TextFile) -> Result<()> {
        let mut shard = open_table(shard, &self.options)?;
        let [first, own] =
            [&self.table, &shard].map(|table| (&table.layout.names, table.layout.width));
        ensure!(
            first == own,
            InvalidData,
            "{} and {} have different headers or columns, so they are not shards of one table",
            self.table.path.display(),
            shard.path.display()
        );
        self.builder.read_rows(&mut shard)
    }

    /// These rows, with the levels and the classes that those of all `ranks` have.
    pub fn finish(mut self, ranks: Ranks) -> Result<TableFile> {
        let rows = self.builder.agree(&self.table, ranks)?;
        self.builder.finish(&self.table, &self.options, (rows, ranks))
    }
}

fn open_table(input: TextFile, options: &TableOptions) -> Result<TableReader> {
    let given = [&options.label, &options.weight, &options.group, &options.strings];
    let names = given.into_iter().flatten().flat_map(|list| list.split(',')).map(str::trim);
    let names = names.filter(|name| !is_position(name) && range_ends(name).is_none());
    TableReader::open(input, options, &names.collect::<Vec<_>>())
}

/// The columns in use, features first, and what has been read of them.
struct TableBuilder {
    columns: Vec<ColumnReader>,
    features: usize,
    labels: Vec<usize>,
    /// The column of strings, and its cells.
    strings: Option<(usize, Strings)>,
    /// The columns that are left out because the kernel sees only strings.
    unused: usize,
    imputes: bool,
    keep: Vec<usize>,
    kept: Vec<String>,
    cells: FeatureCells,
    /// The weights that ARFF writes after a row.
    row_weights: RowWeights,
    /// The rows that are complete, and the numbers of the others.
    rows: usize,
    skipped: Vec<usize>,
}

impl TableBuilder {
    fn new(table: &TableReader, options: &TableOptions, machine: Option<Machine>) -> Result<Self> {
        let path = table.path.display();
        let find = |option, wanted: &Option<String>| {
            wanted.as_deref().map(|wanted| table.column(option, wanted)).transpose()
        };
        let ignored = table.columns("ignore", &options.ignore)?;
        let texts = table.columns("categorical", &options.categorical)?;
        let (weight, group) = (find("weight", &options.weight)?, find("group", &options.group)?);
        // Weka's class is the last attribute.
        let is_supervised = machine.is_some_and(Machine::is_supervised);
        let last = (is_supervised && table.arff.is_some()).then(|| table.layout.width - 1);
        let mut labels = table.labels(options.label.as_deref())?;
        labels.extend(last.filter(|_| labels.is_empty()));
        let label_role = match machine {
            Some(machine) if machine.is_classifier() => Some(Role::Label),
            Some(machine) if machine.is_supervised() => Some(Role::Target),
            Some(_) => None,
            None => Some(Role::Label),
        };
        let strings = table.strings_column(options)?;
        ensure!(
            strings.is_some() || options.string_use == StringUse::None,
            InvalidOption,
            "{path}: the kernel compares strings, so say which column holds them with --strings"
        );
        ensure!(
            !labels.is_empty() || !is_supervised || table.fasta.is_none(),
            InvalidOption,
            "{path}: say which field of the headers holds the labels with --label, by number from 1, as last, or by the NAME of NAME=VALUE; or give a file of them with --labels-from"
        );
        ensure!(
            !labels.is_empty() || !is_supervised,
            InvalidOption,
            "{path}: say which column holds the labels with --label, by name or by number from 1 to {}{}",
            table.layout.width,
            if table.layout.width == 1 {
                "; if the cells were not split, give --delimiter"
            } else {
                ""
            }
        );

        let mut taken: Vec<usize> = labels.iter().copied().chain(weight).chain(group).collect();
        let clashes = |&(at, column): &(usize, &usize)| {
            taken[..at].contains(column) || ignored.contains(column)
        };
        if let Some((_, &column)) = taken.iter().enumerate().find(clashes) {
            let title = table.title(column);
            bail!(
                InvalidOption,
                "{path}: {title} is more than one of --label, --weight, --group and --ignore"
            );
        }
        taken.extend(ignored);
        if let Some(at) = strings.filter(|at| taken.contains(at)) {
            let title = table.title(at);
            bail!(InvalidOption, "{path}: {title} holds the strings, so it can have no other use");
        }
        let mut features = table.other_columns(taken.into_iter().chain(strings))?;
        features.retain(|_| table.fasta.is_none());
        let unused =
            if options.string_use == StringUse::Alone { features.drain(..).len() } else { 0 };
        ensure!(
            !features.is_empty() || strings.is_some(),
            InvalidData,
            "{path}: no column is left for the features; if the cells were not split, give --delimiter"
        );
        let classes = if label_role == Some(Role::Label) { &labels[..] } else { &[] };
        if let Some(&at) = texts.iter().find(|at| !classes.contains(at) && !features.contains(at)) {
            let title = table.title(at);
            bail!(
                InvalidOption,
                "{path}: --categorical is for features and classes, not for {title}"
            );
        }

        let column =
            |at, role| ColumnReader::new(at, role, role == Role::Group || texts.contains(&at));
        let mut columns = memory::collect(features.iter().map(|&at| column(at, Role::Feature)))?;
        let others = [weight.zip(Some(Role::Weight)), group.zip(Some(Role::Group))];
        for (at, role) in labels.iter().map(|&at| Some(at).zip(label_role)).chain(others).flatten()
        {
            memory::push(&mut columns, column(at, role))?;
        }
        if let Some(arff) = &table.arff {
            columns
                .iter_mut()
                .try_for_each(|column| column.declare(table, &arff.attributes[column.at]))?;
        }
        let is_text = |column: &ColumnReader| !matches!(column.kind, ColumnKind::Numbers);
        let cells =
            FeatureCells::new(columns[..features.len()].iter().map(is_text), table.is_sparse())?;
        Ok(Self {
            columns,
            features: features.len(),
            labels,
            strings: strings.map(|at| (at, Strings::default())),
            unused,
            imputes: options.imputes,
            keep: table.columns("keep", &options.keep)?,
            kept: Vec::new(),
            cells,
            row_weights: RowWeights::default(),
            rows: 0,
            skipped: Vec::new(),
        })
    }

    /// Reads every row.
    fn read_rows(&mut self, table: &mut TableReader) -> Result<()> {
        let (mut values, mut words) = (memory::filled(0.0, self.columns.len())?, Vec::new());
        let weight = self.columns.iter().position(|column| column.role == Role::Weight);
        let (mut plain_row, mut is_planned) =
            (None::<PlainRow>, !self.keep.is_empty() || self.strings.is_some());
        loop {
            let level = |index: usize, cell: &[u8]| self.columns[index].known_level(cell);
            let accepts = |values: &[f64]| weight.is_none_or(|index| values[index] >= 0.0);
            let is_plain =
                |plain_row: &PlainRow| plain_row.read(table, &mut values, level, accepts);
            let is_plain = plain_row.as_ref().map_or(Ok(false), is_plain)?;
            if !is_plain && !table.advance()? {
                return Ok(());
            }
            let rows = self.rows + self.skipped.len();
            ensure!(
                rows < MAX_ROWS,
                Limit,
                "{}: more than the limit of {MAX_ROWS} rows",
                table.path.display()
            );
            table.copy_cells(&self.keep, &mut self.kept)?;
            if is_plain || self.read_cells(table, &mut values, &mut words)? {
                // A column's first value settles what it holds.
                if !is_planned
                    && !self
                        .columns
                        .iter()
                        .any(|column| matches!(column.kind, ColumnKind::Undecided))
                {
                    is_planned = true;
                    plain_row = PlainRow::new(
                        table,
                        self.columns.iter().enumerate().map(ColumnReader::step),
                    );
                }
                self.cells.push(&values)?;
                self.strings.iter_mut().try_for_each(|(at, all)| all.push(table.text(*at)?))?;
                if let Some(weight) = table.arff.as_ref().and_then(|arff| arff.weight) {
                    self.row_weights.set(self.rows, weight)?;
                }
                self.rows += 1;
                for (column, &value) in self.columns.iter_mut().zip(&values).skip(self.features) {
                    memory::append(&mut column.values, &[value])?;
                }
            } else {
                memory::push(&mut self.skipped, rows)?;
            }
        }
    }

    /// Takes in what the other `ranks` have found of the columns and skipped. Returns the rows of all.
    fn agree(&mut self, table: &TableReader, ranks: Ranks) -> Result<usize> {
        if !ranks.is_alone() {
            let own = memory::try_collect(self.columns.iter().map(ColumnReader::findings))?;
            let mut others = ranks.gather(own).into_iter().enumerate().rev();
            ranks.agree(others.try_for_each(|(rank, found)| {
                let mut columns =
                    self.columns.iter_mut().zip(found).filter(|_| rank != ranks.rank());
                columns
                    .try_for_each(|(column, found)| column.merge(found, rank < ranks.rank(), table))
            }))?;
        }
        let all = Partition::of(ranks, self.rows + self.skipped.len());
        self.skipped =
            ranks.concat(memory::collect(self.skipped.iter().map(|row| all.first + row))?)?;
        table.check_has_rows(all.rows)?;
        let path = table.path.display();
        ensure!(
            self.skipped.len() < all.rows,
            InvalidData,
            "{path}: every row has a missing value; if one column is empty throughout, leave it out with --ignore"
        );
        Ok(all.rows - self.skipped.len())
    }

    /// Writes the current row's `values`, and tells whether they were all there.
    fn read_cells(
        &mut self,
        table: &mut TableReader,
        values: &mut [f64],
        words: &mut Vec<usize>,
    ) -> Result<bool> {
        if !table.has_every_cell()? || !table.has_string(self.strings.as_ref().map(|own| own.0))? {
            return Ok(false);
        }
        words.clear();
        for (index, column) in self.columns.iter_mut().enumerate() {
            match column
                .familiar(table)
                .map_or_else(|| column.read(table), |x| Ok(Cell::Number(x)))?
            {
                Cell::Number(value) => values[index] = value,
                Cell::Word => {
                    values[index] = 0.0;
                    words.push(index);
                }
                Cell::Missing if self.imputes && column.role == Role::Feature => {
                    values[index] = f64::NAN
                }
                Cell::Missing => {
                    // `NA` may be Namibia.
                    let may_be_level = !matches!(column.kind, ColumnKind::Numbers)
                        && !table.cells.is_declared_missing(table.row.cell(column.at));
                    let more = || {
                        let as_level =
                            if may_be_level { column.as_categories() } else { String::new() };
                        let remedies = match column.role {
                            Role::Feature => {
                                ", --impute median fills such cells, and --ignore leaves out a whole column"
                            }
                            _ => "",
                        };
                        format!("{remedies}{as_level}")
                    };
                    return table.allow_missing(column.at, more).map(|()| false);
                }
            }
        }
        // Only now, since a skipped row adds no level.
        if self.imputes {
            self.columns
                .iter_mut()
                .zip(&*values)
                .for_each(|(column, value)| column.missing += usize::from(value.is_nan()));
        }
        for &index in &*words {
            values[index] = self.columns[index].level(table)?;
        }
        Ok(true)
    }

    fn finish(
        mut self,
        table: &TableReader,
        options: &TableOptions,
        (rows, ranks): (usize, Ranks),
    ) -> Result<TableFile> {
        /// Text with more levels than this, and a new one in most rows, is an id or a number in disguise.
        const FEW_LEVELS: usize = 20;
        let place = |at| Place { name: table.name(at).to_owned(), position: at };
        let (mut features, mut positions) =
            (memory::with_capacity(self.features)?, memory::with_capacity(self.features)?);
        let (mut roles, mut warnings) = (Vec::new(), Vec::new());
        for (index, column) in self.columns[..self.features].iter_mut().enumerate() {
            if column.missing == rows {
                warnings.push(format!("{} has no value in any row", table.title(column.at)));
            }
            if column.missing > 0
                && !matches!(column.kind, ColumnKind::Numbers | ColumnKind::Undecided)
            {
                column.add_level("")?;
            }
            let (levels, renumbered) = column.sort_levels()?;
            positions.push(renumbered);
            if let ColumnKind::Words(line) = column.kind
                && levels.len() > FEW_LEVELS.max(rows / 2)
            {
                let cause = format!(
                    "the column is text with {} different values in {rows} rows, such as {}; if those are ids, give --ignore {2}, and if they are categories, give --categorical {2}; for a string kernel, give --strings {2}",
                    levels.len(),
                    quoted(levels[0].as_bytes()),
                    column.at + 1
                );
                return Err(table.fault_at(line, column.at, cause));
            }
            if levels.is_empty()
                && self.rows > FEW_LEVELS
                && self.cells.column(index).is_some_and(counts_up)
            {
                let title = table.title(column.at);
                warnings.push(format!(
                    "{title} rises with every row; if it is an id, give --ignore {}",
                    column.at + 1
                ));
            }
            warnings.extend(doubt_levels(table, column.at, &levels)?);
            features.push(Feature { place: place(column.at), levels, coding: None });
        }
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        let (strings_at, strings) = self.strings.take().unzip();
        roles.extend(strings_at.map(|at| format!("strings in {}", table.title(at))));
        roles.extend(match (features.len(), self.unused) {
            (0, 0) => None,
            (0, unused) => Some(format!(
                "{unused} other column{} left out, as the kernel sees only strings",
                plural(unused)
            )),
            (count, _) => Some(format!("{count} feature{}", plural(count))),
        });
        roles.extend(describe_texts(table, &features));
        let missing: usize = self.columns.iter().map(|column| column.missing).sum();
        roles.extend((missing > 0).then(|| format!("{missing} missing cell{}", plural(missing))));

        self.cells.renumber(&positions);
        let mut file = TableFile {
            rows,
            data: self.cells.encode(&features, missing > 0)?.beside(strings.map(Into::into))?,
            labels: None,
            class_names: None,
            kept: std::mem::take(&mut self.kept),
            kept_names: table.kept_names(&self.keep),
            weights: None,
            groups: None,
            schema: TableSchema {
                width: table.layout.width,
                features,
                strings: strings_at.map(place),
                labels: self.labels.iter().copied().map(place).collect(),
                na_values: options.na_values.clone(),
                skipped: self.skipped,
            },
            description: String::new(),
            warnings,
        };
        roles.extend(table.describe_labels(&self.labels));
        let mut labels = Vec::new();
        for mut column in self.columns.drain(self.features..) {
            let mut values = std::mem::take(&mut column.values);
            let (levels, positions) = column.sort_levels()?;
            if !levels.is_empty() {
                values.iter_mut().for_each(|value| *value = positions[*value as usize]);
            }
            file.warnings.extend(doubt_levels(table, column.at, &levels)?);
            match column.role {
                Role::Weight => {
                    roles.push(format!("weights in {}", table.title(column.at)));
                    file.weights = Some(values);
                }
                Role::Group => {
                    roles.push(format!("{} groups in {}", levels.len(), table.title(column.at)));
                    file.groups = Some(memory::collect(values.iter().map(|&level| level as i64))?);
                }
                _ => labels.push(LabelColumn { at: column.at, levels, values }),
            }
        }
        (file.labels, file.class_names) = join_labels(table, labels)?;
        let row_weights = self.row_weights.finish(self.rows, ranks)?;
        roles.extend(row_weights.is_some().then(|| "weights in braces".to_owned()));
        multiply_weights(&mut file.weights, row_weights);
        file.description = table.describe(&roles);
        Ok(file)
    }
}

/// One column of labels: numbers, or positions among its `levels`.
struct LabelColumn {
    at: usize,
    levels: Vec<String>,
    values: Vec<f64>,
}

/// Any labels row after row, and if they are text, the names of the classes that they are positions among.
type JoinedLabels = (Option<Vec<f64>>, Option<Vec<String>>);

fn join_labels(table: &TableReader, columns: Vec<LabelColumn>) -> Result<JoinedLabels> {
    let Some(first) = columns.first() else { return Ok((None, None)) };
    if let Some(other) =
        columns.iter().find(|column| column.levels.is_empty() != first.levels.is_empty())
    {
        let (path, first, other) =
            (table.path.display(), table.title(first.at), table.title(other.at));
        bail!(
            InvalidData,
            "{path}: the labels in {first} and {other} must both be numbers, or both be words"
        );
    }
    let mut names = memory::collect(columns.iter().flat_map(|column| &column.levels).cloned())?;
    names.sort_unstable();
    names.dedup();
    let positions = |column: &LabelColumn| {
        memory::collect(
            column.levels.iter().map(|level| names.partition_point(|name| name < level) as f64),
        )
    };
    let positions = memory::try_collect(columns.iter().map(positions))?;
    let label = |at: usize| {
        let (value, positions) = (
            columns[at % columns.len()].values[at / columns.len()],
            &positions[at % columns.len()],
        );
        if positions.is_empty() { value } else { positions[value as usize] }
    };
    let labels = memory::collect((0..first.values.len() * columns.len()).map(label))?;
    Ok((Some(labels), Some(names).filter(|names| !names.is_empty())))
}

fn counts_up<'a>(mut values: impl Iterator<Item = &'a f64> + Clone) -> bool {
    values.clone().is_sorted_by(|a, b| a < b) && values.all(|value| value.fract() == 0.0)
}

fn doubt_levels(table: &TableReader, column: usize, levels: &[String]) -> Result<Option<String>> {
    let Some(twins) = near_twins(levels)? else { return Ok(None) };
    let [one, other] = twins.map(|level| quoted(level.as_bytes()));
    Ok(Some(format!("{} has both {one} and {other}, which are kept apart", table.title(column))))
}

fn describe_texts(table: &TableReader, features: &[Feature]) -> Option<String> {
    const SHOWN: usize = 5;
    let texts = || features.iter().filter(|feature| !feature.levels.is_empty());
    let describe = |text: &Feature| {
        format!("{} with {} levels", table.title(text.place.position), text.levels.len())
    };
    let mut shown: Vec<String> = texts().take(SHOWN).map(describe).collect();
    let more = texts().count() - shown.len();
    shown.extend((more > 0).then(|| format!("{more} more")));
    (!shown.is_empty()).then(|| format!("text in {}", shown.join(", ")))
}
