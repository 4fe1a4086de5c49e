//! A state before some rounds, and what follows from their total change.
//!
//! The change Δw in feature space has `‖Δw‖² = Σ Δβ_i Δf_i`, and adds `Σ Δβ_i (f_i + f_i')` to ‖w‖². Both
//! need the scores of only those rows that moved, and err in proportion to how far they did.

use ndarray::Array2;

use crate::Result;
use crate::base::memory;
use crate::base::ranks::Ranks;
use crate::engine::{Combination, Engine, Rung};
use crate::solver::dual::{Dual, Estimate, State};

pub struct Snapshot {
    coefficients: Array2<f64>,
    pub scores: Array2<f64>,
    pub bounds: Vec<f64>,
    norm_squared: Option<Estimate>,
}

impl Snapshot {
    pub fn of<D: Dual>(state: &State<D>) -> Result<Self> {
        Ok(Self {
            coefficients: state.dual.coefficients()?,
            scores: memory::copied_matrix(state.scores.view())?,
            bounds: memory::copied(&state.bounds)?,
            norm_squared: state.norm_squared,
        })
    }

    pub fn zeros(rows: usize, outputs: usize) -> Result<Self> {
        Ok(Self {
            coefficients: memory::zeros(rows, outputs)?,
            scores: memory::zeros(outputs, rows)?,
            bounds: memory::filled(0.0, rows)?,
            norm_squared: None,
        })
    }

    /// What takes this point to that of `dual`.
    pub fn change(&self, dual: &impl Dual) -> Result<Combination> {
        Combination::non_zero((dual.coefficients()? - &self.coefficients).view(), |row| row)
    }

    /// Completes the bounds of `state`, to which `engine` has brought this one, and follows its ‖w‖². They
    /// are about these `rows` of the engine's.
    pub fn settle<D: Dual>(
        self,
        state: &mut State<D>,
        engine: &dyn Engine,
        rows: &[usize],
    ) -> Result<()> {
        let (change, ranks) = (self.change(&state.dual)?, state.dual.ranks());
        if engine.policy().rung == Rung::Dithered {
            let mut squares = memory::filled(0.0, change.amounts.ncols())?;
            for ((at, output), amount) in change.amounts.indexed_iter() {
                let row = change.rows[at];
                squares[output] += amount
                    * (state.scores[(output, row)] - self.scores[(output, row)])
                    + amount.abs() * (state.bounds[row] - self.bounds[row]);
            }
            ranks.add_up(&mut squares);
            let norm =
                squares.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0).sqrt();
            engine.bound_displacement(&change.renumbered(rows)?, norm, rows, &mut state.bounds)?;
        }
        // A GPU steers even where its bounds outgrow the tolerance. They then blur the loss of the rows at their
        // bounds, which a followed norm would keep the certificate from scoring again.
        let is_followed = change.amounts.ncols() == 1 && engine.policy().rung != Rung::Gpu;
        state.norm_squared = is_followed.then(|| {
            let coefficients = self.coefficients.iter().copied().enumerate();
            let known = weighted_sum(ranks, coefficients.filter(|term| term.1 != 0.0), |row| {
                (self.scores[(0, row)], self.bounds[row])
            });
            let known = self.norm_squared.filter(|norm| norm.error < known.error).unwrap_or(known);
            let more =
                weighted_sum(ranks, change.rows.iter().copied().zip(change.amounts), |row| {
                    (
                        self.scores[(0, row)] + state.scores[(0, row)],
                        self.bounds[row] + state.bounds[row],
                    )
                });
            let rounding = f64::EPSILON * known.value.abs();
            Estimate { value: known.value + more.value, error: known.error + more.error + rounding }
        });
        Ok(())
    }
}

/// The sum over some rows of their weights times their numbers, each of which comes with its bound.
fn weighted_sum(
    ranks: Ranks,
    weights: impl Iterator<Item = (usize, f64)>,
    number: impl Fn(usize) -> (f64, f64),
) -> Estimate {
    let (mut value, mut error) = (0.0f64, 0.0);
    for (row, weight) in weights {
        let (number, bound) = number(row);
        value += weight * number;
        error +=
            weight.abs() * bound + f64::EPSILON * (2.0 * (weight * number).abs() + value.abs());
    }
    let rounding = (ranks.size() - 1) as f64 * f64::EPSILON * value.abs();
    let [value, error] = ranks.sums([value, error + rounding]);
    Estimate { value, error }
}
