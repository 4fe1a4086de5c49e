//! Iterative refinement up the ladder of engines.
//!
//! Rounds run on the cheapest engine that is likely to do. The certificate then corrects the scores that
//! matter, and if they still violate, more rounds follow. The cheap engine need now be accurate only for
//! the small change that remains. If that stops helping, the next engine takes over.

use crate::base::checkpoint::Checkpoint;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::engine::{CacheMemory, Combination, Ladder, Matrix, Policy, Rung};
use crate::solver::certificate::certify;
use crate::solver::descent::Descent;
use crate::solver::dual::{Dual, State};
use crate::solver::goal::{Goal, Outcome, Stop};
use crate::solver::journal::Journal;
use crate::{Error, Result};

/// A refinement may take as many iterations as came before it, and this many a row.
const REFINING_ITERATIONS: u64 = 20;

/// After a refinement that did not halve the violation, rounds aim this much lower.
const TIGHTENING: f64 = 0.7;

/// Stretching rounds each coefficient, which adds less than this share to the bound of any tile's sum.
const STRETCHING_ERROR: f64 = 0.05;

/// Solves duals over one set of rows. They share its cache.
pub struct Solver<'a> {
    ladder: &'a Ladder<'a>,
    /// The engine that steers, by its place on the ladder.
    step: usize,
    rows: Vec<usize>,
    /// It is opened when first needed, in the memory for its cache.
    matrix: Option<Box<dyn Matrix<'a> + 'a>>,
    cache: &'a mut [u64],
    journal: Option<Journal<'a>>,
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
        let policy = ladder.engines[0].policy();
        // A small problem is one working set, whose block serves as its cache.
        let is_small = rows.len() <= policy.small_rows;
        let step = usize::from(is_small && policy.rung < Rung::Double);
        let cache = if is_small { &mut [] } else { memory.room(policy, rows.len(), cache_bytes) };
        let journal = checkpoint.map(|checkpoint| Journal::new(checkpoint, rows));
        Ok(Self { ladder, step, rows: memory::copied(rows)?, matrix: None, cache, journal })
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
        self.journal.iter().for_each(|journal| journal.restore(&mut dual));
        self.choose_engine(&dual, tolerance);
        let mut amounts = dual.coefficients()?;
        let (rows, outputs) = amounts.dim();
        let mut state = State {
            dual,
            scores: memory::zeros(outputs, rows)?,
            bounds: memory::filled(0.0, rows)?,
        };
        if let Some(from) = from {
            amounts -= &from.dual.coefficients()?;
            state.scores.assign(&from.scores);
            state.bounds.copy_from_slice(&from.bounds);
        }
        state.apply(self.matrix()?, &Combination::non_zero(amounts.view(), |row| row)?, pool)?;
        Ok(state)
    }

    /// Moves `state` as [`Dual::raise_costs`] says.
    pub fn raise_costs<D: Dual>(&mut self, state: &mut State<D>, factor: f64, stretch: f64) {
        state.dual.raise_costs(factor, stretch);
        state.scores *= stretch;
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
        self.choose_engine(&state.dual, goal.tolerance);
        let mut descent =
            Descent::new(goal, self.policy(), self.journal.map(|journal| journal.checkpoint), pool);
        let (violation, stop) = self.refine(&mut descent, state)?;
        descent.advance_to(1.0);
        self.journal.map_or(Ok(()), |journal| journal.record(&state.dual))?;
        Ok(Outcome { violation: violation.max(0.0), iterations: descent.iterations, stop })
    }

    /// Takes turns between rounds and the certificate. Returns the violation, and what stopped it short.
    fn refine<D: Dual>(
        &mut self,
        descent: &mut Descent<'_>,
        state: &mut State<D>,
    ) -> Result<(f64, Option<Stop>)> {
        let (goal, pool, journal, len) =
            (descent.goal, descent.pool, self.journal, self.rows.len() as u64);
        let save = |whole: &D| journal.map_or(Ok(()), |journal| journal.save(whole));
        let mut is_fresh = state.scores.iter().all(|&score| score == 0.0);
        let (mut target, mut best, mut misses) =
            (descent.policy.target * goal.tolerance, f64::INFINITY, 0);
        descent.patience = descent.policy.patience.saturating_mul(len);
        loop {
            let (is_cheap, matrix) = (descent.policy.rung < Rung::Double, self.matrix()?);
            let sampled = if std::mem::take(&mut is_fresh) {
                descent.start_from_sample(matrix, state, &save)
            } else {
                Ok(())
            };
            let violation = match sampled.and_then(|()| descent.run(matrix, state, target, &save)) {
                // A cheap engine's sum overflowed, where one in `f64` may not.
                Err(Error::Numerical(_)) if is_cheap => f64::INFINITY,
                result => result?,
            };
            let stop = descent.stop.take();
            if stop == Some(Stop::Seconds) {
                return Ok((violation, stop));
            }
            if is_cheap && (stop == Some(Stop::Rounding) || violation.is_infinite()) {
                self.climb();
                (descent.policy, descent.patience) = (self.policy(), u64::MAX);
                state.scores.fill(0.0);
                state.bounds.fill(0.0);
                let support = Combination::non_zero(state.dual.coefficients()?.view(), |row| row)?;
                state.apply(self.matrix()?, &support, pool)?;
                continue;
            }

            let before = state.dual.coefficients()?;
            let is_feasible = state.dual.restore_constraints();
            let repair =
                Combination::non_zero((state.dual.coefficients()? - before).view(), |row| row)?;
            state.apply(self.matrix()?, &repair, pool)?;
            let finding = certify(&self.ladder.engines, &self.rows, state, goal, pool)?;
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
    fn choose_engine(&mut self, dual: &impl Dual, tolerance: f64) {
        let sizes = [dual.largest_coefficient(), self.ladder.inspection.magnitude];
        if !self.policy().can_steer(sizes, tolerance) {
            self.climb();
        }
    }

    /// Changes to the next engine, with an empty cache in the same memory.
    fn climb(&mut self) {
        self.step += 1;
        if let Some(mut matrix) = self.matrix.take() {
            self.cache = matrix.take_cache();
        }
    }
}
