\name{coef.mercer_svm}
\alias{coef.mercer_svm}
\alias{fitted.mercer_svm}
\alias{residuals.mercer_svm}
\alias{print.mercer_svm}
\alias{summary.mercer_svm}
\alias{print.summary.mercer_svm}
\alias{problem_report}
\alias{row_reports}
\title{Look into a Support Vector Machine}
\description{A linear model's weights, the predictions for the training rows, and what the solver found.}
\usage{
\method{coef}{mercer_svm}(object, scaled = TRUE, \dots)
\method{fitted}{mercer_svm}(object, \dots)
\method{residuals}{mercer_svm}(object, \dots)
\method{summary}{mercer_svm}(object, \dots)
problem_report(model)
row_reports(model, problem = 1)
}
\arguments{
  \item{object, model}{a model.}
  \item{scaled}{whether the weights are for the scaled columns and response, as in \pkg{e1071}, or for the
    data's own units.}
  \item{\dots}{must be empty.}
  \item{problem}{a row of \code{problem_report}. A fit solves one problem, or one for each class or pair.}
}
\value{
  \code{coef} gives the intercept and weights of a linear kernel's decision values: a vector, or a matrix with a
  column for each.

  \code{problem_report} gives a data frame of each problem's \code{iterations}, objectives, \code{margin}, numbers
  of \code{support_vectors} and of \code{bounded} ones, and the \code{rho_or_epsilon} that a nu machine found.

  \code{row_reports} gives a data frame of each training \code{row} with its \code{alpha}, \code{slack} and
  \code{status}. A regression's reports are in the response's own units.
}
\examples{
model <- svm(Species ~ ., iris, kernel = "linear")
coef(model, scaled = FALSE)
problem_report(model)
subset(row_reports(model, 3), status == "bounded-wrong")
}
