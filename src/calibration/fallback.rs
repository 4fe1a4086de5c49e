//! What is left when held-out scores are too few, or say nothing.
//!
//! A flat curve alone would give every row the commonest class. So where the raw label is a class
//! with a flat curve, it is given the label by a small lead. Of all the maps that keep the raw
//! labels, that stays about the nearest to the prior, and so claims the least.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::calibration::probabilities::{LEAST_PROBABILITY, normalise, pairs};

/// A kept label leads the best class by this factor.
const LEAD: f64 = 1.05;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fallback {
    /// For each class, the margin above which it is kept as the raw label; `None` if it is calibrated.
    pub margins: Vec<Option<f64>>,
    /// A label maximises this times the probability.
    pub class_weights: Vec<f64>,
}

impl Fallback {
    /// Keeps the raw label of these classes, if there are any.
    pub fn new(classes: usize, flat: impl Iterator<Item = usize>) -> Option<Self> {
        let mut margins = vec![None; classes];
        flat.for_each(|class| margins[class] = Some(0.0));
        margins
            .iter()
            .any(Option::is_some)
            .then(|| Self { margins, class_weights: vec![1.0; classes] })
    }

    /// Scores that give every row the same minority class, as a constant may, are not labels at all.
    /// That class is then kept only past the margins that were seen, so such scores get the prior.
    pub fn discount_bias(
        &mut self,
        scores: ArrayView2<'_, f64>,
        classes: &[usize],
        weights: &[f64],
    ) {
        let mut totals = vec![0.0; self.margins.len()];
        let mut favourite = None;
        let mut widest = 0.0f64;
        for row in (0..classes.len()).filter(|&row| weights[row] > 0.0) {
            let (label, margin) = leader(scores.row(row).iter().copied());
            if *favourite.get_or_insert(label) != label {
                return;
            }
            totals[classes[row]] += weights[row];
            widest = widest.max(margin);
        }
        if let Some(class) = favourite
            && totals[class] > 0.0
            && totals.iter().any(|&total| total > totals[class])
        {
            self.margins[class] = self.margins[class].map(|_| widest);
        }
    }

    /// Keeps the raw label, given a score for each class.
    pub fn apply(&self, scores: &[f64], probabilities: &mut [f64]) {
        let (label, margin) = leader(scores.iter().copied());
        if self.margins[label].is_some_and(|least| margin > least) {
            let claims =
                probabilities.iter().zip(&self.class_weights).map(|(p, weight)| p * weight);
            let level = claims.fold(0.0, f64::max) / self.class_weights[label];
            probabilities[label] = LEAD * level.min(1.0 / LEAST_PROBABILITY);
            normalise(probabilities);
        }
    }

    pub fn is_consistent(&self, classes: usize) -> bool {
        self.margins.len() == classes
            && self.class_weights.len() == classes
            && self.class_weights.iter().all(|&weight| weight >= 0.0)
    }
}

/// The class with the best score, and its margin over the next.
fn leader(scores: impl Iterator<Item = f64>) -> (usize, f64) {
    let (mut label, mut best, mut next) = (0, f64::MIN, f64::MIN);
    for (class, score) in scores.enumerate() {
        next = next.max(score.min(best));
        if score > best {
            (label, best) = (class, score);
        }
    }
    (label, best - next)
}

/// Scores each class by its one-vs-one votes, with ties going to the larger sum of pair scores.
pub fn vote<'a>(pair_scores: &[f64], classes: usize, scratch: &'a mut [f64]) -> &'a [f64] {
    scratch[..2 * classes].fill(0.0);
    let (votes, sums) = scratch[..2 * classes].split_at_mut(classes);
    for ((first, second), &score) in pairs(classes).zip(pair_scores) {
        votes[if score > 0.0 { second } else { first }] += 1.0;
        sums[first] -= score;
        sums[second] += score;
    }
    votes.iter_mut().zip(sums).for_each(|(votes, sum)| *votes += sum.atan() / 4.0);
    votes
}
