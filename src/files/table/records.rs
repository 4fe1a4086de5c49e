//! The `csv` crate's records, with their padding trimmed, their lines counted and their size bounded.

use std::fmt::Display;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use csv::{ByteRecord, ErrorKind, ReaderBuilder, Terminator};
use memchr::{memchr, memchr_iter};

use crate::base::limits::{MAX_LINE_BYTES, MAX_TABLE_COLUMNS};
use crate::files::input::fault;
use crate::{Error, Result};

/// The cells of one row.
#[derive(Clone, Default)]
pub struct Record {
    fields: ByteRecord,
    /// The line on which it starts.
    pub line: u64,
}

impl Record {
    pub fn len(&self) -> usize {
        self.fields.len()
    }

    /// Starts again with no cells, on this `line`.
    pub fn restart(&mut self, line: u64) {
        self.fields.clear();
        self.line = line;
    }

    #[inline]
    pub fn push(&mut self, field: &[u8]) {
        self.fields.push_field(field);
    }

    /// A cell with its padding.
    #[inline(always)]
    pub fn field(&self, column: usize) -> &[u8] {
        self.fields.get(column).unwrap_or_default()
    }

    /// A cell, which past the last is empty.
    #[inline]
    pub fn cell(&self, column: usize) -> &[u8] {
        trim(self.field(column))
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.fields.iter().map(trim)
    }

    /// The number of cells that are not empty.
    pub fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells up to the last that is not empty.
    pub fn reach(&self) -> usize {
        (0..self.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }
}

/// A field without its padding.
#[inline]
pub fn trim(field: &[u8]) -> &[u8] {
    const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
    if let [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] = field {
        return field;
    }
    let mut cell = field.trim_ascii();
    // The `csv` crate keeps quotes that follow padding.
    if let ([b' ' | b'\t', ..], [b'"', inner @ .., b'"']) = (field, cell) {
        cell = inner.trim_ascii();
    }
    // Joining files with `cat` leaves their byte-order marks at the starts of lines.
    cell = cell.strip_prefix("\u{feff}".as_bytes()).unwrap_or(cell);
    while let Some(rest) = cell.strip_prefix(NO_BREAK_SPACE).or(cell.strip_suffix(NO_BREAK_SPACE)) {
        cell = rest.trim_ascii();
    }
    cell
}

/// Reads records from lines that each end in `\n`.
pub struct Records<R> {
    reader: csv::Reader<LimitedLines<R>>,
    path: PathBuf,
    /// The lines and the bytes that the `csv` crate has not seen.
    lines_above: u64,
    bytes_taken: u64,
    spare: ByteRecord,
    /// Whether cells may be whole texts, which no stray quotes could be told from.
    has_texts: bool,
}

impl<R: BufRead> Records<R> {
    pub fn new(source: R, path: &Path, first_line: u64, delimiter: u8) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(delimiter)
            .terminator(Terminator::Any(b'\n'))
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(LimitedLines { source, delimiter, bytes: 0, delimiters: 0, ended: false });
        let (path, spare) = (path.to_owned(), ByteRecord::new());
        Self { reader, path, lines_above: first_line - 1, bytes_taken: 0, spare, has_texts: false }
    }

    pub fn with_texts(self, has_texts: bool) -> Self {
        Self { has_texts, ..self }
    }

    pub fn source(&self) -> &R {
        &self.reader.get_ref().source
    }

    /// The number of the next line.
    pub fn next_line(&self) -> u64 {
        self.lines_above + self.reader.position().line()
    }

    pub fn fault(&self, line: u64, cause: impl Display) -> Error {
        fault(&self.path, line, cause)
    }

    pub fn bytes_read(&self) -> u64 {
        self.reader.position().byte() + self.bytes_taken
    }

