//! One machine at many values of C, for rows that it is to predict.
//!
//! Each problem is solved for rising C with one cache, every solve starting from the last. No model is
//! built: the new rows meet the support vectors once, and all the solutions are summed from the same
//! kernel values.

use ndarray::Array2;

use crate::base::error::ensure;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::data::classes::Classes;
use crate::engine::{CacheMemory, Combination};
use crate::machine::all_in_one::AllInOne;
use crate::machine::assembly::Fitted;
use crate::machine::labelled::Labelled;
use crate::machine::params::Params;
use crate::machine::problem::{Problem, costs};
use crate::machine::reduction::Reduction;
use crate::machine::solution::Solution;
use crate::machine::svc::Svc;
use crate::machine::svr::Svr;
use crate::machine::training::Training;
use crate::model::{Head, HeadScratch, Output, Report, pairs};
use crate::solver::{Goal, Solver};
use crate::{Examples, Machine, Model, Result};

/// The functions' values that are held at once in prediction.
const VALUES_AT_ONCE: usize = 1 << 21;

/// The solutions for each of some values of C, which are called steps.
pub struct Path<'a> {
    training: Training<'a>,
    steps: usize,
    /// By problem, and then by step. A problem's last solution serves the remaining steps too.
    solutions: Vec<Vec<Solution>>,
    /// The training rows, in sets that take part in the same problems.
    segments: Vec<Segment>,
    /// The model of the last step. All steps share its classes and its head.
    last: Model,
}

struct Segment {
    rows: Vec<usize>,
    problems: Vec<usize>,
}

/// What the problems of one path share.
#[derive(Clone, Copy)]
struct RisingCosts<'a> {
    training: &'a Training<'a>,
    costs: &'a [f64],
}

/// Whether fits with `params` that differ only in C can form a path.
pub fn suits(params: &Params) -> bool {
    options::C.is_for(params.machine()) && params.settings.get(options::CALIBRATION).is_none()
}

impl<'a> Path<'a> {
    /// Solves for each of `costs`, which rise from the C of `params`. It is one of `rivals` paths that
    /// may run at once.
    pub fn solve(
        params: &'a Params,
        costs: &[f64],
        examples: Examples<'a>,
        rivals: usize,
        pool: Pool<'_>,
    ) -> Result<Self> {
        let training = Training::new(params, examples, pool)?;
        let (labels, rising) =
            (examples.labels.unwrap_or_default(), RisingCosts { training: &training, costs });
        let whole =
            |problems| memory::copied(&training.rows).map(|rows| vec![Segment { rows, problems }]);
        let sharers = pool.threads().min(rivals);

        let (solutions, segments, fitted) = if params.machine().is_regressor() {
            let path =
                rising.alone(&Svr::new(&training, labels)?, &training.weights, sharers, pool)?;
            let expansion = training.side_by_side(&[&path[path.len() - 1]])?;
            (vec![path], whole(vec![0])?, Fitted::new(expansion, Head::Identity, Report::default()))
        } else {
            let labelled = Labelled::new(&training, labels)?;
            let reduction = Reduction::of(training.settings, labelled.classes.len())?;
            let solutions = match reduction {
                Some(reduction) => reduction.run(
                    (&training, &labelled),
                    rivals,
                    pool,
                    |solver, binary, pool| {
                        let problem = Svc::new(&training, &labelled, binary);
                        rising.solve(
                            &problem,
                            (solver, binary.rows),
                            &labelled.weights,
                            binary.share,
                            pool,
                        )
                    },
                )?,
                None => vec![rising.alone(
                    &AllInOne::new(&training, &labelled)?,
                    &labelled.weights,
                    sharers,
                    pool,
                )?],
            };
            let last = memory::collect(solutions.iter().filter_map(|path| path.last()))?;
            let fitted = training.classifier(&labelled, reduction, &last)?;
            let segments = match reduction {
                Some(Reduction::OneVsOne) => by_class(labelled.members),
                _ => whole((0..solutions.len()).collect())?,
            };
            (solutions, segments, fitted)
        };
        let last = training.model(fitted, pool)?;
        Ok(Self { training, steps: costs.len(), solutions, segments, last })
    }

