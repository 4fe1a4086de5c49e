//! Class probabilities from pairwise ones, by Wu, Lin and Weng's second method (JMLR 5, 2004).
//!
//! With `r_ij` the probability of class i given that the class is i or j, minimise
//! `Σ_{i<j} (r_ji p_i − r_ij p_j)² = pᵀQp` subject to `Σ p = 1`; the minimum is never negative in any
//! class. There `Qp` is constant, so `p` is proportional to `(Q + 11ᵀ)⁻¹ 1`. `Q` is singular when the
//! pairs agree, but `Q + 11ᵀ` is positive definite, and elimination solves it to full accuracy.

use crate::calibration::probabilities::{normalise, pairs};

/// Couples the probabilities of each pair's second class, all strictly between 0 and 1. `scratch`
/// holds the square of the number of classes.
pub fn couple(seconds: impl Iterator<Item = f64>, scratch: &mut [f64], probabilities: &mut [f64]) {
    let classes = probabilities.len();
    let matrix = &mut scratch[..classes * classes];
    matrix.fill(1.0);
    for ((first, second), of_second) in pairs(classes).zip(seconds) {
        let of_first = 1.0 - of_second;
        matrix[first * classes + first] += of_second * of_second;
        matrix[second * classes + second] += of_first * of_first;
        matrix[first * classes + second] -= of_first * of_second;
    }
    probabilities.fill(1.0);
    solve(matrix, probabilities);
    normalise(probabilities);
}

/// Solves a positive definite system in place and without allocating, from its upper triangle.
fn solve(matrix: &mut [f64], right: &mut [f64]) {
    let size = right.len();
    for pivot in 0..size {
        let (above, below) = matrix.split_at_mut((pivot + 1) * size);
        let pivot_row = &above[pivot * size..];
        let inverse = 1.0 / pivot_row[pivot];
        for (row, entries) in (pivot + 1..size).zip(below.chunks_exact_mut(size)) {
            let factor = pivot_row[row] * inverse;
            entries[row..]
                .iter_mut()
                .zip(&pivot_row[row..])
                .for_each(|(to, by)| *to -= factor * by);
            right[row] -= factor * right[pivot];
        }
    }
    for (row, entries) in matrix.chunks_exact(size).enumerate().rev() {
        let known: f64 = entries[row + 1..].iter().zip(&right[row + 1..]).map(|(a, x)| a * x).sum();
        right[row] = (right[row] - known) / entries[row];
    }
}
