\name{cross_validate}
\alias{cross_validate}
\alias{print.mercer_validation}
\alias{plot.mercer_validation}
\title{Cross-Validate a Support Vector Machine}
\description{
  Predicts each fold of the rows by a fit on the others. The imputation, the columns' scaling and the calibration
  never see a held-out row.
}
\usage{
cross_validate(x, y = NULL, data = NULL, \dots, folds = 5, formula = NULL,
               weights = NULL, groups = NULL, subset = NULL,
               na.action = na.omit, progress = NULL, repeats = 1)

\method{plot}{mercer_validation}(x,
  type = if (is.null(x$residuals)) "roc" else "residuals", \dots)
}
\arguments{
  \item{x, y, data, formula, weights, groups, subset, na.action, progress}{as in \code{\link{svm}}. For \code{plot}, \code{x} is a result.}
  \item{\dots}{the machine, kernel and options, as in \code{\link{svm}}. For \code{plot}, graphical parameters.}
  \item{folds}{a number of folds, which are stratified and keep groups whole, and which \code{\link{set.seed}}
    fixes. Or your own fold for each row.}
  \item{repeats}{how many times to draw the folds. The metrics are of all repeats, and the predictions of the first.}
  \item{type}{\code{"roc"}, \code{"precision-recall"} or \code{"residuals"}.}
}
\details{
  Novelty detection and densities learn nothing from a response, but are judged by it if there is one. The anomalies are
  the \code{positive.class}, or else \code{FALSE}, or -1 among 1 and -1, or the rarer of two classes. Without a response,
  every row should be accepted, and a density is scored by its mean logarithm.
}
\value{
  A list.
  \item{metrics}{each of \code{\link{svm_metrics}()} that suits the machine, over all the rows. Of two classes, the
    second level is the positive one, unless \code{positive.class} names the other.}
  \item{by.fold}{the same for each fold.}
  \item{predicted, scores, probabilities, intervals, log.densities, residuals}{the held-out predictions, as far as the
    machine has them.}
  \item{positive.class, curve}{the positive class, and its recall, precision and false positive rate at each threshold.}
  \item{confusion}{a classifier's table of true and predicted classes.}
  \item{folds}{each training row's fold.}
  \item{na.action}{the rows that were dropped for their missing values, if any.}
  \item{converged}{whether every fit did.}
}
\examples{
found <- cross_validate(Species ~ ., iris, cost = 10, probability = TRUE)
found
found$confusion
plot(cross_validate(factor(am) ~ wt + hp, mtcars))
cross_validate(mpg ~ wt + hp, mtcars, folds = mtcars$gear)$by.fold
}
