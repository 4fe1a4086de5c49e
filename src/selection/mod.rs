//! Choosing a model: cross-validation, its metrics, and the search for the best options.
//!
//! A fold is a fit in which the held-out rows have weight 0. So nothing is copied, any kernel works,
//! and whatever a fit learns (scaling, the default gamma, class weights, calibration) it learns
//! without those rows.

mod automatic;
mod candidate;
mod curve;
mod grid;
mod jobs;
mod metrics;
mod race;
mod scheduler;
mod search;
mod split;
mod validation;

pub use candidate::Trial;
pub use curve::{CurvePoint, LearningCurve};
pub use jobs::FoldJobs;
pub use metrics::Metric;
pub use scheduler::{OneProcess, Scheduler, agree};
pub use search::{Search, Tuning};
pub use split::Folds;
pub use validation::Validation;
