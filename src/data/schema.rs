//! How a model's training file was read, so that later files are read alike.

use serde::{Deserialize, Serialize};

/// The meaning of a model's columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Schema {
    /// The rows came from memory.
    #[default]
    Unnamed,
}
