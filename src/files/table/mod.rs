//! Tables, as spreadsheets, R, pandas and Weka save them, and sequences in FASTA.
//!
//! The first lines settle the [`layout`]. Whatever could be read in two ways is an error that names
//! the option that decides, and no row is left out unless an option asks for that.

mod arff;
mod assembly;
mod builder;
mod cells;
mod column;
mod fasta;
mod features;
mod layout;
mod options;
mod plain_row;
mod prediction;
mod reader;
mod records;
mod roles;
mod training;
mod words;

pub use arff::is_arff;
pub use fasta::is_fasta;
pub use options::{StringUse, TableOptions, UnseenLevel};
pub use prediction::{TableBatch, TableBatches};
pub use training::{TableContents, TableFile};
pub use words::loose;
