//! LIBLINEAR's model file: what it holds, its one reader and one writer, and the way to and from a
//! [`Model`].

mod export;
#[cfg(feature = "files")]
mod import;
#[cfg(feature = "files")]
mod read;
mod write;

use std::io::Read;
use std::path::Path;

use crate::data::sparse::SparseRows;
use crate::{Machine, Model, Result};

/// LIBLINEAR's SVMs by `solver_type`, each with the nearest machine of ours. A machine is exported as
/// the first of its solvers.
const SOLVERS: [(Machine, &str); 9] = [
    (Machine::CSvc, "L2R_L1LOSS_SVC_DUAL"),
    (Machine::L2Svc, "L2R_L2LOSS_SVC_DUAL"),
    (Machine::L2Svc, "L2R_L2LOSS_SVC"),
    (Machine::L2Svc, "L1R_L2LOSS_SVC"),
    (Machine::CrammerSinger, "MCSVM_CS"),
    (Machine::EpsilonSvr, "L2R_L1LOSS_SVR_DUAL"),
    (Machine::EpsilonSvr, "L2R_L2LOSS_SVR_DUAL"),
    (Machine::EpsilonSvr, "L2R_L2LOSS_SVR"),
    (Machine::OneClass, "ONECLASS_SVM"),
];

/// A model as LIBLINEAR has it. Classes come in any order. Of two, the first wins where the first function is
/// positive; of more, the earliest of those whose functions are largest.
#[derive(Clone, Debug)]
pub struct LiblinearModel {
    /// One of [`SOLVERS`].
    machine: Machine,
    /// Each class's label. Empty unless the machine classifies.
    labels: Vec<i32>,
    /// A row for each function, and a column for each feature.
    weights: SparseRows<'static>,
    /// For each function, the bias times its weight, less any rho.
    intercepts: Vec<f64>,
}

/// Whether a file that starts with this `text` is meant as a model of LIBLINEAR's.
pub(super) fn is_its_start(text: &[u8]) -> bool {
    text.starts_with(b"solver_type")
}

/// Reads `source`, which is the file at `path`, as a model of ours.
#[cfg(feature = "files")]
pub(super) fn open(path: &Path, source: impl Read + Send + 'static) -> Result<Model> {
    LiblinearModel::read(crate::files::TextFile::new(path, source, None)?)?.into_model()
}

#[cfg(not(feature = "files"))]
pub(super) fn open(path: &Path, _: impl Read) -> Result<Model> {
    Err(crate::Error::Unsupported(format!(
        "{} is a LIBLINEAR model, and reading those needs Mercer built with the feature `files`",
        path.display()
    )))
}
