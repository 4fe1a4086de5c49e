//! The SIMD loops that fill a tile of kernel values.
//!
//! A tile's columns come from a panel that is packed once, in strips a few vectors wide, so that
//! one load gives the same coordinate of many rows. Its rows are broadcast a number at a time. The
//! gain and the offsets are applied in registers, and the activation while the tile is in L1.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use crate::base::simd::{Real, Vector};
use crate::engine::float::space::Lines;

/// Long sums are taken in parts. That keeps a part of a strip in L1, and rounds several times less.
pub const SLOTS_AT_ONCE: usize = 96;

/// What is summed over the coordinates of two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    Product,
    SquaredDifference,
    AbsoluteDifference,
    /// `|a| + |b| − |a − b|`, which like a product is 0 wherever either row is.
    Overlap,
    /// `ab / (a + b)`. This and the next two are for values of 0 or more.
    Harmonic,
    Least,
    /// `(a − b)² / (a + b)`
    ChiSquared,
    /// `2^−(a − b)² − 1`, which is 0 where both rows are.
    Gaussian,
}

impl Pairing {
    /// Whether a coordinate counts even where one of the rows is 0.
    pub fn is_difference(self) -> bool {
        !matches!(self, Self::Product | Self::Overlap | Self::Harmonic | Self::Least)
    }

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
            // The least number makes 0/0 come to 0.
            Self::Harmonic => a.mul_add(b / (a + a.like(T::MIN_POSITIVE) + b), sum),
            Self::Least => sum + a.min(b),
            Self::ChiSquared => (a - b).mul_add((a - b) / (a + a.like(T::MIN_POSITIVE) + b), sum),
            Self::Gaussian => sum + (((a - b) * (b - a)).power_of_two() - a.like(1.0)),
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
pub enum Activation {
    Identity,
    Power(u32),
    Tanh,
    /// 2^t, for t ≤ 0.
    Exp2,
    /// 2^−√t for t ≥ 0, times Matérn's polynomial of this order in `√t · ln 2`.
    Exp2OfRoot(u8),
}

impl Activation {
    /// Applies the function to each of `values`, which are padded.
    #[inline(always)]
    pub fn apply<S: Simd, T: Real>(self, simd: S, values: &mut [T]) {
        // As many vectors as there are registers for go in step, to hide the latency of each.
        let whole = if S::REGISTER_COUNT >= 32 {
            values.len() - values.len() % (8 * Vector::<S, T>::LANES)
        } else {
            0
        };
        let (whole, rest) = values.split_at_mut(whole);
        self.apply_in_step::<S, T, 8>(simd, whole);
        self.apply_in_step::<S, T, 4>(simd, rest);
    }

