//! The loops that multiply packed rows by strips of packed columns.

use bytemuck::Pod;
use pulp::{Simd, WithSimd};

use crate::base::simd::PADDING;

/// Some rows to be multiplied by the columns in `strips`.
pub struct WordProducts<'a, F> {
    /// A row's words.
    pub row: F,
    pub rows: usize,
    pub strips: &'a [i32],
    /// Rows × columns.
    pub out: &'a mut [i32],
}

/// The products of bits, in plain loops that compile to vector code.
impl<'a, F: Fn(usize) -> &'a [i32]> WithSimd for WordProducts<'a, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (row, out) in self.out.chunks_exact_mut(self.out.len() / self.rows).enumerate() {
            let words = (self.row)(row);
            let strips = self.strips.as_chunks::<PADDING>().0.chunks_exact(words.len());
            for (strip, sums) in strips.zip(out.as_chunks_mut::<PADDING>().0) {
                *sums = [0; PADDING];
                for (packed, word) in strip.iter().zip(words) {
                    for (sum, other) in sums.iter_mut().zip(packed) {
                        *sum += (word & other).count_ones() as i32;
                    }
                }
            }
        }
    }
}

/// Goes `R` rows by `V` vectors at a time. Each of a strip's words `unfold`s into `F`. `add` takes a sum, a
/// row's word and the columns' words, and `total` makes a sum's lanes whole numbers.
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), expect(dead_code))]
#[inline(always)]
pub fn multiply<'a, W: Pod, const R: usize, const V: usize, const F: usize>(
    products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>,
    unfold: impl Fn(W, usize) -> W,
    add: impl Fn(W, i32, W) -> W,
    total: impl Fn(W) -> W,
) {
    match products.rows {
        1 => by_rows::<W, 1, V, F>(products, unfold, add, total),
        _ => by_rows::<W, R, V, F>(products, unfold, add, total),
    }
}

#[inline(always)]
fn by_rows<'a, W: Pod, const R: usize, const V: usize, const F: usize>(
    WordProducts { row, rows, strips, out }: WordProducts<'a, impl Fn(usize) -> &'a [i32]>,
    unfold: impl Fn(W, usize) -> W,
    add: impl Fn(W, i32, W) -> W,
    total: impl Fn(W) -> W,
) {
    let (words, stride, width) = (row(0).len() / F, out.len() / rows, V * size_of::<W>() / 4);
    let strips = bytemuck::cast_slice::<i32, W>(strips).as_chunks::<V>().0;
    for (column, strip) in (0..).step_by(width).zip(strips.chunks_exact(words)) {
        for first in (0..rows).step_by(R) {
            // The last row stands in for any that are missing.
            let mut lines = [&row(first).as_chunks::<F>().0[..words]; R];
            for (r, line) in lines.iter_mut().enumerate() {
                *line = &row((first + r).min(rows - 1)).as_chunks::<F>().0[..words];
            }
            let mut sums = [[W::zeroed(); V]; R];
            for (word, others) in (0..words).zip(strip) {
                for part in 0..F {
                    let others = others.map(|others| unfold(others, part));
                    for (sums, line) in sums.iter_mut().zip(&lines) {
                        for (sum, others) in sums.iter_mut().zip(others) {
                            *sum = add(*sum, line[word][part], others);
                        }
                    }
                }
            }
            for (r, sums) in sums.into_iter().enumerate() {
                let start = (first + r).min(rows - 1) * stride + column;
                out[start..][..width].copy_from_slice(bytemuck::cast_slice(&sums.map(&total)));
            }
        }
    }
}
