//! Views of dense matrices.

use libc::{ptrdiff_t, size_t};
use ndarray::{ArrayView2, Axis, ShapeBuilder};

use super::arguments::{Out, Owned, check_pointer, create};
use super::data::mercer_data;
use super::status::{CallResult, Failure, mercer_status};
use crate::Data;
use crate::data::matrix::check_shape;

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
