//! The search that needs no grid.
//!
//! Its points are powers of 2, counted from values that suit the data under each scaling. A coarse
//! grid comes first, on a sample if there are many rows. From its best point the search then climbs on
//! all rows by factors of 4, follows the ridge that it has reached, and ends with factors of 2.

use crate::Result;
use crate::base::error::ensure;
use crate::base::options;
use crate::base::threads::Pool;
use crate::selection::candidate::Candidate;
use crate::selection::grid::Point;
use crate::selection::race::Race;
use crate::selection::space::SearchSpace;
use crate::selection::truth::Task;

/// The coarse grid is scored on about this many rows, if there are over twice as many.
pub const SAMPLE: usize = 2000;

/// Each way along a ridge: the step in gamma, and those in C, as exponents of 2. A wide RBF kernel is nearly
/// linear, and then only `C·gamma` counts, or `C·gamma²` for its quadratic part.
const RIDGE_STEPS: [(i32, [i32; 3]); 2] = [(-2, [0, 2, 4]), (2, [0, -2, -4])];

/// A ridge is left after this many steps in a row that find nothing better. One is often just noise.
const RIDGE_PATIENCE: usize = 3;

/// The exponents of 2 by which gamma is varied for a boundary that has no labels to judge it.
const BOUNDARY_GAMMAS: std::ops::RangeInclusive<i32> = -8..=6;

/// Such a boundary may reject more held-out rows than `nu` by this many standard errors.
const BOUNDARY_ERRORS: f64 = 2.0;

/// Searches the options that each of `points` leaves open, in `sampled` first if there is such a race.
pub fn search(
    points: &[Point],
    whole: &mut Race<'_>,
    mut sampled: Option<&mut Race<'_>>,
    pool: Pool<'_>,
) -> Result<()> {
    let (truth, share) = (&whole.split.truth, 1.0 / points.len() as f64);
    let is_blind = truth.task == Task::Novelty && !truth.is_labelled;
    ensure!(
        !is_blind || points.len() == 1,
        InvalidOption,
        "one-class needs labels to search beside a grid, as without them its points cannot be ranked"
    );
    for point in points {
        let spaces = whole.ranks.agree_on(SearchSpace::around(point, whole.split, pool), pool)?;
        ensure!(
            points.len() > 1
                || !spaces
                    .iter()
                    .all(|space| space.is_one_point() && space.base.options.is_empty()),
            InvalidOption,
            "there is nothing to tune, as every option that the search chooses is set; leave one unset, or cross-validate to score these options"
        );
        whole.begin_heat();
        sampled.iter_mut().for_each(|race| race.begin_heat());
        match is_blind {
            true => tighten(&spaces[0], whole, pool)?,
            false => explore(&spaces, whole, sampled.as_deref_mut(), share, pool)?,
        }
    }
    Ok(())
}

/// Finds the best point of `spaces`, which is this `share` of the call.
fn explore(
    spaces: &[SearchSpace],
    whole: &mut Race<'_>,
    sampled: Option<&mut Race<'_>>,
    share: f64,
    pool: Pool<'_>,
) -> Result<()> {
    let coarse = spaces.iter().map(SearchSpace::coarse).collect::<Result<Vec<_>>>()?.concat();
    match sampled {
        None => whole.eliminate(coarse, 0.45 * share, pool)?,
        Some(sampled) => {
            sampled.eliminate(coarse, 0.1 * share, pool)?;
            climb(spaces, sampled, 2, 0.1 * share, pool)?;
            // More rows can change which scaling is best, so each that stayed in the race goes on.
            let finalists = spaces.iter().filter_map(|space| {
                sampled.best_where(|candidate| {
                    is_finished(sampled, candidate) && space.has(&candidate.point)
                })
            });
            let finalists = finalists.map(|best| sampled.candidates[best].point.clone()).collect();
            whole.eliminate(finalists, 0.25 * share, pool)?;
        }
    }
    climb(spaces, whole, 2, 0.15 * share, pool)?;
    follow_ridge(spaces, whole, 0.2 * share, pool)?;
    climb(spaces, whole, 1, 0.2 * share, pool)
}

fn is_finished(race: &Race<'_>, candidate: &Candidate) -> bool {
    candidate.folds() == race.split.folds.len()
}

/// Tries the best point's neighbours at this `stride`, until it stays the best.
fn climb(
    spaces: &[SearchSpace],
    race: &mut Race<'_>,
    stride: i32,
    mut share: f64,
    pool: Pool<'_>,
) -> Result<()> {
    let mut centre = None;
    while let Some(best) = race.best().filter(|&best| centre.replace(best) != Some(best)) {
        let point = &race.candidates[best].point;
        let space = spaces.iter().find(|space| space.has(point));
        let neighbours = space.map_or(Ok(Vec::new()), |of| of.neighbours(point, stride))?;
        // How many steps remain is not known, so each takes half of what is left.
        share /= 2.0;
        race.eliminate(neighbours, share, pool)?;
    }
    Ok(())
}

/// Walks both ways along the ridge through the best point, on which a smaller gamma is made up for by a larger
/// C. Scores there differ by less than their noise, so unlike a climb the walk goes on past a dip. It ends where
/// every point of a step is clearly worse than the best.
fn follow_ridge(
    spaces: &[SearchSpace],
    race: &mut Race<'_>,
    mut share: f64,
    pool: Pool<'_>,
) -> Result<()> {
    let Some(start) = race.best().map(|best| race.candidates[best].point.clone()) else {
        return Ok(());
    };
    let Some(space) = spaces.iter().find(|space| space.has(&start) && space.has_ridge()) else {
        return Ok(());
    };
    for (gamma, costs) in RIDGE_STEPS {
        let (mut here, mut misses) = (start.clone(), 0);
        while misses < RIDGE_PATIENCE {
            let steps =
                costs.iter().filter_map(|&cost| space.moved(&here, &[gamma, cost]).transpose());
            let points = steps.collect::<Result<Vec<_>>>()?;
            race.eliminate(points.clone(), share / 4.0, pool)?;
            share *= 0.75;
            let is_step =
                |candidate: &Candidate| points.iter().any(|point| point.is_same(&candidate.point));
            let next =
                race.best_where(|candidate| is_step(candidate) && is_finished(race, candidate));
            let Some(next) = next else { break };
            misses = if race.best() == Some(next) { 0 } else { misses + 1 };
            here = race.candidates[next].point.clone();
        }
    }
    Ok(())
}

/// Chooses the tightest boundary that still rejects about `nu` of the held-out rows, and no more. That is Tax and
/// Müller's rule of consistency. The best score would go to a boundary that accepts everything.
fn tighten(space: &SearchSpace, race: &mut Race<'_>, pool: Pool<'_>) -> Result<()> {
    ensure!(
        !space.is_one_point(),
        InvalidOption,
        "without labels a search of one-class chooses only gamma, but that is set, or the kernel has none"
    );
    let points = BOUNDARY_GAMMAS.map(|offset| space.point(&[offset])).collect::<Result<_>>()?;
    race.score_all(points, 1.0, pool)?;
    let nu = space.base.params.settings.get(options::NU);
    let error = (nu * (1.0 - nu) / race.split.len() as f64).sqrt();
    let is_consistent = |candidate: &Candidate| {
        candidate.failure.is_none() && 1.0 - candidate.score <= nu + BOUNDARY_ERRORS * error
    };
    race.chosen = race.candidates.iter().rposition(is_consistent);
    Ok(())
}
