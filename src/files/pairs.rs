//! Parses lines of LIBSVM's format: a label, then `index:value` pairs.

use std::path::Path;

use memchr::{memchr, memchr_iter};

use super::input::{fault, quoted, text};
use super::number;
use super::weights::{RowWeights, parse_weight};
use crate::Result;
use crate::base::limits::MAX_COLUMNS;
use crate::base::memory;
use crate::data::row::is_rising;

/// What stands before a row's pairs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Labels {
    /// One label.
    #[default]
    Required,
    /// One label, or nothing, which reads as NaN.
    Optional,
    /// One label, which may be NaN or infinite, as nothing is learnt from it.
    Any,
    /// This many numbers, as before a support vector in LIBSVM's model file.
    Coefficients(usize),
}

/// Some rows, with their indices as the file has them, but rising.
#[derive(Debug, Default)]
pub struct ParsedBlock {
    pub labels: Vec<f64>,
    /// Each row's line number, and where its entries end.
    pub lines: Vec<u64>,
    pub ends: Vec<usize>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
    /// The rows that have a `cost:`, and its value.
    costs: Vec<(usize, f64)>,
    /// The labels after the first in rows that have a list, with those rows.
    pub more_labels: Vec<(usize, f64)>,
    /// The first row that has no label, and what is wrong with it unless the file has lists.
    pub unlabelled: Option<(usize, String)>,
}

impl ParsedBlock {
    /// Each row's indices and values.
    pub fn rows(&self) -> impl Iterator<Item = (&[u32], &[f64])> {
        let starts = std::iter::once(&0).chain(&self.ends);
        let spans = starts.zip(&self.ends).map(|(&start, &end)| start..end);
        spans.map(|span| (&self.indices[span.clone()], &self.values[span]))
    }

    /// Adds these rows' costs to the `weights` of a file in which so many rows come `before` them.
    pub fn add_costs(&self, weights: &mut RowWeights, before: usize) -> Result<()> {
        self.costs.iter().try_for_each(|&(row, cost)| weights.set(before + row, cost))
    }

    /// Adds the rest of these rows' lists to those of a file in which so many rows come `before` them.
    pub fn add_lists(&self, lists: &mut Vec<(usize, f64)>, before: usize) -> Result<()> {
        self.more_labels
            .iter()
            .try_for_each(|&(row, label)| memory::push(lists, (before + row, label)))
    }

    /// Replaces these rows with those of `text`: whole lines, the first of which is `first_line`.
    pub fn parse(&mut self, text: &[u8], path: &Path, first_line: u64, of: Syntax) -> Result<()> {
        let [lines, pairs] = [b'\n', b':'].map(|byte| memchr_iter(byte, text).count());
        let labels = if let Labels::Coefficients(_) = of.labels { text.len() / 2 } else { lines };
        make_room(&mut self.labels, labels)?;
        make_room(&mut self.lines, lines)?;
        make_room(&mut self.ends, lines)?;
        make_room(&mut self.costs, if of.has_costs { lines } else { 0 })?;
        make_room(
            &mut self.more_labels,
            if of.has_lists { memchr_iter(b',', text).count() } else { 0 },
        )?;
        self.unlabelled = None;
        // Writing into place is quicker than pushing, which keeps its count in memory.
        make_places(&mut self.indices, pairs)?;
        make_places(&mut self.values, pairs)?;
        let mut cursor = Cursor { text, at: 0 };
        for line in first_line..first_line + lines as u64 {
            let start = cursor.at;
            if cursor.finds_row() {
                let mut read = self.read_labels(&mut cursor, of);
                read = read.and_then(|()| self.read_pairs(&mut cursor, of));
                if let Err(cause) = read {
                    let is_first = first_line == 1 && self.ends.is_empty();
                    let row = &text[start..Cursor { text, at: start }.line_end()];
                    let is_table = is_first && is_sparse_row(row) == Some(false);
                    let hint = if is_table { TABLE_HINT } else { "" };
                    return Err(fault(path, line, cause + hint));
                }
                self.lines.push(line);
            }
            cursor.at = cursor.line_end() + 1;
        }
        self.indices.truncate(self.entries());
        self.values.truncate(self.entries());
        Ok(())
    }

