//! `mercer minimize-risk`

use crate::{Result, StructuralRisk};
use clap::{ArgMatches, Command};
use serde_json::{Value, json};

use crate::cli::console::{self, Bar};
use crate::cli::flags::{self, misuse};
use crate::cli::output::{self, Destination};
use crate::cli::training_set::{self, TrainingSet};
use crate::cli::{bounds, grid, models, train};

pub fn command() -> Command {
    let family = "The nested family: rising values of degree or C, as in degree=1,2,...,6";
    Command::new("minimize-risk")
        .about("Chooses the degree or C with the smallest bound: structural risk minimisation")
        .arg(flags::file(
            "DATA",
            "A table, FASTA, or a file in LIBSVM's format; - is standard input",
        ))
        .arg(flags::out("MODEL", "Where to save the model").required(true))
        .arg(grid::flag().help(family).required(true))
        .arg(bounds::delta())
        .arg(flags::json())
        .args(flags::options())
        .args(training_set::flags())
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let params = flags::params(arguments)?;
    let [(option, texts)] = &grid::axes(arguments)?[..] else {
        return misuse("a nested family varies one option, so give one --grid");
    };
    let parse = |text: &String| {
        text.parse().or_else(|_| misuse(format!("{option} is `{text}` but must be a number")))
    };
    let values: Vec<f64> = texts.iter().map(parse).collect::<Result<_>>()?;
    let open_output = Destination::reserve(arguments)?;
    let set = TrainingSet::read(flags::path(arguments, "DATA"), arguments, &params)?;

    let (delta, bar) = (flags::value(arguments, "delta"), Bar::start("fitting"));
    let StructuralRisk { bounds, best_index: best, model, .. } =
        params.minimize_risk(set.examples(), option, &values, delta, Some(&mut bar.observer()))?;
    drop(bar);
    let model = model.with_schema(set.schema);
    models::save(&model, open_output()?)?;

    let width = texts.iter().map(String::len).max().unwrap_or(0);
    for (text, bound) in texts.iter().zip(&bounds) {
        let (name, value) = (bound.name, bound.marked_value());
        console::say(format!("{option} {text:width$}  {name:>6} bound {value}"));
    }
    console::say(format!("best: {option} {}", texts[best]));
    bounds[best].to_string().lines().for_each(console::say);
    train::summarise(&model, model.report().fit_seconds);
    model.report().warnings.iter().for_each(console::warn);
    if arguments.get_flag("json") {
        output::print_json(&json!({
            "best": { option: values[best] },
            "values": values,
            "bounds": Value::from_iter(bounds.iter().map(bounds::as_json)),
            "warnings": model.report().warnings,
            "fit": train::report(&model),
        }))?;
    }
    Ok(())
}
