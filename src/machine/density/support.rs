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

    /// Takes out the rows that are point masses, and returns each with its share.
    ///
    /// Parzen's estimate has a spike at such a row, which is 2^(columns/2) times as high as the mixture's
    /// Gaussian can match. The least squared error would have the row draw weight from all the others.
    pub fn take_atoms(&mut self) -> Result<Vec<(usize, f64)>> {
        /// A row is one if it would draw this much more than its share, and has half as much again as is usual.
        const DRAWN: f64 = 0.1;
        let mut shares = memory::collect(self.shares.iter().copied())?;
        let usual = *shares.select_nth_unstable_by(self.rows.len() / 2, f64::total_cmp).1;
        let excess = 2f64.powf(self.columns as f64 / 2.0) - 1.0;
        let least = usual + (DRAWN / excess).max(usual / 2.0);
        let all = || self.rows.iter().copied().zip(self.shares.iter().copied());
        let atoms = memory::collect(all().filter(|row| row.1 > least))?;
        if !atoms.is_empty() {
            let others = || all().filter(|row| row.1 <= least);
            let rows = memory::collect(others().map(|row| row.0))?;
            let shares = Array1::from(memory::collect(others().map(|row| row.1))?);
            let total = shares.sum();
            (self.rows, self.shares) = (rows, shares / total);
        }
        Ok(atoms)
    }
}
