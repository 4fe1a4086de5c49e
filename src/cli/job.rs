//! The ranks that run this command together, and the checkpoint from which they resume.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clap::{Arg, ArgMatches, value_parser};
use ndarray::Array2;
use serde::Serialize;
use signal_hook::consts::SIGTERM;

use crate::base::checkpoint::{Checkpoint, Fingerprint, digest};
use crate::base::memory;
use crate::base::options;
use crate::cli::console;
use crate::cli::flags::{self, misuse};
use crate::engine::Backend;
use crate::files::RowShare;
use crate::ranks::{Cluster, Ranks};
use crate::selection::Scheduler;
use crate::{Data, Error, Examples, Params, Result};

static RANKS: OnceLock<Ranks> = OnceLock::new();

/// Makes this process one of `ranks`. Only their leader speaks and writes.
pub fn join(ranks: Ranks) {
    RANKS.get_or_init(|| ranks);
    if !ranks.is_leader() {
        console::silence();
    }
}

fn ranks() -> Ranks {
    RANKS.get().copied().unwrap_or_default()
}

/// Whether this is the process that speaks and writes.
pub fn is_leader() -> bool {
    ranks().is_leader()
}

/// Whether other processes run this command too.
pub fn is_shared() -> bool {
    !ranks().is_alone()
}

/// The bytes that all ranks together have sent.
pub fn bytes_sent() -> u64 {
    ranks().bytes()
}

/// The rows of a training file that this process holds.
pub fn row_share() -> RowShare {
    RowShare { first: ranks().rank(), step: ranks().size() }
}

/// Runs `fit` with the backend that has the rows of `examples`, whose data is this process's
/// [`row_share`]. Only the leader has a result.
pub fn fit<R>(
    params: &Params,
    examples: Examples<'_>,
    fit: impl FnOnce(&dyn Backend) -> Result<R>,
) -> Result<Option<R>> {
    if !is_shared() {
        return fit(examples.data).map(Some);
    }
    let stop = params.checkpoint.as_ref().map(|checkpoint| checkpoint.stop_flag());
    let cluster = Cluster::new(ranks(), examples, stop.unwrap_or_default())?;
    cluster.run(params.machine(), params.settings.get(options::THREADS), || fit(&cluster))
}

/// Who runs a search's jobs.
pub fn scheduler() -> impl Scheduler {
    ranks()
}

/// The `width` numbers that `evaluate` writes for each row of `data`. Each rank takes a run of the rows.
pub fn evaluate(
    data: &Data<'_>,
    width: usize,
    evaluate: impl FnOnce(&Data<'_>, &mut [f64]) -> Result<()>,
) -> Result<Array2<f64>> {
    let ranks = ranks();
    let [start, end] = [0, 1].map(|edge| data.rows() * (ranks.rank() + edge) / ranks.size());
    let share = is_shared().then(|| data.select(&Vec::from_iter(start..end))).transpose()?;
    let mut own = memory::filled(0.0, (end - start) * width)?;
    if start < end {
        evaluate(share.as_ref().unwrap_or(data), &mut own)?;
    }
    let all = ranks.reduce(own, |mut all, more| {
        all.extend(more);
        all
    })?;
    Array2::from_shape_vec((data.rows(), width), all)
        .map_err(|_| Error::InvalidData("the ranks have read different files".to_owned()))
}

/// Ends the command, which succeeds only if it did in every process.
pub fn finish(outcome: Result<()>) -> Result<()> {
    ranks().finish(outcome)
}

/// The flags that [`checkpoint`] honours.
pub fn checkpoint_flags() -> [Arg; 2] {
    let help = "Save progress here at intervals and on SIGTERM, and resume from what it holds";
    [
        flags::valued("checkpoint", "FILE", help).value_parser(value_parser!(PathBuf)),
        flags::number("checkpoint-seconds", "The time between saves [default: 60]")
            .requires("checkpoint"),
    ]
}

/// The checkpoint that the flags ask for, of a job that `examples`, `params` and `others` decide.
/// From now on SIGTERM only tells it to stop.
pub fn checkpoint(
    arguments: &ArgMatches,
    (examples, share): (Examples<'_>, RowShare),
    params: &Params,
    others: impl Serialize,
) -> Result<Option<Arc<Checkpoint>>> {
    let Some(path) = flags::optional_path(arguments, "checkpoint") else { return Ok(None) };
    let seconds: f64 = arguments.get_one("checkpoint-seconds").copied().unwrap_or(60.0);
    if !(seconds > 0.0 && seconds.is_finite()) {
        return misuse(format!("checkpoint-seconds is {seconds} but must be a number above 0"));
    }
    let out = flags::optional_path(arguments, "out").and_then(|out| std::path::absolute(out).ok());
    if out == std::path::absolute(path).ok() {
        return misuse("--checkpoint and -o must be different files");
    }
    // These decide only how far a run gets, and how soon.
    let is_incidental = |name: &str| {
        ["threads", "device", "cache-mb", "max-seconds", "max-iterations"].contains(&name)
    };
    let chosen = Vec::from_iter(params.settings.chosen().filter(|option| !is_incidental(option.0)));
    let options = digest((env!("CARGO_PKG_VERSION"), params.machine().name(), chosen, others));
    let holders = if share == RowShare::ALL { Ranks::ALONE } else { ranks() };
    let fingerprint = Fingerprint { data: holders.digest(examples)?, options };
    let checkpoint = ranks().open_checkpoint(path, fingerprint, seconds)?;
    if checkpoint.pieces() > 0 {
        console::say(format!("resuming from {}", path.display()));
    }
    signal_hook::flag::register(SIGTERM, checkpoint.stop_flag()).map_err(Error::io(path))?;
    // A path that cannot be written must not come to light only when the file is needed.
    checkpoint.save()?;
    Ok(Some(Arc::new(checkpoint)))
}
