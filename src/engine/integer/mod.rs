//! Tiles of small integers, for rows on a lattice.

mod lattice;
mod packing;
mod quantizer;

pub use lattice::Lattice;
