//! The library's one error type.

use std::io;
use std::path::{Path, PathBuf};

/// Why a call failed. The message names the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option or kernel is unknown, out of range, or cannot be honoured.
    #[error("{0}")]
    InvalidOption(String),
    /// Rows, labels or weights are malformed, or do not fit together.
    #[error("{0}")]
    InvalidData(String),
    /// A saved model is damaged, is from a later release, or is not a model.
    #[error("{0}")]
    InvalidModel(String),
    /// The model, or the GPU, cannot give what was asked of it.
    #[error("{0}")]
    Unsupported(String),
    /// The input is larger than a documented limit.
    #[error("{0}")]
    Limit(String),
    /// The problem has no finite or no meaningful solution in floating point.
    #[error("{0}")]
    Numerical(String),
    /// One of the caller's functions failed, or returned an unusable value.
    #[error("{0}")]
    Callback(String),
    /// A kernel callback of the C API returned this code.
    #[doc(hidden)]
    #[error("the kernel callback failed with the code {0}")]
    CallbackCode(i32),
    /// A large allocation was refused.
    #[error("out of memory: could not allocate {bytes} bytes")]
    OutOfMemory {
        /// The size of the refused allocation.
        bytes: usize,
    },
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system reported.
        source: io::Error,
    },
    /// A callback asked to stop.
    #[error("cancelled")]
    Cancelled,
}

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// For `map_err`: attaches `path` to an I/O error.
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}

/// Returns early with the given kind of [`Error`] and a formatted message.
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::$kind(format!($($message)+)))
    };
}

/// [`bail!`]s unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        match $condition {
            true => {}
            false => $crate::base::error::bail!($kind, $($message)+),
        }
    };
}

pub(crate) use {bail, ensure};

/// Completes a message about an unknown name with the nearest known one, or with all of them.
pub fn suggest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().filter(|name| !name.is_empty()).collect();
    let unknown: String = unknown.to_lowercase().chars().take(64).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&unknown, &name.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) >= 0.75 => format!("did you mean `{nearest}`?"),
        _ => format!("choose from {}", known.join(", ")),
    }
}
