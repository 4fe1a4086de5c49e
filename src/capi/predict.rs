//! Prediction. Classes are in the order of their labels.

use libc::{c_void, size_t};
use safer_ffi::derive_ReprC;

use super::arguments::{self, Out, Owned, Text, array, create, free, give, required, text};
use super::buffer::OutBuffer;
use super::data::mercer_data;
use super::fit::{mercer_model, mercer_progress_fn, observer};
use super::status::{CallResult, Failure, guard, mercer_status};
use crate::{Output, Predictor, Row};

/// What to compute for each row.
pub type mercer_output = i32;

/// The class's label, the regression's value, the density, or for "one-class" 1 (ordinary) or -1 (novel).
/// A model of several targets has one for each, and so it has of scores.
pub const MERCER_OUTPUT_LABELS: mercer_output = 0;
/// One score, positive for the second of two classes. With more classes, a score for each.
pub const MERCER_OUTPUT_SCORES: mercer_output = 1;
/// One-vs-one's scores for the pairs (0, 1), (0, 2), ..., each positive for its second class.
pub const MERCER_OUTPUT_PAIR_SCORES: mercer_output = 2;
/// A probability for each class, from a model that was fitted with the option "calibration".
pub const MERCER_OUTPUT_PROBABILITIES: mercer_output = 3;
/// The coordinate along each component of "kernel-pca" or "kernel-lda".
pub const MERCER_OUTPUT_PROJECTIONS: mercer_output = 4;
/// The density, from the machine "density", in the units of the data as it was given.
pub const MERCER_OUTPUT_DENSITIES: mercer_output = 5;
/// Its natural logarithm, which stays finite where the density underflows.
pub const MERCER_OUTPUT_LOG_DENSITIES: mercer_output = 6;
/// For each target, the two ends of the prediction interval, from a regression with the option "interval".
pub const MERCER_OUTPUT_INTERVALS: mercer_output = 7;

/// Scores single rows for one thread, on the processor, exactly as a batch there would. With a built-in kernel it takes
/// no lock, starts no thread, and allocates nothing unless a row is too near a tie, or too far out, for
/// doubles. If the model has the option "impute", NaN is a missing cell.
#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_predictor {
    predictor: Predictor,
}

/// Writes each row's label, using every core.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_predict(
    model: Option<&mercer_model>,
    data: Option<&mercer_data>,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    let user = std::ptr::null_mut();
    // SAFETY: `out` has room for `capacity` items.
    unsafe {
        mercer_model_evaluate(model, data, MERCER_OUTPUT_LABELS, 0, None, user, out, capacity)
    }
}

/// How many numbers a row has in this output. The model may have no such output.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_width(
    model: Option<&mercer_model>,
    output: mercer_output,
    out: Out<size_t>,
) -> mercer_status {
    give(out, || Ok(required("model", model)?.model.width(parse(output)?)?))
}

/// Writes each row's output, using at most `threads`, or every core if that is 0. It reports to
/// `progress`, unless that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_evaluate(
    model: Option<&mercer_model>,
    data: Option<&mercer_data>,
    output: mercer_output,
    threads: size_t,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: there is one output, and the caller vouches for the rest.
    unsafe {
        mercer_model_evaluate_several(
            model,
            data,
            &raw const output,
            1,
            threads,
            progress,
            user,
            out,
            capacity,
        )
    }
}

