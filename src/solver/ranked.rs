//! What a dual problem tells a device that finds its violators.

use ndarray::ArrayView1;

use crate::engine::RankingRule;

pub trait Ranked {
    fn ranking(&self) -> RankingRule;

    /// Writes the pulls of a `row` that has these `scores`, as its ranking has them. They start as −∞.
    fn write_pulls(&self, row: usize, scores: ArrayView1<'_, f64>, pulls: &mut [f64]);

    /// Whether `row` can move without leaving a bound.
    fn has_free_variable(&self, row: usize) -> bool;

    /// How many members of a working set one row becomes.
    fn members_per_row(&self) -> usize;
}
