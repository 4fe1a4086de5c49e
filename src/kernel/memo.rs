//! A table of a costly kernel's values, so that each pair of rows is computed once.
//!
//! Rows are known by what they hold, and not by their numbers. So the folds of a search share values, and
//! so do their models' copies of the rows.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};

use twox_hash::XxHash64;

use crate::Result;
use crate::base::memory::{self, Buffer};
use crate::base::threads::lock;

/// The relative asymmetry that is put down to rounding, such as a file's six digits.
pub const SYMMETRY: f64 = 2e-5;

/// A cell holds the complement of its value's bits, so that these two stand for NaNs that no sum gives.
const UNKNOWN: u64 = 0;
const CLAIMED: u64 = 1;

/// What a row is known by: an object's number, or a hash that is too long for two rows to share.
pub type RowKey = u128;

pub fn row_key(content: &[u8]) -> RowKey {
    let [high, low] = [0, 1].map(|seed| RowKey::from(XxHash64::oneshot(seed, content)));
    high << 64 | low
}

/// Writes the values between two lists of a block's rows and columns, which are numbered together with
/// the rows first.
pub type Compute<'a> = &'a mut dyn FnMut([&[usize]; 2], &mut [f64]) -> Result<()>;

/// Which way round a pair is computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PairOrder {
    /// As it is first asked for. That repeats if the function is exactly symmetric, or runs on one thread.
    AsAsked,
    /// With the larger key first, whichever thread asks.
    ByKey,
}

pub struct PairMemo {
    /// The rows that it has room for. Any others are computed each time.
    rows: usize,
    table: Mutex<PairTable>,
    /// Wakes the threads that wait for values which another has claimed.
    settled: Condvar,
    is_symmetric: AtomicBool,
}

struct PairTable {
    slots: HashMap<RowKey, usize>,
    /// The lower triangle, row after row.
    cells: Buffer<u64>,
}

/// The cells that one thread has undertaken to compute. If it fails, they are free again.
struct ClaimedCells<'a> {
    memo: &'a PairMemo,
    cells: Vec<usize>,
}

impl Drop for ClaimedCells<'_> {
    fn drop(&mut self) {
        if !self.cells.is_empty() {
            let cells = &mut lock(&self.memo.table).cells;
            self.cells.iter().for_each(|&cell| cells[cell] = UNKNOWN);
        }
        self.memo.settled.notify_all();
    }
}

impl PairMemo {
    /// The memory that a table for so many `rows` comes to.
    pub fn bytes(rows: usize) -> usize {
        rows.saturating_mul(rows + 1).saturating_mul(size_of::<u64>() / 2)
    }

    pub fn new(rows: usize) -> Result<Self> {
        let (mut slots, cells) = (HashMap::new(), Buffer::zeroed(rows * (rows + 1) / 2)?);
        memory::reserve_entries(&mut slots, rows)?;
        let table = Mutex::new(PairTable { slots, cells });
        Ok(Self { rows, table, settled: Condvar::new(), is_symmetric: AtomicBool::new(false) })
    }

    /// Each key's place in the table, if there is room for it.
    fn slots(&self, keys: [&[RowKey]; 2]) -> [Vec<Option<usize>>; 2] {
        let slots = &mut lock(&self.table).slots;
        keys.map(|keys| {
            Vec::from_iter(keys.iter().map(|&key| match slots.len() {
                next if next < self.rows => Some(*slots.entry(key).or_insert(next)),
                _ => slots.get(&key).copied(),
            }))
        })
    }

    /// As [`fill`](Self::fill), for a function that may not be symmetric, which the table would hide. Until
    /// a block of some rows with themselves has been, such blocks are computed whole and given as they are.
    pub fn fill_checked(
        &self,
        (keys, order): ([&[RowKey]; 2], PairOrder),
        out: &mut [f64],
        compute: Compute<'_>,
    ) -> Result<()> {
        let side = keys[0].len();
        if side < 2 || keys[0] != keys[1] || self.is_symmetric.load(Relaxed) {
            return self.fill((keys, order), out, compute);
        }
        let all = Vec::from_iter(0..side);
        compute([&all, &all], out)?;
        let slack = SYMMETRY * out.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        let mirror = |at: usize| out[at % side * side + at / side];
        if (0..out.len()).any(|at| (out[at] - mirror(at)).abs() > slack) {
            return Ok(());
        }
        self.is_symmetric.store(true, Relaxed);
        let whole = out.to_vec();
        self.fill((keys, order), out, &mut |[rows, columns], out| {
            let pairs = rows.iter().flat_map(|row| columns.iter().map(move |at| (row, at)));
            let values = pairs.map(|(row, column)| whole[row % side * side + column % side]);
            out.iter_mut().zip(values).for_each(|(out, value)| *out = value);
            Ok(())
        })
    }

