//! `mercer train`

use std::path::PathBuf;
use std::time::Instant;

use crate::internal::{Profile, exact_text};
use crate::machine::fit_profiled;
use crate::{Model, Report, Result};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use serde_json::{Value, json};

use crate::cli::console::{self, Bar, count, figure, listed};
use crate::cli::output::{self, Destination};
use crate::cli::training_set::{self, TrainingSet};
use crate::cli::{flags, job, models, reading, sharing};

pub fn command() -> Command {
    let schedule = "Set C to FACTOR * n^BETA / 2n, for n rows";
    let start = "Begin from this earlier model, which shares rows with DATA";
    Command::new("train")
        .about("Fits a model to a file")
        .arg(flags::file(
            "DATA",
            "A table, FASTA, or a file in LIBSVM's format; - is standard input",
        ))
        .arg(flags::out("MODEL", "Where to save the model").required(true))
        .arg(flags::json())
        .args(flags::options())
        .arg(flags::valued("schedule", "FACTOR,BETA", schedule).value_parser(factor_and_beta))
        .arg(flags::valued("start", "MODEL", start).value_parser(value_parser!(PathBuf)))
        .arg(
            Arg::new("profile")
                .long("profile")
                .action(ArgAction::SetTrue)
                .hide(true)
                .requires("json")
                .conflicts_with("schedule"),
        )
        .args(job::checkpoint_flags())
        .args(training_set::flags())
}

fn factor_and_beta(text: &str) -> Result<(f64, f64), &'static str> {
    let number = |text: &str| text.trim().parse().ok();
    let numbers = text.split_once(',').and_then(|(factor, beta)| number(factor).zip(number(beta)));
    numbers.ok_or("give two numbers, as in 1,0.5")
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let mut params = flags::params(arguments)?;
    params.set_start(
        flags::optional_path(arguments, "start").map(models::open).transpose()?.as_ref(),
    )?;
    let open_output = Destination::reserve(arguments)?;
    let (started, ranks) = (Instant::now(), job::ranks());
    if params.option("kernel").is_some_and(reading::is_gram) && !ranks.is_alone() {
        return flags::misuse("a precomputed kernel cannot be split among ranks");
    }
    let mut set = TrainingSet::read(flags::path(arguments, "DATA"), arguments, &params)?;
    set.doubt_scale(&params)?;
    sharing::arrange(&mut set, &mut params)?;
    let read_seconds = started.elapsed().as_secs_f64();

    let schedule = arguments.get_one::<(f64, f64)>("schedule");
    let others = schedule.map(|(factor, beta)| (factor.to_bits(), beta.to_bits()));
    params.checkpoint = job::checkpoint(arguments, set.examples(), &params, others)?;

    let (started, bar) = (Instant::now(), Bar::start("fitting"));
    let (model, profile) = match schedule {
        Some(&(factor, beta)) => params
            .fit_scheduled(set.examples(), factor, beta, Some(&mut bar.observer()))
            .map(|model| (model, Profile::default())),
        None => fit_profiled(&params, set.examples(), &mut bar.observer()),
    }?;
    drop(bar);
    let seconds = started.elapsed().as_secs_f64();
    let [rounds, visits] =
        [&profile.rounds, &profile.visits].map(|own| params.dealers.count(own.total() as usize));
    let traffic = json!({"rounds": rounds, "visits": visits, "bytes": ranks.bytes()});
    if !ranks.is_leader() {
        return Ok(());
    }
    params.checkpoint.iter().try_for_each(|checkpoint| checkpoint.save())?;
    // Saving copies the support vectors, so the rows make room first.
    drop(set.data);
    let model = model.with_schema(set.schema);
    models::save(&model, open_output()?)?;

    summarise(&model, seconds);
    model.report().warnings.iter().for_each(console::warn);
    if arguments.get_flag("json") {
        let mut report = report(&model);
        report["fit_seconds"] = seconds.into();
        report["read_seconds"] = read_seconds.into();
        report["rows"] = set.rows.into();
        report["skipped_rows"] = set.skipped.into();
        if !ranks.is_alone() && schedule.is_none() {
            report["traffic"] = traffic;
        }
        if arguments.get_flag("profile") {
            report["profile"] = describe(&profile, seconds);
        }
        output::print_json(&report)?;
    }
    Ok(())
}

/// Where a fit of so many `seconds` spent them. Only the benchmark reads this, and it may change.
fn describe(profile: &Profile, seconds: f64) -> Value {
    let phases = Profile::PHASE_NAMES.into_iter().zip(&profile.phases);
    json!({
        "kernel_values": profile.kernel_values.total(),
        "rounds": profile.rounds.total(),
        "visits": profile.visits.total(),
        "gpu": {
            "dispatches": profile.gpu.dispatches.total(),
            "waits": profile.gpu.waits.total(),
            "row_bytes": profile.gpu.row_bytes.total(),
            "round_bytes": profile.gpu.round_bytes.total(),
            "score_bytes": profile.gpu.score_bytes.total(),
        },
        "seconds": Value::from_iter(phases.map(|(name, time)| (name, time.total() as f64 / 1e9))),
        "serial_share": 1.0 - profile.shared.total() as f64 / 1e9 / seconds,
    })
}

/// Says how a fit went.
pub fn summarise(model: &Model, seconds: f64) {
    let report = model.report();
    let classes = match (model.classes().len(), model.target_names()) {
        (_, Some(targets)) => format!(", {}", count(targets.len(), "target")),
        (0, None) => String::new(),
        (classes, None) => format!(", {}", count(classes, "class")),
    };
    console::say(format!(
        "{} on {} ({}{classes}): {}, {} in {seconds:.2} s (KKT violation {:.1e})",
        model.machine(),
        count(model.training_rows(), "row"),
        match (model.kernel().takes_strings(), model.columns()) {
            (true, 0) => "strings".to_owned(),
            (true, columns) => format!("strings and {}", count(columns, "column")),
            (false, columns) => count(columns, "column"),
        },
        count(report.support_vectors, "support vector"),
        if report.converged { "converged" } else { "did not converge" },
        report.kkt_violation,
    ));
    for (name, numbers) in findings(report) {
        let shown = numbers
            .into_iter()
            .map(|x| if x.fract() == 0.0 { exact_text(x) } else { figure(x, 4) });
        console::say(format!("{name}: {}", listed(shown)));
    }
}

/// A fit's report as a JSON object.
pub fn report(model: &Model) -> Value {
    let report = model.report();
    let mut object = json!({
        "converged": report.converged,
        "kkt_violation": report.kkt_violation,
        "primal_objective": report.primal_objective,
        "dual_objective": report.dual_objective,
        "support_vectors": report.support_vectors,
        "iterations": report.iterations,
        "fit_seconds": report.fit_seconds,
        "warnings": report.warnings,
    });
    for (name, numbers) in findings(report) {
        object[name.replace(' ', "_")] = match name {
            "bandwidth" => json!(report.bandwidth),
            "mistakes" => json!(report.mistakes),
            _ => json!(numbers),
        };
    }
    object
}

/// What only some machines report, by name.
pub fn findings(report: &Report) -> impl Iterator<Item = (&'static str, Vec<f64>)> {
    let all = [
        ("eigenvalues", report.eigenvalues.clone()),
        ("explained variance", report.explained_variance.clone()),
        ("mistakes", report.mistakes.iter().map(|&count| count as f64).collect()),
        ("bandwidth", Vec::from_iter(report.bandwidth)),
    ];
    all.into_iter().filter(|(_, numbers)| !numbers.is_empty())
}
