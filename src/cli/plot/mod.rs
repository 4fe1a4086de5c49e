//! `mercer plot`. Each plot has a file, which gathers its numbers and draws them on a [`canvas`].

mod canvas;
mod components;
mod curves;
mod density;
mod learning_curve;
mod plane;
mod regions;
mod reliability;
mod residuals;
mod search;

use crate::Result;
use clap::{ArgMatches, Command};

use crate::cli::flags::{self, misuse};
use crate::cli::output::Destination;

/// A plot's flags, and what gives its SVG.
type Plot = (fn() -> Command, fn(&ArgMatches) -> Result<String>);

const PLOTS: [Plot; 9] = [
    (search::command, search::draw),
    (regions::command, regions::draw),
    (curves::roc_command, curves::draw_roc),
    (curves::precision_recall_command, curves::draw_precision_recall),
    (residuals::command, residuals::draw),
    (reliability::command, reliability::draw),
    (learning_curve::command, learning_curve::draw),
    (components::command, components::draw),
    (density::command, density::draw),
];

pub fn command() -> Command {
    let out = flags::out("FILE", "Where to write the SVG").required(true);
    Command::new("plot")
        .about("Draws a search, decision regions, a ROC curve, residuals and more, as SVG")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(PLOTS.map(|(command, _)| command().arg(&out)))
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let (name, arguments) = arguments.subcommand().expect("clap requires a plot");
    let (_, draw) = PLOTS.iter().find(|plot| plot.0().get_name() == name).expect("clap knows it");
    let path = flags::path(arguments, "out");
    if path.extension().is_some_and(|suffix| !suffix.eq_ignore_ascii_case("svg")) {
        return misuse(format!("plots are SVG, so {} should end in .svg", path.display()));
    }
    let open_output = Destination::reserve(arguments)?;
    let svg = draw(arguments)?;
    let mut output = open_output()?;
    output.write(|out| out.write_all(svg.as_bytes()))?;
    output.finish()
}
