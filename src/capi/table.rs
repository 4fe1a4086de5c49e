//! Tables: named columns of numbers and words, in which cells may be missing.
//!
//! A model that is fitted to a table keeps its names and levels. It finds them in any table that it is to
//! score, whatever the order of the columns, and whichever language trained it.

use libc::{c_char, size_t};
use safer_ffi::derive_ReprC;

use super::arguments::{Out, Owned, Text, array, create, free, matrix, required, text, texts};
use super::buffer::OutBuffer;
use super::data::mercer_data;
use super::fit::mercer_model;
use super::status::{Failure, guard, mercer_status};
use crate::base::memory;
use crate::{Data, Table};

/// Columns on their way to `mercer_data_from_table`.
#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_table {
    pub(super) table: Table,
}

/// A table with no columns yet.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_table_new(out: Out<Owned<mercer_table>>) -> mercer_status {
    create(out, || Ok(mercer_table { table: Table::default() }))
}

/// Adds a column of numbers, in which NaN is a missing cell.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_table_add_numbers(
    table: Option<&mut mercer_table>,
    name: Text,
    cells: *const f64,
    count: size_t,
) -> mercer_status {
    guard(|| {
        let (table, name) = (&mut required("table", table)?.table, text("name", name)?);
        // SAFETY: the caller has `count` cells.
        Ok(table.add_numbers(name, unsafe { array("cells", cells, count) }?.iter().copied())?)
    })
}

/// Adds a categorical column, in which NULL or "" is a missing cell.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_table_add_categories(
    table: Option<&mut mercer_table>,
    name: Text,
    cells: *const Text,
    count: size_t,
) -> mercer_status {
    guard(|| {
        let (table, name) = (&mut required("table", table)?.table, text("name", name)?);
        // SAFETY: the caller has `count` cells.
        let cells = unsafe { array("cells", cells, count) }?;
        let words = cells.iter().map(|&cell| cell.map_or(Ok(""), |_| text("cells", cell)));
        Ok(table.add_categories(name, memory::try_collect(words)?)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_table_free(table: Owned<mercer_table>) {
    free(table);
}

/// The table's rows, to fit to or to predict. To fit to missing cells, set the option "impute".
#[unsafe(no_mangle)]
pub extern "C" fn mercer_data_from_table(
    table: Option<&mercer_table>,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    create(out, || Ok(Data::table(required("table", table)?.table.clone())?.into()))
}

/// Lists the names of the table's columns that the model learnt from, if they had any. Unlike
/// `mercer_model_column_names`, this has a text column once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_feature_names(
    model: Option<&mercer_model>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(required("model", model)?.model.feature_names().unwrap_or_default()))
}

/// Lists the levels of the feature at this position. A number has none, and "" stands for a missing word.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_feature_levels(
    model: Option<&mercer_model>,
    feature: size_t,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let model = &required("model", model)?.model;
        match model.features() {
            count if feature < count => out.write_texts(model.feature_levels(feature)),
            count => {
                Err(Failure::argument(format!("`feature` is {feature}, but the model has {count}")))
            }
        }
    })
}

/// What a missing number in each column becomes, or nothing unless the option "impute" was set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_imputed_values(
    model: Option<&mercer_model>,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| match required("model", model)?.model.imputed_values() {
        Some(values) => out.write(values),
        None => out.copy(&[]),
    })
}

/// For a caller that expands text columns itself: the model, knowing that so many of its named `columns`
/// from the `first` on stand for the text column `name`. `coding` has a row for each of the `count` levels,
/// with the values that the level gives those columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_with_levels(
    model: Option<&mercer_model>,
    first: size_t,
    columns: size_t,
    name: Text,
    levels: *const Text,
    count: size_t,
    coding: *const f64,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    create(out, || {
        let (model, name) = (&required("model", model)?.model, text("name", name)?);
        // SAFETY: the caller has `count` levels, and so many rows of `columns`.
        let (levels, coding) =
            unsafe { (texts("levels", levels, count)?, matrix("coding", coding, count, columns)?) };
        Ok(model.with_levels(first, name, &levels, coding)?.into())
    })
}
