# Cross-validating and tuning novelty detection, as e1071 does. The library scores only machines that learn
# from labels, so each fold is fitted from here.

is_novelty <- function(type, y) machine_of(type, y) == "one-class"

# A response takes no part in the fit, but says which rows a prediction should accept.
with_truth <- function(examples) {
  if (!is.null(examples$y)) {
    if (!is.factor(examples$y) || !all(levels(examples$y) %in% c("FALSE", "TRUE"))) {
      fail("to score novelty detection, the response must be TRUE for an ordinary row and FALSE for a novel one")
    }
    examples$truth <- as.logical(examples$y)
  }
  examples["y"] <- list(NULL)
  examples
}

validate_novelty <- function(problem, folds, progress) {
  examples <- problem$examples
  fold <- fold_numbers(problem, folds)
  weights <- examples$weights %||% rep(1, length(fold))
  held_out <- split(seq_along(fold), fold)
  predicted <- stats::setNames(rep(NA, length(fold)), examples$names)
  converged <- TRUE
  for (rows in held_out) {
    problem$examples$weights <- replace(weights, rows, 0)
    model <- fit_posed(after_folds(problem), TRUE, progress)
    release(model$engine$handle)
    predicted[rows] <- model$fitted[rows]
    converged <- converged && model$report$converged
  }
  is_right <- predicted == (examples$truth %||% TRUE)
  accuracy <- function(rows) stats::weighted.mean(is_right[rows], weights[rows])
  validation <- list(
    metrics = c(accuracy = accuracy(unlist(held_out))), by.fold = cbind(accuracy = vapply(unname(held_out), accuracy, 0)),
    folds = fold, converged = converged, predicted = predicted, na.action = examples$na.action
  )
  structure(validation, class = "mercer_validation")
}

tune_novelty <- function(examples, options, grid, metric, folds, refits, fitted, progress) {
  if (!is.null(metric) && check_string(metric) != "accuracy") fail("novelty detection has only the metric `accuracy`")
  if (!length(grid)) grid <- list(nu = list(formals(svm)$nu))
  examples <- with_truth(examples)
  first <- seeded(pose_search(examples, options, grid))
  options$seed <- first$options$seed
  places <- expand.grid(lapply(grid, seq_along))
  posed <- function(point) pose(examples, c(options, Map(`[[`, grid, places[point, ])))
  validations <- lapply(seq_len(nrow(places)), function(point) validate_novelty(posed(point), folds, progress))

  shown <- Map(function(name, at) new_axis(name, grid[[name]], first)$shown[at], names(grid), places)
  performances <- data.frame(
    stats::setNames(shown, argument_names(names(grid))),
    error = vapply(validations, function(found) 1 - found$metrics[["accuracy"]], 0),
    dispersion = vapply(validations, function(found) stats::sd(found$by.fold), 0)
  )
  best <- which.min(performances$error)
  note <- "the score is optimistic, as it was chosen on the rows that measure it"
  if (all(examples$truth)) note <- paste0(note, "; with no novel rows, it favours a model that accepts every row")
  result <- new_tuning(performances, names(grid), best, "accuracy", TRUE, note, validations[[1]]$folds, examples)
  if (refits) result$best.model <- fit_posed(after_folds(posed(best)), fitted, progress)
  result
}
