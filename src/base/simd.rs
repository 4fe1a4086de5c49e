//! Vectors of `f32` or `f64` on any instruction set that `pulp` dispatches to.
//!
//! Everything here must be inlined into a `pulp::WithSimd` body, which is what enables the
//! instructions. So must every function and closure that uses it.

use std::f64::consts::LN_2;
use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};
use std::sync::LazyLock;

use bytemuck::Pod;
use pulp::{Arch, Simd, WithSimd};

/// Every SIMD loop may assume that a row is padded to a multiple of this many numbers: four of the
/// widest vectors.
pub const PADDING: usize = 64;

/// `len`, rounded up to a multiple of [`PADDING`].
pub fn padded(len: usize) -> usize {
    len.next_multiple_of(PADDING)
}

/// A precision in which kernel values are computed. Use its vectors through [`Vector`].
pub trait Real:
    Pod
    + Default
    + Debug
    + PartialOrd
    + Send
    + Sync
    + Into<f64>
    + Add<Output = Self>
    + AddAssign
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The distance from 1 to the next number.
    const EPSILON: f64;
    /// The least number above 0 that has all its digits.
    const MIN_POSITIVE: f64;
    /// The bias of the exponent field.
    const BIAS: f64;
    /// The bits of the fraction field that lie in the 32-bit word holding the exponent.
    const TOP_FRACTION_BITS: u32;
    /// The coefficients of a polynomial for 2^x on [−½, ½], highest power first.
    const EXP2: &[f64];

    type Raw<S: Simd>: Pod;

    /// Rounds to this precision.
    fn of(value: f64) -> Self;
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Raw<S>;
    fn add<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn sub<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn mul<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn div<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn max<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn min<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn abs<S: Simd>(simd: S, a: Self::Raw<S>) -> Self::Raw<S>;
    fn sqrt<S: Simd>(simd: S, a: Self::Raw<S>) -> Self::Raw<S>;
    fn mul_add<S: Simd>(simd: S, operands: [Self::Raw<S>; 3]) -> Self::Raw<S>;
    fn if_greater<S: Simd>(simd: S, operands: [Self::Raw<S>; 4]) -> Self::Raw<S>;
    fn if_equal<S: Simd>(simd: S, operands: [Self::Raw<S>; 4]) -> Self::Raw<S>;
    fn sum<S: Simd>(simd: S, a: Self::Raw<S>) -> Self;
    fn largest<S: Simd>(simd: S, a: Self::Raw<S>) -> Self;
}

macro_rules! real {
    ($real:ident, $raw:ident, $bias:expr, $top_bits:expr, $exp2:expr;
     binary $($binary:ident = $pulp_binary:ident),+; unary $($unary:ident = $pulp_unary:ident),+;
     reduce $($reduce:ident = $pulp_reduce:ident),+;
     $splat:ident, $mul_add:ident, $greater:ident, $equal:ident, $select:ident) => {
        impl Real for $real {
            const EPSILON: f64 = $real::EPSILON as f64;
            const MIN_POSITIVE: f64 = $real::MIN_POSITIVE as f64;
            const BIAS: f64 = $bias;
            const TOP_FRACTION_BITS: u32 = $top_bits;
            const EXP2: &[f64] = &$exp2;

            type Raw<S: Simd> = S::$raw;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $real
            }
            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$raw {
                simd.$splat(value)
            }
            $(#[inline(always)]
            fn $binary<S: Simd>(simd: S, a: S::$raw, b: S::$raw) -> S::$raw {
                simd.$pulp_binary(a, b)
            })+
            $(#[inline(always)]
            fn $unary<S: Simd>(simd: S, a: S::$raw) -> S::$raw {
                simd.$pulp_unary(a)
            })+
            $(#[inline(always)]
            fn $reduce<S: Simd>(simd: S, a: S::$raw) -> Self {
                simd.$pulp_reduce(a)
            })+
            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, [a, b, c]: [S::$raw; 3]) -> S::$raw {
                simd.$mul_add(a, b, c)
            }
            #[inline(always)]
            fn if_greater<S: Simd>(simd: S, [a, b, then, otherwise]: [S::$raw; 4]) -> S::$raw {
                simd.$select(simd.$greater(a, b), then, otherwise)
            }
            #[inline(always)]
            fn if_equal<S: Simd>(simd: S, [a, b, then, otherwise]: [S::$raw; 4]) -> S::$raw {
                simd.$select(simd.$equal(a, b), then, otherwise)
            }
        }
    };
}

