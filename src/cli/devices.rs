//! `mercer devices`

use clap::{ArgMatches, Command};
use serde_json::json;

use crate::base::threads::default_threads;
use crate::cli::console::{self, count};
use crate::cli::flags;
use crate::cli::output::{self, Destination};
use crate::engine::gpu;
use crate::{Model, Result};

pub fn command() -> Command {
    Command::new("devices")
        .about("Lists the processor and the GPUs, of which --device gpu takes the first")
        .arg(flags::json())
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let (threads, found) = (default_threads(), gpu::list());
    let gpus = found.as_deref().unwrap_or_default();
    if arguments.get_flag("json") {
        return output::print_json(&json!({"threads": threads, "gpus": gpus}));
    }
    let mut output = Destination::standard();
    output.write(|out| {
        writeln!(out, "cpu  {}", count(threads, "thread"))?;
        found.iter().flatten().try_for_each(|gpu| writeln!(out, "gpu  {gpu}"))
    })?;
    found.iter().for_each(|gpus| gpus[0].warning().into_iter().for_each(console::warn));
    found.err().into_iter().for_each(|error| console::say(error.to_string()));
    output.finish()
}

/// `model`, predicting on the device that the flags ask for.
pub fn move_model(model: Model, arguments: &ArgMatches) -> Result<Model> {
    let Some(device) = flags::text(arguments, "device") else { return Ok(model) };
    let model = model.with_option("device", device)?;
    if device == "gpu" {
        gpu::list()?[0].warning().into_iter().for_each(console::warn);
    }
    Ok(model)
}
