//! Precision: `f32` kernel values where they are safe, and the proof that they were.
//!
//! Variables and scores are always `f64`. Kernel values start as `f32` unless an estimate from the data
//! rules that out. At the end, some of the rows that decide optimality are scored again in `f64`,
//! which measures the error that crept in. A small error is allowed for by solving a little further.
//! A larger one is removed by scoring them all again, and if it comes back, the kernel values become
//! `f64` too.

use ndarray::{Array2, Axis, s};

use crate::base::checkpoint::Checkpoint;
use crate::base::memory;
use crate::base::profile::Phase;
use crate::base::ranks::Ranks;
use crate::base::simd::Real;
use crate::base::threads::Pool;
use crate::data::store::Store;
use crate::kernel::evaluator::{Evaluator, SMALL};
use crate::kernel::gram::{CacheMemory, Gram};
use crate::solver::descent::{Descent, Save, apply};
use crate::solver::journal::Journal;
use crate::solver::sharing::{Shares, all_positions};
use crate::solver::{Change, Dual, State};
use crate::{Error, Result};

/// The rows whose scores are computed again to measure the error.
const PROBES: usize = 32;

/// Those of them that are drawn from all rows, and not only from those near to violating.
const FAR_PROBES: usize = 8;

/// A row within this many tolerances of violating is near to it.
const NEAR: f64 = 10.0;

/// The violation may be off by this many times the largest error among the probes: a gradient has up
/// to two scores in it, a violation up to two gradients, and other rows may err more.
const SAFETY: f64 = 6.0;

/// After this many iterations a row, a solve goes on in `f64`.
const PATIENCE: u64 = 1000;

/// What to reach, and when to give up.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub tolerance: f64,
    pub max_iterations: u64,
    /// Counted from the start of the whole call.
    pub max_seconds: Option<f64>,
    pub shrinking: bool,
    /// This solve's share of the whole call, for reporting progress.
    pub share: f64,
}

impl Goal {
    /// This goal with a tolerance that is relative, if scores are of a `size` below 1.
    pub fn for_scores_of(self, size: f64) -> Self {
        Self {
            tolerance: self.tolerance * if size.is_normal() { size.min(1.0) } else { 1.0 },
            ..self
        }
    }

    /// Whether the call's time is up.
    pub fn is_late(&self, pool: Pool<'_>) -> bool {
        self.max_seconds.is_some_and(|most| pool.monitor().seconds() >= most)
    }
}

/// Why a solve ended short of its tolerance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Seconds,
    Iterations,
    /// The tolerance is below what `f64` can resolve in this problem.
    Rounding,
    /// `nu-svc`'s margin is too small to be told from the violation.
    Margin,
}

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub violation: f64,
    pub iterations: u64,
    /// `None` if it converged.
    pub stop: Option<Stop>,
}

/// Solves duals over one set of rows. They share its cache.
pub struct Solver<'a> {
    /// `None` only while the precision changes.
    matrix: Option<Matrix<'a>>,
    /// About the largest kernel value.
    magnitude: f64,
    /// Whether any scores were summed in `f32`. Their errors outlast a change to `f64`.
    has_rounded: bool,
    shares: Option<Shares>,
    journal: Option<Journal<'a>>,
}

