//! The engines, which compute a kernel's values.
//!
//! The solver and the predictor see an engine only through the traits in [`seam`]. Each engine declares
//! how far its values can err ([`bound`]) and how it is best used ([`Policy`]). They form a [`Ladder`]:
//!
//! | Rung | Engine |
//! |---|---|
//! | Gpu | Tiles of `f32` in shaders, if the option `device` asks for them ([`gpu`]) |
//! | Integer | Tiles of bits or bytes, for rows on a lattice ([`integer`]) |
//! | Dithered | Tiles of 16-bit integers, for wide rows of any numbers ([`integer`]) |
//! | Single | Tiles of `f32`, from dense strips or lists by feature ([`float`]) |
//! | Double | The same in `f64`, or for a linear model its [`Weights`] |
//! | Plain | The formulas themselves, in double-double arithmetic ([`plain`]) |
//!
//! The four in the middle share the loops, the cache and the threads of [`tiled`]. Where many rows are equal,
//! an engine is wrapped in one that has them [`merged`]. Where several ranks hold the rows, each has engines
//! of its own, which meet the others' rows through their [`peers`].

mod block;
mod bound;
mod check;
mod compact;
mod displacement;
mod expansion;
mod float;
#[cfg_attr(not(feature = "gpu"), path = "gpu/absent.rs")]
pub mod gpu;
mod integer;
mod ladder;
mod memory;
mod merged;
mod peers;
mod plain;
mod policy;
mod reference;
mod seam;
#[cfg(test)]
mod tests;
mod tiled;
mod values;
mod weights;

pub use block::{AnyBlock, Block, Element};
pub use check::MercerCheck;
pub use compact::{CompactRows, LinearRows, RowSpan, prefetch};
pub use expansion::{Expansion, pairs};
pub use float::FloatTiler;
pub use ladder::{Ladder, Recipe, engine};
pub use memory::CacheMemory;
pub use plain::PlainScorer;
pub use policy::{Effort, LinearPolicy, Overrides, Policy, Rung};
pub use reference::Reference;
pub use seam::{Combination, Engine, Estimates, Matrix, RankingRule, Scorer, Workspace};
pub use tiled::{BUNDLE, Panel, Products, TILE_ROWS, Tiler, Triangle};
pub use values::check_gram;
pub use weights::Weights;
