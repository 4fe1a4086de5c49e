//! The SIMD loop that multiplies a tile of kernel values by the support vectors' coefficients.
//!
//! Each row's sum is taken in the same order however many rows the tile has, so a row scores the same
//! alone as in any batch.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use crate::base::simd::{Real, Vector};

/// Several outputs are padded to a multiple of this, the most lanes in a vector.
pub const OUTPUT_PADDING: usize = 16;

/// Adds `tile[.., columns] · coefficients` to `totals`.
pub struct Reduce<'a, T> {
    pub tile: &'a [T],
    pub stride: usize,
    pub columns: Range<usize>,
    /// From the first of `columns` on, `outputs` numbers for each, padded unless there is only one.
    pub coefficients: &'a [T],
    pub outputs: usize,
    /// The tile's row `r` has its totals at `r * totals_stride`.
    pub totals: &'a mut [f64],
    pub totals_stride: usize,
}

impl<T: Real> WithSimd for Reduce<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (rows, lanes) = (self.tile.len() / self.stride, Vector::<S, T>::LANES);
        if self.outputs == 1 {
            // There is one segment, so the columns are the whole padded row, and go across the lanes.
            for (row, values) in self.tile.chunks_exact(self.stride).enumerate() {
                let mut sums = [Vector::constant(simd, 0.0); 2];
                for (values, coefficients) in
                    values.chunks_exact(2 * lanes).zip(self.coefficients.chunks_exact(2 * lanes))
                {
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = Vector::<S, T>::load(simd, &values[v * lanes..])
                            .mul_add(Vector::load(simd, &coefficients[v * lanes..]), *sum);
                    }
                }
                self.totals[row * self.totals_stride] += (sums[0] + sums[1]).sum().into();
            }
            return;
        }
        for output in (0..self.outputs).step_by(lanes) {
            for group in 0..rows / 8 {
                self.rows::<S, 8>(simd, group * 8, output);
            }
            for row in rows / 8 * 8..rows {
                self.rows::<S, 1>(simd, row, output);
            }
        }
    }
}

impl<T: Real> Reduce<'_, T> {
    /// `R` rows from `first`, with outputs from `output` across the lanes.
    #[inline(always)]
    fn rows<S: Simd, const R: usize>(&mut self, simd: S, first: usize, output: usize) {
        let (len, width) = (self.columns.len(), self.outputs.next_multiple_of(OUTPUT_PADDING));
        let mut lines = [&self.tile[..len]; R];
        for (r, line) in lines.iter_mut().enumerate() {
            *line = &self.tile[(first + r) * self.stride + self.columns.start..][..len];
        }
        let mut sums = [Vector::constant(simd, 0.0); R];
        for (column, coefficients) in (0..len).zip(self.coefficients.chunks_exact(width)) {
            let coefficients = Vector::load(simd, &coefficients[output..]);
            for (sum, line) in sums.iter_mut().zip(&lines) {
                *sum = Vector::splat(simd, line[column]).mul_add(coefficients, *sum);
            }
        }
        for (r, sum) in sums.iter().enumerate() {
            sum.add_to(&mut self.totals[(first + r) * self.totals_stride..][output..self.outputs]);
        }
    }
}
