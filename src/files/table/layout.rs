//! Tells from a table's first lines its delimiter, title, header and decimal mark.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::cells::{Cell, Cells, only_mark};
use super::options::TableOptions;
use super::records::{Record, Records};
use super::words::loose;
use crate::base::error::ensure;
use crate::files::input::{fault, text_or_advice};
use crate::{Error, Result};

/// The earlier wins a tie: commas are the likeliest to stand inside cells.
const DELIMITERS: [(u8, &str); 4] =
    [(b'\t', "tab"), (b';', "semicolon"), (b'|', "bar"), (b',', "comma")];

/// The records that are looked at, and those among them that may be a header.
const SAMPLE_RECORDS: usize = 200;
const TOP_RECORDS: usize = 50;

/// Where a table's cells are.
pub struct TableLayout {
    pub delimiter: u8,
    pub decimal: Option<u8>,
    /// The records of the title and the header.
    pub records_above: usize,
    /// The header's names; none without one.
    pub names: Vec<String>,
    pub width: usize,
    /// A row with fewer cells is incomplete.
    pub least_cells: usize,
    /// Columns with neither a name nor a value.
    pub blank: Vec<usize>,
    /// Whether the first column has no name, which is how R and pandas write row names.
    pub has_row_names: bool,
    header: Option<Record>,
    first_line: u64,
}

impl TableLayout {
    /// `expected` are names that a header would have, if any are known.
    pub fn find(
        text: &[u8],
        path: &Path,
        first_line: u64,
        options: &TableOptions,
        cells: &Cells,
        expected: &[&str],
    ) -> Result<Self> {
        let split = |delimiter| {
            let records = Records::new(text, path, first_line, delimiter);
            Preview::split(records.with_texts(options.has_strings()), delimiter, cells)
        };
        let mut sample = match options.delimiter {
            Some(delimiter) => split(delimiter),
            None => choose_delimiter(split),
        };
        if let Some(error) = sample.error.take().filter(|_| sample.records.len() < 2) {
            return Err(error);
        }
        ensure!(
            !sample.records.is_empty(),
            InvalidData,
            "{}: the file has no rows",
            path.display()
        );
        let (start, has_header) = sample.find_start(options, expected).map_err(|record| {
            let cause = "this line may be a header or a row; give --header yes if it names the columns, or else --header no";
            fault(path, record.line, cause)
        })?;
        let header = has_header.then(|| sample.records[start].clone());
        let records_above = start + usize::from(has_header);
        let rows = &sample.records[records_above..];

        let usual = rows.iter().filter(|row| row.len() == sample.width).map(Record::reach).max();
        let usual = usual.unwrap_or(0);
        let mut names = header.as_ref().map_or(Ok(Vec::new()), |header| names(header, path))?;
        if header.as_ref().is_some_and(|header| header.len() + 1 == usual) {
            names.insert(0, String::new());
        }
        let width = names.len().max(usual).max(1);
        let is_named = |column: usize| names.get(column).is_some_and(|name| !name.is_empty());
        let is_blank = |column| rows.iter().all(|row| row.cell(column).is_empty());
        let blank: Vec<usize> = (0..width).filter(|&at| !is_named(at) && is_blank(at)).collect();
        Ok(Self {
            delimiter: sample.delimiter,
            decimal: options.decimal.or_else(|| decimal_mark(rows)),
            records_above,
            width,
            least_cells: width.min(sample.width),
            has_row_names: has_header && !is_named(0) && !is_blank(0),
            blank,
            names,
            header,
            first_line: if start > 0 { sample.records[start].line } else { first_line },
        })
    }

    /// That of a file which declares its columns' `names`. No delimiter splits its rows.
    pub fn declared(names: Vec<String>) -> Self {
        Self {
            delimiter: 0,
            decimal: Some(b'.'),
            records_above: 0,
            width: names.len(),
            least_cells: names.len(),
            names,
            blank: Vec::new(),
            has_row_names: false,
            header: None,
            first_line: 1,
        }
    }

    /// The flags that read the same rows, but take no names from the header.
    pub fn flags_to_skip_header(&self) -> Option<String> {
        let header = self.header.as_ref()?;
        let breaks = header.cells().flatten().filter(|&&byte| byte == b'\n').count() as u64;
        let row_names = if self.has_row_names { " --ignore 1" } else { "" };
        Some(format!("--header no --skip-lines {}{row_names}", header.line + breaks))
    }

    /// Whether a record below the header is a row, and not a comment or the header again.
    pub fn is_row(&self, record: &Record) -> bool {
        let is_comment = self.width > 1 && is_comment(record);
        let repeats = |header: &Record| {
            // A row could equal a header of numbers.
            header.cells().eq(record.cells())
                && header.cells().flatten().any(u8::is_ascii_alphabetic)
        };
        !is_comment && !self.header.as_ref().is_some_and(repeats)
    }

