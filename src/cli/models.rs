//! How every subcommand opens, saves and names the parts of a model.

use std::path::Path;

use crate::internal::{exact_text, pairs};
use crate::{Machine, Model, Result};

use clap::{Arg, ArgMatches};

use crate::cli::flags;
use crate::cli::output::Destination;

pub fn open(path: &Path) -> Result<Model> {
    Model::load(path)
}

/// The options that need no new fit. The positive class comes first, as a threshold is about it.
const ADJUSTABLE: [&str; 4] = ["positive-class", "threshold", "score-threshold", "interval"];

/// The flags that [`open_adjusted`] honours.
pub fn adjusting_flags() -> [Arg; 4] {
    let [positive, threshold, score, interval] = ADJUSTABLE.map(flags::option);
    let level = "The share of new targets that prediction intervals hold, for a model trained with --interval";
    [positive, threshold.conflicts_with("score-threshold"), score, interval.help(level)]
}

/// `MODEL`, with the options that the flags change.
pub fn open_adjusted(arguments: &ArgMatches) -> Result<Model> {
    let mut given =
        ADJUSTABLE.into_iter().filter_map(|name| Some((name, flags::text(arguments, name)?)));
    given.try_fold(open(flags::path(arguments, "MODEL"))?, |model, (name, value)| {
        model.with_option(name, value)
    })
}

pub fn save(model: &Model, mut output: Destination) -> Result<()> {
    let bytes = model.to_bytes()?;
    output.write(|out| out.write_all(&bytes))?;
    output.finish()
}

/// Whether nothing that `model` gives can be compared with a file's labels.
pub fn ignores_labels(model: &Model) -> bool {
    matches!(model.machine(), Machine::KernelPca | Machine::Density)
}

/// Each class's name, or else its label as text.
pub fn class_names(model: &Model) -> Vec<String> {
    let labels = || model.classes().iter().map(|&label| exact_text(label)).collect();
    model.class_names().map_or_else(labels, <[_]>::to_vec)
}

/// The position of `label` among rising `classes`.
pub fn class_position(classes: &[f64], label: f64) -> Option<usize> {
    // Adding 0 turns −0 into 0.
    classes.binary_search_by(|class| class.total_cmp(&(label + 0.0))).ok()
}

/// A name for each pair's function, which is positive for the second class.
pub fn pair_names(model: &Model) -> Vec<String> {
    let names = class_names(model);
    pairs(names.len())
        .map(|(first, second)| format!("{} vs {}", names[first], names[second]))
        .collect()
}
