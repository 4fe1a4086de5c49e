//! What Mercer's own programs need beyond the public API. None of it is promised to stay.

pub use crate::base::checkpoint::{Checkpoint, Fingerprint, digest};
pub use crate::base::kind::Kind;
pub use crate::base::limits::MAX_GRID_POINTS;
pub use crate::base::options::{OPTIONS, OptionSpec};
pub use crate::base::output::OutputFile;
pub use crate::base::profile::Profile;
pub use crate::base::ranks::{Exchange, Operation, Ranks};
pub use crate::base::settings::Settings;
pub use crate::base::settings::exact_text;
pub use crate::base::threads::{Pool, default_threads};
pub use crate::base::{limits, memory, simd};
pub use crate::calibration::metrics::calibration_gaps;
pub use crate::calibration::platt_line;
pub use crate::data::classes::Classes;
pub use crate::data::row::Sorter;
pub use crate::data::scaling::Scaling;
pub use crate::data::schema::{Schema, TableSchema};
pub use crate::data::sparse::SparseRows;
pub use crate::engine::{Effort, Expansion, Overrides, Policy, Rung, pairs};
pub use crate::model::{Calibrated, Head, Parts, Shape, liblinear, libsvm};
pub use crate::selection::{CurvePoint, LearningCurve};

/// The readers of data files.
#[cfg(feature = "files")]
pub mod files {
    pub use crate::files::*;
}

/// The command line.
#[cfg(feature = "cli")]
pub mod cli {
    pub use crate::cli::{main, main_shared};
}

/// `data` as one run of the rows that all `ranks` hold, so that a fit to it is theirs together.
pub fn share(mut data: crate::Data<'_>, ranks: Ranks) -> crate::Data<'_> {
    data.1.partition = Some(crate::base::ranks::Partition::of(ranks, data.rows()));
    data
}

/// The columns and values of a row that are not 0.
pub fn entries(row: crate::Row<'_>) -> Vec<(usize, f64)> {
    row.non_zero()
}
