# kernlab's ksvm(): from its arguments to a fit.

ksvm <- function(x, ...) {
  call <- match.call()
  caller <- parent.frame()
  late <- switch(form_of(x),
    formula = c("y", "scaled"), rows = "data", strings = c("data", "scaled"), gram = c("data", "scaled", "kernel", "kpar")
  )
  or_kernlab("ksvm", fit_ksvm(frame_reader(ksvm_arguments, late)(x, ...), caller, call), kernlab::ksvm(x, ...))
}

ksvm_arguments <- alist(
  x = , data = NULL, y = NULL, scaled = TRUE, type = NULL, kernel = "rbfdot", kpar = "automatic", C = 1, nu = 0.2,
  epsilon = 0.1, prob.model = FALSE, class.weights = NULL, cross = 0, fit = TRUE, cache = NULL, tol = NULL,
  shrinking = NULL, ... = , subset = NULL, na.action = na.omit, threads = NULL
)

# Each type's machine, and the arguments that only some types take.
ksvm_types <- list(
  "C-svc" = list(machine = "c-svc", takes = c("C", "class.weights", "prob.model")),
  "nu-svc" = list(machine = "nu-svc", takes = c("nu", "prob.model")),
  "spoc-svc" = list(machine = "crammer-singer", takes = c("C", "class.weights")),
  "kbb-svc" = list(machine = "weston-watkins", takes = c("C", "class.weights")),
  "one-svc" = list(machine = "one-class", takes = "nu"),
  "eps-svr" = list(machine = "epsilon-svr", takes = c("epsilon", "C", "prob.model")),
  "nu-svr" = list(machine = "nu-svr", takes = c("nu", "C", "prob.model")),
  "C-bsvc" = NULL, "eps-bsvr" = NULL
)

fit_ksvm <- function(frame, caller, call) {
  type <- if (!is.null(frame$type)) check_choice(frame$type, names(ksvm_types), "type")
  if (!is.null(type) && is.null(ksvm_types[[type]])) unserved("Mercer has no machine of the type ", type)
  input <- read_kernlab_call(frame, caller)
  y <- input$examples$y
  if (is.matrix(y)) fail("kernlab's objects cannot hold several responses; svm() takes them")
  type <- type %||% if (is.null(y)) "one-svc" else if (is.factor(y)) "C-svc" else "eps-svr"
  settings <- ksvm_settings(frame, type)
  input <- with_kernel_of_rows(with_kernlab_scaling(input, if (is_given("scaled", frame)) frame$scaled), frame)
  folds <- ksvm_folds(check_count(frame$cross, 0, "cross"), input$examples)
  problem <- pose_ksvm(input, type, settings, frame)
  wants_probabilities <- isTRUE(settings$prob.model)
  is_regression <- task_of(problem$machine) == "regression"

  calibrated <- problem
  if (wants_probabilities && !is_regression) {
    calibrated$options[c("calibration", "calibration-folds")] <- list("platt", 3)
    calibrated <- seeded(calibrated)
  }
  model <- fit_posed(calibrated, check_flag(frame$fit, "fit"), NULL, problem_params(calibrated))
  if (!model$tot.nSV) fail("the fit has no support vectors, which kernlab's objects need; lower `epsilon`")
  slots <- ksvm_slots(model, type, input, y)
  slots$param <- mget(c(if (is_regression) "epsilon", intersect(c("nu", "C"), names(settings))), frame)
  slots$cross <- if (is.null(folds)) -1 else cross_error(on_scaled_rows(problem, input), folds)
  slots$prob.model <- if (!wants_probabilities) {
    list(NULL)
  } else if (is_regression) {
    list(validate(seeded(problem), 3, 1, NULL)$metrics[["mae"]])
  } else {
    sigmoids(model)
  }
  model$call <- call
  object <- new_kernlab("ksvm", slots, model, frame)
  model[c("fitted", "decision.values", "residuals")] <- list(NULL)
  if (!model$engine$is_gram) attr(object, "mercer") <- model
  object
}

# The values of those arguments that this `type` takes and others do not.
ksvm_settings <- function(frame, type) {
  takes <- ksvm_types[[type]]$takes
  frame$prob.model <- check_flag(frame$prob.model, "prob.model")
  idle <- setdiff(c("C", "nu", "epsilon", if (!is.null(frame$class.weights)) "class.weights"), takes)
  warn_of_idle(frame, c(idle, if (frame$prob.model) setdiff("prob.model", takes)), type)
  for (name in intersect(takes, c("C", "nu", "epsilon"))) check_number(frame[[name]], name)
  mget(takes, frame)
}

# Adds the library's `options` for kernlab's scaling, its record of that `scaling`, and scales `x`.
with_kernlab_scaling <- function(input, scaled) {
  examples <- input$examples
  if (is.character(scaled)) fail("`scaled` must be TRUE or FALSE, for all columns or for each")
  if (!is.null(examples$design$terms)) {
    # Only a factor's own columns are spared, and not those of its interactions.
    factors <- names(Filter(length, examples$design$levels))
    examples$is_indicator <- labels(examples$design$terms)[examples$term] %in% factors
  }
  input$options <- scaling_options(scaled, examples)
  if (input$options$scale == "none") return(input)
  scaled <- !seq_len(ncol(input$x)) %in% input$options$unscaled
  columns <- scale(input$x[, scaled, drop = FALSE])
  is_constant <- apply(input$x[, scaled, drop = FALSE], 2, function(values) all(values == values[1]))
  if (any(is_constant)) {
    warn("as in kernlab, no column is scaled if one is constant: ", quoted((colnames(columns) %||% which(scaled))[is_constant]))
    input$options <- list(scale = "none")
    return(input)
  }
  input$x[, scaled] <- columns
  input$scaling <- list(scaled = scaled, x.scale = attributes(columns)[c("scaled:center", "scaled:scale")])
  input
}

pose_ksvm <- function(input, type, settings, frame) {
  options <- c(
    input$options, settings[names(settings) != "prob.model"],
    list(type = ksvm_types[[type]]$machine, kernel = input$kernel, cachesize = frame$cache, tolerance = frame$tol),
    mget(c("shrinking", "threads"), frame)
  )
  options <- Filter(Negate(is.null), stats::setNames(options, option_names(names(options))))
  examples <- input$examples
  if (type == "kbb-svc") {
    # Its margin is 2, and its offsets are penalised as the weight of a constant feature.
    options$C <- options$C / 2
    if (examples$is_gram) examples$x <- examples$x + 1 else options$kernel <- options$kernel + 1
  }
  pose(examples, options, by_appearance = FALSE)
}

# Each of the user's rows' fold. After the same set.seed(), they are the folds that kernlab draws.
ksvm_folds <- function(count, examples) {
  rows <- examples$rows
  if (count == 1) warn("`cross = 1` has no effect, as cross-validation needs two folds")
  if (count > length(rows)) fail("`cross` is ", count, ", but there are only ", length(rows), " rows")
  if (count > 1) replace(integer(examples$total), rows[sample.int(length(rows))], rep_len(seq_len(count), length(rows)))
}

# kernlab scales once, and not again in each fold.
on_scaled_rows <- function(problem, input) {
  if (is.null(input$scaling)) return(problem)
  problem$examples$x <- input$x
  problem$options[c("scale", "unscaled")] <- NULL
  problem
}

cross_error <- function(problem, folds) {
  validation <- validate(problem, folds, 1, NULL)
  if (task_of(problem$machine) == "regression") validation$metrics[["mse"]] else 1 - mean(validation$by.fold[, "accuracy"])
}
