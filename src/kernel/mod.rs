//! Kernels, their algebra, and their evaluation in blocks.
//!
//! A [`Kernel`] is only a description. An [`Evaluator`](evaluator::Evaluator) fits it to some data
//! and fills tiles of the kernel matrix, and a [`Gram`](gram::Gram) serves a solver from those
//! tiles and a cache.

mod builtin;
mod cache;
pub mod callback;
mod check;
mod definition;
mod dimension;
pub mod evaluator;
mod expression;
mod features;
mod formula;
pub mod gram;
pub mod input;
mod integer_tile;
mod lattice;
mod leaf;
mod lists;
pub mod matrix;
pub mod product;
mod space;
mod tile;
pub mod triangle;

pub use check::MercerCheck;
pub use definition::{Family, Kernel, Parameters};
