//! The kernel matrix of one problem, as a solver sees it: a block, and a product.
//!
//! Values that cost more to compute than to fetch are cached as whole rows. When a solver sets rows
//! aside it [narrows](Gram::narrow) the matrix. The narrow one packs its own rows together, takes
//! over the cache's spare memory, and copies from wider rows instead of computing them again.
//!
//! Where ranks share the rows, each has only the columns of its own.

mod block;
mod source;

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, Axis, aview2};

pub use block::Block;
use source::{Source, copy_cached};

use crate::Result;
use crate::base::memory::{self, Buffer};
use crate::base::ranks::Ranks;
use crate::base::simd::{PADDING, Real};
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::data::store::{Loan, Store};
use crate::kernel::cache::Cache;
use crate::kernel::evaluator::{Evaluator, Panel};
use crate::kernel::product::{BATCH_ROWS, NEAR_ROWS, Terms, task_width};

/// A value of at least this much work is quicker to keep than to compute again.
pub const WORTH_CACHING: Work = 64;

/// The work of reading one value from the cache, in order.
const STREAMING: Work = 12;

pub struct Gram<'a, T> {
    evaluator: &'a Evaluator,
    /// What computes this matrix's values: the evaluator, or its shortcut.
    tiles: &'a Evaluator,
    store: &'a Store<'a>,
    rows: Vec<usize>,
    /// The positions of this rank's rows, which are its columns.
    own: Range<usize>,
    /// Those rows, packed when first needed.
    panel: Option<Panel<T>>,
    /// The latest working set's values.
    block: Block<T>,
    cache: Cache<'a, T>,
    /// The caches of the matrices that this was narrowed from.
    wider: Vec<Source<'a, T>>,
}

/// Memory for a cache, which one problem after another can use.
#[derive(Default)]
pub struct CacheMemory(Buffer<u64>);

impl CacheMemory {
    /// Room for a matrix of this `shape`, within `budget` bytes. If the system refuses, it settles for less.
    pub fn room(&mut self, evaluator: &Evaluator, shape: [usize; 2], budget: usize) -> &mut [f32] {
        // Narrower matrices come on top of the whole one, and values may have to become `f64`.
        let most = if evaluator.cost() < WORTH_CACHING { NEAR_ROWS } else { usize::MAX };
        let useful = Cache::<f64>::full_len(shape.map(|len| len.min(most)))
            .saturating_mul(2 * size_of::<f64>());
        let mut words = useful.min(budget) / size_of::<u64>();
        if self.0.len() < words {
            self.0 = Buffer::default();
            if self.0.grow_to(words).is_err() {
                // Taking all that is left would only make the next allocation fail.
                while Buffer::<u64>::zeroed(2 * words).is_err() && words > 0 {
                    words /= 2;
                }
                self.0 = Buffer::zeroed(words).unwrap_or_default();
            }
        }
        let words = words.min(self.0.len());
        bytemuck::cast_slice_mut(&mut self.0[..words])
    }
}

impl<'a, T: Real> Gram<'a, T> {
    /// The matrix among `rows` of `store`, which are the evaluator's reference and are in the order of
    /// their ranks. Everything else here counts by position in `rows`.
    pub fn new(
        evaluator: &'a Evaluator,
        store: &'a Store<'a>,
        rows: Vec<usize>,
        cache: &'a mut [T],
    ) -> Self {
        let own = own_run(store, &rows);
        Self {
            evaluator,
            tiles: evaluator.among_reference::<T>(),
            store,
            cache: Cache::new(cache, [rows.len(), own.len()]),
            rows,
            own,
            panel: None,
            block: Block::default(),
            wider: Vec::new(),
        }
    }

    pub fn ranks(&self) -> Ranks {
        self.store.ranks
    }

