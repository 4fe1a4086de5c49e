//! The search for the options that cross-validate best.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use crate::base::checkpoint::Checkpoint;
use crate::base::error::ensure;
use crate::base::options;
use crate::base::ranks::Ranks;
use crate::base::threads::Pool;
use crate::data::examples::weighted_rows;
use crate::selection::automatic::{self, SAMPLE};
use crate::selection::criterion::Criterion;
use crate::selection::grid::{self, GridAxis, GridValue, Point};
use crate::selection::nested::{self, OuterScore};
use crate::selection::race::Race;
use crate::selection::split::Split;
use crate::selection::truth::{Task, Truth};
use crate::selection::tuning::{Ending, Tuning};
use crate::{Error, Examples, Folds, Kernel, Metric, Observer, Params, Progress, Result};

/// What to tune, and by which metric.
///
/// Without a grid, the search chooses those of `scale`, `gamma`, `C`, `nu`, `epsilon`,
/// `regularization` and `bandwidth` that the machine and kernel have and the options leave unset. With one, it scores
/// every point on every fold. The option `max-seconds` is the budget of the whole search.
///
/// ```
/// use mercer::{Data, Examples, Folds, Machine, Params, Search};
///
/// let x = ndarray::Array2::from_shape_fn((120, 1), |(row, _)| row as f64);
/// let labels: Vec<f64> = (0..120).map(|row| f64::from(row / 20 % 2)).collect();
/// let data = Data::dense(x)?;
/// let examples = Examples::labelled(&data, &labels);
/// let tuning = Search::new(Params::new(Machine::CSvc)).run(examples, &Folds::default())?;
/// assert!(tuning.best().score > 0.9);
/// let model = tuning.best().params.fit(examples)?;
/// # Ok::<(), mercer::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Search {
    params: Params,
    pub(crate) metric: Option<Metric>,
    axes: Vec<GridAxis>,
    pub(crate) searches_rest: bool,
    pub(crate) searches_threshold: bool,
    pub(crate) outer_folds: Option<usize>,
}

/// What a search has settled before it fits anything.
struct Plan {
    /// What all points share, but for `max-seconds`.
    base: Params,
    points: Vec<Point>,
    /// The seconds that each of the searches may take.
    budget: Option<f64>,
}

impl Search {
    /// A search in which every point has the machine and the options of `params`.
    pub fn new(params: Params) -> Self {
        Self {
            params,
            metric: None,
            axes: Vec::new(),
            searches_rest: false,
            searches_threshold: false,
            outer_folds: None,
        }
    }

