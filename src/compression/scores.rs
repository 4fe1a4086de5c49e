//! The scores that a compressed model should have, and how far it is from them.

use std::ops::Range;

use ndarray::{Array2, s};
use rand::Rng;

use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::threads::Pool;
use crate::model::{Compression, Head};
use crate::{Data, Model, Output, Result, Row};

/// The most scores to keep, which take 128 MB. Of more rows than that allows, a sample is scored.
const MOST_SCORES: usize = 1 << 24;

/// The scores of the compressed model that are held at once.
const SCORES_AT_ONCE: usize = 1 << 20;

/// A model's labels and scores on some rows. Those are in a random order, so any first few are a fair sample.
pub struct ModelScores<'a> {
    model: &'a Model,
    data: &'a Data<'a>,
    order: Vec<usize>,
    /// Any label, and then the output that has each function's value.
    outputs: Vec<Output>,
    /// Those outputs, for each row in that order.
    table: Array2<f64>,
}

impl<'a> ModelScores<'a> {
    /// Scores the rows of `data`: all if memory allows, and at `least` so many.
    pub fn new(
        model: &'a Model,
        data: &'a Data<'a>,
        least: usize,
        random: &mut impl Rng,
        pool: Pool<'_>,
    ) -> Result<Self> {
        let outputs = match model.parts().head {
            Head::Votes { .. } | Head::RankedVotes(_) => vec![Output::Labels, Output::PairScores],
            Head::Argmax | Head::Novelty => vec![Output::Labels, Output::Scores],
            Head::Nearest(_) => vec![Output::Labels, Output::Projections],
            Head::Identity | Head::Signs | Head::Projection | Head::Density { .. } => {
                vec![Output::Scores]
            }
        };
        let width = outputs.len() - 1 + model.offsets().len();
        let mut order = memory::collect(0..data.rows())?;
        let len = order.len().min(least.max(MOST_SCORES / width));
        (0..len).for_each(|at| order.swap(at, random.random_range(at..data.rows())));
        order.truncate(len);
        let mut scores = Self { model, data, order, outputs, table: Array2::zeros((0, width)) };
        scores.table = scores.evaluate(model, 0..len, pool)?;
        Ok(scores)
    }

    fn evaluate(&self, model: &Model, rows: Range<usize>, pool: Pool<'_>) -> Result<Array2<f64>> {
        let mut table = memory::zeros(rows.len(), self.table.ncols())?;
        let (order, out) = (&self.order[rows], table.as_slice_mut().unwrap_or_default());
        model.evaluate_rows(self.data, &|row| order[row], &self.outputs, out, pool)?;
        Ok(table)
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn row(&self, row: usize) -> Row<'a> {
        self.data.row(self.order[row])
    }

    /// The place among a classifier's classes of the one that it gives `row`.
    pub fn class(&self, row: usize) -> usize {
        self.model.classes().partition_point(|&label| label < self.table[(row, 0)])
    }

    /// A function's value at `row`.
    pub fn value(&self, row: usize, function: usize) -> f64 {
        let score = self.table[(row, self.outputs.len() - 1 + function)];
        match self.model.parts().head {
            Head::Density { log_factor } => (score.ln() - log_factor).exp(),
            _ => score,
        }
    }

    /// How the `small` model's labels and scores differ from these.
    pub fn compare(&self, small: &Model, pool: Pool<'_>) -> Result<Compression> {
        let (labels, functions) = (self.outputs.len() - 1, self.model.offsets().len());
        let (mut changed, mut norm, mut largest) = (0, 0.0, 0.0);
        for rows in pieces(0..self.len(), SCORES_AT_ONCE.div_ceil(functions)) {
            let errors = self.evaluate(small, rows.clone(), pool)? - self.table.slice(s![rows, ..]);
            changed += errors.slice(s![.., ..labels]).iter().filter(|&&error| error != 0.0).count();
            for error in errors.slice(s![.., labels..]) {
                (norm, largest) = (error.hypot(norm), error.abs().max(largest));
            }
        }
        Ok(Compression {
            original_support_vectors: self.model.support_indices().len(),
            compared_rows: self.len(),
            changed_label_share: (labels > 0).then(|| changed as f64 / self.len() as f64),
            score_rms_error: norm / ((self.len() * functions) as f64).sqrt(),
            score_max_error: largest,
        })
    }
}
