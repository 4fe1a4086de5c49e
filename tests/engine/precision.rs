//! Problems on which single precision, a shortcut or a large offset can give a wrong answer in silence.

use mercer::Model;
use ndarray::{Array2, array, s};
use rand::Rng;

use crate::cases::{Case, Route};
use crate::formulas::Formula::{self, *};
use crate::functions::Functions;
use crate::hard_data::Sample;
use crate::kkt;
use crate::support::*;

fn verify(set: &Set, formula: Formula, spec: &str) -> Model {
    let sample = Sample { set: set.clone(), new: set.x.mapv(|x| x + 1e-3) };
    Case { sample, spec: spec.to_owned(), formula, route: Route::Rows(Form::Csr) }.verify()
}

#[test]
fn a_contradicting_near_duplicate_is_fitted_and_predicted_exactly() {
    // Its two coefficients are huge and cancel, and a narrow kernel hides that from all other rows.
    for (seed, cost) in (0..3).flat_map(|seed| [1e3, 32768.0, 1e6].map(|cost| (seed, cost))) {
        let mut rng = rng(seed);
        let x = Array2::from_shape_simple_fn((1000, 2), || rng.random_range(-1.0f64..1.0));
        let y = x.outer_iter().map(|x| ((3.0 * x[0]).sin() + x[1]).signum());
        let mut set = Set::new(x.clone(), &Vec::from_iter(y));
        set.x.row_mut(500).assign(&(&x.row(501) + &array![1e-4, 0.0]));
        set.y[500] = -set.y[501];
        verify(&set, Rbf(128.0), &format!("c-svc C={cost}"));
    }
}

#[test]
fn targets_that_hardly_vary_are_predicted_to_their_own_scale() {
    let mut rng = rng(0);
    let x = Array2::from_shape_simple_fn((400, 5), || normal(&mut rng));
    let y =
        Vec::from_iter(x.outer_iter().map(|x| x[0].sin() + x[1] / 2.0 + 0.3 * normal(&mut rng)));
    for (level, unit, cost) in [(0.0, 1e-4, 0.1), (1.0, 1e-5, 0.01), (100.0, 1e-4, 1.0)] {
        let set = Set::new(x.clone(), &Vec::from_iter(y.iter().map(|y| level + unit * y)));
        let spec = format!("epsilon-svr C={cost} epsilon={}", unit / 10.0);
        verify(&set, Polynomial { gamma: 0.2, degree: 2, coef0: 1.0 }, &spec);
    }
}

#[test]
fn the_tolerance_shrinks_with_one_class_scores() {
    let mut rng = rng(0);
    let x = Array2::from_shape_simple_fn((1000, 10), || normal(&mut rng));
    let model = verify(&Set::new(x, &[0.0; 1000]), Rbf(2.0), "one-class nu=0.002");
    let rho = -model.offsets()[0];
    assert!(rho < 0.01 && model.report().kkt_violation < 2e-3 * rho, "{:?}", model.report());
}

#[test]
fn a_lattice_leaves_out_the_columns_that_the_kernel_does() {
    let mut rng = rng(1);
    let mut x = Array2::from_shape_fn((400, 100), |(_, j)| f64::from(j < 60 && rng.random()));
    let mut y = Vec::from_iter(x.outer_iter().map(|x| x.slice(s![..10]).sum() - 5.0));
    // One row is an outlier, and the only one that uses the other columns.
    x.slice_mut(s![201, ..10]).fill(1.0);
    x.slice_mut(s![201, 60..]).fill(1.0);
    y[201] = 0.0;
    let (all, cut) = (Set::new(x.clone(), &y), Set::new(x.slice(s![.., ..60]).to_owned(), &y));
    let spec = "epsilon-svr epsilon=0.5 C=10";
    let expected = cut.scores(&verify(&cut, Rbf(0.1), spec));
    for spec in [spec.to_owned(), format!("{spec} tolerance=1e-8")] {
        let model = verify(&all, OnColumns(Box::new(Rbf(0.1)), (0..60).collect()), &spec);
        assert_all_near(&all.scores(&model), &expected, 0.01, &spec);
    }
}

