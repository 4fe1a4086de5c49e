//! Progress, cancelling and limits.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use mercer::{Error, Kernel, Output, Progress, Threading};
use ndarray::Array2;

use crate::formulas::dot;
use crate::support::*;

/// Noise with alternating labels. With thousands of `rows` and [`HOPELESS`] options, it takes for ever.
fn noise(rows: usize) -> Set {
    let mut rng = rng(40);
    let y: Vec<f64> = (0..rows).map(|row| (row % 2) as f64).collect();
    Set::new(Array2::from_shape_fn((rows, 2), |_| normal(&mut rng)), &y)
}

const HOPELESS: &str = "gamma=10 C=1e8";

const SLOW: [&str; 4] = ["c-svc", "c-svc calibration=platt", "crammer-singer", "epsilon-svr"];

#[test]
fn a_hopeless_fit_reports_progress_and_can_be_cancelled() {
    let (set, caller) = (noise(3000), std::thread::current().id());
    for spec in SLOW {
        let params = params(&format!("{spec} {HOPELESS} max-iterations=1000000000000"));
        let mut seen: Vec<Progress> = Vec::new();
        let outcome =
            params.fit_observed(set.examples(params.machine(), &set.data()), &mut |now| {
                assert_eq!(std::thread::current().id(), caller);
                seen.push(*now);
                if seen.len() < 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
        assert!(matches!(outcome, Err(Error::Cancelled)), "{spec}");
        let [first, second] = seen[..] else { panic!("{spec}: called after cancelling") };
        assert!(first.fraction <= second.fraction && second.fraction < 1.0, "{spec}");
        assert!(first.seconds < second.seconds && first.iterations <= second.iterations, "{spec}");
        assert!(second.kkt_violation > 1e-3, "{spec}");
    }
}

#[test]
fn a_limit_leaves_a_usable_model_and_advice() {
    let set = noise(3000);
    for spec in SLOW {
        for (limit, value) in [
            ("max-iterations", "1"),
            ("max-iterations", "5000"),
            ("max-seconds", "0.02"),
            ("max-seconds", "1e-300"),
        ] {
            let model = set.fit(&format!("{spec} {HOPELESS} {limit}={value}"));
            let (report, name) = (model.report(), describe(&model));
            // What time allows may be the optimum of a sample.
            assert!(
                !report.converged && (limit == "max-seconds" || report.kkt_violation > 1e-3),
                "{name}"
            );
            assert!(report.primal_objective > report.dual_objective, "{name}");
            assert!(
                limit == "max-seconds" || report.iterations <= value.parse().unwrap(),
                "{name}"
            );
            let advice = report.warnings.join(" ");
            assert!(advice.contains(limit) && advice.contains("scal"), "{name}: {advice}");
            assert!(set.scores(&reloaded(&model)).iter().all(|score| score.is_finite()));
        }
    }
}

#[test]
fn no_fold_starts_once_the_time_is_up() {
    let values = |options: &str| {
        let asked = Arc::new(AtomicUsize::new(0));
        let count = asked.clone();
        let kernel = Kernel::over_row_pairs(Threading::Any, move |x, z| {
            count.fetch_add(1, Relaxed);
            Ok(dot(x, z))
        });
        let params = params(&format!("nu-svc cache-mb=0 max-seconds=1e-300 {options}"));
        let set = noise(200);
        set.fit_on(&params.kernel(kernel), &set.data()).unwrap();
        asked.load(Relaxed)
    };
    assert_eq!(values("calibration=platt calibration-folds=50"), values(""));
}

const OTHERS: [&str; 4] =
    ["kernel-pca", "kernel-lda basis=50", "density", "c-svc calibration=platt"];

#[test]
fn a_time_limit_that_is_not_met_changes_no_bit() {
    for set in [Set::blobs(700, 3, 3, 1), Set::blobs(90, 3, 3, 1)] {
        for spec in MACHINES.into_iter().chain(OTHERS) {
            let (free, limited) = (set.fit(spec), set.fit(&format!("{spec} max-seconds=1e6")));
            assert_eq!(set.scores(&free), set.scores(&limited), "{spec}");
            assert_eq!(free.report().warnings, limited.report().warnings, "{spec}");
        }
    }
}

#[test]
fn with_no_time_every_machine_gives_the_model_of_a_sample() {
    let mut set = Set::blobs(60_000, 2, 3, 2);
    set.x.column_mut(0).zip_mut_with(&ndarray::aview1(&set.y), |x, y| *x += 8.0 * y);
    for spec in MACHINES.into_iter().chain(OTHERS).chain(["c-svc C=0.002"]) {
        let model = set.fit(&format!("{spec} max-seconds=1e-300"));
        assert_warns(&model, "max-seconds");
        assert!(!model.report().converged && model.support_indices().len() <= 128, "{spec}");
        if model.machine().is_classifier() {
            let some = set.select(&Vec::from_iter(0..500));
            let labels = some.labels(&reloaded(&model));
            assert!(labels.iter().zip(&some.y).filter(|(a, b)| a == b).count() > 400, "{spec}");
        }
    }
}

#[test]
fn pairs_that_time_does_not_reach_keep_the_solution_of_a_sample() {
    // The first two classes are the same noise, on which a fit is hopeless. The others are easy.
    let mut set = noise(4000);
    for row in 3000..4000 {
        set.y[row] = (2 + row % 3) as f64;
        set.x[[row, 0]] = set.x[[row, 0]] / 10.0 + 5.0 * set.y[row];
        set.x[[row, 1]] /= 10.0;
    }
    for scheme in ["one-vs-one", "one-vs-all"] {
        let model =
            set.fit(&format!("c-svc {HOPELESS} multiclass={scheme} threads=1 max-seconds=1"));
        assert_warns(&model, "max-seconds");
        let right =
            set.labels(&model).iter().zip(&set.y).skip(3000).filter(|(a, b)| a == b).count();
        assert!(right > 900, "{scheme}: {right}");
    }
}

#[test]
fn a_prediction_can_be_cancelled() {
    let slow = Kernel::over_row_pairs(Threading::CallingThread, |x, z| {
        if x[0] == 9.0 {
            std::thread::sleep(Duration::from_micros(10));
        }
        Ok(dot(x, z))
    });
    let set = Set::line(&[-1.0, 1.0], &[0.0, 1.0]);
    let model = set.fit_on(&params("c-svc").kernel(slow), &set.data()).unwrap();
    let many = Form::RowMajor.of(&Array2::from_elem((100_000, 1), 9.0));
    let mut stop = |_: &Progress| ControlFlow::Break(());
    let outcome =
        model.evaluate(&many, Output::Labels, None, Some(&mut stop), &mut vec![0.0; 100_000]);
    assert!(matches!(outcome, Err(Error::Cancelled)));
}
