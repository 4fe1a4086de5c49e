//! The kernel matrix of one problem, as a solver sees it: a block, and a product.
//!
//! Values that cost more to compute than to fetch are cached as whole rows. When a solver sets rows
//! aside it [narrows](Gram::narrow) the matrix. The narrow one packs its own rows together, takes
//! over the cache's spare memory, and copies from wider rows instead of computing them again.

use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use crate::Result;
use crate::base::memory::Buffer;
use crate::base::simd::{PADDING, Real, padded};
use crate::base::threads::{Crew, Work};
use crate::data::{Data, Row};
use crate::kernel::cache::{Cache, Frozen};
use crate::kernel::evaluator::{Evaluator, Panel, TILE_ROWS};
use crate::kernel::product::{BATCH_ROWS, NEAR_ROWS, Terms, task_width};

/// A value of at least this much work is quicker to keep than to compute again.
const WORTH_CACHING: Work = 64;

/// Below this much work, computing a value is quicker than picking it from a long row in main memory.
const WORTH_GATHERING: Work = 400;

/// The work of reading one value from the cache, in order and out of it.
const STREAMING: Work = 12;
const GATHERING: Work = 60;

pub struct Gram<'a, T> {
    evaluator: &'a Evaluator,
    /// What computes this matrix's values: the evaluator, or its shortcut.
    tiles: &'a Evaluator,
    data: &'a Data<'a>,
    rows: Vec<usize>,
    /// All the rows, packed when first needed.
    panel: Option<Panel<T>>,
    /// The latest working set's values.
    block: Block<T>,
    cache: Cache<'a, T>,
    /// The caches of the matrices that this was narrowed from, and its rows' positions in each.
    wider: Vec<(Frozen<'a, T>, Vec<usize>)>,
}

/// Memory for a cache, which one problem after another can use.
#[derive(Default)]
pub struct CacheMemory(Buffer<u64>);

impl CacheMemory {
    /// Room for a matrix of `rows`, within `budget` bytes. If the system refuses, it settles for less.
    pub fn room(&mut self, evaluator: &Evaluator, rows: usize, budget: usize) -> &mut [f32] {
        // Narrower matrices come on top of the whole one, and values may have to become `f64`.
        let rows = if evaluator.cost() < WORTH_CACHING { rows.min(NEAR_ROWS) } else { rows };
        let useful = Cache::<f64>::full_len(rows).saturating_mul(2 * size_of::<f64>());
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

/// The values among a working set. Rows are padded with zeros.
#[derive(Default)]
pub struct Block<T> {
    values: Buffer<T>,
    stride: usize,
    /// The set's positions in its matrix.
    members: Vec<usize>,
}

impl<T: Real> Block<T> {
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.stride..][..self.stride]
    }

    /// Runs `work` while the diagonal is raised by `amounts`.
    pub fn with_ridge<R>(&mut self, amounts: &[f64], work: impl FnOnce(&Self) -> R) -> R {
        let places = (0..).step_by(self.stride + 1).zip(amounts).filter(|ridge| *ridge.1 != 0.0);
        let mut plain = Vec::new();
        for (at, &amount) in places {
            plain.push((at, self.values[at]));
            self.values[at] += T::of(amount);
        }
        let result = work(self);
        plain.into_iter().for_each(|(at, value)| self.values[at] = value);
        result
    }

    /// Whether it starts with all of a matrix of so many `rows`, in order.
    fn is_whole(&self, rows: usize) -> bool {
        self.members.iter().copied().take(rows).eq(0..rows)
    }
}

impl<'a, T: Real> Gram<'a, T> {
    /// The matrix among `rows` of the evaluator's reference `data`.
    /// Everything else here counts by position in `rows`.
    pub fn new(
        evaluator: &'a Evaluator,
        data: &'a Data<'a>,
        rows: Vec<usize>,
        cache: &'a mut [T],
    ) -> Self {
        Self {
            evaluator,
            tiles: evaluator.among_reference::<T>(),
            data,
            cache: Cache::new(cache, rows.len()),
            rows,
            panel: None,
            block: Block::default(),
            wider: Vec::new(),
        }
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

    /// How many rows to bring into the cache at a time, or 0 if none are to be kept.
    fn batch(&self) -> usize {
        let most = if self.is_costly() || self.is_near() { BATCH_ROWS } else { 0 };
        self.cache.capacity().min(most) / TILE_ROWS * TILE_ROWS
    }

    pub fn evaluator(&self) -> &'a Evaluator {
        self.evaluator
    }

