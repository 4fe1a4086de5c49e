//! From our model to LIBLINEAR's, or else what its format cannot hold.

use std::fmt::Display;
use std::path::Path;

use super::LiblinearModel;
use crate::base::memory;
use crate::data::schema::Schema;
use crate::data::sparse::SparseRows;
use crate::model::{Head, Parts, libsvm};
use crate::{Error, Machine, Model, Result};

impl Model {
    /// Saves a linear SVM's weights in LIBLINEAR's format, which [`load`](Self::load) reads too. Any scaling
    /// becomes part of the weights.
    ///
    /// It fails with [`Error::Unsupported`] if the format cannot hold the model, and says why.
    pub fn save_liblinear(&self, path: impl AsRef<Path>) -> Result<()> {
        LiblinearModel::of(self)?.save(path.as_ref())
    }
}

fn cannot_hold<T>(what: impl Display) -> Result<T> {
    Err(Error::Unsupported(format!("LIBLINEAR's model format cannot hold {what}")))
}

impl LiblinearModel {
    /// The model that predicts as `model` does.
    pub fn of(model: &Model) -> Result<Self> {
        let parts = model.parts();
        parts.addition().map_or(Ok(()), cannot_hold)?;
        let machine = machine(parts)?;
        check(parts)?;
        let mut labels = libsvm::integer_labels(parts).or_else(cannot_hold)?;
        let (mut weights, mut intercepts) = parts.sparse_weights()?;
        if labels.len() == 2 {
            // The file's first function is positive for its first class, and a score of 0 goes to its second.
            let is_zero_second = match &parts.head {
                Head::Votes { as_libsvm } => *as_libsvm,
                Head::RankedVotes(ranks) => ranks[0] < ranks[1],
                _ => false,
            };
            if !is_zero_second {
                labels.reverse();
            }
            let mixtures: &[&[f64]] = match (intercepts.len(), machine) {
                (1, _) if is_zero_second => &[&[-1.0]],
                (1, _) => &[&[1.0]],
                (_, Machine::CrammerSinger) => &[&[-0.5, 0.5], &[0.5, -0.5]],
                _ => &[&[-0.5, 0.5]],
            };
            (weights, intercepts) = mixed(&weights, &intercepts, mixtures)?;
        }
        if (weights.width() + 1).saturating_mul(weights.len()) > i32::MAX as usize {
            return cannot_hold(format!("more than {} weights, counting those of 0", i32::MAX));
        }
        Ok(Self { machine, labels, weights, intercepts })
    }
}

/// The loss leaves no trace in a model, so any machine can stand for those that predict as it does.
fn machine(parts: &Parts) -> Result<Machine> {
    match parts.settings.machine() {
        Machine::NuSvc => Ok(Machine::CSvc),
        Machine::NuSvr => Ok(Machine::EpsilonSvr),
        machine if machine.is_all_in_one() => Ok(Machine::CrammerSinger),
        machine if machine.is_svm() => Ok(machine),
        machine => cannot_hold(format!("the machine {machine}")),
    }
}

fn check(parts: &Parts) -> Result<()> {
    match &parts.schema {
        _ if !parts.kernel.is_linear() => {
            cannot_hold(format!("the kernel `{}`; it has only linear", parts.kernel))
        }
        _ if parts.expansion.class_starts.is_some() && parts.classes.len() > 2 => {
            cannot_hold("a one-vs-one classifier; train it one-vs-all")
        }
        _ if parts.calibration.is_some() => cannot_hold("a calibration"),
        Schema::Sparse { first_index: 0 } => cannot_hold("the index 0; its features count from 1"),
        Schema::Table(table) if table.features.iter().any(|column| !column.levels.is_empty()) => {
            cannot_hold("the levels of a table's text columns")
        }
        _ => Ok(()),
    }
}

/// A function for each of `mixtures`, which has a factor for each of the given functions.
fn mixed(
    weights: &SparseRows<'_>,
    intercepts: &[f64],
    mixtures: &[&[f64]],
) -> Result<(SparseRows<'static>, Vec<f64>)> {
    let mut rows = SparseRows::new(weights.width());
    for factors in mixtures {
        let mut terms =
            memory::collect(factors.iter().enumerate().flat_map(|(function, factor)| {
                let (columns, values) = weights.row(function);
                columns.iter().zip(values).map(move |(&column, value)| (column, factor * value))
            }))?;
        terms.sort_unstable_by_key(|&(column, _)| column);
        let by_column = || terms.chunk_by(|a, b| a.0 == b.0);
        rows.push(
            &memory::collect(by_column().map(|same| same[0].0))?,
            &memory::collect(by_column().map(|same| same.iter().map(|term| term.1).sum()))?,
        )?;
    }
    let intercept = |factors: &&[f64]| factors.iter().zip(intercepts).map(|(a, b)| a * b).sum();
    Ok((rows, mixtures.iter().map(intercept).collect()))
}
