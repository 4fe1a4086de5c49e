//! Data files: how they are opened, and the one reader for each of their formats.

mod builder;
mod gram;
mod gzip;
mod input;
mod label_lists;
mod number;
mod pairs;
mod portion;
mod sparse;
mod table;
mod weights;

pub use gram::GramFile;
pub use input::{TextFile, fault, quoted, text_or_advice};
pub use label_lists::LabelLists;
pub use number::finite;
pub use pairs::Labels;
pub use portion::Portion;
pub use sparse::{SparseBatch, SparseContents, SparseFile, SparseReader};
pub use table::{
    StringUse, TableBatch, TableBatches, TableContents, TableFile, TableOptions, UnseenLevel,
    is_arff, is_fasta, loose,
};
pub use weights::multiply_weights;

use crate::Result;

/// Whether `input` is a table, perhaps in ARFF, and not in LIBSVM's format. Its first lines tell, or else its name.
pub fn is_table(input: &mut TextFile) -> Result<bool> {
    if table::is_arff(input)? {
        return Ok(true);
    }
    let name = input.path().to_string_lossy().to_lowercase();
    let is_named_so = name.rsplit('.').take(2).any(|suffix| ["csv", "tsv"].contains(&suffix));
    let mut lines = input.peek()?.split(|&byte| byte == b'\n');
    let by_content = lines.find_map(|line| pairs::is_sparse_row(line).map(|is_sparse| !is_sparse));
    Ok(by_content.unwrap_or(is_named_so))
}
