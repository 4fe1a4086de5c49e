//! Files that change only once their new contents are complete.
//!
//! A new file takes the place of the earlier one by a rename, which no failure can leave half done.
//! Where that is impossible, or someone would be left with the earlier file, the contents are held back
//! and then written into it.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, SpooledTempFile};

use crate::base::descriptors;
use crate::{Error, Result};

/// Contents that are held back stay in memory up to this size, as there may be no folder to write in.
const HELD_IN_MEMORY: usize = 16 << 20;

/// A file being written. Until it is [committed](Self::commit), an earlier file of the same name stays
/// whole. Symbolic links are followed, and the owner and permissions kept. A pipe, a device and standard
/// output are written directly.
pub struct OutputFile {
    path: PathBuf,
    writer: BufWriter<SaveMethod>,
}

enum SaveMethod {
    Stream(File),
    Rename { temporary: NamedTempFile, target: PathBuf },
    InPlace { held: SpooledTempFile, file: File },
}

impl OutputFile {
    /// Starts writing to `path`.
    pub fn create(path: &Path) -> Result<Self> {
        let method = SaveMethod::choose(path).map_err(Error::io(path))?;
        Ok(Self { path: path.to_owned(), writer: BufWriter::with_capacity(1 << 16, method) })
    }

    /// Where the file lies until it is committed, if it has a name there.
    pub fn temporary_path(&self) -> Option<&Path> {
        match self.writer.get_ref() {
            SaveMethod::Rename { temporary, .. } => Some(temporary.path()),
            _ => None,
        }
    }

    /// Gives the file its new contents, and waits until they are on the disk.
    pub fn commit(self) -> Result<()> {
        let method = self.writer.into_inner().map_err(io::Error::from);
        method.and_then(SaveMethod::finish).map_err(Error::io(&self.path))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl SaveMethod {
    fn choose(path: &Path) -> io::Result<Self> {
        if descriptors::is_windows_device(path) {
            return OpenOptions::new().write(true).open(path).map(Self::Stream);
        }
        let earlier = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let target = follow_links(path);
        let Some(earlier) = earlier else {
            return Ok(Self::Rename { temporary: temporary_beside(&target)?, target });
        };
        if let Some(stream) = descriptors::standard_stream(&target) {
            return stream.map(Self::Stream);
        }
        if !earlier.is_file() || descriptors::is_appending(&target) {
            return OpenOptions::new().append(true).open(path).map(Self::Stream);
        }
        // Whoever made an empty file, as `mkstemp` does, may well hold it open, and it has nothing to lose.
        let is_held = earlier.len() == 0
            || descriptors::is_named_by(&target)
            || descriptors::is_held(&earlier);
        // A rename would replace even a file that we may not write to.
        let file = OpenOptions::new().write(true).open(path)?;
        if !is_held {
            match temporary_beside(&target) {
                Ok(temporary) if descriptors::copy_owner(&earlier, temporary.as_file()).is_ok() => {
                    temporary.as_file().set_permissions(earlier.permissions())?;
                    return Ok(Self::Rename { temporary, target });
                }
                Err(error) if !is_refusal(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(Self::InPlace { held: tempfile::spooled_tempfile(HELD_IN_MEMORY), file })
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Stream(_) => Ok(()),
            Self::InPlace { held, file } => overwrite(file, held),
            Self::Rename { temporary, target } => {
                temporary.as_file().sync_all()?;
                match temporary.persist(&target) {
                    Ok(_) => sync_folder(folder_of(&target)),
                    Err(failed) if is_refusal(&failed.error) && target.is_file() => {
                        overwrite(OpenOptions::new().write(true).open(target)?, failed.file)
                    }
                    Err(failed) => Err(failed.error),
                }
            }
        }
    }
}

impl Write for SaveMethod {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stream(file) => file.write(bytes),
            Self::Rename { temporary, .. } => temporary.as_file_mut().write(bytes),
            Self::InPlace { held, .. } => held.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Whether the folder's entries may not change, though a file in it still might. A file that is mounted
/// into a container is busy, and Windows renames nothing over a file that another program has open.
fn is_refusal(error: &io::Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy)
        || cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION)
}

fn temporary_beside(target: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(".mercer-")
        .make_in(folder_of(target), |name| File::create_new(name))
}

/// Gives `file` these `contents`. It grows first, so that a full disk leaves it as it was.
fn overwrite(mut file: File, mut contents: impl Read + Seek) -> io::Result<()> {
    let (earlier, len) = (file.metadata()?.len(), contents.seek(SeekFrom::End(0))?);
    let mut copy = |from: u64, to: u64| {
        contents.seek(SeekFrom::Start(from))?;
        file.seek(SeekFrom::Start(from))?;
        io::copy(&mut contents.by_ref().take(to - from), &mut file)
    };
    if let Err(error) = copy(earlier.min(len), len) {
        return file.set_len(earlier).and(Err(error));
    }
    copy(0, earlier.min(len))?;
    file.set_len(len)?;
    file.sync_all()
}

/// Makes a rename last through a power cut, where the folder can be opened and its file system knows how.
fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    if cfg!(windows) {
        return Ok(());
    }
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The end of a chain of links. Unlike `fs::canonicalize`, this allows that end to be missing.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while !descriptors::is_named_by(&path)
        && let Ok(link) = fs::read_link(&path)
    {
        path.pop();
        path.push(link);
    }
    path
}
