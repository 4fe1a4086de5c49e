//! Solvers for a linear kernel, whose cost is linear in the data.
//!
//! They keep the change in each function as weights, so a row's score is one product. There are two:
//! [`coordinates`] makes many cheap steps, and [`newton`] a few dear ones that no scaling of the columns
//! can slow down. They only propose a point. The driver then scores it exactly, calls them again on what is
//! left, and certifies it as any other. Where few rows have many columns and C is large, neither repays its
//! cost, and they leave the point to the kernel's own solver.

pub mod coordinates;
mod mixing;
pub mod newton;
pub mod replica;

use std::sync::Arc;

use crate::Result;
use crate::base::memory;
use crate::base::threads::Work;
use crate::engine::{CompactRows, LinearPolicy, RowSpan};
use crate::solver::descent::{Descent, Save};

/// One call of a linear solver.
pub struct Linear<'a, 'b, D> {
    pub rows: &'a Arc<CompactRows>,
    /// The problem's rows among those.
    pub spans: &'a [RowSpan],
    /// The violation at the start, and that at which to stop.
    pub violation: f64,
    pub target: f64,
    pub descent: &'a mut Descent<'b>,
    pub save: Save<'a, D>,
}

/// What the rows of all ranks are like.
pub struct Census {
    pub rows: usize,
    /// The work of one pass over them, and of their `XᵀX`.
    pub pass: Work,
    pub squares: Work,
    /// Their mean and their largest squared norm.
    pub mean_square: f64,
    pub largest_square: f64,
}

impl<D> Linear<'_, '_, D> {
    pub fn census(&self) -> Census {
        let ([mut pass, mut squares], mut sum, mut largest) = ([0; 2], 0.0, 0.0);
        for &span in self.spans {
            let costs = self.rows.costs(span);
            (pass, squares) = (pass + costs[0], costs[1].saturating_add(squares));
            sum += f64::from(span.square);
            largest = f64::max(largest, span.square.into());
        }
        let ranks = self.descent.goal.ranks;
        let [rows, pass, squares] = [self.spans.len(), pass, squares].map(|own| ranks.count(own));
        let (mean_square, largest_square) = (ranks.sum(sum) / rows as f64, ranks.max(largest));
        Census { rows, pass, squares, mean_square, largest_square }
    }

    /// The passes that coordinate descent and the kernel's own solver are each expected to take, on rows
    /// with this `census` whose coefficients are at most `cost`.
    pub fn expected_passes(&self, census: &Census, cost: f64) -> [usize; 2] {
        let LinearPolicy { passes, kernel_passes, .. } = self.descent.policy.linear;
        // Coordinate descent slows down as the losses outweigh the norm.
        let of_descent = passes[0] + passes[1] * cost * census.mean_square;
        [of_descent as usize, (kernel_passes[0] + kernel_passes[1] * census.rows as f64) as usize]
    }

    /// Weights of 0 for so many `outputs`, one after another.
    pub fn zero_weights(&self, outputs: usize) -> Result<Vec<f64>> {
        memory::filled(0.0, outputs.saturating_mul(self.rows.width))
    }
}
