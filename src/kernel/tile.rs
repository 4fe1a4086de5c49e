//! The SIMD loops that fill a tile of kernel values.
//!
//! A tile's columns come from a panel that is packed once, in strips a few vectors wide, so that
//! one load gives the same coordinate of many rows. Its rows are broadcast a number at a time. The
//! sums stay in registers until the offsets, the gain and the exponential have been applied.
//!
//! A value depends only on its two rows, never on its place in a tile. That is what makes results
//! independent of threads, batches and the cache.

use std::f64::consts::LOG2_E;
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use crate::base::simd::{Real, Vector};
use crate::kernel::space::Lines;

/// What is summed over the coordinates of two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    Product,
    SquaredDifference,
    AbsoluteDifference,
    /// `|a| + |b| − |a − b|`, which like a product is 0 wherever either row is.
    Overlap,
}

impl Pairing {
    #[inline(always)]
    pub fn add<S: Simd, T: Real>(
        self,
        a: Vector<S, T>,
        b: Vector<S, T>,
        sum: Vector<S, T>,
    ) -> Vector<S, T> {
        match self {
            Self::Product => a.mul_add(b, sum),
            Self::SquaredDifference => (a - b).mul_add(a - b, sum),
            Self::AbsoluteDifference => sum + (a - b).abs(),
            Self::Overlap => sum + (a.abs() + b.abs() - (a - b).abs()),
        }
    }

    /// [`add`](Self::add) for single numbers.
    #[inline(always)]
    pub fn add_one<T: Real>(self, a: T, b: T, sum: T) -> T {
        match self {
            // Without a fused instruction, `mul_add` would be a call.
            Self::Product => sum + a * b,
            _ => {
                let [a, b, sum] = [a, b, sum].map(|value| Vector::splat(pulp::Scalar, value));
                self.add(a, b, sum).sum()
            }
        }
    }
}

/// The function from `gain · sum + offsets` to the kernel's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Identity,
    Power(u32),
    Tanh,
    /// 2^t, for t ≤ 0.
    Exp2,
    /// 2^−√t, for t ≥ 0.
    Exp2OfRoot,
}

impl Link {
    #[inline(always)]
    pub fn apply<S: Simd, T: Real>(self, simd: S, t: Vector<S, T>) -> Vector<S, T> {
        let (zero, one) = (Vector::constant(simd, 0.0), Vector::constant(simd, 1.0));
        match self {
            Self::Identity => t,
            Self::Exp2 => t.min(zero).exp2(),
            Self::Exp2OfRoot => (zero - t.sqrt()).exp2(),
            Self::Power(degree) => {
                let mut power = one;
                for bit in (0..u32::BITS - degree.leading_zeros()).rev() {
                    power = if degree >> bit & 1 == 1 { power * power * t } else { power * power };
                }
                power
            }
            Self::Tanh => {
                let decay = (t.abs() * Vector::constant(simd, -2.0 * LOG2_E)).exp2();
                let size = (one - decay) / (one + decay);
                // Near 0 that difference cancels, and the series is better.
                let series = (t * t * t).mul_add(Vector::constant(simd, -1.0 / 3.0), t);
                let near = Vector::constant(simd, if T::EPSILON < 1e-10 { 1e-3 } else { 4e-2 });
                t.abs().if_greater(near, t.if_greater(zero, size, zero - size), series)
            }
        }
    }
}

/// The width of a panel's strips, which depends on the registers that there are.
pub fn strip_width<T: Real>(arch: Arch, sparse_rows: bool) -> usize {
    struct Width<T>(bool, std::marker::PhantomData<T>);
    impl<T: Real> WithSimd for Width<T> {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            Vector::<S, T>::LANES * strip_vectors::<S, T>(self.0)
        }
    }
    arch.dispatch(Width::<T>(sparse_rows, std::marker::PhantomData))
}

/// Dense rows go six at a time, and leave a few registers for operands. A sparse row goes alone,
/// so it needs more sums in flight to hide their latency.
const fn strip_vectors<S: Simd, T: Real>(sparse_rows: bool) -> usize {
    match sparse_rows {
        false if S::REGISTER_COUNT >= 32 => 4,
        false => 2,
        true if Vector::<S, T>::LANES >= 16 => 4,
        true => 8,
    }
}

/// A tile to be filled, and how its sums become kernel values.
pub struct Tile<'a, T> {
    pub lines: &'a Lines<T>,
    pub rows: Range<usize>,
    /// The offsets of the tile's columns, padded to `stride`.
    pub column_offsets: &'a [T],
    pub gain: T,
    pub link: Link,
    pub out: &'a mut [T],
    pub stride: usize,
}

