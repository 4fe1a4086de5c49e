//! Support vector densities.

use std::f64::consts::{PI, TAU};

use mercer::{Data, Model};
use ndarray::{Array1, Array2, ArrayView2, Axis, array, s};
use rand::Rng;

use super::{DENSITIES, references};
use crate::support::*;

/// Each component's weight, deviation and centre. In one dimension the last coordinate is dropped.
const MIXTURE: [(f64, f64, [f64; 2]); 3] =
    [(0.3, 0.5, [-2.0, 0.0]), (0.5, 1.0, [1.0, 1.0]), (0.2, 0.7, [3.0, -2.0])];

fn sample(rows: usize, columns: usize, seed: u64) -> Set {
    let (mut rng, mut x) = (rng(seed), Array2::zeros((rows, columns)));
    for mut row in x.outer_iter_mut() {
        let pick: f64 = rng.random();
        let (_, deviation, centre) = MIXTURE[usize::from(pick > 0.3) + usize::from(pick > 0.8)];
        for (value, centre) in row.iter_mut().zip(centre) {
            let [radius, angle]: [f64; 2] = rng.random();
            *value = centre + deviation * (-2.0 * (1.0 - radius).ln()).sqrt() * (TAU * angle).cos();
        }
    }
    Set::new(x, &vec![0.0; rows])
}

fn gaussian(square: f64, variance: f64, columns: usize) -> f64 {
    (-square / (2.0 * variance)).exp() / (2.0 * PI * variance).sqrt().powi(columns as i32)
}

/// The integral of a model's density, by the midpoint rule, over the rows and far around them.
fn integral(model: &Model, x: ArrayView2<'_, f64>) -> f64 {
    let (steps, columns) = (200usize, x.ncols());
    let (middle, width) =
        (x.mean_axis(Axis(0)).unwrap(), x.std_axis(Axis(0), 0.0) * 14.0 / steps as f64);
    let grid = Array2::from_shape_fn((steps.pow(columns as u32), columns), |(cell, column)| {
        middle[column] + width[column] * ((cell / steps.pow(column as u32) % steps) as f64 - 99.5)
    });
    model.densities(&Data::dense(grid).unwrap()).unwrap().iter().sum::<f64>() * width.product()
}

#[test]
fn the_objectives_are_a_qp_solvers() {
    for case in references("density") {
        let [data, estimator] = ["data", "estimator"].map(|key| case[key].as_str().unwrap());
        let mut set = Set::read(&format!("{data}.train"));
        set.x = set.x.slice(s![.., ..case["columns"].as_u64().unwrap() as usize]).to_owned();
        let spec = format!("density estimator={estimator} bandwidth={}", case["bandwidth"]);
        let expected = case["objective"].as_f64().unwrap();
        for (tolerance, within) in [(1e-3, 1e-3), (1e-6, 1e-6)] {
            let model = set.fit(&format!("{spec} tolerance={tolerance}"));
            let (report, name) = (model.report(), describe(&model));
            assert!(report.converged, "{name}: {report:?}");
            assert_near(report.primal_objective, expected, within * expected.abs(), &name);
            assert_near(report.dual_objective, expected, 3.0 * within * expected.abs(), &name);
            assert!(model.coefficients().iter().all(|&weight| weight > 0.0));
        }
    }
}

#[test]
fn a_density_integrates_to_1_in_the_users_units() {
    for columns in [1, 2] {
        let mut set = sample(150, columns, 40);
        set.x = &set.x * &array![250.0, 0.01].slice(s![..columns]) + 7.0;
        for spec in DENSITIES {
            for scale in ["standard", "range"] {
                let model = set.fit(&format!("{spec} scale={scale}"));
                assert_near(integral(&model, set.x.view()), 1.0, 1e-3, &describe(&model));
            }
        }
    }
}

