//! The built-in formulas. Each is a [`Link`] of an [`Argument`], and all else that the library knows of
//! it is in its [`Description`].

use crate::Result;
use crate::base::error::ensure;
use crate::base::options::OptionSpec;
use crate::base::settings::exact_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Linear,
    Polynomial,
    Sigmoid,
    Rbf,
    /// `exp(−γ‖x−z‖₁)`
    Laplacian,
    /// `exp(−γ‖x−z‖₂)`
    EuclideanLaplacian,
    /// Matérn's kernel for ν = ½ + this order, which is 0, 1 or 2, and the length scale 1/γ.
    Matern(u8),
    /// `(Σ exp(−γ(x_j−z_j)²))^degree`
    Anova,
    /// `x·z / (‖x‖‖z‖)`
    Cosine,
    /// `x·z / (‖x‖² + ‖z‖² − x·z)`
    Tanimoto,
    /// `exp(−γ Σ (x_j−z_j)² / (x_j+z_j))`
    Chi2,
    /// `Σ 2 x_j z_j / (x_j+z_j)`
    AdditiveChi2,
    /// `Σ min(x_j, z_j)`
    Intersection,
    /// `Σ √(x_j z_j)`
    Hellinger,
}

/// Each family's name in an expression, and the one that the name alone stands for.
pub const FAMILIES: [(&str, Family); 13] = [
    ("rbf", Family::Rbf),
    ("linear", Family::Linear),
    ("polynomial", Family::Polynomial),
    ("sigmoid", Family::Sigmoid),
    ("laplacian", Family::Laplacian),
    ("matern", Family::Matern(1)),
    ("anova", Family::Anova),
    ("cosine", Family::Cosine),
    ("tanimoto", Family::Tanimoto),
    ("chi2", Family::Chi2),
    ("additive_chi2", Family::AdditiveChi2),
    ("intersection", Family::Intersection),
    ("hellinger", Family::Hellinger),
];

/// A built-in kernel's numbers. `None` is left to the options, or is not one of this kernel's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Parameters {
    pub gamma: Option<f64>,
    pub degree: Option<u32>,
    pub coef0: Option<f64>,
}

/// What is summed over the coordinates of two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Product,
    SquaredDistance,
    AbsoluteDistance,
    /// `(x − z)² / (x + z)`
    ChiSquaredDistance,
    /// `2xz / (x + z)`
    HarmonicMean,
    /// `√(xz)`
    GeometricMean,
    Minimum,
    /// `exp(−γ(x − z)²)`
    Gaussian,
}

impl Argument {
    /// Whether the sum is 0 from a row to itself, and grows as rows move apart.
    pub fn is_distance(self) -> bool {
        matches!(self, Self::SquaredDistance | Self::AbsoluteDistance | Self::ChiSquaredDistance)
    }

    /// Whether it depends only on the difference of the coordinates.
    pub fn is_stationary(self) -> bool {
        matches!(self, Self::SquaredDistance | Self::AbsoluteDistance | Self::Gaussian)
    }
}

/// The function from that sum s to the kernel's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Identity,
    /// `(γs + coef0)^degree`
    Power,
    /// `tanh(γs + coef0)`
    Tanh,
    /// `exp(−γs)`
    Exp,
    /// `p(r) exp(−r)`, where `r = γ√((2·order + 1) s)` and p is 1, `1 + r` or `1 + r + r²/3`, by this order.
    ExpOfRoot(u8),
    /// `s^degree`
    BarePower,
    /// `s / √(s(x, x) s(z, z))`
    Cosine,
    /// `s / (s(x, x) + s(z, z) − s)`
    Tanimoto,
}

