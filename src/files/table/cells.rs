//! What a cell holds: a number, a word, or nothing.

use crate::data::schema::is_missing_word;
use crate::files::input::{quoted, text_or_advice};
use crate::files::number;

/// What to do about a cell that is not a usable number.
pub const AS_MISSING: &str = "if it means that the value is missing, give it to --na-value, and --missing skip leaves out such rows";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Missing,
    Number(f64),
    Word,
}

/// The conventions of one table.
pub struct Cells {
    na_words: Vec<String>,
    na_numbers: Vec<f64>,
    /// Unknown while only whole numbers have been seen.
    decimal: Option<u8>,
    /// The decimal mark that goes with the delimiter.
    customary: u8,
}

impl Cells {
    pub fn new(na_values: &[String]) -> Self {
        let na_words: Vec<String> = na_values.iter().map(|value| value.trim().to_owned()).collect();
        let na_numbers = na_words.iter().filter_map(|word| word.parse().ok()).collect();
        Self { na_words, na_numbers, decimal: None, customary: b'.' }
    }

    pub fn with_marks(self, delimiter: u8, decimal: Option<u8>) -> Self {
        Self { decimal, customary: if delimiter == b';' { b',' } else { b'.' }, ..self }
    }

    pub fn decimal(&self) -> Option<u8> {
        self.decimal
    }

    pub fn has_na_values(&self) -> bool {
        !self.na_words.is_empty()
    }

    /// Whether `cell` is missing even in a column where `NA` may be Namibia.
    pub fn is_declared_missing(&self, cell: &[u8]) -> bool {
        cell.is_empty() || self.na_words.iter().any(|word| word.as_bytes() == cell)
    }

    pub fn is_missing(&self, cell: &[u8]) -> bool {
        self.is_declared_missing(cell) || is_missing_word(cell)
    }

    /// What `cell` holds under either decimal mark, for telling a header from a row.
    pub fn glance(&self, cell: &[u8]) -> Cell {
        match spelled(cell, b'.').or_else(|| spelled(cell, b',')) {
            _ if self.is_missing(cell) => Cell::Missing,
            Some(value) => Cell::Number(value),
            None => Cell::Word,
        }
    }

    /// The number that most cells plainly are. The others need [`read`](Self::read).
    #[inline(always)]
    pub fn short_number(&self, field: &[u8]) -> Option<f64> {
        number::short(field, self.decimal).filter(|_| self.na_words.is_empty())
    }

    /// What `cell` holds, or why that cannot be said.
    #[inline]
    pub fn read(&mut self, cell: &[u8]) -> Result<Cell, String> {
        let plain = match self.decimal {
            Some(b'.') => number::whole(cell),
            None if cell.contains(&b'.') => None,
            None => number::whole(cell),
            Some(_) => number::with_decimal_comma(cell),
        };
        match plain {
            Some(value) if value.is_finite() && self.na_words.is_empty() => Ok(Cell::Number(value)),
            _ => self.read_unusual(cell, plain),
        }
    }

    fn read_unusual(&mut self, cell: &[u8], plain: Option<f64>) -> Result<Cell, String> {
        if self.is_missing(cell) {
            return Ok(Cell::Missing);
        }
        if self.decimal.is_none() && plain.is_none() {
            self.decimal = self.settle_mark(cell)?;
        }
        match plain.or_else(|| spelled(cell, self.decimal.unwrap_or(b'.'))) {
            Some(value) if self.na_numbers.contains(&value) => Ok(Cell::Missing),
            Some(value) if value.is_finite() => Ok(Cell::Number(value)),
            Some(_) => Err(format!("{} is not a finite number; {AS_MISSING}", quoted(cell))),
            None => refuse_dressed_number(cell).map(|()| Cell::Word),
        }
    }

    /// The decimal mark, if `cell` is a number that shows it.
    fn settle_mark(&self, cell: &[u8]) -> Result<Option<u8>, String> {
        match (spelled(cell, b'.'), spelled(cell, b',')) {
            (Some(one), Some(other)) if one != other && !cell.contains(&self.customary) => {
                let (cell, small, large) = (quoted(cell), one.min(other), one.max(other));
                Err(format!(
                    "{cell} may be {small} or {large}; give --decimal point or --decimal comma"
                ))
            }
            (Some(one), Some(other)) => Ok((one != other).then_some(self.customary)),
            _ => Ok(only_mark(cell)),
        }
    }
}

/// The decimal mark under which alone `cell` is a number.
pub fn only_mark(cell: &[u8]) -> Option<u8> {
    match (spelled(cell, b'.'), spelled(cell, b',')) {
        (Some(_), None) => Some(b'.'),
        (None, Some(_)) => Some(b','),
        _ => None,
    }
}

/// The number in `cell`, which may have a typographic minus and have its thousands set apart.
fn spelled(cell: &[u8], decimal: u8) -> Option<f64> {
    let plain =
        if decimal == b'.' { number::whole(cell) } else { number::with_decimal_comma(cell) };
    if plain.is_some() || !cell.last()?.is_ascii_digit() {
        return plain;
    }
    let cell = str::from_utf8(cell).ok()?;
    let unsigned = cell.strip_prefix(['-', '\u{2212}']);
    let sign = if unsigned.is_some() { "-" } else { "" };
    let unsigned = unsigned.unwrap_or(cell.strip_prefix('+').unwrap_or(cell));
    let (whole, fraction) = unsigned.split_once(char::from(decimal)).unwrap_or((unsigned, ""));
    let groups: Vec<&str> =
        whole.split(['.', ',', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}']).collect();
    let is_grouped = match groups[..] {
        [first, ref rest @ ..] if !rest.is_empty() => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && rest.iter().all(|group| group.len() == 3)
        }
        _ => true,
    };
    let digits = groups.concat();
    let is_number = is_grouped && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| format!("{sign}{digits}.{fraction}").parse().ok())?
}

/// Fails on `12%` and the like, which as levels would silently lose their order.
fn refuse_dressed_number(cell: &[u8]) -> Result<(), String> {
    let word = text_or_advice(cell)?;
    let bare =
        word.trim_matches(|letter: char| letter.is_whitespace() || "%$€£¥()-".contains(letter));
    let is_finite = |mark| spelled(bare.as_bytes(), mark).is_some_and(f64::is_finite);
    if !(is_finite(b'.') || is_finite(b',')) {
        return Ok(());
    }
    let cause = if bare == word.trim_start_matches('-') {
        "has another decimal mark than the table's other numbers; write them all with one mark, or if the others' only sets thousands apart, give --decimal"
    } else {
        "is not a plain number; save it without its format"
    };
    Err(format!("{} {cause}", quoted(cell)))
}
