//! Kernel algebra against plain formulas, and Mercer's condition.

use mercer::{Data, Kernel, Threading};
use ndarray::{Array2, array};

use crate::formulas::{self, built_in, dot, rbf};
use crate::kkt;
use crate::support::*;

type Plain = fn(&[f64], &[f64]) -> f64;

fn mix(x: &[f64]) -> [f64; 2] {
    [x[0] + 2.0 * x[1], 0.5 * x[3] - x[2]]
}

const COMPOSITES: [(&str, Plain); 10] = [
    ("0.7*rbf(gamma=2) + polynomial(gamma=0.25, degree=2, coef0=1)", |x, z| {
        0.7 * rbf(2.0, x, z) + (0.25 * dot(x, z) + 1.0).powi(2)
    }),
    ("rbf(sigma=2) * (linear + 1)", |x, z| rbf(0.125, x, z) * (dot(x, z) + 1.0)),
    ("constant(2) + 0*linear + rbf(gamma=1)*3", |x, z| 2.0 + 3.0 * rbf(1.0, x, z)),
    ("normalized(linear)", |x, z| dot(x, z) / (dot(x, x) * dot(z, z)).sqrt().max(1e-300)),
    ("normalized(rbf(gamma=1) + linear)", |x, z| {
        (rbf(1.0, x, z) + dot(x, z)) / ((1.0 + dot(x, x)) * (1.0 + dot(z, z))).sqrt()
    }),
    ("on_columns(rbf(gamma=1), [4, 1]) + on_columns(linear, [2])", |x, z| {
        rbf(1.0, &[x[0], x[3]], &[z[0], z[3]]) + x[1] * z[1]
    }),
    ("on_matrix(rbf(gamma=0.5), [[1, 2, 0, 0], [0, 0, -1, 0.5]])", |x, z| {
        rbf(0.5, &mix(x), &mix(z))
    }),
    ("on_matrix(on_columns(linear, [2]), [[1, 2, 0, 0], [0, 0, -1, 0.5]])", |x, z| {
        mix(x)[1] * mix(z)[1]
    }),
    ("on_columns(on_columns(rbf(gamma=1), [1]), [3, 2])", |x, z| rbf(1.0, &[x[2]], &[z[2]])),
    ("on_columns(quadratic([[2, 1], [1, 3]]), [4, 2])", |x, z| {
        2.0 * x[3] * z[3] + x[3] * z[1] + x[1] * z[3] + 3.0 * x[1] * z[1]
    }),
];

fn rows() -> Set {
    Set::blobs(150, 4, 3, 20).thinned(0.6)
}

#[test]
fn gram_matrices_follow_the_formulas() {
    let (left, right) = (Set::blobs(37, 4, 2, 21).thinned(0.6).x, rows().x);
    let check = |kernel: Kernel, expected: Array2<f64>| {
        let expression = kernel.to_string();
        assert_eq!(expression.parse::<Kernel>().unwrap().to_string(), expression);
        for (a, b) in
            [(Form::RowMajor, Form::Single), (Form::Csr, Form::Csc), (Form::ColumnMajor, Form::Csr)]
        {
            let found = kernel.gram(&a.of(&left), &b.of(&right)).unwrap();
            assert_all_near(&found, &expected, 1e-10, &expression);
        }
    };
    for formula in built_in(0.3) {
        check(formula.kernel(), formula.gram(&left, &right));
    }
    for (text, plain) in COMPOSITES {
        check(text.parse().unwrap(), formulas::gram(&left, &right, plain));
    }
}

#[test]
fn composites_are_fitted_scaled_and_saved() {
    let set = rows();
    for (at, (expression, plain)) in COMPOSITES.into_iter().enumerate() {
        for (spec, scale, form) in [
            ("c-svc", "none", Form::Csr),
            ("weston-watkins", "range", Form::Csr),
            ("nu-svr", "standard", Form::RowMajor),
        ] {
            let tolerance = if at % 2 == 0 { 1e-3 } else { 1e-6 };
            let params = params(&format!("{spec} scale={scale} tolerance={tolerance}"));
            let (data, x) = (form.of(&set.x), formulas::scaled(&set, scale));
            let model = set.fit_on(&params.with("kernel", expression).unwrap(), &data).unwrap();
            kkt::verify_with_scores(&model, &set, &formulas::gram(&x, &x, plain), &data);
            assert_eq!(reloaded(&model).scores(&data).unwrap(), model.scores(&data).unwrap());
        }
    }
}

