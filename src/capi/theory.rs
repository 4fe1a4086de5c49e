//! Learning theory: bounds on a classifier's risk, geometry in feature space, and choices of options
//! that follow from them. docs/bounds.md gives the formulas.
//!
//! `delta` is the probability that a bound fails. `progress` may be NULL.

use libc::{c_char, c_void, size_t};
use safer_ffi::derive_ReprC;

use super::arguments::{self, Out, Owned, Text, array, create, free, give, required, text};
use super::buffer::OutBuffer;
use super::data::mercer_data;
use super::fit::{mercer_model, mercer_params, mercer_progress_fn, observer};
use super::kernel::mercer_kernel;
use super::status::{CallResult, Failure, guard, mercer_status};
use crate::{Bound, Error, Examples, Model, StructuralRisk, claimed_confidence};

/// A list of bounds, each with what it assumes and what it was worked out from. It never changes.
#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_bounds {
    bounds: Vec<Bound>,
    winner: Option<(usize, Model)>,
}

/// The one bound "countable", for a classifier with no training error and this prior weight.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_bound_countable(
    rows: f64,
    prior: f64,
    delta: f64,
    out: Out<Owned<mercer_bounds>>,
) -> mercer_status {
    create(out, || Ok(vec![Bound::countable(rows, prior, delta)?].into()))
}

/// The one bound "vc", for two classes. `vc_dimension` may be infinite.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_bound_vc(
    rows: f64,
    training_error: f64,
    vc_dimension: f64,
    delta: f64,
    out: Out<Owned<mercer_bounds>>,
) -> mercer_status {
    create(out, || Ok(vec![Bound::vc(rows, training_error, vc_dimension, delta)?].into()))
}

/// The one bound "margin", which is an estimate. `training_error` counts the rows inside the margin too,
/// `margin` is 1/|w|, and `vc_dimension` is the kernel's, or infinite.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_bound_margin(
    rows: f64,
    training_error: f64,
    radius: f64,
    margin: f64,
    vc_dimension: f64,
    delta: f64,
    out: Out<Owned<mercer_bounds>>,
) -> mercer_status {
    create(out, || {
        Ok(vec![Bound::margin(rows, training_error, radius, margin, vc_dimension, delta)?].into())
    })
}

/// The one bound "support-vectors", on the leave-one-out error.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_bound_support_vectors(
    rows: f64,
    support_vectors: f64,
    out: Out<Owned<mercer_bounds>>,
) -> mercer_status {
    create(out, || Ok(vec![Bound::support_vectors(rows, support_vectors)?].into()))
}

/// Those of the four bounds that apply to a classifier, given the data and labels that it was trained on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_bounds(
    model: Option<&mercer_model>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    delta: f64,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: Out<Owned<mercer_bounds>>,
) -> mercer_status {
    create(out, || {
        let model = &required("model", model)?.model;
        // SAFETY: the caller has `count` labels, and gave `progress` and `user` together.
        let (examples, mut observer) =
            unsafe { (labelled(data, labels, count)?, observer(progress, user)) };
        Ok(model.bounds(examples, delta, Some(&mut observer))?.into())
    })
}

/// Structural risk minimisation: fits two classes at each of the rising `values` of `option`, which is
/// "degree" or "C". It gives a bound for each value, and keeps the model with the smallest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_minimize_risk(
    params: Option<&mercer_params>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    option: Text,
    values: *const f64,
    value_count: size_t,
    delta: f64,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: Out<Owned<mercer_bounds>>,
) -> mercer_status {
    create(out, || {
        let (params, option) = (&required("params", params)?.params, text("option", option)?);
        // SAFETY: the caller's arrays have these sizes, and it gave `progress` and `user` together.
        let (examples, values, mut observer) = unsafe {
            let values = array("values", values, value_count)?;
            (labelled(data, labels, count)?, values, observer(progress, user))
        };
        let StructuralRisk { bounds, best_index: best, model } =
            params.minimize_risk(examples, option, values, delta, Some(&mut observer))?;
        Ok(mercer_bounds { bounds, winner: Some((best, model)) })
    })
}

