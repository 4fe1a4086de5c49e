//! What every fit begins with: checked rows, their scaling, and the engines for its kernel.

use crate::base::error::ensure;
use crate::base::options::{self, Device};
use crate::base::ranks::Ranks;
use crate::base::settings::Settings;
use crate::base::threads::Pool;
use crate::data::examples::weighted_rows;
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::engine::{
    CacheMemory, Element, FloatTiler, Ladder, Overrides, Recipe, Reference, Rung, check_gram,
};
use crate::kernel::Defaults;
use crate::kernel::input::Input;
use crate::machine::checks;
use crate::machine::params::Params;
use crate::machine::solution::Solution;
use crate::machine::warm_start::WarmStart;
use crate::solver::{Goal, Solver};
use crate::{Examples, Kernel, Machine, Result};

/// By default a problem may take this many iterations a row, and at least so many in all.
const DEFAULT_ITERATIONS: (u64, u64) = (1000, 10_000_000);

/// The violation at which a loose solve of `machine` stops, which hardly shows in its predictions.
fn loose_tolerance(machine: Machine) -> f64 {
    match machine {
        // They start at 2, and the all-in-one machines at 1.
        Machine::CSvc | Machine::L2Svc => 1.0,
        Machine::CrammerSinger | Machine::WestonWatkins | Machine::LeeLinWahba => 0.3,
        _ => 0.1,
    }
}

/// A sample's problem may take this many iterations a row, so that a hard one leaves time for the others.
const SAMPLE_ITERATIONS: u64 = 100;

/// A fit to a sample of the rows, which stands in for the real one if time runs out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stage {
    pub rows: usize,
    pub is_loose: bool,
}

pub struct Training<'a> {
    pub params: &'a Params,
    pub settings: &'a Settings,
    pub examples: Examples<'a>,
    /// The ranks that hold the other rows. All that is listed by row is about this rank's.
    pub ranks: Ranks,
    /// Every row's sample weight.
    pub weights: Vec<f64>,
    /// The rows whose weight is not 0.
    pub rows: Vec<usize>,
    pub statistics: Statistics,
    pub scaling: Scaling,
    /// Other centres for some columns, which change this machine's functions only by a constant. The
    /// engines see the rows so centred.
    pub centres: Vec<(u32, f64)>,
    pub kernel: Kernel,
    pub input: Input,
    pub ladder: Ladder<'a>,
    pub start: Option<WarmStart<'a>>,
    pub cache_bytes: usize,
    /// When solvers are to stop.
    pub max_seconds: Option<f64>,
    /// If this is a stage, `rows` and `weights` are its own.
    pub stage: Option<Stage>,
    /// The binary problems' solutions from the stage before, if there are any.
    pub earlier: Vec<Solution>,
}

impl<'a> Training<'a> {
    pub fn new(params: &'a Params, examples: Examples<'a>, pool: Pool<'_>) -> Result<Self> {
        let (settings, data, kernel) = (&params.settings, examples.data, params.given_kernel()?);
        let input = checks::input(params, examples, &kernel)?;
        let weights = row_weights(examples, settings)?;
        let start = |model| WarmStart::new(model, settings, examples, &weights);
        let start = params.start.as_ref().map(start).transpose()?;
        let (rows, ranks) = (weighted_rows(&weights)?, data.ranks());
        if input == Input::KernelValues {
            check_gram(data, &rows, pool)?;
        }
        let statistics = match input {
            Input::Features => Statistics::in_runs(data, &rows, Some(&weights), pool)?,
            Input::Objects | Input::KernelValues => input.statistics(data, &rows, None)?,
        };
        let statistics = ranks.reduce(statistics, Statistics::merge)?;
        let scaling = Scaling::fit(settings.get(options::SCALE), &statistics)?
            .sparing(settings, data.columns())?;
        let defaults = Defaults::of((data, &rows), &statistics, &scaling);
        let (kernel, memos) = (kernel.resolve(settings, defaults)?, params.memos.upgrade());
        let kernel = memos.iter().try_fold(kernel, |kernel, all| all.attach(&kernel, &scaling))?;
        let machine = settings.machine();
        let sums_to_zero = machine.is_binary_classifier()
            || machine.is_regressor()
            || machine == Machine::KernelPca;
        let is_centred = match kernel.is_stationary() {
            true => kernel.mixes_columns(),
            false => sums_to_zero && kernel.absorbs_shifts(),
        };
        let centres = if is_centred { scaling.far_centres(&statistics)? } else { Vec::new() };
        let (centred, mut overrides) = (&scaling.centred(&centres)?, params.overrides);
        if settings.get(options::DEVICE) == Device::Gpu {
            overrides.lowest = Rung::Gpu;
        }
        let recipe = Recipe {
            kernel: &kernel,
            scaling: centred,
            statistics: &statistics,
            weights: &weights,
            overrides,
        };
        let ladder = Ladder::of(data, recipe, pool)?;
        let sharers = 1 + usize::from(memos.is_some_and(|memos| memos.is_in_use()));
        let cache_bytes = settings.cache_bytes(rows.len()) / sharers;
        Ok(Self {
            params,
            settings,
            examples,
            ranks,
            weights,
            rows,
            statistics,
            scaling,
            centres,
            kernel,
            input,
            ladder,
            start,
            cache_bytes,
            max_seconds: settings.get(options::MAX_SECONDS),
            stage: None,
            earlier: Vec::new(),
        })
    }

