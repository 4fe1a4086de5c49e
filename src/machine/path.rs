//! One machine at many values of C, for rows that it is to predict.
//!
//! Each problem is solved for rising C with one cache, every solve starting from the last. No model is
//! built: the new rows meet the support vectors once, and all the solutions are summed from the same
//! kernel values.

use ndarray::Array2;

use crate::base::error::ensure;
use crate::base::memory;
use crate::base::options;
use crate::base::threads::Pool;
use crate::data::Row;
use crate::data::classes::Classes;
use crate::kernel::gram::CacheMemory;
use crate::machine::all_in_one::AllInOne;
use crate::machine::classifier::{Labelled, assemble};
use crate::machine::problem::{Problem, Solution, costs};
use crate::machine::reduction::Reduction;
use crate::machine::svc::Svc;
use crate::machine::svr::Svr;
use crate::machine::training::{Fitted, Training};
use crate::model::{Head, HeadScratch, Output, Report, pairs};
use crate::solver::Change;
use crate::{Examples, Machine, Model, Params, Result};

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
struct Climb<'a> {
    training: &'a Training<'a>,
    costs: &'a [f64],
    /// The solvers that run at once.
    sharers: usize,
}

/// Whether fits with `params` that differ only in C can form a path.
pub fn suits(params: &Params) -> bool {
    let machine = params.machine();
    let has_cost = machine.is_all_in_one()
        || matches!(machine, Machine::CSvc | Machine::L2Svc | Machine::EpsilonSvr | Machine::NuSvr);
    has_cost && params.settings.get(options::CALIBRATION).is_none()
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
        let (labels, pool) = (examples.labels.unwrap_or_default(), training.evaluator.pool(pool));
        let climb = Climb { training: &training, costs, sharers: pool.threads().min(rivals) };
        let whole = |problems| vec![Segment { rows: training.rows.clone(), problems }];

        let (solutions, segments, fitted) = if params.machine().is_regressor() {
            let problem = Svr::new(&training, labels);
            let mut solutions = climb.alone(&problem, &training.weights, pool)?;
            solutions.iter_mut().for_each(|solution| solution.offsets[0] += problem.shift);
            let fitted = Fitted {
                expansion: training.expansion(&[&solutions[solutions.len() - 1]])?,
                head: Head::Identity,
                classes: Classes::default(),
                calibration: None,
                report: Report::default(),
            };
            (vec![solutions], whole(vec![0]), fitted)
        } else {
            let labelled = Labelled::new(&training, labels)?;
            let reduction = Reduction::of(training.settings, labelled.classes.len())?;
            let solutions = match reduction {
                Some(reduction) => climb.binary(reduction, &labelled, pool)?,
                None => {
                    let problem = AllInOne::new(&training, &labelled);
                    vec![climb.alone(&problem, &labelled.weights, pool)?]
                }
            };
            let last: Vec<&Solution> = solutions.iter().filter_map(|path| path.last()).collect();
            let fitted = assemble(&training, &labelled, reduction, &last)?;
            let segments = match reduction {
                Some(Reduction::OneVsOne) => by_class(labelled.members),
                _ => whole((0..solutions.len()).collect()),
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

    /// Each step's `output` for `rows` of the data, as rows × its width.
    pub fn evaluate(
        &self,
        rows: &[usize],
        output: Output,
        pool: Pool<'_>,
    ) -> Result<Vec<Array2<f64>>> {
        let (parts, width) = (self.last.parts(), self.solutions[0][0].offsets.len());
        // Every function of every solution has a column. Problem p's begin at `starts[p]`.
        let (mut starts, mut offsets) = (Vec::new(), Vec::<f64>::new());
        for path in &self.solutions {
            starts.push(offsets.len());
            offsets.extend(path.iter().flat_map(|solution| &solution.offsets));
        }
        let terms = self.terms(&starts, width)?;
        let mut results = (0..self.steps)
            .map(|_| memory::zeros(rows.len(), parts.width(output)?))
            .collect::<Result<Vec<_>>>()?;
        let (mut values, mut scratch) = (Vec::new(), HeadScratch::default());
        scratch.fit_to(parts);

        let batch = (VALUES_AT_ONCE / offsets.len()).max(1);
        for (first, rows) in (0..).step_by(batch).zip(rows.chunks(batch)) {
            let targets = self.training.examples.data.pick(rows);
            let mut sums: Array2<f64> = memory::zeros(offsets.len(), rows.len())?;
            for Terms { vectors, coefficients, columns } in &terms {
                let evaluator = &self.training.evaluator;
                let part =
                    evaluator.product::<f64>(vectors, coefficients.view(), &targets, pool)?;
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
                    let out = result.row_mut(row).into_slice().expect("rows are contiguous");
                    parts.conclude(&values, output, &mut scratch, out);
                }
            }
        }
        pool.monitor().advance(rows.len() as f64 / self.training.examples.data.rows() as f64);
        Ok(results)
    }

    /// Each segment's share of the sums.
    fn terms(&self, starts: &[usize], width: usize) -> Result<Vec<Terms<'_>>> {
        let data = self.training.examples.data;
        let mut places = vec![(0, 0); data.rows()];
        for (index, segment) in self.segments.iter().enumerate() {
            segment.rows.iter().enumerate().for_each(|(place, &row)| places[row] = (index, place));
        }
        let terms = |(index, Segment { rows, problems }): (usize, &Segment)| {
            let span = |&p: &usize| starts[p]..starts[p] + self.solutions[p].len() * width;
            let columns: Vec<usize> = problems.iter().flat_map(span).collect();
            let mut all = memory::zeros(rows.len(), columns.len())?;
            let solutions = problems.iter().flat_map(|&problem| &self.solutions[problem]);
            for (first, solution) in (0..).step_by(width).zip(solutions) {
                for ((vector, function), &coefficient) in solution.coefficients.indexed_iter() {
                    let (segment, place) = places[solution.support[vector]];
                    if segment == index {
                        all[(place, first + function)] = coefficient;
                    }
                }
            }
            let Change { rows, amounts } = Change::non_zero(all.view(), |place| rows[place]);
            Ok(Terms { vectors: data.pick(&rows), coefficients: amounts, columns })
        };
        self.segments.iter().enumerate().map(terms).collect()
    }
}

