# Smaller models: fewer support vectors, or only weights.

compress_svm <- function(model, newdata, support.vectors = 0, na.action = na.omit, threads = NULL, progress = NULL) {
  check_model(model)
  check_count(support.vectors, 0)
  if (missing(newdata)) {
    if (support.vectors > 0) fail("give `newdata`, the rows on which to match the model's scores")
    if (!missing(na.action) || !is.null(threads) || !is.null(progress)) {
      fail("`na.action`, `threads` and `progress` need `newdata`")
    }
    return(smaller_model(model, .Call(C_model_without_support_vectors, live_handle(model))))
  }
  x <- new_rows(model, newdata)
  incomplete <- is_incomplete(x, imputes(model))
  if (length(omission(incomplete, row_names(x), na.action))) x <- take_rows(x, which(!incomplete))
  smaller_model(model, with_rows(model, x, list(), function(handle, data) {
    .Call(C_model_compress, handle, data, support.vectors, thread_count(threads), observer(progress))
  }))
}

# `model` around a `handle` that has some of its support vectors.
smaller_model <- function(model, handle) {
  kept <- match(part(handle, "support_indices"), part(live_handle(model), "support_indices"))
  small <- new_model(handle, model$y.scale)
  for (message in setdiff(small$report$warnings, model$report$warnings)) warn(message)
  fields <- c("tot.nSV", "nSV", "rho", "coefs", "report")
  model[fields] <- small[fields]
  model$engine[c("handle", "bytes")] <- small$engine[c("handle", "bytes")]
  model$index <- model$index[kept]
  if (!is.null(model$SV)) model$SV <- take_rows(model$SV, kept)
  if (!is.null(model$engine$objects)) model$engine$objects <- model$engine$objects[kept]
  # These are of the model as it was fitted, and grow with its rows.
  model[c("fitted", "decision.values", "residuals")] <- list(NULL)
  model$validation <- NULL
  model
}

print_compression <- function(report) {
  if (isTRUE(report$weights_only)) cat("The model has only its weights.\n")
  if (!isTRUE(report$approximate)) return()
  share <- report$changed_label_share
  changed <- if (!is.na(share)) sprintf("%.3g%% of the labels changed, and", 100 * share)
  cat(strwrap(paste(
    sprintf("An approximation of a model with %.0f. On %.0f rows,", report$original_support_vectors, report$compared_rows),
    changed, sprintf("the scores erred by %.3g in root mean square.", report$score_rms_error)
  )), sep = "\n")
}
