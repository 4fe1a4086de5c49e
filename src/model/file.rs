//! The model file. `docs/model-format.md` describes it.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | [`MAGIC`] |
//! | 4 | the format's version |
//! | 8 | the length of the body |
//! | … | [`Parts`], in postcard's encoding |
//! | 4 | the CRC-32 of all that comes before |

use std::fs::File;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use crate::base::error::{bail, ensure};
use crate::base::limits::MAX_DENSITY_COLUMNS;
use crate::base::memory;
use crate::base::output::OutputFile;
use crate::base::settings::Settings;
use crate::kernel::Family;
use crate::kernel::input::Input;
use crate::model::{Head, Model, Output, Parts, libsvm};
use crate::{Error, Result};

/// The high byte and the line feed expose a transfer that treats the file as text.
const MAGIC: &[u8; 8] = b"\x89MERCER\n";
const VERSION: u32 = 1;
const HEADER: usize = 20;
const CHECKSUM: usize = 4;

impl Model {
    /// The bytes of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let failed = |cause| Error::InvalidModel(format!("the model cannot be saved: {cause}"));
        let length =
            postcard::serialize_with_flavor(self.parts(), postcard::ser_flavors::Size::default())
                .map_err(failed)?;
        let mut bytes = memory::with_capacity(HEADER + length + CHECKSUM)?;
        bytes.extend(
            MAGIC.iter().chain(&VERSION.to_le_bytes()).chain(&(length as u64).to_le_bytes()),
        );
        let mut bytes = postcard::to_extend(self.parts(), bytes).map_err(failed)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, in this or any earlier release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let stated = stated_length(bytes)?;
        ensure!(
            bytes.len() as u64 >= stated,
            InvalidModel,
            "the model is cut short: it has {} of its {stated} bytes",
            bytes.len()
        );
        ensure!(
            bytes.len() as u64 == stated,
            InvalidModel,
            "the model is damaged: it is longer than its stated {stated} bytes"
        );
        let (content, checksum) = bytes.split_at(bytes.len() - CHECKSUM);
        ensure!(
            crc32fast::hash(content).to_le_bytes() == checksum,
            InvalidModel,
            "the model is damaged: its checksum does not match"
        );
        let version = u32::from_le_bytes(field(bytes, MAGIC.len()));
        ensure!(
            version == VERSION,
            InvalidModel,
            "the model has format version {version}, but this release reads up to {VERSION}; upgrade Mercer"
        );
        let damaged = |cause: &dyn std::error::Error| {
            Error::InvalidModel(format!("the model is damaged: {cause}"))
        };
        let parts = postcard::from_bytes(&content[HEADER..]).map_err(|cause| damaged(&cause))?;
        Self::from_parts(parts).map_err(|cause| damaged(&cause))
    }

    /// Saves the model. If that fails, an earlier file of that name stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_bytes()?);
        let mut file = OutputFile::create(path)?;
        file.write_all(&bytes).map_err(Error::io(path))?;
        file.commit()
    }

    /// Opens a saved model, or one of LIBSVM's.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let named = |error| match error {
            Error::InvalidModel(cause) => {
                Error::InvalidModel(format!("{}: {cause}", path.display()))
            }
            other => other,
        };
        let (mut file, mut bytes) = (File::open(path).map_err(Error::io(path))?, Vec::new());
        // The start comes first, so that a huge file of another kind is refused at once.
        (&mut file).take(libsvm::START_BYTES).read_to_end(&mut bytes).map_err(Error::io(path))?;
        if libsvm::is_its_start(&bytes) {
            return libsvm::open(path, Cursor::new(bytes).chain(file));
        }
        let stated = stated_length(&bytes).map_err(named)?;
        file.take(stated).read_to_end(&mut bytes).map_err(Error::io(path))?;
        Self::from_bytes(&bytes).map_err(named)
    }
}

