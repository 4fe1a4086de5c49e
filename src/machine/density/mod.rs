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

use std::collections::HashMap;
use std::f64::consts::PI;

use ndarray::{Array1, Axis};

use crate::base::error::{bail, ensure};
use crate::base::limits::MAX_DENSITY_COLUMNS;
use crate::base::options::{self, Estimator};
use crate::base::settings::Settings;
use crate::base::threads::Pool;
use crate::machine::training::{Fitted, Training};
use crate::model::{Head, Report};
use crate::solver::{Change, Objectives, Outcome};
use crate::{Kernel, Result};

/// The training rows, with equal ones merged.
struct Sample {
    rows: Vec<usize>,
    /// Their weights, which sum to 1.
    shares: Array1<f64>,
    /// The observations that they stand for.
    size: f64,
    columns: usize,
    /// The root of the scaled columns' mean variance.
    spread: f64,
}

/// What an estimator found.
struct Estimate {
    bandwidth: f64,
    /// b, by position in the sample.
    mixture: Array1<f64>,
    /// In units of `G_ii`.
    objectives: Objectives,
    outcome: Outcome,
}

pub fn fit(training: &mut Training<'_>, pool: Pool<'_>) -> Result<Fitted> {
    let (settings, sample) = (training.settings, Sample::new(training)?);
    let log_jacobian = log_jacobian(training)?;
    let Estimate { bandwidth, mixture, objectives, outcome } =
        match settings.get(options::ESTIMATOR) {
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
    let mixture = (&mixture / mixture.sum()).insert_axis(Axis(1));
    let Change { rows, amounts } =
        Change::non_zero(mixture.view(), |position| sample.rows[position]);
    training.set_kernel(gaussian(bandwidth)?, pool)?;
    let expansion = training.expansion_over(rows, amounts, vec![0.0])?;
    Ok(Fitted::new(expansion, Head::Density { log_factor }, report))
}

/// `exp(−‖x−z‖² / 2 width²)`
fn gaussian(width: f64) -> Result<Kernel> {
    ensure!(
        (1e-100..1e100).contains(&width),
        Numerical,
        "a bandwidth near {width:.0e} is too extreme to compute with; scale the data, as with --scale standard"
    );
    Kernel::rbf(0.5 / (width * width))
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

/// Refuses the options and data that a density cannot have, before any work is spent on them.
pub fn check(settings: &Settings, columns: usize) -> Result<()> {
    let kernel = settings.get(options::KERNEL);
    ensure!(
        kernel == "rbf",
        InvalidOption,
        "the kernel is `{kernel}`, but a density is always a mixture of Gaussians; set their width with bandwidth"
    );
    ensure!(
        !settings.is_set(options::CDF_DISTANCE)
            || settings.get(options::ESTIMATOR) == Estimator::Cdf,
        InvalidOption,
        "cdf-distance is set, but needs the estimator cdf"
    );
    ensure!(columns > 0, InvalidData, "a density needs at least one column");
    ensure!(
        columns <= MAX_DENSITY_COLUMNS,
        Limit,
        "{columns} columns are too many for a density, whose limit is {MAX_DENSITY_COLUMNS}; reduce them first, as with kernel-pca"
    );
    Ok(())
}

impl Sample {
    fn new(training: &Training<'_>) -> Result<Self> {
        let (data, mut known) = (training.examples.data, HashMap::new());
        let (mut rows, mut weights) = (Vec::new(), Vec::new());
        for &row in &training.rows {
            let mut key = Vec::new();
            data.row(row).for_each(|column, value| {
                key.extend((value != 0.0).then_some((column, value.to_bits())))
            });
            let position = *known.entry(key).or_insert(rows.len());
            if position == rows.len() {
                rows.push(row);
                weights.push(0.0);
            }
            weights[position] += training.weights[row];
        }
        ensure!(
            rows.len() > 1 || training.settings.is_set(options::BANDWIDTH),
            InvalidData,
            "the rows are all the same, so no bandwidth can be chosen; set bandwidth"
        );
        let (total, columns) = (weights.iter().sum::<f64>(), data.columns());
        let variance = training.scaling.default_gamma(&training.statistics).recip();
        Ok(Self {
            rows,
            shares: Array1::from(weights) / total,
            // A weight counts copies of its row, unless the weights are too small for that.
            size: total.max(training.rows.len() as f64),
            columns,
            spread: (variance / columns as f64).sqrt(),
        })
    }
}
