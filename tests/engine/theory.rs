//! Learning theory. The formulas' expected values come from Python's `decimal` at 50 digits, the radii
//! from SciPy's SLSQP, and the sonar model's figures from scikit-learn's `SVC`.

use std::ops::ControlFlow;

use mercer::{Bound, Data, Error, Examples, Kernel, Model, Threading, claimed_confidence};
use ndarray::Array2;
use rand::Rng;

use crate::support::*;

#[path = "../../examples/consistency.rs"]
#[expect(dead_code, reason = "its `main` only prints the table")]
mod consistency;

fn kernel(expression: &str) -> Kernel {
    expression.parse().unwrap()
}

fn bounds(set: &Set, model: &Model) -> Vec<Bound> {
    model.bounds(set.examples(model.machine(), &set.data()), 0.05, None).unwrap()
}

fn bound(set: &Set, model: &Model, name: &str) -> Bound {
    bounds(set, model).into_iter().find(|bound| bound.name == name).unwrap()
}

/// Points in the cube [−1, 1]^columns, with the class that `rule` gives, flipped at the rate `noise`.
fn cube(rows: usize, columns: usize, noise: f64, seed: u64, rule: fn(&[f64]) -> bool) -> Set {
    let mut rng = rng(seed);
    let x = Array2::from_shape_simple_fn((rows, columns), || rng.random_range(-1.0..1.0));
    let label = |row| f64::from(rule(x.row(row).as_slice().unwrap()) != rng.random_bool(noise));
    let y: Vec<f64> = (0..rows).map(label).collect();
    Set::new(x, &y)
}

#[test]
fn the_formulas_match_values_worked_out_separately() {
    let cases = [
        (Bound::countable(500.0, 1.0 / 1024.0, 0.05), 0.01985440815830689, ""),
        (Bound::vc(1e4, 0.02, 10.0, 0.05), 0.11507420850582702, ""),
        (Bound::vc(100.0, 0.1, 50.0, 0.01), 1.219402441497706, " (vacuous)"),
        (
            Bound::margin(5e4, 0.03, 2.0, 0.3, f64::INFINITY, 0.05),
            0.11987314323921312,
            " (an estimate)",
        ),
        (Bound::margin(5e4, 0.03, 2.0, 0.3, 11.0, 0.05), 0.07809310943338231, " (an estimate)"),
        (Bound::support_vectors(200.0, 30.0), 0.15, ""),
    ];
    for (bound, expected, marks) in cases {
        let bound = bound.unwrap();
        assert_near(bound.value, expected, 1e-14, bound.name);
        let shown = (expected * 1e4).ceil() / 1e4;
        assert!(bound.to_string().contains(&format!(" bound: {shown:.4}{marks}\n")), "{bound}");
    }
    for dimension in [100.0, 1e6, f64::INFINITY] {
        assert_eq!(Bound::vc(100.0, 0.0, dimension, 0.05).unwrap().value, f64::INFINITY);
    }

    let claim = |rows, classes, epsilon, c_prime, factor, exponent| {
        claimed_confidence(rows, classes, epsilon, c_prime, factor, exponent).unwrap()
    };
    assert_near(claim(1e9, 3, 0.1, 100.0, 3.0, 0.0), -14348906.0, 1e-6, "few rows");
    assert_near(claim(1e27, 3, 0.1, 100.0, 3.0, 0.0), 0.987279273829058, 1e-12, "many rows");
    assert_near(claim(3e18, 2, 0.5, 4.0, 0.3, 1.5), 0.978782880748716, 1e-12, "a power law");
    assert_eq!(claim(1e300, 5000, 0.1, 1e300, 1.0, 700.0), f64::NEG_INFINITY);
}

