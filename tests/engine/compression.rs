//! Models of weights, and models with fewer support vectors.

use std::ops::ControlFlow;

use mercer::{Data, Error, Examples, Model, Progress};
use nalgebra::DMatrix;
use ndarray::{Array2, Axis};

use crate::support::*;

/// The values of a model's functions.
fn values(model: &Model, data: &Data<'_>) -> Array2<f64> {
    model
        .pair_scores(data)
        .or_else(|_| model.transform(data))
        .or_else(|_| model.scores(data))
        .unwrap()
}

fn rms(errors: &Array2<f64>) -> f64 {
    errors.mapv(|error| error * error).mean().unwrap().sqrt()
}

/// Every machine that takes any kernel, but `nu-svc`, which needs classes that overlap less.
fn machines() -> impl Iterator<Item = &'static str> {
    let others = ["kernel-pca components=3", "kernel-lda", "perceptron"];
    MACHINES.into_iter().filter(|spec| !spec.starts_with("nu-svc")).chain(others)
}

#[test]
fn weights_score_as_their_support_vectors_did() {
    let set = Set::blobs(90, 7, 4, 1).thinned(0.5);
    for (at, machine) in machines().enumerate() {
        for scale in ["none", "standard"] {
            let spec = format!("{machine} kernel=linear scale={scale}");
            let data = Form::ALL[at % Form::ALL.len()].of(&set.x);
            let model = set.fit_on(&params(&spec), &data).unwrap();
            let small = reloaded(&model.without_support_vectors().unwrap());
            assert_all_near(&values(&small, &data), &values(&model, &data), 1e-11, &spec);
            let report = small.report();
            assert!(report.weights_only && !report.approximate && report.problems.is_empty());
            assert_eq!((report.support_vectors, report.converged), (0, model.report().converged));
            assert_eq!((small.support_vectors().rows(), small.coefficients().nrows()), (0, 0));
            assert!(small.support_counts().into_iter().flatten().all(|count| count == 0));
            assert!(small.scaling().take(7).eq(model.scaling().take(7)), "{spec}");
            let again = small.without_support_vectors().unwrap();
            assert!(again.to_bytes().unwrap() == small.to_bytes().unwrap(), "{spec}");
        }
    }
}

#[test]
fn a_file_of_weights_has_little_else() {
    let set = Set::blobs(400, 200, 2, 2);
    let size = |set: &Set, form: Form| {
        let model = set.fit_on(&params("c-svc kernel=linear"), &form.of(&set.x)).unwrap();
        model.without_support_vectors().unwrap().to_bytes().unwrap().len()
    };
    assert!(size(&set, Form::Csr) < 200 * 8 + 1000);
    assert!(size(&set, Form::Wide) < 200 * 12 + 1000);
}

#[test]
fn weights_keep_their_digits_or_are_refused() {
    let mut set = Set::blobs(80, 3, 2, 3);
    set.x.column_mut(0).mapv_inplace(|value| value + 1e8);
    let model = set.fit("c-svc kernel=linear");
    let small = model.without_support_vectors().unwrap();
    assert_all_near(&set.scores(&small), &set.scores(&model), 1e-6, "far columns");
    set.x.column_mut(0).mapv_inplace(|value| value + 1e15);
    assert_refused(set.fit("c-svc kernel=linear").without_support_vectors(), &["far from 0"]);
}

