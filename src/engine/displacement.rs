//! What moving the rows does to a score.
//!
//! An engine may round each row x to a nearby point x̂, and give the kernel's values among those. Let
//! `f = Σ β_j k(x_j, ·)`, and let f̂ be the same sum over the x̂_j. Then a score errs in two ways.
//!
//! - `f̂(x̂) − f̂(x)` is at most f̂'s norm times the distance from x to x̂ in feature space. That is a
//!   worst case.
//! - `f̂(x) − f(x)` has a term for each coordinate of each x_j. Those rows are rounded up or down at random,
//!   with no bias and each in its own way even if they are equal. So the terms are independent, and
//!   Hoeffding's inequality bounds their sum. This is the only bound in Mercer that is statistical.

use crate::Result;
use crate::base::memory;
use crate::base::ranks::Ranks;

/// A sum of independent terms passes this many times the root sum of their squared ranges with a chance
/// under `2 exp(−2 · 3.5²)`, which is 5e-11. Each range is itself a worst case.
const SAFETY: f64 = 3.5;

/// How one row was moved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Displacement {
    /// At least its norm in feature space, before and after.
    pub magnitude: f64,
    /// At least the distance that it moved there.
    pub distance: f64,
    /// For its value with a row of magnitude 1: the root sum of the squared ranges over which its
    /// coordinates' roundings move that, to first order.
    pub range: f64,
    /// And the most that the higher orders add.
    pub remainder: f64,
}

/// The bound on what displacement does to some functions, at any row.
#[derive(Clone, Copy, Debug)]
pub struct DisplacedSum {
    /// At least the norm of each f̂.
    norm: f64,
    /// The bound on `f̂ − f` at a row of magnitude 1.
    of_terms: f64,
}

impl DisplacedSum {
    /// For so many `functions`, given each term as its function, its coefficient and its row. At least one
    /// of f and f̂ has at most this `norm`. The other `ranks` have more terms.
    pub fn new(
        functions: usize,
        terms: impl Iterator<Item = (usize, f64, Displacement)>,
        norm: f64,
        ranks: Ranks,
    ) -> Result<Self> {
        let mut sums = memory::filled([0.0; 3], functions)?;
        for (function, coefficient, row) in terms.filter(|term| term.1 != 0.0) {
            let [squares, remainder, distance] = &mut sums[function];
            *squares += (coefficient * row.range).powi(2);
            *remainder += coefficient.abs() * row.remainder;
            *distance += coefficient.abs() * row.distance;
        }
        ranks.add_up(sums.as_flattened_mut());
        let most = |of: fn(&[f64; 3]) -> f64| sums.iter().map(of).fold(0.0, f64::max);
        Ok(Self {
            norm: norm + most(|sum| sum[2]),
            of_terms: most(|sum| SAFETY * sum[0].sqrt() + sum[1]),
        })
    }

    /// The bound at a `row`.
    pub fn at(self, row: Displacement) -> f64 {
        let bound = self.norm * row.distance + self.of_terms * row.magnitude;
        if bound.is_nan() { f64::INFINITY } else { bound }
    }
}