#[test]
fn the_formulas_refuse_what_they_are_not_defined_for() {
    assert_refused(Bound::countable(0.0, 0.5, 0.05), &["rows is 0"]);
    assert_refused(Bound::countable(9.0, 2.0, 0.05), &["prior is 2"]);
    assert_refused(Bound::vc(9.0, 0.1, 3.0, 95.0), &["delta is 95"]);
    assert_refused(Bound::vc(9.0, f64::NAN, 3.0, 0.05), &["training-error is NaN"]);
    assert_refused(Bound::vc(9.0, 0.1, f64::NAN, 0.05), &["vc-dimension"]);
    assert_refused(Bound::margin(9.0, 0.1, -1.0, 1.0, 3.0, 0.05), &["radius is -1"]);
    assert_refused(Bound::support_vectors(9.0, 10.0), &["at most the rows"]);
    assert_refused(claimed_confidence(9.0, 1, 0.1, 1.0, 1.0, 1.0), &["classes is 1"]);
}

#[test]
fn vc_dimensions_are_those_of_the_textbooks() {
    let cases = [
        ("linear", Some(257.0)),
        ("polynomial(degree=4)", Some(183181377.0)),
        ("polynomial(degree=4, coef0=1)", Some(186043585.0)),
        ("rbf", Some(f64::INFINITY)),
        ("0*rbf + linear", Some(257.0)),
        ("laplacian(gamma=0)", Some(1.0)),
        ("sigmoid", None),
        ("precomputed", None),
    ];
    for (expression, expected) in cases {
        assert_eq!(kernel(expression).vc_dimension(256).unwrap(), expected, "{expression}");
    }
}

/// The functions that a kernel with an offset can give have the dimension of `K + 1`'s rank.
#[test]
fn vc_dimensions_are_the_ranks_of_gram_matrices() {
    let set = cube(60, 3, 0.0, 1, |_| true);
    for expression in [
        "linear + constant(2)",
        "polynomial(gamma=1, degree=3)",
        "polynomial(gamma=1, degree=3, coef0=1)",
        "on_columns(linear, [1]) * on_columns(polynomial(gamma=1, degree=2, coef0=1), [2, 3])",
        "normalized(polynomial(gamma=1, degree=1, coef0=1))",
        "on_matrix(linear, [[1, 2, 3], [0, 1, 1]])",
    ] {
        let gram = kernel(expression).gram(&set.data(), &set.data()).unwrap() + 1.0;
        let rank = nalgebra::DMatrix::from_fn(60, 60, |i, j| gram[(i, j)]).rank(1e-9);
        assert_eq!(kernel(expression).vc_dimension(3).unwrap(), Some(rank as f64), "{expression}");
    }
}

#[test]
fn the_radius_is_a_convex_solvers_and_never_less() {
    let set = Set::read("sonar.train");
    for (expression, expected) in [
        ("linear", 4.378153100518523),
        ("rbf(gamma=0.05)", 0.8754854324799001),
        ("polynomial(gamma=0.1, degree=2, coef0=1)", 2.9682573449964904),
    ] {
        let gram = Data::dense(kernel(expression).gram(&set.data(), &set.data()).unwrap()).unwrap();
        for radius in [
            kernel(expression).radius(&set.data(), None),
            kernel(expression).radius(&Form::Csr.of(&set.x), None),
            Kernel::precomputed().radius(&gram, None),
        ] {
            let excess = radius.unwrap() / expected - 1.0;
            assert!((-1e-9..5e-6).contains(&excess), "{expression}: {excess}");
        }
    }
    // Orthonormal points are the corners of a simplex.
    let apart = Kernel::over_object_pairs(Threading::Any, |i, j| Ok(f64::from(i == j)));
    let radius = |rows| apart.radius(&Data::objects(0..rows).unwrap(), None);
    assert_near(radius(300).unwrap(), (1.0 - 1.0 / 300f64).sqrt(), 1e-5, "a simplex");
    assert_eq!(radius(1).unwrap(), 0.0);
    assert_refused(radius(0), &["no rows"]);
    let far = Data::dense(&set.x + 1000.0).unwrap();
    assert_near(Kernel::linear().radius(&far, None).unwrap(), 4.3781531, 1e-4, "a shift");
}

