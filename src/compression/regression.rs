//! Least squares of a model's functions on the kernel's values with some of its support vectors.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, Axis, s};

use crate::Result;
use crate::base::error::bail;
use crate::base::memory;
use crate::base::threads::{Pool, Work};
use crate::compression::scores::ModelScores;
use crate::engine::{Expansion, FloatTiler, Products};
use crate::solver::dense::{Symmetric, check_finite};

/// The ridge on a column as a share of its square, which keeps the normal equations clear of rounding.
const STABILITY: f64 = 1e-10;

/// The cost of a coefficient as large as the model's largest, in rows that are not fitted at all. Without it, a
/// vector that barely reaches these rows would get a huge coefficient, and ruin the scores of rows near it.
const RESTRAINT: f64 = 1e-6;

/// The rows whose kernel values are held at once: enough for a matrix product to reach its speed.
const ROWS_AT_ONCE: usize = 2048;

/// What the functions must keep, beyond their scores.
#[derive(Clone, Copy, PartialEq)]
pub enum Constraint {
    None,
    /// A one-class model's offset is the score far from all rows, which must stay novel.
    SameOffset,
    /// A density has no offset, and its coefficients are positive.
    Mixture,
}

/// What all the regressions of one compression share.
pub struct Design<'a> {
    pub tiler: FloatTiler<f64>,
    pub expansion: &'a Expansion,
    pub scores: &'a ModelScores<'a>,
    pub constraint: Constraint,
}

/// Some functions, which are fitted to the same rows with the same vectors.
pub struct Regression<'a> {
    pub design: &'a Design<'a>,
    /// Places among the scored rows.
    pub rows: Vec<usize>,
    /// Places among the support vectors, rising.
    pub vectors: Vec<usize>,
    pub functions: Range<usize>,
}

impl Regression<'_> {
    pub fn work(&self) -> Work {
        (self.rows.len() * self.vectors.len()).saturating_mul(self.vectors.len() + 100)
    }

    fn fits_offsets(&self) -> bool {
        self.design.constraint == Constraint::None
    }

    /// The kernel's values, as `rows` × `vectors`.
    fn values(&self, rows: &[usize], vectors: &[usize], pool: Pool<'_>) -> Result<Array2<f64>> {
        let Design { tiler, expansion, scores, .. } = self.design;
        if vectors.is_empty() {
            return Ok(Array2::zeros((rows.len(), 0)));
        }
        let rows = memory::collect(rows.iter().map(|&row| scores.row(row)))?;
        tiler.matrix(&rows, &expansion.vectors.pick(vectors)?, pool)
    }

    /// The kernel's values as all rows × `vectors`, less what an offset explains.
    pub fn columns(&self, vectors: &[usize], pool: Pool<'_>) -> Result<Array2<f64>> {
        let mut values = self.values(&self.rows, vectors, pool)?;
        values -= &self.means(&values);
        Ok(values)
    }

    /// Each column's mean, or 0 if there is no offset to take it.
    fn means(&self, matrix: &Array2<f64>) -> Array1<f64> {
        let means = self.fits_offsets().then(|| matrix.mean_axis(Axis(0))).flatten();
        means.unwrap_or_else(|| Array1::zeros(matrix.ncols()))
    }

    /// The functions' values as rows × functions, less a constant for each, and those constants.
    pub fn targets(&self) -> Result<(Array2<f64>, Array1<f64>)> {
        let Design { expansion, scores, .. } = self.design;
        let mut targets = memory::zeros(self.rows.len(), self.functions.len())?;
        for ((row, function), target) in targets.indexed_iter_mut() {
            *target = scores.value(self.rows[row], self.functions.start + function);
        }
        let constants = match self.fits_offsets() {
            true => self.means(&targets),
            false => Array1::from(expansion.offsets[self.functions.clone()].to_vec()),
        };
        targets -= &constants;
        Ok((targets, constants))
    }

    /// From a column's square to that square with its ridge, given the `targets`.
    pub fn ridge(&self, targets: &Array2<f64>) -> impl Fn(f64) -> f64 + Sync + use<> {
        let sizes = self.vectors.iter().flat_map(|&at| self.design.expansion.coefficients.row(at));
        let largest = sizes.fold(f64::MIN_POSITIVE, |largest, c| c.abs().max(largest));
        let spread = targets.fold(0.0, |sum, y| sum + (y / largest).powi(2)) / targets.len() as f64;
        move |square| square * (1.0 + STABILITY) + (RESTRAINT * spread).max(f64::MIN_POSITIVE)
    }

    /// The coefficients, as vectors × functions, and the offsets. Finding them is this `share` of the fitting.
    pub fn solve(&self, share: f64, pool: Pool<'_>) -> Result<(Array2<f64>, Array1<f64>)> {
        let ((targets, mut offsets), len) = (self.targets()?, self.vectors.len());
        let width = len + usize::from(self.fits_offsets());
        let (mut gram, mut solution) =
            (Symmetric::zeros(width)?, memory::zeros(width, offsets.len())?);
        // Any centre near the columns' means keeps their digits, and a last column of ones takes the rest.
        let mut centre = None;
        for (rows, targets) in
            self.rows.chunks(ROWS_AT_ONCE).zip(targets.axis_chunks_iter(Axis(0), ROWS_AT_ONCE))
        {
            let mut values = self.values(rows, &self.vectors, pool)?;
            values -= &*centre.get_or_insert_with(|| self.means(&values));
            let mut batch = memory::zeros(rows.len(), width)?;
            batch.slice_mut(s![.., ..len]).assign(&values);
            batch.slice_mut(s![.., len..]).fill(1.0);
            gram.add_squares(batch.view(), pool)?;
            general_mat_mul(1.0, &batch.t(), &targets, 1.0, &mut solution);
            pool.monitor().advance(share * rows.len() as f64 / self.rows.len() as f64);
        }
        let ridge = self.ridge(&targets);
        gram.diagonal().take(len).for_each(|square| *square = ridge(*square));
        check_finite(gram.diagonal().map(|square| &*square))?;
        let Some(factor) = gram.factor(0.0, pool)? else {
            bail!(Numerical, "the support vectors are too alike to be fitted; keep fewer of them");
        };
        factor.forward(&mut solution, pool)?;
        factor.backward(&mut solution, pool)?;
        let coefficients = memory::copied_matrix(solution.slice(s![..len, ..]))?;
        if let Some(centre) = centre.filter(|_| self.fits_offsets()) {
            offsets += &(&solution.row(len) - &centre.dot(&coefficients));
        }
        Ok((coefficients, offsets))
    }
}