    /// Phrases for the line that says how a table was read.
    pub fn describe(&self) -> Vec<String> {
        let mut parts = vec![match DELIMITERS.iter().find(|known| known.0 == self.delimiter) {
            Some((_, name)) => format!("{name}-separated"),
            None if self.delimiter == b' ' => "space-separated".to_owned(),
            None => format!("separated by `{}`", self.delimiter.escape_ascii()),
        }];
        parts.extend((self.first_line > 1).then(|| format!("from line {}", self.first_line)));
        parts.push(if self.header.is_some() { "with a header" } else { "no header" }.to_owned());
        parts.extend(self.has_row_names.then(|| "row names in column 1".to_owned()));
        parts
    }
}

fn is_comment(record: &Record) -> bool {
    record.cell(0).starts_with(b"#") && record.filled() == 1
}

fn names(header: &Record, path: &Path) -> Result<Vec<String>> {
    let names =
        header.cells().take(header.reach()).map(|cell| text_or_advice(cell).map(str::to_owned));
    let mut names: Vec<String> =
        names.collect::<Result<_, _>>().map_err(|cause| fault(path, header.line, cause))?;
    // NumPy writes its header as a comment.
    if let Some(first) = names[0].strip_prefix("# ") {
        names[0] = first.to_owned();
    }
    Ok(names)
}

/// The mark that most of the telling cells have.
fn decimal_mark(rows: &[Record]) -> Option<u8> {
    let marks = rows.iter().flat_map(Record::cells).filter_map(only_mark);
    let lead: isize = marks.map(|mark| if mark == b'.' { 1 } else { -1 }).sum();
    (lead != 0).then_some(if lead > 0 { b'.' } else { b',' })
}

/// The delimiter that gives the most records one width, and then the largest share of numbers.
/// Spaces also pad cells and stand in titles, so they are the last resort.
fn choose_delimiter<'a>(split: impl Fn(u8) -> Preview<'a>) -> Preview<'a> {
    let samples = DELIMITERS.iter().rev().map(|&(delimiter, _)| split(delimiter));
    let scored = samples.filter(Preview::is_table).map(|sample| (sample.merit(), sample));
    let best = scored.max_by_key(|&(merit, _)| merit).map(|(_, sample)| sample);
    best.or_else(|| Some(split(b' ')).filter(Preview::is_table)).unwrap_or_else(|| split(b','))
}

/// The first records, under one delimiter.
struct Preview<'a> {
    delimiter: u8,
    cells: &'a Cells,
    records: Vec<Record>,
    /// The commonest number of cells.
    width: usize,
    /// What ended the sample early. Reading the rows meets it again, unless the sample was only cut
    /// inside a cell.
    error: Option<Error>,
}

impl<'a> Preview<'a> {
    fn split(mut reader: Records<&[u8]>, delimiter: u8, cells: &'a Cells) -> Self {
        const MOST_CELLS: usize = 1 << 18;
        let (mut records, mut record, mut error) = (Vec::new(), Record::default(), None);
        let (mut widths, mut total) = (BTreeMap::<usize, usize>::new(), 0);
        while records.len() < SAMPLE_RECORDS
            && (total < MOST_CELLS || records.len() < 4)
            && reader.read(&mut record).map_err(|found| error = Some(found)) == Ok(true)
        {
            total += record.len();
            *widths.entry(record.len()).or_default() += usize::from(!is_comment(&record));
            records.push(std::mem::take(&mut record));
        }
        // A title may be longer than a short table.
        let last = records.last().map_or(0, Record::len);
        let commonest = widths
            .iter()
            .max_by_key(|&(&width, &count)| (count > 1 && width == last && width > 1, count));
        let width = commonest.map_or(0, |(&width, _)| width);
        Self { delimiter, cells, records, width, error }
    }

    fn is_table(&self) -> bool {
        self.width > 1 || self.records.is_empty() && self.error.is_some()
    }

    /// The records of the usual width.
    fn regular(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.records.iter().filter(|record| record.len() == self.width)
    }

    fn merit(&self) -> (usize, usize) {
        let cells = self.regular().flat_map(Record::cells);
        let words = cells.filter(|cell| self.cells.glance(cell) == Cell::Word).count();
        let regular = self.regular().count();
        (regular, 1000 - 1000 * words / (regular * self.width).max(1))
    }

