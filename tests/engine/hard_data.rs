//! Random rows of the kinds on which fast arithmetic goes wrong.

use ndarray::{Array1, Array2, s};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::support::{Set, normal};

/// The rows that are drawn beside the training rows, to predict.
const NEW_ROWS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Plain,
    /// A few rows lie a hair from another, and contradict it.
    NearDuplicates,
    /// Every row is one of a few.
    Duplicates,
    Bits,
    Bytes,
    /// Bytes that were divided by 255 and written to six digits.
    RoundedBytes,
    Sparse,
    /// Some columns have a large constant added.
    Offsets,
    /// Half of the rows have it, so that no centre is near them all.
    FarClusters,
    HeavyTails,
    LoneOutlier,
    /// All values are huge, or all tiny.
    OddUnits,
}

pub struct Sample {
    pub set: Set,
    /// Rows like the training rows, near them, off their lattice, in unseen columns and far away.
    pub new: Array2<f64>,
}

pub fn pick<T: Clone>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())].clone()
}

impl Shape {
    /// Labels 0, 1, … for so many `classes`, or for none a regression's targets, with some `noise`.
    pub fn sample(
        self,
        (rows, columns): (usize, usize),
        classes: usize,
        noise: f64,
        rng: &mut ChaCha8Rng,
    ) -> Sample {
        let mut x = self.values(rows, columns, rng);
        let mut y = labels(&x, classes, noise, rng);
        self.distort(&mut x, rows, rng);
        if self == Self::NearDuplicates {
            let gap = pick(rng, &[1e-3, 1e-4, 1e-4, 1e-7]);
            for _ in 0..rng.random_range(1..=3) {
                let row = rng.random_range(1..rows);
                let twin = x.row(row - 1).to_owned();
                x.row_mut(row).assign(&twin);
                x[[row, 0]] += gap;
                y[row] = (y[row - 1] + 1.0) % if classes > 0 { classes as f64 } else { f64::MAX };
            }
        }
        let set = Set::new(x.slice(s![..rows, ..]).to_owned(), &y[..rows]);
        let new = stray(x.slice(s![rows.., ..]).to_owned(), &set.x, rng);
        Sample { set, new }
    }

    fn values(self, rows: usize, columns: usize, rng: &mut ChaCha8Rng) -> Array2<f64> {
        let share: f64 = pick(rng, &[0.2, 0.5, 0.9]);
        let mut x = Array2::from_shape_simple_fn((rows + NEW_ROWS, columns), || match self {
            Self::Bits => f64::from(rng.random_bool(share.min(0.5))),
            Self::Bytes | Self::RoundedBytes if rng.random_bool(share) => {
                f64::from(rng.random::<u8>())
            }
            Self::Sparse if rng.random_bool((6.0 / columns as f64).min(0.5)) => rng.random(),
            Self::Bytes | Self::RoundedBytes | Self::Sparse => 0.0,
            Self::NearDuplicates => rng.random_range(-1.0..1.0),
            _ => normal(rng),
        });
        if let Self::Bits | Self::Bytes | Self::RoundedBytes | Self::Sparse = self {
            // No training row uses the last column, and only one uses the others of the last quarter.
            let first = columns - columns / 4;
            x.slice_mut(s![..rows, first..]).fill(0.0);
            let top = if let Self::Bits | Self::Sparse = self { 1.0 } else { 255.0 };
            x.slice_mut(s![rng.random_range(0..rows), first..columns - 1]).fill(top);
        }
        if self == Self::Duplicates {
            let distinct = (rows / pick(rng, &[2, 10, 40])).max(3);
            for row in distinct..rows {
                let original = x.row(rng.random_range(0..distinct)).to_owned();
                x.row_mut(row).assign(&original);
            }
        }
        x
    }

    /// What is done to the values after they have decided the labels.
    fn distort(self, x: &mut Array2<f64>, rows: usize, rng: &mut ChaCha8Rng) {
        match self {
            Self::RoundedBytes => {
                x.mapv_inplace(|byte| format!("{:.5e}", byte / 255.0).parse().unwrap())
            }
            Self::Offsets => {
                let mut shifted = x.slice_mut(s![.., ..;pick(rng, &[1, 3])]);
                shifted += pick(rng, &[30.0, 1e3, -1e6, 1.7e9, 1e12, 1e15]);
            }
            Self::FarClusters => {
                let mut shifted = x.slice_mut(s![..;2, 0]);
                shifted += pick(rng, &[30.0, 1e3, 1e6, 1e9]);
            }
            Self::HeavyTails => {
                x.mapv_inplace(|value| value / rng.random_range(0.0f64..1.0).max(1e-6))
            }
            Self::LoneOutlier => {
                let mut outlier = x.row_mut(rng.random_range(0..rows));
                outlier *= pick(rng, &[30.0, 1e3, 1e6, 1e12]);
            }
            Self::OddUnits => *x *= pick(rng, &[1e-45, 1e-20, 1e-6, 1e6, 1e20, 1e40]),
            _ => {}
        }
    }
}

/// A wavy function of two random directions, cut into classes of unequal size.
fn labels(x: &Array2<f64>, classes: usize, noise: f64, rng: &mut ChaCha8Rng) -> Vec<f64> {
    let [across, along] = [(); 2].map(|()| {
        let projected = x.dot(&Array1::from_shape_simple_fn(x.ncols(), || normal(rng)));
        (&projected - projected.mean().unwrap()) / projected.std(0.0).max(1e-9)
    });
    let value = |(across, along): (&f64, f64)| {
        (2.0 * across).sin() / 2.0 + along + (noise + 1e-9) * normal(rng)
    };
    let values = Vec::from_iter(across.iter().zip(along).map(value));
    if classes == 0 {
        return values;
    }
    let mut sorted = values.clone();
    sorted.sort_by(f64::total_cmp);
    let cuts = (1..classes).map(|class| sorted[values.len() * (5 * class + 1) / (5 * classes + 1)]);
    let cuts = Vec::from_iter(cuts);
    values.iter().map(|value| cuts.partition_point(|cut| cut <= value) as f64).collect()
}

/// Moves most of the `new` rows away from where `training` rows are.
fn stray(mut new: Array2<f64>, training: &Array2<f64>, rng: &mut ChaCha8Rng) -> Array2<f64> {
    let spread = training.column(0).std(0.0).max(f64::MIN_POSITIVE);
    for (at, mut row) in new.outer_iter_mut().enumerate() {
        let column = rng.random_range(0..row.len());
        let far = pick(rng, &[3.0, 10.0, -30.0, 1e3, -1e6, 1e12, 1e25]);
        match at % 8 {
            0 => row.mapv_inplace(|x| x + spread * 0.01 * normal(rng)),
            1 => {
                row.assign(&training.row(rng.random_range(0..training.nrows())));
                row[column] += spread * 1e-4;
            }
            2 => row[column] += spread * far,
            3 => row[training.ncols() - 1] += spread * far,
            4 | 5 => row *= far,
            6 if at < 8 => row.fill(0.0),
            _ => {}
        }
    }
    new
}
