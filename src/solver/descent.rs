//! Rounds of decomposition, with shrinking.
//!
//! Shrinking is a recursion. When enough rows have settled at their bounds, the rest become a
//! smaller problem of the same kind. Once that is solved well enough, its total change is applied to
//! all rows, so a row that was set aside by mistake comes back.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ndarray::Array2;

use crate::base::checkpoint::Checkpoint;
use crate::base::memory;
use crate::base::profile::Phase;
use crate::base::simd::PADDING;
use crate::base::threads::Pool;
use crate::engine::{AnyBlock, Combination, Matrix, Policy};
use crate::solver::dual::{Budget, Dual, KernelRow, State, Step};
use crate::solver::goal::{Goal, Stop};
use crate::solver::selection::{columns_of, positions_of};
use crate::{Error, Result};

/// Progress and limits are looked at between rounds, so none may take more iterations times members.
const LONGEST_ROUND: u64 = 30_000_000;

/// An iteration's fixed cost is that of about this many members.
const LEAST_MEMBERS: usize = 200;

/// The share of a solve's progress that is kept back for its certificate.
const LAST_SHARE: f64 = 0.05;

/// A rank adds at least this many members to a working set, so that its worst in every direction are there.
const LEAST_OWN_MEMBERS: usize = 8;

/// Between saves, a point is noted this often, for a save that cannot wait for the end of a round.
const NOTE_INTERVAL: Duration = Duration::from_secs(1);

/// Unless that would take more than one part in this many of the time.
const NOTE_PARTS: u32 = 100;

/// One solve's running totals.
pub struct Descent<'a> {
    pub goal: Goal,
    pub policy: Policy,
    pub pool: Pool<'a>,
    pub iterations: u64,
    /// The iterations after which rounding is taken to be what holds the solve back.
    pub patience: u64,
    /// Why no more rounds may be run.
    pub stop: Option<Stop>,
    worst_violation: f64,
    /// The fraction of this solve that has been reported as done.
    reported: f64,
    /// The checkpoint, and when it is next to hear of this solve.
    saved: Option<(&'a Checkpoint, Instant)>,
}

/// Saves the whole problem, given the part of it that is being solved.
pub type Save<'a, D> = &'a dyn Fn(&D) -> Result<()>;

impl<'a> Descent<'a> {
    pub fn new(
        goal: Goal,
        policy: Policy,
        checkpoint: Option<&'a Checkpoint>,
        pool: Pool<'a>,
    ) -> Self {
        let saved = checkpoint.map(|checkpoint| (checkpoint, Instant::now() + NOTE_INTERVAL));
        let (iterations, stop, worst_violation, reported) = Default::default();
        Self {
            goal,
            policy,
            pool,
            iterations,
            patience: u64::MAX,
            stop,
            worst_violation,
            reported,
            saved,
        }
    }

    /// Runs rounds until the violation over all rows is at most `target`, or something stops them.
    /// Returns that violation.
    pub fn run<D: Dual>(
        &mut self,
        matrix: &mut dyn Matrix<'_>,
        state: &mut State<D>,
        target: f64,
        save: Save<'_, D>,
    ) -> Result<f64> {
        let (pool, policy, ranks) = (self.pool, self.policy, self.goal.ranks);
        let len = ranks.count(state.scores.ncols());
        let (mut round, mut restored_at) = (0, None::<f64>);
        loop {
            let violation =
                pool.time(Phase::Choose, || state.dual.survey(state.scores.view(), pool))?;
            let largest = state.largest_score()?;
            if violation <= target {
                return self.report(violation).map(|()| violation);
            }
            self.must_stop(violation, || save(&state.dual))?;
            self.stop = (self.stop)
                .or((self.iterations >= self.patience).then_some(Stop::Rounding))
                .or((violation <= 2.0 * f64::EPSILON * largest).then_some(Stop::Rounding));
            if self.stop.is_some() {
                return Ok(violation);
            }

            let size = self.working_set_size(len);
            // If setting rows aside did not halve the violation, a round over all of them comes first.
            let is_due = restored_at
                .take()
                .map_or(round % policy.shrinking_period == 0, |before| violation < before / 2.0);
            round += 1;
            if self.goal.shrinking && is_due && len > size {
                let margin = || state.dual.typical_violation().min(violation / 2.0);
                let rows = pool.time(Phase::Choose, || state.dual.unsettled(margin()))?;
                if ranks.count(rows.len()) as f64
                    <= policy.for_rows(policy.shrinking_shares, len) * len as f64
                {
                    let target = target.max(violation * policy.shrinking_looseness);
                    self.within(matrix, state, &rows, save, &mut |descent, matrix, part, save| {
                        descent.run(matrix, part, target, save).map(drop)
                    })?;
                    restored_at = Some(violation);
                    continue;
                }
            }

            if len > size && self.run_stretch(matrix, state, [violation, target], save)? {
                continue;
            }
            let own = (size * state.scores.ncols()).div_ceil(len).max(LEAST_OWN_MEMBERS);
            let step = self.step(matrix, state, own, self.budget(len, size, violation, target))?;
            self.count(step.iterations, violation);
            pool.monitor().profile.rounds.add(1);
            pool.monitor().profile.visits.add(size);
            self.stop = (!step.moved).then_some(Stop::Rounding);
            state.apply(matrix, &step.change, pool)?;
        }
    }

