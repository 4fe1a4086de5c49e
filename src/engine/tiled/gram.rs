//! The kernel matrix of one problem, from tiles and a cache.
//!
//! Values that cost more to compute than to fetch are cached as whole rows. When a solver sets rows
//! aside it narrows the matrix. The narrow one packs its own rows together, takes over the cache's
//! spare memory, and copies from wider rows instead of computing them again.

use std::sync::Arc;

use ndarray::{ArrayViewMut2, Axis};

use crate::Result;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::simd::PADDING;
use crate::base::threads::{Pool, Work, lock};
use crate::data::Row;
use crate::engine::block::{AnyBlock, Block, Element};
use crate::engine::bound::RowError;
use crate::engine::peers::look_up;
use crate::engine::reference::Store;
use crate::engine::seam::{Combination, Matrix, Narrowed};
use crate::engine::tiled::cache::Cache;
use crate::engine::tiled::classes::SharedClasses;
use crate::engine::tiled::gather::{CachedRows, copy_cached};
use crate::engine::tiled::prepared::Tiled;
use crate::engine::tiled::product::{BATCH_ROWS, Panel, Products, task_width};
use crate::engine::tiled::terms::{Coefficients, Terms};
use crate::engine::tiled::tiler::{TILE_ROWS, Tiler};

/// The work of reading one value from the cache, in order.
const STREAMING: Work = 12;

/// A panel of more rows times work than this makes way for a narrow one, and is packed again if needed.
const LARGEST_IDLE_PANEL: Work = 1 << 22;

pub struct Gram<'m, K: Tiler> {
    engine: &'m Tiled<'m, K>,
    rows: Vec<usize>,
    /// How many there are, with those of other ranks. Only this rank's are the matrix's columns.
    len: usize,
    /// The columns, packed when first needed.
    panel: Option<Panel<K>>,
    /// The classes that the rows are, if they are a pair that shares values with others.
    pair: Option<(Arc<SharedClasses<K>>, [usize; 2])>,
    /// The columns' errors, found when first needed.
    errors: Vec<RowError>,
    /// What coarse bounds have added to a typical row's so far.
    coarseness: f64,
    /// The latest working set, and its values.
    members: Vec<usize>,
    block: Block<K::Real>,
    cache: Cache<'m, K::Real>,
    /// The caches of the matrices that this was narrowed from.
    wider: Vec<CachedRows<'m, K::Real>>,
}

impl<'m, K: Tiler> Gram<'m, K> {
    pub fn new(
        engine: &'m Tiled<'m, K>,
        rows: Vec<usize>,
        cache: &'m mut [K::Real],
    ) -> Result<Self> {
        let (len, cache) = (engine.ranks().count(rows.len()), Cache::new(cache, rows.len())?);
        let classes = lock(&engine.classes).clone();
        let pair = classes.and_then(|classes| classes.pair_of(&rows).map(|pair| (classes, pair)));
        let (errors, coarseness, members, block, wider) = Default::default();
        Ok(Self {
            engine,
            rows,
            len,
            panel: None,
            pair,
            errors,
            coarseness,
            members,
            block,
            cache,
            wider,
        })
    }

    fn at(&self, positions: &[usize]) -> Result<Vec<usize>> {
        memory::collect(positions.iter().map(|&position| look_up(&self.rows, position)))
    }

    fn is_near(&self) -> bool {
        self.len <= self.engine.policy.near_rows
    }

    /// How many rows to bring into the cache at a time for so many `outputs`, or 0 if none are to be kept.
    fn batch(&self, outputs: usize) -> usize {
        let [height, _] = self.engine.tiler.tile_shape(outputs);
        let most = if self.engine.policy.is_costly || self.is_near() { BATCH_ROWS } else { 0 };
        self.cache.capacity().min(most) / height * height
    }

    /// Brings the rows at `positions` into the cache.
    fn fetch(&mut self, store: &dyn Store, positions: &[usize], pool: Pool<'_>) -> Result<()> {
        let (engine, columns) = (self.engine, &self.rows);
        let (missing, lines) = self.cache.admit(positions)?;
        let (missing, mut lines) = copy_cached(&self.wider, missing, lines, pool)?;
        if missing.is_empty() {
            return Ok(());
        }
        if let Some((classes, pair)) = &self.pair {
            return classes.fill((&engine.tiler, engine.store), *pair, &missing, &mut lines, pool);
        }
        let sources = Vec::from_iter(missing.iter().map(|&at| store.row(look_up(columns, at))));
        engine.tiler.fill_rows(
            &sources,
            packed(&mut self.panel, engine, columns, pool)?,
            &mut lines,
            pool,
        )
    }

