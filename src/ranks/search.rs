//! A search whose jobs are divided among ranks, each of which has all the rows.
//!
//! Every rank learns every job's outcome, and a search decides by nothing else. So all ranks take the
//! path that one process would.

use std::sync::Mutex;

use crate::base::checkpoint::Checkpoint;
use crate::base::threads::{Pool, lock};
use crate::ranks::exchange::Ranks;
use crate::selection::{FoldJobs, OneProcess, Scheduler, agree};
use crate::{Error, Result};

impl Scheduler for Ranks {
    fn run(&self, jobs: &FoldJobs<'_>, mut pending: Vec<usize>, pool: Pool<'_>) -> Result<()> {
        if self.is_alone() {
            return OneProcess.run(jobs, pending, pool);
        }
        while !pending.is_empty() {
            round(*self, jobs, &mut pending, pool)?;
        }
        Ok(())
    }

    fn any(&self, own: bool) -> Result<bool> {
        self.reduce(own, |first, second| first || second)
    }
}

/// Has each rank work on its share of the `pending` jobs until a save is due, and records what all did.
fn round(
    ranks: Ranks,
    jobs: &FoldJobs<'_>,
    pending: &mut Vec<usize>,
    pool: Pool<'_>,
) -> Result<()> {
    let period = || jobs.checkpoint.map_or(0, Checkpoint::period);
    let (began, done) = (period(), Mutex::new(Vec::new()));
    let own = pending.iter().skip(ranks.rank()).step_by(ranks.size());
    let work = jobs.work(own.len());
    let ending = pool.for_each(own.enumerate(), work, |pool, (), (turn, &job)| {
        if turn == 0 || period() == began {
            let outcomes = jobs.run(job, pool)?;
            lock(&done).push((job, outcomes));
        }
        Ok(())
    });
    if !matches!(ending, Ok(()) | Err(Error::Cancelled)) {
        return ending;
    }
    let mut finished = Vec::new();
    for (rank, done) in ranks.gather(std::mem::take(&mut *lock(&done)))?.into_iter().enumerate() {
        for (job, outcomes) in done {
            if rank != ranks.rank() {
                jobs.count_as_done(pool);
            }
            jobs.record(job, outcomes)?;
            finished.push(job);
        }
    }
    finished.sort_unstable();
    pending.retain(|job| finished.binary_search(job).is_err());
    if period() != began {
        jobs.checkpoint.map_or(Ok(()), Checkpoint::save)?;
    }
    agree(&ranks, ending, pool)
}
