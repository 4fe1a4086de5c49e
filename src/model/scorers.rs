//! A model's ladder of engines, and when a row's values are good enough to leave it.
//!
//! A label needs only a margin that is larger than its error bound, so the cheapest engine serves most
//! rows. A score needs a bound below a quarter of the tolerance. Which engines a row meets depends on the
//! model, the outputs and that row alone.

use std::sync::OnceLock;

use crate::Result;
use crate::base::memory;
use crate::base::options::{self, Device};
use crate::base::threads::{Pool, Work, once};
use crate::data::statistics::Statistics;
use crate::engine::{self, Overrides, Reference, Rung, Scorer};
use crate::kernel::input::Input;
use crate::model::head::{Head, Output};
use crate::model::parts::Parts;
use crate::model::report::ProblemReport;

/// The rungs of a model's ladder. The first stands for the cheapest engine that suits.
pub const RUNGS: [Rung; 3] = [Rung::Integer, Rung::Double, Rung::Plain];

/// With fewer values in its support vectors than this, a model gains nothing below `f64`.
const SMALL: Work = 1 << 11;

/// About the cheapest engines' bound on a score, for each unit of its coefficients.
const CHEAP_BOUND: f64 = 2e-6;

/// A value that errs by no more than this is as good as `f64` makes it: bounds are worst cases, and are
/// some thirty times the errors that occur.
const OWN_ROUNDING: f64 = 2048.0 * f64::EPSILON;

/// Where a model does not say how small its scores are, they are taken to be this small.
const UNKNOWN_SCALE: f64 = 1e-4;

/// Each is built when a row first needs it.
#[derive(Default)]
pub struct Scorers {
    overrides: Overrides,
    statistics: OnceLock<Statistics>,
    /// The mean over the functions of their `Σ |β|`.
    weight: OnceLock<f64>,
    by_rung: [OnceLock<Option<Box<dyn Scorer>>>; RUNGS.len()],
}

/// What some outputs ask of a row's values.
#[derive(Clone, Copy)]
pub struct Demand {
    /// The place in [`RUNGS`] from which rows start.
    pub first: usize,
    /// The most that a value may err, unless only its side of the boundary counts.
    pub allowance: Option<f64>,
}

impl Demand {
    /// Whether values with these `bounds`, whose kernel values have this `rounding`, are close enough.
    pub fn is_met(self, bounds: &[f64], rounding: f64) -> bool {
        let most = self.allowance.filter(|_| rounding > OWN_ROUNDING).unwrap_or(f64::MAX);
        bounds.iter().fold(true, |all, &bound| all & (bound <= most))
    }
}

impl Scorers {
    pub fn new(overrides: Overrides) -> Self {
        Self { overrides, ..Self::default() }
    }

    pub fn is_built(&self) -> bool {
        self.statistics.get().is_some()
    }

    pub fn demand(&self, parts: &Parts, outputs: &[Output], tolerance: f64) -> Demand {
        let is_calibrated = parts.calibration.is_some();
        let (scale, is_by_margin, may_be_cheap) = match parts.head {
            Head::Votes { .. } | Head::RankedVotes(_) | Head::Argmax => {
                (parts.precision.scale.or(Some(1.0)), !is_calibrated, !is_calibrated)
            }
            Head::Novelty | Head::Signs => (parts.precision.scale, true, true),
            Head::Identity => (parts.precision.scale, false, true),
            // Their digits matter beyond the fit's tolerance.
            Head::Nearest(_) => (Some(1.0), false, false),
            Head::Projection | Head::Density { .. } => (None, false, false),
        };
        // A class's score has a third of the error of each of its pairs.
        let pairs = parts.expansion.class_starts.as_ref().map_or(0, |_| parts.classes.len() - 1);
        let allowance =
            tolerance / 4.0 * scale.unwrap_or(UNKNOWN_SCALE) / (pairs as f64 / 3.0).max(1.0);
        let allowance = (!is_by_margin || outputs != [Output::Labels]).then_some(allowance);
        let weight = || {
            let total = parts.expansion.coefficients.fold(0.0, |sum, c| sum + c.abs());
            total / parts.expansion.offsets.len() as f64
        };
        let is_hopeful =
            allowance.is_none_or(|most| CHEAP_BOUND * self.weight.get_or_init(weight) <= most);
        Demand { first: usize::from(!(may_be_cheap && is_hopeful)), allowance }
    }

    /// The scorer at this `place` in [`RUNGS`], if one suits the model.
    pub fn get(
        &self,
        parts: &Parts,
        place: usize,
        pool: Option<Pool<'_>>,
    ) -> Result<Option<&dyn Scorer>> {
        let build = |pool: Pool<'_>| self.build(parts, RUNGS[place], pool);
        let build = || pool.map_or_else(|| Pool::run(Some(1), 0, None, build), build);
        Ok(once(&self.by_rung[place], build)?.as_deref())
    }

    /// The scorer that takes the first place, if the model's device is the GPU. It must not outlive the call.
    pub fn on_gpu(&self, parts: &Parts, pool: Pool<'_>) -> Result<Option<Box<dyn Scorer>>> {
        match parts.settings.get(options::DEVICE) {
            Device::Gpu => self.build(parts, Rung::Gpu, pool),
            Device::Cpu => Ok(None),
        }
    }

    fn build(&self, parts: &Parts, rung: Rung, pool: Pool<'_>) -> Result<Option<Box<dyn Scorer>>> {
        let (Parts { kernel, expansion, .. }, (scaling, offsets)) = (parts, parts.centred()?);
        let (data, rows) = (&expansion.vectors, &memory::collect(0..expansion.indices.len())?);
        let statistics = once(&self.statistics, || match Input::of(kernel)? {
            Input::Features => Statistics::in_runs(data, rows, None, pool),
            input => input.statistics(data, rows, None),
        })?;
        // A linear model's weights cost less than any tile, and a callback should not be called twice.
        let is_small = data.bulk() + 10 * data.rows() < SMALL && self.overrides.policy.is_none();
        if rung == RUNGS[0] && (is_small || kernel.is_linear() || kernel.has_callbacks()) {
            return Ok(None);
        }
        let reference = Reference { kernel, data, rows, statistics, scaling: &scaling };
        let norm = largest_norm(&parts.report.problems);
        let engine = engine::engine(rung, norm.is_finite(), reference, self.overrides, pool)?;
        engine.map(|engine| engine.scorer(expansion, (offsets, norm), pool)).transpose()
    }
}

/// At least the norm of each function that came from these `problems`, or infinity if that is unknown.
///
/// The margin came from inexact scores, but the objectives were moved apart by more than it can err.
fn largest_norm(problems: &[ProblemReport]) -> f64 {
    let norm = |problem: &ProblemReport| match problem.support_vectors {
        0 => 0.0,
        _ => {
            let gap = (problem.primal_objective - problem.dual_objective).abs();
            (problem.margin.powi(-2) + gap).sqrt()
        }
    };
    problems.iter().map(norm).reduce(f64::max).unwrap_or(f64::INFINITY)
}
