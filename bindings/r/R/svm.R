# Fitting.
#
# svm() is not generic. Called from inside e1071, as by its tune(), it would dispatch to e1071's methods.

svm <- function(x, y = NULL, scale = TRUE, type = NULL, kernel = "radial", degree = 3, gamma = NULL,
                coef0 = 0, cost = 1, nu = 0.5, class.weights = NULL, cachesize = 1024,
                tolerance = 0.001, epsilon = 0.1, shrinking = TRUE, cross = 0, probability = FALSE,
                fitted = TRUE, data = NULL, ..., formula = NULL, weights = NULL, groups = NULL,
                subset = NULL, na.action = na.omit, threads = NULL, progress = NULL) {
  options <- given_options(environment(), c(
    "scale", "type", "kernel", "degree", "gamma", "coef0", "cost", "nu", "class.weights", "cachesize",
    "tolerance", "epsilon", "shrinking", "probability", "threads"
  ))
  if (check_count(cross, 0) > 0) fail("`cross` is not supported")
  examples <- read_examples(environment(), parent.frame(), kernel_of(kernel))
  # `threshold` speaks of the second class, which must not depend on the order of the rows.
  problem <- pose(examples, options, by_appearance = is.null(options$threshold))
  model <- fit(problem, check_flag(fitted), progress)
  model$call <- match.call()
  if (inherits(model$call$x, "formula") || is.call(model$call$x) && model$call$x[[1]] == "~") {
    names(model$call) <- sub("^y$", "data", sub("^x$", "formula", names(model$call)))
  }
  model
}

# A problem is a `machine`, a `kernel`, labelled `examples`, and `options` as the library names them.
pose <- function(examples, options, by_appearance) {
  machine <- machine_of(options[["type"]], examples$y)
  kernel <- kernel_of(options[["kernel"]])
  examples <- label_examples(examples, task_of(machine), by_appearance)
  probability <- check_flag(options[["probability"]] %||% FALSE, "probability")
  scaling <- scaling_options(options[["scale"]], examples)
  options[c("type", "kernel", "probability", "scale")] <- NULL
  options <- without_idle_options(options, machine, kernel)

  scaling$unscaled <- c(scaling$unscaled, options[["unscaled"]])
  options[names(scaling)] <- scaling
  has_gamma <- is.character(kernel) && "gamma" %in% kernel_parameters[[kernel]]
  if (has_gamma && !any(c("gamma", "sigma") %in% names(options))) options$gamma <- 1 / NCOL(examples$x)
  if (!is.null(options[["class-weight"]])) {
    options[["class-weight"]] <- class_weight_texts(options[["class-weight"]], examples)
  }
  if ("vote-ties" %in% .Call(C_option_names, machine) && !identical(options$multiclass, "one-vs-all")) {
    options[["vote-ties"]] <- options[["vote-ties"]] %||% "first"
  }
  if (probability) options[["calibration"]] <- options[["calibration"]] %||% "platt"
  problem <- list(machine = machine, kernel = kernel, examples = examples, options = options)
  if (task_of(machine) == "regression" && identical(scaling[["scale"]], "sample")) {
    problem$y.scale <- response_scale(examples)
  }
  if (is_calibrated(problem)) seeded(problem) else problem
}

is_calibrated <- function(problem) !identical(problem$options[["calibration"]] %||% "none", "none")

# Lets set.seed() fix the folds.
seeded <- function(problem) {
  problem$options[["seed"]] <- problem$options[["seed"]] %||% sample.int(.Machine$integer.max, 1)
  problem
}

response_scale <- function(examples) {
  weights <- examples$weights %||% rep(1, length(examples$y))
  centre <- stats::weighted.mean(examples$y, weights)
  count <- max(sum(weights), sum(weights > 0))
  variance <- stats::weighted.mean((examples$y - centre)^2, weights) * count / (count - 1)
  if (is.finite(variance) && variance > 0) list("scaled:center" = centre, "scaled:scale" = sqrt(variance))
}

# e1071 standardises a regression's response. Giving these options in its standard deviations poses the
# same problem, and leaves a model that predicts in the response's own units in every language.
response_options <- c("C", "epsilon", "tolerance")

response_unit <- function(y.scale) y.scale[["scaled:scale"]] %||% 1

problem_params <- function(problem) {
  params <- new_params(problem$machine, problem$kernel, problem$options, problem$examples)
  if (!is.null(problem$y.scale)) {
    for (name in intersect(response_options, .Call(C_option_names, problem$machine))) {
      set_option(params, name, as.double(.Call(C_params_get, params, name)) * response_unit(problem$y.scale))
    }
  }
  params
}

# The glue's form of a user's progress function.
observer <- function(progress) {
  if (is.null(progress)) return(NULL)
  check_function(progress)
  function(figures) {
    progress(stats::setNames(as.list(figures), c("fraction", "kkt_violation", "iterations", "seconds")))
  }
}

fit <- function(problem, fitted = TRUE, progress = NULL) {
  examples <- problem$examples
  params <- problem_params(problem)
  data <- view_examples(examples)
  on.exit(release(data, params))
  handle <- .Call(C_model_fit, params, data, examples$labels, observer(progress))
  model <- trained_model(handle, problem)
  for (message in model$report$warnings) warn(message)
  if (fitted) {
    evaluate <- function(output) model_output(model, handle, data, output, problem$options$threads, progress)
    model$fitted <- stats::setNames(evaluate("response"), examples$names)
    model$decision.values <- evaluate("decision.values")
    rownames(model$decision.values) <- examples$names
    if (is.numeric(examples$y)) model$residuals <- examples$y - model$fitted
  }
  # Such a handle calls functions that hold every training object, and that end with `params`.
  if (!is.null(model$engine$kernel)) release(handle)
  model
}
