\name{string_kernels}
\alias{string_kernels}
\alias{kernel_mismatch}
\alias{kernel_spectrum}
\alias{kernel_subsequence}
\alias{kernel_weighted_degree}
\title{Kernels for Strings}
\description{
  Makes \link{kernels} that compare strings, such as texts, DNA and proteins. A model with one of them holds its own
  strings, so its \link[=write_svm]{file} opens in every language.
}
\usage{
kernel_spectrum(length = NULL, ignore.case = FALSE, terminated = FALSE)
kernel_mismatch(length = NULL, mismatches = NULL, alphabet = NULL,
                ignore.case = FALSE, terminated = FALSE)
kernel_subsequence(length = NULL, decay = NULL, ignore.case = FALSE,
                   terminated = FALSE)
kernel_weighted_degree(length = NULL, ignore.case = FALSE, terminated = FALSE)
}
\arguments{
  \item{length}{the number of letters that are compared at once: by default 3, and 5 for \code{kernel_mismatch}.}
  \item{mismatches}{how many of those may differ, by default 1.}
  \item{alphabet}{the number of letters that there are, by default that of the training strings.}
  \item{decay}{the factor for each letter that a subsequence spans: above 0, at most 1, and by default 0.5.}
  \item{ignore.case}{whether capitals equal small letters.}
  \item{terminated}{whether the end of a string counts as a letter, as in \pkg{kernlab}.}
}
\details{
  \tabular{ll}{
    \code{kernel_spectrum} \tab The pairs of equal substrings \cr
    \code{kernel_mismatch} \tab The same, where a substring also stands for those near it \cr
    \code{kernel_subsequence} \tab The common subsequences, of which those with gaps count less \cr
    \code{kernel_weighted_degree} \tab The equal substrings of up to \code{length} letters at equal positions
  }
  A letter is a character, not a byte. Long strings have large values, so \code{\link{kernel_normalized}} usually helps.

  The data is a character vector, a list of strings or of their letters, or a data frame. In a data frame, the strings are
  the one predictor that is of characters, or else the one that is a factor. If there are several, name it in the argument
  \code{strings} of \code{\link{svm}}. Any other kernel in a sum or product sees the other columns. A row whose string is
  missing is dropped, even with \code{impute}.
}
\value{A kernel object.}
\examples{
words <- c("banana", "canal", "naval", "kiwi", "twig", "wilt")
kernel <- kernel_normalized(kernel_spectrum(2))
predict(svm(words, rep(c("a", "i"), each = 3), kernel = kernel), c("lava", "twilit"))

cars <- data.frame(name = rownames(mtcars), mtcars)
svm(mpg ~ name + wt + hp, cars, kernel = kernel + kernel_rbf())
}