#[test]
fn the_logarithm_is_exact_far_from_the_rows() {
    let model =
        Set::line(&[-1.0, 1.0], &[0.0; 2]).fit("density bandwidth=0.5 tolerance=1e-9 scale=range");
    let at = [0.3, 5.0, 18.0, 19.5, 1e4];
    let data = Data::dense(column(&at)).unwrap();
    for (x, (log, density)) in at
        .iter()
        .zip(model.log_densities(&data).unwrap().into_iter().zip(model.predict(&data).unwrap()))
    {
        let expected = (gaussian(0.0, 0.25, 1) / 2.0).ln() - 2.0 * (x - 1.0).powi(2)
            + (-8.0 * x).exp().ln_1p();
        assert_near(log, expected, 1e-8 * expected.abs(), "the logarithm");
        assert_eq!(density, log.exp());
    }
}

/// `∫(p − truth)²` for Gaussians of one `bandwidth` with these `weights` on the rows of `x`.
fn squared_error(x: ArrayView2<'_, f64>, weights: &Array1<f64>, bandwidth: f64) -> f64 {
    let own = x
        .outer_iter()
        .zip(weights)
        .map(|(row, &weight)| (weight, bandwidth, [row[0], row.get(1).copied().unwrap_or(0.0)]));
    let terms: Vec<_> = own
        .chain(MIXTURE.map(|(weight, deviation, centre)| (-weight, deviation, centre)))
        .collect();
    let mut sum = 0.0;
    for (index, (a, s, first)) in terms.iter().enumerate() {
        for (other, (b, t, second)) in terms[..=index].iter().enumerate() {
            let square = (0..x.ncols()).map(|j| (first[j] - second[j]).powi(2)).sum();
            sum += f64::from(1 + u8::from(other < index))
                * a
                * b
                * gaussian(square, s * s + t * t, x.ncols());
        }
    }
    sum
}

/// Parzen's bandwidth by least-squares cross-validation, on the distances rounded into bins.
fn parzen_bandwidth(x: &Array2<f64>) -> f64 {
    let (n, columns, bin) = (x.nrows() as f64, x.ncols(), 0.002);
    let (values, mut pairs) = (x.as_slice().unwrap(), vec![0.0; 20_000]);
    for (index, first) in values.chunks(columns).enumerate() {
        for second in values.chunks(columns).take(index) {
            let square: f64 = first.iter().zip(second).map(|(a, b)| (a - b) * (a - b)).sum();
            pairs[(square.sqrt() / bin) as usize] += 2.0;
        }
    }
    let sum = |variance: f64| {
        let term = |(at, count): (usize, &f64)| {
            count * gaussian(((at as f64 + 0.5) * bin).powi(2), variance, columns)
        };
        pairs.iter().enumerate().take(5000).map(term).sum::<f64>()
    };
    let score = |h: f64| {
        (sum(2.0 * h * h) + n * gaussian(0.0, 2.0 * h * h, columns)) / (n * n)
            - 2.0 * sum(h * h) / (n * (n - 1.0))
    };
    let scored = (0..60).map(|step| 0.03 * 1.06f64.powi(step)).map(|h| (score(h), h));
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
}

#[test]
fn ise_is_as_good_as_parzen_with_a_fifth_of_the_rows() {
    for columns in [1, 2] {
        let trial = |seed| {
            let set = sample(2000, columns, seed);
            let model = set.fit("density");
            let (vectors, report) = (model.support_vectors().to_dense().unwrap(), model.report());
            let own = squared_error(
                vectors.view(),
                &model.coefficients().column(0).to_owned(),
                report.bandwidth.unwrap(),
            );
            let parzen = squared_error(
                set.x.view(),
                &Array1::from_elem(2000, 0.0005),
                parzen_bandwidth(&set.x),
            );
            (report.support_vectors as f64 / 2000.0, own / parzen)
        };
        let (kept, ratios): (Vec<f64>, Vec<f64>) = (0..10).map(trial).unzip();
        let [kept, ratio] = [kept, ratios].map(|mut values| {
            values.sort_by(f64::total_cmp);
            values[4].midpoint(values[5])
        });
        println!("{columns} columns: kept {kept}, ratio {ratio}");
        assert!(kept <= 0.2 && ratio <= 1.25, "{columns} columns: kept {kept}, ratio {ratio}");
    }
}

