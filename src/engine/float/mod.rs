//! Tiles of `f32` or `f64`, for any kernel.

mod algebra;
mod alignments;
mod builtin;
mod leaf;
mod lists;
mod space;
mod subsequences;
mod substrings;
mod tile;
mod tiler;

pub use space::{Lines, Origin, Overview, Space, total};
pub use tile::Activation;
pub use tiler::FloatTiler;
