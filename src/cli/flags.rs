//! Flags that several subcommands share, among them one for each row of the option table.

use std::path::{Path, PathBuf};

use crate::internal::{Kind, OPTIONS, OptionSpec};
use crate::{Error, Machine, Params, Result};
use clap::builder::PossibleValuesParser;
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, value_parser};

/// A path that must be given, by position.
pub fn file(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).required(true).value_parser(value_parser!(PathBuf)).help(help)
}

/// A flag that takes a value.
pub fn valued(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

/// A flag that takes a number.
pub fn number(name: &'static str, help: &'static str) -> Arg {
    valued(name, "NUMBER", help).value_parser(value_parser!(f64)).allow_hyphen_values(true)
}

/// A flag that takes one of some words.
pub fn choice(name: &'static str, words: &'static [&'static str], help: &'static str) -> Arg {
    valued(name, "WORD", help).value_parser(PossibleValuesParser::new(words))
}

/// A flag that takes no value.
pub fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

/// `-o`, which [`path`] and [`optional_path`] know as `out`.
pub fn out(value: &'static str, help: &'static str) -> Arg {
    Arg::new("out").short('o').value_name(value).value_parser(value_parser!(PathBuf)).help(help)
}

/// `--show`, which chooses among the `kinds` of prediction. `--output` is its older name.
pub fn show(kinds: &'static [&'static str], help: &'static str) -> Arg {
    choice("show", kinds, help).alias("output")
}

pub fn json() -> Arg {
    switch("json", "Put one JSON object on standard output")
}

/// `--machine`, and every option in the table.
pub fn options() -> impl Iterator<Item = Arg> {
    let names = Machine::all().map(Machine::name).collect::<Vec<_>>().join(", ");
    let help = format!("The learning method: {names} [default: {}]", Machine::default());
    let machine = Arg::new("machine").long("machine").value_name("NAME").help(help);
    std::iter::once(machine).chain(OPTIONS.iter().map(flag))
}

/// The flag for one option in the table.
pub fn option(name: &str) -> Arg {
    flag(OptionSpec::find(name).expect("the table has this option"))
}

fn flag(spec: &OptionSpec) -> Arg {
    let default = spec.default.map(|value| format!(" [default: {value}]")).unwrap_or_default();
    let flag = Arg::new(spec.name).long(spec.name).help(format!("{}{default}", spec.help));
    let flag = flag.short(spec.name.parse::<char>().ok());
    match spec.kind {
        Kind::Choice(words) => flag.value_name(words.join("|")),
        Kind::Kernel => flag.value_name("KERNEL"),
        Kind::Label => flag.value_name("LABEL").allow_hyphen_values(true),
        Kind::Columns => flag.value_name("COLUMNS"),
        Kind::ClassWeight => {
            flag.value_name("LABEL=WEIGHT").action(ArgAction::Append).allow_hyphen_values(true)
        }
        // clap's own test for a negative number misses `-1e-3` and `-.5`.
        _ => flag.value_name("NUMBER").allow_hyphen_values(true),
    }
}

/// The parameters that the flags of [`options`] chose.
pub fn params(arguments: &ArgMatches) -> Result<Params> {
    let machine = text(arguments, "machine").map(str::parse).transpose()?;
    params_for(machine.unwrap_or_default(), arguments)
}

/// As [`params`], whatever `--machine` says.
pub fn params_for(machine: Machine, arguments: &ArgMatches) -> Result<Params> {
    let mut params = Params::new(machine);
    for spec in OPTIONS {
        for value in texts(arguments, spec.name) {
            params.set(spec.name, &value)?;
        }
    }
    Ok(params)
}

/// The value of `--threads`.
pub fn threads(arguments: &ArgMatches) -> Result<Option<usize>> {
    let Some(threads) = text(arguments, "threads") else { return Ok(None) };
    Params::new(Machine::default()).set("threads", threads)?;
    Ok(threads.parse().ok())
}

/// A flag's value, if the subcommand has that flag and it was given.
pub fn text<'a>(arguments: &'a ArgMatches, name: &str) -> Option<&'a str> {
    arguments.try_get_one::<String>(name).ok()?.map(String::as_str)
}

/// The value of a flag that is required or has a default.
pub fn value<T: Clone + Send + Sync + 'static>(arguments: &ArgMatches, name: &str) -> T {
    arguments.get_one(name).cloned().expect("clap always has this value")
}

/// The values of a flag that may be repeated.
pub fn texts(arguments: &ArgMatches, name: &str) -> Vec<String> {
    arguments.try_get_many(name).ok().flatten().into_iter().flatten().cloned().collect()
}

pub fn optional_path<'a>(arguments: &'a ArgMatches, name: &str) -> Option<&'a Path> {
    arguments.try_get_one::<PathBuf>(name).ok()?.map(PathBuf::as_path)
}

pub fn path<'a>(arguments: &'a ArgMatches, name: &str) -> &'a Path {
    optional_path(arguments, name).expect("clap requires this path")
}

/// The error for flags that cannot be honoured, which ends the program with status 2.
pub fn misuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::InvalidOption(message.into()))
}

/// Says why clap refused the flags, with what the option table knows, or shows the help.
pub fn refuse(error: &clap::Error) {
    let [flag, value] = [ContextKind::InvalidArg, ContextKind::InvalidValue]
        .map(|kind| error.get(kind).map(ToString::to_string).unwrap_or_default());
    let name = flag.trim_start_matches('-').split([' ', '=']).next().unwrap_or_default();
    let meant = match OptionSpec::meant_by(name) {
        Some("C") => Some("-C".to_owned()),
        Some(ours) => Some(format!("--{ours}")),
        None => ["out", "output"].contains(&name).then(|| "-o".to_owned()),
    };
    let hint = match (error.kind(), OptionSpec::find(name), meant) {
        (ErrorKind::InvalidValue, Ok(spec), _) => format!("{name} must be {}", spec.kind),
        (ErrorKind::InvalidValue, ..) if name == "show" && value.contains(['.', '/']) => {
            "to name a file, give `-o`".to_owned()
        }
        (ErrorKind::UnknownArgument, _, Some(flag)) => format!("did you mean `{flag}`?"),
        _ => return drop(error.print()),
    };
    let message = error.to_string();
    crate::cli::console::say(format!("{}; {hint}", message.lines().next().unwrap_or_default()));
}
