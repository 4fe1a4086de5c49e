//! A tiler as an engine.

use std::sync::Arc;

use crate::Result;
use crate::base::memory;
use crate::base::threads::{Pool, lock};
use crate::engine::expansion::Expansion;
use crate::engine::policy::{Policy, Rung};
use crate::engine::seam::{Combination, Engine, Matrix, Scorer, Scores};
use crate::engine::tiled::classes::SharedClasses;
use crate::engine::tiled::gram::Gram;
use crate::engine::tiled::prepared::Tiled;
use crate::engine::tiled::product::Products;
use crate::engine::tiled::scorer::TiledScorer;
use crate::engine::tiled::terms::Coefficients;
use crate::engine::tiled::tiler::Tiler;
use crate::engine::weights::Weights;

impl<K: Tiler> Engine for Tiled<'_, K> {
    fn policy(&self) -> &Policy {
        &self.policy
    }

    fn expect_pairs(&self, members: &[Vec<usize>], bytes: usize) -> Result<usize> {
        let (policy, rows) = (&self.policy, members.iter().map(Vec::len).sum::<usize>());
        let is_worth =
            policy.is_costly && members.len() > 2 && rows >= policy.shared_rows * members.len();
        let bytes = if is_worth && self.store.is_whole() { bytes / 4 } else { 0 };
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
        let (errors, others) = (tiler.errors(*store, targets, pool)?, targets.starts_with(rows));
        let of_support = match others {
            true => memory::copied(&errors[..rows.len()])?,
            false => tiler.errors(*store, rows, pool)?,
        };
        // A caller's values need be symmetric only within their rounding.
        let traits = tiler.traits();
        let is_symmetric = others && amounts.ncols() == 1 && !traits.adds_up && !traits.is_external;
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

    fn scorer(
        &self,
        expansion: &Expansion,
        offsets: &[f64],
        pool: Pool<'_>,
    ) -> Result<Box<dyn Scorer>> {
        match &self.linear {
            Some(scaling)
                if self.policy.rung == Rung::Double && Weights::are_compact(expansion) =>
            {
                Ok(Box::new(Weights::of(expansion, scaling, offsets)?))
            }
            _ => Ok(Box::new(TiledScorer::new(self.tiler.clone(), expansion, offsets, pool)?)),
        }
    }
}
