# The search for the options that cross-validate best.

tune.svm <- function(x, y = NULL, data = NULL, degree = NULL, gamma = NULL, coef0 = NULL, cost = NULL,
                     nu = NULL, class.weights = NULL, epsilon = NULL, ..., ranges = NULL, metric = NULL,
                     folds = tunecontrol$cross, tunecontrol = tune.control(), formula = NULL,
                     weights = NULL, groups = NULL, subset = NULL, na.action = na.omit, fitted = TRUE,
                     progress = NULL, repeats = 1, outer.folds = NULL, search.rest = FALSE,
                     search.threshold = FALSE) {
  check_control(tunecontrol)
  fitted <- check_flag(fitted)
  options <- given_options(environment(), if (!is.list(class.weights)) "class.weights")
  grid <- list(
    degree = degree, gamma = gamma, coef0 = coef0, cost = cost, nu = nu,
    class.weights = if (is.list(class.weights)) class.weights, epsilon = epsilon
  )
  grid <- as_grid(c(Filter(Negate(is.null), grid), ranges), options)
  reading <- c(options, grid["impute"], list(kernel = grid[["kernel"]][[1]]))
  examples <- c(read_examples(environment(), parent.frame(), reading), is_judged = TRUE)
  settings <- c(
    repeats = check_count(repeats), "outer-folds" = if (!is.null(outer.folds)) check_count(outer.folds, 2),
    "search-rest" = check_flag(search.rest), "search-threshold" = check_flag(search.threshold)
  )
  result <- tune_examples(examples, options, grid, metric, folds, settings, tunecontrol$best.model, fitted, progress)
  if (tunecontrol$best.model) result$best.model$call <- formula_call(match.call(), !missing(x) && inherits(x, "formula"))
  if (!tunecontrol$performances) result$performances <- NULL
  result
}

# `settings` are the search's own, by the library's names.
tune_examples <- function(examples, options, grid, metric, folds, settings, refits, fitted, progress) {
  problem <- seeded(pose_search(examples, options, grid, settings))
  # As in e1071, a grid of novelty detectors goes by accuracy.
  if (problem$machine == "one-class" && length(grid)) metric <- metric %||% "accuracy"
  if (!any(c("type", "kernel") %in% names(grid))) grid <- without_idle_options(grid, problem$machine, problem$kernel)
  axes <- Map(new_axis, names(grid), grid, list(problem))
  tuning <- run_search(problem, axes, metric, folds, settings, progress)
  on.exit(release(tuning))
  result <- read_tuning(tuning, axes, problem, fold_numbers(problem, folds))
  if (refits) result$best.model <- refit(tuning, axes, problem, fitted, progress)
  result
}

# A script that attaches both packages reached e1071's function by this name, so that gets what we refuse.
best.svm <- function(x, tunecontrol = tune.control(), ...) {
  tunecontrol$best.model <- TRUE
  is_interrupted <- FALSE
  search <- tryCatch(
    withCallingHandlers(tune.svm(x, ..., tunecontrol = tunecontrol), interrupt = function(i) is_interrupted <<- TRUE),
    mercer_error = function(refusal) if (is_interrupted || !"e1071" %in% .packages()) stop(refusal) else refusal
  )
  is_refused <- inherits(search, "mercer_error")
  if (is_refused) message("e1071's best.svm() takes this call, which mercer refuses: ", conditionMessage(search))
  model <- if (is_refused) e1071::best.svm(x, tunecontrol, ...) else search$best.model
  model$call <- formula_call(match.call(), !is_refused && !missing(x) && inherits(x, "formula"))
  model
}

# It has all of e1071's settings, so that it serves e1071's tune() too when both packages are attached.
tune.control <- function(random = FALSE, nrepeat = 1, repeat.aggregate = mean,
                         sampling = c("cross", "fix", "bootstrap"), sampling.aggregate = mean,
                         sampling.dispersion = stats::sd, cross = 10, fix = 2 / 3, nboot = 10,
                         boot.size = 9 / 10, best.model = TRUE, performances = TRUE, error.fun = NULL) {
  sampling <- match.arg(sampling)
  structure(mget(names(formals())), class = "tune.control")
}

check_control <- function(control) {
  if (!inherits(control, "tune.control")) fail("`tunecontrol` must come from tune.control()")
  usual <- tune.control()
  for (name in setdiff(names(usual), c("cross", "best.model", "performances"))) {
    if (!isTRUE(all.equal(control[[name]], usual[[name]]))) {
      fail("tune.svm() cannot honour tune.control's `", name, "`; e1071::tune(svm, ...) can")
    }
  }
}

