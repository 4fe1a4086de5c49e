# Bounds on a classifier's risk, and geometry in feature space.

bound_countable <- function(rows, prior, delta = 0.05) {
  plain_bound("countable", rows = rows, prior = prior, delta = delta)
}

bound_vc <- function(rows, training.error, vc.dimension, delta = 0.05) {
  plain_bound("vc", rows = rows, training.error = training.error, vc.dimension = vc.dimension, delta = delta)
}

bound_margin <- function(rows, training.error, radius, margin, vc.dimension = Inf, delta = 0.05) {
  plain_bound("margin",
    rows = rows, training.error = training.error, radius = radius, margin = margin,
    vc.dimension = vc.dimension, delta = delta
  )
}

bound_support_vectors <- function(rows, support.vectors) {
  plain_bound("support-vectors", rows = rows, support.vectors = support.vectors)
}

plain_bound <- function(bound, ...) bounds_table(.Call(C_bounds_plain, bound, numbers(...)))

# Named arguments as a vector. Their ranges are the library's to check.
numbers <- function(...) {
  given <- list(...)
  is_number <- vapply(given, function(value) is.numeric(value) && length(value) == 1, NA)
  if (!all(is_number)) fail(quoted(names(given)[!is_number]), " must be one number")
  as.double(given)
}

bounds_table <- function(bounds) {
  force(bounds)
  on.exit(release(bounds))
  positions <- seq_len(.Call(C_bounds_part, bounds, "count", NULL, NULL)) - 1
  number <- function(field) vapply(positions, function(at) .Call(C_bounds_part, bounds, "report", at, field), 0)
  words <- function(field) {
    vapply(positions, function(at) paste(.Call(C_bounds_part, bounds, "describe", at, field), collapse = " "), "")
  }
  figures <- c("rows", "delta", "training_error", "vc_dimension", "radius", "margin")
  table <- data.frame(
    name = words("name"), value = number("value"), vacuous = number("vacuous") == 1,
    estimate = number("estimate") == 1, sapply(figures, number, simplify = FALSE),
    sapply(c("statement", "assumptions", "text"), words, simplify = FALSE)
  )
  structure(table, class = c("mercer_bounds", "data.frame"))
}

print.mercer_bounds <- function(x, ...) {
  if (is.null(x[["text"]])) return(NextMethod())
  for (text in x$text) cat(strwrap(strsplit(text, "\n")[[1]], exdent = 2), "", sep = "\n")
  invisible(x)
}

risk_bounds <- function(model, x, y = NULL, weights = NULL, delta = 0.05) {
  check_model(model)
  engine <- model$engine
  if (is.null(model$labels)) fail("the bounds are for classifiers, not ", model$type)
  if (is.null(y) && !is.null(engine$design$response)) y <- eval(engine$design$response, as_table(x), parent.frame())
  x <- new_rows(model, x)
  if (any(c(NROW(x), length(y), length(weights %||% y)) != engine$total)) {
    fail("give the ", engine$total, " rows, labels and weights that the model was trained on")
  }
  x <- take_rows(x, engine$rows)
  data <- view_examples(list(x = x, weights = as_weights(weights)[engine$rows]))
  on.exit(release(data))
  handle <- live_handle(model)
  if (!is.null(engine$kernel)) handle <- .Call(C_model_with_kernel, handle, training_kernel(engine$kernel, x))
  # Only rows of weight 0 may have a class that the model lacks, and the library checks that.
  labels <- c(engine$classes, min(engine$classes) - 1)[match(y[engine$rows], model$levels[model$labels], model$nclasses + 1)]
  bounds_table(.Call(C_bounds_of_model, handle, data, labels, check_number(delta)))
}

minimize_risk <- function(x, y = NULL, data = NULL, degree = NULL, cost = NULL, ..., delta = 0.05,
                          formula = NULL, weights = NULL, groups = NULL, subset = NULL,
                          na.action = na.omit, fitted = TRUE, progress = NULL) {
  options <- given_options(environment(), c("degree", "cost"))
  varied <- Filter(function(name) length(options[[name]]) > 1, c("degree", "C"))
  if (length(varied) != 1 || !is.numeric(options[[varied]])) fail("give several rising values of `degree` or of `cost`")
  values <- as.double(options[[varied]])
  options[[varied]] <- NULL
  if (varied == "degree") options$kernel <- options[["kernel"]] %||% "polynomial"
  problem <- pose(read_examples(environment(), parent.frame(), options), options)
  bounds <- NULL
  model <- fit(problem, problem_params(problem), check_flag(fitted), function(params, data, labels) {
    bounds <<- .Call(C_bounds_minimize, params, data, labels, varied, values, check_number(delta), observer(progress))
    .Call(C_bounds_part, bounds, "model", NULL, NULL)
  }, progress)
  model$call <- formula_call(match.call(), !missing(x) && inherits(x, "formula"))
  is_chosen <- seq_along(values) - 1 == .Call(C_bounds_part, bounds, "best", NULL, NULL)
  model$bounds <- bounds_table(bounds)
  model$bounds[c(argument_names(varied), "chosen")] <- list(values, is_chosen)
  model
}

vc_dimension <- function(kernel, columns) {
  .Call(C_kernel_vc_dimension, compile_kernel(as_kernel(kernel)), check_count(columns))
}

kernel_radius <- function(kernel, x) on_sample(kernel, x, function(kernel, data) .Call(C_kernel_radius, kernel, data))

kernel_covering <- function(kernel, x, centres = min(NROW(x), 256)) {
  if (check_count(centres) > NROW(x)) fail("there are ", NROW(x), " rows, so there cannot be ", centres, " centres")
  found <- on_sample(kernel, x, function(kernel, data) .Call(C_kernel_covering, kernel, data, centres))
  list(radii = found[-(1:2)], factor = found[1], exponent = found[2])
}

claimed_confidence <- function(rows, classes, epsilon, c.prime, covering) {
  if (!is.list(covering)) fail("`covering` must be a list with a `factor` and an `exponent`")
  figures <- numbers(rows = rows, epsilon = epsilon, c.prime = c.prime, factor = covering$factor, exponent = covering$exponent)
  .Call(C_claimed_confidence, check_count(classes), figures)
}
