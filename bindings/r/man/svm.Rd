\name{svm}
\alias{svm}
\alias{mercer}
\alias{mercer-package}
\title{Fit a Support Vector Machine}
\description{
  Fits a classifier, a regression or a novelty detector. The arguments are those of \code{svm} in the
  package \pkg{e1071}, and so is the optimum, except where Details says otherwise.
}
\usage{
svm(x, y = NULL, scale = TRUE, type = NULL, kernel = "radial", degree = 3,
    gamma = NULL, coef0 = 0, cost = 1, nu = 0.5, class.weights = NULL,
    cachesize = 1024, tolerance = 0.001, epsilon = 0.1, shrinking = TRUE,
    cross = 0, probability = FALSE, fitted = TRUE, data = NULL, \dots,
    formula = NULL, weights = NULL, groups = NULL, subset = NULL,
    na.action = na.omit, schedule = NULL, start = NULL, threads = NULL,
    progress = NULL)
}
\arguments{
  \item{x}{a formula, or the training rows: a matrix, a vector, a data frame, or a sparse matrix from
    \pkg{Matrix}, \pkg{SparseM} or \pkg{slam}. For a \link[=string_kernels]{string kernel}, strings or a data frame
    with a column of them. If the kernel is a function, also a character vector or a
    list of any objects. If it is \code{"precomputed"}, the square matrix of its values. That is the
    default kernel for a \code{kernelMatrix} from \pkg{kernlab}.}
  \item{y}{the response: a factor, strings or logicals to classify, numbers for regression, or
    \code{NULL} to detect novelty. A matrix of numbers is several responses, and one of logicals several labels. After a formula, the second argument is \code{data}.}
  \item{scale}{whether to give the columns mean 0 and variance 1: one value, or one for each column or
    term. Constant columns, factors' columns and sparse matrices are left as they are. If any column is
    scaled, a regression's \code{cost} and \code{epsilon} apply to the standardised response. Or
    \code{"range"}, \code{"min-max"} or \code{"standard"}, which scale every column, sparse or not, and never the response.
    With a kernel that refuses negative values, such as \code{\link{kernel_chi2}}, the default is \code{FALSE}.}
  \item{type}{\code{"C-classification"}, \code{"nu-classification"}, \code{"one-classification"},
    \code{"eps-regression"}, \code{"nu-regression"}, or any other of \code{\link{svm_machines}()}, such as
    \code{"crammer-singer"}. By default it follows from the response.}
  \item{kernel}{\code{"radial"}, \code{"linear"}, \code{"polynomial"}, \code{"sigmoid"},
    \code{"laplacian"} or \code{"precomputed"}; or an expression, object or function: see \link{kernels}.}
  \item{degree, gamma, coef0}{the kernel's parameters. For a kernel given by name, \code{gamma} defaults
    to 1 over the number of columns.}
  \item{cost}{the cost \eqn{C} of a training error.}
  \item{nu}{for the nu machines and novelty detection, the largest share of errors and the smallest of
    support vectors.}
  \item{class.weights}{factors for \code{cost}, named by class; \code{"inverse"}, for 1 over each class's
    count; or \code{"balanced"}, which gives the classes equal totals and keeps the grand total.}
  \item{cachesize}{megabytes of kernel values to keep, taken only as needed.}
  \item{tolerance}{the KKT violation at which to stop.}
  \item{epsilon}{in \code{"eps-regression"}, errors up to this size cost nothing.}
  \item{shrinking}{whether to set settled rows aside while solving.}
  \item{cross}{if not 0, the number of folds for \code{\link{cross_validate}}.}
  \item{probability}{whether to calibrate a classifier's probabilities, by Platt's method unless the option
    \code{calibration} names another. \code{\link{set.seed}} fixes the folds. For a regression, whether to
    estimate \code{sigma}.}
  \item{fitted}{whether to predict the training rows.}
  \item{data}{a data frame, list or matrix with the formula's variables.}
  \item{\dots}{any other of \code{\link{svm_options}()}, such as \code{multiclass = "one-vs-all"},
    \code{calibration = "isotonic"} or \code{max.seconds = 60}. With \code{impute = "mean"} or \code{"median"}, missing
    values are filled and their rows kept. \code{interval = 0.9} gives a regression prediction intervals.
    \code{strings} names the column that a string kernel sees.}
  \item{formula}{the formula, if it is not given as \code{x}.}
  \item{weights}{a weight for each row, which counts as so many copies of it.}
  \item{groups}{a group for each row, such as a patient. A group's rows always share a fold.}
  \item{subset}{the rows to train on. Like \code{weights} and \code{groups}, it may name columns of \code{data}.}
  \item{na.action}{\code{\link{na.omit}}, \code{\link{na.exclude}} or \code{\link{na.fail}}. Printing the
    result says how many rows were dropped, and dropping more than half gives a warning.}
  \item{schedule}{two numbers, \code{c(factor, beta)}, that set a classifier's \code{cost} to
    \code{factor * n^beta / (2 * n)} for \code{n} rows. It warns if consistency needs another \code{beta}.}
  \item{start}{an earlier model of the same \code{type} and columns.
    The fit begins from it, and so is quicker after \code{cost} changed or some rows were added or dropped. The folds of
    \code{cross} do not use it.}
  \item{threads}{the most threads to use. By default every core, up to \env{OMP_NUM_THREADS}.}
  \item{progress}{a function to call about every 0.1 seconds, with a list of \code{fraction},
    \code{kkt_violation}, \code{iterations} and \code{seconds}.}
}
\details{
  No argument is silently ignored. One of \pkg{e1071}'s that has no effect, such as \code{gamma} with the
  linear kernel, gives a warning. Any other that is unknown or cannot be honoured is an error. Errors have
  the class \code{"mercer_error"}, and warnings \code{"mercer_warning"}.

  Classes are taken in the order in which they first appear, and a tied vote goes to the earliest. With the
  option \code{threshold} or \code{score.threshold}, which speak of the second class, they are in the order of their levels.

  Three cases give another model than \pkg{e1071}'s. \code{class.weights} count in \code{"nu-classification"}
  too. The columns of an interaction of factors go unscaled, as other factors' do. A dense matrix from
  \pkg{Matrix} is scaled, as other dense matrices are.

  A model can be saved with \code{\link{saveRDS}} or sent to a \pkg{parallel} worker. Ctrl-C ends a fit.
}
\value{
  A list of class \code{"mercer_svm"}, with these among its fields.
  \item{SV}{the support vectors: scaled if dense, strings if there are only those, and \code{NULL} for a precomputed kernel.}
  \item{sparse}{whether \code{SV} is a sparse matrix.}
  \item{index}{their rows in the data as it was given, before \code{subset} and \code{na.action}.}
  \item{coefs, rho}{each decision value is the sum of \code{coefs} times the kernel, less \code{rho}. One-vs-one
    has a column of \code{coefs} for each class but the support vector's own.}
  \item{tot.nSV, nSV}{the number of support vectors, and for one-vs-one the number in each class.}
  \item{levels, labels}{the response's levels, and the model's classes as positions among them.}
  \item{fitted, decision.values, residuals}{the predictions for the training rows.}
  \item{scaled, x.scale, y.scale}{which columns were scaled, their centres and scales, and the response's.}
  \item{accuracies, tot.accuracy}{with \code{cross}, a classifier's percentage right in each fold and in all.
    For novelty detection, that is the percentage of held-out rows that are accepted.}
  \item{MSE, tot.MSE, scorrcoeff}{with \code{cross}, a regression's mean squared errors and squared correlation.}
  \item{validation}{with \code{cross}, all that \code{\link{cross_validate}} gives.}
  \item{sigma}{the scale of a regression's held-out errors as a Laplace distribution, in the units of its decision
    values.}
  \item{type, kernel}{the machine's name, and the kernel as an expression.}
  \item{report}{\code{converged}, \code{kkt_violation}, \code{primal_objective}, \code{dual_objective},
    \code{iterations}, \code{fit_seconds}, \code{warnings}, and the library's \code{options}. The machines that
    have them add \code{eigenvalues}, \code{explained_variance}, \code{mistakes} and \code{bandwidth}.}
}
\seealso{\code{\link{predict.mercer_svm}}, \code{\link{plot.mercer_svm}}, \code{\link{coef.mercer_svm}},
  \code{\link{write_svm}}, \code{\link{tune.svm}}, \code{\link{validate_svm}}, \code{\link{risk_bounds}}}
\examples{
model <- svm(Species ~ ., iris, cost = 10)
summary(model)
table(fitted(model), iris$Species)

svm(mpg ~ wt + hp + factor(cyl), mtcars, weights = gear)
svm(iris[1:4], iris$Species, type = "crammer-singer")
svm(faithful, nu = 0.05)
}
