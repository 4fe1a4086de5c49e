//! Scores from support vectors that several ranks hold.
//!
//! Where the targets begin with the support vectors, each value among those is computed once, as in one
//! process: a batch meets only the support vectors of later batches, and the same tiles give it their terms.

use ndarray::s;

use crate::Result;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::engine::bound::ROUNDOFF;
use crate::engine::peers::Peers;
use crate::engine::reference::Store;
use crate::engine::seam::{Combination, Scores};
use crate::engine::tiled::prepared::Tiled;
use crate::engine::tiled::product::Products;
use crate::engine::tiled::terms::Coefficients;
use crate::engine::tiled::tiler::Tiler;

/// Packing a row costs about as much as this many of its values. Each batch packs its targets again, and
/// computes the values within itself twice, so the best number of batches is the root of the terms over this.
const PACKING: usize = 100;

impl<K: Tiler> Tiled<'_, K> {
    /// The scores that the `support` of all ranks gives this one's `targets`.
    pub(super) fn score_with(
        &self,
        peers: &Peers,
        (support, may_mirror): (&Combination, bool),
        targets: &[usize],
        pool: Pool<'_>,
    ) -> Result<Scores> {
        let (Self { tiler, store, .. }, Combination { rows, amounts }) = (self, support);
        let mirrors = peers.ranks.all(may_mirror);
        let (errors, targets) = (tiler.errors(*store, targets, pool)?, store.pick(targets)?);
        let mut scores = Scores::zeros(amounts.ncols(), targets.len())?;
        let least = |terms: usize| if mirrors { (terms / PACKING).isqrt() } else { 0 };
        peers.for_each_batch((*store, rows), support, least, |gathered, batch, terms| {
            let (sources, of_sources) =
                (gathered.pick(&batch.rows)?, tiler.errors(gathered, &batch.rows, pool)?);
            let bound = tiler.bound(batch.amounts.view(), &of_sources, false)?;
            let forth =
                Coefficients { amounts: batch.amounts.view(), weights: bound.weights_of_values() };
            if !mirrors {
                let sums = tiler.product((&sources, forth), &targets, false, pool)?;
                scores.absorb(0, &Scores::bounded(sums, &bound, &errors)?, 0..targets.len());
                return Ok(());
            }

            let first = terms.start;
            let mut later = memory::copied_matrix(amounts.slice(s![first.., ..]))?;
            later.slice_mut(s![..terms.len(), ..]).fill(0.0);
            let of_later = tiler.bound(later.view(), &errors[first..rows.len()], true)?;
            let back =
                Coefficients { amounts: later.view(), weights: of_later.weights_of_values() };
            let [forth, back] =
                tiler.both_ways((&sources, forth), (&targets[first..], back), pool)?;
            let forth = Scores::bounded(forth, &bound, &errors[first..])?;
            scores.absorb(first, &forth, 0..targets.len() - first);

            let mut back = Scores::bounded(back, &of_later, &of_sources)?;
            for (bound, mass) in back.bounds.iter_mut().zip(&back.masses) {
                *bound += peers.ranks.size() as f64 * ROUNDOFF * mass;
            }
            let values = back.values.as_slice_mut().expect("there is one output");
            for numbers in [values, &mut back.bounds, &mut back.masses] {
                peers.ranks.add_up(numbers);
            }
            scores.absorb(first, &back, gathered.places.clone());
            Ok(())
        })?;
        Ok(scores)
    }
}