# Lists of values, by the library's names.
as_grid <- function(grid, options) {
  if (sum(nzchar(names(grid))) < length(grid)) fail("`ranges` must be a named list")
  names(grid) <- option_names(names(grid))
  twice <- c(names(grid)[duplicated(names(grid))], intersect(names(grid), names(options)))
  if (length(twice)) fail(quoted(argument_names(twice)), " is given twice")
  Map(function(values, name) {
    if (!length(values)) fail("the grid has no values for `", argument_names(name), "`")
    if (is.function(values) || inherits(values, "mercer_kernel")) list(values) else as.list(values)
  }, grid, names(grid))
}

pose_search <- function(examples, options, grid, settings) {
  is_automatic <- !length(grid) || settings[["search-rest"]]
  open <- union(names(grid), if (is_automatic) setdiff(c("scale", "gamma", "C", "epsilon"), names(options)))
  if (settings[["search-threshold"]]) open <- c(open, "threshold")
  # One of the grid's types and kernels stands for all: if possible, a kernel that takes e1071's gamma.
  options$type <- options[["type"]] %||% grid[["type"]][[1]]
  kernels <- lapply(grid[["kernel"]], kernel_of)
  if (length(kernels)) options$kernel <- c(Filter(takes_gamma, kernels), kernels)[[1]]
  pose(examples, options, open)
}

# A grid's `values` as they are `shown` to the user, `sent` to the library, and `known` in its answers.
new_axis <- function(name, values, problem) {
  sent <- lapply(values, function(value) {
    switch(name,
      "type" = machine_of(value),
      "kernel" = training_kernel(kernel_of(value), problem$examples$x),
      "class-weight" = class_weight_texts(value, problem$examples),
      in_response_units(name, option_value(name, value), problem)
    )
  })
  if (name == "class-weight" && any(lengths(sent) != 1)) {
    fail("each of a grid's class weights must be for one class, or \"balanced\"; e1071::tune(svm, ...) takes any")
  }
  known <- if (name == "kernel") vapply(sent, function(kernel) .Call(C_kernel_expression, kernel), "") else unlist(sent)
  if (name == "kernel" && anyDuplicated(known)) fail("two of the grid's kernels read as ", quoted(known[duplicated(known)]))
  is_plain <- vapply(values, function(value) is.atomic(value) && is.null(names(value)), NA)
  list(values = values, shown = if (all(is_plain)) unlist(values) else known, sent = sent, known = known)
}

in_response_units <- function(name, value, problem) {
  if (name %in% response_options && is.numeric(value)) value * response_unit(problem$y.scale) else value
}

run_search <- function(problem, axes, metric, folds, settings, progress) {
  examples <- fold_examples(problem$examples)
  data <- view_examples(examples)
  on.exit(release(data))
  search <- .Call(C_search_new, problem_params(problem), if (!is.null(metric)) check_string(metric))
  # As in e1071, the first axis changes fastest.
  for (name in rev(names(axes))) {
    for (value in axes[[name]]$sent) .Call(C_search_add, search, sub("^type$", "machine", name), value)
  }
  for (name in names(settings)) .Call(C_search_set, search, name, settings[[name]])
  early <- .Call(C_search_warnings, search, data, examples$labels)
  for (message in early) warn_now(with_r_names(message))
  # The first Ctrl-C ends the search, and keeps the best so far.
  interruption <- NULL
  tuning <- withCallingHandlers(
    .Call(
      C_search_run, search, data, examples$labels, fold_plan(folds, examples),
      observer(progress, function() !is.null(interruption))
    ),
    interrupt = function(interrupt) {
      if (!is.null(interruption)) return()
      interruption <<- interrupt
      tryInvokeRestart("resume")
    },
    # If there was nothing to keep, the caller's handlers see the interrupt after all.
    mercer_error = function(error) if (!is.null(interruption)) signalCondition(interruption)
  )
  for (message in setdiff(.Call(C_tuning_part, tuning, "describe", NULL, "warnings"), early)) warn(with_r_names(message))
  tuning
}

# What a trial chose, as text by the library's names.
trial_options <- function(tuning, trial) {
  pairs <- matrix(.Call(C_tuning_part, tuning, "trial_describe", trial, "options"), 2)
  stats::setNames(pairs[2, ], sub("^machine$", "type", pairs[1, ]))
}

# R may read a number's last digit differently from the library, so the nearest value is meant.
axis_positions <- function(axis, texts) {
  if (!is.numeric(axis$known)) return(match(texts, axis$known))
  vapply(as.double(texts), function(number) which.min(abs(axis$known - number))[1], 0L)
}

