//! LIBSVM's model file: what it holds, its one reader and one writer, and the way to and from a
//! [`Model`]. The range file of `svm-scale` is here too.

mod digits;
mod export;
mod import;
#[cfg(feature = "files")]
mod ranges;
#[cfg(feature = "files")]
mod read;
mod write;

use std::io::Read;
use std::path::Path;

use ndarray::Array2;

pub use digits::Digits;
pub(super) use export::integer_labels;
pub use export::support_vectors;
#[cfg(feature = "files")]
pub use ranges::{Ranges, Span};

use crate::base::error::ensure;
use crate::base::memory;
use crate::data::sparse::SparseRows;
use crate::model::pairs;
use crate::{Kernel, Machine, Model, Result};

/// LIBSVM's machines and their names in a file, by `svm_type`.
pub const MACHINES: [(Machine, &str); 5] = [
    (Machine::CSvc, "c_svc"),
    (Machine::NuSvc, "nu_svc"),
    (Machine::OneClass, "one_class"),
    (Machine::EpsilonSvr, "epsilon_svr"),
    (Machine::NuSvr, "nu_svr"),
];

/// LIBSVM's kernels and their names in a file, by `kernel_type`.
pub const KERNELS: [(KernelType, &str); 5] = [
    (KernelType::Linear, "linear"),
    (KernelType::Polynomial, "polynomial"),
    (KernelType::Rbf, "rbf"),
    (KernelType::Sigmoid, "sigmoid"),
    (KernelType::Precomputed, "precomputed"),
];

/// The marks by which a one-class model turns a score into a probability.
pub const DENSITY_MARKS: usize = 10;

/// The highest degree of one polynomial kernel of ours. A higher one is a product of several.
const LARGEST_FACTOR: u32 = 1_000;

/// The highest degree of a [`Formula`].
pub const MAX_DEGREE: u32 = 100 * LARGEST_FACTOR;

/// The words that can start a line of the header.
const KEYS: [&str; 13] = [
    "svm_type",
    "kernel_type",
    "degree",
    "gamma",
    "coef0",
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "probA",
    "probB",
    "prob_density_marks",
    "nr_sv",
];

/// A model as LIBSVM has it. Classes come in any order, and the function `Σ coefficient · k − rho`
/// of a pair is positive for its first class.
#[derive(Clone, Debug)]
pub struct LibsvmModel {
    /// One of [`MACHINES`].
    pub machine: Machine,
    /// The kernel.
    pub kernel: Formula,
    /// Each class's label. Empty unless the machine classifies.
    pub labels: Vec<i32>,
    /// Each class's support vectors.
    pub counts: Vec<usize>,
    /// One for each pair of classes, or else just one. It is infinite where LIBSVM found no bound on it.
    pub rho: Vec<f64>,
    /// What training for probabilities added.
    pub probability: Probability,
    /// A row for each support vector, and a column for each class but its own.
    pub coefficients: Array2<f64>,
    /// Grouped by class, with each index as its column. For a precomputed kernel each has one
    /// value, its serial number.
    pub vectors: SparseRows<'static>,
}

/// LIBSVM's `kernel_type`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum KernelType {
    #[default]
    Linear,
    Polynomial,
    Rbf,
    Sigmoid,
    Precomputed,
}

/// A kernel. The numbers that its type does not use mean nothing.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs)]
pub struct Formula {
    pub kind: KernelType,
    pub degree: u32,
    pub gamma: f64,
    pub coef0: f64,
}

/// The optional lines of a model.
#[derive(Clone, Debug, Default)]
pub struct Probability {
    /// Each pair's A in `P(first) = 1/(1 + exp(A f + B))`, or a regression's mean absolute error.
    pub a: Option<Vec<f64>>,
    /// Each pair's B.
    pub b: Option<Vec<f64>>,
    /// A one-class model's [`DENSITY_MARKS`].
    pub marks: Option<Vec<f64>>,
}

impl KernelType {
    /// Whether the formula has a degree.
    pub fn has_degree(self) -> bool {
        self == Self::Polynomial
    }

    /// Whether the formula has a gamma.
    pub fn has_gamma(self) -> bool {
        self.has_coef0() || self == Self::Rbf
    }

    /// Whether the formula has a constant term.
    pub fn has_coef0(self) -> bool {
        matches!(self, Self::Polynomial | Self::Sigmoid)
    }
}

