//! Data: one example a row. A `view` borrows the caller's arrays, which must stay alive and unchanged
//! while the handle is used. A model never refers to them.
//!
//! For the kernel "precomputed", a row holds an example's kernel values with every training row.

use std::fmt;

use libc::{ptrdiff_t, size_t};
use ndarray::{ArrayView2, Axis, ShapeBuilder};
use safer_ffi::derive_ReprC;

use super::arguments::{
    Out, Owned, Text, array, check_pointer, create, free, give, required, texts,
};
use super::status::{CallResult, Failure, guard, mercer_status};
use crate::base::error::ensure;
use crate::base::limits::MAX_CLASSES;
use crate::base::memory;
use crate::data::examples::{check_target_count, check_weights};
use crate::data::matrix::check_shape;
use crate::{Data, Examples, SparseIndex};

/// Rows, and for training their weights, groups and class names.
#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_data {
    pub(super) data: Data<'static>,
    weights: Option<Vec<f64>>,
    groups: Option<Vec<i64>>,
    class_names: Option<Vec<String>>,
    target_names: Option<Vec<String>>,
}

/// Views the matrix whose entry (i, j) is `x[i * row_stride + j * column_stride]`. The strides are
/// (columns, 1) in C order and (1, rows) in R, Julia or Fortran order, and may be negative.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_dense_f64(
    x: *const f64,
    rows: size_t,
    columns: size_t,
    row_stride: ptrdiff_t,
    column_stride: ptrdiff_t,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    create(out, || {
        // SAFETY: the caller keeps these entries alive and unchanged while it uses the handle.
        let matrix = unsafe { strided(x, [rows, columns], [row_stride, column_stride]) }?;
        Ok(Data::dense(matrix)?.into())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_dense_f32(
    x: *const f32,
    rows: size_t,
    columns: size_t,
    row_stride: ptrdiff_t,
    column_stride: ptrdiff_t,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    create(out, || {
        // SAFETY: the caller keeps these entries alive and unchanged while it uses the handle.
        let matrix = unsafe { strided(x, [rows, columns], [row_stride, column_stride]) }?;
        Ok(Data::dense_f32(matrix)?.into())
    })
}

/// As `mercer_data_view_dense_f64`, but NaN is a missing cell. A fit to such rows needs the option "impute", and
/// so does a model that is to predict them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_view_dense_f64_with_missing(
    x: *const f64,
    rows: size_t,
    columns: size_t,
    row_stride: ptrdiff_t,
    column_stride: ptrdiff_t,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    create(out, || {
        // SAFETY: the caller keeps these entries alive and unchanged while it uses the handle.
        let matrix = unsafe { strided(x, [rows, columns], [row_stride, column_stride]) }?;
        Ok(Data::dense_with_missing(matrix)?.into())
    })
}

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

/// The caller's own objects, numbered from `first`, for a kernel over objects. That kernel sees only
/// numbers, in training and in prediction alike, so give new objects new numbers.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_data_object_range(
    first: size_t,
    count: size_t,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    create(out, || match first.checked_add(count) {
        Some(end) => Ok(Data::objects(first..end)?.into()),
        None => Err(Failure::argument(format!("{count} numbers from {first} on overflow"))),
    })
}

/// The caller's own objects with these numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_object_list(
    numbers: *const size_t,
    count: size_t,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    create(out, || {
        check_shape(count, 0)?;
        // SAFETY: the caller has `count` numbers.
        let numbers = unsafe { array("numbers", numbers, count) }?;
        Ok(Data::objects(numbers.iter().copied())?.into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_data_rows(data: Option<&mercer_data>, out: Out<size_t>) -> mercer_status {
    give(out, || Ok(required("data", data)?.data.rows()))
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_data_columns(
    data: Option<&mercer_data>,
    out: Out<size_t>,
) -> mercer_status {
    give(out, || Ok(required("data", data)?.data.columns()))
}

/// The variance of all the entries together, with a sparse matrix's zeros among them and without
/// weights. scikit-learn's default gamma is 1 over the product of this and the number of columns.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_data_variance(data: Option<&mercer_data>, out: Out<f64>) -> mercer_status {
    give(out, || Ok(required("data", data)?.data.variance()?))
}

/// Gives each row a weight: w equals w copies of the row, and 0 equals leaving it out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_set_weights(
    data: Option<&mut mercer_data>,
    weights: *const f64,
    count: size_t,
) -> mercer_status {
    guard(|| {
        let data = required("data", data)?;
        // SAFETY: the caller has `count` weights.
        let weights = unsafe { array("weights", weights, count) }?;
        check_weights(weights, data.data.rows())?;
        data.weights = Some(memory::copied(weights)?);
        Ok(())
    })
}

/// Gives each row a group, such as a patient. Rows of one group always share a fold, so a fit that
/// makes no folds refuses them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_set_groups(
    data: Option<&mut mercer_data>,
    groups: *const i64,
    count: size_t,
) -> mercer_status {
    guard(|| {
        let data = required("data", data)?;
        // SAFETY: the caller has `count` groups.
        let groups = unsafe { array("groups", groups, count) }?;
        Examples::unlabelled(&data.data).groups(groups).check()?;
        data.groups = Some(memory::copied(groups)?);
        Ok(())
    })
}

/// Names the classes, for the model to keep. Each label is then a position in `names`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_set_class_names(
    data: Option<&mut mercer_data>,
    names: *const Text,
    count: size_t,
) -> mercer_status {
    guard(|| {
        let data = required("data", data)?;
        check_class_count(count)?;
        // SAFETY: the caller has `count` names.
        data.class_names = Some(unsafe { texts("names", names, count) }?);
        Ok(())
    })
}

