//! Cross-validation of one choice of options.

use std::ops::ControlFlow;

use ndarray::{Array2, ArrayView2, s};

use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::options;
use crate::base::settings::Settings;
use crate::base::threads::Pool;
use crate::selection::ranking::OperatingPoint;
use crate::selection::split::{FoldPredictions, Split};
use crate::selection::truth::{Task, Truth};
use crate::{Examples, Folds, Metric, Observer, Output, Params, Result};

/// Every row's prediction by a fit that did not see it, and how good those are.
#[derive(Clone, Debug)]
pub struct Validation {
    pub(super) settings: Settings,
    pub(crate) truth: Truth,
    /// Repeat after repeat, as in a [`Split`].
    pub(super) folds: Vec<Vec<usize>>,
    pub(super) repeats: usize,
    pub(super) tables: Vec<(Output, Array2<f64>)>,
    pub(super) converged: bool,
    pub(super) warnings: Vec<String>,
}

/// All that the metrics of a model with `settings` look at.
pub fn judged_outputs(settings: &Settings, is_calibrated: bool) -> Result<Vec<Output>> {
    let mut outputs = match Task::of(settings.machine())? {
        Task::Numbers => vec![Output::Labels],
        Task::Classes | Task::Novelty => vec![Output::Labels, Output::Scores],
        Task::Density => vec![Output::LogDensities],
    };
    outputs.extend(is_calibrated.then_some(Output::Probabilities));
    outputs.extend(settings.is_set(options::INTERVAL).then_some(Output::Intervals));
    Ok(outputs)
}

impl Params {
    /// Predicts each fold by a fit on the others. `one-class` and `density` learn nothing from labels, but are
    /// judged by any that there are.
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
        self.check_no_start()?;
        let split = Split::new(self.machine(), &self.settings, examples, folds)?;
        let outputs =
            judged_outputs(&self.settings, self.settings.get(options::CALIBRATION).is_some())?;

        let (count, is_thread_safe) = (split.folds.len(), self.given_kernel()?.is_thread_safe());
        let work = split.work().saturating_mul(count);
        let (params, _memos) = &self.sharing_values(examples.rows());
        let by_fold =
            Pool::run(self.settings.get(options::THREADS), work, Some(observer), |pool| {
                split.expect(count, 1.0, pool);
                pool.parallel_if(is_thread_safe).map(0..count, work, |pool, (), fold| {
                    split.predict(params, fold, &outputs, count, pool)
                })
            })?;

        let mut tables = Vec::new();
        for (index, output) in outputs.into_iter().enumerate() {
            let mut table = split.table(&[output])?;
            for (fold, predictions) in by_fold.iter().enumerate() {
                split.place(fold, &predictions.outputs[index], &mut table);
            }
            tables.push((output, table));
        }
        Ok(Validation {
            settings: self.settings.clone(),
            repeats: split.repeats,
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
    /// The metrics that suit the machine and its options. The cost is listed only if there are class weights.
    pub fn metrics(&self) -> impl Iterator<Item = Metric> {
        let has_costs = self.settings.is_set(options::CLASS_WEIGHT);
        Metric::all().filter(move |&metric| {
            self.judged(metric).is_ok() && (metric != Metric::Cost || has_costs)
        })
    }

    /// The predictions of every repeat that `metric` judges.
    fn judged(&self, metric: Metric) -> Result<ArrayView2<'_, f64>> {
        self.table(self.truth.output(metric, &self.settings)?)
    }

    /// A metric of all the predictions together.
    pub fn score(&self, metric: Metric) -> Result<f64> {
        self.truth.score(metric, &memory::concat(&self.folds)?, self.judged(metric)?)
    }

    /// A metric of each fold alone, repeat after repeat.
    pub fn fold_scores(&self, metric: Metric) -> Result<Vec<f64>> {
        let predicted = self.judged(metric)?;
        self.folds.iter().map(|rows| self.truth.score(metric, rows, predicted)).collect()
    }

    /// The points of the ROC and precision-recall curves of one of the [classes](Self::classes), by its position,
    /// from the highest threshold down.
    pub fn curve(&self, class: usize) -> Result<Vec<OperatingPoint>> {
        let (scores, classes) = (self.judged(Metric::Auc)?, self.classes().len());
        ensure!(
            class < classes,
            InvalidOption,
            "there is no class {class}: there are {classes} (counting from 0)"
        );
        let [target] = &self.truth.targets[..] else {
            bail!(
                Unsupported,
                "a curve is of one target, but there are {}",
                self.truth.targets.len()
            )
        };
        self.truth.ranking(target, &memory::concat(&self.folds)?, class, scores)?.points()
    }

    /// The same predictions for one of several targets alone, by its position.
    pub fn for_target(&self, target: usize) -> Result<Self> {
        let count = self.truth.targets.len();
        ensure!(
            target < count,
            InvalidOption,
            "there is no target {target}: there are {count} (counting from 0)"
        );
        let mut alone = self.clone();
        alone.truth.targets = vec![alone.truth.targets.swap_remove(target)];
        for (_, table) in &mut alone.tables {
            let each = table.ncols() / count;
            *table =
                memory::copied_matrix(table.slice(s![.., target * each..(target + 1) * each]))?;
        }
        Ok(alone)
    }

    /// The position of the class that F1, the AUC and the average precision are about, unless they are means
    /// over all classes.
    pub fn positive_class(&self) -> Option<usize> {
        self.truth.positive.filter(|_| self.truth.is_labelled)
    }

    /// Each row's label, scores or probabilities. Two classes have one score, positive for the second.
    ///
    /// A row of weight 0 has NaN. A class that is all in one fold has, in that fold, the score −∞
    /// and the probability 0. Of repeated folds, these are the first repeat's.
    pub fn predictions(&self, output: Output) -> Result<ArrayView2<'_, f64>> {
        Ok(self.table(output)?.slice_move(s![..self.rows(), ..]))
    }

    /// The rows of the data.
    pub(crate) fn rows(&self) -> usize {
        self.truth.weights.len() / self.repeats
    }

    fn table(&self, output: Output) -> Result<ArrayView2<'_, f64>> {
        let kept = match output {
            Output::Scores if self.truth.task == Task::Numbers => Output::Labels,
            output => output,
        };
        match self.tables.iter().find(|table| table.0 == kept) {
            Some((_, table)) => Ok(table.view()),
            None if output == Output::Probabilities => bail!(
                Unsupported,
                "there are no probabilities; they need a classifier with the option calibration, such as platt"
            ),
            None => {
                let kept = self.tables.get(1).unwrap_or(&self.tables[0]).0;
                bail!(Unsupported, "cross-validation keeps no {output}; ask for {kept}")
            }
        }
    }

    /// The weight of the rows by true class (down) and predicted class (across), in the mean over any repeats.
    pub fn confusion(&self) -> Result<Array2<f64>> {
        ensure!(
            matches!(self.truth.task, Task::Classes | Task::Novelty),
            Unsupported,
            "only a classifier has a confusion matrix, and the machine is {}",
            self.settings.machine()
        );
        let sums =
            self.truth.confusion(&memory::concat(&self.folds)?, self.table(Output::Labels)?)?;
        Ok(sums / self.repeats as f64)
    }

    /// The classes' labels, rising. Anomalies are −1 and ordinary rows 1, and a regression has none.
    pub fn classes(&self) -> &[f64] {
        &self.truth.classes.labels
    }

    /// Each fold's rows, rising. A row of weight 0 is in none. Of repeated folds, these are the first repeat's.
    pub fn folds(&self) -> &[Vec<usize>] {
        &self.folds[..self.folds.len() / self.repeats]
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
