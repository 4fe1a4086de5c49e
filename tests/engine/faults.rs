//! Numbers on which other SVM libraries go wrong.

use mercer::{Data, Machine};
use ndarray::{Array2, array};

use crate::support::*;
use crate::{formulas, kkt};

#[test]
fn a_large_shift_changes_nothing() {
    let set =
        Set::line(&[1.0, 2.0, 8.0, 9.0].map(|x| 1_700_000_000.0 + x), &[1.0, 1.0, -1.0, -1.0]);
    for form in [Form::RowMajor, Form::Csr, Form::Wide] {
        let data = form.of(&set.x);
        let model = set.fit_on(&params("c-svc gamma=0.1"), &data).unwrap();
        assert_near(model.report().dual_objective, 1.063246, 1e-5, "objective");
        assert_eq!(model.predict(&data).unwrap(), set.y);
        assert_eq!(reloaded(&model).predict(&data).unwrap(), set.y);
    }
}

#[test]
fn scaling_removes_a_shift_as_large_as_a_timestamp() {
    let mut set = Set::blobs(60, 3, 2, 0);
    set.x.mapv_inplace(|x| (4.0 * x).round());
    let shifted = Set { x: &set.x + 1.7e15, ..set.clone() };
    for kernel in ["linear", "polynomial", "rbf"] {
        let spec = format!("c-svc scale=range tolerance=1e-8 kernel={kernel}");
        assert_all_near(
            &shifted.scores(&shifted.fit(&spec)),
            &set.scores(&set.fit(&spec)),
            1e-5,
            &spec,
        );
    }
}

#[test]
fn far_apart_clusters_keep_their_detail() {
    // No one centre is near all the rows, so expanding the distances would cancel.
    let mut set = Set::blobs(600, 3, 2, 0);
    set.x.column_mut(0).indexed_iter_mut().for_each(|(row, x)| *x += 1e9 * (row % 2) as f64);
    let gram = formulas::rbf_gram(0.5, &set.x);
    for form in [Form::RowMajor, Form::Csr] {
        let data = form.of(&set.x);
        let model = set.fit_on(&params("c-svc gamma=0.5"), &data).unwrap();
        kkt::verify_with_scores(&model, &set, &gram, &data);
    }
}

#[test]
fn a_shifted_column_gives_the_same_default_model() {
    let set = Set::read("iris.train");
    let mut shifted = set.clone();
    shifted.x.column_mut(2).mapv_inplace(|x| x + 1000.0);
    for spec in MACHINES.map(|spec| format!("{spec} tolerance=1e-8")) {
        let scores = shifted.scores(&shifted.fit(&spec));
        assert_all_near(&scores, &set.scores(&set.fit(&spec)), 1e-5, &spec);
    }
}

#[test]
fn a_huge_polynomial_kernel_ends_at_once() {
    let set = Set::new(array![[1.0, 65537.0], [2.0, 65537.0]], &[0.0, 1.0]);
    let model = set.fit("c-svc kernel=polynomial degree=2 gamma=0.5");
    assert!(model.report().iterations < 100);
    assert_all_near(&set.scores(&model), &array![[-1.0], [1.0]], 1e-3, "scores");
}

#[test]
fn an_overflowing_kernel_gives_a_finite_model_or_advice() {
    let set = Set::line(&[10.0, 11.0, 12.0, 13.0], &[0.0, 1.0, 0.0, 1.0]);
    for (spec, degree) in MACHINES.iter().flat_map(|spec| [(spec, 20), (spec, 200)]) {
        match set.try_fit(&format!(
            "{spec} kernel=polynomial degree={degree} gamma=10 max-iterations=100000"
        )) {
            Ok(model) => {
                assert!(set.scores(&model).iter().all(|score| score.is_finite()), "{spec}")
            }
            refused => assert_refused(refused, &["scal"]),
        }
    }
}

