# Cross-validation.

cross_validate <- function(x, y = NULL, data = NULL, ..., folds = 5, formula = NULL, weights = NULL,
                           groups = NULL, subset = NULL, na.action = na.omit, progress = NULL) {
  options <- given_options(environment())
  examples <- read_examples(environment(), parent.frame(), options)
  if (is_novelty(options[["type"]], examples$y)) examples <- with_truth(examples)
  validate(seeded(pose(examples, options)), folds, progress)
}

# The number of folds, or else each training row's fold, as the glue takes them.
fold_plan <- function(folds, examples) {
  if (length(folds) == 1) return(check_count(folds, 2))
  if (length(folds) != examples$total || anyNA(folds[examples$rows])) {
    fail("`folds` must be their number, or give a fold for each of the ", examples$total, " rows")
  }
  as.integer(as.factor(folds[examples$rows]))
}

# Each training row's fold, or NA if it has no weight. The library draws folds from the labels, groups and
# seed alone, but tells them only after a cross-validation, so this runs one that has nothing to learn.
fold_numbers <- function(problem, folds) {
  examples <- fold_examples(problem$examples)
  examples$x <- matrix(0, length(examples$rows))
  params <- .Call(C_params_new, if (is.factor(examples$y)) "c-svc" else "epsilon-svr")
  options <- list(kernel = "linear", "max-iterations" = 1, seed = problem$options[["seed"]])
  if (is.factor(examples$y)) options$multiclass <- "one-vs-all"
  for (name in names(options)) set_option(params, name, options[[name]])
  data <- view_examples(examples)
  on.exit(release(data, params))
  handle <- .Call(C_validation_run, params, data, examples$labels %||% c(examples$x), fold_plan(folds, examples), NULL)
  on.exit(release(handle), add = TRUE)
  .Call(C_validation_part, handle, "folds", NULL)
}

# Of two classes, metrics such as F1 take the second as positive, so that must be the second level.
fold_examples <- function(examples) {
  is_binary <- is.factor(examples$y) && length(unique(examples$y)) == 2
  if (is_binary) label_examples(examples, "classification", by_appearance = FALSE) else examples
}

# The problem for the fit on all rows, in which only calibration has a use for groups.
after_folds <- function(problem) {
  if (!is_calibrated(problem)) problem$examples$groups <- NULL
  problem
}

validate <- function(problem, folds, progress) {
  if (problem$machine == "one-class") return(validate_novelty(problem, folds, progress))
  examples <- fold_examples(problem$examples)
  params <- problem_params(problem)
  data <- view_examples(examples)
  on.exit(release(data, params))
  handle <- .Call(C_validation_run, params, data, examples$labels, fold_plan(folds, examples), observer(progress))
  on.exit(release(handle), add = TRUE)
  get <- function(name, which = NULL) .Call(C_validation_part, handle, name, which)
  for (message in get("warnings")) warn(with_r_names(message))

  metrics <- get("metrics")
  validation <- list(
    metrics = vapply(metrics, function(metric) get("score", metric), 0),
    by.fold = sapply(metrics, function(metric) get("fold_scores", metric)),
    folds = get("folds"), converged = get("converged"), predicted = get("predictions", "labels")
  )
  if (is.factor(examples$y)) {
    classes <- levels(examples$y)[examples$classes[get("classes") + 1]]
    sorted <- order(match(classes, levels(examples$y)))
    by_class <- function(output) {
      values <- matrix(get("predictions", output), length(examples$y), byrow = TRUE)
      dimnames(values) <- list(examples$names, utils::tail(classes, ncol(values)))
      if (ncol(values) > 1) values[, sorted, drop = FALSE] else values
    }
    codes <- examples$classes[validation$predicted + 1]
    validation$predicted <- structure(codes, levels = levels(examples$y), class = "factor")
    validation$scores <- by_class("scores")
    if (is_calibrated(problem)) validation$probabilities <- by_class("probabilities")
    confusion <- matrix(get("confusion"), length(classes), byrow = TRUE, dimnames = list(true = classes, predicted = classes))
    validation$confusion <- as.table(confusion[sorted, sorted])
  }
  names(validation$predicted) <- examples$names
  validation$na.action <- examples$na.action
  structure(validation, class = "mercer_validation")
}

# The model with e1071's fields for `cross`.
with_validation <- function(model, validation, examples) {
  model$validation <- validation
  if (!is.numeric(examples$y)) {
    model$accuracies <- 100 * validation$by.fold[, "accuracy"]
    model$tot.accuracy <- 100 * validation$metrics[["accuracy"]]
  } else {
    model$MSE <- validation$by.fold[, "mse"]
    model$tot.MSE <- validation$metrics[["mse"]]
    scored <- !is.na(validation$folds)
    pairs <- cbind(validation$predicted, examples$y)[scored, ]
    model$scorrcoeff <- stats::cov.wt(pairs, (examples$weights %||% rep(1, length(scored)))[scored], cor = TRUE)$cor[1, 2]^2
  }
  model
}

print.mercer_validation <- function(x, ...) {
  cat(nrow(x$by.fold), "-fold cross-validation", if (!x$converged) ", in which a fit did NOT converge", ":\n", sep = "")
  print(rbind("all rows" = x$metrics, "sd of folds" = apply(x$by.fold, 2, stats::sd)), digits = 4)
  print_dropped(x$na.action)
  invisible(x)
}
