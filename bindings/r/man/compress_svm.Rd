\name{compress_svm}
\alias{compress_svm}
\title{Make a Model Smaller and Quicker}
\description{
  Chooses some of a model's support vectors, and fits their coefficients to the model's own scores. A linear model
  can instead keep only its weights, which changes no score beyond rounding.
}
\usage{
compress_svm(model, newdata, support.vectors = 0, na.action = na.omit,
             threads = NULL, progress = NULL)
}
\arguments{
  \item{model}{a model.}
  \item{newdata}{rows like those to be predicted, such as the training rows. They need no response. A linear model
    that keeps only its weights needs no rows.}
  \item{support.vectors}{the most to keep. Only a linear model can keep none.}
  \item{na.action}{what to do with rows that have missing values.}
  \item{threads, progress}{as in \code{\link{predict.mercer_svm}}.}
}
\value{
  A model with the same formula, scaling and calibration, but no fitted values. Its \code{report} says whether it is
  \code{approximate} or has \code{weights_only}. With \code{newdata}, the report also has the
  \code{original_support_vectors}, the number of \code{compared_rows}, the \code{changed_label_share} of
  those, and the \code{score_rms_error} and \code{score_max_error}. A regression's errors are in the
  units of its response.
}
\examples{
small <- compress_svm(svm(Species ~ ., iris), iris, support.vectors = 15)
small$report$changed_label_share

coef(compress_svm(svm(Species ~ ., iris, kernel = "linear")))
}
