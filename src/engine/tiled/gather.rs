//! Picking the values among a set of rows out of longer rows that a cache holds.

use crate::Result;
use crate::base::memory;
use crate::base::simd::Real;
use crate::base::threads::{Pool, Work};
use crate::engine::peers::look_up;
use crate::engine::tiled::cache::CacheView;
use crate::engine::tiled::tiler::TILE_ROWS;

/// The work of reading one value from the cache, out of order.
const GATHERING: Work = 60;

/// A cache that may hold the values among some set of rows.
pub struct CachedRows<'a, T> {
    pub cache: CacheView<'a, T>,
    /// The set's positions in its matrix.
    pub positions: Vec<usize>,
}

impl<'a, T: Copy> CachedRows<'a, T> {
    /// The same for some `members` of the set.
    pub fn select(&self, members: &[usize]) -> Result<Self> {
        Ok(Self {
            positions: memory::collect(members.iter().map(|&member| self.positions[member]))?,
            ..*self
        })
    }
}

/// For those `members` of a set that one of `sources` holds, fills the `lines` with their values against
/// the whole set. Returns the others. Rows of other ranks may be among the members, though not in the set.
pub fn copy_cached<'l, T: Real>(
    sources: &[CachedRows<'_, T>],
    members: Vec<usize>,
    lines: Vec<&'l mut [T]>,
    pool: Pool<'_>,
) -> Result<(Vec<usize>, Vec<&'l mut [T]>)> {
    let mut missing = (members, lines);
    for &CachedRows { cache, ref positions } in sources {
        let (mut found, (members, lines)) = (Vec::new(), std::mem::take(&mut missing));
        for (member, line) in members.into_iter().zip(lines) {
            match cache.get(look_up(positions, member)) {
                Some(cached) => found.push((cached, line)),
                None => missing.extend([(member, line)]),
            }
        }
        let work = found.len() * positions.len() * GATHERING;
        pool.for_each(found.chunks_mut(TILE_ROWS), work, |_, (), copies| {
            let (together, rest) = copies.as_chunks_mut::<4>();
            together.iter_mut().for_each(|copies| gather(copies, positions));
            rest.iter_mut().for_each(|copy| gather(std::array::from_mut(copy), positions));
            Ok(())
        })?;
    }
    Ok(missing)
}

/// Copies the values at `places` in each of `N` cached rows to its line. Several share the work of reading
/// and checking a place.
fn gather<T: Copy, const N: usize>(copies: &mut [(&[T], &mut [T]); N], places: &[usize]) {
    let len = copies[0].0.len();
    let mut copies =
        copies.each_mut().map(|(cached, line)| (&cached[..len], &mut line[..places.len()]));
    for (column, &place) in places.iter().enumerate() {
        for (cached, line) in &mut copies {
            line[column] = cached[place];
        }
    }
}
