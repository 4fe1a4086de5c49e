//! The table of machines and options.
//!
//! The C setters, the command line, the wrappers' checks and the options page all come from this
//! table, so a new option is written once.

use std::fmt;
use std::str::FromStr;

use crate::base::error::suggest;
use crate::base::limits::{MAX_BASIS_ROWS, MAX_COMPONENTS, MAX_THREADS};
use crate::{Error, Result};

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
            let hint = suggest(name, Self::all().map(Self::name));
            Error::InvalidOption(format!("unknown machine `{name}`: {hint}"))
        })
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The values that an option takes.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A finite number.
    Number,
    /// A finite number above 0.
    Positive,
    /// A finite number, 0 or more.
    NonNegative,
    /// A number above 0 and at most 1.
    Share,
    /// A whole number in this inclusive range.
    Integer(u64, u64),
    /// One of these words.
    Choice(&'static [&'static str]),
    /// A kernel's name or an expression.
    Kernel,
    /// `LABEL=WEIGHT` or `balanced`. Each use adds to the earlier ones.
    ClassWeight,
    /// Columns' numbers, from 1, with commas between.
    Columns,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number => f.write_str("a finite number"),
            Self::Positive => f.write_str("a finite number above 0"),
            Self::NonNegative => f.write_str("a finite number, 0 or more"),
            Self::Share => f.write_str("a number above 0 and at most 1"),
            Self::Integer(least, most) => write!(f, "a whole number from {least} to {most}"),
            Self::Choice(words) => write!(f, "one of {}", words.join(", ")),
            Self::Kernel => f.write_str("a kernel's name or an expression"),
            Self::ClassWeight => f.write_str("LABEL=WEIGHT with a weight above 0, or balanced"),
            Self::Columns => f.write_str("column numbers from 1, such as 2,5,6"),
        }
    }
}

/// One row of the option table.
#[derive(Debug)]
pub struct OptionSpec {
    /// The name, in every language.
    pub name: &'static str,
    /// The values that it takes.
    pub kind: Kind,
    /// The value when unset. `None` when the help says what happens instead.
    pub default: Option<&'static str>,
    /// Whether a machine can honour it.
    pub applies_to: fn(Machine) -> bool,
    /// One line of help.
    pub help: &'static str,
}

fn any(_: Machine) -> bool {
    true
}

/// A density's kernel is a Gaussian of its bandwidth.
fn has_free_kernel(machine: Machine) -> bool {
    machine != Density
}

fn has_tolerance(machine: Machine) -> bool {
    !matches!(machine, KernelLda | Perceptron)
}

