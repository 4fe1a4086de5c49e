suppressPackageStartupMessages(library(caret))

test_that("caret gives svm() its arguments and weights, and gets the probabilities by level", {
  model <- train(features, plants$Species,
    method = caret_svm(), weights = copies, tuneGrid = data.frame(gamma = 0.5, cost = 2), seed = 7,
    trControl = trainControl("none", classProbs = TRUE)
  )
  found <- predict(model, features, type = "prob")
  expect_named(found, levels(plants$Species))
  expect_same_numbers(found, probabilities_of(gamma = 0.5, cost = 2, weights = copies, seed = 7))
  expect_identical(as.integer(predict(model, features)), max.col(found))
  expect_identical(predictors(model), names(features))
  expect_error(caret_svm("precomputed"), "precomputed", class = "mercer_error")
})

test_that("caret tunes each kind of kernel, on a grid or at random", {
  set.seed(1)
  tuned <- list(linear = "cost", polynomial = c("degree", "gamma", "cost"), "rbf(gamma=1) + linear" = "cost")
  for (kernel in names(tuned)) {
    control <- trainControl("cv", 2, search = if (kernel == "linear") "random" else "grid")
    model <- train(mpg ~ wt + hp, mtcars, method = caret_svm(kernel), tuneLength = 2, trControl = control)
    expect_named(model$bestTune, tuned[[kernel]])
    expect_false(anyNA(model$results$RMSE))
    direct <- do.call(svm, c(list(cars, mtcars$mpg, kernel = kernel), model$bestTune))
    expect_same_numbers(predict(model, mtcars), predict(direct, cars))
  }
})

test_that("caret tunes a string kernel", {
  names <- data.frame(name = rownames(mtcars))
  kernel <- kernel_normalized(kernel_spectrum(3))
  set.seed(1)
  model <- train(names, mtcars$mpg, method = caret_svm(kernel), tuneLength = 2, trControl = trainControl("cv", 2))
  expect_same_numbers(predict(model, names), fitted(svm(names$name, mtcars$mpg, kernel = kernel, cost = model$bestTune$cost)))
  expect_identical(predictors(model), "name")
})

test_that("caret's search is the same on workers, new or forked", {
  search <- function() {
    set.seed(1)
    control <- trainControl("cv", 3, classProbs = TRUE, summaryFunction = mnLogLoss)
    train(Species ~ ., plants, method = caret_svm(), weights = copies, tuneLength = 2, metric = "logLoss", trControl = control)
  }
  expected <- search()$results
  expect_identical(nrow(expected), 4L)
  expect_lt(min(expected$logLoss), 0.4)

  cluster <- parallel::makePSOCKcluster(2)
  withr::defer(parallel::stopCluster(cluster))
  withr::defer(foreach::registerDoSEQ())
  doParallel::registerDoParallel(cluster)
  expect_equal(search()$results, expected)
  expect_identical(unlist(parallel::clusterEvalQ(cluster, isNamespaceLoaded("mercer"))), c(TRUE, TRUE))
  doParallel::registerDoParallel(cores = 2)
  expect_equal(search()$results, expected)
})
