# These tests run apart from R CMD check, in an R that has the frameworks: see tools/check-frameworks.

library(mercer)

# The classes do not appear in the order of their levels, and one predictor is a factor.
plants <- withr::with_seed(1, data.frame(iris[c(150, 51, sample(c(1:50, 52:149))), ], soil = gl(3, 1, 150), row.names = NULL))
features <- plants[names(plants) != "Species"]
copies <- rep(c(1, 4, 2), 50)
cars <- mtcars[c("wt", "hp")]

# The probabilities of svm() itself, after the same seed as the framework's fit.
probabilities_of <- function(...) {
  set.seed(1)
  predict(svm(features, plants$Species, probability = TRUE, ...), features, type = "probabilities")[, levels(plants$Species)]
}

expect_same_numbers <- function(object, expected) expect_equal(unname(as.matrix(object)), unname(as.matrix(expected)))

# The value of `run()` with two of the future package's workers.
on_workers <- function(kind, run) {
  future::plan(kind, workers = 2)
  on.exit(future::plan("sequential"))
  run()
}

# What a script prints in a new R process.
printed_by <- function(...) system2(file.path(R.home("bin"), "Rscript"), c(rbind("-e", shQuote(c(...)))), stdout = TRUE)
