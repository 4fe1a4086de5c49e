//! A trained model.
//!
//! Every machine yields functions `f(x) = Σ_i B_i k(x_i, x) + b` (an [`Expansion`]) followed by a
//! [`Head`]. So one predictor and one file format serve them all.

mod adjust;
mod centroids;
mod check;
mod conclude;
mod decision;
mod features;
mod file;
mod format;
mod head;
#[cfg(feature = "files")]
mod header;
pub mod liblinear;
pub mod libsvm;
mod linear;
mod parts;
mod predict;
mod probes;
mod report;
mod scorers;
mod tail;
mod trained;

pub use centroids::Centroids;
pub use conclude::HeadScratch;
pub use head::{Calibrated, Head, Output, Residuals};
pub use parts::{Centring, Parts, Precision, Shape};
pub use predict::Predictor;
pub use report::{Compression, ProblemReport, Report, RowReport, RowStatus};
pub use trained::Model;

pub use crate::engine::{Expansion, pairs};
