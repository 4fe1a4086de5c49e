//! The bodies of the exported functions. None aborts or unwinds: a failure prints its cause on
//! standard error, and gives NULL, NaN or −1. But no client checks what `svm_train` gives, so that is a
//! model whenever its parameters are valid.

use std::ffi::{CStr, c_char, c_int};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::thread::{self, Thread};

use mercer::internal::default_threads;
use mercer::internal::files::TextFile;
use mercer::internal::libsvm::LibsvmModel;
use mercer::{Error, Machine, Result};

use super::model::{Vectors, release};
use super::{
    Hook, Marks, Model, Node, Parameter, Problem, array, give, give_nans, missing, optional, rows,
};
use crate::classes::Classes;
use crate::fit::Fit;
use crate::parameters::{self, Parameters, Refusal, Unchecked, refused};
use crate::{console, folds, output, runtime, train};

/// Stands in for a tolerance of 0, with which LIBSVM solves as far as rounding lets it.
const FINEST_TOLERANCE: f64 = 1e-10;

/// Runs the `body` of the function `name`, or else says why it gives `failure`.
fn guard<T>(name: &str, failure: T, body: impl FnOnce() -> Result<T>) -> T {
    // The standard library keeps the main thread's handle by a pointer to its middle, which valgrind
    // would report in the host as a possible leak.
    static FIRST_CALLER: OnceLock<Thread> = OnceLock::new();
    FIRST_CALLER.get_or_init(thread::current);
    caught(body).unwrap_or_else(|cause| {
        console::complain(format_args!("ERROR: {name}: {cause}"));
        failure
    })
}

/// Runs `body`, with a panic as an error.
fn caught<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let bug = |_| Err(Error::Unsupported("this is a bug in Mercer".to_owned()));
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(bug)
}

fn required<'a, T>(name: &str, given: Option<&'a T>) -> Result<&'a T> {
    given.ok_or_else(|| missing(name))
}

unsafe fn path(name: *const c_char) -> Result<PathBuf> {
    // SAFETY: a name that is not NULL is a C string.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
    name.map(runtime::path).ok_or_else(|| missing("the file name"))
}

/// LIBSVM trains without checking, and ignores what only its checks refuse.
unsafe fn for_training<M: Marks>(param: &Parameter) -> Result<Parameters> {
    // SAFETY: the parameters are valid.
    let given = unsafe { param.read() }?;
    let is_possible = M::EXIST || parameters::machine(given.svm_type) != Ok(Machine::OneClass);
    let lenient = Unchecked {
        cache_size: given.cache_size.max(f64::MIN_POSITIVE),
        eps: if given.eps == 0.0 { FINEST_TOLERANCE } else { given.eps },
        shrinking: (given.shrinking != 0).into(),
        probability: (given.probability != 0 && is_possible).into(),
        ..given
    };
    lenient.check().map_err(refused)
}

pub unsafe fn train<M: Marks>(prob: Option<&Problem>, param: Option<&Parameter>) -> *mut Model<M> {
    guard("svm_train", null_mut(), || {
        let (prob, param) = (required("the problem", prob)?, required("the parameters", param)?);
        // SAFETY: both are valid.
        let (given, rows) = unsafe { (for_training::<M>(param)?, array("x", prob.x, prob.len())?) };
        let create = |fit: Fit| {
            Model::create(&fit.model, *param, Vectors::Borrowed { rows, chosen: &fit.support })
        };
        let attempt = |parameters: &Parameters, share| {
            // SAFETY: the problem is valid.
            let (problem, kept) = unsafe { prob.read(parameters, share) }?;
            let mut fit = train::train_regardless(&problem, parameters)?;
            fit.support.iter_mut().for_each(|row| *row = kept[*row]);
            create(fit)
        };
        caught(|| train::within_memory(&given, prob.len(), attempt)).or_else(|cause| {
            // SAFETY: the problem is valid.
            create(train::give_up(unsafe { prob.labels(given.machine) }?, &given, &cause)?)
        })
    })
}

