# Cross-validation.

cross_validate <- function(x, y = NULL, data = NULL, ..., folds = 5, formula = NULL, weights = NULL,
                           groups = NULL, subset = NULL, na.action = na.omit, progress = NULL, repeats = 1) {
  options <- given_options(environment())
  examples <- read_examples(environment(), parent.frame(), options)
  validate(seeded(pose(c(examples, is_judged = TRUE), options)), folds, check_count(repeats), progress)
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
  machine <- c(classification = "c-svc", regression = "epsilon-svr", unsupervised = "one-class")[[task_of(problem$machine)]]
  params <- .Call(C_params_new, machine)
  options <- c(list(kernel = "linear", "max-iterations" = 1), problem$options[intersect(c("seed", "positive-class"), names(problem$options))])
  if (machine == "c-svc" && is.null(examples$targets)) options$multiclass <- "one-vs-all"
  for (name in names(options)) set_option(params, name, options[[name]])
  data <- view_examples(examples)
  on.exit(release(data, params))
  handle <- .Call(C_validation_run, params, data, examples$labels, fold_plan(folds, examples), 1, NULL)
  on.exit(release(handle), add = TRUE)
  .Call(C_validation_part, handle, "folds", NULL)
}

# Of two classes, metrics such as F1 take the second as positive, so that must be the second level.
fold_examples <- function(examples) {
  is_binary <- is.factor(examples$y) && length(unique(examples$y)) == 2
  if (is_binary) label_examples(examples, "classification", by_appearance = FALSE) else examples
}

# The problem for the fit on all rows, which may have no use for groups or labels.
after_folds <- function(problem) {
  if (!holds_rows_out(problem)) problem$examples$groups <- NULL
  if (task_of(problem$machine) == "unsupervised") problem$examples[c("y", "labels", "classes")] <- list(NULL)
  problem
}

validate <- function(problem, folds, repeats, progress) {
  examples <- fold_examples(problem$examples)
  params <- problem_params(problem)
  data <- view_examples(examples)
  on.exit(release(data, params))
  handle <- .Call(C_validation_run, params, data, examples$labels, fold_plan(folds, examples), repeats, observer(progress))
  on.exit(release(handle), add = TRUE)
  classes <- NULL
  if (task_of(problem$machine) == "classification") {
    labels <- .Call(C_validation_part, handle, "classes", NULL)
    levels <- examples$levels %||% levels(examples$y) %||% class_texts(labels)
    classes <- list(labels = labels, codes = examples$classes[labels + 1] %||% seq_along(labels), levels = levels)
  }
  read_validation(handle, examples, problem$machine, classes)
}

# A classifier's `classes` are the library's `labels`, and their `codes` among the `levels`.
read_validation <- function(handle, examples, machine, classes) {
  get <- function(name, which = NULL) .Call(C_validation_part, handle, name, which)
  for (message in get("warnings")) warn(with_r_names(message))
  metrics <- get("metrics")
  validation <- list(
    metrics = vapply(metrics, function(metric) get("score", metric), 0),
    by.fold = do.call(cbind, sapply(metrics, function(metric) get("fold_scores", metric), simplify = FALSE)),
    folds = get("folds"), converged = get("converged")
  )
  output <- function(name) matrix(get("predictions", name), length(validation$folds), byrow = TRUE)
  named <- function(values) stats::setNames(values, examples$names)
  # One-class calls a novel row FALSE.
  names <- if (is.null(classes)) c("FALSE", "TRUE") else classes$levels[classes$codes]
  sorted <- order(classes$codes %||% 1:2)
  if (machine == "density") {
    validation$log.densities <- named(c(output("log-densities")))
  } else if (!is.null(examples$targets)) {
    labels <- as_target_labels(output("labels"), classes$levels, classes$labels)
    validation$predicted <- by_target(labels, examples$names, examples$targets)
  } else if (is.null(classes)) {
    validation$predicted <- named(if (machine == "one-class") c(output("labels")) > 0 else c(output("labels")))
  } else {
    codes <- classes$codes[match(output("labels"), classes$labels)]
    validation$predicted <- named(structure(codes, levels = classes$levels, class = "factor"))
  }
  by_class <- function(name) {
    values <- output(name)
    if (!is.null(examples$targets)) return(by_target(values, examples$names, examples$targets))
    dimnames(values) <- list(examples$names, utils::tail(names, ncol(values)))
    if (ncol(values) > 1) values[, sorted, drop = FALSE] else values
  }
  if ("accuracy" %in% metrics) validation$scores <- by_class("scores")
  if ("log-loss" %in% metrics) validation$probabilities <- by_class("probabilities")
  if ("coverage" %in% metrics) validation$intervals <- as_intervals(output("intervals"), examples$names, examples$targets)
  if ("mse" %in% metrics) validation$residuals <- examples$y - validation$predicted
  if ("mcc" %in% metrics) {
    confusion <- matrix(get("confusion"), length(names), byrow = TRUE, dimnames = list(true = names, predicted = names))
    validation$confusion <- as.table(confusion[sorted, sorted])
  }
  positive <- get("positive_class")
  if (!is.na(positive) && !is.null(classes)) validation$positive.class <- names[positive]
  if (!is.na(positive) && is.null(examples$targets)) {
    columns <- c("threshold", "false.positive.rate", "recall", "precision")
    validation$curve <- data.frame(matrix(get("curve", positive - 1), ncol = 4, byrow = TRUE, dimnames = list(NULL, columns)))
  }
  validation$na.action <- examples$na.action
  structure(validation, class = "mercer_validation")
}

# The model with e1071's fields for `cross`.
with_validation <- function(model, validation, examples) {
  model$validation <- validation
  if ("accuracy" %in% names(validation$metrics)) {
    model$accuracies <- 100 * validation$by.fold[, "accuracy"]
    model$tot.accuracy <- 100 * validation$metrics[["accuracy"]]
  } else if ("mse" %in% names(validation$metrics)) {
    model$MSE <- validation$by.fold[, "mse"]
    model$tot.MSE <- validation$metrics[["mse"]]
    if (!is.null(examples$targets)) return(model)
    scored <- !is.na(validation$folds)
    pairs <- cbind(validation$predicted, examples$y)[scored, ]
    model$scorrcoeff <- stats::cov.wt(pairs, (examples$weights %||% rep(1, length(scored)))[scored], cor = TRUE)$cor[1, 2]^2
  }
  model
}

print.mercer_validation <- function(x, ...) {
  folds <- max(x$folds, na.rm = TRUE)
  if (folds == 1) {
    cat("Metrics on ", sum(!is.na(x$folds)), " rows:\n", sep = "")
    print(x$metrics, digits = 4)
  } else {
    repeats <- if (nrow(x$by.fold) > folds) paste0(", drawn ", nrow(x$by.fold) / folds, " times")
    cat(folds, "-fold cross-validation", repeats, if (!x$converged) ", in which a fit did NOT converge", ":\n", sep = "")
    print(rbind("all rows" = x$metrics, "sd of folds" = apply(x$by.fold, 2, stats::sd)), digits = 4)
  }
  if (!is.null(x$positive.class)) cat("The positive class is ", x$positive.class, ".\n", sep = "")
  print_dropped(x$na.action)
  invisible(x)
}
