//! How the ranks share a fit: each solves some of its problems, or all solve each problem together.

use crate::base::checkpoint::digest;
use crate::base::error::ensure;
use crate::base::options::{self, Impute};
use crate::base::ranks::Partition;
use crate::cli::training_set::TrainingSet;
use crate::cli::{job, reading};
use crate::{Machine, Params, Result};

/// Problems are dealt if each rank has the work of at least this many of the largest. With fewer, some
/// would wait long for the last.
const LEAST_PROBLEMS: f64 = 2.0;

/// Rows are moved if a rank has more than this many times its share, as every round waits for it.
const MOST_UNEVEN: f64 = 1.05;

/// Whether a fit with `params` can do without having all its rows in one process.
pub fn is_possible(params: &Params) -> bool {
    params.machine().is_svm()
        && !params.option("kernel").is_some_and(reading::is_gram)
        && params.settings.get(options::IMPUTE) == Impute::None
        && !params.settings.is_set(options::INTERVAL)
}

/// Moves the rows of `set` to where a fit with `params` needs them, and tells those who solves what.
pub fn arrange(set: &mut TrainingSet, params: &mut Params) -> Result<()> {
    let ranks = job::ranks();
    if ranks.is_alone() {
        return Ok(());
    }
    let is_common = |name: &str| ![options::THREADS.name, options::CACHE_MB.name].contains(&name);
    let chosen = Vec::from_iter(params.settings.chosen().filter(|option| is_common(option.0)));
    let own = digest((env!("CARGO_PKG_VERSION"), params.machine().name(), chosen));
    ensure!(
        ranks.all(ranks.leaders(own) == own),
        InvalidOption,
        "all ranks must run one version, with the same options"
    );

    let copy_bytes = -ranks.max(-(params.settings.cache_bytes(set.rows) as f64)) as usize;
    let (holders, even) = (set.partition.ranks, set.rows.div_ceil(ranks.size()));
    set.data.1.partition = Some(set.partition);
    let is_dealt = params.largest_problem(set.examples())? * LEAST_PROBLEMS * ranks.size() as f64
        <= 1.0
        && holders.count(set.data.bytes()) <= copy_bytes;
    // A model of kernel PCA has every row anyway.
    if is_dealt || params.machine() == Machine::KernelPca {
        params.dealers = ranks;
        return set.hold_all();
    }
    if ranks.any(set.data.rows() as f64 > MOST_UNEVEN * even as f64) || holders.is_alone() {
        set.hold(ranks.part_of(set.rows))?;
    }
    set.data.1.partition = Some(Partition { copy_bytes, ..Partition::of(ranks, set.data.rows()) });
    Ok(())
}
