\name{plot.mercer_svm}
\alias{plot.mercer_svm}
\title{Plot a Support Vector Machine}
\description{Draws a model's predictions over two variables, with the training rows and the support vectors.}
\usage{
\method{plot}{mercer_svm}(x, data, formula = NULL, fill = TRUE, grid = 50,
  slice = list(), symbolPalette = palette(), svSymbol = "x", dataSymbol = "o",
  color.palette = NULL, \dots)
}
\arguments{
  \item{x}{a model.}
  \item{data}{the data that it was trained on.}
  \item{formula}{the axes, as \code{vertical ~ horizontal}. Needed if the model has more than two variables.}
  \item{fill}{whether to colour the plane by the prediction.}
  \item{grid}{the number of predictions along each axis.}
  \item{slice}{named values for the other variables, which are otherwise 0 or their first level.}
  \item{symbolPalette}{a colour for each class's rows.}
  \item{svSymbol, dataSymbol}{the symbols for support vectors and for other rows.}
  \item{color.palette}{a function that gives so many colours for the plane.}
  \item{\dots}{passed to \code{\link[graphics]{plot.default}}.}
}
\value{The model, invisibly.}
\examples{
model <- svm(Species ~ ., iris)
plot(model, iris, Petal.Width ~ Petal.Length,
     slice = list(Sepal.Width = 3, Sepal.Length = 6))
plot(svm(mpg ~ hp + wt, mtcars), mtcars)
}
