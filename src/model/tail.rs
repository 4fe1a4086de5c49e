//! The logarithm of a mixture of Gaussians, even so far out that the mixture itself underflows.

use crate::data::Row;
use crate::model::parts::Parts;

/// A sum below this may have lost terms to underflow.
const FAINT: f64 = 1e-280;

impl Parts {
    /// The logarithm of a density model's function at `row`, where the tiles found it to be `sum`.
    pub(super) fn log_mixture(&self, sum: f64, row: Row<'_>) -> f64 {
        if sum >= FAINT {
            return sum.ln();
        }
        let gamma = self.kernel.as_builtin().and_then(|(_, given)| given.gamma).unwrap_or_default();
        let square = |column: usize, difference: f64| {
            (difference * self.scaling.column(column).factor).powi(2)
        };
        let (mut unseen, columns) = (0.0, self.shape.columns);
        row.for_each(|column, value| {
            unseen += if column < columns { 0.0 } else { square(column, value) }
        });
        let terms = self.expansion.coefficients.iter().enumerate().map(|(vector, weight)| {
            let centre = self.expansion.vectors.row(vector);
            let squares =
                (0..columns).map(|column| square(column, row.get(column) - centre.get(column)));
            weight.ln() - gamma * (unseen + squares.sum::<f64>())
        });
        let largest = terms.clone().fold(f64::NEG_INFINITY, f64::max);
        largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
    }
}
