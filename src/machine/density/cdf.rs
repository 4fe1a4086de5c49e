//! After Vapnik and Mukherjee: the smoothest mixture whose distribution function F fits the rows.
//!
//! ```text
//! minimise  bᵀGb,   b ≥ 0,  Σ b = 1,  |F(x_i) − F_n(x_i)| ≤ σ at every row
//! ```
//!
//! F_n is the empirical distribution function. With `y = b/σ` and `A_ij = Φ((x_i − x_j)/h) − F_n(x_i)`,
//! the constraints are the [`Band`] of A, and a bandwidth is feasible if a point of it has `Σy = 1/σ`.

use std::f64::consts::SQRT_2;

use ndarray::{Array1, Array2};

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::limits::{MAX_CDF_COLUMNS, MAX_CDF_ROWS};
use crate::base::memory;
use crate::base::options;
use crate::base::threads::Pool;
use crate::engine::{Products, Rung};
use crate::machine::density::support::{DistinctRows, Mixture, gaussian};
use crate::machine::training::Training;
use crate::solver::band::Band;
use crate::solver::{Goal, Objectives};

/// An interior point leaves every b above 0. They part from those that belong to the optimum only
/// when the gap is as small as this share of the tolerance.
const STRICTNESS: f64 = 1e-5;

/// The most times that a bandwidth is halved in search of a feasible one.
const HALVINGS: usize = 30;

/// The bisections that follow, which bring it within 2.2% of an infeasible one.
const BISECTIONS: usize = 5;

/// The scaled rows, and what the constraints ask of them.
struct Constraints {
    points: Array2<f64>,
    /// F_n at each.
    empirical: Array1<f64>,
    /// σ.
    distance: f64,
    goal: Goal,
}

pub fn estimate(
    training: &mut Training<'_>,
    sample: &DistinctRows,
    pool: Pool<'_>,
) -> Result<Mixture> {
    let constraints = Constraints::new(training, sample)?;
    let Constraints { distance, goal, .. } = constraints;
    let given = training.settings.get(options::BANDWIDTH);
    let candidates =
        given.map_or_else(|| constraints.halvings(4.0 * sample.spread), |given| vec![given]);
    let Some((bandwidth, inside)) = constraints.widest(&candidates, pool)? else {
        let nearest = constraints.least_distance(&candidates, pool)?;
        let cause = match given {
            Some(given) => format!("a bandwidth of {given} is infeasible: it cannot keep"),
            None => "no bandwidth is feasible, as happens with tied values: none keeps".to_owned(),
        };
        bail!(
            InvalidOption,
            "{cause} the distribution function within {distance:.3e} of the rows'; the smallest feasible cdf-distance is {nearest:.3e}"
        );
    };

    training.set_kernel(gaussian(SQRT_2 * bandwidth)?, Rung::Plain, pool)?;
    let rows = training.examples.data.pick(&sample.rows)?;
    let overlaps = training.tiler::<f64>(pool)?.matrix(&rows, &rows, pool)?;
    let start = &inside / (inside.sum() * distance);
    let strict = Goal { tolerance: STRICTNESS * goal.tolerance, ..goal };
    let band = constraints.band(bandwidth, pool)?;
    let (point, bounds, mut outcome) = band.minimise(overlaps.view(), start, strict, pool)?;
    outcome.stop = outcome.stop.filter(|_| outcome.violation > goal.tolerance);

    let mixture = pruned(point * distance, goal.tolerance.min(1e-3) * distance / 10.0);
    let primal = mixture.dot(&overlaps.dot(&mixture));
    let dual = (bounds.dual * distance * distance).min(primal);
    let objectives = Objectives { primal, dual, norm_squared: primal };
    Ok(Mixture { bandwidth, mixture, objectives, outcome })
}

/// `mixture` without its smallest weights, as many as sum to less than `spare`.
fn pruned(mut mixture: Array1<f64>, mut spare: f64) -> Array1<f64> {
    let mut rising: Vec<&mut f64> = mixture.iter_mut().collect();
    rising.sort_by(|a, b| a.total_cmp(b));
    for weight in rising {
        spare -= *weight;
        if spare <= 0.0 {
            break;
        }
        *weight = 0.0;
    }
    &mixture / mixture.sum()
}

