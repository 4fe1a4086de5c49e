//! Files that replace their predecessor only once they are complete.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// A file being written. Unless [`commit`](Self::commit) succeeds, an earlier file of the same name
/// stays whole. Symbolic links are followed and permissions kept; a pipe or device is written
/// directly.
pub struct OutputFile {
    path: PathBuf,
    writer: BufWriter<File>,
    /// The temporary file, and the name that it will take.
    rename: Option<(TempPath, PathBuf)>,
}

impl OutputFile {
    /// Starts writing to `path`.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).map_err(Error::io(path))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let earlier = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let target = follow_links(path);
        let is_stream = earlier.as_ref().is_some_and(|earlier| !earlier.is_file());
        let (file, rename) = if is_stream || names_a_descriptor(&target) {
            (OpenOptions::new().append(true).open(path)?, None)
        } else {
            let folder = target.parent().unwrap_or(Path::new(""));
            let (file, temporary) = tempfile::Builder::new()
                .prefix(".mercer-")
                .make_in(folder, |name| File::create_new(name))?
                .into_parts();
            if let Some(earlier) = earlier {
                // A rename would replace even a file that we may not write to.
                OpenOptions::new().write(true).open(&target)?;
                file.set_permissions(earlier.permissions())?;
            }
            (file, Some((temporary, target)))
        };
        Ok(Self { path: path.to_owned(), writer: BufWriter::with_capacity(1 << 16, file), rename })
    }

    /// Where the file lies until it is committed, unless it is written directly.
    pub fn temporary_path(&self) -> Option<&Path> {
        self.rename.as_ref().map(|(temporary, _)| &**temporary)
    }

    /// Flushes the file to disk and gives it its name.
    pub fn commit(self) -> Result<()> {
        let finish = || {
            let file = self.writer.into_inner()?;
            if let Some((temporary, target)) = self.rename {
                file.sync_data()?;
                temporary.persist(target)?;
            }
            Ok(())
        };
        finish().map_err(Error::io(&self.path))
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

/// The end of a chain of links. Unlike `fs::canonicalize`, this allows that end to be missing.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while !names_a_descriptor(&path)
        && let Ok(link) = fs::read_link(&path)
    {
        path.pop();
        path.push(link);
    }
    path
}

/// `/dev/stdout` leads to such a name. Renaming over the file behind it would cut off whoever else
/// holds it open, such as the shell.
fn names_a_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.starts_with("/proc")
}
