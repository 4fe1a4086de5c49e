//! Choosing a model: cross-validation, its metrics, and the search for the best options.
//!
//! A fold is a fit in which the held-out rows have weight 0. So nothing is copied, any kernel works,
//! and whatever a fit learns (imputation, scaling, the default gamma, class weights, calibration) it
//! learns without those rows.

mod anomalies;
mod automatic;
mod candidate;
mod counts;
mod criterion;
mod curve;
mod grid;
mod importance;
mod jobs;
mod metrics;
mod nested;
mod plateau;
mod race;
mod ranking;
mod search;
mod space;
mod split;
mod truth;
mod tuning;
mod unseen;
mod validation;

pub use candidate::Trial;
pub use curve::{CurvePoint, LearningCurve};
pub use importance::{FeatureImportance, Importance, PermutationImportance};
pub use metrics::Metric;
pub use nested::OuterScore;
pub use ranking::OperatingPoint;
pub use search::Search;
pub use split::Folds;
pub use tuning::Tuning;
pub use validation::Validation;
#[cfg(feature = "cli")]
pub use {
    truth::{Task, Truth},
    validation::judged_outputs,
};
