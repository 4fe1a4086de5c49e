# Printing a model, and reading its parts.

print.mercer_svm <- function(x, ...) {
  if (!is.null(x$call)) {
    # A call from do.call() holds the whole data set.
    cat("\nCall:", deparse(x$call, nlines = 4), "", sep = "\n")
  }
  parameters <- c("SVM-Type" = x$type, "SVM-Kernel" = x$kernel, x[c("cost", "nu", "epsilon", "sigma")])
  parameters <- vapply(Filter(length, parameters), format, "")
  cat("Parameters:", sprintf("%11s:  %s", names(parameters), parameters), "", sep = "\n")
  cat("Number of Support Vectors: ", x$tot.nSV, "\n")
  print_compression(x$report)
  print_dropped(x$na.action)
  for (message in x$report$warnings) cat(strwrap(paste("Warning:", message), exdent = 2), sep = "\n")
  invisible(x)
}

print_dropped <- function(na.action) if (length(na.action)) cat("(", stats::naprint(na.action), ")\n", sep = "")

summary.mercer_svm <- function(object, ...) {
  refuse_dots(...)
  structure(unclass(object), class = "summary.mercer_svm")
}

print.summary.mercer_svm <- function(x, ...) {
  print.mercer_svm(x)
  classes <- x$levels[x$labels]
  if (!is.null(x$nSV)) print(stats::setNames(x$nSV, classes))
  if (!is.null(classes)) cat("\nNumber of Classes: ", x$nclasses, "\nLevels:", x$levels, "\n")
  report <- x$report
  if (!isTRUE(report$approximate)) {
    cat(sprintf(
      "\n%s after %.0f iterations: KKT violation %.3g, primal objective %.8g, dual objective %.8g\n",
      if (report$converged) "Converged" else "NOT converged", report$iterations, report$kkt_violation,
      report$primal_objective, report$dual_objective
    ))
  }
  if (!is.null(x$validation)) {
    cat("\n")
    print(x$validation)
  }
  invisible(x)
}

fitted.mercer_svm <- function(object, ...) {
  refuse_dots(...)
  training_output(object, "response", NULL)
}

residuals.mercer_svm <- function(object, ...) {
  refuse_dots(...)
  if (is.null(object$residuals)) fail("only a regression that was fitted with `fitted = TRUE` has residuals")
  stats::naresid(object$na.action, object$residuals)
}

coef.mercer_svm <- function(object, scaled = TRUE, ...) {
  refuse_dots(...)
  handle <- live_handle(object)
  intercepts <- part(handle, "intercepts")
  weights <- matrix(part(handle, "weights"), ncol = length(intercepts))
  unit <- object$engine$sign
  if (check_flag(scaled)) {
    scaling <- .Call(C_model_scaling, handle)
    intercepts <- intercepts + colSums(weights * scaling[, 1]) - object$y.scale[["scaled:center"]] %||% 0
    weights <- weights / ifelse(scaling[, 2] == 0, 1, scaling[, 2])
    unit <- unit * response_unit(object$y.scale)
  }
  columns <- object$engine$design$columns %||% paste0("V", seq_len(nrow(weights)))
  coefficients <- rbind(intercepts, weights) / unit
  dimnames(coefficients) <- list(c("(Intercept)", columns), function_names(object))
  if (ncol(coefficients) == 1) coefficients[, 1] else coefficients
}

model_report <- function(handle) {
  fields <- c(
    "converged", "kkt_violation", "primal_objective", "dual_objective", "support_vectors", "iterations",
    "fit_seconds", "problems", "tied_share", "bandwidth", "weights_only", "approximate", "original_support_vectors",
    "compared_rows", "changed_label_share", "score_rms_error", "score_max_error"
  )
  report <- sapply(fields, function(field) .Call(C_model_report, handle, NULL, field), simplify = FALSE)
  for (flag in c("converged", "weights_only", "approximate")) report[[flag]] <- report[[flag]] == 1
  for (field in c("eigenvalues", "explained_variance", "mistakes")) {
    report[[field]] <- .Call(C_model_series, handle, field)
  }
  options <- matrix(part(handle, "options"), 2)
  warnings <- vapply(part(handle, "warnings"), with_r_names, "", USE.NAMES = FALSE)
  c(report, list(warnings = warnings, options = stats::setNames(options[2, ], options[1, ])))
}

problem_report <- function(model) {
  check_model(model)
  handle <- live_handle(model)
  problems <- seq_len(model$report$problems) - 1
  fields <- c(
    "iterations", "primal_objective", "dual_objective", "margin", "support_vectors", "bounded", "rho_or_epsilon"
  )
  column <- function(field) vapply(problems, function(problem) .Call(C_model_report, handle, problem, field), 0)
  names <- function_names(model)
  is_named <- length(names) == length(problems) && model$nclasses > 0 && !anyDuplicated(names)
  data.frame(sapply(fields, column, simplify = FALSE), row.names = if (is_named) names)
}

row_reports <- function(model, problem = 1) {
  check_model(model)
  if (check_count(problem) > model$report$problems) {
    fail("there is no problem ", problem, ": the fit solved ", model$report$problems)
  }
  rows <- .Call(C_model_row_reports, live_handle(model), problem - 1)
  rows$status <- factor(rows$status, 0:3, c("not-support", "unbounded", "bounded-correct", "bounded-wrong"))
  data.frame(row = model$engine$rows, rows)
}
