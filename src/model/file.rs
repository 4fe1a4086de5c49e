//! The model file's envelope, which is the same in every version of the format, so that any release
//! can tell a later file from a damaged one. `docs/model-format.md` describes the whole.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | [`MAGIC`] |
//! | 4 | the format's version |
//! | 8 | the length of the body |
//! | … | the body |
//! | 4 | the CRC-32 of all that comes before |

use std::fs::File;
use std::io::{Cursor, ErrorKind, Read, Write};
use std::path::Path;

use crate::base::error::{Error, Result, ensure};
use crate::base::memory;
use crate::base::output::OutputFile;
use crate::calibration::Calibrator;
use crate::model::format::{self, DecodeError, FileContents};
use crate::model::{Model, liblinear, libsvm};

/// The high byte and the line feed expose a transfer that treats the file as text.
const MAGIC: &[u8; 8] = b"\x89MERCER\n";
const HEADER: usize = 20;
const CHECKSUM: usize = 4;

/// The bytes by which another program's model is told from ours.
const START_BYTES: u64 = 64;

/// A calibrator that is saved alone has these bytes, a byte for the version, its body and a CRC-32.
const CALIBRATOR_MAGIC: &[u8; 7] = b"\x89MERCAL";

impl Model {
    /// The bytes of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.contents()?.into_bytes()
    }

    /// The model's file, measured but not yet written.
    pub(crate) fn contents(&self) -> Result<FileContents<'_>> {
        let mut contents =
            FileContents::new(&[&MAGIC[..], &u32::from(format::VERSION).to_le_bytes(), &[0; 8]]);
        format::write::model(self.parts(), &mut contents)?;
        let body = (contents.size() - HEADER - CHECKSUM) as u64;
        contents.header[HEADER - 8..].copy_from_slice(&body.to_le_bytes());
        Ok(contents)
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
        let parts = checked(bytes).and_then(|content| {
            format::model(u32::from_le_bytes(field(content, MAGIC.len())), content, HEADER)
        });
        parts.and_then(|parts| Ok(Self::from_parts(parts)?)).map_err(|fault| fault.about("model"))
    }

    /// Saves the model. If that fails, an earlier file of that name stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_bytes()?);
        let mut file = OutputFile::create(path)?;
        file.write_all(&bytes).map_err(Error::io(path))?;
        file.commit()
    }

    /// Opens a saved model, or one of LIBSVM's or LIBLINEAR's.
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
        (&mut file).take(START_BYTES).read_to_end(&mut bytes).map_err(Error::io(path))?;
        // This also sees through a byte-order mark and UTF-16.
        let text: Vec<u8> = bytes.iter().copied().filter(u8::is_ascii_graphic).collect();
        if liblinear::is_its_start(&text) {
            return liblinear::open(path, Cursor::new(bytes).chain(file));
        }
        if libsvm::is_its_start(&text) {
            return libsvm::open(path, Cursor::new(bytes).chain(file));
        }
        let stated = stated_length(&bytes).map_err(named)?;
        // The header may overstate the length. A pipe has none, and its buffer grows as it is read.
        let known = file.metadata().map_or(0, |metadata| metadata.len().min(stated));
        memory::reserve(&mut bytes, known as usize)?;
        file.take(stated).read_to_end(&mut bytes).map_err(|cause| match cause.kind() {
            ErrorKind::OutOfMemory => Error::OutOfMemory { bytes: stated as usize },
            _ => Error::io(path)(cause),
        })?;
        Self::from_bytes(&bytes).map_err(named)
    }
}

impl Calibrator {
    /// The calibrator in a form that [`from_bytes`](Self::from_bytes) reads back exactly.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut contents = FileContents::new(&[CALIBRATOR_MAGIC, &[format::VERSION]]);
        format::write::calibrator(self, &mut contents)?;
        contents.into_bytes()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, in this or any earlier release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        const HEADER: usize = CALIBRATOR_MAGIC.len() + 1;
        ensure!(
            bytes.starts_with(CALIBRATOR_MAGIC),
            InvalidModel,
            "this is not a Mercer calibrator"
        );
        let content = checked(bytes).ok().filter(|content| content.len() >= HEADER);
        let content =
            content.ok_or(DecodeError::Damaged("it is cut short or fails its checksum".into()));
        content
            .and_then(|content| format::calibrator(content[HEADER - 1].into(), content, HEADER))
            .map_err(|fault| fault.about("calibrator"))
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

/// What comes before the checksum, if that matches.
fn checked(bytes: &[u8]) -> Result<&[u8], DecodeError> {
    match bytes.split_last_chunk::<CHECKSUM>() {
        Some((content, sum)) if crc32fast::hash(content).to_le_bytes() == *sum => Ok(content),
        _ => Err(DecodeError::Damaged("its checksum does not match".into())),
    }
}

fn field<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    std::array::from_fn(|i| bytes[start + i])
}
