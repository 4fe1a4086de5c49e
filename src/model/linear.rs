//! A linear model as weights, so that predicting costs one pass over a row's non-zeros.

use ndarray::Array2;

use crate::Result;
use crate::base::memory;
use crate::data::Row;
use crate::data::scaling::Scaling;
use crate::data::statistics::Slots;
use crate::model::Parts;

/// `f(x) = weights · x + intercepts`, for unscaled rows.
pub struct Weights {
    slots: Slots,
    /// Slots × functions.
    weights: Vec<f64>,
    intercepts: Vec<f64>,
}

impl Weights {
    /// Whether weights would take about as little memory as the support vectors do.
    pub fn are_compact(parts: &Parts) -> bool {
        let (expansion, vectors) = (&parts.expansion, &parts.expansion.vectors);
        let size = vectors.columns().min(vectors.entries()).saturating_mul(expansion.offsets.len());
        size <= (4 * (vectors.entries() + expansion.coefficients.len())).max(1 << 22)
    }

    /// Whether weights on unscaled rows keep enough digits: no scaled column is far from 0 for its spread.
    pub fn are_precise(parts: &Parts) -> bool {
        let Scaling::Columns(columns) = &parts.scaling else { return true };
        columns.iter().all(|(_, map)| map.apply(0.0).abs() <= 1e6)
    }

    pub fn of(parts: &Parts) -> Result<Self> {
        let Parts { expansion, scaling, .. } = parts;
        let (vectors, functions) = (&expansion.vectors, expansion.offsets.len());
        let slots = scaling.slots(&Slots::of(vectors, &(0..vectors.rows()).collect::<Vec<_>>())?);

        // In scaled units a weight is Σ B_i (x_i − centre) · factor, of which only the x_i are sparse.
        let mut weights = memory::filled(0.0, slots.len().saturating_mul(functions))?;
        let mut totals = vec![0.0; functions];
        for (segment, rows) in expansion.segments().into_iter().enumerate() {
            for row in rows {
                for (column, &coefficient) in expansion
                    .coefficients
                    .row(row)
                    .iter()
                    .enumerate()
                    .filter(|entry| *entry.1 != 0.0)
                {
                    let function = expansion.function(segment, column);
                    totals[function] += coefficient;
                    vectors.row(row).for_each(|column, value| {
                        if let Some(slot) = slots.slot(column) {
                            weights[slot * functions + function] += coefficient * value;
                        }
                    });
                }
            }
        }
        let mut intercepts = expansion.offsets.clone();
        for (slot, weights) in weights.chunks_exact_mut(functions).enumerate() {
            let map = scaling.column(slots.column(slot));
            for ((weight, total), intercept) in weights.iter_mut().zip(&totals).zip(&mut intercepts)
            {
                *weight = (*weight - map.centre * total) * map.factor * map.factor;
                *intercept -= *weight * map.centre;
            }
        }
        Ok(Self { slots, weights, intercepts })
    }

    /// Writes each function's value at `row`.
    pub fn values(&self, row: Row<'_>, out: &mut [f64]) {
        out.copy_from_slice(&self.intercepts);
        if let [only] = out {
            let mut sum = *only;
            row.for_each(|column, value| {
                sum += self.slots.slot(column).map_or(0.0, |slot| self.weights[slot] * value)
            });
            return *only = sum;
        }
        row.for_each(|column, value| {
            if let Some(slot) = self.slots.slot(column) {
                let weights = &self.weights[slot * out.len()..];
                out.iter_mut().zip(weights).for_each(|(out, weight)| *out += weight * value);
            }
        });
    }

    /// One function's columns and weights, and its intercept.
    pub fn function(&self, function: usize) -> (impl Iterator<Item = (usize, f64)>, f64) {
        let weights = self.weights.iter().skip(function).step_by(self.intercepts.len());
        let columns = (0..).map(|slot| self.slots.column(slot));
        (weights.zip(columns).map(|(&weight, column)| (column, weight)), self.intercepts[function])
    }

    /// Each function's intercept.
    pub fn intercepts(&self) -> &[f64] {
        &self.intercepts
    }

    /// Writes the weights into `zeros`, which is functions × columns. Unused columns stay untouched.
    pub fn spread(&self, zeros: &mut [f64]) {
        let columns = zeros.len() / self.intercepts.len();
        for function in 0..self.intercepts.len() {
            for (column, weight) in self.function(function).0.filter(|used| used.0 < columns) {
                zeros[function * columns + column] = weight;
            }
        }
    }

    /// The weights as functions × `columns`, and the intercepts.
    pub fn into_dense(self, columns: usize) -> Result<(Array2<f64>, Vec<f64>)> {
        let mut dense = memory::zeros(self.intercepts.len(), columns)?;
        self.spread(dense.as_slice_mut().unwrap_or_default());
        Ok((dense, self.intercepts))
    }
}
