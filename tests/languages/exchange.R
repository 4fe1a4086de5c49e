# R's part in `run`.

library(mercer)

table <- unname(as.matrix(read.table("table")))
x <- table[, 1:3]
overlap <- function(x, z) sum(pmin(x, z))

report <- function(model, path) {
  digits <- function(values) sprintf("%.17g", values)
  predictions <- predict(model, x)
  scores <- apply(predict(model, x, type = "scores"), 1, function(row) paste(digits(row), collapse = " "))
  lines <- paste(if (is.factor(predictions)) as.character(predictions) else digits(predictions), scores)
  writeLines(lines, paste0(path, ".r"), useBytes = TRUE)
}

train <- function(path, ...) {
  model <- svm(x, ...)
  write_svm(model, path)
  report(model, path)
}

paths <- commandArgs(trailingOnly = TRUE)
if (!length(paths)) {
  train("r-names.model", factor(c("pear", "\u00e4pfel", "fig")[table[, 4] + 1]), probability = TRUE)
  train("r-numbers.model", ifelse(table[, 4] == 0, 7, -2), type = "C-classification", kernel = "polynomial")
  train("r-regression.model", table[, 5])
  train("r-callback.model", factor(table[, 4]), kernel = overlap, scale = FALSE)
}
for (path in paths) report(read_svm(path, kernel = if (grepl("callback", path)) overlap), path)
