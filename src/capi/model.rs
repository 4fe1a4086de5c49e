//! Saving a model, and reading its parts. A model is one or more functions
//! f(x) = sum_i coefficient_i k(support vector i, x) + offset: one in all, one a class, or one a pair.

use libc::{c_char, size_t};

use super::arguments::{self, Out, Owned, Text, array, create, give, required, text, texts};
use super::buffer::OutBuffer;
use super::fit::mercer_model;
use super::kernel::mercer_kernel;
use super::status::{Failure, guard, mercer_status};
use crate::Model;
use crate::base::memory;
use crate::base::options::OptionSpec;

/// Writes the model's file. If that fails, an earlier file stays whole.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_save(model: Option<&mercer_model>, path: Text) -> mercer_status {
    guard(|| Ok(required("model", model)?.model.save(arguments::path(path)?)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_load(path: Text, out: Out<Owned<mercer_model>>) -> mercer_status {
    create(out, || Ok(Model::load(arguments::path(path)?)?.into()))
}

/// The bytes of the model's file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_to_bytes(
    model: Option<&mercer_model>,
    out: *mut u8,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let contents = required("model", model)?.model.contents()?;
        out.fill(contents.size(), |out| Ok(contents.write(out)?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_from_bytes(
    bytes: *const u8,
    count: size_t,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    // SAFETY: the caller has `count` bytes.
    create(out, || Ok(Model::from_bytes(unsafe { array("bytes", bytes, count) }?)?.into()))
}

/// Whether the model was loaded without its kernel's callbacks, and so cannot predict yet.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_needs_kernel(
    model: Option<&mercer_model>,
    out: Out<bool>,
) -> mercer_status {
    give(out, || Ok(required("model", model)?.model.needs_kernel()))
}

/// The model with its callbacks back. Build `kernel` as it was built for the fit. The callbacks are
/// called on a few support vectors, and refused unless they give the values that they gave then.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_with_kernel(
    model: Option<&mercer_model>,
    kernel: Option<&mercer_kernel>,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    create(out, || {
        Ok(required("model", model)?.model.with_kernel(&required("kernel", kernel)?.kernel)?.into())
    })
}

/// The model's kernel, with every parameter filled in.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_kernel(
    model: Option<&mercer_model>,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || Ok(required("model", model)?.model.kernel().clone().into()))
}

/// The machine's name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_machine(
    model: Option<&mercer_model>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts([required("model", model)?.model.machine().name()]))
}

/// Lists the options that were set for the fit: a name, its value, the next name, and so on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_options(
    model: Option<&mercer_model>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(required("model", model)?.model.options().flat_map(<[&str; 2]>::from)))
}

/// An option's value in the fit or else its default, or an empty list if it has neither.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_option(
    model: Option<&mercer_model>,
    name: Text,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let option = OptionSpec::find(text("name", name)?)?;
        out.write_texts(required("model", model)?.model.option(option.name))
    })
}

/// The model with another value of "positive-class", "threshold", "score-threshold", "interval" or "device". Those need
/// no new fit. Either threshold replaces the other, and a new positive class changes no label.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_with_option(
    model: Option<&mercer_model>,
    name: Text,
    value: Text,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    create(out, || {
        Ok(required("model", model)?
            .model
            .with_option(text("name", name)?, text("value", value)?)?
            .into())
    })
}

/// The training data's columns.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_columns(
    model: Option<&mercer_model>,
    out: Out<size_t>,
) -> mercer_status {
    give(out, || Ok(required("model", model)?.model.columns()))
}

/// Lists the columns' names, if it has any. A table's text column is one for each level, as name=level.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_column_names(
    model: Option<&mercer_model>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(required("model", model)?.model.column_names().unwrap_or_default()))
}

/// The model with a name for each column, by which the command line and R find them in a table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_with_column_names(
    model: Option<&mercer_model>,
    names: *const Text,
    count: size_t,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    create(out, || {
        let model = &required("model", model)?.model;
        // SAFETY: the caller has `count` names.
        Ok(model.with_column_names(&unsafe { texts("names", names, count) }?)?.into())
    })
}

