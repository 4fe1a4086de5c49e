//! Equal rows, merged so that an engine computes their values once.
//!
//! The solver still has a variable for each row. On their way to the engine, the coefficients of equal rows
//! are summed, and on the way back each row gets the score of the first one like it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, ArrayViewMut2};
use qd::Quad;
use twox_hash::XxHash64;

use crate::Result;
use crate::base::memory;
use crate::base::simd::{inlined, level};
use crate::base::threads::Pool;
use crate::data::Row;
use crate::engine::block::AnyBlock;
use crate::engine::bound::ROUNDOFF;
use crate::engine::expansion::Expansion;
use crate::engine::policy::{Policy, Rung};
use crate::engine::reference::Reference;
use crate::engine::seam::{Combination, Engine, Matrix, Narrowed, Scorer, Scores};

/// With fewer copies than one row in this many, sorting the scores out costs what their values would.
const RARITY: usize = 12;

/// The rows in one task of hashing them.
const RUN: usize = 1024;

pub struct Merged<'a> {
    pub engine: Box<dyn Engine + 'a>,
    /// See [`originals`].
    pub originals: Arc<Vec<usize>>,
}

/// Some items, in groups that have the same key.
struct Groups {
    /// Each group's first item, rising.
    firsts: Vec<usize>,
    /// Each item's group.
    of: Vec<usize>,
}

/// A matrix whose rows are at these `places` among the `distinct` rows of an `inner` one.
struct MergedMatrix<'p, M> {
    inner: M,
    places: Cow<'p, [usize]>,
    distinct: usize,
}

/// For each row of the data, the first reference row that equals it, if enough of them are copies.
pub fn originals(reference: Reference<'_>, pool: Pool<'_>) -> Result<Option<Vec<usize>>> {
    let Reference { data, rows, .. } = reference;
    let mut hashed = memory::collect(rows.iter().map(|&row| (0, row)))?;
    pool.for_each(hashed.chunks_mut(RUN), 20 * data.entries(), |_, (), run| {
        run.iter_mut().for_each(|(to, row)| *to = hash(data.row(*row)));
        Ok(())
    })?;
    hashed.sort_unstable();
    let runs = || hashed.chunk_by(|a, b| a.0 == b.0);
    if (rows.len() - runs().count()) * RARITY < rows.len() {
        return Ok(None);
    }
    let mut originals = memory::collect(0..data.rows())?;
    for run in runs().filter(|run| run.len() > 1) {
        let (first, values) = (run[0].1, data.row(run[0].1).content());
        let copies = run[1..].iter().filter(|copy| data.row(copy.1).content() == values);
        copies.for_each(|copy| originals[copy.1] = first);
    }
    Ok(Some(originals))
}

/// A hash that is a sum, so that it vectorises, and in which zeros count for nothing.
fn hash(row: Row<'_>) -> u64 {
    let mut sum = row.string.map_or(0, |string| XxHash64::oneshot(0, string.as_bytes()));
    level().dispatch(inlined(
        #[inline(always)]
        || {
            row.for_each(|column, value| {
                let (bits, key) = ((value + 0.0).to_bits(), column as u64 + 1);
                let key = key.wrapping_mul(0x9E37_79B9_7F4A_7C15);
                sum = sum.wrapping_add((bits ^ bits >> 32).wrapping_mul((key ^ key >> 29) | 1));
            });
        },
    ));
    sum
}

impl Groups {
    fn new<K: Hash + Eq>(keys: impl ExactSizeIterator<Item = K>) -> Result<Self> {
        let (mut firsts, mut known) = (memory::with_capacity(keys.len())?, HashMap::new());
        memory::reserve_entries(&mut known, keys.len())?;
        let of = keys.enumerate().map(|(item, key)| {
            *known.entry(key).or_insert_with(|| {
                firsts.push(item);
                firsts.len() - 1
            })
        });
        Ok(Self { of: memory::collect(of)?, firsts })
    }

    /// The value that each group's first item has.
    fn first_values(&self, value: impl Fn(usize) -> usize) -> Result<Vec<usize>> {
        memory::collect(self.firsts.iter().map(|&item| value(item)))
    }

    /// Each group's sum of its items' `amounts`, rounded only once.
    fn sums(&self, amounts: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
        let shape = (self.firsts.len(), amounts.ncols());
        let (mut sums, mut rests) =
            (memory::zeros(shape.0, shape.1)?, memory::zeros(shape.0, shape.1)?);
        for ((item, output), &amount) in amounts.indexed_iter() {
            let at = (self.of[item], output);
            Quad(sums[at], rests[at]) = Quad(sums[at], rests[at]) + Quad::from_f64(amount);
        }
        Ok(sums)
    }
}

impl Merged<'_> {
    fn distinct(&self, rows: &[usize]) -> Result<(Vec<usize>, Groups)> {
        let groups = Groups::new(rows.iter().map(|&row| self.originals[row]))?;
        Ok((groups.first_values(|at| self.originals[rows[at]])?, groups))
    }
}

