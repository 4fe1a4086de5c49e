//! What every other layer stands on: errors, options, limits, memory, SIMD and threads.

pub mod error;
pub mod limits;
pub mod memory;
pub mod options;
pub mod output;
pub mod profile;
pub mod progress;
pub mod settings;
pub mod simd;
pub mod threads;
