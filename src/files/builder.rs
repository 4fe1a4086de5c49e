//! Gathers blocks of parsed rows in whichever form takes less memory.

use std::ops::Range;

use ndarray::Array2;

use super::pairs::ParsedBlock;
use crate::base::memory;
use crate::data::sparse::SparseRows;
use crate::files::share::RowShare;
use crate::{Data, Result};

/// Each widening moves every row, so a file that keeps asking for it is kept sparse.
const MOST_WIDENINGS: usize = 8;

/// Rows of either form. They start dense, and turn sparse for good once that is smaller.
pub struct DataBuilder {
    form: Representation,
    /// Only these rows are kept, in the form that all the rows call for.
    share: RowShare,
    kept: usize,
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
    pub fn new(first_index: u32, share: RowShare) -> Self {
        let form = Representation::Dense { values: Vec::new(), widenings: 0 };
        Self { form, share, kept: 0, rows: 0, entries: 0, indices: first_index..first_index }
    }

    pub fn first_index(&self) -> u32 {
        self.indices.start
    }

    pub fn push(&mut self, block: &ParsedBlock) -> Result<()> {
        let (share, first, rows_before, before) =
            (self.share, self.rows, self.kept, self.indices.clone());
        let own =
            || (first..).zip(block.rows()).filter(|&(row, _)| share.has(row)).map(|(_, row)| row);
        for (indices, _) in block.rows() {
            if let (Some(&first), Some(&last)) = (indices.first(), indices.last()) {
                self.indices = self.indices.start.min(first)..self.indices.end.max(last + 1);
            }
        }
        self.rows += block.ends.len();
        self.kept += own().count();
        self.entries += block.values.len();
        let width = self.indices.len();
        let cells = self.rows.saturating_mul(width);

        if let Representation::Dense { values, widenings } = &mut self.form {
            *widenings += usize::from(self.indices != before);
            // A cell takes 8 bytes and an entry 12.
            if cells > self.entries / 2 * 3 || *widenings > MOST_WIDENINGS {
                self.form = Representation::Sparse(SparseBuilder::from_dense(
                    values,
                    rows_before,
                    &before,
                )?);
            }
        }
        match &mut self.form {
            Representation::Sparse(builder) if share == RowShare::ALL => builder.push(block),
            Representation::Sparse(builder) => {
                builder.bound = self.indices.end;
                own().try_for_each(|(indices, values)| builder.push_row(indices, values))
            }
            Representation::Dense { values, .. } => {
                memory::reserve(values, self.kept * width - values.len())?;
                values.resize(self.kept * width, 0.0);
                if self.indices != before {
                    widen(values, rows_before, &before, &self.indices);
                }
                for (row, (indices, given)) in (rows_before..).zip(own()) {
                    let row = &mut values[row * width..][..width];
                    for (&index, &value) in indices.iter().zip(given) {
                        row[(index - self.indices.start) as usize] = value;
                    }
                }
                Ok(())
            }
        }
    }

    pub fn finish(self) -> Result<Data<'static>> {
        match self.form {
            Representation::Sparse(builder) => Data::open_ended(builder.finish(self.indices.start)),
            Representation::Dense { values, .. } => dense(self.kept, self.indices.len(), values),
        }
    }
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

    fn push_row(&mut self, indices: &[u32], values: &[f64]) -> Result<()> {
        self.reserve(1, values.len())?;
        self.indices.extend_from_slice(indices);
        self.values.extend_from_slice(values);
        self.starts.push(self.values.len());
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
