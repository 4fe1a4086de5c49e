//! How well predictions match the labels. Every metric counts a row by its sample weight.

use std::fmt;
use std::str::FromStr;

use crate::base::error::suggest;
use crate::{Error, Result};

/// A measure of predictions. One that the rows leave undefined, such as the AUC of one class, is NaN.
///
/// F1, AUC and average precision are about the option `positive-class`. Without it they take the second of
/// two classes, and with more classes are the plain mean of each against the rest. With several targets, a
/// metric is the plain mean over them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// The share of labels that are right.
    Accuracy,
    /// The mean over the classes of the share that is right.
    BalancedAccuracy,
    /// The harmonic mean of precision and recall.
    F1,
    /// Matthews' correlation coefficient, in Gorodkin's form for more than two classes.
    Mcc,
    /// The area under the ROC curve, of the probabilities if there are any and else of the scores.
    Auc,
    /// The mean precision at each positive row, ranked as for the AUC.
    AveragePrecision,
    /// The mean of `−ln p` for the true class. It needs calibration.
    LogLoss,
    /// The mean squared error.
    Mse,
    /// The mean absolute error.
    Mae,
    /// 1 − the mean squared error over the targets' variance.
    R2,
    /// The mean cost of a row, where a wrong label costs the `class-weight` of the true class.
    Cost,
    /// The mean logarithm of the density, over the rows that are not labelled as anomalies.
    LogDensity,
    /// The share of the targets that lie in their prediction intervals. It needs the option `interval`.
    Coverage,
}

use Metric::*;

const METRICS: [(Metric, &str); 13] = [
    (Accuracy, "accuracy"),
    (BalancedAccuracy, "balanced-accuracy"),
    (F1, "f1"),
    (Mcc, "mcc"),
    (Auc, "auc"),
    (AveragePrecision, "average-precision"),
    (LogLoss, "log-loss"),
    (Mse, "mse"),
    (Mae, "mae"),
    (R2, "r2"),
    (Cost, "cost"),
    (LogDensity, "log-density"),
    (Coverage, "coverage"),
];

impl Metric {
    /// Every metric.
    pub fn all() -> impl Iterator<Item = Self> {
        METRICS.into_iter().map(|(metric, _)| metric)
    }

    /// The name that the command line uses, such as `balanced-accuracy`.
    pub fn name(self) -> &'static str {
        METRICS[self as usize].1
    }

    /// Whether lower is better.
    pub fn is_loss(self) -> bool {
        matches!(self, LogLoss | Mse | Mae | Cost)
    }

    /// Whether it looks only at what is predicted, and not at how firmly.
    pub(super) fn judges_labels(self) -> bool {
        !matches!(self, Auc | AveragePrecision | LogLoss | LogDensity | Coverage)
    }

    /// `score`, negated if need be so that higher is better.
    pub(super) fn merit(self, score: f64) -> f64 {
        if self.is_loss() { -score } else { score }
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all().find(|metric| metric.name() == name).ok_or_else(|| {
            let hint = suggest(name, Self::all().map(Self::name));
            Error::InvalidOption(format!("unknown metric `{name}`: {hint}"))
        })
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