    fn read_labels(&mut self, cursor: &mut Cursor<'_>, syntax: Syntax) -> Result<(), String> {
        let (labels, row) = (syntax.labels, self.ends.len());
        let count = if let Labels::Coefficients(count) = labels { count } else { 1 };
        for found in 0..count {
            if let Some((label, end)) = number::leading(cursor.text, cursor.at)
                && ends_token(cursor.text[end])
            {
                self.labels.push(label);
                cursor.at = end;
                cursor.skip_blanks();
                continue;
            }
            let token = cursor.clone().token();
            if let Some(label) = real(token).filter(|y| y.is_finite() || labels == Labels::Any) {
                self.labels.push(label);
                cursor.at += token.len();
                cursor.skip_blanks();
                continue;
            }
            let list = token
                .split(|&byte| byte == b',')
                .map(|label| real(label).filter(|y| y.is_finite()));
            if syntax.has_lists && list.clone().all(|label| label.is_some()) {
                self.labels.extend(list.clone().flatten().take(1));
                self.more_labels.extend(list.flatten().skip(1).map(|label| (row, label)));
                cursor.at += token.len();
                cursor.skip_blanks();
                continue;
            }
            let is_absent = token.is_empty() || is_pair(token);
            match labels {
                Labels::Optional if is_absent => self.labels.push(f64::NAN),
                Labels::Required | Labels::Any if is_absent => {
                    let cause = || format!("there is no label before {}", quoted(token));
                    if !syntax.has_lists {
                        return Err(cause());
                    }
                    self.unlabelled.get_or_insert_with(|| (row, cause()));
                    self.labels.push(f64::NAN);
                }
                Labels::Coefficients(_) if is_absent => {
                    return Err(format!("the row has {found} of its {count} coefficients"));
                }
                _ => return Err(bad_label(token)),
            }
        }
        Ok(())
    }

    fn read_pairs(&mut self, cursor: &mut Cursor<'_>, syntax: Syntax) -> Result<(), String> {
        let start = self.entries();
        let (indices, values) = (&mut self.indices[start..], &mut self.values[start..]);
        let mut len = 0;
        loop {
            len += cursor.common_pairs(&mut indices[len..], &mut values[len..]);
            cursor.skip_blanks();
            if cursor.is_at_row_end() {
                self.ends.push(start + len);
                return sort(&mut indices[..len], &mut values[..len]);
            }
            if syntax.has_costs && cursor.text[cursor.at..].starts_with(COST) {
                let row = self.ends.len();
                if self.costs.last().is_some_and(|cost| cost.0 == row) {
                    return Err("the row has more than one `cost:`".to_owned());
                }
                self.costs.push((row, parse_weight(&cursor.token()[COST.len()..])?));
            } else if let Some(pair) = cursor.any_pair(syntax)? {
                (indices[len], values[len]) = pair;
                len += 1;
            }
            cursor.skip_blanks();
        }
    }

    fn entries(&self) -> usize {
        self.ends.last().map_or(0, |&end| end)
    }
}

fn sort(indices: &mut [u32], values: &mut [f64]) -> Result<(), String> {
    if is_rising(indices) {
        return Ok(());
    }
    let mut pairs = memory::with_capacity(indices.len()).map_err(|error| error.to_string())?;
    pairs.extend(indices.iter().copied().zip(values.iter().copied()));
    pairs.sort_unstable_by_key(|&(index, _)| index);
    if let Some(&[(index, one), (_, other)]) = pairs.windows(2).find(|two| two[0].0 == two[1].0) {
        return Err(format!("`{index}:{one}` and `{index}:{other}` have a repeated index"));
    }
    for (at, pair) in pairs.into_iter().enumerate() {
        (indices[at], values[at]) = pair;
    }
    Ok(())
}

/// The dialect of a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Syntax {
    pub labels: Labels,
    /// Whether a row may have `0:?`, which LIBSVM's manual writes for a test row's serial number.
    pub unknown_serial: bool,
    /// Whether a row may have SVMlight's `cost:`, which LIBSVM refuses.
    pub has_costs: bool,
    /// Whether a row's label may be a list, such as `1,3`.
    pub has_lists: bool,
}

const COST: &[u8] = b"cost:";

const TABLE_HINT: &str = "; the file seems to be a table, and `mercer train` reads those";

fn make_room<T>(items: &mut Vec<T>, len: usize) -> Result<()> {
    items.clear();
    memory::reserve(items, len)
}

fn make_places<T: Clone + Default>(items: &mut Vec<T>, len: usize) -> Result<()> {
    memory::reserve(items, len.saturating_sub(items.len()))?;
    items.resize(len, T::default());
    Ok(())
}

