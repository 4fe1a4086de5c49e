//! Every engine and every branch of the policy, forced on small problems under the checker.

use mercer::internal::{Effort, Overrides, Policy, Rung};

use crate::formulas::Formula::{self, *};
use crate::functions::Functions;
use crate::hard_data::{Sample, Shape};
use crate::kkt;
use crate::support::{Form, Set, params, rng};

const MACHINES: [&str; 7] = [
    "c-svc C=10",
    "l2-svc multiclass=one-vs-all",
    "nu-svc nu=0.55",
    "one-class nu=0.2",
    "epsilon-svr C=3",
    "nu-svr cache-mb=0.2",
    "crammer-singer C=3",
];

/// Data and kernels that between them reach every layout of every engine.
fn problems() -> [(Shape, usize, Form, Formula); 11] {
    [
        (Shape::NearDuplicates, 2, Form::RowMajor, Rbf(20.0)),
        (Shape::Bits, 64, Form::Csr, Rbf(0.03)),
        (Shape::RoundedBytes, 48, Form::RowMajor, Rbf(0.05)),
        (Shape::Sparse, 400, Form::Wide, Rbf(0.1)),
        (Shape::Plain, 20, Form::RowMajor, Polynomial { gamma: 0.05, degree: 2, coef0: 1.0 }),
        (Shape::Plain, 12, Form::Csc, Linear),
        (Shape::HeavyTails, 5, Form::RowMajor, Laplacian(0.2)),
        (Shape::Plain, 150, Form::RowMajor, Rbf(0.005)),
        (Shape::Plain, 150, Form::Csr, Polynomial { gamma: 0.005, degree: 3, coef0: 1.0 }),
        (Shape::Sparse, 400, Form::Wide, Linear),
        (Shape::Bits, 5, Form::RowMajor, Rbf(0.5)),
    ]
}

fn verify(overrides: Overrides, rows: usize, turn: usize) {
    verify_on(problems(), overrides, rows, turn);
}

/// Fits each of the `problems` with one machine, which moves on with `turn`.
fn verify_on(
    problems: impl IntoIterator<Item = (Shape, usize, Form, Formula)>,
    overrides: Overrides,
    rows: usize,
    turn: usize,
) {
    for (at, (shape, columns, form, formula)) in problems.into_iter().enumerate() {
        let spec = MACHINES[(at + turn) % MACHINES.len()];
        let params = params(spec).kernel(formula.kernel()).with_overrides(overrides);
        let classes = if params.machine().is_classifier() { 3 - turn / 2 % 2 } else { 0 };
        let Sample { set, new } =
            shape.sample((rows, columns), classes, 0.05, &mut rng(turn as u64));
        let model = match set.fit_on(&params, &form.of(&set.x)) {
            Ok(model) => model.with_overrides(overrides),
            // A plane may leave `nu-svc` no margin, which the usual solver must then find too.
            Err(error) => {
                assert!(error.to_string().contains("no margin"), "{error}");
                let usual = params.with_overrides(Overrides::default());
                assert!(set.fit_on(&usual, &set.data()).is_err(), "{error}");
                continue;
            }
        };
        let [own, across] = [&set.x, &new].map(|x| formula.between(x, &set.x, &[]));
        let functions = Functions::new(&model, &set, &own);
        let mut findings = kkt::check(&functions, &set);
        functions.check_training_rows(&form.of(&set.x), &mut findings);
        functions.check_new_rows(&form.of(&new), &across, &mut findings);
        println!("turn {turn}, {shape:?}");
        kkt::assert_converged(&model, &findings);
    }
}

/// Makes a few hundred rows take the routes of many thousands.
fn miniature(policy: &mut Policy) {
    (policy.small_rows, policy.shared_rows, policy.near_rows) = (8, 0, 40);
    (policy.whole_rows, policy.largest_set) = (16, 64);
    (policy.dithered_rows, policy.merged_rows, policy.linear.rows) = (0, 0, 8);
}

#[test]
fn each_engine_can_fit_and_predict_alone() {
    let rungs = [(Rung::Integer, 200), (Rung::Single, 200), (Rung::Double, 200), (Rung::Plain, 50)];
    for (turn, (lowest, rows)) in rungs.into_iter().enumerate() {
        verify(Overrides { lowest, policy: Some(miniature) }, rows, turn);
    }
}

