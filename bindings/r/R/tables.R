# Tables that cross languages: telling the library what a design's columns stand for, and giving it a data frame.

imputes <- function(model) length(part(live_handle(model), "imputed_values")) > 0

# A categorical variable in which a missing value is the level "". It comes last, to keep the contrasts' base.
with_missing_level <- function(values) {
  if (!is_categorical(values) || !anyNA(values)) return(values)
  levels <- union(levels_of(list(values))[[1]], "")
  factor(replace(as.character(values), is.na(values), ""), levels)
}

# Calls `work` with a handle of the model that knows its columns' names, and which of them stand for a factor.
with_described <- function(model, handle, work) {
  design <- model$engine$design
  is_named <- length(part(handle, "column_names")) || length(part(handle, "string_column"))
  if (is_named || isTRUE(model$engine$is_gram)) return(work(handle))
  if (!is.null(design$string_column)) work <- with_string_column(design$string_column, work)
  if (!length(design$columns)) return(work(handle))
  described <- .Call(C_model_with_column_names, handle, design$columns)
  on.exit(release(described))
  widths <- vapply(design$codings, function(coding) ncol(coding) %||% 1, 0)
  # A variable that is itself a matrix has no place in a table.
  for (at in if (sum(widths) == length(design$columns)) which(lengths(design$codings) > 0)) {
    levels <- design$levels[[at]]
    if (anyDuplicated(trimws(levels))) {
      warn(
        "some levels of `", design$variables[at], "` differ only in the spaces around them, so each level counts ",
        "as a variable of its own; to prevent that, apply trimws() before the fit"
      )
      next
    }
    before <- described
    first <- sum(widths[seq_len(at - 1)])
    described <- .Call(C_model_with_levels, before, first, design$variables[at], levels, t(design$codings[[at]]) + 0)
    release(before)
  }
  work(described)
}

with_string_column <- function(name, work) {
  force(work)
  function(handle) {
    named <- .Call(C_model_with_string_column, handle, name)
    on.exit(release(named))
    work(named)
  }
}

# The names of a loaded model's features, if the library must see a table's own cells to encode them.
table_features <- function(handle) {
  names <- part(handle, "feature_names")
  is_text <- function(at) length(.Call(C_model_feature_levels, handle, at - 1)) > 0
  if (!anyDuplicated(names) && (length(part(handle, "imputed_values")) || any(vapply(seq_along(names), is_text, NA)))) names
}

# The columns of `newdata` that have these names, or NULL if it has some others in their place.
feature_table <- function(features, newdata, expanded) {
  if (is.null(features) || !is.list(newdata) || inherits(newdata, "simple_triplet_matrix")) return(NULL)
  has <- function(names) all(make.names(names) %in% make.names(names(newdata)))
  if (!has(features) && has(expanded)) return(NULL)
  columns <- as.list(newdata)[positions_of(features, names(newdata))]
  table <- data.frame(stats::setNames(columns, features), check.names = FALSE)
  if (is.data.frame(newdata)) row.names(table) <- row.names(newdata)
  table
}

view_table <- function(table) {
  cells <- lapply(table, function(values) if (is_categorical(values)) as.character(values) else as.double(values))
  .Call(C_data_table, cells, names(table), strings_of(table), attr(table, "string_column"))
}
