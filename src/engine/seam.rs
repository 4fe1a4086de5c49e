//! The seam: all that the solver and the predictor know of an engine.
//!
//! Every call is a whole round's work, so dynamic dispatch costs nothing. Scores are outputs × rows, and
//! coefficients are rows × outputs.

use std::any::Any;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

use crate::Result;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::engine::block::AnyBlock;
use crate::engine::bound::{ROUNDOFF, RowError, SumBound};
use crate::engine::expansion::Expansion;
use crate::engine::policy::Policy;

/// One way to compute a kernel's values among the rows of a [`Store`](super::Store).
pub trait Engine: Sync {
    fn policy(&self) -> &Policy;

    /// Hears that matrices will be of two classes each, which have these `members`. Returns how many of
    /// the cache's `bytes` it takes for values that they can share.
    fn expect_pairs(&self, _members: &[Vec<usize>], _bytes: usize) -> Result<usize> {
        Ok(0)
    }

    /// The kernel matrix among `rows`, which may keep values in `cache`.
    fn matrix<'m>(
        &'m self,
        rows: Vec<usize>,
        cache: &'m mut [u64],
    ) -> Result<Box<dyn Matrix<'m> + 'm>>;

    /// The scores that `support` gives the rows `targets`. It may halve the work if those begin with
    /// the support's own rows.
    fn score(&self, support: &Combination, targets: &[usize], pool: Pool<'_>) -> Result<Scores>;

    /// On the rung of [dithered](super::Rung::Dithered) rows, the bounds of [`Matrix::add`] and of
    /// [`score`](Self::score) leave out that rows were moved. This adds that to the `bounds` of `rows`, for
    /// a `change` whose functions have at most this `norm` in feature space.
    fn bound_displacement(
        &self,
        _change: &Combination,
        _norm: f64,
        _rows: &[usize],
        _bounds: &mut [f64],
    ) -> Result<()> {
        Ok(())
    }

    /// Lays out the functions of `expansion` for new rows. They have these offsets, and at most this norm.
    fn scorer(
        &self,
        expansion: &Expansion,
        offsets_and_norm: (&[f64], f64),
        pool: Pool<'_>,
    ) -> Result<Box<dyn Scorer>>;
}

