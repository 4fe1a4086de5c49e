//! Every engine, at every SIMD level that this processor has, stays within the error that it declares.

use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::plain::PlainEngine;
use super::{Combination, Engine, Ladder, Overrides, Policy, Reference, Rung};
use crate::base::options::Scale;
use crate::base::simd::{CHOSEN_LEVEL, available_levels};
use crate::base::threads::Pool;
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::{Data, Kernel};

/// Checks each engine's scores on `x` against the plain one's, and returns the cheapest rung.
///
/// A sum would let one value's error hide behind the others' bounds, so most checks are of one term.
fn check(x: &Array2<f64>, kernel: &str, scale: Scale) -> Rung {
    check_with(x, kernel, scale, Overrides::default())
}

fn check_with(x: &Array2<f64>, kernel: &str, scale: Scale, overrides: Overrides) -> Rung {
    check_data(Data::dense(x.view()).unwrap(), kernel, scale, overrides)
}

fn check_data(data: Data<'_>, kernel: &str, scale: Scale, overrides: Overrides) -> Rung {
    let rows = Vec::from_iter(0..data.rows());
    let statistics = Statistics::of(&data, &rows, None).unwrap();
    let scaling = Scaling::fit(scale, &statistics).unwrap();
    let parsed: Kernel = kernel.parse().unwrap();
    let reference = Reference {
        kernel: &parsed,
        data: &data,
        rows: &rows,
        statistics: &statistics,
        scaling: &scaling,
    };
    let many = Array2::from_shape_fn((rows.len() - 1, 1), |(i, _)| (i as f64).sin() + 0.5);
    let one = |row| Combination { rows: vec![row], amounts: ndarray::array![[-3.0]] };
    let supports = [
        one(0),
        one(7),
        one(rows.len() - 1),
        Combination { rows: rows[..rows.len() - 1].to_vec(), amounts: many },
    ];
    Pool::run(None, 0, None, |pool| {
        let ladder = Ladder::new(reference, &data, overrides, pool)?;
        let plain = PlainEngine::new(reference, &data, overrides)?;
        for support in &supports {
            let truth = plain.score(support, &rows[..PLAIN_ROWS], pool)?;
            let own = ladder.double().score(support, &support.rows, pool)?.values;
            let norm = own.dot(&support.amounts).sum().abs().sqrt();
            for engine in &ladder.engines[..ladder.engines.len() - 1] {
                let mut added = super::seam::Scores::zeros(1, rows.len())?;
                let mut matrix = engine.matrix(rows.clone(), &mut [])?;
                matrix.add(support, added.values.view_mut(), Some(&mut added.bounds), pool)?;
                for mut found in [added, engine.score(support, &rows, pool)?] {
                    if engine.policy().rung == Rung::Dithered {
                        engine.bound_displacement(support, norm, &rows, &mut found.bounds)?;
                    }
                    for (row, truth) in truth.values.iter().enumerate() {
                        let (error, bound) =
                            ((found.values[(0, row)] - truth).abs(), found.bounds[row]);
                        let rung = engine.policy().rung;
                        assert!(
                            error <= bound + 1e-300,
                            "{kernel}, {rung:?}, row {row}: {error:e} > {bound:e}"
                        );
                    }
                }
            }
        }
        assert_eq!(ladder.double().policy().rung, Rung::Double, "{kernel}");
        Ok(ladder.engines[0].policy().rung)
    })
    .unwrap()
}

/// The rows on which the slow plain engine is asked.
const PLAIN_ROWS: usize = 20;

fn has_byte_products() -> bool {
    #[cfg(target_arch = "aarch64")]
    return std::arch::is_aarch64_feature_detected!("dotprod");
    #[cfg(not(target_arch = "aarch64"))]
    cfg!(target_arch = "x86_64")
}

fn at_each_level(test: impl Fn(pulp::Arch)) {
    for level in available_levels() {
        CHOSEN_LEVEL.set(Some(level));
        test(level);
    }
}