    pub fn classes(&self) -> &Classes {
        &self.last.parts().classes
    }

    /// Whether every problem converged at this step.
    pub fn converged(&self, step: usize) -> bool {
        self.solutions.iter().all(|path| path[step.min(path.len() - 1)].outcome.stop.is_none())
    }

    /// Each step's `outputs` for `rows` of the data, each as rows × its width.
    pub fn evaluate(
        &self,
        rows: &[usize],
        outputs: &[Output],
        pool: Pool<'_>,
    ) -> Result<Vec<Vec<Array2<f64>>>> {
        let (parts, width) = (self.last.parts(), self.solutions[0][0].offsets.len());
        // Every function of every solution has a column. Problem p's begin at `starts[p]`.
        let (mut starts, mut offsets) = (Vec::new(), Vec::<f64>::new());
        for path in &self.solutions {
            starts.push(offsets.len());
            offsets.extend(path.iter().flat_map(|solution| &solution.offsets));
        }
        let terms = self.terms(&starts, width)?;
        let table = |&output: &Output| memory::zeros(rows.len(), parts.width(output)?);
        let mut results = (0..self.steps)
            .map(|_| outputs.iter().map(table).collect())
            .collect::<Result<Vec<Vec<_>>>>()?;
        let (mut values, mut scratch) = (Vec::new(), HeadScratch::default());
        scratch.fit_to(parts);

        let batch = (VALUES_AT_ONCE / offsets.len()).max(1);
        for (first, rows) in (0..).step_by(batch).zip(rows.chunks(batch)) {
            let mut sums: Array2<f64> = memory::zeros(offsets.len(), rows.len())?;
            for SegmentTerms { support, columns } in &terms {
                let part = self.training.ladder.double().score(support, rows, pool)?.values;
                for (&column, part) in columns.iter().zip(part.outer_iter()) {
                    sums.row_mut(column).scaled_add(1.0, &part);
                }
            }
            check_finite(&sums)?;
            for (step, result) in results.iter_mut().enumerate() {
                let columns: Vec<usize> = (self.solutions.iter().zip(&starts))
                    .map(|(path, start)| start + step.min(path.len() - 1) * width)
                    .flat_map(|start| start..start + width)
                    .collect();
                for (row, sums) in (first..).zip(sums.columns()) {
                    values.clear();
                    values.extend(columns.iter().map(|&column| sums[column] + offsets[column]));
                    for (table, &output) in result.iter_mut().zip(outputs) {
                        let out = table.row_mut(row).into_slice().expect("rows are contiguous");
                        parts.conclude(&values, output, &mut scratch, out);
                    }
                }
            }
        }
        pool.monitor().advance(rows.len() as f64 / self.training.examples.data.rows() as f64);
        Ok(results)
    }

    /// Each segment's share of the sums.
    fn terms(&self, starts: &[usize], width: usize) -> Result<Vec<SegmentTerms>> {
        let mut places = memory::filled((0, 0), self.training.weights.len())?;
        for (index, segment) in self.segments.iter().enumerate() {
            segment.rows.iter().enumerate().for_each(|(place, &row)| places[row] = (index, place));
        }
        let terms = |(index, Segment { rows, problems }): (usize, &Segment)| {
            let span = |&p: &usize| starts[p]..starts[p] + self.solutions[p].len() * width;
            let columns: Vec<usize> = problems.iter().flat_map(span).collect();
            let mut all = memory::zeros(rows.len(), columns.len())?;
            let solutions = problems.iter().flat_map(|&problem| &self.solutions[problem]);
            for (first, solution) in (0..).step_by(width).zip(solutions) {
                for ((vector, function), &coefficient) in solution.support.amounts.indexed_iter() {
                    let (segment, place) = places[solution.support.rows[vector]];
                    if segment == index {
                        all[(place, first + function)] = coefficient;
                    }
                }
            }
            Ok(SegmentTerms {
                support: Combination::non_zero(all.view(), |place| rows[place])?,
                columns,
            })
        };
        self.segments.iter().enumerate().map(terms).collect()
    }
}

