# kernlab's kernel objects as ours: a built-in kernel where one is equal, and otherwise kernlab's own blocks.

is_kernlab_kernel <- function(kernel) isS4(kernel) && inherits(kernel, "kernel")

# A built-in kernel of vectors cannot see a list of them, but kernlab's function can.
kernel_over <- function(kernel, x) {
  if (is_objects(x) && is_kernlab_kernel(kernel) && !inherits(kernel, "stringkernel")) kernel_function(kernel) else kernel
}

from_kernlab <- function(kernel) {
  # kernlab takes parameters that the library does not, such as a degree of 2.5.
  tryCatch(equal_kernel(class(kernel), kernel@kpar), mercer_error = function(refusal) NULL) %||% in_blocks(kernel)
}

equal_kernel <- function(class, kpar) {
  switch(class,
    vanillakernel = kernel_linear(),
    rbfkernel = kernel_rbf(gamma = kpar$sigma),
    laplacekernel = kernel_laplacian(gamma = kpar$sigma, norm = 2),
    polykernel = kernel_polynomial(kpar$degree, gamma = kpar$scale, coef0 = kpar$offset),
    tanhkernel = kernel_sigmoid(gamma = kpar$scale, coef0 = kpar$offset),
    anovakernel = kernel_anova(kpar$degree, gamma = kpar$sigma),
    stringkernel = equal_string_kernel(kpar)
  )
}

equal_string_kernel <- function(kpar) {
  lengths <- seq_len(check_count(kpar$length))
  sum_of <- function(term) Reduce(`+`, lapply(lengths, term))
  kernel <- switch(kpar$type,
    spectrum = kernel_spectrum(kpar$length, terminated = TRUE),
    boundrange = sum_of(function(length) kernel_spectrum(length, terminated = TRUE)),
    sequence = kernel_subsequence(kpar$length, decay = kpar$lambda),
    string = kpar$lambda^(2 * kpar$length + 2) * kernel_spectrum(kpar$length),
    fullstring = sum_of(function(length) kpar$lambda^(2 * length) * kernel_spectrum(length))
  )
  if (!is.null(kernel) && check_flag(kpar$normalized)) kernel_normalized(kernel) else kernel
}

in_blocks <- function(kernel) {
  has_blocks <- methods::selectMethod(kernlab::kernelMatrix, class(kernel))@defined[[1]] != "ANY"
  # kernlab 0.9-32 has no working blocks for tanhdot.
  if (!has_blocks || inherits(kernel, "tanhkernel")) return(kernel_function(kernel))
  block <- function(x, z) kernlab::kernelMatrix(kernel, x, z)@.Data
  # On long texts kernlab's suffix arrays give a pair two values, by its order.
  is_uneven <- inherits(kernel, "stringkernel") && kernel@kpar$type %in% c("exponential", "constant")
  kernel_function(if (is_uneven) function(x, z) (block(x, z) + t(block(z, x))) / 2 else block, block = TRUE)
}

kernlab_kernels <- c(
  "rbfdot", "polydot", "tanhdot", "vanilladot", "laplacedot", "besseldot", "anovadot", "splinedot", "stringdot"
)

# The kernel object that kernlab's arguments `kernel` and `kpar` describe. An automatic width is for the rows `x`.
kernlab_kernel <- function(kernel, kpar, x = NULL) {
  if (inherits(kernel, "kernel")) return(kernel)
  if (is.character(kernel)) kernel <- getExportedValue("kernlab", check_choice(kernel, kernlab_kernels))
  if (!is.function(kernel)) fail("`kernel` must be one of kernlab's, or a function of class \"kernel\"; svm() takes any")
  if (is.character(kpar)) {
    check_choice(kpar, "automatic")
    has_width <- identical(kernel, kernlab::rbfdot) || identical(kernel, kernlab::laplacedot)
    kpar <- if (has_width && !is.null(x)) list(sigma = automatic_sigma(x))
  }
  kernel <- tryCatch(do.call(kernel, as.list(kpar)), error = function(error) {
    fail("`kernel` and `kpar` make no kernel: ", conditionMessage(error))
  })
  if (!inherits(kernel, "kernel")) fail("`kernel` must be of class \"kernel\", or make such a function from `kpar`")
  kernel
}

automatic_sigma <- function(x) {
  sigma <- if (all(is.finite(x))) mean(kernlab::sigest(x, scaled = FALSE)[c(1, 3)])
  if (!isTRUE(sigma > 0)) fail("an automatic `sigma` needs finite rows that differ; give it in `kpar`")
  sigma
}
