//! Cross-validation, and the same figures for a trained model. Imputation, scaling and calibration never see a
//! held-out row. "one-class" and "density" learn nothing from labels, but are judged by any that there are.
//!
//! Either `folds` is 2 or more and `fold_of` is NULL, for folds that are drawn by the option "seed",
//! are stratified, and keep the data's groups whole. Or `folds` is 0 and `fold_of` has a number for
//! each of the data's rows; rows with the same number are a fold, and folds come in rising order.

use libc::{c_char, c_void, size_t};
use safer_ffi::derive_ReprC;

use super::arguments::{self, Out, Owned, Text, array, create, free, give, required, text};
use super::buffer::OutBuffer;
use super::data::mercer_data;
use super::fit::{mercer_model, mercer_params, mercer_progress_fn, observer};
use super::predict::{mercer_output, parse};
use super::status::{CallResult, Failure, guard, mercer_status};
use crate::base::memory;
use crate::{Folds, Metric, Validation};

/// Every row's prediction by a fit that did not see it.
#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_validation {
    validation: Validation,
}

/// Lists the metrics' names. Lower is better for "log-loss", "mse", "mae" and "cost", and higher for the rest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_metric_names(
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(Metric::all().map(Metric::name)))
}

/// Predicts each fold by a fit on the others. It reports to `progress`, unless that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_cross_validate(
    params: Option<&mercer_params>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    folds: size_t,
    fold_of: *const i64,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: Out<Owned<mercer_validation>>,
) -> mercer_status {
    // SAFETY: the caller's promises.
    unsafe {
        mercer_cross_validate_repeated(
            params, data, labels, count, folds, fold_of, 1, progress, user, out,
        )
    }
}

/// The same with the folds drawn afresh so many times, so that a score depends less on the draw. Scores are of
/// all the repeats, and predictions and folds are those of the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_cross_validate_repeated(
    params: Option<&mercer_params>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    folds: size_t,
    fold_of: *const i64,
    repeats: size_t,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: Out<Owned<mercer_validation>>,
) -> mercer_status {
    create(out, || {
        let (params, data) = (&required("params", params)?.params, required("data", data)?);
        // SAFETY: the caller has `count` labels and any fold numbers for them, and gave `progress` and
        // `user` together, for this call.
        let (labels, folds, mut observer) = unsafe {
            let labels = array("labels", labels, count)?;
            (labels, read_folds((folds, repeats), fold_of, data, count)?, observer(progress, user))
        };
        let examples = data.examples((count > 0).then_some(labels));
        let validation = params.cross_validate_observed(examples, &folds, &mut observer)?;
        Ok(mercer_validation { validation })
    })
}

/// Predicts `data` with a trained model, as if those rows were the only fold. If the data names its classes,
/// they are matched with the model's by name, and a label that is no class of the model counts as wrong. This
/// uses at most `threads`, or every core if that is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_validate(
    model: Option<&mercer_model>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    threads: size_t,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: Out<Owned<mercer_validation>>,
) -> mercer_status {
    create(out, || {
        let (model, data) = (&required("model", model)?.model, required("data", data)?);
        // SAFETY: the caller has `count` labels, and gave `progress` and `user` together, for this call.
        let (labels, mut observer) =
            unsafe { (array("labels", labels, count)?, observer(progress, user)) };
        let (examples, threads) =
            (data.examples((count > 0).then_some(labels)), arguments::threads(threads)?);
        Ok(mercer_validation {
            validation: model.validate_observed(examples, threads, Some(&mut observer))?,
        })
    })
}

/// Lists the metrics that suit the machine and its options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_validation_metrics(
    validation: Option<&mercer_validation>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(read(validation)?.metrics().map(Metric::name)))
}

/// A metric of all the predictions together; NaN if the labels leave it undefined.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_validation_score(
    validation: Option<&mercer_validation>,
    metric: Text,
    out: Out<f64>,
) -> mercer_status {
    give(out, || Ok(read(validation)?.score(text("metric", metric)?.parse()?)?))
}

