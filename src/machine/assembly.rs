//! From solutions to a model.

use ndarray::Array2;

use crate::base::memory;
use crate::base::options::{self, VoteTies};
use crate::base::threads::Pool;
use crate::data::classes::Classes;
use crate::data::scaling::Scaling;
use crate::data::schema::Schema;
use crate::engine::{Estimates, Expansion, LinearRows, PlainScorer, Scorer, pairs};
use crate::kernel::input::Input;
use crate::kernel::plain::PlainKernel;
use crate::machine::labelled::Labelled;
use crate::machine::reduction::Reduction;
use crate::machine::solution::Solution;
use crate::machine::training::Training;
use crate::model::{Calibrated, Centring, Head, Parts, Precision, Report, RowStatus, Shape};
use crate::{Data, Model, Result, Row};

/// What a machine hands back.
pub struct Fitted {
    pub expansion: Expansion,
    pub head: Head,
    pub classes: Classes,
    pub calibration: Option<Calibrated>,
    /// The factor by which the tolerance shrank with the scores, in a machine where it does.
    pub scale: Option<f64>,
    pub report: Report,
    /// Its binary problems' solutions, if a later stage may need them.
    pub solutions: Vec<Solution>,
}

impl Fitted {
    /// One that has no classes yet.
    pub fn new(expansion: Expansion, head: Head, report: Report) -> Self {
        Self {
            expansion,
            head,
            classes: Classes::default(),
            calibration: None,
            scale: None,
            report,
            solutions: Vec::new(),
        }
    }
}

