\name{write_svm}
\alias{write_svm}
\alias{read_svm}
\title{Exchange Models with Other Languages}
\description{
  Writes and reads Mercer's model file, which its command line and its C, C++, Julia and Rust libraries share.
  \code{read_svm} opens the model files of LIBSVM and LIBLINEAR too.
  To keep a model for R alone, use \code{\link{saveRDS}}.
}
\usage{
write_svm(model, file, format = c("mercer", "libsvm", "liblinear"))
read_svm(file, kernel = NULL, objects = NULL)
}
\arguments{
  \item{model}{a model.}
  \item{file}{the file's name.}
  \item{format}{Mercer's, LIBSVM's, or for a linear model LIBLINEAR's. In the last two, classes are whole numbers.
    LIBSVM's has no place for scaling, so fit with \code{scale = FALSE}. Whatever a format cannot hold is an error.}
  \item{kernel}{if the kernel has functions, which no file can hold, the kernel as it was given to the fit.}
  \item{objects}{if that kernel is over objects, all those that the model was trained on.}
}
\details{
  The file holds the scaling, calibration, values for missing cells, names of classes and columns, and factors' levels
  and contrasts. So it scores the same table in every language. It holds no formula, so a term such as \code{log(x)} or
  \code{a:b} must be given as a column with the name that it has in \code{model$SV}. Factors may also come expanded
  in that way. In a model from the command line, such columns are named \code{column=level}.
}
\value{The model; invisibly for \code{write_svm}.}
\examples{
file <- tempfile()
write_svm(svm(Species ~ ., iris), file)
predict(read_svm(file), iris[c(1, 51, 101), 1:4])
}
