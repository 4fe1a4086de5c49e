//! Iterative refinement up the ladder of engines.
//!
//! Rounds run on the cheapest engine that is likely to do. The certificate then corrects the scores that
//! matter, and if they still violate, more rounds follow. The cheap engine need now be accurate only for
//! the small change that remains. If that stops helping, the next engine takes over.

use crate::base::checkpoint::Checkpoint;
use crate::base::error::ensure;
use crate::base::memory;
use crate::base::profile::Phase;
use crate::base::threads::Pool;
use crate::engine::{CacheMemory, Combination, Ladder, LinearRows, Matrix, Policy, Rung};
use crate::solver::certificate::{Finding, certify};
use crate::solver::descent::{Descent, Save};
use crate::solver::dual::{Dual, State};
use crate::solver::goal::{Goal, Outcome, Stop};
use crate::solver::journal::Journal;
use crate::solver::linear::Linear;
use crate::solver::snapshot::Snapshot;
use crate::{Error, Result};

/// A refinement may take as many iterations as came before it, and this many a row.
const REFINING_ITERATIONS: u64 = 20;

/// After a refinement that did not halve the violation, rounds aim this much lower.
const TIGHTENING: f64 = 0.7;

/// The solvers of a linear kernel are called at most this often. Later calls mend what `f32` did to the rows.
const LINEAR_CALLS: usize = 5;

/// Stretching rounds each coefficient, which adds less than this share to the bound of any tile's sum.
const STRETCHING_ERROR: f64 = 0.05;

/// Solves duals over one set of rows. They share its cache.
pub struct Solver<'a> {
    ladder: &'a Ladder<'a>,
    /// The engine that steers, by its place on the ladder.
    step: usize,
    rows: Vec<usize>,
    /// How many there are, with those of other ranks.
    len: usize,
    /// It is opened when first needed, in the memory for its cache.
    matrix: Option<Box<dyn Matrix<'a> + 'a>>,
    cache: &'a mut [u64],
    journal: Option<Journal<'a>>,
    /// Whether the latest start is a checkpoint's point that was certified before.
    is_solved: bool,
}

impl<'a> Solver<'a> {
    /// A solver over `rows`, with a cache of at most `cache_bytes`.
    pub fn new(
        ladder: &'a Ladder<'a>,
        rows: &[usize],
        memory: &'a mut CacheMemory,
        cache_bytes: usize,
        checkpoint: Option<&'a Checkpoint>,
    ) -> Result<Self> {
        let (policy, len) = (ladder.engines[0].policy(), ladder.partition.ranks.count(rows.len()));
        // A small problem is one working set, whose block serves as its cache.
        let is_small = len <= policy.small_rows;
        let step = usize::from(is_small && policy.rung < Rung::Double);
        let cache = if is_small { &mut [] } else { memory.room(policy, len, cache_bytes) };
        let journal = checkpoint
            .map(|checkpoint| Journal::new(checkpoint, ladder.partition, rows))
            .transpose()?;
        Ok(Self {
            ladder,
            step,
            rows: memory::copied(rows)?,
            len,
            matrix: None,
            cache,
            journal,
            is_solved: false,
        })
    }

    /// The state at `dual`'s point, or at the one that a checkpoint has of that problem. Given `from`, it
    /// costs only the rows in which they differ.
    pub fn start<D: Dual>(
        &mut self,
        mut dual: D,
        from: Option<&State<D>>,
        tolerance: f64,
        pool: Pool<'_>,
    ) -> Result<State<D>> {
        self.is_solved =
            self.journal.as_ref().map_or(Ok(false), |journal| journal.restore(&mut dual))?;
        self.choose_engine(&dual, tolerance)?;
        let (rows, outputs) = dual.coefficients()?.dim();
        let before = from.map_or_else(|| Snapshot::zeros(rows, outputs), Snapshot::of)?;
        let (scores, bounds) =
            (memory::copied_matrix(before.scores.view())?, memory::copied(&before.bounds)?);
        let mut state = State::new(dual, scores, bounds);
        if self.linear_rows().is_some() {
            return self.score_afresh(&mut state, 0, pool).map(|()| state);
        }
        let change = before.change(&state.dual)?;
        state.apply(self.matrix()?, &change, pool)?;
        before.settle(&mut state, &*self.ladder.engines[self.step], &self.rows)?;
        Ok(state)
    }

    /// Moves `state` as [`Dual::raise_costs`] says.
    pub fn raise_costs<D: Dual>(&mut self, state: &mut State<D>, factor: f64, stretch: f64) {
        state.dual.raise_costs(factor, stretch);
        state.scores *= stretch;
        state.norm_squared = None;
        let growth = if stretch == 1.0 { 1.0 } else { stretch * (1.0 + STRETCHING_ERROR) };
        state.bounds.iter_mut().for_each(|bound| *bound *= growth);
    }

