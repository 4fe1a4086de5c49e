//! The far ends of every machine's data, weights and options.
//!
//! A fit there may be refused, or stop short and say so. It may not panic, hang, hold a number that
//! is not finite, or claim an optimum that it has not reached.

use mercer::{Error, Machine, Model};
use ndarray::Array2;

use crate::support::*;
use crate::{formulas, kkt};

/// Fits with a cap on the work, and checks what any model must satisfy. Returns it if it converged.
fn survive(set: &Set, spec: &str) -> Option<Model> {
    let model = match set.try_fit(&spec.replacen(' ', " max-iterations=20000 ", 1)) {
        Ok(model) => reloaded(&model),
        Err(Error::Numerical(_)) => return None,
        Err(error) if error.to_string().contains("C times each row's weight") => return None,
        Err(error) if spec.starts_with("nu-svc") && error.to_string().contains("nu") => {
            return None;
        }
        Err(error) => panic!("{spec}: {error}"),
    };
    let report = model.report();
    let figures = [report.kkt_violation, report.primal_objective, report.dual_objective];
    let scores = set.scores(&model);
    let mut numbers = figures.iter().chain(model.offsets()).chain(&scores);
    assert!(numbers.all(|number| number.is_finite()), "{spec}: {report:?}");
    assert!(report.converged || !report.warnings.is_empty(), "{spec}");
    report.converged.then_some(model)
}

/// Every machine must reach the optimum on `set`, but for nu-svc where it has no margin.
fn solve_all(set: &Set) {
    let kernels =
        [("kernel=linear", set.x.dot(&set.x.t())), ("gamma=0.5", formulas::rbf_gram(0.5, &set.x))];
    for spec in MACHINES {
        for (kernel, gram) in &kernels {
            let spec = format!("{spec} {kernel} max-iterations=10000000");
            match survive(set, &spec) {
                Some(model) => kkt::verify_with_scores(&model, set, gram, &set.data()),
                None => assert!(spec.starts_with("nu-svc"), "{spec}"),
            }
        }
        survive(set, &format!("{spec} scale=standard"));
        survive(set, &format!("{spec} scale=range kernel=normalized(polynomial)"));
        if params(spec).machine().is_classifier() {
            survive(set, &format!("{spec} calibration=platt"));
        }
    }
}

#[test]
fn tiny_classes() {
    solve_all(&Set::line(&[-1.0, 2.0], &[0.0, 1.0]));
    solve_all(&Set::new(Array2::eye(5), &[0.0, 1.0, 2.0, 3.0, 4.0]));
    let mut set = Set::blobs(200, 2, 2, 70);
    set.y[17] = 2.0;
    solve_all(&set);
}

#[test]
fn duplicates_with_and_without_agreeing_labels() {
    for rows in [12, 300] {
        let mut set =
            Set::blobs(6, 2, 3, 71).select(&(0..rows).map(|row| row % 6).collect::<Vec<_>>());
        solve_all(&set);
        set.y.rotate_left(1);
        set.y[..rows / 2].rotate_left(1);
        solve_all(&set);
    }
}

#[test]
fn constant_zero_and_absent_columns() {
    for rows in [9, 200] {
        let y: Vec<f64> = (0..rows).map(|row| (row % 4 % 3) as f64).collect();
        for (columns, value) in [(2, 3.0), (2, 0.0), (0, 0.0)] {
            solve_all(&Set::new(Array2::from_elem((rows, columns), value), &y));
        }
    }
}

#[test]
fn one_row_and_constant_targets() {
    for set in [Set::line(&[1.0], &[4.0]), Set::line(&[1.0, 2.0, 5.0], &[4.0; 3])] {
        let gram = formulas::rbf_gram(1.0, &set.x);
        for spec in [
            "epsilon-svr",
            "epsilon-svr epsilon=0",
            "nu-svr",
            "nu-svr nu=1",
            "one-class",
            "one-class nu=1",
        ] {
            let model = set.fit(&format!("{spec} gamma=1"));
            kkt::verify_with_scores(&model, &set, &gram, &set.data());
            if model.machine() != Machine::OneClass {
                assert!(set.labels(&model).iter().all(|y| (y - 4.0).abs() < 1e-9), "{spec}");
            }
        }
    }
}

#[test]
fn small_units_are_not_lost_in_the_tolerance() {
    const UNIT: f64 = 1e-4;
    let mut set = Set::blobs(200, 3, 2, 75);
    set.y = set.x.column(0).to_vec();
    let small = Set { y: set.y.iter().map(|y| y * UNIT).collect(), ..set.clone() };
    for (plain, scaled) in
        [("epsilon-svr", "epsilon-svr C=1e-4 epsilon=1e-5"), ("nu-svr", "nu-svr C=1e-4")]
    {
        let scores = small.scores(&small.fit(scaled)) / UNIT;
        assert_all_near(&scores, &set.scores(&set.fit(plain)), 0.02, scaled);
    }
    assert!(small.fit("epsilon-svr").report().warnings[0].contains("epsilon"));
    let scores = set.scores(&set.fit("one-class kernel=1e-8*rbf")) / 1e-8;
    assert_all_near(&scores, &set.scores(&set.fit("one-class")), 0.02, "one-class");
}

