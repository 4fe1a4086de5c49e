//! `mercer bounds`

use crate::{Bound, Params, Result};
use clap::{Arg, ArgMatches, Command};
use serde_json::{Value, json};

use crate::cli::console::{self, Bar};
use crate::cli::flags::{self, number};
use crate::cli::models;
use crate::cli::output::{self, Destination};
use crate::cli::training_set::{self, TrainingSet};

pub fn command() -> Command {
    Command::new("bounds")
        .about("Gives learning theory's bounds on a classifier's risk, with their assumptions")
        .arg(flags::file("MODEL", "A model from `mercer train`"))
        .arg(flags::file(
            "DATA",
            "The file that it was trained on, with the flags that read it then",
        ))
        .arg(delta())
        .arg(flags::json())
        .args(training_set::flags())
}

pub fn delta() -> Arg {
    number("delta", "The probability that a bound fails").default_value("0.05")
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let model = models::open(flags::path(arguments, "MODEL"))?;
    let params = Params::new(model.machine()).kernel(model.kernel().clone());
    let params = params.with("impute", model.option("impute").unwrap_or("none"))?;
    let set = TrainingSet::read(flags::path(arguments, "DATA"), arguments, &params)?;
    let (delta, bar) = (flags::value(arguments, "delta"), Bar::start("measuring"));
    let bounds = model.bounds(set.examples(), delta, Some(&mut bar.observer()))?;
    drop(bar);
    if model.classes().len() > 2 {
        console::say("note: the vc and margin bounds are only for two classes");
    }
    if arguments.get_flag("json") {
        return output::print_json(
            &json!({ "bounds": Value::from_iter(bounds.iter().map(as_json)) }),
        );
    }
    let paragraphs: Vec<String> = bounds.iter().map(Bound::to_string).collect();
    Destination::standard().write(|out| writeln!(out, "{}", paragraphs.join("\n\n")))
}

pub fn as_json(bound: &Bound) -> Value {
    let mut object = json!({
        "name": bound.name,
        "value": unbounded(bound.value),
        "vacuous": bound.is_vacuous(),
        "estimate": bound.is_estimate,
        "statement": bound.statement,
        "assumptions": bound.assumptions,
    });
    for (name, figure) in bound.figures() {
        object[name] = figure.map(unbounded).into();
    }
    object
}

/// JSON has no number for infinity, and `null` means that there is no such figure.
pub fn unbounded(number: f64) -> Value {
    if number.is_finite() { number.into() } else { number.to_string().into() }
}
