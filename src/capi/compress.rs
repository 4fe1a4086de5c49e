//! Smaller models: weights alone, or fewer support vectors.

use libc::{c_void, size_t};

use super::arguments::{self, Out, Owned, create, required};
use super::data::mercer_data;
use super::fit::{mercer_model, mercer_progress_fn, observer};
use super::status::mercer_status;

/// A linear model with only its weights. Its scores are the same but for rounding. It has no support
/// vectors, coefficients or problems, and its report's "weights_only" is 1.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_without_support_vectors(
    model: Option<&mercer_model>,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    create(out, || Ok(required("model", model)?.model.without_support_vectors()?.into()))
}

/// The model with at most so many `support_vectors`, whose coefficients are fitted to its own scores on
/// `data`, where every row counts alike. With 0, a linear model keeps only its weights. The result's
/// report says whether it is "approximate", and how far its labels and scores moved. This uses at most
/// `threads`, or every core if that is 0, and reports to `progress`, unless that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_compress(
    model: Option<&mercer_model>,
    data: Option<&mercer_data>,
    support_vectors: size_t,
    threads: size_t,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    // SAFETY: the caller gave the two together, for this call.
    let mut observer = unsafe { observer(progress, user) };
    create(out, || {
        let (model, data) = (&required("model", model)?.model, &required("data", data)?.data);
        let threads = arguments::threads(threads)?;
        Ok(model.compress_observed(data, support_vectors, threads, Some(&mut observer))?.into())
    })
}
