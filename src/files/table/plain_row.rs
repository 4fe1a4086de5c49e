//! Reads a plain row straight from its line, in one pass.
//!
//! Most rows hold only bare numbers and levels that were met before. Splitting them into cells first
//! would take longer than reading the numbers. Any other row is declined, and left to the `csv` crate.

use super::cells::Cell;
use super::reader::TableReader;
use crate::Result;
use crate::files::number;

/// What a column holds, and the place of its value among the row's.
#[derive(Clone, Copy, PartialEq)]
pub enum CellUse {
    Number(usize),
    Level(usize),
    Unused,
    Blank,
}

/// A step for each of a table's columns.
pub struct PlainRow(Vec<CellUse>);

impl PlainRow {
    /// For the columns in `used`, unless a line that seems plain could mean something else.
    pub fn new(table: &TableReader, used: impl Iterator<Item = (usize, CellUse)>) -> Option<Self> {
        let (layout, cells) = (&table.layout, &table.cells);
        let mut steps = vec![CellUse::Unused; layout.width];
        used.for_each(|(at, step)| steps[at] = step);
        layout.blank.iter().for_each(|&at| steps[at] = CellUse::Blank);

        // A number is what tells a row from a comment, and from the header again.
        let has_words = layout.names.iter().any(|name| name.contains(char::is_alphabetic));
        let tells = |(at, step): (usize, &CellUse)| {
            matches!(step, CellUse::Number(_))
                && !(has_words
                    && matches!(cells.glance(table.name(at).as_bytes()), Cell::Number(_)))
        };
        let is_plain = b",;\t|".contains(&layout.delimiter) && !cells.has_na_values();
        (is_plain && steps.iter().enumerate().any(tells)).then_some(Self(steps))
    }

    /// Writes the next row's `values`, and moves past it if it is plain and `accepts` them. `level`
    /// gives the value of a known level.
    pub fn read(
        &self,
        table: &mut TableReader,
        values: &mut [f64],
        level: impl Fn(usize, &[u8]) -> Option<f64>,
        accepts: impl Fn(&[f64]) -> bool,
    ) -> Result<bool> {
        let delimiter = table.layout.delimiter;
        let mark = table.cells.decimal().filter(|&mark| mark != delimiter);
        table.records.take_line(|text| {
            let mut at = 0;
            for (column, step) in self.0.iter().enumerate() {
                match *step {
                    CellUse::Number(place) => {
                        (values[place], at) = match *text.get(at..)? {
                            // Indicators fill whole tables.
                            [digit @ b'0'..=b'9', next, ..] if next == delimiter => {
                                (f64::from(digit - b'0'), at + 1)
                            }
                            _ => number::marked(text, at, mark)?,
                        };
                    }
                    CellUse::Level(place) => {
                        let cell;
                        (cell, at) = word(text, at, delimiter)?;
                        values[place] = level(place, cell)?;
                    }
                    CellUse::Unused => at = word(text, at, delimiter)?.1,
                    CellUse::Blank => {}
                }
                let end = if column + 1 == self.0.len() { b'\n' } else { delimiter };
                at += text.get(at).filter(|&&byte| byte == end).map(|_| 1)?;
            }
            accepts(values).then_some(at)
        })
    }
}

/// The cell at `text[at]` without any quotes around it, and the position after it.
#[inline(always)]
fn word(text: &[u8], at: usize, delimiter: u8) -> Option<(&[u8], usize)> {
    let is_quoted = text.get(at) == Some(&b'"');
    let rest = text.get(at + usize::from(is_quoted)..)?;
    let ends = |&byte: &u8| byte == b'"' || byte == b'\n' || byte == delimiter && !is_quoted;
    let len = rest.iter().position(ends)?;
    (is_quoted == (rest[len] == b'"'))
        .then_some((&rest[..len], at + len + 2 * usize::from(is_quoted)))
}
