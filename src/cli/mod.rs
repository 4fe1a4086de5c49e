//! The command line. Each subcommand has a file, with its flags and its work.

mod batches;
mod bounds;
mod console;
mod cross_validate;
mod export;
mod flags;
mod grid;
mod inspect;
mod job;
mod kernel;
mod libsvm;
mod listings;
mod minimize_risk;
mod models;
mod output;
mod plot;
mod predict;
mod reading;
mod summary;
mod theory;
mod train;
mod training_set;
mod tune;

use std::io::ErrorKind;
use std::process::ExitCode;

use crate::base::ranks::Ranks;
use crate::{Error, Result};
use clap::{ArgMatches, Command};

/// A subcommand's flags, and what runs it.
type Subcommand = (fn() -> Command, fn(&ArgMatches) -> Result<()>);

/// The subcommands that several ranks can share.
const SHARED: &[Subcommand] =
    &[(train::command, train::run), (predict::command, predict::run), (tune::command, tune::run)];

const OTHERS: &[Subcommand] = &[
    (predict::transform_command, predict::transform),
    (cross_validate::command, cross_validate::run),
    (inspect::command, inspect::run),
    (kernel::command, kernel::run),
    (plot::command, plot::run),
    (bounds::command, bounds::run),
    (minimize_risk::command, minimize_risk::run),
    (theory::command, theory::run),
    (export::command, export::run),
    (libsvm::command, libsvm::run),
];

/// Runs `mercer`.
pub fn main() -> ExitCode {
    run("mercer", &[SHARED, OTHERS].concat())
}

/// Runs `mercer-mpi`, as one of `ranks`.
pub fn main_among(ranks: Ranks) -> ExitCode {
    job::join(ranks);
    run("mercer-mpi", SHARED)
}

fn run(name: &'static str, subcommands: &[Subcommand]) -> ExitCode {
    let program = Command::new(name)
        .version(env!("CARGO_PKG_VERSION"))
        .about("Trains and uses support vector machines and other kernel machines")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(subcommands.iter().map(|(command, _)| command()));
    let arguments = program.try_get_matches().unwrap_or_else(|error| flags::refuse(error));
    // There an interrupt is for the command that it runs.
    if arguments.subcommand_name() != Some("libsvm") {
        console::stop_cleanly_on_interrupt();
    }
    let outcome = subcommands.iter().try_for_each(|(command, run)| {
        arguments.subcommand_matches(command().get_name()).map_or(Ok(()), run)
    });
    match job::ranks().finish(outcome) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Cancelled) => {
            console::say("stopped; the same command resumes from the checkpoint");
            ExitCode::from(128 + signal_hook::consts::SIGTERM as u8)
        }
        // Whoever read the output, such as `head`, has all that they want.
        Err(Error::Io { path, source })
            if source.kind() == ErrorKind::BrokenPipe && output::is_standard(&path) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            console::say(format!("error: {error}"));
            ExitCode::from(if matches!(error, Error::InvalidOption(_)) { 2 } else { 1 })
        }
    }
}
