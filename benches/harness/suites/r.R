# Times one package's svm(), or Mercer's and then the C API's, and prints each one's figures as JSON.
# FOLDER holds the package, r.so, and "train" and "test": rows of f64, each a label and the features.
#
#   r.R FOLDER mercer|e1071|overhead COLUMNS C GAMMA REPEATS REPEAT_UNDER_SECONDS

arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
task <- arguments[2]
settings <- as.list(as.numeric(arguments[-(1:2)]))
names(settings) <- c("columns", "cost", "gamma", "repeats", "repeat_under")
library(if (task == "e1071") "e1071" else "mercer", character.only = TRUE, lib.loc = c(folder, .libPaths()))

read_part <- function(name) {
  path <- file.path(folder, name)
  table <- matrix(readBin(path, "double", file.size(path) / 8), ncol = settings$columns, byrow = TRUE)
  list(x = table[, -1], labels = table[, 1], y = factor(table[, 1]))
}
train <- read_part("train")
test <- read_part("test")

fit <- function(...) svm(train$x, train$y, cost = settings$cost, gamma = settings$gamma, ...)
programs <- list(list(fit = fit, predict = function(model) predict(model, test$x)))
if (task == "overhead") {
  dyn.load(file.path(folder, "r.so"))
  programs[[1]]$fit <- function() fit(scale = FALSE, fitted = FALSE)
  programs[[2]] <- list(
    fit = function() .Call("fit", train$x, train$labels, settings$cost, settings$gamma, PACKAGE = "r"),
    predict = function(model) .Call("predict", model, test$x, PACKAGE = "r")
  )
}

# The programs take turns, and each keeps its best seconds by the rule of `best_of` in measure.py.
best_of <- function(work) {
  found <- rep(list(list(seconds = Inf)), length(programs))
  for (turn in seq_len(settings$repeats)) {
    for (i in seq_along(programs)) {
      gc()
      started <- Sys.time()
      value <- work(i)
      seconds <- as.numeric(Sys.time()) - as.numeric(started)
      found[[i]] <- list(seconds = min(seconds, found[[i]]$seconds), value = value)
    }
    if (found[[1]]$seconds >= settings$repeat_under) break
  }
  found
}

models <- best_of(function(i) programs[[i]]$fit())
labels <- best_of(function(i) programs[[i]]$predict(models[[i]]$value))
for (i in seq_along(programs)) {
  cat(sprintf(
    '{"fit_seconds": %f, "predict_seconds": %f, "accuracy": %.10f}\n',
    models[[i]]$seconds, labels[[i]]$seconds, mean(as.character(labels[[i]]$value) == as.character(test$y))
  ))
}
