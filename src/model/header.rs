//! The header of a model file of LIBSVM or LIBLINEAR: lines that each have a key and its values.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::base::memory;
use crate::files::{TextFile, fault, finite, quoted};
use crate::{Error, Result};

/// A reader's `error`, as one about a model.
pub fn as_model_error(error: Error) -> Error {
    match error {
        Error::InvalidData(cause) => Error::InvalidModel(cause),
        other => other,
    }
}

/// The lines before the body, which may come in any order.
pub struct Header {
    pub path: PathBuf,
    lines: Vec<Line>,
}

struct Line {
    number: u64,
    key: &'static str,
    values: String,
}

impl Header {
    /// Reads the header of this `program`'s model. Each line starts with one of `keys`, until the line `last`.
    pub fn read(
        input: &mut TextFile,
        program: &str,
        keys: &[&'static str],
        last: &str,
    ) -> Result<Self> {
        let mut header = Self { path: input.path().to_owned(), lines: Vec::new() };
        loop {
            let number = input.line();
            let Some(line) = input.read_line()? else {
                return Err(header.fault(last, "line is missing; the model is cut short"));
            };
            let line = line.split('#').next().unwrap_or_default().trim();
            let (word, values) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            match keys.iter().find(|&&key| key == word) {
                Some(key) if header.has(key) => {
                    return Err(fault(&header.path, number, format!("{key} comes twice")));
                }
                Some(key) => {
                    header.lines.push(Line { number, key, values: memory::string(values)? })
                }
                None if line.is_empty() => {}
                None if line == last => return Ok(header),
                None => {
                    let cause =
                        format!("{} is no part of a {program} model", quoted(line.as_bytes()));
                    return Err(fault(&header.path, number, cause));
                }
            }
        }
    }

    fn line(&self, key: &str) -> Option<&Line> {
        self.lines.iter().find(|line| line.key == key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.line(key).is_some()
    }

    pub fn fault(&self, key: &str, cause: impl Display) -> Error {
        match self.line(key) {
            Some(line) => fault(&self.path, line.number, format!("{key} {cause}")),
            None => Error::InvalidData(format!("{}: the {key} {cause}", self.path.display())),
        }
    }

    /// The `count` values of `key`, each of which must be `expected`.
    pub fn values<T>(
        &self,
        key: &str,
        count: usize,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Vec<T>> {
        let line = self.line(key).ok_or_else(|| self.fault(key, "line is missing"))?;
        let found = line.values.split_whitespace().count();
        if found != count {
            return Err(self.fault(key, format!("has {found} values, but should have {count}")));
        }
        let refuse = |token: &str| {
            self.fault(key, format!("has {}, which is not {expected}", quoted(token.as_bytes())))
        };
        let tokens = line.values.split_whitespace();
        memory::try_collect(tokens.map(|token| parse(token).ok_or_else(|| refuse(token))))
    }

    pub fn reals(&self, key: &str, count: usize) -> Result<Vec<f64>> {
        self.values(key, count, "a finite number", finite)
    }

    pub fn integers(
        &self,
        key: &str,
        count: usize,
        range: RangeInclusive<i64>,
    ) -> Result<Vec<i64>> {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        self.values(key, count, &expected, |token| token.parse().ok().filter(|n| range.contains(n)))
    }

    pub fn choice<T: Copy>(&self, key: &str, known: &[(T, &str)]) -> Result<T> {
        let expected =
            format!("one of {}", Vec::from_iter(known.iter().map(|known| known.1)).join(", "));
        let find = |token: &str| Some(known.iter().find(|known| known.1 == token)?.0);
        Ok(self.values(key, 1, &expected, find)?[0])
    }

    /// The labels of so many `classes`, which must differ.
    pub fn labels(&self, classes: usize) -> Result<Vec<i32>> {
        let labels = self.integers("label", classes, i32::MIN.into()..=i32::MAX.into())?;
        match (1..classes).find(|&at| labels[..at].contains(&labels[at])) {
            Some(at) => Err(self.fault("label", format!("has {} twice", labels[at]))),
            None => Ok(labels.into_iter().map(|label| label as i32).collect()),
        }
    }
}
