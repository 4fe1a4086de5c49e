//! One class against the rest, at every threshold of its score.

use crate::Result;
use crate::base::memory;
use crate::selection::counts::ClassTotals;

/// What comes of calling a class wherever its score reaches a threshold. These are the points of the ROC
/// curve, and of the curve of precision against recall.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct OperatingPoint {
    /// The class's probability if the model is calibrated, and else its score.
    pub threshold: f64,
    /// The share of the other classes' rows that are taken for this class.
    pub false_positive_rate: f64,
    /// The share of the class's rows that are found.
    pub recall: f64,
    /// The share of the rows that are taken for this class that belong to it.
    pub precision: f64,
}

/// Each distinct score, falling, with the weight of the rows that reach it.
pub struct RankedRows(Vec<CumulativeWeights>);

#[derive(Clone, Copy, Default)]
struct CumulativeWeights {
    score: f64,
    positive: f64,
    negative: f64,
}

impl RankedRows {
    /// From each row's score, whether it is of the class, and its weight.
    pub fn of(rows: impl Iterator<Item = (f64, bool, f64)>) -> Result<Self> {
        let mut rows = memory::collect(rows.enumerate())?;
        rows.sort_unstable_by(|a, b| b.1.0.total_cmp(&a.1.0).then(a.0.cmp(&b.0)));
        let mut reached = CumulativeWeights::default();
        let steps = rows.chunk_by(|a, b| a.1.0 == b.1.0).map(|tied| {
            for &(_, (score, is_positive, weight)) in tied {
                reached.score = score;
                *(if is_positive { &mut reached.positive } else { &mut reached.negative }) +=
                    weight;
            }
            reached
        });
        memory::collect(steps).map(Self)
    }

    fn all(&self) -> CumulativeWeights {
        self.0.last().copied().unwrap_or_default()
    }

    /// Each step, after the one before it.
    fn steps(&self) -> impl Iterator<Item = (CumulativeWeights, &CumulativeWeights)> {
        std::iter::once(CumulativeWeights::default()).chain(self.0.iter().copied()).zip(&self.0)
    }

    /// The area under the ROC curve.
    pub fn area(&self) -> f64 {
        let trapezoid = |(before, now): (CumulativeWeights, &CumulativeWeights)| {
            (now.negative - before.negative) * now.positive.midpoint(before.positive)
        };
        self.steps().map(trapezoid).sum::<f64>() / (self.all().positive * self.all().negative)
    }

    pub fn average_precision(&self) -> f64 {
        let term = |(before, now): (CumulativeWeights, &CumulativeWeights)| {
            (now.positive - before.positive) * now.positive / (now.positive + now.negative)
        };
        self.steps().map(term).sum::<f64>() / self.all().positive
    }

    pub fn points(&self) -> Result<Vec<OperatingPoint>> {
        let all = self.all();
        memory::collect(self.0.iter().map(|&CumulativeWeights { score, positive, negative }| {
            OperatingPoint {
                threshold: score,
                false_positive_rate: negative / all.negative,
                recall: positive / all.positive,
                precision: positive / (positive + negative),
            }
        }))
    }

    /// The threshold with the highest `merit`, which is told the totals of the rest and of the class. It lies
    /// midway between two scores, or between a score and one of the `bounds`. Of equals, the middle one wins.
    pub fn best_threshold(
        &self,
        bounds: Option<[f64; 2]>,
        merit: impl Fn([ClassTotals; 2]) -> f64,
    ) -> Result<f64> {
        let (all, top) = (self.all(), self.0.first().map_or(0.0, |first| first.score));
        let [least, most] = bounds.unwrap_or([all.score - 2.0, top + 2.0]);
        let cuts =
            std::iter::once(CumulativeWeights { score: most, ..CumulativeWeights::default() });
        let below = self.0.iter().map(|next| next.score).chain([least]);
        let judged = cuts.chain(self.0.iter().copied()).zip(below).map(|(cut, below)| {
            let (missed, cleared) = (all.positive - cut.positive, all.negative - cut.negative);
            let totals = [
                ClassTotals { actual: all.negative, predicted: missed + cleared, right: cleared },
                ClassTotals {
                    actual: all.positive,
                    predicted: cut.positive + cut.negative,
                    right: cut.positive,
                },
            ];
            (cut.score.midpoint(below), merit(totals).max(f64::NEG_INFINITY))
        });
        let mut judged = memory::collect(judged)?;
        let best = judged.iter().map(|cut| cut.1).fold(f64::NEG_INFINITY, f64::max);
        judged.retain(|cut| cut.1 == best);
        Ok(judged[judged.len() / 2].0)
    }
}
