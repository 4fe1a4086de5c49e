//! Dual coordinate descent in a random order, after Hsieh and others (ICML 2008).
//!
//! A phase begins with a survey of all coordinates, which threads share. Sweeps over the unsettled ones
//! follow, and drop those that settle, until the violation among them has fallen far enough.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::base::memory;
use crate::base::profile::Phase;
use crate::base::threads::Pool;
use crate::solver::dual::Dual;
use crate::solver::linear::Linear;

/// Progress and limits are looked at after this many visits.
const RUN: usize = 1 << 14;

/// A dual whose coordinates can be optimised one at a time.
pub trait CoordinateDual<D> {
    /// Measures the violation. Returns it with the coordinates that are not a `share` of it away from
    /// violating.
    fn survey(&mut self, share: f64, pool: Pool<'_>) -> Result<(f64, Vec<u32>)>;

    /// Optimises each of `order` in turn, and adds to `kept` those that are within `margin` of violating.
    /// Returns how many moved, and the largest violation that it met.
    fn visit(&mut self, order: &[u32], margin: f64, kept: &mut Vec<u32>) -> (u64, f64);

    /// Ends a sweep, and returns what a constraint that ties the coordinates adds to the violation.
    fn end_sweep(&mut self) -> f64 {
        0.0
    }

    /// Moves `dual` to a feasible point beside this one.
    fn write(&self, dual: &mut D);
}

/// Moves `dual` towards its optimum, in the work of at most so many `passes` over its rows. Says whether
/// those were enough.
pub fn descend<D: Dual>(
    coordinates: &mut impl CoordinateDual<D>,
    dual: &mut D,
    linear: &mut Linear<'_, '_, D>,
    passes: usize,
) -> Result<bool> {
    /// A sweep has the fixed cost of this many visits.
    const OVERHEAD: usize = 8;
    let Linear { target, descent, save, spans, .. } = linear;
    let (pool, policy, mut random) =
        (descent.pool, descent.policy.linear, ChaCha8Rng::seed_from_u64(0));
    let mut visits = passes.saturating_mul(spans.len());
    let is_done = 'phases: loop {
        let (violation, mut order) =
            pool.time(Phase::Choose, || coordinates.survey(policy.margin, pool))?;
        if violation <= *target {
            break true;
        }
        // A phase that would end just short of the target might as well reach it.
        let aim = match policy.looseness * violation {
            aim if aim > 3.0 * *target => aim,
            _ => policy.last_aim * *target,
        };
        let (mut latest, mut kept) = (violation, memory::with_capacity(order.len())?);
        visits = visits.saturating_sub(spans.len());
        while latest > aim {
            if visits == 0 || !latest.is_finite() {
                break 'phases false;
            }
            order.shuffle(&mut random);
            let (margin, mut worst) = (policy.margin * latest, 0.0);
            let mut rest = &order[..];
            loop {
                let len =
                    rest.len().min(RUN).min(descent.iterations_left().try_into().unwrap_or(RUN));
                let run = rest.split_off(..len).unwrap_or_default();
                let (moved, met) =
                    pool.time(Phase::Improve, || coordinates.visit(run, margin, &mut kept));
                worst = met.max(worst);
                descent.count(moved, latest);
                let save = || {
                    let mut point = dual.duplicate()?;
                    coordinates.write(&mut point);
                    save(&point)
                };
                if descent.must_stop(latest, save)? {
                    break 'phases true;
                }
                if rest.is_empty() {
                    break;
                }
            }
            visits = visits.saturating_sub(order.len() + OVERHEAD);
            latest = worst + coordinates.end_sweep();
            std::mem::swap(&mut order, &mut kept);
            kept.clear();
            if order.is_empty() {
                break;
            }
        }
        if visits == 0 {
            break false;
        }
    };
    coordinates.write(dual);
    Ok(is_done)
}
