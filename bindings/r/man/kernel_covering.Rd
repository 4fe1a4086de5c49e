\name{kernel_covering}
\alias{kernel_covering}
\alias{kernel_distances}
\alias{kernel_radius}
\alias{vc_dimension}
\alias{claimed_confidence}
\title{Capacity and Geometry of a Kernel}
\description{Measures rows in a kernel's feature space. They are taken as they are, unscaled.}
\usage{
vc_dimension(kernel, columns)
kernel_distances(kernel, x, z = x)
kernel_radius(kernel, x)
kernel_covering(kernel, x, centres = min(NROW(x), 256))
claimed_confidence(rows, classes, epsilon, c.prime, covering)
}
\arguments{
  \item{kernel}{see \link{kernels}.}
  \item{columns, rows, classes}{their numbers.}
  \item{x, z}{rows or objects.}
  \item{centres}{the most balls to cover the rows with.}
  \item{epsilon}{how far above the Bayes risk to allow.}
  \item{c.prime}{\code{2 * rows * cost}.}
  \item{covering}{a list with a \code{factor} and an \code{exponent}, as \code{kernel_covering} gives.}
}
\value{
  \item{vc_dimension}{that of the kernel's two-class machines: perhaps \code{Inf}, and \code{NaN} if it is not known.
    For a composite kernel it is an upper bound.}
  \item{kernel_distances}{a matrix with a row for each of \code{x}.}
  \item{kernel_radius}{that of the smallest ball around the rows.}
  \item{kernel_covering}{the \code{radii} with which 1, 2, \dots greedily chosen balls cover the rows. It estimates that
    \code{factor * r^-exponent} balls of radius \code{r} are needed.}
  \item{claimed_confidence}{the probability with which Theorem 1 of Glasmachers (2010) claims that
    \code{"crammer-singer"} is within \code{epsilon} of the Bayes risk. It is no guarantee: the claim is false where no
    class has a probability above a half. A value of 0 or less claims nothing.}
}
\examples{
vc_dimension(kernel_polynomial(degree = 2, coef0 = 1), columns = 4)
kernel_radius("linear", iris[1:4])
covering <- kernel_covering(kernel_rbf(0.1), iris[1:4], 50)
covering$exponent
claimed_confidence(1e6, classes = 3, epsilon = 0.1, c.prime = 10, covering)
}
