//! How good probabilities are. Lower is better in all three.
//!
//! Each takes a row of class probabilities for each example, the true classes counting from 0, and
//! optionally weights, where a weight of w equals w copies of the row.

use ndarray::{ArrayView1, ArrayView2};

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::data::examples::check_weights;

/// Bins of equal width, as in Guo, Pleiss, Sun and Weinberger (2017).
const BINS: usize = 15;

/// How far from 1 a row may sum, for each class: probabilities are often printed to four places.
const ROUNDING: f64 = 1e-4;

/// The mean of `−ln p`, p being the true class's probability, or machine epsilon if that is more.
///
/// ```
/// let probabilities = ndarray::array![[0.5, 0.5], [0.5, 0.5]];
/// assert_eq!(mercer::log_loss(probabilities.view(), &[0, 1], None)?, 2f64.ln());
/// # Ok::<(), mercer::Error>(())
/// ```
pub fn log_loss(
    probabilities: ArrayView2<'_, f64>,
    classes: &[usize],
    weights: Option<&[f64]>,
) -> Result<f64> {
    let rows = outcomes(&probabilities, classes, weights)?;
    Ok(rows.map(|(row, truth, share)| share * row_log_loss(row[truth])).sum())
}

/// What a row adds to the log loss, if its true class was given this `probability`.
pub(crate) fn row_log_loss(probability: f64) -> f64 {
    -probability.max(f64::EPSILON).ln()
}

/// The mean squared distance from the probabilities to the truth. As is usual, two classes count
/// only one probability and score from 0 to 1, while more count all and score from 0 to 2.
pub fn brier_score(
    probabilities: ArrayView2<'_, f64>,
    classes: &[usize],
    weights: Option<&[f64]>,
) -> Result<f64> {
    let distance = |row: ArrayView1<'_, f64>, truth| -> f64 {
        row.iter().enumerate().map(|(class, p)| (p - f64::from(class == truth)).powi(2)).sum()
    };
    let rows = outcomes(&probabilities, classes, weights)?;
    let mean: f64 = rows.map(|(row, truth, share)| share * distance(row, truth)).sum();
    Ok(if probabilities.ncols() == 2 { mean / 2.0 } else { mean })
}

/// The mean gap between how probable the likeliest class is said to be and how often it is right,
/// over 15 equal bins of that probability.
pub fn expected_calibration_error(
    probabilities: ArrayView2<'_, f64>,
    classes: &[usize],
    weights: Option<&[f64]>,
) -> Result<f64> {
    Ok(calibration_gaps(probabilities, classes, weights)?.iter().map(|gap| gap.abs()).sum())
}

/// Each bin's signed part of [`expected_calibration_error`]. Unlike their sizes, these can be added
/// up over batches.
pub fn calibration_gaps(
    probabilities: ArrayView2<'_, f64>,
    classes: &[usize],
    weights: Option<&[f64]>,
) -> Result<[f64; BINS]> {
    let mut gaps = [0.0; BINS];
    for (row, truth, share) in outcomes(&probabilities, classes, weights)? {
        let label = (1..row.len()).fold(0, |best, at| if row[at] > row[best] { at } else { best });
        let bin = ((row[label] * BINS as f64).ceil() as usize).saturating_sub(1);
        gaps[bin] += share * (row[label] - f64::from(label == truth));
    }
    Ok(gaps)
}

/// Checks that each of `rows` has a class below `count`, and a usable weight.
pub(super) fn check_truth(
    rows: usize,
    count: usize,
    classes: &[usize],
    weights: Option<&[f64]>,
) -> Result<()> {
    let given = classes.len();
    ensure!(given == rows, InvalidData, "there are {rows} rows but {given} classes for them");
    if let Some(row) = classes.iter().position(|&class| class >= count) {
        bail!(
            InvalidData,
            "row {row} is of class {} (both counting from 0), but there are only {count} classes",
            classes[row]
        );
    }
    weights.map_or(Ok(()), |weights| check_weights(weights, rows))
}

/// Checks a metric's input, and gives each row's probabilities, true class and share of the weight.
fn outcomes<'a>(
    probabilities: &'a ArrayView2<'_, f64>,
    classes: &'a [usize],
    weights: Option<&'a [f64]>,
) -> Result<impl Iterator<Item = (ArrayView1<'a, f64>, usize, f64)>> {
    let (rows, count) = probabilities.dim();
    ensure!(rows > 0, InvalidData, "there are no rows");
    ensure!(
        count >= 2,
        InvalidData,
        "the probabilities need a column for each class, but have {count}"
    );
    check_truth(rows, count, classes, weights)?;
    for (at, row) in probabilities.outer_iter().enumerate() {
        if let Some(value) = row.iter().find(|value| !(0.0..=1.0).contains(*value)) {
            bail!(
                InvalidData,
                "row {at} (counting from 0) has {value}, which is not a probability"
            );
        }
        ensure!(
            (row.sum() - 1.0).abs() <= ROUNDING * count as f64,
            InvalidData,
            "the probabilities of row {at} (counting from 0) sum to {}, not to 1",
            row.sum()
        );
    }
    let total = weights.map_or(rows as f64, |weights| weights.iter().sum());
    let share = move |row: usize| weights.map_or(1.0, |weights| weights[row]) / total;
    Ok((0..rows).map(move |row| (probabilities.row(row), classes[row], share(row))))
}
