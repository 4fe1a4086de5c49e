# A model's formula, for update() and the like.
#
# It is made again from the design. To keep it would keep its environment in every saved model, and its
# terms take memory by the square of the number of variables.

formula.mercer_svm <- function(x, ...) design_formula(x, parent.frame())

terms.mercer_svm <- function(x, ...) design_terms(x, parent.frame())

model.frame.mercer_svm <- function(formula, ...) {
  given <- as.list(formula$call)
  arguments <- utils::modifyList(given[intersect(c("data", "subset", "weights", "na.action"), names(given))], list(...))
  arguments$data <- as_table(eval(arguments$data, parent.frame()))
  do.call(stats::model.frame, c(design_terms(formula, parent.frame()), arguments), envir = parent.frame())
}

# Variables that are not in the data are looked for in `caller`.
design_formula <- function(model, caller) {
  design <- model$engine$design
  if (is.null(design$terms) && is.null(design$response) && is.null(model$call[["formula"]])) {
    fail("the model was not fitted to a formula")
  }
  as_labels <- function(names) vapply(names, function(name) deparse(as.name(name), backtick = TRUE), "")
  labels <- c(attr(design$terms, "term.labels") %||% as_labels(design$variables), as_labels(design$string_column))
  stats::reformulate(labels, design$response, env = attr(design$terms, ".Environment") %||% caller)
}

design_terms <- function(model, caller) {
  terms <- stats::terms(design_formula(model, caller))
  attr(terms, "intercept") <- 0L
  # These hold what a term such as poly() learnt from the training rows.
  learnt <- attr(model$engine$design$terms, "predvars")
  if (is.null(learnt)) return(terms)
  learnt <- c(as.list(learnt), lapply(model$engine$design$string_column, as.name))
  attr(terms, "predvars") <- as.call(append(learnt, model$engine$design$response, 1))
  terms
}
