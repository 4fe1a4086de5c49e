//! The table of options.
//!
//! The C setters, the command line, the wrappers' checks, the options page and the typed keys through
//! which the library reads options all come from this table, so a new option is written once.

use std::marker::PhantomData;
use std::ops::Deref;
use std::str::FromStr;

use crate::base::error::{Error, Result, bail, suggest};
use crate::base::kind::{Kind, OptionValue, choice};
use crate::base::limits::{MAX_BASIS_ROWS, MAX_COMPONENTS, MAX_THREADS};
use crate::base::machines::Machine::{self, *};

/// One row of the option table.
#[derive(Clone, Copy, Debug)]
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

/// An option that is read as a `T`, as in `settings.get(options::TOLERANCE)`.
#[derive(Clone, Copy, Debug)]
pub struct Key<T>(OptionSpec, PhantomData<fn() -> T>);

impl<T> Key<T> {
    /// Whether `machine` can honour the option.
    pub fn is_for(&self, machine: Machine) -> bool {
        (self.applies_to)(machine)
    }
}

impl<T> Deref for Key<T> {
    type Target = OptionSpec;

    fn deref(&self) -> &OptionSpec {
        &self.0
    }
}

/// Defines a key for each option, and [`OPTIONS`].
macro_rules! options {
    ($($key:ident: $value:ty { $($field:tt)* })*) => {
        $(pub const $key: Key<$value> = Key(OptionSpec { $($field)* }, PhantomData);)*

        /// Every option.
        pub static OPTIONS: &[OptionSpec] = &[$($key.0),*];

        #[test]
        fn every_key_reads_all_that_its_kind_accepts() {
            $(check_type($key);)*
        }
    };
}

choice! {
    /// Where a one-class model puts the rows on its boundary.
    Boundary {
        Inside = "inside",
        Exact = "exact",
    }
}

choice! {
    /// What computes the kernel's values.
    Device {
        Cpu = "cpu",
        Gpu = "gpu",
    }
}

choice! {
    /// How kernel PCA finds its eigenvectors.
    Eigensolver {
        Auto = "auto",
        Dense = "dense",
        Iterative = "iterative",
    }
}

choice! {
    /// What a density's weights minimise.
    Estimator {
        Ise = "ise",
        Cdf = "cdf",
    }
}

choice! {
    /// How the columns are scaled.
    Scale {
        /// Not at all.
        None = "none",
        /// To run from -1 to 1.
        Range = "range",
        /// To mean 0 and variance 1.
        Standard = "standard",
        /// As R does: by the sample variance, and not if constant.
        Sample = "sample",
        /// To a largest size of 1, which keeps zeros and signs.
        MaxAbs = "max-abs",
        /// To run from 0 to 1.
        MinMax = "min-max",
    }
}

choice! {
    /// What a missing number becomes.
    Impute {
        None = "none",
        Mean = "mean",
        Median = "median",
    }
}

choice! {
    /// How binary machines are combined.
    Multiclass {
        OneVsOne = "one-vs-one",
        OneVsAll = "one-vs-all",
    }
}

choice! {
    /// Which class wins a tied vote.
    VoteTies {
        Scores = "scores",
        First = "first",
    }
}

/// A way to turn scores into probabilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Calibration {
    /// A sigmoid of each score.
    Platt,
    /// A softmax of the scores over one temperature. The best score stays the most probable.
    Temperature,
    /// A rising function of each score, of any shape. It needs the most rows.
    Isotonic,
}

impl FromStr for Calibration {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "platt" => Ok(Self::Platt),
            "temperature" => Ok(Self::Temperature),
            "isotonic" => Ok(Self::Isotonic),
            _ => {
                let hint = suggest(name, ["platt", "temperature", "isotonic"]);
                bail!(InvalidOption, "unknown calibration `{name}`: {hint}")
            }
        }
    }
}

