# Errors, warnings, and checks of arguments. The C glue raises the library's errors through `relay_error`.

fail <- function(...) stop(errorCondition(paste0(...), class = "mercer_error"))

warn <- function(...) warning(warningCondition(paste0(...), class = "mercer_warning"))

# R would otherwise keep the warning until the whole call has ended.
warn_now <- function(...) {
  before <- options(warn = if (getOption("warn") == 0) 1 else getOption("warn"))
  on.exit(options(before))
  warn(...)
}

relay_error <- function(message) fail(with_r_names(message))

# One of the library's messages, with its options named as svm()'s arguments. A class or a file may have
# an option's name too, so `C` changes only after the words that lead up to the option.
with_r_names <- function(message) {
  if (!validUTF8(message)) return(message)
  for (option in grep("-", .Call(C_option_names, NULL), value = TRUE)) {
    alone <- paste0("(?<![\\w/.-])", option, "(?![\\w/-]|\\.\\w)")
    message <- gsub(alone, argument_names(option), message, perl = TRUE)
  }
  message <- sub("^(search|outer)-(rest|folds)", "\\1.\\2", message)
  if (startsWith(message, "unknown option")) return(gsub("\\bC\\b", "cost", chartr("-", ".", message)))
  gsub("(^|\\b(?:lower|raise|option|degree or|classifier's) `?)C(?=[ ,;`]|$)", "\\1cost", message, perl = TRUE)
}

quoted <- function(names, most = 5) {
  shown <- paste0("`", utils::head(names, most), "`", collapse = ", ")
  if (length(names) > most) paste(shown, "and", length(names) - most, "more") else shown
}

check_flag <- function(value, name = deparse(substitute(value))) {
  is_flag <- (is.logical(value) || is.numeric(value)) && length(value) == 1 && value %in% 0:1
  if (!is_flag) fail("`", name, "` must be TRUE or FALSE")
  as.logical(value)
}

check_count <- function(value, least = 1, name = deparse(substitute(value))) {
  is_count <- is.numeric(value) && length(value) == 1 && is.finite(value) && value == round(value)
  if (!is_count || value < least) fail("`", name, "` must be a whole number, ", least, " or more")
  value
}

check_number <- function(value, name = deparse(substitute(value))) {
  if (!is.numeric(value) || length(value) != 1 || !is.finite(value)) {
    fail("`", name, "` must be a finite number")
  }
  as.double(value)
}

check_string <- function(value, name = deparse(substitute(value))) {
  # expand.grid() makes factors of the strings that e1071::tune() searches over.
  is_string <- (is.character(value) || is.factor(value)) && length(value) == 1 && !is.na(value)
  if (!is_string) fail("`", name, "` must be one string")
  as.character(value)
}

# The one of the `choices` that `value` is, or begins.
check_choice <- function(value, choices, name = deparse(substitute(value))) {
  known <- pmatch(check_string(value, name), choices)
  if (is.na(known)) fail("`", name, "` must be one of ", quoted(choices, Inf), ", not ", quoted(value))
  choices[known]
}

check_function <- function(value, name = deparse(substitute(value))) {
  if (!is.function(value)) fail("`", name, "` must be a function")
  value
}

check_model <- function(model, name = "model") {
  if (!inherits(model, "mercer_svm")) fail("`", name, "` must come from mercer's svm() or read_svm()")
}

# For a method that has `...` only because its generic does.
refuse_dots <- function(...) {
  if (...length()) fail("unknown argument ", quoted(argument_labels(substitute(list(...))[-1])))
}

# The names of unevaluated arguments, or the expressions of those that have none.
argument_labels <- function(arguments) {
  labels <- vapply(arguments, deparse, "", nlines = 1)
  named <- nzchar(names(labels))
  replace(labels, named, names(labels)[named])
}

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value