#[test]
fn a_far_row_gets_finite_scores_or_an_error() {
    let set = Set::line(&[-2.0, -1.9, 0.0, 0.1, 2.0, 2.1], &[0.0, 0.0, 1.0, 1.0, 2.0, 2.0]);
    for machine in Machine::all().filter(|&machine| machine != Machine::Density) {
        let model = set.fit(&format!("{machine} kernel=linear"));
        for exponent in 300..=308 {
            match model.scores(&Set::line(&[10f64.powi(exponent)], &[0.0]).data()) {
                Ok(scores) => assert!(scores.iter().all(|x| x.is_finite()), "{machine}: {scores}"),
                refused => assert_refused(refused, &["overflows"]),
            }
        }
    }
}

#[test]
fn a_huge_c_on_a_flat_kernel_is_still_exact() {
    for rows in [100, 400] {
        let set = Set::blobs(rows, 2, 2, 1);
        let model = set.fit("c-svc gamma=0.001 C=1e5");
        kkt::verify_with_scores(&model, &set, &formulas::rbf_gram(0.001, &set.x), &set.data());
    }
}

#[test]
fn nu_svc_explains_classes_that_coincide() {
    for x in [[1.0, 1.0, 1.0, 1.0], [1.0, 1.0, 2.0, 2.0]] {
        assert_refused(Set::line(&x, &[0.0, 1.0, 0.0, 1.0]).try_fit("nu-svc"), &["margin"]);
    }
}

#[test]
fn a_row_of_weight_zero_keeps_the_others_numbers() {
    let set = Set::line(&[-9.0, -2.0, -1.0, 1.0, 2.0], &[0.0, 0.0, 0.0, 1.0, 1.0]);
    let set = set.weighted(&[0.0, 1.0, 1.0, 1.0, 1.0]);
    let gram = set.x.dot(&set.x.t());
    for (kernel, rows) in [("linear", &set.x), ("precomputed", &gram)] {
        let data = Data::dense(rows.view()).unwrap();
        let model = set.fit_on(&params(&format!("c-svc kernel={kernel}")), &data).unwrap();
        assert_eq!(model.support_indices(), [2, 3]);
        assert_all_near(&model.scores(&data).unwrap(), &set.x, 1e-6, kernel);
    }
}

#[test]
fn a_weight_is_that_many_copies() {
    let mut set = Set::blobs(50, 3, 3, 2).weighted(&[3.0, 1.0, 0.0, 2.0, 1.0]);
    set.x[[2, 0]] = 50.0;
    let copies: Vec<usize> = (0..50).flat_map(|row| vec![row; set.weights[row] as usize]).collect();
    let copied = set.select(&copies).weighted(&[1.0]);
    for (spec, scale) in MACHINES.iter().flat_map(|spec| [(spec, "range"), (spec, "standard")]) {
        let balances = params(spec).machine().is_classifier() && !spec.starts_with("nu-svc");
        let balanced = if balances { "class-weight=balanced" } else { "" };
        let spec = format!("{spec} scale={scale} tolerance=1e-9 {balanced}");
        let (weighted, repeated) = (set.fit(&spec), copied.fit(&spec));
        assert_all_near(&set.scores(&weighted), &set.scores(&repeated), 1e-5, &spec);
        assert_near(
            weighted.report().dual_objective,
            repeated.report().dual_objective,
            1e-5,
            &spec,
        );
    }
}

