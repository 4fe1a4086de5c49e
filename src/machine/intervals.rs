//! The held-out residuals from which a regression makes its prediction intervals.
//!
//! Each row is predicted by a fit to the other folds. If new rows are like these, one of them errs by no more
//! than the `k`th smallest of `n` residuals with a probability of about `k/(n + 1)`, whatever their distribution.

use crate::base::error::ensure;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::data::examples::weighted_rows;
use crate::data::folds;
use crate::machine::params::Params;
use crate::model::Residuals;
use crate::{Examples, Model, Output, Result};

/// The folds. Their fits have fewer rows than the model, so the intervals err a little on the wide side.
pub const FOLDS: usize = 5;

/// A model keeps about this many of its residuals, which fixes a level to within 0.05%.
const KEPT: usize = 2000;

/// The residuals for each target of `examples`, by the models that `fit` makes.
pub fn residuals(
    params: &Params,
    examples: Examples<'_>,
    pool: Pool<'_>,
    fit: impl Fn(&Params, Examples<'_>) -> Result<Model>,
) -> Result<Vec<Residuals>> {
    let mut params = params.clone();
    (params.start, params.checkpoint) = (None, None);
    params.settings.unset(options::INTERVAL);
    let (weights, labels, width) =
        (examples.all_weights()?, examples.labels.unwrap_or_default(), examples.targets());
    let (rows, strata) = (weighted_rows(&weights)?, memory::filled(0, weights.len())?);
    let fold_of =
        folds::assign(&rows, &strata, examples.groups, FOLDS, params.settings.get(options::SEED))?;
    let count = fold_of.iter().max().map_or(0, |last| last + 1);
    ensure!(
        count >= 2,
        InvalidData,
        "intervals come from held-out rows, so they need two rows or groups at least"
    );

    let mut sizes = memory::filled(Vec::new(), width)?;
    for fold in 0..count {
        let held_out = memory::collect(
            rows.iter().zip(&fold_of).filter(|pair| *pair.1 == fold).map(|pair| *pair.0),
        )?;
        let mut seen = memory::copied(&weights)?;
        held_out.iter().for_each(|&row| seen[row] = 0.0);
        let model = fit(&params, Examples { weights: Some(&seen), groups: None, ..examples })?;
        let (data, mut predicted) =
            (model.conform(examples.data)?, memory::filled(0.0, held_out.len() * width)?);
        pool.monitor().muted_if(true, || {
            model.evaluate_rows(&data, &|at| held_out[at], &[Output::Labels], &mut predicted, pool)
        })?;
        for (at, value) in predicted.into_iter().enumerate() {
            let (row, target) = (held_out[at / width], at % width);
            memory::push(
                &mut sizes[target],
                ((value - labels[row * width + target]).abs(), weights[row]),
            )?;
        }
    }
    memory::try_collect(sizes.into_iter().map(quantiles))
}

/// From each residual's size and weight.
fn quantiles(mut sizes: Vec<(f64, f64)>) -> Result<Residuals> {
    sizes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let total: f64 = sizes.iter().map(|size| size.1).sum();
    // The new row counts as one more.
    let (with_new, mut below) = (total + total / sizes.len() as f64, 0.0);
    for (_, weight) in &mut sizes {
        below += *weight;
        *weight = below / with_new;
    }
    let step = sizes.len().div_ceil(KEPT);
    memory::collect(sizes.iter().copied().rev().step_by(step).rev()).map(Residuals)
}
