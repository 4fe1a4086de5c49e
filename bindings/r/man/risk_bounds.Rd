\name{risk_bounds}
\alias{risk_bounds}
\alias{minimize_risk}
\alias{bound_countable}
\alias{bound_margin}
\alias{bound_support_vectors}
\alias{bound_vc}
\alias{print.mercer_bounds}
\title{Bounds on a Classifier's Risk}
\description{
  What learning theory says of a classifier's error on new rows: for a model, or from plain figures.
  \code{minimize_risk} chooses a two-class machine's \code{degree} or \code{cost} by its bound. The bounds are often
  vacuous, and \code{\link{cross_validate}} is the sharper tool.
}
\usage{
risk_bounds(model, x, y = NULL, weights = NULL, delta = 0.05)
minimize_risk(x, y = NULL, data = NULL, degree = NULL, cost = NULL, \dots,
              delta = 0.05, formula = NULL, weights = NULL, groups = NULL,
              subset = NULL, na.action = na.omit, fitted = TRUE, progress = NULL)

bound_countable(rows, prior, delta = 0.05)
bound_vc(rows, training.error, vc.dimension, delta = 0.05)
bound_margin(rows, training.error, radius, margin, vc.dimension = Inf, delta = 0.05)
bound_support_vectors(rows, support.vectors)
}
\arguments{
  \item{model}{a classifier.}
  \item{x, y, weights}{as in \code{\link{svm}}. For \code{risk_bounds}, those that the model was given; after a
    formula, \code{x} is its data.}
  \item{data, formula, groups, subset, na.action, fitted, progress, \dots}{as in \code{\link{svm}}.}
  \item{degree, cost}{several rising values of one of them. With degrees, the kernel is by default polynomial.}
  \item{delta}{the probability that a bound fails.}
  \item{rows}{the number of training rows.}
  \item{prior}{the prior weight of a classifier that has no training error.}
  \item{training.error}{the share of rows that are wrong; for the margin bound, or inside the margin.}
  \item{vc.dimension}{see \code{\link{vc_dimension}}.}
  \item{radius}{see \code{\link{kernel_radius}}.}
  \item{margin}{1 over the norm of the weights, as in \code{\link{problem_report}}.}
  \item{support.vectors}{their number.}
}
\value{
  A data frame with a row for each bound, which prints in words. It has the \code{name} and \code{value}, whether that
  is \code{vacuous} or only an \code{estimate}, the figures that went into it, its \code{statement} and its
  \code{assumptions}.

  \code{minimize_risk} gives the chosen model. Its field \code{bounds} has a row for each value, and says which was
  \code{chosen}.
}
\examples{
bound_vc(rows = 10000, training.error = 0.02, vc.dimension = 11)
risk_bounds(svm(Species == "setosa" ~ ., iris, kernel = "linear"), iris)

x <- matrix(runif(4000, -1, 1), ncol = 2)
model <- minimize_risk(x, rowSums(x^2) > 0.6, degree = 1:4, coef0 = 1, cost = 10)
model$bounds[c("degree", "value", "chosen")]
}