// Chebyshev interpolants of (2^x − 1)/x, so that 2^0 is exactly 1. Their own error is below the
// rounding error of each precision.
const EXP2_F32: [f64; 7] = [
    0.0001545316294512069,
    0.0013390863364671234,
    0.009618082557277852,
    0.05550357114219078,
    0.24022650760568126,
    0.6931471880262288,
    1.0,
];
const EXP2_F64: [f64; 12] = [
    4.4549605981865186e-10,
    7.072585949269223e-09,
    1.0178062445845774e-07,
    1.321544258792169e-06,
    1.525273382983612e-05,
    0.0001540353044173605,
    0.0013333558146416936,
    0.009618129107606888,
    0.0555041086648216,
    0.24022650695910097,
    LN_2,
    1.0,
];

real!(f32, f32s, 127.0, 23, EXP2_F32;
    binary add = add_f32s, sub = sub_f32s, mul = mul_f32s, div = div_f32s, max = max_f32s,
        min = min_f32s;
    unary abs = abs_f32s, sqrt = sqrt_f32s;
    reduce sum = reduce_sum_f32s, largest = reduce_max_f32s;
    splat_f32s, mul_add_e_f32s, greater_than_f32s, equal_f32s, select_f32s);
real!(f64, f64s, 1023.0, 20, EXP2_F64;
    binary add = add_f64s, sub = sub_f64s, mul = mul_f64s, div = div_f64s, max = max_f64s,
        min = min_f64s;
    unary abs = abs_f64s, sqrt = sqrt_f64s;
    reduce sum = reduce_sum_f64s, largest = reduce_max_f64s;
    splat_f64s, mul_add_e_f64s, greater_than_f64s, equal_f64s, select_f64s);

/// One register of numbers.
#[derive(Clone, Copy)]
pub struct Vector<S: Simd, T: Real>(S, T::Raw<S>);

impl<S: Simd, T: Real> Vector<S, T> {
    pub const LANES: usize = size_of::<T::Raw<S>>() / size_of::<T>();

    #[inline(always)]
    pub fn splat(simd: S, value: T) -> Self {
        Self(simd, T::splat(simd, value))
    }

    #[inline(always)]
    pub fn constant(simd: S, value: f64) -> Self {
        Self::splat(simd, T::of(value))
    }

    /// A constant for the same instruction set as this.
    #[inline(always)]
    pub fn like(self, value: f64) -> Self {
        Self::constant(self.0, value)
    }

    /// The first `LANES` numbers of `from`.
    #[inline(always)]
    pub fn load(simd: S, from: &[T]) -> Self {
        Self(simd, bytemuck::pod_read_unaligned(bytemuck::must_cast_slice(&from[..Self::LANES])))
    }

    /// Overwrites the first `LANES` numbers of `to`.
    #[inline(always)]
    pub fn store(self, to: &mut [T]) {
        to[..Self::LANES].copy_from_slice(self.lanes());
    }

    #[inline(always)]
    pub fn lanes(&self) -> &[T] {
        bytemuck::must_cast_slice(std::slice::from_ref(&self.1))
    }

    /// Adds the lanes to as many of `totals` as there are, in `f64`.
    #[inline(always)]
    pub fn add_to(self, totals: &mut [f64]) {
        #[inline(always)]
        fn add<T: Real>(totals: &mut [f64], lanes: &[T]) {
            for (total, &lane) in totals.iter_mut().zip(lanes) {
                *total += lane.into();
            }
        }
        // The first arm's length is a constant, which is what lets it compile to vector code.
        match totals.get_mut(..Self::LANES) {
            Some(whole) => add(whole, self.lanes()),
            None => add(totals, self.lanes()),
        }
    }

