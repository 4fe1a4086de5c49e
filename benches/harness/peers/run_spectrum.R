# Times kernlab's C-SVC with its normalized spectrum kernel, and prints the figures as JSON. A FASTA
# record is two lines, and its header is label=VALUE. It takes too long to need a second timing.
#
#   run_spectrum.R TRAIN TEST C LENGTH TOLERANCE CACHE_MB

suppressPackageStartupMessages(library(kernlab))

arguments <- commandArgs(trailingOnly = TRUE)
settings <- as.list(as.numeric(arguments[-(1:2)]))
names(settings) <- c("cost", "length", "tolerance", "cache")

read_part <- function(path) {
  lines <- matrix(readLines(path), nrow = 2)
  list(x = as.list(lines[2, ]), y = factor(sub(">label=", "", lines[1, ])))
}

train <- read_part(arguments[1])
test <- read_part(arguments[2])

# `fit = FALSE` spares kernlab a prediction of the training rows.
seconds <- system.time(
  model <- ksvm(train$x, train$y,
    kernel = stringdot(type = "spectrum", length = settings$length, normalized = TRUE),
    C = settings$cost, fit = FALSE, tol = settings$tolerance, cache = settings$cache
  )
)[["elapsed"]]
cat(sprintf(
  '\n{"fit_seconds": %f, "accuracy": %.10f}\n',
  seconds, mean(as.character(predict(model, test$x)) == as.character(test$y))
))
