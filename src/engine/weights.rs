//! A linear model as weights, so that predicting costs one pass over a row's non-zeros.

use ndarray::Array2;
use qd::Quad;

use crate::Result;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::data::Row;
use crate::data::scaling::Scaling;
use crate::data::statistics::{Slots, Statistics};
use crate::engine::bound::ROUNDOFF;
use crate::engine::expansion::Expansion;
use crate::engine::seam::{Estimates, Scorer, Workspace};
use crate::kernel::plain::exact;

/// The roundings that a weight goes through once it is summed, at most.
const ROUNDINGS: f64 = 8.0;

/// What its sum, which keeps twice the digits, errs by in roundings of its terms.
const SUMMATION: f64 = 1e-8;

/// `f(x) = weights · (x − origins) + constants`, for unscaled rows.
pub struct Weights {
    slots: Slots,
    /// Slots × functions.
    weights: Vec<f64>,
    /// By slot: its origin, and the most that a unit along it adds to a function's error.
    columns: Vec<(f64, f64)>,
    /// The slots whose origin is not 0. A column's is its centre if it lies far from 0 for its spread.
    moved: Vec<usize>,
    constants: Vec<f64>,
    /// The most by which a constant errs.
    error: f64,
    /// The constants if all origins were 0.
    intercepts: Vec<f64>,
}

impl Weights {
    /// Whether weights would take about as little memory as the support vectors do.
    pub(crate) fn are_compact(expansion: &Expansion) -> bool {
        let vectors = &expansion.vectors;
        let size = vectors.columns().min(vectors.entries()).saturating_mul(expansion.offsets.len());
        size <= (4 * (vectors.entries() + expansion.coefficients.len())).max(1 << 22)
    }

    /// The weights of `expansion` with these `offsets`, under the linear kernel on scaled rows.
    pub(crate) fn of(expansion: &Expansion, scaling: &Scaling, offsets: &[f64]) -> Result<Self> {
        let (vectors, functions) = (&expansion.vectors, offsets.len());
        let statistics = Statistics::of(vectors, &memory::collect(0..vectors.rows())?, None)?;
        let slots = scaling.slots(&statistics.slots)?;
        let mut columns = memory::collect((0..slots.len()).map(|slot| {
            let centre = scaling.column(slots.column(slot)).centre;
            let is_far = |column: &_| is_far_from_zero(column, centre);
            (
                if statistics.column(slots.column(slot)).is_some_and(is_far) {
                    centre
                } else {
                    0.0
                },
                0.0,
            )
        }))?;

        // In scaled units a weight is Σ B_i (x_i − centre) · factor, of which only the x_i are sparse. A moved
        // column is 0 in no support vector. The sums keep twice the digits, as their terms cancel.
        let mut sums = memory::filled(Quad::ZERO, slots.len().saturating_mul(functions))?;
        let (mut totals, mut mass) = (memory::filled(Quad::ZERO, functions)?, 0.0);
        let mut terms = Vec::new();
        for (segment, rows) in expansion.segments().into_iter().enumerate() {
            for row in rows {
                let used = expansion
                    .coefficients
                    .row(row)
                    .into_iter()
                    .enumerate()
                    .filter(|term| *term.1 != 0.0);
                terms.clear();
                terms.extend(
                    used.map(|(column, &amount)| (expansion.function(segment, column), amount)),
                );
                terms.iter().for_each(|&(function, amount)| totals[function] += exact(amount));
                let largest = terms.iter().map(|term| term.1.abs()).fold(0.0, f64::max);
                mass += largest;
                vectors.row(row).for_each(|column, value| {
                    let Some(slot) = slots.slot(column).filter(|_| value != 0.0) else { return };
                    let (value, sums) = (value - columns[slot].0, &mut sums[slot * functions..]);
                    terms.iter().for_each(|&(function, amount)| {
                        sums[function] += exact(amount) * exact(value)
                    });
                    columns[slot].1 += largest * value.abs();
                });
            }
        }
        let mut weights = memory::with_capacity(sums.len())?;
        let (mut constants, mut error) =
            (memory::collect(offsets.iter().copied().map(exact))?, 0.0);
        let mut intercepts = memory::collect(constants.iter().copied())?;
        for (slot, (sums, (origin, size))) in
            sums.chunks_exact(functions).zip(&mut columns).enumerate()
        {
            let map = scaling.column(slots.column(slot));
            let (centre, square, mut largest) =
                (map.centre - *origin, map.factor * map.factor, 0.0);
            for (function, &sum) in sums.iter().enumerate() {
                let mut weight = sum.0 * square;
                // Most columns have no centre, and these sums are slow.
                if centre != 0.0 || map.centre != 0.0 {
                    weight = (sum - exact(centre) * totals[function]).0 * square;
                    constants[function] -= exact(weight) * exact(centre);
                    intercepts[function] -= exact(weight) * exact(map.centre);
                }
                largest = weight.abs().max(largest);
                weights.push(weight);
            }
            let of_weight =
                SUMMATION * (*size + mass * centre.abs()) * square + ROUNDINGS * largest;
            *size = ROUNDOFF * (of_weight + largest * (slots.len() + 2) as f64);
            error += *size * centre.abs();
        }
        let moved = memory::collect((0..slots.len()).filter(|&slot| columns[slot].0 != 0.0))?;
        let rounded = |all: Vec<Quad>| memory::collect(all.iter().map(|number| number.0));
        Ok(Self {
            slots,
            weights,
            columns,
            moved,
            constants: rounded(constants)?,
            error,
            intercepts: rounded(intercepts)?,
        })
    }

    /// Writes each function's value at `row`, and returns the most by which any errs.
    fn values(&self, row: Row<'_>, out: &mut [f64]) -> f64 {
        let (mut error, mut first, functions) = (self.error, 0.0, out.len());
        out.fill(0.0);
        let mut add = |slot: usize, value: f64| {
            let (value, weights) =
                (value - self.columns[slot].0, &self.weights[slot * functions..]);
            error += self.columns[slot].1 * value.abs();
            // One function's sum stays in a register.
            first += weights[0] * value;
            out[1..].iter_mut().zip(&weights[1..]).for_each(|(out, weight)| *out += weight * value);
        };
        row.for_each(|column, value| {
            self.slots
                .slot(column)
                .filter(|_| value != 0.0)
                .into_iter()
                .for_each(|slot| add(slot, value));
        });
        self.moved
            .iter()
            .filter(|&&slot| row.get(self.slots.column(slot)) == 0.0)
            .for_each(|&slot| add(slot, 0.0));
        out[0] = first;
        out.iter_mut().zip(&self.constants).for_each(|(out, constant)| *out += constant);
        error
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

/// Whether a `column` is never 0, and is nearer to `centre` throughout.
fn is_far_from_zero(column: &crate::data::statistics::Column, centre: f64) -> bool {
    [column.least, column.most].iter().all(|value| (value - centre).abs() < centre.abs() / 2.0)
}

impl Scorer for Weights {
    fn score(
        &self,
        _: &Expansion,
        rows: &[Row<'_>],
        _: &mut Workspace,
        out: &mut Estimates,
        _: Option<Pool<'_>>,
    ) -> Result<()> {
        let functions = self.constants.len();
        out.reset(rows.len(), functions)?;
        let results =
            out.values.chunks_exact_mut(functions).zip(out.bounds.chunks_exact_mut(functions));
        rows.iter()
            .zip(results)
            .for_each(|(&row, (values, bounds))| bounds.fill(self.values(row, values)));
        out.roundings.fill(ROUNDINGS * ROUNDOFF);
        Ok(())
    }
}
