//! From a table's cells to a model's columns.

use crate::data::schema::Feature;
use crate::data::sparse::SparseRows;
use crate::files::builder;
use crate::{Data, Result};

/// Stands for a level that has no column.
pub const NO_LEVEL: f64 = -1.0;

/// Rows from `cells`, which hold a number or a level's position for each of the `features`.
pub fn encode(cells: Vec<f64>, features: &[Feature]) -> Result<Data<'static>> {
    let rows = cells.len() / features.len();
    if features.iter().all(|feature| feature.levels.is_empty()) {
        return builder::dense(rows, features.len(), cells);
    }
    let mut sparse = SparseRows::new(features.iter().map(Feature::columns).sum());
    let (mut columns, mut values) = (Vec::new(), Vec::new());
    for row in cells.chunks_exact(features.len()) {
        columns.clear();
        values.clear();
        let mut first = 0;
        for (feature, &cell) in features.iter().zip(row) {
            let is_text = !feature.levels.is_empty();
            if !(is_text && cell == NO_LEVEL) {
                columns.push(if is_text { first + cell as u32 } else { first });
                values.push(if is_text { 1.0 } else { cell });
            }
            first += feature.columns() as u32;
        }
        sparse.push(&columns, &values)?;
    }
    Data::open_ended(sparse)
}
