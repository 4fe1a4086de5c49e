//! Weka's ARFF: a table whose first lines declare its columns' names and types.
//!
//! Nothing is guessed. Each row, dense or sparse, becomes a record with a cell for every attribute, in
//! which a missing value is empty. From there it is read as any table's row is.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::BufRead;

use memchr::memchr;

use super::records::{Record, Records};
use crate::base::limits::MAX_TABLE_COLUMNS;
use crate::base::memory;
use crate::files::input::{TextFile, quoted, text_or_advice};
use crate::files::weights::parse_weight;
use crate::{Error, Result};

/// What a column holds.
pub enum Attribute {
    Numeric,
    /// One of these `values`, which are in byte order. A sparse row leaves out the one declared first.
    Nominal {
        values: Vec<String>,
        first: String,
    },
    /// Free text, or a date.
    Text,
}

/// The declarations of an open file.
#[derive(Default)]
pub struct Arff {
    pub attributes: Vec<Attribute>,
    /// Whether the first row is sparse.
    pub is_sparse: bool,
    /// The current row's weight, if it has one.
    pub weight: Option<f64>,
}

/// Whether the first line that is not blank or a comment is a declaration.
pub fn is_arff(input: &mut TextFile) -> Result<bool> {
    let Some(line) = first_line(input.peek()?) else { return Ok(false) };
    let keyword = line.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    Ok(keyword.eq_ignore_ascii_case(b"@relation") || keyword.eq_ignore_ascii_case(b"@attribute"))
}

fn first_line(text: &[u8]) -> Option<&[u8]> {
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.find(|line| !matches!(line, [] | [b'%', ..]))
}

/// Why a line cannot be read.
enum LineError {
    Malformed(String),
    Other(Error),
}

impl From<String> for LineError {
    fn from(cause: String) -> Self {
        Self::Malformed(cause)
    }
}

impl From<Error> for LineError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// Has `parse` read the next line that has a token, if there is one.
fn parse_line<T>(
    records: &mut Records<impl BufRead>,
    mut parse: impl FnMut(u64, ArffTokens<'_>) -> Result<T, LineError>,
) -> Result<Option<T>> {
    loop {
        let (line, mut parsed) = (records.next_line(), None);
        let is_line = records.take_line(|text| {
            let len = memchr(b'\n', text)?;
            parsed = first_line(&text[..len]).map(|text| parse(line, ArffTokens(text)));
            Some(len + 1)
        })?;
        match parsed {
            Some(Ok(parsed)) => return Ok(Some(parsed)),
            Some(Err(LineError::Malformed(cause))) => return Err(records.fault(line, cause)),
            Some(Err(LineError::Other(error))) => return Err(error),
            None if !is_line => return Ok(None),
            None => {}
        }
    }
}

impl Arff {
    /// Reads up to the first row, and returns the attributes' names too.
    pub fn open(records: &mut Records<impl BufRead>) -> Result<(Self, Vec<String>)> {
        let (mut arff, mut names) = (Self::default(), Vec::new());
        loop {
            match parse_line(records, |_, tokens| arff.declare(tokens, &mut names))? {
                Some(true) => {}
                Some(false) => break,
                None => {
                    return Err(
                        records.fault(records.next_line(), "the ARFF file has no @data line")
                    );
                }
            }
        }
        records.take_line(|text| {
            arff.is_sparse = first_line(text).is_some_and(|row| row.starts_with(b"{"));
            None
        })?;
        Ok((arff, names))
    }

    /// Takes in one declaration, and tells whether more follow.
    fn declare(
        &mut self,
        mut tokens: ArffTokens<'_>,
        names: &mut Vec<String>,
    ) -> Result<bool, LineError> {
        let keyword = tokens.word("a declaration")?;
        match &keyword.to_ascii_lowercase()[..] {
            b"@relation" => return Ok(true),
            b"@data" if !names.is_empty() => return Ok(tokens.end().map(|()| false)?),
            b"@attribute" if names.len() < MAX_TABLE_COLUMNS => {}
            b"@attribute" => {
                Err(format!("there are more than the limit of {MAX_TABLE_COLUMNS} columns"))?
            }
            _ => Err(format!("{} stands where @attribute or @data should", quoted(&keyword)))?,
        }
        let name = tokens.word("the attribute's name")?;
        memory::push(names, memory::string(text_or_advice(&name)?)?)?;
        let attribute = match tokens.skip(b'{') {
            true => nominal(&mut tokens)?,
            false => match &tokens.word("the attribute's type")?.to_ascii_lowercase()[..] {
                b"numeric" | b"real" | b"integer" => Attribute::Numeric,
                b"string" | b"date" => Attribute::Text,
                other => Err(format!(
                    "the type {} cannot be read; the types are numeric, real, integer, string, date and a list in braces",
                    quoted(other)
                ))?,
            },
        };
        Ok(memory::push(&mut self.attributes, attribute).map(|()| true)?)
    }

    /// Reads the next row, if there is one.
    pub fn read(&mut self, records: &mut Records<impl BufRead>, row: &mut Record) -> Result<bool> {
        let read = parse_line(records, |line, mut tokens| {
            row.restart(line);
            match tokens.skip(b'{') {
                true => self.read_sparse(&mut tokens, row)?,
                false => {
                    self.attributes.iter().try_for_each(|_| self.read_value(&mut tokens, row))?
                }
            }
            self.weight = None;
            if tokens.skip(b'{') {
                self.weight = Some(parse_weight(&tokens.word("the row's weight")?)?);
                tokens.close()?;
            }
            Ok(tokens.end()?)
        });
        Ok(read?.is_some())
    }

    /// Reads `index value` pairs up to the closing brace. Indices count from 0.
    fn read_sparse(&self, tokens: &mut ArffTokens<'_>, row: &mut Record) -> Result<(), String> {
        let width = self.attributes.len();
        while !tokens.skip(b'}') {
            let word = tokens.word("an index or `}`")?;
            let index = str::from_utf8(&word).ok().and_then(|word| word.parse().ok());
            let Some(index) = index.filter(|index| (row.len()..width).contains(index)) else {
                let word = quoted(&word);
                return Err(format!(
                    "the index is {word}, but indices must rise, from 0 to {}",
                    width - 1
                ));
            };
            self.add_absent(row, index);
            self.read_value(tokens, row)?;
        }
        self.add_absent(row, width);
        Ok(())
    }

    /// Adds the values that a sparse row leaves out before column `end`. Text has no such value, so is missing.
    fn add_absent(&self, row: &mut Record, end: usize) {
        for attribute in &self.attributes[row.len()..end] {
            row.push(match attribute {
                Attribute::Numeric => b"0",
                Attribute::Nominal { first, .. } => first.as_bytes(),
                Attribute::Text => b"",
            });
        }
    }

    /// Adds the value of the row's next column.
    fn read_value(&self, tokens: &mut ArffTokens<'_>, row: &mut Record) -> Result<(), String> {
        let (column, width) = (row.len() + 1, self.attributes.len());
        let is_quoted = matches!(tokens.peek(), Some(b'"' | b'\''));
        let value = tokens.word(format_args!("the value of attribute {column} of {width}"))?;
        let is_missing = !is_quoted && *value == *b"?";
        if let Attribute::Nominal { values, .. } = &self.attributes[column - 1]
            && !is_missing
            && values.binary_search_by(|known| known.as_bytes().cmp(&value)).is_err()
        {
            text_or_advice(&value)?;
            return Err(format!(
                "{} is not among the values that attribute {column} declares",
                quoted(&value)
            ));
        }
        row.push(if is_missing { b"" } else { &value });
        Ok(())
    }
}

/// Reads a list of values, after its opening brace.
fn nominal(tokens: &mut ArffTokens<'_>) -> Result<Attribute, LineError> {
    let mut values = Vec::new();
    while !tokens.skip(b'}') {
        let value = tokens.word("a value or `}`")?;
        memory::push(&mut values, memory::string(text_or_advice(&value)?)?)?;
    }
    let first = values.first().cloned().unwrap_or_default();
    values.sort_unstable();
    Ok(Attribute::Nominal { values, first })
}

/// The rest of a line. Commas and spaces both separate tokens, and `%` starts a comment.
struct ArffTokens<'a>(&'a [u8]);

