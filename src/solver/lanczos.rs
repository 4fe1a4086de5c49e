//! The leading eigenvectors of a large symmetric matrix, which is known only by its products.
//!
//! This is the block Lanczos method with full orthogonalisation and thick restarts. Blocks suit a
//! kernel, as each value that is computed serves all the vectors of one.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut1, Axis, s};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::threads::Pool;
use crate::engine::BUNDLE;
use crate::solver::dense::{check_finite, eigenpairs};
use crate::solver::{Goal, Outcome, Stop};

/// The most vectors in a block.
const WIDEST_BLOCK: usize = 48;

/// Up to this many vectors, a basis's own eigenproblem costs little beside a product.
const SMALL_BASIS: usize = 144;

/// Long vectors are shared out in pieces of this length, whatever the threads, so that sums repeat.
const PIECE: usize = 2048;

/// Multiplies a matrix by each row of its argument.
pub type Product<'a> = &'a mut dyn FnMut(ArrayView2<'_, f64>) -> Result<Array2<f64>>;

/// What to find, in a matrix of `len` rows.
#[derive(Clone, Copy)]
pub struct EigenProblem {
    pub len: usize,
    pub count: usize,
    /// Its tolerance bounds each residual `‖Av − λv‖` as a share of λ.
    pub goal: Goal,
    /// A residual of this size is small enough for any λ, as the products are no more exact.
    pub noise: f64,
    pub seed: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Eigenpairs {
    /// Falling.
    pub values: Vec<f64>,
    /// As rows, of norm 1.
    pub vectors: Array2<f64>,
    /// The matrix has an eigenvalue that is at most this.
    pub least: f64,
    /// The violation is the largest relative residual, and an iteration is a product.
    pub outcome: Outcome,
}

impl EigenProblem {
    /// A few more than are wanted, in whole bundles of the kernel's product.
    fn block(&self) -> usize {
        (self.count + 2).next_multiple_of(BUNDLE).min(WIDEST_BLOCK)
    }

    /// The most vectors in the basis.
    fn capacity(&self) -> usize {
        (2 * (self.count + self.block())).max(SMALL_BASIS)
    }

    /// About the memory that iteration takes.
    pub fn bytes(&self) -> usize {
        (self.capacity() + 4 * self.block()) * self.len * size_of::<f64>()
    }

    /// Solves by the dense eigensolver, from the whole matrix.
    pub fn by_whole_matrix(&self, product: Product<'_>, pool: Pool<'_>) -> Result<Eigenpairs> {
        let (mut values, vectors) = eigenpairs(product(Array2::eye(self.len).view())?.view())?;
        pool.monitor().advance(self.goal.share);
        let least = values[self.len - 1];
        values.truncate(self.count);
        Ok(Eigenpairs {
            values,
            vectors: vectors.slice(s![..self.count, ..]).to_owned(),
            least,
            outcome: Outcome { violation: 0.0, iterations: 1, stop: None },
        })
    }

    /// Solves by iteration, starting from the rows of `guess` as far as they go.
    pub fn by_iteration(
        &self,
        product: Product<'_>,
        guess: ArrayView2<'_, f64>,
        pool: Pool<'_>,
    ) -> Result<Eigenpairs> {
        let Self { len, count, goal, .. } = *self;
        let width = self.block();
        if count + 3 * width > len {
            // The basis would be the whole space.
            return self.by_whole_matrix(product, pool);
        }
        let capacity = self.capacity().min(len - width);
        let mut basis = Basis::new(capacity, len, self.seed)?;
        let mut block = memory::zeros(width, len)?;
        block.outer_iter_mut().zip(guess.outer_iter()).for_each(|(mut to, from)| to.assign(&from));

        let (mut iterations, mut least, mut reported) = (0, f64::INFINITY, 0.0);
        loop {
            basis.make_orthonormal(&mut block, pool)?;
            block = basis.extend(block.view(), product(block.view())?, pool)?;
            iterations += 1;
            let is_full = basis.len + width > capacity;
            let stop = (goal.is_late(pool).then_some(Stop::Seconds))
                .or((iterations >= goal.max_iterations).then_some(Stop::Iterations));
            if basis.len < count || basis.len > SMALL_BASIS && !is_full && stop.is_none() {
                continue;
            }
            let (mut values, mixtures) =
                eigenpairs(basis.matrix.slice(s![..basis.len, ..basis.len]))?;
            least = least.min(values[basis.len - 1]);
            // All that lies outside the basis came from its last block.
            let last = mixtures.slice(s![..count, basis.len - width..]);
            let squares =
                (last.dot(&overlaps(block.view(), block.view(), pool)?) * last).sum_axis(Axis(1));
            let relative = |(square, value): (&f64, &f64)| {
                square.max(0.0).sqrt() / value.abs().max(self.noise / goal.tolerance)
            };
            let violation = squares.iter().zip(&values).map(relative).fold(0.0, f64::max);

            let fraction = (violation.ln() / goal.tolerance.min(0.5).ln()).clamp(reported, 1.0);
            pool.monitor()
                .advance(goal.share * (fraction - std::mem::replace(&mut reported, fraction)));
            pool.monitor().record(1, violation);
            let stop = stop.filter(|_| violation > goal.tolerance);
            if violation <= goal.tolerance || stop.is_some() {
                values.truncate(count);
                let vectors = basis.mix(mixtures.slice(s![..count, ..]), pool)?;
                let outcome = Outcome { violation, iterations, stop };
                return Ok(Eigenpairs { values, vectors, least, outcome });
            }
            if is_full {
                let kept = (count + width).max(capacity / 3).min(capacity - width);
                basis.restart(&values[..kept], mixtures.slice(s![..kept, ..]), pool)?;
            }
        }
    }
}

/// Orthonormal vectors, and the matrix as they see it.
struct Basis {
    /// The first `len` rows are in use.
    vectors: Array2<f64>,
    len: usize,
    /// `V A Vᵀ`, of which only the lower triangle is kept.
    matrix: Array2<f64>,
    rng: ChaCha8Rng,
}

impl Basis {
    fn new(capacity: usize, len: usize, seed: u64) -> Result<Self> {
        Ok(Self {
            vectors: memory::zeros(capacity, len)?,
            len: 0,
            matrix: memory::zeros(capacity, capacity)?,
            rng: ChaCha8Rng::seed_from_u64(seed),
        })
    }

    /// Takes in a `block` with its `products`, and returns the part of those that lies outside.
    fn extend(
        &mut self,
        block: ArrayView2<'_, f64>,
        mut products: Array2<f64>,
        pool: Pool<'_>,
    ) -> Result<Array2<f64>> {
        let rows = self.len..self.len + block.nrows();
        self.vectors.slice_mut(s![rows.clone(), ..]).assign(&block);
        self.len = rows.end;
        let inside = self.remove_from(&mut products, pool)?;
        self.matrix.slice_mut(s![rows, ..self.len]).assign(&inside);
        Ok(products)
    }

    /// Takes from each of `rows` its part in the basis, and returns those parts' coordinates.
    fn remove_from(&self, rows: &mut Array2<f64>, pool: Pool<'_>) -> Result<Array2<f64>> {
        let inside = overlaps(rows.view(), self.vectors.slice(s![..self.len, ..]), pool)?;
        self.add_mixtures(-1.0, inside.view(), rows, pool)?;
        Ok(inside)
    }

    fn add_mixtures(
        &self,
        factor: f64,
        mixtures: ArrayView2<'_, f64>,
        rows: &mut Array2<f64>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let (vectors, work) = (self.vectors.slice(s![..self.len, ..]), 2 * rows.len() * self.len);
        let parts = vectors.axis_chunks_iter(Axis(1), PIECE);
        let tasks = rows.axis_chunks_iter_mut(Axis(1), PIECE).zip(parts);
        pool.for_each(tasks, work, |_, (), (mut rows, vectors)| {
            general_mat_mul(factor, &mixtures, &vectors, 1.0, &mut rows);
            Ok(())
        })
    }

    fn mix(&self, mixtures: ArrayView2<'_, f64>, pool: Pool<'_>) -> Result<Array2<f64>> {
        let mut mixed = memory::zeros(mixtures.nrows(), self.vectors.ncols())?;
        self.add_mixtures(1.0, mixtures, &mut mixed, pool).map(|()| mixed)
    }

    /// Keeps only the `mixtures`, which are eigenvectors within the basis for these `values`.
    fn restart(
        &mut self,
        values: &[f64],
        mixtures: ArrayView2<'_, f64>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let kept = self.mix(mixtures, pool)?;
        self.len = values.len();
        self.vectors.slice_mut(s![..self.len, ..]).assign(&kept);
        self.matrix.fill(0.0);
        self.matrix.diag_mut().iter_mut().zip(values).for_each(|(entry, value)| *entry = *value);
        Ok(())
    }

    /// Makes the rows of `block` orthonormal, and orthogonal to the basis.
    fn make_orthonormal(&mut self, block: &mut Array2<f64>, pool: Pool<'_>) -> Result<()> {
        self.separate(block);
        loop {
            self.remove_from(block, pool)?;
            // A row that lost much is largely rounding errors, which may point into the basis again.
            if self.separate(block) > 0.5 {
                return Ok(());
            }
        }
    }

    /// Makes the rows of `block` orthonormal, with random ones for any that vanish. Returns the least
    /// that was left of a row.
    fn separate(&mut self, block: &mut Array2<f64>) -> f64 {
        let norm = |row: &ArrayViewMut1<'_, f64>| row.dot(row).sqrt();
        let mut least = f64::INFINITY;
        for index in 0..block.nrows() {
            let (done, mut row) = block.multi_slice_mut((s![..index, ..], s![index, ..]));
            for other in done.outer_iter() {
                let overlap = other.dot(&row);
                row.scaled_add(-overlap, &other);
            }
            least = least.min(norm(&row));
            if norm(&row) < 1e-100 {
                row.mapv_inplace(|_| self.rng.random_range(-1.0..1.0));
            }
            let factor = norm(&row).recip();
            row *= factor;
        }
        least
    }
}

/// `left · rightᵀ`
fn overlaps(
    left: ArrayView2<'_, f64>,
    right: ArrayView2<'_, f64>,
    pool: Pool<'_>,
) -> Result<Array2<f64>> {
    let parts = pool.map(
        pieces(0..left.ncols(), PIECE),
        2 * left.len() * right.nrows(),
        |_, (), piece| Ok(left.slice(s![.., piece.clone()]).dot(&right.slice(s![.., piece]).t())),
    )?;
    let sum =
        parts.iter().fold(Array2::zeros((left.nrows(), right.nrows())), |sum, part| sum + part);
    check_finite(&sum).map(|()| sum)
}
