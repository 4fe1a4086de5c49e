//! Dense symmetric matrices: their eigenvectors, and a Cholesky factor that threads share.
//!
//! The factor is not `faer`'s, as R users compile the library to install it. With the fewest features,
//! faer 0.24 took 163 s of processor time to build, against 41 s for nalgebra. On one thread it factored
//! 4,000 rows in 0.74 s, against 0.89 s here, and found the eigenvectors of 1,000 in 0.17 s, against 0.57 s.
//! It also needs the whole square, cannot be cancelled, and leaves a buffer of twice the L3 cache on each
//! thread that calls it.

use std::ops::Range;

use nalgebra::DMatrix;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::threads::Pool;

/// The rows in a strip: enough for a matrix product to reach its speed.
const STRIP: usize = 128;

/// The eigenvalues of a symmetric `matrix`, falling, and their eigenvectors as rows. Only the lower
/// triangle is read.
pub fn eigenpairs(matrix: ArrayView2<'_, f64>) -> Result<(Vec<f64>, Array2<f64>)> {
    check_finite(matrix)?;
    let len = matrix.nrows();
    let unit = matrix.fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    // nalgebra judges each entry against its neighbours, and so would chase rounding errors through a
    // null space. A shift leaves none.
    let mut shifted = DMatrix::from_vec(len, len, memory::filled(0.0, len * len)?);
    matrix
        .indexed_iter()
        .for_each(|((i, j), value)| shifted[(i, j)] = value / unit + f64::from(i == j));
    memory::expect::<f64>(len * len)?;
    let Some(eigen) = shifted.try_symmetric_eigen(f64::EPSILON, 100 * len) else {
        bail!(Numerical, "the dense eigensolver did not converge; check that the kernel is valid");
    };
    let mut order: Vec<usize> = (0..len).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    let mut vectors = memory::zeros(len, len)?;
    vectors
        .indexed_iter_mut()
        .for_each(|((pair, i), to)| *to = eigen.eigenvectors[(i, order[pair])]);
    Ok((order.iter().map(|&pair| (eigen.eigenvalues[pair] - 1.0) * unit).collect(), vectors))
}

/// Refuses numbers that were made from a kernel's values, if they have overflowed.
pub fn check_finite<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> Result<()> {
    ensure!(
        numbers.into_iter().all(|number| number.is_finite()),
        Numerical,
        "sums of the kernel's values overflow; scale the data with the option `scale`, or lower gamma or degree"
    );
    Ok(())
}

/// A symmetric matrix in half the memory: strips of rows, each as far as its block on the diagonal.
pub struct Symmetric {
    strips: Vec<Array2<f64>>,
}

/// The lower triangle `L` for which a matrix is `L Lᵀ`.
pub struct Cholesky {
    /// Their blocks on the diagonal are stale.
    strips: Vec<Array2<f64>>,
    diagonal: Vec<DMatrix<f64>>,
}

/// The rows of the whole matrix that `strip` holds.
fn span(strip: &Array2<f64>) -> Range<usize> {
    strip.ncols() - strip.nrows()..strip.ncols()
}

impl Symmetric {
    pub fn zeros(len: usize) -> Result<Self> {
        let strips = pieces(0..len, STRIP).map(|rows| memory::zeros(rows.len(), rows.end));
        Ok(Self { strips: strips.collect::<Result<_>>()? })
    }

    /// Adds a symmetric `matrix`, of which only the lower triangle counts.
    pub fn add(&mut self, matrix: ArrayView2<'_, f64>) {
        for strip in &mut self.strips {
            *strip += &matrix.slice(s![span(strip), ..strip.ncols()]);
        }
    }

    /// Adds `rowsᵀ · rows`.
    pub fn add_squares(&mut self, rows: ArrayView2<'_, f64>, pool: Pool<'_>) -> Result<()> {
        pool.for_each(self.strips.iter_mut().rev(), rows.len() * rows.ncols(), |_, (), strip| {
            let (own, earlier) = (rows.slice(s![.., span(strip)]), ..strip.ncols());
            general_mat_mul(1.0, &own.t(), &rows.slice(s![.., earlier]), 1.0, strip);
            Ok(())
        })
    }

    pub fn diagonal(&mut self) -> impl Iterator<Item = &mut f64> {
        self.strips.iter_mut().flat_map(|strip| {
            let columns = span(strip);
            strip.slice_mut(s![.., columns]).into_diag()
        })
    }

