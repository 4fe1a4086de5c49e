\name{kernels}
\alias{kernels}
\alias{as_kernel}
\alias{check_kernel}
\alias{is_universal}
\alias{kernel_additive_chi2}
\alias{kernel_anova}
\alias{kernel_chi2}
\alias{kernel_cosine}
\alias{kernel_hellinger}
\alias{kernel_intersection}
\alias{kernel_matern}
\alias{kernel_tanimoto}
\alias{kernel_constant}
\alias{kernel_function}
\alias{kernel_laplacian}
\alias{kernel_linear}
\alias{kernel_gram}
\alias{kernel_normalized}
\alias{kernel_on_columns}
\alias{kernel_on_features}
\alias{kernel_on_matrix}
\alias{kernel_outer}
\alias{kernel_polynomial}
\alias{kernel_quadratic}
\alias{kernel_rbf}
\alias{kernel_sigmoid}
\alias{Ops.mercer_kernel}
\alias{format.mercer_kernel}
\alias{print.mercer_kernel}
\title{Kernels}
\description{
  Makes kernels for \code{\link{svm}}. They can be added and multiplied, with each other, with functions and with
  numbers that are not negative. There are also \link[=string_kernels]{kernels for strings}.
}
\usage{
kernel_linear()
kernel_rbf(gamma = NULL, sigma = NULL)
kernel_laplacian(gamma = NULL, norm = NULL)
kernel_polynomial(degree = NULL, gamma = NULL, coef0 = NULL)
kernel_sigmoid(gamma = NULL, coef0 = NULL)
kernel_cosine()
kernel_anova(degree = NULL, gamma = NULL)
kernel_matern(gamma = NULL, nu = NULL)
kernel_chi2(gamma = NULL)
kernel_additive_chi2()
kernel_intersection()
kernel_hellinger()
kernel_tanimoto()
kernel_constant(value)
kernel_quadratic(b)

kernel_normalized(kernel)
kernel_on_columns(kernel, columns)
kernel_on_matrix(kernel, a)
kernel_on_features(kernel, f, width)
kernel_outer(f)
kernel_function(f, block = FALSE)

as_kernel(kernel)
kernel_gram(kernel, x, z = x)
check_kernel(kernel, x)
is_universal(kernel)
}
\arguments{
  \item{gamma, sigma, degree, coef0}{parameters. One that is left out comes from the arguments of \code{svm}, where
    \code{gamma} defaults to 1 over the sum of the scaled columns' variances. For \code{kernel_anova},
    \code{kernel_matern} and \code{kernel_chi2} its default is another, which also follows the columns' spread.}
  \item{nu}{the smoothness: 0.5, 1.5 by default, or 2.5.}
  \item{norm}{1, the default, or 2.}
  \item{value}{a number that is not negative.}
  \item{b}{a symmetric positive semidefinite matrix.}
  \item{kernel}{a kernel object, a function of two examples, or an expression such as
    \code{"0.7*rbf(gamma=2) + linear"}.}
  \item{columns}{columns' numbers.}
  \item{a}{a matrix with a row for each new feature.}
  \item{f}{a function: see below.}
  \item{width}{the number of features that \code{f} returns.}
  \item{block}{whether \code{f} takes many examples on each side, as two matrices of rows or two vectors of objects,
    and returns their matrix of values. That is far quicker.}
  \item{x, z}{rows, strings or objects.}
}
\details{
  \tabular{ll}{
    \code{kernel_linear} \tab \code{sum(x * z)} \cr
    \code{kernel_rbf} \tab \code{exp(-gamma * sum((x - z)^2))}, with \code{gamma = 1 / (2 * sigma^2)} \cr
    \code{kernel_laplacian} \tab \code{exp(-gamma * sum(abs(x - z)^norm)^(1 / norm))} \cr
    \code{kernel_polynomial} \tab \code{(gamma * sum(x * z) + coef0)^degree} \cr
    \code{kernel_sigmoid} \tab \code{tanh(gamma * sum(x * z) + coef0)} \cr
    \code{kernel_cosine} \tab \code{sum(x * z) / sqrt(sum(x^2) * sum(z^2))} \cr
    \code{kernel_anova} \tab \code{sum(exp(-gamma * (x - z)^2))^degree} \cr
    \code{kernel_matern} \tab Matern's function of the distance, with the length scale \code{1 / gamma} \cr
    \code{kernel_chi2} \tab \code{exp(-gamma * sum((x - z)^2 / (x + z)))} \cr
    \code{kernel_additive_chi2} \tab \code{sum(2 * x * z / (x + z))} \cr
    \code{kernel_intersection} \tab \code{sum(pmin(x, z))} \cr
    \code{kernel_hellinger} \tab \code{sum(sqrt(x * z))} \cr
    \code{kernel_tanimoto} \tab \code{sum(x * z) / sum(x^2 + z^2 - x * z)} \cr
    \code{kernel_quadratic} \tab \code{x \%*\% b \%*\% z} \cr
    \code{kernel_normalized} \tab \code{k(x, z) / sqrt(k(x, x) * k(z, z))} \cr
    \code{kernel_on_columns} \tab \code{k(x[columns], z[columns])} \cr
    \code{kernel_on_matrix} \tab \code{k(a \%*\% x, a \%*\% z)} \cr
    \code{kernel_on_features} \tab \code{k(f(x), f(z))} \cr
    \code{kernel_outer} \tab \code{f(x) * f(z)} \cr
    \code{kernel_function} \tab \code{f(x, z)}
  }
  The five from \code{kernel_chi2} to \code{kernel_tanimoto} refuse negative values, so with them \code{svm} does not
  scale by default. \code{scale = "min-max"} suits them.

  Functions see scaled rows, or the objects themselves. They run on R's own thread, and an error or interrupt in one
  comes out of the fit as itself.

  \pkg{kernlab}'s kernel objects are kernels too. Each becomes a built-in kernel if one is equal, and otherwise
  \pkg{kernlab} computes its values in blocks: see \code{\link{ksvm}}.
}
\value{
  A kernel object. \code{kernel_gram} gives the kernel's values, with a row for each of \code{x}.
  \code{check_kernel} tries Mercer's condition on a sample of \code{x}, and gives a list with \code{valid}, a
  \code{verdict} in words, and the figures behind it. A sample can prove a kernel invalid, but not valid.
  \code{is_universal} says whether the kernel is known to approximate any continuous function.
}
\examples{
kernel <- 0.7 * kernel_rbf(gamma = 2) + kernel_polynomial(degree = 2, coef0 = 1)
svm(Species ~ ., iris, kernel = kernel)

letters_in <- function(word) strsplit(word, "")[[1]]
shared <- function(a, b) length(intersect(letters_in(a), letters_in(b)))
words <- c("banana", "canal", "naval", "kiwi", "twig", "wilt")
check_kernel(shared, words)$verdict
model <- svm(words, rep(c("a", "i"), each = 3), kernel = shared)
predict(model, c("lava", "twilit"))
}
