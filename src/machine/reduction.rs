//! Many classes from binary machines: one for each pair of classes, or for each class against the rest.

use std::sync::Mutex;

use crate::base::error::ensure;
use crate::base::limits::MAX_PAIRWISE_CLASSES;
use crate::base::memory;
use crate::base::options::{self, Multiclass};
use crate::base::ranks::Wire;
use crate::base::settings::Settings;
use crate::base::threads::{Pool, Work, lock};
use crate::engine::{CacheMemory, pairs};
use crate::machine::binary::Binary;
use crate::machine::labelled::Labelled;
use crate::machine::training::Training;
use crate::solver::Solver;
use crate::{Machine, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    OneVsOne,
    OneVsAll,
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
    pub fn run<R: Wire + Send>(
        self,
        (training, labelled): (&Training<'_>, &Labelled),
        concurrent: usize,
        pool: Pool<'_>,
        learner: impl Fn(&mut Solver<'_>, Binary<'_>, Pool<'_>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (Labelled { members, class_of, .. }, policy) =
            (labelled, training.ladder.engines[0].policy());
        let (count, is_alone) = (members.len(), training.ranks.is_alone());
        let is_nu = training.settings.machine() == Machine::NuSvc;
        if let Some(linear) = &training.ladder.linear {
            // All threads prepare the rows, before each takes a problem of its own.
            linear.compact(true, pool)?;
            if self == Self::OneVsAll && !is_nu && is_alone {
                let (rows, share) = (&training.rows, 1.0 / count as f64);
                let bytes = training.cache_bytes / pool.threads();
                return deal(
                    training,
                    (Vec::from_iter(0..count), Work::MAX),
                    pool,
                    |pool, memory, positive| {
                        let binary =
                            Binary { rows, positive, negative: None, index: positive, share };
                        learner(&mut training.solver(rows, memory, bytes)?, binary, pool)
                    },
                );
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
                        Binary { rows: &rows, positive, negative: None, index: positive, share },
                        pool,
                    )
                };
                return memory::try_collect((0..count).map(learn));
            }
            return memory::try_collect((0..count).map(|positive| {
                rows.sort_unstable_by_key(|&row| (class_of[row] == positive, row));
                learner(
                    &mut training.solver(&rows, &mut memory, bytes)?,
                    Binary { rows: &rows, positive, negative: None, index: positive, share },
                    pool,
                )
            }));
        }

        // Threads and ranks take whole pairs, largest first. Threads that are left over at the end help with
        // the last ones, as all of them do with every pair whose rows several ranks hold.
        let mut sizes = Vec::from_iter(members.iter().map(|rows| rows.len() as f64));
        training.ranks.add_up(&mut sizes);
        let (pairs, total) =
            (memory::collect(pairs(count))?, (count - 1) as f64 * sizes.iter().sum::<f64>());
        let size = |index: usize| (sizes[pairs[index].0] + sizes[pairs[index].1]) as usize;
        let mut order = memory::collect(0..pairs.len())?;
        order.sort_unstable_by_key(|&index| (std::cmp::Reverse(size(index)), index));
        let least_work = |&index: &_| size(index) * size(index).min(1000) * (policy.cost + 100);
        let work: Work =
            if policy.is_concurrent && is_alone { order.iter().map(least_work).sum() } else { 0 };
        let sharers = pool.threads().min(concurrent * if work == 0 { 1 } else { order.len() });
        let fits = pool.threads().min(concurrent);
        let shared =
            training.ladder.engines[0].expect_pairs(members, training.cache_bytes / fits)?;
        let bytes = (training.cache_bytes - fits * shared) / sharers;
        deal(training, (order, work), pool, |pool, memory, index| {
            let (negative, positive) = pairs[index];
            let rows = memory::concat([&members[negative], &members[positive]])?;
            let share = size(index) as f64 / total;
            let binary = Binary { rows: &rows, positive, negative: Some(negative), index, share };
            learner(&mut training.solver(&rows, memory, bytes)?, binary, pool)
        })
    }
}

/// What `solve` makes of each of a fit's problems, by number. They are begun in this `order`.
fn deal<R: Wire + Send>(
    Training { params, .. }: &Training<'_>,
    (order, work): (Vec<usize>, Work),
    pool: Pool<'_>,
    solve: impl Fn(Pool<'_>, &mut CacheMemory, usize) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let results = Mutex::new(memory::collect(order.iter().map(|_| None))?);
    let (share, monitor) = (1.0 / order.len() as f64, pool.monitor());
    params.dealers.deal(
        (order, work),
        params.checkpoint.as_deref(),
        pool,
        solve,
        |index, result, is_own| {
            monitor.advance(if is_own { 0.0 } else { share });
            lock(&results)[index] = Some(result);
            Ok(())
        },
    )?;
    memory::collect(
        lock(&results).drain(..).map(|result| result.expect("every problem was solved")),
    )
}

#[cfg(feature = "cli")]
impl crate::Params {
    /// The share of a fit to `examples` that is its largest problem, if those could be solved apart.
    pub(crate) fn largest_problem(&self, examples: crate::Examples<'_>) -> Result<f64> {
        let has_one_label = self.machine().is_binary_classifier() && examples.targets() == 1;
        let Some(labels) = examples.labels.filter(|_| has_one_label) else { return Ok(1.0) };
        let classes = examples.pooled_classes(labels.iter().copied())?;
        let mut sizes = vec![0.0; classes.len()];
        labels.iter().filter_map(|&label| classes.position(label)).for_each(|at| sizes[at] += 1.0);
        examples.data.ranks().add_up(&mut sizes);
        let is_linear = self.given_kernel()?.is_linear() && self.machine() != Machine::NuSvc;
        // A pair takes about the square of its rows.
        let costs = || pairs(sizes.len()).map(|(a, b)| f64::powi(sizes[a] + sizes[b], 2));
        Ok(match self.settings.get(options::MULTICLASS) {
            Multiclass::OneVsAll if is_linear => 1.0 / sizes.len() as f64,
            Multiclass::OneVsOne if (3..=MAX_PAIRWISE_CLASSES).contains(&sizes.len()) => {
                costs().fold(0.0, f64::max) / costs().sum::<f64>()
            }
            _ => 1.0,
        })
    }
}
