//! Packs a built-in kernel's columns in its layout, and fills tiles from them.

use std::ops::Range;

use super::{Arrangement, Builtin};
use crate::Result;
use crate::base::memory::Buffer;
use crate::base::ranges::pieces;
use crate::base::simd::{Real, inlined, padded};
use crate::base::threads::Pool;
use crate::engine::float::lists::{LIST_ROWS, Lists, Scatter};
use crate::engine::float::space::Lines;
use crate::engine::float::tile::{Operands, Pairing, Tile, strip_width};
use crate::kernel::family::Link;

/// The rows of a tile's columns, packed for [`Builtin::fill`].
pub struct Packed<T> {
    offsets: Buffer<T>,
    rows: PackedRows<T>,
}

enum PackedRows<T> {
    Strips(Buffer<T>),
    /// One for each tile's columns.
    Lists(Vec<Lists<T>>),
    Lines(Lines<T>),
}

/// Appends a range of a panel's rows to some lines, as [`Builtin::push`] does.
pub type Loader<'a, T> = dyn Fn(Range<usize>, &mut Lines<T>) -> Result<()> + Sync + 'a;

impl Builtin {
    /// Packs the `len` rows that `load` gives.
    pub fn pack<T: Real>(
        &self,
        len: usize,
        load: &Loader<'_, T>,
        pool: Pool<'_>,
    ) -> Result<Packed<T>> {
        let mut offsets = Buffer::zeroed(padded(len))?;
        let rows = match self.layout {
            Arrangement::Dense | Arrangement::Mixed => {
                PackedRows::Strips(self.pack_strips(len, load, &mut offsets, pool)?)
            }
            Arrangement::Inverted => {
                let parts = pieces(0..len, LIST_ROWS).zip(offsets.chunks_mut(LIST_ROWS));
                PackedRows::Lists(pool.map(
                    parts,
                    50_000 * len,
                    |_, lines: &mut Lines<T>, (rows, offsets)| {
                        lines.clear();
                        load(rows.clone(), lines)?;
                        offsets[..rows.len()].copy_from_slice(&lines.offsets);
                        Lists::new(lines, self.space.len())
                    },
                )?)
            }
            Arrangement::Merged => {
                let mut lines = Lines::default();
                load(0..len, &mut lines)?;
                offsets[..len].copy_from_slice(&lines.offsets);
                PackedRows::Lines(lines)
            }
        };
        Ok(Packed { offsets, rows })
    }

    fn pack_strips<T: Real>(
        &self,
        len: usize,
        load: &Loader<'_, T>,
        offsets: &mut [T],
        pool: Pool<'_>,
    ) -> Result<Buffer<T>> {
        let (width, slots) = (strip_width::<T>(self.arch, self.space.sparse), self.space.len());
        let mut strips = Buffer::zeroed(len.next_multiple_of(width).saturating_mul(slots))?;
        let tasks =
            strips.chunks_mut((width * slots).max(1)).zip(offsets.chunks_mut(width)).enumerate();
        pool.for_each(
            tasks,
            len * (slots + 50) * 50,
            |_, lines: &mut Lines<T>, (index, (strip, offsets))| {
                lines.clear();
                load(index * width..len.min((index + 1) * width), lines)?;
                let count = lines.offsets.len();
                offsets[..count].copy_from_slice(&lines.offsets);
                if self.space.sparse {
                    for row in 0..count {
                        for (&slot, &value) in lines.slots(row).iter().zip(lines.values(row)) {
                            strip[slot as usize * width + row] = value;
                        }
                    }
                } else {
                    for (slot, packed) in strip.chunks_exact_mut(width).enumerate() {
                        packed
                            .iter_mut()
                            .zip(lines.values.chunks_exact(slots))
                            .for_each(|(to, line)| *to = line[slot]);
                    }
                }
                Ok(())
            },
        )?;
        Ok(strips)
    }

    /// Fills `out` with the values of `rows` of `lines` against `columns` of `packed`.
    pub fn fill<T: Real>(
        &self,
        lines: &Lines<T>,
        rows: Range<usize>,
        packed: &Packed<T>,
        columns: Range<usize>,
        out: &mut [T],
    ) {
        let (stride, slots) = (padded(columns.len()), self.space.len());
        let sums = match &packed.rows {
            PackedRows::Strips(strips) => {
                let (strips, columns) = (&strips[columns.start * slots..], columns.len());
                match self.layout {
                    Arrangement::Mixed => Operands::Sparse { strips, slots, columns },
                    _ => Operands::Dense { strips, slots, columns, pairing: self.pairing },
                }
            }
            PackedRows::Lists(parts) => {
                let (lists, rows) = (&parts[columns.start / LIST_ROWS], rows.clone());
                self.arch.dispatch(Scatter {
                    lists,
                    pairing: self.pairing,
                    lines,
                    rows,
                    out,
                    stride,
                });
                Operands::Given
            }
            PackedRows::Lines(others) => {
                for (row, sums) in rows.clone().zip(out.chunks_exact_mut(stride)) {
                    sums.fill(T::default());
                    columns.clone().zip(sums).for_each(|(column, sum)| {
                        *sum = merge(self.pairing, lines, row, others, column)
                    });
                }
                Operands::Given
            }
        };
        let gain = match self.pairing {
            Pairing::Product if self.about.link == Link::Tanimoto => -1.0,
            Pairing::Product if self.is_of_distance() => -2.0 * self.rate,
            Pairing::Harmonic if self.is_of_distance() => -4.0 * self.rate,
            Pairing::Harmonic => 2.0,
            Pairing::Overlap => -self.rate,
            _ => self.rate,
        };
        let column_offsets = &packed.offsets[columns.start..][..stride];
        Tile {
            lines,
            rows: rows.clone(),
            column_offsets,
            gain: T::of(gain),
            activation: self.activation,
            out,
            stride,
        }
        .fill(self.arch, sums);
        if self.about.link == Link::Tanimoto {
            self.arch.dispatch(inlined(
                #[inline(always)]
                || to_tanimoto(out, &lines.offsets[rows], column_offsets),
            ));
        }
    }
}

/// Turns a `tile` of `‖x‖² + ‖z‖² − x·z` into Tanimoto's quotients, given its rows' and columns' squared norms.
#[inline(always)]
fn to_tanimoto<T: Real>(tile: &mut [T], rows: &[T], columns: &[T]) {
    for (values, &own) in tile.chunks_exact_mut(columns.len()).zip(rows) {
        for (union, &other) in values.iter_mut().zip(columns) {
            let quotient = (own + other - *union) / *union;
            *union = if *union == T::default() { *union } else { quotient };
        }
    }
}

/// The sum over two sparse rows, by walking both.
fn merge<T: Real>(
    pairing: Pairing,
    left: &Lines<T>,
    row: usize,
    right: &Lines<T>,
    column: usize,
) -> T {
    let mut left = left.slots(row).iter().zip(left.values(row)).peekable();
    let mut right = right.slots(column).iter().zip(right.values(column)).peekable();
    let mut sum = T::default();
    while let Some(slot) = left.peek().into_iter().chain(right.peek()).map(|entry| entry.0).min() {
        let a = left.next_if(|entry| entry.0 == slot).map_or(T::default(), |entry| *entry.1);
        let b = right.next_if(|entry| entry.0 == slot).map_or(T::default(), |entry| *entry.1);
        sum = pairing.add_one(a, b, sum);
    }
    sum
}