#[test]
fn a_models_bounds_match_those_from_scikit_learns_fit() {
    let set = Set::read("sonar.train");
    for tolerance in [1e-3, 1e-9] {
        let model = set.fit(&format!("c-svc C=2 gamma=0.05 tolerance={tolerance}"));
        let [vc, margin, support] = &bounds(&set, &model)[..] else { panic!("three should apply") };
        assert_eq!((vc.value, vc.training_error), (f64::INFINITY, Some(7.0 / 148.0)));
        assert_eq!((margin.vc_dimension, margin.training_error), (Some(88.0), Some(66.0 / 148.0)));
        assert_near(margin.margin.unwrap(), 0.0942657407, 1e-4, "the margin");
        assert!(margin.is_vacuous() && margin.is_estimate);
        assert_eq!((support.value, support.is_estimate), (101.0 / 148.0, false));
    }
}

#[test]
fn every_machine_has_the_same_margin_where_the_classes_are_apart() {
    let set = Set::line(&[-9.0, -3.0, 3.0, 5.0], &[0.0, 0.0, 1.0, 1.0]);
    for spec in ["c-svc C=9", "nu-svc nu=0.1", "crammer-singer", "weston-watkins", "lee-lin-wahba"]
    {
        let model = set.fit(&format!("{spec} kernel=linear tolerance=1e-9"));
        let margin = bound(&set, &model, "margin");
        assert_near(margin.margin.unwrap(), 3.0, 1e-6, spec);
        assert_near(margin.radius.unwrap(), 7.0, 1e-4, spec);
        assert_eq!((margin.training_error, margin.vc_dimension), (Some(0.0), Some(2.0)), "{spec}");
        let bits = 8.0 * model.to_bytes().unwrap().len() as f64;
        let expected = (bits * 2f64.ln() + 20f64.ln()) / 4.0;
        assert_near(bound(&set, &model, "countable").value, expected, 1e-9, spec);
    }
    let scaled = set.fit("c-svc kernel=linear scale=range");
    assert_near(bound(&set, &scaled, "margin").radius.unwrap(), 1.0, 1e-5, "scaled");
}

/// With a narrow kernel and a tiny C, ‖w‖ is nearly 0 and so is the training error, whatever the labels.
#[test]
fn memorising_random_labels_earns_no_bound() {
    let mut set = cube(400, 5, 0.0, 2, |_| true);
    set.y = [0.0, 1.0].repeat(200);
    let model = set.fit("c-svc gamma=1000 C=0.01");
    assert_eq!(set.labels(&model), set.y);
    assert!(bounds(&set, &model).iter().all(Bound::is_vacuous));
}

#[test]
fn a_weight_counts_as_copies() {
    let weighted = Set::blobs(90, 2, 2, 3).weighted(&[2.0, 0.0, 1.0]);
    let rows = (0..90).flat_map(|row| vec![row; weighted.weights[row] as usize]);
    let copied = weighted.select(&rows.collect::<Vec<_>>()).weighted(&[1.0]);
    let spec = "l2-svc kernel=linear tolerance=1e-9";
    let [found, expected] = [&weighted, &copied].map(|set| bounds(set, &set.fit(spec)));
    assert_eq!(found.len(), 3);
    for (found, expected) in found.iter().zip(&expected) {
        assert_near(found.value, expected.value, 1e-12, found.name);
    }
}

#[test]
fn a_model_gets_only_the_bounds_that_apply() {
    let names = |set: &Set, spec| -> Vec<_> {
        bounds(set, &set.fit(spec)).iter().map(|bound| (bound.name, bound.is_estimate)).collect()
    };
    let (two, three) = (Set::blobs(60, 2, 2, 4), Set::blobs(60, 2, 3, 4));
    for spec in classifiers() {
        assert_eq!(names(&three, spec), [("support-vectors", spec.starts_with("nu"))]);
    }
    assert_eq!(names(&two, "c-svc kernel=sigmoid"), [("support-vectors", true)]);
    assert_eq!(names(&two, "c-svc max-iterations=3")[2], ("support-vectors", true));

    let gram = Data::dense(kernel("rbf").gram(&two.data(), &two.data()).unwrap()).unwrap();
    let model = two.fit_on(&params("c-svc kernel=precomputed"), &gram).unwrap();
    let found = model.bounds(Examples::labelled(&gram, &two.y), 0.05, None).unwrap();
    let expected = bound(&two, &two.fit("c-svc"), "margin");
    assert_near(found[0].radius.unwrap(), expected.radius.unwrap(), 1e-5, "a Gram matrix");
}

