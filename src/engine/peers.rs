//! The other ranks' rows, as one rank's engine meets them.
//!
//! An engine keeps scores only for its own rank's rows. Those of other ranks come to it as terms of a sum,
//! or as members of a working set. It has copies of them, under numbers from [`FOREIGN`] up, and every
//! step here is one that all ranks take together.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use ndarray::{Array2, ArrayView2, s};

use crate::Result;
use crate::base::limits::MAX_ROWS;
use crate::base::memory;
use crate::base::ranks::{Bulk, Partition, Ranks};
use crate::base::simd::Real;
use crate::base::threads::lock;
use crate::data::{Data, Row};
use crate::engine::block::Block;
use crate::engine::reference::Store;
use crate::engine::seam::Combination;

/// Another rank's row has this plus its number among all rows, as a position and as a row of a store.
pub const FOREIGN: usize = MAX_ROWS + 1;

/// The terms of a long sum come in batches of about this size, and copies may always take as much.
const BATCH_BYTES: usize = 4 << 20;

/// The fewest and the most rows in a batch.
const BATCH_RANGE: [usize; 2] = [2048, 16384];

/// A row of at least this many bytes costs more to send again than to keep and find.
const WORTH_KEEPING: usize = 512;

/// `table[key]`, or for another rank's row, the `key` itself.
#[inline]
pub fn look_up(table: &[usize], key: usize) -> usize {
    table.get(key).copied().unwrap_or(key)
}

/// A map from rows' numbers, which need no defence against an enemy.
pub type RowMap<T> = HashMap<usize, T, BuildHasherDefault<RowHasher>>;

#[derive(Default)]
pub struct RowHasher(u64);

impl Hasher for RowHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("only numbers are hashed")
    }

    fn write_usize(&mut self, row: usize) {
        self.0 = (row as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub struct Peers {
    pub ranks: Ranks,
    first: usize,
    batch_rows: usize,
    copy_bytes: usize,
    copies: Mutex<RowCopies>,
}

/// The rows that have been sent to all ranks, since they last agreed to forget them.
struct RowCopies {
    data: Data<'static>,
    /// Each one's place in the data, unless it is this rank's own.
    places: RowMap<usize>,
    bytes: usize,
}

/// A list of rows to which every rank has added some, and a store that has them.
pub struct Gathered<'a> {
    own: &'a dyn Store,
    copies: MutexGuard<'a, RowCopies>,
    /// For this rank's rows, their places among those that it added. For the others, their numbers.
    pub keys: Vec<usize>,
    /// How many each rank added.
    counts: Vec<usize>,
    /// Where this rank's are.
    pub places: Range<usize>,
}

impl Gathered<'_> {
    /// The whole list, given the rows that this rank `added`.
    pub fn rows(&self, added: &[usize]) -> Result<Vec<Row<'_>>> {
        memory::collect(self.keys.iter().map(|&key| self.row(look_up(added, key))))
    }
}

impl Store for Gathered<'_> {
    fn row(&self, row: usize) -> Row<'_> {
        match row {
            ..FOREIGN => self.own.row(row),
            _ => Row { id: row, ..self.copies.data.row(self.copies.places[&row]) },
        }
    }
}

impl Peers {
    /// The ranks that hold the rest of `data`, if any do. An engine that `steers` meets the same rows often.
    pub fn of(data: &Data<'_>, steers: bool) -> Result<Option<Self>> {
        let Partition { ranks, first, rows, copy_bytes } = data.partition();
        if ranks.is_alone() {
            return Ok(None);
        }
        let row_bytes = 1 + ranks.count(data.bytes()) / rows;
        let copies = RowCopies { data: data.select(&[])?, places: RowMap::default(), bytes: 0 };
        Ok(Some(Self {
            ranks,
            first,
            batch_rows: (BATCH_BYTES / row_bytes).clamp(BATCH_RANGE[0], BATCH_RANGE[1]),
            copy_bytes: BATCH_BYTES
                .max(copy_bytes * usize::from(steers && row_bytes >= WORTH_KEEPING)),
            copies: copies.into(),
        }))
    }