/// Every option.
pub static OPTIONS: &[OptionSpec] = &[
    OptionSpec {
        name: "kernel",
        kind: Kind::Kernel,
        default: Some("rbf"),
        applies_to: any,
        help: "rbf, linear, polynomial, sigmoid, laplacian, precomputed, or an expression",
    },
    OptionSpec {
        name: "C",
        kind: Kind::Positive,
        default: Some("1"),
        applies_to: |machine| {
            machine.is_all_in_one() || matches!(machine, CSvc | L2Svc | EpsilonSvr | NuSvr)
        },
        help: "The cost of a training error",
    },
    OptionSpec {
        name: "nu",
        kind: Kind::Share,
        default: Some("0.5"),
        applies_to: |machine| matches!(machine, NuSvc | NuSvr | OneClass),
        help: "At most this share of rows are errors, and at least this share are support vectors",
    },
    OptionSpec {
        name: "epsilon",
        kind: Kind::NonNegative,
        default: Some("0.1"),
        applies_to: |machine| machine == EpsilonSvr,
        help: "Errors up to this size cost nothing",
    },
    OptionSpec {
        name: "components",
        kind: Kind::Integer(1, MAX_COMPONENTS as u64),
        default: None,
        applies_to: |machine| matches!(machine, KernelPca | KernelLda),
        help: "Directions to keep; by default 2 in kernel-pca, and one less than the classes in kernel-lda",
    },
    OptionSpec {
        name: "eigensolver",
        kind: Kind::Choice(&["auto", "dense", "iterative"]),
        default: Some("auto"),
        applies_to: |machine| machine == KernelPca,
        help: "Decompose the whole kernel matrix, or iterate over its blocks; auto goes by the rows",
    },
    OptionSpec {
        name: "regularization",
        kind: Kind::Positive,
        default: Some("0.00001"),
        applies_to: |machine| machine == KernelLda,
        help: "The ridge on the scatter within the classes, as a share of its mean diagonal",
    },
    OptionSpec {
        name: "basis",
        kind: Kind::Integer(1, MAX_BASIS_ROWS as u64),
        default: None,
        applies_to: |machine| machine == KernelLda,
        help: "Build the directions from at most this many rows, drawn at random; by default all",
    },
    OptionSpec {
        name: "epochs",
        kind: Kind::Integer(1, 1_000_000),
        default: Some("10"),
        applies_to: |machine| machine == Perceptron,
        help: "The most passes over the rows",
    },
    OptionSpec {
        name: "averaged",
        kind: Kind::Choice(&["true", "false"]),
        default: Some("true"),
        applies_to: |machine| machine == Perceptron,
        help: "Keep the mean of the functions over all steps, and not the last",
    },
    OptionSpec {
        name: "estimator",
        kind: Kind::Choice(&["ise", "cdf"]),
        default: Some("ise"),
        applies_to: |machine| machine == Density,
        help: "Minimise the integrated squared error, or follow the empirical distribution function",
    },
    OptionSpec {
        name: "bandwidth",
        kind: Kind::Positive,
        default: None,
        applies_to: |machine| machine == Density,
        help: "The Gaussians' standard deviation, after scaling; by default chosen from the data",
    },
    OptionSpec {
        name: "cdf-distance",
        kind: Kind::Share,
        default: None,
        applies_to: |machine| machine == Density,
        help: "How far cdf may stray from the empirical distribution function; by default 0.6/sqrt(rows)",
    },
    OptionSpec {
        name: "gamma",
        kind: Kind::NonNegative,
        default: None,
        applies_to: has_free_kernel,
        help: "The kernel's scale; by default 1 over the sum of the columns' variances",
    },
    OptionSpec {
        name: "sigma",
        kind: Kind::Positive,
        default: None,
        applies_to: has_free_kernel,
        help: "The RBF kernel's width, in place of gamma = 1/(2 sigma^2)",
    },
    OptionSpec {
        name: "degree",
        kind: Kind::Integer(0, 1000),
        default: Some("3"),
        applies_to: has_free_kernel,
        help: "The polynomial kernel's degree",
    },
    OptionSpec {
        name: "coef0",
        kind: Kind::Number,
        default: Some("0"),
        applies_to: has_free_kernel,
        help: "The constant term in the polynomial and sigmoid kernels",
    },
    OptionSpec {
        name: "scale",
        kind: Kind::Choice(&["none", "range", "standard", "sample"]),
        default: Some("none"),
        applies_to: any,
        help: "Scale each column to [-1, 1] (range), to mean 0 and variance 1 (standard), \
               or as R does: by the sample variance, and not if constant (sample)",
    },
    OptionSpec {
        name: "unscaled",
        kind: Kind::Columns,
        default: None,
        applies_to: any,
        help: "Columns that scale leaves as they are, counting only features, and each level of a text",
    },
    OptionSpec {
        name: "class-weight",
        kind: Kind::ClassWeight,
        default: None,
        applies_to: Machine::is_classifier,
        help: "Multiply a class's weight; balanced gives every class the same total weight",
    },
    OptionSpec {
        name: "multiclass",
        kind: Kind::Choice(&["one-vs-one", "one-vs-all"]),
        default: Some("one-vs-one"),
        applies_to: Machine::is_binary_classifier,
        help: "How binary machines are combined for more than two classes",
    },
    OptionSpec {
        name: "vote-ties",
        kind: Kind::Choice(&["scores", "first"]),
        default: Some("scores"),
        applies_to: Machine::is_binary_classifier,
        help: "A tied one-vs-one vote goes to the larger sum of scores, or to the first class",
    },
    OptionSpec {
        name: "calibration",
        kind: Kind::Choice(&["none", "platt", "temperature", "isotonic"]),
        default: Some("none"),
        applies_to: Machine::is_classifier,
        help: "How scores become probabilities",
    },
    OptionSpec {
        name: "calibration-folds",
        kind: Kind::Integer(2, 1_000_000),
        default: Some("5"),
        applies_to: Machine::is_classifier,
        help: "The folds that give calibration its held-out scores",
    },
    OptionSpec {
        name: "threshold",
        kind: Kind::Share,
        default: None,
        applies_to: Machine::is_classifier,
        help: "With two calibrated classes, predict the second from this probability up",
    },
    OptionSpec {
        name: "tolerance",
        kind: Kind::Positive,
        default: Some("0.001"),
        applies_to: has_tolerance,
        help: "Stop when the KKT violation is at most this",
    },
    OptionSpec {
        name: "max-seconds",
        kind: Kind::Positive,
        default: None,
        applies_to: any,
        help: "Stop solving after this long, and keep the unconverged model",
    },
    OptionSpec {
        name: "max-iterations",
        kind: Kind::Integer(1, u64::MAX),
        default: None,
        applies_to: has_tolerance,
        help: "Steps allowed in each problem; by default 1000 a row, and at least 10 million",
    },
    OptionSpec {
        name: "shrinking",
        kind: Kind::Choice(&["true", "false"]),
        default: Some("true"),
        applies_to: |machine| has_tolerance(machine) && machine != KernelPca,
        help: "Set settled rows aside while solving; the optimum is the same either way",
    },
    OptionSpec {
        name: "cache-mb",
        kind: Kind::NonNegative,
        default: Some("1024"),
        applies_to: any,
        help: "Megabytes of kernel values to keep, taken only as needed",
    },
    OptionSpec {
        name: "threads",
        kind: Kind::Integer(1, MAX_THREADS as u64),
        default: None,
        applies_to: any,
        help: "Threads to use; by default every available core, at most OMP_NUM_THREADS",
    },
    OptionSpec {
        name: "seed",
        kind: Kind::Integer(0, u64::MAX),
        default: Some("0"),
        applies_to: any,
        help: "Seeds every random choice, such as folds",
    },
];

impl OptionSpec {
    /// Our name for what LIBSVM or its wrappers call `name`.
    pub fn meant_by(name: &str) -> Option<&'static str> {
        match name {
            "c" | "cost" => Some("C"),
            "g" => Some("gamma"),
            "e" | "eps" => Some("tolerance"),
            "b" | "probability" => Some("calibration"),
            "t" | "kernel_type" => Some("kernel"),
            _ => None,
        }
    }

    /// The option of this name.
    pub fn find(name: &str) -> Result<&'static Self> {
        OPTIONS.iter().find(|spec| spec.name == name).ok_or_else(|| {
            let hint = Self::meant_by(name).map_or_else(
                || suggest(name, OPTIONS.iter().map(|spec| spec.name)),
                |ours| format!("did you mean `{ours}`?"),
            );
            Error::InvalidOption(format!("unknown option `{name}`: {hint}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machine_names_round_trip() {
        for machine in Machine::all() {
            assert_eq!(machine.name().parse::<Machine>().unwrap(), machine);
        }
    }

    #[test]
    fn defaults_are_in_range() {
        for spec in OPTIONS {
            assert!(spec.default.is_none_or(|text| spec.kind.accepts(text)), "{}", spec.name);
        }
    }
}
