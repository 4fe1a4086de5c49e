# A model for caret's train().

caret_svm <- function(kernel = "radial") {
  kernel <- kernel_of(kernel)
  if (is_precomputed(kernel)) fail("caret resamples rows alone, so it cannot take a precomputed kernel")
  tuned <- c(if (is.character(kernel)) intersect(c("degree", "gamma"), kernel_parameters[[kernel]]), "cost")
  list(
    label = paste("Support Vector Machine with the kernel", format(kernel)), library = "mercer",
    type = c("Classification", "Regression"), tags = c("Kernel Method", "Support Vector Machines", "Accepts Case Weights"),
    parameters = data.frame(parameter = tuned, class = "numeric", label = tuned),
    grid = function(x, y, len = NULL, search = "grid") caret_grid(tuned, NCOL(x), len, search),
    fit = function(x, y, wts, param, lev, last, classProbs, ...) {
      svm_with(x, y, wts, c(list(kernel = kernel, ...), param, if (classProbs && is.factor(y)) list(probability = TRUE)))
    },
    predict = function(modelFit, newdata, submodels = NULL) unname(stats::predict(modelFit, newdata)),
    prob = function(modelFit, newdata, submodels = NULL) {
      probabilities <- stats::predict(modelFit, newdata, type = "probabilities")
      as.data.frame(by_all_levels(probabilities, modelFit$levels))
    },
    levels = function(x) x$levels,
    predictors = function(x, ...) c(x$engine$design$variables, x$engine$design$string_column),
    # The simplest models come first.
    sort = function(x) x[do.call(order, unname(x[tuned])), , drop = FALSE]
  )
}

# `count` values of each `tuned` argument around svm()'s default, or so many points at random.
caret_grid <- function(tuned, columns, count, search) {
  if (search == "grid") {
    steps <- seq_len(count) - ceiling(count / 2)
    return(expand.grid(list(degree = seq_len(min(count, 3)), gamma = 4^steps / columns, cost = 4^steps)[tuned]))
  }
  powers <- function(low, high) 2^stats::runif(count, low, high)
  data.frame(degree = sample.int(3, count, TRUE), gamma = powers(-6, 4) / columns, cost = powers(-5, 10))[tuned]
}