    /// The stored rows at `positions`.
    pub fn pick(&self, positions: &[usize]) -> Vec<Row<'a>> {
        reference_rows(self.data, positions.iter().map(|&position| self.rows[position]))
    }

    /// Up to `count` of `positions`, by which to judge rounding errors.
    pub fn probes(&self, positions: &[usize], count: usize) -> Vec<usize> {
        let rows: Vec<usize> = positions.iter().map(|&position| self.rows[position]).collect();
        self.evaluator.probes(&rows, count).into_iter().map(|probe| positions[probe]).collect()
    }

    /// This matrix in `f64`, with an empty cache in the same memory.
    pub fn widen(self) -> Gram<'a, f64> {
        let memory = bytemuck::try_cast_slice_mut(self.cache.into_memory()).unwrap_or_default();
        Gram::new(self.evaluator, self.data, self.rows, memory)
    }

    /// Runs `work` on the matrix among `positions`.
    pub fn narrow<R>(
        &mut self,
        positions: &[usize],
        work: impl FnOnce(&mut Gram<'_, T>) -> R,
    ) -> R {
        // A large panel makes way for the narrow one, and is packed again if it is needed again.
        self.panel.take_if(|panel| panel.len * self.tiles.cost() > 1 << 22);
        let select =
            |from: &[usize]| positions.iter().map(|&position| from[position]).collect::<Vec<_>>();
        let (own, spare) = self.cache.lend(Cache::<T>::full_len(positions.len()));
        let mut narrow = Gram::new(self.evaluator, self.data, select(&self.rows), spare);
        if !own.memory().is_empty() {
            narrow.wider.push((own, positions.to_vec()));
        }
        narrow
            .wider
            .extend(self.wider.iter().map(|(cache, positions)| (*cache, select(positions))));
        narrow.block.values = std::mem::take(&mut self.block).values;
        let result = work(&mut narrow);
        self.block.values = narrow.block.values;
        result
    }

    /// The values among `positions`.
    pub fn block(&mut self, positions: &[usize], crew: Crew<'_>) -> Result<&mut Block<T>> {
        if self.block.members != positions {
            let mut block = std::mem::take(&mut self.block);
            block.members = positions.to_vec();
            self.fill(positions, &mut block, crew)?;
            self.block = block;
        }
        Ok(&mut self.block)
    }

    fn fill(&mut self, positions: &[usize], block: &mut Block<T>, crew: Crew<'_>) -> Result<()> {
        let len = positions.len();
        // Most members will move and need their whole rows, which hold the block's values too.
        if self.is_near() && len < self.len().min(self.batch()) {
            let mut rows = positions.to_vec();
            rows.sort_unstable();
            rows.dedup();
            self.fetch(&rows, crew)?;
        }
        block.stride = padded(len.max(1));
        block.values.grow_to(len * block.stride)?;
        let mut lines: Vec<&mut [T]> =
            block.values.chunks_exact_mut(block.stride).take(len).collect();
        lines.iter_mut().for_each(|line| line[len..].fill(T::default()));

        let mut caches = vec![(self.cache.frozen(), positions.to_vec())];
        caches.extend(self.wider.iter().map(|(cache, wide)| {
            (*cache, positions.iter().map(|&position| wide[position]).collect())
        }));
        caches.retain(|(cache, _)| {
            cache.rows() <= NEAR_ROWS
                || self.tiles.cost() >= WORTH_GATHERING
                || self.tiles.is_external()
        });
        let (missing, mut lines) = copy_cached(&caches, (0..len).collect(), lines, crew)?;
        if missing.is_empty() {
            return Ok(());
        }
        let rows = self.pick(positions);
        let sources: Vec<Row<'_>> = missing.iter().map(|&member| rows[member]).collect();
        let panel = self.tiles.pack(&rows, crew)?;
        // Threads take whole lines, so that each writes to memory of its own.
        let parts = sources.chunks(2 * TILE_ROWS).zip(lines.chunks_mut(2 * TILE_ROWS));
        self.tiles.crew(crew).for_each(
            parts,
            sources.len() * len * self.tiles.cost(),
            |crew, (), (sources, lines)| {
                self.tiles.fill_rows(sources, &panel, lines, crew.parallel_if(false))
            },
        )
    }

    /// Adds `coefficientsᵀ · K(positions, all)` to `scores`, which are outputs × all rows.
    pub fn add(
        &mut self,
        positions: &[usize],
        coefficients: ArrayView2<'_, f64>,
        mut scores: ArrayViewMut2<'_, f64>,
        crew: Crew<'_>,
    ) -> Result<()> {
        if self.block.is_whole(self.len()) {
            let starts = Vec::from_iter(positions.iter().map(|row| row * self.block.stride));
            return self.add_stored(&self.block.values, &starts, coefficients, scores, crew);
        }
        let batch = self.batch();
        if batch == 0 {
            let sources = self.pick(positions);
            let panel = packed(&mut self.panel, self.tiles, self.data, &self.rows, crew)?;
            return self.tiles.add(&sources, coefficients, panel, scores, crew);
        }
        for (positions, coefficients) in
            positions.chunks(batch).zip(coefficients.axis_chunks_iter(Axis(0), batch))
        {
            self.fetch(positions, crew)?;
            let cache = self.cache.frozen();
            let starts = Vec::from_iter(positions.iter().filter_map(|&row| cache.start(row)));
            self.add_stored(cache.memory(), &starts, coefficients, scores.view_mut(), crew)?;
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
        crew: Crew<'_>,
    ) -> Result<()> {
        let groups = Terms::<T>::split(coefficients);
        let work = starts.len() * STREAMING + groups.iter().map(Terms::work).sum::<Work>();
        let width = task_width(self.len(), work, 16 * PADDING, crew);
        let tasks = scores.axis_chunks_iter_mut(Axis(1), width).enumerate();
        crew.for_each(tasks, work * self.len(), |_, (), (task, mut scores)| {
            let (values, len) = (&values[task * width..], scores.ncols());
            for (starts, terms) in starts.chunks(TILE_ROWS).zip(&groups) {
                terms.add(self.evaluator.arch, values, starts, &mut scores, 0..len);
            }
            Ok(())
        })
    }

    /// Brings the rows at `positions` into the cache.
    fn fetch(&mut self, positions: &[usize], crew: Crew<'_>) -> Result<()> {
        let (missing, lines) = self.cache.admit(positions);
        let (missing, mut lines) = copy_cached(&self.wider, missing, lines, crew)?;
        if missing.is_empty() {
            return Ok(());
        }
        let sources =
            reference_rows(self.data, missing.iter().map(|&position| self.rows[position]));
        let panel = packed(&mut self.panel, self.tiles, self.data, &self.rows, crew)?;
        self.tiles.fill_rows(&sources, panel, &mut lines, crew)
    }
}

fn reference_rows<'a>(data: &'a Data<'_>, rows: impl Iterator<Item = usize>) -> Vec<Row<'a>> {
    rows.map(|row| Row { is_reference: true, ..data.row(row) }).collect()
}

fn packed<'p, T: Real>(
    panel: &'p mut Option<Panel<T>>,
    evaluator: &Evaluator,
    data: &Data<'_>,
    rows: &[usize],
    crew: Crew<'_>,
) -> Result<&'p Panel<T>> {
    match panel {
        Some(panel) => Ok(panel),
        None => {
            Ok(panel.insert(evaluator.pack(&reference_rows(data, rows.iter().copied()), crew)?))
        }
    }
}

/// Fills the `lines` of those `members` of a set that one of `caches` holds, and returns the others.
/// Each cache comes with the whole set's positions in it.
fn copy_cached<'l, T: Real>(
    caches: &[(Frozen<'_, T>, Vec<usize>)],
    members: Vec<usize>,
    lines: Vec<&'l mut [T]>,
    crew: Crew<'_>,
) -> Result<(Vec<usize>, Vec<&'l mut [T]>)> {
    let (mut found, mut missing) = (Vec::new(), (Vec::new(), Vec::new()));
    for (member, line) in members.into_iter().zip(lines) {
        match caches
            .iter()
            .find_map(|(cache, positions)| Some((cache.get(positions[member])?, positions)))
        {
            Some((cached, positions)) => found.push((cached, positions, line)),
            None => missing.extend([(member, line)]),
        }
    }
    let work = found.iter().map(|copy| copy.1.len() * GATHERING).sum();
    crew.for_each(found.chunks_mut(TILE_ROWS), work, |_, (), copies| {
        for (cached, positions, line) in copies {
            line.iter_mut()
                .zip(*positions)
                .for_each(|(value, &position)| *value = cached[position]);
        }
        Ok(())
    })?;
    Ok(missing)
}
