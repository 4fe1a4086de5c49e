//! Dealing coordinates to ranks at random, for one phase of coordinate descent.
//!
//! Rows that share frequent columns undo each other's steps along those. So a change that raises one rank's
//! coefficients and lowers another's takes as many sweeps as there are rows, while the ranks keep their own.
//! After a fresh deal, it is a change within each rank.

use std::sync::Arc;

use crate::Result;
use crate::base::memory;
use crate::base::ranks::Ranks;
use crate::solver::linear::coordinates::CoordinateDual;

/// Lends each rank an equal part of the coordinates in `order`, which is random. `work` is given those that
/// this rank has borrowed and their indices, and then they go back.
pub fn lend<D, C: CoordinateDual<D>, R>(
    (own, order): (&mut C, &mut [u32]),
    ranks: Ranks,
    work: impl FnOnce(&mut C, Vec<u32>, &C) -> Result<R>,
) -> Result<R> {
    let edge = |rank: usize| order.len() * rank / ranks.size();
    let lent = Vec::from_iter((0..ranks.size()).map(|rank| edge(rank + 1) - edge(rank)));
    let mut rest = &mut *order;
    for &count in &lent {
        // They are then read in the order of memory.
        rest.split_off_mut(..count).unwrap_or_default().sort_unstable();
    }
    let records = |from: &C, indices: &[u32]| {
        let mut records = memory::with_capacity(indices.len() * from.record_len())?;
        indices.iter().for_each(|&index| from.export(index, &mut records));
        Ok::<_, crate::Error>(records)
    };
    let (len, borrowed) = (own.record_len(), ranks.counts_received(&lent));
    let numbers = |counts: &[usize]| Vec::from_iter(counts.iter().map(|count| count * len));

    let spans = memory::collect(order.iter().map(|&index| own.span(index)))?;
    let rows = own.rows().exchanged(&spans, ranks, [&lent, &borrowed])?;
    let mut received = memory::filled(0.0, borrowed.iter().sum::<usize>() * len)?;
    ranks
        .all_to_all((&records(own, order)?, &numbers(&lent)), (&mut received, &numbers(&borrowed)));
    let (mut guests, indices) = own.with_coordinates(Arc::new(rows), &received)?;

    let result = work(&mut guests, memory::copied(&indices)?, own)?;
    let mut returned = memory::filled(0.0, order.len() * len)?;
    let sent = records(&guests, &indices)?;
    ranks.all_to_all((&sent, &numbers(&borrowed)), (&mut returned, &numbers(&lent)));
    own.take_back(guests, order.iter().copied().zip(returned.chunks_exact(len)));
    Ok(result)
}
