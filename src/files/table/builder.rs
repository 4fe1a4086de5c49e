//! Reads a training table's rows, and learns from them which columns are numbers and which are text.

use super::cells::Cell;
use super::column::{ColumnKind, ColumnReader, Role};
use super::features::FeatureCells;
use super::options::TableOptions;
use super::plain_row::PlainRow;
use super::reader::TableReader;
use super::roles::Roles;
use crate::base::error::ensure;
use crate::base::limits::MAX_ROWS;
use crate::base::memory;
use crate::base::ranks::{Partition, Ranks};
use crate::data::strings::Strings;
use crate::files::weights::RowWeights;
use crate::{Machine, Result};

/// The columns in use, features first, and what has been read of them.
pub struct TableBuilder {
    pub columns: Vec<ColumnReader>,
    pub features: usize,
    pub labels: Vec<usize>,
    /// The column of strings, and its cells.
    pub strings: Option<(usize, Strings)>,
    /// The columns that are left out because the kernel sees only strings.
    pub unused: usize,
    imputes: bool,
    pub keep: Vec<usize>,
    pub kept: Vec<String>,
    pub cells: FeatureCells,
    /// The weights that ARFF writes after a row.
    pub row_weights: RowWeights,
    /// The rows that are complete, and the numbers of the others.
    pub rows: usize,
    pub skipped: Vec<usize>,
}

impl TableBuilder {
    pub fn new(
        table: &TableReader,
        options: &TableOptions,
        machine: Option<Machine>,
    ) -> Result<Self> {
        let Roles { columns, features, labels, strings, unused } =
            Roles::of(table, options, machine)?;
        let is_text = |column: &ColumnReader| !matches!(column.kind, ColumnKind::Numbers);
        let cells = FeatureCells::new(columns[..features].iter().map(is_text), table.is_sparse())?;
        Ok(Self {
            columns,
            features,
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
    pub fn read_rows(&mut self, table: &mut TableReader) -> Result<()> {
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
    pub fn agree(&mut self, table: &TableReader, ranks: Ranks) -> Result<usize> {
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
}