    /// The table's first record and whether it is a header, or else a record that could be either.
    fn find_start(
        &self,
        options: &TableOptions,
        expected: &[&str],
    ) -> Result<(usize, bool), &Record> {
        let top = if options.skip_lines.is_some() { 1 } else { TOP_RECORDS };
        let top = &self.records[..top.min(self.records.len())];
        let expected: Vec<String> = expected.iter().map(|name| loose(name)).collect();
        let has_names = |record: &Record| {
            let cells = record.cells().map(|cell| loose(&String::from_utf8_lossy(cell)));
            let cells: HashSet<String> = cells.collect();
            record.reach() * 2 > self.reach() && expected.iter().all(|name| cells.contains(name))
        };
        let numeric = self.numeric_columns();
        let first_row = top.iter().position(|record| self.is_plain_row(record, &numeric));
        if options.header != Some(false)
            && !expected.is_empty()
            && let Some(start) =
                top.iter().take(first_row.map_or(top.len(), |at| at + 1)).position(has_names)
        {
            return Ok((start, true));
        }

        // Only lines that are clearly not rows may be passed over as a title.
        let is_title = |record: &Record| {
            let is_lone = record.filled() == 1 && self.cells.glance(record.cell(0)) == Cell::Word;
            is_lone && (self.reach() > 2 || record.len() < self.width)
        };
        let untitled = top.iter().take_while(|record| is_title(record)).count().min(top.len() - 1);
        // The header would be the fullest line above the rows, and the first of several.
        let above = top.iter().enumerate().take(first_row.unwrap_or(top.len())).skip(untitled);
        let is_header_like = |record: &Record| {
            record.reach() + 1 >= self.reach() && self.count(record, &numeric, is_number) == 0
        };
        let mut candidates = above.filter(|(_, record)| is_header_like(record));
        let candidate = match first_row {
            Some(_) => {
                candidates.min_by_key(|(_, record)| self.reach().saturating_sub(record.filled()))
            }
            None => candidates.next(),
        };
        match (options.header, candidate) {
            (Some(false), _) => Ok((untitled, false)),
            (Some(true), _) => Ok((candidate.map_or(untitled, |(start, _)| start), true)),
            (None, Some((start, record))) => match self.recurring(start) {
                0 => Ok((start, true)),
                count if first_row.is_none() && 2 * count > self.reach() => Ok((untitled, false)),
                _ => Err(record),
            },
            (None, None) => Ok((untitled, self.is_header_of_numbers(untitled, &numeric)?)),
        }
    }

    /// The width without any empty columns at the right.
    fn reach(&self) -> usize {
        self.regular().map(Record::reach).max().unwrap_or(0)
    }

    /// Whether each column is mostly numbers, judged from the bottom, away from any title.
    fn numeric_columns(&self) -> Vec<bool> {
        let mut lead = vec![0isize; self.width];
        for record in self.regular().rev().take(self.regular().count().div_ceil(2)) {
            for (lead, cell) in lead.iter_mut().zip(record.cells()) {
                *lead += match self.cells.glance(cell) {
                    Cell::Number(_) => 2,
                    Cell::Word => -1,
                    Cell::Missing => 0,
                };
            }
        }
        lead.into_iter().map(|lead| lead > 0).collect()
    }

    /// The cells of a kind that `record` has in the `numeric` columns.
    fn count(&self, record: &Record, numeric: &[bool], kind: fn(Cell) -> bool) -> usize {
        let cells = record.cells().zip(numeric).filter(|&(_, &numeric)| numeric);
        cells.filter(|&(cell, _)| kind(self.cells.glance(cell))).count()
    }

    fn is_plain_row(&self, record: &Record, numeric: &[bool]) -> bool {
        2 * record.filled() > self.reach()
            && self.count(record, numeric, is_number) > 0
            && self.count(record, numeric, |cell| cell == Cell::Word) == 0
    }

    /// The words of record `at` that come again in their columns, which a name would not.
    fn recurring(&self, at: usize) -> usize {
        let (record, later) = (&self.records[at], &self.records[at + 1..]);
        let rows = || later.iter().filter(|row| !row.cells().eq(record.cells()));
        let recurs = |&(column, cell): &(usize, &[u8])| {
            !cell.is_empty() && rows().any(|row| row.cell(column) == cell)
        };
        record.cells().enumerate().filter(recurs).count()
    }

    /// Whether record `at` names the columns by numbers, as pandas does by default, or by years.
    fn is_header_of_numbers(&self, at: usize, numeric: &[bool]) -> Result<bool, &Record> {
        let (record, later) = (&self.records[at], &self.records[at + 1..]);
        let unnamed = usize::from(record.cell(0).is_empty());
        let counts_up = |&(number, cell): &(usize, &[u8])| cell == number.to_string().as_bytes();
        let run = record.cells().skip(unnamed).enumerate().take_while(counts_up).count();
        if run + 1 >= self.reach() - unnamed.min(self.reach()) && run + unnamed >= 3 {
            return if unnamed == 1 { Ok(true) } else { Err(record) };
        }
        // A word that never comes again, above a column in which every other word does.
        let is_odd_one_out = |column: usize| {
            let mut counts = BTreeMap::<&[u8], usize>::new();
            later.iter().for_each(|row| *counts.entry(row.cell(column)).or_default() += 1);
            self.cells.glance(record.cell(column)) == Cell::Word
                && !counts.contains_key(record.cell(column))
                && counts.values().all(|&count| count >= 5)
        };
        let mut texts = (0..numeric.len()).filter(|&column| !numeric[column]);
        if !later.is_empty() && texts.any(is_odd_one_out) { Err(record) } else { Ok(false) }
    }
}

fn is_number(cell: Cell) -> bool {
    matches!(cell, Cell::Number(_))
}
