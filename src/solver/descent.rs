//! Rounds of decomposition, with shrinking.
//!
//! Shrinking is a recursion. When enough rows have settled at their bounds, the rest become a
//! smaller problem of the same kind. Once that is solved well enough, its total change is applied to
//! all rows, so a row that was set aside by mistake comes back.

use ndarray::Array2;

use crate::Result;
use crate::base::error::ensure;
use crate::base::profile::Phase;
use crate::base::simd::{PADDING, Real};
use crate::base::threads::Crew;
use crate::kernel::gram::Gram;
use crate::solver::selection::columns_of;
use crate::solver::{Change, Dual, Effort, Goal, State, Stop};

/// Up to this many rows are one working set.
const LARGEST_WHOLE: usize = 512;

/// The block of a working set up to this size fits in the L2 or L3 cache.
const LARGEST_SET: usize = 768;

/// Progress and limits are looked at between rounds, so none may take more iterations than this.
const LONGEST_ROUND: u64 = 40_000;

/// One solve's running totals.
pub struct Descent<'a> {
    pub goal: Goal,
    pub crew: Crew<'a>,
    pub iterations: u64,
    /// Why no more rounds may be run.
    pub stop: Option<Stop>,
    worst_violation: f64,
    /// The fraction of this solve that has been reported as done.
    reported: f64,
}

impl<'a> Descent<'a> {
    pub fn new(goal: Goal, crew: Crew<'a>) -> Self {
        Self { goal, crew, iterations: 0, stop: None, worst_violation: 0.0, reported: 0.0 }
    }

    /// Runs rounds until the violation over all rows is at most `target`, or something stops them.
    /// Returns that violation.
    pub fn run<T: Real, D: Dual>(
        &mut self,
        gram: &mut Gram<'_, T>,
        state: &mut State<D>,
        target: f64,
    ) -> Result<f64> {
        let (mut round, crew) = (0, self.crew);
        let mut restored_at: Option<f64> = None;
        loop {
            round += 1;
            let violation =
                crew.time(Phase::Choose, || state.dual.survey(state.scores.view(), crew))?;
            let largest = largest_score(&state.scores)?;
            self.report(violation)?;
            if violation <= target {
                return Ok(violation);
            }
            self.stop = self.stop.or_else(|| self.limit());
            self.stop =
                self.stop.or((violation <= 4.0 * f64::EPSILON * largest).then_some(Stop::Rounding));
            if self.stop.is_some() {
                return Ok(violation);
            }

            let size = self.working_set_size(gram.len(), gram.is_costly(), gram.is_near());
            // If setting rows aside did not help, a round over all of them comes first.
            let is_due =
                restored_at.take().map_or(round % 4 == 1, |before| violation < 0.5 * before);
            if self.goal.shrinking && is_due && gram.len() > size {
                let rows = crew.time(Phase::Choose, || {
                    state.dual.unsettled(state.dual.typical_violation().min(violation / 2.0))
                });
                // Values computed for the narrow matrix are computed again for the wide one.
                let quarters = if gram.is_near() || gram.is_costly() { 1 } else { 3 };
                if 4 * rows.len() <= quarters * gram.len() {
                    let target = target.max(violation * 0.03);
                    self.within(gram, state, &rows, |descent, gram, part| {
                        descent.run(gram, part, target).map(drop)
                    })?;
                    restored_at = Some(violation);
                    continue;
                }
            }

            let rows = crew.time(Phase::Choose, || state.dual.choose(size, crew))?;
            let effort = self.effort(gram, size, violation, target);
            let block = crew.time(Phase::Block, || gram.block(&rows, crew))?;
            let step = crew
                .time(Phase::Improve, || state.dual.improve(block, state.scores.view(), effort));
            self.iterations += step.iterations;
            self.crew.tally().record(step.iterations, violation);
            self.stop = (!step.moved).then_some(Stop::Rounding);
            apply(gram, &step.change, &mut state.scores, self.crew)?;
        }
    }

