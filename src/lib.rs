//! Kernel machines that find the exact optimum quickly.
//!
//! Wrap rows in [`Data`], choose a [`Machine`] and its options in [`Params`], and fit a [`Model`].
//!
//! ```
//! use mercer::{Data, Examples, Machine, Params};
//!
//! let x = ndarray::array![[0.0, 0.1], [0.1, 0.0], [1.0, 0.9], [0.9, 1.0], [0.0, 2.0], [0.1, 1.9]];
//! let labels = [1.0, 1.0, 2.0, 2.0, 3.0, 3.0];
//! let data = Data::dense(x.view())?;
//! let model = Params::new(Machine::CrammerSinger).c(10.0)?.fit(Examples::labelled(&data, &labels))?;
//! assert_eq!(model.predict(&data)?, labels);
//! # Ok::<(), mercer::Error>(())
//! ```

mod base;
mod calibration;
#[cfg(feature = "capi")]
mod capi;
#[cfg(feature = "cli")]
mod cli;
mod compression;
mod data;
mod engine;
#[cfg(feature = "files")]
mod files;
#[doc(hidden)]
pub mod internal;
mod kernel;
mod machine;
mod model;
mod selection;
mod solver;
mod theory;

pub use base::error::{Error, Result};
pub use base::machines::Machine;
pub use base::progress::{Observer, Progress};
pub use calibration::metrics::{brier_score, expected_calibration_error, log_loss};
pub use calibration::{Calibration, Calibrator};
pub use data::examples::Examples;
pub use data::sparse::SparseIndex;
pub use data::table::Table;
pub use data::{Data, Row};
pub use engine::MercerCheck;
pub use kernel::Kernel;
pub use kernel::callback::Threading;
pub use machine::Params;
pub use model::{
    Compression, Model, Output, Predictor, ProblemReport, Report, RowReport, RowStatus,
};
pub use selection::{
    FeatureImportance, Folds, Importance, Metric, OperatingPoint, OuterScore,
    PermutationImportance, Search, Trial, Tuning, Validation,
};
pub use theory::{Bound, Covering, StructuralRisk, claimed_confidence};

/// The manual's Rust examples, for `cargo test --doc`.
#[cfg(doctest)]
#[doc = include_str!("../docs/calibration.md")]
#[doc = include_str!("../docs/rust.md")]
mod manual {}
