//! Mehrotra's interior-point method, for a small Lee–Lin–Wahba problem on which sweeps crawl.
//!
//! Where the kernel is nearly singular, most variables must travel far along directions of almost no
//! curvature. Here that takes some twenty steps. The classes meet only through their mean, so a step's
//! system `(K + D_v) Δ_v − K · mean(Δ) = r_v` comes to one inverse a class and one more system.
//!
//! The result is only a proposal. It is kept if it is better, and sweeps finish the work.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, Zip, s};

use crate::Result;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::simd::Real;
use crate::base::threads::Pool;
use crate::engine::Block;
use crate::solver::dual::Budget;
use crate::solver::joint::problem::{Joint, Loss};

const MOST_STEPS: usize = 50;

/// A step goes this share of the way to the nearest bound.
const REACH: f64 = 0.99;

/// Whether so many `iterations` of sweeps are a sign that [`improve`] will be the quicker.
pub fn is_due(dual: &Joint, budget: Budget, iterations: u64) -> bool {
    let rows = dual.classes.len() as u64;
    dual.loss == Loss::LeeLinWahba && budget.is_complete && iterations >= rows * rows
}

/// Moves `dual`, with its `scores`, to within about `violation` of its optimum.
pub fn improve<T: Real>(
    dual: &mut Joint,
    block: &Block<T>,
    scores: &mut Array2<f64>,
    violation: f64,
    pool: Pool<'_>,
) -> Result<()> {
    let (count, len) = dual.alphas.dim();
    // The many small arrays below, and those of a step's system.
    memory::expect::<f64>((count + 4) * len * (len + 30))?;
    let mut kernel = memory::zeros(len, len)?;
    kernel.indexed_iter_mut().for_each(|((i, j), value)| *value = block.row(i)[j].into());
    let bound =
        |(class, row): (usize, usize)| f64::from(dual.classes[row] != class) * dual.costs[row];
    let caps = Array2::from_shape_fn((count, len), bound);
    let scores_at = |alphas: &Array2<f64>| &*scores - (alphas - &dual.alphas).dot(&kernel);
    let gradients_at = |alphas: &Array2<f64>| {
        let scores = scores_at(alphas);
        1.0 + &scores - scores.sum_axis(Axis(0)) / count as f64
    };

    // Each variable's distances from its two bounds, and those bounds' multipliers.
    let mut slacks = [(); 2].map(|()| caps.mapv(|cap| if cap > 0.0 { cap / 2.0 } else { 1.0 }));
    let is_open = caps.mapv(|cap| f64::from(cap > 0.0));
    let first = gradients_at(&(&slacks[0] * &is_open));
    let margin = 0.1 * first.fold(1.0, |most: f64, gradient| most.max(gradient.abs()));
    let mut prices =
        [-1.0, 1.0].map(|sign| first.mapv(|g| (sign * g).max(0.0) + margin) * &is_open);
    let (mut best, mut least) = (None, worst(&dual.alphas, &caps, &gradients_at(&dual.alphas)));
    for _ in 0..MOST_STEPS {
        pool.poll()?;
        // A variable whose bound is dearer than it is far goes there.
        let mut snapped = caps.clone();
        for (at, alpha) in snapped.indexed_iter_mut() {
            let is_held = |side: usize| prices[side][at] * caps[at] > slacks[side][at];
            *alpha = if is_held(0) {
                0.0
            } else if is_held(1) {
                *alpha
            } else {
                slacks[0][at].min(*alpha)
            };
        }
        let found = worst(&snapped, &caps, &gradients_at(&snapped));
        if found < least {
            (best, least) = (Some(snapped), found);
        }
        let barrier = &prices[0] / &slacks[0] + &prices[1] / &slacks[1];
        if least <= violation || barrier.iter().any(|term| !term.is_finite()) {
            break;
        }
        let Some(system) = NewtonSystem::new(&kernel, &barrier, &caps, 4.0 * T::EPSILON)? else {
            break;
        };
        let gradients = gradients_at(&(&slacks[0] * &is_open));
        // The step towards these products of slack and price, and the most of it that keeps all positive.
        let step = |aims: [Array2<f64>; 2]| {
            let pulls = [0, 1].map(|side| &aims[side] / &slacks[side] * &is_open);
            let rise = system.solve(&gradients + &pulls[0] - &pulls[1]);
            let moves = [rise.clone(), -rise];
            let changes = [0, 1]
                .map(|side| &pulls[side] - &prices[side] * (1.0 + &moves[side] / &slacks[side]));
            let all = moves.iter().zip(&slacks).chain(changes.iter().zip(&prices));
            let falls = all.flat_map(|(changes, values)| changes.iter().zip(values));
            let steepest = falls.fold(0.0, |most: f64, (change, value)| most.max(-change / value));
            (moves, changes, steepest.recip())
        };
        let (moves, changes, room) = step([(); 2].map(|()| Array2::zeros((count, len))));
        let gap = |t: f64| {
            let of = |side: usize| {
                (t * &moves[side] + &slacks[side]) * (t * &changes[side] + &prices[side])
            };
            of(0).sum() + of(1).sum()
        };
        let aim = gap(0.0) * (gap(room.min(1.0)) / gap(0.0)).powi(3) / (2.0 * is_open.sum());
        let (moves, changes, room) = step([0, 1].map(|side| aim - &moves[side] * &changes[side]));
        for (values, changes) in
            slacks.iter_mut().chain(&mut prices).zip(moves.iter().chain(&changes))
        {
            values.scaled_add((REACH * room).min(1.0), changes);
        }
    }
    if let Some(alphas) = best {
        // The objective is quadratic, so its gain is the step times the mean of the two gradients.
        let gain =
            ((gradients_at(&alphas) + gradients_at(&dual.alphas)) * (&alphas - &dual.alphas)).sum();
        if gain > 0.0 {
            let moved = scores_at(&alphas);
            scores.assign(&moved);
            dual.alphas.assign(&alphas);
        }
    }
    Ok(())
}

