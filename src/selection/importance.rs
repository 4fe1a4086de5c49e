//! Permutation importance: how much worse a model does when one feature is shuffled among the rows.

use std::ops::Range;

use ndarray::{Array1, Array2};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::base::error::ensure;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::data::examples::weighted_rows;
use crate::data::folds;
use crate::data::schema::Schema;
use crate::data::statistics::Statistics;
use crate::selection::counts::mean_defined;
use crate::selection::truth::Truth;
use crate::selection::unseen::truth_for;
use crate::{Data, Examples, Metric, Model, Observer, Output, Result};

/// A standard error comes from leaving out each of this many parts of the rows. With fewer it is itself noisy.
const JACKKNIFE_PARTS: usize = 20;

/// How to measure which features a model depends on.
///
/// Each feature in turn is shuffled among the rows, and its importance is how much worse the metric gets. A
/// text column moves as a whole. Use rows that the model was not trained on.
///
/// ```
/// use mercer::{Data, Examples, Machine, Params, PermutationImportance};
///
/// let x = ndarray::Array2::from_shape_fn((60, 2), |(row, column)| (row % [7, 2][column]) as f64);
/// let labels: Vec<f64> = x.column(1).to_vec();
/// let data = Data::dense(x.view())?;
/// let examples = Examples::labelled(&data, &labels);
/// let model = Params::new(Machine::CSvc).c(10.0)?.fit(examples)?;
/// assert_eq!(PermutationImportance::default().run(&model, examples)?.features[0].position, 1);
/// # Ok::<(), mercer::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct PermutationImportance {
    pub(crate) metric: Option<Metric>,
    pub(crate) repeats: usize,
    pub(crate) seed: u64,
    pub(crate) threads: Option<usize>,
}

/// Which features a model depends on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Importance {
    /// What the figures measure.
    pub metric: Metric,
    /// The metric with nothing shuffled.
    pub score: f64,
    /// The most important comes first.
    pub features: Vec<FeatureImportance>,
}

/// What one feature is worth.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FeatureImportance {
    /// Its place among the [features](Model::feature_names), or if they have no names, among the columns.
    pub position: usize,
    /// How much worse the metric is with it shuffled, in the mean over the repeats.
    pub importance: f64,
    /// How far that would vary with other rows and other shuffles.
    pub standard_error: f64,
}

impl Default for PermutationImportance {
    /// Five shuffles of each feature, judged by the metric that a search would use.
    fn default() -> Self {
        Self { metric: None, repeats: 5, seed: 0, threads: None }
    }
}

