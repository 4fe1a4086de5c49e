\name{write.svm}
\alias{write.svm}
\title{Export a Model and Its Scaling for LIBSVM}
\description{
  Writes the files that \code{write.svm} in \pkg{e1071} does. One of that package's own models is passed on to it.
}
\usage{
write.svm(object, svm.file = "Rdata.svm", scale.file = "Rdata.scale",
          yscale.file = "Rdata.yscale")
}
\arguments{
  \item{object}{a model with one of \pkg{e1071}'s types and kernels.}
  \item{svm.file}{the file for the model, in LIBSVM's format. It takes scaled columns, and its classes are the
    positions of the response's levels.}
  \item{scale.file}{the file for the centre and the scale of each column that was scaled, one column to a line.}
  \item{yscale.file}{the same for a regression's response, if that was scaled.}
}
\details{
  The file has no probabilities, and a model that has them gives a warning. \code{\link{write_svm}} keeps the
  whole of any model in one file.
}
\value{\code{NULL}, invisibly.}
\examples{
files <- tempfile(c("model", "scale"))
write.svm(svm(Species ~ ., iris), files[1], files[2])
read.table(files[2])
}
