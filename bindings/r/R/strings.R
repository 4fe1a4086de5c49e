# Strings as data. A row may have one string beside its numbers, and a string kernel sees that.
#
# Such rows are a matrix, perhaps of no columns, with the attribute `strings`. Their design `has_strings`, and if
# those came from a table it names their `string_column`.

takes_strings <- function(kernel) .Call(C_kernel_takes_strings, compile_kernel(as_kernel(kernel_of(kernel))))

strings_of <- function(x) attr(x, "strings", exact = TRUE)

# A list may hold each string whole, or as its letters.
as_strings <- function(strings, name) {
  if (is.list(strings) && all(vapply(strings, is.character, NA))) {
    strings <- vapply(strings, function(letters) if (anyNA(letters)) NA_character_ else paste(letters, collapse = ""), "")
  }
  if (!is.character(strings) && !is.factor(strings) || NCOL(strings) > 1) {
    fail("the kernel compares strings, but `", name, "` is not a character vector or a list of strings")
  }
  stats::setNames(as_utf8(as.character(strings), name), names(strings))
}

# Where the locale has no other meaning for bytes, R would turn them into escapes, whose letters would then be compared.
as_utf8 <- function(strings, name) {
  if (!length(strings) || !l10n_info()[["UTF-8"]] && !Sys.getlocale("LC_CTYPE") %in% c("C", "POSIX")) return(strings)
  Encoding(strings)[Encoding(strings) != "latin1"] <- "UTF-8"
  is_valid <- validEnc(strings)
  if (!all(is_valid)) fail("string ", which(!is_valid)[1], " of `", name, "` is not UTF-8")
  strings
}

# The numbers `x`, which may be NULL, with a string for each row.
with_strings <- function(x, strings, row_names = names(strings)) {
  x <- x %||% matrix(0, length(strings), 0, dimnames = list(row_names, NULL))
  if (nrow(x) != length(strings)) fail("there are ", nrow(x), " rows, but ", length(strings), " strings")
  `attr<-`(x, "strings", unname(strings))
}

# The name of the one of the `variables` that holds the strings. The argument `strings` may give it.
string_column <- function(variables, strings) {
  if (!is.null(strings)) {
    if (!check_string(strings) %in% names(variables)) fail("`strings` is ", quoted(strings), ", which is not a predictor")
    return(as.character(strings))
  }
  texts <- names(Filter(is.character, variables))
  if (!length(texts)) texts <- names(Filter(is.factor, variables))
  if (!length(texts)) fail("the kernel compares strings, but no predictor holds text")
  if (length(texts) > 1) fail("the kernel compares the strings of one column, so name one of ", quoted(texts), " as `strings`")
  texts
}

# The examples of some `variables`. `read_rest(name)` gives those of all but the strings, if there are others.
string_examples <- function(variables, strings, row_names, read_rest) {
  name <- string_column(variables, strings)
  examples <- if (length(variables) > 1) read_rest(name)
  if (name %in% examples$design$variables) fail("the strings in ", quoted(name), " cannot be part of another term")
  examples$x <- with_strings(examples$x, as_strings(variables[[name]], name), row_names)
  examples$design <- c(examples$design, list(has_strings = TRUE, string_column = name))
  examples
}

# As plain_rows() and formula_rows(), for a kernel that takes strings.

plain_string_rows <- function(x, strings, imputes) {
  if (is.matrix(x) && is.character(x)) x <- as.data.frame(x)
  if (is.data.frame(x)) {
    return(string_examples(x, strings, row.names(x), function(name) plain_rows(x[names(x) != name], imputes)))
  }
  if (!is.null(strings)) fail("`strings` names a column, but `x` is not a data frame")
  list(x = with_strings(NULL, as_strings(x, "x")), design = list(has_strings = TRUE))
}

formula_string_rows <- function(formula, data, strings, imputes) {
  names <- summed_names(formula, data) %||% all.vars(stats::reformulate(labels(stats::terms(formula, data = data))))
  variables <- sapply(names, function(name) eval(as.name(name), data, environment(formula)), simplify = FALSE)
  if (length(names) == 1 && is.null(summed_names(formula, data))) fail("the strings must be a term by themselves")
  examples <- string_examples(variables, strings, if (is.data.frame(data)) row.names(data), function(name) {
    formula[[length(formula)]] <- call("-", formula[[length(formula)]], as.name(name))
    formula_rows(formula, data, imputes)
  })
  with_response(examples, formula, data)
}

# New data as the rows of a design that has strings.
new_string_rows <- function(design, newdata) {
  name <- design$string_column
  if (is.null(dim(newdata)) && !(is.list(newdata) && any(name %in% names(newdata)))) {
    if (design$width > 0) fail("the model takes numbers beside its strings, so give a data frame")
    return(with_strings(NULL, as_strings(newdata, "newdata")))
  }
  table <- as_table(newdata)
  name <- if (is.null(name)) string_column(table, NULL) else names(table)[positions_of(name, names(table))]
  x <- if (design$width > 0) numeric_rows(design, table[names(table) != name])
  if (is.data.frame(x)) attr(x, "string_column") <- design$string_column
  with_strings(x, as_strings(table[[name]], name), if (is.data.frame(table)) row.names(table))
}

# The rows `x` as this kernel takes them.
rows_for <- function(kernel, x, name) {
  if (!takes_strings(as_kernel(kernel))) return(as_rows(x, name))
  x <- plain_string_rows(x, NULL, FALSE)$x
  if (anyNA(strings_of(x))) fail("string ", which(is.na(strings_of(x)))[1], " of `", name, "` is missing")
  x
}

# A formula's `.` easily brings in columns that a kernel of strings alone would ignore.
check_columns_are_seen <- function(kernel, examples) {
  if (is.null(strings_of(examples$x)) || !ncol(examples$x)) return()
  others <- gsub("(spectrum|mismatch|subsequence|weighted_degree)(\\([^)]*\\))?|normalized|constant|[0-9]e", "", format(kernel))
  if (!grepl("[a-z]", others)) {
    fail("the kernel sees only the strings, so leave out ", quoted(examples$design$variables), ", or add a kernel such as kernel_rbf()")
  }
}
