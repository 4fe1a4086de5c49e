//! How a fit went.

use serde::{Deserialize, Serialize};

/// How a fit went. Where it solved several problems, such as one for each pair of classes, the
/// objectives and iterations are their sums, and the violation is their largest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether the KKT violation is within the tolerance, allowing for rounding.
    pub converged: bool,
    /// The largest violation of the optimality conditions, over all rows.
    pub kkt_violation: f64,
    /// The minimised objective.
    pub primal_objective: f64,
    /// The maximised objective, which meets the primal at the optimum.
    pub dual_objective: f64,
    /// The rows that have a coefficient.
    pub support_vectors: usize,
    /// The solver's steps.
    pub iterations: u64,
    /// The time that the fit took.
    pub fit_seconds: f64,
    /// What the user should know before trusting the model.
    pub warnings: Vec<String>,
    /// For `crammer-singer`, the share of training rows whose two best scores tie.
    pub tied_share: Option<f64>,
    /// For each component, falling. In `kernel-pca` these are the centred kernel matrix's, and in
    /// `kernel-lda` the ratios of the scatter between the classes to that within them.
    pub eigenvalues: Vec<f64>,
    /// Each eigenvalue as a share of the sum of all, kept or not.
    pub explained_variance: Vec<f64>,
    /// For `perceptron`, the mistakes in each epoch.
    pub mistakes: Vec<u64>,
    /// For `density`, the Gaussians' standard deviation, after scaling.
    pub bandwidth: Option<f64>,
    /// An SVM has one for each pair of one-vs-one, or each class of one-vs-all, or else just one. Other
    /// machines have none.
    pub problems: Vec<ProblemReport>,
    /// Whether a linear model has only its weights, and so no support vectors and no problems.
    #[serde(default)]
    pub weights_only: bool,
    /// Whether the model was [compressed](crate::Model::compress), and so only approximates the one that was
    /// fitted. It then has no certificate: it is not converged, and has no objectives and no problems.
    #[serde(default)]
    pub approximate: bool,
    /// What the last compression changed.
    pub compression: Option<Compression>,
}

/// How a compressed model differs from the one that it was made from, on the rows that it was given.
///
/// The scores are the values of the model's functions: for one-vs-one the pair scores, and for `kernel-lda`
/// the projections.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Compression {
    /// The support vectors that the model had before.
    pub original_support_vectors: usize,
    /// The rows on which the two were compared: all, unless they have more than 16 million scores.
    pub compared_rows: usize,
    /// The share of those rows whose label changed, for a classifier or `one-class`.
    pub changed_label_share: Option<f64>,
    /// The root mean square of the changes in the scores.
    pub score_rms_error: f64,
    /// The largest change in a score.
    pub score_max_error: f64,
}

/// One optimisation problem within a fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProblemReport {
    /// The solver's steps.
    pub iterations: u64,
    /// The minimised objective.
    pub primal_objective: f64,
    /// The maximised objective.
    pub dual_objective: f64,
    /// `1/‖w‖`: the distance in feature space over which a score changes by 1. It is 0 if w is.
    pub margin: f64,
    /// The rows that have a coefficient.
    pub support_vectors: usize,
    /// Those of them that are at their upper bound.
    pub bounded: usize,
    /// What `nu` came to: the margin ρ by which `nu-svc`'s solution was divided, or `nu-svr`'s epsilon.
    /// It is 0 for other machines.
    pub rho_or_epsilon: f64,
    /// The training rows whose report is not the default.
    pub(crate) rows: Vec<(usize, RowReport)>,
}

/// What became of one training row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RowReport {
    /// The row's dual variable, 0 or more. In an all-in-one machine it is the sum of the row's.
    pub alpha: f64,
    /// By how much the row misses its margin or tube.
    pub slack: f64,
    /// Its part in the solution.
    pub status: RowStatus,
}

/// A training row's part in the solution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RowStatus {
    /// It has no coefficient.
    #[default]
    NotSupport,
    /// A support vector below its bound. With the hinge loss it lies on the margin.
    Unbounded,
    /// At its bound, inside the margin but on the right side.
    BoundedCorrect,
    /// At its bound, and misclassified, outside the tube, or an outlier.
    BoundedWrong,
}

impl Report {
    /// A copy that has no problems, whose rows are most of a report.
    pub(crate) fn without_problems(&self) -> Self {
        Self {
            warnings: self.warnings.clone(),
            eigenvalues: self.eigenvalues.clone(),
            explained_variance: self.explained_variance.clone(),
            mistakes: self.mistakes.clone(),
            problems: Vec::new(),
            ..*self
        }
    }

    pub(crate) fn is_finite(&self) -> bool {
        let problems = self.problems.iter().flat_map(|problem| {
            let rows = problem.rows.iter().flat_map(|(_, row)| [row.alpha, row.slack]);
            rows.chain([
                problem.primal_objective,
                problem.dual_objective,
                problem.margin,
                problem.rho_or_epsilon,
            ])
        });
        problems
            .chain([self.kkt_violation, self.primal_objective, self.dual_objective])
            .chain(self.eigenvalues.iter().chain(&self.explained_variance).copied())
            .chain(self.bandwidth)
            .chain(self.compression.iter().flat_map(|found| {
                [
                    found.changed_label_share.unwrap_or(0.0),
                    found.score_rms_error,
                    found.score_max_error,
                ]
            }))
            .all(f64::is_finite)
    }
}