#[test]
fn floating_point_tiles_keep_their_bounds() {
    let kernels = [
        "linear",
        "polynomial(gamma=0.2, degree=5, coef0=-1)",
        "sigmoid(gamma=0.05, coef0=0.01)",
        "rbf(gamma=0.5)",
        "rbf(gamma=1e7)",
        "laplacian(gamma=0.3)",
        "laplacian(gamma=0.7, norm=2)",
        "normalized(polynomial(gamma=1, degree=2, coef0=1)) * rbf(gamma=0.1) + 3 * on_columns(linear, [1, 4])",
    ];
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    // Dense, fairly sparse and very sparse rows are packed in different ways.
    for (columns, share, offset) in
        [(7, 1.0, 0.0), (120, 1.0, 3.0), (37, 0.15, 0.0), (131, 0.025, 1.0)]
    {
        let mut x = Array2::from_shape_simple_fn((150, columns), || {
            f64::from(rng.random_bool(share)) * (offset + rng.random_range(-1.0..1.0))
        });
        let near = &x.row(0) * (1.0 + 1e-5);
        x.row_mut(1).assign(&near);
        for (kernel, scale) in
            kernels.iter().flat_map(|kernel| [(kernel, Scale::None), (kernel, Scale::Standard)])
        {
            at_each_level(|_| assert!(check(&x, kernel, scale) != Rung::Integer));
        }
    }
}

#[test]
fn tiles_of_counts_keep_their_bounds() {
    let kernels = [
        "matern(gamma=0.7, nu=0.5) + matern(gamma=0.3, nu=2.5)",
        "matern(gamma=0.5, nu=1.5)",
        "matern(gamma=1e4, nu=2.5)",
        "anova(gamma=3, degree=2)",
        "tanimoto",
        "chi2(gamma=0.3)",
        "chi2(gamma=1e7)",
        "additive_chi2",
        "intersection",
        "hellinger",
    ];
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for (columns, share, offset, scale) in [
        (7, 1.0, 3.0, Scale::MinMax),
        (100, 0.8, 0.0, Scale::None),
        (131, 0.025, 0.0, Scale::MaxAbs),
    ] {
        let mut x = Array2::from_shape_simple_fn((131, columns), || {
            f64::from(rng.random_bool(share)) * (offset + rng.random::<f64>().powi(5))
        });
        let near = &x.row(0) * (1.0 + 1e-5);
        x.row_mut(1).assign(&near);
        at_each_level(|_| assert!(check(&x, "cosine", scale) >= Rung::Single));
        // A cosine of so short a row overflows in single precision, which then promises nothing.
        x.row_mut(7).mapv_inplace(|value| value * 1e-25);
        for kernel in kernels {
            at_each_level(|_| assert!(check(&x, kernel, scale) >= Rung::Single));
        }
    }
}

#[test]
fn tiles_of_strings_keep_their_bounds() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let mut string =
        |row: usize| String::from_iter((0..(row + 9) % 23).map(|_| rng.random_range('a'..='c')));
    let data = Data::strings((0..131).map(&mut string)).unwrap();
    for (kernel, cheapest) in [
        ("spectrum(length=4)", Rung::Single),
        ("normalized(mismatch(length=5, mismatches=1, alphabet=3))", Rung::Single),
        ("mismatch(length=8, mismatches=2, alphabet=20)", Rung::Double),
        ("normalized(subsequence(length=4, decay=0.3))", Rung::Single),
        ("normalized(subsequence(length=7, decay=0.9))", Rung::Double),
        ("weighted_degree(length=5)", Rung::Double),
    ] {
        let overrides = Overrides::default();
        at_each_level(|_| {
            assert_eq!(check_data(data.clone(), kernel, Scale::None, overrides), cheapest)
        });
    }
}

#[test]
fn dithered_tiles_keep_their_bounds() {
    let forced = |policy: &mut Policy| policy.dithered_rows = 0;
    let overrides = Overrides { policy: Some(forced), ..Overrides::default() };
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    // The rows are of very different lengths, have heavy tails, or are nearly all the same.
    for (columns, spread, tail, distinct) in
        [(201, 1.0, 1, 150), (130, 30.0, 1, 150), (600, 1.0, 7, 150), (200, 1.0, 1, 3)]
    {
        let mut x = Array2::from_shape_simple_fn((150, columns), || {
            rng.random_range(-1.0..1.0f64).powi(tail) / (columns as f64).sqrt()
        });
        for row in 0..x.nrows() {
            let values = &x.row(row % distinct) / if row % 5 == 4 { spread } else { 1.0 };
            x.row_mut(row).assign(&values);
        }
        for kernel in ["rbf(gamma=1)", "polynomial(gamma=1, degree=3, coef0=1)"] {
            at_each_level(|arch| {
                let has_tiles = cfg!(target_arch = "x86_64") && !matches!(arch, pulp::Arch::Scalar);
                let rung = check_with(&x, kernel, Scale::None, overrides);
                assert!(rung <= Rung::Dithered || !has_tiles, "{arch:?} {kernel} {columns}");
            });
        }
    }
}

