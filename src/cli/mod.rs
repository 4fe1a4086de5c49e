//! The command line. Each subcommand has a file, with its flags and its work.

mod batches;
mod bounds;
mod completions;
mod compress;
mod console;
mod cross_validate;
mod devices;
mod export;
mod flags;
mod grid;
mod importance;
mod inspect;
mod job;
mod kernel;
mod labelled;
mod libsvm;
mod lines;
mod listings;
mod man_pages;
mod minimize_risk;
mod models;
mod output;
mod plot;
mod predict;
mod reading;
mod scores;
mod summary;
mod theory;
mod train;
mod training_set;
mod tune;

use std::io::ErrorKind;
use std::process::ExitCode;

use crate::{Error, Result};
use clap::{ArgMatches, Command};

pub use job::join;

/// A subcommand's flags, and what runs it.
type Subcommand = (fn() -> Command, fn(&ArgMatches) -> Result<()>);

/// The subcommands that several ranks can share.
const SHARED: &[Subcommand] =
    &[(train::command, train::run), (predict::command, predict::run), (tune::command, tune::run)];

const OTHERS: &[Subcommand] = &[
    (predict::transform_command, predict::transform),
    (cross_validate::command, cross_validate::run),
    (importance::command, importance::run),
    (inspect::command, inspect::run),
    (kernel::command, kernel::run),
    (plot::command, plot::run),
    (bounds::command, bounds::run),
    (minimize_risk::command, minimize_risk::run),
    (theory::command, theory::run),
    (compress::command, compress::run),
    (export::command, export::run),
    (devices::command, devices::run),
    (libsvm::command, libsvm::run),
    (completions::command, |arguments| completions::run(arguments, mercer())),
    (man_pages::command, |arguments| man_pages::run(arguments, mercer())),
];

/// Runs `mercer`.
pub fn main() -> ExitCode {
    run(mercer(), &[SHARED, OTHERS].concat())
}

fn mercer() -> Command {
    program("mercer", &[SHARED, OTHERS].concat())
}

/// Runs `mercer-mpi`, once this process has [joined](join) the others, with so many `threads` by default.
pub fn main_shared(threads: usize) -> ExitCode {
    let with_threads = |command: Command| {
        command.mut_arg("threads", |flag| flag.default_value(threads.to_string()))
    };
    run(program("mercer-mpi", SHARED).mut_subcommands(with_threads), SHARED)
}

fn program(name: &'static str, subcommands: &[Subcommand]) -> Command {
    Command::new(name)
        .version(env!("CARGO_PKG_VERSION"))
        .about("Trains and uses support vector machines and other kernel machines")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(subcommands.iter().map(|(command, _)| command()))
}

fn run(program: Command, subcommands: &[Subcommand]) -> ExitCode {
    let arguments = match program.try_get_matches() {
        Ok(arguments) => arguments,
        Err(error) => {
            if job::is_leader() {
                flags::refuse(&error);
            }
            // Any ranks that were given other flags must not wait for this one.
            drop(job::finish(flags::misuse("its flags were refused")));
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    // There an interrupt is for the command that it runs.
    if arguments.subcommand_name() != Some("libsvm") {
        console::stop_cleanly_on_interrupt();
    }
    let outcome = subcommands.iter().try_for_each(|(command, run)| {
        arguments.subcommand_matches(command().get_name()).map_or(Ok(()), run)
    });
    match job::finish(outcome) {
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
