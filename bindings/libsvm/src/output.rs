//! Files, written as LIBSVM's clients expect.
//!
//! They are written in place, as by `fopen`, since a client may hold the file open, or may have no
//! right to its folder. The text is complete before that, so only a failing disk can spoil an earlier file.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use mercer::{Error, Result};

/// Text in memory. Writing to it fails if memory runs out.
struct Draft(Vec<u8>);

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Saves what `format` writes.
pub fn save(path: &Path, format: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut draft = Draft(Vec::new());
    format(&mut draft).map_err(|source| Error::Io { path: path.to_owned(), source })?;
    save_text(path, &draft.0)
}

pub fn save_text(path: &Path, text: &[u8]) -> Result<()> {
    fs::write(path, text).map_err(|source| Error::Io { path: path.to_owned(), source })
}