    /// Before a solve from nothing, solves a sample of the rows roughly, if the policy says so.
    pub fn start_from_sample<D: Dual>(
        &mut self,
        matrix: &mut dyn Matrix<'_>,
        state: &mut State<D>,
        save: Save<'_, D>,
    ) -> Result<()> {
        let (len, step) = (state.scores.ncols(), self.policy.sample_step);
        if !self.goal.shrinking || self.goal.ranks.count(len) < self.policy.sampled_rows {
            return Ok(());
        }
        let violation = state.dual.survey(state.scores.view(), self.pool)?;
        let target = self.goal.tolerance.max(self.policy.sample_looseness * violation);
        // One row of each run, at an irregular place, so that no period in the data is mirrored.
        let place = |run: usize| run * step + (run.wrapping_mul(0x9E37_79B9) >> 16) % step;
        let rows = memory::collect((0..len / step).map(place))?;
        self.within(matrix, state, &rows, save, &mut |descent, matrix, part, save| {
            descent.start_from_sample(matrix, part, save)?;
            descent.run(matrix, part, target, save).map(drop)
        })?;
        if self.stop.is_some() {
            return Ok(());
        }
        // Moving so many rows at once leaves noise in the scores, which the rows near the margin can absorb.
        let before = state.dual.coefficients()?;
        let Some(band) = state.dual.snap_to_bounds(state.scores.view(), &self.policy)? else {
            return Ok(());
        };
        let change = Combination::non_zero((state.dual.coefficients()? - before).view(), |i| i)?;
        state.apply(matrix, &change, self.pool)?;
        self.within(matrix, state, &band, save, &mut |descent, matrix, part, save| {
            descent.run(matrix, part, target, save).map(drop)
        })
    }

    /// Solves among `rows` alone, and then brings every row's scores up to date.
    ///
    /// A large part keeps the scores that it worked out, so that no value is computed twice. A small one has
    /// them computed again from its total change, which spares its many rounds the bounding of errors.
    fn within<D: Dual>(
        &mut self,
        matrix: &mut dyn Matrix<'_>,
        state: &mut State<D>,
        rows: &[usize],
        save: Save<'_, D>,
        solve: &mut impl FnMut(&mut Self, &mut dyn Matrix<'_>, &mut State<D>, Save<'_, D>) -> Result<()>,
    ) -> Result<()> {
        let scores = columns_of(state.scores.view(), rows)?;
        let dual = state.dual.restrict(rows)?;
        let before = dual.coefficients()?;
        let used = before.iter().filter(|&&coefficient| coefficient != 0.0).count();
        let [within, all, used] =
            self.goal.ranks.sums([rows.len(), state.scores.ncols(), used].map(|n| n as f64));
        let is_large =
            within > self.policy.kept_share * all && used as usize >= self.policy.kept_support;
        let bounds = memory::collect(
            rows.iter().filter(|_| is_large).filter_map(|&row| state.bounds.get(row).copied()),
        )?;
        let mut part = State::new(dual, scores, bounds);
        let save_part = |part: &D| {
            let mut whole = state.dual.duplicate()?;
            whole.absorb(part, rows);
            save(&whole)
        };
        matrix.narrow(rows, &mut |matrix| solve(self, matrix, &mut part, &save_part))?;
        state.dual.absorb(&part.dual, rows);
        let change =
            Combination::non_zero((part.dual.coefficients()? - before).view(), |i| rows[i])?;
        if !is_large {
            return state.apply(matrix, &change, self.pool);
        }
        // The rows that moved must be in the matrix that takes their change to the others.
        let mut is_needed = memory::filled(true, state.scores.ncols())?;
        rows.iter().for_each(|&row| is_needed[row] = false);
        change.rows.iter().for_each(|&row| is_needed[row] = true);
        let others = positions_of(is_needed.into_iter())?;
        let moved = change.rows.iter().map(|row| others.partition_point(|other| other < row));
        let change = Combination { rows: memory::collect(moved)?, ..change };
        let bounds =
            memory::collect(others.iter().filter_map(|&row| state.bounds.get(row).copied()))?;
        let mut rest = State::new((), columns_of(state.scores.view(), &others)?, bounds);
        matrix.narrow(&others, &mut |matrix| rest.apply(matrix, &change, self.pool))?;
        state.take_scores(&part, rows);
        state.take_scores(&rest, &others);
        Ok(())
    }

