//! A data set's rows: dense, sparse, strings, or the numbers of the caller's own objects.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayBase, ArrayView2, CowArray, CowRepr, Ix2};

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::limits::{MAX_COLUMNS, MAX_ROWS};
use crate::base::memory;
use crate::base::ranks::Partition;
use crate::data::row::{Row, Values};
use crate::data::sparse::{SparseIndex, SparseRows};
use crate::data::statistics::Statistics;
use crate::data::strings::Strings;
use crate::data::table::Table;

/// Rows of finite numbers, borrowed or owned. Only [`dense_with_missing`](Self::dense_with_missing) and
/// [`table`](Self::table) take missing cells. For a string kernel, each row has a
/// [string](Self::strings) too, or only that.
///
/// For the `precomputed` kernel the rows are kernel values: a row for each example, and a column for
/// each training row.
///
/// ```
/// let x = ndarray::array![[0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
/// let data = mercer::Data::dense(x.view())?;
/// assert_eq!((data.rows(), data.columns()), (3, 2));
/// # Ok::<(), mercer::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Data<'a>(pub(crate) Storage<'a>, pub(crate) Provenance, pub(crate) Option<Arc<Strings>>);

/// What is known of some rows, besides their values.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// Whether some value is NaN. No kernel may see such rows before they are filled.
    has_missing: bool,
    /// The table that they were made from, which a model may have to encode in its own way.
    pub table: Option<Arc<Table>>,
    /// Where they lie among all the rows, if other ranks hold the rest.
    pub partition: Option<Partition>,
}

/// `CowArray`, with the element spelled out: the alias's default is invariant in `'a`.
type Dense<'a, T> = ArrayBase<CowRepr<'a, T>, Ix2, T>;