pub unsafe fn cross_validation<M: Marks>(
    prob: Option<&Problem>,
    param: Option<&Parameter>,
    nr_fold: c_int,
    target: *mut f64,
) {
    // SAFETY: `target` has room for each row.
    unsafe { give_nans(prob.map_or(0, Problem::len), target) }
    guard("svm_cross_validation", (), || {
        let (prob, param) = (required("the problem", prob)?, required("the parameters", param)?);
        if nr_fold < 2 {
            return Err(Error::InvalidOption(format!(
                "nr_fold is {nr_fold} but must be 2 or more"
            )));
        }
        // SAFETY: both are valid, and `target` has room for each row.
        unsafe {
            let parameters = for_training::<M>(param)?;
            let (problem, kept) = prob.read(&parameters, 1.0)?;
            let predictions = folds::cross_validate(&problem, &parameters, nr_fold as usize)?;
            for (row, guess) in kept.into_iter().zip(predictions).filter(|_| !target.is_null()) {
                target.add(row).write(guess);
            }
        }
        Ok(())
    })
}

pub unsafe fn check_parameter<M: Marks>(
    prob: Option<&Problem>,
    param: Option<&Parameter>,
) -> *const c_char {
    let check = |given: Unchecked| -> Result<(), Refusal> {
        let parameters = given.check()?;
        if parameters.machine == Machine::OneClass && parameters.probability && !M::EXIST {
            return Err(c"one-class SVM probability output not supported yet");
        }
        // Perl's client has not filled in the labels yet, so they are read only where LIBSVM reads them.
        let Some(prob) = prob.filter(|_| parameters.machine == Machine::NuSvc) else {
            return Ok(());
        };
        // SAFETY: a classifier's problem has a label for each row.
        let labels = unsafe { optional(prob.y, prob.len()) }.unwrap_or_default();
        Classes::of(labels).map_or(Ok(()), |classes| parameters.check_nu(&classes))
    };
    guard("svm_check_parameter", c"the parameters cannot be read".as_ptr(), || {
        // SAFETY: the parameters are valid.
        let given = unsafe { required("the parameters", param)?.read() }?;
        Ok(check(given).map_or_else(CStr::as_ptr, |()| null()))
    })
}

pub unsafe fn save_model<M: Marks>(name: *const c_char, model: Option<&Model<M>>) -> c_int {
    guard("svm_save_model", -1, || {
        // SAFETY: both are valid.
        let (file, path) = unsafe { (required("the model", model)?.to_file()?, path(name)?) };
        output::save(&path, |out| file.write(out)).map(|()| 0)
    })
}

pub unsafe fn load_model<M: Marks>(name: *const c_char) -> *mut Model<M> {
    guard("svm_load_model", null_mut(), || {
        // SAFETY: the name is valid.
        let path = unsafe { path(name) }?;
        // To `TextFile`, a dash is standard input.
        let path = if path == Path::new("-") { Path::new("./-") } else { &path };
        let file = LibsvmModel::read(TextFile::open(path, None)?)?;
        Model::create(&file, Parameter::of(&file), Vectors::Owned)
    })
}

pub unsafe fn predict_values<M: Marks>(
    model: Option<&Model<M>>,
    x: *const Node,
    dec_values: *mut f64,
) -> f64 {
    // SAFETY: the model and the row are valid, and `dec_values` has room for each function.
    guard("svm_predict", f64::NAN, || unsafe {
        let view = required("the model", model)?.view()?;
        let values = rows::row(x).and_then(|row| view.decision_values(row));
        let values = values.inspect_err(|_| give_nans(view.rho.len(), dec_values))?;
        give(&values, dec_values);
        Ok(view.decider().label(&values))
    })
}

