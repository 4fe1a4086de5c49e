//! Compressed sparse rows, and their checked construction from a caller's CSR or CSC arrays.

use std::borrow::Cow;
use std::fmt::Display;

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::limits::MAX_COLUMNS;
use crate::base::memory;
use crate::data::row::{Sorter, is_rising};

/// Rows whose columns rise strictly and stay below `width`.
#[derive(Clone, Debug)]
pub struct SparseRows<'a, T: Clone = f64> {
    starts: Vec<usize>,
    columns: Cow<'a, [u32]>,
    values: Cow<'a, [T]>,
    width: usize,
}

/// An integer type in which a caller holds the indices of a sparse matrix.
pub trait SparseIndex: Copy + Display + TryInto<usize> {}

impl SparseIndex for i32 {}
impl SparseIndex for i64 {}
impl SparseIndex for u32 {}
impl SparseIndex for u64 {}
impl SparseIndex for usize {}

impl<'a> SparseRows<'a> {
    /// No rows yet. The width grows as rows are pushed.
    pub fn new(width: usize) -> Self {
        Self::empty(width)
    }

    /// Takes arrays that already keep the invariants.
    pub fn from_parts(
        width: usize,
        starts: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<f64>,
    ) -> Self {
        let rows = Self { starts, columns: columns.into(), values: values.into(), width };
        debug_assert!(rows.is_consistent());
        rows
    }

    /// Takes arrays if they keep the invariants.
    pub(crate) fn checked(
        width: usize,
        starts: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<f64>,
    ) -> Result<Self> {
        let rows = Self { starts, columns: columns.into(), values: values.into(), width };
        ensure!(rows.is_consistent(), InvalidData, "the sparse rows' arrays disagree");
        Ok(rows)
    }

    /// Where each row starts and the last ends, and all the rows' columns and values.
    pub(crate) fn arrays(&self) -> (&[usize], &[u32], &[f64]) {
        (&self.starts, &self.columns, &self.values)
    }
}

impl<'a, T: Copy + Default + Into<f64>> SparseRows<'a, T> {
    fn empty(width: usize) -> Self {
        Self { starts: vec![0], columns: Cow::default(), values: Cow::default(), width }
    }

    /// Checks CSR arrays, and borrows the values unless rows have to be sorted.
    pub fn from_csr<I: SparseIndex>(
        width: usize,
        starts: &[I],
        columns: &[I],
        values: &'a [T],
    ) -> Result<Self> {
        let (starts, columns) =
            check_compressed(starts, columns, values.len(), width, ["row", "column"])?;
        let given = Self { starts, columns: columns.into(), values: values.into(), width };
        if (0..given.len()).all(|row| is_rising(given.row(row).0)) {
            return Ok(given);
        }
        let (mut sorted, mut sorter) = (Self::empty(width), Sorter::default());
        for row in 0..given.len() {
            let (columns, values) = given.row(row);
            let (columns, values) = sorter.sort(row, columns, values)?;
            sorted.push(columns, values)?;
        }
        Ok(sorted)
    }

    /// Checks and transposes CSC arrays.
    pub fn from_csc<I: SparseIndex>(
        len: usize,
        column_starts: &[I],
        rows: &[I],
        given: &[T],
    ) -> Result<Self> {
        let (column_starts, rows) =
            check_compressed(column_starts, rows, given.len(), len, ["column", "row"])?;
        // Counts go two places on, so that filling advances `starts[row + 1]` to the row's end.
        let mut starts = memory::filled(0, len + 2)?;
        rows.iter().for_each(|&row| starts[row as usize + 2] += 1);
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let (mut columns, mut values) =
            (memory::filled(0, rows.len())?, memory::filled(T::default(), rows.len())?);
        for (column, span) in column_starts.windows(2).enumerate() {
            for entry in span[0]..span[1] {
                let next = &mut starts[rows[entry] as usize + 1];
                (columns[*next], values[*next]) = (column as u32, given[entry]);
                *next += 1;
            }
        }
        starts.pop();
        let width = column_starts.len() - 1;
        let matrix = Self { starts, columns: columns.into(), values: values.into(), width };
        let mut sorter = Sorter::default();
        for row in 0..len {
            let (columns, values) = matrix.row(row);
            sorter.sort(row, columns, values)?;
        }
        Ok(matrix)
    }

