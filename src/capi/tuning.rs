//! Tuning: the search for the options that cross-validate best.
//!
//! Without a grid, a search chooses those of "scale", "gamma", "C", "nu" and "epsilon" that the
//! machine and kernel have and the options leave unset, and drops hopeless points early. With one, it
//! scores every point on every fold. The option "max-seconds" is the budget of the whole search.
//! To get a model, pass the best trial's `mercer_tuning_trial_params` to `mercer_fit`.

use libc::{c_char, c_void, size_t};
use safer_ffi::derive_ReprC;

use super::arguments::{self, Out, Owned, Text, array, create, free, give, required, text};
use super::buffer::OutBuffer;
use super::data::mercer_data;
use super::fit::{mercer_params, mercer_progress_fn, observer};
use super::kernel::mercer_kernel;
use super::status::{CallResult, Failure, guard, mercer_status};
use super::validation::read_folds;
use crate::base::settings::exact_text;
use crate::{Search, Trial, Tuning};

/// What to tune, and by which metric.
#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_search {
    search: Search,
    repeats: usize,
}

/// What a search found: a trial for each point, in the grid's order or else in the order of trying.
#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_tuning {
    tuning: Tuning,
}

/// A search in which every point has the machine and the options of `params`.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_search_new(
    params: Option<&mercer_params>,
    out: Out<Owned<mercer_search>>,
) -> mercer_status {
    create(out, || {
        Ok(mercer_search {
            search: Search::new(required("params", params)?.params.clone()),
            repeats: 1,
        })
    })
}

/// Sets what to optimise, in place of "accuracy" or, for regression, "mse".
#[unsafe(no_mangle)]
pub extern "C" fn mercer_search_set_metric(
    search: Option<&mut mercer_search>,
    metric: Text,
) -> mercer_status {
    guard(|| {
        required("search", search)?.search.metric = Some(text("metric", metric)?.parse()?);
        Ok(())
    })
}

/// Sets one of a search's own settings.
///
/// - "search-rest": with 1, the automatic search runs at each point of the grid.
/// - "search-threshold": with 1, each point gets the threshold that suits its held-out rows best.
/// - "repeats": how many times the folds are drawn.
/// - "outer-folds": the whole search is repeated without each of so many folds, for the "outer_score".
#[unsafe(no_mangle)]
pub extern "C" fn mercer_search_set(
    search: Option<&mut mercer_search>,
    name: Text,
    value: size_t,
) -> mercer_status {
    guard(|| {
        type Setter = fn(&mut mercer_search, usize);
        let settings: [(_, Setter); 4] = [
            ("search-rest", |it, value| it.search.searches_rest = value != 0),
            ("search-threshold", |it, value| it.search.searches_threshold = value != 0),
            ("repeats", |it, value| it.repeats = value),
            ("outer-folds", |it, value| it.search.outer_folds = Some(value)),
        ];
        arguments::choice("name", name, settings)?(required("search", search)?, value);
        Ok(())
    })
}

/// Adds a value of an option, or of "machine", to the grid. The grid has every combination, with the
/// last name changing fastest, less the options for which a point's machine or kernel has no use.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_search_add_str(
    search: Option<&mut mercer_search>,
    name: Text,
    value: Text,
) -> mercer_status {
    guard(|| {
        Ok(required("search", search)?.search.add(text("name", name)?, text("value", value)?)?)
    })
}

/// Adds a value of an option that is a number to the grid.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_search_add_f64(
    search: Option<&mut mercer_search>,
    name: Text,
    value: f64,
) -> mercer_status {
    guard(|| Ok(required("search", search)?.search.add(text("name", name)?, &exact_text(value))?))
}

/// Adds a kernel to the grid.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_search_add_kernel(
    search: Option<&mut mercer_search>,
    kernel: Option<&mercer_kernel>,
) -> mercer_status {
    guard(|| {
        required("search", search)?.search.add_kernel(required("kernel", kernel)?.kernel.clone());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_search_free(search: Owned<mercer_search>) {
    free(search);
}

/// Lists what suggests that a search will not do what was meant. Show it before the search, which may be long.
/// The search's own warnings begin with these.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_search_warnings(
    search: Option<&mercer_search>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let (search, data) = (&required("search", search)?.search, required("data", data)?);
        // SAFETY: the caller has `count` labels.
        let labels = unsafe { array("labels", labels, count) }?;
        out.write_texts(search.warnings(data.examples((count > 0).then_some(labels)))?)
    })
}