#[test]
fn nu_svc_soon_gives_up_on_a_margin_that_is_not_there() {
    match Set::blobs(400, 8, 2, 1).try_fit("nu-svc kernel=linear nu=0.05") {
        Ok(model) => {
            let report = model.report();
            assert!(!report.converged && report.iterations < 2_000_000, "{}", report.iterations);
            assert!(report.warnings[0].contains("raise nu"), "{:?}", report.warnings);
        }
        refused => assert_refused(refused, &["margin", "raise nu"]),
    }
}

#[test]
fn extreme_options() {
    let options = [
        "C=1e-300",
        "C=1e-140",
        "C=1e140",
        "C=1e-12",
        "C=1e12",
        "C=1e300",
        "nu=1e-300",
        "nu=1e-9",
        "nu=1",
        "epsilon=0",
        "epsilon=1e300",
        "tolerance=1e-300",
        "tolerance=1e300",
        "class-weight=1=1e-300",
        "class-weight=1=1e300",
        "cache-mb=1e300",
        "threads=64",
    ];
    let kernels = [
        "gamma=0",
        "gamma=1e-300",
        "gamma=1e300",
        "kernel=0",
        "kernel=1e300*rbf",
        "kernel=1e-300*rbf",
        "kernel=polynomial degree=0",
        "kernel=polynomial degree=1000",
        "kernel=polynomial coef0=-5",
        "kernel=sigmoid gamma=100 coef0=-50",
        "kernel=laplacian gamma=1e300",
    ];
    for rows in [25, 140] {
        let set = Set::blobs(rows, 3, 3, 72);
        let gram = formulas::rbf_gram(1.0, &set.x);
        for spec in MACHINES {
            for spec in options.map(|option| format!("{spec} gamma=1 {option}")) {
                if let Some(model) = try_params(&spec).ok().and_then(|_| survive(&set, &spec)) {
                    kkt::verify(&model, &set, &gram);
                }
            }
            kernels.iter().for_each(|kernel| drop(survive(&set, &format!("{spec} {kernel}"))));
        }
    }
}

#[test]
fn a_gamma_of_0_makes_the_farthest_rows_alike() {
    let set = Set::line(&[-1e308, -1.0, 1.0, 1e308], &[0.0, 0.0, 1.0, 1.0]);
    for kernel in ["rbf", "laplacian"] {
        let scores = set.scores(&set.fit(&format!("c-svc kernel={kernel} gamma=0")));
        assert!(scores.iter().all(|score| score.abs() <= 1.0), "{kernel}: {scores}");
    }
}

#[test]
fn extreme_weights() {
    for weights in
        [&[1e-300][..], &[1e-9], &[1e9], &[1e300], &[1e-9, 1.0, 1e9, 1.0], &[5e-324, 1.0]]
    {
        println!("{weights:?}");
        let set = Set::blobs(30, 3, 3, 73).weighted(weights);
        let gram = formulas::rbf_gram(1.0, &set.x);
        for spec in MACHINES {
            if let Some(model) = survive(&set, &format!("{spec} gamma=1")) {
                kkt::verify(&model, &set, &gram);
            }
        }
    }
}

#[test]
fn extreme_values() {
    for (rows, unit) in [20, 140]
        .into_iter()
        .flat_map(|rows| [1e-310, 1e-160, 1e-25, 1e25, 1e160, 1e307].map(|unit| (rows, unit)))
    {
        println!("{rows} rows in units of {unit:e}");
        let plain = Set::blobs(rows, 3, 2, 74);
        let set = Set { x: &plain.x * unit, ..plain.clone() };
        for spec in MACHINES {
            survive(&set, &format!("{spec} kernel=linear"));
            survive(&set, &format!("{spec} gamma=1"));
            // The default gamma and scaling both make the unit vanish.
            for spec in
                [spec.to_owned(), format!("{spec} scale=range"), format!("{spec} scale=standard")]
            {
                if let Some(model) = survive(&set, &spec) {
                    let expected = plain.fit(&spec).report().dual_objective;
                    assert_near(
                        model.report().dual_objective,
                        expected,
                        1e-2 * expected.abs(),
                        &spec,
                    );
                }
            }
        }
        let targets = Set { y: plain.y.iter().map(|y| y * unit).collect(), ..plain };
        survive(&targets, "epsilon-svr C=1");
        survive(&targets, "nu-svr C=1");
    }
}

#[test]
fn lee_lin_wahba_converges_on_a_nearly_singular_kernel() {
    let set = Set::blobs(120, 4, 5, 9).weighted(&[1.0, 2.0, 0.0, 0.5]);
    for (gamma, cost) in [(0.003, 1.0), (0.01, 1e3), (0.1, 1e4)] {
        let model = set.fit(&format!("lee-lin-wahba gamma={gamma} C={cost} max-iterations=200000"));
        kkt::verify(&model, &set, &formulas::rbf_gram(gamma, &set.x));
    }
}
