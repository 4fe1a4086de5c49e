//! `mercer man-pages`

use std::fs;

use clap::{ArgMatches, Command};

use crate::cli::flags;
use crate::{Error, Result};

pub fn command() -> Command {
    Command::new("man-pages")
        .about("Writes a manual page for this program, and one for each of its commands")
        .arg(flags::file("FOLDER", "Where to put them, such as /usr/local/share/man/man1"))
}

/// Writes the pages of `program`.
pub fn run(arguments: &ArgMatches, program: Command) -> Result<()> {
    let folder = flags::path(arguments, "FOLDER");
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(program, folder))
        .map_err(|source| Error::Io { path: folder.to_owned(), source })
}
