//! Who runs a search's jobs: this process's threads, or several processes.

use crate::base::threads::Pool;
use crate::selection::jobs::FoldJobs;
use crate::{Error, Result};

/// The processes that run one search. Each makes the same calls in the same order.
pub trait Scheduler: Sync {
    /// Records the outcomes of the `pending` jobs, or if it is cancelled, of those that are done.
    fn run(&self, jobs: &FoldJobs<'_>, pending: Vec<usize>, pool: Pool<'_>) -> Result<()>;

    /// Whether this is so in any of the processes.
    #[track_caller]
    fn any(&self, own: bool) -> Result<bool>;
}

/// Runs every job on this process's threads.
pub struct OneProcess;

impl Scheduler for OneProcess {
    fn run(&self, jobs: &FoldJobs<'_>, pending: Vec<usize>, pool: Pool<'_>) -> Result<()> {
        let work = jobs.work(pending.len());
        pool.for_each(pending.into_iter(), work, |pool, (), job| {
            jobs.record(job, jobs.run(job, pool)?)
        })
    }

    fn any(&self, own: bool) -> Result<bool> {
        Ok(own)
    }
}

/// `result`, unless any process was cancelled on the way to its own. Then all are.
pub fn agree<T>(scheduler: &dyn Scheduler, result: Result<T>, pool: Pool<'_>) -> Result<T> {
    let is_cancelled = match result {
        Ok(_) => false,
        Err(Error::Cancelled) if pool.monitor().is_cancelled() => true,
        Err(_) => return result,
    };
    if scheduler.any(is_cancelled)? {
        pool.monitor().cancel();
        return Err(Error::Cancelled);
    }
    result
}
