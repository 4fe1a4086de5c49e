//! The search for the options that cross-validate best.

use std::ops::ControlFlow;

use crate::base::checkpoint::Checkpoint;
use crate::base::error::{bail, ensure};
use crate::base::options;
use crate::base::threads::Pool;
use crate::selection::automatic::{self, SAMPLE};
use crate::selection::candidate::Trial;
use crate::selection::grid::{self, GridAxis, GridValue};
use crate::selection::race::Race;
use crate::selection::scheduler::{OneProcess, Scheduler};
use crate::selection::split::Split;
use crate::{Error, Examples, Folds, Kernel, Metric, Observer, Params, Progress, Result};

/// What to tune, and by which metric.
///
/// Without a grid, the search chooses those of `scale`, `gamma`, `C`, `nu`, `epsilon` and
/// `regularization` that the machine and kernel have and the options leave unset. With one, it scores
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
}

/// What a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// What the scores measure.
    pub metric: Metric,
    /// Every point, in the grid's order or else in the order of trying.
    pub trials: Vec<Trial>,
    /// The winner's place among the trials.
    pub best_index: usize,
    /// False if the budget or the observer ended the search early.
    pub complete: bool,
    /// What the user should know of the search.
    pub warnings: Vec<String>,
}

impl Search {
    /// A search in which every point has the machine and the options of `params`.
    pub fn new(params: Params) -> Self {
        Self { params, metric: None, axes: Vec::new() }
    }

    /// With what to optimise, in place of accuracy or, for regression, the mean squared error.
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

    pub(crate) fn add(&mut self, name: &str, value: &str) -> Result<()> {
        GridValue::parse(name, value).map(|value| grid::extend(&mut self.axes, name, value))
    }

    pub(crate) fn add_kernel(&mut self, kernel: Kernel) {
        let text = kernel.to_string();
        grid::extend(&mut self.axes, "kernel", GridValue::Kernel(kernel, text));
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
        self.run_with(&OneProcess, None, examples, folds, observer)
    }

