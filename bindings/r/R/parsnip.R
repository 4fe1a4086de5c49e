# The engine "mercer" for parsnip's svm_rbf(), svm_poly() and svm_linear().

# Each model's defaults, and svm()'s names for its arguments. The polynomial has the offset of parsnip's other engine.
parsnip_models <- list(
  svm_linear = list(defaults = list(kernel = "linear"), arguments = NULL),
  svm_rbf = list(defaults = list(kernel = "radial"), arguments = c(rbf_sigma = "gamma")),
  svm_poly = list(defaults = list(kernel = "polynomial", coef0 = 1), arguments = c(degree = "degree", scale_factor = "gamma"))
)

register_parsnip <- function() {
  for (model in names(parsnip_models)) {
    if ("mercer" %in% parsnip::get_from_env(model)$engine) next
    for (mode in c("classification", "regression")) register_parsnip_mode(model, mode)
    arguments <- c(cost = "cost", parsnip_models[[model]]$arguments, margin = "epsilon")
    for (name in names(arguments)) {
      range <- switch(name, margin = "svm_margin", degree = "prod_degree", name)
      dial <- c(list(pkg = "dials", fun = range), switch(name, cost = list(range = c(-10, 5)), degree = list(range = c(1, 3))))
      parsnip::set_model_arg(model, "mercer", name, arguments[[name]], dial, has_submodel = FALSE)
    }
  }
}

register_parsnip_mode <- function(model, mode) {
  is_classifier <- mode == "classification"
  parsnip::set_model_engine(model, mode, "mercer")
  parsnip::set_dependency(model, "mercer", "mercer", mode)
  parsnip::set_fit(model, mode, "mercer", list(
    interface = "data.frame", protect = c("x", "y", "weights"), func = c(pkg = "mercer", fun = "svm"),
    defaults = c(parsnip_models[[model]]$defaults, fitted = FALSE, if (is_classifier) list(probability = TRUE))
  ))
  # svm() expands factors itself, and so knows which columns not to scale.
  encoding <- list(predictor_indicators = "none", compute_intercept = FALSE, remove_intercept = FALSE, allow_sparse_x = FALSE)
  parsnip::set_encoding(model, mode, "mercer", encoding)
  predicts <- function(kind, post, ...) {
    arguments <- list(object = quote(object$fit), newdata = quote(new_data), ...)
    parsnip::set_pred(model, mode, "mercer", kind, list(pre = NULL, post = post, func = c(fun = "predict"), args = arguments))
  }
  predicts("raw", NULL)
  predicts(if (is_classifier) "class" else "numeric", function(result, object) unname(result))
  if (is_classifier) {
    predicts("prob", function(result, object) as.data.frame(by_all_levels(result, object$lvl)), type = "probabilities")
  }
}