    /// The factor, unless rounding shows that the matrix is not positive definite. Finding it is this
    /// `share` of the fit.
    pub fn factor(mut self, share: f64, pool: Pool<'_>) -> Result<Option<Cholesky>> {
        let (count, mut diagonal) = (self.strips.len(), Vec::new());
        for index in 0..count {
            let (done, later) = self.strips.split_at_mut(index + 1);
            let (pivot, columns) = (&done[index], span(&done[index]));
            let known = pivot.slice(s![.., ..columns.start]);
            // A strip's block in these columns, less what earlier columns explain, and transposed.
            let rest = |strip: &Array2<f64>| {
                let explained = known.dot(&strip.slice(s![.., ..columns.start]).t());
                to_nalgebra((&strip.slice(s![.., columns.clone()]).t() - &explained).view())
            };
            let Some(corner) = rest(pivot).transpose().cholesky().map(|factor| factor.unpack())
            else {
                return Ok(None);
            };
            let work = later.len() * pivot.len() * STRIP;
            pool.for_each(later.iter_mut(), work, |_, (), strip| {
                let mut block = rest(strip);
                corner.solve_lower_triangular_unchecked_mut(&mut block);
                assign(strip.slice_mut(s![.., columns.clone()]).reversed_axes(), &block);
                Ok(())
            })?;
            diagonal.push(corner);
            pool.monitor().advance(share / count as f64);
        }
        Ok(Some(Cholesky { strips: self.strips, diagonal }))
    }
}

impl Cholesky {
    /// Multiplies `columns` by `L⁻¹`.
    pub fn forward(&self, columns: &mut Array2<f64>, pool: Pool<'_>) -> Result<()> {
        for (strip, corner) in self.strips.iter().zip(&self.diagonal) {
            let rows = span(strip);
            let (known, mut own) =
                columns.multi_slice_mut((s![..rows.start, ..], s![rows.clone(), ..]));
            general_mat_mul(-1.0, &strip.slice(s![.., ..rows.start]), &known, 1.0, &mut own);
            let mut block = to_nalgebra(own.view());
            corner.solve_lower_triangular_unchecked_mut(&mut block);
            assign(own, &block);
            pool.poll()?;
        }
        Ok(())
    }

    /// Multiplies `columns` by `L⁻ᵀ`.
    pub fn backward(&self, columns: &mut Array2<f64>, pool: Pool<'_>) -> Result<()> {
        for (strip, corner) in self.strips.iter().zip(&self.diagonal).rev() {
            let rows = span(strip);
            let (mut open, mut own) =
                columns.multi_slice_mut((s![..rows.start, ..], s![rows.clone(), ..]));
            let mut block = to_nalgebra(own.view());
            corner.tr_solve_lower_triangular_unchecked_mut(&mut block);
            assign(own.view_mut(), &block);
            general_mat_mul(-1.0, &strip.slice(s![.., ..rows.start]).t(), &own, 1.0, &mut open);
            pool.poll()?;
        }
        Ok(())
    }
}

fn to_nalgebra(matrix: ArrayView2<'_, f64>) -> DMatrix<f64> {
    DMatrix::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
}

fn assign(mut to: ArrayViewMut2<'_, f64>, from: &DMatrix<f64>) {
    to.indexed_iter_mut().for_each(|(at, value)| *value = from[at]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_of_several_strips_solves_its_system() {
        let len = 2 * STRIP + 37;
        let rows =
            Array2::from_shape_fn((50, len), |(i, j)| ((i * i + 3 * j * i + j) as f64).sin());
        let expected = Array2::from_shape_fn((len, 2), |(i, j)| ((i + 7 * j) as f64).cos());
        let mut found = rows.t().dot(&rows.dot(&expected)) + &expected;
        Pool::run(Some(2), usize::MAX, None, |pool| {
            let mut matrix = Symmetric::zeros(len)?;
            matrix.add_squares(rows.view(), pool)?;
            matrix.diagonal().for_each(|value| *value += 1.0);
            let factor = matrix.factor(1.0, pool)?.unwrap();
            factor.forward(&mut found, pool)?;
            factor.backward(&mut found, pool)?;
            assert!(Symmetric::zeros(len)?.factor(0.0, pool)?.is_none());
            Ok(())
        })
        .unwrap();
        assert!((found - expected).iter().all(|error| error.abs() < 1e-10));
    }
}