    /// The positions of this rank's rows.
    pub fn own(&self) -> Range<usize> {
        self.own.clone()
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether values are so costly that computing one twice should be avoided.
    pub fn is_costly(&self) -> bool {
        self.tiles.cost() >= WORTH_CACHING && !self.tiles.is_linear()
    }

    /// Whether the whole matrix fits in the processor's cache, where even cheap values are worth keeping.
    pub fn is_near(&self) -> bool {
        self.len() <= NEAR_ROWS
    }

    /// How many rows to bring into the cache at a time for so many `outputs`, or 0 if none are to be kept.
    fn batch(&self, outputs: usize) -> usize {
        let [height, _] = self.tiles.tile_shape(outputs);
        let most = if self.is_costly() || self.is_near() { BATCH_ROWS } else { 0 };
        self.cache.capacity().min(most) / height * height
    }

    pub fn evaluator(&self) -> &'a Evaluator {
        self.evaluator
    }

    /// The stored rows at `positions`, which all ranks ask for alike.
    pub fn borrow(&self, positions: &[usize]) -> Result<Loan<'a>> {
        self.invite(positions).map(|()| self.lend(positions))
    }

    /// Some of this rank's rows, counting among those.
    pub fn own_rows(&self, rows: &[usize]) -> Vec<Row<'a>> {
        rows.iter().map(|&row| self.store.own(self.rows[self.own.start + row])).collect()
    }

    fn invite(&self, positions: &[usize]) -> Result<()> {
        self.store.invite(positions.iter().map(|&position| self.rows[position]))
    }

    fn lend(&self, positions: &[usize]) -> Loan<'a> {
        self.store.lend(positions.iter().map(|&position| self.rows[position]).collect())
    }

    /// Up to `count` of some of this rank's `rows`, by which to judge rounding errors.
    pub fn probes(&self, rows: &[usize], count: usize) -> Vec<usize> {
        let places = rows.iter().map(|&row| self.store.place(self.rows[self.own.start + row]));
        let probes = self.evaluator.probes(&Vec::from_iter(places), count);
        probes.into_iter().map(|probe| rows[probe]).collect()
    }

    /// This matrix in `f64`, with an empty cache in the same memory.
    pub fn widen(self) -> Gram<'a, f64> {
        let memory = bytemuck::try_cast_slice_mut(self.cache.into_memory()).unwrap_or_default();
        Gram::new(self.evaluator, self.store, self.rows, memory)
    }

    /// Runs `work` on the matrix among `positions`, which rise.
    pub fn narrow<R>(
        &mut self,
        positions: &[usize],
        work: impl FnOnce(&mut Gram<'_, T>) -> R,
    ) -> R {
        // A large panel makes way for the narrow one, and is packed again if it is needed again.
        self.panel.take_if(|panel| panel.len * self.tiles.cost() > 1 << 22);
        let rows = Vec::from_iter(positions.iter().map(|&position| self.rows[position]));
        let shape = [rows.len(), own_run(self.store, &rows).len()];
        let (cache, spare) = self.cache.lend(Cache::<T>::full_len(shape));
        let mut narrow = Gram::new(self.evaluator, self.store, rows, spare);
        if !cache.memory().is_empty() {
            narrow.wider.push(Source {
                cache,
                first: self.own.start,
                positions: positions.to_vec(),
            });
        }
        narrow.wider.extend(self.wider.iter().map(|source| source.select(positions)));
        narrow.block.values = std::mem::take(&mut self.block).values;
        let result = work(&mut narrow);
        self.block.values = narrow.block.values;
        result
    }

    /// The values of the row at `position` with all rows, where there is only one rank.
    pub fn row(&mut self, position: usize, pool: Pool<'_>) -> Result<Vec<f64>> {
        let mut row = memory::zeros(1, self.len())?;
        self.add(&[position], aview2(&[[1.0]]), row.view_mut(), pool)?;
        Ok(row.into_raw_vec_and_offset().0)
    }

    /// Adds `coefficientsᵀ · K(positions, own)` to `scores`, which are outputs × this rank's rows. All
    /// ranks call this alike.
    pub fn add(
        &mut self,
        positions: &[usize],
        coefficients: ArrayView2<'_, f64>,
        mut scores: ArrayViewMut2<'_, f64>,
        pool: Pool<'_>,
    ) -> Result<()> {
        if self.ranks().is_alone() && self.block.is_whole(self.len()) {
            let starts = Vec::from_iter(positions.iter().map(|row| row * self.block.stride));
            return self.add_stored(&self.block.values, &starts, coefficients, scores, pool);
        }
        let batches = coefficients.axis_chunks_iter(Axis(0), BATCH_ROWS);
        for (positions, coefficients) in positions.chunks(BATCH_ROWS).zip(batches) {
            self.invite(positions)?;
            if !self.own.is_empty() {
                self.add_invited(positions, coefficients, scores.view_mut(), pool)?;
            }
        }
        Ok(())
    }

    fn add_invited(
        &mut self,
        positions: &[usize],
        coefficients: ArrayView2<'_, f64>,
        mut scores: ArrayViewMut2<'_, f64>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let batch = self.batch(coefficients.ncols());
        if batch == 0 {
            let sources = self.lend(positions);
            let panel = packed(
                &mut self.panel,
                self.tiles,
                self.store,
                &self.rows[self.own.clone()],
                pool,
            )?;
            return self.tiles.add(&sources.rows(), coefficients, panel, scores, pool);
        }
        for (positions, coefficients) in
            positions.chunks(batch).zip(coefficients.axis_chunks_iter(Axis(0), batch))
        {
            self.fetch(positions, pool)?;
            let cache = self.cache.frozen();
            let starts = Vec::from_iter(positions.iter().filter_map(|&row| cache.start(row)));
            self.add_stored(cache.memory(), &starts, coefficients, scores.view_mut(), pool)?;
        }
        Ok(())
    }

    /// As [`add`](Self::add), for rows that begin at `starts` in `values`.
    fn add_stored(
        &self,
        values: &[T],
        starts: &[usize],
        coefficients: ArrayView2<'_, f64>,
        mut scores: ArrayViewMut2<'_, f64>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let [height, _] = self.tiles.tile_shape(coefficients.ncols());
        let groups = Terms::<T>::split(coefficients, height);
        let work = starts.len() * STREAMING + groups.iter().map(Terms::work).sum::<Work>();
        let width = task_width(self.own.len(), work, 16 * PADDING, pool);
        let tasks = scores.axis_chunks_iter_mut(Axis(1), width).enumerate();
        pool.for_each(tasks, work * self.own.len(), |_, (), (task, mut scores)| {
            let (values, len) = (&values[task * width..], scores.ncols());
            for (starts, terms) in starts.chunks(height).zip(&groups) {
                terms.add(self.evaluator.arch, values, starts, &mut scores, 0..len);
            }
            Ok(())
        })
    }

    /// Brings the rows at `positions` into the cache.
    fn fetch(&mut self, positions: &[usize], pool: Pool<'_>) -> Result<()> {
        let (missing, lines) = self.cache.admit(positions);
        let (missing, mut lines) =
            copy_cached(&self.wider, missing, self.own.clone(), lines, pool)?;
        if missing.is_empty() {
            return Ok(());
        }
        let sources =
            self.store.lend(missing.iter().map(|&position| self.rows[position]).collect());
        let panel =
            packed(&mut self.panel, self.tiles, self.store, &self.rows[self.own.clone()], pool)?;
        self.tiles.fill_rows(&sources.rows(), panel, &mut lines, pool)
    }
}

/// Where this rank's are among `rows`, which are in the order of their ranks.
fn own_run(store: &Store<'_>, rows: &[usize]) -> Range<usize> {
    let start_of = |rank: usize| rows.partition_point(|&row| store.owner(row) < rank);
    start_of(store.ranks.rank())..start_of(store.ranks.rank() + 1)
}

fn packed<'p, T: Real>(
    panel: &'p mut Option<Panel<T>>,
    evaluator: &Evaluator,
    store: &Store<'_>,
    rows: &[usize],
    pool: Pool<'_>,
) -> Result<&'p Panel<T>> {
    match panel {
        Some(panel) => Ok(panel),
        None => {
            let rows = Vec::from_iter(rows.iter().map(|&row| store.own(row)));
            Ok(panel.insert(evaluator.pack(&rows, pool)?))
        }
    }
}
