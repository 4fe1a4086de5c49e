# R's part in `run`.

library(mercer)

table <- unname(as.matrix(read.table("table")))
x <- table[, 1:3]
overlap <- function(x, z) sum(pmin(x, z))

report <- function(model, path) {
  digits <- function(values) sprintf("%.17g", values)
  type <- switch(model$type, "kernel-pca" = "projections", density = "log.densities", "scores")
  lines <- apply(as.matrix(predict(model, x, type = type)), 1, function(row) paste(digits(row), collapse = " "))
  if (type != "projections") {
    predictions <- predict(model, x)
    if (is.logical(predictions)) predictions <- ifelse(predictions, 1, -1)
    lines <- paste(if (is.factor(predictions)) as.character(predictions) else digits(predictions), lines)
  }
  writeLines(lines, paste0(path, ".r"), useBytes = TRUE)
}

train <- function(path, ...) {
  model <- svm(x, ...)
  write_svm(model, path)
  report(model, path)
}

paths <- commandArgs(trailingOnly = TRUE)
if (!length(paths)) {
  machines <- svm_machines()
  for (machine in rownames(machines)) {
    y <- switch(machines[machine, "task"], classification = factor(table[, 4]), regression = table[, 5])
    # R's defaults are e1071's, which differ from the library's in scaling, ties and boundaries.
    options <- list(gamma = 0.5, vote.ties = "scores", boundary = "inside")
    options <- options[names(options) %in% svm_options(machine)$argument]
    do.call(train, c(list(paste0("r-", machine, ".model"), y, type = machine, scale = FALSE), options))
  }
  train("r-names.model", factor(c("pear", "\u00e4pfel", "fig")[table[, 4] + 1]), probability = TRUE)
  train("r-numbers.model", ifelse(table[, 4] == 0, 7, -2), type = "C-classification", kernel = "polynomial")
  train("r-regression.model", table[, 5])
  train("r-callback.model", factor(table[, 4]), kernel = overlap, scale = FALSE)
}
for (path in paths) report(read_svm(path, kernel = if (grepl("callback", path)) overlap), path)

people <- read.table("people", header = TRUE, stringsAsFactors = TRUE)
# An ordered factor has polynomial contrasts, which the other languages must follow.
people$grade <- ordered(people$grade, c("low", "mid", "high"))
if (!length(paths)) write_svm(svm(label ~ ., people, impute = "mean"), "r.people")
for (path in if (length(paths)) Sys.glob("*.people")) {
  writeLines(sprintf("%.17g", predict(read_svm(path), rev(people), type = "scores")), paste0(path, ".r"))
}

reads <- read.table("reads", col.names = c("sequence", "label"))
if (!length(paths)) write_svm(svm(factor(label) ~ sequence, reads, kernel = kernel_normalized(kernel_mismatch(4))), "r.reads")
for (path in if (length(paths)) Sys.glob("*.reads")) {
  writeLines(sprintf("%.17g", predict(read_svm(path), reads$sequence, type = "scores")), paste0(path, ".r"))
}
