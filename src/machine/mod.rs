//! The machines. Each states its problem, and turns the solution into a model's functions.
//!
//! [`fit`] checks the input and prepares a [`Training`]. An SVM then states a [`problem`] for the solver,
//! or through the one [`reduction`] many binary ones, and [`assembly`] makes the model.

mod all_in_one;
mod assembly;
mod binary;
mod calibrate;
mod checks;
mod classifier;
mod density;
mod fit;
mod gathering;
mod held_out;
mod intervals;
mod labelled;
mod lda;
#[cfg(test)]
mod level_tests;
mod nu_svc;
mod one_class;
mod params;
pub mod path;
mod pca;
mod perceptron;
mod problem;
mod reduction;
mod solution;
mod stages;
mod summary;
mod svc;
mod svr;
mod targets;
mod training;
mod warm_start;

pub use fit::fit;
#[cfg(feature = "cli")]
pub use fit::fit_profiled;
pub use params::Params;
pub use training::Training;
