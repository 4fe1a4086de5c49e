//! `mercer completions`

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Command};
use clap_complete::Shell;

use crate::cli::flags;
use crate::cli::output::Destination;
use crate::internal::{Kind, OptionSpec};
use crate::{Machine, Metric, Result};

pub fn command() -> Command {
    let shells = ["bash", "zsh", "fish", "powershell"];
    Command::new("completions")
        .about("Writes the script with which a shell completes these commands and their flags")
        .arg(Arg::new("SHELL").required(true).value_parser(shells).help("Whose script"))
        .arg(flags::out("FILE", "Where to write [default: standard output]"))
}

/// Writes the completions of `program`.
pub fn run(arguments: &ArgMatches, program: Command) -> Result<()> {
    let shell: Shell =
        flags::value::<String>(arguments, "SHELL").parse().expect("clap knows these shells");
    // The generator panics if it cannot write, so it writes to memory.
    let (name, mut script) = (program.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut with_choices(program), name, &mut script);
    let mut output = Destination::open(arguments)?;
    output.write(|out| out.write_all(&script))?;
    output.finish()
}

/// `command`, with the words that its flags take. Those that the library checks are unknown to clap.
fn with_choices(command: Command) -> Command {
    command.mut_subcommands(with_choices).mut_args(|flag| match choices(flag.get_id().as_str()) {
        Some(words) => flag.value_parser(PossibleValuesParser::new(words)),
        None => flag,
    })
}

fn choices(flag: &str) -> Option<Vec<&'static str>> {
    match flag {
        "machine" => Some(Machine::all().map(Machine::name).collect()),
        "metric" => Some(Metric::all().map(Metric::name).collect()),
        _ => match OptionSpec::find(flag).ok()?.kind {
            Kind::Choice(words) => Some(words.to_vec()),
            _ => None,
        },
    }
}