/// The same for `count` outputs at the cost of one. Each row of `out` has them side by side.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_evaluate_several(
    model: Option<&mercer_model>,
    data: Option<&mercer_data>,
    outputs: *const mercer_output,
    count: size_t,
    threads: size_t,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, None) };
    // SAFETY: the caller gave the two together, for this call.
    let mut observer = unsafe { observer(progress, user) };
    guard(|| {
        let (model, data) = (&required("model", model)?.model, &required("data", data)?.data);
        let threads = arguments::threads(threads)?;
        // SAFETY: the caller has `count` outputs.
        let outputs = unsafe { array("outputs", outputs, count) }?;
        if outputs.is_empty() {
            return Err(Failure::argument("`count` is 0 but must be at least 1".to_owned()));
        }
        let outputs =
            outputs.iter().map(|&output| parse(output)).collect::<CallResult<Vec<_>>>()?;
        let width = outputs.iter().map(|&output| model.width(output)).sum::<Result<usize, _>>()?;
        out.fill(data.rows().saturating_mul(width), |out| {
            Ok(model.evaluate_several(data, &outputs, threads, Some(&mut observer), out)?)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_predictor_new(
    model: Option<&mercer_model>,
    out: Out<Owned<mercer_predictor>>,
) -> mercer_status {
    create(out, || Ok(mercer_predictor { predictor: required("model", model)?.model.predictor()? }))
}

/// Writes the output for one row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_predictor_dense_f64(
    predictor: Option<&mut mercer_predictor>,
    x: *const f64,
    columns: size_t,
    output: mercer_output,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, None) };
    // SAFETY: the caller's row has `columns` values.
    guard(|| evaluate(predictor, Row::dense(unsafe { array("x", x, columns) }?), output, out))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_predictor_dense_f32(
    predictor: Option<&mut mercer_predictor>,
    x: *const f32,
    columns: size_t,
    output: mercer_output,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, None) };
    // SAFETY: the caller's row has `columns` values.
    guard(|| evaluate(predictor, Row::dense_f32(unsafe { array("x", x, columns) }?), output, out))
}

/// The same for a row that is 0 but in the columns `indices`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_predictor_sparse(
    predictor: Option<&mut mercer_predictor>,
    indices: *const u32,
    values: *const f64,
    entries: size_t,
    output: mercer_output,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, None) };
    guard(|| {
        // SAFETY: both of the caller's arrays have `entries` items.
        let row = unsafe {
            Row::sparse(array("indices", indices, entries)?, array("values", values, entries)?)
        };
        evaluate(predictor, row, output, out)
    })
}

/// The same for the caller's object of this number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_predictor_object(
    predictor: Option<&mut mercer_predictor>,
    number: size_t,
    output: mercer_output,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, None) };
    guard(|| evaluate(predictor, Row::object(number), output, out))
}

/// The same for a row that has a string, beside a value for each of any `columns`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_predictor_string(
    predictor: Option<&mut mercer_predictor>,
    string: Text,
    x: *const f64,
    columns: size_t,
    output: mercer_output,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, None) };
    guard(|| {
        // SAFETY: the caller's row has `columns` values.
        let row = Row::dense(unsafe { array("x", x, columns) }?);
        evaluate(predictor, row.with_string(text("string", string)?), output, out)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_predictor_free(predictor: Owned<mercer_predictor>) {
    free(predictor);
}

fn evaluate(
    predictor: Option<&mut mercer_predictor>,
    row: Row<'_>,
    output: mercer_output,
    out: OutBuffer<'_, f64>,
) -> CallResult {
    let predictor = &mut required("predictor", predictor)?.predictor;
    let output = parse(output)?;
    out.fill(predictor.model().width(output)?, |out| Ok(predictor.evaluate(row, output, out)?))
}

pub(super) fn parse(output: mercer_output) -> CallResult<Output> {
    match output {
        MERCER_OUTPUT_LABELS => Ok(Output::Labels),
        MERCER_OUTPUT_SCORES => Ok(Output::Scores),
        MERCER_OUTPUT_PAIR_SCORES => Ok(Output::PairScores),
        MERCER_OUTPUT_PROBABILITIES => Ok(Output::Probabilities),
        MERCER_OUTPUT_PROJECTIONS => Ok(Output::Projections),
        MERCER_OUTPUT_DENSITIES => Ok(Output::Densities),
        MERCER_OUTPUT_LOG_DENSITIES => Ok(Output::LogDensities),
        MERCER_OUTPUT_INTERVALS => Ok(Output::Intervals),
        _ => {
            Err(Failure::argument(format!("the output {output} is not a MERCER_OUTPUT_ constant")))
        }
    }
}
