//! Turns each row into the coordinates, offset and size from which its values are computed.

use pulp::{Simd, WithSimd};

use super::{Builtin, LARGEST_EXPANDED_SIZE};
use crate::Result;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::simd::Real;
use crate::base::threads::Pool;
use crate::data::{Data, Row};
use crate::engine::float::space::{Lines, total};
use crate::engine::float::tile::Pairing;
use crate::kernel::family::{Argument, Link};

/// A solver loads each row many times, so up to this many values are kept ready for it.
const MOST_READY: usize = 10 << 20;
const READY_RUN: usize = 256;

impl Builtin {
    /// Keeps the rows of the reference `data` ready, unless they are too many.
    pub fn keep_ready(&mut self, data: &Data<'_>, pool: Pool<'_>) -> Result<()> {
        let values =
            if self.space.sparse { 4 * data.entries() } else { data.rows() * self.space.len() };
        if values + 4 * data.rows() <= MOST_READY {
            self.ready =
                pool.map(pieces(0..data.rows(), READY_RUN), 50 * values, |_, (), rows| {
                    let mut lines = Lines::default();
                    self.push(&Vec::from_iter(rows.map(|row| data.row(row))), &mut lines)
                        .map(|()| lines)
                })?;
        }
        Ok(())
    }

    /// Makes room for any one row.
    pub fn reserve<T>(&self, lines: &mut Lines<T>) -> Result<()> {
        lines.reserve(1)?;
        memory::reserve(&mut lines.values, self.space.len())?;
        memory::reserve(&mut lines.slots, if self.space.sparse { self.space.len() } else { 0 })
    }

    /// Appends `rows` to `lines`.
    pub fn push<T: Real>(&self, rows: &[Row<'_>], lines: &mut Lines<T>) -> Result<()> {
        struct Push<'a, T>(&'a Builtin, &'a [Row<'a>], &'a mut Lines<T>);
        impl<T: Real> WithSimd for Push<'_, T> {
            type Output = Result<()>;

            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) -> Result<()> {
                for row in self.1 {
                    self.0.push_one(row, self.2)?;
                }
                Ok(())
            }
        }
        lines.reserve(rows.len())?;
        self.arch.dispatch(Push(self, rows, lines))
    }

    #[inline(always)]
    fn push_one<T: Real>(&self, row: &Row<'_>, lines: &mut Lines<T>) -> Result<()> {
        if size_of::<T>() == size_of::<f32>()
            && row.is_reference
            && let Some(ready) = self.ready.get(row.id / READY_RUN)
        {
            return lines.push_from(ready, row.id % READY_RUN);
        }
        let unseen = self.space.project(row, lines)?;
        let last = lines.ends.len() - 1;
        if self.about.is_for_counts || self.pairing == Pairing::Gaussian {
            self.reshape(row, lines)?;
        }
        // Norms are of the rounded coordinates, so that a row's distance to itself cancels.
        let (values, shifts) = (lines.values(last), &self.space.shifts);
        let (norm, outside) = match self.about.argument {
            Argument::Product if !self.about.is_for_counts => {
                ((total(values, |x| x * x).sqrt() + 2.0 * self.shift).powi(2), 0.0)
            }
            Argument::Product | Argument::SquaredDistance => {
                (total(values, |x| x * x), unseen.squared)
            }
            Argument::GeometricMean => (total(values, |x| x * x), unseen.absolute),
            _ => (total(values, f64::abs), unseen.absolute),
        };
        let share = match self.pairing {
            _ if self.about.link == Link::Tanimoto => norm + outside,
            Pairing::Gaussian if outside > 0.0 => {
                self.space.sum_unseen(row, self.width, |x| (-(x * self.unit).powi(2)).exp2() - 1.0)
            }
            _ if self.is_of_distance() && self.pairing.is_difference() => outside,
            _ if self.is_of_distance() => norm + outside,
            _ if shifts.is_empty() => 0.0,
            _ => {
                let entries = lines.slots(last).iter().zip(values);
                entries.map(|(&slot, &x)| shifts[slot as usize] * x.into()).sum()
            }
        };
        let mut offset = self.rate * share + self.common_offset;
        // A row this far out is 0 to every reference row, and its products could overflow.
        if self.is_of_distance() && offset.abs() > LARGEST_EXPANDED_SIZE.powi(2) {
            let start = lines.values.len() - values.len();
            lines.values[start..].fill(T::default());
            offset = LARGEST_EXPANDED_SIZE.powi(2).copysign(offset);
        }
        // A quotient does not shrink with its rows, so no bound covers what underflow does to it.
        let is_lost = self.about.link == Link::Tanimoto
            && T::EPSILON > f64::EPSILON
            && norm < T::MIN_POSITIVE.sqrt()
            && !row.non_zero().is_empty();
        lines.offsets.push(T::of(offset));
        lines.sizes.push(if is_lost { f64::INFINITY } else { self.rate.abs() * (norm + outside) });
        Ok(())
    }

    /// Turns the last of `lines`, which is `row`, into what the pairing takes.
    fn reshape<T: Real>(&self, row: &Row<'_>, lines: &mut Lines<T>) -> Result<()> {
        self.check_domain(row)?;
        let start = lines.values.len() - lines.values(lines.ends.len() - 1).len();
        let values = lines.values[start..].iter_mut();
        match self.about.argument {
            Argument::Gaussian => values.for_each(|x| *x = T::of((*x).into() * self.unit)),
            Argument::GeometricMean => values.for_each(|x| *x = T::of((*x).into().max(0.0).sqrt())),
            _ => values.for_each(|x| *x = T::of((*x).into().max(0.0))),
        }
        Ok(())
    }

    /// Fails if `row` has a value that the kernel does not take.
    pub fn check_domain(&self, row: &Row<'_>) -> Result<()> {
        if self.about.is_for_counts {
            self.space.check_counts(row, self.family.name())
        } else {
            Ok(())
        }
    }

    /// `k(x, x)`.
    pub fn diagonal(&self, row: Row<'_>, lines: &mut Lines<f64>) -> Result<f64> {
        lines.clear();
        let sum = match self.about.argument {
            _ if self.is_of_distance() => return Ok(1.0),
            Argument::Gaussian => self.width as f64,
            _ if self.about.is_for_counts => self.push(&[row], lines).map(|()| lines.sizes[0])?,
            _ => {
                let unseen = self.space.project(&row, lines)?;
                let product = self.rate * (total(&lines.values, |x| x * x) + unseen.squared);
                lines.clear();
                self.push(&[row], lines).map(|()| product + 2.0 * lines.offsets[0])?
            }
        };
        let mut values =
            [if self.about.link == Link::Tanimoto { f64::from(sum > 0.0) } else { sum }; 4];
        self.activation.apply(pulp::Scalar, &mut values);
        Ok(values[0])
    }
}
