//! Rounds of decomposition, with shrinking.
//!
//! Shrinking is a recursion. When enough rows have settled at their bounds, the rest become a
//! smaller problem of the same kind. Once that is solved well enough, its total change is applied to
//! all rows, so a row that was set aside by mistake comes back.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::base::checkpoint::Checkpoint;
use crate::base::error::ensure;
use crate::base::profile::Phase;
use crate::base::simd::{PADDING, Real};
use crate::base::threads::Pool;
use crate::kernel::gram::Gram;
use crate::kernel::product::NEAR_ROWS;
use crate::solver::selection::columns_of;
use crate::solver::sharing::{all_positions, step_together, whole_change};
use crate::solver::{Change, Dual, Effort, Goal, KernelRow, State, Step, Stop};
use crate::{Error, Result};

/// Up to this many rows are one working set.
const LARGEST_WHOLE: usize = 512;

/// The block of a working set up to this size fits in the L2 or L3 cache.
const LARGEST_SET: usize = 768;

/// Progress and limits are looked at between rounds, so none may take more iterations than this.
const LONGEST_ROUND: u64 = 40_000;

/// One solve's running totals.
pub struct Descent<'a> {
    pub goal: Goal,
    pub pool: Pool<'a>,
    pub iterations: u64,
    /// The iterations after which rounding is taken to be what holds the solve back.
    pub patience: u64,
    /// Why no more rounds may be run.
    pub stop: Option<Stop>,
    /// The whole problem's, before any are set aside.
    rows: usize,
    worst_violation: f64,
    /// The fraction of this solve that has been reported as done.
    reported: f64,
    /// The checkpoint, and the period in which this solve was last saved.
    saved: Option<(&'a Checkpoint, u64)>,
}

/// Saves the whole problem, given the part of it that is being solved.
pub type Save<'a, D> = &'a dyn Fn(&D) -> Result<()>;

/// What steers a round besides the violation. All ranks must see the same.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Conditions {
    /// The top half of the bits of the largest score.
    largest: i32,
    is_late: bool,
    is_costly: bool,
    period: u64,
}

