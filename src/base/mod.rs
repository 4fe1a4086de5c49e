//! What every other layer stands on: errors, options, limits, memory, SIMD, threads and ranks.

pub mod checkpoint;
mod dealing;
mod descriptors;
pub mod error;
pub mod kind;
pub mod limits;
pub mod machines;
pub mod memory;
pub mod options;
pub mod output;
pub mod profile;
pub mod progress;
pub mod ranges;
pub mod ranks;
pub mod settings;
#[allow(missing_docs, reason = "its operations are named as in arithmetic")]
pub mod simd;
pub mod system;
pub mod threads;
