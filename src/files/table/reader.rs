//! An open table: its rows, its columns by name, and errors that say where they are.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufRead, Read};
use std::path::PathBuf;

use memchr::memchr_iter;

use super::arff::{Arff, is_arff};
use super::cells::Cells;
use super::fasta::{Fasta, SEQUENCE};
use super::layout::TableLayout;
use super::options::TableOptions;
use super::records::{Record, Records};
use super::words;
use crate::base::error::{bail, ensure, suggest};
use crate::base::memory;
use crate::files::input::{TextFile, fault, quoted, text_or_advice};
use crate::{Error, Result};

/// A column of one of these names holds the labels, unless an option names another.
const LABEL_NAMES: [&str; 3] = ["label", "class", "target"];

/// An open table, at one of its rows.
pub struct TableReader {
    pub path: PathBuf,
    pub layout: TableLayout,
    pub cells: Cells,
    skip_missing: bool,
    pub records: Records<Replay>,
    pub row: Record,
    /// The declarations, if the file is in ARFF.
    pub arff: Option<Arff>,
    pub fasta: Option<Fasta>,
}

impl TableReader {
    /// `expected` are names that a header would have, if any are known.
    pub fn open(mut input: TextFile, options: &TableOptions, expected: &[&str]) -> Result<Self> {
        let path = input.path().to_owned();
        input.skip_lines(options.skip_lines.unwrap_or(0))?;
        if options.is_fasta || is_arff(&mut input)? {
            return Self::open_declared(input, options);
        }
        let first_line = input.line();
        let sample = read_sample(&mut input)?;
        let cells = Cells::new(&options.na_values);
        let layout = TableLayout::find(&sample, &path, first_line, options, &cells, expected)?;
        let cells = cells.with_marks(layout.delimiter, layout.decimal);
        let rest = Replay { sample: io::Cursor::new(sample), input };
        let mut records = Records::new(rest, &path, first_line, layout.delimiter)
            .with_texts(options.has_strings());
        let mut row = Record::default();
        for _ in 0..layout.records_above {
            records.read(&mut row)?;
        }
        Ok(Self {
            path,
            layout,
            cells,
            skip_missing: options.skip_missing,
            records,
            row,
            arff: None,
            fasta: None,
        })
    }

    /// Opens a file in ARFF or in FASTA.
    fn open_declared(input: TextFile, options: &TableOptions) -> Result<Self> {
        let (path, first_line) = (input.path().to_owned(), input.line());
        let (format, flags) = match options.is_fasta {
            true => ("FASTA", "--header and --decimal"),
            false => ("ARFF", "--header, --delimiter and --decimal"),
        };
        ensure!(
            options.header.is_none()
                && (options.delimiter.is_none() || options.is_fasta)
                && options.decimal.is_none(),
            InvalidOption,
            "{} is in {format}, which declares its layout; leave out {flags}",
            path.display()
        );
        let lines = Replay { sample: io::Cursor::default(), input };
        let mut records = Records::new(lines, &path, first_line, b',');
        let (arff, fasta, names) = match options.is_fasta {
            true => Fasta::open(&mut records, options).map(|(own, names)| (None, Some(own), names)),
            false => Arff::open(&mut records).map(|(own, names)| (Some(own), None, names)),
        }?;
        Ok(Self {
            path,
            layout: TableLayout::declared(names),
            cells: Cells::new(&options.na_values).with_marks(b',', Some(b'.')),
            skip_missing: options.skip_missing,
            records,
            row: Record::default(),
            arff,
            fasta,
        })
    }

    /// Goes on with the rows in `input`, which are later lines of the same file.
    pub fn jump_to(&mut self, input: TextFile, options: &TableOptions) {
        let (first_line, lines) = (input.line(), Replay { sample: io::Cursor::default(), input });
        self.records = Records::new(lines, &self.path, first_line, self.layout.delimiter)
            .with_texts(options.has_strings());
    }