impl Training<'_> {
    /// The one function of a machine that has no classes.
    pub fn single(&self, solution: Solution, head: Head) -> Result<Fitted> {
        let (expansion, scale) = (self.side_by_side(&[&solution])?, Some(solution.scale));
        Ok(Fitted { scale, ..Fitted::new(expansion, head, self.report(vec![solution])?) })
    }

    /// The classifier that `solutions` make, one for each task. It has no report yet.
    pub fn classifier(
        &self,
        labelled: &Labelled,
        reduction: Option<Reduction>,
        solutions: &[&Solution],
    ) -> Result<Fitted> {
        let (expansion, head) = match reduction {
            Some(Reduction::OneVsOne) => {
                let as_libsvm = self.settings.get(options::VOTE_TIES) == VoteTies::First;
                (self.pairwise(labelled, solutions)?, Head::Votes { as_libsvm })
            }
            Some(Reduction::OneVsAll) | None => (self.side_by_side(solutions)?, Head::Argmax),
        };
        Ok(Fitted {
            classes: labelled.classes.clone(),
            scale: solutions.iter().map(|solution| solution.scale).reduce(f64::min),
            ..Fitted::new(expansion, head, Report::default())
        })
    }

    /// The support vectors of all `solutions` in the given `order`, and by row, their places.
    fn support(
        &self,
        solutions: &[&Solution],
        order: impl Iterator<Item = usize>,
    ) -> Result<[Vec<usize>; 2]> {
        let mut places = memory::filled(0, self.weights.len())?;
        solutions
            .iter()
            .flat_map(|solution| &solution.support.rows)
            .for_each(|&row| places[row] = 1);
        let indices = memory::collect(order.filter(|&row| places[row] == 1))?;
        indices.iter().enumerate().for_each(|(place, &row)| places[row] = place);
        Ok([indices, places])
    }

    pub fn side_by_side(&self, solutions: &[&Solution]) -> Result<Expansion> {
        let [indices, places] = self.support(solutions, 0..self.weights.len())?;
        let offsets =
            memory::collect(solutions.iter().flat_map(|solution| &solution.offsets).copied())?;
        let (mut coefficients, mut first) = (memory::zeros(indices.len(), offsets.len())?, 0);
        for Solution { support, offsets, .. } in solutions {
            for ((vector, output), &coefficient) in support.amounts.indexed_iter() {
                coefficients[(places[support.rows[vector]], first + output)] = coefficient;
            }
            first += offsets.len();
        }
        self.expansion(indices, coefficients, offsets)
    }

    /// The functions of the pairs' `solutions`, with each support vector stored once.
    fn pairwise(&self, labelled: &Labelled, solutions: &[&Solution]) -> Result<Expansion> {
        let Labelled { members, class_of, .. } = labelled;
        let [indices, places] = self.support(solutions, members.iter().flatten().copied())?;
        let starts =
            (0..=members.len()).map(|class| indices.partition_point(|&row| class_of[row] < class));
        let class_starts = Some(starts.collect());
        let mut coefficients = memory::zeros(indices.len(), members.len() - 1)?;
        for ((first, second), Solution { support, .. }) in pairs(members.len()).zip(solutions) {
            for (&row, &coefficient) in support.rows.iter().zip(&support.amounts) {
                coefficients
                    [(places[row], if class_of[row] == first { second - 1 } else { first })] =
                    coefficient;
            }
        }
        let offsets = memory::collect(solutions.iter().map(|solution| solution.offsets[0]))?;
        Ok(Expansion { class_starts, ..self.expansion(indices, coefficients, offsets)? })
    }

    /// Functions whose support vectors are the training rows at `indices`.
    pub fn expansion(
        &self,
        indices: Vec<usize>,
        coefficients: Array2<f64>,
        offsets: Vec<f64>,
    ) -> Result<Expansion> {
        // Their memory makes way for the copy.
        self.ladder.linear.iter().for_each(LinearRows::release);
        let vectors = match self.input {
            Input::KernelValues => Data::objects(indices.iter().copied())?,
            // The leader gathers them when it makes the model.
            _ if !self.ranks.is_alone() => self.examples.data.select(&[])?,
            Input::Features | Input::Objects => self.examples.data.select(&indices)?,
        };
        Ok(Expansion { indices, vectors, coefficients, offsets, class_starts: None })
    }

    pub fn model(&self, fitted: Fitted, pool: Pool<'_>) -> Result<Model> {
        let Fitted { mut expansion, head, classes, calibration, scale, mut report, .. } = fitted;
        if !self.ranks.is_alone() {
            self.gather(&mut expansion, &mut report)?;
        }
        let precision =
            Precision { scale, centring: self.uncentre(&mut expansion, &report, pool)? };
        report.support_vectors = expansion.indices.len();
        report.fit_seconds = pool.monitor().seconds();
        report.warnings.extend(self.ladder.inspection.is_distance.then(|| {
            "the kernel looks like a distance: it is 0 from a row to itself, where a kernel is large; try exp(-distance)".to_owned()
        }));
        report.warnings.extend(self.ladder.engines[0].warnings());
        let (data, rows) = (self.examples.data, self.examples.data.partition().rows);
        let shape = match self.input {
            Input::KernelValues => Shape { rows, columns: rows, open_ended: false },
            Input::Features | Input::Objects => {
                Shape { rows, columns: data.columns(), open_ended: data.is_open_ended() }
            }
        };
        let (settings, kernel, scaling) =
            (self.settings.clone(), self.kernel.clone(), self.scaling.clone());
        let schema = Schema::default();
        let parts = Parts {
            settings,
            kernel,
            scaling,
            schema,
            shape,
            classes,
            expansion,
            precision,
            head,
            calibration,
            report,
            imputation: Default::default(),
            targets: self
                .examples
                .target_names
                .filter(|names| names.len() > 1)
                .unwrap_or_default()
                .to_vec(),
            residuals: Vec::new(),
            decision: Default::default(),
            probes: Vec::new(),
        };
        Model::from_parts(parts.probed()?)
    }

    /// Gives `expansion`, which was fitted to centred rows, the offsets that are for the rows as they are.
    /// The two kernels' sums differ by a constant, which any one row shows.
    fn uncentre(
        &self,
        expansion: &mut Expansion,
        report: &Report,
        pool: Pool<'_>,
    ) -> Result<Option<Centring>> {
        if self.centres.is_empty() || expansion.indices.is_empty() {
            return Ok(None);
        }
        if self.kernel.is_stationary() {
            let offsets = memory::copied(&expansion.offsets)?;
            return Ok(Some(Centring { centres: memory::copied(&self.centres)?, offsets }));
        }
        let bounded = report.problems.iter().enumerate().flat_map(|(function, problem)| {
            let rows = problem.rows.iter().filter(|row| row.1.status != RowStatus::Unbounded);
            rows.map(move |row| (function, row.0))
        });
        let mut bounded = memory::collect(bounded)?;
        bounded.sort_unstable();
        // At the origin the terms are smallest, but sums that are not quite 0 agree only near the rows.
        let is_balanced = expansion.balance(&bounded)?;
        let point = if is_balanced { Row::sparse(&[], &[]) } else { expansion.vectors.row(0) };
        let values = |scaling: Scaling, offsets: &[f64]| {
            let kernel = PlainKernel {
                kernel: self.kernel.clone(),
                scaling,
                columns: expansion.vectors.columns(),
            };
            let (scorer, mut out) =
                (PlainScorer::new(kernel.into(), offsets)?, Estimates::default());
            scorer.score(expansion, &[point], &mut scorer.workspace()?, &mut out, Some(pool))?;
            Ok::<_, crate::Error>(out.values)
        };
        let mut offsets = values(self.scaling.centred(&self.centres)?, &expansion.offsets)?;
        offsets.iter_mut().for_each(|value| *value = -*value);
        offsets = values(self.scaling.clone(), &offsets)?;
        offsets.iter_mut().for_each(|difference| *difference = -*difference);
        std::mem::swap(&mut offsets, &mut expansion.offsets);
        Ok(Some(Centring { centres: memory::copied(&self.centres)?, offsets }))
    }
}
