//! The kernel's values among a working set.

use pulp::Arch;

use crate::Result;
use crate::base::memory::{self, Buffer};
use crate::base::simd::{Real, level, padded};

/// A square of values, whose rows are padded with zeros.
pub struct Block<T> {
    pub(super) values: Buffer<T>,
    pub(super) stride: usize,
    /// The instruction set with which to work on it.
    pub arch: Arch,
}

/// A block in whichever precision its engine has.
pub enum AnyBlock<'a> {
    Single(&'a mut Block<f32>),
    Double(&'a mut Block<f64>),
}

/// A precision in which there are blocks.
pub trait Element: Real {
    fn erase(block: &mut Block<Self>) -> AnyBlock<'_>;
}

impl Element for f32 {
    fn erase(block: &mut Block<Self>) -> AnyBlock<'_> {
        AnyBlock::Single(block)
    }
}

impl Element for f64 {
    fn erase(block: &mut Block<Self>) -> AnyBlock<'_> {
        AnyBlock::Double(block)
    }
}

impl<T> Default for Block<T> {
    fn default() -> Self {
        Self { values: Buffer::default(), stride: 0, arch: level() }
    }
}

impl<T: Real> Block<T> {
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.stride..][..self.stride]
    }

    /// Takes the shape `len` × `len`, and returns the rows to be filled.
    pub(super) fn lines(&mut self, len: usize) -> Result<Vec<&mut [T]>> {
        self.stride = padded(len.max(1));
        self.values.grow_to(len * self.stride)?;
        let mut lines = Vec::from_iter(self.values.chunks_exact_mut(self.stride).take(len));
        lines.iter_mut().for_each(|line| line[len..].fill(T::default()));
        Ok(lines)
    }

    /// Puts the members in this `order`.
    pub fn reorder(&mut self, order: &[usize]) -> Result<()> {
        let (stride, old) =
            (self.stride, memory::copied(&self.values[..order.len() * self.stride])?);
        for (line, &row) in self.values.chunks_exact_mut(stride).zip(order) {
            line.iter_mut().zip(order).for_each(|(to, &column)| *to = old[row * stride + column]);
        }
        Ok(())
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
}
