//! The machines. Each states its problem, and turns the solution into a model's functions.

mod all_in_one;
mod calibrate;
mod classifier;
mod density;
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
mod svc;
mod svr;
mod training;
mod warm_start;

pub use params::{Params, fit_profiled};
pub use training::Training;

use crate::base::error::bail;
use crate::base::threads::Pool;
use crate::model::Model;
use crate::{Examples, Machine, Result};

/// Trains the machine that `params` describe.
pub fn fit(params: &Params, examples: Examples<'_>, pool: Pool<'_>) -> Result<Model> {
    let machine = params.machine();
    let mut training = Training::new(params, examples, pool)?;
    let fitted = match (machine, examples.labels) {
        (Machine::OneClass, _) => one_class::fit(&training, pool)?,
        (Machine::KernelPca, _) => pca::fit(&training, pool)?,
        (Machine::Density, _) => density::fit(&mut training, pool)?,
        (_, None) => bail!(InvalidData, "{machine} learns from labels, but none were given"),
        (Machine::EpsilonSvr | Machine::NuSvr, Some(targets)) => {
            svr::fit(&training, targets, pool)?
        }
        (_, Some(labels)) => classifier::fit(&training, labels, pool)?,
    };
    training.model(fitted, pool)
}
