flowers <- as.matrix(iris[1:4])
species <- iris$Species

# Overlapping classes, in a random order.
blobs <- function(rows, classes, columns = 4) {
  y <- sample(rep_len(seq_len(classes), rows))
  x <- matrix(rnorm(classes * columns, sd = 1.5), classes)[y, ] + rnorm(rows * columns)
  list(x = x, y = factor(y, labels = paste0("c", seq_len(classes))))
}

# Iris with a column of each kind.
mixed_table <- function() {
  set.seed(1)
  data.frame(
    iris[sample(150), ],
    soil = factor(sample(c("sand", "clay", "loam"), 150, TRUE), c("sand", "clay", "loam")),
    site = sample(c("north", "south"), 150, TRUE),
    light = ordered(sample(3, 150, TRUE)),
    potted = runif(150) > 0.5
  )
}

values_of <- function(model, newdata) predict(model, newdata, type = "decision.values")

expect_near <- function(object, expected, within = 1e-4) {
  expect_identical(dim(object), dim(expected))
  expect_identical(length(object), length(expected))
  expect_lt(max(abs(object - expected)), within)
}

expect_refusal <- function(object, pattern) expect_error(object, pattern, class = "mercer_error")

# The value of `expression` in a new R process that has the package and these `variables`.
in_new_process <- function(expression, variables = list()) {
  file <- tempfile()
  on.exit(unlink(file))
  saveRDS(list(substitute(expression), variables), file)
  script <- "f <- commandArgs(TRUE); library(mercer); job <- readRDS(f); saveRDS(eval(job[[1]], job[[2]]), f)"
  status <- system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", script, file)), env = "R_TESTS=")
  stopifnot(status == 0)
  readRDS(file)
}

shared_letters <- function(a, b) length(intersect(strsplit(a, "")[[1]], strsplit(b, "")[[1]]))
words <- c("banana", "cabana", "bandana", "canal", "naval", "kiwi", "twig", "wiki", "wilt", "kilt")
families <- factor(rep(c("a", "i"), each = 5))