/// A position in text that ends in `\n`.
#[derive(Clone)]
struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// Moves from the start of a line to its first token, and tells whether it has one.
    fn finds_row(&mut self) -> bool {
        // Joining files with `cat` leaves their byte-order marks at the starts of lines.
        if self.text[self.at..].starts_with("\u{feff}".as_bytes()) {
            self.at += 3;
        }
        self.skip_blanks();
        !self.is_at_row_end()
    }

    fn skip_blanks(&mut self) {
        while is_blank(self.text[self.at]) {
            self.at += 1;
        }
    }

    fn is_at_row_end(&self) -> bool {
        matches!(self.text[self.at], b'\n' | b'#')
    }

    fn line_end(&self) -> usize {
        match self.text[self.at] {
            b'\n' => self.at,
            _ => self.at + memchr(b'\n', &self.text[self.at..]).unwrap_or(0),
        }
    }

    fn token(&mut self) -> &'a [u8] {
        let start = self.at;
        while !ends_token(self.text[self.at]) {
            self.at += 1;
        }
        &self.text[start..self.at]
    }

    /// The fast path of [`any_pair`](Self::any_pair). It reads pairs while each is a short index, a
    /// colon and a number, and returns their count.
    #[inline(never)]
    fn common_pairs(&mut self, indices: &mut [u32], values: &mut [f64]) -> usize {
        let (text, mut at, mut count) = (self.text, self.at, 0);
        for (index, value) in indices.iter_mut().zip(values) {
            let Some(window) = text[at..].first_chunk() else { break };
            let (digits, len) = number::digits(window, 0);
            if len == 0 || window[len] != b':' {
                break;
            }
            let Some((number, end)) = number::leading(text, at + len + 1) else { break };
            match text[end] {
                b' ' | b'\t' => at = end + 1,
                b'\n' => at = end,
                _ => break,
            }
            (*index, *value, count) = (digits as u32, number, count + 1);
        }
        self.at = at;
        count
    }

    /// The pair here, or `None` for a query id, which only ranking uses.
    fn any_pair(&mut self, syntax: Syntax) -> Result<Option<(u32, f64)>, String> {
        let token = self.token();
        let refuse = |cause: &str| text(token).and(Err(format!("{} {cause}", quoted(token))));
        let malformed = || refuse("is a malformed pair; it should be index:value");
        let Some(colon) = memchr(b':', token) else { return malformed() };
        let (index, mut value) = (&token[..colon], &token[colon + 1..]);
        if value.is_empty() {
            // LIBSVM allows spaces after the colon.
            self.skip_blanks();
            value = self.token();
        }
        if index == b"qid" && is_integer(value) {
            return Ok(None);
        }
        if syntax.unknown_serial && token == b"0:?" {
            return Ok(Some((0, 0.0)));
        }
        let index = match number::whole(index).filter(|_| is_integer(index)) {
            None => return malformed(),
            Some(..0.0) => return refuse("has a negative index"),
            Some(index) if index < MAX_COLUMNS as f64 => index as u32,
            Some(_) => {
                return refuse(&format!(
                    "has too large an index; the limit is {}",
                    MAX_COLUMNS - 1
                ));
            }
        };
        match real(value) {
            Some(value) if value.is_finite() => Ok(Some((index, value))),
            Some(_) => refuse("has a value that is not a finite number"),
            None if number::with_decimal_comma(value).is_some() && !value.ends_with(b",") => {
                refuse("has a decimal comma; write a point")
            }
            None => malformed(),
        }
    }
}

/// The number that is all of `token`, in any form that C's `strtod` reads.
fn real(token: &[u8]) -> Option<f64> {
    number::whole(token).or_else(|| number::hexadecimal(token))
}

/// The bytes that `text` has up to the end of so many `rows`, which are counted down.
pub fn length_of_rows(text: &[u8], rows: &mut usize) -> usize {
    let mut cursor = Cursor { text, at: 0 };
    while *rows > 0 && cursor.at < text.len() {
        *rows -= usize::from(cursor.finds_row());
        cursor.at = cursor.line_end() + 1;
    }
    cursor.at
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\x0b' | b'\x0c')
}

fn ends_token(byte: u8) -> bool {
    is_blank(byte) || matches!(byte, b'\n' | b'#')
}

fn is_integer(token: &[u8]) -> bool {
    let digits = if let [b'+' | b'-', rest @ ..] = token { rest } else { token };
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

/// Whether `token` starts as a pair does.
fn is_pair(token: &[u8]) -> bool {
    let index = memchr(b':', token).map(|at| &token[..at]);
    index.is_some_and(|index| is_integer(index) || matches!(index, b"qid" | b"cost"))
}

fn bad_label(token: &[u8]) -> String {
    let is_list = || token.split(|&byte| byte == b',').all(|part| number::whole(part).is_some());
    let cause = match (text(token), number::whole(token)) {
        (Err(cause), _) => return cause,
        (_, Some(_)) => "is not a finite number",
        _ if is_list() => {
            "is several labels, or has a decimal comma; a row takes one number, unless the machine is c-svc or l2-svc"
        }
        _ => "is not a number",
    };
    format!("the label {} {cause}", quoted(token))
}

/// The tokens of a line, up to its comment.
fn tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let row = &line[..memchr(b'#', line).unwrap_or(line.len())];
    row.split(|&byte| is_blank(byte)).filter(|token| !token.is_empty())
}

/// Whether `line` is a row of this format, or of a table. A blank line, a comment or a lone number
/// could be either.
pub fn is_sparse_row(line: &[u8]) -> Option<bool> {
    let mut tokens = tokens(line);
    let first = tokens.next()?;
    let Some(second) = tokens.next() else {
        return number::whole(first).is_none().then(|| is_whole_pair(first));
    };
    // A time of day looks like a pair, but a title does not start with a number.
    let is_label = first.split(|&byte| byte == b',').all(|part| number::whole(part).is_some());
    let has_more_pairs = is_whole_pair(first) || tokens.next().is_some_and(is_whole_pair);
    Some(is_pair(second) && (is_label || has_more_pairs))
}

fn is_whole_pair(token: &[u8]) -> bool {
    is_pair(token)
        && memchr(b':', token).is_some_and(|at| number::whole(&token[at + 1..]).is_some())
}
