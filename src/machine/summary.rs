//! The report of a fit, and its advice where a solve fell short.

use crate::base::{memory, options};
use crate::machine::solution::Solution;
use crate::machine::training::Training;
use crate::model::Report;
use crate::solver::{Outcome, Stop};
use crate::{Machine, Result};

impl Training<'_> {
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
    pub fn report(&self, solutions: Vec<Solution>) -> Result<Report> {
        let violation =
            solutions.iter().map(|solution| solution.outcome.violation).fold(0.0, f64::max);
        let mut report = Report { converged: true, kkt_violation: violation, ..Report::default() };
        for Solution { outcome, report: problem, warning, .. } in solutions {
            report.converged &= outcome.stop.is_none();
            report.primal_objective += problem.primal_objective;
            report.dual_objective += problem.dual_objective;
            report.iterations += problem.iterations;
            memory::push(&mut report.problems, problem)?;
            for warning in
                outcome.stop.map(|stop| self.explain(stop, violation)).into_iter().chain(warning)
            {
                if !report.warnings.contains(&warning) {
                    report.warnings.push(warning);
                }
            }
        }
        Ok(report)
    }

    pub fn explain(&self, stop: Stop, violation: f64) -> String {
        let tolerance = self.settings.get(options::TOLERANCE);
        let easing = match self.settings.machine() {
            Machine::KernelPca => "fewer components",
            Machine::Density => "another bandwidth",
            machine if options::C.is_for(machine) => "a lower C",
            _ => "a higher nu",
        };
        let remedy = format!("scaling the data with the option `scale`, or {easing}");
        match stop {
            Stop::Seconds | Stop::Iterations => {
                let limit = if stop == Stop::Seconds { "max-seconds" } else { "max-iterations" };
                format!(
                    "the fit stopped at {limit} with a KKT violation of {violation:.3e}, before reaching its tolerance; raise that limit, or speed it up by {remedy}"
                )
            }
            Stop::Sample(0) => "the fit stopped at max-seconds before it had begun on some of the classes, so their scores mean nothing; raise that limit".to_owned(),
            Stop::Sample(rows) => format!(
                "the fit stopped at max-seconds, so the model was solved roughly on as few as {rows} rows, and the report describes only those; raise that limit, or speed it up by {remedy}"
            ),
            Stop::Margin => "nu-svc's margin is too small to resolve, so its scores are unreliable; raise nu, or use c-svc".to_owned(),
            Stop::Rounding => format!(
                "the problem's terms are so large, or the tolerance of {tolerance:e} so small, that rounding errors in f64 hide whether it is met; try a larger tolerance, {remedy}"
            ),
        }
    }
}
