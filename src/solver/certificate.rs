//! The certificate: the proof that a point is within the tolerance of the optimum.
//!
//! Every row's score carries a bound on its error. Most rows are further from violating than that, and
//! are cleared. The rest are scored again in `f64`, and if that cannot decide either, by the plain
//! formulas. So are the support vectors, if their errors would blur the objectives.

use crate::Result;
use crate::base::memory;
use crate::base::profile::Phase;
use crate::base::threads::Pool;
use crate::engine::{Combination, Engine, Rung};
use crate::solver::dual::{Dual, State};
use crate::solver::goal::Goal;

/// A violation has two scores in it.
const SCORES: f64 = 2.0;

/// A bound below this share of the tolerance fits in the room that a solve's target leaves.
const NEGLIGIBLE: f64 = 0.025;

/// Rows are scored again if their errors could move the dual objective by this share of the tolerance, for
/// each unit of the coefficients.
const FINE_BLUR: f64 = 0.002;

/// The same for the loss, which the tolerance itself blurs about as much, and for the slow plain formulas.
const COARSE_BLUR: f64 = 0.1;

/// Corrected scores move the multipliers, which can bring a few more rows into doubt.
const PASSES: usize = 3;

/// What the scores and their bounds show.
pub struct Finding {
    /// The violation, if the scores were exact.
    pub violation: f64,
    /// The most that it can truly be.
    pub ceiling: f64,
    /// Whether some row violates by more than the tolerance, whatever its error.
    is_beyond_doubt: bool,
    /// What rounding the scores near the margin to `f64` can do to a violation.
    resolution: f64,
    /// Each row's share of the violation.
    by_row: Vec<f64>,
}

impl Finding {
    pub fn of<D: Dual>(state: &mut State<D>, tolerance: f64, pool: Pool<'_>) -> Result<Self> {
        let violation = state.dual.survey(state.scores.view(), pool)?;
        let by_row = state.dual.row_violations()?;
        let (mut ceiling, mut is_beyond_doubt, mut resolution) = (violation, false, 0.0);
        let largest = SCORES * f64::EPSILON * state.largest_score()?;
        // A row that cannot move has no violation, whatever its score.
        for (row, (own, bound)) in
            by_row.iter().zip(&state.bounds).enumerate().filter(|row| row.1.0.is_finite())
        {
            let most = own + SCORES * bound;
            ceiling = ceiling.max(most);
            is_beyond_doubt |= own - SCORES * bound > tolerance;
            if most + largest > 0.0 {
                let size =
                    state.scores.column(row).fold(0.0, |size: f64, score| size.max(score.abs()));
                resolution = f64::max(resolution, SCORES * f64::EPSILON * size);
            }
        }
        let [ceiling, resolution, doubt] =
            state.dual.ranks().maxima([ceiling, resolution, is_beyond_doubt.into()]);
        let is_beyond_doubt = doubt > 0.0;
        Ok(Self { violation, ceiling: ceiling + resolution, is_beyond_doubt, resolution, by_row })
    }
}

/// Corrects as many of the scores of `state`, which are those of `rows`, as it takes to tell whether it
/// meets the `goal`. The `finding` is what they show so far.
pub fn certify<D: Dual>(
    engines: &[Box<dyn Engine + '_>],
    rows: &[usize],
    (state, mut finding): (&mut State<D>, Finding),
    goal: Goal,
    pool: Pool<'_>,
) -> Result<Finding> {
    let support = Combination::non_zero(state.dual.coefficients()?.view(), |position| position)?;
    let weights = || support.amounts.outer_iter().map(|row| row.fold(0.0, |sum, c| sum + c.abs()));
    let (ranks, cost) = (goal.ranks, state.dual.largest_coefficient());
    let [weight, vectors] = ranks.sums([weights().sum(), support.rows.len() as f64]);
    for engine in engines.iter().filter(|engine| engine.policy().rung >= Rung::Double) {
        let is_plain = engine.policy().rung == Rung::Plain;
        if is_plain && (finding.is_beyond_doubt || finding.resolution >= goal.tolerance) {
            break;
        }
        let mut is_done = memory::filled(false, rows.len())?;
        for pass in 0..PASSES {
            // A row that may be on the wrong side of its margin may have a loss.
            let is_near = |&row: &usize| finding.by_row[row] + SCORES * state.bounds[row] > 0.0;
            let near =
                memory::collect((0..rows.len()).filter(|row| !is_done[*row]).filter(is_near))?;
            let blurs = |error: f64, blur: f64| {
                pass == 0 && goal.needs_objectives && error > blur * goal.tolerance * weight
            };
            let of_norm =
                support.rows.iter().zip(weights()).map(|(&row, weight)| weight * state.bounds[row]);
            let of_loss = cost * near.iter().map(|&row| state.bounds[row]).sum::<f64>();
            let [of_norm, of_loss] = ranks.sums([of_norm.sum(), of_loss]);
            let of_norm = state.norm_squared.iter().map(|norm| norm.error).fold(of_norm, f64::min);
            let least = match finding.ceiling > goal.tolerance {
                _ if !is_plain && blurs(of_loss, COARSE_BLUR) => 0.0,
                true => NEGLIGIBLE * goal.tolerance,
                false => f64::INFINITY,
            };
            let is_doubtful =
                |row: &usize| !is_done[*row] && is_near(row) && state.bounds[*row] > least;
            // In tiles the support vectors share half of their values, so most of them cost as much as all.
            let doubted = ranks.count(support.rows.iter().filter(|row| is_doubtful(row)).count());
            let takes_all = blurs(of_norm, if is_plain { COARSE_BLUR } else { FINE_BLUR })
                || !is_plain && 2 * doubted > vectors as usize;
            let mut chosen = if takes_all { memory::copied(&support.rows)? } else { Vec::new() };
            let is_new = |row: &usize| !takes_all || support.rows.binary_search(row).is_err();
            near.into_iter()
                .filter(is_doubtful)
                .filter(is_new)
                .try_for_each(|row| memory::push(&mut chosen, row))?;
            chosen.iter().for_each(|&row| is_done[row] = true);
            if ranks.all(chosen.is_empty()) || goal.is_late(pool) {
                break;
            }
            pool.time(Phase::Check, || {
                rescore(&**engine, rows, &support, &chosen, state, goal, pool)
            })?;
            finding = Finding::of(state, goal.tolerance, pool)?;
        }
    }
    Ok(finding)
}

/// Has `engine` score the `chosen` rows, and keeps the scores that are surer than those of `state`.
fn rescore<D>(
    engine: &dyn Engine,
    rows: &[usize],
    support: &Combination,
    chosen: &[usize],
    state: &mut State<D>,
    goal: Goal,
    pool: Pool<'_>,
) -> Result<()> {
    let targets = memory::collect(chosen.iter().map(|&position| rows[position]))?;
    let found = engine.score(&support.renumbered(rows)?, &targets, pool)?;
    for (at, &row) in chosen.iter().enumerate() {
        let of_rescaling = f64::from(goal.later_roundings) * f64::EPSILON / 2.0 * found.masses[at];
        let bound = found.bounds[at] + of_rescaling;
        if bound < state.bounds[row]
            && found.values.column(at).iter().all(|score| score.is_finite())
        {
            state.scores.column_mut(row).assign(&found.values.column(at));
            state.bounds[row] = bound;
        }
    }
    Ok(())
}
