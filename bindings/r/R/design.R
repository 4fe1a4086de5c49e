# From a formula or a table to rows of numbers, alike in training and in prediction.
#
# A design says how: the `variables` that it needs, each one's `levels` and `codings` if it is
# categorical, and the `columns` that result. A formula that does more than add names also has `terms`.
# Others avoid terms(), whose time and memory grow with the square of the number of variables.
# In a design that `imputes`, a missing category is a level of its own.

is_categorical <- function(values) is.factor(values) || is.character(values) || is.logical(values)

# The variables of a formula that only adds and removes names, or else NULL.
summed_names <- function(formula, data) {
  pieces <- list()
  sum <- formula[[length(formula)]]
  while (is.call(sum) && length(sum) == 3 && deparse1(sum[[1]]) %in% c("+", "-")) {
    pieces[[length(pieces) + 1]] <- list(adds = sum[[1]] == "+", what = sum[[3]])
    sum <- sum[[2]]
  }
  response <- if (length(formula) == 3) all.vars(formula[[2]])
  names <- character()
  for (piece in c(list(list(adds = TRUE, what = sum)), rev(pieces))) {
    if (is.numeric(piece$what) && piece$what %in% 0:1) next
    if (!is.name(piece$what)) return(NULL)
    name <- as.character(piece$what)
    if (name == ".") {
      check_distinct(names(data) %||% fail("the formula has a `.`, but there is no `data`"))
      name <- setdiff(names(data), response)
    }
    if (piece$adds) {
      names <- c(names, name)
    } else {
      if (!all(name %in% c(names, names(data)))) fail("the formula removes ", quoted(name), ", which it lacks")
      names <- names[!names %in% name]
    }
  }
  unique(names)
}

check_distinct <- function(names) {
  if (anyDuplicated(names)) fail("two columns are named ", quoted(names[anyDuplicated(names)]))
}

as_table <- function(data) {
  if (is.null(data) || is.list(data) && !inherits(data, "simple_triplet_matrix")) return(data)
  if (is.environment(data)) return(as.list(data))
  as.data.frame(if (is.matrix(data)) data else as.matrix(as_rows(data, "data")))
}

# The rows `x`, their `design`, and the response `y`.
formula_rows <- function(formula, data, imputes) {
  names <- summed_names(formula, data)
  if (is.null(names)) {
    rows <- terms_rows(formula, data, imputes)
  } else {
    variables <- as.list(data)[match(names, names(data))]
    elsewhere <- !names %in% names(data)
    variables[elsewhere] <- lapply(names[elsewhere], function(name) eval(as.name(name), data, environment(formula)))
    rows <- table_rows(stats::setNames(variables, names), if (is.data.frame(data)) row.names(data), imputes)
  }
  with_response(rows, formula, data)
}

with_response <- function(rows, formula, data) {
  if (length(formula) == 3) {
    rows$design$response <- formula[[2]]
    rows$y <- eval(formula[[2]], data, environment(formula))
  }
  rows
}

# As formula_rows(), for a matrix, a table or objects.
plain_rows <- function(x, imputes) {
  if (is.data.frame(x) && !all(vapply(x, function(column) is.numeric(column) || is.logical(column), NA))) {
    check_distinct(names(x))
    return(table_rows(as.list(x), row.names(x), imputes))
  }
  x <- as_rows(x, "x")
  list(x = x, design = matrix_design(x), term = seq_len(NCOL(x)), is_indicator = FALSE)
}

terms_rows <- function(formula, data, imputes) {
  given <- stats::terms(formula, data = data)
  if (!is.null(attr(given, "offset"))) fail("an SVM's formula cannot have an offset")
  labels <- attr(given, "term.labels")
  if (!length(labels)) fail("there are no predictors")
  # Starting again from the terms leaves out the variables that the formula removed.
  frame <- stats::model.frame(
    stats::reformulate(labels, intercept = FALSE, env = environment(formula)), data,
    na.action = stats::na.pass
  )
  terms <- attr(frame, "terms")
  if (imputes) frame[] <- lapply(frame, with_missing_level)
  has_rows <- function(name) {
    NROW(if (name %in% names(data)) data[[name]] else get0(name, environment(formula))) == nrow(frame)
  }
  design <- list(terms = terms, variables = Filter(has_rows, all.vars(terms)), levels = levels_of(frame))
  if (imputes) design$imputes <- TRUE
  x <- stats::model.matrix(terms, conform(frame, design$levels))
  is_number <- vapply(design$levels, is.null, NA)
  has_number <- colSums(attr(terms, "factors")[is_number, , drop = FALSE]) > 0
  design$contrasts <- attr(x, "contrasts")
  design$columns <- colnames(x)
  list(x = x, design = design, term = attr(x, "assign"), is_indicator = !has_number[attr(x, "assign")])
}

levels_of <- function(variables) {
  lapply(variables, function(values) {
    if (is.logical(values)) c("FALSE", "TRUE") else if (is_categorical(values)) levels(as.factor(values))
  })
}

