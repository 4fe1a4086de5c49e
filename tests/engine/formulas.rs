//! Kernels and scaling, written plainly from their definitions.

use ndarray::Array2;

use crate::support::Set;

pub type Formula = fn(f64, &[f64], &[f64]) -> f64;

/// Each built-in kernel: its expression, with `G` for gamma, and its formula.
pub const BUILT_IN: [(&str, Formula); 6] = [
    ("linear", |_, x, z| dot(x, z)),
    ("polynomial(gamma=G,degree=3,coef0=1)", |gamma, x, z| (gamma * dot(x, z) + 1.0).powi(3)),
    ("rbf(gamma=G)", rbf),
    ("laplacian(gamma=G)", |gamma, x, z| (-gamma * sum(x, z, |a, b| (a - b).abs())).exp()),
    ("laplacian(gamma=G,norm=2)", |gamma, x, z| (-gamma * squared_distance(x, z).sqrt()).exp()),
    ("sigmoid(gamma=G,coef0=-1)", |gamma, x, z| (gamma * dot(x, z) - 1.0).tanh()),
];

fn sum(x: &[f64], z: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    x.iter().zip(z).map(|(&a, &b)| term(a, b)).sum()
}

pub fn dot(x: &[f64], z: &[f64]) -> f64 {
    sum(x, z, |a, b| a * b)
}

fn squared_distance(x: &[f64], z: &[f64]) -> f64 {
    sum(x, z, |a, b| (a - b) * (a - b))
}

pub fn rbf(gamma: f64, x: &[f64], z: &[f64]) -> f64 {
    (-gamma * squared_distance(x, z)).exp()
}

pub fn gram(
    left: &Array2<f64>,
    right: &Array2<f64>,
    kernel: impl Fn(&[f64], &[f64]) -> f64,
) -> Array2<f64> {
    let rows = |x: &Array2<f64>| x.outer_iter().map(|row| row.to_vec()).collect::<Vec<_>>();
    let (left, right) = (rows(left), rows(right));
    Array2::from_shape_fn((left.len(), right.len()), |(i, j)| kernel(&left[i], &right[j]))
}

pub fn rbf_gram(gamma: f64, x: &Array2<f64>) -> Array2<f64> {
    gram(x, x, |x, z| rbf(gamma, x, z))
}

/// The weighted mean and variance.
fn moments(values: &[f64], weights: &[f64]) -> (f64, f64) {
    let total: f64 = weights.iter().sum();
    let mean = dot(values, weights) / total;
    (mean, sum(values, weights, |value, weight| weight * (value - mean).powi(2)) / total)
}

/// The rows as the option `scale` maps them.
pub fn scaled(set: &Set, method: &str) -> Array2<f64> {
    let mut x = set.x.clone();
    for mut column in x.columns_mut() {
        let values = column.to_vec();
        let counted =
            || values.iter().zip(&set.weights).filter(|(_, w)| **w > 0.0).map(|(v, _)| *v);
        let (least, most) =
            (counted().fold(f64::MAX, f64::min), counted().fold(f64::MIN, f64::max));
        let (mean, variance) = moments(&values, &set.weights);
        column.mapv_inplace(|value| match method {
            "none" => value,
            _ if least == most => 0.0,
            "range" => 2.0 * (value - least) / (most - least) - 1.0,
            _ => (value - mean) / variance.sqrt(),
        });
    }
    x
}

/// 1 over the sum of the columns' weighted variances.
pub fn default_gamma(x: &Array2<f64>, weights: &[f64]) -> f64 {
    1.0 / x.columns().into_iter().map(|column| moments(&column.to_vec(), weights).1).sum::<f64>()
}
