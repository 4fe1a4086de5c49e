\name{plot.mercer_tune}
\alias{plot.mercer_tune}
\title{Plot a Search}
\description{
  Draws the error over the first one or two options that vary, at its best over any others, and marks the winner.
  The values are evenly spaced, whatever their sizes.
}
\usage{
\method{plot}{mercer_tune}(x, type = c("contour", "perspective"), theta = 60,
  col = "lightblue", main = "Performance of svm", xlab = NULL, ylab = NULL,
  swapxy = FALSE, transform.x = identity, transform.y = identity,
  transform.z = identity, color.palette = grDevices::hcl.colors, nlevels = 10,
  \dots)
}
\arguments{
  \item{x}{a result of \code{\link{tune.svm}}.}
  \item{type}{for two options, a heat map or a surface.}
  \item{theta, col}{the surface's angle and colour.}
  \item{main, xlab, ylab}{titles.}
  \item{swapxy}{whether to swap the two options.}
  \item{transform.x, transform.y, transform.z}{functions for the axes' labels and for the error.}
  \item{color.palette, nlevels}{a function that gives colours for the heat map, and about how many.}
  \item{\dots}{further graphical parameters.}
}
\value{\code{x}, invisibly.}
\examples{
search <- tune.svm(Species ~ ., data = iris, gamma = 2^(-6:2), cost = 2^(-2:4), folds = 5)
plot(search, transform.x = log2, transform.y = log2)
}