impl<'a> Descent<'a> {
    pub fn new(
        goal: Goal,
        rows: usize,
        saved: Option<(&'a Checkpoint, u64)>,
        pool: Pool<'a>,
    ) -> Self {
        Self {
            goal,
            pool,
            iterations: 0,
            patience: u64::MAX,
            stop: None,
            rows,
            worst_violation: 0.0,
            reported: 0.0,
            saved,
        }
    }

    /// Runs rounds until the violation over all rows is at most `target`, or something stops them.
    /// Returns that violation.
    pub fn run<T: Real, D: Dual>(
        &mut self,
        gram: &mut Gram<'_, T>,
        state: &mut State<D>,
        target: f64,
        save: Save<'_, D>,
    ) -> Result<f64> {
        let (mut round, pool, ranks) = (0, self.pool, gram.ranks());
        let mut restored_at: Option<f64> = None;
        loop {
            round += 1;
            let violation =
                pool.time(Phase::Choose, || state.dual.survey(state.scores.view(), ranks, pool))?;
            let conditions = self.conditions(gram, &state.scores)?;
            let largest = conditions.largest_score()?;
            self.report(violation)?;
            if violation <= target {
                return Ok(violation);
            }
            self.save_if_due(conditions.period, || save(&state.dual))?;
            self.stop = (self.stop)
                .or(conditions.is_late.then_some(Stop::Seconds))
                .or((self.iterations >= self.goal.max_iterations).then_some(Stop::Iterations))
                .or((self.iterations >= self.patience).then_some(Stop::Rounding))
                .or((violation <= 4.0 * f64::EPSILON * largest).then_some(Stop::Rounding));
            if self.stop.is_some() {
                return Ok(violation);
            }

            let size = self.working_set_size(gram, conditions.is_costly);
            // If setting rows aside did not help, a round over all of them comes first.
            let is_due =
                restored_at.take().map_or(round % 4 == 1, |before| violation < 0.5 * before);
            if self.goal.shrinking && is_due && gram.len() > size {
                let typical = pool.time(Phase::Choose, || state.dual.typical_violation());
                let margin = ranks.reduce(typical, f64::max)?.min(violation / 2.0);
                let rows = pool.time(Phase::Choose, || state.dual.unsettled(margin));
                // Values computed for the narrow matrix are computed again for the wide one.
                let quarters = if gram.is_near() || conditions.is_costly { 1 } else { 3 };
                if 4 * ranks.reduce(rows.len(), |a, b| a + b)? <= quarters * gram.len() {
                    let target = target.max(violation * 0.03);
                    self.within(gram, state, &rows, save, |descent, gram, part, save| {
                        descent.run(gram, part, target, save).map(drop)
                    })?;
                    restored_at = Some(violation);
                    continue;
                }
            }

            let effort = self.effort(gram, size, violation, target);
            let step = match ranks.is_alone() {
                true => step_alone(gram, state, size, effort, pool)?,
                false => step_together(gram, state, size, effort, conditions.is_costly, pool)?,
            };
            self.iterations += step.iterations;
            pool.monitor().record(step.iterations, violation);
            pool.monitor().profile.rounds.add(1);
            pool.monitor().profile.visits.add(size);
            self.stop = (!step.moved).then_some(Stop::Rounding);
            apply(gram, &step.change, &mut state.scores, pool)?;
        }
    }

    /// Before a solve from nothing, solves a sample of the rows roughly. Without that, the first rounds
    /// would choose among violators that are nearly all false, and pay for their long rows.
    pub fn sketch<T: Real, D: Dual>(
        &mut self,
        gram: &mut Gram<'_, T>,
        state: &mut State<D>,
        save: Save<'_, D>,
    ) -> Result<()> {
        let step = 4;
        if !self.goal.shrinking
            || gram.len() < 4000
            || self.conditions(gram, &state.scores)?.is_costly
        {
            return Ok(());
        }
        let violation = state.dual.survey(state.scores.view(), gram.ranks(), self.pool)?;
        let target = self.goal.tolerance.max(0.2 * violation);
        // One row of each run, at an irregular place, so that no period in the data is mirrored.
        let rows: Vec<usize> = (0..gram.own().len() / step)
            .map(|run| run * step + (run.wrapping_mul(0x9E37_79B9) >> 16) % step)
            .collect();
        self.within(gram, state, &rows, save, |descent, gram, part, save| {
            descent.sketch(gram, part, save)?;
            descent.run(gram, part, target, save).map(drop)
        })
    }

    /// Solves among `rows` alone, and then brings every row's scores up to date.
    fn within<T: Real, D: Dual>(
        &mut self,
        gram: &mut Gram<'_, T>,
        state: &mut State<D>,
        rows: &[usize],
        save: Save<'_, D>,
        solve: impl FnOnce(&mut Self, &mut Gram<'_, T>, &mut State<D>, Save<'_, D>) -> Result<()>,
    ) -> Result<()> {
        let scores = columns_of(state.scores.view(), rows);
        let mut part = State { dual: state.dual.restrict(rows), scores };
        let before = part.dual.coefficients();
        let save_part = |part: &D| {
            let mut whole = state.dual.clone();
            whole.absorb(part, rows);
            save(&whole)
        };
        gram.narrow(&all_positions(gram, rows)?, |gram| solve(self, gram, &mut part, &save_part))?;
        state.dual.absorb(&part.dual, rows);
        let change = Change::non_zero((part.dual.coefficients() - before).view(), |i| rows[i]);
        apply(gram, &whole_change(gram, change)?, &mut state.scores, self.pool)
    }

    /// A round costs about `size²` in the working set and `size · rows` outside it. Larger sets take fewer
    /// rounds, which repays their cost once a problem has proved hard.
    fn working_set_size<T: Real>(&self, gram: &Gram<'_, T>, is_costly: bool) -> usize {
        if gram.len() <= LARGEST_WHOLE {
            return gram.len();
        }
        // Ranks pay for every round with exchanges, so theirs does not shrink with the problem.
        let (rows, hardness) = match gram.ranks().is_alone() {
            true => {
                (gram.len(), (self.iterations as f64 / (8 * gram.len()) as f64).clamp(1.0, 2.0))
            }
            false => (self.rows, 1.0),
        };
        // Smaller sets move fewer rows by mistake, and each row that moves has to be computed.
        let factor = match rows {
            ..=NEAR_ROWS => 4.0,
            _ if is_costly => 1.5,
            _ => 3.0,
        };
        let size = (factor * hardness * (rows as f64).sqrt()) as usize;
        size.next_multiple_of(PADDING).min(gram.len()).min(LARGEST_SET)
    }

    fn effort<T: Real>(
        &self,
        gram: &Gram<'_, T>,
        size: usize,
        violation: f64,
        target: f64,
    ) -> Effort {
        // While other rows are still to move, precision in a working set is wasted, and overshooting
        // anticipates them.
        let (looseness, sweeps, relaxation) =
            if gram.len() > size { (0.1, 20, 1.4) } else { (1e-4, 1000, 1.0) };
        Effort {
            violation: (looseness * violation).max(target / 2.0),
            iterations: (sweeps * size as u64)
                .min(LONGEST_ROUND * LARGEST_SET as u64 / size.max(200) as u64)
                .min(self.goal.max_iterations - self.iterations),
            relaxation,
            arch: gram.evaluator().arch,
        }
    }

    fn conditions<T: Real>(&self, gram: &Gram<'_, T>, scores: &Array2<f64>) -> Result<Conditions> {
        let own = Conditions {
            // Non-negative numbers order as their bits do, with NaN above all.
            largest: scores
                .fold(0, |top: i32, score| top.max((score.abs().to_bits() >> 32) as i32)),
            is_late: self.goal.is_late(self.pool),
            is_costly: gram.is_costly(),
            period: self.saved.map_or(0, |(checkpoint, _)| checkpoint.period()),
        };
        gram.ranks().reduce(own, |a, b| Conditions {
            largest: a.largest.max(b.largest),
            is_late: a.is_late || b.is_late,
            is_costly: a.is_costly || b.is_costly,
            period: a.period.max(b.period),
        })
    }

    fn save_if_due(&mut self, period: u64, save: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some((_, saved)) = self.saved.as_mut().filter(|(_, saved)| *saved < period) else {
            return Ok(());
        };
        *saved = period;
        save()?;
        if period == Checkpoint::STOPPING { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Reports progress, which is about linear in the logarithm of the violation.
    fn report(&mut self, violation: f64) -> Result<()> {
        let worst = self.worst_violation.max(violation);
        self.worst_violation = worst;
        self.advance_to(
            0.95 * ((worst / violation).ln() / (worst / self.goal.tolerance).ln()).clamp(0.0, 1.0),
        );
        self.pool.poll()
    }

    pub fn advance_to(&mut self, fraction: f64) {
        if fraction > self.reported {
            self.pool.monitor().advance(self.goal.share * (fraction - self.reported));
            self.reported = fraction;
        }
    }
}

/// Chooses a working set of `size`, and improves it.
fn step_alone<T: Real, D: Dual>(
    gram: &mut Gram<'_, T>,
    state: &mut State<D>,
    size: usize,
    effort: Effort,
    pool: Pool<'_>,
) -> Result<Step> {
    let (is_cheap, mut row) = (!gram.is_costly(), |position| gram.row(position, pool));
    let kernel = is_cheap.then_some(&mut row as KernelRow<'_>);
    let rows = pool.time(Phase::Choose, || state.dual.choose(size, kernel, pool))?;
    let block = pool.time(Phase::Block, || gram.block(&rows, pool))?;
    Ok(pool.time(Phase::Improve, || state.dual.improve(block, state.scores.view(), effort)))
}

/// Brings `scores` up to date with `change`.
pub fn apply<T: Real>(
    gram: &mut Gram<'_, T>,
    change: &Change,
    scores: &mut Array2<f64>,
    pool: Pool<'_>,
) -> Result<()> {
    if change.rows.is_empty() {
        return Ok(());
    }
    pool.time(Phase::Update, || {
        gram.add(&change.rows, change.amounts.view(), scores.view_mut(), pool)
    })
}

impl Conditions {
    fn largest_score(self) -> Result<f64> {
        let largest = f64::from_bits((self.largest as u64) << 32);
        ensure!(
            largest < 1e150,
            Numerical,
            "the scores overflow; scale the data, as with --scale range, lower C, or check that the kernel is valid"
        );
        Ok(largest)
    }
}
