//! Cross-validation of one choice of options.

use std::ops::ControlFlow;

use ndarray::{Array2, ArrayView2};

use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::options;
use crate::base::threads::Pool;
use crate::selection::metrics::Truth;
use crate::selection::split::{FoldPredictions, Split, is_calibrated};
use crate::{Examples, Folds, Metric, Observer, Output, Params, Result};

/// Every row's prediction by a fit that did not see it, and how good those are.
#[derive(Clone, Debug)]
pub struct Validation {
    params: Params,
    truth: Truth,
    folds: Vec<Vec<usize>>,
    tables: Vec<(Output, Array2<f64>)>,
    converged: bool,
    warnings: Vec<String>,
}

impl Params {
    /// Predicts each fold by a fit on the others.
    ///
    /// ```
    /// use mercer::{Data, Examples, Folds, Machine, Metric, Params};
    ///
    /// let x = ndarray::Array2::from_shape_fn((40, 1), |(row, _)| (row + row / 20 * 10) as f64);
    /// let labels: Vec<f64> = (0..40).map(|row| f64::from(row / 20)).collect();
    /// let data = Data::dense(x)?;
    /// let validation = Params::new(Machine::CSvc)
    ///     .cross_validate(Examples::labelled(&data, &labels), &Folds::Count(4))?;
    /// assert_eq!(validation.score(Metric::Accuracy)?, 1.0);
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn cross_validate(&self, examples: Examples<'_>, folds: &Folds) -> Result<Validation> {
        self.cross_validate_observed(examples, folds, &mut |_| ControlFlow::Continue(()))
    }

    /// As [`cross_validate`](Self::cross_validate), with an `observer` as in
    /// [`fit_observed`](Self::fit_observed).
    pub fn cross_validate_observed(
        &self,
        examples: Examples<'_>,
        folds: &Folds,
        observer: Observer<'_>,
    ) -> Result<Validation> {
        let split = Split::new(self, examples, folds)?;
        let mut outputs = vec![Output::Labels];
        outputs.extend(self.machine().is_classifier().then_some(Output::Scores));
        outputs.extend(is_calibrated(self).then_some(Output::Probabilities));

        let (count, is_thread_safe) = (split.folds.len(), self.given_kernel()?.is_thread_safe());
        let work = split.work().saturating_mul(count);
        let by_fold =
            Pool::run(self.settings.get(options::THREADS), work, Some(observer), |pool| {
                split.expect(count, 1.0, pool);
                pool.parallel_if(is_thread_safe).map(0..count, work, |pool, (), fold| {
                    split.predict(self, fold, &outputs, count, pool)
                })
            })?;

        let mut tables = Vec::new();
        for (index, output) in outputs.into_iter().enumerate() {
            let mut table = split.table(output)?;
            for (fold, predictions) in by_fold.iter().enumerate() {
                split.place(fold, &predictions.outputs[index], &mut table);
            }
            tables.push((output, table));
        }
        Ok(Validation {
            params: self.clone(),
            truth: split.truth,
            folds: split.folds,
            tables,
            converged: by_fold.iter().all(|predictions| predictions.converged),
            warnings: warnings(&by_fold),
        })
    }
}

/// The folds' warnings differ in their figures more than in kind, so one fold speaks for all.
fn warnings(by_fold: &[FoldPredictions]) -> Vec<String> {
    let warned = || by_fold.iter().filter(|predictions| !predictions.warnings.is_empty());
    let worst = warned().min_by_key(|predictions| predictions.converged);
    let count = format!("{} of {} folds had warnings", warned().count(), by_fold.len());
    let said = worst.into_iter().flat_map(|predictions| &predictions.warnings);
    said.map(|warning| format!("{count}, such as: {warning}")).collect()
}

impl Validation {
    /// The metrics that suit the machine and its options.
    pub fn metrics(&self) -> impl Iterator<Item = Metric> {
        Metric::all().filter(|metric| metric.output(&self.params).is_ok())
    }

    /// A metric of all the predictions together.
    pub fn score(&self, metric: Metric) -> Result<f64> {
        let predicted = self.predictions(metric.output(&self.params)?)?;
        self.truth.score(metric, &memory::concat(&self.folds)?, predicted)
    }

    /// A metric of each fold alone.
    pub fn fold_scores(&self, metric: Metric) -> Result<Vec<f64>> {
        let predicted = self.predictions(metric.output(&self.params)?)?;
        self.folds.iter().map(|rows| self.truth.score(metric, rows, predicted)).collect()
    }

    /// Each row's label, scores or probabilities. Two classes have one score, positive for the second.
    ///
    /// A row of weight 0 has NaN. A class that is all in one fold has, in that fold, the score −∞
    /// and the probability 0.
    pub fn predictions(&self, output: Output) -> Result<ArrayView2<'_, f64>> {
        let kept = match output {
            Output::Scores if self.classes().is_empty() => Output::Labels,
            output => output,
        };
        match self.tables.iter().find(|table| table.0 == kept) {
            Some((_, table)) => Ok(table.view()),
            None if output == Output::Probabilities => bail!(
                Unsupported,
                "there are no probabilities; they need a classifier with the option calibration, such as platt"
            ),
            None => bail!(Unsupported, "cross-validation keeps no {output}; ask for scores"),
        }
    }

    /// The weight of the rows by true class (down) and predicted class (across).
    pub fn confusion(&self) -> Result<Array2<f64>> {
        ensure!(
            !self.classes().is_empty(),
            Unsupported,
            "only a classifier has a confusion matrix, and the machine is {}",
            self.params.machine()
        );
        self.truth
            .confusion(&memory::concat(&self.folds)?, self.predictions(Output::Labels)?.column(0))
    }

    /// The classes' labels, rising. Empty unless the machine is a classifier.
    pub fn classes(&self) -> &[f64] {
        &self.truth.classes.labels
    }

    /// Each fold's rows, rising. A row of weight 0 is in none.
    pub fn folds(&self) -> &[Vec<usize>] {
        &self.folds
    }

    /// Whether every fit converged.
    pub fn converged(&self) -> bool {
        self.converged
    }

    /// What the user should know of the fits.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
