\name{predict.mercer_svm}
\alias{predict.mercer_svm}
\title{Predict with a Support Vector Machine}
\description{Predicts classes, numbers, decision values, probabilities, projections or densities for new rows.}
\usage{
\method{predict}{mercer_svm}(object, newdata, decision.values = FALSE,
  probability = FALSE, \dots,
  type = c("response", "class", "decision.values", "probabilities", "scores",
    "projections", "densities", "log.densities", "intervals", "raw"),
  na.action = na.exclude, threads = NULL, progress = NULL,
  positive.class = NULL, threshold = NULL, score.threshold = NULL,
  interval = NULL, device = NULL)
}
\arguments{
  \item{object}{a model from \code{\link{svm}} or \code{\link{read_svm}}.}
  \item{newdata}{rows in any form that \code{svm} takes; by default the training rows. Named columns are
    matched by name, and factors by their levels' names. For a precomputed kernel, a matrix of new rows by
    training rows.}
  \item{decision.values, probability}{whether to attach those outputs, as the attributes
    \code{"decision.values"} and \code{"probabilities"}.}
  \item{\dots}{must be empty.}
  \item{type}{what to return: see below.}
  \item{na.action}{by default, a row with a missing value gives \code{NA}. \code{\link{na.omit}} drops it. A model that
    was trained with \code{impute} fills it.}
  \item{positive.class, threshold, score.threshold}{with two classes, predict the positive one from this probability
    or score up. It is the second level unless it is named. No new fit is needed.}
  \item{interval}{the share of new responses that the intervals are to hold, for a model that was trained with
    \code{interval}.}
  \item{device}{\code{"cpu"} or \code{"gpu"}. The second needs a package that was linked with a library that can use a GPU.}
  \item{threads, progress}{as in \code{\link{svm}}.}
}
\value{
  By \code{type}:
  \item{"response", "class", "raw"}{a factor, numbers, or for novelty detection \code{TRUE} where a row is ordinary. A
    calibrated classifier predicts the most probable class, allowing for class weights. \code{"density"} gives
    its densities, and \code{"kernel-pca"} its projections. Several responses give a matrix.}
  \item{"intervals"}{a matrix with the lower and upper end of each prediction interval.}
  \item{"decision.values"}{a matrix as \pkg{e1071} gives it. The column \code{"a/b"} is positive for \code{a}.
    One-vs-all and all-in-one machines have a column for each class. A regression's values are in the units
    of the standardised response.}
  \item{"probabilities"}{a matrix with a column for each class, from a calibrated classifier.}
  \item{"scores"}{the matrix that the model gives in Mercer's other languages. Each column is named by the class
    that it favours, and two classes may share one.}
  \item{"projections"}{a matrix with a column for each component of \code{"kernel-pca"} or \code{"kernel-lda"}.}
  \item{"densities", "log.densities"}{the density at each row, in the data's own units, or its natural
    logarithm, which stays finite where the density underflows.}
}
\examples{
model <- svm(Species ~ ., iris, probability = TRUE)
new <- iris[c(1, 71, 140), ]
predict(model, new)
predict(model, new, type = "probabilities")
attr(predict(model, new, decision.values = TRUE), "decision.values")

predict(svm(iris[1:4], type = "kernel-pca", components = 2), new)
predict(svm(faithful, type = "density"), faithful[1:3, ], type = "log.densities")
}
