//! From the values of a model's functions to labels, scores and probabilities.

use crate::Result;
use crate::base::error::ensure;
use crate::engine::pairs;
use crate::model::head::{Calibrated, Head, Output};
use crate::model::parts::Parts;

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
                Ok(self.targets.len().max(1))
            }
            Output::Intervals => {
                ensure!(
                    !self.decision.half_widths.is_empty(),
                    Unsupported,
                    "the model has no intervals; they need a regression with the option interval, such as 0.9"
                );
                Ok(2 * functions)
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

    /// Whether the label is the same for all values that are within their `bounds` of `values`. For
    /// `every_vote` that must hold of each pair of classes too.
    pub(super) fn is_decided(
        &self,
        values: &[f64],
        bounds: &[f64],
        every_vote: bool,
        scratch: &mut HeadScratch,
    ) -> bool {
        let is_sure = |(value, bound): (&f64, &f64)| value.abs() > *bound || *bound == 0.0;
        let all_sure = || values.iter().zip(bounds).fold(true, |all, pair| all & is_sure(pair));
        let boundary = self.decision.boundary();
        match &self.head {
            Head::Novelty | Head::Signs => values
                .iter()
                .zip(bounds)
                .all(|(value, bound)| is_sure((&(value - boundary), bound))),
            _ if self.decision.score_threshold.is_some()
                && !matches!(self.head, Head::Nearest(_)) =>
            {
                is_sure((&(lead(values) - boundary), &bounds.iter().sum()))
            }
            Head::Argmax => {
                let best = first_largest(values.iter());
                let mut others =
                    values.iter().zip(bounds).enumerate().filter(|&(class, _)| class != best);
                others.all(|(_, (value, bound))| {
                    is_sure((&(values[best] - value), &(bounds[best] + bound)))
                })
            }
            Head::Votes { .. } | Head::RankedVotes(_) if every_vote && !all_sure() => false,
            Head::Votes { .. } | Head::RankedVotes(_) if values.len() == 1 => all_sure(),
            Head::Votes { as_libsvm } => {
                is_vote_decided(values, bounds, *as_libsvm, |class| class, scratch)
            }
            Head::RankedVotes(ranks) => {
                is_vote_decided(values, bounds, true, |class| ranks[class], scratch)
            }
            Head::Identity | Head::Projection | Head::Nearest(_) | Head::Density { .. } => true,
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
            Head::Identity if output == Output::Intervals => {
                let ends = values
                    .iter()
                    .zip(&self.decision.half_widths)
                    .map(|(value, half)| [value - half, value + half]);
                return out.iter_mut().zip(ends.flatten()).for_each(|(out, end)| *out = end);
            }
            Head::Signs if output == Output::Scores => return out.copy_from_slice(values),
            Head::Signs => {
                let labels = values.iter().map(|&value| self.classes.labels[self.side(value)]);
                return out.iter_mut().zip(labels).for_each(|(out, label)| *out = label);
            }
            Head::Identity | Head::Projection => return out.copy_from_slice(values),
            Head::Nearest(centroids) => centroids.score(values, scores),
            Head::Novelty => return out.fill([-1.0, 1.0][self.side(values[0])]),
            Head::Argmax => scores.copy_from_slice(values),
            Head::Votes { as_libsvm } => vote(values, *as_libsvm, |class| class, votes, scores),
            Head::RankedVotes(ranks) => vote(values, true, |class| ranks[class], votes, scores),
        }
        let class = match (output, &self.calibration) {
            (Output::Scores, _) => return out.copy_from_slice(scores),
            (Output::Labels, _) if self.decision.score_threshold.is_some() => {
                self.side(lead(if is_one_score { values } else { scores }))
            }
            (_, None) => first_largest(scores.iter()),
            (_, Some(Calibrated { calibrator, class_weights, threshold })) => {
                let given =
                    if calibrator.is_pairwise() || is_one_score { values } else { &*scores };
                calibrator.apply(given, calibration, probabilities);
                match (output, threshold) {
                    (Output::Probabilities, _) => return out.copy_from_slice(probabilities),
                    (_, Some(threshold)) => {
                        let positive = usize::from(!self.decision.is_first_positive);
                        if probabilities[positive] >= *threshold { positive } else { 1 - positive }
                    }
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

    /// Which of two classes has this `score`, which is positive for the second.
    fn side(&self, score: f64) -> usize {
        usize::from(match self.decision.score_threshold {
            None => score > 0.0,
            Some(threshold) if self.decision.is_first_positive => -score < threshold,
            Some(threshold) => score >= threshold,
        })
    }
}

/// The one score of two classes, or how far the second's is above the first's.
fn lead(scores: &[f64]) -> f64 {
    if let [first, second] = scores { second - first } else { scores[0] }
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

/// Whether the winner of the [`vote`] wins however the pairs' scores err within their `bounds`.
fn is_vote_decided(
    pair_scores: &[f64],
    bounds: &[f64],
    as_libsvm: bool,
    rank: impl Fn(usize) -> usize,
    scratch: &mut HeadScratch,
) -> bool {
    let HeadScratch { scores, votes, probabilities: rivals, .. } = scratch;
    vote(pair_scores, as_libsvm, &rank, votes, scores);
    let best = first_largest(scores.iter());
    let lead = votes
        .iter()
        .enumerate()
        .filter(|&(class, _)| class != best)
        .map(|(_, other)| votes[best] - other);
    let doubts =
        pair_scores.iter().zip(bounds).filter(|(score, bound)| score.abs() <= **bound).count();
    // A vote that changes sides takes at most two from the lead. That settles nearly every row.
    if lead.fold(f64::INFINITY, f64::min) > 2.0 * doubts as f64 {
        return true;
    }
    // Otherwise, take the winner at its worst and each rival at its best.
    rivals.copy_from_slice(scores);
    let mut worst = scores[best];
    for ((first, second), (&score, &bound)) in
        pairs(votes.len()).zip(pair_scores.iter().zip(bounds))
    {
        // A class's tie-breaking fraction moves by at most a third of what its scores do.
        let drift = if as_libsvm { 0.0 } else { bound / 3.0 };
        for (class, own) in [(first, -score), (second, score)] {
            let is_open = own.abs() <= bound && bound > 0.0;
            match class == best {
                true => worst -= drift + f64::from(is_open && own >= 0.0),
                false => rivals[class] += drift + f64::from(is_open && own <= 0.0),
            }
        }
    }
    rivals.iter().enumerate().all(|(class, &rival)| {
        class == best || rival < worst || worst == scores[best] && rival == scores[class]
    })
}

fn first_largest<T: PartialOrd>(values: impl Iterator<Item = T>) -> usize {
    values
        .enumerate()
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
        .map_or(0, |best| best.0)
}
