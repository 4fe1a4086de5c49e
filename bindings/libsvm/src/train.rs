//! One fit: the engine solves it, and this says what LIBSVM would have said.

use std::ops::ControlFlow;

use mercer::internal::libsvm::{LibsvmModel, Probability, functions};
use mercer::internal::{Schema, SparseRows, memory, pairs};
use mercer::{Data, Error, Examples, Machine, Model, Output, Result};
use ndarray::{Array2, s};

use crate::classes::Classes;
use crate::decision::Decider;
use crate::parameters::{Parameters, refused};
use crate::problem::Problem;
use crate::{console, probability};

/// Text for the print hook, a call at a time.
pub type Messages = Vec<String>;

/// A trained model, ready to score rows in batches.
pub struct Fit {
    pub machine: Machine,
    /// Empty unless the machine classifies.
    pub labels: Vec<i32>,
    pub probability: Probability,
    /// Its classes are the positions in `labels`. A single class needs none.
    pub engine: Option<Model>,
}

/// All that `svm_train` does.
pub fn train(problem: &Problem, parameters: &Parameters) -> Result<Fit> {
    if problem.len() == 0 {
        return Err(Error::InvalidData("there are no rows".to_owned()));
    }
    let machine = parameters.machine;
    let classes = machine.is_classifier().then(|| Classes::of(&problem.labels)).transpose()?;
    if let Some(classes) = &classes {
        parameters.check_nu(classes).map_err(refused)?;
        if classes.labels.len() == 1 {
            console::inform("WARNING: training data in only one class. See README for details.\n");
        }
        for (label, _) in parameters.weights.iter().filter(|w| !classes.labels.contains(&w.0)) {
            console::warn(format_args!("class label {label} specified in weight is not found"));
        }
    }
    let (probability, of_folds) = match classes.as_ref().filter(|_| parameters.probability) {
        Some(classes) => probability::sigmoids(problem, classes, parameters)?,
        None => Default::default(),
    };
    let solved = Fit::solve(problem, classes.as_ref(), parameters, || console::inform("."))?;
    let mut fit = Fit { probability, ..solved };
    let mut of_folds = of_folds.into_iter();
    for own in fit.messages(parameters, classes.as_ref()) {
        of_folds.next().into_iter().flatten().chain(own).for_each(console::inform);
    }
    if parameters.probability && machine.is_regressor() {
        fit.probability = probability::error_scale(problem, parameters)?;
    } else if parameters.probability && machine == Machine::OneClass {
        fit.probability = probability::density_marks(problem, &fit, parameters)?;
    }
    Ok(fit)
}

impl Fit {
    /// Solves `problem`, calling `tick` now and then.
    pub fn solve(
        problem: &Problem,
        classes: Option<&Classes>,
        parameters: &Parameters,
        tick: impl Fn(),
    ) -> Result<Self> {
        let labels = classes.map(|classes| classes.labels.clone()).unwrap_or_default();
        let (machine, probability) = (parameters.machine, Probability::default());
        if labels.len() == 1 {
            return Ok(Self { machine, labels, probability, engine: None });
        }
        let positions = classes.map(Classes::positions);
        let examples = match machine {
            Machine::OneClass => Examples::unlabelled(&problem.data),
            _ => Examples::labelled(&problem.data, positions.as_ref().unwrap_or(&problem.labels)),
        };
        let engine = parameters.for_engine(&labels)?.fit_observed(examples, &mut |_| {
            tick();
            ControlFlow::Continue(())
        })?;
        let report = engine.report();
        if let Some(cause) = report.warnings.first().filter(|_| !report.converged) {
            console::warn(format_args!("reaching max number of iterations: {cause}"));
        }
        Ok(Self { machine, labels, probability, engine: Some(engine.exact()) })
    }

    /// The model of a file. Precomputed rows must come with a column for each support vector.
    pub fn of_file(mut file: LibsvmModel) -> Result<Self> {
        let (machine, probability) = (file.machine, std::mem::take(&mut file.probability));
        let positions = (0..).take(file.labels.len()).collect();
        let labels = std::mem::replace(&mut file.labels, positions);
        let engine = (labels.len() != 1).then(|| file.into_model()).transpose()?;
        Ok(Self { machine, labels, probability, engine: engine.map(Model::exact) })
    }

    /// The model's file, and each support vector's row in a problem of this `schema`.
    pub fn into_file(
        self,
        schema: Schema,
        parameters: &Parameters,
    ) -> Result<(LibsvmModel, Vec<usize>)> {
        let Self { machine, labels, probability, engine } = self;
        let Some(engine) = engine.map(|engine| engine.with_schema(schema)) else {
            let constant = LibsvmModel {
                machine,
                kernel: parameters.kernel,
                labels,
                counts: vec![0],
                rho: Vec::new(),
                probability,
                coefficients: Array2::zeros((0, 0)),
                vectors: SparseRows::new(0),
            };
            return Ok((constant, Vec::new()));
        };
        let file = LibsvmModel { labels, probability, ..LibsvmModel::of(&engine)? };
        Ok((file, engine.support_indices().to_vec()))
    }

