//! Classes as points among the projections: the head of kernel LDA.

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

/// Each class as a Gaussian of variance 1 about its mean projection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Centroids {
    /// Classes × components.
    means: Array2<f64>,
    /// For each class, `ln prior − ½‖mean‖²`.
    biases: Vec<f64>,
}

impl Centroids {
    /// For classes that have these `means`, and these `shares` of the rows.
    pub(crate) fn new(means: Array2<f64>, shares: &Array1<f64>) -> Self {
        // A fold may lack a class, whose score must still be finite.
        let bias = |(mean, share): (ndarray::ArrayView1<'_, f64>, &f64)| {
            share.max(f64::MIN_POSITIVE).ln() - mean.dot(&mean) / 2.0
        };
        Self { biases: means.outer_iter().zip(shares).map(bias).collect(), means }
    }

    /// Writes each class's log-posterior at `projection`, but for a term that they all share.
    pub(crate) fn score(&self, projection: &[f64], scores: &mut [f64]) {
        for ((score, mean), bias) in
            scores.iter_mut().zip(self.means.outer_iter()).zip(&self.biases)
        {
            *score = bias + mean.iter().zip(projection).map(|(m, z)| m * z).sum::<f64>();
        }
    }

    /// Whether it is finite, and is for so many `classes` and `components`.
    pub(crate) fn suits(&self, classes: usize, components: usize) -> bool {
        self.means.dim() == (classes, components)
            && classes > 1
            && self.biases.len() == classes
            && self.means.iter().chain(&self.biases).all(|number| number.is_finite())
    }
}
