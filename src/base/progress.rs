//! What a long call tells its caller, and how it is told to stop.

use std::any::Any;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::base::profile::Profile;

/// How far a call has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// An estimate of the share of the work that is done. It never falls.
    pub fraction: f64,
    /// The KKT violation that a solver saw last, or 0 before there is one.
    pub kkt_violation: f64,
    /// The solvers' steps so far.
    pub iterations: u64,
    /// Seconds since the call began.
    pub seconds: f64,
}

/// Called about every 100 ms, always on the calling thread. `Break` cancels the call.
pub type Observer<'a> = &'a mut dyn FnMut(&Progress) -> ControlFlow<()>;

/// The running totals of one call, shared by its threads.
pub struct Monitor {
    started: Instant,
    /// The fraction done, in units of [`Self::UNIT`].
    done: AtomicU64,
    /// The bits of the share of the call that one fit is.
    weight: AtomicU64,
    violation: AtomicU64,
    iterations: AtomicU64,
    cancelled: AtomicBool,
    /// While this is above 0, work does not count as progress.
    mutes: AtomicU64,
    pub profile: Profile,
    /// The GPU, once an engine has opened it. The call's fits share it, and it closes when the call ends.
    pub gpu: Mutex<Option<Arc<dyn Any + Send + Sync>>>,
}

impl Monitor {
    const UNIT: f64 = 1.0 / (1u64 << 40) as f64;

    pub fn start() -> Self {
        Self {
            started: Instant::now(),
            done: AtomicU64::new(0),
            weight: AtomicU64::new(1f64.to_bits()),
            violation: AtomicU64::new(0),
            iterations: AtomicU64::new(0),
            cancelled: AtomicBool::new(false),
            mutes: AtomicU64::new(0),
            profile: Profile::default(),
            gpu: Mutex::default(),
        }
    }

    /// Counts a further `fraction` of a fit as done.
    pub fn advance(&self, fraction: f64) {
        let share = fraction * f64::from_bits(self.weight.load(Relaxed));
        if self.mutes.load(Relaxed) == 0 {
            self.done.fetch_add((share.min(1.0) / Self::UNIT) as u64, Relaxed);
        }
    }

    /// Runs `work`, which if it `is_muted` does not count as progress.
    pub fn muted_if<R>(&self, is_muted: bool, work: impl FnOnce() -> R) -> R {
        self.mutes.fetch_add(is_muted.into(), Relaxed);
        let result = work();
        self.mutes.fetch_sub(is_muted.into(), Relaxed);
        result
    }

    /// In a call that makes many fits, says what `share` of it each is from now on.
    pub fn weigh_fits(&self, share: f64) {
        self.weight.store(share.to_bits(), Relaxed);
    }

    /// Records a solver's round.
    pub fn record(&self, iterations: u64, violation: f64) {
        self.iterations.fetch_add(iterations, Relaxed);
        self.violation.store(violation.to_bits(), Relaxed);
    }

    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    pub fn progress(&self) -> Progress {
        Progress {
            fraction: (self.done.load(Relaxed) as f64 * Self::UNIT).min(1.0),
            kkt_violation: f64::from_bits(self.violation.load(Relaxed)),
            iterations: self.iterations.load(Relaxed),
            seconds: self.seconds(),
        }
    }
}
