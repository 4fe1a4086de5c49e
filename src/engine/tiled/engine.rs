//! A tiler as an engine.

use std::sync::Arc;

use crate::Result;
use crate::base::memory;
use crate::base::threads::{Pool, lock};
use crate::engine::displacement::DisplacedSum;
use crate::engine::expansion::Expansion;
use crate::engine::policy::Policy;
use crate::engine::seam::{Combination, Engine, Matrix, Scorer, Scores};
use crate::engine::tiled::classes::SharedClasses;
use crate::engine::tiled::gram::Gram;
use crate::engine::tiled::prepared::Tiled;
use crate::engine::tiled::product::Products;
use crate::engine::tiled::scorer::TiledScorer;
use crate::engine::tiled::terms::Coefficients;
use crate::engine::tiled::tiler::Tiler;
use crate::engine::weights::{Frame, Weights};

/// This many weights take little memory beside any data.
const FEW_WEIGHTS: usize = 1 << 21;

impl<K: Tiler> Engine for Tiled<'_, K> {
    fn policy(&self) -> &Policy {
        &self.policy
    }

    fn expect_pairs(&self, members: &[Vec<usize>], bytes: usize) -> Result<usize> {
        let (policy, rows) = (&self.policy, members.iter().map(Vec::len).sum::<usize>());
        let is_worth =
            policy.is_costly && members.len() > 2 && rows >= policy.shared_rows * members.len();
        let bytes = if is_worth && self.peers.is_none() { bytes / 4 } else { 0 };
        let shared = (bytes > 0).then(|| SharedClasses::new(members, bytes)).transpose()?;
        *lock(&self.classes) = shared.map(Arc::new);
        Ok(bytes)
    }

    fn matrix<'m>(
        &'m self,
        rows: Vec<usize>,
        cache: &'m mut [u64],
    ) -> Result<Box<dyn Matrix<'m> + 'm>> {
        let cache = bytemuck::try_cast_slice_mut(cache).unwrap_or_default();
        Ok(Box::new(Gram::new(self, rows, cache)?))
    }

    fn score(&self, support: &Combination, targets: &[usize], pool: Pool<'_>) -> Result<Scores> {
        let (Self { tiler, store, .. }, Combination { rows, amounts }) = (self, support);
        let is_compact = |frame: &&Frame| {
            frame.slots.len().saturating_mul(amounts.ncols()) <= self.entries.max(FEW_WEIGHTS)
        };
        if let Some(frame) = self.linear.as_ref().filter(is_compact) {
            return Weights::scores((frame, *store, self.ranks()), support, targets, pool);
        }
        // A caller's values need be symmetric only within their rounding.
        let (traits, others) = (tiler.traits(), targets.starts_with(rows));
        let is_symmetric = others && amounts.ncols() == 1 && !traits.adds_up && !traits.is_external;
        if let Some(peers) = &self.peers {
            return self.score_with(peers, (support, is_symmetric), targets, pool);
        }
        let errors = tiler.errors(*store, targets, pool)?;
        let of_support = match others {
            true => memory::copied(&errors[..rows.len()])?,
            false => tiler.errors(*store, rows, pool)?,
        };
        let bound = tiler.bound(amounts.view(), &of_support, is_symmetric)?;
        let coefficients =
            Coefficients { amounts: amounts.view(), weights: bound.weights_of_values() };
        let sums = tiler.product(
            (&store.pick(rows)?, coefficients),
            &store.pick(targets)?,
            is_symmetric,
            pool,
        )?;
        Scores::bounded(sums, &bound, &errors)
    }

    fn bound_displacement(
        &self,
        change: &Combination,
        norm: f64,
        rows: &[usize],
        bounds: &mut [f64],
    ) -> Result<()> {
        let of = |row: usize| self.tiler.reference_displacement(row);
        let terms = change.amounts.indexed_iter();
        let terms = terms.map(|((at, output), &amount)| (output, amount, of(change.rows[at])));
        let sum = DisplacedSum::new(change.amounts.ncols(), terms, norm, self.ranks())?;
        bounds.iter_mut().zip(rows).for_each(|(bound, &row)| *bound += sum.at(of(row)));
        Ok(())
    }

    fn scorer(
        &self,
        expansion: &Expansion,
        (offsets, norm): (&[f64], f64),
        pool: Pool<'_>,
    ) -> Result<Box<dyn Scorer>> {
        match &self.linear {
            Some(frame) if Weights::are_compact(expansion) => {
                Ok(Box::new(Weights::in_frame(frame.clone(), expansion, offsets)?))
            }
            _ => Ok(Box::new(TiledScorer::new(
                self.tiler.clone(),
                expansion,
                (offsets, norm),
                pool,
            )?)),
        }
    }
}