# The trials' options as a data frame, with NA where a trial had no use for one.
trial_table <- function(chosen, axes, problem) {
  names <- unique(c(names(axes), unlist(lapply(chosen, names))))
  columns <- lapply(names, function(name) {
    texts <- vapply(chosen, `[`, "", name)
    if (name %in% names(axes)) return(axes[[name]]$shown[axis_positions(axes[[name]], texts)])
    if (name == "scale") texts else as.double(texts) / in_response_units(name, 1, problem)
  })
  data.frame(stats::setNames(columns, argument_names(names)))
}

read_tuning <- function(tuning, axes, problem, fold) {
  get <- function(name, field, trial = NULL) .Call(C_tuning_part, tuning, name, trial, field)
  trials <- seq_len(get("report", "trials")) - 1
  by_trial <- function(field) vapply(trials, function(trial) get("trial_report", field, trial), 0)
  by_fold <- lapply(trials, function(trial) get("trial_fold_scores", NULL, trial))
  metric <- get("describe", "metric")
  parameters <- trial_table(lapply(trials, trial_options, tuning = tuning), axes, problem)
  performances <- data.frame(
    parameters,
    error = if (is_loss(metric)) by_trial("score") else 1 - by_trial("score"),
    dispersion = vapply(by_fold, stats::sd, 0, na.rm = TRUE)
  )
  if (any(by_trial("complete") == 0)) performances$complete <- by_trial("complete") == 1
  best <- get("report", "best") + 1
  is_complete <- get("report", "complete") == 1
  result <- new_tuning(performances, names(parameters), best, metric, is_complete, get("describe", "note"), fold, problem$examples)
  if (length(get("outer_fold_scores", NULL))) {
    outer <- list(get("report", "outer_score"), get("report", "outer_standard_error"), get("outer_fold_scores", NULL))
    result[c("outer.score", "outer.standard.error", "outer.fold.scores")] <- outer
  }
  result
}

# `options` name the first columns of `performances`, and `fold` has each training row's.
new_tuning <- function(performances, options, best, metric, is_complete, note, fold, examples) {
  train.ind <- lapply(sort(unique(fold)), function(held_out) examples$rows[which(fold != held_out)])
  result <- list(
    best.parameters = performances[best, seq_along(options), drop = FALSE], best.performance = performances$error[best],
    method = "svm", nparcomb = nrow(performances), train.ind = train.ind,
    sampling = paste0(length(train.ind), "-fold cross validation"), metric = metric, complete = is_complete,
    note = note, na.action = examples$na.action, performances = performances, best.model = NULL
  )
  structure(result, class = "mercer_tune")
}

# The best trial's model, fitted to all the rows.
refit <- function(tuning, axes, problem, fitted, progress) {
  best <- .Call(C_tuning_part, tuning, "report", NULL, "best")
  chosen <- trial_options(tuning, best)
  problem$machine <- .Call(C_tuning_part, tuning, "trial_describe", best, "machine")
  shown <- trial_table(list(chosen), axes, problem)
  problem$options[names(chosen)] <- shown[argument_names(names(chosen))]
  if ("kernel" %in% names(axes)) {
    problem$kernel <- kernel_of(axes$kernel$values[[axis_positions(axes$kernel, chosen[["kernel"]])]])
  }
  fit_posed(after_folds(problem), fitted, progress, .Call(C_tuning_part, tuning, "trial_params", best, NULL))
}

print.mercer_tune <- function(x, ...) {
  cat("Tuning of svm by ", x$sampling, ": ", x$nparcomb, " points", if (!x$complete) ", cut short", "\n\n", sep = "")
  print(x$best.parameters, row.names = FALSE)
  cat("\nBest performance: ", format(x$best.performance), " (", error_name(x$metric), ")\n", sep = "")
  if (!is.null(x$outer.score)) {
    cat("Outer score: ", format(x$outer.score), " (", x$metric, "), with a standard error of ", format(x$outer.standard.error, digits = 2), "\n", sep = "")
  }
  cat(strwrap(paste0("Note: ", x$note, ".")), sep = "\n")
  print_dropped(x$na.action)
  invisible(x)
}

is_loss <- function(metric) metric %in% c("log-loss", "mse", "mae", "cost")

error_name <- function(metric) if (is_loss(metric)) metric else paste("1 -", metric)

summary.mercer_tune <- function(object, ...) {
  refuse_dots(...)
  structure(unclass(object), class = "summary.mercer_tune")
}

print.summary.mercer_tune <- function(x, ...) {
  print.mercer_tune(x)
  cat("\n")
  if (!is.null(x$performances)) print(x$performances)
  invisible(x)
}
