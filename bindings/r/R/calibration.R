# Probabilities from anyone's scores, and how good probabilities are.

calibrate <- function(scores, y, method = "platt", weights = NULL) {
  y <- as.factor(y)
  if (anyNA(y)) fail("`y` has missing values")
  scores <- by_level(scores, levels(y), "scores")
  handle <- .Call(C_calibrator_fit, check_string(method), t(scores), as.integer(y), as_weights(weights))
  on.exit(release(handle))
  for (message in .Call(C_calibrator_warnings, handle)) warn(message)
  calibrator <- list(method = method, levels = levels(y), bytes = .Call(C_calibrator_to_bytes, handle))
  structure(calibrator, class = "mercer_calibrator")
}

predict.mercer_calibrator <- function(object, newdata, ...) {
  refuse_dots(...)
  scores <- by_level(newdata, object$levels, "newdata")
  handle <- .Call(C_calibrator_from_bytes, object$bytes)
  on.exit(release(handle))
  probabilities <- t(.Call(C_calibrator_probabilities, handle, t(scores)))
  dimnames(probabilities) <- list(rownames(scores), object$levels)
  probabilities
}

print.mercer_calibrator <- function(x, ...) {
  cat("Calibration by", x$method, "for the classes", toString(x$levels), "\n")
  invisible(x)
}

probability_metrics <- function(probabilities, y, weights = NULL) {
  y <- as.factor(y)
  if (anyNA(y)) fail("`y` has missing values")
  probabilities <- as.matrix(as_rows(probabilities, "probabilities"))
  classes <- colnames(probabilities) %||% levels(y)
  if (length(classes) != ncol(probabilities) || !all(y %in% classes)) {
    fail("`probabilities` must have a column for each class: ", quoted(levels(y)))
  }
  measure <- function(metric) {
    .Call(C_probability_metric, metric, t(probabilities), match(y, classes), as_weights(weights))
  }
  vapply(c("log-loss", "brier-score", "expected-calibration-error"), measure, 0)
}

as_weights <- function(weights) {
  if (is.null(weights)) NULL else if (is.numeric(weights)) as.double(weights) else fail("`weights` must be numbers")
}

# Scores in the order of the levels, if their names give another. A lone score is the second level's.
by_level <- function(scores, levels, name) {
  scores <- as.matrix(as_rows(scores, name))
  if (ncol(scores) == 1 && length(levels) == 2) {
    favours_first <- c(levels[1], paste(levels, collapse = "/"))
    return(if (any(colnames(scores) %in% favours_first)) -scores else scores)
  }
  if (any(grepl("/", setdiff(colnames(scores), levels), fixed = TRUE)) || ncol(scores) != length(levels)) {
    fail("`", name, "` must have a column for each of the ", length(levels), " classes, as type = \"scores\" gives")
  }
  if (setequal(colnames(scores), levels)) scores[, match(levels, colnames(scores)), drop = FALSE] else scores
}
