//! Classes as points among the projections: the head of kernel LDA.

use ndarray::{Array1, Array2};

/// Each class as a Gaussian of variance 1 about its mean projection.
#[derive(Clone, Debug, PartialEq)]
pub struct Centroids {
    /// Classes × components.
    pub(super) means: Array2<f64>,
    /// For each class, `ln prior − ½‖mean‖²`.
    pub(super) biases: Vec<f64>,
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

    /// Writes each class's score at `projection`: its log-odds against the likeliest class, in units of
    /// those at that class's mean. The likeliest has its least lead over another, in the same units.
    ///
    /// Bare log-odds differ by orders of magnitude from one pair of classes to another, and are far too
    /// sure on new rows. No calibration by one slope for a class could mend both.
    pub(crate) fn score(&self, projection: &[f64], scores: &mut [f64]) {
        for ((score, mean), bias) in
            scores.iter_mut().zip(self.means.outer_iter()).zip(&self.biases)
        {
            *score = bias + mean.iter().zip(projection).map(|(m, z)| m * z).sum::<f64>();
        }
        let best = (1..scores.len())
            .fold(0, |best, class| if scores[class] > scores[best] { class } else { best });
        let (top, mut lead) = (scores[best], f64::INFINITY);
        for (class, score) in scores.iter_mut().enumerate().filter(|&(class, _)| class != best) {
            let [own, other] = [class, best].map(|class| self.means.row(class));
            let square: f64 = own.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum();
            // The 1 keeps the unit from vanishing where two means meet.
            *score = (*score - top) / (1.0 + square / 2.0);
            lead = lead.min(-*score);
        }
        scores[best] = lead;
    }

    /// Whether it is finite, and is for so many `classes` and `components`.
    pub(crate) fn suits(&self, classes: usize, components: usize) -> bool {
        self.means.dim() == (classes, components)
            && classes > 1
            && self.biases.len() == classes
            && self.means.iter().chain(&self.biases).all(|number| number.is_finite())
    }
}