#[test]
fn handles_build_what_expressions_do() {
    let rbf = Kernel::rbf(0.5).unwrap();
    let matrix = array![[2.0, 1.0], [1.0, 3.0]];
    for (built, typed) in [
        (rbf.scaled(2.0).and_then(|k| k.plus(&Kernel::linear())), "2*rbf(gamma=0.5) + linear"),
        (rbf.times(&Kernel::laplacian(1.0).unwrap()), "rbf(sigma=1) * laplacian(gamma=1)"),
        (
            Kernel::sigmoid(1.0, -1.0).and_then(|k| k.normalized()),
            "normalized(sigmoid(gamma=1, coef0=-1))",
        ),
        (rbf.on_columns(&[0, 2]), "on_columns(rbf(gamma=0.5), [1, 3])"),
        (rbf.on_matrix(matrix.view()), "on_matrix(rbf(gamma=0.5), [[2, 1], [1, 3]])"),
        (Kernel::quadratic(matrix.view()), "quadratic([[2, 1], [1, 3]])"),
    ] {
        assert_eq!(built.unwrap().to_string(), typed.parse::<Kernel>().unwrap().to_string());
    }
}

#[test]
fn functions_of_one_row_compose() {
    let features = |x: &[f64], phi: &mut [f64]| {
        phi.copy_from_slice(&mix(x));
        Ok(())
    };
    let mapped = Kernel::rbf(0.5).unwrap().on_features(Threading::Any, 2, features).unwrap();
    let kernel = mapped.times(&Kernel::outer(Threading::Any, |x| Ok(x[0].cos()))).unwrap();
    let set = rows();
    let gram =
        formulas::gram(&set.x, &set.x, |x, z| rbf(0.5, &mix(x), &mix(z)) * x[0].cos() * z[0].cos());
    let model = set.fit_on(&params("c-svc").kernel(kernel.clone()), &set.data()).unwrap();
    kkt::verify_with_scores(
        &reloaded(&model).with_kernel(&kernel).unwrap(),
        &set,
        &gram,
        &set.data(),
    );
}

#[test]
fn options_fill_in_what_an_expression_leaves_out() {
    let set = rows();
    let model = set.fit("c-svc kernel=rbf+polynomial(degree=2) gamma=0.25 coef0=1");
    let plain = |x: &[f64], z: &[f64]| rbf(0.25, x, z) + (0.25 * dot(x, z) + 1.0).powi(2);
    kkt::verify(&model, &set, &formulas::gram(&set.x, &set.x, plain));
}

#[test]
fn only_kernels_that_are_known_to_be_say_that_they_are_universal() {
    let is_universal = |text: &str| text.parse::<Kernel>().unwrap().is_universal();
    assert!(["rbf", "laplacian", "2*rbf + linear"].into_iter().all(is_universal));
    let others =
        ["linear", "polynomial", "rbf(gamma=0)", "0*rbf", "on_columns(rbf, [1])", "rbf + sigmoid"];
    assert!(!others.into_iter().any(is_universal));
}

#[test]
fn the_mercer_check_tells_valid_kernels_from_invalid() {
    let set = Set::blobs(2000, 4, 2, 22);
    let check = |kernel: Kernel| kernel.check(&set.data()).unwrap();
    for text in ["rbf", "linear", "polynomial(degree=9, gamma=5)", "0*rbf", "normalized(linear)"] {
        let found = check(text.parse().unwrap());
        assert!(found.is_valid() && found.to_string().contains("is valid"), "{text}: {found}");
        assert!(found.rows < 2000);
    }
    let sigmoid = check(Kernel::sigmoid(1.0, -1.0).unwrap());
    assert!(!sigmoid.is_valid() && sigmoid.to_string().contains("negative eigenvalue"));
    let lopsided =
        check(Kernel::over_row_pairs(Threading::CallingThread, |x, z| Ok(dot(x, z) + x[0])));
    assert!(!lopsided.is_valid() && lopsided.to_string().contains("not symmetric"));
    let objects = Kernel::over_object_pairs(Threading::Any, |i, j| Ok(i.min(j) as f64));
    assert!(objects.check(&Data::objects(0..1000).unwrap()).unwrap().is_valid());
}

#[test]
fn the_mercer_check_measures_a_matrix() {
    let check = |matrix| Kernel::precomputed().check(&Data::dense(matrix).unwrap());
    let found = check(array![[1.0, 2.5], [1.5, 1.0]]).unwrap();
    assert_eq!((found.rows, found.asymmetry), (2, 1.0));
    assert_near(found.smallest_eigenvalue, -1.0, 1e-12, "eigenvalue");
    // A matrix of low rank that was kept in single precision is still valid.
    let x = Set::blobs(400, 3, 2, 23).x;
    assert!(check(x.dot(&x.t()).mapv(|k| f64::from(k as f32))).unwrap().is_valid());
    assert_refused(check(x), &["400", "3"]);
}
