//! Probabilities from anyone's scores, and how good probabilities are. To calibrate a model of
//! Mercer's, set the option "calibration" instead.
//!
//! `classes` gives each row's true class, counting from 0. `weights` may be NULL.

use libc::{c_char, size_t};
use safer_ffi::derive_ReprC;

use super::arguments::{self, Out, Owned, Text, array, create, free, give, matrix, required, text};
use super::buffer::OutBuffer;
use super::status::{CallResult, guard, mercer_status};
use crate::{Calibrator, brier_score, expected_calibration_error, log_loss};

/// A fitted map from a row's scores to its class probabilities. It never changes.
#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_calibrator {
    calibrator: Calibrator,
}

/// Fits "platt", "temperature" or "isotonic" to the scores of rows that the scorer was not trained on.
/// They have a column for each class, or for two classes just one, positive for the second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_calibrator_fit(
    method: Text,
    scores: *const f64,
    rows: size_t,
    columns: size_t,
    classes: *const size_t,
    weights: *const f64,
    out: Out<Owned<mercer_calibrator>>,
) -> mercer_status {
    create(out, || {
        let method = text("method", method)?.parse()?;
        // SAFETY: the caller's arrays have these sizes.
        let (scores, (classes, weights)) =
            unsafe { (matrix("scores", scores, rows, columns)?, truth(classes, weights, rows)?) };
        Ok(mercer_calibrator { calibrator: Calibrator::fit(method, scores, classes, weights)? })
    })
}

/// The number of classes.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_calibrator_classes(
    calibrator: Option<&mercer_calibrator>,
    out: Out<size_t>,
) -> mercer_status {
    give(out, || Ok(required("calibrator", calibrator)?.calibrator.classes()))
}

/// Writes each row's probability for each class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_calibrator_probabilities(
    calibrator: Option<&mercer_calibrator>,
    scores: *const f64,
    rows: size_t,
    columns: size_t,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, None) };
    guard(|| {
        // SAFETY: the caller's matrix has this shape.
        let scores = unsafe { matrix("scores", scores, rows, columns) }?;
        out.write(
            required("calibrator", calibrator)?.calibrator.probabilities(scores)?.iter().copied(),
        )
    })
}

/// Lists the reasons, if any, why the probabilities may say little.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_calibrator_warnings(
    calibrator: Option<&mercer_calibrator>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(required("calibrator", calibrator)?.calibrator.warnings()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_calibrator_to_bytes(
    calibrator: Option<&mercer_calibrator>,
    out: *mut u8,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write(required("calibrator", calibrator)?.calibrator.to_bytes()?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_calibrator_from_bytes(
    bytes: *const u8,
    count: size_t,
    out: Out<Owned<mercer_calibrator>>,
) -> mercer_status {
    create(out, || {
        // SAFETY: the caller has `count` bytes.
        let bytes = unsafe { array("bytes", bytes, count) }?;
        Ok(mercer_calibrator { calibrator: Calibrator::from_bytes(bytes)? })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_calibrator_free(calibrator: Owned<mercer_calibrator>) {
    free(calibrator);
}

/// Measures "log-loss", "brier-score" or "expected-calibration-error". Lower is better.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_probability_metric(
    metric: Text,
    probabilities: *const f64,
    rows: size_t,
    columns: size_t,
    classes: *const size_t,
    weights: *const f64,
    out: Out<f64>,
) -> mercer_status {
    give(out, || {
        let metrics: [(_, fn(_, _, _) -> _); 3] = [
            ("log-loss", log_loss),
            ("brier-score", brier_score),
            ("expected-calibration-error", expected_calibration_error),
        ];
        let metric = arguments::choice("metric", metric, metrics)?;
        // SAFETY: the caller's arrays have these sizes.
        let (probabilities, (classes, weights)) = unsafe {
            (matrix("probabilities", probabilities, rows, columns)?, truth(classes, weights, rows)?)
        };
        Ok(metric(probabilities, classes, weights)?)
    })
}

/// # Safety
/// Each is NULL, or an [`array`] of `rows` items.
unsafe fn truth<'a>(
    classes: *const usize,
    weights: *const f64,
    rows: usize,
) -> CallResult<(&'a [usize], Option<&'a [f64]>)> {
    // SAFETY: the caller's promise.
    unsafe {
        let weights = (!weights.is_null()).then(|| array("weights", weights, rows));
        Ok((array("classes", classes, rows)?, weights.transpose()?))
    }
}
