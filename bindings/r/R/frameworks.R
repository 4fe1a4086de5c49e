# What the models for caret, parsnip and mlr3 share.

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
