//! Calibrated models: true probabilities on good data, and modest ones on bad.

use mercer::{Examples, Model, log_loss};
use ndarray::{Array2, Axis};

use crate::support::*;

const METHODS: [&str; 3] = ["platt", "temperature", "isotonic"];

fn calibrated(specs: impl IntoIterator<Item = &'static str>) -> impl Iterator<Item = String> {
    specs.into_iter().flat_map(|spec| METHODS.map(|method| format!("{spec} calibration={method}")))
}

/// The probabilities of a model without class weights, checked against its labels.
fn probabilities(model: &Model, set: &Set) -> Array2<f64> {
    let all = model.probabilities(&set.data()).unwrap();
    for (row, label) in all.outer_iter().zip(set.labels(model)) {
        assert_near(row.sum(), 1.0, 1e-12, &describe(model));
        assert!(row.iter().all(|&p| p > 0.0 && p < 1.0), "{}: {row}", describe(model));
        let class = model.classes().iter().position(|&known| known == label).unwrap();
        assert_eq!(row[class], row[argmax(row)], "{}: {row}", describe(model));
    }
    all
}

fn warns(model: &Model) -> bool {
    model.report().warnings.iter().any(|warning| warning.contains("calibration"))
}

fn halves(set: &Set) -> (Set, Set) {
    let rows: Vec<usize> = (0..set.y.len()).collect();
    let (train, test) = rows.split_at(rows.len() / 2);
    (set.select(train), set.select(test))
}

/// `common` rows around 0 and `rare` ones around 1.5.
fn lopsided(common: usize, rare: usize, seed: u64) -> Set {
    let mut rng = rng(seed);
    let y: Vec<f64> = (0..common + rare).map(|row| f64::from(row >= common)).collect();
    Set::line(&y.iter().map(|y| 1.5 * y + normal(&mut rng)).collect::<Vec<_>>(), &y)
}

#[test]
fn probabilities_are_true_on_new_rows_and_leave_the_scores_alone() {
    for count in [2, 4] {
        let (train, test) = halves(&Set::blobs(700, 6, count, 10));
        let classes: Vec<usize> = test.y.iter().map(|&label| label as usize).collect();
        for machine in classifiers() {
            let raw = train.fit(machine);
            for spec in calibrated([machine]) {
                let model = train.fit(&spec);
                let p = probabilities(&model, &test);
                let loss = log_loss(p.view(), &classes, None).unwrap();
                assert!(!warns(&model) && loss < 0.85 * (count as f64).ln(), "{spec}: {loss}");
                let claimed = p.map_axis(Axis(1), |row| row[argmax(row)]).sum() / 350.0;
                let right = test.labels(&model).iter().zip(&test.y).filter(|(a, b)| a == b).count();
                assert_near(claimed, right as f64 / 350.0, 0.08, &spec);
                assert_all_near(&test.scores(&model), &test.scores(&raw), 1e-2, &spec);
                assert_eq!(probabilities(&reloaded(&model), &test), p);
                if spec.ends_with("temperature") {
                    assert_eq!(test.labels(&model), test.labels(&raw), "{spec}");
                }
            }
        }
    }
}

#[test]
fn a_model_that_only_memorises_keeps_its_labels() {
    let x: Vec<f64> = (1..=20).map(f64::from).collect();
    let machines =
        ["c-svc", "c-svc multiclass=one-vs-all", "l2-svc", "crammer-singer", "lee-lin-wahba"];
    for cuts in [[10.0, 20.0], [15.0, 20.0], [3.0, 20.0], [7.0, 14.0], [1.0, 11.0]] {
        let y: Vec<f64> =
            x.iter().map(|x| cuts.iter().filter(|&cut| x > cut).count() as f64).collect();
        let set = Set::line(&x, &y);
        for spec in calibrated(machines) {
            let model = set.fit(&format!("{spec} gamma=1000 C=100"));
            probabilities(&model, &set);
            assert_eq!(set.labels(&model), y, "{spec}");
            assert!(warns(&model), "{spec} {cuts:?}");
            for weight in ["balanced", "1=5", "1=0.2"] {
                let model = set.fit(&format!("{spec} gamma=1000 C=100 class-weight={weight}"));
                assert_eq!(set.labels(&model), y, "{spec} {weight}");
            }
        }
    }
}

#[test]
fn one_row_a_class_keeps_its_label() {
    for set in [Set::line(&[1.0, -1.0], &[1.0, -1.0]), Set::new(Array2::eye(3), &[0.0, 1.0, 2.0])] {
        for spec in calibrated(classifiers()) {
            let model = set.fit(&format!("{spec} kernel=linear"));
            probabilities(&model, &set);
            assert_eq!(set.labels(&model), set.y, "{spec}");
            assert!(warns(&model), "{spec}");
        }
    }
}

