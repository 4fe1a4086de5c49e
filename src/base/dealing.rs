//! Dealing whole jobs to ranks, each of which can do any of them.
//!
//! Every rank has jobs of its own, and takes the others' last ones once those are done. It tells them which
//! it takes, but waits for no answer. Two ranks may thus now and then do the same job, and none is ever idle.

use std::sync::Mutex;

use crate::base::checkpoint::Checkpoint;
use crate::base::memory;
use crate::base::ranks::{Exchange, Ranks, Wire};
use crate::base::threads::{Pool, Work, lock};
use crate::{Error, Result};

/// Many small jobs are taken in runs, of which each thread has about this many, to bound the notes.
const RUNS_A_THREAD: usize = 256;

/// The note by which a rank has all of them stop taking jobs.
const HALT: usize = usize::MAX;

/// What one rank knows of the runs of jobs that have been taken.
struct Claims {
    exchange: &'static dyn Exchange,
    is_taken: Vec<bool>,
    /// This rank's next run, and the end of those that may still be free.
    next: usize,
    end: usize,
    posted: usize,
    received: usize,
}

impl Claims {
    fn take(&mut self) -> Option<usize> {
        while let Some(note) = self.exchange.receive(false) {
            self.received += 1;
            match note {
                HALT => self.end = 0,
                run => self.is_taken[run] = true,
            }
        }
        let is_free = |run: &usize| !self.is_taken[*run];
        let own = (self.next..self.end).step_by(self.exchange.size()).find(is_free);
        let run = own.or_else(|| (0..self.end).rfind(is_free))?;
        (self.next, self.end) = if own.is_some() { (run, self.end) } else { (self.end, run) };
        self.is_taken[run] = true;
        self.post(run);
        Some(run)
    }

    fn halt(&mut self) {
        if std::mem::take(&mut self.end) > 0 {
            self.post(HALT);
        }
    }

    fn post(&mut self, note: usize) {
        self.exchange.post(note);
        self.posted += 1;
    }
}

impl Ranks {
    /// As [`agree`](Self::agree). If any rank's call was cancelled, then so are all.
    pub fn agree_on<T>(self, outcome: Result<T>, pool: Pool<'_>) -> Result<T> {
        let outcome = self.agree(outcome);
        if matches!(outcome, Err(Error::Cancelled)) && self.any(pool.monitor().is_cancelled()) {
            pool.monitor().cancel();
        }
        outcome
    }

    /// Runs `task` on every one of the `pending` jobs, which should come largest first and are `work` in
    /// all. Each result is given to `record` on every rank, with whether it was worked out there. So are
    /// the results that exist if the call is cancelled. Each thread that takes part has its own scratch `S`.
    pub fn deal<S: Default, R: Wire + Send>(
        self,
        (mut pending, work): (Vec<usize>, Work),
        checkpoint: Option<&Checkpoint>,
        pool: Pool<'_>,
        task: impl Fn(Pool<'_>, &mut S, usize) -> Result<R> + Sync,
        record: impl Fn(usize, R, bool) -> Result<()> + Sync,
    ) -> Result<()> {
        let Some(exchange) = self.exchange() else {
            return pool.for_each(pending.into_iter(), work, |pool, scratch, job| {
                record(job, task(pool, scratch, job)?, true)
            });
        };
        let period = || checkpoint.map_or(0, Checkpoint::period);
        // The ranks pool their results whenever a save is due.
        while !pending.is_empty() {
            let run = pending.len().div_ceil(RUNS_A_THREAD * self.count(pool.threads()));
            let (runs, began) = (Vec::from_iter(pending.chunks(run)), period());
            let claims = Mutex::new(Claims {
                exchange,
                is_taken: vec![false; runs.len()],
                next: self.rank(),
                end: runs.len(),
                posted: 0,
                received: 0,
            });
            let (done, take) = (Mutex::new(Vec::new()), || lock(&claims).take());
            let shifts = 0..pool.threads().min(runs.len());
            let ending = pool.for_each(shifts, work, |pool, scratch, _| {
                for &job in std::iter::from_fn(take).flat_map(|run| runs[run]) {
                    let result = pool.poll().and_then(|()| task(pool, scratch, job));
                    if result.is_err() || self.is_leader() && period() != began {
                        lock(&claims).halt();
                    }
                    memory::push(&mut lock(&done), (job, result?))?;
                }
                Ok(())
            });
            let Claims { posted, received, .. } = *lock(&claims);
            for _ in received..self.count(posted) - posted {
                exchange.receive(true);
            }

            let news = self.gather_to_leader(checkpoint.map(Checkpoint::take_news));
            checkpoint.inspect(|file| news.into_iter().flatten().for_each(|news| file.merge(news)));
            let mut is_pending = memory::filled(true, pending.iter().max().map_or(0, |j| j + 1))?;
            let done = std::mem::take(&mut *lock(&done));
            for (rank, done) in self.gather(done).into_iter().enumerate() {
                for (job, result) in done {
                    if std::mem::take(&mut is_pending[job]) {
                        record(job, result, rank == self.rank())?;
                    }
                }
            }
            pending.retain(|&job| is_pending[job]);
            let ending = self.agree_on(ending, pool);
            if ending.is_err() || period() != began {
                checkpoint.map_or(Ok(()), Checkpoint::save)?;
            }
            ending?;
        }
        Ok(())
    }
}
