//! Running a program with Mercer in LIBSVM's place.
//!
//! Which LIBSVM a program loads is settled only as it runs: an interpreter may open one by name or
//! by path, and a script may start any program. So the choice is left to a module that the dynamic
//! loader consults about each library that it is about to open (`bindings/libsvm/audit`).

use std::env;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, ExitStatus};

use crate::{Error, Result};
use clap::ArgMatches;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use crate::cli::console;

/// From the folder of this program.
const MODULE: &str = "../lib/mercer/libsvm-audit.so";

/// Ends this process as the command ended, unless that cannot be started.
pub fn run(arguments: &ArgMatches) -> Result<()> {
    let mut words = arguments.get_many::<OsString>("COMMAND").into_iter().flatten();
    let program = Path::new(words.next().expect("the command is required"));
    let failed = |path: &Path| {
        let path = path.to_owned();
        move |source| Error::Io { path, source }
    };
    let mut modules = module()?.into_os_string();
    modules.extend(env::var_os("LD_AUDIT").into_iter().flat_map(|others| [":".into(), others]));
    let log = NamedTempFile::new().map_err(failed(&env::temp_dir()))?;

    let mut command = process::Command::new(program);
    command.args(words).env("LD_AUDIT", modules).env("MERCER_LIBSVM_LOG", log.path());
    let status = command.spawn().and_then(wait).map_err(failed(program))?;
    if log.as_file().metadata().is_ok_and(|log| log.len() == 0) {
        console::warn(format!(
            "{} did not run on Mercer, as it loaded no shared LIBSVM; it may have a copy built in, or need one that is not installed (see docs/libsvm.md)",
            program.display()
        ));
    }
    drop(log);
    process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}

fn module() -> Result<PathBuf> {
    let path = env::current_exe().unwrap_or_default().with_file_name(MODULE);
    match path.canonicalize() {
        Ok(path) if !path.as_os_str().as_encoded_bytes().contains(&b':') => Ok(path),
        Ok(path) => Err(Error::Unsupported(format!(
            "the loader cannot use {}, as its name has a colon",
            path.display()
        ))),
        Err(cause) => Err(Error::Unsupported(format!(
            "{}: {cause}; `make install` puts the LIBSVM libraries there",
            path.display()
        ))),
    }
}

/// Waits for `child`, and passes on the signals that are meant for it.
fn wait(mut child: Child) -> io::Result<ExitStatus> {
    use Signal::*;
    let signals = SigSet::from_iter([SIGCHLD, SIGINT, SIGQUIT, SIGHUP, SIGTERM, SIGUSR1, SIGUSR2]);
    signals.thread_block()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        match signals.wait()? {
            // A terminal sends the last two to the child as well.
            SIGCHLD | SIGINT | SIGQUIT => {}
            signal => kill(Pid::from_raw(child.id() as i32), signal)?,
        }
    }
}