/// The number of bounds in the list.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_bounds_count(
    bounds: Option<&mercer_bounds>,
    out: Out<size_t>,
) -> mercer_status {
    give(out, || Ok(required("bounds", bounds)?.bounds.len()))
}

/// One `field` of one bound: "value" (perhaps infinite), "vacuous" or "estimate" (1 or 0), or else
/// "rows", "delta", "training_error", "vc_dimension", "radius" or "margin" (NaN if it has none).
#[unsafe(no_mangle)]
pub extern "C" fn mercer_bounds_report(
    bounds: Option<&mercer_bounds>,
    position: size_t,
    field: Text,
    out: Out<f64>,
) -> mercer_status {
    give(out, || {
        let bound = required("bounds", bounds)?.at(position)?;
        let [rows, delta, training_error, vc_dimension, radius, margin] =
            bound.figures().map(|(name, figure)| (name, figure.unwrap_or(f64::NAN)));
        let fields = [
            ("value", bound.value),
            ("vacuous", f64::from(bound.is_vacuous())),
            ("estimate", f64::from(bound.is_estimate)),
            rows,
            delta,
            training_error,
            vc_dimension,
            radius,
            margin,
        ];
        arguments::choice("field", field, fields)
    })
}

/// Lists one `field` of one bound: its "name", "statement" or "assumptions", or as "text", all that there
/// is to say of it. Show the assumptions with the value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_bounds_describe(
    bounds: Option<&mercer_bounds>,
    position: size_t,
    field: Text,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let bound = required("bounds", bounds)?.at(position)?;
        let fields = [
            ("name", vec![bound.name.to_owned()]),
            ("statement", vec![bound.statement.clone()]),
            ("assumptions", bound.assumptions.clone()),
            ("text", vec![bound.to_string()]),
        ];
        out.write_texts(arguments::choice("field", field, fields)?)
    })
}

/// The position of the value that `mercer_minimize_risk` chose.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_bounds_best(
    bounds: Option<&mercer_bounds>,
    out: Out<size_t>,
) -> mercer_status {
    give(out, || Ok(required("bounds", bounds)?.winner()?.0))
}

/// The model that `mercer_minimize_risk` chose. Its warnings say if even its bound is vacuous.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_bounds_model(
    bounds: Option<&mercer_bounds>,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    create(out, || Ok(required("bounds", bounds)?.winner()?.1.clone().into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_bounds_free(bounds: Owned<mercer_bounds>) {
    free(bounds);
}

/// The VC dimension of the kernel's two-class machines on rows of so many `columns`. It may be infinite,
/// and is NaN where it is not known. For a composite kernel it is an upper bound.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_vc_dimension(
    kernel: Option<&mercer_kernel>,
    columns: size_t,
    out: Out<f64>,
) -> mercer_status {
    give(out, || Ok(required("kernel", kernel)?.kernel.vc_dimension(columns)?.unwrap_or(f64::NAN)))
}

/// The radius of the smallest ball around all the rows in the kernel's feature space.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_radius(
    kernel: Option<&mercer_kernel>,
    data: Option<&mercer_data>,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: Out<f64>,
) -> mercer_status {
    give(out, || {
        let (kernel, data) = (&required("kernel", kernel)?.kernel, &required("data", data)?.data);
        // SAFETY: the caller gave the two together, for this call.
        Ok(kernel.radius(data, Some(&mut unsafe { observer(progress, user) }))?)
    })
}

/// Distances in the kernel's feature space, with a row for each row of `left` and a column for each of
/// `right`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_distances(
    kernel: Option<&mercer_kernel>,
    left: Option<&mercer_data>,
    right: Option<&mercer_data>,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, None) };
    guard(|| {
        let kernel = &required("kernel", kernel)?.kernel;
        let (left, right) = (&required("left", left)?.data, &required("right", right)?.data);
        out.fill(left.rows().saturating_mul(right.rows()), |out| {
            let distances = kernel.distances(left, right)?;
            out.iter_mut().zip(&distances).for_each(|(out, &distance)| *out = distance);
            Ok(())
        })
    })
}

