# Kernels as R objects. Each is a plain tree, which can be saved, and is compiled for each use.

new_kernel <- function(kind, operand = NULL, inner = NULL, ...) {
  kernel <- structure(list(kind = kind, operand = operand, inner = inner, ...), class = "mercer_kernel")
  # Whether a function is over rows or objects is known only with the data.
  release(compile_kernel(kernel))
  kernel
}

builtin_kernel <- function(name, ..., flags = NULL) {
  given <- Filter(Negate(is.null), list(...))
  values <- unlist(Map(check_number, given, names(given)))
  settings <- c(sprintf("%s=%.17g", names(given), values), sprintf("%s=true", names(which(c(flags, FALSE)))))
  new_kernel("text", if (length(settings)) paste0(name, "(", toString(settings), ")") else name)
}

string_kernel <- function(name, ignore.case, terminated, ...) {
  builtin_kernel(name, ..., flags = c(ignore_case = check_flag(ignore.case), terminated = check_flag(terminated)))
}

kernel_linear <- function() builtin_kernel("linear")

kernel_rbf <- function(gamma = NULL, sigma = NULL) builtin_kernel("rbf", gamma = gamma, sigma = sigma)

kernel_laplacian <- function(gamma = NULL, norm = NULL) builtin_kernel("laplacian", gamma = gamma, norm = norm)

kernel_polynomial <- function(degree = NULL, gamma = NULL, coef0 = NULL) {
  builtin_kernel("polynomial", gamma = gamma, degree = degree, coef0 = coef0)
}

kernel_sigmoid <- function(gamma = NULL, coef0 = NULL) builtin_kernel("sigmoid", gamma = gamma, coef0 = coef0)

kernel_cosine <- function() builtin_kernel("cosine")

kernel_anova <- function(degree = NULL, gamma = NULL) builtin_kernel("anova", gamma = gamma, degree = degree)

kernel_matern <- function(gamma = NULL, nu = NULL) builtin_kernel("matern", gamma = gamma, nu = nu)

kernel_chi2 <- function(gamma = NULL) builtin_kernel("chi2", gamma = gamma)

kernel_additive_chi2 <- function() builtin_kernel("additive_chi2")

kernel_intersection <- function() builtin_kernel("intersection")

kernel_hellinger <- function() builtin_kernel("hellinger")

kernel_tanimoto <- function() builtin_kernel("tanimoto")

kernel_spectrum <- function(length = NULL, ignore.case = FALSE, terminated = FALSE) {
  string_kernel("spectrum", ignore.case, terminated, length = length)
}

kernel_mismatch <- function(length = NULL, mismatches = NULL, alphabet = NULL, ignore.case = FALSE, terminated = FALSE) {
  string_kernel("mismatch", ignore.case, terminated, length = length, mismatches = mismatches, alphabet = alphabet)
}

kernel_subsequence <- function(length = NULL, decay = NULL, ignore.case = FALSE, terminated = FALSE) {
  string_kernel("subsequence", ignore.case, terminated, length = length, decay = decay)
}

kernel_weighted_degree <- function(length = NULL, ignore.case = FALSE, terminated = FALSE) {
  string_kernel("weighted_degree", ignore.case, terminated, length = length)
}

kernel_constant <- function(value) new_kernel("text", sprintf("constant(%.17g)", check_number(value)))

kernel_quadratic <- function(b) new_kernel("quadratic", as.matrix(as_rows(b, "b")))

kernel_normalized <- function(kernel) new_kernel("normalized", inner = as_kernel(kernel))

kernel_on_columns <- function(kernel, columns) {
  if (!is.numeric(columns)) fail("`columns` must be numbers, counting from 1")
  columns <- as.integer(vapply(columns, check_count, 0, name = "columns"))
  new_kernel("columns", columns, as_kernel(kernel))
}

kernel_on_matrix <- function(kernel, a) new_kernel("matrix", t(as.matrix(as_rows(a, "a"))), as_kernel(kernel))

kernel_on_features <- function(kernel, f, width) {
  new_kernel("features", check_function(f), as_kernel(kernel), width = check_count(width))
}

kernel_outer <- function(f) new_kernel("outer", check_function(f))

kernel_function <- function(f, block = FALSE) new_kernel("function", check_function(f), block = check_flag(block))

as_kernel <- function(kernel) {
  if (inherits(kernel, "mercer_kernel")) return(kernel)
  if (is_kernlab_kernel(kernel)) return(from_kernlab(kernel))
  if (is.function(kernel)) return(kernel_function(kernel))
  if (is.numeric(kernel) && length(kernel) == 1) return(kernel_constant(kernel))
  if (!is.character(kernel)) fail("`kernel` must be a name, an expression, a kernel object or a function")
  new_kernel("text", sub("^radial$", "rbf", check_string(kernel)))
}

Ops.mercer_kernel <- function(e1, e2) {
  if (!.Generic %in% c("+", "*") || missing(e2)) fail("kernels can only be added and multiplied")
  new_kernel(.Generic, as_kernel(e2), as_kernel(e1))
}

