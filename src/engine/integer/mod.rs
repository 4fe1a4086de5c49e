//! Tiles of small integers, for rows on a lattice and for wide rows that are rounded to one.

mod dithered;
mod lattice;
mod packing;
mod quantizer;

pub use dithered::Dithered;
pub use lattice::Lattice;