    /// Fills the block of the rows and columns that have these `keys`.
    pub fn fill(
        &self,
        (keys, order): ([&[RowKey]; 2], PairOrder),
        out: &mut [f64],
        compute: Compute<'_>,
    ) -> Result<()> {
        let ([rows, columns], width) = (self.slots(keys), keys[1].len());
        let cell = |row: usize, column: usize| {
            let (a, b) = (rows[row]?, columns[column]?);
            Some(a.max(b) * (a.max(b) + 1) / 2 + a.min(b))
        };
        let mut open = vec![Vec::from_iter(0..width); rows.len()];
        while open.iter().any(|columns| !columns.is_empty()) {
            // By row, the columns that this thread is to compute as they are, and the other way round.
            let mut wanted = [vec![Vec::new(); rows.len()], vec![Vec::new(); rows.len()]];
            let (mut claimed, mut table) = (Vec::new(), lock(&self.table));
            for (row, columns) in open.iter_mut().enumerate() {
                let cells = &mut *table.cells;
                // With no branch on the values, the misses of the processor's cache overlap.
                for &column in &*columns {
                    let bits = cell(row, column).map_or(UNKNOWN, |cell| cells[cell]);
                    out[row * width + column] = f64::from_bits(!bits);
                }
                columns.retain(|&column| {
                    let cell = cell(row, column);
                    match cell.map_or(UNKNOWN, |cell| cells[cell]) {
                        CLAIMED => return true,
                        UNKNOWN => {
                            cell.inspect(|&cell| cells[cell] = CLAIMED);
                            claimed.extend(cell);
                            let turns = order == PairOrder::ByKey && keys[0][row] < keys[1][column];
                            wanted[usize::from(turns)][row].push(column);
                        }
                        _ => {}
                    }
                    false
                });
            }
            if wanted.iter().flatten().all(Vec::is_empty) {
                if open.iter().any(|columns| !columns.is_empty()) {
                    drop(self.settled.wait(table).unwrap_or_else(PoisonError::into_inner));
                }
                continue;
            }
            drop(table);
            let mut claims = ClaimedCells { memo: self, cells: claimed };
            for (wanted, turns) in wanted.iter().zip([false, true]) {
                compute_rectangles(wanted, turns, (out, width), compute)?;
            }
            let cells = &mut *lock(&self.table).cells;
            for (row, columns) in wanted.iter().flat_map(|wanted| wanted.iter().enumerate()) {
                for &column in columns {
                    cell(row, column)
                        .inspect(|&at| cells[at] = !out[row * width + column].to_bits());
                }
            }
            claims.cells.clear();
        }
        Ok(())
    }
}

/// Computes the columns that each row has `wanted`, in few calls: one for the columns that all those rows
/// want, and one for each row's others. If the pairs are `turned`, the columns come first.
fn compute_rectangles(
    wanted: &[Vec<usize>],
    turned: bool,
    (out, width): (&mut [f64], usize),
    compute: Compute<'_>,
) -> Result<()> {
    let mut values = Vec::new();
    let mut rectangle = |rows: &[usize], columns: &[usize]| {
        values.clear();
        values.resize(rows.len() * columns.len(), f64::NAN);
        let listed = Vec::from_iter(columns.iter().map(|column| wanted.len() + column));
        if !values.is_empty() {
            compute(if turned { [&listed, rows] } else { [rows, &listed] }, &mut values)?;
        }
        let [down, across] = if turned { [1, rows.len()] } else { [columns.len(), 1] };
        for (i, row) in rows.iter().enumerate() {
            for (j, column) in columns.iter().enumerate() {
                out[row * width + column] = values[i * down + j * across];
            }
        }
        Ok(())
    };
    let rows = Vec::from_iter((0..wanted.len()).filter(|&row| !wanted[row].is_empty()));
    let mut askers = vec![0; width];
    wanted.iter().flatten().for_each(|&column| askers[column] += 1);
    let is_common = |column: &usize| askers[*column] == rows.len();
    rectangle(&rows, &Vec::from_iter((0..width).filter(is_common)))?;
    rows.iter().try_for_each(|&row| {
        rectangle(&[row], &Vec::from_iter(wanted[row].iter().copied().filter(|at| !is_common(at))))
    })
}