utils::globalVariables(".Generic")

format.mercer_kernel <- function(x, ...) .Call(C_kernel_expression, compile_kernel(x))

print.mercer_kernel <- function(x, ...) {
  cat("Kernel:", format(x), "\n")
  invisible(x)
}

is_universal <- function(kernel) .Call(C_kernel_is_universal, compile_kernel(as_kernel(kernel)))

kernel_gram <- function(kernel, x, z = x) kernel_table("gram", kernel, x, z)

kernel_distances <- function(kernel, x, z = x) kernel_table("distances", kernel, x, z)

kernel_table <- function(name, kernel, x, z) {
  force(z)
  x <- rows_for(kernel, x, "x")
  z <- rows_for(kernel, z, "z")
  left <- view(x)
  right <- view(z, NROW(x))
  on.exit(release(left, right))
  table <- t(.Call(C_kernel_table, name, training_kernel(kernel, if (is_objects(x)) c(x, z)), left, right))
  names <- lapply(list(x, z), function(side) if (is_objects(side)) names(side) else rownames(side))
  if (any(lengths(names))) dimnames(table) <- names
  table
}

# What `measure(kernel, data)` gives for the library's forms of these.
on_sample <- function(kernel, x, measure) {
  x <- rows_for(kernel, x, "x")
  data <- view(x)
  on.exit(release(data))
  measure(training_kernel(kernel, x), data)
}

check_kernel <- function(kernel, x) {
  found <- on_sample(kernel, x, function(kernel, data) .Call(C_kernel_check, kernel, data))
  fields <- c("valid", "verdict", "rows", "asymmetry", "smallest_eigenvalue", "largest_eigenvalue")
  report <- sapply(fields, function(field) .Call(C_check_part, found, field), simplify = FALSE)
  report$valid <- report$valid == 1
  report
}

has_functions <- function(kernel) {
  inherits(kernel, "mercer_kernel") &&
    (is.function(kernel$operand) || has_functions(kernel$operand) || has_functions(kernel$inner))
}

# The library's kernel. `objects` finds objects by their numbers, if the data is objects.
compile_kernel <- function(kernel, objects = NULL) {
  operand <- kernel$operand
  inner <- if (!is.null(kernel$inner)) compile_kernel(kernel$inner, objects)
  switch(kernel$kind,
    "text" = .Call(C_kernel_parse, operand),
    "quadratic" = .Call(C_kernel_quadratic, operand),
    "function" = .Call(
      C_kernel_callback, if (is.null(objects)) "rows" else "objects",
      if (kernel$block) block_callback(operand, objects) else pair_callback(operand, objects)
    ),
    "outer" = .Call(C_kernel_callback, "outer", feature_callback(operand, 1)),
    "features" = .Call(C_kernel_on_features, inner, kernel$width, feature_callback(operand, kernel$width)),
    "+" = ,
    "*" = .Call(C_kernel_rule, kernel$kind, inner, compile_kernel(operand, objects)),
    .Call(C_kernel_rule, kernel$kind, inner, operand)
  )
}

# The glue gives a callback each side's objects' numbers, or its rows as a matrix's columns. It takes
# back doubles, with a column for each example on the left.

pair_callback <- function(f, objects) {
  force(f)
  examples <- objects %||% function(rows) lapply(seq_len(ncol(rows)), function(i) rows[, i])
  function(left, right) {
    left <- examples(left)
    right <- examples(right)
    values <- matrix(0, length(right), length(left))
    for (i in seq_along(left)) {
      for (j in seq_along(right)) {
        value <- f(left[[i]], right[[j]])
        if (length(value) != 1 || !is.numeric(value) && !is.logical(value)) bad_value("one number", value)
        values[j, i] <- value
      }
    }
    values
  }
}

block_callback <- function(f, objects) {
  force(f)
  examples <- objects %||% t
  function(left, right) {
    left <- examples(left)
    right <- examples(right)
    values <- f(left, right)
    shape <- c(NROW(left), NROW(right))
    fits <- if (is.null(dim(values))) length(values) == prod(shape) else identical(dim(values), shape)
    if (!fits || !is.numeric(values) && !is.logical(values)) {
      bad_value(paste("a", shape[1], "x", shape[2], "matrix"), values)
    }
    t(matrix(as.double(values), shape[1], shape[2]))
  }
}

feature_callback <- function(f, width) {
  force(f)
  function(row, nothing) {
    values <- f(c(row))
    if (length(values) != width || !is.numeric(values) && !is.logical(values)) {
      bad_value(paste(width, ngettext(width, "number", "numbers")), values)
    }
    as.double(values)
  }
}

bad_value <- function(expected, value) {
  size <- paste(dim(value) %||% length(value), collapse = " x ")
  fail("the kernel's function must return ", expected, ", not a ", class(value)[1], " of size ", size)
}