    /// Appends a row, whose columns must rise strictly.
    pub fn push(&mut self, columns: &[u32], values: &[T]) -> Result<()> {
        self.push_from(columns, values)
    }

    fn push_from<U: Copy + Into<T>>(&mut self, columns: &[u32], values: &[U]) -> Result<()> {
        debug_assert!(is_rising(columns) && columns.len() == values.len());
        memory::reserve(&mut self.starts, 1)?;
        memory::reserve(self.columns.to_mut(), columns.len())?;
        memory::reserve(self.values.to_mut(), values.len())?;
        self.columns.to_mut().extend_from_slice(columns);
        self.values.to_mut().extend(values.iter().map(|&value| value.into()));
        self.starts.push(self.columns.len());
        self.width = self.width.max(columns.last().map_or(0, |&last| last as usize + 1));
        Ok(())
    }

    /// A copy of the given rows, in double precision.
    pub fn select(&self, rows: &[usize]) -> Result<SparseRows<'static>> {
        let entries = rows.iter().map(|&row| self.row(row).0.len()).sum();
        let mut selected = SparseRows {
            columns: memory::with_capacity(entries)?.into(),
            values: memory::with_capacity(entries)?.into(),
            ..SparseRows::new(self.width)
        };
        for &row in rows {
            let (columns, values) = self.row(row);
            selected.push_from(columns, values)?;
        }
        Ok(selected)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of stored values.
    pub fn entries(&self) -> usize {
        self.values.len()
    }

    /// A row's columns and values.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[T]) {
        let span = self.starts[row]..self.starts[row + 1];
        (&self.columns[span.clone()], &self.values[span])
    }

    fn is_consistent(&self) -> bool {
        let fits = |columns: &[u32]| {
            is_rising(columns) && columns.last().is_none_or(|&last| (last as usize) < self.width)
        };
        self.starts.first() == Some(&0)
            && self.starts.is_sorted()
            && self.starts.last() == Some(&self.columns.len())
            && self.columns.len() == self.values.len()
            && (0..self.len()).all(|row| fits(self.row(row).0))
    }
}

/// Checks the arrays of a matrix compressed along `major`, whose `minor` indices are below `bound`.
fn check_compressed<I: SparseIndex>(
    given_starts: &[I],
    given_indices: &[I],
    entries: usize,
    bound: usize,
    [major, minor]: [&str; 2],
) -> Result<(Vec<usize>, Vec<u32>)> {
    ensure!(
        bound <= MAX_COLUMNS,
        Limit,
        "{bound} {minor}s are too many; the limit is {MAX_COLUMNS}"
    );
    ensure!(
        given_indices.len() == entries,
        InvalidData,
        "there are {} indices but {entries} values",
        given_indices.len()
    );
    let mut starts = memory::with_capacity(given_starts.len())?;
    for &given in given_starts {
        let allowed = starts.last().map_or(0..=0, |&last| last..=entries);
        match given.try_into() {
            Ok(start) if allowed.contains(&start) => starts.push(start),
            _ => bail!(
                InvalidData,
                "{major} offset {} is {given}, but offsets must rise from 0 to the {entries} values",
                starts.len()
            ),
        }
    }
    ensure!(
        starts.last() == Some(&entries),
        InvalidData,
        "the last {major} offset must be {entries}, the number of values"
    );
    let mut indices = memory::with_capacity(entries)?;
    for &given in given_indices {
        match given.try_into() {
            Ok(index) if index < bound => indices.push(index as u32),
            _ => {
                let line = starts.partition_point(|&start| start <= indices.len()) - 1;
                bail!(
                    InvalidData,
                    "{major} {line} has the index {given}, outside the {bound} {minor}s (counting from 0)"
                );
            }
        }
    }
    Ok((starts, indices))
}
