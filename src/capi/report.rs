//! The report of a fit, in which an SVM solved one or more problems: one for each class or pair, perhaps.

use libc::{c_char, size_t};

use super::arguments::{self, Out, Text, give, required};
use super::buffer::OutBuffer;
use super::fit::mercer_model;
use super::status::{Failure, guard, mercer_status};
use crate::base::memory;
use crate::{Compression, RowStatus};

/// The row is not a support vector.
pub const MERCER_ROW_NOT_SUPPORT: i32 = 0;
/// A support vector whose alpha is below its bound.
pub const MERCER_ROW_UNBOUNDED: i32 = 1;
/// A support vector at its bound, on the right side.
pub const MERCER_ROW_BOUNDED_CORRECT: i32 = 2;
/// A support vector at its bound, on the wrong side.
pub const MERCER_ROW_BOUNDED_WRONG: i32 = 3;

/// One `field` of the whole fit: "converged" (1 or 0), "kkt_violation", "primal_objective",
/// "dual_objective", "support_vectors", "iterations", "fit_seconds", "problems" (their number; 0 but
/// for an SVM), "tied_share" (of training rows whose two best scores tie; NaN but for
/// "crammer-singer"), "bandwidth" (NaN but for "density"), "weights_only" or "approximate" (1 or 0).
/// These are NaN but after `mercer_model_compress`: "original_support_vectors", "compared_rows",
/// "changed_label_share" (of those rows; NaN without classes or novelty), "score_rms_error" and
/// "score_max_error".
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_report(
    model: Option<&mercer_model>,
    field: Text,
    out: Out<f64>,
) -> mercer_status {
    give(out, || {
        let report = required("model", model)?.model.report();
        let compressed =
            |figure: fn(Compression) -> f64| report.compression.map_or(f64::NAN, figure);
        let fields = [
            ("converged", f64::from(report.converged)),
            ("kkt_violation", report.kkt_violation),
            ("primal_objective", report.primal_objective),
            ("dual_objective", report.dual_objective),
            ("support_vectors", report.support_vectors as f64),
            ("iterations", report.iterations as f64),
            ("fit_seconds", report.fit_seconds),
            ("problems", report.problems.len() as f64),
            ("tied_share", report.tied_share.unwrap_or(f64::NAN)),
            ("bandwidth", report.bandwidth.unwrap_or(f64::NAN)),
            ("weights_only", f64::from(report.weights_only)),
            ("approximate", f64::from(report.approximate)),
            ("original_support_vectors", compressed(|c| c.original_support_vectors as f64)),
            ("compared_rows", compressed(|c| c.compared_rows as f64)),
            ("changed_label_share", compressed(|c| c.changed_label_share.unwrap_or(f64::NAN))),
            ("score_rms_error", compressed(|c| c.score_rms_error)),
            ("score_max_error", compressed(|c| c.score_max_error)),
        ];
        arguments::choice("field", field, fields)
    })
}

/// A `field` that is a series: "eigenvalues" or "explained_variance" (as shares of 1) by component,
/// the perceptron's "mistakes" by epoch, or by pair of classes "platt_slopes" and "platt_intercepts",
/// which turn a pair's score into its second class's log-odds. It is empty where there is no such thing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_report_series(
    model: Option<&mercer_model>,
    field: Text,
    out: *mut f64,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let model = &required("model", model)?.model;
        let (report, calibration) = (model.report(), model.parts().calibration.as_ref());
        let lines = calibration.and_then(|it| it.calibrator.pair_lines()).unwrap_or_default();
        let platt = |part: usize| memory::collect(lines.iter().map(|line| line[part]));
        let mistakes = memory::collect(report.mistakes.iter().map(|&count| count as f64))?;
        let fields = [
            ("eigenvalues", &report.eigenvalues),
            ("explained_variance", &report.explained_variance),
            ("mistakes", &mistakes),
            ("platt_slopes", &platt(0)?),
            ("platt_intercepts", &platt(1)?),
        ];
        out.copy(arguments::choice("field", field, fields)?)
    })
}

/// Lists the fit's warnings. Show them to the user.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_warnings(
    model: Option<&mercer_model>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(&required("model", model)?.model.report().warnings))
}

/// One `field` of one problem: "iterations", "primal_objective", "dual_objective", "margin",
/// "support_vectors", "bounded" (of those, how many), or "rho_or_epsilon" (as a nu machine found it).
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_problem_report(
    model: Option<&mercer_model>,
    problem: size_t,
    field: Text,
    out: Out<f64>,
) -> mercer_status {
    give(out, || {
        let problems = &required("model", model)?.model.report().problems;
        let report = problems.get(problem).ok_or_else(|| {
            Failure::argument(format!("`problem` is {problem}, but the fit had {}", problems.len()))
        })?;
        let fields = [
            ("iterations", report.iterations as f64),
            ("primal_objective", report.primal_objective),
            ("dual_objective", report.dual_objective),
            ("margin", report.margin),
            ("support_vectors", report.support_vectors as f64),
            ("bounded", report.bounded as f64),
            ("rho_or_epsilon", report.rho_or_epsilon),
        ];
        arguments::choice("field", field, fields)
    })
}

/// Each training row's alpha, slack and `MERCER_ROW_` status in one problem. Each of the three
/// buffers has room for `capacity` items.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_model_row_reports(
    model: Option<&mercer_model>,
    problem: size_t,
    alphas: *mut f64,
    slacks: *mut f64,
    statuses: *mut i32,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: each has room for `capacity` items.
    let (alphas, slacks, statuses) = unsafe {
        (
            OutBuffer::new(alphas, capacity, None).named("alphas"),
            OutBuffer::new(slacks, capacity, None).named("slacks"),
            OutBuffer::new(statuses, capacity, None).named("statuses"),
        )
    };
    guard(|| {
        let rows = required("model", model)?.model.row_reports(problem)?;
        alphas.write(rows.iter().map(|row| row.alpha))?;
        slacks.write(rows.iter().map(|row| row.slack))?;
        statuses.write(rows.iter().map(|row| match row.status {
            RowStatus::NotSupport => MERCER_ROW_NOT_SUPPORT,
            RowStatus::Unbounded => MERCER_ROW_UNBOUNDED,
            RowStatus::BoundedCorrect => MERCER_ROW_BOUNDED_CORRECT,
            RowStatus::BoundedWrong => MERCER_ROW_BOUNDED_WRONG,
        }))
    })
}
