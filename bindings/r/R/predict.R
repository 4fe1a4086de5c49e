# Prediction.

predict.mercer_svm <- function(object, newdata, decision.values = FALSE, probability = FALSE, ...,
                               type = c(
                                 "response", "class", "decision.values", "probabilities", "scores",
                                 "projections", "densities", "log.densities", "intervals", "raw"
                               ),
                               na.action = na.exclude, threads = NULL, progress = NULL, positive.class = NULL,
                               threshold = NULL, score.threshold = NULL, interval = NULL, device = NULL) {
  refuse_dots(...)
  type <- if (missing(type) && !is.null(interval)) "intervals" else sub("class|raw", "response", match.arg(type))
  options <- adjusting_options(environment())
  if (length(options)) {
    if (missing(newdata)) fail(quoted(argument_names(names(options))), " needs `newdata`")
    options <- with_positive_level(options, object)
  }
  extras <- c("decision.values", "probabilities")[c(check_flag(decision.values), check_flag(probability))]
  # As in e1071, a regression's one probabilistic figure is the model's `sigma`.
  if (!is.null(object$sigma)) extras <- setdiff(extras, "probabilities")
  if ("probabilities" %in% extras && !object$compprob) {
    warn("there are no probabilities, as the model was not trained with `probability = TRUE`")
    extras <- setdiff(extras, "probabilities")
  }
  if (missing(newdata)) return(training_output(object, type, extras))

  x <- new_rows(object, newdata)
  names <- row_names(x)
  incomplete <- is_incomplete(x, imputes(object))
  omitted <- omission(incomplete, names, na.action)
  if (any(incomplete)) x <- take_rows(x, which(!incomplete))
  values <- with_rows(object, x, options, function(handle, data) {
    model_outputs(object, handle, data, c(type, extras), names[!incomplete], threads, progress)
  })
  with_extras(values, type, extras, omitted)
}

# Those arguments in `frame` that change a model's answers without a new fit, by the library's names.
adjusting_options <- function(frame) {
  options <- mget(c("positive.class", "threshold", "score.threshold", "interval", "device"), frame, ifnotfound = list(NULL))
  options <- Filter(Negate(is.null), stats::setNames(options, option_names(names(options))))
  if (all(c("threshold", "score-threshold") %in% names(options))) fail("give `threshold` or `score.threshold`, not both")
  options
}

# Calls `work` with the handle of the model that has these `options`, and the library's view of the new rows `x`.
with_rows <- function(model, x, options, work) {
  handle <- live_handle(model)
  data <- view(x, if (is_objects(x)) first_new_object(handle), may_lack = TRUE)
  on.exit(release(data))
  if (!is.null(model$engine$kernel)) {
    handle <- handle_with_kernel(model, x)
    on.exit(release(handle), add = TRUE)
  }
  adjusted <- list()
  on.exit(do.call(release, adjusted), add = TRUE)
  for (name in names(options)) {
    value <- option_value(name, options[[name]])
    handle <- .Call(C_model_with_option, handle, name, if (is.numeric(value)) exact_texts(value) else value)
    adjusted <- c(adjusted, handle)
  }
  work(handle, data)
}

# These `options`, with the second level as the positive class unless another is named. The library's second
# class is the second to appear in the rows.
with_positive_level <- function(options, model) {
  is_named <- "positive-class" %in% c(names(options), names(model$report$options))
  if (is_named || !identical(order(model$labels %||% 1), 2:1)) return(options)
  c(list("positive-class" = model$levels[max(model$labels)]), options)
}

thread_count <- function(threads) if (is.null(threads)) 0 else check_count(threads)

training_output <- function(model, type, extras) {
  values <- list(response = model$fitted, decision.values = model$decision.values)
  if (any(vapply(values[c(type, extras)], is.null, NA))) {
    fail("the model has not kept that for its training rows; give them as `newdata`")
  }
  with_extras(values, type, extras, model$na.action)
}

with_extras <- function(values, type, extras, omitted) {
  result <- stats::napredict(omitted, values[[type]])
  for (extra in extras) attr(result, extra) <- stats::napredict(omitted, values[[extra]])
  result
}

