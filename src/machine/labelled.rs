//! A classifier's rows by class, and their weights.

use crate::Result;
use crate::base::memory;
use crate::data::classes::Classes;
use crate::machine::training::Training;

/// The training rows by class.
pub struct Labelled {
    pub classes: Classes,
    /// By training row. A row of weight 0 may have no class, and then has 0 here.
    pub class_of: Vec<usize>,
    /// Each class's rows, rising.
    pub members: Vec<Vec<usize>>,
    pub class_weights: Vec<f64>,
    /// By training row: its own weight times its class's.
    pub weights: Vec<f64>,
}

impl Labelled {
    pub fn new(training: &Training<'_>, labels: &[f64]) -> Result<Self> {
        let names = training.examples.class_names;
        let classes = training.examples.classes_among(labels, &training.rows)?;
        let class_of =
            memory::collect(labels.iter().map(|&label| classes.position(label).unwrap_or(0)))?;
        let mut members = vec![Vec::new(); classes.len()];
        training.rows.iter().try_for_each(|&row| memory::push(&mut members[class_of[row]], row))?;
        let mut totals: Vec<f64> = members
            .iter()
            .map(|rows| rows.iter().map(|&row| training.weights[row]).sum())
            .collect();
        training.ranks.add_up(&mut totals);
        let class_weights = classes.weights(training.settings, &totals, |text| match names {
            Some(names) => names.iter().any(|name| name == text),
            None => text.parse().is_ok_and(|label| training.ranks.any(labels.contains(&label))),
        })?;
        let weights = training
            .weights
            .iter()
            .zip(&class_of)
            .map(|(weight, &class)| weight * class_weights[class]);
        let weights = memory::collect(weights)?;
        Ok(Self { classes, class_of, members, class_weights, weights })
    }
}