/// Where a tile's sums come from.
pub enum Sums<'a, T> {
    /// Dense rows against these strips, which hold `slots` coordinates of `columns` rows.
    Dense { strips: &'a [T], slots: usize, columns: usize, pairing: Pairing },
    /// The products of sparse rows with such strips.
    Sparse { strips: &'a [T], slots: usize, columns: usize },
    /// They are in the tile already.
    Given,
}

impl<T: Real> Tile<'_, T> {
    pub fn fill(self, arch: Arch, sums: Sums<'_, T>) {
        struct Fill<'a, 'b, T>(Tile<'a, T>, Sums<'b, T>);
        impl<T: Real> WithSimd for Fill<'_, '_, T> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                self.0.fill_with(simd, self.1);
            }
        }
        arch.dispatch(Fill(self, sums));
    }

    #[inline(always)]
    fn fill_with<S: Simd>(mut self, simd: S, sums: Sums<'_, T>) {
        match sums {
            Sums::Dense { strips, slots, columns, pairing } => {
                if const { strip_vectors::<S, T>(false) == 4 } {
                    self.dense::<S, 4>(simd, strips, slots, columns, pairing);
                } else {
                    self.dense::<S, 2>(simd, strips, slots, columns, pairing);
                }
            }
            Sums::Sparse { strips, slots, columns } => {
                if const { strip_vectors::<S, T>(true) == 4 } {
                    self.sparse::<S, 4>(simd, strips, slots, columns);
                } else {
                    self.sparse::<S, 8>(simd, strips, slots, columns);
                }
            }
            Sums::Given => {
                for row in self.rows.clone() {
                    for column in (0..self.stride).step_by(Vector::<S, T>::LANES) {
                        let sum = Vector::load(
                            simd,
                            &self.out[(row - self.rows.start) * self.stride + column..],
                        );
                        self.finish(simd, row, column, [sum]);
                    }
                }
            }
        }
        // Only the commonest link is worth unrolling into every loop above.
        if !matches!(self.link, Link::Identity | Link::Exp2) {
            for lanes in
                self.out[..self.rows.len() * self.stride].chunks_exact_mut(Vector::<S, T>::LANES)
            {
                self.link.apply(simd, Vector::load(simd, lanes)).store(lanes);
            }
        }
    }

    #[inline(always)]
    fn dense<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        strips: &[T],
        slots: usize,
        columns: usize,
        pairing: Pairing,
    ) {
        let width = V * Vector::<S, T>::LANES;
        for column in (0..columns).step_by(width) {
            let strip = &strips[column * slots..][..width * slots];
            let mut row = self.rows.start;
            while row + 6 <= self.rows.end {
                self.dense_rows::<S, 6, V>(simd, row, column, strip, pairing);
                row += 6;
            }
            for row in row..self.rows.end {
                self.dense_rows::<S, 1, V>(simd, row, column, strip, pairing);
            }
        }
    }

    #[inline(always)]
    fn dense_rows<S: Simd, const R: usize, const V: usize>(
        &mut self,
        simd: S,
        first: usize,
        column: usize,
        strip: &[T],
        pairing: Pairing,
    ) {
        let slots = strip.len() / (V * Vector::<S, T>::LANES);
        let rows = &self.lines.values[first * slots..][..R * slots];
        // Each arm gets its own copy of the loop, with the pairing a constant.
        let sums = match pairing {
            Pairing::Product => register_tile::<S, T, R, V>(simd, rows, strip, Pairing::Product),
            Pairing::SquaredDifference => {
                register_tile::<S, T, R, V>(simd, rows, strip, Pairing::SquaredDifference)
            }
            _ => register_tile::<S, T, R, V>(simd, rows, strip, Pairing::AbsoluteDifference),
        };
        for (row, sums) in sums.iter().enumerate() {
            self.finish(simd, first + row, column, *sums);
        }
    }

    #[inline(always)]
    fn sparse<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        strips: &[T],
        slots: usize,
        columns: usize,
    ) {
        let lanes = Vector::<S, T>::LANES;
        for column in (0..columns).step_by(V * lanes) {
            let strip = &strips[column * slots..][..V * lanes * slots];
            for row in self.rows.clone() {
                let mut sums = [Vector::constant(simd, 0.0); V];
                for (&slot, &value) in self.lines.slots(row).iter().zip(self.lines.values(row)) {
                    let packed = &strip[slot as usize * V * lanes..(slot as usize + 1) * V * lanes];
                    let value = Vector::splat(simd, value);
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = value.mul_add(Vector::load(simd, &packed[v * lanes..]), *sum);
                    }
                }
                self.finish(simd, row, column, sums);
            }
        }
    }

    /// Turns a row's sums, from `column` on, into the kernel's argument or value, and stores them.
    #[inline(always)]
    fn finish<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
        mut sums: [Vector<S, T>; V],
    ) {
        let lanes = Vector::<S, T>::LANES;
        let (gain, own) =
            (Vector::splat(simd, self.gain), Vector::splat(simd, self.lines.offsets[row]));
        let offsets = &self.column_offsets[column..][..V * lanes];
        let out = &mut self.out[(row - self.rows.start) * self.stride + column..][..V * lanes];
        for (v, sum) in sums.iter_mut().enumerate() {
            *sum = sum.mul_add(gain, own + Vector::load(simd, &offsets[v * lanes..]));
        }
        if self.link == Link::Exp2 {
            for sum in &mut sums {
                *sum = Link::Exp2.apply(simd, *sum);
            }
        }
        for (v, sum) in sums.iter().enumerate() {
            sum.store(&mut out[v * lanes..]);
        }
    }
}

/// The sums of `R` consecutive dense rows against one strip.
#[inline(always)]
fn register_tile<S: Simd, T: Real, const R: usize, const V: usize>(
    simd: S,
    rows: &[T],
    strip: &[T],
    pairing: Pairing,
) -> [[Vector<S, T>; V]; R] {
    let lanes = Vector::<S, T>::LANES;
    let slots = strip.len() / (V * lanes);
    let mut lines = [&rows[..slots]; R];
    for (r, line) in lines.iter_mut().enumerate() {
        *line = &rows[r * slots..][..slots];
    }
    let mut sums = [[Vector::constant(simd, 0.0); V]; R];
    for (slot, packed) in (0..slots).zip(strip.chunks_exact(V * lanes)) {
        let mut columns = sums[0];
        for (v, column) in columns.iter_mut().enumerate() {
            *column = Vector::load(simd, &packed[v * lanes..]);
        }
        for (sums, line) in sums.iter_mut().zip(&lines) {
            let value = Vector::splat(simd, line[slot]);
            for (sum, &column) in sums.iter_mut().zip(&columns) {
                *sum = pairing.add(value, column, *sum);
            }
        }
    }
    sums
}
