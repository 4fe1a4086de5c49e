//! Sums and products of a kernel's leaves, a tile at a time.

use pulp::{Arch, Simd, WithSimd};

use crate::Result;
use crate::base::simd::Real;
use crate::engine::bound::RowError;

/// How the leaves' values combine.
#[derive(Clone)]
pub enum Algebra {
    Leaf(usize),
    Constant(f64),
    Sum(Vec<Algebra>),
    Product(Vec<Algebra>),
    /// A kernel, and the leaf of its inverse norms.
    Normalized(Box<[Algebra; 2]>),
}

impl Algebra {
    fn operands(&self) -> &[Self] {
        match self {
            Self::Leaf(_) | Self::Constant(_) => &[],
            Self::Sum(operands) | Self::Product(operands) => operands,
            Self::Normalized(operands) => &operands[..],
        }
    }

    /// The tiles that [`fill`](Self::fill) may hold at once.
    pub fn depth(&self) -> usize {
        1 + self.operands().iter().map(Self::depth).max().unwrap_or(0)
    }

    /// Computes a tile of `len` values at the bottom of `stack`.
    pub fn fill<T: Real>(
        &self,
        arch: Arch,
        stack: &mut [T],
        len: usize,
        leaf: &mut dyn FnMut(usize, &mut [T]) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Leaf(index) => leaf(*index, &mut stack[..len])?,
            Self::Constant(value) => stack[..len].fill(T::of(*value)),
            _ => {
                let mut operands = self.operands().iter();
                operands.next().map_or(Ok(()), |first| first.fill(arch, stack, len, leaf))?;
                let ((result, above), is_sum) =
                    (stack.split_at_mut(len), matches!(self, Self::Sum(_)));
                for operand in operands {
                    if let Self::Constant(value) = operand {
                        let values = std::iter::repeat_n(T::of(*value), len);
                        arch.dispatch(Combine { result, is_sum, values });
                    } else {
                        operand.fill(arch, above, len, leaf)?;
                        arch.dispatch(Combine { result, is_sum, values: above.iter().copied() });
                    }
                }
            }
        }
        Ok(())
    }

    /// `k(x, x)`, given each leaf's.
    pub fn diagonal(&self, leaf: &mut dyn FnMut(usize) -> Result<f64>) -> Result<f64> {
        match self {
            Self::Leaf(index) => leaf(*index),
            Self::Constant(value) => Ok(*value),
            Self::Sum(terms) => terms.iter().map(|term| term.diagonal(leaf)).sum(),
            Self::Product(factors) => factors.iter().map(|factor| factor.diagonal(leaf)).product(),
            Self::Normalized(operands) => Ok(f64::from(operands[0].diagonal(leaf)? > 0.0)),
        }
    }

    /// A row's error, given that in each leaf, where one operation errs by `roundoff`.
    pub fn error(&self, roundoff: f64, leaf: &dyn Fn(usize) -> RowError) -> RowError {
        let errors = self.operands().iter().map(|operand| operand.error(roundoff, leaf));
        let product = |a: RowError, b: RowError| RowError {
            magnitude: a.magnitude * b.magnitude,
            relative: a.relative + b.relative + roundoff,
        };
        let combined = match self {
            Self::Leaf(index) => return leaf(*index),
            Self::Constant(value) => {
                return RowError { magnitude: value.abs().sqrt(), relative: roundoff };
            }
            // By Cauchy–Schwarz, the terms' envelopes sum to at most this one.
            Self::Sum(_) => errors.reduce(|a, b| RowError {
                magnitude: a.magnitude.hypot(b.magnitude),
                relative: a.share().max(b.share()) + roundoff,
            }),
            Self::Product(_) => errors.reduce(product),
            // The norm errs too, and by more if terms cancel in it.
            Self::Normalized(_) => errors.reduce(product).map(|error| RowError {
                relative: error.relative * (1.0 + error.magnitude * error.magnitude),
                ..error
            }),
        };
        combined.unwrap_or_default()
    }
}

/// Adds `values` to a tile, or multiplies it by them, in loops that compile to vector code.
struct Combine<'a, T, I> {
    result: &'a mut [T],
    is_sum: bool,
    values: I,
}

impl<T: Real, I: Iterator<Item = T>> WithSimd for Combine<'_, T, I> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (result, value) in self.result.iter_mut().zip(self.values) {
            *result = if self.is_sum { *result + value } else { *result * value };
        }
    }
}