#[test]
fn a_policy_changes_how_soon_a_fit_ends_and_never_where() {
    let policies: [fn(&mut Policy); 10] = [
        |policy| {
            miniature(policy);
            (policy.is_costly, policy.gathers, policy.shrinking_shares) = (true, true, [0.9; 2]);
            (policy.coarse_bounds, policy.kept_share, policy.kept_support) = ([0.0; 2], 0.0, 0);
        },
        |policy| {
            miniature(policy);
            (policy.is_costly, policy.gathers, policy.sampled_rows) = (false, false, 40);
            (policy.kept_share, policy.kept_support) = (0.1, 0);
        },
        |policy| {
            miniature(policy);
            (policy.shrinking_period, policy.shrinking_shares) = (1, [0.99; 2]);
            (policy.is_costly, policy.coarse_bounds) = (true, [1e9; 2]);
        },
        |policy| (policy.small_rows, policy.shared_rows, policy.whole_rows) = (8, 1000, 1000),
        |policy| (policy.small_rows, policy.whole_rows, policy.hard_iterations) = (8, 16, 0.01),
        |policy| {
            miniature(policy);
            policy.partial = Effort { looseness: 0.9, sweeps: 1, relaxation: 1.0 };
        },
        |policy| {
            miniature(policy);
            (policy.sampled_rows, policy.bounded_share, policy.band) = (40, 0.0, [0.0; 2]);
        },
        // The certificate must reject these first attempts, and the cheap engine be given up.
        |policy| (policy.small_rows, policy.target) = (8, 0.999_999),
        |policy| {
            policy.small_rows = 8;
            policy.patience = if policy.rung < Rung::Double { 0 } else { u64::MAX };
        },
        |policy| (policy.small_rows, policy.precision, policy.is_concurrent) = (8, 0.0, false),
    ];
    for (turn, policy) in policies.into_iter().enumerate() {
        verify(Overrides { policy: Some(policy), ..Overrides::default() }, 240, turn);
    }
}

#[test]
fn each_linear_solver_reaches_the_optimum_of_each_machine() {
    fn force(policy: &mut Policy, passes: f64, kernel_passes: f64) {
        let linear = &mut policy.linear;
        (linear.rows, linear.passes, linear.kernel_passes) =
            (8, [passes, 0.0], [kernel_passes, 0.0]);
    }
    // Coordinate descent, Newton's method, and each of them given up for the next.
    let policies: [fn(&mut Policy); 4] = [
        |policy| force(policy, 0.0, 2000.0),
        |policy| force(policy, 1e18, 1e9),
        |policy| {
            force(policy, 0.0, 2000.0);
            policy.linear.relaxation = 0.01;
        },
        |policy| force(policy, 0.0, 2.0),
    ];
    let problems = [
        (Shape::Plain, 12, Form::RowMajor, Linear),
        (Shape::HeavyTails, 5, Form::Csc, Linear),
        (Shape::Sparse, 400, Form::Wide, Linear),
    ];
    for (at, policy) in policies.into_iter().enumerate() {
        let overrides = Overrides { policy: Some(policy), ..Overrides::default() };
        for turn in 0..MACHINES.len() {
            verify_on(problems.clone(), overrides, 200, turn + at * MACHINES.len());
        }
    }
}

#[test]
fn a_large_c_on_wide_rows_is_left_to_the_kernel_solver() {
    let set = Set::blobs(600, 300, 2, 7);
    let fit = |overrides| {
        let params = params("c-svc kernel=linear C=100").with_overrides(overrides);
        set.fit_on(&params, &set.data()).unwrap().report().iterations
    };
    let without = |policy: &mut Policy| policy.linear.rows = usize::MAX;
    assert_eq!(
        fit(Overrides::default()),
        fit(Overrides { policy: Some(without), ..Overrides::default() })
    );
}

#[test]
fn pairs_that_share_values_give_the_bits_of_those_that_do_not() {
    let set = Set::blobs(1500, 80, 4, 7);
    let fit = |policy: fn(&mut Policy), options: &str| {
        let overrides = Overrides { policy: Some(policy), ..Overrides::default() };
        let params = params(&format!("c-svc C=10 {options}")).with_overrides(overrides);
        set.fit_on(&params, &set.data()).unwrap().coefficients().to_owned()
    };
    for options in ["threads=2", "threads=1 cache-mb=1"] {
        assert_eq!(fit(|_| (), options), fit(|policy| policy.shared_rows = 1000, options));
    }
}