#[test]
fn constant_scores_give_the_prior() {
    let y: Vec<f64> = (0..20).map(|row| f64::from(row == 4)).collect();
    let set = Set::line(&[1.0; 20], &y);
    for spec in calibrated(["c-svc", "l2-svc", "weston-watkins"]) {
        let model = set.fit(&spec);
        assert_near(probabilities(&model, &set)[[0, 1]], 0.05, 0.04, &spec);
        assert!(warns(&model), "{spec}");
    }
}

#[test]
fn a_balanced_rare_class_keeps_its_recall_and_its_true_probability() {
    let (train, rare) = (lopsided(970, 30, 11), lopsided(0, 500, 12));
    let recall = |model: &Model| rare.labels(model).iter().sum::<f64>() / 500.0;
    let raw = recall(&train.fit("c-svc class-weight=balanced"));
    assert!(raw > 0.6);
    for spec in calibrated(["c-svc class-weight=balanced"]) {
        let model = train.fit(&spec);
        assert!(recall(&model) > raw - 0.12, "{spec}: {} against {raw}", recall(&model));
        // A temperature has no offset with which to undo the class weights.
        if !spec.ends_with("temperature") {
            let mean = model.probabilities(&train.data()).unwrap().column(1).sum() / 1000.0;
            assert_near(mean, 0.03, 0.01, &spec);
        }
    }
}

#[test]
fn groups_keep_near_copies_from_vouching_for_each_other() {
    let near_copies = |seed| {
        let mut rng = rng(seed);
        let centres = Array2::from_shape_fn((40, 5), |_| normal(&mut rng));
        let x = Array2::from_shape_fn((400, 5), |(i, j)| {
            centres[[i / 10, j]] + 0.01 * normal(&mut rng)
        });
        Set::new(x, &(0..400).map(|row| f64::from(row / 10 % 2)).collect::<Vec<_>>())
    };
    let groups: Vec<i64> = (0..400).map(|row| row / 10).collect();
    for spec in calibrated(["c-svc C=10"]) {
        let (mut grouped, mut ungrouped) = (0.0, 0.0);
        for seed in 0..8 {
            let (train, new) = (near_copies(seed), near_copies(100 + seed));
            let confidence = |model: &Model| {
                probabilities(model, &new).map_axis(Axis(1), |row| row[argmax(row)]).sum() / 400.0
            };
            let data = train.data();
            let examples = Examples::labelled(&data, &train.y).groups(&groups);
            grouped += confidence(&params(&spec).fit(examples).unwrap()) / 8.0;
            ungrouped += confidence(&train.fit(&spec)) / 8.0;
        }
        assert!(grouped < 0.6 && ungrouped > 0.7, "{spec}: {grouped}, {ungrouped}");
    }
}

#[test]
fn folds_may_outnumber_the_rows() {
    let x = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    for y in [[0.0, 0.0, 0.0, 1.0, 1.0, 1.0], [0.0, 0.0, 1.0, 1.0, 2.0, 2.0]] {
        let set = Set::line(&x, &y);
        for spec in calibrated(classifiers()) {
            for folds in [2, 6, 1000] {
                probabilities(&set.fit(&format!("{spec} calibration-folds={folds}")), &set);
            }
        }
    }
}

#[test]
fn the_seed_alone_decides_the_probabilities() {
    let set = Set::blobs(900, 64, 3, 13);
    for machine in ["c-svc", "crammer-singer"] {
        let run = |options: &str| {
            probabilities(&set.fit(&format!("{machine} calibration=platt {options}")), &set)
        };
        let first = run("seed=5 threads=1");
        assert_eq!(first, run("seed=5 threads=2"));
        assert_ne!(first, run("seed=6"));
    }
}

#[test]
fn sample_weights_count_in_the_probabilities() {
    let mut set = lopsided(200, 200, 14);
    set.weights[..200].fill(9.0);
    let model = set.fit("c-svc calibration=platt");
    let p = probabilities(&model, &set);
    assert_near(
        p.column(1).iter().zip(&set.weights).map(|(p, w)| p * w).sum::<f64>() / 2000.0,
        0.1,
        0.02,
        "share",
    );
}

#[test]
fn a_threshold_cuts_the_second_probability() {
    let set = lopsided(100, 60, 15);
    let model = reloaded(&set.fit("c-svc calibration=platt threshold=0.2"));
    let p = model.probabilities(&set.data()).unwrap();
    let expected: Vec<f64> = p.column(1).iter().map(|&p| f64::from(p >= 0.2)).collect();
    assert_eq!(set.labels(&model), expected);
    assert_ne!(set.labels(&set.fit("c-svc calibration=platt")), expected);
}
