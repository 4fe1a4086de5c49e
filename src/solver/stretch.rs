//! Rounds during which the scores stay on a device.
//!
//! The device adds each round's change to every row's scores, and names the worst violators. Those and the last
//! round's free rows are a small problem of the same kind, which is solved here from its block of values. It
//! has the worst violators of all, so its violation is that of the whole problem.

use crate::Result;
use crate::base::memory;
use crate::base::profile::Phase;
use crate::engine::{AnyBlock, Combination, Matrix};
use crate::solver::descent::{Descent, Save};
use crate::solver::dual::{Dual, State};
use crate::solver::goal::Stop;
use crate::solver::selection::{WorkingSet, columns_of};

impl Descent<'_> {
    /// Runs a stretch of rounds from the `first` violation towards the `target`, if `matrix` offers one.
    pub(super) fn run_stretch<D: Dual>(
        &mut self,
        matrix: &mut dyn Matrix<'_>,
        state: &mut State<D>,
        [first, target]: [f64; 2],
        save: Save<'_, D>,
    ) -> Result<bool> {
        let (pool, (outputs, len)) = (self.pool, state.scores.dim());
        let pulls = pulls_of(state);
        let Some(mut stretch) = matrix.stretch(state.dual.ranking(), &pulls, pool)? else {
            return Ok(false);
        };
        drop(pulls);
        let looseness = if self.goal.shrinking { self.policy.gpu.looseness } else { 0.0 };
        let (mut set, mut drifts) = (WorkingSet::default(), memory::zeros(outputs, len)?);
        let mut change = Combination { rows: Vec::new(), amounts: memory::zeros(0, outputs)? };
        let mut has_moved = false;
        // It ends with a change that the device has not taken, if there is one.
        let unapplied = loop {
            let size = self.working_set_size(len).div_ceil(state.dual.members_per_row());
            let advance = || {
                stretch.advance(&change, (&set.members, &pulls_of(state)), size, &mut drifts, pool)
            };
            let Some(violators) = pool.time(Phase::Update, advance)? else { break Some(change) };
            let is_free = |row| state.dual.has_free_variable(row);
            set.renew(size, size / 2, is_free, violators.into_iter(), len)?;

            let rows = &set.members;
            let scores = columns_of(state.scores.view(), rows)? + columns_of(drifts.view(), rows)?;
            let mut part = state.dual.restrict(rows)?;
            let violation = pool.time(Phase::Choose, || part.survey(scores.view(), pool))?;
            if violation <= target.max(looseness * first) && has_moved
                || self.iterations >= self.patience
                || self.must_stop(violation, || save(&state.dual))?
            {
                break None;
            }

            let members = part.choose(rows.len(), None, pool)?;
            let positions = memory::collect(members.iter().map(|&member| rows[member]))?;
            let block = pool.time(Phase::Block, || stretch.block(&positions, pool))?;
            let budget = self.budget(len, size, violation, target);
            let step = pool.time(Phase::Improve, || match block {
                AnyBlock::Single(block) => part.improve(block, scores.view(), budget, pool),
                AnyBlock::Double(block) => part.improve(block, scores.view(), budget, pool),
            })?;
            self.count(step.iterations, violation);
            pool.monitor().profile.rounds.add(1);
            pool.monitor().profile.visits.add(members.len());
            if !step.moved {
                self.stop = Some(Stop::Rounding);
                break None;
            }
            state.dual.absorb(&part, rows);
            (change, has_moved) = (step.change.renumbered(rows)?, true);
        };
        let added = pool.time(Phase::Update, || stretch.finish(pool))?;
        let bounds = Some(&mut state.bounds[..]).filter(|bounds| !bounds.is_empty());
        added.add_to(&mut state.scores.view_mut(), bounds);
        unapplied.map_or(Ok(()), |change| state.apply(matrix, &change, pool))?;
        Ok(true)
    }
}

fn pulls_of<D: Dual>(state: &State<D>) -> impl Fn(usize, &mut [f64]) {
    |row, pulls| state.dual.write_pulls(row, state.scores.column(row), pulls)
}
