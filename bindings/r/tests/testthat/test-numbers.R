# Numbers on which other libraries go wrong.

unscaled <- function(x, y, ...) svm(as.matrix(x), factor(y), scale = FALSE, ...)
scores_of <- function(model, x) c(predict(model, as.matrix(x), type = "scores"))
labels_of <- function(model, x) as.character(predict(model, as.matrix(x)))

test_that("a large shift changes nothing, also after saving", {
  x <- 1700000000 + c(1, 2, 8, 9)
  y <- c("a", "a", "b", "b")
  model <- unscaled(x, y, gamma = 0.1, tolerance = 1e-8)
  expect_near(model$report$dual_objective, 1.063246, 1e-5)
  expect_identical(labels_of(unserialize(serialize(model, NULL)), x), y)

  shifted <- sweep(flowers, 2, c(0, 1000, 0, 0), "+")
  fits <- lapply(list(flowers, shifted), unscaled, species, tolerance = 1e-8)
  expect_near(fits[[1]]$decision.values, fits[[2]]$decision.values, 1e-6)
})

test_that("a huge polynomial kernel gives a finite model, or advice", {
  x <- cbind(1:2, 65537)
  expect_near(scores_of(unscaled(x, 0:1, kernel = "polynomial", degree = 2, gamma = 0.5), x), c(-1, 1), 1e-3)
  expect_refusal(unscaled(10:13, c(0, 1, 0, 1), kernel = "polynomial", degree = 200, gamma = 10), "scal")
})

test_that("a problem with no answer is an error that gives the cause", {
  expect_refusal(unscaled(c(1, 1), 0:1, type = "nu-classification"), "margin")
  expect_refusal(unscaled(1:2, c(7, 7)), "class")
})

test_that("a row of weight 0 keeps the others' numbers", {
  x <- c(-9, -2, -1, 1, 2)
  for (kernel in c("linear", "precomputed")) {
    rows <- if (kernel == "linear") x else tcrossprod(x)
    model <- unscaled(rows, c(0, 0, 0, 1, 1), kernel = kernel, weights = c(0, 1, 1, 1, 1))
    expect_identical(model$index, 3:4)
    expect_near(scores_of(model, rows), x)
  }
})

test_that("one new row is scaled by the training rows", {
  model <- svm(flowers, species)
  expect_near(values_of(model, flowers[71, , drop = FALSE]), model$decision.values[71, , drop = FALSE])
})

test_that("probabilities do not turn labels round", {
  y <- rep(c("low", "high"), each = 10)
  model <- suppressWarnings(unscaled(1:20, y, gamma = 1000, cost = 100, probability = TRUE))
  expect_identical(labels_of(model, 1:20), y)
  model <- suppressWarnings(unscaled(c(1, -1), c(1, -1), kernel = "linear", probability = TRUE))
  expect_gte(min(diag(predict(model, cbind(c(1, -1)), type = "probabilities"))), 0.5)
})

test_that("constant scores give the prior, and a warning", {
  expect_gt(length(capture_warnings(model <- unscaled(rep(1, 20), 1:20 == 1, probability = TRUE))), 0)
  expect_near(predict(model, cbind(1), type = "probabilities")[[1, "TRUE"]], 0.05, 0.04)
})