impl PermutationImportance {
    /// With this metric.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric: Some(metric), ..self }
    }

    /// With so many shuffles of each feature.
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    /// With shuffles that are drawn by this seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// With at most this many threads.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Ranks the features of `model` on `examples`.
    pub fn run(&self, model: &Model, examples: Examples<'_>) -> Result<Importance> {
        self.run_observed(model, examples, &mut |_| std::ops::ControlFlow::Continue(()))
    }

    /// The same, calling `observer` about every 100 ms on this thread. It can cancel.
    pub fn run_observed(
        &self,
        model: &Model,
        examples: Examples<'_>,
        observer: Observer<'_>,
    ) -> Result<Importance> {
        ensure!(self.repeats > 0, InvalidOption, "repeats is 0 but must be 1 or more");
        ensure!(
            model.kernel().takes_numbers(),
            Unsupported,
            "the kernel `{}` sees no columns, so there are none to rank",
            model.kernel()
        );
        let (data, truth) = (model.conform(examples.data)?, truth_for(model, examples)?.0);
        let (metric, rows) =
            (self.metric.unwrap_or(truth.default_metric()), weighted_rows(&truth.weights)?);
        let output = truth.output(metric, &model.parts().settings)?;
        let strata = &truth.targets[0].class_of;
        let part_of = folds::assign(&rows, strata, examples.groups, JACKKNIFE_PARTS, self.seed)?;
        let judge = Jackknife { model, truth: &truth, metric, output, rows: &rows, part_of };

        let (spans, statistics) = (spans(model)?, Statistics::of(&data, &rows, None)?);
        let varies = |span: &&Range<usize>| {
            (span.start..span.end)
                .any(|column| statistics.column(column).is_some_and(|c| c.least < c.most))
        };
        let passes = 1 + spans.iter().filter(varies).count().saturating_mul(self.repeats);
        let work = model.work_per_row().saturating_mul(data.rows()).saturating_mul(passes);
        Pool::run(self.threads, work, Some(observer), |pool| {
            pool.monitor().weigh_fits(1.0 / passes as f64);
            let intact = judge.scores(&data, pool)?;
            ensure!(
                !intact[0].is_nan(),
                InvalidData,
                "the metric {metric} is undefined for these labels"
            );
            let mut random = ChaCha8Rng::seed_from_u64(self.seed);
            let (mut features, mut donors) =
                (memory::with_capacity(spans.len())?, memory::copied(&rows)?);
            let mut sources = memory::collect(0..data.rows())?;
            for (position, span) in spans.iter().enumerate() {
                let mut losses = Array1::zeros(intact.len());
                for _ in 0..if varies(&span) { self.repeats } else { 0 } {
                    donors.shuffle(&mut random);
                    rows.iter().zip(&donors).for_each(|(&row, &donor)| sources[row] = donor);
                    let shuffled =
                        judge.scores(&data.with_columns_from(span.clone(), &sources)?, pool)?;
                    losses +=
                        &(&intact - &shuffled).mapv(|gap| metric.merit(gap) / self.repeats as f64);
                }
                let standard_error = jackknife_error(losses.iter().skip(1).copied());
                features.push(FeatureImportance {
                    position,
                    importance: losses[0] + 0.0,
                    standard_error,
                });
            }
            features.sort_unstable_by(|a, b| {
                b.importance.total_cmp(&a.importance).then(a.position.cmp(&b.position))
            });
            Ok(Importance { metric, score: intact[0], features })
        })
    }
}

/// Each feature's columns.
fn spans(model: &Model) -> Result<Vec<Range<usize>>> {
    match model.schema() {
        Schema::Table(table) => memory::collect(table.spans()),
        _ => memory::collect((0..model.columns()).map(|column| column..column + 1)),
    }
}

/// Scores a model on all the rows, and without each part of them.
struct Jackknife<'a> {
    model: &'a Model,
    truth: &'a Truth,
    metric: Metric,
    output: Output,
    rows: &'a [usize],
    /// For each of those rows.
    part_of: Vec<usize>,
}

impl Jackknife<'_> {
    fn scores(&self, data: &Data<'_>, pool: Pool<'_>) -> Result<Array1<f64>> {
        let Self { model, truth, metric, output, rows, .. } = *self;
        let mut table: Array2<f64> = memory::zeros(data.rows(), model.width(output)?)?;
        model.evaluate_rows(
            data,
            &|row| row,
            &[output],
            table.as_slice_mut().unwrap_or_default(),
            pool,
        )?;
        let table = truth.align(table, output, &model.parts().classes)?;
        let parts = self.part_of.iter().max().map_or(0, |last| last + 1);
        let without = |left_out: Option<usize>| {
            let kept = rows.iter().zip(&self.part_of).filter(|(_, part)| Some(**part) != left_out);
            match &memory::collect(kept.map(|(&row, _)| row))?[..] {
                [] => Ok(f64::NAN),
                kept => truth.score(metric, kept, table.view()),
            }
        };
        std::iter::once(None).chain((0..parts).map(Some)).map(without).collect()
    }
}

/// The standard error of a figure that has these `values` without each part of the rows.
fn jackknife_error(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let (mean, count) =
        (mean_defined(values.clone()), values.clone().filter(|value| !value.is_nan()).count());
    ((count as f64 - 1.0) * mean_defined(values.map(|value| (value - mean).powi(2)))).sqrt()
}