/// The length of the whole file, by its header.
fn stated_length(bytes: &[u8]) -> Result<u64> {
    ensure!(!bytes.is_empty(), InvalidModel, "the model is empty");
    ensure!(
        bytes.iter().zip(MAGIC).all(|(byte, magic)| byte == magic),
        InvalidModel,
        "this is not a Mercer model"
    );
    ensure!(bytes.len() >= HEADER, InvalidModel, "the model is cut short inside its header");
    Ok(u64::from_le_bytes(field(bytes, HEADER - 8)).saturating_add((HEADER + CHECKSUM) as u64))
}

fn field<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    std::array::from_fn(|i| bytes[start + i])
}

impl Parts {
    /// Checks all that prediction relies on. A checksum shows only that a file is as it was written.
    pub(super) fn check(&self) -> Result<()> {
        let Self { expansion, classes, shape, report, .. } = self;
        let finite = expansion
            .coefficients
            .iter()
            .chain(&expansion.offsets)
            .chain(&classes.labels)
            .all(|x| x.is_finite());
        ensure!(
            finite && report.is_finite(),
            Numerical,
            "the solution overflows; scale the data, as with --scale range, lower C, or check that the kernel is valid"
        );
        let input = Input::of(&self.kernel)?;
        let (count, functions) = (classes.len(), expansion.offsets.len());
        let vectors = &expansion.vectors;
        let checks = [
            (
                "support vectors",
                expansion.is_consistent() && expansion.indices.iter().all(|&row| row < shape.rows),
            ),
            (
                "columns",
                match input {
                    Input::Features => !vectors.is_objects() && vectors.columns() == shape.columns,
                    Input::Objects => vectors.is_objects(),
                    Input::KernelValues => {
                        vectors.is_objects()
                            && (0..vectors.rows()).all(|row| vectors.row(row).id < shape.columns)
                    }
                },
            ),
            (
                "kernel",
                self.kernel
                    .resolve(&Settings::default(), f64::NAN)
                    .is_ok_and(|resolved| resolved.to_string() == self.kernel.to_string()),
            ),
            ("scaling", self.scaling.is_consistent()),
            ("schema", self.schema.is_consistent(shape.columns)),
            ("class names", classes.names.as_ref().is_none_or(|names| names.len() == count)),
            (
                "classes",
                match (&self.head, &expansion.class_starts) {
                    (Head::Votes { .. }, Some(starts)) => starts.len() == count + 1,
                    (Head::RankedVotes(ranks), Some(starts)) => {
                        starts.len() == count + 1 && ranks.len() == count
                    }
                    (Head::Argmax, None) => functions == count,
                    (Head::Identity | Head::Novelty, None) => functions == 1 && count == 0,
                    (Head::Projection, None) => count == 0,
                    (Head::Nearest(centroids), None) => centroids.suits(count, functions),
                    (Head::Density { log_factor }, None) => {
                        (functions, count) == (1, 0)
                            && log_factor.exp().is_finite()
                            && log_factor.is_finite()
                            && shape.columns <= MAX_DENSITY_COLUMNS
                            && matches!(self.kernel.as_builtin(), Some((Family::Rbf, _)))
                    }
                    _ => false,
                },
            ),
            (
                "calibration",
                self.calibration.as_ref().is_none_or(|with| {
                    let given = if with.calibrator.is_pairwise() {
                        Output::PairScores
                    } else {
                        Output::Scores
                    };
                    with.calibrator.is_consistent(count)
                        && self.width(given).is_ok_and(|width| width == with.calibrator.width())
                        && with.class_weights.len() == count
                }),
            ),
            (
                "report",
                report
                    .problems
                    .iter()
                    .flat_map(|problem| &problem.rows)
                    .all(|&(row, _)| row < shape.rows),
            ),
        ];
        match checks.iter().find(|(_, holds)| !holds) {
            Some((part, _)) => bail!(InvalidModel, "its {part} and its other parts disagree"),
            None => Ok(()),
        }
    }
}
