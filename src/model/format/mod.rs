//! The body of a model file. Format 2 is written, and every format is read.
//!
//! To save something new, give it a key in [`wire`] or a tag in [`sections`], and a line in each of
//! [`write`] and [`read`]. A reader skips the keys that it does not know, so whatever changes a
//! prediction must come as a required section or as a new variant. [`v1`] never changes what it reads.

mod decoded;
mod read;
mod sections;
mod v1;
mod wire;
pub mod write;

pub use decoded::DecodeError;
pub use sections::FileContents;

use crate::calibration::Calibrator;
use crate::model::Parts;
use decoded::{Decoded, damaged};
use sections::Sections;

/// The version that is written.
pub const VERSION: u8 = 2;

/// The parts, not yet checked, of a `file` without its checksum, whose body is from `start` on.
pub fn model(version: u32, file: &[u8], start: usize) -> Decoded<Parts> {
    match version {
        1 => v1::model(&file[start..]),
        2 => read::model(&Sections::open(file, start)?),
        _ => Err(unknown(version)),
    }
}

/// As [`model`], for a calibrator that was saved alone. It is checked.
pub fn calibrator(version: u32, file: &[u8], start: usize) -> Decoded<Calibrator> {
    let calibrator = match version {
        1 => v1::calibrator(&file[start..])?,
        2 => read::calibrator(&Sections::open(file, start)?)?,
        _ => return Err(unknown(version)),
    };
    let is_consistent = calibrator.is_consistent(calibrator.classes());
    is_consistent.then_some(calibrator).ok_or_else(|| damaged("its parts disagree"))
}

fn unknown(version: u32) -> DecodeError {
    match version {
        0 => damaged("there is no format version 0"),
        _ => DecodeError::Later(format!("format version {version}")),
    }
}
