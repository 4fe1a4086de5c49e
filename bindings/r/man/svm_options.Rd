\name{svm_options}
\alias{svm_options}
\alias{svm_machines}
\alias{svm_metrics}
\title{Machines and Options}
\description{Lists the library's machines and options, all of which \code{\link{svm}} takes, and the
  metrics of \code{\link{tune.svm}}.}
\usage{
svm_machines()
svm_options(type = NULL)
svm_metrics()
}
\arguments{
  \item{type}{a machine, to list only its options.}
}
\details{
  The defaults here are the library's. Those of \code{svm} differ for \code{scale} and \code{gamma}, and it
  draws a \code{seed} from R's generator. \code{sigma} is the width in \eqn{\exp(-d^2 / 2\sigma^2)}{exp(-d^2 / (2 sigma^2))};
  what \pkg{kernlab} calls \code{sigma} is \code{gamma} here.
}
\value{
  A data frame whose rows have the library's names. For machines it gives the \code{type} and \code{task}; for
  options, the R \code{argument}, \code{default}, \code{values} and \code{help}. The metrics come as names.
}
\examples{
svm_machines()
svm_options("one-class")[c("argument", "default")]
}
