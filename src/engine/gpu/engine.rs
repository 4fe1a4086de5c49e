//! The rows on a GPU as an engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ndarray::Array2;

use crate::Result;
use crate::base::threads::Pool;
use crate::engine::block::Block;
use crate::engine::expansion::Expansion;
use crate::engine::gpu::cache::LineCache;
use crate::engine::gpu::matrix::GpuMatrix;
use crate::engine::gpu::rows::GpuRows;
use crate::engine::gpu::scorer::GpuScorer;
use crate::engine::gpu::sums::FixedSums;
use crate::engine::gpu::tiles::Recorder;
use crate::engine::policy::{Overrides, Policy};
use crate::engine::reference::{Reference, Store};
use crate::engine::seam::{Combination, Engine, Matrix, Scorer, Scores};

/// A new engine is compared with the plain formula on the pairs of this many rows.
const CHECKED_ROWS: usize = 4;

struct GpuEngine<'a> {
    rows: Arc<GpuRows>,
    store: &'a dyn Store,
    /// Whether some solver has gone on to the next engine.
    is_left: AtomicBool,
}

/// The engine for the `reference` rows. It is an error if there is no GPU, or if the GPU cannot serve them.
pub fn engine<'a>(
    reference: Reference<'_>,
    store: &'a dyn Store,
    overrides: Overrides,
    pool: Pool<'_>,
) -> Result<Box<dyn Engine + 'a>> {
    let rows = GpuRows::new(reference, overrides, pool)?.into();
    let engine = GpuEngine { rows, store, is_left: AtomicBool::new(false) };
    engine.check(reference, pool)?;
    Ok(Box::new(engine))
}

impl GpuEngine<'_> {
    /// Fails if a few of its values are further from the plain formula's than it declares, as they would be with a
    /// faulty driver.
    fn check(&self, reference: Reference<'_>, pool: Pool<'_>) -> Result<()> {
        let sample = reference.spread(CHECKED_ROWS);
        let rows = Vec::from_iter(sample.iter().map(|row| row.id));
        let each_alone = Combination { amounts: Array2::eye(rows.len()), rows };
        let found = self.score(&each_alone, &each_alone.rows, pool)?;
        for (at, truth) in reference.plain().values(&sample, &sample)?.indexed_iter() {
            if (found.values[at] - truth.0).abs() > found.bounds[at.1] {
                let cause =
                    format!("it gives {} for a kernel value of {}", found.values[at], truth.0);
                return Err(self.rows.gpu.error(cause));
            }
        }
        Ok(())
    }
}

impl Engine for GpuEngine<'_> {
    fn policy(&self) -> &Policy {
        &self.rows.policy
    }

    fn warnings(&self) -> Vec<String> {
        let handover = self.is_left.load(Relaxed).then(|| {
            "the GPU's single precision made too little progress, so the processor finished the fit; a smaller C or a larger tolerance would keep it on the GPU".to_owned()
        });
        self.rows.gpu.info.warning().into_iter().chain(handover).collect()
    }

    fn matrix<'m>(
        &'m self,
        rows: Vec<usize>,
        spare: &'m mut [u64],
    ) -> Result<Box<dyn Matrix<'m> + 'm>> {
        let Self { rows: all, store, is_left } = self;
        let budget = if all.policy.is_costly { size_of_val(spare) } else { 0 };
        let (cache, block) = (LineCache::allocate(&all.gpu, rows.len(), budget)?, Block::default());
        Ok(Box::new(GpuMatrix { all, store: *store, rows, cache, block, spare, is_left }))
    }

    fn score(&self, support: &Combination, targets: &[usize], pool: Pool<'_>) -> Result<Scores> {
        let bytes = &pool.monitor().profile.gpu.score_bytes;
        let mut recorder = Recorder::new(&self.rows, self.store, bytes, pool);
        let mut sums = FixedSums::of_rows(&mut recorder, targets, support.amounts.ncols())?;
        sums.add(&mut recorder, support, None)?;
        sums.finish(&mut recorder.commands)
    }

    fn scorer(
        &self,
        expansion: &Expansion,
        (offsets, _): (&[f64], f64),
        _: Pool<'_>,
    ) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(GpuScorer::new(self.rows.clone(), expansion, offsets)?))
    }
}
