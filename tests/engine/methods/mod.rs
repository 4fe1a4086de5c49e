//! The machines that are not SVMs: each against its references, and what they all must do.

mod density;
mod lda;
mod pca;
mod perceptron;

use std::ops::ControlFlow;
use std::time::Duration;

use mercer::{Data, Error, Kernel, Machine, Model, Threading};
use ndarray::Array2;
use serde_json::Value;

use crate::formulas::{dot, rbf_gram};
use crate::support::*;

/// Those that take any kernel.
const OVER_KERNELS: [&str; 4] = [
    "kernel-pca components=3 eigensolver=iterative",
    "kernel-lda",
    "kernel-lda basis=30",
    "perceptron",
];
const DENSITIES: [&str; 2] = ["density", "density estimator=cdf cdf-distance=0.1"];

/// The cases of `machine` in the file of reference solutions.
fn references(machine: &str) -> Vec<Value> {
    let mut cases: Vec<Value> = serde_json::from_str(&oracle_file("methods.json")).unwrap();
    cases.retain(|case| case["machine"] == machine);
    assert!(!cases.is_empty());
    cases
}

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

fn matrix(value: &Value) -> Array2<f64> {
    let rows: Vec<Vec<f64>> = serde_json::from_value(value.clone()).unwrap();
    Array2::from_shape_fn((rows.len(), rows[0].len()), |(i, j)| rows[i][j])
}

fn accuracy(model: &Model, set: &Set) -> f64 {
    let right = set.labels(model).iter().zip(&set.y).filter(|(found, y)| found == y).count();
    right as f64 / set.y.len() as f64
}

#[track_caller]
#[test]
fn every_form_of_rows_and_kernel_gives_the_same_model() {
    let set = Set::blobs(90, 6, 3, 1).thinned(0.6);
    let gram = rbf_gram(0.2, &set.x);
    for spec in OVER_KERNELS {
        let rbf = params(&format!("{spec} gamma=0.2"));
        let expected = set.scores(&set.fit_on(&rbf, &set.data()).unwrap());
        let check = |params, data: &Data<'_>| {
            let model = set.fit_on(&params, data).unwrap();
            assert_all_near(&model.scores(data).unwrap(), &expected, 1e-4, &describe(&model));
        };
        Form::ALL.iter().for_each(|form| check(rbf.clone(), &form.of(&set.x)));
        check(params(spec).kernel(Kernel::precomputed()), &Form::RowMajor.of(&gram));
        let callback = Kernel::over_row_pairs(Threading::CallingThread, |x, z| {
            Ok((-0.2 * (dot(x, x) + dot(z, z) - 2.0 * dot(x, z))).exp())
        });
        check(params(spec).kernel(callback), &set.data());
    }
}

#[test]
fn a_weight_is_as_many_copies() {
    let set = Set::blobs(45, 2, 3, 2).weighted(&[1.0, 3.0, 0.0, 2.0]);
    let copies: Vec<usize> = (0..45).flat_map(|row| vec![row; set.weights[row] as usize]).collect();
    let copied = set.select(&copies).weighted(&[1.0]);
    for spec in ["kernel-pca components=3", "kernel-lda", "density tolerance=1e-9", DENSITIES[1]] {
        assert_all_near(&set.scores(&set.fit(spec)), &set.scores(&copied.fit(spec)), 1e-4, spec);
    }
}

#[test]
fn a_model_survives_its_file_and_scores_one_row_as_a_batch() {
    let set = Set::blobs(80, 2, 3, 3);
    for spec in OVER_KERNELS.iter().chain(&DENSITIES) {
        let model = set.fit(&format!("{spec} scale=standard"));
        let (loaded, scores) = (reloaded(&model), set.scores(&model));
        assert_eq!((set.scores(&loaded), loaded.report()), (scores.clone(), model.report()));
        let mut alone = vec![0.0; scores.ncols()];
        let row = mercer::Row::dense(set.x.row(7));
        loaded.predictor().unwrap().evaluate(row, mercer::Output::Scores, &mut alone).unwrap();
        assert_eq!(alone, scores.row(7).to_vec(), "{spec}");
        assert_refused(model.save_libsvm("unused"), &["cannot hold"]);
    }
}