/// How each column is scaled: the kernel sees (x - centre) * factor. Each of the two buffers has room
/// for `capacity` items.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_scaling(
    model: Option<&mercer_model>,
    centres: *mut f64,
    factors: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: each has room for `capacity` items.
    let (centres, factors) = unsafe {
        (
            OutBuffer::new(centres, capacity, None).named("centres"),
            OutBuffer::new(factors, capacity, None).named("factors"),
        )
    };
    guard(|| {
        let model = &required("model", model)?.model;
        centres.write(model.scaling().map(|(centre, _)| centre))?;
        factors.write(model.scaling().map(|(_, factor)| factor))
    })
}

/// The training data's rows.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_training_rows(
    model: Option<&mercer_model>,
    out: Out<size_t>,
) -> mercer_status {
    give(out, || Ok(required("model", model)?.model.training_rows()))
}

/// The classes' labels, rising. Only a classifier has any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_classes(
    model: Option<&mercer_model>,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.copy(required("model", model)?.model.classes()))
}

/// Lists the names of those classes, if they were given names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_class_names(
    model: Option<&mercer_model>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(required("model", model)?.model.class_names().unwrap_or_default()))
}

/// Lists the targets' names, if each training row had several labels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_target_names(
    model: Option<&mercer_model>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(required("model", model)?.model.target_names().unwrap_or_default()))
}

/// Each support vector's training row. For one-vs-one they are grouped by class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_support_indices(
    model: Option<&mercer_model>,
    out: *mut size_t,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.copy(required("model", model)?.model.support_indices()))
}

/// The number of support vectors in each class, or nothing unless they are grouped by class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_support_counts(
    model: Option<&mercer_model>,
    out: *mut size_t,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write(required("model", model)?.model.support_counts().unwrap_or_default()))
}

/// The support vectors as a dense matrix, unscaled. For a precomputed kernel they have no columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_support_vectors(
    model: Option<&mercer_model>,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let vectors = required("model", model)?.model.support_vectors();
        let (rows, columns) = (vectors.rows(), vectors.columns());
        out.fill(rows.saturating_mul(columns), |out| {
            for row in 0..rows {
                vectors.row(row).for_each(|column, value| out[row * columns + column] = value);
            }
            Ok(())
        })
    })
}

/// One support vector's values that are not 0. `indices`, which is as long as `out`, gets their
/// columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_support_vector_sparse(
    model: Option<&mercer_model>,
    position: size_t,
    indices: *mut u32,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    // SAFETY: so has `indices`.
    let columns_out = unsafe { OutBuffer::new(indices, capacity, None) }.named("indices");
    guard(|| {
        let vectors = required("model", model)?.model.support_vectors();
        if position >= vectors.rows() {
            let count = vectors.rows();
            let message =
                format!("`position` is {position}, but there are {count} support vectors");
            return Err(Failure::argument(message));
        }
        let (row, mut count) = (vectors.row(position), 0);
        row.for_each(|_, value| count += usize::from(value != 0.0));
        let (mut columns, mut values) =
            (memory::with_capacity(count)?, memory::with_capacity(count)?);
        row.for_each(|column, value| {
            if value != 0.0 {
                columns.push(column as u32);
                values.push(value);
            }
        });
        out.fill(values.len(), |out| {
            out.copy_from_slice(&values);
            columns_out.write(columns)
        })
    })
}

/// The numbers of the caller's objects that are support vectors, or nothing if the data was rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_support_objects(
    model: Option<&mercer_model>,
    out: *mut size_t,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let vectors = required("model", model)?.model.support_vectors();
        let count = if vectors.is_objects() { vectors.rows() } else { 0 };
        out.write((0..count).map(|position| vectors.row(position).id))
    })
}

/// A row for each support vector, and a column for each function. One-vs-one has instead a column
/// for each class but the support vector's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_coefficients(
    model: Option<&mercer_model>,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write(required("model", model)?.model.coefficients().iter().copied()))
}

/// Each function's offset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_offsets(
    model: Option<&mercer_model>,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.copy(required("model", model)?.model.offsets()))
}

/// With a linear kernel each function is w.x + b, in the data's own units. These are the w, a row each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_weights(
    model: Option<&mercer_model>,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let model = &required("model", model)?.model;
        let (weights, columns) = (model.compact_weights()?, model.columns());
        out.fill(model.offsets().len().saturating_mul(columns), |out| {
            weights.spread(out);
            Ok(())
        })
    })
}

/// And these are the b.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_intercepts(
    model: Option<&mercer_model>,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.copy(required("model", model)?.model.compact_weights()?.intercepts()))
}