/// One family's formula, its properties, and the engines that suit it. Tiles of `f32` and `f64` and the
/// plain formula suit all.
#[derive(Clone, Copy)]
pub struct Description {
    /// The options that are its parameters.
    pub parameters: &'static [&'static str],
    pub argument: Argument,
    pub link: Link,
    /// Whether it can approximate any continuous function on a compact set.
    pub is_universal: bool,
    /// Whether the argument can come from the coordinates that two rows share, and a norm of each. That
    /// lets it be a matrix product, or use lists by feature.
    pub expands: bool,
    /// Whether tiles of small integers serve it.
    pub suits_integers: bool,
    /// Whether it takes only values of 0 or more.
    pub is_for_counts: bool,
}

impl Family {
    pub fn describe(self) -> Description {
        use Argument::*;
        let of = |parameters, argument, link| Description {
            parameters,
            argument,
            link,
            is_universal: Argument::is_distance(argument),
            expands: true,
            suits_integers: false,
            is_for_counts: false,
        };
        let for_counts = |about| Description { is_for_counts: true, ..about };
        match self {
            Self::Linear => of(&[], Product, Link::Identity),
            Self::Polynomial => of(&["gamma", "degree", "coef0"], Product, Link::Power),
            Self::Sigmoid => of(&["gamma", "coef0"], Product, Link::Tanh),
            Self::Rbf => Description {
                suits_integers: true,
                ..of(&["gamma", "sigma"], SquaredDistance, Link::Exp)
            },
            Self::Laplacian => of(&["gamma"], AbsoluteDistance, Link::Exp),
            // A square root would magnify the rounding error of an expanded distance near 0.
            Self::EuclideanLaplacian | Self::Matern(0) => Description {
                expands: false,
                ..of(&["gamma"], SquaredDistance, Link::ExpOfRoot(0))
            },
            // These are smooth in the squared distance.
            Self::Matern(order) => of(&["gamma"], SquaredDistance, Link::ExpOfRoot(order)),
            Self::Anova => Description {
                expands: false,
                ..of(&["gamma", "degree"], Gaussian, Link::BarePower)
            },
            Self::Cosine => of(&[], Product, Link::Cosine),
            Self::Tanimoto => for_counts(of(&[], Product, Link::Tanimoto)),
            Self::Chi2 => for_counts(of(&["gamma"], ChiSquaredDistance, Link::Exp)),
            Self::AdditiveChi2 => for_counts(of(&[], HarmonicMean, Link::Identity)),
            Self::Intersection => for_counts(of(&[], Minimum, Link::Identity)),
            Self::Hellinger => for_counts(of(&[], GeometricMean, Link::Identity)),
        }
    }

    /// Its name in an expression.
    pub fn name(self) -> &'static str {
        let usual = match self {
            Self::EuclideanLaplacian => Self::Laplacian,
            Self::Matern(_) => Self::Matern(1),
            _ => self,
        };
        FAMILIES.iter().find(|named| named.1 == usual).expect("every family is listed").0
    }

    /// Whether it is positive semi-definite on all rows, with the `given` parameters.
    pub fn is_valid(self, given: &Parameters) -> bool {
        match self {
            Self::Polynomial => given.coef0.is_none_or(|coef0| coef0 >= 0.0),
            Self::Sigmoid => false,
            _ => true,
        }
    }
}

impl Parameters {
    /// Sets the parameter `name`, within the range of the option of that name.
    pub fn set(&mut self, name: &str, value: f64) -> Result<()> {
        let (kind, text) = (OptionSpec::find(name)?.kind, exact_text(value));
        ensure!(kind.accepts(&text), InvalidOption, "{name} is {text} but must be {kind}");
        let repeated = match name {
            "degree" => self.degree.replace(value as u32).is_some(),
            "coef0" => self.coef0.replace(value).is_some(),
            "sigma" => return self.set("gamma", 0.5 / (value * value)),
            _ => self.gamma.replace(value).is_some(),
        };
        let aside = if name == "gamma" { " (sigma sets it too)" } else { "" };
        ensure!(!repeated, InvalidOption, "{name} is given twice{aside}");
        Ok(())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        match name {
            "degree" => self.degree.is_some(),
            "coef0" => self.coef0.is_some(),
            _ => self.gamma.is_some(),
        }
    }
}
