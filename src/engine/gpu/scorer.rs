//! A model's functions on the device, which holds its support vectors.

use std::rc::Rc;
use std::sync::Arc;

use ndarray::s;

use crate::Result;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::data::Row;
use crate::engine::expansion::Expansion;
use crate::engine::gpu::formula::ULP;
use crate::engine::gpu::rows::GpuRows;
use crate::engine::gpu::sums::FixedSums;
use crate::engine::gpu::tiles::Recorder;
use crate::engine::seam::{Combination, Estimates, Scorer, Workspace};

pub struct GpuScorer {
    vectors: Arc<GpuRows>,
    /// The terms of each of the expansion's segments.
    segments: Vec<Combination>,
    offsets: Vec<f64>,
}

impl GpuScorer {
    pub fn new(vectors: Arc<GpuRows>, expansion: &Expansion, offsets: &[f64]) -> Result<Self> {
        let segments = memory::try_collect(expansion.segments().into_iter().map(|segment| {
            let amounts = expansion.coefficients.slice(s![segment.clone(), ..]);
            Combination::non_zero(amounts, |at| segment.start + at)
        }))?;
        Ok(Self { vectors, segments, offsets: memory::copied(offsets)? })
    }

    fn score_on(
        &self,
        expansion: &Expansion,
        rows: &[Row<'_>],
        out: &mut Estimates,
        pool: Pool<'_>,
    ) -> Result<()> {
        let (bytes, functions) = (&pool.monitor().profile.gpu.score_bytes, self.offsets.len());
        let mut recorder = Recorder::new(&self.vectors, &expansion.vectors, bytes, pool);
        out.reset(rows.len(), functions)?;
        out.values.chunks_exact_mut(functions).for_each(|row| row.copy_from_slice(&self.offsets));
        out.bounds.fill(0.0);
        out.roundings.fill(ULP);
        let step = self.vectors.piece_rows;
        for (first, rows) in (0..).step_by(step).zip(rows.chunks(step)) {
            let targets = Rc::new(recorder.new_rows(rows)?);
            let pending = memory::try_collect(self.segments.iter().map(|terms| {
                let outputs = terms.amounts.ncols();
                let mut sums = FixedSums::new(&recorder.commands, vec![targets.clone()], outputs)?;
                sums.add(&mut recorder, terms, None)?;
                sums.download(&mut recorder.commands).map(|downloads| (sums, downloads))
            }))?;
            recorder.commands.run()?;
            for (segment, (sums, downloads)) in pending.iter().enumerate() {
                let scores = sums.scores(&recorder.commands, downloads)?;
                for ((column, row), value) in scores.values.indexed_iter() {
                    let at = (first + row) * functions + expansion.function(segment, column);
                    out.values[at] += value;
                    out.bounds[at] += scores.bounds[row];
                }
            }
        }
        Ok(())
    }
}

impl Scorer for GpuScorer {
    fn score(
        &self,
        expansion: &Expansion,
        rows: &[Row<'_>],
        _: &mut Workspace,
        out: &mut Estimates,
        pool: Option<Pool<'_>>,
    ) -> Result<()> {
        match pool {
            Some(pool) => self.score_on(expansion, rows, out, pool),
            None => Pool::run(Some(1), 0, None, |pool| self.score_on(expansion, rows, out, pool)),
        }
    }
}
