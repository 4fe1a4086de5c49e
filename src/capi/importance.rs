//! Which features a model depends on.

use libc::{c_void, size_t};

use super::arguments::{self, Out, Text, array, give, required, text};
use super::buffer::OutBuffer;
use super::data::mercer_data;
use super::fit::{mercer_model, mercer_progress_fn, observer};
use super::status::{guard, mercer_status};
use crate::PermutationImportance;

/// The model's features: its columns, with all those of one text column counted as one.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_features(
    model: Option<&mercer_model>,
    out: Out<size_t>,
) -> mercer_status {
    give(out, || Ok(required("model", model)?.model.features()))
}

/// Shuffles each feature among the rows `repeats` times, and measures how much worse the `metric` gets. If that
/// is NULL, it is the one that a search would use. `out` gets a row for each feature, the most important
/// first: its position, its importance, and that figure's standard error. The other arguments are as in
/// `mercer_model_validate`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_importance(
    model: Option<&mercer_model>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    metric: Text,
    repeats: size_t,
    seed: u64,
    threads: size_t,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items, and the caller gave `progress` and `user` together.
    let (out, mut observer) =
        unsafe { (OutBuffer::new(out, capacity, None), observer(progress, user)) };
    guard(|| {
        let (model, data) = (&required("model", model)?.model, required("data", data)?);
        // SAFETY: the caller has `count` labels.
        let examples =
            data.examples((count > 0).then_some(unsafe { array("labels", labels, count) }?));
        let metric =
            metric.map(|_| text("metric", metric)).transpose()?.map(str::parse).transpose()?;
        let permutation =
            PermutationImportance { metric, repeats, seed, threads: arguments::threads(threads)? };
        out.fill(model.features().saturating_mul(3), |out| {
            let found = permutation.run_observed(model, examples, &mut observer)?;
            for (row, feature) in out.chunks_exact_mut(3).zip(found.features) {
                row.copy_from_slice(&[
                    feature.position as f64,
                    feature.importance,
                    feature.standard_error,
                ]);
            }
            Ok(())
        })
    })
}