impl Formula {
    /// The same kernel, if its numbers are in range.
    pub fn kernel(self) -> Result<Kernel> {
        match self.kind {
            KernelType::Linear => Ok(Kernel::linear()),
            KernelType::Polynomial => self.polynomial(),
            KernelType::Rbf => Kernel::rbf(self.gamma),
            KernelType::Sigmoid => Kernel::sigmoid(self.gamma, self.coef0),
            KernelType::Precomputed => Ok(Kernel::precomputed()),
        }
    }

    fn polynomial(self) -> Result<Kernel> {
        let Self { degree, gamma, coef0, .. } = self;
        ensure!(degree <= MAX_DEGREE, Limit, "the degree {degree} is above {MAX_DEGREE}");
        let power = |degree| Kernel::polynomial(gamma, degree, coef0);
        let more = degree.saturating_sub(1) / LARGEST_FACTOR;
        let first = power(degree - more * LARGEST_FACTOR)?;
        (0..more).try_fold(first, |product, _| product.times(&power(LARGEST_FACTOR)?))
    }
}

/// Reads `source`, which is the file at `path`, as a model of ours.
#[cfg(feature = "files")]
pub(super) fn open(path: &Path, source: impl Read + Send + 'static) -> Result<Model> {
    LibsvmModel::read(crate::files::TextFile::new(path, source, None)?)?.into_model()
}

#[cfg(not(feature = "files"))]
pub(super) fn open(path: &Path, _: impl Read) -> Result<Model> {
    Err(crate::Error::Unsupported(format!(
        "{} is a LIBSVM model, and reading those needs Mercer built with the feature `files`",
        path.display()
    )))
}

/// Whether a file that starts with this `text` is meant as a model of LIBSVM's.
pub(super) fn is_its_start(text: &[u8]) -> bool {
    KEYS.iter().any(|key| text.starts_with(key.as_bytes()))
}

/// The number of functions that a `machine` has for so many `classes`.
pub fn functions(machine: Machine, classes: usize) -> usize {
    if machine.is_classifier() { classes * classes.saturating_sub(1) / 2 } else { 1 }
}

impl LibsvmModel {
    /// The file's `nr_class`, which is 2 where there are no classes.
    pub fn nr_class(&self) -> usize {
        if self.machine.is_classifier() { self.labels.len() } else { 2 }
    }

    /// Each support vector's serial number, if the kernel is precomputed.
    pub fn serials(&self) -> impl Iterator<Item = u32> {
        (0..self.vectors.len()).map(|row| self.vectors.row(row).1.first().map_or(0, |&n| n as u32))
    }

    /// The same classifier, with what was class `order[c]` as class `c`.
    fn reordered(self, order: &[usize]) -> Result<Self> {
        if order.is_sorted() {
            return Ok(self);
        }
        let classes = order.len();
        let mut rows = memory::with_capacity(self.vectors.len())?;
        let mut coefficients = memory::zeros(self.vectors.len(), classes - 1)?;
        for &own in order {
            let start: usize = self.counts[..own].iter().sum();
            let others = || order.iter().filter(|&&other| other != own);
            let place = order.iter().position(|&class| class == own).unwrap_or(0);
            for row in start..start + self.counts[own] {
                for (column, &other) in others().enumerate() {
                    let was = self.coefficients[(row, other - usize::from(other > own))];
                    let keeps_sign = (own < other) == (place <= column);
                    coefficients[(rows.len(), column)] = if keeps_sign { was } else { -was };
                }
                rows.push(row);
            }
        }
        let by_pair = |values: Vec<f64>, sign_if_swapped: f64| {
            let value = |(first, second): (usize, usize)| {
                let (low, high) = (first.min(second), first.max(second));
                let was = values[low * (2 * classes - low - 1) / 2 + high - low - 1];
                if first < second { was } else { sign_if_swapped * was }
            };
            memory::collect(
                pairs(classes).map(|(first, second)| value((order[first], order[second]))),
            )
        };
        let Probability { a, b, marks } = self.probability;
        Ok(Self {
            labels: order.iter().map(|&class| self.labels[class]).collect(),
            counts: order.iter().map(|&class| self.counts[class]).collect(),
            rho: by_pair(self.rho, -1.0)?,
            probability: Probability {
                a: a.map(|a| by_pair(a, 1.0)).transpose()?,
                b: b.map(|b| by_pair(b, -1.0)).transpose()?,
                marks,
            },
            coefficients,
            vectors: self.vectors.select(&rows)?,
            ..self
        })
    }
}
