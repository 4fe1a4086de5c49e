//! Training rows, and the parts of them that folds train and test on.

use mercer::internal::{Schema, memory};
use mercer::{Data, Result};

pub struct Problem {
    /// Features, or the square matrix of a precomputed kernel.
    pub data: Data<'static>,
    /// One for each row.
    pub labels: Vec<f64>,
    /// How `data` stands for the caller's indices or serial numbers.
    pub schema: Schema,
}

impl Problem {
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// The problem that has only these `rows`, in this order.
    pub fn part(&self, rows: &[usize]) -> Result<Self> {
        let schema = match &self.schema {
            Schema::Gram { serials } => {
                Schema::Gram { serials: memory::collect(rows.iter().map(|&row| serials[row]))? }
            }
            other => other.clone(),
        };
        let labels = memory::collect(rows.iter().map(|&row| self.labels[row]))?;
        Ok(Self { data: self.rows_for(rows, rows)?, labels, schema })
    }

    /// The same labels, with the symmetric part of a precomputed kernel.
    pub fn symmetric(&self) -> Result<Self> {
        let mut matrix = memory::zeros(self.len(), self.len())?;
        for ((i, j), value) in matrix.indexed_iter_mut() {
            *value = self.data.row(i).get(j).midpoint(self.data.row(j).get(i));
        }
        let labels = memory::copied(&self.labels)?;
        Ok(Self { data: Data::dense(matrix)?, labels, schema: Schema::Unnamed })
    }

    /// These `rows`, as a model of the [`part`](Self::part) with the `training` rows takes them.
    pub fn rows_for(&self, rows: &[usize], training: &[usize]) -> Result<Data<'static>> {
        if !matches!(self.schema, Schema::Gram { .. }) {
            return self.data.select(rows);
        }
        let mut matrix = memory::zeros(rows.len(), training.len())?;
        for (mut picked, &row) in matrix.outer_iter_mut().zip(rows) {
            let row = self.data.row(row);
            picked.iter_mut().zip(training).for_each(|(to, &column)| *to = row.get(column));
        }
        Data::dense(matrix)
    }
}