    /// With what to optimise, in place of accuracy or, for regression, the mean squared error. For
    /// anomalies it is in place of the AUC or, for a density without labels, the log density.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric: Some(metric), ..self }
    }

    /// With these `values` of an option, or of `machine`, in the grid. The grid has every combination,
    /// less the options for which a point's machine or kernel has no use.
    pub fn grid(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = impl ToString>,
    ) -> Result<Self> {
        let mut values = values.into_iter().peekable();
        ensure!(values.peek().is_some(), InvalidOption, "the grid has no values for {name}");
        values.try_for_each(|value| self.add(name, &value.to_string())).map(|()| self)
    }

    /// With these `kernels` in the grid, which unlike text may hold callbacks.
    pub fn kernels(mut self, kernels: impl IntoIterator<Item = Kernel>) -> Self {
        kernels.into_iter().for_each(|kernel| self.add_kernel(kernel));
        self
    }

    /// With the automatic search at each point of the grid, for the options that the grid leaves open.
    pub fn search_rest(self) -> Self {
        Self { searches_rest: true, ..self }
    }

    /// With each point given the `threshold`, or if it is not calibrated the `score-threshold`, that suits its
    /// held-out rows best. A metric that does not look at labels leaves that to the cost if there are class
    /// weights, and else to the balanced accuracy.
    pub fn search_threshold(self) -> Self {
        Self { searches_threshold: true, ..self }
    }

    /// With the whole search repeated without each of so many folds, to give an [`OuterScore`].
    pub fn outer_folds(self, count: usize) -> Self {
        Self { outer_folds: Some(count), ..self }
    }

    pub(crate) fn add(&mut self, name: &str, value: &str) -> Result<()> {
        GridValue::parse(name, value).map(|value| grid::extend(&mut self.axes, name, value))
    }

    pub(crate) fn add_kernel(&mut self, kernel: Kernel) {
        let text = kernel.to_string();
        grid::extend(&mut self.axes, "kernel", GridValue::Kernel(kernel, text));
    }

    /// What suggests that a search of `examples` will not do what was meant. Show it before the search, which
    /// may be long. The [`Tuning`] has these warnings too.
    pub fn warnings(&self, examples: Examples<'_>) -> Result<Vec<String>> {
        let Plan { base, points, .. } = self.plan()?;
        let (settings, mut warnings) = (&base.settings, Vec::new());
        let truth = Truth::new(points[0].params.machine(), settings, examples)?;
        if truth.task == Task::Classes {
            warnings.extend(truth.classes.doubt(weighted_rows(&truth.weights)?.len()));
        }
        match (self.metric, settings.is_set(options::CLASS_WEIGHT)) {
            (None, true) => warnings.push("class-weight is set, but the search goes by plain accuracy, and may tune the weights away; to count them, use the metric cost".to_owned()),
            (Some(Metric::Cost), false) => warnings.push("no class-weight is set for all points, so the metric cost is the share of wrong labels".to_owned()),
            _ => {}
        }
        if truth.task == Task::Novelty && !truth.is_labelled && !self.is_automatic() {
            warnings.push("with no labels the score is the share of rows that are accepted, which favours a model that accepts every row; give labels, or leave out the grid".to_owned());
        }
        Ok(warnings)
    }

    fn is_automatic(&self) -> bool {
        self.axes.is_empty() || self.searches_rest
    }

    fn plan(&self) -> Result<Plan> {
        self.params.check_no_start()?;
        ensure!(
            !(self.searches_rest && self.axes.is_empty()),
            InvalidOption,
            "search-rest is for a grid; without one, all the options are searched anyway"
        );
        let mut base = self.params.clone();
        let searches = 1.0 + self.outer_folds.unwrap_or(0) as f64;
        let budget = base.settings.get(options::MAX_SECONDS).map(|seconds| seconds / searches);
        base.settings.unset(options::MAX_SECONDS);
        Ok(Plan { points: grid::points(&base, &self.axes)?, base, budget })
    }

    /// Searches. To get a model, fit the [best](Tuning::best) trial's `params`.
    pub fn run(&self, examples: Examples<'_>, folds: &Folds) -> Result<Tuning> {
        self.run_observed(examples, folds, &mut |_| ControlFlow::Continue(()))
    }

    /// Searches, calling `observer` about every 100 ms on this thread. If that breaks, the result is
    /// the best so far, or [`Cancelled`](Error::Cancelled) if nothing has a score yet.
    pub fn run_observed(
        &self,
        examples: Examples<'_>,
        folds: &Folds,
        observer: Observer<'_>,
    ) -> Result<Tuning> {
        self.run_with(Ranks::ALONE, None, examples, folds, observer)
    }

    /// Searches as one of the `ranks`, each of which has all the rows. If the `checkpoint`
    /// is told to stop, the result is [`Cancelled`](Error::Cancelled).
    #[doc(hidden)]
    pub fn run_with(
        &self,
        ranks: Ranks,
        checkpoint: Option<&Checkpoint>,
        examples: Examples<'_>,
        folds: &Folds,
        observer: Observer<'_>,
    ) -> Result<Tuning> {
        let mut plan = self.plan()?;
        let (_, memos) = plan.base.sharing_values(examples.rows());
        plan.points.iter_mut().for_each(|point| point.params.memos = Arc::downgrade(&memos));
        let shared = (plan.points[0].params.machine(), &plan.base.settings);
        let outer =
            self.outer_folds.map(|count| nested::outer_split(shared, examples, folds, count));
        let (outer, started) = (outer.transpose()?, Instant::now());
        // The caller sees one call, of which each search is an equal share.
        let searches = 1.0 + self.outer_folds.unwrap_or(0) as f64;
        let mut is_interrupted = false;
        let mut report = |done: f64, progress: &Progress| {
            let (fraction, seconds) = (done / searches, started.elapsed().as_secs_f64());
            is_interrupted =
                is_interrupted || observer(&Progress { fraction, seconds, ..*progress }).is_break();
            if is_interrupted { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let runner = (ranks, checkpoint);
        let mut tuning =
            self.search(&plan, runner, examples, folds, &mut |now| report(now.fraction, now))?;
        tuning.warnings.splice(0..0, self.warnings(examples)?);
        let Some(outer) = outer else { return Ok(tuning) };

        let (mut scores, mut is_complete) = (Vec::new(), true);
        let mut score_fold = |fold: usize| {
            let (weights, done) =
                (outer.weights_of(outer.others(fold).flatten())?, 1.0 + fold as f64);
            let seen = examples.weights(&weights);
            let inner = self
                .search(&plan, runner, seen, folds, &mut |now| report(done + now.fraction, now))?;
            is_complete &= inner.complete;
            let params = &inner.best().params;
            let score = nested::score_fold(&outer, fold, params, inner.metric, &mut |now| {
                report(done + 1.0, now)
            });
            let is_cancelled =
                ranks.any(inner.is_interrupted || matches!(score, Err(Error::Cancelled)));
            if is_cancelled { Err(Error::Cancelled) } else { score }
        };
        let outcome = match tuning.is_interrupted {
            true => Err(Error::Cancelled),
            false => (0..outer.folds.len())
                .try_for_each(|fold| score_fold(fold).map(|score| scores.push(score))),
        };
        match outcome {
            Ok(()) => tuning.outer = Some(OuterScore::of(scores)),
            Err(Error::Cancelled)
                if ranks.any(is_interrupted)
                    && !ranks.any(checkpoint.is_some_and(Checkpoint::is_stopping)) =>
            {
                tuning.complete = false;
                tuning.warnings.push("an interrupt came before the outer folds were done, so there is no outer score".to_owned());
            }
            Err(error) => return Err(error),
        }
        if !is_complete && tuning.outer.is_some() {
            tuning
                .warnings
                .push("max-seconds cut short the searches of some outer folds".to_owned());
        }
        Ok(tuning)
    }

    /// One search, with no outer folds.
    fn search(
        &self,
        Plan { base, points, budget }: &Plan,
        (ranks, checkpoint): (Ranks, Option<&Checkpoint>),
        examples: Examples<'_>,
        folds: &Folds,
        observer: Observer<'_>,
    ) -> Result<Tuning> {
        let split = Split::new(points[0].params.machine(), &base.settings, examples, folds)?;
        let metric = self.metric.unwrap_or(split.truth.default_metric());
        let criterion = Criterion::new(metric, self.searches_threshold, &base.settings);
        let mut is_thread_safe = true;
        for point in points {
            criterion.outputs(&split.truth, &point.params.settings)?;
            is_thread_safe &= point.params.given_kernel()?.is_thread_safe();
        }

        let is_automatic = self.is_automatic();
        let sample =
            (is_automatic && split.len() > 2 * SAMPLE).then(|| split.sample(SAMPLE)).transpose()?;
        let sample = sample.filter(|sample| sample.len() < split.len());
        let mut whole = Race::new(&split, criterion, ranks, checkpoint);
        let mut sampled =
            sample.as_ref().map(|sample| Race::new(sample, criterion, ranks, checkpoint));
        let (mut is_late, mut saving) = (false, Ok(()));
        let mut watch = |progress: &Progress| {
            observer(progress)?;
            is_late = budget.is_some_and(|budget| progress.seconds >= budget);
            saving = checkpoint.map_or(Ok(()), Checkpoint::save_if_due);
            let must_end =
                is_late || saving.is_err() || checkpoint.is_some_and(Checkpoint::is_stopping);
            if must_end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let fits = split.folds.len() * points.len() * if is_automatic { 50 } else { 1 };
        let (threads, work) =
            (base.settings.get(options::THREADS), split.work().saturating_mul(fits));
        let complete = Pool::run(threads, work, Some(&mut watch), |pool| {
            let pool = pool.parallel_if(is_thread_safe);
            let outcome = match is_automatic {
                true => automatic::search(points, &mut whole, sampled.as_mut(), pool),
                false => whole.score_all(points.clone(), 1.0, pool),
            };
            match outcome {
                // A kernel's callback can cancel too, but that is no request for the best so far.
                Err(Error::Cancelled) if pool.monitor().is_cancelled() => Ok(false),
                outcome => outcome.map(|()| true),
            }
        });
        // What is done is kept, however the search ended.
        let saving = saving.and_then(|()| checkpoint.map_or(Ok(()), Checkpoint::save));
        let complete = complete.and_then(|complete| saving.map(|()| complete))?;
        if ranks.any(checkpoint.is_some_and(Checkpoint::is_stopping)) {
            return Err(Error::Cancelled);
        }
        let ending = match (complete, ranks.any(is_late)) {
            (true, _) => None,
            (false, true) => Some(Ending::Budget),
            (false, false) => Some(Ending::Interrupt),
        };
        Tuning::of(whole, sampled, ending)
    }
}
