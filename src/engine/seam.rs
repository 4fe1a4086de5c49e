//! The seam: all that the solver and the predictor know of an engine.
//!
//! Every call is a whole round's work, so dynamic dispatch costs nothing. Scores are outputs × rows, and
//! coefficients are rows × outputs.
//!
//! Where several ranks hold the rows, all make each call together, about their own rows. Terms then come from
//! all of them, and a block is that of all their members in order, which only the leader gets.

use std::any::Any;
use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::engine::block::AnyBlock;
use crate::engine::bound::{ROUNDOFF, RowError, SumBound};
use crate::engine::expansion::Expansion;
use crate::engine::policy::Policy;

/// One way to compute a kernel's values among the rows of a [`Store`](super::reference::Store).
pub trait Engine: Sync {
    fn policy(&self) -> &Policy;

    /// What the user should know of how a fit on this engine went.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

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

    /// Adds what `change` does to the `scores` of all rows. Adds to each row's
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

    /// Whether other ranks have more of its rows, so that a change may be empty only here.
    fn is_shared(&self) -> bool {
        false
    }

    /// Begins a stretch of rounds, if the matrix is on a device that can follow the scores by itself.
    fn stretch(
        &mut self,
        _ranking: RankingRule,
        _pulls: Pulls<'_>,
        _pool: Pool<'_>,
    ) -> Result<Option<Box<dyn Stretch + '_>>> {
        Ok(None)
    }

    /// Gives up the cache's memory, as the solver leaves for the next engine.
    fn take_cache(&mut self) -> &'m mut [u64];
}

/// Rounds during which the scores stay on a device. Each moves bytes in proportion to its working set.
pub trait Stretch {
    /// As [`Matrix::block`].
    fn block(&mut self, positions: &[usize], pool: Pool<'_>) -> Result<AnyBlock<'_>>;

    /// Adds a `change` in the last working set, whose `members` rise and now have these `pulls`. Returns about
    /// `count` of the worst violators, worst first, and writes to `drifts` how far their scores and the
    /// members' have moved in this stretch.
    ///
    /// If the device's scores have no room for the change, it does nothing and returns `None`.
    fn advance(
        &mut self,
        change: &Combination,
        members_and_pulls: (&[usize], Pulls<'_>),
        count: usize,
        drifts: &mut Array2<f64>,
        pool: Pool<'_>,
    ) -> Result<Option<Vec<usize>>>;

    /// What all the changes have added to every row's scores.
    fn finish(self: Box<Self>, pool: Pool<'_>) -> Result<Scores>;
}

/// Writes a row's pulls at the scores with which a stretch began. They come in pairs: how strongly some of its
/// variables want to rise, and to fall. A pull is −∞ where a bound forbids the move.
pub type Pulls<'a> = &'a dyn Fn(usize, &mut [f64]);

/// How a device tells from a row's [`Pulls`], and the drift of its scores, how much it violates.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "gpu"), allow(dead_code))]
pub enum RankingRule {
    /// There is one output, and a pair for each of so many groups. Each pull has a queue of its own.
    Groups(usize),
    /// There is a pair for each of so many classes, and a row violates by its strongest rise plus its strongest fall.
    Simplex(usize),
    /// The same, but by its strongest pull. Pulls are measured from the score of its own class, which follows them.
    FromOwnClass(usize),
    /// The same, with pulls that are measured from its mean score.
    FromMean(usize),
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
#[derive(Clone, Serialize, Deserialize)]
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

    /// Adds the scores at these `places` in `more` to those from the `first` on.
    pub(super) fn absorb(&mut self, first: usize, more: &Self, places: Range<usize>) {
        for (row, place) in (first..).zip(places) {
            let mut values = self.values.column_mut(row);
            values += &more.values.column(place);
            let largest = values.fold(0.0, |largest: f64, value| largest.max(value.abs()));
            self.bounds[row] += more.bounds[place] + ROUNDOFF * largest;
            self.masses[row] += more.masses[place];
        }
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
