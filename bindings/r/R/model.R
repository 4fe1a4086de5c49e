# The model as an R object: e1071's fields, and under `engine` what prediction needs.
#
# The engine's `bytes` are the model's file. Its `handle` dies on the way to a file or a worker, and is
# rebuilt from them on first use.

part <- function(handle, name) .Call(C_model_part, handle, name)

live_handle <- function(model) {
  engine <- model$engine
  if (.Call(C_handle_is_live, engine$handle)) return(engine$handle)
  .Call(C_handle_move, .Call(C_model_from_bytes, engine$bytes), engine$handle)
}

# The fields that the library's model gives by itself.
new_model <- function(handle, y.scale = NULL) {
  machine <- part(handle, "machine")
  takes <- .Call(C_option_names, machine)
  option <- function(name) if (name %in% takes) utils::head(.Call(C_model_option, handle, name), 1)
  number <- function(name) if (length(option(name))) as.double(option(name))
  classes <- part(handle, "classes")
  class_names <- part(handle, "class_names")
  offsets <- part(handle, "offsets")
  index <- as.integer(part(handle, "support_indices")) + 1L
  counts <- part(handle, "support_counts")
  targets <- part(handle, "target_names")
  engine <- list(
    handle = handle, bytes = part(handle, "to_bytes"), machine = machine, classes = classes,
    is_pairwise = identical(option("multiclass"), "one-vs-one") && !length(targets),
    has_components = "components" %in% takes, targets = if (length(targets)) targets,
    design = list(width = part(handle, "shape")[2])
  )
  # Between two classes, e1071's values are positive for the first and the library's for the second.
  has_one_score <- length(offsets) == 1 && !engine$has_components
  engine$sign <- if (length(classes) && (engine$is_pairwise || has_one_score)) -1 else 1
  unit <- engine$sign * response_unit(y.scale)
  coefs <- part(handle, "coefficients") / unit
  model <- list(
    call = NULL, type = type_of(machine), kernel = .Call(C_kernel_expression, part(handle, "kernel")),
    cost = number("C"), degree = number("degree"), gamma = number("gamma"), coef0 = number("coef0"),
    nu = number("nu"), epsilon = number("epsilon"), sparse = FALSE, scaled = NULL, x.scale = NULL,
    y.scale = y.scale, nclasses = length(classes),
    levels = if (length(class_names)) class_names else if (length(classes)) class_texts(classes),
    labels = if (length(classes)) seq_along(classes),
    tot.nSV = length(index), nSV = if (length(counts)) as.integer(counts), SV = NULL, index = index,
    rho = ((y.scale[["scaled:center"]] %||% 0) - offsets) / unit,
    coefs = matrix(coefs, length(index), if (length(index)) length(coefs) / length(index) else 1, byrow = TRUE),
    compprob = !identical(option("calibration") %||% "none", "none"),
    sigma = NULL, na.action = NULL, fitted = NULL, decision.values = NULL, residuals = NULL,
    report = model_report(handle), engine = engine
  )
  structure(model, class = "mercer_svm")
}

# Labels as levels, with all their digits where fewer would merge two.
class_texts <- function(labels) {
  texts <- as.character(labels)
  if (anyDuplicated(texts)) sprintf("%.17g", labels) else texts
}

trained_model <- function(handle, problem) {
  examples <- problem$examples
  model <- new_model(handle, problem$y.scale)
  if (!is.null(problem$y.scale)) {
    for (name in intersect(c("C", "epsilon"), .Call(C_option_names, problem$machine))) {
      model[[argument_names(name)]] <- as.double(problem$options[[name]] %||% .Call(C_option_describe, name, "default"))
    }
  }
  if (!is.null(examples$classes)) {
    model$levels <- levels(examples$y)
    model$labels <- examples$classes[model$engine$classes + 1]
  }
  model$engine$design <- examples$design
  model$engine[c("rows", "total", "is_gram")] <- examples[c("rows", "total", "is_gram")]
  if (has_functions(problem$kernel)) model$engine$kernel <- problem$kernel
  if (!examples$is_gram) model <- with_support(model, take_rows(examples$x, model$index))
  model$index <- examples$rows[model$index]
  model["na.action"] <- list(examples$na.action)
  model
}

