//! Reads a whole table to learn from, or some shards of one.

use super::builder::TableBuilder;
use super::options::TableOptions;
use super::reader::{TableReader, is_position, range_ends};
use crate::base::error::ensure;
use crate::base::ranks::Ranks;
use crate::data::schema::TableSchema;
use crate::files::input::TextFile;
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
