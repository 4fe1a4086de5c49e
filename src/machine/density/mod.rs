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

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::options::{self, Estimator};
use crate::base::threads::Pool;
use crate::engine::Rung;
use crate::machine::assembly::Fitted;
use crate::machine::training::Training;
use crate::model::{Head, Report};
use support::{DistinctRows, Mixture, gaussian};

pub fn fit(training: &mut Training<'_>, pool: Pool<'_>) -> Result<Fitted> {
    let (settings, mut sample) = (training.settings, DistinctRows::new(training)?);
    let is_ise = settings.get(options::ESTIMATOR) == Estimator::Ise;
    let atoms = if is_ise { sample.take_atoms()? } else { Vec::new() };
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
    let mut report = Report {
        primal_objective: objectives.primal * unit,
        dual_objective: objectives.dual * unit,
        bandwidth: Some(bandwidth),
        ..training.outcome_report(outcome)
    };
    let held: f64 = atoms.iter().map(|atom| atom.1).sum();
    report.warnings.extend(atoms.first().map(|(row, _)| format!(
        "row {row} (counting from 0) and any others that are repeated so often have {:.0}% of the weight; such a point mass has no density, so each has one Gaussian of its share, and the objectives are those of the other rows",
        100.0 * held
    )));
    let spread = mixture.iter().zip(&sample.rows).filter(|term| *term.0 != 0.0);
    let factor = (1.0 - held) / mixture.sum();
    let mut terms =
        memory::collect(spread.map(|(share, &row)| (row, share * factor)).chain(atoms))?;
    terms.sort_unstable_by_key(|term| term.0);
    let (rows, mut amounts) =
        (memory::collect(terms.iter().map(|term| term.0))?, memory::zeros(terms.len(), 1)?);
    amounts.iter_mut().zip(terms).for_each(|(amount, term)| *amount = term.1);
    training.set_kernel(gaussian(bandwidth)?, Rung::Plain, pool)?;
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