fn is_separator(byte: u8) -> bool {
    byte <= b' ' || byte == b','
}

impl<'a> ArffTokens<'a> {
    /// The first byte of the next token, if there is one.
    fn peek(&mut self) -> Option<u8> {
        self.0 = &self.0[self.0.iter().take_while(|&&byte| is_separator(byte)).count()..];
        self.0.first().copied().filter(|&byte| byte != b'%')
    }

    /// Passes over `brace`, and tells whether it came next.
    fn skip(&mut self, brace: u8) -> bool {
        let is_next = self.peek() == Some(brace);
        self.0 = &self.0[usize::from(is_next)..];
        is_next
    }

    fn close(&mut self) -> Result<(), String> {
        if self.skip(b'}') { Ok(()) } else { Err(self.expected("`}`")) }
    }

    fn end(&mut self) -> Result<(), String> {
        if self.peek().is_none() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// The next token, which is `what` the format calls for, without its quotes.
    fn word(&mut self, what: impl Display) -> Result<Cow<'a, [u8]>, String> {
        match self.peek() {
            None | Some(b'{' | b'}') => Err(self.expected(what)),
            Some(quote @ (b'"' | b'\'')) => self.unquote(quote).map(Cow::Owned),
            Some(_) => {
                let is_inside =
                    |&&byte: &&u8| !is_separator(byte) && !matches!(byte, b'{' | b'}' | b'%');
                let word;
                (word, self.0) = self.0.split_at(self.0.iter().take_while(is_inside).count());
                Ok(word.into())
            }
        }
    }

    fn unquote(&mut self, quote: u8) -> Result<Vec<u8>, String> {
        let (mut bytes, mut word) = (self.0[1..].iter(), Vec::new());
        while let Some(&byte) = bytes.next() {
            if byte == quote {
                self.0 = bytes.as_slice();
                return Ok(word);
            }
            word.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
                None => byte,
                Some(b'n') => b'\n',
                Some(b'r') => b'\r',
                Some(b't') => b'\t',
                Some(&escaped) => escaped,
            });
        }
        Err(format!("the quote that opens {} is not closed", quoted(self.0)))
    }

    fn expected(&mut self, what: impl Display) -> String {
        match self.peek() {
            None => format!("the line ends where {what} should be"),
            Some(_) => format!("{} stands where {what} should be", quoted(self.0)),
        }
    }
}
