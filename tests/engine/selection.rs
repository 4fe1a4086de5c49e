//! Cross-validation and tuning, against separate fits on copies of the rows.

use std::ops::ControlFlow;

use mercer::{
    Data, Error, Examples, Folds, Kernel, Machine, Metric, Output, Params, Search, Threading,
    Tuning, Validation,
};
use ndarray::{Array2, Axis};

use crate::support::{MACHINES, Set, assert_all_near, assert_near, assert_refused, params};

fn validate(set: &Set, spec: &str, folds: &Folds) -> Validation {
    let params = params(spec);
    params.cross_validate(set.examples(params.machine(), &set.data()), folds).unwrap()
}

fn tune(set: &Set, search: &Search) -> Tuning {
    search.run(set.examples(Machine::CSvc, &set.data()), &Folds::Count(3)).unwrap()
}

fn supervised() -> impl Iterator<Item = &'static str> {
    MACHINES.into_iter().filter(|spec| params(spec).machine().is_supervised())
}

/// Two classes in stripes along the first column, beside noise that is 10,000 times as large.
fn stripes(rows: usize) -> Set {
    let mut set = Set::blobs(rows, 2, 2, 5);
    set.y = set.x.column(0).iter().map(|x| (x * 1.5).floor().rem_euclid(2.0)).collect();
    set.x.column_mut(1).mapv_inplace(|noise| noise * 1e4);
    set
}

#[test]
fn a_fold_is_predicted_as_by_a_fit_that_was_never_given_it() {
    let mut set = Set::blobs(90, 3, 3, 1).weighted(&[1.0, 2.0, 0.0, 0.5, 1.0, 1.0, 1.0]);
    // A fit that saw this row would scale its column quite differently.
    set.x[(0, 1)] = 40.0;
    let calibrated = ["c-svc calibration=platt class-weight=balanced"];
    for spec in supervised().chain(calibrated) {
        let spec = format!("{spec} scale=range tolerance=1e-6").replace("nu=0.4", "nu=0.2");
        let validation = validate(&set, &spec, &Folds::Count(3));
        for held_out in validation.folds() {
            let others: Vec<usize> = (0..90).filter(|row| !held_out.contains(row)).collect();
            let (model, test) = (set.select(&others).fit(&spec), set.select(held_out));
            let pick = |output| validation.predictions(output).unwrap().select(Axis(0), held_out);
            assert_all_near(&pick(Output::Scores), &test.scores(&model), 1e-4, &spec);
            if let Ok(expected) = model.probabilities(&test.data()) {
                assert_all_near(&pick(Output::Probabilities), &expected, 1e-4, &spec);
            }
        }
        assert!(validation.predictions(Output::Labels).unwrap()[(2, 0)].is_nan());
    }
}

#[test]
fn a_grid_scores_as_separate_fits_do() {
    // The largest costs leave no variable at its bound, and need double precision.
    let costs = [0.03, 1.0, 0.25, 7.0, 100.0, 7000.0];
    for (classes, rows) in [(2, 240), (4, 80)] {
        let set = Set::blobs(rows, 4, classes, 2).weighted(&[1.0, 0.5, 2.0, 1.0, 0.0]);
        for spec in supervised().filter(|spec| spec.contains("C=2")) {
            let spec = spec.replace("C=2", "scale=standard");
            let is_classifier = params(&spec).machine().is_classifier();
            let metric = if is_classifier { Metric::Auc } else { Metric::Mae };
            let search = Search::new(params(&spec)).metric(metric);
            let tuning =
                tune(&set, &search.grid("C", costs).unwrap().grid("gamma", [2, 4]).unwrap());
            assert_eq!(tuning.trials.len(), 12);
            for trial in &tuning.trials {
                let data = set.data();
                let examples = set.examples(Machine::CSvc, &data);
                let alone = trial.params.cross_validate(examples, &Folds::Count(3)).unwrap();
                let what = format!("{spec} {:?}", trial.options);
                assert!(trial.complete && trial.converged, "{what}");
                assert_near(trial.score, alone.score(metric).unwrap(), 4e-3, &what);
                assert_near(
                    trial.fold_scores[1],
                    alone.fold_scores(metric).unwrap()[1],
                    0.01,
                    &what,
                );
            }
        }
    }
}

