//! What LIBSVM prints at the end of each problem that it solves.

use mercer::internal::libsvm::LibsvmModel;
use mercer::internal::{memory, pairs};
use mercer::{Machine, Report, Result};
use ndarray::s;

use crate::classes::Classes;
use crate::console::inform;
use crate::parameters::Parameters;

#[derive(Clone, Copy)]
pub struct SolverSummary {
    iterations: u64,
    /// The parameter with which a sibling machine has the same solution.
    pub equivalent: Option<(&'static str, f64)>,
    objective: f64,
    rho: f64,
    pub support_vectors: usize,
    bounded: usize,
}

impl SolverSummary {
    /// One for each function of a `model`, which was fitted to so many `rows`.
    pub fn of(
        report: &Report,
        model: &LibsvmModel,
        rows: usize,
        classes: Option<&Classes>,
        given: &Parameters,
    ) -> Result<Vec<Self>> {
        let nus = implied_nus(model, rows, classes, given)?;
        let solved = report.problems.iter().zip(&model.rho).zip(nus);
        memory::collect(solved.map(|((problem, &rho), nu)| Self {
            iterations: problem.iterations,
            equivalent: match given.machine {
                Machine::NuSvc => Some(("C", 1.0 / problem.rho_or_epsilon)),
                Machine::NuSvr => Some(("epsilon", problem.rho_or_epsilon)),
                Machine::OneClass => None,
                _ => nu.map(|nu| ("nu", nu)),
            },
            objective: -problem.dual_objective,
            rho,
            support_vectors: problem.support_vectors,
            bounded: problem.bounded,
        }))
    }

    pub fn print(&self) {
        let Self { iterations, equivalent, objective, rho, support_vectors, bounded } = self;
        inform("*");
        inform(format!("\noptimization finished, #iter = {iterations}\n"));
        if let Some((name, value)) = equivalent {
            inform(format!("{name} = {value:.6}\n"));
        }
        inform(format!("obj = {objective:.6}, rho = {rho:.6}\n"));
        inform(format!("nSV = {support_vectors}, nBSV = {bounded}\n"));
    }
}

/// Ends the summaries of a classifier.
pub fn print_total(support_vectors: usize) {
    inform(format!("Total nSV = {support_vectors}\n"));
}

/// For each function whose variables share one bound, their mean as a share of it.
fn implied_nus(
    model: &LibsvmModel,
    rows: usize,
    classes: Option<&Classes>,
    given: &Parameters,
) -> Result<Vec<Option<f64>>> {
    let coefficients = &model.coefficients;
    let sum =
        |rows, column| coefficients.slice(s![rows, column]).fold(0.0, |sum, c: &f64| sum + c.abs());
    let Some(Classes { labels, members }) = classes else {
        return Ok(vec![Some(sum(0..coefficients.nrows(), 0) / (given.cost * rows as f64))]);
    };
    let mut starts = vec![0];
    model.counts.iter().for_each(|count| starts.push(starts[starts.len() - 1] + count));
    let costs = given.costs(labels);
    memory::collect(pairs(labels.len()).map(|(first, second)| {
        // The two classes' variables have the same sum.
        let total = 2.0 * sum(starts[second]..starts[second + 1], first);
        let rows = members[first].len() + members[second].len();
        (costs[first] == costs[second]).then(|| total / (costs[first] * rows as f64))
    }))
}
