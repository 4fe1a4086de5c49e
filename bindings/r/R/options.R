# From e1071's arguments to the library's machines and options.

e1071_types <- c(
  "C-classification" = "c-svc", "nu-classification" = "nu-svc", "one-classification" = "one-class",
  "eps-regression" = "epsilon-svr", "nu-regression" = "nu-svr"
)

# The library's names for e1071's arguments, where they differ.
e1071_options <- c(cost = "C", cachesize = "cache-mb", class.weights = "class-weight")

kernel_parameters <- list(
  linear = character(), polynomial = c("gamma", "degree", "coef0"), radial = "gamma",
  sigmoid = c("gamma", "coef0"), laplacian = "gamma", precomputed = character()
)

svm_machines <- function() {
  machines <- .Call(C_machine_names)
  data.frame(type = vapply(machines, type_of, ""), task = vapply(machines, task_of, ""), row.names = machines)
}

svm_options <- function(type = NULL) {
  names <- .Call(C_option_names, if (!is.null(type)) machine_of(type))
  describe <- function(field) vapply(names, function(name) .Call(C_option_describe, name, field)[1], "")
  data.frame(
    argument = argument_names(names), default = describe("default"), values = describe("values"),
    help = describe("help"), row.names = names
  )
}

svm_metrics <- function() .Call(C_metric_names)

machine_of <- function(type, y) {
  if (is.null(type)) return(if (is.null(y)) "one-class" else if (is.numeric(y)) "epsilon-svr" else "c-svc")
  type <- check_string(type)
  known <- pmatch(type, names(e1071_types))
  if (is.na(known)) type else e1071_types[[known]]
}

type_of <- function(machine) c(names(e1071_types)[e1071_types == machine], machine)[1]

task_of <- function(machine) .Call(C_machine_task, machine)

# A kernel's full name, or else a kernel object.
kernel_of <- function(kernel) {
  if (is.null(kernel)) return("radial")
  if (!is.character(kernel) && !is.factor(kernel)) return(as_kernel(kernel))
  kernel <- check_string(kernel)
  if (kernel == "rbf") return("radial")
  names <- names(kernel_parameters)
  # e1071's four come first, as their abbreviations must not become ambiguous.
  known <- c(names[pmatch(kernel, names[1:4], 0)], names[pmatch(kernel, names, 0)])
  if (length(known)) known[1] else as_kernel(kernel)
}

option_names <- function(arguments) {
  ifelse(arguments %in% names(e1071_options), e1071_options[arguments], chartr("._", "--", arguments))
}

argument_names <- function(options) {
  renamed <- match(options, e1071_options)
  ifelse(is.na(renamed), chartr("-", ".", options), names(e1071_options)[renamed])
}

is_given <- function(name, frame) !eval(call("missing", as.name(name)), frame)

# Those of the `formals` of `frame` that were given, and its `...`, by the library's names.
given_options <- function(frame, formals = character()) {
  dots <- eval(quote(list(...)), frame)
  if (sum(nzchar(names(dots))) < length(dots)) fail("unknown argument: one of them has no name")
  options <- Filter(Negate(is.null), c(mget(Filter(function(name) is_given(name, frame), as.character(formals)), frame), dots))
  names(options) <- option_names(names(options))
  if ("method" %in% names(options)) fail("unknown argument `method`: did you mean `type`?")
  twice <- anyDuplicated(names(options))
  if (twice) fail("`", argument_names(names(options)[twice]), "` is given twice")
  options
}

# e1071 lets a script give any of its arguments to any machine, so these only warn.
without_idle_options <- function(options, machine, kernel) {
  drop <- function(idle, what) {
    for (name in intersect(names(options), idle)) warn("`", argument_names(name), "` has no effect on ", what)
    options[!names(options) %in% idle]
  }
  idle <- setdiff(c("C", "nu", "epsilon", "class-weight"), .Call(C_option_names, machine))
  options <- drop(idle, type_of(machine))
  if (!is.character(kernel)) return(options)
  drop(setdiff(c("gamma", "degree", "coef0"), kernel_parameters[[kernel]]), paste("the", kernel, "kernel"))
}

# The options `scale` and `unscaled` that the argument `scale` means.
scaling_options <- function(scale, examples) {
  if (is.character(scale) || is.factor(scale)) return(list(scale = scale))
  if (!is.null(scale) && (!is.logical(scale) && !is.numeric(scale) || !all(scale %in% 0:1))) {
    fail("`scale` must be TRUE or FALSE, for all columns or for each, or a method's name")
  }
  if (!is.matrix(examples$x) || !ncol(examples$x) || examples$is_gram) {
    if (any(scale != 0)) {
      warn("`scale = TRUE` has no effect on ", if (is_sparse(examples$x) && !examples$is_gram) {
        "a sparse matrix, as in e1071; use scale = \"standard\""
      } else {
        "a kernel that sees no columns"
      })
    }
    return(list(scale = "none"))
  }
  scale <- as.logical(scale %||% TRUE)
  if (length(scale) == max(examples$term, 0)) scale <- scale[examples$term]
  if (!length(scale) %in% c(1, ncol(examples$x))) {
    fail("`scale` has ", length(scale), " values, but there are ", ncol(examples$x), " columns")
  }
  scaled <- scale & !examples$is_indicator
  if (!any(scaled)) return(list(scale = "none"))
  c(list(scale = "sample"), if (!all(scaled)) list(unscaled = which(!scaled)))
}

# The values of the option `class-weight`.
class_weight_texts <- function(weights, examples) {
  if (identical(weights, "balanced")) return(weights)
  counts <- tapply(rep_len(examples$weights %||% 1, length(examples$y)), as.factor(examples$y), sum, default = 0)
  if (identical(weights, "inverse")) weights <- 1 / counts
  if (!is.numeric(weights) || is.null(names(weights))) {
    fail("`class.weights` must be numbers that are named by class, \"inverse\" or \"balanced\"")
  }
  weights <- weights[!names(weights) %in% names(counts)[counts == 0]]
  sprintf("%s=%.17g", names(weights), weights)
}

# The number or string that the library takes for an option, or for class weights perhaps several.
option_value <- function(name, value) {
  if (is.factor(value) || name == "positive-class") value <- as.character(value)
  if (name == "shrinking") value <- check_flag(value, name)
  if (name == "unscaled") value <- paste(format(value, scientific = FALSE, trim = TRUE), collapse = ",")
  if (is.logical(value)) value <- tolower(value)
  if (name != "class-weight" && length(value) != 1 || !is.character(value) && !is.numeric(value)) {
    # The library has the better message for a name that it does not know.
    .Call(C_option_describe, name, "help")
    fail("`", argument_names(name), "` must be one number or string")
  }
  value
}

set_option <- function(params, name, value) {
  for (one in option_value(name, value)) .Call(C_params_set, params, name, one)
}

# The library's kernel for training on `x`.
training_kernel <- function(kernel, x) {
  compile_kernel(as_kernel(kernel_over(kernel, x)), if (is_objects(x)) function(numbers) x[numbers + 1])
}