    /// Searches as one of the `scheduler`'s processes, each of which has all the rows. If the `checkpoint`
    /// is told to stop, the result is [`Cancelled`](Error::Cancelled).
    #[doc(hidden)]
    pub fn run_with(
        &self,
        scheduler: &dyn Scheduler,
        checkpoint: Option<&Checkpoint>,
        examples: Examples<'_>,
        folds: &Folds,
        observer: Observer<'_>,
    ) -> Result<Tuning> {
        self.params.check_no_start()?;
        let mut base = self.params.clone();
        let budget = base.settings.get(options::MAX_SECONDS);
        base.settings.unset(options::MAX_SECONDS);
        let points = grid::points(&base, &self.axes)?;
        let metric = self.metric.unwrap_or(Metric::default_for(points[0].params.machine()));
        let mut seeded = Params::new(points[0].params.machine());
        seeded.set(options::SEED.name, &base.settings.get(options::SEED).to_string())?;
        let split = Split::new(&seeded, examples, folds)?;
        let mut is_thread_safe = true;
        for point in &points {
            let machine = point.params.machine();
            ensure!(machine.is_supervised(), InvalidOption, "{machine} has no labels to tune by");
            metric.output(&point.params)?;
            is_thread_safe &= point.params.given_kernel()?.is_thread_safe();
        }

        let is_automatic = self.axes.is_empty();
        let sample =
            (is_automatic && split.len() > 2 * SAMPLE).then(|| split.sample(SAMPLE)).transpose()?;
        let sample = sample.filter(|sample| sample.len() < split.len());
        let mut whole = Race::new(&split, metric, scheduler, checkpoint);
        let mut sampled =
            sample.as_ref().map(|sample| Race::new(sample, metric, scheduler, checkpoint));
        let (mut is_late, mut saving) = (false, Ok(()));
        let mut watch = |progress: &Progress| {
            observer(progress)?;
            is_late = budget.is_some_and(|budget| progress.seconds >= budget);
            saving = checkpoint.map_or(Ok(()), Checkpoint::save_if_due);
            let must_end =
                is_late || saving.is_err() || checkpoint.is_some_and(Checkpoint::is_stopping);
            if must_end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let fits = split.folds.len() * if is_automatic { 50 } else { points.len() };
        let (threads, work) =
            (base.settings.get(options::THREADS), split.work().saturating_mul(fits));
        let complete = Pool::run(threads, work, Some(&mut watch), |pool| {
            let pool = pool.parallel_if(is_thread_safe);
            let outcome = match is_automatic {
                true => automatic::search(&base, &mut whole, sampled.as_mut(), pool),
                false => whole.score_all(points.clone(), pool),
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
        if scheduler.any(checkpoint.is_some_and(Checkpoint::is_stopping))? {
            return Err(Error::Cancelled);
        }
        let ending = match (complete, scheduler.any(is_late)?) {
            (true, _) => None,
            (false, true) => Some("max-seconds"),
            (false, false) => Some("an interrupt"),
        };
        Tuning::of(metric, whole, sampled, ending)
    }
}

impl Tuning {
    /// Sums up the races. The `ending` is what cut them short.
    fn of(
        metric: Metric,
        whole: Race<'_>,
        sampled: Option<Race<'_>>,
        ending: Option<&str>,
    ) -> Result<Self> {
        let (all, mut trials, mut best_index) = (whole.split.len(), Vec::<Trial>::new(), None);
        for race in sampled.iter().chain([&whole]) {
            let (earlier, best) = (trials.len(), race.best());
            for (index, candidate) in race.candidates.iter().enumerate() {
                // A point's score on all rows replaces that on the sample.
                let trial = candidate.trial(race.split, all);
                let place = trials[..earlier].iter().position(|old| old.options == trial.options);
                if best == Some(index) {
                    best_index = place.or(Some(trials.len()));
                }
                match place {
                    Some(_) if trial.rows == 0 && trial.error.is_none() => {}
                    Some(place) => trials[place] = trial,
                    None => trials.push(trial),
                }
            }
        }
        let Some(best_index) = best_index.filter(|&best| trials[best].error.is_none()) else {
            let candidates = whole
                .candidates
                .into_iter()
                .chain(sampled.into_iter().flat_map(|race| race.candidates));
            match (ending, candidates.filter_map(|candidate| candidate.failure).next()) {
                (Some("max-seconds"), _) => {
                    bail!(
                        Limit,
                        "max-seconds ran out before any point had a score; raise max-seconds"
                    )
                }
                (Some(_), _) => return Err(Error::Cancelled),
                (None, Some((_, error))) => return Err(error),
                (None, None) => {
                    bail!(InvalidData, "the metric {metric} is undefined for these labels")
                }
            }
        };

        let mut warnings = Vec::new();
        let count = |test: fn(&Trial) -> bool| trials.iter().filter(|trial| test(trial)).count();
        if let Some(ending) = ending {
            warnings.push(format!(
                "the search stopped at {ending} with {} of its {} points so far scored in full; the best was scored on {} of {all} rows",
                count(|trial| trial.complete),
                trials.len(),
                trials[best_index].rows
            ));
        }
        if let Some(error) = trials.iter().find_map(|trial| trial.error.as_ref()) {
            let failed = count(|trial| trial.error.is_some());
            warnings.push(format!("{failed} of {} points failed, such as: {error}", trials.len()));
        }
        if let unconverged @ 1.. = count(|trial| !trial.converged) {
            warnings.push(format!(
                "{unconverged} of {} points had a fit that did not converge, {} the best",
                trials.len(),
                if trials[best_index].converged { "but not" } else { "among them" }
            ));
        }
        Ok(Self { metric, trials, best_index, complete: ending.is_none(), warnings })
    }

    /// The trial with the best score, among those scored on the most folds. A tie goes to the lower
    /// C, and then to the earlier trial.
    pub fn best(&self) -> &Trial {
        &self.trials[self.best_index]
    }

    /// Why the best score overstates what new rows will get, in a sentence to show beside it.
    pub fn note(&self) -> &'static str {
        "the winning score is optimistic, as it was chosen on the rows that measure it; judge the model on rows that the search never saw"
    }
}