    /// Moves `state` to the optimum.
    pub fn solve<D: Dual>(
        &mut self,
        state: &mut State<D>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<Outcome> {
        self.choose_engine(&state.dual, goal.tolerance)?;
        let mut descent = Descent::new(
            goal,
            self.policy(),
            self.journal.as_ref().map(|journal| journal.checkpoint),
            pool,
        );
        let (violation, stop) = self.refine(&mut descent, state)?;
        descent.advance_to(1.0);
        self.journal.iter().try_for_each(|journal| journal.record(&state.dual, stop.is_none()))?;
        Ok(Outcome { violation: violation.max(0.0), iterations: descent.iterations, stop })
    }

    /// Takes turns between rounds and the certificate. Returns the violation, and what stopped it short.
    fn refine<D: Dual>(
        &mut self,
        descent: &mut Descent<'_>,
        state: &mut State<D>,
    ) -> Result<(f64, Option<Stop>)> {
        let (goal, pool, journal, len) =
            (descent.goal, descent.pool, self.journal.clone(), self.len as u64);
        let save = |whole: &D| journal.iter().try_for_each(|journal| journal.save(whole));
        if let Some(ending) = self.solve_linear(descent, state, &save)? {
            return Ok(ending);
        }
        let mut is_fresh = goal.ranks.all(state.scores.iter().all(|&score| score == 0.0));
        let (mut target, mut best, mut misses) =
            (descent.policy.target * goal.tolerance, f64::INFINITY, 0);
        // Rounds aim below the tolerance, which a certified point need not be. So that is checked before any.
        let mut is_solved = std::mem::take(&mut self.is_solved);
        let first_target = if is_solved { f64::INFINITY } else { descent.policy.first_target };
        let mut first_target = Some(first_target * goal.tolerance);
        descent.patience = descent.policy.patience.saturating_mul(len);
        loop {
            let (before, aim) = (Snapshot::of(state)?, first_target.take().unwrap_or(target));
            let (is_cheap, matrix) = (descent.policy.rung < Rung::Double, self.matrix()?);
            let sampled = if std::mem::take(&mut is_fresh) {
                descent.start_from_sample(matrix, state, &save)
            } else {
                Ok(())
            };
            let violation = match sampled.and_then(|()| descent.run(matrix, state, aim, &save)) {
                // A cheap engine's sum overflowed, where one in `f64` may not.
                Err(Error::Numerical(_)) if is_cheap => f64::INFINITY,
                result => result?,
            };
            let stop = descent.stop.take();
            if stop == Some(Stop::Seconds) {
                before.settle(state, &*self.ladder.engines[self.step], &self.rows)?;
                return Ok((violation, stop));
            }
            if is_cheap && (stop == Some(Stop::Rounding) || violation.is_infinite()) {
                self.climb();
                (descent.policy, descent.patience) = (self.policy(), u64::MAX);
                state.scores.fill(0.0);
                state.bounds.fill(0.0);
                state.norm_squared = None;
                let support = Combination::non_zero(state.dual.coefficients()?.view(), |row| row)?;
                state.apply(self.matrix()?, &support, pool)?;
                continue;
            }

            let unrepaired = state.dual.coefficients()?;
            let is_feasible = state.dual.restore_constraints();
            let repair =
                Combination::non_zero((state.dual.coefficients()? - unrepaired).view(), |row| row)?;
            state.apply(self.matrix()?, &repair, pool)?;
            before.settle(state, &*self.ladder.engines[self.step], &self.rows)?;
            // A few more rounds cost less than scoring the rows again.
            let finding = Finding::of(state, goal.tolerance, pool)?;
            let room = goal.tolerance - (finding.ceiling - finding.violation);
            if !std::mem::take(&mut is_solved)
                && is_cheap
                && stop.is_none()
                && (descent.policy.least_room * goal.tolerance..finding.violation).contains(&room)
                && room < target
            {
                target = descent.policy.target * room;
                continue;
            }
            let finding = certify(&self.ladder.engines, &self.rows, (state, finding), goal, pool)?;
            let (violation, room) =
                (finding.violation, goal.tolerance - (finding.ceiling - finding.violation));
            match () {
                () if finding.ceiling <= goal.tolerance && is_feasible => {
                    return Ok((violation, None));
                }
                () if goal.is_late(pool) => return Ok((violation, Some(Stop::Seconds))),
                () if stop == Some(Stop::Iterations) => return Ok((violation, stop)),
                () if !is_feasible || violation <= target && room <= 0.0 => {
                    return Ok((violation, Some(Stop::Rounding)));
                }
                () if violation <= target => {
                    target = (descent.policy.target * room).min(violation / 2.0)
                }
                () if violation < best / 2.0 => best = violation,
                () => (target, misses) = (TIGHTENING * target, misses + 1),
            }
            if is_cheap {
                descent.patience = 2 * descent.iterations + REFINING_ITERATIONS * len;
            }
            if misses > descent.policy.refinements || target == 0.0 {
                if !is_cheap {
                    return Ok((violation, Some(Stop::Rounding)));
                }
                self.climb();
                (descent.policy, descent.patience, misses) = (self.policy(), u64::MAX, 0);
            }
        }
    }

    /// Tries the solvers of a linear kernel. Returns as [`refine`](Self::refine) does, unless rounds must follow.
    fn solve_linear<D: Dual>(
        &mut self,
        descent: &mut Descent<'_>,
        state: &mut State<D>,
        save: Save<'_, D>,
    ) -> Result<Option<(f64, Option<Stop>)>> {
        let (goal, pool) = (descent.goal, descent.pool);
        let Some(all) = self.linear_rows() else { return Ok(None) };
        let Some(rows) = &all.compact(D::KEEPS_SUM, pool)? else { return Ok(None) };
        let spans = &memory::collect(self.rows.iter().map(|&row| rows.span(row)))?;
        let (target, first) =
            (descent.policy.target * goal.tolerance, memory::collect(state.dual.values())?);
        let mut violation = state.dual.survey(state.scores.view(), pool)?;
        let (first_violation, mut is_feasible) = (violation, false);
        for call in 0..LINEAR_CALLS {
            if violation > if self.is_solved { goal.tolerance } else { target } {
                let mut linear = Linear { rows, spans, violation, target, descent, save };
                state.dual.approach_optimum(state.scores.view(), &mut linear)?;
            }
            is_feasible = state.dual.restore_constraints();
            self.score_afresh(state, goal.later_roundings, pool)?;
            let before =
                std::mem::replace(&mut violation, state.dual.survey(state.scores.view(), pool)?);
            if descent.stop.is_some()
                || violation <= goal.tolerance
                || call > 0 && violation > before / 2.0
            {
                break;
            }
        }
        let (stop, is_finite) = (descent.stop.take(), state.largest_score().is_ok());
        if is_feasible && is_finite && violation <= goal.tolerance {
            let finding = Finding::of(state, goal.tolerance, pool)?;
            let finding = certify(&self.ladder.engines, &self.rows, (state, finding), goal, pool)?;
            if finding.ceiling <= goal.tolerance {
                return Ok(Some((finding.violation, None)));
            }
        }
        if is_feasible && is_finite && stop.is_some() {
            return Ok(Some((violation, stop)));
        }
        // A point that they could not finish is kept only if it is likely to be the better start.
        if !is_feasible || !is_finite || violation > first_violation {
            state.dual.values_mut().zip(first).for_each(|(to, value)| *to = value);
            self.score_afresh(state, goal.later_roundings, pool)?;
        }
        Ok(None)
    }

    fn linear_rows(&self) -> Option<&'a LinearRows<'a>> {
        self.ladder.linear.as_ref().filter(|_| self.len > self.policy().linear.rows)
    }

    /// Replaces the scores of `state` with those of a linear kernel's weights. See [`Goal`] for `later_roundings`.
    fn score_afresh<D: Dual>(
        &self,
        state: &mut State<D>,
        later_roundings: u8,
        pool: Pool<'_>,
    ) -> Result<()> {
        let support = Combination::non_zero(state.dual.coefficients()?.view(), |at| self.rows[at])?;
        let scores =
            pool.time(Phase::Check, || self.ladder.double().score(&support, &self.rows, pool))?;
        (state.scores, state.bounds, state.norm_squared) = (scores.values, scores.bounds, None);
        let of_mass = f64::from(later_roundings) * f64::EPSILON / 2.0;
        state
            .bounds
            .iter_mut()
            .zip(scores.masses)
            .for_each(|(bound, mass)| *bound += of_mass * mass);
        Ok(())
    }

    fn policy(&self) -> Policy {
        *self.ladder.engines[self.step].policy()
    }

    fn matrix(&mut self) -> Result<&mut (dyn Matrix<'a> + 'a)> {
        let Self { ladder, step, rows, cache, .. } = self;
        let mut open =
            || ladder.engines[*step].matrix(memory::copied(rows)?, std::mem::take(cache));
        let matrix = self.matrix.take().map_or_else(&mut open, Ok)?;
        Ok(&mut **self.matrix.insert(matrix))
    }

    /// Leaves an engine whose values are likely to be too coarse to steer this dual to `tolerance`.
    fn choose_engine(&mut self, dual: &impl Dual, tolerance: f64) -> Result<()> {
        let sizes = [dual.largest_coefficient(), self.ladder.inspection.magnitude];
        if !self.policy().can_steer(sizes, tolerance) {
            ensure!(
                self.policy().rung != Rung::Gpu,
                Numerical,
                "coefficients of up to {:.1e} and kernel values of up to {:.1e} are outside the range of the GPU's single precision; scale the data, change C, or set device to cpu",
                sizes[0],
                sizes[1]
            );
            self.climb();
        }
        Ok(())
    }

    /// Changes to the next engine, with an empty cache in the same memory.
    fn climb(&mut self) {
        self.step += 1;
        if let Some(mut matrix) = self.matrix.take() {
            self.cache = matrix.take_cache();
        }
    }
}
