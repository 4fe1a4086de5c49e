\name{calibrate}
\alias{calibrate}
\alias{predict.mercer_calibrator}
\alias{print.mercer_calibrator}
\alias{probability_metrics}
\title{Probabilities from Scores}
\description{
  Turns any classifier's scores into probabilities, and measures how good probabilities are. For a model of
  Mercer's, \code{svm(probability = TRUE)} does the calibration itself.
}
\usage{
calibrate(scores, y, method = "platt", weights = NULL)
\method{predict}{mercer_calibrator}(object, newdata, \dots)
probability_metrics(probabilities, y, weights = NULL)
}
\arguments{
  \item{scores, newdata}{a column for each class, by name or in the order of the levels. Two classes may have just
    one, which is positive for the second unless its name says otherwise. Calibrate on rows that the classifier was
    not trained on.}
  \item{y}{each row's true class.}
  \item{method}{\code{"platt"}, \code{"temperature"} or \code{"isotonic"}.}
  \item{weights}{a weight for each row.}
  \item{object}{a calibrator.}
  \item{\dots}{must be empty.}
  \item{probabilities}{a column for each class, by name or in the order of the levels.}
}
\value{
  \code{calibrate} gives a calibrator, whose predictions have a column for each class. \code{probability_metrics}
  gives \code{log-loss}, \code{brier-score} and \code{expected-calibration-error}; lower is better.
}
\examples{
calibrator <- calibrate(-mtcars$wt, mtcars$am)
predict(calibrator, c(-2, -3, -4))
probability_metrics(predict(calibrator, -mtcars$wt), mtcars$am)
}
