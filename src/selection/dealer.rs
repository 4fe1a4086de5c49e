//! A search's independent jobs: dealt out among ranks and threads, and remembered in a checkpoint.
//!
//! Every rank learns every job's result, and a search decides by nothing else. So all ranks take the
//! path that one process would, and a search that resumes retraces its own from the results on file.

use std::sync::{Arc, Mutex};

use crate::base::checkpoint::Checkpoint;
use crate::base::ranks::{Ranks, Wire};
use crate::base::threads::{Pool, Work, lock};
use crate::{Error, Result};

/// Who shares a search, and where it is saved.
#[derive(Clone, Debug, Default)]
pub struct Dealer {
    /// Each has all the rows.
    pub ranks: Ranks,
    /// It has the outcome of every job that is done.
    pub checkpoint: Option<Arc<Checkpoint>>,
}

/// Work in pieces that depend on no other, each known by its number.
pub(crate) trait Jobs: Sync {
    type Outcome: Wire + Send;

    fn count(&self) -> usize;

    /// About the least that one takes.
    fn work(&self) -> Work;

    /// What tells `job` from all others in the search.
    fn key(&self, job: usize) -> u64;

    fn run(&self, job: usize, pool: Pool<'_>) -> Result<Self::Outcome>;

    /// Counts a job that was run elsewhere towards the progress.
    fn skip(&self, pool: Pool<'_>);

    /// Takes in what a job gave.
    fn record(&self, job: usize, outcome: Self::Outcome) -> Result<()>;
}

impl Dealer {
    /// Records the outcomes of all `jobs`, or if it is cancelled, of those that are done.
    pub(crate) fn run(&self, jobs: &impl Jobs, pool: Pool<'_>) -> Result<()> {
        let mut open = Vec::new();
        for job in 0..jobs.count() {
            match self.checkpoint.as_ref().and_then(|file| file.get(jobs.key(job))) {
                Some(outcome) => jobs.record(job, outcome).map(|()| jobs.skip(pool))?,
                None => open.push(job),
            }
        }
        if self.ranks.is_alone() {
            let work = jobs.work().saturating_mul(open.len());
            return pool.for_each(open.into_iter(), work, |pool, (), job| {
                self.keep(jobs, job, jobs.run(job, pool)?)
            });
        }
        while !open.is_empty() {
            self.round(jobs, &mut open, pool)?;
        }
        Ok(())
    }

    /// Has each rank work on its share of the `open` jobs until a save is due, and pools what they did.
    fn round<J: Jobs>(&self, jobs: &J, open: &mut Vec<usize>, pool: Pool<'_>) -> Result<()> {
        let (ranks, began, done) = (self.ranks, self.period(), Mutex::new(Vec::new()));
        let own = open.iter().skip(ranks.rank()).step_by(ranks.size());
        let work = jobs.work().saturating_mul(own.len());
        let ending = pool.for_each(own.enumerate(), work, |pool, (), (turn, &job)| {
            if turn == 0 || self.period() == began {
                let outcome = jobs.run(job, pool)?;
                lock(&done).push((job, outcome));
            }
            Ok(())
        });
        let ending = match ending {
            Ok(()) | Err(Error::Cancelled) => ending,
            Err(error) => return Err(error),
        };
        let mut finished = Vec::new();
        for (rank, done) in ranks.gather(std::mem::take(&mut *lock(&done)))?.into_iter().enumerate()
        {
            for (job, outcome) in done {
                if rank != ranks.rank() {
                    jobs.skip(pool);
                }
                self.keep(jobs, job, outcome)?;
                finished.push(job);
            }
        }
        finished.sort_unstable();
        open.retain(|job| finished.binary_search(job).is_err());
        if self.period() != began {
            self.save()?;
        }
        self.agree(ending, pool)
    }

    fn keep<J: Jobs>(&self, jobs: &J, job: usize, outcome: J::Outcome) -> Result<()> {
        self.checkpoint.iter().for_each(|file| file.put(jobs.key(job), &outcome));
        jobs.record(job, outcome)
    }

    /// `result`, unless any rank was cancelled on the way to its own. Then all are.
    pub(crate) fn agree<T>(&self, result: Result<T>, pool: Pool<'_>) -> Result<T> {
        let is_cancelled = match result {
            Ok(_) => false,
            Err(Error::Cancelled) if pool.monitor().is_cancelled() => true,
            Err(_) => return result,
        };
        if self.any(is_cancelled)? {
            pool.monitor().cancel();
            return Err(Error::Cancelled);
        }
        result
    }

    /// Whether this is so on any rank.
    #[track_caller]
    pub(crate) fn any(&self, own: bool) -> Result<bool> {
        self.ranks.reduce(own, |first, second| first || second)
    }

    fn period(&self) -> u64 {
        self.checkpoint.as_ref().map_or(0, |file| file.period())
    }

    /// Whether the search was told to save and stop.
    pub(crate) fn must_stop(&self) -> bool {
        self.period() == Checkpoint::STOPPING
    }

    pub(crate) fn save(&self) -> Result<()> {
        self.checkpoint.as_ref().map_or(Ok(()), |file| file.save())
    }

    pub(crate) fn save_if_due(&self) -> Result<()> {
        let is_due =
            self.checkpoint.as_ref().is_some_and(|file| file.period() != file.saved_period());
        if is_due { self.save() } else { Ok(()) }
    }
}
