# Fitting.
#
# svm() is not generic. Called from inside e1071, as by its tune(), it would dispatch to e1071's methods.

svm <- function(x, y = NULL, scale = TRUE, type = NULL, kernel = "radial", degree = 3, gamma = NULL,
                coef0 = 0, cost = 1, nu = 0.5, class.weights = NULL, cachesize = 1024,
                tolerance = 0.001, epsilon = 0.1, shrinking = TRUE, cross = 0, probability = FALSE,
                fitted = TRUE, data = NULL, ..., formula = NULL, weights = NULL, groups = NULL,
                subset = NULL, na.action = na.omit, schedule = NULL, start = NULL, threads = NULL,
                progress = NULL) {
  options <- given_options(environment(), c(
    "scale", "type", "kernel", "degree", "gamma", "coef0", "cost", "nu", "class.weights", "cachesize",
    "tolerance", "epsilon", "shrinking", "probability", "threads"
  ))
  fitted <- check_flag(fitted)
  if (!is.null(start)) check_model(start, "start")
  problem <- pose(read_examples(environment(), parent.frame(), options), options)
  validation <- NULL
  if (check_count(cross, 0) > 0 || problem$has_sigma) {
    if (!is.null(schedule)) fail("`schedule` cannot be cross-validated")
    problem <- seeded(problem)
    validation <- validate(problem, if (cross > 0) cross else 5, 1, progress)
    problem <- after_folds(problem)
  }
  model <- fit(problem, problem_params(problem), fitted, function(params, data, labels) {
    if (!is.null(start)) .Call(C_params_set_start, params, live_handle(start))
    if (is.null(schedule)) return(.Call(C_model_fit, params, data, labels, observer(progress)))
    if (!is.numeric(schedule) || length(schedule) != 2) fail("`schedule` must be two numbers: a factor and beta")
    .Call(C_model_fit_scheduled, params, data, labels, as.double(schedule), observer(progress))
  }, progress)
  model$call <- formula_call(match.call(), !missing(x) && inherits(x, "formula"))
  # The most likely scale of Laplace errors is their mean size.
  if (problem$has_sigma) model$sigma <- validation$metrics[["mae"]] / response_unit(model$y.scale)
  if (cross > 0) with_validation(model, validation, problem$examples) else model
}

# The call with the names that a formula and its data have elsewhere in R, as update() expects.
formula_call <- function(call, x_is_formula) {
  if (x_is_formula) names(call) <- sub("^y$", "data", sub("^x$", "formula", names(call)))
  call
}

# A problem is a `machine`, a `kernel`, labelled `examples`, and `options` as the library names them.
# It has e1071's defaults, but for the options that are left `open` to a search.
pose <- function(examples, options, open = character(), by_appearance = TRUE) {
  machine <- machine_of(options[["type"]], examples$y)
  task <- task_of(machine)
  kernel <- if (examples$is_gram) "precomputed" else kernel_of(kernel_over(options[["kernel"]], examples$x))
  # A threshold speaks of the second class, which must not depend on the order of the rows.
  has_threshold <- any(c("threshold", "score-threshold") %in% c(names(options), open))
  examples <- label_examples(examples, task, by_appearance && !has_threshold)
  if (task == "unsupervised") options <- with_anomalies_named(options, examples$y)
  if (!"kernel" %in% open) check_columns_are_seen(kernel, examples)
  probability <- check_flag(options[["probability"]] %||% FALSE, "probability")
  scaling <- if (!"scale" %in% open) scaling_options(options[["scale"]] %||% if (takes_counts(kernel)) FALSE, examples)
  options[c("type", "kernel", "probability", "scale", "strings")] <- NULL
  if (!any(c("type", "kernel") %in% open)) options <- without_idle_options(options, machine, kernel)

  scaling$unscaled <- c(scaling$unscaled, options[["unscaled"]])
  options[names(scaling)] <- scaling
  lacks <- function(...) !any(c(...) %in% c(names(options), open))
  takes <- .Call(C_option_names, machine)
  if ("gamma" %in% takes && takes_gamma(kernel) && lacks("gamma", "sigma")) options$gamma <- 1 / NCOL(examples$x)
  is_voting <- "vote-ties" %in% takes && !identical(options$multiclass, "one-vs-all") && is.null(examples$targets)
  if (is_voting && lacks("vote-ties")) options[["vote-ties"]] <- "first"
  if ("boundary" %in% takes && lacks("boundary")) options$boundary <- "exact"
  if (probability && task != "regression" && lacks("calibration")) options$calibration <- "platt"
  if (!is.null(options[["class-weight"]]) && task == "classification") {
    options[["class-weight"]] <- class_weight_texts(options[["class-weight"]], examples)
  }
  is_single <- task == "regression" && is.null(examples$targets)
  if (probability && task == "regression" && !is_single) fail("`probability` is for one response; use `interval`")
  problem <- list(
    machine = machine, kernel = kernel, examples = examples, options = options, open = open,
    has_sigma = probability && task == "regression",
    y.scale = if (is_single && identical(scaling[["scale"]], "sample")) response_scale(examples)
  )
  if (holds_rows_out(problem)) seeded(problem) else problem
}

takes_gamma <- function(kernel) is.character(kernel) && "gamma" %in% kernel_parameters[[kernel]]

# Such a kernel refuses the negative values that the usual scaling makes.
takes_counts <- function(kernel) !is.character(kernel) && grepl("chi2|intersection|hellinger|tanimoto", format(kernel))

is_calibrated <- function(problem) !identical(problem$options[["calibration"]] %||% "none", "none")

# Whether a fit makes folds of its own.
holds_rows_out <- function(problem) is_calibrated(problem) || !is.null(problem$options[["interval"]])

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
  params <- .Call(C_params_new, problem$machine)
  if (!"kernel" %in% problem$open) {
    .Call(C_params_set, params, "kernel", training_kernel(problem$kernel, problem$examples$x))
  }
  for (name in names(problem$options)) set_option(params, name, problem$options[[name]])
  if (!is.null(problem$y.scale)) {
    for (name in setdiff(intersect(response_options, .Call(C_option_names, problem$machine)), problem$open)) {
      set_option(params, name, as.double(.Call(C_params_option, params, name)) * response_unit(problem$y.scale))
    }
  }
  params
}

# The glue's form of a user's `progress` function, which cancels once `cancels()` is TRUE.
observer <- function(progress, cancels = function() FALSE) {
  if (!is.null(progress)) check_function(progress)
  function(figures) {
    names(figures) <- c("fraction", "kkt_violation", "iterations", "seconds")
    if (!is.null(progress)) progress(as.list(figures))
    cancels()
  }
}

fit_posed <- function(problem, fitted, progress, params) {
  train <- function(params, data, labels) .Call(C_model_fit, params, data, labels, observer(progress))
  fit(problem, params, fitted, train, progress)
}

# The model whose handle `train(params, data, labels)` gives.
fit <- function(problem, params, fitted, train, progress) {
  examples <- problem$examples
  force(params)
  data <- view_examples(examples)
  on.exit(release(data, params))
  handle <- train(params, data, examples$labels)
  model <- trained_model(handle, problem)
  for (message in model$report$warnings) warn(message)
  if (fitted) {
    types <- c("response", "decision.values")
    values <- model_outputs(model, handle, data, types, examples$names, problem$options$threads, progress)
    model[c("fitted", "decision.values")] <- values
    if (task_of(problem$machine) == "regression") model$residuals <- examples$y - model$fitted
  }
  # Such a handle calls functions that hold every training object, and that end with `params`.
  if (!is.null(model$engine$kernel)) release(handle)
  model
}
