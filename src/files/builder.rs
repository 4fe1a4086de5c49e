//! Gathers blocks of parsed rows in whichever form takes less memory.

use std::ops::Range;

use ndarray::Array2;

use super::pairs::ParsedBlock;
use crate::base::memory;
use crate::base::ranks::Ranks;
use crate::data::sparse::SparseRows;
use crate::{Data, Result};

/// Each widening moves every row, so a file that keeps asking for it is kept sparse.
const MOST_WIDENINGS: usize = 8;

/// Rows of either form. They start dense, and turn sparse for good once that is smaller.
pub struct DataBuilder {
    form: Representation,
    rows: usize,
    entries: usize,
    /// The indices that stand for columns: from 1 up, or from 0 once that is seen.
    indices: Range<u32>,
}

enum Representation {
    Dense { values: Vec<f64>, widenings: usize },
    Sparse(SparseBuilder),
}

impl DataBuilder {
    /// No rows yet, with `first_index` standing for column 0 unless a lower one turns up.
    pub fn new(first_index: u32) -> Self {
        let form = Representation::Dense { values: Vec::new(), widenings: 0 };
        Self { form, rows: 0, entries: 0, indices: first_index..first_index }
    }

    pub fn first_index(&self) -> u32 {
        self.indices.start
    }

    pub fn push(&mut self, block: &ParsedBlock) -> Result<()> {
        let (first_row, mut indices) = (self.rows, self.indices.clone());
        for (used, _) in block.rows() {
            if let (Some(&first), Some(&last)) = (used.first(), used.last()) {
                indices = indices.start.min(first)..indices.end.max(last + 1);
            }
        }
        self.entries += block.values.len();
        let rows = first_row + block.ends.len();
        self.reshape(rows, indices.clone(), is_sparser(rows, &indices, self.entries))?;
        match &mut self.form {
            Representation::Sparse(builder) => builder.push(block),
            Representation::Dense { values, .. } => {
                for (row, (used, given)) in (first_row..).zip(block.rows()) {
                    let row = &mut values[row * indices.len()..][..indices.len()];
                    for (&index, &value) in used.iter().zip(given) {
                        row[(index - indices.start) as usize] = value;
                    }
                }
                Ok(())
            }
        }
    }

    /// Gives these rows the form and the columns that those of all `ranks` call for.
    pub fn agree(&mut self, ranks: Ranks) -> Result<()> {
        let is_sparse = matches!(self.form, Representation::Sparse(_));
        let [start, end, is_sparse] = ranks.maxima([
            -f64::from(self.indices.start),
            self.indices.end.into(),
            is_sparse.into(),
        ]);
        let (indices, rows) = (-start as u32..end as u32, ranks.count(self.rows));
        let is_sparse = is_sparser(rows, &indices, ranks.count(self.entries)) || is_sparse > 0.0;
        // One more widening must not make this rank's form differ from the others'.
        if let Representation::Dense { widenings, .. } = &mut self.form {
            *widenings = 0;
        }
        self.reshape(self.rows, indices, is_sparse)
    }

