\name{tune.svm}
\alias{tune.svm}
\alias{best.svm}
\alias{tune.control}
\alias{print.mercer_tune}
\alias{summary.mercer_tune}
\alias{print.summary.mercer_tune}
\title{Tune a Support Vector Machine}
\description{
  Finds the options that cross-validate best, and fits them to all the rows. Given a grid, it scores every point on
  every fold. Given none, it chooses the scaling, \code{gamma}, \code{cost}, \code{nu} and \code{epsilon} from ranges
  that suit the data, and drops hopeless points early.
}
\usage{
tune.svm(x, y = NULL, data = NULL, degree = NULL, gamma = NULL, coef0 = NULL,
         cost = NULL, nu = NULL, class.weights = NULL, epsilon = NULL, \dots,
         ranges = NULL, metric = NULL, folds = tunecontrol$cross,
         tunecontrol = tune.control(), formula = NULL, weights = NULL,
         groups = NULL, subset = NULL, na.action = na.omit, fitted = TRUE,
         progress = NULL, repeats = 1, outer.folds = NULL, search.rest = FALSE,
         search.threshold = FALSE)

best.svm(x, tunecontrol = tune.control(), \dots)

tune.control(random = FALSE, nrepeat = 1, repeat.aggregate = mean,
             sampling = c("cross", "fix", "bootstrap"), sampling.aggregate = mean,
             sampling.dispersion = stats::sd, cross = 10, fix = 2 / 3, nboot = 10,
             boot.size = 9 / 10, best.model = TRUE, performances = TRUE,
             error.fun = NULL)
}
\arguments{
  \item{x, y, data, formula, weights, groups, subset, na.action, fitted, progress}{as in \code{\link{svm}}.}
  \item{degree, gamma, coef0, cost, nu, epsilon}{the grid's values.}
  \item{class.weights}{as in \code{svm}, or a list of values for the grid, each for one class or \code{"balanced"}.}
  \item{\dots}{arguments of \code{svm} that stay fixed. \code{max.seconds} is the budget of the whole search.
    For \code{best.svm}, any arguments of \code{tune.svm}.}
  \item{ranges}{a named list with the grid's values of any other arguments, such as \code{type} and \code{kernel}.}
  \item{metric}{one of \code{\link{svm_metrics}()}. By default \code{"accuracy"}, or \code{"mse"} for regression.
    \code{"cost"} weighs each error by its \code{class.weights}.}
  \item{folds, repeats}{as in \code{\link{cross_validate}}.}
  \item{outer.folds}{if given, the whole search is repeated without each of so many folds, for a score that is not
    optimistic.}
  \item{search.rest}{whether to search the other options automatically at each point of the grid.}
  \item{search.threshold}{whether to choose the threshold between two classes too.}
  \item{tunecontrol}{from \code{tune.control}, here or in \pkg{e1071}.}
  \item{cross}{the number of folds.}
  \item{best.model, performances}{whether the result is to have those.}
  \item{random, nrepeat, repeat.aggregate, sampling, sampling.aggregate, sampling.dispersion, fix, nboot, boot.size,
    error.fun}{settings for \code{e1071::tune(svm, ...)}. \code{tune.svm} refuses any but their defaults.}
}
\details{
  Ctrl-C ends the search with a warning, and keeps the best so far.

  Anomalies are scored as in \code{\link{cross_validate}}. A grid of novelty detectors goes by accuracy, as in \pkg{e1071}, and
  other searches with a response go by the AUC. With neither, the search finds the tightest boundary that rejects about
  \code{nu} of the held-out rows.

  \code{best.svm} gives only the best model. If \pkg{e1071} is attached, a call that \code{tune.svm} refuses goes to
  that package's \code{best.svm}, with a message.
}
\value{
  A list.
  \item{best.parameters}{a data frame of one row, whose columns are arguments of \code{svm}.}
  \item{best.performance}{its error: the metric, or 1 less the metric where higher is better. It is optimistic, as it
    was chosen on the rows that measure it.}
  \item{outer.score, outer.standard.error, outer.fold.scores}{with \code{outer.folds}, the metric itself on rows that
    no search saw.}
  \item{best.model}{the model.}
  \item{performances}{each point's options, \code{error}, and \code{dispersion} over the folds. An option of no use to a
    point is \code{NA}. If some points were not scored on every fold, \code{complete} says which were.}
  \item{train.ind}{for each fold, the rows that were trained on.}
  \item{na.action}{the rows that were dropped for their missing values, if any.}
  \item{complete}{\code{FALSE} if Ctrl-C or the budget ended the search.}
}
\seealso{\code{\link{plot.mercer_tune}}}
\examples{
search <- tune.svm(Species ~ ., data = iris, gamma = 2^(-4:0), cost = 2^(0:4))
search
predict(search$best.model, iris[c(1, 71, 140), ])

tune.svm(mpg ~ ., data = mtcars, folds = 5)
tune.svm(iris[1:4], iris$Species, ranges = list(
  type = c("C-classification", "crammer-singer"), kernel = c("linear", "radial")
))$performances
}