    /// Shows `take` the next lines, and tells whether it took the first by giving its length.
    #[inline(always)]
    pub fn take_line(&mut self, take: impl FnOnce(&[u8]) -> Option<usize>) -> Result<bool> {
        let source = &mut self.reader.get_mut().source;
        let taken = source.fill_buf().map(take);
        let taken =
            taken.map_err(|error| error.downcast().unwrap_or_else(Error::io(&self.path)))?;
        if let Some(len) = taken {
            source.consume(len);
            self.lines_above += 1;
            self.bytes_taken += len as u64;
        }
        Ok(taken.is_some())
    }

    /// Reads the next record that has anything in it, if there is one.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            let line = self.next_line();
            let read = self.reader.read_byte_record(&mut record.fields);
            if !read.map_err(|error| self.explain(error, line))? {
                return Ok(false);
            }
            let meter = self.reader.get_mut();
            (meter.bytes, meter.delimiters) = (0, 0);
            let (delimiter, is_unclosed) = (meter.delimiter, meter.ended);
            let next_line = self.next_line();
            let breaks = match next_line - line {
                1 if !is_unclosed => 0,
                _ => memchr_iter(b'\n', record.fields.as_slice()).count() as u64,
            };
            record.line = next_line - breaks - u64::from(!is_unclosed);
            if is_unclosed
                || breaks > 0 && !self.has_texts && holds_a_row(&record.fields, delimiter)
            {
                let cause =
                    "a quote opens a cell and is not closed, so the cell takes in later rows";
                return Err(fault(&self.path, record.line, cause));
            }
            if delimiter == b' ' {
                self.spare.clear();
                self.spare.extend(record.fields.iter().filter(|field| !field.is_empty()));
                std::mem::swap(&mut self.spare, &mut record.fields);
            }
            if record.cells().any(|cell| !cell.is_empty()) {
                return Ok(true);
            }
        }
    }

    fn explain(&self, error: csv::Error, line: u64) -> Error {
        let message = error.to_string();
        match error.into_kind() {
            ErrorKind::Io(error) => error.downcast().unwrap_or_else(|_| {
                Error::Limit(format!("{}, line {line}: {message}", self.path.display()))
            }),
            _ => fault(&self.path, line, message),
        }
    }
}

/// Whether two stray quotes seem to have joined rows: a cell then spans lines and a row's delimiters.
fn holds_a_row(fields: &ByteRecord, delimiter: u8) -> bool {
    let delimiters = |field: &[u8]| memchr_iter(delimiter, field).count();
    let mut spanning = fields.iter().filter(|field| field.contains(&b'\n'));
    delimiter != b' '
        && spanning.any(|field| {
            let count = delimiters(field);
            count >= 2 && count.is_multiple_of(fields.len() - 1)
        })
}

const BUFFER_BYTES: usize = 64 << 10;

/// Counts what one record has taken, since the `csv` crate would let it grow without end. It gives a
/// line at a time, so that between records the crate holds nothing back.
struct LimitedLines<R> {
    source: R,
    delimiter: u8,
    bytes: usize,
    delimiters: usize,
    /// Only a record with an open quote reads on past the last line's end.
    ended: bool,
}

impl<R: BufRead> Read for LimitedLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes > MAX_LINE_BYTES || self.delimiters > MAX_TABLE_COLUMNS {
            return Err(io::Error::other(format!(
                "the row is past the limit of {MAX_TABLE_COLUMNS} columns or {} MiB; is a quote left open?",
                MAX_LINE_BYTES >> 20
            )));
        }
        let lines = self.source.fill_buf()?;
        let lines = &lines[..lines.len().min(buffer.len())];
        let read = memchr(b'\n', lines).map_or(lines.len(), |end| end + 1);
        let text = &mut buffer[..read];
        text.copy_from_slice(&lines[..read]);
        self.source.consume(read);
        if self.delimiter == b' ' {
            text.iter_mut().for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
        }
        self.bytes += read;
        self.delimiters += memchr_iter(self.delimiter, text).count();
        self.ended = read == 0;
        Ok(read)
    }
}
