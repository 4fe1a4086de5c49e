//! The top of the ladder: scores from the plain formulas, summed in double-double arithmetic.

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2, s};
use qd::Quad;

use crate::Result;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::engine::block::{AnyBlock, Block};
use crate::engine::bound::ROUNDOFF;
use crate::engine::expansion::Expansion;
use crate::engine::peers::Peers;
use crate::engine::policy::{Overrides, Policy, Rung};
use crate::engine::reference::{Reference, Store};
use crate::engine::seam::{
    Combination, Engine, Estimates, Matrix, Narrowed, Scorer, Scores, Workspace,
};
use crate::kernel::plain::{PlainKernel, exact};

/// A term's error as a share of its size. The arithmetic has ten more digits, for what cancels within
/// a value.
const ROUNDING: f64 = 1e-21;

/// The side of a block of values, which shares the work of scaling each row.
const SIDE: usize = 32;

/// The work of one coordinate of a value. Its link takes as long as a hundred.
const COORDINATE: Work = 500;

pub struct PlainEngine<'a> {
    kernel: Arc<PlainKernel>,
    store: &'a dyn Store,
    peers: Option<Peers>,
    policy: Policy,
}

struct PlainMatrix<'m> {
    engine: &'m PlainEngine<'m>,
    rows: Vec<usize>,
    block: Block<f64>,
    cache: &'m mut [u64],
}

pub struct PlainScorer {
    kernel: Arc<PlainKernel>,
    offsets: Vec<f64>,
}

impl<'a> PlainEngine<'a> {
    pub fn new(
        reference: Reference<'_>,
        store: &'a dyn Store,
        overrides: Overrides,
    ) -> Result<Self> {
        let cost = COORDINATE * (100 + reference.data.entries() / reference.data.rows().max(1));
        let policy = Policy {
            is_concurrent: reference.kernel.is_thread_safe(),
            ..Policy::for_processor(Rung::Plain, cost, false, f64::EPSILON)
        };
        let (peers, policy) = (Peers::of(reference.data, false)?, policy.with(overrides));
        Ok(Self { kernel: reference.plain().into(), store, peers, policy })
    }

    /// The scores that some `support` in a `store` gives `targets`.
    fn sum(
        &self,
        (store, support): (&dyn Store, &Combination),
        targets: &[usize],
        pool: Pool<'_>,
    ) -> Result<Scores> {
        let outputs = support.amounts.ncols();
        let mut scores = Scores::zeros(outputs, targets.len())?;
        let Scores { values, bounds, masses } = &mut scores;
        let tasks = (targets.chunks(SIDE).zip(values.axis_chunks_iter_mut(ndarray::Axis(1), SIDE)))
            .zip(bounds.chunks_mut(SIDE).zip(masses.chunks_mut(SIDE)));
        let work = (support.rows.len() * targets.len()).saturating_mul(self.policy.cost);
        let pool = pool.parallel_if(self.policy.is_concurrent);
        pool.for_each(tasks, work, |pool, (), ((targets, mut out), (bounds, masses))| {
            let mut sums = memory::filled(Quad::ZERO, targets.len() * outputs)?;
            for terms in pieces(0..support.rows.len(), SIDE) {
                let sources = store.pick(&support.rows[terms.clone()])?;
                let values = self.kernel.values(&sources, &store.pick(targets)?)?;
                for (at, sums) in sums.chunks_exact_mut(outputs).enumerate() {
                    let coefficients = support.amounts.slice(s![terms.clone(), ..]);
                    let add = |output: usize, term| sums[output] += term;
                    add_terms(values.column(at), coefficients, add, &mut masses[at]);
                }
                pool.poll()?;
            }
            for (at, sums) in sums.chunks_exact(outputs).enumerate() {
                out.column_mut(at).iter_mut().zip(sums).for_each(|(out, sum)| *out = sum.0);
                let left_over = sums.iter().map(|sum| sum.1.abs()).fold(0.0, f64::max);
                bounds[at] = ROUNDING * masses[at] + left_over;
            }
            Ok(())
        })?;
        Ok(scores)
    }

    /// Writes the values between `sources` and `columns` to a line for each source.
    fn fill(
        &self,
        [sources, columns]: [&[Row<'_>]; 2],
        mut lines: Vec<&mut [f64]>,
        pool: Pool<'_>,
    ) -> Result<()> {
        for (sources, lines) in sources.chunks(SIDE).zip(lines.chunks_mut(SIDE)) {
            let values = self.kernel.values(sources, columns)?;
            values.indexed_iter().for_each(|((row, column), value)| lines[row][column] = value.0);
            pool.poll()?;
        }
        Ok(())
    }
}

/// Adds a row's terms, of these `values` and `coefficients`, to its `sums` and its `mass`.
fn add_terms<'v>(
    values: impl IntoIterator<Item = &'v Quad>,
    coefficients: ArrayView2<'_, f64>,
    mut add: impl FnMut(usize, Quad),
    mass: &mut f64,
) {
    for (&value, coefficients) in values.into_iter().zip(coefficients.outer_iter()) {
        let terms = coefficients.iter().enumerate().filter(|term| *term.1 != 0.0);
        terms.for_each(|(output, &coefficient)| add(output, value * exact(coefficient)));
        *mass += value.0.abs() * coefficients.fold(0.0, |most: f64, c| most.max(c.abs()));
    }
}

impl Engine for PlainEngine<'_> {
    fn policy(&self) -> &Policy {
        &self.policy
    }

