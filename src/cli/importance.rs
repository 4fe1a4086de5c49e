//! `mercer importance`

use std::ops::ControlFlow;
use std::time::Instant;

use clap::{ArgMatches, Command, value_parser};
use serde_json::{Value, json};

use crate::cli::batches;
use crate::cli::console::{self, Bar, count, printable};
use crate::cli::flags::{self, switch, valued};
use crate::cli::labelled::LabelledFile;
use crate::cli::output::{self, Destination, csv_cell};
use crate::cli::{listings, models, scores, tune};
use crate::internal::{Schema, exact_text};
use crate::{FeatureImportance, Model, PermutationImportance, Progress, Result};

/// A longer name does not widen the table.
const NAME_WIDTH: usize = 40;

pub fn command() -> Command {
    let repeats = valued("repeats", "NUMBER", "The shuffles of each column [default: 5]");
    let seed = valued("seed", "NUMBER", "Seeds the shuffles [default: 0]");
    Command::new("importance")
        .about("Ranks the columns by how much worse a model does when each is shuffled")
        .arg(flags::file("MODEL", "A model from `mercer train`"))
        .arg(flags::file("DATA", "Labelled rows, best ones that it was not trained on"))
        .arg(
            flags::out("FILE", "Where to write the ranking [default: standard output]")
                .conflicts_with("json"),
        )
        .arg(switch("csv", "Write CSV, with every digit").conflicts_with("json"))
        .arg(tune::metric_flag())
        .arg(repeats.value_parser(value_parser!(usize)))
        .arg(seed.value_parser(value_parser!(u64)))
        .arg(flags::json())
        .args(models::adjusting_flags())
        .arg(flags::option("threads"))
        .args(batches::flags())
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let usual = PermutationImportance::default();
    let permutation = PermutationImportance {
        metric: flags::text(arguments, "metric").map(str::parse).transpose()?,
        repeats: arguments.get_one("repeats").copied().unwrap_or(usual.repeats),
        seed: arguments.get_one("seed").copied().unwrap_or(usual.seed),
        threads: flags::threads(arguments)?,
    };
    let (model, open_output) =
        (models::open_adjusted(arguments)?, Destination::reserve(arguments)?);
    let file = LabelledFile::read(arguments, &model)?;
    let (started, bar) = (Instant::now(), Bar::start("shuffling"));
    let found = permutation.run_observed(&model, file.examples(), &mut |progress: &Progress| {
        bar.show(progress.fraction, String::new());
        ControlFlow::Continue(())
    })?;
    drop(bar);
    let (metric, rows) = (found.metric, count(file.rows(), "row"));
    console::say(format!(
        "{metric} {} on {rows}; a column's importance is what is lost by shuffling it",
        scores::figure(found.score)
    ));

    let name = feature_names(&model);
    let ranked = found.features.iter().map(|feature| (name(feature.position), feature));
    if arguments.get_flag("json") {
        let entry = |(name, feature): (String, &FeatureImportance)| json!({ "name": name, "importance": feature.importance, "standard_error": feature.standard_error });
        return output::print_json(&json!({
            "metric": metric.name(),
            "score": found.score,
            "rows": file.rows(),
            "features": ranked.map(entry).collect::<Value>(),
            "importance_seconds": started.elapsed().as_secs_f64(),
        }));
    }
    let width = ranked
        .clone()
        .map(|(name, _)| name.chars().count())
        .fold("column".len(), usize::max)
        .min(NAME_WIDTH);
    let (is_csv, mut output) = (arguments.get_flag("csv"), open_output()?);
    let line = |name: &str, [importance, error]: [String; 2]| match is_csv {
        true => format!("{},{importance},{error}", csv_cell(name)),
        false => format!("{:width$}  {importance:>10}  {error:>14}", printable(name)),
    };
    let digits = |number: f64| if is_csv { exact_text(number) } else { console::figure(number, 3) };
    output.write(|out| {
        writeln!(out, "{}", line("column", ["importance", "standard_error"].map(str::to_owned)))?;
        ranked.into_iter().try_for_each(|(name, feature)| {
            writeln!(
                out,
                "{}",
                line(&name, [feature.importance, feature.standard_error].map(digits))
            )
        })
    })?;
    output.finish()
}

/// Each feature as the training file has it.
fn feature_names(model: &Model) -> impl Fn(usize) -> String {
    let index = listings::column_names(model);
    move |position| match model.schema() {
        Schema::Table(table) => table.features[position].place.title(),
        _ => index(position).to_string(),
    }
}
