//! Two dense problems over a band: the points `y ≥ 0` for which `−1 ≤ Ay ≤ 1`.
//!
//! One is the largest `Σy`, and the other the least `yᵀQy` at a given `Σy`. Both are solved by
//! Mehrotra's interior-point method. Its points never leave the band, and its multipliers bound the
//! optimum from the other side, so it can stop as soon as a question is decided.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip, concatenate, s};

use crate::Result;
use crate::base::threads::Pool;
use crate::solver::dense::{Cholesky, Symmetric};
use crate::solver::{Goal, Objectives, Outcome, Stop};

/// The method needs a few dozen steps, unless rounding stalls it.
const MOST_STEPS: u64 = 100;

/// The share of the way to the nearest edge that a step may go.
const CAUTION: f64 = 0.99;

/// The square matrix A.
pub struct Band(pub Array2<f64>);

/// A point strictly inside the band, with a multiplier for each constraint.
struct Interior<'a> {
    band: &'a Band,
    /// Q, which also holds `Σy` fixed. Without it, `Σy` is maximised.
    quadratic: Option<ArrayView2<'a, f64>>,
    point: Array1<f64>,
    /// For `Ay ≤ 1`, then `−Ay ≤ 1`, and then `−y ≤ 0`.
    slacks: Array1<f64>,
    multipliers: Array1<f64>,
}

/// A direction for each part of an [`Interior`].
struct Direction {
    point: Array1<f64>,
    slacks: Array1<f64>,
    multipliers: Array1<f64>,
}

impl Band {
    /// A point strictly inside whose sum is as large as can be. It settles for any sum above `enough`,
    /// and gives up once the sum is sure to stay below `useless`.
    pub fn farthest(&self, useless: f64, enough: f64, pool: Pool<'_>) -> Result<Array1<f64>> {
        let widest = self.0.sum_axis(Axis(1)).fold(1.0, |widest, sum| sum.abs().max(widest));
        let mut interior =
            Interior::new(self, None, Array1::from_elem(self.0.ncols(), 0.5 / widest));
        for _ in 0..MOST_STEPS {
            let (sum, (pulls, price)) = (interior.point.sum(), interior.pulls());
            let most = price / least(&pulls).max(0.0);
            if sum > enough || most < useless.max(sum * (1.0 + 1e-4)) || !interior.step(pool)? {
                break;
            }
        }
        Ok(interior.point)
    }

    /// Minimises `yᵀQy` among the points with the sum of `start`, which is strictly inside. The goal's
    /// tolerance is on the gap between the objectives, as a share of the primal.
    pub fn minimise(
        &self,
        quadratic: ArrayView2<'_, f64>,
        start: Array1<f64>,
        goal: Goal,
        pool: Pool<'_>,
    ) -> Result<(Array1<f64>, Objectives, Outcome)> {
        let (total, mut iterations) = (start.sum(), 0);
        let mut interior = Interior::new(self, Some(quadratic), start);
        let mut dual = f64::NEG_INFINITY;
        loop {
            let (gradient, (pulls, price)) = (interior.gradient(), interior.pulls());
            let primal = gradient.dot(&interior.point);
            dual = dual.max(2.0 * (total * least(&(gradient + pulls)) - price) - primal);
            let violation = (1.0 - dual / primal).max(0.0);
            pool.monitor().record(0, violation);
            let stop = match () {
                () if violation <= goal.tolerance => None,
                () if goal.is_late(pool) => Some(Stop::Seconds),
                () if iterations >= goal.max_iterations => Some(Stop::Iterations),
                () if iterations >= MOST_STEPS || !interior.step(pool)? => Some(Stop::Rounding),
                () => {
                    iterations += 1;
                    pool.monitor().advance(goal.share * 0.1 * 0.9f64.powi(iterations as i32));
                    continue;
                }
            };
            let objectives = Objectives { primal, dual, norm_squared: primal };
            return Ok((interior.point, objectives, Outcome { violation, iterations, stop }));
        }
    }

    /// The left sides of the constraints at `point`.
    fn sides(&self, point: ArrayView1<'_, f64>) -> Array1<f64> {
        let product = self.0.dot(&point);
        concatenate![Axis(0), product, -&product, -&point]
    }

    /// `Aᵀ · weights`
    fn combine(&self, weights: &Array1<f64>) -> Array1<f64> {
        let mut sum = Array1::zeros(self.0.ncols());
        self.0.outer_iter().zip(weights).for_each(|(row, &weight)| sum.scaled_add(weight, &row));
        sum
    }
}

/// The parts of a vector that has an entry for each constraint.
fn thirds(all: &Array1<f64>) -> [ArrayView1<'_, f64>; 3] {
    let len = all.len() / 3;
    [0, len, 2 * len].map(|start| all.slice(s![start..start + len]))
}

fn least(values: &Array1<f64>) -> f64 {
    values.fold(f64::INFINITY, |least, &value| least.min(value))
}

