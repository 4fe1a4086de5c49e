\name{frameworks}
\alias{frameworks}
\alias{caret_svm}
\alias{mlr_learners_classif.mercer}
\alias{mlr_learners_regr.mercer}
\title{Models for caret, parsnip and mlr3}
\description{
  Each of these fits \code{\link{svm}}, for classification or regression, with probabilities and case weights.
  The engine and the learners are there as soon as both this package and their framework are loaded.
}
\usage{
caret_svm(kernel = "radial")
}
\arguments{
  \item{kernel}{any kernel of \code{svm} but \code{"precomputed"}.}
}
\value{A model to give to \code{caret::train} as its \code{method}.}
\section{caret}{
  \code{train} tunes \code{cost}, and also \code{gamma} and \code{degree} if the kernel is one of \code{svm}'s names
  and has them. Its further arguments go to \code{svm}. With \code{classProbs = TRUE} the model is calibrated.
}
\section{parsnip}{
  \code{svm_rbf}, \code{svm_poly} and \code{svm_linear} have the engine \code{"mercer"}, whose arguments go to \code{svm}.
  \code{rbf_sigma} and \code{scale_factor} are its \code{gamma}, and \code{margin} is its \code{epsilon}.
  The defaults are \code{svm}'s, but that the polynomial has \code{coef0 = 1} and a classifier has
  \code{probability = TRUE}.
}
\section{mlr3}{
  The learners are \code{"classif.mercer"} and \code{"regr.mercer"}. Their parameters are \code{type}, \code{strings} and the arguments
  in \code{\link{svm_options}()}. \code{threads} starts at 1. With \code{predict_type = "prob"} the model is calibrated.
}
\examples{
caret_svm("polynomial")$parameters
}
