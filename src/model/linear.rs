//! A linear model that keeps only its weights.
//!
//! It is still an [`Expansion`], so that the one predictor serves it. Each function has one vector, which is
//! its weights in the data's own units, with the coefficient 1.

use ndarray::Axis;

use crate::base::error::{Result, ensure};
use crate::base::{memory, options};
use crate::data::Data;
use crate::data::scaling::Scaling;
use crate::data::sparse::SparseRows;
use crate::engine::{Expansion, Weights, pairs};
use crate::model::parts::{Parts, Precision};
use crate::model::report::Report;
use crate::model::trained::Model;

impl Model {
    /// This linear model with only its [weights](Self::weights). It is far smaller, and its scores are the
    /// same but for rounding. It has no support vectors, coefficients or reports of single problems.
    ///
    /// ```
    /// # use mercer::{Data, Examples, Machine, Params};
    /// # let data = Data::dense(ndarray::array![[-2.0], [-1.0], [1.0], [2.0]])?;
    /// # let examples = Examples::labelled(&data, &[0.0, 0.0, 1.0, 1.0]);
    /// let model = Params::new(Machine::CSvc).with("kernel", "linear")?.fit(examples)?;
    /// let small = model.without_support_vectors()?;
    /// assert!(small.support_indices().is_empty());
    /// assert_eq!(small.weights()?, model.weights()?);
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn without_support_vectors(&self) -> Result<Self> {
        let (parts, (weights, intercepts)) = (self.parts(), self.parts().sparse_weights()?);
        let classes = parts.expansion.class_starts.as_ref().map(|starts| starts.len() - 1);
        Self::from_parts(Parts {
            precision: Precision { scale: parts.precision.scale, centring: None },
            report: Report {
                weights_only: true,
                support_vectors: 0,
                ..parts.report.without_problems()
            },
            ..parts.with_expansion(of_weights(smallest_form(weights)?, intercepts, classes)?)
        })
    }
}

impl Parts {
    /// Fails unless the kernel is linear.
    pub(crate) fn check_has_weights(&self) -> Result<()> {
        ensure!(
            self.kernel.is_linear(),
            Unsupported,
            "only a linear kernel has weights, and this model's is `{}`",
            self.kernel
        );
        Ok(())
    }

    /// A row of weights for each function, and the intercepts, for unscaled rows. The functions are summed
    /// one at a time, so that memory follows the weights that are not 0.
    pub(super) fn sparse_weights(&self) -> Result<(SparseRows<'static>, Vec<f64>)> {
        self.check_has_weights()?;
        let (scaling, offsets) = self.centred()?;
        let mut rows = SparseRows::new(self.shape.columns);
        let mut intercepts = memory::with_capacity(offsets.len())?;
        for (terms, &offset) in terms_by_function(&self.expansion)?.iter().zip(offsets) {
            let indices = memory::collect(terms.iter().map(|term| term.0))?;
            let coefficients = ndarray::Array1::from(memory::collect(terms.iter().map(|t| t.1))?);
            let alone = Expansion {
                vectors: self.expansion.vectors.select(&indices)?,
                indices,
                coefficients: coefficients.insert_axis(Axis(1)),
                offsets: vec![offset],
                class_starts: None,
            };
            let summed = Weights::of(&alone, &scaling, &alone.offsets)?;
            let (weights, intercept) = summed.function(0);
            let used = memory::collect(weights.filter(|&(_, weight)| weight != 0.0))?;
            self.check_digits(&used, &scaling)?;
            rows.push(
                &memory::collect(used.iter().map(|&(column, _)| column as u32))?,
                &memory::collect(used.iter().map(|&(_, weight)| weight))?,
            )?;
            intercepts.push(intercept);
        }
        Ok((rows, intercepts))
    }

    /// Fails if the columns lie so far from 0 that a sum over `weights` would round by more than a score may.
    fn check_digits(&self, weights: &[(usize, f64)], scaling: &Scaling) -> Result<()> {
        let terms = weights.iter().map(|&(at, weight)| (weight * scaling.column(at).centre).abs());
        let tolerance = self.settings.get(options::TOLERANCE) * self.precision.scale.unwrap_or(1.0);
        let (size, digits) = (terms.sum::<f64>(), f64::EPSILON.sqrt());
        ensure!(
            f64::EPSILON * size <= (tolerance / 4.0).max(digits),
            Numerical,
            "some columns lie so far from 0 that plain weights would lose the scores' digits; subtract a typical value from each, and train again"
        );
        Ok(())
    }
}

/// For each function, the support vectors that it uses and their coefficients.
fn terms_by_function(expansion: &Expansion) -> Result<Vec<Vec<(usize, f64)>>> {
    let mut terms = memory::filled(Vec::new(), expansion.offsets.len())?;
    for (segment, vectors) in expansion.segments().into_iter().enumerate() {
        for vector in vectors {
            let row = expansion.coefficients.row(vector);
            for (column, &coefficient) in row.iter().enumerate().filter(|term| *term.1 != 0.0) {
                memory::push(
                    &mut terms[expansion.function(segment, column)],
                    (vector, coefficient),
                )?;
            }
        }
    }
    Ok(terms)
}

/// `weights` as a dense matrix, unless that would take more bytes.
pub(super) fn smallest_form(weights: SparseRows<'static>) -> Result<Data<'static>> {
    let dense = weights.len().saturating_mul(weights.width()).saturating_mul(size_of::<f64>());
    let is_full = dense <= weights.entries() * (size_of::<f64>() + size_of::<u32>());
    let sparse = Data::sparse(weights, false)?;
    if is_full { Data::dense(sparse.to_dense()?) } else { Ok(sparse) }
}

/// The functions that have these `weights`, a row each, and `intercepts`. With `classes` they are the pairs
/// of one-vs-one, and each pair's vector counts as its first class's.
pub(super) fn of_weights(
    weights: Data<'static>,
    intercepts: Vec<f64>,
    classes: Option<usize>,
) -> Result<Expansion> {
    let functions = intercepts.len();
    ensure!(
        classes.is_none_or(|count| count > 1 && count * (count - 1) / 2 == functions),
        InvalidModel,
        "its weights and its classes disagree"
    );
    let mut coefficients = memory::zeros(functions, classes.map_or(functions, |count| count - 1))?;
    match classes {
        None => coefficients.diag_mut().fill(1.0),
        Some(count) => {
            pairs(count).enumerate().for_each(|(at, pair)| coefficients[(at, pair.1 - 1)] = 1.0)
        }
    }
    let starts = |count: usize| (0..=count).map(move |class| class * (2 * count - class - 1) / 2);
    Ok(Expansion {
        indices: memory::collect(0..functions)?,
        vectors: weights,
        coefficients,
        offsets: intercepts,
        class_starts: classes.map(|count| memory::collect(starts(count))).transpose()?,
    })
}
