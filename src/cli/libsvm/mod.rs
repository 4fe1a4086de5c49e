//! `mercer libsvm`

#[cfg(target_os = "linux")]
mod linux;

use std::ffi::OsString;

use clap::{Arg, Command, value_parser};

#[cfg(target_os = "linux")]
pub use linux::run;

pub fn command() -> Command {
    let words = Arg::new("COMMAND").help("The program and its arguments").required(true);
    Command::new("libsvm")
        .about("Runs a program that uses LIBSVM, with Mercer in its place")
        .arg(words.num_args(1..).trailing_var_arg(true).value_parser(value_parser!(OsString)))
}

#[cfg(not(target_os = "linux"))]
pub fn run(_: &clap::ArgMatches) -> crate::Result<()> {
    Err(crate::Error::Unsupported(
        "only Linux's loader can swap a library in this way; here, put Mercer's copy from lib/mercer in place of the program's LIBSVM library (see docs/libsvm.md)".to_owned(),
    ))
}
