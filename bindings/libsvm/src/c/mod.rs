//! The C library: LIBSVM's structs, and its functions over either layout of the model.
//!
//! Callers read, edit, build and free these structs themselves. So nothing is kept beside them, every
//! block comes from `malloc`, and each function reads only the arrays that it needs.
//!
//! # Safety
//! Every `unsafe` function here needs what LIBSVM needs: each pointer is NULL or valid, each array is
//! as long as its struct says, and each row ends with the index −1.

#![allow(clippy::missing_safety_doc)]

mod export;
pub mod functions;
mod model;
mod problem;
mod rows;
mod score;

use std::ffi::c_int;
use std::ptr::null_mut;
use std::slice;

use mercer::internal::libsvm::Formula;
use mercer::internal::memory;
use mercer::{Error, Machine, Result};

pub use crate::console::Hook;
use crate::parameters::{self, Unchecked, refused};

/// `svm_node`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Node {
    index: c_int,
    value: f64,
}

impl Node {
    const END: Self = Self { index: -1, value: 0.0 };
}

/// `svm_problem`
#[repr(C)]
pub struct Problem {
    l: c_int,
    y: *const f64,
    x: *const *mut Node,
}

/// `svm_parameter`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Parameter {
    svm_type: c_int,
    kernel_type: c_int,
    degree: c_int,
    gamma: f64,
    coef0: f64,
    cache_size: f64,
    eps: f64,
    cost: f64,
    nr_weight: c_int,
    weight_label: *mut c_int,
    weight: *mut f64,
    nu: f64,
    p: f64,
    shrinking: c_int,
    probability: c_int,
}

/// `svm_model`. The layouts differ only in `M`.
#[repr(C)]
#[derive(Default)]
pub struct Model<M> {
    param: Parameter,
    nr_class: c_int,
    l: c_int,
    sv: *mut *mut Node,
    sv_coef: *mut *mut f64,
    rho: *mut f64,
    prob_a: *mut f64,
    prob_b: *mut f64,
    prob_density_marks: M,
    sv_indices: *mut c_int,
    label: *mut c_int,
    n_sv: *mut c_int,
    free_sv: c_int,
}

/// The field `prob_density_marks`, or its absence.
pub trait Marks: Copy + Default {
    const EXIST: bool;
    fn new(marks: *mut f64) -> Self;
    fn get(self) -> *mut f64;
}

/// Before 3.30 there was no such field.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct NoMarks([u8; 0]);

impl Marks for NoMarks {
    const EXIST: bool = false;

    fn new(_: *mut f64) -> Self {
        Self([])
    }

    fn get(self) -> *mut f64 {
        null_mut()
    }
}

impl Marks for *mut f64 {
    const EXIST: bool = true;

    fn new(marks: *mut f64) -> Self {
        marks
    }

    fn get(self) -> *mut f64 {
        self
    }
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Model<NoMarks>>() == 184 && size_of::<Model<*mut f64>>() == 192);

impl Parameter {
    /// With the class weights, which only a classifier reads.
    unsafe fn read(&self) -> Result<Unchecked> {
        let classifies = parameters::machine(self.svm_type).is_ok_and(Machine::is_classifier);
        let count = if classifies { self.nr_weight.max(0) as usize } else { 0 };
        // SAFETY: both arrays have `nr_weight` items.
        let (labels, weights) = unsafe {
            (array("weight_label", self.weight_label, count)?, array("weight", self.weight, count)?)
        };
        let &Self { svm_type, kernel_type, degree, gamma, coef0, cache_size, eps, .. } = self;
        let &Self { cost, nu, p, shrinking, probability, .. } = self;
        Ok(Unchecked {
            svm_type,
            kernel_type,
            degree,
            gamma,
            coef0,
            cache_size,
            eps,
            cost,
            weights: memory::collect(labels.iter().copied().zip(weights.iter().copied()))?,
            nu,
            p,
            shrinking,
            probability,
        })
    }

    /// All that a model's copy is sure to hold.
    fn machine_and_kernel(&self) -> Result<(Machine, Formula)> {
        let machine = parameters::machine(self.svm_type).map_err(refused)?;
        let kernel = parameters::formula(self.kernel_type, self.degree, self.gamma, self.coef0);
        Ok((machine, kernel.map_err(refused)?))
    }
}

fn missing(name: &str) -> Error {
    Error::InvalidData(format!("{name} is NULL"))
}

/// The caller's array. An empty one may be anywhere.
unsafe fn array<'a, T>(name: &str, items: *const T, len: usize) -> Result<&'a [T]> {
    match len {
        0 => Ok(&[]),
        _ if items.is_null() => Err(missing(name)),
        // SAFETY: the caller has `len` items there.
        _ => Ok(unsafe { slice::from_raw_parts(items, len) }),
    }
}

/// The caller's array, unless it is NULL.
unsafe fn optional<'a, T>(items: *const T, len: usize) -> Option<&'a [T]> {
    // SAFETY: the caller has `len` items there.
    (!items.is_null()).then(|| unsafe { array("", items, len) }.unwrap_or_default())
}

/// Copies `items` to the caller's buffer, unless that is NULL.
unsafe fn give<T: Copy>(items: &[T], out: *mut T) {
    if !out.is_null() && !items.is_empty() {
        // SAFETY: the caller has room for them.
        unsafe { out.copy_from(items.as_ptr(), items.len()) }
    }
}

/// Marks the `len` numbers of the caller's buffer as unknown, unless that is NULL.
unsafe fn give_nans(len: usize, out: *mut f64) {
    if !out.is_null() {
        // SAFETY: the caller has room for them.
        (0..len).for_each(|at| unsafe { out.add(at).write(f64::NAN) });
    }
}