/// A kernel matrix as a solver sees it. It counts rows by their position in the matrix.
pub trait Matrix<'m> {
    /// The values among `positions`.
    fn block(&mut self, positions: &[usize], pool: Pool<'_>) -> Result<AnyBlock<'_>>;

    /// Adds what `change` does to the `scores` of the rows that the store holds. Adds to each row's
    /// `bounds`, if there are any, the most by which that can err in any output.
    fn add(
        &mut self,
        change: &Combination,
        scores: ArrayViewMut2<'_, f64>,
        bounds: Option<&mut [f64]>,
        pool: Pool<'_>,
    ) -> Result<()>;

    /// Runs `work` on the matrix among `positions`, which rise.
    fn narrow(&mut self, positions: &[usize], work: Narrowed<'_>) -> Result<()>;

    /// Gives up the cache's memory.
    fn take_cache(&mut self) -> &'m mut [u64];
}

/// Work on a narrowed matrix.
pub type Narrowed<'a> = &'a mut dyn FnMut(&mut dyn Matrix<'_>) -> Result<()>;

/// A model's functions as the predictor sees them. A row's values never depend on the rows beside it.
pub trait Scorer: Send + Sync {
    /// Working memory in which one row at a time needs no more.
    fn workspace(&self) -> Result<Workspace> {
        Ok(Box::new(()))
    }

    /// Evaluates the functions, which are those of `expansion`, at `rows`.
    fn score(
        &self,
        expansion: &Expansion,
        rows: &[crate::data::Row<'_>],
        workspace: &mut Workspace,
        out: &mut Estimates,
        pool: Option<Pool<'_>>,
    ) -> Result<()>;
}

/// One thread's working memory, which only the scorer that made it understands.
pub type Workspace = Box<dyn Any + Send + Sync>;

/// Some rows with a coefficient for each output: support vectors, or a change to them.
#[derive(Clone)]
pub struct Combination {
    pub rows: Vec<usize>,
    pub amounts: Array2<f64>,
}

impl Combination {
    /// The non-zero rows of `amounts`, whose row `i` is about row `row_of(i)`.
    pub fn non_zero(amounts: ArrayView2<'_, f64>, row_of: impl Fn(usize) -> usize) -> Result<Self> {
        let is_used = |&i: &usize| amounts.row(i).iter().any(|&amount| amount != 0.0);
        let mut rows = memory::collect((0..amounts.nrows()).filter(is_used))?;
        let mut kept = memory::zeros(rows.len(), amounts.ncols())?;
        for (mut kept, row) in kept.outer_iter_mut().zip(&mut rows) {
            kept.assign(&amounts.row(*row));
            *row = row_of(*row);
        }
        Ok(Self { rows, amounts: kept })
    }

    /// The same, with `numbers[row]` in place of each row.
    pub fn renumbered(&self, numbers: &[usize]) -> Result<Self> {
        let rows = memory::collect(self.rows.iter().map(|&row| numbers[row]))?;
        Ok(Self { rows, amounts: memory::copied_matrix(self.amounts.view())? })
    }
}

/// Some rows' scores.
pub struct Scores {
    pub values: Array2<f64>,
    /// The most by which each row's can err.
    pub bounds: Vec<f64>,
    /// At least each row's `Σ |β| |k|`: how large its terms are.
    pub masses: Vec<f64>,
}

impl Scores {
    pub fn zeros(outputs: usize, rows: usize) -> Result<Self> {
        let (bounds, masses) = (memory::filled(0.0, rows)?, memory::filled(0.0, rows)?);
        Ok(Self { values: memory::zeros(outputs, rows)?, bounds, masses })
    }

    /// The scores of rows with these `errors`, from `sums` whose last output is the one that `bound` asked
    /// for, if it asked for any.
    pub(super) fn bounded(
        sums: Array2<f64>,
        bound: &SumBound,
        errors: &[RowError],
    ) -> Result<Self> {
        let summed = errors.iter().zip(sums.row(sums.nrows() - 1));
        let masses =
            memory::collect(summed.map(|(&error, &sum)| bound.mass(bound.terms(), error, sum)))?;
        let bounds = memory::collect(
            errors.iter().zip(&masses).map(|(&error, &mass)| bound.of(error, mass)),
        )?;
        let outputs = sums.nrows() - usize::from(bound.weights_of_values().is_some());
        Ok(Self { values: sums.slice_move(s![..outputs, ..]), bounds, masses })
    }

    /// Adds these to other `scores`, and their errors to those scores' `bounds`.
    pub fn add_to(&self, scores: &mut ArrayViewMut2<'_, f64>, bounds: Option<&mut [f64]>) {
        *scores += &self.values;
        let Some(bounds) = bounds else { return };
        bounds.iter_mut().zip(&self.bounds).for_each(|(bound, more)| *bound += more);
        for scores in scores.outer_iter() {
            bounds
                .iter_mut()
                .zip(scores)
                .for_each(|(bound, score)| *bound += ROUNDOFF * score.abs());
        }
    }
}

/// The values of a model's functions at some rows.
#[derive(Default)]
pub struct Estimates {
    /// Rows × functions.
    pub values: Vec<f64>,
    /// The most by which each of those can err. NaN promises nothing.
    pub bounds: Vec<f64>,
    /// For each row, the most by which its kernel values err, as a share of their size.
    pub roundings: Vec<f64>,
}

impl Estimates {
    /// Makes it that of so many `rows` and `functions`, of which nothing is known yet.
    pub fn reset(&mut self, rows: usize, functions: usize) -> Result<()> {
        let Self { values, bounds, roundings } = self;
        for (all, len) in
            [(values, rows * functions), (bounds, rows * functions), (roundings, rows)]
        {
            all.clear();
            memory::reserve(all, len)?;
            all.resize(len, f64::NAN);
        }
        Ok(())
    }
}