    /// Fills `block` with the values among `positions`.
    fn fill(
        &mut self,
        positions: &[usize],
        block: &mut Block<K::Real>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let (Tiled { store, policy, .. }, numbers) = (self.engine, self.at(positions)?);
        if let Some(peers) = &self.engine.peers {
            // Cheap values take longer to send than to compute.
            let in_stripes = policy.is_costly || self.engine.has_strings;
            return peers.block((*store, &numbers), (block, in_stripes), |gathered, lines| {
                if in_stripes {
                    return self.fill_lines(gathered, &gathered.keys, positions, lines, pool);
                }
                let rows = gathered.rows(&numbers)?;
                self.compute([&rows; 2], lines, pool)
            });
        }
        let mut lines = block.lines(positions.len())?;
        let Some((all, values)) = self.engine.shared(self.rows.len(), pool)? else {
            let members = Vec::from_iter(0..positions.len());
            return self.fill_lines(*store, &members, positions, lines, pool);
        };
        let places =
            Vec::from_iter(numbers.iter().map(|row| all.partition_point(|other| other < row)));
        for (line, &row) in lines.iter_mut().zip(&places) {
            let values = values.row(row).to_slice().expect("rows are contiguous");
            line.iter_mut().zip(&places).for_each(|(to, &column)| *to = values[column]);
        }
        Ok(())
    }

    /// Writes a line for each of `members`, with its values at `positions`, from the caches where that is
    /// quicker. A member is a place among those positions, or another rank's row.
    fn fill_lines(
        &mut self,
        store: &dyn Store,
        members: &[usize],
        positions: &[usize],
        lines: Vec<&mut [K::Real]>,
        pool: Pool<'_>,
    ) -> Result<()> {
        // Most members will move and need their whole rows, which hold the block's values too.
        if self.is_near() && members.len() < self.len.min(self.batch(1)) {
            let mut distinct = Vec::from_iter(members.iter().map(|&at| look_up(positions, at)));
            distinct.sort_unstable();
            distinct.dedup();
            self.fetch(store, &distinct, pool)?;
        }
        let mut caches =
            vec![CachedRows { cache: self.cache.view(), positions: positions.to_vec() }];
        for wider in &self.wider {
            caches.push(wider.select(positions)?);
        }
        let policy = &self.engine.policy;
        caches.retain(|rows| policy.gathers || rows.cache.rows() <= policy.near_rows);
        let (missing, lines) = copy_cached(&caches, members.to_vec(), lines, pool)?;
        if missing.is_empty() {
            return Ok(());
        }
        let numbers = self.at(positions)?;
        let sources = Vec::from_iter(missing.iter().map(|&at| store.row(look_up(&numbers, at))));
        self.compute([&sources, &store.pick(&numbers)?], lines, pool)
    }

