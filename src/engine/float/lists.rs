//! Sparse rows by coordinate, so that another row meets only those that share a non-zero with it.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use crate::Result;
use crate::base::memory;
use crate::base::simd::Real;
use crate::engine::float::space::Lines;
use crate::engine::float::tile::Pairing;

/// The most rows in one set of lists. A tile of their sums stays near the processor.
pub const LIST_ROWS: usize = 512;

/// A slot that one in this many rows uses is stored for all of them, as vector code is that much quicker.
const COMMON: usize = 8;

/// For each slot that any of some rows use, the rows that do and their values.
pub struct Lists<T> {
    /// For each 64 slots, a bit for each that is used, and how many earlier slots are.
    used: Vec<(u64, usize)>,
    /// Where each list begins, and where the last ends. A list of all `len` rows needs no `users`.
    starts: Vec<usize>,
    users: Vec<u16>,
    values: Vec<T>,
    len: usize,
}

impl<T: Real> Lists<T> {
    /// The lists of up to [`LIST_ROWS`] `lines`, whose slots are below `slots`.
    pub fn new(lines: &Lines<T>, slots: usize) -> Result<Self> {
        let (mut used, len) = (memory::filled((0u64, 0), slots.div_ceil(64))?, lines.ends.len());
        lines.slots.iter().for_each(|&slot| used[slot as usize / 64].0 |= 1 << (slot % 64));
        let mut count = 0;
        for (bits, earlier) in &mut used {
            (*earlier, count) = (count, count + bits.count_ones() as usize);
        }
        let mut lists = Self {
            used,
            starts: memory::filled(0, count + 1)?,
            users: Vec::new(),
            values: Vec::new(),
            len,
        };

        let mut homes = memory::with_capacity(lines.slots.len())?;
        homes.extend(lines.slots.iter().filter_map(|&slot| lists.list_of(slot)));
        let mut filled = memory::filled(0, count)?;
        homes.iter().for_each(|&list| filled[list] += 1);
        for (list, users) in filled.iter_mut().map(std::mem::take).enumerate() {
            lists.starts[list + 1] =
                lists.starts[list] + if COMMON * users > len { len } else { users };
        }
        lists.users = memory::filled(0, lists.starts[count])?;
        lists.values = memory::filled(T::default(), lists.starts[count])?;
        let mut homes = homes.into_iter();
        for row in 0..len {
            for (&value, list) in lines.values(row).iter().zip(&mut homes) {
                let span = lists.span(list);
                let at = span.start + if span.len() == len { row } else { filled[list] };
                (lists.users[at], lists.values[at]) = (row as u16, value);
                filled[list] += 1;
            }
        }
        Ok(lists)
    }

    #[inline(always)]
    fn list_of(&self, slot: u32) -> Option<usize> {
        let ((bits, earlier), bit) = (self.used[slot as usize / 64], 1 << (slot % 64));
        (bits & bit != 0).then_some(earlier + (bits & (bit - 1)).count_ones() as usize)
    }

    #[inline(always)]
    fn span(&self, list: usize) -> Range<usize> {
        self.starts[list]..self.starts[list + 1]
    }

    /// Adds the pairings of a `row` of `lines` to `sums`, one for each of these rows.
    #[inline(always)]
    fn add(&self, pairing: Pairing, lines: &Lines<T>, row: usize, sums: &mut [T]) {
        for (&slot, &own) in lines.slots(row).iter().zip(lines.values(row)) {
            let Some(list) = self.list_of(slot) else { continue };
            let (users, values) = (&self.users[self.span(list)], &self.values[self.span(list)]);
            if values.len() == self.len {
                for (sum, &other) in sums.iter_mut().zip(values) {
                    *sum = pairing.add_one(own, other, *sum);
                }
            } else {
                for (&user, &other) in users.iter().zip(values) {
                    let sum = &mut sums[usize::from(user)];
                    *sum = pairing.add_one(own, other, *sum);
                }
            }
        }
    }
}

/// Writes the sums of `rows` of `lines` against the rows of `lists` to `out`, whose rows are `stride` apart.
pub struct Scatter<'a, T> {
    pub lists: &'a Lists<T>,
    /// One that is 0 wherever either row is.
    pub pairing: Pairing,
    pub lines: &'a Lines<T>,
    pub rows: Range<usize>,
    pub out: &'a mut [T],
    pub stride: usize,
}

impl<T: Real> WithSimd for Scatter<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (row, sums) in self.rows.zip(self.out.chunks_exact_mut(self.stride)) {
            sums.fill(T::default());
            // Each arm gets its own copy of the loops, with the pairing a constant.
            match self.pairing {
                Pairing::Product => self.lists.add(Pairing::Product, self.lines, row, sums),
                Pairing::Overlap => self.lists.add(Pairing::Overlap, self.lines, row, sums),
                Pairing::Harmonic => self.lists.add(Pairing::Harmonic, self.lines, row, sums),
                Pairing::Least => self.lists.add(Pairing::Least, self.lines, row, sums),
                _ => unreachable!("a difference is not 0 where one row is"),
            }
        }
    }
}
