# The training set that a call's arguments describe.

# `frame` is that of svm() or a function like it, and `caller` the one that called that.
#
# The result has the rows `x` with their `y`, `weights` and `groups`; `rows`, their positions among the
# user's `total`; the `design`; and for each column its `term` and whether it `is_indicator`.
read_examples <- function(frame, caller, options) {
  imputes <- any(as.character(unlist(options[["impute"]])) != "none")
  input <- read_input(frame, options, imputes)
  examples <- input$examples
  total <- NROW(examples$x)
  # As in lm(), these may name the data's columns.
  argument <- function(name) {
    expression <- eval(call("substitute", as.name(name)), frame)
    uses_data <- any(all.vars(expression) %in% names(input$data))
    if (uses_data) eval(expression, input$data, caller) else frame[[name]]
  }
  by_row <- check_by_row(list(y = as_response(examples$y), weights = argument("weights"), groups = argument("groups")), total)

  is_gram <- is_precomputed(options[["kernel"]] %||% if (isTRUE(input$is_kernel_matrix)) "precomputed")
  if (is_gram && (is_objects(examples$x) || ncol(examples$x) != total)) {
    fail("a precomputed kernel must be ", total, " x ", total, ", but is ", total, " x ", NCOL(examples$x))
  }
  names <- row_names(examples$x)
  rows <- chosen_rows(argument("subset"), names)
  incomplete <- lacks_values(by_row, incomplete_rows(examples$x, is_gram, imputes))[rows]
  examples$na.action <- omission(incomplete, names[rows], frame$na.action)
  if (any(incomplete)) rows <- rows[!incomplete]
  if (!length(rows)) fail("there are no rows to train on", if (any(incomplete)) ", as each has a missing value")
  if (mean(incomplete) > 0.5) {
    warn("`na.action` dropped ", sum(incomplete), " of the ", length(incomplete), " rows, which have missing values; `impute` would fill those")
  }

  examples$x <- take_rows(examples$x, rows)
  if (is_gram && !identical(rows, seq_len(total))) examples$x <- examples$x[, rows, drop = FALSE]
  examples[names(by_row)] <- lapply(by_row, take_rows, rows)
  examples$design$width <- ncol(examples$x)
  c(examples, list(rows = rows, total = total, names = names[rows], is_gram = is_gram))
}

# Those of some vectors that are given, each of which must have a value for `total` rows.
check_by_row <- function(by_row, total) {
  by_row <- Filter(Negate(is.null), by_row)
  for (name in names(by_row)) {
    if (NROW(by_row[[name]]) != total) {
      fail("there are ", total, " rows, but `", name, "` has ", NROW(by_row[[name]]), " values")
    }
  }
  if (!is.null(by_row$weights) && !is.numeric(by_row$weights)) fail("`weights` must be numbers")
  by_row
}

# Whether each row is `incomplete` already, or lacks one of its values in `by_row`.
lacks_values <- function(by_row, incomplete) Reduce(`|`, lapply(by_row, Negate(stats::complete.cases)), incomplete)

is_precomputed <- function(kernel) {
  kernel <- kernel_of(kernel)
  identical(if (is.character(kernel)) kernel else kernel$operand, "precomputed")
}

read_input <- function(frame, options, imputes) {
  strings <- options[["strings"]]
  has_strings <- takes_strings(options[["kernel"]])
  if (!has_strings && !is.null(strings)) fail("`strings` needs a kernel that compares strings, such as kernel_spectrum()")
  has_x <- !eval(quote(missing(x)), frame)
  x <- if (has_x) frame$x
  formula <- frame$formula
  if (inherits(x, "formula") && is.null(formula)) {
    formula <- x
    x <- NULL
  }
  if (!is.null(formula)) {
    tables <- Filter(Negate(is.null), list(x, frame$y, frame$data))
    if (!inherits(formula, "formula") || length(tables) > 1) fail("give a formula and `data`, or `x` and `y`")
    data <- if (length(tables)) as_table(tables[[1]])
    examples <- if (has_strings) formula_string_rows(formula, data, strings, imputes) else formula_rows(formula, data, imputes)
    return(list(examples = examples, data = data))
  }
  if (!has_x || !is.null(frame$data)) fail("give a formula and `data`, or `x` and `y`")
  examples <- if (has_strings) plain_string_rows(x, strings, imputes) else plain_rows(x, imputes)
  list(examples = c(examples, list(y = frame$y)), is_kernel_matrix = inherits(frame$x, "kernelMatrix"))
}

