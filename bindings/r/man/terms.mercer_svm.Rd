\name{terms.mercer_svm}
\alias{terms.mercer_svm}
\alias{formula.mercer_svm}
\alias{model.frame.mercer_svm}
\title{A Model's Formula, Terms and Frame}
\description{
  For a model that was fitted to a formula, these give that formula with any \code{.} written out, its terms, and the
  variables that it was fitted to. \code{\link{update}} relies on them.
}
\usage{
\method{terms}{mercer_svm}(x, \dots)
\method{formula}{mercer_svm}(x, \dots)
\method{model.frame}{mercer_svm}(formula, \dots)
}
\arguments{
  \item{x, formula}{a model.}
  \item{\dots}{for \code{model.frame}, arguments such as \code{data} that replace those of the model's call.}
}
\details{
  A formula that only adds and removes names leaves its environment out of the model, so its variables are looked for
  in the data and then from the caller.
}
\value{A terms object without an intercept, as in \pkg{e1071}; a formula; or a data frame.}
\examples{
model <- svm(Species ~ ., iris)
labels(terms(model))
update(model, . ~ . - Sepal.Width)
}