#[test]
fn a_linear_kernel_separates_timestamps() {
    let set = Set::line(&[1.0, 2.0, 8.0, 9.0].map(|x| 1.7e9 + x), &[0.0, 0.0, 1.0, 1.0]);
    let model = verify(&set, Linear, "c-svc");
    let expected = column(&[-4.0 / 3.0, -1.0, 1.0, 4.0 / 3.0]);
    for model in [reloaded(&model), model] {
        assert_all_near(&set.scores(&model), &expected, 1e-9, "scores");
        assert_near(model.report().primal_objective, 1.0 / 18.0, 1e-9, "primal");
        assert_near(model.report().dual_objective, 1.0 / 18.0, 1e-9, "dual");
    }
}

#[cfg(feature = "files")]
#[test]
fn an_exported_linear_model_keeps_its_function_beside_timestamps() {
    let mut set = Set::blobs(200, 3, 2, 8);
    set.x.column_mut(1).mapv_inplace(|x| x + 1.7e9);
    let folder = tempfile::tempdir().unwrap();
    let (model, path) = (set.fit("epsilon-svr kernel=linear C=0.3"), folder.path().join("model"));
    model.save_libsvm(&path).unwrap();
    assert_all_near(&set.scores(&Model::load(&path).unwrap()), &set.scores(&model), 1e-5, "scores");
}

#[test]
fn a_constant_added_to_a_column_changes_no_linear_score() {
    for (rows, classes, form) in
        [(60, 3, Form::Csr), (200, 2, Form::RowMajor), (200, 2, Form::Wide)]
    {
        let mut set = Set::blobs(rows, 3, classes, 5);
        // Eighths are exact beside 1e15.
        set.x.mapv_inplace(|x| (8.0 * x).round() / 8.0);
        for spec in
            ["c-svc", "l2-svc multiclass=one-vs-all", "nu-svc nu=0.79", "epsilon-svr", "nu-svr"]
        {
            let params = params(&format!("{spec} kernel=linear tolerance=1e-9"));
            let scores = |set: &Set| {
                let data = form.of(&set.x);
                let model = set.fit_on(&params, &data).expect(spec);
                assert!(model.report().converged, "{}", describe(&model));
                reloaded(&model).scores(&data).unwrap()
            };
            let expected = scores(&set);
            for shift in [1e3, -1.7e9, 1e15] {
                let mut shifted = set.clone();
                shifted.x.column_mut(1).mapv_inplace(|x| x + shift);
                assert_all_near(&scores(&shifted), &expected, 1e-5, &format!("{spec} + {shift:e}"));
            }
        }
    }
}

#[test]
fn repeated_rows_on_the_boundary_are_inside() {
    let x = Array2::from_shape_fn((10, 2), |(row, _)| if row < 9 { 1.0 } else { 5.0 });
    let set = Set::new(x, &[0.0; 10]);
    let model = verify(&set, Rbf(0.5), "one-class nu=0.2");
    assert_eq!(set.labels(&model)[..9], [1.0; 9]);

    let exact = verify(&set, Rbf(0.5), "one-class nu=0.2 boundary=exact");
    assert_all_near(&set.scores(&exact), &Array2::zeros((10, 1)), 1e-12, "scores");
    assert_near(model.offsets()[0] - exact.offsets()[0], 5e-4, 2.5e-4, "the change in ρ");
}

#[test]
fn a_problem_that_f64_cannot_resolve_says_so() {
    let mut set = Set::blobs(150, 2, 2, 6);
    set.x += 1e9;
    let formula = Polynomial { gamma: 1.0, degree: 3, coef0: 1.0 };
    let params = params("c-svc max-iterations=100000").kernel(formula.kernel());
    let model = set.fit_on(&params, &set.data()).unwrap();
    let findings =
        kkt::check(&Functions::new(&model, &set, &formula.between(&set.x, &set.x, &[])), &set);
    assert!(!model.report().converged && findings.is_empty(), "{findings}");
}