#[test]
fn bounds_need_the_training_rows() {
    let set = cube(60, 2, 0.0, 5, |x| x[0] > 0.0);
    let model = set.fit("c-svc C=10");
    let on = |set: Set| model.bounds(set.examples(model.machine(), &set.data()), 0.05, None);
    assert_refused(on(set.select(&[0, 1, 2])), &["3 rows, not 60"]);
    assert_refused(on(cube(60, 2, 0.0, 6, |x| x[0] > 0.0)), &["differs"]);
    assert_refused(on(cube(60, 1, 0.0, 6, |x| x[0] > 0.0)), &["1 columns"]);
    assert_refused(on(cube(60, 2, 0.0, 5, |x| x[0] < 0.0)), &["more errors"]);
    assert_refused(on(Set { y: vec![7.0; 60], ..set.clone() }), &["no class 7"]);
    assert_refused(on(set.clone().weighted(&[0.5])), &["whole numbers"]);
    let data = set.data();
    let examples = Examples::labelled(&data, &set.y);
    assert_refused(set.fit("epsilon-svr").bounds(examples, 0.05, None), &["classifiers"]);
}

/// The class is whether x > 0, flipped one time in ten, so a threshold at t has the risk 0.1 + 0.4|t|.
#[test]
fn the_vc_bound_fails_no_more_often_than_its_confidence_allows() {
    let (mut failures, mut optimistic) = (0, 0);
    for seed in 0..200 {
        let set = cube(200, 1, 0.1, seed, |x| x[0] > 0.0);
        let model = set.fit("c-svc kernel=linear");
        let (weights, intercepts) = model.weights().unwrap();
        assert!(weights[(0, 0)] > intercepts[0].abs());
        let risk = 0.1 + 0.4 * (intercepts[0] / weights[(0, 0)]).abs();
        let vc = bound(&set, &model, "vc");
        assert!(vc.value < 0.5);
        failures += usize::from(risk > vc.value);
        optimistic += usize::from(risk > vc.training_error.unwrap());
    }
    assert!(failures <= 10 && optimistic > 50, "{failures} and {optimistic} of 200");
}

#[test]
fn rows_that_are_wrong_when_left_out_never_outnumber_the_support_vectors() {
    let mut all_wrong = 0;
    for seed in 0..200 {
        let set = cube(24, 2, 0.1, seed, |x| x[0] > x[1]);
        let spec = ["c-svc gamma=1 C=10", "c-svc kernel=linear C=5", "l2-svc gamma=0.5 C=20"];
        let spec = format!("{} tolerance=1e-9", spec[seed as usize % 3]);
        let is_wrong = |&left: &usize| {
            let rest = set.select(&Vec::from_iter((0..24).filter(|&row| row != left)));
            set.scores(&rest.fit(&spec))[(left, 0)] * (2.0 * set.y[left] - 1.0) < -1e-6
        };
        let (wrong, model): (Vec<usize>, _) = ((0..24).filter(is_wrong).collect(), set.fit(&spec));
        assert!(wrong.iter().all(|row| model.support_indices().contains(row)), "seed {seed}");
        assert!(wrong.len() as f64 / 24.0 <= bound(&set, &model, "support-vectors").value);
        all_wrong += wrong.len();
    }
    assert!(all_wrong > 400, "{all_wrong}");
}

