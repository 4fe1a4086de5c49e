//! From a row's decision values to its label and its probabilities.

use mercer::internal::{memory, pairs};
use mercer::{Machine, Result};

/// A pair's probability stays this far from 0 and 1.
const LEAST_PROBABILITY: f64 = 1e-7;

/// The parts of a model that this takes, whoever owns them.
#[derive(Clone, Copy)]
pub struct Decider<'a> {
    pub machine: Machine,
    /// Empty unless the machine classifies.
    pub labels: &'a [i32],
    /// Each pair's A and B.
    pub sigmoids: Option<(&'a [f64], &'a [f64])>,
    pub marks: Option<&'a [f64]>,
}

impl Decider<'_> {
    /// The label with the most votes, or the sign of a one-class value, or a regression's value.
    pub fn label(&self, values: &[f64]) -> f64 {
        if !self.machine.is_classifier() {
            let sign = if values[0] > 0.0 { 1.0 } else { -1.0 };
            return if self.machine.is_regressor() { values[0] } else { sign };
        }
        let (mut votes, mut rest) = (vec![0; self.labels.len()], values);
        for first in 0..votes.len() {
            let own;
            (own, rest) = rest.split_at(votes.len() - first - 1);
            let (votes, later) = votes[first..].split_first_mut().expect("the class has votes");
            for (other, &value) in later.iter_mut().zip(own) {
                let won = u32::from(value > 0.0);
                (*votes, *other) = (*votes + won, *other + 1 - won);
            }
        }
        self.labels[first_largest(&votes)].into()
    }

    /// The probabilities that [`most_probable`](Self::most_probable) writes, if any.
    pub fn width(&self) -> usize {
        match self.machine {
            Machine::OneClass if self.marks.is_some() => 2,
            _ if self.sigmoids.is_some() => self.labels.len(),
            _ => 0,
        }
    }

    /// Writes the probabilities and returns the label that has the largest. A model without them
    /// gives its plain [`label`](Self::label).
    pub fn most_probable(&self, values: &[f64], probabilities: &mut [f64]) -> Result<f64> {
        if let (Machine::OneClass, Some(marks)) = (self.machine, self.marks) {
            let normal = match marks.iter().position(|&mark| values[0] < mark) {
                Some(0) => 0.001,
                Some(below) => below as f64 / marks.len() as f64,
                None => 0.999,
            };
            probabilities.copy_from_slice(&[normal, 1.0 - normal]);
        }
        let (true, Some((a, b))) = (self.machine.is_classifier(), self.sigmoids) else {
            return Ok(self.label(values));
        };
        let firsts = values.iter().zip(a).zip(b).map(|((value, a), b)| {
            (1.0 / (1.0 + (a * value + b).exp())).clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY)
        });
        match probabilities {
            [only] => *only = 1.0,
            [first, second] => firsts.for_each(|p| (*first, *second) = (p, 1.0 - p)),
            _ => couple(firsts, probabilities)?,
        }
        Ok(self.labels[first_largest(probabilities)].into())
    }
}

fn first_largest<T: PartialOrd>(values: &[T]) -> usize {
    (0..values.len()).fold(0, |best, next| if values[next] > values[best] { next } else { best })
}

/// Wu, Lin and Weng's second method (JMLR 5, 2004, algorithm 2), given the probability of each pair's
/// first class: minimises `pᵀQp` over `Σ p = 1`, a coordinate at a time.
///
/// The engine solves this exactly. LIBSVM stops early, and its users' figures must not move.
fn couple(firsts: impl Iterator<Item = f64>, shares: &mut [f64]) -> Result<()> {
    let classes = shares.len();
    let mut matrix = memory::filled(0.0, classes * classes)?;
    for ((first, second), of_first) in pairs(classes).zip(firsts) {
        let of_second = 1.0 - of_first;
        matrix[first * classes + first] += of_second * of_second;
        matrix[second * classes + second] += of_first * of_first;
        matrix[first * classes + second] = -of_first * of_second;
        matrix[second * classes + first] = -of_first * of_second;
    }
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    shares.fill(1.0 / classes as f64);
    let mut slopes = vec![0.0; classes];
    for _ in 0..classes.max(100) {
        let rows = || matrix.chunks_exact(classes);
        slopes.iter_mut().zip(rows()).for_each(|(slope, row)| *slope = dot(row, shares));
        let level = dot(shares, &slopes);
        if slopes.iter().all(|slope| (slope - level).abs() < 0.005 / classes as f64) {
            break;
        }
        for (class, row) in rows().enumerate() {
            let step = (dot(shares, &slopes) - slopes[class]) / row[class];
            let rescale = 1.0 / (1.0 + step);
            shares[class] += step;
            for ((share, slope), entry) in shares.iter_mut().zip(&mut slopes).zip(row) {
                (*share, *slope) = (*share * rescale, (*slope + step * entry) * rescale);
            }
        }
    }
    Ok(())
}
