//! What both estimators start from and come to.

use std::collections::HashMap;

use ndarray::Array1;

use crate::base::error::ensure;
use crate::base::{memory, options};
use crate::machine::training::Training;
use crate::solver::{Objectives, Outcome};
use crate::{Kernel, Result};

/// The training rows, with equal ones merged.
pub struct DistinctRows {
    pub rows: Vec<usize>,
    /// Their weights, which sum to 1.
    pub shares: Array1<f64>,
    /// The observations that they stand for.
    pub size: f64,
    pub columns: usize,
    /// The root of the scaled columns' mean variance.
    pub spread: f64,
}

/// What an estimator found.
pub struct Mixture {
    pub bandwidth: f64,
    /// b, by position in the sample.
    pub mixture: Array1<f64>,
    /// In units of `G_ii`.
    pub objectives: Objectives,
    pub outcome: Outcome,
}

/// `exp(−‖x−z‖² / 2 width²)`
pub fn gaussian(width: f64) -> Result<Kernel> {
    ensure!(
        (1e-100..1e100).contains(&width),
        Numerical,
        "a bandwidth near {width:.0e} is too extreme to compute with; scale the data with the option `scale`"
    );
    Kernel::rbf(0.5 / (width * width))
}

impl DistinctRows {
    pub fn new(training: &Training<'_>) -> Result<Self> {
        let (data, mut known) = (training.examples.data, HashMap::new());
        let (mut rows, mut weights) = (Vec::new(), Vec::new());
        for &row in &training.rows {
            let key = data
                .row(row)
                .non_zero()
                .into_iter()
                .map(|(column, value)| (column, value.to_bits()));
            let key = memory::collect(key)?;
            memory::reserve_entry(&mut known)?;
            let position = *known.entry(key).or_insert(rows.len());
            if position == rows.len() {
                memory::push(&mut rows, row)?;
                memory::push(&mut weights, 0.0)?;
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
