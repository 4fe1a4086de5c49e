# Judging a model on new rows: its metrics, and which variables it depends on.

validate_svm <- function(model, newdata, y = NULL, weights = NULL, positive.class = NULL, threshold = NULL,
                         score.threshold = NULL, interval = NULL, na.action = na.omit, threads = NULL,
                         progress = NULL) {
  with_judged(model, newdata, y, weights, na.action, environment(), function(handle, data, examples) {
    found <- .Call(C_model_validate, handle, data, examples$labels, thread_count(threads), observer(progress))
    on.exit(release(found))
    classes <- if (!is.null(model$labels)) list(labels = model$engine$classes, codes = model$labels, levels = model$levels)
    read_validation(found, examples, model$engine$machine, classes)
  })
}

svm_importance <- function(model, newdata, y = NULL, metric = NULL, repeats = 5, weights = NULL,
                           positive.class = NULL, na.action = na.omit, threads = NULL, progress = NULL) {
  if (!is.null(metric)) check_string(metric)
  draws <- c(check_count(repeats), sample.int(.Machine$integer.max, 1), thread_count(threads))
  with_judged(model, newdata, y, weights, na.action, environment(), function(handle, data, examples) {
    with_described(model, handle, function(handle) {
      found <- .Call(C_model_importance, handle, data, examples$labels, metric, as.double(draws), observer(progress))
      names <- part(handle, "feature_names")
      names <- if (length(names)) names[found[1, ] + 1] else paste0("V", found[1, ] + 1)
      data.frame(variable = names, importance = found[2, ], standard.error = found[3, ])
    })
  })
}

# Calls `work` with the model's handle, the library's view of the labelled rows, and those as examples. `frame`
# has the arguments that adjust the model.
with_judged <- function(model, newdata, y, weights, na.action, frame, work) {
  check_model(model)
  task <- task_of(model$engine$machine)
  response <- model$engine$design$response
  if (is.null(y) && !is.null(response) && all(all.vars(response) %in% names(newdata))) y <- eval(response, newdata)
  if (is.null(y) && task != "unsupervised") fail("give the true labels as `y`")
  x <- new_rows(model, newdata)
  by_row <- check_by_row(list(y = as_response(y), weights = weights), NROW(x))
  incomplete <- lacks_values(by_row, is_incomplete(x, imputes(model)))
  examples <- c(lapply(by_row, take_rows, which(!incomplete)), list(names = row_names(x)[!incomplete], is_judged = TRUE))
  examples$na.action <- omission(incomplete, row_names(x), na.action)
  examples <- label_examples(examples, task, by_appearance = FALSE)
  options <- adjusting_options(frame)
  options <- if (task == "unsupervised") with_anomalies_named(options, examples$y) else with_positive_level(options, model)
  with_rows(model, take_rows(x, which(!incomplete)), options, function(handle, data) {
    annotate(data, examples)
    work(handle, data, examples)
  })
}
