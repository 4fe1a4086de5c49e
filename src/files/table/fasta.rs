//! FASTA, as a table with a row for each record.
//!
//! Its columns are `id`, `sequence`, each `NAME` that the first header has as `NAME=VALUE`, and the
//! header's fields that the options ask for by position.

use std::io::BufRead;

use memchr::memchr;

use super::options::TableOptions;
use super::records::{Record, Records};
use crate::base::limits::MAX_LINE_BYTES;
use crate::base::memory;
use crate::files::input::{TextFile, quoted, text_or_advice};
use crate::{Error, Result};

/// The name of the column of sequences.
pub const SEQUENCE: &str = "sequence";

pub struct Fasta {
    /// What separates a header's fields, if not spaces, tabs and bars.
    delimiter: Option<u8>,
    /// The next record's header without its `>`, and the line of that.
    header: Option<(Vec<u8>, u64)>,
    sequence: Vec<u8>,
}

/// Whether the next lines are a header and then letters. A table's first name may begin with `>` too.
pub fn is_fasta(input: &mut TextFile) -> Result<bool> {
    let lines = input.peek()?.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut lines = lines.filter(|line| !is_blank(line));
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || b"*-.".contains(byte);
    Ok(lines.next().is_some_and(|header| header.starts_with(b">"))
        && lines.next().is_none_or(|line| line.starts_with(b">") || line.iter().all(is_letter)))
}

/// Whether a trimmed line is empty or a comment.
fn is_blank(line: &[u8]) -> bool {
    matches!(line, [] | [b';', ..])
}

impl Fasta {
    /// Reads up to the first header, and returns the columns' names too.
    pub fn open(
        records: &mut Records<impl BufRead>,
        options: &TableOptions,
    ) -> Result<(Self, Vec<String>)> {
        let mut fasta = Self { delimiter: options.delimiter, header: None, sequence: Vec::new() };
        let first = records.next_line();
        fasta.read_sequence(records)?;
        if !fasta.sequence.is_empty() {
            let cause = "a FASTA file begins with a header, which is a line that starts with `>`";
            return Err(records.fault(first, format!("{cause}, not {}", quoted(&fasta.sequence))));
        }
        let (header, line) = fasta.header.clone().unwrap_or_default();
        let keys = fasta.fields(&header).filter_map(|field| Some(&field[..memchr(b'=', field)?]));
        let keys = keys.map(|key| text_or_advice(key).map_err(|cause| records.fault(line, cause)));
        let given = [&options.label, &options.weight, &options.group].into_iter().flatten();
        let given = given.chain(&options.keep).flat_map(|list| list.split(',')).map(str::trim);
        let positions = given.filter(|name| *name == "last" || position(name).is_some());
        let mut names = vec!["id".to_owned(), SEQUENCE.to_owned()];
        for name in keys.chain(positions.map(Ok)) {
            let name = name?;
            if !name.is_empty() && !names.iter().any(|known| known == name) {
                memory::push(&mut names, memory::string(name)?)?;
            }
        }
        Ok((fasta, names))
    }

    /// Reads the next record, if there is one, into a `row` with the columns of these `names`.
    pub fn read(
        &mut self,
        records: &mut Records<impl BufRead>,
        names: &[String],
        row: &mut Record,
    ) -> Result<bool> {
        let Some((header, line)) = self.header.take() else { return Ok(false) };
        self.read_sequence(records)?;
        row.restart(line);
        row.push(header.trim_ascii().split(u8::is_ascii_whitespace).next().unwrap_or_default());
        row.push(&self.sequence);
        for name in &names[2..] {
            let mut fields = self.fields(&header);
            let field = match position(name) {
                Some(at) => fields.nth(at),
                None if name == "last" => fields.last(),
                None => {
                    fields.find_map(|field| field.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
                }
            };
            row.push(field.unwrap_or_default());
        }
        Ok(true)
    }

    fn fields<'a>(&self, header: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let delimiter = self.delimiter;
        let separates =
            move |byte: &u8| delimiter.map_or(b" \t|".contains(byte), |own| own == *byte);
        header.split(separates).map(<[u8]>::trim_ascii).filter(|field| !field.is_empty())
    }

    /// Joins the lines up to the next header, without their spaces, and keeps that header.
    fn read_sequence(&mut self, records: &mut Records<impl BufRead>) -> Result<()> {
        self.sequence.clear();
        while self.header.is_none() {
            let (line, mut outcome) = (records.next_line(), Ok(()));
            let is_line = records.take_line(|text| {
                let len = memchr(b'\n', text)?;
                outcome = self.add_line(text[..len].trim_ascii(), line);
                Some(len + 1)
            })?;
            if !outcome.map(|()| is_line)? {
                break;
            }
            if self.sequence.len() > MAX_LINE_BYTES {
                let cause =
                    format!("the sequence is past the limit of {} MiB", MAX_LINE_BYTES >> 20);
                return Err(Error::Limit(records.fault(line, cause).to_string()));
            }
        }
        Ok(())
    }

    fn add_line(&mut self, text: &[u8], line: u64) -> Result<()> {
        match text {
            [b'>', header @ ..] => self.header = Some((memory::copied(header)?, line)),
            _ if is_blank(text) => {}
            _ => {
                memory::reserve(&mut self.sequence, text.len())?;
                self.sequence.extend(text.iter().filter(|byte| !byte.is_ascii_whitespace()));
            }
        }
        Ok(())
    }
}

/// The position from 0 of the field that `name` gives by its number from 1.
fn position(name: &str) -> Option<usize> {
    name.parse::<usize>().ok()?.checked_sub(1)
}