/// Support vectors, and their coefficients in some columns.
struct Terms<'a> {
    vectors: Vec<Row<'a>>,
    coefficients: Array2<f64>,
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

impl Climb<'_> {
    /// The solutions of a fit's only problem.
    fn alone(
        self,
        problem: &impl Problem,
        weights: &[f64],
        pool: Pool<'_>,
    ) -> Result<Vec<Solution>> {
        self.solve(problem, &self.training.rows, weights, &mut CacheMemory::default(), 1.0, pool)
    }

    /// The solutions for each pair of classes, or for each class against the rest.
    fn binary(
        mut self,
        reduction: Reduction,
        labelled: &Labelled,
        pool: Pool<'_>,
    ) -> Result<Vec<Vec<Solution>>> {
        let Labelled { members, class_of, weights, .. } = labelled;
        let sides: Vec<(Option<usize>, usize)> = match reduction {
            Reduction::OneVsOne => pairs(members.len()).map(|(a, b)| (Some(a), b)).collect(),
            Reduction::OneVsAll => (0..members.len()).map(|class| (None, class)).collect(),
        };
        self.sharers = pool.threads().min(self.sharers * sides.len());
        let (settings, share) = (self.training.settings, 1.0 / sides.len() as f64);
        let work = 100_000 * self.training.rows.len();
        pool.map(sides.into_iter(), work, |pool, memory, (negative, class)| {
            let rows = match negative {
                Some(negative) => [&members[negative][..], &members[class][..]].concat(),
                None => self.training.rows.clone(),
            };
            let positive: Vec<bool> = rows.iter().map(|&row| class_of[row] == class).collect();
            let squared = settings.machine() == Machine::L2Svc;
            let problem = Svc { positive: &positive, cost: self.costs[0], squared };
            self.solve(&problem, &rows, weights, memory, share, pool)
        })
    }

    /// Solves `problem` over `rows` for each cost, until the solution stops changing.
    fn solve(
        self,
        problem: &impl Problem,
        rows: &[usize],
        weights: &[f64],
        memory: &mut CacheMemory,
        share: f64,
        pool: Pool<'_>,
    ) -> Result<Vec<Solution>> {
        let Self { training, costs: steps, sharers } = self;
        let weights: Vec<f64> = rows.iter().map(|&row| weights[row]).collect();
        costs(steps[steps.len() - 1], &weights)?;
        let (machine, goal) =
            (training.settings.machine(), training.goal(rows.len(), share / steps.len() as f64));
        let mut solver = training.solver(rows.to_vec(), memory, sharers);
        let mut state = solver.start(problem.dual(&weights)?, None, goal.tolerance, pool)?;
        let mut solutions = Vec::new();
        loop {
            let solved = problem.solve(&mut solver, &mut state, goal, pool)?;
            let (objectives, mut solution) = (solved.objectives, solved.into_solution(rows));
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
            state = solver.raise_costs(state, [factor, stretch], goal.tolerance, pool)?;
        }
    }
}