#[test]
fn merged_rows_keep_their_bounds() {
    let forced = |policy: &mut Policy| (policy.dithered_rows, policy.merged_rows) = (0, 0);
    let overrides = Overrides { policy: Some(forced), ..Overrides::default() };
    for columns in [3, 200] {
        let x = Array2::from_shape_fn((150, columns), |(i, j)| {
            ((i * i % 37 * 101 + j * j) as f64).sin() / (columns as f64).sqrt()
        });
        for kernel in ["rbf(gamma=1)", "sigmoid(gamma=0.5, coef0=0)"] {
            assert!(check_with(&x, kernel, Scale::None, overrides) < Rung::Double);
        }
    }
}

#[test]
fn integer_tiles_keep_their_bounds() {
    // The longer rows of bits are the longest whose counts fit in bytes, and one more. The longest row of
    // bytes is the longest that is served, and has the largest distance.
    for (top, len) in [(1, 101), (1, 992), (1, 993), (2, 101), (255, 101), (255, 1 << 15)] {
        let level = |i: usize, j: usize| match i {
            0 => 0.0,
            7 => top as f64,
            _ => ((i * 7919 + j * 104_729 + i * j * j) % 1009 % (top + 1)) as f64,
        };
        let six_digits = |value: f64| (value * 1e6).round() / 1e6;
        let mut x = Array2::from_shape_fn((131, len), |(i, j)| {
            six_digits(level(i, j) / top as f64) - (j % 3) as f64
        });
        let kernel = format!("rbf(gamma={})", 1.0 / len as f64);
        if len == 1 << 15 {
            // The plain engine would take too long over all pairs.
            check_farthest(&x, &kernel);
            continue;
        }
        at_each_level(|arch| {
            let has_tiles = top == 1 || has_byte_products() && !matches!(arch, pulp::Arch::Scalar);
            assert_eq!(
                check(&x, &kernel, Scale::None) == Rung::Integer,
                has_tiles,
                "{arch:?} {top}"
            );
        });
        // One value off the lattice, in a row that is not sampled.
        x[(1, 5)] += 1e-4;
        assert_eq!(check(&x, &kernel, Scale::None), Rung::Single);
        let columns = Vec::from_iter((7..=len).map(|column| column.to_string())).join(",");
        let rung = check(&x, &format!("on_columns({kernel}, [{columns}])"), Scale::None);
        assert!(rung == Rung::Integer || top > 1 && !cfg!(target_arch = "x86_64"));
    }
}

/// Checks the value of rows 0 and 7 of `x`, which are 1 apart in every column.
fn check_farthest(x: &Array2<f64>, kernel: &str) {
    let (data, rows) = (Data::dense(x.view()).unwrap(), Vec::from_iter(0..x.nrows()));
    let (kernel, statistics) =
        (&kernel.parse().unwrap(), &Statistics::of(&data, &rows, None).unwrap());
    let reference =
        Reference { kernel, data: &data, rows: &rows, statistics, scaling: &Scaling::None };
    let value = Pool::run(None, 0, None, |pool| {
        let ladder = Ladder::new(reference, &data, Overrides::default(), pool)?;
        assert!(ladder.engines[0].policy().rung == Rung::Integer || !cfg!(target_arch = "x86_64"));
        let support = Combination { rows: vec![7], amounts: ndarray::array![[1.0]] };
        Ok(ladder.engines[0].score(&support, &[0], pool)?.values[(0, 0)])
    });
    assert!((value.unwrap() - (-1f64).exp()).abs() < 1e-6);
}
