//! Dual coordinate descent in a random order, after Hsieh and others (ICML 2008).
//!
//! A phase begins with a survey of all coordinates, which threads share. Sweeps over the unsettled ones
//! follow, and drop those that settle, until the violation among them has fallen far enough. Ranks sweep at the
//! same time, each with a [replica](super::replica) of the weights, over coordinates that are [mixed](mixing)
//! for the phase.

use std::sync::Arc;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::base::memory;
use crate::base::profile::Phase;
use crate::base::threads::Pool;
use crate::engine::{CompactRows, RowSpan};
use crate::solver::dual::Dual;
use crate::solver::linear::{Linear, mixing};

/// Progress and limits are looked at after this many visits, and ranks then merge their steps.
const RUN: usize = 1 << 14;

/// Among ranks, a phase has this many sweeps at most, after which only a fresh deal helps much. A deal costs
/// a few sweeps, so a descent that is slow anyway may take this many more for each phase before.
const MIXED_SWEEPS: [usize; 2] = [5, 3];

/// A dual whose coordinates can be optimised one at a time.
pub trait CoordinateDual<D>: Sized {
    /// Measures the violation. Returns it with the coordinates that are not a `share` of it away from
    /// violating.
    fn survey(&mut self, share: f64, pool: Pool<'_>) -> Result<(f64, Vec<u32>)>;

    /// Optimises each of `order` in turn, and adds to `kept` those that are within `margin` of violating.
    /// Returns how many moved, and the largest violation that it met.
    fn visit(&mut self, order: &[u32], margin: f64, kept: &mut Vec<u32>) -> (u64, f64);

    /// Takes in the steps of the other ranks.
    fn merge(&mut self);

    /// Ends a sweep, and returns what a constraint that ties the coordinates adds to the violation.
    fn end_sweep(&mut self) -> f64 {
        0.0
    }

    /// Moves `dual` to a feasible point beside this one.
    fn write(&self, dual: &mut D);

    /// The rows, and a coordinate's among them.
    fn rows(&self) -> &CompactRows;
    fn span(&self, index: u32) -> RowSpan;

    /// A coordinate passes to another rank as its row, and a record of so many numbers.
    fn record_len(&self) -> usize;

    /// Adds a coordinate's record to `records`.
    fn export(&self, index: u32, records: &mut Vec<f64>);

    /// These weights with other coordinates, which have those `rows` and `records`; and their indices.
    fn with_coordinates(&self, rows: Arc<CompactRows>, records: &[f64])
    -> Result<(Self, Vec<u32>)>;

    /// Takes the weights of `guests`, and the `records` of its own coordinates that were lent.
    fn take_back<'r>(&mut self, guests: Self, records: impl Iterator<Item = (u32, &'r [f64])>);
}

/// Moves `dual` towards its optimum, in the work of at most so many `passes` over its rows. Says whether
/// those were enough.
pub fn descend<D: Dual, C: CoordinateDual<D>>(
    coordinates: &mut C,
    dual: &mut D,
    linear: &mut Linear<'_, '_, D>,
    passes: usize,
) -> Result<bool> {
    let (pool, policy, ranks) = (linear.descent.pool, linear.descent.policy.linear, dual.ranks());
    let (all, random) = (ranks.count(linear.spans.len()), ChaCha8Rng::seed_from_u64(0));
    let mut sweeps =
        CoordinateSweeps { dual, linear, random, visits: passes.saturating_mul(all), phases: 0 };
    let is_done = loop {
        let (violation, mut order) =
            pool.time(Phase::Choose, || coordinates.survey(policy.margin, pool))?;
        if violation <= sweeps.linear.target {
            break true;
        }
        sweeps.visits = sweeps.visits.saturating_sub(all);
        // The first phase has all the rows, and far to go whichever rank has them.
        let ending = if sweeps.phases > 0 && !ranks.is_alone() {
            order.shuffle(&mut sweeps.random);
            mixing::lend((coordinates, &mut order), ranks, |guests, order, own| {
                sweeps.phase((guests, order), Some(own), violation)
            })?
        } else {
            sweeps.phase((coordinates, order), None, violation)?
        };
        sweeps.phases += 1;
        if let Some(is_done) = ending.or((sweeps.visits == 0).then_some(false)) {
            break is_done;
        }
    };
    coordinates.write(dual);
    Ok(is_done)
}

/// What the phases of one descent share.
struct CoordinateSweeps<'s, 'a, 'b, D> {
    dual: &'s D,
    linear: &'s mut Linear<'a, 'b, D>,
    random: ChaCha8Rng,
    /// How many more there may be, on all ranks together.
    visits: usize,
    phases: usize,
}

impl<D: Dual> CoordinateSweeps<'_, '_, '_, D> {
    /// Sweeps over the coordinates in `order`, from this `violation`. If those are borrowed, this rank's
    /// `own` are what is saved. If the descent must end, it says what that is to return.
    fn phase<C: CoordinateDual<D>>(
        &mut self,
        (coordinates, mut order): (&mut C, Vec<u32>),
        own: Option<&C>,
        violation: f64,
    ) -> Result<Option<bool>> {
        /// A sweep has the fixed cost of this many visits.
        const OVERHEAD: usize = 8;
        let Linear { target, descent, save, rows, .. } = self.linear;
        let (pool, policy, ranks) = (descent.pool, descent.policy.linear, self.dual.ranks());
        // A phase that would end just short of the target might as well reach it.
        let aim = match policy.looseness * violation {
            aim if aim > 3.0 * *target => aim,
            _ => policy.last_aim * *target,
        };
        let [longest, most_sweeps] = match ranks.is_alone() {
            true => [RUN, usize::MAX],
            // With a visit for each weight, merging those takes little of the time.
            false => [RUN.max(rows.width), MIXED_SWEEPS[0] + MIXED_SWEEPS[1] * self.phases],
        };
        let (mut latest, mut kept) = (violation, memory::with_capacity(order.len())?);
        for _ in 0..most_sweeps {
            if self.visits == 0 || !latest.is_finite() {
                return Ok(Some(false));
            }
            order.shuffle(&mut self.random);
            let (margin, mut worst) = (policy.margin * latest, 0.0);
            let mut rest = &order[..];
            loop {
                let left = descent.iterations_left().div_ceil(ranks.size() as u64);
                let len = rest.len().min(longest).min(left.try_into().unwrap_or(longest));
                let run = rest.split_off(..len).unwrap_or_default();
                let (moved, met) =
                    pool.time(Phase::Improve, || coordinates.visit(run, margin, &mut kept));
                if !ranks.is_alone() {
                    coordinates.merge();
                }
                worst = met.max(worst);
                descent.count(ranks.count(moved as usize) as u64, latest);
                let save = || {
                    let mut point = self.dual.duplicate()?;
                    own.unwrap_or(coordinates).write(&mut point);
                    save(&point)
                };
                if descent.must_stop(latest, save)? {
                    return Ok(Some(true));
                }
                if ranks.all(rest.is_empty()) {
                    break;
                }
            }
            self.visits = self.visits.saturating_sub(ranks.count(order.len()) + OVERHEAD);
            latest = ranks.max(worst) + coordinates.end_sweep();
            std::mem::swap(&mut order, &mut kept);
            kept.clear();
            if latest <= aim || ranks.all(order.is_empty()) {
                break;
            }
        }
        Ok(None)
    }
}