#[test]
fn a_cycle_of_votes_goes_to_the_largest_score() {
    let set = Set::blobs(30, 2, 3, 3);
    let grid = Array2::from_shape_fn((40_000, 2), |(row, j)| {
        [row / 200, row % 200][j] as f64 / 25.0 - 4.0
    });
    let grid = Data::dense(grid).unwrap();
    for rule in ["scores", "first"] {
        let model = set.fit(&format!("c-svc kernel=linear vote-ties={rule}"));
        let (pairs, scores) = (model.pair_scores(&grid).unwrap(), model.scores(&grid).unwrap());
        let mut cycles = 0;
        for (row, label) in model.predict(&grid).unwrap().into_iter().enumerate() {
            assert_eq!(argmax(scores.row(row)), label as usize);
            let [ab, ac, bc] = [0, 1, 2].map(|pair| pairs[[row, pair]]);
            if (ab > 0.0) == (bc > 0.0) && (ab > 0.0) != (ac > 0.0) {
                cycles += 1;
                let winner =
                    if rule == "first" { 0 } else { argmax(&[-ab - ac, ab - bc, ac + bc]) };
                assert_eq!(label as usize, winner);
            }
        }
        assert!(cycles > 0);
    }
}

#[test]
fn nu_svc_does_not_ignore_class_weights() {
    let set = Set::blobs(60, 2, 2, 4);
    let spec = "nu-svc gamma=0.5 tolerance=1e-7";
    let model = set.fit(&format!("{spec} class-weight=1=1.5"));
    kkt::verify(&model, &set, &formulas::rbf_gram(0.5, &set.x));
    let changes = set.scores(&model) - set.scores(&set.fit(spec));
    assert!(changes.iter().any(|change| change.abs() > 0.1), "{changes}");
}

#[test]
fn a_class_weight_of_0_leaves_the_class_out() {
    let set = Set::blobs(90, 2, 3, 4);
    let others = set.select(&Vec::from_iter((0..90).filter(|&row| set.y[row] != 1.0)));
    for spec in classifiers() {
        let (model, without) = (set.fit(&format!("{spec} class-weight=1=0")), others.fit(spec));
        assert_eq!(set.labels(&model), set.labels(&without), "{spec}");
    }
}

#[test]
fn a_score_is_positive_for_the_second_class_whatever_comes_first() {
    let set = Set::line(&[-2.0, -1.0, 1.0, 2.0], &[3.0, 3.0, 7.0, 7.0]);
    for spec in classifiers() {
        for order in [[0, 1, 2, 3], [3, 2, 1, 0]] {
            let model = set.select(&order).fit(spec);
            assert!(*set.scores(&model).last().unwrap() > 0.0, "{spec}");
            assert_eq!(set.labels(&model), set.y, "{spec}");
        }
    }
}

#[test]
fn one_new_row_is_scaled_by_the_training_ranges() {
    let set = Set::line(&[100.0, 150.0, 250.0, 300.0], &[0.0, 0.0, 1.0, 1.0]);
    let model = set.fit("c-svc kernel=linear scale=range C=100 tolerance=1e-9");
    assert_near(Set::line(&[500.0], &[1.0]).scores(&model)[[0, 0]], 6.0, 1e-6, "score");
}

#[test]
fn close_and_huge_labels_stay_apart() {
    for labels in [[0.2, 0.7], [3e9, 4e9], [1234567.0, 1234568.0]] {
        let set = Set::line(&[-1.0, 1.0], &labels);
        assert_eq!(set.labels(&reloaded(&set.fit("c-svc"))), labels);
    }
    let numbers: Vec<f64> = (0..40).map(|row| f64::from(row) / 7.0).collect();
    let model = Set::line(&numbers, &numbers).fit("c-svc");
    assert!(model.report().warnings.iter().any(|warning| warning.contains("svr")));
}

#[test]
fn a_huge_cache_and_eight_threads_at_once_change_nothing() {
    let set = Set::blobs(300, 4, 3, 5);
    let model = set.fit("c-svc cache-mb=4096");
    assert_eq!(model.coefficients(), set.fit("c-svc").coefficients());
    let (bytes, expected) = (model.to_bytes().unwrap(), set.scores(&model));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                assert_eq!(set.scores(&mercer::Model::from_bytes(&bytes).unwrap()), expected);
                assert_eq!(set.scores(&model), expected);
            });
        }
    });
}