#[test]
fn every_machine_compresses_and_reports_what_changed() {
    let (set, new) = (Set::blobs(500, 2, 3, 4), Set::blobs(700, 2, 3, 4));
    let new = new.select(&Vec::from_iter(500..700));
    for (at, machine) in machines().enumerate() {
        let spec = format!("{machine} gamma=0.3 scale=standard");
        let form = Form::ALL[at % Form::ALL.len()];
        let (data, unseen) = (form.of(&set.x), form.of(&new.x));
        let model = set.fit_on(&params(&spec), &data).unwrap();
        let small = reloaded(&model.compress(&data, 60).unwrap());
        let (report, found) = (small.report(), small.report().compression.unwrap());
        assert!(report.approximate && !report.converged && report.problems.is_empty(), "{spec}");
        assert!(
            report.support_vectors <= 60 && report.support_vectors == small.support_indices().len()
        );
        assert!(small.support_indices().iter().all(|row| model.support_indices().contains(row)));
        assert_eq!(found.original_support_vectors, model.support_indices().len());

        let errors = values(&small, &data) - values(&model, &data);
        let largest = errors.fold(0.0, |largest, error| error.abs().max(largest));
        assert_near(found.score_rms_error, rms(&errors), 1e-9, &spec);
        assert_near(found.score_max_error, largest, 1e-9, &spec);
        if let Some(share) = found.changed_label_share {
            let labels =
                small.predict(&data).unwrap().into_iter().zip(model.predict(&data).unwrap());
            assert_eq!(share, labels.filter(|(a, b)| a != b).count() as f64 / 500.0, "{spec}");
        }
        assert_eq!(
            found.changed_label_share.is_none(),
            spec.contains("svr") || spec.contains("pca")
        );
        let expected = values(&model, &unseen);
        let error = rms(&(values(&small, &unseen) - &expected));
        assert!(error < 0.15 * expected.std(0.0), "{spec}: {error} of {}", expected.std(0.0));
    }
}

/// The least squared error with which a constant and some `columns` of `kernel` fit `targets`.
fn least_error(kernel: &Array2<f64>, columns: &[usize], targets: &Array2<f64>) -> f64 {
    let value = |row, at: usize| columns.get(at).map_or(1.0, |&column| kernel[(row, column)]);
    let basis = DMatrix::from_fn(kernel.nrows(), columns.len() + 1, value).qr().q();
    let targets = DMatrix::from_fn(targets.nrows(), targets.ncols(), |i, j| targets[(i, j)]);
    (&targets - &basis * (basis.transpose() * &targets)).norm_squared()
}

#[test]
fn the_choice_is_as_good_as_trying_every_vector_at_every_step() {
    let set = Set::blobs(150, 4, 3, 5);
    for (spec, budget) in [("crammer-singer gamma=0.5", 8), ("epsilon-svr gamma=1", 30)] {
        let (model, data) = (set.fit(spec).exact(), set.data());
        let kernel = model.kernel().gram(&data, model.support_vectors()).unwrap();
        let (targets, mut chosen) = (set.scores(&model), Vec::new());
        while chosen.len() < budget {
            let open = (0..kernel.ncols()).filter(|column| !chosen.contains(column));
            let errors =
                open.map(|at| (least_error(&kernel, &[&chosen[..], &[at]].concat(), &targets), at));
            chosen.push(errors.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1);
        }
        let small = model.compress(&data, budget).unwrap();
        let error = (set.scores(&small) - &targets).mapv(|error| error * error).sum();
        let place = |row| model.support_indices().iter().position(|other| other == row).unwrap();
        let ours = Vec::from_iter(small.support_indices().iter().map(place));
        assert_near(error / least_error(&kernel, &ours, &targets), 1.0, 1e-3, spec);
        assert!(error < 1.03 * least_error(&kernel, &chosen, &targets), "{spec}");
    }
}

#[test]
fn no_more_vectors_are_kept_than_help() {
    let set = Set::blobs(300, 3, 2, 6);
    // A quadratic in three columns has nine terms and a constant.
    let model = set.fit("c-svc kernel=polynomial degree=2 coef0=1");
    let small = model.exact().compress(&set.data(), 50).unwrap();
    assert!((9..=11).contains(&small.report().support_vectors), "{small:?}");
    assert!(small.report().compression.unwrap().score_max_error < 1e-3);

    let model = set.fit("c-svc");
    let same = model.compress(&set.data(), 300).unwrap();
    assert!(same.coefficients() == model.coefficients() && !same.report().approximate);
}

