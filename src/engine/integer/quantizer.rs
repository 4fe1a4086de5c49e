//! Rounding rows to evenly spaced levels, and measuring how far that moves them.

use crate::base::simd::{self, inlined};
use crate::data::Row;
use crate::data::row::Values;
use crate::data::scaling::Scaling;
use crate::data::statistics::{Slots, Statistics};

/// A value may be this share of the widest column's span from its level, as one written with six digits is.
const SLACK: f64 = 1e-6;

/// Adding this rounds a number to a whole one, and leaves that in the low bits.
pub const ROUNDER: f64 = 1.5 / f64::EPSILON;

/// Levels from 0 to `top` in every column, all the same step apart once scaled.
pub struct Quantizer {
    slots: Slots,
    /// By slot: the value of level 0, and the factor that takes the widest column's span to 1.
    columns: Vec<(f64, f64)>,
    pub top: u8,
    /// The step, in scaled units.
    pub step: f64,
    /// Each slot's level where a row omits it, and the squared steps by which those miss 0.
    zeros: (Vec<u8>, f64),
    /// The columns in which 0 is no level.
    required: Vec<usize>,
    keeps_unseen: bool,
}

impl Quantizer {
    /// The one with the fewest levels that holds the `sample` of some rows with these `statistics`.
    pub fn find(
        sample: &[Row<'_>],
        slots: Slots,
        statistics: &Statistics,
        scaling: &Scaling,
    ) -> Option<Self> {
        let (mut columns, mut span) = (Vec::new(), 0.0);
        for column in (0..slots.len()).map(|slot| slots.column(slot)) {
            let range = statistics.column(column).map_or((0.0, 0.0), |all| (all.least, all.most));
            let factor = scaling.column(column).factor;
            span = f64::max(span, (range.1 - range.0) * factor);
            columns.push((range.0, factor));
        }
        columns.iter_mut().for_each(|(_, factor)| *factor /= span);
        let (zeros, keeps_unseen) = ((vec![0; slots.len()], 0.0), scaling.keeps_others());
        let mut new =
            Self { slots, columns, top: 0, step: 0.0, zeros, required: Vec::new(), keeps_unseen };
        let mut levels = Vec::new();
        (1..=u8::MAX).find(|&top| {
            new.top = top;
            sample.iter().all(|&row| new.quantize(row, &mut levels).is_some())
        })?;
        new.step = span / f64::from(new.top);
        for slot in 0..new.len() {
            match new.level(slot, 0.0) {
                (level, miss) if miss <= new.slack() => {
                    (new.zeros.0[slot], new.zeros.1) = (level, new.zeros.1 + miss * miss);
                }
                _ => new.required.push(new.slots.column(slot)),
            }
        }
        Some(new)
    }

    /// The number of levels in a row.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    fn slack(&self) -> f64 {
        SLACK * f64::from(self.top)
    }

    /// The nearest level to a `value` in `slot`, and by how many steps it misses.
    #[inline(always)]
    fn level(&self, slot: usize, value: f64) -> (u8, f64) {
        nearest(self.columns[slot], f64::from(self.top), value)
    }

    /// Writes the `levels` of a row's `values`, of which it has one in each slot. Returns the sum of their
    /// squared misses, and whether each is within the slack. It compiles to vector code.
    #[inline(always)]
    fn quantize_line<T: Copy + Into<f64>>(&self, values: &[T], levels: &mut [u8]) -> (f64, bool) {
        /// Squares are summed as whole multiples of this, rounded up, so that their order is free.
        const UNIT: f64 = 1e-18;
        let (mut units, mut fits, top, slack) = (0u64, true, f64::from(self.top), self.slack());
        for ((&value, &column), to) in values.iter().zip(&self.columns).zip(levels) {
            let miss;
            (*to, miss) = nearest(column, top, value.into());
            let square =
                (miss * miss * UNIT.recip() + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
            (units, fits) = (
                units.wrapping_add(square).wrapping_add((miss > 0.0).into()),
                fits & (miss <= slack),
            );
        }
        (units as f64 * UNIT, fits)
    }

    /// Replaces `levels` with those of `row`, and returns its distance from them in steps, unless that
    /// is more than rounding would explain.
    pub fn quantize(&self, row: Row<'_>, levels: &mut Vec<u8>) -> Option<f64> {
        levels.clone_from(&self.zeros.0);
        let (mut squares, mut fits, slack) = (self.zeros.1, true, self.slack());
        let is_whole = matches!(self.slots, Slots::All(len) if row.width() == Some(len));
        let line = simd::level().dispatch(inlined(
            #[inline(always)]
            || match row.values {
                Values::F64(values) if is_whole => {
                    Some(self.quantize_line(values.to_slice()?, levels))
                }
                Values::F32(values) if is_whole => {
                    Some(self.quantize_line(values.to_slice()?, levels))
                }
                _ => None,
            },
        ));
        if let Some(line) = line {
            (squares, fits) = line;
        } else {
            row.for_each(|column, value| match self.slots.slot(column) {
                Some(slot) => {
                    let (level, miss) = self.level(slot, value);
                    (levels[slot], squares, fits) =
                        (level, squares + miss * miss, fits & (miss <= slack));
                }
                None => fits &= value == 0.0 || !self.keeps_unseen,
            });
            fits &= self.required.iter().all(|&column| row.get(column) != 0.0);
        }
        // The places were rounded too.
        fits.then(|| squares.sqrt() + 1e-12 * self.len() as f64)
    }
}

/// The level up to `top` that is nearest to a `value` of some column, and by how many steps it misses.
#[inline(always)]
fn nearest((least, factor): (f64, f64), top: f64, value: f64) -> (u8, f64) {
    let place = (value - least) * factor * top;
    let within = if place > 0.0 { place } else { 0.0 };
    let rounded = if within < top { within } else { top } + ROUNDER;
    (rounded.to_bits() as u8, (place - (rounded - ROUNDER)).abs())
}
