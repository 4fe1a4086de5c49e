//! Views of sparse matrices.

use std::fmt;

use libc::size_t;

use super::arguments::{Out, Owned, array, create};
use super::data::mercer_data;
use super::status::{CallResult, Failure, mercer_status};
use crate::data::matrix::check_shape;
use crate::{Data, SparseIndex};

/// Views compressed sparse rows: `rows + 1` offsets into `entries` column indices and values, in any
/// order within a row. Offsets and indices count from `base`, which is 0 or 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_csr_i32(
    offsets: *const i32,
    indices: *const i32,
    values: *const f64,
    rows: size_t,
    columns: size_t,
    entries: size_t,
    base: i32,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    let arrays = Compressed { offsets, indices, values, rows, columns, entries };
    // SAFETY: the arrays have these sizes, and outlive the use of the handle.
    create(out, || unsafe { arrays.view(Major::Rows, base) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_csr_i64(
    offsets: *const i64,
    indices: *const i64,
    values: *const f64,
    rows: size_t,
    columns: size_t,
    entries: size_t,
    base: i32,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    let arrays = Compressed { offsets, indices, values, rows, columns, entries };
    // SAFETY: the arrays have these sizes, and outlive the use of the handle.
    create(out, || unsafe { arrays.view(Major::Rows, base) })
}

/// Views compressed sparse columns: `columns + 1` offsets into `entries` row indices and values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_csc_i32(
    offsets: *const i32,
    indices: *const i32,
    values: *const f64,
    rows: size_t,
    columns: size_t,
    entries: size_t,
    base: i32,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    let arrays = Compressed { offsets, indices, values, rows, columns, entries };
    // SAFETY: the arrays have these sizes, and outlive the use of the handle.
    create(out, || unsafe { arrays.view(Major::Columns, base) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_csc_i64(
    offsets: *const i64,
    indices: *const i64,
    values: *const f64,
    rows: size_t,
    columns: size_t,
    entries: size_t,
    base: i32,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    let arrays = Compressed { offsets, indices, values, rows, columns, entries };
    // SAFETY: the arrays have these sizes, and outlive the use of the handle.
    create(out, || unsafe { arrays.view(Major::Columns, base) })
}

/// The same four, for values in single precision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_csr_i32_f32(
    offsets: *const i32,
    indices: *const i32,
    values: *const f32,
    rows: size_t,
    columns: size_t,
    entries: size_t,
    base: i32,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    let arrays = Compressed { offsets, indices, values, rows, columns, entries };
    // SAFETY: the arrays have these sizes, and outlive the use of the handle.
    create(out, || unsafe { arrays.view(Major::Rows, base) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_csr_i64_f32(
    offsets: *const i64,
    indices: *const i64,
    values: *const f32,
    rows: size_t,
    columns: size_t,
    entries: size_t,
    base: i32,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    let arrays = Compressed { offsets, indices, values, rows, columns, entries };
    // SAFETY: the arrays have these sizes, and outlive the use of the handle.
    create(out, || unsafe { arrays.view(Major::Rows, base) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_csc_i32_f32(
    offsets: *const i32,
    indices: *const i32,
    values: *const f32,
    rows: size_t,
    columns: size_t,
    entries: size_t,
    base: i32,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    let arrays = Compressed { offsets, indices, values, rows, columns, entries };
    // SAFETY: the arrays have these sizes, and outlive the use of the handle.
    create(out, || unsafe { arrays.view(Major::Columns, base) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_csc_i64_f32(
    offsets: *const i64,
    indices: *const i64,
    values: *const f32,
    rows: size_t,
    columns: size_t,
    entries: size_t,
    base: i32,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    let arrays = Compressed { offsets, indices, values, rows, columns, entries };
    // SAFETY: the arrays have these sizes, and outlive the use of the handle.
    create(out, || unsafe { arrays.view(Major::Columns, base) })
}

/// The arguments that describe a CSR or CSC matrix.
struct Compressed<I, T> {
    offsets: *const I,
    indices: *const I,
    values: *const T,
    rows: usize,
    columns: usize,
    entries: usize,
}

#[derive(Clone, Copy)]
enum Major {
    Rows,
    Columns,
}

/// A type of a sparse matrix's values, with its constructors for CSR and CSC.
trait Value: Sized + 'static {
    fn constructors<I: SparseIndex>() -> [Constructor<I, Self>; 2];
}

type Constructor<I, T> = fn(usize, &[I], &[I], &'static [T]) -> crate::Result<Data<'static>>;

impl Value for f64 {
    fn constructors<I: SparseIndex>() -> [Constructor<I, Self>; 2] {
        [Data::csr, |rows, offsets, indices, values| Data::csc(rows, offsets, indices, values)]
    }
}

impl Value for f32 {
    fn constructors<I: SparseIndex>() -> [Constructor<I, Self>; 2] {
        [Data::csr_f32, |rows, offsets, indices, values| {
            Data::csc_f32(rows, offsets, indices, values)
        }]
    }
}

impl<I: SparseIndex + Into<i64>, T: Value> Compressed<I, T> {
    /// # Safety
    /// Each array is NULL or has its stated size, and stays alive and unchanged.
    unsafe fn view(self, major: Major, base: i32) -> CallResult<mercer_data> {
        match base {
            // SAFETY: the caller's promise.
            0 => unsafe { self.view_as::<I>(major) },
            // SAFETY: the caller's promise, and `OneBased` is transparent.
            1 => unsafe { self.view_as::<OneBased<I>>(major) },
            _ => Err(Failure::argument(format!("`base` is {base} but must be 0 or 1"))),
        }
    }

    /// # Safety
    /// As for `view`, and `J` has the layout of `I`.
    unsafe fn view_as<J: SparseIndex>(self, major: Major) -> CallResult<mercer_data> {
        check_shape(self.rows, self.columns)?;
        let lines = match major {
            Major::Rows => self.rows,
            Major::Columns => self.columns,
        };
        // SAFETY: the caller's promise.
        let (offsets, indices, values) = unsafe {
            (
                array::<J>("offsets", self.offsets.cast(), lines + 1)?,
                array::<J>("indices", self.indices.cast(), self.entries)?,
                array("values", self.values, self.entries)?,
            )
        };
        let [csr, csc] = T::constructors();
        let data = match major {
            Major::Rows => csr(self.columns, offsets, indices, values),
            Major::Columns => csc(self.rows, offsets, indices, values),
        };
        Ok(data?.into())
    }
}

/// An index that counts from 1, but reads and prints as one that counts from 0.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct OneBased<I>(I);

impl<I: Copy + Into<i64>> SparseIndex for OneBased<I> {}

impl<I: Into<i64>> TryFrom<OneBased<I>> for usize {
    type Error = std::num::TryFromIntError;

    fn try_from(index: OneBased<I>) -> Result<Self, Self::Error> {
        index.0.into().saturating_sub(1).try_into()
    }
}

impl<I: Copy + Into<i64>> fmt::Display for OneBased<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.into().saturating_sub(1).fmt(f)
    }
}