impl OptionValue for Calibration {
    fn read(text: &str) -> Option<Self> {
        text.parse().ok()
    }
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

options! {
    KERNEL: String {
        name: "kernel",
        kind: Kind::Kernel,
        default: Some("rbf"),
        applies_to: any,
        help: "rbf, linear, polynomial, sigmoid, laplacian, matern, anova, cosine, precomputed; \
               for histograms chi2, additive_chi2, intersection, hellinger, tanimoto; \
               for strings spectrum, mismatch, subsequence, weighted_degree; or an expression",
    }
    C: f64 {
        name: "C",
        kind: Kind::Positive,
        default: Some("1"),
        applies_to: |machine| {
            machine.is_all_in_one() || matches!(machine, CSvc | L2Svc | EpsilonSvr | NuSvr)
        },
        help: "The cost of a training error",
    }
    NU: f64 {
        name: "nu",
        kind: Kind::Share,
        default: Some("0.5"),
        applies_to: |machine| matches!(machine, NuSvc | NuSvr | OneClass),
        help: "At most this share of rows are errors, and at least this share are support vectors",
    }
    BOUNDARY: Boundary {
        name: "boundary",
        kind: Kind::Choice(Boundary::WORDS),
        default: Some("inside"),
        applies_to: |machine| machine == OneClass,
        help: "Lower rho within the tolerance so that rows on the boundary are inside, or leave it as LIBSVM does",
    }
    EPSILON: f64 {
        name: "epsilon",
        kind: Kind::NonNegative,
        default: Some("0.1"),
        applies_to: |machine| machine == EpsilonSvr,
        help: "Errors up to this size cost nothing",
    }
    COMPONENTS: Option<usize> {
        name: "components",
        kind: Kind::Integer(1, MAX_COMPONENTS as u64),
        default: None,
        applies_to: |machine| matches!(machine, KernelPca | KernelLda),
        help: "Directions to keep; by default 2 in kernel-pca, and one less than the classes in kernel-lda",
    }
    EIGENSOLVER: Eigensolver {
        name: "eigensolver",
        kind: Kind::Choice(Eigensolver::WORDS),
        default: Some("auto"),
        applies_to: |machine| machine == KernelPca,
        help: "Decompose the whole kernel matrix, or iterate over its blocks; auto goes by the rows",
    }
    REGULARIZATION: f64 {
        name: "regularization",
        kind: Kind::Positive,
        default: Some("0.00001"),
        applies_to: |machine| machine == KernelLda,
        help: "The ridge on the scatter within the classes, as a share of its mean diagonal",
    }
    BASIS: Option<usize> {
        name: "basis",
        kind: Kind::Integer(1, MAX_BASIS_ROWS as u64),
        default: None,
        applies_to: |machine| machine == KernelLda,
        help: "Build the directions from at most this many rows, drawn at random; by default all",
    }
    EPOCHS: u64 {
        name: "epochs",
        kind: Kind::Integer(1, 1_000_000),
        default: Some("10"),
        applies_to: |machine| machine == Perceptron,
        help: "The most passes over the rows",
    }
    AVERAGED: bool {
        name: "averaged",
        kind: Kind::Choice(&["true", "false"]),
        default: Some("true"),
        applies_to: |machine| machine == Perceptron,
        help: "Keep the mean of the functions over all steps, and not the last",
    }
    ESTIMATOR: Estimator {
        name: "estimator",
        kind: Kind::Choice(Estimator::WORDS),
        default: Some("ise"),
        applies_to: |machine| machine == Density,
        help: "Minimise the integrated squared error, or follow the empirical distribution function",
    }
    BANDWIDTH: Option<f64> {
        name: "bandwidth",
        kind: Kind::Positive,
        default: None,
        applies_to: |machine| machine == Density,
        help: "The Gaussians' standard deviation, after scaling; by default chosen from the data",
    }
    CDF_DISTANCE: Option<f64> {
        name: "cdf-distance",
        kind: Kind::Share,
        default: None,
        applies_to: |machine| machine == Density,
        help: "How far cdf may stray from the empirical distribution function; by default 0.6/sqrt(rows)",
    }
    GAMMA: Option<f64> {
        name: "gamma",
        kind: Kind::NonNegative,
        default: None,
        applies_to: has_free_kernel,
        help: "The kernel's scale; by default it suits the data, and for rbf is 1 over the sum of the columns' variances",
    }
    SIGMA: Option<f64> {
        name: "sigma",
        kind: Kind::Positive,
        default: None,
        applies_to: has_free_kernel,
        help: "The RBF kernel's width, in place of gamma = 1/(2 sigma^2)",
    }
    DEGREE: f64 {
        name: "degree",
        kind: Kind::Integer(0, 1000),
        default: Some("3"),
        applies_to: has_free_kernel,
        help: "The degree of the polynomial kernel, or of anova, whose own default is 1",
    }
    COEF0: f64 {
        name: "coef0",
        kind: Kind::Number,
        default: Some("0"),
        applies_to: has_free_kernel,
        help: "The constant term in the polynomial and sigmoid kernels",
    }
    IMPUTE: Impute {
        name: "impute",
        kind: Kind::Choice(Impute::WORDS),
        default: Some("none"),
        applies_to: any,
        help: "Fill a missing number with its column's mean or median, and make a missing word a level of its own",
    }
    SCALE: Scale {
        name: "scale",
        kind: Kind::Choice(Scale::WORDS),
        default: Some("none"),
        applies_to: any,
        help: "Scale each column to [-1, 1] (range), to [0, 1] (min-max), \
               to mean 0 and variance 1 (standard), \
               as R does: by the sample variance, and not if constant (sample), \
               or to a largest size of 1, which keeps signs (max-abs)",
    }
    UNSCALED: Vec<u32> {
        name: "unscaled",
        kind: Kind::Columns,
        default: None,
        applies_to: any,
        help: "Columns that scale leaves as they are, counting only features, and each level of a text",
    }
    CLASS_WEIGHT: Option<String> {
        name: "class-weight",
        kind: Kind::ClassWeight,
        default: None,
        applies_to: Machine::is_classifier,
        help: "Multiply a class's weight, where 0 leaves its rows out; balanced gives every class the same total weight",
    }
    MULTICLASS: Multiclass {
        name: "multiclass",
        kind: Kind::Choice(Multiclass::WORDS),
        default: Some("one-vs-one"),
        applies_to: Machine::is_binary_classifier,
        help: "How binary machines are combined for more than two classes",
    }
    VOTE_TIES: VoteTies {
        name: "vote-ties",
        kind: Kind::Choice(VoteTies::WORDS),
        default: Some("scores"),
        applies_to: Machine::is_binary_classifier,
        help: "A tied one-vs-one vote goes to the larger sum of scores, or to the first class",
    }
    CALIBRATION: Option<Calibration> {
        name: "calibration",
        kind: Kind::Choice(&["none", "platt", "temperature", "isotonic"]),
        default: Some("none"),
        applies_to: Machine::is_classifier,
        help: "How scores become probabilities",
    }
    CALIBRATION_FOLDS: usize {
        name: "calibration-folds",
        kind: Kind::Integer(2, 1_000_000),
        default: Some("5"),
        applies_to: Machine::is_classifier,
        help: "The folds that give calibration its held-out scores",
    }
    POSITIVE_CLASS: Option<String> {
        name: "positive-class",
        kind: Kind::Label,
        default: None,
        applies_to: |machine| machine.is_classifier() || matches!(machine, OneClass | Density),
        help: "The class that metrics and thresholds are about; by default the second of two, or the anomalies",
    }
    THRESHOLD: Option<f64> {
        name: "threshold",
        kind: Kind::Share,
        default: None,
        applies_to: Machine::is_classifier,
        help: "With two calibrated classes, predict the positive one from this probability up",
    }
    SCORE_THRESHOLD: Option<f64> {
        name: "score-threshold",
        kind: Kind::Number,
        default: None,
        applies_to: |machine| machine.is_classifier() || machine == OneClass,
        help: "With two classes, predict the positive one from this score up; in one-class, accept a row from this score up",
    }
    INTERVAL: Option<f64> {
        name: "interval",
        kind: Kind::Share,
        default: None,
        applies_to: Machine::is_regressor,
        help: "Give prediction intervals that hold this share of new targets, from the residuals of 5 more fits",
    }
    TOLERANCE: f64 {
        name: "tolerance",
        kind: Kind::Positive,
        default: Some("0.001"),
        applies_to: has_tolerance,
        help: "Stop when the KKT violation is at most this",
    }
    MAX_SECONDS: Option<f64> {
        name: "max-seconds",
        kind: Kind::Positive,
        default: None,
        applies_to: any,
        help: "Stop after this long, with the best model that the time allows",
    }
    MAX_ITERATIONS: Option<u64> {
        name: "max-iterations",
        kind: Kind::Integer(1, u64::MAX),
        default: None,
        applies_to: has_tolerance,
        help: "Steps allowed in each problem; by default 1000 a row, and at least 10 million",
    }
    SHRINKING: bool {
        name: "shrinking",
        kind: Kind::Choice(&["true", "false"]),
        default: Some("true"),
        applies_to: |machine| has_tolerance(machine) && machine != KernelPca,
        help: "Set settled rows aside while solving; the optimum is the same either way",
    }
    CACHE_MB: f64 {
        name: "cache-mb",
        kind: Kind::NonNegative,
        default: Some("1024"),
        applies_to: any,
        help: "Megabytes of kernel values to keep, taken only as needed and within a container's limit",
    }
    THREADS: Option<usize> {
        name: "threads",
        kind: Kind::Integer(1, MAX_THREADS as u64),
        default: None,
        applies_to: any,
        help: "Threads to use; by default every available core, at most OMP_NUM_THREADS",
    }
    DEVICE: Device {
        name: "device",
        kind: Kind::Choice(Device::WORDS),
        default: Some("cpu"),
        applies_to: Machine::is_svm,
        help: "Compute the kernel on the processor, or on the graphics card that `mercer devices` names",
    }
    SEED: u64 {
        name: "seed",
        kind: Kind::Integer(0, u64::MAX),
        default: Some("0"),
        applies_to: any,
        help: "Seeds every random choice, such as folds",
    }
}

#[cfg(test)]
fn check_type<T: OptionValue>(key: Key<T>) {
    let texts = match key.kind {
        Kind::Integer(least, most) => vec![least.to_string(), most.to_string()],
        Kind::Choice(words) => words.iter().map(|&word| word.to_owned()).collect(),
        Kind::Kernel | Kind::Label => vec!["rbf".to_owned()],
        Kind::ClassWeight => vec!["a=2".to_owned()],
        Kind::Columns => vec!["1,3".to_owned()],
        Kind::Number | Kind::Positive | Kind::NonNegative | Kind::Share => vec!["0.5".to_owned()],
    };
    assert!(key.default.is_some() || T::UNSET.is_some(), "{} needs a default", key.name);
    for text in texts.iter().map(String::as_str).chain(key.default) {
        assert!(key.kind.accepts(text) && T::read(text).is_some(), "{} is {text}", key.name);
    }
}
