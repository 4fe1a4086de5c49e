//! Kernels and scaling, written plainly from their definitions.

use mercer::{Kernel, Threading};
use ndarray::Array2;

use crate::precise::{Number, Precise};
use crate::support::Set;

/// A kernel expression.
#[derive(Clone, Debug)]
pub enum Formula {
    Linear,
    Polynomial {
        gamma: f64,
        degree: i32,
        coef0: f64,
    },
    Sigmoid {
        gamma: f64,
        coef0: f64,
    },
    Rbf(f64),
    Laplacian(f64),
    EuclideanLaplacian(f64),
    /// With gamma and nu.
    Matern(f64, f64),
    /// With gamma and the degree.
    Anova(f64, i32),
    Cosine,
    Tanimoto,
    Chi2(f64),
    AdditiveChi2,
    Intersection,
    Hellinger,
    Constant(f64),
    /// The function [`rbf`] as a callback, whose rounded values are the kernel.
    Callback(f64),
    Sum(Box<[Formula; 2]>),
    Product(Box<[Formula; 2]>),
    Normalized(Box<Formula>),
    OnColumns(Box<Formula>, Vec<usize>),
    OnMatrix(Box<Formula>, Array2<f64>),
}

use Formula::*;

/// The built-in kernels that most programs have.
pub fn built_in(gamma: f64) -> [Formula; 6] {
    [
        Linear,
        Polynomial { gamma, degree: 3, coef0: 1.0 },
        Rbf(gamma),
        Laplacian(gamma),
        EuclideanLaplacian(gamma),
        Sigmoid { gamma, coef0: -1.0 },
    ]
}

/// The other built-in kernels of numbers.
pub fn further(gamma: f64) -> [Formula; 11] {
    [
        Matern(gamma, 0.5),
        Matern(gamma, 1.5),
        Matern(gamma, 2.5),
        Anova(gamma, 1),
        Anova(gamma, 2),
        Cosine,
        Tanimoto,
        Chi2(gamma),
        AdditiveChi2,
        Intersection,
        Hellinger,
    ]
}

/// A row as a formula sees it.
#[derive(Default)]
struct Point {
    /// By rising column. A row that is mostly zeros leaves them out.
    features: Vec<(usize, Precise)>,
    is_dense: bool,
    width: usize,
    /// The row's length, or for `Normalized` 1 over the root of its value with itself.
    norm: Precise,
    parts: Vec<Point>,
}

impl Point {
    /// Sums `term` over the columns that either row has.
    fn sum<T: Number>(&self, other: &Self, term: impl Fn(Precise, Precise) -> T) -> T {
        let (mut x, mut z, mut sum) = (&self.features[..], &other.features[..], T::from(0.0));
        if self.is_dense && other.is_dense {
            return x.iter().zip(z).fold(sum, |sum, (a, b)| sum + term(a.1, b.1));
        }
        let take = |features: &mut &[(usize, Precise)], column: usize| match *features {
            [(first, value), rest @ ..] if *first == column => {
                *features = rest;
                *value
            }
            _ => Precise::default(),
        };
        let next = |features: &[(usize, Precise)]| features.first().map_or(usize::MAX, |f| f.0);
        while !(x.is_empty() && z.is_empty()) {
            let column = next(x).min(next(z));
            sum = sum + term(take(&mut x, column), take(&mut z, column));
        }
        sum
    }
}

impl Formula {
    /// The same kernel in Mercer.
    pub fn kernel(&self) -> Kernel {
        match self {
            Linear => "linear".parse(),
            Polynomial { gamma, degree, coef0 } => {
                format!("polynomial(gamma={gamma:e}, degree={degree}, coef0={coef0})").parse()
            }
            Sigmoid { gamma, coef0 } => format!("sigmoid(gamma={gamma:e}, coef0={coef0})").parse(),
            Rbf(gamma) => format!("rbf(gamma={gamma:e})").parse(),
            Laplacian(gamma) => format!("laplacian(gamma={gamma:e})").parse(),
            EuclideanLaplacian(gamma) => format!("laplacian(gamma={gamma:e}, norm=2)").parse(),
            Matern(gamma, nu) => format!("matern(gamma={gamma:e}, nu={nu})").parse(),
            Anova(gamma, degree) => format!("anova(gamma={gamma:e}, degree={degree})").parse(),
            Cosine => "cosine".parse(),
            Tanimoto => "tanimoto".parse(),
            Chi2(gamma) => format!("chi2(gamma={gamma:e})").parse(),
            AdditiveChi2 => "additive_chi2".parse(),
            Intersection => "intersection".parse(),
            Hellinger => "hellinger".parse(),
            Constant(value) => Kernel::constant(*value),
            &Callback(gamma) => {
                Ok(Kernel::over_row_pairs(Threading::Any, move |x, z| Ok(rbf(gamma, x, z))))
            }
            Sum(parts) => parts[0].kernel().plus(&parts[1].kernel()),
            Product(parts) => parts[0].kernel().times(&parts[1].kernel()),
            Normalized(inner) => inner.kernel().normalized(),
            OnColumns(inner, columns) => inner.kernel().on_columns(columns),
            OnMatrix(inner, matrix) => inner.kernel().on_matrix(matrix.view()),
        }
        .unwrap()
    }

