//! Data: one example a row. It comes from a dense or sparse matrix, a table, strings, or the caller's
//! own objects. A `view` borrows the caller's arrays, which must stay alive and unchanged while the
//! handle is used. A model never refers to them.
//!
//! For the kernel "precomputed", a row holds an example's kernel values with every training row.

use libc::size_t;
use safer_ffi::derive_ReprC;

use super::arguments::{Out, Owned, Text, array, create, free, give, required, texts};
use super::status::{Failure, guard, mercer_status};
use crate::base::error::ensure;
use crate::base::limits::MAX_CLASSES;
use crate::base::memory;
use crate::data::examples::{check_target_count, check_weights};
use crate::data::matrix::check_shape;
use crate::{Data, Examples};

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
