//! Mercer: kernel machines that find the exact optimum quickly.

#[allow(dead_code)]
mod base;
#[allow(dead_code, unused_imports)]
mod calibration;
#[allow(dead_code)]
mod data;
#[doc(hidden)]
pub mod internal;

pub use base::error::{Error, Result};
pub use base::options::Machine;
pub use base::progress::Progress;
pub use calibration::metrics::{brier_score, expected_calibration_error, log_loss};
pub use calibration::{Calibration, Calibrator};
pub use data::examples::Examples;
pub use data::sparse::SparseIndex;
pub use data::{Data, Row};
