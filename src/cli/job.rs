//! The ranks that run this command together, and the checkpoint from which they resume.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use clap::{Arg, ArgMatches, value_parser};
use ndarray::Array2;
use serde::Serialize;
use signal_hook::consts::SIGTERM;

use crate::base::checkpoint::{Checkpoint, Fingerprint, digest};
use crate::base::memory;
use crate::base::ranks::Ranks;
use crate::base::threads::lock;
use crate::cli::console;
use crate::cli::flags::{self, misuse};
use crate::{Data, Error, Examples, Params, Result};

static RANKS: OnceLock<Ranks> = OnceLock::new();

/// Held while a checkpoint is saved beside the command's own work, which must not end meanwhile.
static SAVING: Mutex<()> = Mutex::new(());

/// Makes this process one of `ranks`. Only their leader speaks and writes.
pub fn join(ranks: Ranks) {
    RANKS.get_or_init(|| ranks);
    if !ranks.is_leader() {
        console::silence();
    }
}

/// The processes that run this command.
pub fn ranks() -> Ranks {
    RANKS.get().copied().unwrap_or_default()
}

/// Whether this is the process that speaks and writes.
pub fn is_leader() -> bool {
    ranks().is_leader()
}

/// The `width` numbers that `evaluate` writes for each row of `data`. Each rank takes a run of the rows.
pub fn evaluate(
    data: &Data<'_>,
    width: usize,
    evaluate: impl FnOnce(&Data<'_>, &mut [f64]) -> Result<()>,
) -> Result<Array2<f64>> {
    let ranks = ranks();
    let rows = ranks.part_of(data.rows());
    let share =
        (!ranks.is_alone()).then(|| data.select(&Vec::from_iter(rows.clone()))).transpose()?;
    let mut own = memory::filled(0.0, rows.len() * width)?;
    let outcome =
        if rows.is_empty() { Ok(()) } else { evaluate(share.as_ref().unwrap_or(data), &mut own) };
    let all = ranks.agree(outcome).and_then(|()| ranks.concat(own))?;
    Array2::from_shape_vec((data.rows(), width), all)
        .map_err(|_| Error::InvalidData("the ranks have read different files".to_owned()))
}

/// Ends the command, which succeeds only if it did in every process. See [`Ranks::finish`].
pub fn finish(outcome: Result<()>) -> Result<Result<()>> {
    std::mem::forget(lock(&SAVING));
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
    examples: Examples<'_>,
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
    let (ranks, fingerprint) = (ranks(), Fingerprint { data: examples.digest(), options });
    let checkpoint = Arc::new(ranks.open_checkpoint(path, fingerprint, seconds)?);
    if checkpoint.pieces() > 0 {
        console::say(format!("resuming from {}", path.display()));
    }
    signal_hook::flag::register(SIGTERM, checkpoint.stop_flag()).map_err(Error::io(path))?;
    // A path that cannot be written must not come to light only when the file is needed.
    ranks.agree(checkpoint.save())?;
    if !ranks.is_alone() && ranks.is_leader() {
        let checkpoint = checkpoint.clone();
        std::thread::Builder::new()
            .spawn(move || save_when_stopped(&checkpoint))
            .map_err(Error::io(path))?;
    }
    Ok(Some(checkpoint))
}

/// Saves what has been noted as soon as SIGTERM comes. Open MPI kills its ranks a second later, and a round
/// can take longer.
fn save_when_stopped(checkpoint: &Checkpoint) {
    while !checkpoint.is_stopping() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let _saving = lock(&SAVING);
    // If this fails, so does the save at the end of the round, which says why.
    drop(checkpoint.save());
}
