//! Choosing a model: cross-validation, its metrics, and the search for the best options.
//!
//! A fold is a fit in which the held-out rows have weight 0. So nothing is copied, any kernel works,
//! and whatever a fit learns (scaling, the default gamma, class weights, calibration) it learns
//! without those rows.

mod automatic;
mod curve;
mod dealer;
mod grid;
mod lap;
mod metrics;
mod race;
mod search;
mod split;
mod validation;

pub use curve::{CurvePoint, LearningCurve};
pub use dealer::Dealer;
pub use metrics::Metric;
pub use search::{Search, Trial, Tuning};
pub use split::Folds;
pub use validation::Validation;