    /// Before a solve from nothing, solves a sample of the rows roughly. Without that, the first rounds
    /// would choose among violators that are nearly all false, and pay for their long rows.
    pub fn sketch<T: Real, D: Dual>(
        &mut self,
        gram: &mut Gram<'_, T>,
        state: &mut State<D>,
    ) -> Result<()> {
        let step = 4;
        if !self.goal.shrinking || gram.is_costly() || gram.len() < 4000 {
            return Ok(());
        }
        let target =
            self.goal.tolerance.max(0.2 * state.dual.survey(state.scores.view(), self.crew)?);
        // One row of each run, at an irregular place, so that no period in the data is mirrored.
        let rows: Vec<usize> = (0..gram.len() / step)
            .map(|run| run * step + (run.wrapping_mul(0x9E37_79B9) >> 16) % step)
            .collect();
        self.within(gram, state, &rows, |descent, gram, part| {
            descent.sketch(gram, part)?;
            descent.run(gram, part, target).map(drop)
        })
    }

    /// Solves among `rows` alone, and then brings every row's scores up to date.
    fn within<T: Real, D: Dual>(
        &mut self,
        gram: &mut Gram<'_, T>,
        state: &mut State<D>,
        rows: &[usize],
        solve: impl FnOnce(&mut Self, &mut Gram<'_, T>, &mut State<D>) -> Result<()>,
    ) -> Result<()> {
        let scores = columns_of(state.scores.view(), rows);
        let mut part = State { dual: state.dual.restrict(rows), scores };
        let before = part.dual.coefficients();
        gram.narrow(rows, |gram| solve(self, gram, &mut part))?;
        state.dual.absorb(&part.dual, rows);
        let change = Change::non_zero((part.dual.coefficients() - before).view(), |i| rows[i]);
        apply(gram, &change, &mut state.scores, self.crew)
    }

    /// A round costs about `size²` in the working set and `size · rows` outside it. Larger sets take fewer
    /// rounds, which repays their cost once a problem has proved hard.
    fn working_set_size(&self, rows: usize, is_costly: bool, is_near: bool) -> usize {
        if rows <= LARGEST_WHOLE {
            return rows;
        }
        // Smaller sets move fewer rows by mistake, and each row that moves has to be computed.
        let factor = if is_near {
            4.0
        } else if is_costly {
            1.5
        } else {
            3.0
        };
        let hardness = (self.iterations as f64 / (8 * rows) as f64).clamp(1.0, 2.0);
        ((factor * hardness * (rows as f64).sqrt()) as usize)
            .next_multiple_of(PADDING)
            .min(rows)
            .min(LARGEST_SET)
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
            if gram.len() > size { (0.1, 20, 1.4) } else { (1e-3, 1000, 1.0) };
        Effort {
            violation: (looseness * violation).max(target / 2.0),
            iterations: (sweeps * size as u64)
                .min(LONGEST_ROUND * LARGEST_SET as u64 / size.max(200) as u64)
                .min(self.goal.max_iterations - self.iterations),
            relaxation,
            arch: gram.evaluator().arch,
        }
    }

    fn limit(&self) -> Option<Stop> {
        self.goal
            .is_late(self.crew)
            .then_some(Stop::Seconds)
            .or((self.iterations >= self.goal.max_iterations).then_some(Stop::Iterations))
    }

    /// Reports progress, which is about linear in the logarithm of the violation.
    fn report(&mut self, violation: f64) -> Result<()> {
        let worst = self.worst_violation.max(violation);
        self.worst_violation = worst;
        self.advance_to(
            0.95 * ((worst / violation).ln() / (worst / self.goal.tolerance).ln()).clamp(0.0, 1.0),
        );
        self.crew.checkpoint()
    }

    pub fn advance_to(&mut self, fraction: f64) {
        if fraction > self.reported {
            self.crew.tally().advance(self.goal.share * (fraction - self.reported));
            self.reported = fraction;
        }
    }
}

/// Brings `scores` up to date with `change`.
pub fn apply<T: Real>(
    gram: &mut Gram<'_, T>,
    change: &Change,
    scores: &mut Array2<f64>,
    crew: Crew<'_>,
) -> Result<()> {
    if change.rows.is_empty() {
        return Ok(());
    }
    crew.time(Phase::Update, || {
        gram.add(&change.rows, change.amounts.view(), scores.view_mut(), crew)
    })
}

fn largest_score(scores: &Array2<f64>) -> Result<f64> {
    // Non-negative numbers order as their bits do, with NaN above all. The top half is precise enough.
    let top = scores.fold(0, |top: i32, score| top.max((score.abs().to_bits() >> 32) as i32));
    let largest = f64::from_bits((top as u64) << 32);
    ensure!(
        largest < 1e150,
        Numerical,
        "the scores overflow; scale the data, as with --scale range, lower C, or check that the kernel is valid"
    );
    Ok(largest)
}
