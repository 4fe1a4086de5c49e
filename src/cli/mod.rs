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
mod sharing;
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
    run(mercer(), &[SHARED, OTHERS].concat()).unwrap_or_else(ExitCode::from)
}

fn mercer() -> Command {
    program("mercer", &[SHARED, OTHERS].concat())
}

/// Runs `mercer-mpi` as one of `ranks`, with so many `threads` by default, or with `None` if the transport
/// allows only one. If this rank has failed alone, the job must be aborted with the status in `Err`.
pub fn main_shared(ranks: Ranks, threads: Option<usize>) -> Result<ExitCode, u8> {
    let only_one = |text: &str| match text {
        "1" => Ok(text.to_owned()),
        _ => Err("this MPI does not grant MPI_THREAD_SERIALIZED, so start more ranks instead"),
    };
    let with_threads = |command: Command| {
        command.mut_arg("threads", |flag| match threads {
            Some(threads) => flag.default_value(threads.to_string()),
            None => flag.default_value("1").value_parser(only_one),
        })
    };
    job::join(ranks);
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

fn run(program: Command, subcommands: &[Subcommand]) -> Result<ExitCode, u8> {
    let arguments = match program.try_get_matches() {
        Ok(arguments) => arguments,
        Err(error) => {
            if job::is_leader() {
                flags::refuse(&error);
            }
            // Any ranks that were given other flags must not wait for this one.
            let ending = job::finish(flags::misuse("its flags were refused"));
            return ending.map(|_| ExitCode::from(error.exit_code() as u8)).map_err(abort);
        }
    };
    // There an interrupt is for the command that it runs.
    if arguments.subcommand_name() != Some("libsvm") {
        console::stop_cleanly_on_interrupt();
    }
    let outcome = subcommands.iter().try_for_each(|(command, run)| {
        arguments.subcommand_matches(command().get_name()).map_or(Ok(()), run)
    });
    let error = match job::finish(outcome).map_err(abort)? {
        Ok(()) => return Ok(ExitCode::SUCCESS),
        // Whoever read the output, such as `head`, has all that they want.
        Err(Error::Io { path, source })
            if source.kind() == ErrorKind::BrokenPipe && output::is_standard(&path) =>
        {
            return Ok(ExitCode::SUCCESS);
        }
        Err(error) => error,
    };
    let (message, status) = explain(&error);
    console::say(message);
    Ok(status.into())
}

/// What to say of an `error`, and the status that it ends the program with.
fn explain(error: &Error) -> (String, u8) {
    match error {
        Error::Cancelled => (
            "stopped; the same command resumes from the checkpoint".to_owned(),
            128 + signal_hook::consts::SIGTERM as u8,
        ),
        Error::InvalidOption(_) => (format!("error: {error}"), 2),
        _ => (format!("error: {error}"), 1),
    }
}

/// Tells of an `error` that the leader may never hear of, and returns its status.
fn abort(error: Error) -> u8 {
    let (message, status) = explain(&error);
    eprintln!("{message}");
    status
}
