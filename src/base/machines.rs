//! The machines' names, and what kind of thing each learns.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, Result, suggest};

/// A learning method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Machine {
    /// The soft-margin classifier with the hinge loss.
    #[default]
    CSvc,
    /// The soft-margin classifier with the squared hinge loss.
    L2Svc,
    /// The classifier whose `nu` bounds the share of margin errors.
    NuSvc,
    /// The all-in-one classifier that pays for the strongest wrong class.
    CrammerSinger,
    /// The all-in-one classifier that pays for every wrong class.
    WestonWatkins,
    /// The all-in-one classifier that pushes every wrong class's score below zero.
    LeeLinWahba,
    /// Regression that ignores errors up to `epsilon`.
    EpsilonSvr,
    /// Regression whose `nu` bounds the share of rows outside the tube.
    NuSvr,
    /// Novelty detection.
    OneClass,
    /// The directions in feature space along which the rows vary most.
    KernelPca,
    /// The directions in feature space that best separate the classes, and a classifier along them.
    KernelLda,
    /// The classifier that learns from one mistake at a time.
    Perceptron,
    /// A probability density, as a mixture of Gaussians on a few of the rows.
    Density,
}

use Machine::*;

const MACHINES: &[(Machine, &str)] = &[
    (CSvc, "c-svc"),
    (L2Svc, "l2-svc"),
    (NuSvc, "nu-svc"),
    (CrammerSinger, "crammer-singer"),
    (WestonWatkins, "weston-watkins"),
    (LeeLinWahba, "lee-lin-wahba"),
    (EpsilonSvr, "epsilon-svr"),
    (NuSvr, "nu-svr"),
    (OneClass, "one-class"),
    (KernelPca, "kernel-pca"),
    (KernelLda, "kernel-lda"),
    (Perceptron, "perceptron"),
    (Density, "density"),
];

/// What kernlab calls some of them. The nearest spelling of ours would be another machine.
const ALIASES: [(&str, Machine); 6] = [
    ("spoc-svc", CrammerSinger),
    ("kbb-svc", WestonWatkins),
    ("one-svc", OneClass),
    ("eps-svr", EpsilonSvr),
    ("eps-bsvr", EpsilonSvr),
    ("kpca", KernelPca),
];

impl Machine {
    /// Every machine.
    pub fn all() -> impl Iterator<Item = Self> {
        MACHINES.iter().map(|&(machine, _)| machine)
    }

    /// The name that options and the command line use, such as `c-svc`.
    pub fn name(self) -> &'static str {
        MACHINES[self as usize].1
    }

    /// Whether the machine learns classes from labels.
    pub fn is_classifier(self) -> bool {
        self.is_margin_classifier() || matches!(self, KernelLda | Perceptron)
    }

    /// Whether the machine learns numbers from labels.
    pub fn is_regressor(self) -> bool {
        matches!(self, EpsilonSvr | NuSvr)
    }

    /// Whether the machine learns from labels at all.
    pub fn is_supervised(self) -> bool {
        self.is_classifier() || self.is_regressor()
    }

    pub(crate) fn is_svm(self) -> bool {
        self.is_margin_classifier() || self.is_regressor() || self == OneClass
    }

    /// Whether the machine is an SVM that classifies.
    pub(crate) fn is_margin_classifier(self) -> bool {
        self.is_binary_classifier() || self.is_all_in_one()
    }

    /// Whether the machine separates two classes, and so is combined to separate more.
    pub(crate) fn is_binary_classifier(self) -> bool {
        matches!(self, CSvc | L2Svc | NuSvc)
    }

    pub(crate) fn is_all_in_one(self) -> bool {
        matches!(self, CrammerSinger | WestonWatkins | LeeLinWahba)
    }
}

impl FromStr for Machine {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all().find(|machine| machine.name() == name).ok_or_else(|| {
            let hint = match ALIASES.iter().find(|alias| alias.0.eq_ignore_ascii_case(name)) {
                Some((_, ours)) => format!("did you mean `{ours}`?"),
                None => suggest(name, Self::all().map(Self::name)),
            };
            Error::InvalidOption(format!("unknown machine `{name}`: {hint}"))
        })
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip() {
        for machine in Machine::all() {
            assert_eq!(machine.name().parse::<Machine>().unwrap(), machine);
        }
    }
}
