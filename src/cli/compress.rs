//! `mercer compress`

use std::ops::ControlFlow;
use std::time::Instant;

use crate::{Compression, Model, Progress, Result};
use clap::{ArgMatches, Command, value_parser};
use serde_json::{Value, json};

use crate::cli::batches::{self, Batches};
use crate::cli::console::{self, Bar, count, figure};
use crate::cli::flags::{self, misuse};
use crate::cli::models;
use crate::cli::output::{self, Destination};

pub fn command() -> Command {
    let data = "Rows like those to be predicted, such as the training file; they need no labels";
    let most = "The most to keep [default: none, for a linear model, which keeps its weights]";
    Command::new("compress")
        .about("Makes a model smaller and quicker, with fewer support vectors or only its weights")
        .arg(flags::file("MODEL", "A model from `mercer train`"))
        .arg(flags::file("DATA", data).required(false))
        .arg(
            flags::valued("support-vectors", "NUMBER", most)
                .value_parser(value_parser!(usize))
                .allow_negative_numbers(true),
        )
        .arg(flags::out("SMALL", "Where to save the smaller model").required(true))
        .arg(flags::json())
        .arg(flags::option("threads").requires("DATA"))
        .args(batches::flags().map(|flag| flag.requires("DATA")))
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let budget = arguments.get_one("support-vectors").copied().unwrap_or(0);
    let (threads, path) = (flags::threads(arguments)?, flags::optional_path(arguments, "DATA"));
    let model = models::open(flags::path(arguments, "MODEL"))?;
    if budget == 0 && !model.kernel().is_linear() {
        return misuse(format!(
            "only a linear model can do without support vectors, and this one's kernel is `{}`; say how many of its {} to keep with --support-vectors",
            model.kernel(),
            model.support_indices().len()
        ));
    }
    if budget > 0 && path.is_none() {
        return misuse(
            "--support-vectors needs DATA, the rows on which to match the model's scores",
        );
    }
    let output = Destination::open(arguments)?;
    let data =
        path.map(|path| Batches::for_model(path, arguments, &model)?.read_all()).transpose()?;

    let started = Instant::now();
    let small = match data {
        None => model.without_support_vectors()?,
        Some((data, _)) => {
            let bar = Bar::start("compressing");
            let mut observer = |progress: &Progress| {
                bar.show(progress.fraction, String::new());
                ControlFlow::Continue(())
            };
            model.compress_observed(&data, budget, threads, Some(&mut observer))?
        }
    };
    let seconds = started.elapsed().as_secs_f64();
    models::save(&small, output)?;

    summarise(&model, &small, seconds);
    if arguments.get_flag("json") {
        let mut object = json!({
            "support_vectors": small.report().support_vectors,
            "original_support_vectors": model.report().support_vectors,
            "compress_seconds": seconds,
            "warnings": small.report().warnings,
        });
        add_keys(&small, &mut object);
        output::print_json(&object)?;
    }
    Ok(())
}

fn summarise(model: &Model, small: &Model, seconds: f64) {
    let (had, report) = (count(model.report().support_vectors, "support vector"), small.report());
    console::say(match report.support_vectors {
        _ if report.weights_only => format!("kept only the weights, in place of {had}"),
        kept if kept == model.report().support_vectors => format!("kept all {had}"),
        kept => format!("kept {kept} of {had} in {seconds:.2} s; the result is an approximation"),
    });
    report.compression.iter().map(describe).for_each(console::say);
    report.warnings.iter().for_each(console::warn);
}

/// How far the labels and scores moved, in words.
pub fn describe(compression: &Compression) -> String {
    let labels = compression.changed_label_share.map(|share| figure(100.0 * share, 3));
    format!(
        "on {}, {}the scores erred by {} in root mean square, and by at most {}",
        count(compression.compared_rows, "row"),
        labels.map(|percent| format!("{percent}% of the labels changed, and ")).unwrap_or_default(),
        figure(compression.score_rms_error, 3),
        figure(compression.score_max_error, 3),
    )
}

/// Adds to a JSON `object` what became of a model that was made smaller.
pub fn add_keys(model: &Model, object: &mut Value) {
    let report = model.report();
    if report.weights_only || report.compression.is_some() {
        object["approximate"] = report.approximate.into();
        object["weights_only"] = report.weights_only.into();
    }
    if let Some(found) = report.compression {
        object["original_support_vectors"] = found.original_support_vectors.into();
        object["compared_rows"] = found.compared_rows.into();
        object["changed_label_share"] = found.changed_label_share.into();
        object["score_rms_error"] = found.score_rms_error.into();
        object["score_max_error"] = found.score_max_error.into();
    }
}
