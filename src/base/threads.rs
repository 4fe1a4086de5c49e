//! The threads of one call.
//!
//! A call owns its pool, and the workers end before it returns: a global pool would hang a forked
//! child. The calling thread works too, and it alone runs the progress callback, between tasks.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::base::error::ensure;
use crate::base::profile::Phase;
use crate::base::progress::{Monitor, Observer};
use crate::base::{memory, simd, system};
use crate::{Error, Result};

/// Work is estimated in multiply-adds; a core does about 50,000 of them in a microsecond.
pub type Work = usize;

/// Less work than this is over before another thread has joined in.
const WORTH_WAKING: Work = 1_000_000;

/// Less work than this does not repay starting a pool.
const WORTH_STARTING: Work = 40 * WORTH_WAKING;

const SECONDS_BETWEEN_REPORTS: f64 = 0.1;

/// What workers are called, in a debugger and by the C API's panic hook.
pub const WORKER_NAME: &str = "mercer-worker";

/// One thread's handle on the thread pool of the call that it works for.
#[derive(Clone, Copy)]
pub struct Pool<'a> {
    monitor: &'a Monitor,
    workers: Option<&'a Workers<'a>>,
    /// Runs the progress callback if it is due. Only the calling thread's handle has this.
    report: Option<&'a dyn Fn()>,
    /// Whether this is a task of some work that was shared out.
    is_nested: bool,
    /// The seconds into the call at which work fails.
    deadline: Option<f64>,
}

struct Workers<'a> {
    rayon: &'a ThreadPool,
    idle: AtomicUsize,
    /// Counts the times that work was shared, and once more at the end.
    epoch: Arc<AtomicUsize>,
}

impl Workers<'_> {
    /// Keeps this worker awake for a moment after its job. A solver's next round usually comes sooner
    /// than a sleeping thread wakes.
    fn linger(&self) {
        let (epoch, seen) = (self.epoch.clone(), self.epoch.load(Relaxed));
        self.rayon.spawn(move || {
            let began = Instant::now();
            while epoch.load(Relaxed) == seen && began.elapsed() < Duration::from_millis(1) {
                std::thread::yield_now();
            }
        });
    }
}

/// The cores that this process may use, capped by `OMP_NUM_THREADS`.
pub fn default_threads() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // OpenMP allows a list, whose first number is for the outermost level.
    let cap = std::env::var("OMP_NUM_THREADS").ok();
    let cap = cap.and_then(|list| list.split(',').next()?.trim().parse().ok());
    cores.min(cap.filter(|&cap| cap > 0).unwrap_or(cores))
}

