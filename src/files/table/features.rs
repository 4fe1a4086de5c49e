//! From a table's cells to a model's columns.

use ndarray::Array2;

use crate::base::memory;
use crate::data::matrix::Storage;
use crate::data::schema::Feature;
use crate::data::sparse::SparseRows;
use crate::{Data, Result};

/// Rows that have a number or a level's position for each feature.
pub struct FeatureCells {
    width: usize,
    rows: usize,
    values: Vec<f64>,
    /// Where the values belong, if numbers that are 0 are left out.
    sparse: Option<CellPositions>,
}

struct CellPositions {
    /// By feature.
    is_text: Vec<bool>,
    /// Each value's feature, and where each row's values end.
    features: Vec<u32>,
    ends: Vec<usize>,
}

impl FeatureCells {
    /// No rows yet, of features that each may be text. If `is_sparse`, memory follows the non-zeros.
    pub fn new(is_text: impl ExactSizeIterator<Item = bool>, is_sparse: bool) -> Result<Self> {
        let (width, is_text) = (is_text.len(), memory::collect(is_text)?);
        let sparse = CellPositions { is_text, features: Vec::new(), ends: Vec::new() };
        Ok(Self { width, rows: 0, values: Vec::new(), sparse: is_sparse.then_some(sparse) })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.values[..])
    }

    /// Adds a row, whose features come first in `values`.
    #[inline]
    pub fn push(&mut self, values: &[f64]) -> Result<()> {
        self.rows += 1;
        let row = &values[..self.width];
        let Some(sparse) = &mut self.sparse else { return memory::append(&mut self.values, row) };
        for (feature, (&value, &is_text)) in (0..).zip(row.iter().zip(&sparse.is_text)) {
            if value != 0.0 || is_text {
                memory::push(&mut sparse.features, feature)?;
                memory::push(&mut self.values, value)?;
            }
        }
        memory::push(&mut sparse.ends, self.values.len())
    }

    /// One feature's values, unless the rows are sparse.
    pub fn column(&self, feature: usize) -> Option<impl Iterator<Item = &f64> + Clone> {
        self.sparse.is_none().then(|| self.values.iter().skip(feature).step_by(self.width))
    }

    /// Moves each feature's levels to their new `positions`, of which a number has none. A missing word,
    /// which is NaN, goes to the first level.
    pub fn renumber(&mut self, positions: &[Vec<f64>]) {
        let renumber = |(value, new): (&mut f64, &Vec<f64>)| {
            if !new.is_empty() {
                *value = if value.is_nan() { 0.0 } else { new[*value as usize] };
            }
        };
        let values = self.values.iter_mut();
        match &self.sparse {
            Some(sparse) => values
                .zip(sparse.features.iter().map(|&at| &positions[at as usize]))
                .for_each(renumber),
            None if positions.iter().all(Vec::is_empty) => {}
            None => values.zip(positions.iter().cycle()).for_each(renumber),
        }
    }

    /// The rows, with columns for the levels of a text feature. If they `may_lack` numbers, those are NaN.
    pub fn encode(mut self, features: &[Feature], may_lack: bool) -> Result<Data<'static>> {
        let rows = self.rows;
        if self.sparse.is_none() && features.iter().all(|feature| feature.levels.is_empty()) {
            self.values.shrink_to_fit();
            let dense = Array2::from_shape_vec((rows, self.width), self.values)
                .expect("a value for each cell");
            return if may_lack { Data::dense_with_missing(dense) } else { Data::dense(dense) };
        }
        let (mut firsts, mut width) = (memory::with_capacity(self.width)?, 0);
        for feature in features {
            firsts.push(width);
            width += feature.columns();
        }
        let (mut encoded, mut start) = (SparseRows::new(width), 0);
        let (mut columns, mut values) =
            (memory::with_capacity(width)?, memory::with_capacity(width)?);
        for row in 0..rows {
            columns.clear();
            values.clear();
            let end = self.sparse.as_ref().map_or(start + self.width, |sparse| sparse.ends[row]);
            for (at, &cell) in (start..).zip(&self.values[start..end]) {
                let feature =
                    self.sparse.as_ref().map_or(at - start, |sparse| sparse.features[at] as usize);
                features[feature].entries(firsts[feature], cell).for_each(|(column, value)| {
                    columns.push(column);
                    values.push(value);
                });
            }
            encoded.push(&columns, &values)?;
            start = end;
        }
        if may_lack {
            Data::with_missing(Storage::Sparse { rows: encoded, open: true })
        } else {
            Data::open_ended(encoded)
        }
    }
}
