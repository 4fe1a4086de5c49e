//! `mercer theory`: the formulas and measurements that need no model.

use std::fmt::Display;

use crate::internal::exact_text;
use crate::{Bound, Covering, Data, Kernel, Result, claimed_confidence};
use clap::{Arg, ArgMatches, Command, value_parser};
use serde_json::{Value, json};

use crate::cli::bounds::{self, delta, unbounded};
use crate::cli::console::{self, Bar};
use crate::cli::flags::{self, number, valued};
use crate::cli::output::{self, Destination};
use crate::cli::reading;
use crate::cli::training_set::{self, TrainingSet};

const NO_GUARANTEE: &str = "this is the paper's claim and not a guarantee: it is false where no class has a probability above a half, and a value of 0 or less claims nothing";

pub fn command() -> Command {
    let topic = |name, about| Command::new(name).about(about).arg(flags::json());
    let needed = |name, help| number(name, help).required(true);
    let whole = |name, help| valued(name, "NUMBER", help).value_parser(value_parser!(usize));
    let rows = || needed("rows", "The number of training rows");
    let on_rows = |name, about| {
        topic(name, about)
            .arg(flags::file(
                "DATA",
                "A table, FASTA, or a file in LIBSVM's format; - is standard input",
            ))
            .arg(kernel_flag())
            .args(reading::flags())
            .arg(training_set::categorical())
    };
    let topics = [
        topic("countable", "The bound for a classifier with no training error").args([
            rows(),
            needed("prior", "Its prior weight in a countable class"),
            delta(),
        ]),
        topic("vc", "Vapnik's bound, for two classes").args([
            rows(),
            needed("training-error", "The share of the rows that are wrong"),
            needed("vc-dimension", "The VC dimension of the set of classifiers"),
            delta(),
        ]),
        topic("margin", "Vapnik's bound, at the VC dimension that a margin suggests").args([
            rows(),
            needed("training-error", "The share of the rows that are wrong or inside the margin"),
            needed("radius", "The radius of the rows in feature space"),
            needed("margin", "1/|w|"),
            number("vc-dimension", "The kernel's VC dimension").default_value("inf"),
            delta(),
        ]),
        topic("support-vectors", "The bound on the leave-one-out error")
            .args([rows(), needed("support-vectors", "The number of support vectors")]),
        topic("vc-dimension", "The VC dimension of a kernel's two-class machines")
            .args([kernel_flag(), whole("columns", "The number of features").required(true)]),
        on_rows("radius", "The radius of the smallest ball around the rows in feature space"),
        on_rows("covering", "How many balls of each radius cover the rows in feature space")
            .arg(whole("centres", "The most balls to try").default_value("256")),
        topic("claimed-confidence", "The expression of Theorem 1 in Glasmachers (2010)").args([
            rows(),
            whole("classes", "The number of classes").required(true),
            needed("epsilon", "How far above the Bayes risk the risk may be"),
            needed("c-prime", "The paper's C', which is C times twice the rows"),
            needed("covering-factor", "The factor from `mercer theory covering`"),
            needed("covering-exponent", "The exponent from `mercer theory covering`"),
        ]),
    ];
    Command::new("theory")
        .about("Works out a bound, a VC dimension, a radius or covering numbers")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(topics)
}

fn kernel_flag() -> Arg {
    let help = "A name, or an expression with its parameters, such as 'rbf(gamma=2)'";
    valued("kernel", "KERNEL", help).default_value("rbf")
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let (topic, arguments) = arguments.subcommand().expect("clap requires a topic");
    let number = |name| flags::value::<f64>(arguments, name);
    let answer = |text: &dyn Display, json: Value| match arguments.get_flag("json") {
        true => output::print_json(&json),
        false => Destination::standard().write(|out| writeln!(out, "{text}")),
    };
    let bound = |bound: Bound| answer(&bound, bounds::as_json(&bound));
    let kernel = || flags::value::<String>(arguments, "kernel").parse::<Kernel>();
    match topic {
        "countable" => bound(Bound::countable(number("rows"), number("prior"), number("delta"))?),
        "vc" => {
            let [rows, error, dimension, delta] =
                ["rows", "training-error", "vc-dimension", "delta"].map(number);
            bound(Bound::vc(rows, error, dimension, delta)?)
        }
        "margin" => {
            let [rows, error, radius, margin, dimension, delta] =
                ["rows", "training-error", "radius", "margin", "vc-dimension", "delta"].map(number);
            bound(Bound::margin(rows, error, radius, margin, dimension, delta)?)
        }
        "support-vectors" => bound(Bound::support_vectors(number("rows"), number(topic))?),
        "vc-dimension" => {
            let dimension = kernel()?.vc_dimension(flags::value(arguments, "columns"))?;
            let text = dimension.map_or("unknown".to_owned(), exact_text);
            answer(&text, json!({ "vc_dimension": dimension.map(unbounded) }))
        }
        "radius" => {
            let (kernel, data) = (kernel()?, read(arguments)?);
            let radius = kernel.radius(&data, Some(&mut Bar::start("measuring").observer()))?;
            answer(&exact_text(radius), json!({ "radius": radius }))
        }
        "covering" => {
            let (kernel, data, centres) =
                (kernel()?, read(arguments)?, flags::value(arguments, "centres"));
            let covering =
                kernel.covering(&data, centres, Some(&mut Bar::start("covering").observer()))?;
            let Covering { radii, exponent, factor, .. } = &covering;
            answer(
                &describe(&covering),
                json!({ "radii": radii, "exponent": exponent, "factor": factor }),
            )
        }
        _ => {
            let [rows, epsilon, c_prime, factor, exponent] =
                ["rows", "epsilon", "c-prime", "covering-factor", "covering-exponent"].map(number);
            let classes = flags::value(arguments, "classes");
            let claim = claimed_confidence(rows, classes, epsilon, c_prime, factor, exponent)?;
            console::say(format!("note: {NO_GUARANTEE}"));
            answer(
                &exact_text(claim),
                json!({ "claimed_confidence": unbounded(claim), "note": NO_GUARANTEE }),
            )
        }
    }
}

fn read(arguments: &ArgMatches) -> Result<Data<'static>> {
    let is_gram = reading::is_gram(&flags::value::<String>(arguments, "kernel"));
    Ok(TrainingSet::read_rows(flags::path(arguments, "DATA"), arguments, None, is_gram)?.data)
}

/// The radii at each doubling of the balls, and the power law.
fn describe(covering: &Covering) -> String {
    let shown = (1usize..)
        .zip(&covering.radii)
        .filter(|(balls, _)| balls.is_power_of_two() || *balls == covering.radii.len());
    let table: String =
        shown.map(|(balls, radius)| format!("{balls:>7}  {radius:.4e}\n")).collect();
    let law = match covering.factor.zip(covering.exponent) {
        Some((factor, exponent)) => {
            format!("rough estimates: factor {factor:.4e}, exponent {exponent:.2}")
        }
        None => "there are too few rows or centres to estimate the exponent".to_owned(),
    };
    format!("  balls  radius\n{table}{law}")
}