impl Engine for Merged<'_> {
    fn policy(&self) -> &Policy {
        self.engine.policy()
    }

    fn expect_pairs(&self, members: &[Vec<usize>], bytes: usize) -> Result<usize> {
        let members = members.iter().map(|rows| self.distinct(rows).map(|(rows, _)| rows));
        self.engine.expect_pairs(&memory::try_collect(members)?, bytes)
    }

    fn matrix<'m>(
        &'m self,
        rows: Vec<usize>,
        cache: &'m mut [u64],
    ) -> Result<Box<dyn Matrix<'m> + 'm>> {
        // Only beside coarser values is the rounding of a summed change too small to count.
        if self.policy().rung >= Rung::Double {
            return self.engine.matrix(rows, cache);
        }
        let (rows, groups) = self.distinct(&rows)?;
        let (places, distinct) = (groups.of.into(), rows.len());
        Ok(Box::new(MergedMatrix { inner: self.engine.matrix(rows, cache)?, places, distinct }))
    }

    fn score(&self, support: &Combination, targets: &[usize], pool: Pool<'_>) -> Result<Scores> {
        // Terms of opposite signs stay apart, so that the masses are still those of the rows as given.
        let key = |rows: &[usize], at: usize, is_term: bool| {
            let signs = is_term.then(|| support.amounts.row(at).mapv(|amount| amount < 0.0));
            (self.originals[rows[at]], signs)
        };
        let Combination { rows, amounts } = support;
        let terms = Groups::new((0..rows.len()).map(|at| key(rows, at, true)))?;
        let merged = Combination {
            rows: terms.first_values(|at| self.originals[rows[at]])?,
            amounts: terms.sums(amounts.view())?,
        };
        let leading = if targets.starts_with(rows) { rows.len() } else { 0 };
        let groups = Groups::new((0..targets.len()).map(|at| key(targets, at, at < leading)))?;
        let distinct = groups.first_values(|at| self.originals[targets[at]])?;
        let found = self.engine.score(&merged, &distinct, pool)?;
        let mut scores = Scores::zeros(amounts.ncols(), targets.len())?;
        for (at, &group) in groups.of.iter().enumerate() {
            scores.values.column_mut(at).assign(&found.values.column(group));
            scores.masses[at] = found.masses[group];
            scores.bounds[at] = found.bounds[group] + 2.0 * ROUNDOFF * found.masses[group];
        }
        Ok(scores)
    }

    fn bound_displacement(
        &self,
        change: &Combination,
        norm: f64,
        rows: &[usize],
        bounds: &mut [f64],
    ) -> Result<()> {
        let (moved, groups) = self.distinct(&change.rows)?;
        let change = Combination { rows: moved, amounts: groups.sums(change.amounts.view())? };
        let rows = memory::collect(rows.iter().map(|&row| self.originals[row]))?;
        self.engine.bound_displacement(&change, norm, &rows, bounds)
    }

    fn scorer(
        &self,
        expansion: &Expansion,
        offsets_and_norm: (&[f64], f64),
        pool: Pool<'_>,
    ) -> Result<Box<dyn Scorer>> {
        self.engine.scorer(expansion, offsets_and_norm, pool)
    }
}

impl<'m, M> Matrix<'m> for MergedMatrix<'_, M>
where
    M: std::ops::DerefMut<Target: Matrix<'m>>,
{
    fn block(&mut self, positions: &[usize], pool: Pool<'_>) -> Result<AnyBlock<'_>> {
        self.inner.block(&memory::collect(positions.iter().map(|&at| self.places[at]))?, pool)
    }

    fn add(
        &mut self,
        Combination { rows, amounts }: &Combination,
        mut scores: ArrayViewMut2<'_, f64>,
        mut bounds: Option<&mut [f64]>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let (of, distinct) = (&*self.places, self.distinct);
        let terms = Groups::new(rows.iter().map(|&row| of[row]))?;
        let change = Combination::non_zero(terms.sums(amounts.view())?.view(), |term| {
            of[rows[terms.firsts[term]]]
        })?;
        let mut sums = memory::zeros(scores.nrows(), distinct)?;
        let mut errors = bounds.as_ref().map(|_| memory::filled(0.0, distinct)).transpose()?;
        self.inner.add(&change, sums.view_mut(), errors.as_deref_mut(), pool)?;
        for (mut scores, sums) in scores.outer_iter_mut().zip(sums.outer_iter()) {
            scores.iter_mut().zip(of).for_each(|(score, &group)| *score += sums[group]);
            for (bound, score) in bounds.as_deref_mut().unwrap_or_default().iter_mut().zip(scores) {
                *bound += ROUNDOFF * score.abs();
            }
        }
        if let Some((bounds, errors)) = bounds.zip(errors) {
            bounds.iter_mut().zip(of).for_each(|(bound, &group)| *bound += errors[group]);
        }
        Ok(())
    }

    fn narrow(&mut self, positions: &[usize], work: Narrowed<'_>) -> Result<()> {
        let mut of = memory::collect(positions.iter().map(|&at| self.places[at]))?;
        let mut kept = memory::copied(&of)?;
        kept.sort_unstable();
        kept.dedup();
        of.iter_mut().for_each(|place| *place = kept.partition_point(|other| other < place));
        self.inner.narrow(&kept, &mut |inner| {
            work(&mut MergedMatrix { inner, places: of[..].into(), distinct: kept.len() })
        })
    }

    fn take_cache(&mut self) -> &'m mut [u64] {
        self.inner.take_cache()
    }
}
