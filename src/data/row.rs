//! A borrowed view of one row, in whichever form the caller has it.

use ndarray::{ArrayBase, ArrayView1, Ix1, ViewRepr};

use crate::Result;
use crate::base::error::{bail, ensure};

/// One row, for a [`Predictor`](crate::Predictor).
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The row's position in its data set, or for an object, the object's number.
    pub(crate) id: usize,
    pub(crate) values: Values<'a>,
    /// What a string kernel sees of it.
    pub(crate) string: Option<&'a str>,
    /// Whether this is row `id` of the data that the kernel was fitted to, which may have it ready.
    pub(crate) is_reference: bool,
}

/// `ArrayView1`, with the element spelled out: the alias's default is invariant in `'a`.
type Strided<'a, T> = ArrayBase<ViewRepr<&'a T>, Ix1, T>;

#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    F64(Strided<'a, f64>),
    F32(Strided<'a, f32>),
    Sparse(&'a [u32], &'a [f64]),
    SparseF32(&'a [u32], &'a [f32]),
    Object,
}

impl<'a> Row<'a> {
    /// A row with a value for every column.
    pub fn dense(values: impl Into<ArrayView1<'a, f64>>) -> Self {
        Self::new(0, Values::F64(values.into()))
    }

    /// A row with a single-precision value for every column.
    pub fn dense_f32(values: impl Into<ArrayView1<'a, f32>>) -> Self {
        Self::new(0, Values::F32(values.into()))
    }

    /// A row that is 0 but in `columns`, which count from 0 and may come in any order.
    pub fn sparse(columns: &'a [u32], values: &'a [f64]) -> Self {
        Self::new(0, Values::Sparse(columns, values))
    }

    /// The caller's object of this number; see [`Data::objects`](crate::Data::objects).
    pub fn object(number: usize) -> Self {
        Self::new(number, Values::Object)
    }

    /// A row that is only a string, for a string kernel.
    pub fn string(string: &'a str) -> Self {
        Self::dense(&[]).with_string(string)
    }

    /// This row with a string beside its numbers.
    pub fn with_string(self, string: &'a str) -> Self {
        Self { string: Some(string), ..self }
    }

    pub(crate) fn new(id: usize, values: Values<'a>) -> Self {
        Self { id, values, string: None, is_reference: false }
    }

    /// All that tells it from other rows, in any form of storage.
    pub(crate) fn content(&self) -> (Vec<(usize, f64)>, Option<&'a str>) {
        (self.non_zero(), self.string)
    }

    /// The number of columns, which only a dense row knows.
    pub(crate) fn width(&self) -> Option<usize> {
        match self.values {
            Values::F64(values) => Some(values.len()),
            Values::F32(values) => Some(values.len()),
            Values::Sparse(..) | Values::SparseF32(..) | Values::Object => None,
        }
    }

    /// The columns of the stored entries, which only a sparse row lists.
    pub(crate) fn columns(&self) -> Option<&'a [u32]> {
        match self.values {
            Values::Sparse(columns, _) | Values::SparseF32(columns, _) => Some(columns),
            Values::F64(_) | Values::F32(_) | Values::Object => None,
        }
    }

    /// The number of stored entries.
    pub(crate) fn entries(&self) -> usize {
        self.columns().map(<[u32]>::len).or(self.width()).unwrap_or(0)
    }

    /// Visits the stored entries by rising column. A dense row's zeros are among them.
    #[inline(always)]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        #[inline(always)]
        fn dense<T: Copy + Into<f64>>(
            values: ArrayView1<'_, T>,
            visit: &mut impl FnMut(usize, f64),
        ) {
            match values.as_slice() {
                Some(values) => values.iter().enumerate().for_each(|(j, &x)| visit(j, x.into())),
                None => values.iter().enumerate().for_each(|(j, &x)| visit(j, x.into())),
            }
        }
        match self.values {
            Values::F64(values) => dense(values, &mut visit),
            Values::F32(values) => dense(values, &mut visit),
            Values::Sparse(columns, values) => {
                columns.iter().zip(values).for_each(|(&j, &x)| visit(j as usize, x));
            }
            Values::SparseF32(columns, values) => {
                columns.iter().zip(values).for_each(|(&j, &x)| visit(j as usize, x.into()));
            }
            Values::Object => {}
        }
    }

    /// The columns and values that are not 0.
    pub(crate) fn non_zero(&self) -> Vec<(usize, f64)> {
        let mut entries = Vec::new();
        self.for_each(|column, value| entries.extend((value != 0.0).then_some((column, value))));
        entries
    }

    /// The value in `column`, which for a dense row must exist.
    #[doc(hidden)]
    #[inline]
    pub fn get(&self, column: usize) -> f64 {
        match self.values {
            Values::F64(values) => values[column],
            Values::F32(values) => values[column].into(),
            Values::Sparse(columns, values) => {
                columns.binary_search(&(column as u32)).map_or(0.0, |at| values[at])
            }
            Values::SparseF32(columns, values) => {
                columns.binary_search(&(column as u32)).map_or(0.0, |at| values[at].into())
            }
            Values::Object => 0.0,
        }
    }

    /// Fails on the first value that is NaN or infinite.
    pub(crate) fn check_finite(&self) -> Result<()> {
        let mut finite = true;
        self.for_each(|_, value| finite &= value.is_finite());
        if finite {
            return Ok(());
        }
        let mut first = None;
        self.for_each(|column, value| {
            first = first.or((!value.is_finite()).then_some((column, value)))
        });
        let (column, value) = first.unwrap_or_default();
        bail!(
            InvalidData,
            "row {}, column {column} (counting from 0) is {value}, not a finite number",
            self.id
        )
    }
}

/// Reusable space in which a sparse row is put in order.
#[derive(Default)]
pub struct Sorter<T = f64> {
    entries: Vec<(u32, T)>,
    columns: Vec<u32>,
    values: Vec<T>,
}

impl<T: Copy> Sorter<T> {
    /// With room for rows of `entries` values.
    pub fn with_capacity(entries: usize) -> Self {
        Self {
            entries: Vec::with_capacity(entries),
            columns: Vec::with_capacity(entries),
            values: Vec::with_capacity(entries),
        }
    }

    /// The entries of row number `row` by rising column. A repeated column is an error.
    pub fn sort<'a>(
        &'a mut self,
        row: usize,
        columns: &'a [u32],
        values: &'a [T],
    ) -> Result<(&'a [u32], &'a [T])> {
        ensure!(
            columns.len() == values.len(),
            InvalidData,
            "row {row} has {} columns but {} values",
            columns.len(),
            values.len()
        );
        if is_rising(columns) {
            return Ok((columns, values));
        }
        self.entries.clear();
        self.entries.extend(columns.iter().copied().zip(values.iter().copied()));
        self.entries.sort_unstable_by_key(|&(column, _)| column);
        if let Some(pair) = self.entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            bail!(InvalidData, "row {row} repeats the index {} (both counting from 0)", pair[0].0);
        }
        self.columns.clear();
        self.columns.extend(self.entries.iter().map(|entry| entry.0));
        self.values.clear();
        self.values.extend(self.entries.iter().map(|entry| entry.1));
        Ok((&self.columns, &self.values))
    }
}

/// Whether each column is above the one before.
pub fn is_rising(columns: &[u32]) -> bool {
    columns.is_sorted_by(|a, b| a < b)
}
