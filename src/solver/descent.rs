//! Rounds of decomposition, with shrinking.
//!
//! Shrinking is a recursion. When enough rows have settled at their bounds, the rest become a
//! smaller problem of the same kind. Once that is solved well enough, its total change is applied to
//! all rows, so a row that was set aside by mistake comes back.

use ndarray::Array2;

use crate::Result;
use crate::base::error::ensure;
use crate::base::simd::Real;
use crate::base::threads::Crew;
use crate::kernel::gram::{Block, Gram};
use crate::solver::{Change, Dual, Effort, Goal, State, Stop};

/// One solve's running totals.
pub struct Descent<'a> {
    pub goal: Goal,
    pub crew: Crew<'a>,
    pub iterations: u64,
    /// Why no more rounds may be run.
    pub stop: Option<Stop>,
    first_violation: Option<f64>,
    /// The fraction of this solve that has been reported as done.
    reported: f64,
}

impl<'a> Descent<'a> {
    pub fn new(goal: Goal, crew: Crew<'a>) -> Self {
        Self { goal, crew, iterations: 0, stop: None, first_violation: None, reported: 0.0 }
    }

    /// Runs rounds until the violation over all rows is at most `target`, or something stops them.
    /// Returns that violation.
    pub fn run<T: Real, D: Dual>(
        &mut self,
        gram: &mut Gram<'_, T>,
        state: &mut State<D>,
        target: f64,
    ) -> Result<f64> {
        let mut block = Block::default();
        let mut just_restored = true;
        loop {
            let violation = state.dual.survey(state.scores.view());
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

            let size = working_set_size(gram.len());
            if self.goal.shrinking && !std::mem::take(&mut just_restored) && gram.len() > size {
                let rows = state.dual.unsettled(0.5 * violation);
                if rows.len() as f64 <= 0.6 * gram.len() as f64 {
                    self.shrink(gram, state, &rows, target.max(violation * 0.03))?;
                    just_restored = true;
                    continue;
                }
            }

            let rows = state.dual.choose(size);
            gram.block(&rows, &mut block, self.crew)?;
            // Precision in a working set is wasted while other rows are still to move.
            let looseness = if gram.len() > size { 0.1 } else { 1e-3 };
            let effort = Effort {
                violation: (looseness * violation).max(0.5 * target),
                iterations: (20 * size as u64).min(self.goal.max_iterations - self.iterations),
                arch: gram.evaluator().arch,
            };
            let step = state.dual.improve(&mut block, state.scores.view(), effort);
            self.iterations += step.iterations;
            self.crew.tally().record(step.iterations, violation);
            self.stop = (!step.moved).then_some(Stop::Rounding);
            apply(gram, &step.change, &mut state.scores, self.crew)?;
        }
    }

    /// Solves among `rows` alone, and then brings every row's scores up to date.
    fn shrink<T: Real, D: Dual>(
        &mut self,
        gram: &mut Gram<'_, T>,
        state: &mut State<D>,
        rows: &[usize],
        target: f64,
    ) -> Result<()> {
        let scores = Array2::from_shape_fn((state.scores.nrows(), rows.len()), |(output, i)| {
            state.scores[(output, rows[i])]
        });
        let mut part = State { dual: state.dual.restrict(rows), scores };
        let before = part.dual.coefficients();
        self.run(&mut gram.narrow(rows), &mut part, target)?;
        state.dual.absorb(&part.dual, rows);
        let change = Change::non_zero((part.dual.coefficients() - before).view(), |i| rows[i]);
        apply(gram, &change, &mut state.scores, self.crew)
    }

    fn limit(&self) -> Option<Stop> {
        let late = self.goal.max_seconds.is_some_and(|most| self.crew.tally().seconds() >= most);
        late.then_some(Stop::Seconds)
            .or((self.iterations >= self.goal.max_iterations).then_some(Stop::Iterations))
    }

    /// Reports progress, which is about linear in the logarithm of the violation.
    fn report(&mut self, violation: f64) -> Result<()> {
        let first = *self.first_violation.get_or_insert(violation);
        self.advance_to(
            0.95 * ((first / violation).ln() / (first / self.goal.tolerance).ln()).clamp(0.0, 1.0),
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
    gram.add(&change.rows, change.amounts.view(), scores.view_mut(), crew)
}

/// A round costs about `size²` in the working set and `size · rows` outside it.
fn working_set_size(rows: usize) -> usize {
    (((rows as f64).sqrt() * 3.0) as usize).next_multiple_of(64).clamp(128, 768)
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
