//! What every fit begins and ends with: checked input and a fitted kernel, and then the model.

use ndarray::Array2;

use crate::base::checkpoint::Checkpoint;
use crate::base::error::ensure;
use crate::base::memory;
use crate::base::options::{self, Scale};
use crate::base::settings::Settings;
use crate::base::simd::Real;
use crate::base::threads::Pool;
use crate::data::classes::Classes;
use crate::data::examples::weighted_rows;
use crate::data::scaling::Scaling;
use crate::data::schema::Schema;
use crate::data::statistics::Statistics;
use crate::data::store::Store;
use crate::kernel::evaluator::{Evaluator, Reference};
use crate::kernel::gram::{CacheMemory, Gram};
use crate::kernel::input::Input;
use crate::kernel::matrix::{Glimpse, check_gram};
use crate::machine::density;
use crate::machine::problem::Solution;
use crate::machine::warm_start::WarmStart;
use crate::model::{Calibrated, Expansion, Head, Parts, Report, Shape};
use crate::solver::{Goal, Outcome, Solver, Stop};
use crate::{Data, Examples, Kernel, Machine, Model, Params, Result};

pub struct Training<'a> {
    pub settings: &'a Settings,
    pub examples: Examples<'a>,
    pub store: Store<'a>,
    checkpoint: Option<&'a Checkpoint>,
    /// Every row's sample weight.
    pub weights: Vec<f64>,
    /// The rows whose weight is not 0.
    pub rows: Vec<usize>,
    pub evaluator: Evaluator,
    /// About the largest kernel value.
    pub magnitude: f64,
    is_distance: bool,
    pub scaling: Scaling,
    pub statistics: Statistics,
    pub start: Option<WarmStart<'a>>,
    kernel: Kernel,
    input: Input,
}

/// What a machine hands back.
pub struct Fitted {
    pub expansion: Expansion,
    pub head: Head,
    pub classes: Classes,
    pub calibration: Option<Calibrated>,
    pub report: Report,
}

impl Fitted {
    /// One that has no classes yet.
    pub fn new(expansion: Expansion, head: Head, report: Report) -> Self {
        Self { expansion, head, classes: Classes::default(), calibration: None, report }
    }
}

impl<'a> Training<'a> {
    pub fn new(params: &'a Params, examples: Examples<'a>, pool: Pool<'_>) -> Result<Self> {
        let (settings, data, kernel) = (&params.settings, examples.data, params.given_kernel()?);
        examples.check()?;
        if settings.machine() == Machine::Density {
            density::check(settings, data.columns())?;
        }
        let input = Input::of(&kernel)?;
        input.check(data.is_objects())?;
        check_reach(params, examples, input)?;
        let scale = settings.get(options::SCALE);
        ensure!(
            scale == Scale::None || input == Input::Features,
            InvalidOption,
            "scale is {scale}, but the kernel `{kernel}` does not see features"
        );
        let groups = examples.groups.filter(|_| !params.is_tuned);
        check_calibration(settings, Examples { groups, ..examples })?;
        let start = params.start.as_ref().map(|model| WarmStart::new(model, settings, examples));
        let start = start.transpose()?;

        let weights = examples.all_weights();
        let rows = weighted_rows(&weights);
        if input == Input::KernelValues {
            check_gram(data, &rows, pool)?;
        }
        let store = Store::new(data, examples.ranks());
        let own_weights = Vec::from_iter(
            weights.iter().copied().skip(store.ranks.rank()).step_by(store.ranks.size()),
        );
        let own = weighted_rows(&own_weights);
        let statistics = match input {
            Input::Features => Statistics::in_runs(data, &own, &own_weights, pool)?,
            _ => input.statistics(data, &own, None)?,
        }
        .pooled(store.ranks)?;
        let scaling = Scaling::fit(scale, &statistics)?.sparing(settings, data.columns())?;
        let kernel = kernel.resolve(settings, scaling.default_gamma(&statistics))?;
        let reference = Reference { data, rows: &own, statistics: &statistics, scaling: &scaling };
        let (evaluator, Glimpse { largest: magnitude, is_distance }) =
            prepare(&kernel, reference, pool)?;
        Ok(Self {
            settings,
            examples,
            store,
            checkpoint: params.checkpoint.as_deref(),
            weights,
            rows,
            evaluator,
            magnitude,
            is_distance,
            scaling,
            statistics,
            start,
            kernel,
            input,
        })
    }

