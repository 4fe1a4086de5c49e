//! What a model can make of its functions' values.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{bail, suggest};
use crate::calibration::Calibrator;
use crate::model::centroids::Centroids;
use crate::{Error, Result};

/// What to predict for each row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// One number: the class's label, the regression's value, the density, or for `one-class` 1 or −1.
    /// A model of several targets has one for each, and so it has of scores.
    #[default]
    Labels,
    /// A score for each class, the largest being the uncalibrated label's. A machine with one function
    /// has one score; between two classes it is positive for the second.
    Scores,
    /// One-vs-one's own scores, for the pairs (0, 1), (0, 2), …, each positive for its second class.
    PairScores,
    /// A probability for each class, from a calibrated model.
    Probabilities,
    /// The coordinate along each component of `kernel-pca` or `kernel-lda`.
    Projections,
    /// One number: the density, in the units of the data as it was given.
    Densities,
    /// Its natural logarithm, which stays finite where the density underflows.
    LogDensities,
    /// For each target of a regression, the lower and the upper end of its prediction interval. It needs the
    /// option `interval`.
    Intervals,
}

const OUTPUTS: [(Output, &str); 8] = [
    (Output::Labels, "labels"),
    (Output::Scores, "scores"),
    (Output::PairScores, "pair-scores"),
    (Output::Probabilities, "probabilities"),
    (Output::Projections, "projections"),
    (Output::Densities, "densities"),
    (Output::LogDensities, "log-densities"),
    (Output::Intervals, "intervals"),
];

impl FromStr for Output {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match OUTPUTS.iter().find(|output| output.1 == name) {
            Some(output) => Ok(output.0),
            None => bail!(
                InvalidOption,
                "unknown output `{name}`: {}",
                suggest(name, OUTPUTS.map(|output| output.1))
            ),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(OUTPUTS[*self as usize].1)
    }
}

/// What a model makes of its functions' values.
#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    /// One function for each pair of classes, which votes.
    Votes {
        /// Whether ties go as in LIBSVM: a score of 0 to the pair's second class, and equal votes to the
        /// earliest class. Otherwise they go to the first, and to the larger sum of scores.
        as_libsvm: bool,
    },
    /// One function for each class; the largest wins.
    Argmax,
    /// One function for each target, which has the second of two classes where that is positive.
    Signs,
    /// The value is the prediction.
    Identity,
    /// 1 where the value is positive, and else −1.
    Novelty,
    /// Votes whose ties go as in LIBSVM, where each class has this place in the order.
    RankedVotes(Vec<usize>),
    /// The values are projections, and there is no label.
    Projection,
    /// The values are projections, and the likeliest class among them wins.
    Nearest(Centroids),
    /// The value is a mixture of Gaussians whose peaks are 1.
    Density {
        /// The logarithm of the factor that makes it a density.
        log_factor: f64,
    },
}

/// How a model's scores become probabilities, and those a label.
#[derive(Clone, Debug)]
pub struct Calibrated {
    /// From scores to probabilities.
    pub calibrator: Calibrator,
    /// The label maximises weight × probability.
    pub class_weights: Vec<f64>,
    /// Or, of two classes, is the positive one from this probability up.
    pub threshold: Option<f64>,
}

/// The options that shape a model's answers, read once so that no row has to.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    /// Whether thresholds speak of the first of two classes.
    pub is_first_positive: bool,
    pub score_threshold: Option<f64>,
    /// For each target, half the width of its prediction interval.
    pub half_widths: Vec<f64>,
}

/// How large a regression's errors were on rows that its fits had not seen: each size, rising, and the
/// share of new rows that can be expected to err by no more.
#[derive(Clone, Debug, Default)]
pub struct Residuals(pub Vec<(f64, f64)>);