    /// `self * factor + addend`, fused where the instruction set can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.0, T::mul_add(self.0, [self.1, factor.1, addend.1]))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.0, T::max(self.0, self.1, other.1))
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self(self.0, T::min(self.0, self.1, other.1))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, T::abs(self.0, self.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, T::sqrt(self.0, self.1))
    }

    /// In each lane, `then` if `self > other`, and else `otherwise`.
    #[inline(always)]
    pub fn if_greater(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(self.0, T::if_greater(self.0, [self.1, other.1, then.1, otherwise.1]))
    }

    /// This in the lanes where `a` equals `b`, and 0 in the others.
    #[inline(always)]
    pub fn where_equal(self, a: Self, b: Self) -> Self {
        Self(self.0, T::if_equal(self.0, [a.1, b.1, self.1, self.like(0.0).1]))
    }

    #[inline(always)]
    pub fn sum(self) -> T {
        T::sum(self.0, self.1)
    }

    #[inline(always)]
    pub fn largest(self) -> T {
        T::largest(self.0, self.1)
    }

    /// As [`exp2`](Self::exp2), for one vector.
    #[inline(always)]
    pub fn power_of_two(self) -> Self {
        let mut alone = [self];
        Self::exp2(self.0, &mut alone);
        alone[0]
    }

    /// Replaces each x with 2^x, for lanes that are not far above 0. Results too small to be normal
    /// become 0.
    ///
    /// Each result is a long chain of operations, so the vectors go through them in step.
    #[inline(always)]
    pub fn exp2<const N: usize>(simd: S, xs: &mut [Self; N]) {
        // Adding this pushes the fraction out of a number, which rounds it.
        let rounder = Self::constant(simd, 1.5 / T::EPSILON);
        // Adding this to a whole number puts its biased exponent in the low bits of the top word,
        // with zeros below, so that shifting each word makes 2^whole.
        let biaser = Self::constant(simd, f64::from(1 << T::TOP_FRACTION_BITS) + T::BIAS);
        let mut scales = *xs;
        for (x, scale) in xs.iter_mut().zip(&mut scales) {
            let clamped = x.max(Self::constant(simd, -T::BIAS));
            let whole = (clamped + rounder) - rounder;
            (*x, *scale) = (clamped - whole, whole + biaser);
            for words in bytemuck::cast_slice_mut::<_, S::u32s>(std::slice::from_mut(&mut scale.1))
            {
                *words = simd.wrapping_dyn_shl_u32s(*words, simd.splat_u32s(T::TOP_FRACTION_BITS));
            }
        }
        let mut powers = [Self::constant(simd, T::EXP2[0]); N];
        for &coefficient in &T::EXP2[1..] {
            for (power, &fraction) in powers.iter_mut().zip(&*xs) {
                *power = power.mul_add(fraction, Self::constant(simd, coefficient));
            }
        }
        for ((x, power), scale) in xs.iter_mut().zip(powers).zip(scales) {
            *x = power * scale;
        }
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),+) => {$(
        impl<S: Simd, T: Real> $operator for Vector<S, T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, <T as Real>::$method(self.0, self.1, other.1))
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul, Div div);

/// Plain loops, to be compiled for each instruction set. `work` must be marked to be inlined.
pub fn inlined<R>(work: impl FnOnce() -> R) -> impl WithSimd<Output = R> {
    struct Inlined<F>(F);
    impl<R, F: FnOnce() -> R> WithSimd for Inlined<F> {
        type Output = R;

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) -> R {
            self.0()
        }
    }
    Inlined(work)
}

/// The environment variable that caps the instruction set.
pub const CAP: &str = "MERCER_MAX_ISA";

/// Refuses a [`CAP`] that names no instruction set.
pub fn check_cap() -> crate::Result<()> {
    capped().map(drop).map_err(|given| {
        crate::Error::InvalidOption(format!(
            "{CAP} is `{given}`, but must be scalar, avx2 or avx512"
        ))
    })
}

/// The widest instruction set that this processor has within the [`CAP`], which is read once.
fn capped() -> Result<Arch, &'static str> {
    static LEVEL: LazyLock<Result<Arch, String>> = LazyLock::new(|| {
        match &*std::env::var_os(CAP).unwrap_or_default().to_string_lossy().to_lowercase() {
            "scalar" => Ok(Arch::Scalar),
            #[cfg(target_arch = "x86_64")]
            "avx2" => Ok(pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3)),
            name if ["", "avx2", "avx512"].contains(&name) => Ok(Arch::new()),
            other => Err(other.to_owned()),
        }
    });
    LEVEL.as_ref().copied().map_err(String::as_str)
}

/// The instruction set to use, unless a test has chosen another.
pub fn level() -> Arch {
    #[cfg(test)]
    if let Some(level) = CHOSEN_LEVEL.get() {
        return level;
    }
    capped().unwrap_or(Arch::Scalar)
}

#[cfg(test)]
thread_local! {
    pub static CHOSEN_LEVEL: std::cell::Cell<Option<pulp::Arch>> = const { std::cell::Cell::new(None) };
}

/// Every instruction set that this processor has, for tests to compare.
#[cfg(test)]
pub fn available_levels() -> Vec<pulp::Arch> {
    let levels = [pulp::Arch::Scalar, pulp::Arch::new()].into_iter();
    #[cfg(target_arch = "x86_64")]
    let levels = levels.chain(pulp::x86::V3::try_new().map(pulp::Arch::V3));
    levels.collect()
}
