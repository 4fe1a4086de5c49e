//! Many classes from binary machines: one for each pair of classes, or for each class against the rest.

use crate::base::error::ensure;
use crate::base::limits::MAX_PAIRWISE_CLASSES;
use crate::base::memory;
use crate::base::options::{self, Multiclass};
use crate::base::settings::Settings;
use crate::base::threads::{Pool, Work};
use crate::engine::{CacheMemory, pairs};
use crate::machine::labelled::Labelled;
use crate::machine::training::Training;
use crate::solver::Solver;
use crate::{Machine, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    OneVsOne,
    OneVsAll,
}

/// One class against the rest of some rows.
#[derive(Clone, Copy)]
pub struct Binary<'a> {
    /// For a pair of classes, and for `nu-svc`, those of the class come last.
    pub rows: &'a [usize],
    pub positive: usize,
    /// Its place among the problems.
    pub index: usize,
    /// Its share of the fit.
    pub share: f64,
}

impl Reduction {
    /// How a machine with these `settings` serves `count` classes; `None` if it does so at once.
    pub fn of(settings: &Settings, count: usize) -> Result<Option<Self>> {
        if !settings.machine().is_binary_classifier() {
            return Ok(None);
        }
        if settings.get(options::MULTICLASS) == Multiclass::OneVsAll {
            ensure!(
                !settings.is_set(options::VOTE_TIES),
                InvalidOption,
                "vote-ties is set, but one-vs-all does not vote"
            );
            // With two classes, both reductions are the one binary machine.
            return Ok(Some(if count == 2 { Self::OneVsOne } else { Self::OneVsAll }));
        }
        ensure!(
            count <= MAX_PAIRWISE_CLASSES,
            Limit,
            "{count} classes are too many for one-vs-one, whose limit is {MAX_PAIRWISE_CLASSES}; set multiclass to one-vs-all or, to predict numbers, use the machine epsilon-svr"
        );
        Ok(Some(Self::OneVsOne))
    }

    /// What a binary `learner` makes of each problem, in order. It is given a solver over the problem's
    /// rows. This is one of so many `concurrent` fits, which share the memory for caches.
    pub fn run<R: Send>(
        self,
        (training, labelled): (&Training<'_>, &Labelled),
        concurrent: usize,
        pool: Pool<'_>,
        learner: impl Fn(&mut Solver<'_>, Binary<'_>, Pool<'_>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (Labelled { members, class_of, .. }, policy) =
            (labelled, training.ladder.engines[0].policy());
        let count = members.len();
        let is_nu = training.settings.machine() == Machine::NuSvc;
        if let Some(linear) = &training.ladder.linear {
            // All threads prepare the rows, before each takes a problem of its own.
            linear.compact(true, pool)?;
            if self == Self::OneVsAll && !is_nu {
                let (rows, share) = (&training.rows, 1.0 / count as f64);
                let bytes = training.cache_bytes / pool.threads();
                return pool.map(0..count, Work::MAX, |pool, memory, positive| {
                    let binary = Binary { rows, positive, index: positive, share };
                    learner(&mut training.solver(rows, memory, bytes)?, binary, pool)
                });
            }
        }
        if self == Self::OneVsAll {
            // The problems have the same rows, so they take turns with one cache if their order is the same.
            let (mut memory, mut rows) = (CacheMemory::default(), memory::copied(&training.rows)?);
            let (share, bytes) =
                (1.0 / count as f64, training.cache_bytes / pool.threads().min(concurrent));
            if !is_nu {
                let mut solver = training.solver(&rows, &mut memory, bytes)?;
                let learn = |positive| {
                    learner(
                        &mut solver,
                        Binary { rows: &rows, positive, index: positive, share },
                        pool,
                    )
                };
                return memory::try_collect((0..count).map(learn));
            }
            return memory::try_collect((0..count).map(|positive| {
                rows.sort_unstable_by_key(|&row| (class_of[row] == positive, row));
                learner(
                    &mut training.solver(&rows, &mut memory, bytes)?,
                    Binary { rows: &rows, positive, index: positive, share },
                    pool,
                )
            }));
        }

        // Threads take whole pairs, largest first. Those left over at the end help with the last ones.
        let size = |(first, second): (usize, usize)| members[first].len() + members[second].len();
        let mut order = memory::collect(pairs(count).enumerate())?;
        order.sort_unstable_by_key(|&(index, pair)| (std::cmp::Reverse(size(pair)), index));
        let total = (count - 1) * members.iter().map(Vec::len).sum::<usize>();
        let least_work = |&(_, pair): &_| size(pair) * size(pair).min(1000) * (policy.cost + 100);
        let work: Work = if policy.is_concurrent { order.iter().map(least_work).sum() } else { 0 };
        let sharers = pool.threads().min(concurrent * if work == 0 { 1 } else { order.len() });
        let fits = pool.threads().min(concurrent);
        let shared =
            training.ladder.engines[0].expect_pairs(members, training.cache_bytes / fits)?;
        let bytes = (training.cache_bytes - fits * shared) / sharers;
        let mut results =
            pool.map(order.into_iter(), work, |pool, memory, (index, (first, positive))| {
                let rows = memory::concat([&members[first], &members[positive]])?;
                let binary = Binary {
                    rows: &rows,
                    positive,
                    index,
                    share: rows.len() as f64 / total as f64,
                };
                Ok((index, learner(&mut training.solver(&rows, memory, bytes)?, binary, pool)?))
            })?;
        results.sort_unstable_by_key(|&(index, _)| index);
        memory::collect(results.into_iter().map(|(_, result)| result))
    }
}
