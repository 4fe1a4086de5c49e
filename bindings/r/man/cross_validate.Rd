\name{cross_validate}
\alias{cross_validate}
\alias{print.mercer_validation}
\title{Cross-Validate a Support Vector Machine}
\description{
  Predicts each fold of the rows by a fit on the others. The columns' scaling and the calibration never see a
  held-out row.
}
\usage{
cross_validate(x, y = NULL, data = NULL, \dots, folds = 5, formula = NULL,
               weights = NULL, groups = NULL, subset = NULL,
               na.action = na.omit, progress = NULL)
}
\arguments{
  \item{x, y, data, formula, weights, groups, subset, na.action, progress}{as in \code{\link{svm}}.}
  \item{\dots}{the machine, kernel and options, as in \code{\link{svm}}.}
  \item{folds}{a number of folds, which are stratified and keep groups whole, and which \code{\link{set.seed}}
    fixes. Or your own fold for each row.}
}
\details{
  Novelty detection is scored by its accuracy. A response, if there is one, takes no part in the fits: it is \code{TRUE}
  for the rows that should be accepted and \code{FALSE} for the others. Without one, every row should be accepted.
}
\value{
  A list.
  \item{metrics}{each of \code{\link{svm_metrics}()} that suits the machine, over all the rows. Of two classes, the
    second level is the positive one.}
  \item{by.fold}{the same for each fold.}
  \item{predicted, scores, probabilities}{the held-out predictions.}
  \item{confusion}{a classifier's table of true and predicted classes.}
  \item{folds}{each training row's fold.}
  \item{na.action}{the rows that were dropped for their missing values, if any.}
  \item{converged}{whether every fit did.}
}
\examples{
found <- cross_validate(Species ~ ., iris, cost = 10, probability = TRUE)
found
found$confusion
cross_validate(mpg ~ wt + hp, mtcars, folds = mtcars$gear)$by.fold
}
