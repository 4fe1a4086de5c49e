# e1071's export: a LIBSVM model over the scaled columns, with the scaling in files beside it.

libsvm_types <- c(
  "c-svc" = "c_svc", "nu-svc" = "nu_svc", "one-class" = "one_class", "epsilon-svr" = "epsilon_svr", "nu-svr" = "nu_svr"
)

write.svm <- function(object, svm.file = "Rdata.svm", scale.file = "Rdata.scale", yscale.file = "Rdata.yscale") {
  if (inherits(object, "svm") && requireNamespace("e1071", quietly = TRUE)) {
    return(invisible(e1071::write.svm(object, svm.file, scale.file, yscale.file)))
  }
  check_model(object, "object")
  writeLines(c(libsvm_header(object), libsvm_vectors(object)), check_string(svm.file))
  write_scale(object$x.scale, check_string(scale.file))
  if (!is.null(object$y.scale)) write_scale(object$y.scale, check_string(yscale.file))
  if (object$compprob) warn("the file has the model's decision values, but not its probabilities; write_svm() keeps those")
  invisible()
}

exact_texts <- function(numbers) sprintf("%.17g", as.double(numbers))

write_scale <- function(scale, file) {
  writeLines(paste(exact_texts(scale[["scaled:center"]]), exact_texts(scale[["scaled:scale"]])), file)
}

libsvm_header <- function(model) {
  cannot_hold <- function(...) fail("LIBSVM's model format cannot hold ", ..., "; write_svm() takes any model")
  engine <- model$engine
  if (isTRUE(model$report$weights_only)) fail("the model has only its weights, which write_svm() can write")
  if (!engine$machine %in% names(libsvm_types)) cannot_hold("the machine ", engine$machine)
  if (!is.null(engine$targets)) cannot_hold("several responses")
  for (name in intersect(c("impute", "score-threshold"), names(model$report$options))) {
    if (model$report$options[[name]] != "none") cannot_hold("`", argument_names(name), "`")
  }
  if (length(engine$classes) > 2 && !engine$is_pairwise) cannot_hold("a one-vs-all classifier")
  if (!grepl("^(linear|(polynomial|rbf|sigmoid)\\([^()]*\\))$", model$kernel)) cannot_hold("the kernel ", quoted(model$kernel))
  if (!is.matrix(model$SV) && any(model$scaled)) cannot_hold("the scaling of a sparse matrix")
  kernel <- strsplit(model$kernel, "[()]|, ")[[1]]
  line <- function(key, values) if (length(values)) paste(key, paste(values, collapse = " "))
  c(
    line("svm_type", libsvm_types[[engine$machine]]), line("kernel_type", kernel[1]), chartr("=", " ", kernel[-1]),
    line("nr_class", max(model$nclasses, 2)), line("total_sv", model$tot.nSV), line("rho", exact_texts(model$rho)),
    line("label", model$labels), line("nr_sv", model$nSV), "SV"
  )
}

libsvm_vectors <- function(model) {
  entries <- if (is.matrix(model$SV)) {
    list(i = row(model$SV), j = col(model$SV), x = model$SV)
  } else {
    Matrix::mat2triplet(model$SV)
  }
  pairs <- split(paste0(entries$j, ":", exact_texts(entries$x)), factor(entries$i, seq_len(model$tot.nSV)))
  coefs <- split(exact_texts(model$coefs), row(model$coefs))
  vapply(seq_len(model$tot.nSV), function(row) paste(c(coefs[[row]], pairs[[row]]), collapse = " "), "")
}