impl Pool<'_> {
    /// Runs `job`, of about `work`, on the calling thread with up to `threads` in all.
    pub fn run<R>(
        threads: Option<usize>,
        work: Work,
        observer: Option<Observer<'_>>,
        mut job: impl FnMut(Pool<'_>) -> Result<R>,
    ) -> Result<R> {
        let mut result = None;
        Self::start(threads, work, observer, &mut |pool| job(pool).map(|own| result = Some(own)))?;
        Ok(result.expect("the job has run"))
    }

    /// The part of [`run`](Self::run) that is compiled once for all jobs.
    fn start(
        threads: Option<usize>,
        work: Work,
        observer: Option<Observer<'_>>,
        job: &mut dyn FnMut(Pool<'_>) -> Result<()>,
    ) -> Result<()> {
        simd::check_cap()?;
        let monitor = Monitor::start();
        let observer = RefCell::new((observer, SECONDS_BETWEEN_REPORTS));
        let report = || {
            if let (Some(observer), due) = &mut *observer.borrow_mut()
                && monitor.seconds() >= *due
            {
                if observer(&monitor.progress()).is_break() {
                    monitor.cancel();
                }
                *due = monitor.seconds() + SECONDS_BETWEEN_REPORTS;
            }
        };
        let alone = Pool {
            monitor: &monitor,
            workers: None,
            report: Some(&report),
            is_nested: false,
            deadline: None,
        };
        let threads = if work < WORTH_STARTING {
            1
        } else {
            threads.unwrap_or_else(default_threads).min(system::most_threads())
        };
        if threads <= 1 {
            return job(alone);
        }
        let together = with_workers(threads - 1, |rayon| {
            let workers =
                Workers { rayon, idle: AtomicUsize::new(threads - 1), epoch: Arc::default() };
            let result = job(Pool { workers: Some(&workers), ..alone });
            workers.epoch.fetch_add(1, Relaxed);
            result
        });
        // Results never depend on the thread count, so a system that refuses threads only costs time.
        together.unwrap_or_else(|| job(alone))
    }

    /// The call's running totals.
    pub fn monitor(&self) -> &Monitor {
        self.monitor
    }

    /// Runs `work`, and counts its time as that of `phase`.
    pub fn time<R>(&self, phase: Phase, work: impl FnOnce() -> R) -> R {
        let profile = &self.monitor.profile;
        if profile.is_timed.get().is_some() {
            profile.phases[phase as usize].time(work)
        } else {
            work()
        }
    }

    /// The most threads that can work on a task of this pool.
    pub fn threads(&self) -> usize {
        1 + self.workers.map_or(0, |workers| workers.rayon.current_num_threads())
    }

    /// This pool, or if `allowed` is false, one that keeps all work on this thread.
    pub fn parallel_if(self, allowed: bool) -> Self {
        Self { workers: self.workers.filter(|_| allowed), ..self }
    }

    /// This pool, on which work fails with [`Error::Limit`] from the `deadline`, in seconds into the call.
    pub fn until(self, deadline: Option<f64>) -> Self {
        Self { deadline, ..self }
    }

    /// That deadline.
    pub fn deadline(&self) -> Option<f64> {
        self.deadline
    }

    /// Reports progress if that is due, and fails if the call was cancelled or is past its deadline.
    pub fn poll(&self) -> Result<()> {
        if let Some(report) = self.report.filter(|_| !self.monitor.is_cancelled()) {
            report();
        }
        if self.monitor.is_cancelled() {
            return Err(Error::Cancelled);
        }
        ensure!(
            self.deadline.is_none_or(|end| self.monitor.seconds() < end),
            Limit,
            "time ran out"
        );
        Ok(())
    }

    /// Runs `task` on every item, sharing them with idle workers if their total `work` repays it.
    /// Each thread that takes part has its own scratch `S`.
    pub fn for_each<I: Send, S: Default>(
        &self,
        items: impl ExactSizeIterator<Item = I> + Send,
        work: Work,
        task: impl Fn(Pool<'_>, &mut S, I) -> Result<()> + Sync,
    ) -> Result<()> {
        let helpers = items.len().saturating_sub(1).min(work / WORTH_WAKING);
        let queue = Mutex::new(Some(items));
        self.share(helpers, &|pool| {
            let mut scratch = S::default();
            let next = || lock(&queue).as_mut()?.next();
            std::iter::from_fn(next)
                .try_for_each(|item| pool.poll().and_then(|()| task(pool, &mut scratch, item)))
                .inspect_err(|_| *lock(&queue) = None)
        })
    }

    /// As [`for_each`](Self::for_each), and returns the tasks' results in the items' order.
    pub fn map<I: Send, S: Default, R: Send>(
        &self,
        items: impl ExactSizeIterator<Item = I> + Send,
        work: Work,
        task: impl Fn(Pool<'_>, &mut S, I) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut results: Vec<Option<R>> = memory::collect((0..items.len()).map(|_| None))?;
        self.for_each(items.zip(&mut results), work, |pool, scratch, (item, result)| {
            task(pool, scratch, item).map(|value| *result = Some(value))
        })?;
        memory::collect(results.into_iter().map(|result| result.expect("every task has run")))
    }

    /// Runs `shift` here and on up to `wanted` idle workers, and waits for all of them.
    fn share(&self, wanted: usize, shift: &(dyn Fn(Pool<'_>) -> Result<()> + Sync)) -> Result<()> {
        let Some(workers) = self.workers.filter(|_| wanted > 0) else {
            return shift(*self);
        };
        let claim =
            workers.idle.fetch_update(Relaxed, Relaxed, |idle| Some(idle.saturating_sub(wanted)));
        let helpers = claim.unwrap_or(0).min(wanted);
        let Self { monitor, deadline, .. } = *self;
        workers.rayon.in_place_scope(|scope| {
            let (sender, outcomes) = mpsc::channel();
            for _ in 0..helpers {
                let sender = sender.clone();
                scope.spawn(move |_| {
                    let outcome = shift(Pool {
                        monitor,
                        workers: Some(workers),
                        report: None,
                        is_nested: true,
                        deadline,
                    });
                    workers.linger();
                    workers.idle.fetch_add(1, Relaxed);
                    // Sending fails only if the waiting thread is unwinding.
                    let _ = sender.send(outcome);
                });
            }
            workers.epoch.fetch_add(1, Relaxed);
            drop(sender);
            let own = || shift(Pool { is_nested: true, ..*self });
            let own = if self.is_nested { own() } else { monitor.profile.shared.time(own) };
            (0..helpers).map(|_| self.wait(&outcomes)).fold(own, Result::and)
        })
    }

    /// Waits for a helper, spinning at first: it is usually within a task of finishing.
    fn wait(&self, outcomes: &Receiver<Result<()>>) -> Result<()> {
        let began = Instant::now();
        while began.elapsed() < Duration::from_micros(200) {
            match outcomes.try_recv() {
                Ok(outcome) => return outcome,
                Err(_) => std::hint::spin_loop(),
            }
        }
        loop {
            match outcomes.recv_timeout(Duration::from_millis(20)) {
                Ok(outcome) => return outcome,
                // The helper sees a cancellation too, and its outcome carries it.
                Err(RecvTimeoutError::Timeout) => drop(self.poll()),
                // The helper panicked, and its scope will pass that on.
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    }
}

/// Runs `job` with a pool of so many `workers`, unless the system refuses them, and joins them all.
///
/// A scope, and so rayon's `build_scoped`, waits only for its threads' closures. The threads would still
/// be in our code when the host exits or unloads the library.
fn with_workers<R>(workers: usize, job: impl FnOnce(&ThreadPool) -> R) -> Option<R> {
    std::thread::scope(|scope| {
        let mut started = Vec::new();
        let pool = ThreadPoolBuilder::new().num_threads(workers).spawn_handler(|worker| {
            let builder = std::thread::Builder::new().name(WORKER_NAME.to_owned());
            builder.spawn_scoped(scope, || worker.run()).map(|thread| started.push(thread))
        });
        let result = pool.build().ok().map(|pool| job(&pool));
        started.into_iter().for_each(|thread| drop(thread.join()));
        result
    })
}

/// Locks a mutex whose contents stay valid if a holder panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What is in `slot`, made first if need be. Threads that race here make equal values, and one is kept.
pub fn once<T>(slot: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match slot.get() {
        Some(value) => Ok(value),
        None => make().map(|value| slot.get_or_init(|| value)),
    }
}