    /// Brings these `rows` of each rank's `own` to all, with any `amounts` that go with them.
    fn gather<'a>(
        &'a self,
        (own, rows): (&'a dyn Store, &[usize]),
        amounts: ArrayView2<'_, f64>,
    ) -> Result<(Gathered<'a>, Array2<f64>)> {
        /// What finding a copy adds to its memory.
        const ENTRY_BYTES: usize = 32;
        let mut copies = lock(&self.copies);
        if copies.bytes > self.copy_bytes {
            copies.places.clear();
            (copies.data, copies.bytes) = (copies.data.select(&[])?, 0);
        }
        let mut unsent = Vec::new();
        for &row in rows {
            if copies.places.insert(FOREIGN + self.first + row, 0).is_none() {
                own.row(row).encode(&mut unsent)?;
                copies.bytes += ENTRY_BYTES;
            }
        }
        let numbers = Bulk(memory::collect(rows.iter().map(|row| (self.first + row) as u32))?);
        let message = (numbers, Bulk(memory::collect(amounts.iter().copied())?), Bulk(unsent));
        let (mut keys, mut all, mut counts) = (Vec::new(), Vec::new(), Vec::new());
        for (rank, (numbers, amounts, unsent)) in self.ranks.gather(message).iter().enumerate() {
            memory::append(&mut all, &amounts.0)?;
            counts.push(numbers.0.len());
            copies.bytes += unsent.0.len();
            if rank == self.ranks.rank() {
                keys.extend(0..rows.len());
                continue;
            }
            let (known, mut new) = (copies.data.rows(), 0);
            for key in numbers.0.iter().map(|&number| FOREIGN + number as usize) {
                keys.push(key);
                if let Entry::Vacant(entry) = copies.places.entry(key) {
                    entry.insert(known + new);
                    new += 1;
                }
            }
            copies.bytes += new * ENTRY_BYTES;
            copies.data.decode(&unsent.0, 0..new)?;
        }
        let all = Array2::from_shape_vec((keys.len(), amounts.ncols()), all);
        let start = counts[..self.ranks.rank()].iter().sum();
        let gathered = Gathered { own, copies, keys, counts, places: start..start + rows.len() };
        Ok((gathered, all.expect("each row has every amount")))
    }

    /// Has `work` take the terms of all ranks' sums in batches, of which there are at least `least(terms)`.
    /// This rank's `sum` is of these `rows` of its `own`. `work` is also told which of its terms are in a batch.
    pub fn for_each_batch(
        &self,
        (own, rows): (&dyn Store, &[usize]),
        sum: &Combination,
        least: impl FnOnce(usize) -> usize,
        mut work: impl FnMut(&Gathered<'_>, &Combination, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let all = self.ranks.count(rows.len());
        let batches = all.div_ceil(self.batch_rows).max(least(all));
        for batch in 0..batches {
            let terms = rows.len() * batch / batches..rows.len() * (batch + 1) / batches;
            let amounts = sum.amounts.slice(s![terms.clone(), ..]);
            let (gathered, amounts) = self.gather((own, &rows[terms.clone()]), amounts)?;
            let keys = gathered.keys.iter().map(|&key| look_up(&sum.rows[terms.clone()], key));
            work(&gathered, &Combination { rows: memory::collect(keys)?, amounts }, terms)?;
        }
        Ok(())
    }

    /// Gives the leader the `block` among the `members` of all ranks' working sets, which are rows of each
    /// one's `own`. `fill` is given a line for each member. If the block is made `in_stripes`, it writes
    /// the values with this rank's members. Otherwise only the leader calls it, and it writes all.
    pub fn block<T: Real>(
        &self,
        (own, members): (&dyn Store, &[usize]),
        (block, in_stripes): (&mut Block<T>, bool),
        fill: impl FnOnce(&Gathered<'_>, Vec<&mut [T]>) -> Result<()>,
    ) -> Result<()> {
        let (gathered, _) =
            self.gather((own, members), Array2::zeros((members.len(), 0)).view())?;
        let (len, is_leader) = (gathered.keys.len(), self.ranks.is_leader());
        if if in_stripes { !members.is_empty() } else { is_leader } {
            fill(&gathered, block.lines(len)?)?;
        }
        if !in_stripes {
            return Ok(());
        }
        let (mut lines, mut stripe) = (block.lines(len)?, Vec::new());
        for line in lines.iter().filter(|_| !is_leader) {
            memory::append(&mut stripe, bytemuck::cast_slice(&line[..members.len()]))?;
        }
        let mut first = 0;
        for (stripe, &count) in self.ranks.gather_bytes(&stripe, false).iter().zip(&gathered.counts)
        {
            for (line, values) in lines.iter_mut().zip(stripe.chunks(size_of::<T>() * count.max(1)))
            {
                bytemuck::cast_slice_mut(&mut line[first..first + count]).copy_from_slice(values);
            }
            first += count;
        }
        Ok(())
    }
}
