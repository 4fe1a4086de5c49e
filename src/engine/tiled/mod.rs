//! What all engines on the processor share: loops over tiles, the cache, and the threads.
//!
//! Such an engine need only be a [`Tiler`].

mod cache;
mod classes;
mod engine;
mod gather;
mod gram;
mod prepared;
mod product;
mod reduce;
mod scorer;
mod shared;
mod terms;
mod tiler;
mod triangle;

pub use prepared::Tiled;
pub use product::{Panel, Products};
pub use tiler::{Extent, TILE_ROWS, TileBuffer, Tiler, Traits};
pub use triangle::{BUNDLE, Triangle};
