//! A kernel matrix on the device, and a stretch of rounds on it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ndarray::{Array2, ArrayViewMut2};

use crate::Result;
use crate::base::memory;
use crate::base::profile::Counter;
use crate::base::threads::Pool;
use crate::engine::block::{AnyBlock, Block};
use crate::engine::gpu::cache::LineCache;
use crate::engine::gpu::rows::GpuRows;
use crate::engine::gpu::shortlist::Shortlister;
use crate::engine::gpu::sums::FixedSums;
use crate::engine::gpu::tiles::{Destinations, LineSpan, Recorder};
use crate::engine::reference::Store;
use crate::engine::seam::{Combination, Matrix, Narrowed, Pulls, RankingRule, Scores, Stretch};

pub struct GpuMatrix<'m> {
    pub all: &'m GpuRows,
    pub store: &'m dyn Store,
    pub rows: Vec<usize>,
    pub cache: Option<LineCache>,
    pub block: Block<f32>,
    /// The processor's memory for a cache, which is kept untouched for the next engine.
    pub spare: &'m mut [u64],
    /// Set if the solver leaves for that.
    pub is_left: &'m AtomicBool,
}

struct GpuStretch<'s, 'm> {
    matrix: &'s mut GpuMatrix<'m>,
    sums: FixedSums,
    shortlist: Shortlister,
}

impl<'m> GpuMatrix<'m> {
    fn recorder<'a>(&self, bytes: &'a Counter, pool: Pool<'a>) -> Recorder<'a>
    where
        'm: 'a,
    {
        Recorder::new(self.all, self.store, bytes, pool)
    }

    fn at(&self, positions: &[usize]) -> Result<Vec<usize>> {
        memory::collect(positions.iter().map(|&position| self.rows[position]))
    }
}

impl<'m> Matrix<'m> for GpuMatrix<'m> {
    fn block(&mut self, positions: &[usize], pool: Pool<'_>) -> Result<AnyBlock<'_>> {
        let (len, rows) = (positions.len(), self.at(positions)?);
        let mut recorder = self.recorder(&pool.monitor().profile.gpu.round_bytes, pool);
        let members = recorder.operand(&rows).and_then(|members| recorder.pinned(members))?;
        let buffer = &recorder.commands.output(len * len * size_of::<f32>());
        let lines = Some(LineSpan { buffer, len, start: 0, is_filled: false });
        let terms = &memory::collect(0..len as u32)?;
        recorder.tiles([&members; 2], Destinations { terms, lines, sums: None })?;
        let download = recorder.commands.download(buffer);
        recorder.commands.run()?;
        let lines = self.block.lines(len)?;
        recorder.commands.read(&download, |values: &[f32]| {
            for (line, values) in lines.into_iter().zip(values.chunks_exact(len)) {
                line[..len].copy_from_slice(values);
            }
        })?;
        Ok(AnyBlock::Single(&mut self.block))
    }

    fn add(
        &mut self,
        change: &Combination,
        mut scores: ArrayViewMut2<'_, f64>,
        bounds: Option<&mut [f64]>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let mut recorder = self.recorder(&pool.monitor().profile.gpu.score_bytes, pool);
        let mut sums = FixedSums::of_rows(&mut recorder, &self.rows, scores.nrows())?;
        sums.add(&mut recorder, &change.renumbered(&self.rows)?, self.cache.as_mut())?;
        sums.finish(&mut recorder.commands)?.add_to(&mut scores, bounds);
        Ok(())
    }

    fn narrow(&mut self, positions: &[usize], work: Narrowed<'_>) -> Result<()> {
        // The two matrices take turns with the cache's memory.
        let buffer = self.cache.take().map(|cache| cache.buffer);
        let empty = |len| buffer.clone().map(|buffer| LineCache::new(buffer, len)).transpose();
        self.cache = empty(self.rows.len())?;
        let (rows, cache) = (self.at(positions)?, empty(positions.len())?);
        work(&mut GpuMatrix { rows, cache, block: Block::default(), spare: &mut [], ..*self })
    }

    fn stretch(
        &mut self,
        ranking: RankingRule,
        pulls: Pulls<'_>,
        pool: Pool<'_>,
    ) -> Result<Option<Box<dyn Stretch + '_>>> {
        let mut recorder = self.recorder(&pool.monitor().profile.gpu.score_bytes, pool);
        let mut shortlist = Shortlister::new(ranking);
        let sums = FixedSums::of_rows(&mut recorder, &self.rows, shortlist.outputs)?;
        shortlist.begin(&mut recorder.commands, &sums, pulls)?;
        Ok(Some(Box::new(GpuStretch { matrix: self, sums, shortlist })))
    }

    fn take_cache(&mut self) -> &'m mut [u64] {
        self.is_left.store(true, Relaxed);
        std::mem::take(&mut self.spare)
    }
}

impl Stretch for GpuStretch<'_, '_> {
    fn block(&mut self, positions: &[usize], pool: Pool<'_>) -> Result<AnyBlock<'_>> {
        self.matrix.block(positions, pool)
    }

    fn advance(
        &mut self,
        change: &Combination,
        members_and_pulls: (&[usize], Pulls<'_>),
        count: usize,
        drifts: &mut Array2<f64>,
        pool: Pool<'_>,
    ) -> Result<Option<Vec<usize>>> {
        let Self { matrix, sums, shortlist } = self;
        let mut recorder = matrix.recorder(&pool.monitor().profile.gpu.round_bytes, pool);
        if !sums.add(&mut recorder, &change.renumbered(&matrix.rows)?, matrix.cache.as_mut())? {
            return Ok(None);
        }
        shortlist.renew((&mut recorder.commands, sums), members_and_pulls, count, drifts).map(Some)
    }

    fn finish(self: Box<Self>, pool: Pool<'_>) -> Result<Scores> {
        let bytes = &pool.monitor().profile.gpu.score_bytes;
        self.sums.finish(&mut self.matrix.all.commands(bytes, pool))
    }
}