/// Support vectors, and their coefficients in some columns.
struct SegmentTerms {
    support: Combination,
    columns: Vec<usize>,
}

/// The segments of one-vs-one: each class, with its pairs.
fn by_class(members: Vec<Vec<usize>>) -> Vec<Segment> {
    let mut segments: Vec<Segment> =
        members.into_iter().map(|rows| Segment { rows, problems: Vec::new() }).collect();
    for (problem, (first, second)) in pairs(segments.len()).enumerate() {
        [first, second].into_iter().for_each(|class| segments[class].problems.push(problem));
    }
    segments
}

fn check_finite(sums: &Array2<f64>) -> Result<()> {
    ensure!(
        sums.iter().all(|sum| sum.is_finite()),
        Numerical,
        "the score of a held-out row overflows: its values are far larger than the training rows'"
    );
    Ok(())
}

impl RisingCosts<'_> {
    /// The solutions of a fit's only problem, which is one of `sharers` that run at once.
    fn alone(
        self,
        problem: &impl Problem,
        weights: &[f64],
        sharers: usize,
        pool: Pool<'_>,
    ) -> Result<Vec<Solution>> {
        let (rows, mut memory) = (&self.training.rows, CacheMemory::default());
        self.solve(
            problem,
            (
                &mut self.training.solver(
                    rows,
                    &mut memory,
                    self.training.cache_bytes / sharers,
                )?,
                rows,
            ),
            weights,
            1.0,
            pool,
        )
    }

    /// Solves `problem` over the solver's rows for each cost, until the solution stops changing.
    fn solve(
        self,
        problem: &impl Problem,
        (solver, rows): (&mut Solver<'_>, &[usize]),
        weights: &[f64],
        share: f64,
        pool: Pool<'_>,
    ) -> Result<Vec<Solution>> {
        let (Self { training, costs: steps }, machine) = (self, self.training.settings.machine());
        let weights = memory::collect(rows.iter().map(|&row| weights[row]))?;
        costs(steps[steps.len() - 1], &weights)?;
        let goal = Goal {
            needs_objectives: false,
            ..training.goal(rows.len(), share / steps.len() as f64)
        };
        let mut state = solver.start(problem.dual(&weights)?, None, goal.tolerance, pool)?;
        let mut solutions = Vec::new();
        loop {
            let solved = problem.solve(solver, &mut state, goal, pool)?;
            let (objectives, mut solution) = (solved.objectives, solved.into_solution(rows)?);
            // These two have C in their problem even where no variable is at its bound.
            let is_final = !matches!(machine, Machine::L2Svc | Machine::NuSvr)
                && solution.outcome.stop.is_none()
                && solution.report.bounded == 0;
            solution.report.rows = Vec::new();
            solutions.push(solution);
            let remaining = steps.len() - solutions.len();
            if remaining == 0 || is_final {
                pool.monitor().advance(goal.share * remaining as f64);
                return Ok(solutions);
            }
            let factor = steps[solutions.len()] / steps[solutions.len() - 1];
            // While the loss outweighs ½‖w‖², most variables are at their bounds and grow with C. After
            // that the margin decides, and they hardly move. Those of nu-svr have a sum to keep.
            let grows = objectives.dual > objectives.norm_squared || machine == Machine::NuSvr;
            let stretch = if grows { factor } else { 1.0 };
            solver.raise_costs(&mut state, factor, stretch);
        }
    }
}