    /// Chooses a working set to which this rank adds `size` members, and improves it.
    fn step<D: Dual>(
        &self,
        matrix: &mut dyn Matrix<'_>,
        State { dual, scores, .. }: &mut State<D>,
        size: usize,
        budget: Budget,
    ) -> Result<Step> {
        let pool = self.pool;
        let mut row = |position: Option<usize>| {
            let (mut values, rows) = (memory::zeros(1, scores.ncols())?, Vec::from_iter(position));
            let alone = Combination { amounts: Array2::ones((rows.len(), 1)), rows };
            matrix.add(&alone, values.view_mut(), None, pool)?;
            Ok(values.into_raw_vec_and_offset().0)
        };
        let kernel = (!self.policy.is_costly).then_some(&mut row as KernelRow<'_>);
        let rows = pool.time(Phase::Choose, || dual.choose(size, kernel, pool))?;
        let block = pool.time(Phase::Block, || matrix.block(&rows, pool))?;
        pool.time(Phase::Improve, || match block {
            AnyBlock::Single(block) => dual.improve(block, scores.view(), budget, pool),
            AnyBlock::Double(block) => dual.improve(block, scores.view(), budget, pool),
        })
    }

    /// A round costs about `size²` in the working set and `size · rows` outside it. Larger sets take fewer
    /// rounds, which repays their cost once a problem has proved hard.
    pub(super) fn working_set_size(&self, rows: usize) -> usize {
        let policy = &self.policy;
        if rows <= policy.whole_rows {
            return rows;
        }
        let hardness =
            (self.iterations as f64 / (policy.hard_iterations * rows as f64)).clamp(1.0, 2.0);
        let size = policy.for_rows(policy.set_factors, rows) * hardness * (rows as f64).sqrt();
        (size as usize).next_multiple_of(PADDING).min(rows).min(policy.largest_set)
    }

    pub(super) fn budget(&self, rows: usize, size: usize, violation: f64, target: f64) -> Budget {
        let effort = if rows > size { self.policy.partial } else { self.policy.complete };
        Budget {
            violation: (effort.looseness * violation).max(target / 2.0),
            iterations: (effort.sweeps * size as u64)
                .min(LONGEST_ROUND / size.max(LEAST_MEMBERS) as u64)
                .min(self.iterations_left()),
            relaxation: effort.relaxation,
            is_complete: rows <= size,
        }
    }

    pub fn iterations_left(&self) -> u64 {
        self.goal.max_iterations.saturating_sub(self.iterations)
    }

    /// Counts some more `iterations`, which began at this `violation`.
    pub fn count(&mut self, iterations: u64, violation: f64) {
        self.iterations += iterations;
        self.pool.monitor().record(iterations, violation);
    }

    /// Reports progress, saves the point if that is due, and says whether a limit has been reached.
    pub fn must_stop(&mut self, violation: f64, save: impl FnOnce() -> Result<()>) -> Result<bool> {
        self.report(violation)?;
        self.save_if_due(save)?;
        self.stop = (self.stop)
            .or(self.goal.is_late(self.pool).then_some(Stop::Seconds))
            .or((self.iterations_left() == 0).then_some(Stop::Iterations));
        Ok(self.stop.is_some())
    }

    fn save_if_due(&mut self, save: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some((checkpoint, next_note)) = &mut self.saved else { return Ok(()) };
        let began = Instant::now();
        let own = [checkpoint.is_due() || began >= *next_note, checkpoint.is_stopping()];
        let [is_due, is_stopping] = self.goal.ranks.maxima(own.map(f64::from)).map(|is| is > 0.0);
        if is_stopping {
            checkpoint.stop_flag().store(true, Relaxed);
            return save().and(Err(Error::Cancelled));
        }
        if is_due {
            save()?;
            *next_note = began + NOTE_INTERVAL.max(NOTE_PARTS * began.elapsed());
        }
        Ok(())
    }

    /// Reports progress, which is about linear in the logarithm of the violation.
    fn report(&mut self, violation: f64) -> Result<()> {
        let worst = self.worst_violation.max(violation);
        self.worst_violation = worst;
        let fraction = (worst / violation).ln() / (worst / self.goal.tolerance).ln();
        self.advance_to((1.0 - LAST_SHARE) * fraction.clamp(0.0, 1.0));
        self.pool.poll()
    }

    pub fn advance_to(&mut self, fraction: f64) {
        if fraction > self.reported {
            self.pool.monitor().advance(self.goal.share * (fraction - self.reported));
            self.reported = fraction;
        }
    }
}
