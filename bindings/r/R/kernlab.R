# What ksvm() and kpca() share: reading kernlab's calls, making its objects, and passing calls on to it.
#
# The objects are of kernlab's own classes, so its accessors and methods serve them, with or without this package.

# The value of `fit`, or of `pass_on` if that is a call which the library does not serve.
or_kernlab <- function(name, fit, pass_on) {
  if (!requireNamespace("kernlab", quietly = TRUE)) {
    fail(name, "() gives kernlab's objects, so install kernlab; svm() does not need it")
  }
  tryCatch(
    withCallingHandlers(fit, mercer_error = function(refusal) {
      # The library's messages come with svm()'s names for the options.
      reason <- sub("^cost ", "C ", sub("^(tol|cache)(erance|size) ", "\\1 ", conditionMessage(refusal)))
      if (grepl("finds no margin|is not symmetric", reason)) unserved(reason) else fail(reason)
    }),
    mercer_unserved = function(reason) {
      message("kernlab's ", name, "() takes this call, as ", conditionMessage(reason))
      pass_on
    }
  )
}

unserved <- function(...) stop(errorCondition(paste0(...), class = "mercer_unserved"))

# Which of kernlab's methods takes `x`.
form_of <- function(x) {
  if (inherits(x, "formula")) return("formula")
  if (inherits(x, "kernelMatrix")) return("gram")
  if (is_objects(x)) "strings" else "rows"
}

# A function that gives its frame, as read_examples() takes one. kernlab's methods differ in which of the
# `arguments` they take by position, so those that come `late` must be named in full.
frame_reader <- function(arguments, late) {
  arguments <- arguments[c(setdiff(names(arguments), late), late)]
  reader <- as.function(c(arguments, quote(environment())), topenv())
  absent <- setdiff(c("weights", "groups", "subset"), names(arguments))
  function(...) list2env(sapply(absent, function(name) NULL), reader(...))
}

# kernlab ignores these, and its scripts must go on running.
warn_of_idle <- function(frame, idle, what) {
  for (name in Filter(function(name) is_given(name, frame), idle)) warn("`", name, "` has no effect on ", what)
}

# The `examples` of a call, with the `x` that kernlab's object is to hold. The kernel is there as kernlab's
# `kernelf` and as our `kernel`, unless it waits for the scaled rows.
read_kernlab_call <- function(frame, caller) {
  dots <- eval(quote(substitute(list(...))), frame)[-1]
  if (length(dots)) warn("the unknown argument ", quoted(argument_labels(dots)), " has no effect")
  form <- form_of(frame$x)
  if (form == "gram") warn_of_idle(frame, c("kernel", "kpar"), "a kernel matrix")
  if (inherits(frame$kernel, "kernel") && length(frame$kpar)) warn_of_idle(frame, "kpar", "a kernel object")
  if (form == "strings") return(read_kernlab_strings(frame, caller))
  is_gram <- form == "gram" || identical(frame$kernel, "matrix")
  examples <- read_examples(frame, caller, list(kernel = if (is_gram) "precomputed"))
  if (!is.matrix(examples$x)) fail("kernlab's objects cannot hold a sparse matrix; svm() takes one")
  if (form == "rows" && any(examples$is_indicator)) fail("a data frame with factors needs a formula")
  input <- list(examples = examples, x = examples$x)
  if (is_gram) c(input, kernel = "precomputed", kernelf = "Kernel matrix used as input.") else input
}

read_kernlab_strings <- function(frame, caller) {
  if (!is.list(frame$x)) fail("kernlab's objects take strings in a list, so use as.list()")
  kernelf <- kernlab_kernel(
    if (is_given("kernel", frame)) frame$kernel else "stringdot",
    if (is_given("kpar", frame)) frame$kpar else list(length = 4, lambda = 0.5)
  )
  if (!inherits(kernelf, "stringkernel")) fail("a list needs the kernel stringdot; svm() takes any function of objects")
  kernel <- as_kernel(kernelf)
  examples <- read_examples(frame, caller, list(kernel = kernel))
  strings <- frame$x[examples$rows]
  if (has_functions(kernel)) {
    # One matrix serves the fit, its folds and its fitted values.
    examples[c("x", "is_gram")] <- list(kernlab::kernelMatrix(kernelf, strings)@.Data, TRUE)
    kernel <- "precomputed"
  } else {
    attr(kernelf, "mercer") <- kernel
  }
  list(examples = examples, x = strings, kernel = kernel, kernelf = kernelf)
}

with_kernel_of_rows <- function(input, frame) {
  if (!is.null(input$kernelf)) return(input)
  kernelf <- kernlab_kernel(frame$kernel, frame$kpar, input$x)
  if (inherits(kernelf, "stringkernel")) fail("the kernel stringdot needs a list of strings")
  c(input, list(kernel = as_kernel(kernelf), kernelf = kernelf))
}

# The object of kernlab's `class` for a `model`, whose call had this `frame`.
new_kernlab <- function(class, slots, model, frame) {
  slots$kcall <- model$call
  slots$n.action <- model$na.action %||% frame$na.action
  if (inherits(frame$x, "formula")) {
    model$call <- formula_call(model$call, TRUE)
    slots$terms <- design_terms(model, environment(frame$x))
  }
  object <- methods::new(methods::getClass(class, where = asNamespace("kernlab")))
  for (name in names(slots)) methods::slot(object, name) <- slots[[name]]
  object
}

# Each support vector's place among the rows that were fitted, which is how kernlab counts them.
support_places <- function(model) as.integer(part(live_handle(model), "support_indices")) + 1L

# kernlab predicts through kernelMult(), which is slow on strings. This method has the library compute the string
# kernels that read_kernlab_strings() marked, and leaves all others to kernlab's.
register_kernlab <- function() {
  theirs <- methods::getMethod(kernlab::kernelMult, c("stringkernel", "ANY"))
  methods::setMethod(kernlab::kernelMult, c("stringkernel", "list"), where = new.env(), function(kernel, x, y = NULL, z, blocksize = 256) {
    ours <- attr(kernel, "mercer")
    if (is.null(ours)) return(theirs(kernel, x, y, z, blocksize))
    blocks <- split(x, (seq_along(x) - 1) %/% strings_in_block)
    unname(do.call(rbind, lapply(blocks, function(block) kernel_gram(ours, block, y %||% x) %*% z)))
  })
}

# Enough to repay preparing the support vectors for each block.
strings_in_block <- 2048

# kernlab's generics are its own, and are found only if it is attached.

predict.ksvm <- function(object, ...) kernlab::predict(object, ...)

predict.kpca <- function(object, ...) kernlab::predict(object, ...)

fitted.ksvm <- function(object, ...) kernlab::fitted(object, ...)

coef.ksvm <- function(object, ...) kernlab::coef(object, ...)

plot.ksvm <- function(x, data = NULL, ...) kernlab::plot(x, data = data, ...)
