//! The weights that some rows of a file carry, as SVMlight's `cost:2` and ARFF's `{2}` do.

use crate::Result;
use crate::base::memory;
use crate::base::ranks::Ranks;
use crate::files::input::quoted;
use crate::files::number;

/// A weight for each row up to the last that had one.
#[derive(Default)]
pub struct RowWeights(Vec<f64>);

impl RowWeights {
    /// Gives `row`, which follows all earlier ones, this `weight`.
    pub fn set(&mut self, row: usize, weight: f64) -> Result<()> {
        self.extend_to(row)?;
        memory::push(&mut self.0, weight)
    }

    /// The weights of so many `rows`, unless none had one on any of the `ranks`. Rows without one have 1.
    pub fn finish(mut self, rows: usize, ranks: Ranks) -> Result<Option<Vec<f64>>> {
        if ranks.all(self.0.is_empty()) {
            return Ok(None);
        }
        self.extend_to(rows).map(|()| Some(self.0))
    }

    fn extend_to(&mut self, rows: usize) -> Result<()> {
        let more = rows - self.0.len();
        memory::reserve(&mut self.0, more).map(|()| self.0.resize(rows, 1.0))
    }
}

/// The weight that `token` is, or else why not.
pub fn parse_weight(token: &[u8]) -> Result<f64, String> {
    let weight = number::whole(token).filter(|&weight| weight.is_finite() && weight >= 0.0);
    weight.ok_or_else(|| format!("{} is not a weight: a finite number, 0 or more", quoted(token)))
}

/// Multiplies `weights` by `more`, row by row. Either may be absent.
pub fn multiply_weights(weights: &mut Option<Vec<f64>>, more: Option<Vec<f64>>) {
    match (weights, more) {
        (Some(weights), Some(more)) => weights.iter_mut().zip(more).for_each(|(to, by)| *to *= by),
        (weights @ None, more) => *weights = more,
        (Some(_), None) => {}
    }
}
