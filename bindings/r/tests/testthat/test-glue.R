# With a collection at every allocation, an object that the C glue fails to protect is soon overwritten.
# That is slow, so this calls the glue directly, in a process that has little else to collect.

tour <- quote({
  x <- matrix(c(-2, -1, 1, 2, 1, 0, 0, 3), 4)
  classes <- c(1L, 1L, 2L, 2L)
  dense <- .Call(C_data_dense, x + 0, FALSE)
  sparse <- .Call(C_data_sparse, c(0L, 4L, 6L), c(0:3, 0L, 3L), x[x != 0], 4)
  .Call(C_data_annotate, dense, c(4, 3, 2, 1), 1:4, c("a", iconv("\u00e4", "UTF-8", "latin1")), NULL)
  table <- .Call(C_data_table, list(c("p", NA, "q", "q"), x[, 1]), c("w", "u"), NULL, NULL)

  params <- .Call(C_params_new, "c-svc")
  .Call(C_params_set, params, "kernel", .Call(C_kernel_parse, "linear"))
  .Call(C_params_set, params, "calibration", "platt")
  .Call(C_params_set, params, "C", 2)
  model <- .Call(C_model_fit, params, dense, classes - 1, NULL)
  file <- tempfile()
  .Call(C_model_save, .Call(C_model_with_column_names, model, c("u", "v")), file, "mercer")
  dead <- .Call(C_model_load, file)
  .Call(C_handle_free, dead)
  revived <- .Call(C_handle_move, .Call(C_model_from_bytes, .Call(C_model_part, model, "to_bytes")), dead)

  # Only the handles keep these functions alive.
  rows <- .Call(C_kernel_callback, "rows", function(left, right) crossprod(right, left))
  rows <- .Call(C_kernel_rule, "+", rows, .Call(C_kernel_callback, "outer", function(row, none) sum(row)))
  rows <- .Call(C_kernel_rule, "*", .Call(C_kernel_rule, "columns", rows, 2:1), .Call(C_kernel_quadratic, diag(2)))
  rows <- .Call(C_kernel_rule, "normalized", .Call(C_kernel_rule, "matrix", rows, diag(2)), NULL)
  rows <- .Call(C_kernel_on_features, rows, 2, function(row, none) abs(row))
  failing <- .Call(C_kernel_callback, "rows", function(left, right) stop("mine"))
  over_objects <- function() .Call(C_kernel_callback, "objects", function(left, right) tcrossprod(right, left))
  by_objects <- .Call(C_params_new, "epsilon-svr")
  .Call(C_params_set, by_objects, "kernel", over_objects())
  objects <- .Call(C_model_fit, by_objects, .Call(C_data_objects, 0, 3), c(1, 2, 3), NULL)
  objects <- .Call(C_model_with_kernel, objects, over_objects())

  calibrator <- .Call(C_calibrator_fit, "platt", t(x[, 1]), classes, c(1, 2, 1, 2))
  calibrator <- .Call(C_calibrator_from_bytes, .Call(C_calibrator_to_bytes, calibrator))
  probabilities <- .Call(C_calibrator_probabilities, calibrator, t(x[, 1]))

  linear <- .Call(C_kernel_parse, "linear")
  plain <- .Call(C_params_new, "c-svc")
  .Call(C_params_set_start, .Call(C_params_new, "c-svc"), model)
  flat <- .Call(C_params_new, "c-svc")
  .Call(C_params_set, flat, "kernel", linear)
  validation <- .Call(C_validation_run, params, dense, classes - 1, c(1L, 2L, 1L, 2L), 1, NULL)
  search <- .Call(C_search_new, plain, "mcc")
  .Call(C_search_add, search, "kernel", .Call(C_kernel_callback, "rows", function(left, right) crossprod(right, left)))
  .Call(C_search_add, search, "C", 3)
  .Call(C_search_set, search, "repeats", 2)
  named <- .Call(C_model_with_column_names, model, c("u", "v"))
  named <- .Call(C_model_with_levels, named, 0, "w", c("p", "q"), t(c(0, 1)))
  strings <- c("abab", "bba", "", "aab")
  counting <- .Call(C_params_new, "c-svc")
  .Call(C_params_set, counting, "kernel", "spectrum(length=2)")
  spelling <- .Call(C_model_with_string_column, .Call(C_model_fit, counting, .Call(C_data_strings, NULL, strings), classes - 1, NULL), "s")
  judged <- .Call(C_model_validate, .Call(C_model_with_option, model, "threshold", "0.3"), dense, classes - 1, 0, NULL)
  tuning <- .Call(C_search_run, search, sparse, classes - 1, 2, NULL)
  least <- .Call(C_bounds_minimize, flat, sparse, classes - 1, "C", c(1, 2), 0.1, function(figures) FALSE)
  scheduled <- .Call(C_model_fit_scheduled, plain, sparse, classes - 1, c(1, 0.1), NULL)

  list(
    .Call(C_model_series, .Call(C_model_fit, .Call(C_params_new, "kernel-pca"), sparse, NULL, NULL), "eigenvalues"),
    .Call(C_model_part, .Call(C_model_compress, model, sparse, 1, 0, NULL), "coefficients"),
    .Call(C_model_part, .Call(C_model_without_support_vectors, model), "weights"),
    .Call(C_model_feature_levels, named, 0), .Call(C_validation_part, judged, "curve", 1),
    .Call(C_model_evaluate, spelling, .Call(C_data_table, list(), character(), strings, "s"), "scores", 0, NULL),
    .Call(C_model_part, spelling, "support_strings"), .Call(C_kernel_takes_strings, linear),
    .Call(C_kernel_radius, .Call(C_kernel_parse, "spectrum + linear"), .Call(C_data_strings, .Call(C_data_dense, x, FALSE), strings)),
    .Call(C_search_warnings, search, table, classes - 1),
    .Call(C_model_importance, model, dense, classes - 1, "auc", c(2, 1, 0), NULL),
    .Call(C_metric_names), .Call(C_validation_part, validation, "folds", NULL),
    .Call(C_validation_part, validation, "fold_scores", "accuracy"),
    .Call(C_tuning_part, tuning, "trial_describe", 0, "options"),
    .Call(C_params_option, .Call(C_tuning_part, tuning, "trial_params", 0, NULL), "C"),
    .Call(C_model_part, .Call(C_bounds_part, least, "model", NULL, NULL), "offsets"),
    .Call(C_bounds_part, .Call(C_bounds_plain, "vc", c(100, 0, 3, 0.1)), "describe", 0, "text"),
    .Call(C_bounds_part, .Call(C_bounds_of_model, scheduled, sparse, classes - 1, 0.1), "report", 0, "value"),
    .Call(C_kernel_vc_dimension, linear, 2), .Call(C_kernel_radius, linear, dense),
    .Call(C_kernel_covering, linear, dense, 2), .Call(C_claimed_confidence, 3, c(1e6, 0.1, 10, 1, 2)),
    .Call(C_check_part, .Call(C_kernel_check, linear, dense), "verdict"),
    .Call(C_library_version), .Call(C_machine_names), .Call(C_machine_task, "c-svc"), .Call(C_option_names, NULL),
    .Call(C_option_describe, "scale", "choices"), .Call(C_params_option, params, "C"), .Call(C_handle_is_live, dead),
    .Call(C_model_evaluate, revived, sparse, c("labels", "probabilities"), 0, NULL),
    .Call(C_model_evaluate, objects, .Call(C_data_objects, 3, 2), "labels", 0, NULL),
    .Call(C_model_part, model, "class_names"), .Call(C_model_part, model, "coefficients"),
    .Call(C_model_part, model, "support_indices"), .Call(C_model_part, model, "shape"),
    .Call(C_kernel_expression, .Call(C_model_part, model, "kernel")), .Call(C_model_option, model, "C"),
    .Call(C_model_report, model, NULL, "converged"), .Call(C_model_report, model, 0, "margin"),
    .Call(C_model_row_reports, model, 0), .Call(C_model_scaling, model), .Call(C_model_support_vector, model, 0),
    .Call(C_kernel_table, "gram", rows, dense, sparse), .Call(C_kernel_is_universal, rows),
    .Call(C_calibrator_warnings, calibrator), .Call(C_probability_metric, "log-loss", probabilities, classes, NULL),
    tryCatch(.Call(C_params_set, params, "C", -1), error = conditionMessage),
    tryCatch(.Call(C_kernel_table, "gram", failing, dense, dense), error = conditionMessage)
  )
})

test_that("the tour visits every entry point", {
  entry_points <- names(getDLLRegisteredRoutines("mercer")$.Call)
  expect_setequal(grep("^C_", all.names(tour), value = TRUE), paste0("C_", entry_points))
})

test_that("the glue gives the same under gctorture", {
  results <- in_new_process({
    compiler::enableJIT(0)
    run <- function() eval(tour, new.env(parent = asNamespace("mercer")))
    calm <- run()
    gctorture(TRUE)
    tortured <- run()
    gctorture(FALSE)
    list(calm = calm, tortured = tortured)
  }, list(tour = tour))
  expect_identical(results$tortured, results$calm)
  expect_true("mine" %in% results$tortured)
})
