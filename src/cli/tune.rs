//! `mercer tune`

use std::ops::ControlFlow;
use std::time::Instant;

use crate::base::checkpoint::Checkpoint;
use crate::{Error, Metric, OuterScore, Params, Progress, Result, Search, Trial, Tuning};
use clap::{Arg, ArgMatches, Command, value_parser};
use serde_json::{Map, Value, json};

use crate::cli::console::{self, Bar, Interrupt, count};
use crate::cli::flags::{self, misuse, switch, valued};
use crate::cli::output::{self, Destination};
use crate::cli::scores::{self, figure};
use crate::cli::sharing;
use crate::cli::training_set::{self, TrainingSet};
use crate::cli::{cross_validate, grid, job, models, train};
use crate::selection::{Task, Truth};

pub fn metric_flag() -> Arg {
    let metrics = Metric::all().map(Metric::name).collect::<Vec<_>>().join(", ");
    let help = format!(
        "What to score by: {metrics} [default: accuracy, mse for regression, or auc for labelled anomalies]"
    );
    valued("metric", "NAME", "").help(help)
}

pub fn command() -> Command {
    let nesting =
        "Repeat the whole search without each of these folds, for a score that is not optimistic";
    Command::new("tune")
        .about("Chooses the scaling, C, gamma and epsilon by cross-validation, and fits the best")
        .arg(flags::file(
            "DATA",
            "A table, FASTA, or a file in LIBSVM's format; - is standard input",
        ))
        .arg(flags::out("MODEL", "Where to save the model").required(true))
        .arg(grid::flag())
        .arg(
            switch(
                "search-rest",
                "At each point of the grid, search the other options automatically",
            )
            .requires("grid"),
        )
        .arg(switch("search-threshold", "Choose the threshold between two classes too"))
        .arg(metric_flag())
        .args(cross_validate::fold_flags())
        .arg(valued("outer-folds", "NUMBER", nesting).value_parser(value_parser!(usize)))
        .args(job::checkpoint_flags())
        .arg(flags::json())
        .args(flags::options())
        .mut_arg("max-seconds", |flag| {
            flag.help("Stop searching after this long, and fit the best so far")
        })
        .args(training_set::flags())
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let (search, first) = search(arguments)?;
    let open_output = Destination::reserve(arguments)?;
    let mut set = TrainingSet::read_judged(flags::path(arguments, "DATA"), arguments, &first)?;
    set.hold_all()?;
    let folds = cross_validate::folds(arguments, &set)?;
    // Unlike a fit, a point that met max-iterations is finished, so that limit is part of the search.
    let texts = ["metric", "max-iterations"].map(|name| flags::text(arguments, name));
    let what = ("tune", grid::axes(arguments)?, texts, format!("{folds:?}"));
    let what = (what, search.searches_rest, search.searches_threshold, search.outer_folds);
    let checkpoint = job::checkpoint(arguments, set.examples(), &first, what)?;
    let (ranks, checkpoint) = (job::ranks(), checkpoint.as_deref());

    let said = search.warnings(set.examples())?;
    said.iter().for_each(console::warn);

    let (started, bar, interrupt) = (Instant::now(), Bar::start("tuning"), Interrupt::catch());
    let outcome =
        search.run_with(ranks, checkpoint, set.examples(), &folds, &mut |progress: &Progress| {
            bar.show(progress.fraction, "Ctrl-C keeps the best so far".to_owned());
            if interrupt.has_come() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
    let is_interrupted = interrupt.has_come();
    drop((bar, interrupt));
    let tuning = match outcome {
        Err(Error::Cancelled) if is_interrupted || checkpoint.is_none() => {
            console::exit_interrupted()
        }
        outcome => outcome?,
    };
    // Said before the last fit, so that an interrupt there does not lose it.
    summarise(&tuning, started.elapsed().as_secs_f64());
    tuning.warnings.iter().filter(|warning| !said.contains(warning)).for_each(console::warn);
    let said = &tuning.warnings;
    let (best, refit_started) = (tuning.best(), Instant::now());
    let truth = Truth::new(best.params.machine(), &best.params.settings, set.examples())?;
    let positive =
        matches!(tuning.metric, Metric::F1 | Metric::AveragePrecision) || search.searches_threshold;
    if positive || truth.task != Task::Classes {
        scores::say_positive(&truth);
    }
    drop(truth);

    let mut params = best.params.clone();
    if sharing::is_possible(&params) {
        sharing::arrange(&mut set, &mut params)?;
    } else if !ranks.is_leader() {
        return Ok(());
    }
    let bar = Bar::start("fitting");
    let model = params.fit_observed(set.examples(), &mut |progress: &Progress| {
        if checkpoint.is_some_and(Checkpoint::is_stopping) {
            ControlFlow::Break(())
        } else {
            bar.observer()(progress)
        }
    })?;
    drop(bar);
    let [seconds, fit_seconds] =
        [started, refit_started].map(|start| start.elapsed().as_secs_f64());
    if !ranks.is_leader() {
        return Ok(());
    }
    let model = model.with_schema(set.schema);
    models::save(&model, open_output()?)?;

    train::summarise(&model, fit_seconds);
    let unsaid =
        Vec::from_iter(model.report().warnings.iter().filter(|warning| !said.contains(warning)));
    unsaid.iter().for_each(console::warn);
    if arguments.get_flag("json") {
        let mut report = json!({
            "best": options(best),
            "score": best.score,
            "metric": tuning.metric.name(),
            "note": tuning.note(),
            "complete": tuning.complete,
            "tune_seconds": seconds,
            "warnings": Vec::from_iter(said.iter().chain(unsaid)),
            "fit": train::report(&model),
            "trials": tuning.trials.iter().map(trial).collect::<Value>(),
        });
        if let Some(outer) = &tuning.outer {
            report["outer_score"] = outer.score.into();
            report["outer_standard_error"] = outer.standard_error.into();
            report["outer_fold_scores"] = outer.fold_scores.clone().into();
        }
        output::print_json(&report)?;
    }
    Ok(())
}

/// The search that the flags ask for, and the options that say how to read the data.
fn search(arguments: &ArgMatches) -> Result<(Search, Params)> {
    let axes = grid::axes(arguments)?;
    let first = |name: &str| axes.iter().find(|axis| axis.0 == name).map(|axis| &*axis.1[0]);
    let mut params = match (first("machine"), arguments.contains_id("machine")) {
        (Some(_), true) => return misuse("machine is both set and in the grid"),
        (Some(machine), false) => flags::params_for(machine.parse()?, arguments)?,
        (None, _) => flags::params(arguments)?,
    };
    let mut search = Search::new(params.clone());
    search.searches_rest = arguments.get_flag("search-rest");
    search.searches_threshold = arguments.get_flag("search-threshold");
    search.outer_folds = arguments.get_one("outer-folds").copied();
    for (name, values) in &axes {
        search = search.grid(name, values)?;
    }
    if let Some(metric) = flags::text(arguments, "metric") {
        search = search.metric(metric.parse()?);
    }
    first("kernel").map_or(Ok(()), |kernel| params.set("kernel", kernel))?;
    let mut methods = axes.iter().filter(|axis| axis.0 == "impute").flat_map(|axis| &axis.1);
    methods
        .find(|method| *method != "none")
        .map_or(Ok(()), |method| params.set("impute", method))?;
    Ok((search, params))
}

fn summarise(tuning: &Tuning, seconds: f64) {
    let (trials, best) = (&tuning.trials, tuning.best());
    let complete = trials.iter().filter(|trial| trial.complete).count();
    console::say(format!(
        "tried {} in {seconds:.2} s, {complete} of them on all {} folds",
        count(trials.len(), "point"),
        best.fold_scores.len()
    ));
    let options: Vec<String> =
        best.options.iter().map(|(name, value)| format!("{name} {value}")).collect();
    console::say(format!("best: {}; {} {}", options.join(", "), tuning.metric, figure(best.score)));
    if let Some(OuterScore { score, standard_error, fold_scores }) = &tuning.outer {
        let (score, error, folds) =
            (figure(*score), console::figure(*standard_error, 2), fold_scores.len());
        console::say(format!(
            "outer score: {} {score}, with a standard error of {error}, on {folds} outer folds",
            tuning.metric
        ));
    }
    console::say(format!("note: {}", tuning.note()));
}

/// The options that the search chose, with numbers as numbers.
fn options(trial: &Trial) -> Map<String, Value> {
    let value = |name: &str, text: &str| match text.parse::<u64>() {
        _ if name == "kernel" => text.into(),
        Ok(whole) => whole.into(),
        Err(_) => text.parse::<f64>().map_or_else(|_| text.into(), Value::from),
    };
    trial.options.iter().map(|(name, text)| (name.clone(), value(name, text))).collect()
}

fn trial(trial: &Trial) -> Value {
    json!({
        "options": options(trial),
        "score": trial.score,
        "fold_scores": trial.fold_scores,
        "rows": trial.rows,
        "complete": trial.complete,
        "converged": trial.converged,
        "error": trial.error,
    })
}