    /// Writes a line for each of `sources`, with its values at `columns`.
    fn compute(
        &self,
        [sources, columns]: [&[Row<'_>]; 2],
        mut lines: Vec<&mut [K::Real]>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let (Tiled { tiler, policy, .. }, values) = (self.engine, sources.len() * columns.len());
        let panel = tiler.panel(columns, pool)?;
        // Threads take whole lines, so that each writes to memory of its own.
        let parts = sources.chunks(2 * TILE_ROWS).zip(lines.chunks_mut(2 * TILE_ROWS));
        tiler.restrain(pool).for_each(parts, values * policy.cost, |pool, (), (sources, lines)| {
            tiler.fill_rows(sources, &panel, lines, pool.parallel_if(false))
        })
    }

    /// [`Matrix::add`] for a change whose rows the `store` has.
    fn add_change(
        &mut self,
        store: &dyn Store,
        Combination { rows: positions, amounts }: &Combination,
        scores: ArrayViewMut2<'_, f64>,
        bounds: Option<&mut [f64]>,
        pool: Pool<'_>,
    ) -> Result<()> {
        if positions.is_empty() || self.rows.is_empty() {
            return Ok(());
        }
        let Some(bounds) = bounds else {
            return self.add_terms((store, positions), amounts.view().into(), scores, pool);
        };
        let errors = self.engine.errors(store, &self.at(positions)?, pool)?;
        let mut bound = self.engine.tiler.bound(amounts.view(), &errors, false)?;
        let size = scores.iter().take(PADDING).fold(0.0, |most: f64, score| most.max(score.abs()));
        let [each, all] = self.engine.policy.coarse_bounds.map(|share| share * size.min(1.0));
        self.coarseness += bound.coarsen(&errors, each.min(all - self.coarseness));
        let coefficients =
            Coefficients { amounts: amounts.view(), weights: bound.weights_of_values() };
        let mut sums = memory::zeros(coefficients.width(), bounds.len())?;
        self.add_terms((store, positions), coefficients, sums.view_mut(), pool)?;
        if self.errors.is_empty() {
            self.errors = self.engine.errors(store, &self.rows, pool)?;
        }
        bound.add_to(sums.view(), &self.errors, scores, bounds);
        Ok(())
    }

    /// Adds the terms of the rows at `positions` to `scores`.
    fn add_terms(
        &mut self,
        (store, positions): (&dyn Store, &[usize]),
        coefficients: Coefficients<'_>,
        mut scores: ArrayViewMut2<'_, f64>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let len = self.rows.len();
        if self.engine.peers.is_none() && self.members.iter().copied().take(len).eq(0..len) {
            let starts = Vec::from_iter(positions.iter().map(|row| row * self.block.stride));
            return self.add_stored((&self.block.values, &starts), coefficients, scores, pool);
        }
        let (engine, batch) = (self.engine, self.batch(coefficients.amounts.ncols()));
        pieces(0..positions.len(), if batch == 0 { BATCH_ROWS } else { batch }).try_for_each(
            |terms| {
                let (positions, coefficients) =
                    (&positions[terms.clone()], coefficients.of_rows(terms));
                if batch == 0 {
                    let sources = store.pick(&self.at(positions)?)?;
                    let panel = packed(&mut self.panel, engine, &self.rows, pool)?;
                    return engine.tiler.add(
                        &sources,
                        coefficients,
                        panel,
                        scores.view_mut(),
                        pool,
                    );
                }
                self.fetch(store, positions, pool)?;
                let cache = self.cache.view();
                let starts = Vec::from_iter(positions.iter().filter_map(|&row| cache.start(row)));
                self.add_stored((cache.memory(), &starts), coefficients, scores.view_mut(), pool)
            },
        )
    }

    /// The same for rows that begin at `starts` in `values`.
    fn add_stored(
        &self,
        (values, starts): (&[K::Real], &[usize]),
        coefficients: Coefficients<'_>,
        mut scores: ArrayViewMut2<'_, f64>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let (tiler, len) = (&*self.engine.tiler, scores.ncols());
        let [height, _] = tiler.tile_shape(coefficients.amounts.ncols());
        let groups = Terms::<K::Real>::split(coefficients, height);
        let work = starts.len() * STREAMING + groups.iter().map(Terms::work).sum::<Work>();
        let width = task_width(len, work, 16 * PADDING, pool.threads());
        let tasks = scores.axis_chunks_iter_mut(Axis(1), width).enumerate();
        pool.for_each(tasks, work * len, |_, (), (task, mut scores)| {
            let (values, len) = (&values[task * width..], scores.ncols());
            for (starts, terms) in starts.chunks(height).zip(&groups) {
                terms.add(tiler.traits().arch, (values, starts), &mut scores, 0..len);
            }
            Ok(())
        })
    }
}

impl<'m, K: Tiler> Matrix<'m> for Gram<'m, K> {
    fn block(&mut self, positions: &[usize], pool: Pool<'_>) -> Result<AnyBlock<'_>> {
        if self.members != positions || self.is_shared() {
            self.members.clear();
            let mut block = std::mem::take(&mut self.block);
            self.fill(positions, &mut block, pool)?;
            (self.block, self.members) = (block, positions.to_vec());
        }
        Ok(Element::erase(&mut self.block))
    }

    fn add(
        &mut self,
        change: &Combination,
        mut scores: ArrayViewMut2<'_, f64>,
        mut bounds: Option<&mut [f64]>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let Tiled { store, peers, .. } = self.engine;
        let Some(peers) = peers else {
            return self.add_change(*store, change, scores, bounds, pool);
        };
        peers.for_each_batch(
            (*store, &self.at(&change.rows)?),
            change,
            |_| 0,
            |gathered, batch, _| {
                self.add_change(gathered, batch, scores.view_mut(), bounds.as_deref_mut(), pool)
            },
        )
    }

    fn is_shared(&self) -> bool {
        self.engine.peers.is_some()
    }

    fn narrow(&mut self, positions: &[usize], work: Narrowed<'_>) -> Result<()> {
        self.panel.take_if(|panel| panel.len * self.engine.policy.cost > LARGEST_IDLE_PANEL);
        let rows = self.at(positions)?;
        let shape = [self.engine.ranks().size() * rows.len(), rows.len()];
        let (cache, spare) = self.cache.lend(Cache::<K::Real>::full_len(shape));
        let mut narrow = Gram::new(self.engine, rows, spare)?;
        if !cache.memory().is_empty() {
            narrow
                .wider
                .push(CachedRows { cache, positions: memory::collect(positions.iter().copied())? });
        }
        for wider in &self.wider {
            narrow.wider.push(wider.select(positions)?);
        }
        self.members.clear();
        narrow.block = std::mem::take(&mut self.block);
        let result = work(&mut narrow);
        self.block = narrow.block;
        result
    }

    fn take_cache(&mut self) -> &'m mut [u64] {
        bytemuck::try_cast_slice_mut(self.cache.take_memory()).unwrap_or_default()
    }
}

fn packed<'p, K: Tiler>(
    panel: &'p mut Option<Panel<K>>,
    engine: &Tiled<'_, K>,
    columns: &[usize],
    pool: Pool<'_>,
) -> Result<&'p Panel<K>> {
    match panel {
        Some(panel) => Ok(panel),
        None => Ok(panel.insert(engine.tiler.panel(&engine.store.pick(columns)?, pool)?)),
    }
}
