//! Where a fit's time goes, for the benchmark.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// A part of the solver's work.
#[derive(Clone, Copy, Debug)]
pub enum Phase {
    /// Measuring the violation, and choosing a working set or the rows to set aside.
    Choose,
    /// Computing the working set's block.
    Block,
    /// Solving the working set.
    Improve,
    /// Bringing every row's scores up to date.
    Update,
    /// Measuring and removing the error of `f32` values.
    Check,
}

/// Running totals, which all of a call's threads add to.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Whether phases are timed. Reading the clock would be a tenth of a very small fit.
    pub is_timed: OnceLock<()>,
    /// The kernel values computed.
    pub kernel_values: Counter,
    /// By [`Phase`], the time that solvers spent in it.
    pub phases: [Counter; 5],
    /// The time during which the calling thread's work was on offer to other threads.
    pub shared: Counter,
    /// The solvers' rounds.
    pub rounds: Counter,
    /// The sum of their working sets' sizes.
    pub visits: Counter,
    /// What passed between the processor and a GPU.
    pub gpu: GpuTraffic,
}

#[derive(Clone, Debug, Default)]
pub struct GpuTraffic {
    pub dispatches: Counter,
    /// The submissions, each of which was waited for.
    pub waits: Counter,
    /// The bytes of the first upload of the rows.
    pub row_bytes: Counter,
    /// The bytes that rounds moved, either way.
    pub round_bytes: Counter,
    /// Those that moved between stretches of rounds, which are mostly every row's scores.
    pub score_bytes: Counter,
}

#[derive(Debug, Default)]
pub struct Counter(AtomicU64);

impl Profile {
    /// In the order of [`Self::phases`].
    pub const PHASE_NAMES: [&str; 5] = ["choose", "block", "improve", "update", "check"];
}

impl Counter {
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
    }

    /// Adds the nanoseconds that `work` takes.
    pub fn time<R>(&self, work: impl FnOnce() -> R) -> R {
        let began = Instant::now();
        let result = work();
        self.0.fetch_add(began.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    pub fn total(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Clone for Counter {
    fn clone(&self) -> Self {
        Self(self.total().into())
    }
}
