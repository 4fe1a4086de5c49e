test_that("linear kernel PCA is prcomp()", {
  model <- svm(flowers, type = "kernel-pca", kernel = "linear", components = 2)
  expected <- stats::prcomp(flowers, scale. = TRUE)
  expect_near(abs(predict(model, flowers)), abs(expected$x[, 1:2]))
  expect_near(model$report$explained_variance, expected$sdev[1:2]^2 / 4)
  expect_near(abs(coef(model)[-1, ]), abs(expected$rotation[, 1:2]))
  expect_identical(predict(model, flowers, type = "projections"), fitted(model))
  expect_true(all(is.na(predict(model, replace(flowers, 2, NA))[2, ])))
  expect_refusal(plot(model, flowers), "no regions")
})

test_that("linear kernel LDA has the directions of MASS::lda(), and a score for each class", {
  for (rows in list(1:150, 51:150)) {
    x <- flowers[rows, ]
    y <- droplevels(species[rows])
    model <- svm(x, y, type = "kernel-lda", kernel = "linear", regularization = 1e-8)
    expected <- predict(MASS::lda(x, y))$x
    expect_gt(min(abs(diag(cor(predict(model, x, type = "projections"), expected)))), 0.999)
    values <- model$decision.values
    expect_identical(colnames(values)[max.col(values, "first")], as.character(fitted(model)))
  }
})

test_that("the perceptron reports its mistakes", {
  model <- svm(flowers[1:100, ], species[1:100], type = "perceptron")
  expect_identical(unname(fitted(model)), species[1:100])
  expect_identical(utils::tail(model$report$mistakes, 1), 0)
  expect_gt(model$report$mistakes[1], 0)
})

test_that("a density integrates to 1 in the data's own units", {
  model <- svm(faithful["waiting"], type = "density")
  line <- data.frame(waiting = seq(0, 150, 0.1))
  densities <- predict(model, line, type = "densities")
  expect_near(sum(densities) * 0.1, 1)
  expect_identical(predict(model, line), densities)
  expect_near(exp(predict(model, line, type = "log.densities")), densities, 1e-12)
  expect_refusal(predict(model, line, type = "projections"), "only kernel-pca and kernel-lda")
})

test_that("each reports its progress, and ends when that fails", {
  set.seed(1)
  set <- blobs(50000, 2, columns = 2)
  stopped <- function(type, ...) {
    svm(set$x, ..., type = type, threads = 1, progress = function(now) stop("stopped at ", now$fraction < 1))
  }
  expect_error(stopped("kernel-pca"), "stopped at TRUE")
  expect_error(stopped("kernel-lda", set$y, basis = 1000), "stopped at TRUE")
  expect_error(stopped("perceptron", sample(set$y)), "stopped at TRUE")
  expect_error(stopped("density"), "stopped at TRUE")
})
