//! How a model's training file was read, so that later files are read alike.

use serde::{Deserialize, Serialize};

/// The meaning of a model's columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Schema {
    /// The rows came from memory.
    #[default]
    Unnamed,
    /// A file in LIBSVM's format.
    Sparse {
        /// The index that is column 0: 1, unless the file used index 0.
        first_index: u32,
    },
    /// A precomputed kernel in LIBSVM's format.
    Gram {
        /// For each training row, the index that holds the kernel values against it.
        serials: Vec<u32>,
    },
}