    /// Whether `test` holds for this or any part of it.
    pub fn has(&self, test: fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Sum(parts) | Product(parts) => parts.iter().any(|part| part.has(test)),
                Normalized(inner) | OnColumns(inner, _) | OnMatrix(inner, _) => inner.has(test),
                _ => false,
            }
    }

    /// Whether it takes only values of 0 or more.
    pub fn is_for_counts(&self) -> bool {
        matches!(self, Tanimoto | Chi2(_) | AdditiveChi2 | Intersection | Hellinger)
    }

    fn point(&self, row: &[Precise]) -> Point {
        match self {
            Sum(parts) | Product(parts) => {
                Point { parts: parts.iter().map(|k| k.point(row)).collect(), ..Point::default() }
            }
            Normalized(inner) => {
                let point = inner.point(row);
                let root = inner.value::<Precise>(&point, &point).0.sqrt();
                let norm = if root.high > 0.0 { Precise::from(1.0) / root } else { 0.0.into() };
                Point { norm, parts: vec![point], ..Point::default() }
            }
            OnColumns(inner, columns) => {
                inner.point(&Vec::from_iter(columns.iter().map(|&column| row[column])))
            }
            OnMatrix(inner, matrix) => inner.point(&Vec::from_iter(
                matrix.outer_iter().map(|a| row.iter().zip(a).map(|(&x, &a)| x * a).sum()),
            )),
            _ => {
                let is_dense = 8 * row.iter().filter(|x| x.high != 0.0).count() > row.len();
                // Scaling takes a new row below 0 where it is below all the training rows.
                let seen = |&x: &Precise| {
                    if self.is_for_counts() && x.high < 0.0 { 0.0.into() } else { x }
                };
                let features = row.iter().map(seen).enumerate();
                Point {
                    features: features.filter(|(_, x)| is_dense || x.high != 0.0).collect(),
                    is_dense,
                    width: row.len(),
                    norm: row.iter().map(|x| x.high * x.high).sum::<f64>().sqrt().into(),
                    parts: Vec::new(),
                }
            }
        }
    }

    fn value<T: Number>(&self, x: &Point, z: &Point) -> (T, f64) {
        let product = |gamma: f64, coef0: f64| {
            let dot = x.sum(z, |a, b| T::nearest(a) * T::nearest(b));
            (dot * gamma.into() + coef0.into(), gamma * (x.norm.high * z.norm.high) + coef0.abs())
        };
        let squared_distance = || x.sum(z, |a, b| T::difference(a, b) * T::difference(a, b));
        let decay = |gamma: f64, distance: T| {
            let value = (-distance * gamma.into()).exp();
            (value, value.rounded() * (1.0 + gamma * distance.rounded()))
        };
        let ratio = |above: T, below: T| match below.rounded() {
            0.0 => T::from(0.0),
            _ => T::nearest(above.into() / below.into()),
        };
        let dot = |x: &Point, z: &Point| x.sum(z, |a, b| T::nearest(a) * T::nearest(b));
        let total = |x: &Point| x.features.iter().map(|own| own.1.high).sum::<f64>();
        let additive = |term: &dyn Fn(T, T) -> T| {
            let value = x.sum(z, |a, b| term(T::nearest(a), T::nearest(b)));
            (value, total(x).sqrt() * total(z).sqrt())
        };
        match *self {
            Matern(gamma, nu) => {
                let r = (squared_distance() * (2.0 * nu).into()).sqrt() * gamma.into();
                let terms = [1.0.into(), r, ratio(r * r, 3.0.into())];
                let factor =
                    terms[..=nu as usize].iter().fold(T::from(0.0), |sum, &term| sum + term);
                let (value, size) = decay(1.0, r);
                (value * factor, size * factor.rounded())
            }
            Anova(gamma, degree) => {
                let lack = |a, b| {
                    decay(gamma, T::difference(a, b) * T::difference(a, b)).0 + (-1.0).into()
                };
                let base = x.sum(z, lack) + (x.width as f64).into();
                (
                    (0..degree).fold(1.0.into(), |power, _| power * base),
                    (x.width as f64).powi(degree),
                )
            }
            Cosine => (ratio(dot(x, z), dot(x, x).sqrt() * dot(z, z).sqrt()), 1.0),
            Tanimoto => (ratio(dot(x, z), dot(x, x) + dot(z, z) + -dot(x, z)), 1.0),
            Chi2(gamma) => {
                let term =
                    |a, b| ratio(T::difference(a, b), T::nearest(a + b)) * T::difference(a, b);
                decay(gamma, x.sum(z, term))
            }
            AdditiveChi2 => additive(&|a, b| ratio(a + a, a + b) * b),
            Intersection => additive(&|a, b| if (a + -b).rounded() < 0.0 { a } else { b }),
            Hellinger => additive(&|a, b| a.sqrt() * b.sqrt()),
            Linear => product(1.0, 0.0),
            Polynomial { gamma, degree, coef0 } => {
                let (base, size) = product(gamma, coef0);
                ((0..degree).fold(1.0.into(), |power, _| power * base), size.powi(degree))
            }
            Sigmoid { gamma, coef0 } => {
                let (argument, size) = product(gamma, coef0);
                (argument.tanh(), size)
            }
            Rbf(gamma) => decay(gamma, squared_distance()),
            Laplacian(gamma) => decay(gamma, x.sum(z, |a, b| T::difference(a, b).abs())),
            EuclideanLaplacian(gamma) => decay(gamma, squared_distance().sqrt()),
            Constant(value) => (value.into(), value),
            Callback(gamma) => {
                let (value, size) = Rbf(gamma).value::<f64>(x, z);
                (value.into(), size)
            }
            Sum(ref parts) | Product(ref parts) => {
                let part = |at: usize| parts[at].value::<T>(&x.parts[at], &z.parts[at]);
                let (a, b) = (part(0), part(1));
                if let Sum(_) = self { (a.0 + b.0, a.1 + b.1) } else { (a.0 * b.0, a.1 * b.1) }
            }
            Normalized(ref inner) => {
                let (value, size) = inner.value::<T>(&x.parts[0], &z.parts[0]);
                let factor = T::nearest(x.norm) * T::nearest(z.norm);
                (value * factor, size * factor.rounded())
            }
            OnColumns(ref inner, _) | OnMatrix(ref inner, _) => inner.value(x, z),
        }
    }

    /// The values between `rows` and the `training` rows, after each column's map in `scaling`.
    pub fn between(
        &self,
        rows: &Array2<f64>,
        training: &Array2<f64>,
        scaling: &[(f64, f64)],
    ) -> OnDemand {
        let is_rounded = self.has(|part| matches!(part, Callback(_)));
        let scale = |(column, &x): (usize, &f64)| match scaling.get(column) {
            None => x.into(),
            Some(&(centre, factor)) if is_rounded => ((x - centre) * factor).into(),
            Some(&(centre, factor)) => (Precise::from(x) - centre) * factor,
        };
        let [rows, training] = [rows, training].map(|x| {
            let scaled = x.outer_iter().map(|row| row.iter().enumerate().map(scale).collect());
            scaled.map(|row: Vec<Precise>| self.point(&row)).collect()
        });
        OnDemand { formula: self.clone(), rows, training }
    }

    /// The values between two sets of rows, in `f64`.
    pub fn gram(&self, left: &Array2<f64>, right: &Array2<f64>) -> Array2<f64> {
        let gram = self.between(left, right, &[]);
        Array2::from_shape_fn((left.nrows(), right.nrows()), |(i, j)| gram.value(i, j).0)
    }
}

