//! What the readers of all formats share: why a body is refused, and the way from plain values to the
//! parts that have rules of their own.

use std::fmt::Display;

use ndarray::Array2;

use crate::base::error::Error;
use crate::base::settings::Settings;
use crate::kernel::Kernel;
use crate::model::RowStatus;

/// Why a file is refused.
pub enum DecodeError {
    /// No release writes such a file, for this reason.
    Damaged(String),
    /// It is whole, but uses this, which only a later release knows.
    Later(String),
    OutOfMemory(usize),
}

pub type Decoded<T> = Result<T, DecodeError>;

/// A message quotes at most this many characters of a file.
const QUOTED: usize = 200;

impl DecodeError {
    /// The error for a file that holds a `subject`.
    pub fn about(self, subject: &str) -> Error {
        match self {
            Self::Damaged(cause) => {
                Error::InvalidModel(format!("the {subject} is damaged: {cause}"))
            }
            Self::Later(feature) => Error::InvalidModel(format!(
                "the {subject} is from a later release: it has {feature}, which this release cannot read; upgrade Mercer"
            )),
            Self::OutOfMemory(bytes) => Error::OutOfMemory { bytes },
        }
    }
}

impl From<Error> for DecodeError {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory { bytes } => Self::OutOfMemory(bytes),
            other => damaged(other),
        }
    }
}

pub fn damaged(cause: impl Display) -> DecodeError {
    DecodeError::Damaged(cause.to_string())
}

/// For a `name` of some `kind` that this release does not know.
pub fn later(kind: &str, name: &str) -> DecodeError {
    DecodeError::Later(format!("the {kind} `{name:.QUOTED$}`"))
}

/// Every release saves only options that it accepts, so one that is refused here is a later one's.
pub fn settings(machine: &str, options: &[(&str, &str)]) -> Decoded<Settings> {
    let mut settings = Settings::new(machine.parse().map_err(|_| later("machine", machine))?);
    for (name, value) in options {
        settings.set(name, value).map_err(|error| match error {
            Error::OutOfMemory { .. } => error.into(),
            _ => later("option", &format!("{name:.QUOTED$}={value:.QUOTED$}")),
        })?;
    }
    Ok(settings)
}

pub fn kernel(expression: &str) -> Decoded<Kernel> {
    expression.parse().map_err(|error| match error {
        Error::OutOfMemory { .. } => error.into(),
        _ => later("kernel", expression),
    })
}

/// A status by its number, which is C's `MERCER_ROW_` constant.
pub fn row_status(number: usize) -> Decoded<RowStatus> {
    use RowStatus::*;
    let status = [NotSupport, Unbounded, BoundedCorrect, BoundedWrong].get(number);
    status.copied().ok_or_else(|| later("row status", &number.to_string()))
}

/// The matrix that has these `values`, row by row.
pub fn matrix<T>(rows: usize, columns: usize, values: Vec<T>) -> Decoded<Array2<T>> {
    let len = values.len();
    Array2::from_shape_vec((rows, columns), values)
        .map_err(|_| damaged(format_args!("a {rows} × {columns} matrix has {len} values")))
}
