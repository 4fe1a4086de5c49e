//! Every SIMD level that this processor has, against plain formulas and against scalar code.

use ndarray::{Array2, ArrayView1};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::base::simd::{CHOSEN_LEVEL, available_levels};
use crate::{Data, Examples, Kernel, Machine, Params};

type Plain = fn(ArrayView1<'_, f64>, ArrayView1<'_, f64>) -> f64;

const KERNELS: [(&str, Plain); 6] = [
    ("linear", |x, z| x.dot(&z)),
    ("polynomial(gamma=0.2, degree=3, coef0=1)", |x, z| (0.2 * x.dot(&z) + 1.0).powi(3)),
    ("sigmoid(gamma=0.02, coef0=-0.02)", |x, z| (0.02 * x.dot(&z) - 0.02).tanh()),
    ("rbf(gamma=0.5)", |x, z| (-0.5 * (&x - &z).pow2().sum()).exp()),
    ("laplacian(gamma=0.3)", |x, z| (-0.3 * (&x - &z).abs().sum()).exp()),
    ("laplacian(gamma=0.7, norm=2)", |x, z| (-0.7 * (&x - &z).pow2().sum().sqrt()).exp()),
];

/// Dense, fairly sparse and very sparse rows, which are packed in different ways. There are enough for
/// single precision, and no size is a multiple of a vector's.
fn matrices() -> [Array2<f64>; 3] {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    [(7, 1.0), (37, 0.15), (131, 0.025)].map(|(columns, share)| {
        Array2::from_shape_simple_fn((211, columns), || {
            f64::from(rng.random_bool(share)) * rng.random_range(-1.0..1.0)
        })
    })
}

/// The result of `compute` at each level, the scalar one first.
fn at_each_level(compute: impl Fn() -> Array2<f64>) -> Vec<Array2<f64>> {
    let at = |level| {
        CHOSEN_LEVEL.set(Some(level));
        compute()
    };
    available_levels().into_iter().map(at).collect()
}

#[test]
fn kernel_values_follow_the_formulas() {
    for x in matrices() {
        let data = Data::dense(x.view()).unwrap();
        for (text, plain) in KERNELS {
            let kernel: Kernel = text.parse().unwrap();
            let expected = Array2::from_shape_fn((211, 211), |(i, j)| plain(x.row(i), x.row(j)));
            for found in at_each_level(|| kernel.gram(&data, &data).unwrap()) {
                assert!((found - &expected).iter().all(|error| error.abs() < 1e-12), "{text}");
            }
        }
    }
}

#[test]
fn fits_and_predictions_agree_with_scalar_code() {
    let mut kernels = KERNELS.iter().filter(|kernel| !kernel.0.starts_with("sigmoid")).cycle();
    for x in matrices() {
        let data = Data::dense(x.view()).unwrap();
        let class =
            |row: ArrayView1<'_, f64>| f64::from(row.sum() > -0.5) + f64::from(row.sum() > 0.5);
        let labels: Vec<f64> = x.outer_iter().map(class).collect();
        // The first tolerance is reached in single precision, and the second in double.
        for (machine, tolerance) in Machine::all()
            .filter(|machine| machine.is_svm())
            .flat_map(|machine| [(machine, 1e-4), (machine, 1e-8)])
        {
            let kernel = kernels.next().unwrap().0;
            let params =
                Params::new(machine).kernel(kernel.parse().unwrap()).tolerance(tolerance).unwrap();
            let scores = at_each_level(|| {
                let model = params.fit(Examples::labelled(&data, &labels)).unwrap();
                assert!(model.report().converged, "{machine} {kernel}");
                model.pair_scores(&data).or_else(|_| model.scores(&data)).unwrap()
            });
            for found in &scores[1..] {
                let error = (found - &scores[0]).fold(0.0, |most, error| error.abs().max(most));
                assert!(error < 100.0 * tolerance, "{machine} {kernel}: {error}");
            }
        }
    }
}