pub unsafe fn predict_probability<M: Marks>(
    model: Option<&Model<M>>,
    x: *const Node,
    prob_estimates: *mut f64,
) -> f64 {
    // SAFETY: the model and the row are valid, and `prob_estimates` has room for each class.
    guard("svm_predict_probability", f64::NAN, || unsafe {
        let model = required("the model", model)?;
        let view = model.view()?;
        let decider = model.decider(&view);
        let mut probabilities = vec![f64::NAN; decider.width()];
        let values = rows::row(x).and_then(|row| view.decision_values(row));
        let label = values.and_then(|values| decider.most_probable(&values, &mut probabilities));
        give(&probabilities, prob_estimates);
        label
    })
}

pub fn get_svm_type<M>(model: Option<&Model<M>>) -> c_int {
    guard("svm_get_svm_type", -1, || Ok(required("the model", model)?.param.svm_type))
}

pub fn get_nr_class<M>(model: Option<&Model<M>>) -> c_int {
    guard("svm_get_nr_class", 0, || Ok(required("the model", model)?.nr_class))
}

pub fn get_nr_sv<M>(model: Option<&Model<M>>) -> c_int {
    guard("svm_get_nr_sv", 0, || Ok(required("the model", model)?.l))
}

pub unsafe fn get_labels<M>(model: Option<&Model<M>>, label: *mut c_int) {
    let Some(model) = model else { return };
    if parameters::machine(model.param.svm_type).is_ok_and(Machine::is_classifier) {
        // SAFETY: the model has a label for each class, and the caller has room for them.
        unsafe { give(optional(model.label, model.nr_class.max(0) as usize).unwrap_or(&[]), label) }
    }
}

pub unsafe fn get_sv_indices<M>(model: Option<&Model<M>>, sv_indices: *mut c_int) {
    let Some(model) = model else { return };
    // SAFETY: the model has an index for each support vector, and the caller has room for them.
    unsafe { give(optional(model.sv_indices, model.l.max(0) as usize).unwrap_or(&[]), sv_indices) }
}

pub fn check_probability_model<M: Marks>(model: Option<&Model<M>>) -> c_int {
    let has_them = |model: &Model<M>| match parameters::machine(model.param.svm_type) {
        Ok(Machine::OneClass) => !model.prob_density_marks.get().is_null(),
        Ok(machine) => {
            !model.prob_a.is_null() && (machine.is_regressor() || !model.prob_b.is_null())
        }
        Err(_) => false,
    };
    model.is_some_and(has_them).into()
}

pub unsafe fn get_svr_probability<M>(model: Option<&Model<M>>) -> f64 {
    let regresses = |svm_type| parameters::machine(svm_type).is_ok_and(Machine::is_regressor);
    let model = model.filter(|model| regresses(model.param.svm_type));
    // SAFETY: a regression's `probA` is NULL or one number.
    let scale = model.and_then(|model| unsafe { model.prob_a.as_ref() });
    scale.copied().unwrap_or_else(|| {
        console::complain("Model doesn't contain information for SVR probability inference");
        0.0
    })
}

pub unsafe fn free_model_content<M: Marks>(model: Option<&mut Model<M>>) {
    if let Some(model) = model {
        // SAFETY: its arrays are from `malloc`.
        unsafe { model.free_content() }
    }
}

pub unsafe fn free_and_destroy_model<M: Marks>(model: Option<&mut *mut Model<M>>) {
    if let Some(model) = model {
        // SAFETY: the struct is from `malloc` too.
        unsafe {
            free_model_content(model.as_mut());
            release(model);
        }
    }
}

pub unsafe fn destroy_param(param: Option<&Parameter>) {
    if let Some(param) = param {
        // SAFETY: both arrays are NULL or from `malloc`.
        unsafe {
            runtime::free(param.weight_label.cast());
            runtime::free(param.weight.cast());
        }
    }
}

pub unsafe fn set_print_string_function(hook: Option<Hook>) {
    console::set_hook(hook);
}

pub fn set_num_threads(threads: c_int) {
    parameters::set_threads(threads.max(0) as usize);
}

pub fn get_max_threads() -> c_int {
    parameters::threads().unwrap_or_else(default_threads) as c_int
}
