//! From our model to LIBSVM's, or else what its format cannot hold.

use std::fmt::Display;
use std::path::Path;

use ndarray::Array2;

use super::{Formula, KernelType, LibsvmModel, MACHINES, Probability};
use crate::base::memory;
use crate::data::scaling::Scaling;
use crate::data::schema::Schema;
use crate::data::sparse::SparseRows;
use crate::kernel::{Family, Parameters};
use crate::model::{Expansion, Head, Parts};
use crate::{Error, Machine, Model, Result, Row};

impl Model {
    /// Saves the model in LIBSVM's format, which [`load`](Self::load) reads too.
    ///
    /// It fails with [`Error::Unsupported`] if the format cannot hold the model, and says why. The
    /// file gives a tied vote to the first of the classes, whatever the option `vote-ties` was.
    pub fn save_libsvm(&self, path: impl AsRef<Path>) -> Result<()> {
        LibsvmModel::of(self)?.save(path.as_ref())
    }
}

fn cannot_hold<T>(what: impl Display) -> Result<T> {
    Err(Error::Unsupported(format!("LIBSVM's model format cannot hold {what}")))
}

impl LibsvmModel {
    /// The model that predicts as `model` does.
    pub fn of(model: &Model) -> Result<Self> {
        let parts = model.parts();
        parts.addition().map_or(Ok(()), cannot_hold)?;
        let (machine, kernel) = (machine(parts)?, formula(parts)?);
        if parts.scaling != Scaling::None && !parts.report.weights_only {
            return cannot_hold("scaling; scale the files with svm-scale, and train without it");
        }
        let (labels, probability) =
            (integer_labels(parts).or_else(cannot_hold)?, probability(parts)?);
        let mut exported = Self {
            probability,
            vectors: vectors(parts, kernel.kind)?,
            ..Self::without_vectors(model, machine, kernel, labels)?
        };
        let mut order: Vec<usize> = (0..exported.labels.len()).collect();
        match &parts.head {
            Head::RankedVotes(ranks) => order.sort_by_key(|&class| ranks[class]),
            // This keeps the sign of the score, and the class that a score of 0 goes to.
            Head::Votes { as_libsvm: false } if order.len() == 2 => order.reverse(),
            Head::Argmax => {
                exported.vectors = SparseRows::new(0);
                exported.coefficients = Array2::zeros((0, 0));
                (exported.counts, exported.rho) = (vec![0], Vec::new());
            }
            _ => {}
        }
        exported.reordered(&order).map(Self::with_signed_zeros)
    }

    /// The coefficients and offsets of `model`, with LIBSVM's signs, and `labels` for its classes.
    pub fn without_vectors(
        model: &Model,
        machine: Machine,
        kernel: Formula,
        labels: Vec<i32>,
    ) -> Result<Self> {
        let sign = if machine.is_classifier() { -1.0 } else { 1.0 };
        let Expansion { coefficients: given, class_starts, .. } = &model.parts().expansion;
        let mut coefficients = memory::zeros(given.nrows(), given.ncols())?;
        coefficients.zip_mut_with(given, |to, coefficient| *to = sign * coefficient);
        Ok(Self {
            machine,
            kernel,
            labels,
            counts: class_starts
                .iter()
                .flat_map(|all| all.windows(2))
                .map(|at| at[1] - at[0])
                .collect(),
            rho: memory::collect(model.offsets().iter().map(|offset| -sign * offset + 0.0))?,
            probability: Probability::default(),
            coefficients,
            vectors: SparseRows::new(0),
        })
    }

    /// In LIBSVM's files, a pair's second class has −0 where it has no coefficient.
    pub fn with_signed_zeros(mut self) -> Self {
        let mut rows = self.coefficients.outer_iter_mut();
        for (class, &count) in self.counts.iter().enumerate() {
            for mut row in rows.by_ref().take(count) {
                for (column, unused) in row.iter_mut().enumerate().filter(|(_, c)| **c == 0.0) {
                    *unused = if column < class { -0.0 } else { 0.0 };
                }
            }
        }
        self
    }
}

