//! From a table's cells to a model's columns.

use std::sync::Arc;

use crate::Result;
use crate::base::error::ensure;
use crate::base::memory;
use crate::data::matrix::{Data, Storage, check_shape};
use crate::data::schema::TableSchema;
use crate::data::sparse::SparseRows;
use crate::data::table::Table;

impl Table {
    /// Its rows as a model with this `schema` takes them. Unless that `imputes`, a missing cell is an error.
    pub(crate) fn encode_for(&self, schema: &TableSchema, imputes: bool) -> Result<Data<'static>> {
        // `hue=` is the column of a missing word, and no other spelling of `hue`.
        let has = |name: &str| {
            let found = self.find(name).map(|at| &self.schema.features[at].place.name);
            found.is_some_and(|found| found.strip_suffix('=') != Some(name))
        };
        if let Some(expanded) = schema.expanded_if(has) {
            return self.encode_for(&expanded, imputes);
        }
        let cells = schema.features.iter().map(|feature| self.translate(feature, schema, imputes));
        encode(schema, &memory::try_collect(cells)?, self.rows())?
            .beside(self.strings_named(schema.strings_name())?)
    }
}

impl Data<'_> {
    /// The rows of a table, in which each level of a text column is a column of its own. To fit to missing
    /// cells, set the option `impute`.
    pub fn table(mut table: Table) -> Result<Data<'static>> {
        ensure!(!table.is_empty(), InvalidData, "the table has no columns");
        table.schema = table.schema.with_strings(table.strings.as_ref().map(|own| &*own.0));
        let mut data = encode(&table.schema, &table.cells, table.rows())?
            .beside(table.strings_named(None)?)?;
        data.1.table = Some(Arc::new(table));
        Ok(data)
    }
}

/// So many `rows` that have these `cells` for the features of `schema`: dense, unless most would be zeros.
fn encode(schema: &TableSchema, cells: &[Arc<Vec<f64>>], rows: usize) -> Result<Data<'static>> {
    let spans = memory::collect(schema.spans())?;
    let width = spans.last().map_or(0, |last| last.end);
    check_shape(rows, width)?;
    let entries = |row: usize| {
        let features = schema.features.iter().zip(&spans).zip(cells);
        features.flat_map(move |((feature, span), cells)| feature.entries(span.start, cells[row]))
    };
    if width <= 2 * spans.len() {
        let mut dense = memory::zeros(rows, width)?;
        (0..rows)
            .for_each(|row| entries(row).for_each(|(at, value)| dense[(row, at as usize)] = value));
        return Data::dense_with_missing(dense);
    }
    let (mut sparse, mut columns, mut values) =
        (SparseRows::new(width), memory::with_capacity(width)?, memory::with_capacity(width)?);
    for row in 0..rows {
        columns.clear();
        values.clear();
        for (column, value) in entries(row) {
            columns.push(column);
            values.push(value);
        }
        sparse.push(&columns, &values)?;
    }
    Data::with_missing(Storage::Sparse { rows: sparse, open: false })
}
