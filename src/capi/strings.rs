//! Strings, for the kernels "spectrum", "mismatch", "subsequence" and "weighted_degree".
//!
//! A row may have one string, beside its numbers or in place of them. String kernels see the string and
//! all others see the numbers, so "normalized(spectrum) + rbf" uses both. The string is not counted among
//! the columns. A model holds its support vectors' strings.

use libc::{c_char, size_t};

use super::arguments::{Out, Owned, Text, array, create, give, required, text};
use super::buffer::OutBuffer;
use super::data::mercer_data;
use super::fit::mercer_model;
use super::kernel::mercer_kernel;
use super::status::{CallResult, guard, mercer_status};
use super::table::mercer_table;
use crate::Data;
use crate::data::matrix::check_shape;
use crate::data::strings::Strings;

/// Rows that are each a string, and have no columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_from_strings(
    strings: *const Text,
    count: size_t,
    out: Out<Owned<mercer_data>>,
) -> mercer_status {
    // SAFETY: the caller has `count` strings.
    create(out, || Ok(Data::strings(unsafe { copied("strings", strings, count) }?.iter())?.into()))
}

/// Gives each row a string beside its numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_data_set_strings(
    data: Option<&mut mercer_data>,
    strings: *const Text,
    count: size_t,
) -> mercer_status {
    guard(|| {
        let data = &mut required("data", data)?.data;
        // SAFETY: the caller has `count` strings.
        Ok(data.set_strings(unsafe { copied("strings", strings, count) }?.into())?)
    })
}

/// Adds a column of strings, of which a table may have one. Unlike words, they are kept exactly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_table_add_strings(
    table: Option<&mut mercer_table>,
    name: Text,
    cells: *const Text,
    count: size_t,
) -> mercer_status {
    guard(|| {
        let (table, name) = (&mut required("table", table)?.table, text("name", name)?);
        // SAFETY: the caller has `count` cells.
        Ok(table.add_strings(name, unsafe { copied("cells", cells, count) }?)?)
    })
}

/// Whether some part of the kernel compares strings.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_takes_strings(
    kernel: Option<&mercer_kernel>,
    out: Out<bool>,
) -> mercer_status {
    give(out, || Ok(required("kernel", kernel)?.kernel.takes_strings()))
}

/// Lists the support vectors' strings, if the rows had any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_support_strings(
    model: Option<&mercer_model>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let vectors = required("model", model)?.model.support_vectors();
        out.write_texts((0..vectors.rows()).filter_map(|row| vectors.string(row)))
    })
}

/// The name of the table's column that the model's strings came from, or an empty list if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_string_column(
    model: Option<&mercer_model>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(required("model", model)?.model.string_column()))
}

/// The model with a name for its strings, by which it finds them in a table. Any columns must have names.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_with_string_column(
    model: Option<&mercer_model>,
    name: Text,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    create(out, || {
        Ok(required("model", model)?.model.with_string_column(text("name", name)?)?.into())
    })
}

/// # Safety
/// Unless `first` is NULL, the caller has `count` strings there.
unsafe fn copied(name: &str, first: *const Text, count: usize) -> CallResult<Strings> {
    check_shape(count, 0)?;
    let mut strings = Strings::default();
    // SAFETY: the caller's promise.
    for (at, &string) in unsafe { array(name, first, count) }?.iter().enumerate() {
        strings.push(text(name, string).or_else(|_| text(&format!("{name}[{at}]"), string))?)?;
    }
    Ok(strings)
}
