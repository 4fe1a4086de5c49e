//! The ranks that run this command together, and the checkpoint from which they resume.

use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clap::{Arg, ArgMatches, value_parser};
use signal_hook::consts::SIGTERM;

use crate::base::checkpoint::{Checkpoint, Fingerprint, digest};
use crate::base::ranks::Ranks;
use crate::cli::console;
use crate::cli::flags::{self, misuse};
use crate::{Error, Examples, Params, Result};

static RANKS: OnceLock<Ranks> = OnceLock::new();

/// Makes this process one of `ranks`. Only their leader speaks and writes.
pub fn join(ranks: Ranks) {
    RANKS.get_or_init(|| ranks);
}

pub fn ranks() -> Ranks {
    RANKS.get().copied().unwrap_or_default()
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
    others: impl Hash,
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
    let is_incidental =
        |name: &str| ["threads", "cache-mb", "max-seconds", "max-iterations"].contains(&name);
    let chosen = Vec::from_iter(params.settings.chosen().filter(|option| !is_incidental(option.0)));
    let options = digest((env!("CARGO_PKG_VERSION"), params.machine().name(), chosen, others));
    let fingerprint = Fingerprint { data: examples.digest()?, options };
    let checkpoint = Checkpoint::open(path, fingerprint, seconds, ranks())?;
    if checkpoint.pieces() > 0 {
        console::say(format!("resuming from {}", path.display()));
    }
    signal_hook::flag::register(SIGTERM, checkpoint.stop_flag()).map_err(Error::io(path))?;
    // A path that cannot be written must not come to light only when the file is needed.
    checkpoint.save()?;
    Ok(Some(Arc::new(checkpoint)))
}