# Adds the support `vectors`, which if dense are shown as the kernel sees them, and the scaling.
with_support <- function(model, vectors) {
  handle <- model$engine$handle
  if (is.matrix(vectors) && anyNA(vectors)) {
    vectors[is.na(vectors)] <- part(handle, "imputed_values")[col(vectors)[is.na(vectors)]]
  }
  if (is_objects(vectors)) {
    model$engine$objects <- vectors
  } else if (!ncol(vectors)) {
    vectors <- strings_of(vectors)
  } else if (.Call(C_model_option, handle, "scale") != "none") {
    scaling <- .Call(C_model_scaling, handle)
    rownames(scaling) <- colnames(vectors)
    scaled <- model$scaled <- unname(scaling[, 1] != 0 | scaling[, 2] != 1)
    model$x.scale <- list("scaled:center" = scaling[, 1][scaled], "scaled:scale" = 1 / scaling[, 2][scaled])
    if (is.matrix(vectors)) vectors <- t((t(vectors) - scaling[, 1]) * scaling[, 2])
  } else if (is.matrix(vectors)) {
    model$scaled <- logical(ncol(vectors))
  }
  model[c("SV", "sparse")] <- list(vectors, is_sparse(vectors))
  model
}

write_svm <- function(model, file, format = c("mercer", "libsvm", "liblinear")) {
  check_model(model)
  path <- path.expand(check_string(file))
  format <- match.arg(format)
  save <- function(handle) .Call(C_model_save, handle, path, format)
  # The other formats have only numbered columns.
  if (format == "mercer") with_described(model, live_handle(model), save) else save(live_handle(model))
  invisible(model)
}

read_svm <- function(file, kernel = NULL, objects = NULL) {
  handle <- .Call(C_model_load, path.expand(check_string(file)))
  model <- new_model(handle)
  total <- part(handle, "shape")[1]
  is_gram <- model$kernel == "precomputed"
  if (is_kernlab_kernel(kernel)) {
    # A model has such a kernel built in, unless it was fitted with the kernel's function.
    if (!part(handle, "needs_kernel") && format(as_kernel(kernel)) == model$kernel) kernel <- objects <- NULL
    kernel <- kernel_over(kernel, objects)
    if (is_kernlab_kernel(kernel)) kernel <- in_blocks(kernel)
  }
  has_strings <- .Call(C_kernel_takes_strings, part(handle, "kernel"))
  is_over_objects <- !is_gram && !has_strings && model$engine$design$width == 0
  if (part(handle, "needs_kernel") == is.null(kernel)) {
    fail("the model's kernel is `", model$kernel, "`, which needs ", if (is.null(kernel)) "its" else "no", " functions as `kernel`")
  }
  if (is_over_objects && (!is_objects(objects) || length(objects) != total)) {
    fail("`objects` must be the ", total, " objects that the model was trained on")
  }
  if (!is_over_objects && !is.null(objects)) fail("the model's kernel is not over objects")

  model$engine[c("rows", "total", "is_gram")] <- list(seq_len(total), total, is_gram)
  names <- part(handle, "column_names")
  if (!is_gram && length(names) && !anyDuplicated(names)) model$engine$design[c("variables", "columns")] <- list(names)
  if (!is_gram) model$engine$design$features <- table_features(handle)
  if (has_strings) {
    model$engine$design$has_strings <- TRUE
    if (length(part(handle, "string_column"))) model$engine$design$string_column <- part(handle, "string_column")
  }
  vectors <- if (is_over_objects) objects[model$index] else if (!is_gram) support_vectors(model)
  if (has_strings) vectors <- with_strings(vectors, part(handle, "support_strings"))
  if (!is_gram) model <- with_support(model, vectors)
  if (!is.null(kernel)) {
    model$engine$kernel <- as_kernel(kernel)
    release(handle_with_kernel(model, list()))
  }
  model
}

# A loaded model's support vectors: dense, unless that would take over 80 MB.
support_vectors <- function(model) {
  handle <- model$engine$handle
  dims <- c(model$tot.nSV, model$engine$design$width)
  if (prod(dims) <= 1e7) return(matrix(part(handle, "support_vectors"), dims[1], dims[2], byrow = TRUE))
  rows <- lapply(seq_len(dims[1]) - 1, function(position) .Call(C_model_support_vector, handle, position))
  entries <- do.call(rbind, rows)
  # Triplets take no memory for each column.
  Matrix::sparseMatrix(
    rep(seq_along(rows), vapply(rows, nrow, 0L)), entries[, 1] + 1,
    x = entries[, 2], dims = dims, repr = "T"
  )
}
