//! From the values of a model's functions to labels, scores and probabilities.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{bail, ensure, suggest};
use crate::calibration::Calibrator;
use crate::model::{Centroids, Parts, pairs};
use crate::{Error, Result};

/// What to predict for each row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// One number: the class's label, the regression's value, the density, or for `one-class` 1 or −1.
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
}

const OUTPUTS: [(Output, &str); 7] = [
    (Output::Labels, "labels"),
    (Output::Scores, "scores"),
    (Output::PairScores, "pair-scores"),
    (Output::Probabilities, "probabilities"),
    (Output::Projections, "projections"),
    (Output::Densities, "densities"),
    (Output::LogDensities, "log-densities"),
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

impl Head {
    /// Whether the values' digits matter beyond the fit's tolerance, so that `f32` will not do.
    pub(super) fn is_exacting(&self) -> bool {
        matches!(self, Self::Projection | Self::Nearest(_) | Self::Density { .. })
    }
}

/// How a model's scores become probabilities, and those a label.
#[derive(Clone, Debug)]
pub struct Calibrated {
    /// From scores to probabilities.
    pub calibrator: Calibrator,
    /// The label maximises weight × probability.
    pub class_weights: Vec<f64>,
    /// Or, of two classes, is the second from this probability up.
    pub threshold: Option<f64>,
}

/// Room for one row's intermediate results.
#[derive(Default)]
pub struct HeadScratch {
    scores: Vec<f64>,
    votes: Vec<f64>,
    probabilities: Vec<f64>,
    calibration: Vec<f64>,
}

impl HeadScratch {
    pub fn fit_to(&mut self, parts: &Parts) {
        for by_class in [&mut self.scores, &mut self.votes, &mut self.probabilities] {
            by_class.resize(parts.classes.len(), 0.0);
        }
        self.calibration.resize(
            parts.calibration.as_ref().map_or(0, |with| with.calibrator.scratch_len()),
            0.0,
        );
    }
}

impl Parts {
    /// The numbers that `output` has for each row.
    pub(crate) fn width(&self, output: Output) -> Result<usize> {
        let (functions, votes) =
            (self.expansion.offsets.len(), self.expansion.class_starts.is_some());
        let machine = self.settings.machine();
        match output {
            Output::Labels => {
                ensure!(
                    self.head != Head::Projection,
                    Unsupported,
                    "{machine} predicts no labels; transform the rows, which gives their projections"
                );
                Ok(1)
            }
            Output::Scores => {
                let is_by_class = votes && functions > 1 || matches!(self.head, Head::Nearest(_));
                Ok(if is_by_class { self.classes.len() } else { functions })
            }
            Output::Projections => {
                ensure!(
                    matches!(self.head, Head::Projection | Head::Nearest(_)),
                    Unsupported,
                    "only kernel-pca and kernel-lda have projections, and this model is {machine}"
                );
                Ok(functions)
            }
            Output::Densities | Output::LogDensities => {
                ensure!(
                    matches!(self.head, Head::Density { .. }),
                    Unsupported,
                    "only the machine density has {output}, and this model is {machine}"
                );
                Ok(1)
            }
            Output::PairScores => {
                ensure!(
                    votes,
                    Unsupported,
                    "only a one-vs-one classifier has pair-scores; ask this model for scores"
                );
                Ok(functions)
            }
            Output::Probabilities => {
                ensure!(
                    self.classes.len() > 0,
                    Unsupported,
                    "only a classifier has probabilities, and this model is {machine}"
                );
                ensure!(
                    self.calibration.is_some(),
                    Unsupported,
                    "the model has no probabilities; train it with the option calibration, such as platt"
                );
                Ok(self.classes.len())
            }
        }
    }

    /// Whether the head can work from these `values` without overflow.
    pub(super) fn can_conclude(&self, values: &[f64], scratch: &mut HeadScratch) -> bool {
        match &self.head {
            Head::Nearest(centroids) => {
                centroids.score(values, &mut scratch.scores);
                scratch.scores.iter().all(|score| score.is_finite())
            }
            Head::Density { log_factor } => (values[0] + log_factor).exp().is_finite(),
            _ => true,
        }
    }

    /// Writes one row's `output`, from the `values` of the functions there. A density's value is
    /// given as its logarithm.
    pub(crate) fn conclude(
        &self,
        values: &[f64],
        output: Output,
        scratch: &mut HeadScratch,
        out: &mut [f64],
    ) {
        let HeadScratch { scores, votes, probabilities, calibration } = scratch;
        let is_one_score = values.len() == 1 && !matches!(self.head, Head::Nearest(_));
        match &self.head {
            Head::Density { log_factor } => {
                let log = values[0] + log_factor;
                return out.fill(if output == Output::LogDensities { log } else { log.exp() });
            }
            _ if matches!(output, Output::PairScores | Output::Projections)
                || output == Output::Scores && is_one_score =>
            {
                return out.copy_from_slice(values);
            }
            Head::Identity | Head::Projection => return out.copy_from_slice(values),
            Head::Nearest(centroids) => centroids.score(values, scores),
            Head::Novelty => return out.fill(if values[0] > 0.0 { 1.0 } else { -1.0 }),
            Head::Argmax => scores.copy_from_slice(values),
            Head::Votes { as_libsvm } => vote(values, *as_libsvm, |class| class, votes, scores),
            Head::RankedVotes(ranks) => vote(values, true, |class| ranks[class], votes, scores),
        }
        let class = match (output, &self.calibration) {
            (Output::Scores, _) => return out.copy_from_slice(scores),
            (_, None) => first_largest(scores.iter()),
            (_, Some(Calibrated { calibrator, class_weights, threshold })) => {
                let given =
                    if calibrator.is_pairwise() || is_one_score { values } else { &*scores };
                calibrator.apply(given, calibration, probabilities);
                match (output, threshold) {
                    (Output::Probabilities, _) => return out.copy_from_slice(probabilities),
                    (_, Some(threshold)) => usize::from(probabilities[1] >= *threshold),
                    (_, None) => first_largest(
                        probabilities
                            .iter()
                            .zip(class_weights)
                            .map(|(p, weight)| p * weight)
                            .zip(scores.iter()),
                    ),
                }
            }
        };
        out[0] = self.classes.labels[class];
    }
}

/// Scores each class by its votes, plus a fraction under a half that breaks ties.
fn vote(
    pair_scores: &[f64],
    as_libsvm: bool,
    rank: impl Fn(usize) -> usize,
    votes: &mut [f64],
    scores: &mut [f64],
) {
    votes.fill(0.0);
    scores.fill(0.0);
    for ((first, second), &score) in pairs(votes.len()).zip(pair_scores) {
        let won = f64::from(score > 0.0 || as_libsvm && score == 0.0 && rank(first) < rank(second));
        (votes[first], votes[second]) = (votes[first] + (1.0 - won), votes[second] + won);
        (scores[first], scores[second]) = (scores[first] - score, scores[second] + score);
    }
    for (class, (score, own)) in scores.iter_mut().zip(&*votes).enumerate() {
        let fraction = if as_libsvm {
            -(rank(class) as f64) / votes.len() as f64
        } else {
            *score / (1.0 + score.abs())
        };
        *score = own + fraction / 3.0;
    }
}

fn first_largest<T: PartialOrd>(values: impl Iterator<Item = T>) -> usize {
    values
        .enumerate()
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
        .map_or(0, |best| best.0)
}