/// A kernel's values between some rows and the training rows.
pub trait Gram {
    fn rows(&self) -> usize;

    /// A value, and the size that its rounding error is relative to, such as ‖x‖‖z‖ for x·z.
    fn value<T: Number>(&self, row: usize, training_row: usize) -> (T, f64);
}

impl Gram for Array2<f64> {
    fn rows(&self) -> usize {
        self.nrows()
    }

    fn value<T: Number>(&self, row: usize, training_row: usize) -> (T, f64) {
        let value = self[[row, training_row]];
        (value.into(), value.abs())
    }
}

/// A [`Gram`] that holds only the rows, and so can be large.
pub struct OnDemand {
    formula: Formula,
    rows: Vec<Point>,
    training: Vec<Point>,
}

impl Gram for OnDemand {
    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn value<T: Number>(&self, row: usize, training_row: usize) -> (T, f64) {
        self.formula.value(&self.rows[row], &self.training[training_row])
    }
}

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
            "min-max" => (value - least) / (most - least),
            _ => (value - mean) / variance.sqrt(),
        });
    }
    x
}

/// 1 over the sum of the columns' weighted variances.
pub fn default_gamma(x: &Array2<f64>, weights: &[f64]) -> f64 {
    1.0 / x.columns().into_iter().map(|column| moments(&column.to_vec(), weights).1).sum::<f64>()
}
