//! Data files: how they are opened, and the one reader for each of their formats.

mod gram;
mod input;
mod number;
mod pairs;
mod pile;
mod sparse;

pub use gram::GramFile;
pub use input::{Input, fault, quoted};
pub use pairs::Labels;
pub use sparse::{SparseBatch, SparseFile, SparseReader};