#[test]
fn a_density_stays_one_and_far_rows_stay_novel() {
    let set = Set::blobs(600, 1, 2, 7);
    let model = set.fit("density bandwidth=0.1");
    let small = model.compress(&set.data(), model.support_indices().len() / 2).unwrap();
    let grid =
        Data::dense(Array2::from_shape_fn((4000, 1), |(at, _)| at as f64 / 100.0 - 20.0)).unwrap();
    assert_near(small.densities(&grid).unwrap().iter().sum::<f64>() / 100.0, 1.0, 1e-6, "mass");
    assert!(small.coefficients().iter().all(|&weight| weight > 0.0));
    assert_refused(model.compress(&Data::dense(column(&[1e6])).unwrap(), 2), &["density is 0"]);

    let model = set.fit("one-class");
    assert_eq!(model.compress(&set.data(), 3).unwrap().offsets(), model.offsets());
}

#[test]
fn calibration_and_precomputed_kernels_are_kept() {
    let set = Set::blobs(300, 2, 3, 8);
    let kernel = mercer::Kernel::rbf(0.3).unwrap();
    let gram = Data::dense(kernel.gram(&set.data(), &set.data()).unwrap()).unwrap();
    let model = set.fit_on(&params("c-svc kernel=precomputed calibration=platt"), &gram).unwrap();
    let [before, after] =
        [&model, &model.compress(&gram, 60).unwrap()].map(|m| m.probabilities(&gram).unwrap());
    assert!(rms(&(after - before)) < 0.01);
}

#[test]
fn few_rows_do_not_ruin_the_scores_of_others() {
    let set = Set::blobs(400, 2, 3, 9);
    let model = set.fit("c-svc gamma=20");
    let few = Data::dense(set.x.select(Axis(0), &[0, 3, 7, 10, 14])).unwrap();
    let small = model.compress(&few, 50).unwrap();
    assert!(values(&small, &set.data()).iter().all(|value| value.abs() < 100.0));
    assert_warns(&small, "only 5 rows");
}

#[test]
fn threads_change_nothing_and_the_caller_can_cancel() {
    let set = Set::blobs(3000, 10, 3, 10);
    for spec in ["c-svc", "c-svc multiclass=one-vs-all"] {
        let model = set.fit(spec);
        let on = |threads| model.compress_observed(&set.data(), 70, Some(threads), None).unwrap();
        assert!(on(1).to_bytes().unwrap() == on(3).to_bytes().unwrap(), "{spec}");
    }
    let mut stop = |progress: &Progress| {
        assert!(progress.fraction < 1.0);
        ControlFlow::Break(())
    };
    let many = Set::blobs(200_000, 10, 3, 10);
    let stopped = set.fit("c-svc").compress_observed(&many.data(), 1000, Some(1), Some(&mut stop));
    assert!(matches!(stopped, Err(Error::Cancelled)));
}

#[test]
fn what_cannot_be_done_is_refused() {
    let set = Set::blobs(100, 3, 2, 11);
    let (model, data) = (set.fit("c-svc"), set.data());
    assert_refused(model.without_support_vectors(), &["only a linear kernel", "rbf"]);
    assert_refused(model.compress(&data, 0), &["only a linear model"]);
    assert_refused(model.compress(&Set::blobs(9, 4, 2, 1).data(), 5), &["4 columns"]);
    assert_refused(model.compress(&Data::dense(Array2::zeros((0, 3))).unwrap(), 5), &["no rows"]);
    let weights = set.fit("c-svc kernel=linear").compress(&data, 0).unwrap();
    assert_eq!(weights.report().compression.unwrap().changed_label_share, Some(0.0));
    for small in [model.compress(&data, 5).unwrap(), weights] {
        assert_refused(
            small.bounds(Examples::labelled(&data, &set.y), 0.05, None),
            &["all its support"],
        );
        assert_refused(params("c-svc").start(&small), &["training rows"]);
    }
}