#[test]
fn a_gram_matrix_and_a_callback_score_as_the_linear_kernel_does() {
    let set = Set::blobs(100, 3, 3, 3);
    let gram = set.x.dot(&set.x.t());
    let values = gram.clone();
    let caller = std::thread::current().id();
    let callback = Kernel::over_object_pairs(Threading::CallingThread, move |i, j| {
        assert_eq!(std::thread::current().id(), caller);
        Ok(values[(i, j)])
    });
    let forms = [
        (Kernel::linear(), set.data()),
        (Kernel::precomputed(), Data::dense(gram.view()).unwrap()),
        (callback, Data::objects(0..100).unwrap()),
    ];
    let [linear, others @ ..] = forms.map(|(kernel, data)| {
        let params = params("c-svc tolerance=1e-7 threads=2").kernel(kernel);
        let examples = Examples::labelled(&data, &set.y);
        let validation = params.cross_validate(examples, &Folds::default()).unwrap();
        let search = Search::new(params).metric(Metric::Auc).grid("C", [0.01, 0.1, 1.0]).unwrap();
        let trials = search.run(examples, &Folds::default()).unwrap().trials;
        let scores = Array2::from_shape_fn((3, 1), |(trial, _)| trials[trial].score);
        (validation.predictions(Output::Scores).unwrap().to_owned(), scores)
    });
    for other in others {
        assert_all_near(&other.0, &linear.0, 1e-4, "predictions");
        assert_all_near(&other.1, &linear.1, 1e-3, "the grid");
    }
}

#[test]
fn groups_keep_near_copies_from_flattering_the_score() {
    let originals = Set::blobs(40, 5, 2, 4);
    let mut set = originals.select(&(0..200).map(|row| row / 5).collect::<Vec<_>>());
    set.y = (0..200).map(|row| f64::from(row / 10 % 2)).collect();
    let (data, groups): (_, Vec<i64>) = (set.data(), (0..200).map(|row| row / 5).collect());
    let examples = Examples::labelled(&data, &set.y);
    let search = Search::new(params("c-svc gamma=5")).grid("C", [1, 10]).unwrap();
    assert!(search.run(examples, &Folds::default()).unwrap().best().score > 0.95);
    let tuning = search.run(examples.groups(&groups), &Folds::default()).unwrap();
    assert!(tuning.best().score < 0.7);
    assert!(tuning.best().params.fit(examples.groups(&groups)).is_ok());
}

#[test]
fn a_class_that_a_fold_never_saw_counts_as_wrong() {
    let set = Set::line(
        &[0.0, 0.1, 0.2, 0.3, 5.0, 5.1, 5.2, 5.3, 9.0],
        &[1., 1., 1., 1., 2., 2., 2., 2., 3.],
    );
    let folds = Folds::Given(vec![7, -1, 7, -1, 7, -1, 7, -1, 7]);
    let validation = validate(&set, "c-svc C=100", &folds);
    assert_eq!(validation.folds(), [vec![1, 3, 5, 7], vec![0, 2, 4, 6, 8]]);
    let expected = ndarray::array![[4.0, 0.0, 0.0], [0.0, 4.0, 0.0], [0.0, 1.0, 0.0]];
    assert_eq!(validation.confusion().unwrap(), expected);
    assert_eq!(validation.fold_scores(Metric::Accuracy).unwrap(), [1.0, 0.8]);
    let scores = validation.predictions(Output::Scores).unwrap();
    assert!(scores[(0, 0)] > scores[(0, 1)] && scores[(0, 2)] == f64::NEG_INFINITY);
}

#[test]
fn a_grid_leaves_out_what_a_point_cannot_use_and_survives_failures() {
    let mut search = Search::new(params("c-svc"));
    for (name, values) in [
        ("machine", "c-svc nu-svc"),
        ("kernel", "linear rbf"),
        ("gamma", "0.1 1"),
        ("C", "1 10"),
        ("nu", "0.6 0.99"),
    ] {
        search = search.grid(name, values.split(' ')).unwrap();
    }
    let tuning = tune(&Set::blobs(60, 2, 2, 6), &search);
    let options =
        |trial: usize| tuning.trials[trial].options.iter().map(|o| &*o.1).collect::<Vec<_>>();
    assert_eq!((tuning.trials.len(), options(0)), (12, vec!["c-svc", "linear", "1"]));
    assert_eq!(options(11), ["nu-svc", "rbf", "1", "0.99"]);
    assert!(tuning.trials[11].score.is_nan() && tuning.best().error.is_none());
    assert!(tuning.warnings[0].contains("3 of 12 points failed, such as: nu is 0.99"));
}

#[test]
fn the_automatic_search_finds_the_scaling_and_drops_points_on_any_thread_count() {
    let set = stripes(400);
    assert!(validate(&set, "c-svc", &Folds::Count(3)).score(Metric::Accuracy).unwrap() < 0.6);
    let [one, two] =
        [1, 2].map(|n| tune(&set, &Search::new(params(&format!("c-svc threads={n}")))));
    assert!(one.best().score > 0.88 && one.best().complete && one.complete, "{:?}", one.best());
    assert_ne!(one.best().params.option("scale"), Some("none"));
    assert!(2 * one.trials.iter().filter(|trial| trial.complete).count() < one.trials.len());
    let record = |tuning: &Tuning| -> Vec<_> {
        tuning.trials.iter().map(|trial| (trial.options.clone(), trial.score.to_bits())).collect()
    };
    assert_eq!(record(&one), record(&two));
}

