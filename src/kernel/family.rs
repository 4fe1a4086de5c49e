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
}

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
    /// `exp(−γ√s)`
    ExpOfRoot,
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
}

impl Family {
    pub fn describe(self) -> Description {
        use Argument::*;
        let of = |parameters, argument, link| Description {
            parameters,
            argument,
            link,
            is_universal: argument != Product,
            expands: true,
            suits_integers: false,
        };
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
            Self::EuclideanLaplacian => {
                Description { expands: false, ..of(&["gamma"], SquaredDistance, Link::ExpOfRoot) }
            }
        }
    }

    /// Whether it is positive semi-definite on all rows, with the `given` parameters.
    pub fn is_valid(self, given: &Parameters) -> bool {
        match self {
            Self::Linear | Self::Rbf | Self::Laplacian | Self::EuclideanLaplacian => true,
            Self::Polynomial => given.coef0.is_none_or(|coef0| coef0 >= 0.0),
            Self::Sigmoid => false,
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