/// Gives each row a label for each of these `names`, so that the labels of a call are a matrix of rows by
/// targets. A regression then predicts several numbers. A classifier's labels must all be of the same two
/// classes, such as 0 and 1, and it decides each target on its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_set_target_names(
    data: Option<&mut mercer_data>,
    names: *const Text,
    count: size_t,
) -> mercer_status {
    guard(|| {
        let data = required("data", data)?;
        check_target_count(count)?;
        // SAFETY: the caller has `count` names.
        data.target_names = Some(unsafe { texts("names", names, count) }?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_data_free(data: Owned<mercer_data>) {
    free(data);
}

impl From<Data<'static>> for mercer_data {
    fn from(data: Data<'static>) -> Self {
        Self { data, weights: None, groups: None, class_names: None, target_names: None }
    }
}

impl mercer_data {
    pub(super) fn examples<'a>(&'a self, labels: Option<&'a [f64]>) -> Examples<'a> {
        Examples {
            data: &self.data,
            labels,
            weights: self.weights.as_deref(),
            groups: self.groups.as_deref(),
            class_names: self.class_names.as_deref(),
            target_names: self.target_names.as_deref(),
            rows: self.data.rows(),
        }
    }
}

fn check_class_count(count: usize) -> crate::Result<()> {
    ensure!(
        count <= MAX_CLASSES,
        Limit,
        "{count} classes are too many; the limit is {MAX_CLASSES}"
    );
    Ok(())
}

/// # Safety
/// Unless `x` is NULL, every entry that the shape and strides reach stays alive and unchanged.
unsafe fn strided<T>(
    x: *const T,
    shape: [usize; 2],
    strides: [isize; 2],
) -> CallResult<ArrayView2<'static, T>> {
    let ([rows, columns], [row_stride, column_stride]) = (shape, strides);
    check_shape(rows, columns)?;
    let impossible = || {
        Failure::argument(format!(
            "a {rows} by {columns} matrix cannot have the strides {row_stride} and {column_stride}"
        ))
    };
    if rows == 0 || columns == 0 {
        return ArrayView2::from_shape(shape, &[]).map_err(|_| impossible());
    }
    // ndarray starts from the lowest address, and is then told which axes run backwards. The stride
    // of an axis of one entry means nothing.
    let steps = [0, 1].map(|axis| if shape[axis] == 1 { 1 } else { strides[axis].unsigned_abs() });
    let reach = |axis: usize| (shape[axis] - 1) as u128 * steps[axis] as u128;
    let backwards = (0..2).filter(|&axis| strides[axis] < 0);
    let span = usize::try_from(reach(0) + reach(1) + 1).map_err(|_| impossible())?;
    let before = backwards.clone().map(reach).sum::<u128>() as usize;
    check_pointer("x", x, 1)?;
    let lowest = x.wrapping_sub(before);
    if steps.contains(&0)
        || lowest > x
        || check_pointer("x", lowest, span).is_err()
        || rows.checked_mul(columns).is_none_or(|entries| entries > isize::MAX as usize)
    {
        return Err(impossible());
    }
    // SAFETY: the span and the number of entries fit in `isize`, and the rest is the caller's promise.
    let mut matrix = unsafe { ArrayView2::from_shape_ptr(shape.strides(steps), lowest) };
    backwards.for_each(|axis| matrix.invert_axis(Axis(axis)));
    Ok(matrix)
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
            // SAFETY: the caller's promise, and `FromOne` is transparent.
            1 => unsafe { self.view_as::<FromOne<I>>(major) },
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
struct FromOne<I>(I);

impl<I: Copy + Into<i64>> SparseIndex for FromOne<I> {}

impl<I: Into<i64>> TryFrom<FromOne<I>> for usize {
    type Error = std::num::TryFromIntError;

    fn try_from(index: FromOne<I>) -> Result<Self, Self::Error> {
        index.0.into().saturating_sub(1).try_into()
    }
}

impl<I: Copy + Into<i64>> fmt::Display for FromOne<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.into().saturating_sub(1).fmt(f)
    }
}