impl Constraints {
    fn new(training: &Training<'_>, sample: &DistinctRows) -> Result<Self> {
        let (len, columns) = (sample.rows.len(), sample.columns);
        ensure!(
            len <= MAX_CDF_ROWS && columns <= MAX_CDF_COLUMNS,
            Limit,
            "the estimator cdf takes at most {MAX_CDF_ROWS} different rows of {MAX_CDF_COLUMNS} columns, but there are {len} of {columns}; use the estimator ise"
        );
        let points = Array2::from_shape_fn((len, columns), |(position, column)| {
            let value = training.examples.data.row(sample.rows[position]).get(column);
            training.scaling.column(column).apply(value)
        });
        let empirical = points.outer_iter().map(|corner| {
            let below = points
                .outer_iter()
                .map(|point| point.iter().zip(corner).all(|(x, most)| x <= most));
            below.zip(&sample.shares).map(|(is_below, share)| f64::from(is_below) * share).sum()
        });
        let distance: f64 =
            training.settings.get(options::CDF_DISTANCE).unwrap_or(0.6 / sample.size.sqrt());
        Ok(Self { empirical: empirical.collect(), points, distance, goal: training.goal(len, 0.3) })
    }

    /// Bandwidths from `widest` down to where the Gaussians no longer overlap along any column.
    fn halvings(&self, widest: f64) -> Vec<f64> {
        let mut gap = widest;
        for column in self.points.columns() {
            let mut values = column.to_vec();
            values.sort_by(f64::total_cmp);
            let gaps = values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0);
            gap = gaps.fold(gap, f64::min);
        }
        let all = std::iter::successors(Some(widest), |wider| Some(wider / 2.0));
        all.take(HALVINGS).take_while(|&bandwidth| bandwidth > gap / 8.0).collect()
    }

    fn band(&self, bandwidth: f64, pool: Pool<'_>) -> Result<Band> {
        let Self { points, empirical, .. } = self;
        let mut matrix = memory::zeros(points.nrows(), points.nrows())?;
        let work = 500 * points.nrows() * points.len();
        pool.for_each(matrix.outer_iter_mut().enumerate(), work, |_, (), (row, mut line)| {
            for (entry, centre) in line.iter_mut().zip(points.outer_iter()) {
                let below = |(x, centre): (&f64, &f64)| {
                    libm::erfc((centre - x) / (SQRT_2 * bandwidth)) / 2.0
                };
                *entry =
                    points.row(row).iter().zip(centre).map(below).product::<f64>() - empirical[row];
            }
            Ok(())
        })?;
        Ok(Band(matrix))
    }

    /// A point that shows `bandwidth` to be feasible, if it is.
    fn witness(&self, bandwidth: f64, pool: Pool<'_>) -> Result<Option<Array1<f64>>> {
        let needed = self.distance.recip();
        let point = self.band(bandwidth, pool)?.farthest(needed, needed, pool)?;
        pool.monitor().advance(0.6 / (BISECTIONS + 8) as f64);
        Ok(Some(point).filter(|point| point.sum() > needed))
    }

    /// The first feasible one of the falling `candidates`, widened towards the one before, and its witness.
    fn widest(&self, candidates: &[f64], pool: Pool<'_>) -> Result<Option<(f64, Array1<f64>)>> {
        for (index, &narrow) in candidates.iter().enumerate() {
            let Some(witness) = self.witness(narrow, pool)? else { continue };
            let mut best = (narrow, witness);
            let mut factor = SQRT_2;
            for _ in 0..if index > 0 { BISECTIONS } else { 0 } {
                let wider = best.0 * factor;
                best = self.witness(wider, pool)?.map_or(best, |witness| (wider, witness));
                factor = factor.sqrt();
            }
            return Ok(Some(best));
        }
        Ok(None)
    }

    /// The least σ at which one of `candidates` is feasible, with room to be rounded to four digits.
    fn least_distance(&self, candidates: &[f64], pool: Pool<'_>) -> Result<f64> {
        let mut most = 0.0;
        for &bandwidth in candidates.iter().rev() {
            most = self.band(bandwidth, pool)?.farthest(most, f64::INFINITY, pool)?.sum().max(most);
        }
        Ok(1.001 / most)
    }
}
