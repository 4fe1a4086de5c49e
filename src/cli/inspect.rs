//! `mercer inspect`

use crate::internal::{Schema, exact_text};
use crate::{Model, Report, Result};
use clap::{ArgMatches, Command};
use serde_json::{Map, Value, json};

use crate::cli::console::{count, listed, printable};
use crate::cli::flags::{self, choice};
use crate::cli::output::Destination;
use crate::cli::{compress, listings, models, train};

pub fn command() -> Command {
    Command::new("inspect")
        .about("Describes a model and its fit")
        .arg(flags::file("MODEL", "A model from `mercer train`"))
        .arg(choice("show", listings::NAMES, "List this part of the model, as CSV"))
        .arg(flags::out("FILE", "Where to write [default: standard output]").conflicts_with("json"))
        .arg(flags::json())
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let model = models::open(flags::path(arguments, "MODEL"))?;
    let (mut output, is_json) = (Destination::open(arguments)?, arguments.get_flag("json"));
    match flags::text(arguments, "show") {
        Some(name) => listings::write(&model, name, is_json, &mut output)?,
        None if is_json => output.write(|out| writeln!(out, "{}", as_json(&model)))?,
        None => output.write(|out| {
            let mut facts = facts(&model).into_iter().filter(|(_, value)| !value.is_empty());
            facts.try_for_each(|(name, value)| writeln!(out, "{name:20}{}", printable(&value)))
        })?,
    }
    output.finish()
}

/// The margin, if there is only one.
fn margin(model: &Model) -> Option<f64> {
    if let [only] = &model.report().problems[..] { Some(only.margin) } else { None }
}

/// Other programs' files do not say how the fit went, and an approximation is not what was fitted.
fn knows_its_fit(model: &Model) -> bool {
    model.report().fit_seconds > 0.0
}

fn facts(model: &Model) -> Vec<(&'static str, String)> {
    let report = model.report();
    let options: Vec<_> = model.options().map(|(name, value)| format!("{name} {value}")).collect();
    let mut facts = vec![
        ("machine", model.machine().to_string()),
        ("kernel", model.kernel().to_string()),
        ("options", options.join(", ")),
        ("columns", model.columns().to_string()),
        ("features", features(model)),
        ("strings", model.string_column().unwrap_or_default().to_owned()),
        ("classes", listed(models::class_names(model))),
        ("targets", listed(model.parts().targets.clone())),
        ("support vectors", support_vectors(report)),
        (
            "approximate",
            if report.approximate { "yes, with no certificate" } else { "" }.to_owned(),
        ),
        ("compression", report.compression.as_ref().map(compress::describe).unwrap_or_default()),
    ];
    let fit = [
        ("training rows", model.training_rows().to_string()),
        ("margin", margin(model).map(exact_text).unwrap_or_default()),
        ("converged", if report.converged { "yes" } else { "no" }.to_owned()),
        ("KKT violation", exact_text(report.kkt_violation)),
        ("primal objective", exact_text(report.primal_objective)),
        ("dual objective", exact_text(report.dual_objective)),
        ("iterations", report.iterations.to_string()),
        ("fit seconds", format!("{:.3}", report.fit_seconds)),
        ("tied share", report.tied_share.map(exact_text).unwrap_or_default()),
    ];
    facts.extend(fit.into_iter().filter(|_| knows_its_fit(model)));
    facts.extend(
        train::findings(report)
            .map(|(name, numbers)| (name, listed(numbers.into_iter().map(exact_text)))),
    );
    facts.extend(report.warnings.iter().map(|warning| ("warning", warning.clone())));
    facts
}

fn support_vectors(report: &Report) -> String {
    match report.compression {
        _ if report.weights_only => "none, as it has only its weights".to_owned(),
        Some(from) => format!("{} of {}", report.support_vectors, from.original_support_vectors),
        None => report.support_vectors.to_string(),
    }
}

fn features(model: &Model) -> String {
    let Schema::Table(table) = model.schema() else { return String::new() };
    listed(table.features.iter().map(|feature| match feature.levels.len() {
        0 => feature.place.title(),
        levels => format!("{} ({})", feature.place.title(), count(levels, "level")),
    }))
}

fn as_json(model: &Model) -> Value {
    let mut options = Map::new();
    for (name, value) in model.options() {
        let entry = options.entry(name);
        match entry.or_insert(if name == "class-weight" { json!([]) } else { value.into() }) {
            Value::Array(values) => values.push(value.into()),
            _ => continue,
        }
    }
    let mut object = train::report(model);
    object["machine"] = model.machine().name().into();
    object["kernel"] = model.kernel().to_string().into();
    object["options"] = options.into();
    object["rows"] = model.training_rows().into();
    object["columns"] = model.columns().into();
    object["classes"] = models::class_names(model).into();
    object["margin"] = margin(model).into();
    object["tied_share"] = model.report().tied_share.into();
    if let Schema::Table(table) = model.schema() {
        let features = table.features.iter();
        object["features"] =
            features.map(|f| json!({ "name": f.place.title(), "levels": f.levels })).collect();
    }
    if let Some(name) = model.string_column() {
        object["string_column"] = name.into();
    }
    if let Some(names) = model.target_names() {
        object["targets"] = names.into();
    }
    if let Some(values) = model.imputed_values() {
        object["imputed_values"] = values.collect();
    }
    compress::add_keys(model, &mut object);
    if !knows_its_fit(model) {
        let objectives = ["kkt_violation", "primal_objective", "dual_objective"];
        for key in ["rows", "converged", "iterations", "fit_seconds"].iter().chain(&objectives) {
            object[key] = Value::Null;
        }
    }
    object
}
