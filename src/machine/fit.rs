//! The way into every machine.

use std::ops::ControlFlow;

use crate::base::error::bail;
use crate::base::options;
use crate::base::progress::Observer;
use crate::base::threads::{Pool, Work};
use crate::engine::Backend;
use crate::machine::assembly::Fitted;
use crate::machine::params::Params;
use crate::machine::training::Training;
use crate::machine::{classifier, density, one_class, pca, stages, svr};
use crate::{Data, Examples, Machine, Model, Result};

impl Params {
    /// Trains a model.
    pub fn fit(&self, examples: Examples<'_>) -> Result<Model> {
        self.fit_observed(examples, &mut |_| ControlFlow::Continue(()))
    }

    /// Trains a model, calling `observer` about every 100 ms on this thread. If that breaks, the fit
    /// ends with [`Cancelled`](crate::Error::Cancelled).
    pub fn fit_observed(&self, examples: Examples<'_>, observer: Observer<'_>) -> Result<Model> {
        let threads = self.settings.get(options::THREADS);
        Pool::run(threads, work(examples.data), Some(observer), |pool| fit(self, examples, pool))
    }
}

/// As [`Params::fit_observed`] on the rows that a `backend` has, and says where the time went.
#[cfg(feature = "cli")]
pub fn fit_profiled(
    params: &Params,
    examples: Examples<'_>,
    backend: &dyn Backend,
    observer: Observer<'_>,
) -> Result<(Model, crate::base::profile::Profile)> {
    Pool::run(params.settings.get(options::THREADS), work(examples.data), Some(observer), |pool| {
        pool.monitor().profile.is_timed.get_or_init(|| ());
        Ok((fit_on(params, examples, backend, pool)?, pool.monitor().profile.clone()))
    })
}

/// Trains the machine that `params` describe.
pub fn fit(params: &Params, examples: Examples<'_>, pool: Pool<'_>) -> Result<Model> {
    fit_on(params, examples, examples.data, pool)
}

/// The same, on the rows that a `backend` has.
pub fn fit_on(
    params: &Params,
    examples: Examples<'_>,
    backend: &dyn Backend,
    pool: Pool<'_>,
) -> Result<Model> {
    let mut training = Training::new(params, examples, backend, pool)?;
    match training.max_seconds {
        Some(limit) => stages::fit(&mut training, limit, pool, fit_machine),
        None => fit_machine(&mut training, pool).and_then(|fitted| training.model(fitted, pool)),
    }
}

fn fit_machine(training: &mut Training<'_>, pool: Pool<'_>) -> Result<Fitted> {
    match (training.settings.machine(), training.examples.labels) {
        (Machine::OneClass, _) => one_class::fit(training, pool),
        (Machine::KernelPca, _) => pca::fit(training, pool),
        (Machine::Density, _) => density::fit(training, pool),
        (machine, None) => bail!(InvalidData, "{machine} learns from labels, but none were given"),
        (Machine::EpsilonSvr | Machine::NuSvr, Some(targets)) => svr::fit(training, targets, pool),
        (_, Some(labels)) => classifier::fit(training, labels, pool),
    }
}

/// About the least that a fit on `data` takes.
fn work(data: &Data<'_>) -> Work {
    (data.entries() + 100 * data.rows()).saturating_mul(data.rows().min(1000))
}
