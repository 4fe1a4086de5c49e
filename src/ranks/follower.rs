//! The other ranks' side of a fit: they take each step that the leader announces.

use std::ops::ControlFlow;

use crate::base::memory;
use crate::base::threads::Pool;
use crate::engine::{CacheMemory, Ladder, Matrix, Recipe};
use crate::ranks::cluster::{Cluster, Request};
use crate::ranks::exchange::out_of_step;
use crate::{Error, Result};

impl Cluster<'_> {
    /// Serves the leader until it closes the `open` matrix, which has these rows, or ends the fit.
    pub(super) fn follow(
        &self,
        ladder: Option<&Ladder<'_>>,
        mut open: Option<(&mut dyn Matrix<'_>, &[usize])>,
        pool: Pool<'_>,
    ) -> Result<ControlFlow<()>> {
        let (mut memory, mut flow) = (CacheMemory::default(), ControlFlow::Continue(()));
        while flow.is_continue() {
            match (self.announce(None)?, ladder, &mut open) {
                (Request::Statistics { weights }, ..) => {
                    drop(self.pooled_statistics(&weights.0, pool)?)
                }
                (Request::Ladder { ref kernel, ref scaling, ref statistics, ref weights }, ..) => {
                    let (weights, overrides) = (&weights.0[..], Default::default());
                    let recipe = Recipe { kernel, scaling, statistics, weights, overrides };
                    flow = self.follow(Some(&self.own_ladder(recipe, pool)?), None, pool)?;
                }
                (Request::Fetch { rows }, ..) => self.fetch(rows.into_iter())?,
                (Request::Score { is_plain, support, targets }, Some(ladder), _) => {
                    let engine = if is_plain { ladder.plain() } else { ladder.double() };
                    self.score(engine, &support.received()?, &targets, pool)?;
                }
                (Request::Open { is_cheap, rows, cache_words }, Some(engines), None) => {
                    let engine = if is_cheap { &*engines.engines[0] } else { engines.double() };
                    let mut matrix =
                        engine.matrix(memory::copied(&rows)?, memory.words(cache_words))?;
                    flow = self.follow(ladder, Some((&mut *matrix, &rows)), pool)?;
                }
                (Request::Narrow { positions }, _, Some((matrix, rows))) => {
                    let rows = memory::collect(positions.iter().map(|&position| rows[position]))?;
                    matrix.narrow(&positions, &mut |narrow| {
                        self.follow(ladder, Some((narrow, &rows)), pool).map(|ended| flow = ended)
                    })?;
                }
                (Request::Add { change, has_bounds }, _, Some((matrix, rows))) => {
                    self.add((&mut **matrix, rows), &change.received()?, has_bounds, pool)?;
                }
                (Request::Close, _, Some(_)) => break,
                (Request::Finish { is_cancelled: true }, ..) => return Err(Error::Cancelled),
                (Request::Finish { is_cancelled: false }, ..) => flow = ControlFlow::Break(()),
                _ => return Err(out_of_step()),
            }
        }
        Ok(flow)
    }
}