/// A metric of each fold alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_validation_fold_scores(
    validation: Option<&mercer_validation>,
    metric: Text,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write(read(validation)?.fold_scores(text("metric", metric)?.parse()?)?))
}

/// Each row's label, scores or probabilities. Two classes have one score, positive for the second.
/// A row of weight 0 has NaN. A class that is all in one fold scores -infinity in that fold.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_validation_predictions(
    validation: Option<&mercer_validation>,
    output: mercer_output,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write(read(validation)?.predictions(parse(output)?)?.iter().copied()))
}

/// Each row's fold, counting from 0, or -1 for a row of weight 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_validation_folds(
    validation: Option<&mercer_validation>,
    out: *mut i64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let validation = read(validation)?;
        out.fill(validation.rows(), |out| {
            out.fill(-1);
            for (fold, rows) in (0..).zip(validation.folds()) {
                rows.iter().for_each(|&row| out[row] = fold);
            }
            Ok(())
        })
    })
}

/// The classes' labels, rising. Anomalies are -1 and ordinary rows 1, and a regression has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_validation_classes(
    validation: Option<&mercer_validation>,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.copy(read(validation)?.classes()))
}

/// The weight of the rows by true class (down) and predicted class (across).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_validation_confusion(
    validation: Option<&mercer_validation>,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write(read(validation)?.confusion()?))
}

/// The position of the class that "f1", "auc" and "average-precision" are about, or -1 if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_validation_positive_class(
    validation: Option<&mercer_validation>,
    out: Out<i64>,
) -> mercer_status {
    give(out, || Ok(read(validation)?.positive_class().map_or(-1, |class| class as i64)))
}

/// The ROC and precision-recall curves of the class at this `position`. There is a row for each threshold, from
/// the highest down: the threshold, the false positive rate, the recall and the precision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_validation_curve(
    validation: Option<&mercer_validation>,
    position: size_t,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let points = read(validation)?.curve(position)?.into_iter();
        let rows = points.map(|point| {
            [point.threshold, point.false_positive_rate, point.recall, point.precision]
        });
        out.copy(memory::collect(rows)?.as_flattened())
    })
}

/// Whether every fit converged.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_validation_converged(
    validation: Option<&mercer_validation>,
    out: Out<bool>,
) -> mercer_status {
    give(out, || Ok(read(validation)?.converged()))
}

/// Lists the fits' warnings. Show them to the user.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_validation_warnings(
    validation: Option<&mercer_validation>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(read(validation)?.warnings()))
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_validation_free(validation: Owned<mercer_validation>) {
    free(validation);
}

fn read(validation: Option<&mercer_validation>) -> CallResult<&Validation> {
    Ok(&required("validation", validation)?.validation)
}

/// The folds for `data`, whose rows have so many `labels` in all.
///
/// # Safety
/// Unless it is NULL, `fold_of` has a number for each row that has labels, or with none, for every row.
pub(super) unsafe fn read_folds(
    (count, repeats): (usize, usize),
    fold_of: *const i64,
    data: &mercer_data,
    labels: usize,
) -> CallResult<Folds> {
    let examples = data.examples(None);
    match (count, repeats, fold_of.is_null()) {
        (_, 1, true) => Ok(Folds::Count(count)),
        (_, _, true) => Ok(Folds::Repeated { count, repeats }),
        (0, 1, false) => {
            let rows = if labels == 0 { examples.rows() } else { labels / examples.targets() };
            // SAFETY: the caller's promise.
            Ok(Folds::Given(memory::copied(unsafe { array("fold_of", fold_of, rows) }?)?))
        }
        (0, _, false) => Err(Failure::argument(format!(
            "`repeats` is {repeats}, but folds that are given cannot be drawn again"
        ))),
        _ => Err(Failure::argument(format!("`folds` is {count}, but must be 0 with `fold_of`"))),
    }
}
