//! A tiler as an engine.

use crate::Result;
use crate::base::threads::Pool;
use crate::engine::expansion::Expansion;
use crate::engine::policy::{Policy, Rung};
use crate::engine::seam::{Combination, Engine, Matrix, Scorer, Scores};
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
        let (errors, of_support) = (self.errors(targets, pool)?, self.errors(rows, pool)?);
        // A caller's values need be symmetric only within their rounding.
        let traits = tiler.traits();
        let is_symmetric = targets.starts_with(rows)
            && amounts.ncols() == 1
            && !traits.adds_up
            && !traits.is_external;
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