    /// Makes room for so many `rows` that cover these `indices`.
    fn reshape(&mut self, rows: usize, indices: Range<u32>, is_sparse: bool) -> Result<()> {
        let (old_rows, old) = (
            std::mem::replace(&mut self.rows, rows),
            std::mem::replace(&mut self.indices, indices),
        );
        if let Representation::Dense { values, widenings } = &mut self.form {
            *widenings += usize::from(self.indices != old);
            if is_sparse || *widenings > MOST_WIDENINGS {
                self.form =
                    Representation::Sparse(SparseBuilder::from_dense(values, old_rows, &old)?);
            }
        }
        match &mut self.form {
            Representation::Sparse(builder) => builder.bound = builder.bound.max(self.indices.end),
            Representation::Dense { values, .. } => {
                memory::reserve(values, rows * self.indices.len() - values.len())?;
                values.resize(rows * self.indices.len(), 0.0);
                if self.indices != old {
                    widen(values, old_rows, &old, &self.indices);
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Data<'static>> {
        match self.form {
            Representation::Sparse(builder) => Data::open_ended(builder.finish(self.indices.start)),
            Representation::Dense { values, .. } => dense(self.rows, self.indices.len(), values),
        }
    }
}

/// Whether so many `entries` take less memory than the cells of these `rows` and `indices` do.
fn is_sparser(rows: usize, indices: &Range<u32>, entries: usize) -> bool {
    // A cell takes 8 bytes and an entry 12.
    rows.saturating_mul(indices.len()) > entries / 2 * 3
}

/// Row-major `values`, which must be `rows` times `columns`, as data.
pub fn dense(rows: usize, columns: usize, mut values: Vec<f64>) -> Result<Data<'static>> {
    values.shrink_to_fit();
    Data::dense(Array2::from_shape_vec((rows, columns), values).expect("a value for each cell"))
}

/// Spreads `rows` that cover the `narrow` indices so that they cover the `wide` ones.
fn widen(values: &mut [f64], rows: usize, narrow: &Range<u32>, wide: &Range<u32>) {
    let inset = (narrow.start - wide.start) as usize;
    for row in (0..rows).rev() {
        let (from, to) = (row * narrow.len(), row * wide.len());
        values.copy_within(from..from + narrow.len(), to + inset);
        values[to..to + inset].fill(0.0);
        values[to + inset + narrow.len()..to + wide.len()].fill(0.0);
    }
}

/// Compressed rows, with their indices as the file has them.
pub struct SparseBuilder {
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
    /// One more than the largest index.
    bound: u32,
}

impl SparseBuilder {
    /// The column for index 0 where indices count from 1. No other index reaches it.
    const SPARE_COLUMN: u32 = i32::MAX as u32;

    pub fn new() -> Self {
        Self { starts: vec![0], indices: Vec::new(), values: Vec::new(), bound: 0 }
    }

    fn from_dense(cells: &[f64], rows: usize, indices: &Range<u32>) -> Result<Self> {
        let mut builder = Self { bound: indices.end, ..Self::new() };
        builder.reserve(rows, cells.iter().filter(|&&value| value != 0.0).count())?;
        for row in 0..rows {
            let entries = indices.clone().zip(&cells[row * indices.len()..]);
            for (index, &value) in entries.filter(|&(_, &value)| value != 0.0) {
                builder.indices.push(index);
                builder.values.push(value);
            }
            builder.starts.push(builder.values.len());
        }
        Ok(builder)
    }

    fn reserve(&mut self, rows: usize, entries: usize) -> Result<()> {
        memory::reserve(&mut self.starts, rows)?;
        memory::reserve(&mut self.indices, entries)?;
        memory::reserve(&mut self.values, entries)
    }

    pub fn push(&mut self, block: &ParsedBlock) -> Result<()> {
        self.reserve(block.ends.len(), block.values.len())?;
        self.starts.extend(block.ends.iter().map(|end| self.values.len() + end));
        self.indices.extend_from_slice(&block.indices);
        self.values.extend_from_slice(&block.values);
        let lasts = block.rows().filter_map(|(indices, _)| indices.last());
        self.bound = lasts.fold(self.bound, |bound, last| bound.max(last + 1));
        Ok(())
    }

    /// The rows, with `first_index`, which is 0 or 1, as column 0.
    pub fn finish(mut self, first_index: u32) -> SparseRows<'static> {
        let mut width = self.bound.saturating_sub(first_index);
        if first_index == 1 {
            for span in self.starts.windows(2).map(|ends| ends[0]..ends[1]) {
                let (indices, values) = (&mut self.indices[span.clone()], &mut self.values[span]);
                if indices.first() == Some(&0) {
                    width = Self::SPARE_COLUMN + 1;
                    indices[0] = width;
                    indices.rotate_left(1);
                    values.rotate_left(1);
                }
                indices.iter_mut().for_each(|index| *index -= 1);
            }
        }
        self.indices.shrink_to_fit();
        self.values.shrink_to_fit();
        SparseRows::from_parts(width as usize, self.starts, self.indices, self.values)
    }
}