fn machine(parts: &Parts) -> Result<Machine> {
    // The loss leaves no trace in a model.
    let machine = match parts.settings.machine() {
        Machine::L2Svc => Machine::CSvc,
        machine => machine,
    };
    if !MACHINES.iter().any(|known| known.0 == machine) {
        return cannot_hold(format!("the machine {machine}"));
    }
    if parts.head == Head::Argmax && parts.classes.len() > 1 {
        return cannot_hold("a one-vs-all classifier; train it one-vs-one");
    }
    Ok(machine)
}

fn formula(parts: &Parts) -> Result<Formula> {
    let (kind, given) = match parts.kernel.as_builtin() {
        Some((Family::Linear, given)) => (KernelType::Linear, given),
        Some((Family::Polynomial, given)) => (KernelType::Polynomial, given),
        Some((Family::Rbf, given)) => (KernelType::Rbf, given),
        Some((Family::Sigmoid, given)) => (KernelType::Sigmoid, given),
        None if parts.kernel.to_string() == "precomputed" => {
            (KernelType::Precomputed, Parameters::default())
        }
        _ => {
            return cannot_hold(format!(
                "the kernel `{}`; it has linear, polynomial, rbf, sigmoid and precomputed",
                parts.kernel
            ));
        }
    };
    let [gamma, coef0] = [given.gamma, given.coef0].map(Option::unwrap_or_default);
    Ok(Formula { kind, degree: given.degree.unwrap_or_default(), gamma, coef0 })
}

/// The classes as the 32-bit integers that a file has, or else which is not one.
pub fn integer_labels(parts: &Parts) -> Result<Vec<i32>, String> {
    let label = |class: usize| {
        let name = parts.classes.name(class);
        let label = name.parse().ok().filter(|label: &i32| label.to_string() == name);
        label.ok_or_else(|| format!("the class `{name}`; its labels are 32-bit integers"))
    };
    (0..parts.classes.len()).map(label).collect()
}

fn probability(parts: &Parts) -> Result<Probability> {
    let Some(calibrated) = &parts.calibration else { return Ok(Probability::default()) };
    if calibrated.threshold.is_some() {
        return cannot_hold("a threshold");
    }
    if calibrated.class_weights.windows(2).any(|two| two[0] != two[1]) {
        return cannot_hold("the class weights by which a calibrated model chooses its labels");
    }
    let Some(lines) = calibrated.calibrator.pair_lines() else {
        return cannot_hold("this calibration; it has only a platt sigmoid for every pair");
    };
    let a = memory::collect(lines.iter().map(|[slope, _]| -slope))?;
    let b = memory::collect(lines.iter().map(|&[_, intercept]| intercept))?;
    Ok(Probability { a: Some(a), b: Some(b), marks: None })
}

fn vectors(parts: &Parts, kind: KernelType) -> Result<SparseRows<'static>> {
    if let Schema::Table(table) = &parts.schema
        && table.features.iter().any(|column| !column.levels.is_empty())
    {
        return cannot_hold("the levels of a table's text columns");
    }
    let given = &parts.expansion.vectors;
    let vectors =
        support_vectors((0..given.rows()).map(|row| given.row(row)), &parts.schema, kind)?;
    if vectors.width() > i32::MAX as usize + 1 {
        return cannot_hold(format!("an index above {}", i32::MAX));
    }
    Ok(vectors)
}

/// Training `rows` of this `schema`, as the [vectors](LibsvmModel::vectors) of a kernel of this `kind`.
pub fn support_vectors<'a>(
    rows: impl Iterator<Item = Row<'a>>,
    schema: &Schema,
    kind: KernelType,
) -> Result<SparseRows<'static>> {
    let first_index = if let Schema::Sparse { first_index } = schema { *first_index } else { 1 };
    let (mut vectors, mut indices, mut values) = (SparseRows::new(0), Vec::new(), Vec::new());
    for row in rows {
        if kind == KernelType::Precomputed {
            let serial = match schema {
                Schema::Gram { serials } => serials.get(row.id).map(|&serial| serial as usize),
                _ => None,
            };
            vectors.push(&[0], &[serial.unwrap_or(row.id + 1) as f64])?;
            continue;
        }
        indices.clear();
        values.clear();
        memory::reserve(&mut indices, row.entries())?;
        memory::reserve(&mut values, row.entries())?;
        row.for_each(|column, value| {
            if value != 0.0 {
                indices.push(column as u32 + first_index);
                values.push(value);
            }
        });
        vectors.push(&indices, &values)?;
    }
    Ok(vectors)
}
