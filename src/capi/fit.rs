//! Choosing a machine and its options, and fitting it.

use std::ops::ControlFlow;

use libc::{c_char, c_void, size_t};
use safer_ffi::derive_ReprC;

use super::arguments::{Out, Owned, Text, array, create, free, required, text};
use super::buffer::OutBuffer;
use super::data::mercer_data;
use super::kernel::mercer_kernel;
use super::status::{guard, mercer_status};
use crate::base::options::OptionSpec;
use crate::base::settings::exact_text;
use crate::{Model, Params, Progress};

/// A machine and its options.
#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_params {
    pub(super) params: Params,
}

/// A fitted machine. It owns its data, and never changes.
#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_model {
    pub(super) model: Model,
}

/// Called about every 100 ms, on the calling thread, with an estimate of the share of the work that
/// is done. It returns 0 to go on, and anything else to cancel.
pub type mercer_progress_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        fraction: f64,
        kkt_violation: f64,
        iterations: u64,
        seconds: f64,
    ) -> i32,
>;

/// The default options of a machine, such as "c-svc".
#[unsafe(no_mangle)]
pub extern "C" fn mercer_params_new(
    machine: Text,
    out: Out<Owned<mercer_params>>,
) -> mercer_status {
    create(out, || Ok(mercer_params { params: Params::new(text("machine", machine)?.parse()?) }))
}

/// Sets any option from text. It is an error, and changes nothing, if the option is unknown, out of
/// range or not one of this machine's.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_params_set_str(
    params: Option<&mut mercer_params>,
    name: Text,
    value: Text,
) -> mercer_status {
    guard(|| {
        Ok(required("params", params)?.params.set(text("name", name)?, text("value", value)?)?)
    })
}

/// Sets an option that is a number, whole or not.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_params_set_f64(
    params: Option<&mut mercer_params>,
    name: Text,
    value: f64,
) -> mercer_status {
    guard(|| Ok(required("params", params)?.params.set_number(text("name", name)?, value)?))
}

/// Sets the option "kernel".
#[unsafe(no_mangle)]
pub extern "C" fn mercer_params_set_kernel(
    params: Option<&mut mercer_params>,
    kernel: Option<&mercer_kernel>,
) -> mercer_status {
    guard(|| {
        required("params", params)?.params.set_kernel(required("kernel", kernel)?.kernel.clone());
        Ok(())
    })
}

/// Adds to the option "class-weight". For named classes, set that to "NAME=WEIGHT" instead.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_params_set_class_weight(
    params: Option<&mut mercer_params>,
    label: f64,
    weight: f64,
) -> mercer_status {
    guard(|| {
        let value = format!("{}={}", exact_text(label), exact_text(weight));
        Ok(required("params", params)?.params.set("class-weight", &value)?)
    })
}

/// Has fits begin from an earlier `model` of the same SVM, or with NULL from nothing. They reach the
/// same optimum, sooner if C has changed moderately or the data has most of the model's rows. Those are
/// found wherever they are, and classes may come or go. `params` keeps its own share of the
/// model, which may then be freed. Cross-validation and searches refuse a start.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_params_set_start(
    params: Option<&mut mercer_params>,
    model: Option<&mercer_model>,
) -> mercer_status {
    guard(|| Ok(required("params", params)?.params.set_start(model.map(|model| &model.model))?))
}

/// An option's value or else its default, or an empty list if it has neither.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_params_option(
    params: Option<&mercer_params>,
    name: Text,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let option = OptionSpec::find(text("name", name)?)?;
        out.write_texts(required("params", params)?.params.option(option.name))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_params_free(params: Owned<mercer_params>) {
    free(params);
}

/// Fits a model to a class or target for each row. For an unsupervised machine, pass NULL and 0.
/// A fit that meets "max-seconds" or "max-iterations" succeeds, and its report says so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_fit(
    params: Option<&mercer_params>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    // SAFETY: the caller has `count` labels.
    unsafe { mercer_fit_observed(params, data, labels, count, None, std::ptr::null_mut(), out) }
}

/// As `mercer_fit`, and reports to `progress`, unless that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_fit_observed(
    params: Option<&mercer_params>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    create(out, || {
        let (params, data) = (&required("params", params)?.params, required("data", data)?);
        // SAFETY: the caller has `count` labels.
        let labels = unsafe { array("labels", labels, count) }?;
        let examples = data.examples((count > 0).then_some(labels));
        // SAFETY: the caller gave the two together, for this call.
        let mut observer = unsafe { observer(progress, user) };
        Ok(params.fit_observed(examples, &mut observer)?.into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_free(model: Owned<mercer_model>) {
    free(model);
}

impl From<Model> for mercer_model {
    fn from(model: Model) -> Self {
        Self { model }
    }
}

/// # Safety
/// `progress` is NULL, or may be called with `user` for as long as the observer lives.
pub(super) unsafe fn observer(
    progress: mercer_progress_fn,
    user: *mut c_void,
) -> impl FnMut(&Progress) -> ControlFlow<()> {
    move |&Progress { fraction, kkt_violation, iterations, seconds }| {
        // SAFETY: the caller's promise.
        let code = progress
            .map_or(0, |call| unsafe { call(user, fraction, kkt_violation, iterations, seconds) });
        if code == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