    pub fn decider(&self) -> Decider<'_> {
        let Probability { a, b, marks } = &self.probability;
        let sigmoids = a.as_deref().zip(b.as_deref());
        Decider { machine: self.machine, labels: &self.labels, sigmoids, marks: marks.as_deref() }
    }

    /// Gives `take` each row's decision values, in order.
    pub fn for_each_row(
        &self,
        data: &Data<'_>,
        threads: Option<usize>,
        mut take: impl FnMut(&[f64]),
    ) -> Result<()> {
        const VALUES_AT_ONCE: usize = 1 << 19;
        let Some(engine) = &self.engine else {
            (0..data.rows()).for_each(|_| take(&[]));
            return Ok(());
        };
        let width = functions(self.machine, self.labels.len());
        let step = (VALUES_AT_ONCE / width).max(16);
        let output = if self.machine.is_classifier() { Output::PairScores } else { Output::Scores };
        let mut values = memory::filled(0.0, data.rows().min(step) * width)?;
        for start in (0..data.rows()).step_by(step) {
            let rows: Vec<usize> = (start..data.rows()).take(step).collect();
            let part = (rows.len() < data.rows()).then(|| data.select(&rows)).transpose()?;
            let values = &mut values[..rows.len() * width];
            engine.evaluate(part.as_ref().unwrap_or(data), output, threads, None, values)?;
            if self.machine.is_classifier() {
                values.iter_mut().for_each(|value| *value = -*value);
            }
            values.chunks_exact(width).for_each(&mut take);
        }
        Ok(())
    }

    /// LIBSVM's summary of each problem that was solved, and then that of a classifier.
    pub fn messages(&self, parameters: &Parameters, classes: Option<&Classes>) -> Vec<Messages> {
        let mut all = self.engine.as_ref().map_or_else(Vec::new, |engine| {
            let nus = implied_nus(engine, parameters, classes);
            let sign = if classes.is_some() { 1.0 } else { -1.0 };
            let problems = engine.report().problems.iter().zip(engine.offsets()).zip(nus);
            let summaries = problems.map(|((problem, offset), nu)| {
                let (objective, rho) = (-problem.dual_objective, sign * offset + 0.0);
                let derived = match self.machine {
                    Machine::NuSvc => Some(format!("C = {:.6}\n", 1.0 / problem.rho_or_epsilon)),
                    Machine::NuSvr => Some(format!("epsilon = {:.6}\n", problem.rho_or_epsilon)),
                    _ => nu.map(|nu| format!("nu = {nu:.6}\n")),
                };
                let end = format!("\noptimization finished, #iter = {}\n", problem.iterations);
                let optimum = format!("obj = {objective:.6}, rho = {rho:.6}\n");
                let sizes =
                    format!("nSV = {}, nBSV = {}\n", problem.support_vectors, problem.bounded);
                ["*".to_owned(), end].into_iter().chain(derived).chain([optimum, sizes]).collect()
            });
            summaries.collect()
        });
        let total = self.engine.as_ref().map_or(0, |engine| engine.support_indices().len());
        all.extend(classes.map(|_| vec![format!("Total nSV = {total}\n")]));
        all
    }
}

/// For each problem whose variables share one bound, their mean as a share of it.
fn implied_nus(engine: &Model, given: &Parameters, classes: Option<&Classes>) -> Vec<Option<f64>> {
    let coefficients = engine.coefficients();
    let sum =
        |rows, column| coefficients.slice(s![rows, column]).fold(0.0, |sum, c: &f64| sum + c.abs());
    let Some(Classes { labels, members }) = classes else {
        let nu = sum(0..coefficients.nrows(), 0) / (given.cost * engine.training_rows() as f64);
        return vec![Some(nu).filter(|_| given.machine == Machine::EpsilonSvr)];
    };
    let starts = engine.parts().expansion.class_starts.as_deref().unwrap_or_default();
    let costs: Vec<f64> = labels.iter().map(|&label| given.cost * given.weight(label)).collect();
    let nu = |(first, second): (usize, usize)| {
        // The two classes' variables have the same sum.
        let total = 2.0 * sum(starts[second]..starts[second + 1], first);
        let rows = members[first].len() + members[second].len();
        (costs[first] == costs[second]).then(|| total / (costs[first] * rows as f64))
    };
    pairs(labels.len()).map(nu).collect()
}
