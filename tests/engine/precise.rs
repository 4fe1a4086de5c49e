//! Double-double arithmetic: about 31 digits, for answers that `f64` is too coarse to judge.

use std::f64::consts;
use std::iter::Sum;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// The sum of an `f64` and a correction below its last digit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Precise {
    pub high: f64,
    low: f64,
}

/// What a kernel's formula needs, so that one formula serves `f64` and [`Precise`].
pub trait Number:
    Copy + From<f64> + Into<Precise> + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    fn nearest(value: Precise) -> Self;
    /// `a − b`, rounded only after they have cancelled.
    fn difference(a: Precise, b: Precise) -> Self;
    fn rounded(self) -> f64;
    fn sqrt(self) -> Self;
    fn exp(self) -> Self;
    fn tanh(self) -> Self;

    fn abs(self) -> Self {
        if self.rounded() < 0.0 { -self } else { self }
    }
}

impl Number for f64 {
    fn nearest(value: Precise) -> Self {
        value.high
    }

    fn difference(a: Precise, b: Precise) -> Self {
        (a.high - b.high) + (a.low - b.low)
    }

    fn rounded(self) -> f64 {
        self
    }

    fn sqrt(self) -> Self {
        self.sqrt()
    }

    fn exp(self) -> Self {
        self.exp()
    }

    fn tanh(self) -> Self {
        self.tanh()
    }

    fn abs(self) -> Self {
        self.abs()
    }
}

impl Number for Precise {
    fn nearest(value: Precise) -> Self {
        value
    }

    fn difference(a: Precise, b: Precise) -> Self {
        a - b
    }

    fn rounded(self) -> f64 {
        self.high
    }

    fn sqrt(self) -> Self {
        let root = Self::from(self.high.sqrt());
        if self.high == 0.0 { root } else { root + (self - root * root).high / (2.0 * root.high) }
    }

    fn exp(self) -> Self {
        const LN_2: Precise = Precise { high: consts::LN_2, low: 2.3190468138462996e-17 };
        const HALVINGS: i32 = 9;
        if self.high.abs() > 700.0 {
            return self.high.exp().into();
        }
        let twos = (self.high / consts::LN_2).round();
        let small = (self - LN_2 * twos) * 0.5f64.powi(HALVINGS);
        // Taylor's series to the ninth power, times 9! so that its coefficients are whole.
        let (mut series, mut coefficient) = (small, 1.0);
        for power in (2..=9).rev() {
            coefficient *= f64::from(power);
            series = (series + coefficient) * small;
        }
        // Squaring exp − 1, and not exp, keeps the digits of a small result.
        let excess = (0..HALVINGS).fold(series / coefficient, |excess, _| excess * (excess + 2.0));
        (excess + 1.0) * twos.exp2()
    }

    fn tanh(self) -> Self {
        let decay = (self.abs() * -2.0).exp();
        (-decay + 1.0) / (decay + 1.0) * self.high.signum()
    }
}

impl Precise {
    /// `a + b`, exactly.
    fn sum_of(a: f64, b: f64) -> Self {
        let high = a + b;
        let part = high - a;
        Self { high, low: (a - (high - part)) + (b - part) }
    }
}

impl From<f64> for Precise {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Neg for Precise {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl<T: Into<Self>> Add<T> for Precise {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let sum = Self::sum_of(self.high, other.high);
        Self::sum_of(sum.high, sum.low + (self.low + other.low))
    }
}

impl<T: Into<Self>> Sub<T> for Precise {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(other.into().neg())
    }
}

impl<T: Into<Self>> Mul<T> for Precise {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let high = self.high * other.high;
        let lost = libm::fma(self.high, other.high, -high);
        Self::sum_of(high, lost + (self.high * other.low + self.low * other.high))
    }
}

impl<T: Into<Self>> Div<T> for Precise {
    type Output = Self;

    fn div(self, other: T) -> Self {
        let other = other.into();
        let first = self.high / other.high;
        Self::sum_of(first, (self - other * first).high / other.high)
    }
}

impl Sum for Precise {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

#[test]
fn results_have_thirty_digits() {
    // The expected values are from Python's `decimal`.
    let number = |value: f64| Precise::from(value);
    for (found, high, low) in [
        (number(1.0) / 3.0, 0.3333333333333333, 1.850371707708594e-17),
        (number(2.0).sqrt(), consts::SQRT_2, -9.667293313452913e-17),
        (number(1.0).exp(), consts::E, 1.4456468917292502e-16),
        (number(-40.5).exp(), 2.576757109154981e-18, -9.514389375594685e-35),
        (number(-0.75).tanh(), -0.6351489523872873, -1.7012977006564836e-17),
        ((number(1e15) + 0.25) * (number(1e15) - 0.25) - number(1e15) * 1e15, -0.0625, 0.0),
    ] {
        assert!(found.high == high && ((found.low - low) / high).abs() < 1e-30, "{found:?}");
    }
}
