//! The lines of a kernel matrix that stay on the device. The oldest goes first, unless it is in use.

use std::collections::HashMap;

use wgpu::Buffer;

use crate::Result;
use crate::base::memory;
use crate::engine::gpu::device::Gpu;
use crate::engine::gpu::tiles::NO_LINE;

pub struct LineCache {
    pub buffer: Buffer,
    /// The values in a line.
    pub len: usize,
    /// By row.
    lines: HashMap<usize, u32>,
    /// Each line's row, and when that was last asked for.
    entries: Vec<(Option<usize>, u64)>,
    /// The line that goes next.
    hand: usize,
    clock: u64,
}

impl LineCache {
    /// For a matrix of `len` rows, within `budget` bytes. If the device refuses, it settles for fewer.
    pub fn allocate(gpu: &Gpu, len: usize, budget: usize) -> Result<Option<Self>> {
        let line_bytes = len.max(1) * size_of::<f32>();
        let mut count = len.min(budget.min(gpu.largest_buffer) / line_bytes);
        while count > 0 {
            if let Some(buffer) = gpu.optional_buffer(count * line_bytes)? {
                return Self::new(buffer, len).map(Some);
            }
            count /= 2;
        }
        Ok(None)
    }

    /// An empty one in `buffer`, for a matrix of `len` rows.
    pub fn new(buffer: Buffer, len: usize) -> Result<Self> {
        let count = len.min(buffer.size() as usize / size_of::<f32>() / len.max(1));
        let (mut lines, entries) = (HashMap::new(), memory::filled((None, 0), count)?);
        memory::reserve_entries(&mut lines, count)?;
        Ok(Self { buffer, len, lines, entries, hand: 0, clock: 0 })
    }

    /// For each of `rows`, which are distinct: its line or else [`NO_LINE`], and whether that is filled yet.
    pub fn admit(&mut self, rows: &[usize]) -> Result<Vec<(u32, bool)>> {
        self.clock += 1;
        let line_of = |row| self.lines.get(row).map_or((NO_LINE, false), |&line| (line, true));
        let mut found = memory::collect(rows.iter().map(line_of))?;
        let mut room = self.entries.len();
        for &(line, _) in found.iter().filter(|found| found.1) {
            self.entries[line as usize].1 = self.clock;
            room -= 1;
        }
        let missing = rows.iter().zip(&mut found).filter(|(_, found)| !found.1);
        for (&row, (line, _)) in missing.take(room) {
            while self.entries[self.hand].1 == self.clock {
                self.hand = (self.hand + 1) % self.entries.len();
            }
            let (evicted, _) =
                std::mem::replace(&mut self.entries[self.hand], (Some(row), self.clock));
            evicted.and_then(|row| self.lines.remove(&row));
            *line = self.hand as u32;
            self.lines.insert(row, *line);
            self.hand = (self.hand + 1) % self.entries.len();
        }
        Ok(found)
    }
}