#[test]
fn the_threads_change_no_bit() {
    let set = Set::blobs(2200, 3, 3, 4);
    for spec in
        ["kernel-pca", "kernel-lda basis=300", "perceptron epochs=1", "density bandwidth=0.7"]
    {
        let [one, three] = [1, 3].map(|threads| set.fit(&format!("{spec} threads={threads}")));
        assert_eq!(one.coefficients(), three.coefficients(), "{spec}");
    }
}

#[test]
fn a_fit_reports_progress_and_can_be_cancelled() {
    let slow = Kernel::over_row_pairs(Threading::CallingThread, |x, z| {
        if x[0] > 1.0 && z[0] > 1.0 {
            std::thread::sleep(Duration::from_micros(1));
        }
        Ok(dot(x, z))
    });
    let (few, many) = (Set::blobs(2000, 2, 3, 5), Set::blobs(200_000, 2, 3, 5));
    let slowed = OVER_KERNELS.map(|spec| (params(spec).kernel(slow.clone()), &few));
    for (params, set) in
        slowed.into_iter().chain([(params(DENSITIES[0]), &many), (params(DENSITIES[1]), &few)])
    {
        let mut fractions = Vec::new();
        let outcome =
            params.fit_observed(set.examples(params.machine(), &set.data()), &mut |now| {
                fractions.push(now.fraction);
                ControlFlow::Break(())
            });
        assert!(matches!(outcome, Err(Error::Cancelled)), "{params:?}");
        assert!(matches!(fractions[..], [0.0..1.0]), "{params:?}: {fractions:?}");
    }
}

#[test]
fn the_classifiers_are_calibrated_and_tuned() {
    let all = Set::blobs(400, 4, 3, 6);
    let [train, test] = [0..200, 200..400].map(|rows| all.select(&Vec::from_iter(rows)));
    let classes: Vec<usize> = test.y.iter().map(|&y| y as usize).collect();
    let loss = |spec: &str| {
        let model = reloaded(&train.fit(spec));
        mercer::log_loss(model.probabilities(&test.data()).unwrap().view(), &classes, None).unwrap()
    };
    let svm = loss("c-svc calibration=platt");
    for machine in [Machine::KernelLda, Machine::Perceptron] {
        for method in ["platt", "temperature"] {
            let own = loss(&format!("{machine} calibration={method}"));
            assert!(own < svm + 0.2, "{machine} with {method} loses {own}, and c-svc {svm}");
        }
        let binary = Set::blobs(60, 2, 2, 7);
        let model = binary.fit(&format!("{machine} calibration=isotonic threshold=0.3"));
        assert_eq!(reloaded(&model).probabilities(&binary.data()).unwrap().ncols(), 2);

        let data = train.data();
        let search = mercer::Search::new(params(&format!("{machine} scale=none")));
        let tuning = search.run(train.examples(machine, &data), &mercer::Folds::Count(3)).unwrap();
        let tuned = train.fit_on(&tuning.best().params, &data).unwrap();
        assert!(accuracy(&tuned, &test) > accuracy(&train.fit("c-svc"), &test) - 0.06, "{machine}");
        assert_eq!(
            tuned.options().any(|option| option.0 == "regularization"),
            machine == Machine::KernelLda
        );
    }
}

#[test]
fn a_class_of_one_row_still_calibrates() {
    let mut set = Set::blobs(60, 2, 2, 8);
    set.y[5] = 9.0;
    for machine in ["kernel-lda", "perceptron"] {
        let model = set.fit(&format!("{machine} calibration=platt"));
        assert!(model.probabilities(&set.data()).unwrap().iter().all(|p| (0.0..=1.0).contains(p)));
    }
}

#[test]
fn an_output_or_option_of_another_machine_is_refused() {
    let set = Set::blobs(30, 2, 2, 9);
    assert_refused(set.fit("kernel-pca").predict(&set.data()), &["no labels", "transform"]);
    assert_refused(set.fit("c-svc").transform(&set.data()), &["kernel-pca", "c-svc"]);
    assert_refused(set.fit("kernel-lda").log_densities(&set.data()), &["density", "kernel-lda"]);
    for spec in
        ["kernel-pca C=1", "kernel-lda tolerance=1", "density gamma=1", "c-svc components=1"]
    {
        assert_refused(try_params(spec), &["has no option"]);
    }
}
