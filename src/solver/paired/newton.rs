//! Newton steps on the free variables of a working set.
//!
//! With a large C and a kernel of low numerical rank, variables must travel far along directions of
//! almost no curvature, which takes pairwise steps a very long time. Newton's direction goes there at
//! once. When a variable meets its bound on the way it is held there, and the rest go on.
//!
//! The inverse only proposes directions. Each step's length comes from the kernel's own values, so
//! the objective rises however inexact the inverse is.

use crate::base::simd::Real;
use crate::engine::Block;
use crate::solver::paired::variable::Variable;

/// With more free variables than this, the steps would take too long to go without a progress report.
const MOST_FREE: usize = 400;

/// Counting the free variables takes as long as a pairwise step, so it is done once in this many.
pub const PERIOD: u64 = 64;

/// Whether `steps` pairwise steps among `variables` have cost about as much as [`step`] would.
pub fn is_due(variables: &[Variable], steps: u64) -> bool {
    let free = variables.iter().filter(|variable| variable.is_free()).count();
    let cost = free.pow(3) as f64 / (4 * (variables.len() + 100)) as f64;
    (3..=MOST_FREE).contains(&free) && steps as f64 >= cost + (6 * free) as f64
}

/// Moves the free `variables` towards their optimum, and keeps all `gradients` up to date. The second
/// group starts at `split`.
#[inline(always)]
pub fn step<T: Real>(
    block: &Block<T>,
    variables: &mut [Variable],
    gradients: &mut [T],
    split: usize,
) {
    let free: Vec<usize> = (0..variables.len()).filter(|&t| variables[t].is_free()).collect();
    let (len, middle) = (free.len(), free.partition_point(|&t| t < split));
    let rows = free.iter().map(|&t| block.row(t));
    let values = rows.flat_map(|row| free.iter().map(|&t| row[t].into())).collect();
    let kernel = FreeBlock { values, len };
    let Some(mut inverse) = kernel.negated_inverse((10.0 * T::EPSILON).max(1e-10)) else {
        return;
    };
    let groups = [0..middle, middle..len];
    for group in &groups {
        let ones: Vec<f64> = (0..len).map(|at| f64::from(group.contains(&at))).collect();
        let column = inverse.times(&ones);
        inverse.eliminate(&column, dot(&column, &ones));
    }

    let before: Vec<f64> = free.iter().map(|&t| variables[t].value).collect();
    let mut downhill: Vec<f64> = free.iter().map(|&t| -gradients[t].into()).collect();
    loop {
        // Rounding must neither move a variable that is held nor change a group's sum.
        let mut direction = inverse.times(&downhill);
        for group in groups.clone() {
            let moves = |at: &usize| variables[free[*at]].is_free();
            let sum: f64 = group.clone().filter(moves).map(|at| direction[at]).sum();
            let mean = sum / group.clone().filter(moves).count() as f64;
            group
                .for_each(|at| direction[at] = if moves(&at) { direction[at] - mean } else { 0.0 });
        }
        let response = kernel.times(&direction);
        let (slope, curvature) = (-dot(&downhill, &direction), dot(&response, &direction));
        let (mut length, mut blocker) = (slope / curvature.max(0.0), None);
        for (at, (&t, &pace)) in free.iter().zip(&direction).enumerate() {
            let bound = if pace > 0.0 { variables[t].upper } else { variables[t].lower };
            if pace != 0.0 && (bound - variables[t].value) / pace < length {
                (length, blocker) = ((bound - variables[t].value) / pace, Some((at, bound)));
            }
        }
        if !(slope > 0.0 && length.is_finite()) {
            break;
        }
        for ((&t, pace), (downhill, response)) in
            free.iter().zip(&direction).zip(downhill.iter_mut().zip(response))
        {
            let Variable { value, lower, upper, .. } = &mut variables[t];
            *value = (*value + length * pace).clamp(*lower, *upper);
            *downhill += length * response;
        }
        let Some((at, bound)) = blocker else { break };
        variables[free[at]].value = bound;
        let column = inverse.row(at).to_vec();
        inverse.eliminate(&column, column[at]);
    }

    // The changes are large and nearly cancel, so they are summed in `f64`.
    let mut changes = vec![0.0; variables.len()];
    for (&t, before) in free.iter().zip(before) {
        let amount = variables[t].value - before;
        changes
            .iter_mut()
            .zip(block.row(t))
            .for_each(|(sum, &value)| *sum += amount * value.into());
    }
    gradients
        .iter_mut()
        .zip(changes)
        .for_each(|(own, change)| *own = T::of((*own).into() - change));
}

/// A symmetric matrix over the free variables. Its inverse must take one constraint after another, which
/// no library's factorisation offers.
struct FreeBlock {
    values: Vec<f64>,
    len: usize,
}

impl FreeBlock {
    #[inline(always)]
    fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.len..][..self.len]
    }

    #[inline(always)]
    fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.len];
        for (row, &factor) in self.values.chunks_exact(self.len).zip(vector) {
            product.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
        }
        product
    }

    /// Subtracts `column · columnᵀ / pivot`. In an inverse, that imposes a linear constraint.
    #[inline(always)]
    fn eliminate(&mut self, column: &[f64], pivot: f64) {
        for (row, own) in
            self.values.chunks_exact_mut(self.len).zip(column).filter(|_| pivot != 0.0)
        {
            let factor = own / pivot;
            row.iter_mut().zip(column).for_each(|(value, other)| *value -= factor * other);
        }
    }

    /// Minus the inverse, after the diagonal has grown by the share `ridge`, by Beaton's sweep operator.
    /// There is none unless that matrix is positive definite.
    #[inline(always)]
    fn negated_inverse(&self, ridge: f64) -> Option<Self> {
        let (len, mut swept) = (self.len, Self { values: self.values.clone(), len: self.len });
        swept.values.iter_mut().step_by(len + 1).for_each(|value| *value *= 1.0 + ridge);
        for at in 0..len {
            let column = swept.row(at).to_vec();
            let pivot = Some(column[at]).filter(|&pivot| pivot > 0.0)?;
            swept.eliminate(&column, pivot);
            for (other, value) in column.iter().enumerate() {
                let value = if other == at { -1.0 } else { *value } / pivot;
                (swept.values[at * len + other], swept.values[other * len + at]) = (value, value);
            }
        }
        Some(swept)
    }
}

#[inline(always)]
fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}
