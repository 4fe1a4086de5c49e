# What the models for caret, parsnip and mlr3 share. None of those packages is loaded on our account.

.onLoad <- function(libname, pkgname) {
  once_loaded("parsnip", register_parsnip)
  once_loaded("mlr3", register_mlr3)
}

# A framework that has changed must not stop this package from loading.
once_loaded <- function(package, register) {
  hook <- function(...) {
    tryCatch(register(), error = function(error) warn("mercer cannot join ", package, ": ", conditionMessage(error)))
  }
  setHook(packageEvent(package, "onLoad"), hook)
  if (isNamespaceLoaded(package)) hook()
}

# svm() with a list of further `arguments`. The model's call names the data, and so does not hold it.
svm_with <- function(x, y, weights, arguments) {
  arguments$fitted <- arguments[["fitted"]] %||% FALSE
  do.call("svm", c(alist(x = x, y = y, weights = weights), arguments))
}

# The classes' `probabilities` in the order of the levels, with 0 for a level that the training rows lacked.
by_all_levels <- function(probabilities, levels) {
  all <- matrix(0 * probabilities[, 1], nrow(probabilities), length(levels), dimnames = list(NULL, levels))
  all[, match(colnames(probabilities), levels)] <- probabilities
  all
}
