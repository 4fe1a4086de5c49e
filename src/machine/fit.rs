//! The way into every machine.

use std::ops::ControlFlow;

use crate::base::error::{bail, ensure};
use crate::base::options::{self, Impute};
use crate::base::progress::Observer;
use crate::base::threads::{Pool, Work};
use crate::data::imputation::Imputation;
use crate::data::schema::Schema;
use crate::machine::assembly::Fitted;
use crate::machine::params::Params;
use crate::machine::training::{Training, row_weights};
use crate::machine::{classifier, density, intervals, one_class, pca, stages, svr, targets};
use crate::model::Parts;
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
        Pool::run(threads, work(examples.data), Some(observer), |pool| {
            pool.monitor().weigh_fits(self.share_of_a_fit());
            fit(self, examples, pool)
        })
    }

    /// The share of a call that one fit of the machine is.
    fn share_of_a_fit(&self) -> f64 {
        if self.settings.is_set(options::INTERVAL) {
            1.0 / (1 + intervals::FOLDS) as f64
        } else {
            1.0
        }
    }
}

/// As [`Params::fit_observed`], and says where the time went.
#[cfg(feature = "cli")]
pub fn fit_profiled(
    params: &Params,
    examples: Examples<'_>,
    observer: Observer<'_>,
) -> Result<(Model, crate::base::profile::Profile)> {
    Pool::run(params.settings.get(options::THREADS), work(examples.data), Some(observer), |pool| {
        pool.monitor().profile.is_timed.get_or_init(|| ());
        pool.monitor().weigh_fits(params.share_of_a_fit());
        Ok((fit(params, examples, pool)?, pool.monitor().profile.clone()))
    })
}

/// Trains the machine that `params` describe. If several ranks hold the rows, only their leader's model is whole.
pub fn fit(params: &Params, examples: Examples<'_>, pool: Pool<'_>) -> Result<Model> {
    let (params, _memos) = &params.sharing_values(examples.rows());
    let (settings, data) = (&params.settings, examples.data);
    let (has_intervals, imputes) =
        (settings.is_set(options::INTERVAL), settings.get(options::IMPUTE) != Impute::None);
    ensure!(
        data.ranks().is_alone() || !(has_intervals || imputes),
        InvalidOption,
        "impute and interval need all the rows in one process"
    );
    let weights = imputes.then(|| row_weights(examples, settings)).transpose()?;
    let imputation =
        Imputation::fit(settings, Examples { weights: weights.as_deref(), ..examples })?;
    let model = match data.has_missing() {
        true => {
            let filled = imputation.filled(data)?;
            fit_complete(params, Examples { data: &filled, ..examples }, pool)?
        }
        false => fit_complete(params, examples, pool)?,
    };
    if !(has_intervals || imputes || data.source_table().is_some()) {
        return Ok(model);
    }
    let residuals = match has_intervals {
        true => {
            intervals::residuals(params, examples, pool, |params, seen| fit(params, seen, pool))?
        }
        false => Vec::new(),
    };
    let schema =
        data.source_table().map(|table| Schema::Table(table.schema.clone())).unwrap_or_default();
    Model::from_parts(Parts { imputation, residuals, schema, ..model.into_parts() })
}

/// Trains the machine on rows that have no cell missing.
fn fit_complete(params: &Params, examples: Examples<'_>, pool: Pool<'_>) -> Result<Model> {
    let mut training = Training::new(params, examples, pool)?;
    match training.max_seconds {
        Some(limit) => stages::fit(&mut training, limit, pool, fit_machine),
        None => fit_machine(&mut training, pool).and_then(|fitted| training.model(fitted, pool)),
    }
}

fn fit_machine(training: &mut Training<'_>, pool: Pool<'_>) -> Result<Fitted> {
    match (training.settings.machine(), training.examples.labels) {
        (_, Some(_)) if training.examples.targets() > 1 => targets::fit(training, pool),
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
    (data.bulk() + 100 * data.rows()).saturating_mul(data.rows().min(1000))
}
