//! Girolami and He's reduced set: the mixture with the least estimated integrated squared error.
//!
//! ```text
//! minimise  ½ bᵀGb − bᵀp̂,   b ≥ 0,  Σ b = 1
//! ```
//!
//! Here p̂ is Parzen's estimate at the rows, with the same bandwidth. That is a paired dual. Many b are
//! nearly optimal, and starting from one row leads to a sparse one.

use std::f64::consts::SQRT_2;

use ndarray::{Array1, Axis};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::base::ranks::Ranks;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::engine::{CacheMemory, Combination, Rung};
use crate::machine::density::support::{DistinctRows, Mixture, gaussian};
use crate::machine::training::Training;
use crate::solver::{Dual, Objectives, Paired, Variable};

/// Parzen's bandwidth is cross-validated on at most this many rows.
const VALIDATED_ROWS: usize = 3000;

/// The mixture's free weights undo much smoothing, so it is best this many times wider than Parzen's.
const WIDENING: f64 = 2.5;

/// But no mixture is narrower than its Gaussians, so they stay below this share of the data's detail.
const MOST_OF_DETAIL: f64 = 0.85;

/// Bandwidths are tried in steps of a quarter of an octave, until this many bring no gain.
const PATIENCE: usize = 12;

pub fn estimate(
    training: &mut Training<'_>,
    sample: &DistinctRows,
    pool: Pool<'_>,
) -> Result<Mixture> {
    let DistinctRows { rows, shares, .. } = sample;
    let bandwidth = match training.settings.get(options::BANDWIDTH) {
        Some(bandwidth) => bandwidth,
        None => choose_bandwidth(training, sample, pool)?,
    };
    let parzen =
        smooth(training, bandwidth, rows, shares, 0.5, pool)? * SQRT_2.powi(sample.columns as i32);
    // With b in this unit, scores are about 1, and so the tolerance is relative.
    let unit = shares.dot(&parzen);
    let first =
        (0..rows.len()).fold(0, |best, row| if parzen[row] > parzen[best] { row } else { best });
    let variables = parzen.iter().enumerate().map(|(row, aim)| Variable {
        value: f64::from(row == first) / unit,
        upper: 1.0 / unit,
        aim: aim / unit,
        ..Variable::default()
    });

    training.set_kernel(gaussian(SQRT_2 * bandwidth)?, Rung::Integer, pool)?;
    let (mut memory, goal) = (CacheMemory::default(), training.goal(rows.len(), 0.5));
    let mut solver = training.solver(rows, &mut memory, training.cache_bytes)?;
    let dual = Paired::new(memory::collect(variables)?, rows.len(), None, Ranks::ALONE);
    let mut state = solver.start(dual, None, goal.tolerance, pool)?;
    let outcome = solver.solve(&mut state, goal, pool)?;

    let mixture = state.dual.coefficients()?.remove_axis(Axis(1)) * unit;
    let smoothed = state.scores.remove_axis(Axis(0)) * unit;
    let norm_squared = mixture.dot(&smoothed);
    let steepest = (smoothed - &parzen).fold(f64::INFINITY, |least, &slope| least.min(slope));
    let objectives = Objectives {
        primal: norm_squared / 2.0 - mixture.dot(&parzen),
        dual: steepest - norm_squared / 2.0,
        norm_squared,
    };
    Ok(Mixture { bandwidth, mixture, objectives, outcome })
}

/// `Σ_j shares_j exp(−‖x − x_j‖² / 2 width²)` at each of `rows`, which is this `share` of the fit.
fn smooth(
    training: &mut Training<'_>,
    width: f64,
    rows: &[usize],
    shares: &Array1<f64>,
    share: f64,
    pool: Pool<'_>,
) -> Result<Array1<f64>> {
    training.set_kernel(gaussian(width)?, Rung::Double, pool)?;
    let amounts = memory::copied_matrix(shares.view().insert_axis(Axis(1)))?;
    let sums = training.ladder.double().score(
        &Combination { rows: memory::copied(rows)?, amounts },
        rows,
        pool,
    )?;
    pool.monitor().advance(share);
    Ok(sums.values.remove_axis(Axis(0)))
}

/// Widens Parzen's cross-validated bandwidth to suit the mixture.
fn choose_bandwidth(
    training: &mut Training<'_>,
    sample: &DistinctRows,
    pool: Pool<'_>,
) -> Result<f64> {
    let mut all = memory::collect(0..sample.rows.len())?;
    let mut rng = ChaCha8Rng::seed_from_u64(training.settings.get(options::SEED));
    let (chosen, _) = all.partial_shuffle(&mut rng, VALIDATED_ROWS);
    let rows: Vec<usize> = chosen.iter().map(|&position| sample.rows[position]).collect();
    let shares = sample.shares.select(Axis(0), chosen);
    let shares = &shares / shares.sum();

    // For a Gaussian, Parzen's best bandwidth is this share of its deviation. That turns a bandwidth
    // into the size of the data's detail, and that into the bandwidth for another number of rows.
    let columns = sample.columns as f64;
    let ratio = |shares: &Array1<f64>| {
        (4.0 * shares.dot(shares) / (columns + 2.0)).powf(1.0 / (columns + 4.0))
    };
    let validated = cross_validate(training, sample, &rows, &shares, pool)?;
    let detail = validated.map_or(sample.spread, |bandwidth| bandwidth / ratio(&shares));
    Ok(detail * (WIDENING * ratio(&sample.shares)).min(MOST_OF_DETAIL))
}

/// The bandwidth at which Parzen's estimate on `rows` has the least integrated squared error, judged by
/// leaving out each row. Equal rows are one here, or they would drive it to 0.
fn cross_validate(
    training: &mut Training<'_>,
    sample: &DistinctRows,
    rows: &[usize],
    shares: &Array1<f64>,
    pool: Pool<'_>,
) -> Result<Option<f64>> {
    let width = |step: usize| 2.0 * sample.spread * 0.5f64.powf(step as f64 / 4.0);
    let (own, columns) = (shares.dot(shares), sample.columns as f64);
    let (mut means, mut best) = (Vec::new(), None);
    for step in 0.. {
        let mean = shares.dot(&smooth(training, width(step), rows, shares, 0.0, pool)?);
        means.push(mean);
        if mean - own < 1e-10 || best.is_some_and(|(at, _)| step > at + PATIENCE) {
            break;
        }
        // Two steps ago the width was √2 times this, which gives ∫p².
        let Some(wider) = step.checked_sub(2).map(|step| means[step]) else { continue };
        let gain = 2.0 * (mean - own) / (1.0 - own) - wider / SQRT_2.powf(columns);
        let merit = gain.ln() - columns * width(step).ln();
        if gain > 0.0 && best.is_none_or(|(_, most)| merit > most) {
            best = Some((step, merit));
        }
    }
    Ok(best.map(|(step, _)| width(step)))
}