/// Writes the radius with which 1, 2, ... `centres` balls, chosen greedily, cover all the rows in feature
/// space. It estimates that `factor` * r^-`exponent` balls of radius r are needed; both are NaN if there
/// are too few rows or centres to tell.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_covering(
    kernel: Option<&mercer_kernel>,
    data: Option<&mercer_data>,
    centres: size_t,
    progress: mercer_progress_fn,
    user: *mut c_void,
    factor: Out<f64>,
    exponent: Out<f64>,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items, and the caller gave `progress` and `user` together.
    let (out, mut observer) =
        unsafe { (OutBuffer::new(out, capacity, None), observer(progress, user)) };
    guard(|| {
        let (kernel, data) = (&required("kernel", kernel)?.kernel, &required("data", data)?.data);
        let (factor, exponent) = (required("factor", factor)?, required("exponent", exponent)?);
        out.fill(centres, |out| {
            let covering = kernel.covering(data, centres, Some(&mut observer))?;
            out[..covering.radii.len()].copy_from_slice(&covering.radii);
            factor.write(covering.factor.unwrap_or(f64::NAN));
            exponent.write(covering.exponent.unwrap_or(f64::NAN));
            Ok(())
        })
    })
}

/// Fits a classifier whose option "C" is C'/(2n), where C' = `factor` * n^`beta` and n is the rows' total
/// weight. The model's warnings say if `beta` or the kernel is not what the theory asks for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_fit_scheduled(
    params: Option<&mercer_params>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    factor: f64,
    beta: f64,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: Out<Owned<mercer_model>>,
) -> mercer_status {
    create(out, || {
        let params = &required("params", params)?.params;
        // SAFETY: the caller has `count` labels, and gave `progress` and `user` together.
        let (examples, mut observer) =
            unsafe { (labelled(data, labels, count)?, observer(progress, user)) };
        Ok(params.fit_scheduled(examples, factor, beta, Some(&mut observer))?.into())
    })
}

/// The expression of Theorem 1 in Glasmachers (2010): the probability with which it claims that
/// "crammer-singer" is within `epsilon` of the Bayes risk. This is not a guarantee: the claim is false
/// where no class has a probability above a half. A value of 0 or less claims nothing.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_claimed_confidence(
    rows: f64,
    classes: size_t,
    epsilon: f64,
    c_prime: f64,
    covering_factor: f64,
    covering_exponent: f64,
    out: Out<f64>,
) -> mercer_status {
    give(out, || {
        Ok(claimed_confidence(rows, classes, epsilon, c_prime, covering_factor, covering_exponent)?)
    })
}

impl mercer_bounds {
    fn at(&self, position: usize) -> CallResult<&Bound> {
        self.bounds.get(position).ok_or_else(|| {
            let count = self.bounds.len();
            Failure::argument(format!("`position` is {position}, but the list has {count} bounds"))
        })
    }

    fn winner(&self) -> CallResult<&(usize, Model)> {
        let message = "only the bounds from mercer_minimize_risk have a best one and a model";
        self.winner.as_ref().ok_or_else(|| Error::Unsupported(message.to_owned()).into())
    }
}

impl From<Vec<Bound>> for mercer_bounds {
    fn from(bounds: Vec<Bound>) -> Self {
        Self { bounds, winner: None }
    }
}

/// # Safety
/// Unless it is NULL, `labels` points to `count` items that do not change during `'a`.
unsafe fn labelled<'a>(
    data: Option<&'a mercer_data>,
    labels: *const f64,
    count: usize,
) -> CallResult<Examples<'a>> {
    // SAFETY: the caller's promise.
    Ok(required("data", data)?.examples(Some(unsafe { array("labels", labels, count) }?)))
}
