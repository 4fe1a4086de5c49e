//! A bounded cache of kernel rows, which drops the least recently used.

use crate::Result;
use crate::base::memory;
use crate::base::simd::padded;
use crate::engine::peers::RowMap;

const NONE: u32 = u32::MAX;

/// Rows of a matrix, in borrowed memory that is touched only as slots fill.
pub struct Cache<'a, T> {
    memory: &'a mut [T],
    stride: usize,
    slots: CacheSlots,
    /// Each slot's row, and when that was last asked for.
    entries: Vec<(usize, u64)>,
    clock: u64,
}

/// Each row's slot, if it has one.
#[derive(Default)]
struct CacheSlots {
    own: Vec<u32>,
    /// Those of other ranks' rows.
    foreign: RowMap<u32>,
}

impl CacheSlots {
    #[inline]
    fn get(&self, row: usize) -> Option<usize> {
        let slot = self.own.get(row).or_else(|| self.foreign.get(&row));
        slot.filter(|&&slot| slot != NONE).map(|&slot| slot as usize)
    }

    fn set(&mut self, row: usize, slot: u32) {
        match (self.own.get_mut(row), slot) {
            (Some(own), _) => *own = slot,
            (None, NONE) => drop(self.foreign.remove(&row)),
            (None, _) => drop(self.foreign.insert(row, slot)),
        }
    }
}

/// A cache that can only be read.
#[derive(Clone, Copy)]
pub struct CacheView<'a, T> {
    memory: &'a [T],
    stride: usize,
    slots: &'a CacheSlots,
}

impl<'a, T> CacheView<'a, T> {
    pub fn get(&self, row: usize) -> Option<&'a [T]> {
        self.start(row).map(|start| &self.memory[start..][..self.stride])
    }

    /// Where `row` begins in [`memory`](Self::memory).
    pub fn start(&self, row: usize) -> Option<usize> {
        self.slots.get(row).map(|slot| slot * self.stride)
    }

    /// The rows of the whole matrix.
    pub fn rows(&self) -> usize {
        self.slots.own.len()
    }

    pub fn memory(&self) -> &'a [T] {
        self.memory
    }
}

impl<'a, T> Cache<'a, T> {
    /// The memory that would hold all of a matrix of this shape.
    pub fn full_len([rows, columns]: [usize; 2]) -> usize {
        rows.saturating_mul(padded(columns))
    }

    /// For a matrix of which this rank has so many `rows`.
    pub fn new(memory: &'a mut [T], rows: usize) -> Result<Self> {
        let own = memory::filled(NONE, if memory.is_empty() { 0 } else { rows })?;
        let slots = CacheSlots { own, foreign: RowMap::default() };
        Ok(Self { memory, stride: padded(rows.max(1)), slots, entries: Vec::new(), clock: 0 })
    }

    /// Leaves it empty, with no room.
    pub fn take_memory(&mut self) -> &'a mut [T] {
        (self.slots, self.entries) = Default::default();
        std::mem::take(&mut self.memory)
    }

    /// The rows that fit.
    pub fn capacity(&self) -> usize {
        self.memory.len() / self.stride
    }

    pub fn view(&self) -> CacheView<'_, T> {
        CacheView { memory: self.memory, stride: self.stride, slots: &self.slots }
    }

    /// Gives a slot to each of `rows`, which are distinct and fit. Returns those that had none, and
    /// their memory for the caller to fill.
    pub fn admit(&mut self, rows: &[usize]) -> Result<(Vec<usize>, Vec<&mut [T]>)> {
        self.clock += 1;
        let mut missing = Vec::new();
        for &row in rows {
            match self.slots.get(row) {
                None => missing.push(row),
                Some(slot) => self.entries[slot].1 = self.clock,
            }
        }
        let used = self.entries.len();
        let fresh = missing.len().min(self.capacity() - used);
        let mut slots = Vec::new();
        if fresh < missing.len() {
            slots = memory::collect(0..used)?;
            slots.select_nth_unstable_by_key(missing.len() - fresh - 1, |&slot| {
                self.entries[slot].1
            });
            slots.truncate(missing.len() - fresh);
            slots.sort_unstable();
            slots.iter().for_each(|&slot| self.slots.set(self.entries[slot].0, NONE));
        }
        slots.extend(used..used + fresh);
        memory::reserve(&mut self.entries, fresh)?;
        self.entries.resize(used + fresh, (0, 0));
        for (&row, &slot) in missing.iter().zip(&slots) {
            self.slots.set(row, slot as u32);
            self.entries[slot] = (row, self.clock);
        }
        let (mut lines, mut next) = (self.memory.chunks_exact_mut(self.stride), 0);
        let lines = slots
            .iter()
            .filter_map(|&slot| lines.nth(slot - std::mem::replace(&mut next, slot + 1)))
            .collect();
        Ok((missing, lines))
    }

    /// Lends out the memory that holds no row, and gives up to half of the rows to make that `wanted`.
    pub fn lend(&mut self, wanted: usize) -> (CacheView<'_, T>, &mut [T]) {
        let kept =
            (self.memory.len().saturating_sub(wanted) / self.stride).max(self.capacity() / 2);
        for (row, _) in self.entries.drain(kept.min(self.entries.len())..) {
            self.slots.set(row, NONE);
        }
        let (memory, spare) = self.memory.split_at_mut(self.entries.len() * self.stride);
        (CacheView { memory, stride: self.stride, slots: &self.slots }, spare)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetch(cache: &mut Cache<'_, usize>, rows: &[usize]) -> Vec<usize> {
        let (missing, lines) = cache.admit(rows).unwrap();
        missing.iter().zip(lines).for_each(|(&row, line)| line.fill(row));
        assert!(rows.iter().all(|&row| cache.view().get(row).unwrap()[0] == row));
        missing
    }

    #[test]
    fn the_least_recently_used_row_goes_first() {
        let mut memory = vec![0; 4 * padded(10)];
        let mut cache = Cache::new(&mut memory, 10).unwrap();
        assert_eq!(fetch(&mut cache, &[1, 2, 3]), [1, 2, 3]);
        assert!(fetch(&mut cache, &[1, 3]).is_empty());
        assert_eq!(fetch(&mut cache, &[4, 5]), [4, 5]);
        assert_eq!(fetch(&mut cache, &[1, 2, 3, 4]), [2]);

        let (view, spare) = cache.lend(usize::MAX);
        assert_eq!((0..10).filter(|&row| view.get(row).is_some()).count(), 2);
        assert_eq!(spare.len(), 2 * padded(10));
    }
}