# As model.matrix() without an intercept: the first factor has a column for each level, and the
# others have their contrasts.
table_rows <- function(variables, row_names, imputes) {
  if (!length(variables)) fail("there are no predictors")
  if (imputes) variables[] <- lapply(variables, with_missing_level)
  design <- list(variables = names(variables), levels = levels_of(variables))
  if (imputes) design$imputes <- TRUE
  variables <- conform(variables, design$levels)
  is_factor <- vapply(variables, is.factor, NA, USE.NAMES = FALSE)
  design$codings <- Map(function(values, is_first) {
    if (!is.factor(values)) return(NULL)
    if (!is_first && nlevels(values) > 1) return(as.matrix(stats::contrasts(values)))
    structure(diag(nlevels(values)), dimnames = list(NULL, levels(values)))
  }, variables, cumsum(is_factor) == 1)
  suffixes <- Map(function(values, coding) {
    block <- coding %||% values
    if (is.null(coding) && NCOL(block) == 1) "" else colnames(block) %||% seq_len(ncol(block))
  }, variables, design$codings)
  term <- rep(seq_along(variables), lengths(suffixes))
  design$columns <- paste0(names(variables)[term], unlist(suffixes))
  x <- encode(variables, design, row_names)
  list(x = x, design = design, term = term, is_indicator = is_factor[term])
}

# A matrix's design. Names that cannot tell its columns apart are of no use.
matrix_design <- function(x) {
  names <- colnames(x)
  if (anyDuplicated(names) || anyNA(names) || !all(nzchar(names))) names <- NULL
  list(variables = names, columns = names)
}

# The variables as numbers, or as factors with exactly these `levels`. If the design `imputes`, a missing
# value has the level "", or is NA where training had no such level.
conform <- function(variables, levels, imputes = FALSE) {
  conformed <- Map(function(values, known, name) {
    if (is.null(known)) {
      if (is.factor(values) || !is.numeric(unclass(values)) && !is.logical(values)) {
        fail("column `", name, "` must hold numbers, but is ", class(values)[1])
      }
      return(values)
    }
    if (is.factor(values) && identical(levels(values), known) && !imputes) return(values)
    words <- as.character(values)
    if (imputes) words[is.na(words)] <- ""
    codes <- match(words, known)
    unseen <- unique(values[is.na(codes) & !is.na(words) & (nzchar(words) | !imputes)])
    if (length(unseen)) fail("column `", name, "` has the level ", quoted(unseen), ", never seen in training")
    structure(codes, levels = known, class = "factor")
  }, variables, levels, names(variables))
  attributes(conformed) <- attributes(variables)
  conformed
}

encode <- function(variables, design, row_names) {
  rows <- vapply(variables, NROW, 0)
  if (any(rows != rows[1])) fail("the variables ", quoted(names(rows)[!duplicated(rows)]), " differ in length")
  blocks <- Map(function(values, coding) {
    if (is.null(coding)) return(unclass(values))
    block <- coding[as.integer(values), ]
    if (isTRUE(design$imputes)) replace(block, is.na(block), 0) else block
  }, variables, design$codings %||% list(NULL))
  x <- as.double(unlist(blocks, use.names = FALSE))
  width <- length(design$columns)
  if (length(x) != rows[1] * width) fail("the variables do not make the model's ", width, " columns")
  dim(x) <- c(rows[[1]], width)
  dimnames(x) <- list(if (length(row_names) == rows[1]) row_names, design$columns)
  x
}

positions_of <- function(needed, present) {
  # A model's file has its names as enc2utf8() gives them, which in the C locale is with escapes.
  positions <- match(enc2utf8(needed), enc2utf8(as.character(present)))
  # read.csv() alters the names that a model from the command line has.
  if (anyNA(positions) && !anyDuplicated(make.names(needed))) positions <- match(make.names(needed), make.names(present))
  if (anyNA(positions)) fail("the new data has no column ", quoted(needed[is.na(positions)]))
  check_distinct(present[present %in% needed])
  positions
}

# New data as the rows of a design. Columns are matched by name if both have names.
design_rows <- function(design, newdata) {
  if (!is.list(newdata) || inherits(newdata, "simple_triplet_matrix") || is.null(design$variables)) {
    if (is.null(design$terms) && !any(lengths(design$levels))) return(matched_rows(design, newdata))
    if (is.null(dim(newdata))) newdata <- data.frame(newdata) else newdata <- as_table(newdata)
    if (length(design$variables) == 1 && length(newdata) == 1) names(newdata) <- design$variables
  }
  variables <- as.list(newdata)[positions_of(design$variables, names(newdata))]
  row_names <- if (is.data.frame(newdata)) row.names(newdata)
  if (is.null(design$terms)) {
    return(encode(conform(variables, design$levels %||% list(NULL), isTRUE(design$imputes)), design, row_names))
  }
  frame <- stats::model.frame(design$terms, variables, na.action = stats::na.pass)
  x <- stats::model.matrix(design$terms, conform(frame, design$levels, isTRUE(design$imputes)), design$contrasts)
  if (!is.null(row_names)) rownames(x) <- row_names
  x
}

matched_rows <- function(design, newdata) {
  if (is_objects(newdata)) fail("the model takes rows of numbers, not a ", class(newdata)[1])
  is_one_row <- is.null(dim(newdata)) && is.atomic(newdata) && design$width > 1
  x <- as_rows(if (is_one_row) t(newdata) else newdata, "newdata")
  if (is.null(design$columns) || is.null(colnames(x)) || identical(colnames(x), design$columns)) return(x)
  x[, positions_of(design$columns, colnames(x)), drop = FALSE]
}
