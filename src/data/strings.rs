//! A string for each row, such as a sequence or a text.

use crate::Result;
use crate::base::error::Error;
use crate::base::memory;

/// Strings, one after another in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    pub fn of(strings: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut all = Self::default();
        strings.into_iter().try_for_each(|string| all.push(string.as_ref())).map(|()| all)
    }

    pub fn push(&mut self, string: &str) -> Result<()> {
        let bytes = self.text.len().saturating_add(string.len());
        self.text.try_reserve(string.len()).map_err(|_| Error::OutOfMemory { bytes })?;
        self.text.push_str(string);
        memory::push(&mut self.ends, bytes)
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The bytes of them all.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn get(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|row| self.get(row))
    }
}
