//! The leader's side of a fit: engines that announce each step, and then take it with the other ranks.
//! No deadline may end a step that they have begun.

use std::ops::DerefMut;

use ndarray::ArrayViewMut2;

use crate::base::error::ensure;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::data::statistics::Statistics;
use crate::engine::{
    AnyBlock, Backend, Combination, Engine, Expansion, Ladder, Matrix, Narrowed, Policy, Recipe,
    Rung, Scorer, Scores, Store,
};
use crate::ranks::cluster::{Cluster, Request, SentCombination};
use crate::ranks::exchange::Bulk;
use crate::{Data, Error, Machine, Result};

struct SharedEngine<'a> {
    cluster: &'a Cluster<'a>,
    own: Box<dyn Engine + 'a>,
    policy: Policy,
}

struct SharedMatrix<'a, M> {
    cluster: Opened<'a>,
    own: M,
    rows: Vec<usize>,
}

/// Closes the other ranks' matrix when it is dropped.
struct Opened<'a>(&'a Cluster<'a>);

impl Drop for Opened<'_> {
    fn drop(&mut self) {
        // If this fails, so does the next step.
        drop(self.0.announce(Some(Request::Close)));
    }
}

impl Cluster<'_> {
    /// Runs a `fit` of `machine` on the leader, while the other ranks serve it with so many `threads`.
    /// Only the leader has a result.
    pub fn run<R>(
        &self,
        machine: Machine,
        threads: Option<usize>,
        fit: impl FnOnce() -> Result<R>,
    ) -> Result<Option<R>> {
        ensure!(
            machine.is_svm(),
            InvalidOption,
            "only the SVMs can be split among ranks, and not {machine}"
        );
        if !self.ranks.is_leader() {
            return Pool::run(threads, usize::MAX, None, |pool| self.follow(None, None, pool))
                .map(|_| None);
        }
        let result = fit();
        // Any other failure reaches the ranks when the job ends.
        if let Ok(_) | Err(Error::Cancelled) = result {
            self.announce(Some(Request::Finish { is_cancelled: result.is_err() }))?;
        }
        result.map(Some)
    }

    fn request(&self, request: Request) -> Result<()> {
        self.announce(Some(request)).map(drop)
    }

    fn request_rows(&self, rows: impl Iterator<Item = usize>) -> Result<()> {
        let rows = memory::collect(rows.filter(|&row| self.lacks(row)))?;
        if rows.is_empty() {
            return Ok(());
        }
        self.request(Request::Fetch { rows: memory::copied(&rows)? })?;
        self.fetch(rows.into_iter())
    }
}

impl Backend for Cluster<'_> {
    fn statistics(&self, weights: &[f64], pool: Pool<'_>) -> Result<Statistics> {
        self.request(Request::Statistics { weights: Bulk(memory::copied(weights)?) })?;
        self.pooled_statistics(weights, pool)
    }

    fn ladder(&self, recipe: Recipe<'_>, pool: Pool<'_>) -> Result<Ladder<'_>> {
        self.request(Request::Ladder {
            kernel: recipe.kernel.clone(),
            scaling: recipe.scaling.clone(),
            statistics: recipe.statistics.clone(),
            weights: Bulk(memory::copied(recipe.weights)?),
        })?;
        let ladder = self.own_ladder(recipe, pool)?;
        let engines = ladder.engines.into_iter().map(|own| {
            let policy = Policy { is_concurrent: false, ..*own.policy() };
            Box::new(SharedEngine { cluster: self, own, policy }) as Box<dyn Engine>
        });
        Ok(Ladder { engines: engines.collect(), ..ladder })
    }

    fn select(&self, rows: &[usize]) -> Result<Data<'static>> {
        self.request_rows(rows.iter().copied())?;
        let mut selected = self.data.select(&[])?;
        selected.append(&self.pick(rows)?).map(|()| selected)
    }
}

impl Engine for SharedEngine<'_> {
    fn policy(&self) -> &Policy {
        &self.policy
    }

    fn matrix<'m>(
        &'m self,
        rows: Vec<usize>,
        cache: &'m mut [u64],
    ) -> Result<Box<dyn Matrix<'m> + 'm>> {
        let (is_cheap, cache_words) = (self.policy.rung < Rung::Double, cache.len());
        self.cluster.request(Request::Open {
            is_cheap,
            rows: memory::copied(&rows)?,
            cache_words,
        })?;
        let (cluster, own) =
            (Opened(self.cluster), self.own.matrix(memory::copied(&rows)?, cache)?);
        Ok(Box::new(SharedMatrix { cluster, own, rows }))
    }

    fn score(&self, support: &Combination, targets: &[usize], pool: Pool<'_>) -> Result<Scores> {
        let (is_plain, sent) = (self.policy.rung == Rung::Plain, SentCombination::of(support)?);
        self.cluster.request(Request::Score {
            is_plain,
            support: sent,
            targets: memory::copied(targets)?,
        })?;
        self.cluster.score(&*self.own, support, targets, pool.until(None))
    }

    fn bound_displacement(
        &self,
        change: &Combination,
        norm: f64,
        rows: &[usize],
        bounds: &mut [f64],
    ) -> Result<()> {
        // Only a rank that holds all the rows moves them.
        self.own.bound_displacement(change, norm, rows, bounds)
    }

    fn scorer(
        &self,
        expansion: &Expansion,
        offsets_and_norm: (&[f64], f64),
        pool: Pool<'_>,
    ) -> Result<Box<dyn Scorer>> {
        self.own.scorer(expansion, offsets_and_norm, pool)
    }
}

impl<'m, M: DerefMut<Target: Matrix<'m>>> Matrix<'m> for SharedMatrix<'_, M> {
    fn block(&mut self, positions: &[usize], pool: Pool<'_>) -> Result<AnyBlock<'_>> {
        self.cluster.0.request_rows(positions.iter().map(|&position| self.rows[position]))?;
        self.own.block(positions, pool)
    }

    fn add(
        &mut self,
        change: &Combination,
        mut scores: ArrayViewMut2<'_, f64>,
        bounds: Option<&mut [f64]>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let (cluster, has_bounds) = (self.cluster.0, bounds.is_some());
        cluster.request(Request::Add { change: SentCombination::of(change)?, has_bounds })?;
        cluster
            .add((&mut *self.own, &self.rows), change, has_bounds, pool.until(None))?
            .add_to(&mut scores, bounds);
        Ok(())
    }

    fn narrow(&mut self, positions: &[usize], work: Narrowed<'_>) -> Result<()> {
        let rows = memory::collect(positions.iter().map(|&position| self.rows[position]))?;
        self.cluster.0.request(Request::Narrow { positions: memory::copied(positions)? })?;
        let mut parts = Some((Opened(self.cluster.0), rows));
        self.own.narrow(positions, &mut |own| {
            parts
                .take()
                .map_or(Ok(()), |(cluster, rows)| work(&mut SharedMatrix { cluster, own, rows }))
        })
    }

    fn take_cache(&mut self) -> &'m mut [u64] {
        self.own.take_cache()
    }
}