    /// Whether the rows leave out their zeros.
    pub fn is_sparse(&self) -> bool {
        self.arff.as_ref().is_some_and(|arff| arff.is_sparse)
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> Result<bool> {
        if let Some(arff) = &mut self.arff {
            return arff.read(&mut self.records, &mut self.row);
        }
        if let Some(fasta) = &mut self.fasta {
            return fasta.read(&mut self.records, &self.layout.names, &mut self.row);
        }
        while self.records.read(&mut self.row)? {
            if self.layout.is_row(&self.row) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the row has a cell for each column. If not, it is skipped or is an error.
    pub fn has_every_cell(&self) -> Result<bool> {
        let (len, layout) = (self.row.len(), &self.layout);
        let mut outside = layout.blank.iter().copied().chain(layout.width..len);
        if let Some(at) = outside.find(|&at| !self.row.cell(at).is_empty()) {
            let (cell, width) = (quoted(self.row.cell(at)), layout.width);
            return Err(self.fault(format!(
                "{cell} in column {} is outside the table, which has {width} columns; if a cell holds the delimiter, put it in quotes, and if another character separates the cells, give --delimiter",
                at + 1
            )));
        }
        if len < layout.least_cells && !self.skip_missing {
            return Err(self.fault(format!(
                "the row has {len} of the table's {} cells; if values are missing, --missing skip leaves out such rows, and if another character separates the cells, give --delimiter",
                layout.width
            )));
        }
        Ok(len >= layout.least_cells)
    }

    pub fn skips_missing(&self) -> bool {
        self.skip_missing
    }

    /// Fails unless a row that lacks a value in `column` may be skipped, and then offers `more` remedies.
    pub fn allow_missing(&self, column: usize, more: impl FnOnce() -> String) -> Result<()> {
        if self.skip_missing {
            return Ok(());
        }
        let cause = match self.row.cell(column) {
            [] if self.arff.is_some() || self.fasta.is_some() => "the value is missing".to_owned(),
            [] => "the cell is empty".to_owned(),
            cell => format!("{} is a missing value", quoted(cell)),
        };
        Err(self
            .cell_fault(column, format!("{cause}; --missing skip leaves out such rows{}", more())))
    }

    /// The row's cell in `column`, as it is written.
    pub fn text(&self, column: usize) -> Result<&str> {
        text_or_advice(self.row.cell(column)).map_err(|cause| self.cell_fault(column, cause))
    }

    /// The column of strings that the `options` give, if any.
    pub fn strings_column(&self, options: &TableOptions) -> Result<Option<usize>> {
        let given = options.strings.as_deref().or(self.fasta.as_ref().map(|_| SEQUENCE));
        // Nothing tells a string from a name, and taking it for one would lose a row.
        ensure!(
            !(given.is_some_and(is_position)
                && self.layout.names.len() == 1
                && options.header.is_none()),
            InvalidOption,
            "{}: the first line may be a header or a string; give --header yes or --header no",
            self.path.display()
        );
        given.map(|given| self.column("strings", given)).transpose()
    }

    /// Whether the row has a string in any `column` of them. If not, it is skipped or is an error.
    pub fn has_string(&self, column: Option<usize>) -> Result<bool> {
        match column.filter(|&at| self.cells.is_declared_missing(self.row.cell(at))) {
            Some(at) => self.allow_missing(at, String::new).map(|()| false),
            None => Ok(true),
        }
    }

    /// The row's cell in `column`, as a level or a class.
    pub fn word(&self, column: usize) -> Result<Cow<'_, str>> {
        self.text(column).map(words::composed)
    }

    pub fn fault(&self, cause: impl Display) -> Error {
        fault(&self.path, self.row.line, cause)
    }

    pub fn cell_fault(&self, column: usize, cause: impl Display) -> Error {
        self.fault_at(self.row.line, column, cause)
    }

    pub fn fault_at(&self, line: u64, column: usize, cause: impl Display) -> Error {
        let (path, column) = (self.path.display(), self.title(column));
        Error::InvalidData(format!("{path}, line {line}, {column}: {cause}"))
    }

    /// A column's name, which is empty without a header.
    pub fn name(&self, column: usize) -> &str {
        self.layout.names.get(column).map_or("", String::as_str)
    }

    /// A column as messages call it.
    pub fn title(&self, column: usize) -> String {
        match self.name(column) {
            "" => format!("column {}", column + 1),
            name if self.fasta.is_some() => format!("field {}", quoted(name.as_bytes())),
            name => format!("column {} ({})", column + 1, quoted(name.as_bytes())),
        }
    }

    /// The column that `option` gives as `wanted`: a name, or else a number from 1 or `last`.
    pub fn column(&self, option: &str, wanted: &str) -> Result<usize> {
        let (path, width, wanted) = (self.path.display(), self.layout.width, wanted.trim());
        let is_exact = self.layout.names.iter().any(|name| name == wanted);
        let is_meant = |name: &str| match is_exact {
            true => name == wanted,
            false => wanted.parse::<usize>().is_err() && words::loose(name) == words::loose(wanted),
        };
        let mut named = (0..width).filter(|&at| !wanted.is_empty() && is_meant(self.name(at)));
        match (named.next(), named.next(), wanted.parse::<usize>()) {
            (Some(at), None, _) => Ok(at),
            (Some(_), Some(_), _) => bail!(
                InvalidOption,
                "{path}: several columns are named `{wanted}`, so give --{option} a number"
            ),
            (None, _, Ok(number)) if (1..=width).contains(&number) => Ok(number - 1),
            (None, ..) if wanted == "last" => {
                Ok((0..width).rfind(|at| !self.layout.blank.contains(at)).unwrap_or(0))
            }
            (None, _, Err(_)) if !self.layout.names.is_empty() => {
                let hint = self.suggest_column(wanted);
                bail!(InvalidOption, "{path}: --{option} names no column with `{wanted}`: {hint}")
            }
            _ => bail!(
                InvalidOption,
                "{path}: --{option} is `{wanted}`, but the columns are numbered from 1 to {width}{}",
                if self.layout.names.is_empty() { ", and no header names them" } else { "" }
            ),
        }
    }

    /// As [`column`](Self::column), for values that may each be a list with commas, of columns and of ranges such as `3-7`.
    pub fn columns(&self, option: &str, wanted: &[String]) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        for value in wanted {
            let is_name = self.layout.names.contains(value);
            for part in value.split(|letter| letter == ',' && !is_name) {
                match (self.column(option, part), range_ends(part)) {
                    (Err(_), Some(ends)) => {
                        let [first, last] =
                            [self.column(option, ends[0])?, self.column(option, ends[1])?];
                        ensure!(
                            first <= last,
                            InvalidOption,
                            "{}: the range `{part}` of --{option} runs backwards",
                            self.path.display()
                        );
                        memory::reserve(&mut columns, last + 1 - first)?;
                        columns.extend(first..=last);
                    }
                    (column, _) => columns.push(column?),
                }
            }
        }
        Ok(columns)
    }

    pub fn suggest_column(&self, wanted: &str) -> String {
        let names = self.layout.names.iter().filter(|name| !name.is_empty()).take(100);
        let names: Vec<String> = names.map(|name| name.escape_debug().to_string()).collect();
        suggest(wanted, names.iter().map(String::as_str))
    }

    /// The columns of labels: those given, or else the only one with such a name.
    pub fn labels(&self, given: Option<&str>) -> Result<Vec<usize>> {
        if let Some(given) = given {
            let whole = self.column("label", given).map(|at| vec![at]);
            return whole.or_else(|_| self.columns("label", &[given.to_owned()]));
        }
        let is_usual =
            |name: &str| LABEL_NAMES.iter().any(|usual| name.eq_ignore_ascii_case(usual));
        let mut usual = (0..self.layout.width).filter(|&at| is_usual(self.name(at)));
        Ok(Vec::from_iter(usual.next().filter(|_| usual.next().is_none())))
    }

    /// The columns that hold anything but row names, and are not among `taken`.
    pub fn other_columns(&self, taken: impl IntoIterator<Item = usize>) -> Result<Vec<usize>> {
        let mut is_free = memory::filled(true, self.layout.width)?;
        let unused =
            self.layout.blank.iter().copied().chain(self.layout.has_row_names.then_some(0));
        unused.chain(taken).for_each(|column| is_free[column] = false);
        memory::collect((0..is_free.len()).filter(|&column| is_free[column]))
    }

    /// How the file was read, given what is known of its columns' `roles`.
    pub fn describe(&self, roles: &[String]) -> String {
        let format = self.arff.as_ref().map(|_| "ARFF").or(self.fasta.as_ref().map(|_| "FASTA"));
        let mut parts = format.map_or_else(|| self.layout.describe(), |name| vec![name.to_owned()]);
        parts.extend((self.cells.decimal() == Some(b',')).then(|| "decimal commas".to_owned()));
        [parts.join(", "), roles.join("; ")].join("; ").trim_end_matches("; ").to_owned()
    }

    /// The phrase for the `columns` of labels, if there are any.
    pub fn describe_labels(&self, columns: &[usize]) -> Option<String> {
        let more = if columns.len() > 1 {
            format!(" and {} more", columns.len() - 1)
        } else {
            String::new()
        };
        Some(format!("labels in {}{more}", self.title(*columns.first()?)))
    }

    /// What to call `columns` that are copied into the predictions.
    pub fn kept_names(&self, columns: &[usize]) -> Vec<String> {
        let name = |&at: &usize| match self.name(at) {
            "" => format!("column {}", at + 1),
            name => name.to_owned(),
        };
        columns.iter().map(name).collect()
    }

    /// Adds the row's cells in `columns` to those that are `kept`.
    pub fn copy_cells(&self, columns: &[usize], kept: &mut Vec<String>) -> Result<()> {
        columns.iter().try_for_each(|&at| memory::push(kept, memory::string(self.text(at)?)?))
    }

    pub fn check_has_rows(&self, rows: usize) -> Result<()> {
        ensure!(rows > 0, InvalidData, "{}: the table has no rows", self.path.display());
        Ok(())
    }
}

/// Whether `text` gives a column by its place, and not by its name.
pub fn is_position(text: &str) -> bool {
    text == "last" || text.parse::<usize>().is_ok()
}

/// The two ends of a range of columns, such as `3-7` or `3-last`.
pub fn range_ends(text: &str) -> Option<[&str; 2]> {
    let ends = <[&str; 2]>::from(text.split_once('-')?).map(str::trim);
    ends.iter().all(|end| is_position(end)).then_some(ends)
}

/// Enough of the first lines to tell the layout.
fn read_sample(input: &mut TextFile) -> Result<Vec<u8>> {
    const LINES: usize = 100;
    const BYTES: usize = 16 << 20;
    let (mut sample, mut block) = (Vec::new(), Vec::new());
    while memchr_iter(b'\n', &sample).count() < LINES && sample.len() < BYTES {
        input.read_block(&mut block)?;
        if block.is_empty() {
            break;
        }
        memory::reserve(&mut sample, block.len())?;
        sample.extend_from_slice(&block);
    }
    Ok(sample)
}

/// The sample again, and then the lines after it.
pub struct Replay {
    sample: io::Cursor<Vec<u8>>,
    pub input: TextFile,
}

impl BufRead for Replay {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match self.sample.fill_buf()? {
            [] => self.input.peek().map_err(io::Error::other),
            sample => Ok(sample),
        }
    }

    fn consume(&mut self, bytes: usize) {
        match self.sample.fill_buf() {
            Ok([]) => self.input.consume(bytes),
            _ => self.sample.consume(bytes),
        }
    }
}

impl Read for Replay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&read| self.consume(read))
    }
}