#[test]
fn structural_risk_minimisation_finds_the_degree_of_a_circle() {
    let set = cube(600, 2, 0.02, 7, |x| x[0].hypot(x[1]) > 0.8);
    let (data, spec) = (set.data(), "c-svc C=10 kernel=polynomial coef0=1");
    let examples = Examples::labelled(&data, &set.y);
    let degrees = [1.0, 2.0, 3.0, 4.0, 5.0];
    let found = params(spec).minimize_risk(examples, "degree", &degrees, 0.25, None).unwrap();
    assert_eq!((found.best_index, found.model.option("degree")), (1, Some("2")));
    assert!(found.model.report().warnings.is_empty());
    for (degree, found) in degrees.iter().zip(&found.bounds) {
        let model = set.fit(&format!("{spec} degree={degree}"));
        let [vc, margin] = ["vc", "margin"].map(|name| bound(&set, &model, name).value);
        assert_eq!(found.value, vc.min(margin));
    }

    let choose = |spec, option, values: &[f64]| {
        params(spec).minimize_risk(examples, option, values, 0.05, None)
    };
    assert_refused(choose("c-svc", "gamma", &[1.0]), &["degree or C"]);
    assert_refused(choose("c-svc", "C", &[2.0, 1.0]), &["rising"]);
    assert_refused(choose("c-svc C=3", "C", &[1.0]), &["C is set"]);
    assert_refused(choose("c-svc", "degree", &[1.0]), &["no degree"]);
    assert_refused(choose("c-svc gamma=30", "C", &[1e4]), &["cannot choose"]);
    assert!(choose("c-svc", "C", &[1e-4]).unwrap().model.report().warnings[0].contains("vacuous"));
    let stop = &mut |_: &_| ControlFlow::Break(());
    let stopped = params("c-svc").minimize_risk(examples, "C", &[1.0], 0.05, Some(stop));
    assert!(matches!(stopped, Err(Error::Cancelled)));
}

#[test]
fn structural_risk_minimisation_trades_the_margin_against_its_errors() {
    let set = cube(600, 2, 0.0, 8, |x| x[0] > 0.0);
    let (data, costs) = (set.data(), [1e-4, 0.01, 0.1, 1.0, 1e4]);
    let examples = Examples::labelled(&data, &set.y);
    let found = params("c-svc").minimize_risk(examples, "C", &costs, 0.25, None).unwrap();
    assert!((1..4).contains(&found.best_index) && !found.bounds[found.best_index].is_vacuous());
    for (cost, found) in costs.iter().zip(&found.bounds) {
        assert_eq!(found.value, bound(&set, &set.fit(&format!("c-svc C={cost}")), "margin").value);
    }
}

#[test]
fn the_kernel_metric_follows_its_formula() {
    let (left, right) = (Set::blobs(5, 3, 2, 9), Set::blobs(40, 3, 2, 10));
    let plain =
        Array2::from_shape_fn((5, 40), |(i, j)| (&left.x.row(i) - &right.x.row(j)).pow2().sum());
    let distances = |expression| kernel(expression).distances(&left.data(), &right.data());
    assert_all_near(&distances("linear").unwrap(), &plain.sqrt(), 1e-10, "linear");
    let expected = (2.0 - 2.0 * (-0.3 * plain).exp()).sqrt();
    assert_all_near(&distances("rbf(gamma=0.3)").unwrap(), &expected, 1e-10, "rbf");
    assert_refused(distances("sigmoid(gamma=1, coef0=-1)"), &["not positive semi-definite"]);
}