    /// Goes on with another `kernel` of distances, on engines from the `lowest`. The last kernel is the model's.
    pub fn set_kernel(&mut self, kernel: Kernel, lowest: Rung, pool: Pool<'_>) -> Result<()> {
        let (Self { scaling, statistics, weights, .. }, given) = (&*self, self.params.overrides);
        let overrides = Overrides { lowest: lowest.max(given.lowest), ..given };
        let recipe = Recipe { kernel: &kernel, scaling, statistics, weights, overrides };
        self.ladder = Ladder::of(self.examples.data, recipe, pool)?;
        self.kernel = kernel;
        Ok(())
    }

    /// Tiles of the kernel, for a machine that works on whole blocks of it.
    pub fn tiler<T: Element>(&self, pool: Pool<'_>) -> Result<FloatTiler<T>> {
        let (Self { kernel, rows, statistics, .. }, scaling) =
            (self, &self.scaling.centred(&self.centres)?);
        FloatTiler::new(
            Reference { kernel, data: self.examples.data, rows, statistics, scaling },
            pool,
        )
    }

    /// About the largest kernel value.
    pub fn magnitude(&self) -> f64 {
        self.ladder.inspection.magnitude
    }

    /// A solver over `rows`, with a cache of at most `cache_bytes`.
    pub fn solver<'s>(
        &'s self,
        rows: &[usize],
        memory: &'s mut CacheMemory,
        cache_bytes: usize,
    ) -> Result<Solver<'s>> {
        Solver::new(&self.ladder, rows, memory, cache_bytes, self.params.checkpoint.as_deref())
    }

    /// Whether an SVM's solve that was stopped at this `violation`, where its tolerance shrank by `scale`, is
    /// as good as a loose one. Before that, it is often worse than the solution of a small sample.
    pub fn is_good_enough(&self, violation: f64, scale: f64) -> bool {
        self.settings.machine().is_svm()
            && violation <= scale * loose_tolerance(self.settings.machine())
    }

    /// The goal of a problem that has so many `rows` on this rank, which is this `share` of the fit.
    pub fn goal(&self, rows: usize, share: f64) -> Goal {
        let rows = self.ranks.count(rows);
        let iterations = (DEFAULT_ITERATIONS.0 * rows as u64).max(DEFAULT_ITERATIONS.1);
        let iterations = self.settings.get(options::MAX_ITERATIONS).unwrap_or(iterations);
        let is_loose = self.stage.is_some_and(|stage| stage.is_loose);
        let most = self.stage.map_or(u64::MAX, |_| SAMPLE_ITERATIONS * rows as u64);
        Goal {
            tolerance: self
                .settings
                .get(options::TOLERANCE)
                .max(f64::from(is_loose) * loose_tolerance(self.settings.machine())),
            max_iterations: iterations.min(most),
            max_seconds: self.max_seconds,
            shrinking: self.settings.get(options::SHRINKING),
            share,
            needs_objectives: true,
            later_roundings: 0,
            ranks: self.ranks,
        }
    }
}

/// Every row's own weight, or 0 if its class has the weight 0.
pub fn row_weights(examples: Examples<'_>, settings: &Settings) -> Result<Vec<f64>> {
    let mut weights = examples.all_weights()?;
    for (class, _) in settings.class_weights().filter(|&(_, weight)| weight == 0.0) {
        let label = match examples.class_names {
            Some(names) => names.iter().position(|name| name == class).map(|at| at as f64),
            None => class.parse().ok(),
        };
        let rows = weights.iter_mut().zip(examples.labels.unwrap_or_default());
        rows.filter(|(_, own)| Some(**own) == label).for_each(|(weight, _)| *weight = 0.0);
        ensure!(
            examples.data.ranks().any(weights.iter().any(|&weight| weight > 0.0)),
            InvalidOption,
            "class-weight leaves no row any weight"
        );
    }
    Ok(weights)
}