    fn matrix<'m>(
        &'m self,
        rows: Vec<usize>,
        cache: &'m mut [u64],
    ) -> Result<Box<dyn Matrix<'m> + 'm>> {
        Ok(Box::new(PlainMatrix { engine: self, rows, block: Block::default(), cache }))
    }

    fn score(&self, support: &Combination, targets: &[usize], pool: Pool<'_>) -> Result<Scores> {
        let Some(peers) = &self.peers else {
            return self.sum((self.store, support), targets, pool);
        };
        let mut scores = Scores::zeros(support.amounts.ncols(), targets.len())?;
        peers.for_each_batch(
            (self.store, &support.rows),
            support,
            |_| 0,
            |gathered, batch, _| {
                scores.absorb(0, &self.sum((gathered, batch), targets, pool)?, 0..targets.len());
                Ok(())
            },
        )?;
        Ok(scores)
    }

    fn scorer(
        &self,
        _: &Expansion,
        (offsets, _): (&[f64], f64),
        _: Pool<'_>,
    ) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(PlainScorer::new(self.kernel.clone(), offsets)?))
    }
}

impl PlainMatrix<'_> {
    fn at(&self, positions: &[usize]) -> Vec<usize> {
        positions.iter().map(|&position| self.rows[position]).collect()
    }
}

impl<'m> Matrix<'m> for PlainMatrix<'m> {
    fn block(&mut self, positions: &[usize], pool: Pool<'_>) -> Result<AnyBlock<'_>> {
        let (engine, members) = (self.engine, self.at(positions));
        let rows = engine.store.pick(&members)?;
        match &engine.peers {
            None => engine.fill([&rows; 2], self.block.lines(rows.len())?, pool)?,
            Some(peers) => peers.block(
                (engine.store, &members),
                (&mut self.block, true),
                |gathered, lines| engine.fill([&gathered.rows(&members)?, &rows], lines, pool),
            )?,
        }
        Ok(AnyBlock::Double(&mut self.block))
    }

    fn add(
        &mut self,
        change: &Combination,
        mut scores: ArrayViewMut2<'_, f64>,
        bounds: Option<&mut [f64]>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let mut more = self.engine.score(&change.renumbered(&self.rows)?, &self.rows, pool)?;
        // The change is a difference of coefficients, and was rounded.
        more.bounds
            .iter_mut()
            .zip(&more.masses)
            .for_each(|(bound, mass)| *bound += ROUNDOFF * mass);
        more.add_to(&mut scores, bounds);
        Ok(())
    }

    fn narrow(&mut self, positions: &[usize], work: Narrowed<'_>) -> Result<()> {
        work(&mut *self.engine.matrix(self.at(positions), &mut [])?)
    }

    fn is_shared(&self) -> bool {
        self.engine.peers.is_some()
    }

    fn take_cache(&mut self) -> &'m mut [u64] {
        std::mem::take(&mut self.cache)
    }
}

impl PlainScorer {
    pub fn new(kernel: Arc<PlainKernel>, offsets: &[f64]) -> Result<Self> {
        Ok(Self { kernel, offsets: memory::copied(offsets)? })
    }
}

impl Scorer for PlainScorer {
    fn score(
        &self,
        expansion: &Expansion,
        rows: &[Row<'_>],
        _: &mut Workspace,
        out: &mut Estimates,
        pool: Option<Pool<'_>>,
    ) -> Result<()> {
        let functions = self.offsets.len();
        out.reset(rows.len(), functions)?;
        let mut sums =
            memory::collect(rows.iter().flat_map(|_| &self.offsets).copied().map(exact))?;
        let mut masses = vec![0.0; rows.len()];
        for (segment, vectors) in expansion.segments().into_iter().enumerate() {
            for terms in pieces(vectors, SIDE) {
                let vectors = Vec::from_iter(terms.clone().map(|at| expansion.vectors.row(at)));
                let values = self.kernel.values(rows, &vectors)?;
                for (at, sums) in sums.chunks_exact_mut(functions).enumerate() {
                    let coefficients = expansion.coefficients.slice(s![terms.clone(), ..]);
                    let add = |column, term| sums[expansion.function(segment, column)] += term;
                    add_terms(values.row(at), coefficients, add, &mut masses[at]);
                }
                pool.map_or(Ok(()), |pool| pool.poll())?;
            }
        }
        for (at, sum) in sums.iter().enumerate() {
            (out.values[at], out.bounds[at]) = (sum.0, ROUNDING * masses[at / functions]);
        }
        out.roundings.fill(ROUNDING);
        Ok(())
    }
}
