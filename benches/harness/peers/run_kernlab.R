# Times one of kernlab's all-in-one machines, and prints the figures as JSON.
# FOLDER holds "train" and "test": rows of f64, each a label and then the features.
#
#   run_kernlab.R FOLDER TYPE COLUMNS C GAMMA TOLERANCE CACHE_MB REPEATS REPEAT_UNDER_SECONDS

suppressPackageStartupMessages(library(kernlab))

arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
type <- arguments[2]
settings <- as.list(as.numeric(arguments[-(1:2)]))
names(settings) <- c("columns", "cost", "gamma", "tolerance", "cache", "repeats", "repeat_under")

read_part <- function(name) {
  path <- file.path(folder, name)
  values <- readBin(path, "double", file.size(path) / 8)
  table <- matrix(values, ncol = settings$columns, byrow = TRUE)
  list(x = table[, -1], y = factor(table[, 1]))
}

# The rule of `best_of` in measure.py.
best_of <- function(work) {
  value <- NULL
  timed <- function() system.time(value <<- work())[["elapsed"]]
  seconds <- timed()
  if (seconds < settings$repeat_under) {
    for (again in seq_len(settings$repeats - 1)) seconds <- min(seconds, timed())
  }
  list(seconds = seconds, value = value)
}

# `fit = FALSE` spares kernlab a prediction of the training rows.
fit <- function(x, y) {
  ksvm(x, y,
    type = type, C = settings$cost, kernel = "rbfdot", kpar = list(sigma = settings$gamma),
    scaled = FALSE, fit = FALSE, tol = settings$tolerance, cache = settings$cache
  )
}

train <- read_part("train")
test <- read_part("test")

# The first calls fill R's tables of S4 methods.
invisible(predict(fit(train$x[1:30, ], factor(1:30 %% 3)), test$x[1:30, ]))
model <- best_of(function() fit(train$x, train$y))
labels <- best_of(function() predict(model$value, test$x))
cat(sprintf(
  '\n{"fit_seconds": %f, "predict_seconds": %f, "accuracy": %.10f}\n',
  model$seconds, labels$seconds, mean(as.character(labels$value) == as.character(test$y))
))