    /// Goes on with another `kernel` over the same kind of input. The last one is the model's.
    pub fn set_kernel(&mut self, kernel: Kernel, pool: Pool<'_>) -> Result<()> {
        let Self { examples, rows, statistics, scaling, .. } = &*self;
        let reference = Reference { data: examples.data, rows, statistics, scaling };
        (self.evaluator, Glimpse { largest: self.magnitude, is_distance: self.is_distance }) =
            prepare(&kernel, reference, pool)?;
        self.kernel = kernel;
        Ok(())
    }

    pub fn cache_bytes(&self) -> f64 {
        self.settings.get(options::CACHE_MB) * f64::from(1 << 20)
    }

    /// The kernel matrix among `rows`, for a machine that needs no solver.
    pub fn gram<'s, T: Real>(
        &'s self,
        rows: Vec<usize>,
        memory: &'s mut CacheMemory,
    ) -> Gram<'s, T> {
        let room = memory.room(&self.evaluator, [rows.len(); 2], self.cache_bytes() as usize);
        let cache = bytemuck::try_cast_slice_mut(room).unwrap_or_default();
        Gram::new(&self.evaluator, &self.store, rows, cache)
    }

    /// A solver over `rows`, which is one of `sharers` that run at once.
    pub fn solver<'s>(
        &'s self,
        rows: Vec<usize>,
        memory: &'s mut CacheMemory,
        sharers: usize,
    ) -> Solver<'s> {
        let bytes = self.cache_bytes() / sharers as f64;
        Solver::new(
            &self.evaluator,
            self.magnitude,
            &self.store,
            rows,
            memory,
            bytes as usize,
            self.checkpoint,
        )
    }

    /// The goal of a problem over so many `rows`, which is this `share` of the fit.
    pub fn goal(&self, rows: usize, share: f64) -> Goal {
        Goal {
            tolerance: self.settings.get(options::TOLERANCE),
            max_iterations: self
                .settings
                .get(options::MAX_ITERATIONS)
                .unwrap_or((1000 * rows as u64).max(10_000_000)),
            max_seconds: self.settings.get(options::MAX_SECONDS),
            shrinking: self.settings.get(options::SHRINKING),
            share,
        }
    }

    /// The functions of `solutions`, side by side.
    pub fn expansion(&self, solutions: &[&Solution]) -> Result<Expansion> {
        let mut indices: Vec<usize> =
            solutions.iter().flat_map(|solution| &solution.support).copied().collect();
        indices.sort_unstable();
        indices.dedup();
        let offsets: Vec<f64> =
            solutions.iter().flat_map(|solution| &solution.offsets).copied().collect();
        let mut coefficients = memory::zeros(indices.len(), offsets.len())?;
        let mut first = 0;
        for solution in solutions {
            for ((vector, output), &coefficient) in solution.coefficients.indexed_iter() {
                coefficients[(
                    indices.partition_point(|&row| row < solution.support[vector]),
                    first + output,
                )] = coefficient;
            }
            first += solution.offsets.len();
        }
        self.expansion_over(indices, coefficients, offsets)
    }

    /// Functions whose support vectors are the training rows at `indices`.
    pub fn expansion_over(
        &self,
        indices: Vec<usize>,
        coefficients: Array2<f64>,
        offsets: Vec<f64>,
    ) -> Result<Expansion> {
        let vectors = match self.input {
            Input::KernelValues => Data::objects(indices.iter().copied())?,
            Input::Features | Input::Objects => self.store.select(&indices)?,
        };
        Ok(Expansion { indices, vectors, coefficients, offsets, class_starts: None })
    }

    /// The one function of a machine that has no classes.
    pub fn single(&self, solution: Solution, head: Head) -> Result<Fitted> {
        let expansion = self.expansion(&[&solution])?;
        Ok(Fitted::new(expansion, head, self.report(vec![solution])))
    }

    /// The part of a report that tells of `outcome`.
    pub fn outcome_report(&self, outcome: Outcome) -> Report {
        let Outcome { violation, iterations, stop } = outcome;
        Report {
            converged: stop.is_none(),
            kkt_violation: violation,
            iterations,
            warnings: stop.map(|stop| self.explain(stop, violation)).into_iter().collect(),
            ..Report::default()
        }
    }

    /// Sums up `solutions`.
    pub fn report(&self, solutions: Vec<Solution>) -> Report {
        let violation =
            solutions.iter().map(|solution| solution.outcome.violation).fold(0.0, f64::max);
        let mut report = Report { converged: true, kkt_violation: violation, ..Report::default() };
        for Solution { outcome, report: problem, warning, .. } in solutions {
            report.converged &= outcome.stop.is_none();
            report.primal_objective += problem.primal_objective;
            report.dual_objective += problem.dual_objective;
            report.iterations += problem.iterations;
            report.problems.push(problem);
            for warning in
                outcome.stop.map(|stop| self.explain(stop, violation)).into_iter().chain(warning)
            {
                if !report.warnings.contains(&warning) {
                    report.warnings.push(warning);
                }
            }
        }
        report
    }

    fn explain(&self, stop: Stop, violation: f64) -> String {
        let tolerance = self.settings.get(options::TOLERANCE);
        let easing = match self.settings.machine() {
            Machine::KernelPca => "fewer components",
            Machine::Density => "another bandwidth",
            machine if options::C.is_for(machine) => "a lower C",
            _ => "a higher nu",
        };
        let remedy = format!("scaling the data (as with --scale range) or {easing}");
        match stop {
            Stop::Seconds | Stop::Iterations => {
                let limit = if stop == Stop::Seconds { "max-seconds" } else { "max-iterations" };
                format!(
                    "the fit stopped at {limit} with a KKT violation of {violation:.3e}, before reaching its tolerance; raise that limit, or speed it up by {remedy}"
                )
            }
            Stop::Margin => "nu-svc's margin is too small to resolve, so its scores are unreliable; raise nu, or use c-svc".to_owned(),
            Stop::Rounding => format!(
                "rounding errors are too large to reach or confirm the tolerance of {tolerance:e}; try a larger tolerance, {remedy}"
            ),
        }
    }

    pub fn model(&self, fitted: Fitted, pool: Pool<'_>) -> Result<Model> {
        let Fitted { expansion, head, classes, calibration, mut report } = fitted;
        report.support_vectors = expansion.indices.len();
        report.fit_seconds = pool.monitor().seconds();
        report.warnings.extend(self.is_distance.then(|| {
            "the kernel looks like a distance: it is 0 from a row to itself, where a kernel is large; try exp(-distance)".to_owned()
        }));
        let data = self.examples.data;
        let shape = match self.input {
            Input::KernelValues => {
                Shape { rows: data.rows(), columns: data.rows(), open_ended: false }
            }
            _ => Shape {
                rows: self.examples.rows(),
                columns: data.columns(),
                open_ended: data.is_open_ended(),
            },
        };
        let (settings, kernel, scaling) =
            (self.settings.clone(), self.kernel.clone(), self.scaling.clone());
        Model::from_parts(Parts {
            settings,
            kernel,
            scaling,
            schema: Schema::default(),
            shape,
            classes,
            expansion,
            head,
            calibration,
            report,
        })
    }
}