/// Searches, with the arguments of `mercer_cross_validate`. If `progress` cancels once some point has
/// a score, the call still succeeds, with the best so far and a report that is not "complete".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_tune(
    search: Option<&mercer_search>,
    data: Option<&mercer_data>,
    labels: *const f64,
    count: size_t,
    folds: size_t,
    fold_of: *const i64,
    progress: mercer_progress_fn,
    user: *mut c_void,
    out: Out<Owned<mercer_tuning>>,
) -> mercer_status {
    create(out, || {
        let (mercer_search { search, repeats }, data) =
            (required("search", search)?, required("data", data)?);
        // SAFETY: the caller has `count` labels and any fold numbers for them, and gave `progress` and
        // `user` together, for this call.
        let (labels, folds, mut observer) = unsafe {
            let labels = array("labels", labels, count)?;
            (labels, read_folds((folds, *repeats), fold_of, data, count)?, observer(progress, user))
        };
        let examples = data.examples((count > 0).then_some(labels));
        Ok(mercer_tuning { tuning: search.run_observed(examples, &folds, &mut observer)? })
    })
}

/// One `field` of the search: "trials" (their number), "best" (the winning trial), "score" (the
/// winner's), or "complete" (0 if the budget or `progress` ended it early, else 1). "outer_score" and
/// "outer_standard_error" are NaN unless it had outer folds.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_tuning_report(
    tuning: Option<&mercer_tuning>,
    field: Text,
    out: Out<f64>,
) -> mercer_status {
    give(out, || {
        let tuning = &required("tuning", tuning)?.tuning;
        let fields = [
            ("trials", tuning.trials.len() as f64),
            ("best", tuning.best_index as f64),
            ("score", tuning.best().score),
            ("complete", f64::from(tuning.complete)),
            ("outer_score", tuning.outer.as_ref().map_or(f64::NAN, |outer| outer.score)),
            (
                "outer_standard_error",
                tuning.outer.as_ref().map_or(f64::NAN, |outer| outer.standard_error),
            ),
        ];
        arguments::choice("field", field, fields)
    })
}

/// One `field` of the search in words: "metric"; "note", which says that the winning score is
/// optimistic; or "warnings", a list. Show the last two to the user.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_tuning_describe(
    tuning: Option<&mercer_tuning>,
    field: Text,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let tuning = &required("tuning", tuning)?.tuning;
        let fields = [
            ("metric", vec![tuning.metric.name()]),
            ("note", vec![tuning.note()]),
            ("warnings", tuning.warnings.iter().map(String::as_str).collect()),
        ];
        out.write_texts(arguments::choice("field", field, fields)?)
    })
}

/// The score in each outer fold, or nothing if there were none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_tuning_outer_fold_scores(
    tuning: Option<&mercer_tuning>,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        out.copy(
            required("tuning", tuning)?
                .tuning
                .outer
                .as_ref()
                .map_or(&[], |outer| &outer.fold_scores),
        )
    })
}

/// One `field` of a trial: "score" (NaN if it has none); "rows", the held-out rows that it was scored
/// on; "complete", 1 if those are all and 0 if it was dropped, failed or not reached; or "converged".
#[unsafe(no_mangle)]
pub extern "C" fn mercer_tuning_trial_report(
    tuning: Option<&mercer_tuning>,
    trial: size_t,
    field: Text,
    out: Out<f64>,
) -> mercer_status {
    give(out, || {
        let trial = find(tuning, trial)?;
        let fields = [
            ("score", trial.score),
            ("rows", trial.rows as f64),
            ("complete", f64::from(trial.complete)),
            ("converged", f64::from(trial.converged)),
        ];
        arguments::choice("field", field, fields)
    })
}

/// One `field` of a trial, as a list: "options", those that the search chose (a name, its value, the
/// next name, and so on); "machine"; or "error", which is empty unless the trial failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_tuning_trial_describe(
    tuning: Option<&mercer_tuning>,
    trial: size_t,
    field: Text,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let Trial { options, params, error, .. } = find(tuning, trial)?;
        let fields = [
            ("options", options.iter().flat_map(|(name, value)| [&**name, &**value]).collect()),
            ("machine", vec![params.machine().name()]),
            ("error", Vec::from_iter(error.as_deref())),
        ];
        out.write_texts(arguments::choice("field", field, fields)?)
    })
}

/// A trial's score in each fold, or NaN in one that it did not reach.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_tuning_trial_fold_scores(
    tuning: Option<&mercer_tuning>,
    trial: size_t,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.copy(&find(tuning, trial)?.fold_scores))
}

/// A trial's machine and all its options, ready to fit.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_tuning_trial_params(
    tuning: Option<&mercer_tuning>,
    trial: size_t,
    out: Out<Owned<mercer_params>>,
) -> mercer_status {
    create(out, || Ok(mercer_params { params: find(tuning, trial)?.params.clone() }))
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_tuning_free(tuning: Owned<mercer_tuning>) {
    free(tuning);
}

fn find(tuning: Option<&mercer_tuning>, trial: usize) -> CallResult<&Trial> {
    let trials = &required("tuning", tuning)?.tuning.trials;
    trials.get(trial).ok_or_else(|| {
        Failure::argument(format!("`trial` is {trial}, but the search had {}", trials.len()))
    })
}