enum Matrix<'a> {
    Single(Gram<'a, f32>),
    Double(Gram<'a, f64>),
}

/// Runs `$body` on the matrix in whichever precision it has.
macro_rules! with_gram {
    ($solver:expr, $gram:ident => $body:expr) => {
        match $solver.matrix.as_mut().expect("the matrix is always put back") {
            Matrix::Single($gram) => $body,
            Matrix::Double($gram) => $body,
        }
    };
}

impl<'a> Solver<'a> {
    /// A solver over `rows` of `store`, with a cache of at most `cache_bytes`.
    pub fn new(
        evaluator: &'a Evaluator,
        magnitude: f64,
        store: &'a Store<'a>,
        mut rows: Vec<usize>,
        memory: &'a mut CacheMemory,
        cache_bytes: usize,
        checkpoint: Option<&'a Checkpoint>,
    ) -> Self {
        let journal = checkpoint.map(|checkpoint| Journal::new(checkpoint, &rows));
        let (shares, mut columns) = (Shares::of(store, &rows), rows.len());
        if let Some(shares) = &shares {
            columns = store.own_places(&rows).len();
            rows = shares.order().into_iter().map(|position| rows[position]).collect();
        }
        let matrix = Some(if rows.len() <= SMALL && !evaluator.is_external() {
            // All its rows are one working set, whose block serves as the cache.
            Matrix::Double(Gram::new(evaluator, store, rows, &mut []))
        } else {
            let cache = memory.room(evaluator, [rows.len(), columns], cache_bytes);
            Matrix::Single(Gram::new(evaluator, store, rows, cache))
        });
        Self { matrix, magnitude, has_rounded: false, shares, journal }
    }

    /// Takes the kernel's values from `known`, in which this solver's rows have these `places`.
    pub fn adopt(&mut self, known: &Array2<f64>, places: &[usize]) -> Result<()> {
        with_gram!(self, gram => gram.adopt(known, places))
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
        self.suit(&dual, tolerance);
        let mut amounts = dual.coefficients();
        let mut scores = memory::zeros(amounts.ncols(), amounts.nrows())?;
        if let Some(from) = from {
            amounts -= &from.dual.coefficients();
            scores.assign(&from.scores);
        }
        if let Some(shares) = &self.shares {
            (amounts, scores) =
                (amounts.select(Axis(0), &shares.order()), shares.own_scores(scores.view()));
        }
        let change = Change::non_zero(amounts.view(), |row| row);
        with_gram!(self, gram => apply(gram, &change, &mut scores, pool))?;
        if let Some(shares) = &self.shares {
            scores = shares.all_scores(scores)?;
        }
        Ok(State { dual, scores })
    }

    /// Whether the call's time is up on any rank.
    pub fn is_late(&self, goal: Goal, pool: Pool<'_>) -> Result<bool> {
        self.ranks().reduce(goal.is_late(pool), |a, b| a || b)
    }

    fn ranks(&self) -> Ranks {
        self.shares.as_ref().map_or(Ranks::ALONE, |shares| shares.ranks)
    }

    /// The state after [`Dual::raise_costs`].
    pub fn raise_costs<D: Dual>(
        &mut self,
        mut state: State<D>,
        [factor, stretch]: [f64; 2],
        tolerance: f64,
        pool: Pool<'_>,
    ) -> Result<State<D>> {
        let was_single = matches!(self.matrix, Some(Matrix::Single(_)));
        state.dual.raise_costs(factor, stretch);
        self.suit(&state.dual, tolerance);
        // Stretching would magnify the errors that `f32` left in the scores.
        if was_single && matches!(self.matrix, Some(Matrix::Double(_))) {
            return self.start(state.dual, None, tolerance, pool);
        }
        state.scores *= stretch;
        Ok(state)
    }

    /// Moves `state` to the optimum.
    pub fn solve<D: Dual>(
        &mut self,
        state: &mut State<D>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<Outcome> {
        self.suit(&state.dual, goal.tolerance);
        let is_fresh = state.scores.iter().all(|&score| score == 0.0);
        let (journal, checkpoint) = (self.journal, self.journal.map(|journal| journal.checkpoint));
        let period =
            self.ranks().reduce(checkpoint.map_or(0, Checkpoint::saved_period), u64::max)?;
        let descent = Descent::new(goal, state.scores.ncols(), checkpoint.zip(Some(period)), pool);
        let save = |whole: &D| journal.map_or(Ok(()), |journal| journal.save(whole));
        let outcome = match self.shares.clone() {
            None => self.descend(descent, state, is_fresh, &save)?,
            Some(shares) => {
                let scores = shares.own_scores(std::mem::take(&mut state.scores).view());
                let mut own = State { dual: shares.own_dual(&state.dual), scores };
                let outcome = self.descend(descent, &mut own, is_fresh, &|own| {
                    let mut whole = state.dual.clone();
                    shares.absorb(&mut whole, own.clone()).and_then(|()| save(&whole))
                })?;
                shares.absorb(&mut state.dual, own.dual)?;
                state.scores = shares.all_scores(own.scores)?;
                outcome
            }
        };
        journal.inspect(|journal| journal.record(&state.dual));
        Ok(outcome)
    }

    /// As [`solve`](Self::solve), given the `state` of this rank's rows.
    fn descend<D: Dual>(
        &mut self,
        mut descent: Descent<'_>,
        state: &mut State<D>,
        is_fresh: bool,
        save: Save<'_, D>,
    ) -> Result<Outcome> {
        let Descent { goal, pool, .. } = descent;
        let (mut target, mut refreshes, mut is_first) = (0.9 * goal.tolerance, 0, true);
        if is_fresh {
            with_gram!(self, gram => descent.sketch(gram, state, save))?;
        }
        let outcome = loop {
            let is_single = matches!(self.matrix, Some(Matrix::Single(_)));
            // In `f32`, errors can grow as fast as steps remove the violation, and then only time shows it.
            let rows = with_gram!(self, gram => gram.len() as u64);
            descent.patience = match (is_single, is_first) {
                (false, _) => u64::MAX,
                (true, true) => PATIENCE * rows,
                (true, false) => 2 * descent.iterations + 20 * rows,
            };
            is_first = false;
            let violation = match with_gram!(self, gram => descent.run(gram, state, target, save)) {
                // A single-precision sum overflowed, where a double may not.
                Err(Error::Numerical(_)) if is_single => f64::INFINITY,
                result => result?,
            };
            if let Some(stop @ (Stop::Seconds | Stop::Iterations)) = descent.stop {
                break (violation, Some(stop));
            }
            let stalled = descent.stop.take().is_some() || violation.is_infinite();
            let error = match stalled {
                true => f64::INFINITY,
                false => self.error(state, goal.tolerance, pool)?,
            };
            if violation + error <= goal.tolerance {
                break (violation, None);
            }
            if error < 0.85 * goal.tolerance {
                let room = goal.tolerance - error;
                target = (room - 0.25 * error).max(room / 2.0).min(0.9 * target);
                continue;
            }
            refreshes += 1;
            if !is_single && refreshes > 1 {
                break (violation, Some(Stop::Rounding));
            }
            if is_single && (stalled || refreshes > 2) {
                self.widen();
                refreshes = 0;
            }
            // A moderate error cannot change the verdict on rows that are far from violating.
            let rows = match error <= NEAR * goal.tolerance {
                true => state.dual.unsettled(2.0 * NEAR * goal.tolerance),
                false => (0..state.scores.ncols()).collect(),
            };
            let exact = with_gram!(self, gram => exact_scores(gram, &state.dual, &rows, pool))?;
            exact
                .indexed_iter()
                .for_each(|((output, i), &score)| state.scores[(output, rows[i])] = score);
        };
        descent.advance_to(1.0);
        Ok(Outcome {
            violation: outcome.0.max(0.0),
            iterations: descent.iterations,
            stop: outcome.1,
        })
    }

    /// Changes to `f64` if `f32` values could be too coarse to steer this dual to `tolerance`.
    fn suit<D: Dual>(&mut self, dual: &D, tolerance: f64) {
        let Some(Matrix::Single(gram)) = &self.matrix else { return };
        let (error, largest) =
            (gram.evaluator().relative_error::<f32>(), dual.largest_coefficient());
        let term = largest * self.magnitude;
        let in_range = [largest, self.magnitude].iter().all(|size| (1e-12..1e12).contains(size));
        let suits = error <= 1e-4
            && term * error <= 100.0 * tolerance
            && term.max(100.0) * f32::EPSILON as f64 <= 0.5 * tolerance;
        if gram.len() <= SMALL || !in_range || !suits {
            self.widen();
        } else {
            self.has_rounded = true;
        }
    }

    fn widen(&mut self) {
        self.matrix = self.matrix.take().map(|matrix| match matrix {
            Matrix::Single(gram) => Matrix::Double(gram.widen()),
            double => double,
        });
    }

    /// How far the violation that the scores show may be from the true one.
    fn error<D: Dual>(&mut self, state: &State<D>, tolerance: f64, pool: Pool<'_>) -> Result<f64> {
        let coefficients = state.dual.coefficients();
        // Even in `f64`, a score is a sum of rounded terms, and scoring again cannot show that.
        let squares =
            self.ranks().reduce(coefficients.fold(0.0, |sum, c| sum + c * c), |a, b| a + b)?;
        let floor = f64::EPSILON * self.magnitude * squares.sqrt();
        if !self.has_rounded && floor < 1e-4 * tolerance {
            return Ok(floor);
        }
        let near = state.dual.unsettled(NEAR * tolerance);
        with_gram!(self, gram => {
            let share = |probes: usize| probes.div_ceil(gram.ranks().size());
            let mut probes = gram.probes(&near, share(PROBES - FAR_PROBES));
            let near = probes.len();
            probes.extend(gram.probes(&Vec::from_iter(0..gram.own().len()), share(FAR_PROBES)));
            let exact = exact_scores(gram, &state.dual, &probes, pool)?;
            let errors = exact.indexed_iter().map(|((output, i), exact)| {
                let error = SAFETY * (exact - state.scores[(output, probes[i])]).abs();
                if i < near || error > NEAR * tolerance { error } else { 0.0 }
            });
            gram.ranks().reduce(errors.fold(floor, f64::max), f64::max)
        })
    }
}

/// The scores of some of this rank's `rows`, from nothing but `f64`. Every rank adds the terms of its own
/// support vectors.
fn exact_scores<T: Real, D: Dual>(
    gram: &mut Gram<'_, T>,
    dual: &D,
    rows: &[usize],
    pool: Pool<'_>,
) -> Result<Array2<f64>> {
    const ROWS_AT_ONCE: usize = 4096;
    let Change { rows: support, amounts } = Change::non_zero(dual.coefficients().view(), |row| row);
    let (sources, all) = (gram.own_rows(&support), all_positions(gram, rows)?);
    let mut scores = memory::zeros(amounts.ncols(), all.len())?;
    for (positions, mut scores) in
        all.chunks(ROWS_AT_ONCE).zip(scores.axis_chunks_iter_mut(Axis(1), ROWS_AT_ONCE))
    {
        let targets = gram.borrow(positions)?;
        let own = pool.time(Phase::Check, || {
            gram.evaluator().product::<f64>(&sources, amounts.view(), &targets.rows(), pool)
        })?;
        scores.assign(&gram.ranks().reduce(own, |a, b| a + b)?);
    }
    let first = all.iter().take_while(|&&position| position < gram.own().start).count();
    Ok(scores.slice_move(s![.., first..first + rows.len()]))
}
