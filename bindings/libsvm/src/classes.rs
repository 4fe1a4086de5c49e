//! Classes in LIBSVM's order.

use std::collections::HashMap;

use mercer::internal::limits::MAX_CLASSES;
use mercer::internal::{exact_text, memory};
use mercer::{Error, Result};

use crate::console;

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
            memory::reserve_entry(&mut known)?;
            let class = *known.entry(label as i32).or_insert(labels.len());
            if class == MAX_CLASSES {
                return Err(Error::Limit(format!(
                    "there are more than {MAX_CLASSES} classes, which is the limit; for regression, use -s 3"
                )));
            }
            if class == labels.len() {
                labels.push(label as i32);
                memory::push(&mut members, Vec::new())?;
            }
            memory::push(&mut members[class], row)?;
        }
        if labels == [-1, 1] {
            labels.reverse();
            members.reverse();
        }
        Ok(Self { labels, members })
    }

    /// The labels, of which a machine without classes has none.
    pub fn labels_of(classes: Option<&Self>) -> &[i32] {
        classes.map_or(&[], |classes| &classes.labels)
    }

    /// Each row's class.
    pub fn positions(&self) -> Result<Vec<f64>> {
        let mut positions = memory::filled(0.0, self.members.iter().map(Vec::len).sum())?;
        for (class, rows) in self.members.iter().enumerate() {
            rows.iter().for_each(|&row| positions[row] = class as f64);
        }
        Ok(positions)
    }

    /// The rows of a `pair` of classes, those of the first class first.
    pub fn rows_of(&self, [first, second]: [usize; 2]) -> Result<Vec<usize>> {
        memory::concat([&self.members[first], &self.members[second]])
    }

    /// The classes of the problem that has only the [rows of](Self::rows_of) a `pair`.
    pub fn only(&self, pair: [usize; 2]) -> Result<Self> {
        let [first, second] = pair.map(|class| self.members[class].len());
        Ok(Self {
            labels: pair.map(|class| self.labels[class]).to_vec(),
            members: vec![memory::collect(0..first)?, memory::collect(first..first + second)?],
        })
    }

    /// The largest nu that every pair allows. The smallest class and the largest allow the least.
    pub fn largest_nu(&self) -> f64 {
        let sizes = || self.members.iter().map(Vec::len);
        let [least, most] = [sizes().min(), sizes().max()].map(|size| size.unwrap_or(1) as f64);
        2.0 * least / (least + most)
    }
}

/// Fails if cutting `labels` to integers would merge classes, and warns if it only renames them.
pub fn check_labels(labels: &[f64]) -> Result<()> {
    let mut inexact = labels.iter().filter(|&&label| f64::from(label as i32) != label).peekable();
    let Some(&&cut) = inexact.peek() else { return Ok(()) };
    if let Some(&label) = inexact.find(|&&label| f64::from(label as i32) != label.trunc()) {
        return Err(Error::InvalidData(format!(
            "the label {} is outside the 32-bit integers, so classes would merge",
            exact_text(label)
        )));
    }
    for rows in Classes::of(labels)?.members {
        let first = labels[rows[0]];
        if let Some(other) = rows.iter().map(|&row| labels[row]).find(|&label| label != first) {
            return Err(Error::InvalidData(format!(
                "the labels {first} and {other} are the same integer, so their classes would merge; for regression, use -s 3"
            )));
        }
    }
    console::warn(format_args!(
        "class labels are cut to integers, so {cut} becomes {}",
        cut as i32
    ));
    Ok(())
}
