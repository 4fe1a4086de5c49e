# kernlab's kpca().

kpca <- function(x, ...) {
  call <- match.call()
  caller <- parent.frame()
  late <- switch(form_of(x), formula = character(), gram = c("data", "kernel", "kpar"), "data")
  or_kernlab("kpca", fit_kpca(frame_reader(kpca_arguments, late)(x, ...), caller, call), kernlab::kpca(x, ...))
}

kpca_arguments <- alist(
  x = , data = NULL, kernel = "rbfdot", kpar = list(sigma = 0.1), features = 0, th = 1e-4, na.action = na.omit, ... = ,
  threads = NULL
)

# The library's limits on the option `components`, and on the rows of its dense eigensolver.
most_components <- 1000
most_dense_rows <- 2000

fit_kpca <- function(frame, caller, call) {
  features <- check_count(frame$features, 0, "features")
  least <- check_number(frame$th, "th")
  if (features > most_components) unserved("Mercer finds at most ", most_components, " components")
  if (inherits(frame$x, "formula") && length(frame$x) == 3) fail("the formula cannot have a response")
  input <- with_kernel_of_rows(read_kernlab_call(frame, caller), frame)
  rows <- length(input$examples$rows)
  components <- function(count, ...) {
    options <- list(type = "kernel-pca", kernel = input$kernel, scale = FALSE, components = count, threads = frame$threads, ...)
    problem <- pose(input$examples, Filter(Negate(is.null), options))
    fit_posed(problem, FALSE, NULL, problem_params(problem))
  }
  model <- if (features > 0) components(features) else components_above(least, rows, components)

  # kernlab's eigenvalues are of the kernel matrix over the number of rows.
  eig <- model$report$eigenvalues / rows
  kept <- which(features > 0 | eig > least)
  if (!length(kept)) fail("no eigenvalue is above `th`, as the largest is ", format(eig[1]))
  if (any(eig[kept] < least)) warn("some of the eigenvalues are below `th`")
  pcv <- matrix(0, rows, length(kept))
  pcv[support_places(model), ] <- model$coefs[, kept] * sqrt(rows)
  rotated <- pcv * rep(model$report$eigenvalues[kept], each = rows)
  if (is.matrix(input$x)) rownames(rotated) <- rownames(input$x)
  slots <- list(
    eig = stats::setNames(eig[kept], paste0("Comp.", kept)), pcv = pcv, rotated = rotated, kernelf = input$kernelf,
    xmatrix = input$x
  )
  model$call <- call
  new_kernlab("kpca", slots, model, frame)
}

# A model with all the components whose eigenvalues are above `least`, and perhaps more.
components_above <- function(least, rows, components) {
  # Iteration is quickest for a few, and the dense solver finds many in the time of one.
  is_small <- rows <= most_dense_rows
  for (count in unique(pmin(c(32, if (!is_small) c(128, 512), most_components), max(rows - 1, 1)))) {
    eigensolver <- if (is_small && count > 32) "dense"
    # To ask for more components than there are is no fault of the caller's.
    model <- withCallingHandlers(components(count, eigensolver = eigensolver), mercer_warning = function(warning) {
      if (grepl("components", conditionMessage(warning))) invokeRestart("muffleWarning")
    })
    eigenvalues <- model$report$eigenvalues
    if (count >= rows - 1 || length(eigenvalues) < count || eigenvalues[count] / rows <= least) return(model)
  }
  unserved("over ", most_components, " eigenvalues are above `th`")
}
