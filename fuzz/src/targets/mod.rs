//! What each parser must do with any bytes: refuse them, or give something that works.
//!
//! libFuzzer drives these targets at length, and `tests/cli/mutations.rs` briefly.

mod kernel;
mod liblinear_model;
mod libsvm_model;
pub mod model;
mod ranges;
mod sparse;
mod table;

use std::io::Cursor;
use std::path::Path;

use mercer::internal::files::TextFile;
use mercer::{Error, Result};

pub struct Target {
    pub name: &'static str,
    /// Fails on bytes that the parser refuses, and panics on a bug.
    pub read: fn(&[u8]) -> Result<()>,
    /// Inputs that it accepts.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Pieces that mean something to it.
    pub words: &'static [&'static [u8]],
}

pub const TARGETS: [Target; 7] = [
    kernel::TARGET,
    liblinear_model::TARGET,
    libsvm_model::TARGET,
    model::TARGET,
    ranges::TARGET,
    sparse::TARGET,
    table::TARGET,
];

/// Reads `bytes` as a file, which any refusal must name.
fn read_file<T>(bytes: &[u8], read: impl FnOnce(TextFile) -> Result<T>) -> Result<T> {
    let names_it = |error: &Error| assert!(error.to_string().starts_with("file"), "{error}");
    read(TextFile::new(Path::new("file"), Cursor::new(bytes.to_vec()), None)?).inspect_err(names_it)
}

fn owned(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}
