\name{ksvm}
\alias{ksvm}
\alias{kpca}
\title{Fit Models by the Calls of kernlab}
\description{
  These take the arguments of \code{ksvm} and \code{kpca} in the package \pkg{kernlab}, fit with Mercer, and return
  objects of \pkg{kernlab}'s own classes. So its accessors, \code{predict} and \code{plot} work on them.
  Attach this package after \pkg{kernlab}, which must be installed.
}
\usage{
ksvm(x, \dots)
kpca(x, \dots)
}
\arguments{
  \item{x}{a formula, a matrix or vector of numbers, a \code{kernelMatrix}, or a list of strings.}
  \item{\dots}{the arguments below, in \pkg{kernlab}'s order and with its defaults, and \code{threads} as in
    \code{\link{svm}}. One that is unknown or has no effect gives a warning.}
}
\section{Arguments of ksvm}{
  \describe{
    \item{\code{y}, or after a formula \code{data}}{the response, or the formula's variables.}
    \item{\code{scaled = TRUE}}{whether to standardise the columns, and then a regression's response: one value, or one
      for each column or term. Factors are never scaled. If a column to be scaled is constant, none is.}
    \item{\code{type}}{\code{"C-svc"}, \code{"nu-svc"}, \code{"spoc-svc"}, \code{"kbb-svc"}, \code{"one-svc"},
      \code{"eps-svr"} or \code{"nu-svr"}. By default it follows from the response.}
    \item{\code{kernel = "rbfdot"}}{the name of one of \pkg{kernlab}'s kernels, a function of class \code{"kernel"}, or
      \code{"matrix"} if \code{x} holds the kernel's values. For a list, the default is \code{"stringdot"}.}
    \item{\code{kpar = "automatic"}}{a list of the named kernel's parameters. \code{sigma} multiplies the distance, as
      \code{gamma} does in \code{svm}. The automatic one comes from \code{kernlab::sigest}.}
    \item{\code{C = 1}, \code{nu = 0.2}, \code{epsilon = 0.1}, \code{class.weights}}{as \code{cost} and the others in
      \code{svm}.}
    \item{\code{prob.model = FALSE}}{whether to fit a classifier's probabilities, or the Laplace width of a
      regression's errors, from three folds.}
    \item{\code{cross = 0}}{the number of folds for the error that \code{kernlab::cross} gives.}
    \item{\code{fit = TRUE}}{whether to predict the training rows.}
    \item{\code{cache}, \code{tol}, \code{shrinking}, \code{subset}, \code{na.action}}{as \code{cachesize},
      \code{tolerance} and the others in \code{svm}, with its defaults.}
  }
}
\section{Arguments of kpca}{
  \describe{
    \item{\code{data}, \code{kernel}, \code{kpar = list(sigma = 0.1)}, \code{na.action}}{as in \code{ksvm}. Nothing is scaled.}
    \item{\code{features = 0}}{the number of components, or 0 for all whose eigenvalues are above \code{th}.}
    \item{\code{th = 1e-4}}{the smallest useful eigenvalue, of the centred kernel matrix over the number of rows.}
  }
}
\section{Calls that go on to kernlab}{
  \pkg{kernlab} fits these itself, after a message that says why.
  \itemize{
    \item The types \code{"C-bsvc"} and \code{"eps-bsvr"}.
    \item A \code{"nu-svc"} that finds no margin.
    \item A kernel or kernel matrix that is not symmetric.
    \item \code{prob.model = TRUE}, if the held-out scores of some class are no better than chance.
    \item \code{kpca} with more than 1000 components.
  }
}
\section{Kernels}{
  \code{vanilladot}, \code{rbfdot}, \code{laplacedot}, \code{polydot}, \code{tanhdot} and \code{anovadot} become built-in
  \link{kernels}, here and in \code{svm}. So does \code{stringdot}, but for the types \code{"exponential"} and \code{"constant"},
  and \code{"sequence"} with a \code{lambda} above 1. \pkg{kernlab} computes the others, in blocks.
}
\value{
  An object of \pkg{kernlab}'s class \code{"ksvm"} or \code{"kpca"}, which needs only \pkg{kernlab} to predict.
  While this package is loaded, it computes a built-in string kernel for \pkg{kernlab}'s \code{predict}.
  As there, a regression's \code{fitted} and \code{error} are in the units of the scaled response.
  A component's sign may be the opposite of \pkg{kernlab}'s.

  The attribute \code{"mercer"} of a \code{"ksvm"} is the same fit as a model of \code{\link{svm}}, which predicts with
  Mercer and can be given to \code{\link{write_svm}}. It is absent if the fit was made from a matrix of kernel values, as it is
  with a \code{stringdot} that is not built in.
}
\examples{
if (requireNamespace("kernlab")) {
  model <- ksvm(Species ~ ., iris, C = 10, cross = 3)
  print(kernlab::cross(model))
  print(predict(model, iris[c(1, 71, 140), ]))

  kernlab::eig(kpca(~., iris[1:4], features = 2))
}
}