/// An evaluator that is ready for a fit on the `reference` rows, and a glimpse of its values.
fn prepare(
    kernel: &Kernel,
    reference: Reference<'_>,
    pool: Pool<'_>,
) -> Result<(Evaluator, Glimpse)> {
    let mut evaluator = Evaluator::new(kernel, reference, pool)?;
    evaluator.make_ready(reference, pool)?;
    let mut glimpse = evaluator.sample(reference.data, reference.rows, pool)?;
    glimpse.largest = reference.statistics.ranks.reduce(glimpse.largest, f64::max)?;
    Ok((evaluator, glimpse))
}

/// Refuses ranks and checkpoints where they would not be honoured.
fn check_reach(params: &Params, examples: Examples<'_>, input: Input) -> Result<()> {
    let (machine, is_alone) = (params.machine(), examples.ranks().is_alone());
    let is_svm = machine.is_svm();
    ensure!(
        is_svm || params.checkpoint.is_none(),
        InvalidOption,
        "checkpoints are for the SVMs, not for {machine}"
    );
    ensure!(
        is_svm || is_alone,
        InvalidOption,
        "only the SVMs can be split among ranks, and not {machine}"
    );
    ensure!(
        input == Input::Features || is_alone,
        InvalidOption,
        "a precomputed kernel cannot be split among ranks"
    );
    Ok(())
}

/// Refuses what only calibration would use, when there is none.
fn check_calibration(settings: &Settings, examples: Examples<'_>) -> Result<()> {
    let machine = settings.machine();
    ensure!(
        machine.is_classifier() || examples.class_names.is_none(),
        InvalidData,
        "class names were given, but {machine} has no classes"
    );
    if settings.get(options::CALIBRATION).is_none() {
        for name in [options::THRESHOLD.name, options::CALIBRATION_FOLDS.name] {
            ensure!(
                !settings.is_set_by_name(name),
                InvalidOption,
                "{name} is set, but needs the option calibration, such as platt"
            );
        }
        ensure!(
            examples.groups.is_none(),
            InvalidOption,
            "groups were given, but only folds use them, and this fit has no calibration"
        );
    }
    Ok(())
}
