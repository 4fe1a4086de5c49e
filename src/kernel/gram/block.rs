//! The values among a working set, from the caches where that is quicker than computing them.

use std::ops::Range;

use ndarray::Array2;

use super::{Gram, Source, copy_cached};
use crate::Result;
use crate::base::memory::Buffer;
use crate::base::ranks::Bulk;
use crate::base::simd::{Real, padded};
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::kernel::evaluator::TILE_ROWS;
use crate::kernel::product::NEAR_ROWS;

/// Below this much work, computing a value is quicker than picking it from a long row in main memory.
const WORTH_GATHERING: Work = 400;

/// The values among a working set. Rows are padded with zeros.
#[derive(Default)]
pub struct Block<T> {
    pub(super) values: Buffer<T>,
    pub(super) stride: usize,
    /// The set's positions in its matrix.
    members: Vec<usize>,
}

impl<T: Real> Block<T> {
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.stride..][..self.stride]
    }

    /// Takes the shape `rows` × `columns`, and returns the rows to be filled.
    fn lines(&mut self, rows: usize, columns: usize) -> Result<Vec<&mut [T]>> {
        self.stride = padded(columns.max(1));
        self.values.grow_to(rows * self.stride)?;
        let mut lines = Vec::from_iter(self.values.chunks_exact_mut(self.stride).take(rows));
        lines.iter_mut().for_each(|line| line[columns..].fill(T::default()));
        Ok(lines)
    }

    /// Runs `work` while the diagonal is raised by `amounts`.
    pub fn with_ridge<R>(&mut self, amounts: &[f64], work: impl FnOnce(&Self) -> R) -> R {
        let places = (0..).step_by(self.stride + 1).zip(amounts).filter(|ridge| *ridge.1 != 0.0);
        let mut plain = Vec::new();
        for (at, &amount) in places {
            plain.push((at, self.values[at]));
            self.values[at] += T::of(amount);
        }
        let result = work(self);
        plain.into_iter().for_each(|(at, value)| self.values[at] = value);
        result
    }

    /// Whether it starts with all of a matrix of so many `rows`, in order.
    pub(super) fn is_whole(&self, rows: usize) -> bool {
        self.members.iter().copied().take(rows).eq(0..rows)
    }
}

impl<T: Real> Gram<'_, T> {
    /// The values among `positions`, where there is only one rank.
    pub fn block(&mut self, positions: &[usize], pool: Pool<'_>) -> Result<&mut Block<T>> {
        self.renew(positions, |gram, block| gram.fill(positions, 0..positions.len(), block, pool))
    }

    /// The same, of which only the leader's holds any values. All ranks call this alike. Unless values
    /// `are_costly`, the leader computes them sooner than they could be sent.
    pub fn leaders_block(
        &mut self,
        positions: &[usize],
        are_costly: bool,
        pool: Pool<'_>,
    ) -> Result<&mut Block<T>> {
        self.renew(positions, |gram, block| {
            gram.invite(positions)?;
            if are_costly {
                return gram.fill_together(positions, block, pool);
            }
            let all = if gram.ranks().is_leader() { 0..positions.len() } else { 0..0 };
            let lines = block.lines(all.len(), all.len())?;
            gram.compute(positions, Vec::from_iter(all.clone()), all, lines, pool)
        })
    }

    /// Makes the block the whole matrix, from `known` values in which its rows have these `places`.
    pub fn adopt(&mut self, known: &Array2<f64>, places: &[usize]) -> Result<()> {
        for (line, &row) in self.block.lines(places.len(), places.len())?.into_iter().zip(places) {
            line.iter_mut()
                .zip(places)
                .for_each(|(value, &column)| *value = T::of(known[(row, column)]));
        }
        self.block.members = (0..places.len()).collect();
        Ok(())
    }

    fn renew(
        &mut self,
        positions: &[usize],
        fill: impl FnOnce(&mut Self, &mut Block<T>) -> Result<()>,
    ) -> Result<&mut Block<T>> {
        if self.block.members != positions {
            let mut block = std::mem::take(&mut self.block);
            fill(self, &mut block)?;
            self.block = Block { members: positions.to_vec(), ..block };
        }
        Ok(&mut self.block)
    }

    /// Has each rank fill the columns of its own rows.
    fn fill_together(
        &mut self,
        positions: &[usize],
        block: &mut Block<T>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let (len, mut order) = (positions.len(), Vec::from_iter(0..positions.len()));
        order.sort_by_key(|&member| positions[member]);
        let rising = Vec::from_iter(order.iter().map(|&member| positions[member]));
        let [start, end] =
            [self.own.start, self.own.end].map(|edge| rising.partition_point(|&at| at < edge));
        let mut own = Vec::with_capacity(len * (end - start));
        if start < end {
            self.fill(&rising, start..end, block, pool)?;
            (0..len).for_each(|row| own.extend_from_slice(&block.row(row)[..end - start]));
        }
        let (parts, mut lines) = (self.ranks().gather(Bulk(own))?, block.lines(len, len)?);
        let mut columns = &order[..];
        for Bulk(part) in parts.iter().filter(|part| !part.0.is_empty()) {
            for (&row, values) in order.iter().zip(part.chunks_exact(part.len() / len)) {
                let line = &mut *lines[row];
                columns.iter().zip(values).for_each(|(&column, &value)| line[column] = value);
            }
            columns = &columns[part.len() / len..];
        }
        Ok(())
    }

    /// Fills `block` with the values of `positions` against some `columns` of them, which are this rank's.
    fn fill(
        &mut self,
        positions: &[usize],
        columns: Range<usize>,
        block: &mut Block<T>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let len = positions.len();
        // Most members will move and need their whole rows, which hold the block's values too.
        if self.is_near() && len < self.len().min(self.batch(1)) {
            let mut rows = positions.to_vec();
            rows.sort_unstable();
            rows.dedup();
            self.fetch(&rows, pool)?;
        }
        let (cache, first) = (self.cache.frozen(), self.own.start);
        let mut sources = vec![Source { cache, first, positions: positions.to_vec() }];
        sources.extend(self.wider.iter().map(|source| source.select(positions)));
        let is_dear = self.tiles.cost() >= WORTH_GATHERING || self.tiles.is_external();
        sources.retain(|source| is_dear || source.cache.rows() <= NEAR_ROWS);
        let (members, lines) = ((0..len).collect(), block.lines(len, columns.len())?);
        let (missing, lines) = copy_cached(&sources, members, columns.clone(), lines, pool)?;
        self.compute(positions, missing, columns, lines, pool)
    }

    /// Computes the `lines` of the `missing` members of `positions`, against some `columns` of them.
    fn compute(
        &self,
        positions: &[usize],
        missing: Vec<usize>,
        columns: Range<usize>,
        mut lines: Vec<&mut [T]>,
        pool: Pool<'_>,
    ) -> Result<()> {
        if missing.is_empty() {
            return Ok(());
        }
        let loan = self.lend(positions);
        let rows = loan.rows();
        let sources: Vec<Row<'_>> = missing.iter().map(|&member| rows[member]).collect();
        let panel = self.tiles.pack(&rows[columns], pool)?;
        // Threads take whole lines, so that each writes to memory of its own.
        let parts = sources.chunks(2 * TILE_ROWS).zip(lines.chunks_mut(2 * TILE_ROWS));
        self.tiles.pool(pool).for_each(
            parts,
            sources.len() * panel.len * self.tiles.cost(),
            |pool, (), (sources, lines)| {
                self.tiles.fill_rows(sources, &panel, lines, pool.parallel_if(false))
            },
        )
    }
}
