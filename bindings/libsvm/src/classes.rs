//! Classes in LIBSVM's order.

use std::collections::HashMap;

use mercer::internal::exact_text;
use mercer::internal::limits::MAX_PAIRWISE_CLASSES;
use mercer::{Error, Result};

/// Labels as integers, in order of first appearance; but +1 comes before −1 if those are all.
pub struct Classes {
    pub labels: Vec<i32>,
    /// Each class's rows, rising.
    pub members: Vec<Vec<usize>>,
}

impl Classes {
    pub fn of(given: &[f64]) -> Result<Self> {
        let (mut labels, mut members) = (Vec::new(), Vec::<Vec<usize>>::new());
        let mut known = HashMap::new();
        for (row, &label) in given.iter().enumerate() {
            if f64::from(label as i32) != label.trunc() {
                return Err(Error::InvalidData(format!(
                    "the label {} is outside the 32-bit integers, so classes would merge",
                    exact_text(label)
                )));
            }
            let (class, first) = *known.entry(label as i32).or_insert((labels.len(), label));
            if first != label {
                return Err(Error::InvalidData(format!(
                    "the labels {first} and {label} are the same integer, so their classes would merge; for regression, use -s 3"
                )));
            }
            if class == MAX_PAIRWISE_CLASSES {
                return Err(Error::Limit(format!(
                    "there are more than {MAX_PAIRWISE_CLASSES} classes, which is the limit; for regression, use -s 3"
                )));
            }
            if class == labels.len() {
                labels.push(label as i32);
                members.push(Vec::new());
            }
            members[class].push(row);
        }
        if labels == [-1, 1] {
            labels.reverse();
            members.reverse();
        }
        Ok(Self { labels, members })
    }

    /// Each row's class.
    pub fn positions(&self) -> Vec<f64> {
        let mut positions = vec![0.0; self.members.iter().map(Vec::len).sum()];
        for (class, rows) in self.members.iter().enumerate() {
            rows.iter().for_each(|&row| positions[row] = class as f64);
        }
        positions
    }

    /// The largest nu that every pair allows. The smallest class and the largest allow the least.
    pub fn largest_nu(&self) -> f64 {
        let sizes = || self.members.iter().map(Vec::len);
        let [least, most] = [sizes().min(), sizes().max()].map(|size| size.unwrap_or(1) as f64);
        2.0 * least / (least + most)
    }
}
