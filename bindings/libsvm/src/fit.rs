//! A trained model in LIBSVM's terms: from one call of the engine, from its pairs, or a constant.

use std::ops::ControlFlow;

use mercer::internal::libsvm::{LibsvmModel, Probability, support_vectors};
use mercer::internal::{Schema, SparseRows, memory, pairs};
use mercer::{Error, Examples, Machine, Result};

use crate::batch::BatchPredictor;
use crate::classes::Classes;
use crate::console::Warnings;
use crate::parameters::Parameters;
use crate::problem::Problem;
use crate::summary::SolverSummary;

pub struct Fit {
    /// It has no vectors, as those are the problem's rows in `support`.
    pub model: LibsvmModel,
    pub support: Vec<usize>,
    /// One for each function that was solved for.
    pub summaries: Vec<SolverSummary>,
    pub converged: bool,
    /// Whether the solver could tell every function from a constant.
    pub has_margin: bool,
    pub warnings: Warnings,
    /// Why a constant stands in for some function, if one does.
    pub failure: Option<Error>,
}

impl Fit {
    /// Has the engine solve `problem`, and calls `tick` now and then.
    pub fn solve(
        problem: &Problem,
        classes: Option<&Classes>,
        parameters: &Parameters,
        tick: &dyn Fn(),
    ) -> Result<Self> {
        let (machine, labels) = (parameters.machine, Classes::labels_of(classes));
        let positions = classes.map(Classes::positions).transpose()?;
        let examples = match machine {
            Machine::OneClass => Examples::unlabelled(&problem.data),
            _ => Examples::labelled(&problem.data, positions.as_ref().unwrap_or(&problem.labels)),
        };
        let engine = parameters.for_engine(labels)?.fit_observed(examples, &mut |_| {
            tick();
            ControlFlow::Continue(())
        })?;
        let model =
            LibsvmModel::without_vectors(&engine, machine, parameters.kernel, labels.to_vec())?;
        let (report, mut warnings) = (engine.report(), Warnings::default());
        if let Some(cause) = report.warnings.first().filter(|_| !report.converged) {
            warnings.add("reaching max number of iterations", cause);
        }
        let has_margin = report.problems.iter().all(|solved| match machine {
            Machine::NuSvc => report.converged || solved.rho_or_epsilon > report.kkt_violation,
            _ => solved.margin > 0.0,
        });
        Ok(Self {
            summaries: SolverSummary::of(report, &model, problem.len(), classes, parameters)?,
            model: model.with_signed_zeros(),
            support: memory::copied(engine.support_indices())?,
            converged: report.converged,
            has_margin,
            warnings,
            failure: None,
        })
    }

    /// The model that predicts the largest of the `classes`, or the mean of the `targets`, or that
    /// every row is normal.
    pub fn constant(
        targets: &[f64],
        classes: Option<&Classes>,
        parameters: &Parameters,
    ) -> Result<Self> {
        let Parameters { machine, kernel, .. } = *parameters;
        let rho = match classes {
            Some(Classes { members, .. }) => memory::collect(pairs(members.len()).map(|pair| {
                if members[pair.0].len() < members[pair.1].len() { 1.0 } else { -1.0 }
            }))?,
            None if machine == Machine::OneClass => vec![-1.0],
            None => vec![-finite_mean(targets.iter().copied())],
        };
        let labels = Classes::labels_of(classes).to_vec();
        let model = LibsvmModel {
            machine,
            kernel,
            counts: vec![0; labels.len()],
            rho,
            probability: Probability::default(),
            coefficients: memory::zeros(0, labels.len().checked_sub(1).unwrap_or(1))?,
            labels,
            vectors: SparseRows::new(0),
        };
        Ok(Self {
            model,
            support: Vec::new(),
            summaries: Vec::new(),
            converged: true,
            has_margin: false,
            warnings: Warnings::default(),
            failure: None,
        })
    }

    /// The classifier whose pairs are each fitted by `solve`.
    pub fn of_pairs(
        problem: &Problem,
        classes: &Classes,
        parameters: &Parameters,
        solve: impl Fn(&Problem, &Classes) -> Result<Self>,
    ) -> Result<Self> {
        let mut all = Self::constant(&[], Some(classes), parameters)?;
        // A support vector's class and row, and then a column and its coefficient there.
        let mut entries = Vec::new();
        for ((first, second), rho) in pairs(classes.labels.len()).zip(&mut all.model.rho) {
            let (rows, two) = (classes.rows_of([first, second])?, classes.only([first, second])?);
            let pair = solve(&problem.part(&rows)?, &two)?;
            for (&place, &coefficient) in pair.support.iter().zip(&pair.model.coefficients) {
                let is_first = place < two.members[0].len();
                let (class, column) = if is_first { (first, second - 1) } else { (second, first) };
                memory::push(&mut entries, ((class, rows[place]), column, coefficient))?;
            }
            *rho = pair.model.rho[0];
            memory::append(&mut all.summaries, &pair.summaries)?;
            all.warnings.extend(pair.warnings);
            all.failure = all.failure.or(pair.failure);
        }
        entries.sort_unstable_by_key(|entry| entry.0);
        let vectors = || entries.chunk_by(|one, other| one.0 == other.0);
        all.support = memory::collect(vectors().map(|own| own[0].0.1))?;
        all.model.coefficients = memory::zeros(all.support.len(), classes.labels.len() - 1)?;
        for (own, mut coefficients) in vectors().zip(all.model.coefficients.outer_iter_mut()) {
            all.model.counts[own[0].0.0] += 1;
            own.iter().for_each(|&(_, column, coefficient)| coefficients[column] = coefficient);
        }
        Ok(Self { model: all.model.with_signed_zeros(), ..all })
    }

    /// Adds a warning of this `kind`.
    pub fn with_warning(mut self, kind: &'static str, detail: impl ToString) -> Self {
        self.warnings.add(kind, detail);
        self
    }

    /// The model's file, given the `problem` that it was fitted to.
    pub fn into_file(self, problem: &Problem) -> Result<LibsvmModel> {
        Ok(LibsvmModel { vectors: self.vectors(problem, &problem.schema)?, ..self.model })
    }

    /// Scores rows whose columns are those of the `problem` that this was fitted to.
    pub fn predictor(&self, problem: &Problem) -> Result<BatchPredictor> {
        let LibsvmModel { labels, counts, rho, probability, coefficients, .. } = &self.model;
        let Probability { a, b, marks } = probability;
        let [a, b, marks] =
            [a, b, marks].map(|numbers| numbers.as_deref().map(memory::copied).transpose());
        let mut file = LibsvmModel {
            labels: labels.clone(),
            counts: counts.clone(),
            rho: memory::copied(rho)?,
            probability: Probability { a: a?, b: b?, marks: marks? },
            coefficients: memory::zeros(coefficients.nrows(), coefficients.ncols())?,
            vectors: self.vectors(problem, &Schema::Unnamed)?,
            ..self.model
        };
        file.coefficients.assign(coefficients);
        BatchPredictor::new(file)
    }

    fn vectors(&self, problem: &Problem, schema: &Schema) -> Result<SparseRows<'static>> {
        let rows = self.support.iter().map(|&row| problem.data.row(row));
        support_vectors(rows, schema, self.model.kernel.kind)
    }
}

/// The mean of those `values` that are finite, or 0 if none is.
pub fn finite_mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let finite = values.filter(|value| value.is_finite());
    let count = finite.clone().count() as f64;
    finite.fold(0.0, |mean, value| mean + value / count)
}
