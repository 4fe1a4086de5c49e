//! What the system tells of open files and devices, so that a save cuts off nobody who holds one.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

/// Linux's flag `O_APPEND`.
const APPENDING: u32 = 0o2000;

/// The folder of descriptors that `path` is in, if it is in one.
fn folder(path: &Path) -> Option<PathBuf> {
    let folder = path.parent()?.canonicalize().ok()?;
    (folder.ends_with("fd") && (folder.starts_with("/proc") || folder.starts_with("/dev")))
        .then_some(folder)
}

/// The flags with which the descriptor at `path` was opened, if Linux says.
fn flags(path: &Path) -> Option<u32> {
    let info =
        fs::read_to_string(folder(path)?.with_file_name("fdinfo").join(path.file_name()?)).ok()?;
    u32::from_str_radix(info.lines().find_map(|line| line.strip_prefix("flags:"))?.trim(), 8).ok()
}

/// Whether `path` names a descriptor, as `/dev/fd/3` does.
pub fn is_named_by(path: &Path) -> bool {
    folder(path).is_some()
}

/// Whether `path` names a descriptor that adds to its file, as the shell's `3>>` does.
pub fn is_appending(path: &Path) -> bool {
    flags(path).is_some_and(|flags| flags & APPENDING != 0)
}

/// Whether `path` is one of Windows's devices or pipes, such as `NUL`, which have no metadata.
pub fn is_windows_device(path: &Path) -> bool {
    let is_device = |path: PathBuf| match path.components().next() {
        Some(Component::Prefix(prefix)) => {
            matches!(prefix.kind(), Prefix::DeviceNS(name) if !name.as_encoded_bytes().ends_with(b":"))
        }
        _ => false,
    };
    cfg!(windows) && std::path::absolute(path).is_ok_and(is_device)
}

pub use system::{copy_owner, is_held, standard_stream};

#[cfg(unix)]
mod system {
    use std::os::fd::AsFd;
    use std::os::unix::fs::{MetadataExt, fchown};

    use super::*;

    /// The folder with an entry for each of this process's descriptors.
    const OWN: &str = "/dev/fd";

    /// The bits of Linux's flags that allow writing.
    const WRITING: u32 = 0o3;

    /// Standard output or error, if `path` names one. A copy of the descriptor shares its position with
    /// the shell, so what others write before and after stays in order.
    pub fn standard_stream(path: &Path) -> Option<io::Result<File>> {
        folder(path).filter(|folder| fs::canonicalize(OWN).is_ok_and(|own| own == *folder))?;
        let copy = match path.file_name()?.to_str()? {
            "1" => io::stdout().as_fd().try_clone_to_owned(),
            "2" => io::stderr().as_fd().try_clone_to_owned(),
            _ => return None,
        };
        Some(copy.map(File::from))
    }

    /// Whether `file` has another name, or this process has it open for writing.
    pub fn is_held(file: &Metadata) -> bool {
        let writes_it = |descriptor: PathBuf| {
            fs::metadata(&descriptor)
                .is_ok_and(|open| (open.dev(), open.ino()) == (file.dev(), file.ino()))
                && flags(&descriptor).is_some_and(|flags| flags & WRITING != 0)
        };
        let mut descriptors = fs::read_dir(OWN).into_iter().flatten().flatten();
        file.nlink() > 1 || descriptors.any(|entry| writes_it(entry.path()))
    }

    /// Gives `to` the owner and the group of `from`.
    pub fn copy_owner(from: &Metadata, to: &File) -> io::Result<()> {
        let own = to.metadata()?;
        match (own.uid(), own.gid()) == (from.uid(), from.gid()) {
            true => Ok(()),
            false => fchown(to, Some(from.uid()), Some(from.gid())),
        }
    }
}

#[cfg(not(unix))]
mod system {
    use super::*;

    pub fn standard_stream(_: &Path) -> Option<io::Result<File>> {
        None
    }

    pub fn is_held(_: &Metadata) -> bool {
        false
    }

    pub fn copy_owner(_: &Metadata, _: &File) -> io::Result<()> {
        Ok(())
    }
}
