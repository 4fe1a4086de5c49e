\name{validate_svm}
\alias{validate_svm}
\alias{svm_importance}
\title{Judge a Model on New Rows}
\description{
  \code{validate_svm} gives every metric of \code{\link{cross_validate}} for a fitted model. \code{svm_importance}
  ranks the variables by how much worse the model does when each is shuffled among the rows. Give both rows that the
  model was not trained on.
}
\usage{
validate_svm(model, newdata, y = NULL, weights = NULL, positive.class = NULL,
             threshold = NULL, score.threshold = NULL, interval = NULL,
             na.action = na.omit, threads = NULL, progress = NULL)

svm_importance(model, newdata, y = NULL, metric = NULL, repeats = 5,
               weights = NULL, positive.class = NULL, na.action = na.omit,
               threads = NULL, progress = NULL)
}
\arguments{
  \item{model}{a model from \code{\link{svm}} or \code{\link{read_svm}}.}
  \item{newdata, positive.class, threshold, score.threshold, interval}{as in \code{\link{predict.mercer_svm}}.}
  \item{y}{the true labels; by default the formula's response in \code{newdata}.}
  \item{weights, na.action, threads, progress}{as in \code{\link{svm}}.}
  \item{metric}{one of \code{\link{svm_metrics}()}; by default the one that \code{\link{tune.svm}} would use.}
  \item{repeats}{how many times each variable is shuffled. \code{\link{set.seed}} fixes the shuffles.}
}
\value{
  \code{validate_svm} gives a list like that of \code{cross_validate}, with the rows as its only fold.

  \code{svm_importance} gives a data frame of each \code{variable}, its \code{importance} and that figure's
  \code{standard.error}, with the most important first. A factor is one variable.
}
\examples{
train <- seq(1, 150, 2)
model <- svm(Species ~ ., iris[train, ])
validate_svm(model, iris[-train, ])
svm_importance(model, iris[-train, ])
}