    #[inline(always)]
    fn apply_in_step<S: Simd, T: Real, const N: usize>(self, simd: S, values: &mut [T]) {
        let (zero, one) = (Vector::<S, T>::constant(simd, 0.0), Vector::constant(simd, 1.0));
        let lanes = Vector::<S, T>::LANES;
        // Each arm is a loop of its own, in which `$ts` are the vectors of one step.
        macro_rules! each_step {
            ($ts:ident => $body:expr) => {
                for values in values.chunks_exact_mut(N * lanes) {
                    let mut $ts = [zero; N];
                    for (v, t) in $ts.iter_mut().enumerate() {
                        *t = Vector::load(simd, &values[v * lanes..]);
                    }
                    $body;
                    for (v, t) in $ts.iter().enumerate() {
                        t.store(&mut values[v * lanes..]);
                    }
                }
            };
        }
        match self {
            Self::Identity => {}
            Self::Exp2 => each_step!(ts => Vector::exp2(simd, &mut ts)),
            Self::Exp2OfRoot(order) => each_step!(ts => {
                let (first, second) = (f64::from(order > 0) * LN_2, f64::from(order > 1) / 3.0);
                let mut factors = ts;
                for (t, factor) in ts.iter_mut().zip(&mut factors) {
                    // An expanded distance may round to below 0. Past the bias the value is 0.
                    let root = zero.max(*t).sqrt().min(zero.like(T::BIAS));
                    let r = root * zero.like(first);
                    (*t, *factor) = (zero - root, r.mul_add(zero.like(second), one).mul_add(r, one));
                }
                Vector::exp2(simd, &mut ts);
                for (t, factor) in ts.iter_mut().zip(factors) {
                    *t = *t * factor;
                }
            }),
            Self::Power(degree) => each_step!(ts => {
                let bases = std::mem::replace(&mut ts, [one; N]);
                for bit in (0..u32::BITS - degree.leading_zeros()).rev() {
                    for (power, base) in ts.iter_mut().zip(bases) {
                        *power = *power * *power * if degree >> bit & 1 == 1 { base } else { one };
                    }
                }
            }),
            Self::Tanh => each_step!(ts => {
                let mut decays = ts;
                for decay in &mut decays {
                    *decay = decay.abs() * Vector::constant(simd, -2.0 * LOG2_E);
                }
                Vector::exp2(simd, &mut decays);
                // Near 0 the difference below cancels, and the series is better.
                let near = Vector::constant(simd, if T::EPSILON < 1e-10 { 1e-3 } else { 4e-2 });
                for (t, decay) in ts.iter_mut().zip(decays) {
                    let size = (one - decay) / (one + decay);
                    let series = (*t * *t * *t).mul_add(Vector::constant(simd, -1.0 / 3.0), *t);
                    *t = t.abs().if_greater(near, t.if_greater(zero, size, zero - size), series);
                }
            }),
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
    pub activation: Activation,
    pub out: &'a mut [T],
    pub stride: usize,
}

/// Where a tile's sums come from.
pub enum Operands<'a, T> {
    /// Dense rows against these strips, which hold `slots` coordinates of `columns` rows.
    Dense { strips: &'a [T], slots: usize, columns: usize, pairing: Pairing },
    /// The products of sparse rows with such strips.
    Sparse { strips: &'a [T], slots: usize, columns: usize },
    /// They are in the tile already.
    Given,
}

impl<T: Real> Tile<'_, T> {
    pub fn fill(self, arch: Arch, sums: Operands<'_, T>) {
        struct Fill<'a, 'b, T>(Tile<'a, T>, Operands<'b, T>);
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
    fn fill_with<S: Simd>(mut self, simd: S, sums: Operands<'_, T>) {
        match sums {
            Operands::Dense { strips, slots, columns, pairing } => {
                if const { strip_vectors::<S, T>(false) == 4 } {
                    self.dense::<S, 4>(simd, strips, slots, columns, pairing);
                } else {
                    self.dense::<S, 2>(simd, strips, slots, columns, pairing);
                }
            }
            Operands::Sparse { strips, slots, columns } => {
                if const { strip_vectors::<S, T>(true) == 4 } {
                    self.sparse::<S, 4>(simd, strips, slots, columns);
                } else {
                    self.sparse::<S, 8>(simd, strips, slots, columns);
                }
            }
            Operands::Given => {
                for row in self.rows.clone() {
                    for column in (0..self.stride).step_by(Vector::<S, T>::LANES) {
                        let sum = Vector::load(
                            simd,
                            &self.out[(row - self.rows.start) * self.stride + column..],
                        );
                        self.finish(simd, row, column, [sum], true);
                    }
                }
            }
        }
        self.activation.apply(simd, &mut self.out[..self.rows.len() * self.stride]);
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
        // Each arm gets its own copy of the loops, with the pairing a constant.
        match pairing {
            Pairing::Product => {
                self.paired::<S, 6, V>(simd, strips, slots, columns, Pairing::Product)
            }
            Pairing::SquaredDifference => {
                self.paired::<S, 3, V>(simd, strips, slots, columns, Pairing::SquaredDifference)
            }
            Pairing::AbsoluteDifference => {
                self.paired::<S, 3, V>(simd, strips, slots, columns, Pairing::AbsoluteDifference)
            }
            Pairing::Harmonic => {
                self.paired::<S, 2, V>(simd, strips, slots, columns, Pairing::Harmonic)
            }
            Pairing::Least => self.paired::<S, 4, V>(simd, strips, slots, columns, Pairing::Least),
            Pairing::Gaussian => {
                self.paired::<S, 2, V>(simd, strips, slots, columns, Pairing::Gaussian)
            }
            Pairing::Overlap | Pairing::ChiSquared => unreachable!("only sparse rows need these"),
        }
    }

    /// Goes through the tile `R` rows by `V` vectors at a time.
    #[inline(always)]
    fn paired<S: Simd, const R: usize, const V: usize>(
        &mut self,
        simd: S,
        strips: &[T],
        slots: usize,
        columns: usize,
        pairing: Pairing,
    ) {
        let (width, whole) = (V * Vector::<S, T>::LANES, self.rows.end - self.rows.len() % R);
        for column in (0..columns).step_by(width) {
            for first in (0..slots).step_by(SLOTS_AT_ONCE) {
                let strip = &strips[column * slots + first * width..]
                    [..SLOTS_AT_ONCE.min(slots - first) * width];
                let mut row = self.rows.start;
                while row < whole {
                    let sums = register_tile::<S, T, R, V>(
                        simd,
                        &self.lines.values[row * slots + first..],
                        slots,
                        strip,
                        pairing,
                    );
                    // Written out, because a loop that is not unrolled would send the sums through memory.
                    macro_rules! finish {
                        ($($r:literal)+) => {$(
                            if let Some(&sums) = sums.get($r) {
                                self.finish(simd, row + $r, column, sums, first == 0);
                            }
                        )+};
                    }
                    finish!(0 1 2 3 4 5);
                    row += R;
                }
                for row in whole..self.rows.end {
                    let [sums] = register_tile::<S, T, 1, V>(
                        simd,
                        &self.lines.values[row * slots + first..],
                        slots,
                        strip,
                        pairing,
                    );
                    self.finish(simd, row, column, sums, first == 0);
                }
            }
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
            // Rows hop about in the strip, which no prefetcher follows. If they will touch most of it,
            // it is quicker to read it in order first.
            if self.rows.start == 0 && self.lines.values.len() >= 2 * slots {
                let lines = bytemuck::must_cast_slice::<T, u8>(strip).iter().step_by(64);
                std::hint::black_box(lines.fold(0, |all, byte| all | byte));
            }
            for row in self.rows.clone() {
                let mut sums = [Vector::constant(simd, 0.0); V];
                for (&slot, &value) in self.lines.slots(row).iter().zip(self.lines.values(row)) {
                    let packed = &strip[slot as usize * V * lanes..(slot as usize + 1) * V * lanes];
                    let value = Vector::splat(simd, value);
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = value.mul_add(Vector::load(simd, &packed[v * lanes..]), *sum);
                    }
                }
                self.finish(simd, row, column, sums, true);
            }
        }
    }

    /// Scales a row's sums, from `column` on, and adds them to the offsets if they are its `first`, or
    /// else to what is there.
    #[inline(always)]
    fn finish<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
        sums: [Vector<S, T>; V],
        first: bool,
    ) {
        let (lanes, gain) = (Vector::<S, T>::LANES, Vector::splat(simd, self.gain));
        let out = &mut self.out[(row - self.rows.start) * self.stride + column..][..V * lanes];
        if first {
            let (own, offsets) = (
                Vector::splat(simd, self.lines.offsets[row]),
                &self.column_offsets[column..][..V * lanes],
            );
            for (v, sum) in sums.iter().enumerate() {
                sum.mul_add(gain, own + Vector::load(simd, &offsets[v * lanes..]))
                    .store(&mut out[v * lanes..]);
            }
        } else {
            for (v, sum) in sums.iter().enumerate() {
                sum.mul_add(gain, Vector::load(simd, &out[v * lanes..]))
                    .store(&mut out[v * lanes..]);
            }
        }
    }
}

/// The sums of `R` dense rows, `stride` apart, against one strip.
#[inline(always)]
fn register_tile<S: Simd, T: Real, const R: usize, const V: usize>(
    simd: S,
    rows: &[T],
    stride: usize,
    strip: &[T],
    pairing: Pairing,
) -> [[Vector<S, T>; V]; R] {
    let lanes = Vector::<S, T>::LANES;
    let slots = strip.len() / (V * lanes);
    let mut lines = [&rows[..slots]; R];
    for (r, line) in lines.iter_mut().enumerate() {
        *line = &rows[r * stride..][..slots];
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
