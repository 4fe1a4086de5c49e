# The forms of rows that the library sees: a matrix of doubles, a dgCMatrix, objects, and a data frame for a
# model that was trained on a table elsewhere. strings.R adds a string to each row.

is_objects <- function(x) {
  is.null(dim(x)) && !inherits(x, "simple_triplet_matrix") && (is.character(x) || is.list(x))
}

is_sparse <- function(x) isS4(x) && methods::is(x, "sparseMatrix")

as_rows <- function(x, name) {
  if (is_objects(x)) return(x)
  if (inherits(x, "matrix.csr")) {
    return(Matrix::sparseMatrix(j = x@ja, p = x@ia - 1L, x = x@ra, dims = x@dimension))
  }
  if (inherits(x, "simple_triplet_matrix")) {
    dims <- c(x$nrow, x$ncol)
    return(Matrix::sparseMatrix(x$i, x$j, x = as.double(x$v), dims = dims, dimnames = x$dimnames))
  }
  if (is_sparse(x)) {
    return(Reduce(methods::as, c("CsparseMatrix", "generalMatrix", "dMatrix"), x))
  }
  if (is.null(x) || is.function(x) || is.factor(x) || length(dim(x)) > 2) {
    fail("`", name, "` must be a matrix, a data frame or a vector of numbers")
  }
  x <- as.matrix(x)
  if (!is.numeric(x) && !is.logical(x)) fail("`", name, "` must hold numbers, not ", typeof(x))
  if (isS4(x) || is.object(x)) x <- array(as.double(x), dim(x), dimnames(x))
  if (!is.double(x)) storage.mode(x) <- "double"
  x
}

take_rows <- function(x, rows) {
  if (identical(rows, seq_len(NROW(x)))) return(x)
  if (is.null(dim(x))) return(x[rows])
  taken <- x[rows, , drop = FALSE]
  if (is.null(strings_of(x))) taken else with_strings(taken, strings_of(x)[rows])
}

row_names <- function(x) {
  (if (is.null(dim(x))) names(x) else rownames(x)) %||% as.character(seq_len(NROW(x)))
}

# Whether each row has a missing value. A model that `imputes` fills any but a string.
is_incomplete <- function(x, imputes) {
  lacks_string <- is.na(strings_of(x) %||% logical(NROW(x)))
  if (imputes) lacks_string else lacks_string | lacks_cells(x)
}

# The objects of a list are the kernel's own affair.
lacks_cells <- function(x) {
  if (is_sparse(x)) return(seq_len(nrow(x)) %in% (x@i[is.na(x@x)] + 1L))
  if (is_objects(x) && is.list(x) || !anyNA(x)) return(logical(NROW(x)))
  !stats::complete.cases(x)
}

# What `na.action` does to the `incomplete` rows: its record of those that it drops, or NULL.
omission <- function(incomplete, names, na.action) {
  if (!any(incomplete)) return(NULL)
  kept <- match.fun(na.action)(data.frame(row = ifelse(incomplete, NA, TRUE)))
  if (anyNA(kept$row) || nrow(kept) != sum(!incomplete)) {
    fail("row ", names[incomplete][1], " has a missing value, which `na.action` did not drop")
  }
  dropped <- which(incomplete)
  structure(dropped, names = names[dropped], class = oldClass(attr(kept, "na.action")) %||% "omit")
}

# The library's view of rows. R's collector knows nothing of the memory behind it, so `release` it.
view <- function(x, first_object = 0, may_lack = FALSE) {
  if (is_objects(x)) {
    .Call(C_data_objects, first_object, length(x))
  } else if (is_sparse(x)) {
    .Call(C_data_sparse, x@p, x@i, x@x, nrow(x))
  } else if (is.data.frame(x)) {
    view_table(x)
  } else if (!is.null(strings_of(x))) {
    .Call(C_data_strings, if (ncol(x)) .Call(C_data_dense, x, may_lack && anyNA(x)), strings_of(x))
  } else {
    .Call(C_data_dense, x, may_lack && anyNA(x))
  }
}

release <- function(...) for (handle in list(...)) .Call(C_handle_free, handle)