#[derive(Clone, Debug)]
pub enum Storage<'a> {
    F64(Dense<'a, f64>),
    F32(Dense<'a, f32>),
    /// `open` rows come from a source, such as a LIBSVM file, that does not state a width.
    Sparse {
        rows: SparseRows<'a>,
        open: bool,
    },
    /// Only a caller's rows are held so: a selection of them, such as a model's, is `Sparse`.
    SparseF32(SparseRows<'a, f32>),
    Objects(Vec<usize>),
}

impl<'a> Data<'a> {
    /// A matrix with one example a row, in any memory order.
    pub fn dense(matrix: impl Into<CowArray<'a, f64, Ix2>>) -> Result<Self> {
        Self::of(Storage::F64(matrix.into())).checked()
    }

    /// As [`dense`](Self::dense), but NaN is a missing cell. A fit to such rows needs the option `impute`, and
    /// so does a model that is to predict them.
    pub fn dense_with_missing(matrix: impl Into<CowArray<'a, f64, Ix2>>) -> Result<Self> {
        Self::with_missing(Storage::F64(matrix.into()))
    }

    /// A single-precision matrix with one example a row, in any memory order.
    pub fn dense_f32(matrix: impl Into<CowArray<'a, f32, Ix2>>) -> Result<Self> {
        Self::of(Storage::F32(matrix.into())).checked()
    }

    /// Compressed sparse rows: row `i` has the entries `offsets[i]..offsets[i + 1]`, in any order.
    pub fn csr<I: SparseIndex>(
        columns: usize,
        offsets: &[I],
        indices: &[I],
        values: &'a [f64],
    ) -> Result<Self> {
        Self::sparse(SparseRows::from_csr(columns, offsets, indices, values)?, false)
    }

    /// Compressed sparse columns: column `j` has the entries `offsets[j]..offsets[j + 1]`.
    pub fn csc<I: SparseIndex>(
        rows: usize,
        offsets: &[I],
        indices: &[I],
        values: &[f64],
    ) -> Result<Self> {
        Self::sparse(SparseRows::from_csc(rows, offsets, indices, values)?, false)
    }

    /// As [`csr`](Self::csr), in single precision.
    pub fn csr_f32<I: SparseIndex>(
        columns: usize,
        offsets: &[I],
        indices: &[I],
        values: &'a [f32],
    ) -> Result<Self> {
        Self::of(Storage::SparseF32(SparseRows::from_csr(columns, offsets, indices, values)?))
            .checked()
    }

    /// As [`csc`](Self::csc), in single precision.
    pub fn csc_f32<I: SparseIndex>(
        rows: usize,
        offsets: &[I],
        indices: &[I],
        values: &[f32],
    ) -> Result<Self> {
        Self::of(Storage::SparseF32(SparseRows::from_csc(rows, offsets, indices, values)?))
            .checked()
    }

    /// The caller's own objects, by number, for a [`Kernel::over_objects`](crate::Kernel::over_objects).
    ///
    /// The kernel sees only these numbers, in training and in prediction alike, so give new objects
    /// new numbers: train on `0..n` and predict on `n..n + m`.
    pub fn objects(
        numbers: impl IntoIterator<Item = usize, IntoIter: ExactSizeIterator>,
    ) -> Result<Self> {
        let given = numbers.into_iter();
        check_shape(given.len(), 0)?;
        let mut numbers = memory::with_capacity(given.len())?;
        numbers.extend(given);
        Ok(Self::of(Storage::Objects(numbers)))
    }

    /// Rows that are each a string, such as a sequence or a text, for a string kernel. They have no columns.
    ///
    /// ```
    /// use mercer::{Data, Kernel};
    ///
    /// let words = Data::strings(["banana", "bandana"])?;
    /// let spectrum: Kernel = "spectrum(length=3)".parse()?;
    /// assert_eq!(spectrum.gram(&words, &words)?, ndarray::array![[6.0, 3.0], [3.0, 5.0]]);
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn strings(strings: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let strings = Strings::of(strings)?;
        Self::dense(Array2::zeros((strings.len(), 0)))?.beside(Some(strings.into()))
    }

    /// These rows with a string each. String kernels see that, and all other kernels see the numbers.
    pub fn with_strings(self, strings: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        self.beside(Some(Strings::of(strings)?.into()))
    }

    /// These rows with those `strings`, if there are any.
    pub(crate) fn beside(mut self, strings: Option<Arc<Strings>>) -> Result<Self> {
        strings.map_or(Ok(()), |strings| self.set_strings(strings)).map(|()| self)
    }

    pub(crate) fn set_strings(&mut self, strings: Arc<Strings>) -> Result<()> {
        let (rows, count) = (self.rows(), strings.len());
        ensure!(count == rows, InvalidData, "there are {rows} rows but {count} strings");
        ensure!(
            !self.is_objects(),
            InvalidData,
            "objects' numbers cannot have strings beside them"
        );
        self.2 = Some(strings);
        Ok(())
    }

    /// The string of one example, if the rows have strings.
    ///
    /// # Panics
    /// If they have, and there is no such row.
    #[inline]
    pub fn string(&self, row: usize) -> Option<&str> {
        self.2.as_ref().map(|strings| strings.get(row))
    }

    pub(crate) fn has_strings(&self) -> bool {
        self.2.is_some()
    }

    /// Sparse rows whose width is only the largest column seen, so that a model of any width takes
    /// them.
    #[doc(hidden)]
    pub fn open_ended(rows: SparseRows<'a>) -> Result<Self> {
        Self::sparse(rows, true)
    }

    pub(crate) fn sparse(rows: SparseRows<'a>, open: bool) -> Result<Self> {
        Self::of(Storage::Sparse { rows, open }).checked()
    }

    pub(crate) fn of(storage: Storage<'a>) -> Self {
        Self(storage, Provenance::default(), None)
    }

    /// Rows in which NaN is a missing cell.
    pub(crate) fn with_missing(storage: Storage<'a>) -> Result<Self> {
        let mut data = Self::of(storage);
        check_shape(data.rows(), data.columns())?;
        if let Some((row, column)) = data.first_cell(f64::is_infinite) {
            bail!(
                InvalidData,
                "row {row}, column {column} (counting from 0) is {}, not a finite number",
                data.row(row).get(column)
            );
        }
        data.1.has_missing = data.first_cell(f64::is_nan).is_some();
        Ok(data)
    }

    /// The row and column of the first value that passes a `test`.
    fn first_cell(&self, test: impl Fn(f64) -> bool) -> Option<(usize, usize)> {
        (0..self.rows()).find_map(|row| {
            let mut first = None;
            self.row(row).for_each(|column, value| first = first.or(test(value).then_some(column)));
            Some((row, first?))
        })
    }

    /// Whether a number is missing.
    pub(crate) fn has_missing(&self) -> bool {
        self.1.has_missing
    }

    pub(crate) fn source_table(&self) -> Option<&Table> {
        self.1.table.as_deref()
    }

    /// A column that lacks a number or a word, as a message calls it.
    pub(crate) fn incomplete_column(&self) -> Option<String> {
        match self.source_table() {
            Some(table) => table.incomplete_column().map(|name| format!("column `{name}`")),
            None if !self.has_missing() => None,
            None => self
                .first_cell(f64::is_nan)
                .map(|(_, column)| format!("column {column} (counting from 0)")),
        }
    }

    fn checked(self) -> Result<Self> {
        check_shape(self.rows(), self.columns())?;
        // Memory order is much quicker than row order for a column-major matrix.
        let known_finite = match &self.0 {
            Storage::F64(matrix) => matrix.fold(true, |finite, x| finite & x.is_finite()),
            Storage::F32(matrix) => matrix.fold(true, |finite, x| finite & x.is_finite()),
            Storage::Sparse { .. } | Storage::SparseF32(_) | Storage::Objects(_) => false,
        };
        if !known_finite {
            (0..self.rows()).try_for_each(|row| self.row(row).check_finite())?;
        }
        Ok(self)
    }

    /// The number of examples.
    pub fn rows(&self) -> usize {
        match &self.0 {
            Storage::F64(matrix) => matrix.nrows(),
            Storage::F32(matrix) => matrix.nrows(),
            Storage::Sparse { rows, .. } => rows.len(),
            Storage::SparseF32(rows) => rows.len(),
            Storage::Objects(numbers) => numbers.len(),
        }
    }

    /// The number of features; 0 for objects.
    pub fn columns(&self) -> usize {
        match &self.0 {
            Storage::F64(matrix) => matrix.ncols(),
            Storage::F32(matrix) => matrix.ncols(),
            Storage::Sparse { rows, .. } => rows.width(),
            Storage::SparseF32(rows) => rows.width(),
            Storage::Objects(_) => 0,
        }
    }

    /// One example.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        let values = match &self.0 {
            Storage::F64(matrix) => Values::F64(matrix.row(row)),
            Storage::F32(matrix) => Values::F32(matrix.row(row)),
            Storage::Sparse { rows, .. } => {
                let (columns, values) = rows.row(row);
                Values::Sparse(columns, values)
            }
            Storage::SparseF32(rows) => {
                let (columns, values) = rows.row(row);
                Values::SparseF32(columns, values)
            }
            Storage::Objects(numbers) => return Row::object(numbers[row]),
        };
        Row { string: self.string(row), ..Row::new(row, values) }
    }

    /// The variance of all the entries together, with a sparse matrix's zeros among them. It is 0 if
    /// there are none, and not finite if it overflows.
    ///
    /// scikit-learn's default gamma is 1 over the product of this and the number of columns.
    pub fn variance(&self) -> Result<f64> {
        let used = Statistics::of(self, &memory::collect(0..self.rows())?, None)?.columns;
        let (count, unused) = (self.columns().max(1) as f64, (self.columns() - used.len()) as f64);
        // Counting from one column's mean keeps a constant matrix's variance at exactly 0.
        let first = used.first().map_or(0.0, |column| column.mean);
        let distance = used.iter().map(|column| column.mean - first).sum::<f64>() - unused * first;
        let mean = first + distance / count;
        let squares = used.iter().map(|column| column.variance + (column.mean - mean).powi(2));
        Ok((squares.sum::<f64>() + unused * mean * mean) / count)
    }

    /// A dense copy.
    pub fn to_dense(&self) -> Result<Array2<f64>> {
        let mut matrix = memory::zeros(self.rows(), self.columns())?;
        for (row, mut dense) in matrix.outer_iter_mut().enumerate() {
            self.row(row).for_each(|column, value| dense[column] = value);
        }
        Ok(matrix)
    }

    /// The given rows, in the given order.
    pub(crate) fn pick(&self, rows: &[usize]) -> Result<Vec<Row<'_>>> {
        memory::collect(rows.iter().map(|&row| self.row(row)))
    }

    /// A copy of the given rows.
    #[doc(hidden)]
    pub fn select(&self, rows: &[usize]) -> Result<Data<'static>> {
        fn dense<T: Clone>(matrix: ArrayView2<'_, T>, rows: &[usize]) -> Result<Array2<T>> {
            let shape = (rows.len(), matrix.ncols());
            let mut values = memory::with_capacity(shape.0.saturating_mul(shape.1))?;
            for row in rows.iter().map(|&row| matrix.row(row)) {
                match row.as_slice() {
                    Some(row) => values.extend_from_slice(row),
                    None => values.extend(row.iter().cloned()),
                }
            }
            Ok(Array2::from_shape_vec(shape, values).expect("each row has every column"))
        }
        let selected = Data::of(match &self.0 {
            Storage::F64(matrix) => Storage::F64(dense(matrix.view(), rows)?.into()),
            Storage::F32(matrix) => Storage::F32(dense(matrix.view(), rows)?.into()),
            Storage::Sparse { rows: all, open } => {
                Storage::Sparse { rows: all.select(rows)?, open: *open }
            }
            Storage::SparseF32(all) => Storage::Sparse { rows: all.select(rows)?, open: false },
            Storage::Objects(numbers) => {
                Storage::Objects(memory::collect(rows.iter().map(|&row| numbers[row]))?)
            }
        });
        let selected = if self.has_missing() { Data::with_missing(selected.0)? } else { selected };
        let strings = self.2.as_ref().map(|all| Strings::of(rows.iter().map(|&row| all.get(row))));
        selected.beside(strings.transpose()?.map(Arc::new))
    }

    /// New rows of the same form, width and strings, for each of which `entries` lists the values by rising column.
    pub(crate) fn rebuilt(
        &self,
        entries: impl Fn(usize, &mut Vec<(u32, f64)>),
    ) -> Result<Data<'static>> {
        let (rows, width) = (self.rows(), self.columns());
        let longest = (0..rows).map(|row| self.row(row).entries()).max().unwrap_or(0);
        let mut listed = memory::with_capacity(2 * longest)?;
        if matches!(self.0, Storage::F64(_) | Storage::F32(_)) {
            let mut dense = memory::zeros(rows, width)?;
            for (row, mut to) in dense.outer_iter_mut().enumerate() {
                entries(row, &mut listed);
                listed.drain(..).for_each(|(column, value)| to[column as usize] = value);
            }
            return Data::dense(dense)?.beside(self.2.clone());
        }
        let mut sparse = SparseRows::new(width);
        let mut split = (memory::with_capacity(2 * longest)?, memory::with_capacity(2 * longest)?);
        for row in 0..rows {
            entries(row, &mut listed);
            split.extend(listed.drain(..));
            sparse.push(&split.0, &split.1)?;
            split.0.clear();
            split.1.clear();
        }
        Data::sparse(sparse, self.is_open_ended())?.beside(self.2.clone())
    }

    /// A copy in which each row has the `columns` of the row that is its source.
    pub(crate) fn with_columns_from(
        &self,
        columns: Range<usize>,
        sources: &[usize],
    ) -> Result<Data<'static>> {
        self.rebuilt(|row, entries| {
            let parts = [
                (row, 0..columns.start),
                (sources[row], columns.clone()),
                (row, columns.end..usize::MAX),
            ];
            for (row, span) in parts {
                self.row(row).for_each(|at, value| {
                    entries.extend(span.contains(&at).then_some((at as u32, value)))
                });
            }
        })
    }

    /// Adds copies of `rows`, which come from data of the same form and width.
    #[cfg(feature = "cli")]
    pub(crate) fn append(&mut self, rows: &[Row<'_>]) -> Result<()> {
        for row in rows {
            let is_added = match (&mut self.0, row.values) {
                (Storage::F64(matrix), Values::F64(row)) => {
                    let mut owned =
                        std::mem::replace(matrix, Array2::zeros((0, 0)).into()).into_owned();
                    let is_added = owned.push_row(row).is_ok();
                    *matrix = owned.into();
                    is_added
                }
                (Storage::Sparse { rows, .. }, Values::Sparse(columns, values)) => {
                    rows.push(columns, values).map(|()| true)?
                }
                _ => false,
            };
            ensure!(is_added, InvalidData, "the rows are not all of one form");
            if let Some(strings) = &mut self.2 {
                Arc::make_mut(strings).push(row.string.unwrap_or_default())?;
            }
        }
        Ok(())
    }

    /// The number of stored values.
    pub(crate) fn entries(&self) -> usize {
        match &self.0 {
            Storage::Sparse { rows, .. } => rows.entries(),
            Storage::SparseF32(rows) => rows.entries(),
            _ => self.rows() * self.columns(),
        }
    }

    /// About how many stored values would cost a kernel as much as these rows do.
    pub(crate) fn bulk(&self) -> usize {
        /// Comparing two strings takes about this many operations for each letter, or more.
        const LETTER: usize = 20;
        self.entries() + self.2.as_ref().map_or(0, |strings| LETTER * strings.bytes())
    }

    pub(crate) fn is_open_ended(&self) -> bool {
        matches!(self.0, Storage::Sparse { open: true, .. })
    }

    pub(crate) fn is_objects(&self) -> bool {
        matches!(self.0, Storage::Objects(_))
    }
}

/// Checks a shape against the limits.
pub fn check_shape(rows: usize, columns: usize) -> Result<()> {
    ensure!(rows <= MAX_ROWS, Limit, "{rows} rows are too many; the limit is {MAX_ROWS}");
    ensure!(
        columns <= MAX_COLUMNS,
        Limit,
        "{columns} columns are too many; the limit is {MAX_COLUMNS}"
    );
    Ok(())
}