/// The violation of `alphas`, which is infinite if they are not numbers.
fn worst(alphas: &Array2<f64>, caps: &Array2<f64>, gradients: &Array2<f64>) -> f64 {
    Zip::from(alphas).and(caps).and(gradients).fold(0.0, |worst: f64, &alpha, &cap, &gradient| {
        let can_follow = if gradient > 0.0 { alpha < cap } else { alpha > 0.0 };
        if gradient.is_nan() {
            f64::INFINITY
        } else {
            worst.max(f64::from(can_follow) * gradient.abs())
        }
    })
}

struct NewtonSystem<'a> {
    kernel: &'a Array2<f64>,
    /// For each class, the rows in which it has a variable, and `(K + D_v)⁻¹` among them.
    inverses: Vec<(Vec<usize>, Array2<f64>)>,
    /// The system for the mean of the classes' steps.
    coupling: nalgebra::LU<f64, nalgebra::Dyn, nalgebra::Dyn>,
}

impl<'a> NewtonSystem<'a> {
    /// There is none unless the `kernel` is positive semi-definite within this `rounding`.
    fn new(
        kernel: &'a Array2<f64>,
        barrier: &Array2<f64>,
        caps: &Array2<f64>,
        rounding: f64,
    ) -> Result<Option<Self>> {
        let ((count, len), mut inverses) = (caps.dim(), Vec::new());
        let (mut mean, ridge) = (memory::zeros::<f64>(len, len)?, rounding * (len as f64).sqrt());
        for (caps, barrier) in caps.outer_iter().zip(barrier.outer_iter()) {
            let rows = Vec::from_iter((0..len).filter(|&row| caps[row] > 0.0));
            let mut matrix = memory::zeros(rows.len(), rows.len())?;
            for (at, (mut line, &row)) in matrix.outer_iter_mut().zip(&rows).enumerate() {
                line.iter_mut().zip(&rows).for_each(|(to, &column)| *to = kernel[(row, column)]);
                line[at] += ridge * line[at] + barrier[row];
            }
            if invert_factor(matrix.view_mut()).is_none() {
                return Ok(None);
            }
            let inverse = gram_of_triangle(matrix.view())?;
            for (line, &row) in inverse.outer_iter().zip(&rows) {
                line.iter().zip(&rows).for_each(|(value, &column)| mean[(row, column)] += value);
            }
            inverses.push((rows, inverse));
        }
        let product = mean.dot(kernel);
        let entry = |i, j| f64::from(i == j) - product[(i, j)] / count as f64;
        Ok(Some(Self { kernel, inverses, coupling: DMatrix::from_fn(len, len, entry).lu() }))
    }

    fn solve(&self, sides: Array2<f64>) -> Array2<f64> {
        let each_class = |sides: ArrayView2<'_, f64>| {
            let mut steps = Array2::zeros(sides.dim());
            for (class, (rows, inverse)) in self.inverses.iter().enumerate() {
                let own =
                    inverse.dot(&Array1::from_iter(rows.iter().map(|&row| sides[(class, row)])));
                rows.iter().zip(own).for_each(|(&row, step)| steps[(class, row)] = step);
            }
            steps
        };
        let mean = each_class(sides.view()).sum_axis(Axis(0)) / sides.nrows() as f64;
        let mut mean = DVector::from_vec(mean.to_vec());
        self.coupling.solve_mut(&mut mean);
        each_class((sides + self.kernel.dot(&ndarray::aview1(mean.as_slice()))).view())
    }
}

/// `Tᵀ T` for a lower `triangle` T, in strips that skip its zeros and half of the symmetric result.
fn gram_of_triangle(triangle: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    let (len, mut gram) = (triangle.nrows(), memory::zeros(triangle.nrows(), triangle.nrows())?);
    for Range { start, end } in pieces(0..len, 32) {
        let (own, earlier) =
            (triangle.slice(s![start.., start..end]), triangle.slice(s![start.., ..end]));
        let strip = own.t().dot(&earlier);
        gram.slice_mut(s![..end, start..end]).assign(&strip.t());
        gram.slice_mut(s![start..end, ..end]).assign(&strip);
    }
    Ok(gram)
}

/// Replaces a positive definite `matrix` with `L⁻¹`, where it is `L Lᵀ`. Halving it makes nearly all of the
/// work matrix products.
fn invert_factor(mut matrix: ArrayViewMut2<'_, f64>) -> Option<()> {
    /// Up to this size, a product costs more to set up than to do.
    const SMALL: usize = 12;
    let (len, half) = (matrix.nrows(), matrix.nrows() / 2);
    if len <= SMALL {
        let factor = DMatrix::from_fn(len, len, |i, j| matrix[(i, j)]).cholesky()?;
        let inverse = factor.l_dirty().solve_lower_triangular(&DMatrix::identity(len, len))?;
        matrix.indexed_iter_mut().for_each(|(at, value)| *value = inverse[at]);
        return Some(());
    }
    let (mut first, mut above, mut below, mut second) = matrix.multi_slice_mut((
        s![..half, ..half],
        s![..half, half..],
        s![half.., ..half],
        s![half.., half..],
    ));
    invert_factor(first.view_mut())?;
    let corner = below.dot(&first.t());
    ndarray::linalg::general_mat_mul(-1.0, &corner, &corner.t(), 1.0, &mut second);
    invert_factor(second.view_mut())?;
    ndarray::linalg::general_mat_mul(-1.0, &second, &corner.dot(&first), 0.0, &mut below);
    above.fill(0.0);
    Some(())
}