/// How far `values` can go along `direction` before one is 0.
fn room(values: &Array1<f64>, direction: &Array1<f64>) -> f64 {
    let limits = values.iter().zip(direction).filter(|(_, change)| **change < 0.0);
    limits.map(|(value, change)| -value / change).fold(f64::INFINITY, f64::min)
}

impl<'a> Interior<'a> {
    fn new(band: &'a Band, quadratic: Option<ArrayView2<'a, f64>>, point: Array1<f64>) -> Self {
        let mut slacks = -band.sides(point.view());
        slacks.slice_mut(s![..2 * point.len()]).mapv_inplace(|slack| slack + 1.0);
        let mut interior = Self { band, quadratic, point, slacks, multipliers: Array1::zeros(0) };
        let size = interior.gradient().dot(&interior.point).abs() / interior.point.len() as f64;
        interior.multipliers = size / &interior.slacks;
        interior
    }

    /// That of `½ yᵀQy`, or of `−Σy`.
    fn gradient(&self) -> Array1<f64> {
        let linear = || Array1::from_elem(self.point.len(), -1.0);
        self.quadratic.map_or_else(linear, |quadratic| quadratic.dot(&self.point))
    }

    /// `Aᵀλ` and `‖λ‖₁` for the band's multipliers λ. Throughout the band, `(Aᵀλ) · y ≤ ‖λ‖₁`.
    fn pulls(&self) -> (Array1<f64>, f64) {
        let [upper, lower, _] = thirds(&self.multipliers);
        let net = &upper - &lower;
        (self.band.combine(&net), net.abs().sum())
    }

    /// Takes one step, unless rounding forbids it.
    fn step(&mut self, pool: Pool<'_>) -> Result<bool> {
        let Some(factor) = self.newton_matrix(pool)?.factor(0.0, pool)? else { return Ok(false) };
        let guess = self.direction(&factor, Array1::zeros(self.slacks.len()), pool)?;
        let [forth, back] = self.lengths(&guess, 1.0);
        let gap = self.slacks.dot(&self.multipliers);
        let reached = (&self.slacks + forth * &guess.slacks)
            .dot(&(&self.multipliers + back * &guess.multipliers));
        let aim = (reached / gap).powi(3).min(1.0) * gap / self.slacks.len() as f64;
        let direction = self.direction(&factor, aim - guess.slacks * guess.multipliers, pool)?;
        if !(direction.point.sum() + direction.multipliers.sum()).is_finite() {
            return Ok(false);
        }
        let [forth, back] = self.lengths(&direction, CAUTION);
        self.point.scaled_add(forth, &direction.point);
        self.slacks.scaled_add(forth, &direction.slacks);
        self.multipliers.scaled_add(back, &direction.multipliers);
        pool.monitor().record(1, gap / self.gradient().dot(&self.point).abs());
        Ok(true)
    }

    fn newton_matrix(&self, pool: Pool<'_>) -> Result<Symmetric> {
        let stiffness = &self.multipliers / &self.slacks;
        let [upper, lower, positive] = thirds(&stiffness);
        let mut matrix = Symmetric::zeros(self.point.len())?;
        matrix.add_squares(
            (&self.band.0 * &(&upper + &lower).sqrt().insert_axis(Axis(1))).view(),
            pool,
        )?;
        self.quadratic.into_iter().for_each(|quadratic| matrix.add(quadratic));
        // The matrix is singular at the optimum but for rounding, which this outweighs.
        matrix.diagonal().zip(positive).for_each(|(entry, own)| *entry += own + 1e-13 * *entry);
        Ok(matrix)
    }

    /// Newton's direction to where each slack times its multiplier is as in `aims`.
    fn direction(&self, factor: &Cholesky, aims: Array1<f64>, pool: Pool<'_>) -> Result<Direction> {
        let targets = aims / &self.slacks;
        let [upper, lower, positive] = thirds(&targets);
        let mut columns = Array2::ones((self.point.len(), 2));
        columns
            .column_mut(0)
            .assign(&(&positive - self.gradient() - self.band.combine(&(&upper - &lower))));
        factor.forward(&mut columns, pool)?;
        factor.backward(&mut columns, pool)?;
        let (mut point, level) = (columns.column(0).to_owned(), columns.column(1));
        if self.quadratic.is_some() {
            point -= &(&level * (point.sum() / level.sum()));
        }
        let slacks = -self.band.sides(point.view());
        let multipliers =
            Zip::from(&targets).and(&self.multipliers).and(&self.slacks).and(&slacks).map_collect(
                |target, multiplier, slack, change| target - multiplier * (1.0 + change / slack),
            );
        Ok(Direction { point, slacks, multipliers })
    }

    /// How far the point and the multipliers go along `direction`. A quadratic ties them together.
    fn lengths(&self, direction: &Direction, caution: f64) -> [f64; 2] {
        let [forth, back] = [
            room(&self.slacks, &direction.slacks),
            room(&self.multipliers, &direction.multipliers),
        ]
        .map(|room| (caution * room).min(1.0));
        if self.quadratic.is_some() { [forth.min(back); 2] } else { [forth, back] }
    }
}