#[test]
fn cdf_takes_the_widest_feasible_bandwidth() {
    for columns in [1, 2] {
        let set = sample(120, columns, 41);
        let model = set.fit("density estimator=cdf");
        assert!(
            model.report().converged && model.report().support_vectors < 60,
            "{:?}",
            model.report()
        );
        let wider = 1.03 * model.report().bandwidth.unwrap();
        assert_refused(
            set.try_fit(&format!("density estimator=cdf bandwidth={wider}")),
            &["infeasible"],
        );
    }
}

#[test]
fn tied_values_name_the_smallest_feasible_distance() {
    let mut set = sample(400, 1, 42);
    set.x.mapv_inplace(|value| (value / 3.0).round().min(0.0));
    let message = set.try_fit("density estimator=cdf").unwrap_err().to_string();
    assert!(
        message.contains("tied") && message.contains("smallest feasible cdf-distance"),
        "{message}"
    );
    let named: f64 = message.rsplit(' ').next().unwrap().parse().unwrap();
    let with =
        |distance: f64| set.try_fit(&format!("density estimator=cdf cdf-distance={distance}"));
    assert!(with(named).is_ok() && with(0.99 * named).is_err());
    assert!(set.fit("density").report().bandwidth.unwrap() > 0.1);
}

#[test]
fn what_has_no_density_is_refused() {
    let mut set = sample(30, 2, 43);
    assert_refused(set.try_fit("density kernel=linear"), &["Gaussians", "bandwidth"]);
    assert_refused(set.try_fit("density cdf-distance=0.1"), &["estimator cdf"]);
    assert_refused(set.try_fit("density bandwidth=1e-200"), &["too extreme"]);
    assert_refused(set.select(&[1, 1]).try_fit("density"), &["all the same", "bandwidth"]);
    assert_eq!(set.select(&[1, 1]).fit("density bandwidth=1").coefficients(), array![[1.0]]);
    set.x.column_mut(1).fill(2.0);
    assert_refused(set.try_fit("density scale=standard"), &["column 1", "constant"]);
    assert_refused(sample(2001, 1, 44).try_fit("density estimator=cdf"), &["2000", "ise"]);
    assert_refused(Set::blobs(9, 101, 1, 45).try_fit("density"), &["101 columns", "100"]);
}

#[test]
fn a_much_repeated_row_takes_only_its_own_share() {
    for (columns, copies) in [(2, 200), (6, 200), (12, 12)] {
        let mut set = Set::blobs(600, columns, 1, 3);
        let others = set.select(&Vec::from_iter(copies..600));
        set.x.slice_mut(s![..copies, ..]).fill(0.25);
        let (model, rest) = (
            set.fit("density bandwidth=0.7 tolerance=1e-7"),
            others.fit("density bandwidth=0.7 tolerance=1e-7"),
        );
        assert_warns(&model, "point mass");
        assert!(rest.report().warnings.is_empty() && rest.support_indices().len() > 5);
        let share = copies as f64 / 600.0;
        assert_near(model.coefficients()[[0, 0]], share, 1e-12, "its weight");
        let (data, scale) = (others.data(), 1.0 - share);
        let spike = |x: ndarray::ArrayView1<'_, f64>| {
            share * gaussian((&x - 0.25).pow2().sum(), 0.49, columns)
        };
        let [found, alone] = [model, rest].map(|model| model.densities(&data).unwrap());
        for ((x, found), alone) in others.x.outer_iter().zip(found).zip(alone) {
            assert_near((found - spike(x)) / (scale * alone), 1.0, 0.05, "the others' density");
        }
    }
}
