//! The SIMD loop that sums each row of a tile, times its columns' coefficients.
//!
//! Each row's sum is taken in the same order however many rows the tile has, so a row scores the same
//! alone as in any batch.

use std::ops::Range;

use ndarray::ArrayView2;
use pulp::{Arch, Simd, WithSimd};

use crate::Result;
use crate::base::memory::Buffer;
use crate::base::ranges::pieces;
use crate::base::simd::{Real, Vector, padded};

/// Several outputs are padded to a multiple of this, the most lanes in a vector.
const OUTPUT_PADDING: usize = 16;

/// The most terms that are summed in a tile's own precision.
const RUN: usize = 128;

/// Coefficients, and after them one more output for the weights of an error bound.
pub struct PackedCoefficients<T> {
    /// One output's coefficients and then its weights, each padded; or else each row's outputs, padded.
    values: Buffer<T>,
    /// With that of the weights.
    pub outputs: usize,
}

impl<T: Real> PackedCoefficients<T> {
    pub fn new(amounts: ArrayView2<'_, f64>, weights: &[f64]) -> Result<Self> {
        let (rows, outputs) = (padded(amounts.nrows()), amounts.ncols() + 1);
        let width = if outputs == 2 { 2 } else { outputs.next_multiple_of(OUTPUT_PADDING) };
        let [row_step, output_step] = if outputs == 2 { [1, rows] } else { [width, 1] };
        let mut values = Buffer::zeroed(rows * width)?;
        for (row, amounts) in amounts.outer_iter().enumerate() {
            for (output, &value) in amounts.iter().chain(weights.get(row)).enumerate() {
                values[row * row_step + output * output_step] = T::of(value);
            }
        }
        Ok(Self { values, outputs })
    }

    /// The longest chain of additions in a tile's own precision, for so many coefficients to a row.
    pub fn depth(outputs: usize, arch: Arch) -> usize {
        struct Lanes<T>(std::marker::PhantomData<T>);
        impl<T: Real> WithSimd for Lanes<T> {
            type Output = usize;

            fn with_simd<S: Simd>(self, _: S) -> usize {
                Vector::<S, T>::LANES
            }
        }
        // A vector's lanes are summed by halves.
        let lanes = arch.dispatch(Lanes::<T>(std::marker::PhantomData));
        if outputs == 1 { RUN / (2 * lanes) + 2 + lanes.ilog2() as usize } else { RUN }
    }
}

/// Adds `tile[.., columns] · coefficients` to `totals`. The weights meet the values' absolute values
/// if there is only one other output, and else the values.
pub struct Reduce<'a, T> {
    pub tile: &'a [T],
    pub stride: usize,
    pub columns: Range<usize>,
    pub coefficients: &'a PackedCoefficients<T>,
    /// The row of those that goes with the first of `columns`.
    pub first: usize,
    /// The tile's row `r` has its totals at `r * totals_stride`.
    pub totals: &'a mut [f64],
    pub totals_stride: usize,
}

impl<T: Real> WithSimd for Reduce<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (rows, outputs) = (self.tile.len() / self.stride, self.coefficients.outputs);
        if outputs == 2 {
            return self.across_columns(simd);
        }
        for columns in pieces(self.columns.clone(), RUN) {
            for output in (0..outputs).step_by(Vector::<S, T>::LANES) {
                for group in 0..rows / 8 {
                    self.across_outputs::<S, 8>(simd, group * 8, columns.clone(), output);
                }
                for row in rows / 8 * 8..rows {
                    self.across_outputs::<S, 1>(simd, row, columns.clone(), output);
                }
            }
        }
    }
}

impl<T: Real> Reduce<'_, T> {
    /// With one output there is one segment, so the columns are the whole padded row.
    #[inline(always)]
    fn across_columns<S: Simd>(self, simd: S) {
        let (lanes, all) = (Vector::<S, T>::LANES, &self.coefficients.values);
        let (amounts, weights) = all.split_at(all.len() / 2);
        for (row, values) in self.tile.chunks_exact(self.stride).enumerate() {
            let factors = amounts[self.first..].chunks(RUN).zip(weights[self.first..].chunks(RUN));
            for (values, (amounts, weights)) in values.chunks(RUN).zip(factors) {
                let [mut sums, mut masses] = [[Vector::constant(simd, 0.0); 2]; 2];
                let factors = amounts.chunks_exact(2 * lanes).zip(weights.chunks_exact(2 * lanes));
                for (values, (amounts, weights)) in values.chunks_exact(2 * lanes).zip(factors) {
                    for v in 0..2 {
                        let value = Vector::<S, T>::load(simd, &values[v * lanes..]);
                        sums[v] = value.mul_add(Vector::load(simd, &amounts[v * lanes..]), sums[v]);
                        masses[v] = value
                            .abs()
                            .mul_add(Vector::load(simd, &weights[v * lanes..]), masses[v]);
                    }
                }
                let totals = &mut self.totals[row * self.totals_stride..][..2];
                totals[0] += (sums[0] + sums[1]).sum().into();
                totals[1] += (masses[0] + masses[1]).sum().into();
            }
        }
    }

    /// `R` rows from `top`, with outputs from `output` across the lanes.
    #[inline(always)]
    fn across_outputs<S: Simd, const R: usize>(
        &mut self,
        simd: S,
        top: usize,
        columns: Range<usize>,
        output: usize,
    ) {
        let (len, outputs) = (columns.len(), self.coefficients.outputs);
        let width = outputs.next_multiple_of(OUTPUT_PADDING);
        let all =
            &self.coefficients.values[(self.first + columns.start - self.columns.start) * width..];
        let mut lines = [&self.tile[..len]; R];
        for (r, line) in lines.iter_mut().enumerate() {
            *line = &self.tile[(top + r) * self.stride + columns.start..][..len];
        }
        let mut sums = [Vector::constant(simd, 0.0); R];
        for (column, coefficients) in (0..len).zip(all.chunks_exact(width)) {
            let coefficients = Vector::load(simd, &coefficients[output..]);
            for (sum, line) in sums.iter_mut().zip(&lines) {
                *sum = Vector::splat(simd, line[column]).mul_add(coefficients, *sum);
            }
        }
        for (r, sum) in sums.iter().enumerate() {
            sum.add_to(&mut self.totals[(top + r) * self.totals_stride..][output..outputs]);
        }
    }
}
