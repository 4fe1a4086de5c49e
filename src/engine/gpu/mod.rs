//! The engine on a GPU, through `wgpu`: Vulkan, Metal or DX12.
//!
//! One shader, `tile.wgsl`, computes a tile of values in `f32` and sums it before it leaves the workgroup. The
//! sums are integers, so they are the same in any order, and on any number of threads. A second,
//! `shortlist.wgsl`, finds the worst violators from those sums. So a round sends the device a working set's
//! change, and gets back the next working set and its block, which the processor solves.
//!
//! | File | Job |
//! |---|---|
//! | [`device`] | Opens the GPU, and turns its failures into errors |
//! | [`commands`] | Records work, and submits that of several threads together |
//! | [`formula`] | The kernel in the shader's terms, and its errors |
//! | [`rows`] | The rows on the device, in pieces |
//! | [`tiles`] | Dispatches tiles |
//! | [`sums`] | Scores in fixed point, and their bounds |
//! | [`cache`] | The lines of values that are kept |
//! | [`shortlist`] | Finds violators |
//! | [`matrix`], [`scorer`], [`mod@engine`] | The seam |

mod cache;
mod commands;
mod device;
mod engine;
mod formula;
mod info;
mod matrix;
mod rows;
mod scorer;
mod shortlist;
mod sums;
mod tiles;

#[cfg(feature = "cli")]
pub use device::list;
pub use engine::engine;
