//! Fits that begin from an earlier model.

use mercer::{Folds, Machine, Model, Result, Search};

use crate::formulas::rbf_gram;
use crate::kkt::verify;
use crate::support::{MACHINES, Set, assert_near, assert_refused, params, reloaded};

fn first(set: &Set, rows: usize) -> Set {
    set.select(&Vec::from_iter(0..rows))
}

fn fit_from(earlier: &Model, set: &Set, spec: &str) -> Result<Model> {
    set.fit_on(&params(spec).start(earlier)?, &set.data())
}

/// The steps that `spec` takes on `set` from `earlier`, as a share of those from nothing.
fn share_of_steps(earlier: &Model, set: &Set, spec: &str) -> f64 {
    let (cold, warm) = (set.fit(spec), fit_from(&reloaded(earlier), set, spec).unwrap());
    verify(&warm, set, &rbf_gram(0.5, &set.x));
    let (cold, warm) = (cold.report(), warm.report());
    assert_near(warm.dual_objective, cold.dual_objective, 2e-3 * cold.dual_objective.abs(), spec);
    warm.iterations as f64 / cold.iterations as f64
}

#[test]
fn every_svm_reaches_its_optimum_in_fewer_steps() {
    for classes in [2, 4] {
        let set = Set::blobs(300, 4, classes, 3).weighted(&[1.0, 0.3, 0.0, 2.0, 1.0]);
        for spec in MACHINES.map(|spec| format!("{spec} gamma=0.5")) {
            let same = share_of_steps(&set.fit(&spec), &set, &spec);
            assert!(same < 0.2, "{spec}: {same} from its own optimum");
            let added = share_of_steps(&first(&set, 297).fit(&spec), &set, &spec);
            assert!(added < 1.0, "{spec}: {added} with rows added");
            for other in ["C=1.95", "C=2.05"].into_iter().filter(|_| spec.contains("C=2")) {
                let changed = share_of_steps(&set.fit(&spec.replace("C=2", other)), &set, &spec);
                assert!(changed < 1.0, "{spec}: {changed} from {other}");
            }
        }
    }
}

#[test]
fn rows_may_be_dropped_or_reordered_and_classes_may_come_or_go() {
    let all = Set::blobs(300, 4, 4, 3);
    let window = all.select(&Vec::from_iter((3..300).rev()));
    let without =
        |class: f64| all.select(&Vec::from_iter((0..300).filter(|&row| all.y[row] != class)));
    for spec in MACHINES.map(|spec| format!("{spec} gamma=0.5")) {
        let shifted = share_of_steps(&first(&all, 297).fit(&spec), &window, &spec);
        assert!(shifted < 1.0, "{spec}: {shifted} in a shifted window");
        let gained = share_of_steps(&without(1.0).fit(&spec), &all, &spec);
        share_of_steps(&all.fit(&spec), &without(0.0), &spec);
        // Half of the pairs are as they were.
        assert!(gained < 0.7 || spec != "c-svc C=2 gamma=0.5", "{gained} with a new class");
    }
}

#[test]
fn a_poor_start_still_ends_at_the_optimum() {
    let set = Set::blobs(150, 4, 3, 5).weighted(&[1.0, 0.0, 0.5]);
    let mut other = first(&set, 100).weighted(&[0.0, 3.0, 1.0, 1.0]);
    other.y.reverse();
    for spec in MACHINES {
        for (cost, nu) in [("C=0.001", "nu=0.05"), ("C=300", "nu=0.45")] {
            let earlier = spec.replace("C=2", cost).replace("nu=0.4", nu).replace("nu=0.3", nu);
            let earlier = other.fit(&format!("{earlier} gamma=2 scale=range"));
            share_of_steps(&earlier, &set, &format!("{spec} gamma=0.5"));
        }
    }
}

#[test]
fn calibration_is_as_without_a_start() {
    let (set, spec) = (Set::blobs(200, 4, 3, 1), "c-svc calibration=platt tolerance=1e-7");
    let warm = fit_from(&first(&set, 150).fit("c-svc C=3"), &set, spec).unwrap();
    let [warm, cold] = [warm, set.fit(spec)].map(|model| model.probabilities(&set.data()).unwrap());
    crate::support::assert_all_near(&warm, &cold, 1e-4, spec);
}

#[test]
fn a_model_that_does_not_suit_is_refused() {
    let set = Set::blobs(60, 3, 3, 1);
    let model = set.fit("c-svc");
    let refused = |set: &Set, spec, words| assert_refused(fit_from(&model, set, spec), words);
    refused(&set, "nu-svc", &["machine c-svc", "nu-svc"]);
    refused(&set, "kernel-pca", &["only an SVM"]);
    refused(&set, "c-svc multiclass=one-vs-all", &["is one-vs-one", "is one-vs-all"]);
    refused(&Set::blobs(60, 4, 3, 1), "c-svc", &["3 columns", "has 4"]);
    refused(&Set::blobs(60, 3, 3, 2), "c-svc", &["none of the support vectors"]);

    let (mut started, data) = (params("c-svc").start(&model).unwrap(), set.data());
    let (examples, folds) = (set.examples(Machine::CSvc, &data), Folds::default());
    assert_refused(started.cross_validate(examples, &folds), &["held-out"]);
    assert_refused(Search::new(started.clone()).run(examples, &folds), &["held-out"]);
    started.set_start(None).unwrap();
    started.cross_validate(examples, &folds).unwrap();
}