#[test]
fn the_automatic_search_suits_the_targets_units_and_keeps_what_is_set() {
    let mut set = Set::blobs(150, 1, 2, 7);
    for (spec, unit) in [("epsilon-svr", 1e3), ("epsilon-svr gamma=1", 0.1), ("nu-svr", 1.0)] {
        set.y = set.x.iter().map(|x| unit * (3.0 * x).sin()).collect();
        let tuning = tune(&set, &Search::new(params(spec)).metric(Metric::R2));
        let best = tuning.best();
        assert!(best.score > 0.98, "{spec}: {best:?}");
        assert_eq!(best.options.iter().any(|option| option.0 == "gamma"), !spec.contains("gamma"));
    }
}

#[test]
fn many_rows_start_with_a_sample_and_end_with_all() {
    let mut set = Set::blobs(4200, 2, 2, 8);
    set.y = set.x.column(0).iter().map(|&x| f64::from(x > 0.0)).collect();
    let tuning = tune(&set, &Search::new(params("c-svc scale=none gamma=0.5")));
    assert!(tuning.best().rows == 4200 && tuning.best().score > 0.99);
    assert!(tuning.trials.iter().any(|trial| trial.rows % 1400 != 0));
}

#[test]
fn a_budget_or_an_interrupt_keeps_the_best_so_far() {
    let set = Set::blobs(40, 2, 2, 9);
    let data = set.data();
    let examples = Examples::labelled(&data, &set.y);
    // The second point would take minutes.
    let slow = Kernel::over_row_pairs(Threading::CallingThread, |_, _| {
        std::thread::sleep(std::time::Duration::from_micros(200));
        Ok(1.0)
    });
    let search = |spec: &str, kernels: &[&Kernel]| {
        Search::new(params(spec)).kernels(kernels.iter().copied().cloned())
    };
    let linear = Kernel::linear();
    let kernels = [&[&linear][..], &[&slow; 100]].concat();
    let (folds, stop) = (&Folds::Count(2), &mut |_: &_| ControlFlow::Break(()));
    let late = search("c-svc max-seconds=0.01", &kernels).run(examples, folds).unwrap();
    let stopped = search("c-svc", &kernels).run_observed(examples, folds, stop).unwrap();
    for (tuning, cause) in [(late, "max-seconds"), (stopped, "interrupt")] {
        assert!(!tuning.complete && tuning.warnings[0].contains(cause));
        assert_eq!((tuning.best_index, tuning.trials[100].rows), (0, 0));
        assert_eq!(tuning.best().params.option("max-seconds"), None);
    }
    let nothing = search("c-svc", &[&slow]).run_observed(examples, folds, stop);
    assert!(matches!(nothing, Err(Error::Cancelled)));
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    let set = Set::line(&[0.0, 1.0, 2.0, 3.0], &[0.0, 1.0, 0.0, 1.0]);
    let data = set.data();
    let (examples, two) = (Examples::labelled(&data, &set.y), Folds::Count(2));
    let svc = Params::new(Machine::CSvc);
    for (folds, cause) in [
        (Folds::Count(1), "2 or more"),
        (Folds::Count(5), "only 4"),
        (Folds::Given(vec![0, 1]), "2 fold numbers"),
        (Folds::Given(vec![3; 4]), "one fold"),
        (Folds::Given(vec![0, 1, 0, 1]), "only one class"),
    ] {
        assert_refused(svc.cross_validate(examples, &folds), &[cause]);
    }
    let straddled =
        svc.cross_validate(examples.groups(&[0, 1, 1, 2]), &Folds::Given(vec![0, 0, 1, 1]));
    assert_refused(straddled, &["rows 1 and 2", "different folds"]);
    assert_refused(params("kernel-pca").cross_validate(examples, &two), &["kernel-pca"]);

    let grid = |spec, name, value| Search::new(params(spec)).grid(name, [value]);
    for (search, cause) in [
        (grid("c-svc", "cost", "1"), "`C`"),
        (grid("c-svc", "threads", "1"), "whole search"),
        (grid("c-svc", "nu", "0.5"), "a use for nu"),
        (grid("c-svc gamma=1", "kernel", "linear"), "a use for gamma"),
        (grid("c-svc C=2", "C", "1"), "both set and in the grid"),
        (grid("c-svc", "machine", "c-svc").unwrap().grid("machine", ["nu-svr"]), "for classifiers"),
        (Ok(Search::new(svc).metric(Metric::LogLoss)), "calibration"),
        (Ok(Search::new(params("c-svc C=1 gamma=1 scale=none"))), "nothing to tune"),
    ] {
        assert_refused(search.and_then(|search| search.run(examples, &two)), &[cause]);
    }
}