new_rows <- function(model, newdata) {
  engine <- model$engine
  if (!is.null(engine$objects)) {
    if (!is_objects(newdata)) fail("the model's kernel is over objects, so give a list or strings")
    return(newdata)
  }
  if (isTRUE(engine$design$has_strings)) return(new_string_rows(engine$design, newdata))
  if (!engine$is_gram) return(numeric_rows(engine$design, newdata))
  x <- matched_rows(engine$design["width"], newdata)
  if (ncol(x) == engine$total) {
    if (identical(engine$rows, seq_len(ncol(x)))) x else x[, engine$rows, drop = FALSE]
  } else if (ncol(x) == length(engine$rows)) {
    x
  } else {
    fail(
      "a precomputed kernel must be test rows x training rows, ", nrow(x), " x ", engine$total,
      ", but is ", nrow(x), " x ", ncol(x)
    )
  }
}

numeric_rows <- function(design, newdata) {
  feature_table(design$features, newdata, design$columns) %||% design_rows(design, newdata)
}

first_new_object <- function(handle) max(part(handle, "support_objects"), -1) + 1

# A handle whose kernel has its R functions, which can see the support vectors and the objects `x`.
handle_with_kernel <- function(model, x) {
  handle <- live_handle(model)
  objects <- NULL
  if (!is.null(model$engine$objects)) {
    known <- c(part(handle, "support_objects"), first_new_object(handle) + seq_along(x) - 1)
    pool <- c(model$engine$objects, x)
    objects <- function(numbers) pool[match(numbers, known)]
  }
  .Call(C_model_with_kernel, handle, compile_kernel(model$engine$kernel, objects))
}

# These of predict()'s `types` of output, in one pass over the library's `data`, whose rows have `names`.
model_outputs <- function(model, handle, data, types, names, threads, progress) {
  engine <- model$engine
  outputs <- c(
    response = if (engine$machine == "kernel-pca") "projections" else "labels",
    decision.values = if (engine$is_pairwise) "pair-scores" else "scores",
    probabilities = "probabilities", scores = "scores", projections = "projections", densities = "densities",
    log.densities = "log-densities", intervals = "intervals"
  )
  values <- .Call(C_model_evaluate, handle, data, outputs[types], thread_count(threads), observer(progress))
  classes <- model$levels[model$labels]
  Map(function(type, output, values) {
    if (output == "intervals") return(as_intervals(values, names, engine$targets))
    if (!is.null(engine$targets)) {
      return(by_target(if (output == "labels") as_target_labels(values, model$levels, engine$classes) else values, names, engine$targets))
    }
    if (output == "labels") return(stats::setNames(as_labels(model, c(values)), names))
    if (endsWith(output, "densities")) return(stats::setNames(c(values), names))
    # The one score of two classes is the second's.
    columns <- if (output == "projections") function_names(model) else utils::tail(classes, ncol(values))
    if (type == "decision.values") {
      values <- (values - model$y.scale[["scaled:center"]] %||% 0) / (engine$sign * response_unit(model$y.scale))
      # The functions of kernel LDA are its components, but it decides by a score for each class.
      if (engine$machine != "kernel-lda") columns <- function_names(model)
    }
    dimnames(values) <- list(names, columns)
    values
  }, types, outputs[types], values)
}

by_target <- function(values, names, targets) array(values, c(length(names), length(targets)), list(names, targets))

# Several labels of each row, as the response had them: numbers, flags or words.
as_target_labels <- function(labels, levels, classes) {
  if (is.null(levels) || identical(levels, class_texts(classes))) return(labels)
  words <- levels[match(labels, classes)]
  if (identical(levels, c("FALSE", "TRUE"))) as.logical(words) else words
}

as_intervals <- function(ends, names, targets) {
  columns <- c("lower", "upper")
  dimnames(ends) <- list(names, if (is.null(targets)) columns else paste(rep(targets, each = 2), columns, sep = "."))
  ends
}

as_labels <- function(model, labels) {
  if (model$engine$machine == "one-class") return(labels > 0)
  if (is.null(model$labels)) return(labels)
  structure(model$labels[match(labels, model$engine$classes)], levels = model$levels, class = "factor")
}

# e1071's name for each of the model's functions.
function_names <- function(model) {
  if (!is.null(model$engine$targets)) return(model$engine$targets)
  if (model$engine$has_components) return(paste0("component", seq_along(model$rho)))
  classes <- model$levels[model$labels]
  if (is.null(classes)) return(rep("/", length(model$rho)))
  if (model$engine$sign > 0) return(classes)
  count <- length(classes) - 1
  paste0(rep(classes[1:count], count:1), "/", classes[sequence(count:1, from = 1 + 1:count)])
}