# A factor, numbers, or for several targets a matrix that has their names.
as_response <- function(y) {
  if (NCOL(y) > 1) {
    y <- as.matrix(y)
    if (!is.atomic(y)) fail("a response of several columns must be a matrix or a data frame")
    names <- colnames(y) %||% character(ncol(y))
    return(array(y, dim(y), list(NULL, ifelse(nzchar(names), names, seq_along(names)))))
  }
  if (is.data.frame(y)) y <- y[[1]]
  if (!is.null(y) && !is.atomic(y)) fail("the response must be a factor or a vector, not a ", class(y)[1])
  if (is.character(y) || is.logical(y)) factor(y) else if (is.factor(y)) y else as.vector(y)
}

# In a kernel matrix, one incomplete example spoils a cell of every row.
incomplete_rows <- function(x, is_gram, imputes) {
  if (is_gram && !imputes) is.na(x[cbind(seq_len(nrow(x)), seq_len(nrow(x)))]) else is_incomplete(x, imputes)
}

chosen_rows <- function(subset, names) {
  rows <- seq_along(names)
  if (is.null(subset)) return(rows)
  if (is.logical(subset)) subset <- subset %in% TRUE
  rows <- if (is.character(subset)) match(subset, names) else rows[subset]
  if (anyNA(rows)) fail("`subset` asks for rows that are not among the ", length(names))
  rows
}

# Adds the `labels` that the library is to see, and for a classifier its `classes`, as positions among
# the levels. They are in the order of the levels or, as in e1071, of their first appearance.
label_examples <- function(examples, task, by_appearance) {
  y <- examples$y
  if (is.matrix(y)) examples$targets <- colnames(y)
  if (task == "unsupervised" && (is.null(y) || !isTRUE(examples$is_judged))) {
    if (!is.null(y)) warn("the response has no effect on a machine that takes no labels")
    examples["y"] <- list(NULL)
  } else if (is.null(y)) {
    fail(task, " needs a response")
  } else if (task == "regression") {
    if (!is.numeric(y)) fail("regression needs a response of numbers")
    examples$labels <- as.double(t(y))
  } else if (is.matrix(y)) {
    if (!is.numeric(y)) examples$levels <- levels_of(list(c(y)))[[1]]
    examples$labels <- if (is.numeric(y)) as.double(t(y)) else match(t(y), examples$levels) - 1
  } else {
    if (!is.factor(y) && any(y != round(y))) fail("classes must be a factor or whole numbers")
    examples$y <- y <- as.factor(y)
    examples$classes <- unique(c(if (by_appearance) as.integer(y), seq_len(nlevels(y))))
    examples$labels <- match(as.integer(y), examples$classes) - 1
  }
  examples
}

# A machine that takes no labels is judged by them. As in e1071, FALSE marks the rows that are novel.
with_anomalies_named <- function(options, y) {
  is_flags <- is.factor(y) && all(levels(y) %in% c("FALSE", "TRUE")) && "FALSE" %in% y
  if (is_flags) options[["positive-class"]] <- options[["positive-class"]] %||% "FALSE"
  options
}

view_examples <- function(examples) annotate(view(examples$x, may_lack = TRUE), examples)

annotate <- function(data, examples) {
  weights <- if (!is.null(examples$weights)) as.double(examples$weights)
  groups <- if (!is.null(examples$groups)) match(examples$groups, examples$groups)
  .Call(C_data_annotate, data, weights, groups, examples$levels %||% levels(examples$y)[examples$classes], examples$targets)
  data
}
