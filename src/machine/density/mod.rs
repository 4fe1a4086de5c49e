//! Support vector densities: mixtures of Gaussians on a few of the rows.
//!
//! ```text
//! p(x) = Σ b_j N(x; x_j, h²I),   b ≥ 0,  Σ b = 1
//! ```
//!
//! Both estimators, [`ise`] and [`cdf`], meet `∫p² = bᵀGb`, where `G_ij = N(x_i; x_j, 2h²I)`. They work
//! on the scaled columns. The model's head brings the density back to the units of the data.

mod cdf;
mod ise;
mod support;

use std::f64::consts::PI;

use ndarray::Axis;

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::options::{self, Estimator};
use crate::base::threads::Pool;
use crate::engine::Combination;
use crate::machine::assembly::Fitted;
use crate::machine::training::Training;
use crate::model::{Head, Report};
use support::{DistinctRows, Mixture, gaussian};

pub fn fit(training: &mut Training<'_>, pool: Pool<'_>) -> Result<Fitted> {
    let (settings, sample) = (training.settings, DistinctRows::new(training)?);
    let log_jacobian = log_jacobian(training)?;
    let Mixture { bandwidth, mixture, objectives, outcome } = match settings.get(options::ESTIMATOR)
    {
        Estimator::Cdf => cdf::estimate(training, &sample, pool)?,
        Estimator::Ise => ise::estimate(training, &sample, pool)?,
    };
    let log_peak = |variance: f64| -0.5 * sample.columns as f64 * (2.0 * PI * variance).ln();
    let log_factor = log_peak(bandwidth * bandwidth) + log_jacobian;
    let unit = log_peak(2.0 * bandwidth * bandwidth).exp();
    ensure!(
        log_factor.exp().is_finite() && unit < 1e250,
        Numerical,
        "with a bandwidth of {bandwidth:e} in {} columns, the density overflows; give the data larger units",
        sample.columns
    );
    let report = Report {
        primal_objective: objectives.primal * unit,
        dual_objective: objectives.dual * unit,
        bandwidth: Some(bandwidth),
        ..training.outcome_report(outcome)
    };
    let total = mixture.sum();
    let mixture = (mixture / total).insert_axis(Axis(1));
    let Combination { rows, amounts } =
        Combination::non_zero(mixture.view(), |position| sample.rows[position])?;
    training.set_kernel(gaussian(bandwidth)?, pool)?;
    let expansion = training.expansion(rows, amounts, vec![0.0])?;
    Ok(Fitted::new(expansion, Head::Density { log_factor }, report))
}

/// The logarithm of the factor by which scaling multiplies volumes.
fn log_jacobian(training: &Training<'_>) -> Result<f64> {
    let term = |column| match training.scaling.column(column).factor {
        0.0 => bail!(
            InvalidData,
            "column {column} (counting from 0) is constant, so scaling drops it and there is no density along it; leave it out"
        ),
        factor => Ok(factor.ln()),
    };
    (0..training.examples.data.columns()).map(term).sum()
}
