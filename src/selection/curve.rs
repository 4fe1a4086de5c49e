//! Learning curves: how the scores on seen and on unseen rows move as the training rows grow.

use crate::base::memory;
use crate::base::options;
use crate::base::threads::Pool;
use crate::selection::split::Split;
use crate::{Error, Examples, Folds, Metric, Observer, Params, Result, machine};

/// Each fold's training rows are cut into this many stratified parts, of which a fit takes the first few.
const PARTS: usize = 32;
const TAKEN: [usize; 8] = [1, 2, 4, 8, 12, 16, 24, PARTS];

/// Cross-validation at rising numbers of training rows.
pub struct LearningCurve {
    /// What the scores measure.
    pub metric: Metric,
    /// The sizes at which every fold could be fitted, rising. The last is all of the other folds.
    pub points: Vec<CurvePoint>,
    /// Whether every fit converged.
    pub converged: bool,
}

/// One size of training set.
pub struct CurvePoint {
    /// The mean number of training rows.
    pub rows: f64,
    /// For each fold, the score on the rows that its fit saw.
    pub training: Vec<f64>,
    /// For each fold, the score on the whole fold, which its fit did not see.
    pub held_out: Vec<f64>,
}

impl LearningCurve {
    /// The curve of `params`, by the machine's usual metric unless one is given.
    pub fn of(
        params: &Params,
        examples: Examples<'_>,
        folds: &Folds,
        metric: Option<Metric>,
        observer: Observer<'_>,
    ) -> Result<Self> {
        params.check_no_start()?;
        let split = Split::new(params.machine(), &params.settings, examples, folds)?;
        let metric = metric.unwrap_or(split.truth.default_metric());
        split.truth.output(metric, &params.settings)?;
        let count = split.folds.len();
        let divide = |fold| split.divide(&memory::concat(split.others(fold))?, PARTS);
        let parts = (0..count).map(divide).collect::<Result<Vec<_>>>()?;
        let work = split.work().saturating_mul(count);
        Pool::run(params.settings.get(options::THREADS), work, Some(observer), |pool| {
            split.expect(count * TAKEN.len(), 1.0, pool);
            let mut curve = Self { metric, points: Vec::new(), converged: true };
            for taken in TAKEN {
                let seen = |parts: &Vec<Vec<usize>>| memory::concat(parts.iter().take(taken));
                match curve.add(params, &split, parts.iter().map(seen), pool) {
                    // A few rows may be all of one class, or make nu infeasible.
                    Err(Error::InvalidData(_) | Error::InvalidOption(_) | Error::Numerical(_))
                        if taken < PARTS => {}
                    added => added?,
                }
            }
            curve.points.dedup_by_key(|point| point.rows);
            Ok(curve)
        })
    }

    /// Adds the point at which each fold's fit sees the `samples` of rows.
    fn add(
        &mut self,
        params: &Params,
        split: &Split<'_>,
        samples: impl Iterator<Item = Result<Vec<usize>>>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let (truth, output) = (&split.truth, split.truth.output(self.metric, &params.settings)?);
        let mut point = CurvePoint { rows: 0.0, training: Vec::new(), held_out: Vec::new() };
        for (seen, fold) in samples.zip(&split.folds) {
            let (seen, fold) = (split.data_rows(&seen?)?, &split.data_rows(fold)?);
            let weights = split.weights_of(&seen)?;
            let model = machine::fit(params, split.examples(params, &weights), pool)?;
            let mut predicted = memory::zeros(weights.len(), model.width(output)?)?;
            let out = predicted.as_slice_mut().unwrap_or_default();
            model.evaluate_rows(
                &*model.conform(split.examples.data)?,
                &|row| row,
                &[output],
                out,
                pool,
            )?;
            let predicted = truth.align(predicted, output, &model.parts().classes)?;
            point.rows += seen.len() as f64 / split.folds.len() as f64;
            point.training.push(truth.score(self.metric, &seen, predicted.view())?);
            point.held_out.push(truth.score(self.metric, fold, predicted.view())?);
            self.converged &= model.report().converged;
        }
        self.points.push(point);
        Ok(())
    }
}