#[test]
fn coverings_show_the_dimension() {
    for (expression, columns, expected) in [
        ("rbf(gamma=0.2)", 1, 1.0),
        ("rbf(gamma=0.2)", 2, 2.0),
        ("linear", 3, 3.0),
        ("laplacian(gamma=0.2)", 1, 2.0),
    ] {
        let set = cube(3000, columns, 0.0, 11, |_| true);
        let covering = kernel(expression).covering(&set.data(), 128, None).unwrap();
        assert!(covering.radii.len() == 128 && covering.radii.is_sorted_by(|a, b| a >= b));
        let (factor, exponent) = (covering.factor.unwrap(), covering.exponent.unwrap());
        // A cube's faces need extra balls at coarse radii, which pulls the estimate down.
        assert!((0.7..1.1).contains(&(exponent / expected)), "{expression}: {exponent}");
        assert_near(factor * covering.radii[49].powf(-exponent), 50.0, 20.0, expression);
    }
    // An interval of length 2 takes 1/r balls, and greed costs at most a factor of 2 in the radius.
    let line =
        Kernel::linear().covering(&cube(3000, 1, 0.0, 12, |_| true).data(), 64, None).unwrap();
    assert!((19..=41).contains(&line.number(0.05).unwrap()) && line.number(1e-3).is_none());
    let few = Data::dense(column(&[0.0, 1.0, 2.0].repeat(20))).unwrap();
    let few = kernel("rbf").covering(&few, 64, None).unwrap();
    assert_eq!((few.number(0.0), few.factor, few.exponent), (Some(3), Some(3.0), Some(0.0)));
}

#[test]
fn the_schedule_sets_c_and_warns_when_out_of_range() {
    let set = Set::blobs(200, 2, 2, 13).weighted(&[2.0]);
    let fit = |spec, beta| {
        let params = params(spec);
        params.fit_scheduled(set.examples(params.machine(), &set.data()), 3.0, beta, None)
    };
    let model = fit("weston-watkins", 0.25).unwrap();
    let cost = model.option("C").unwrap();
    assert_near(cost.parse().unwrap(), 3.0 * 20f64.sqrt() / 800.0, 1e-15, "C");
    assert_eq!(model.coefficients(), set.fit(&format!("weston-watkins C={cost}")).coefficients());
    assert!(model.report().warnings.is_empty());
    for (spec, beta, words) in [
        ("c-svc", 0.0, "0 < beta"),
        ("c-svc", 0.5, "may be up to 2, and is about"),
        ("c-svc kernel=laplacian", 0.3, "may be up to 4"),
        ("c-svc kernel=linear", 0.1, "universal"),
    ] {
        let warnings = fit(spec, beta).unwrap().report().warnings.clone();
        assert!(warnings.len() == 1 && warnings[0].contains(words), "{warnings:?}");
    }
    assert_refused(fit("c-svc C=1", 0.25), &["C is set"]);
    assert_refused(fit("nu-svc", 0.25), &["not for nu-svc"]);
}

/// The risks are those of the exact optima.
#[test]
fn the_example_reproduces_the_consistency_table() {
    let table = consistency::table().unwrap();
    let risks = ["0.400 | 0.400 | 0.400 | 0.400 |", "0.550 | 0.783 (warns) | 0.583 | 0.550 |"];
    assert_eq!(risks.map(|risks| table.matches(risks).count()), [3, 3], "{table}");
    assert!(include_str!("../../docs/consistency.md").contains(&table));
}

#[test]
fn crammer_singer_warns_where_no_class_has_a_majority_and_not_elsewhere() {
    let shares = [0.2, 0.35, 0.45, 0.2, 0.45, 0.35, 0.25, 0.3, 0.45];
    let table =
        Set::line(&[0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0], &[0.0, 1.0, 2.0].repeat(3));
    for rows in [1e5f64, 1e7, 1e9] {
        let set = table.clone().weighted(&shares.map(|share| share * rows / 3.0));
        let model = set.fit(&format!("crammer-singer gamma=1 C={}", 0.5 / rows.sqrt()));
        assert_eq!(model.report().tied_share, Some(1.0));
        assert!(model.report().warnings[0].contains("lee-lin-wahba"));
    }
    for set in [Set::read("iris.train"), Set::read("glass.train")] {
        for cost in [1e-6, 1e-3, 1.0, 100.0] {
            let model = set.fit(&format!("crammer-singer C={cost}"));
            assert!(model.report().tied_share < Some(0.1) && model.report().warnings.is_empty());
        }
    }
}
