suppressPackageStartupMessages(library(parsnip))

test_that("each parsnip model gives svm() its arguments", {
  expect_fits <- function(model, ...) {
    model <- fit(set_mode(set_engine(model, "mercer"), "regression"), mpg ~ wt + hp, mtcars)
    expect_same_numbers(predict(model, mtcars), predict(svm(cars, mtcars$mpg, ...), cars))
  }
  expect_fits(svm_rbf())
  expect_fits(svm_rbf(cost = 3, rbf_sigma = 2, margin = 0.3), cost = 3, gamma = 2, epsilon = 0.3)
  expect_fits(svm_linear(cost = 0.1, margin = 0.3), kernel = "linear", cost = 0.1, epsilon = 0.3)
  expect_fits(svm_poly(cost = 3, degree = 2, scale_factor = 0.1), kernel = "polynomial", cost = 3, degree = 2, gamma = 0.1, coef0 = 1)
})

test_that("parsnip passes weights and the engine's arguments, and gets the probabilities by level", {
  spec <- set_engine(svm_rbf("classification", cost = 2), "mercer", seed = 7, multiclass = "one-vs-all")
  weights <- hardhat::importance_weights(copies)
  expected <- probabilities_of(cost = 2, weights = copies, seed = 7, multiclass = "one-vs-all")
  for (model in list(fit(spec, Species ~ ., plants, weights), fit_xy(spec, features, plants$Species, weights))) {
    found <- predict(unserialize(serialize(model, NULL)), plants, type = "prob")
    expect_named(found, paste0(".pred_", levels(plants$Species)))
    expect_same_numbers(found, expected)
    expect_identical(as.integer(predict(model, plants)$.pred_class), max.col(expected))
  }
})

test_that("a class that the training rows lack has no probability, and a row with a missing value no prediction", {
  model <- fit(svm_linear("classification", "mercer"), Species ~ ., iris[51:150, ])
  rows <- replace(iris[c(60, 61, 140), ], cbind(2, 1), NA)
  expect_identical(predict(model, rows, type = "prob")$.pred_setosa, c(0, NA, 0))
  expect_identical(predict(model, rows)$.pred_class, iris$Species[c(60, NA, 140)])
})

test_that("tune's search is the same on workers, new or forked", {
  spec <- svm_rbf("classification", "mercer", cost = tune(), rbf_sigma = tune())
  flow <- workflows::add_case_weights(workflows::workflow(Species ~ ., set_engine(spec, "mercer", seed = 7)), copies)
  set.seed(1)
  folds <- rsample::vfold_cv(data.frame(plants, copies = hardhat::importance_weights(copies)), 2)
  search <- function() {
    grid <- data.frame(cost = c(0.5, 4), rbf_sigma = c(0.5, 0.1))
    control <- tune::control_grid(extract = function(fitted) Sys.getpid())
    tune::tune_grid(flow, folds, grid = grid, metrics = yardstick::metric_set(yardstick::mn_log_loss), control = control)
  }
  expected <- tune::collect_metrics(search())
  expect_identical(expected$n, c(2L, 2L))
  expect_lt(min(expected$mean), 0.4)
  for (kind in c("multisession", "multicore")) {
    found <- on_workers(kind, search)
    expect_equal(tune::collect_metrics(found), expected)
    expect_false(Sys.getpid() %in% unlist(tune::collect_extracts(found)$.extracts))
  }
})

test_that("every argument has a range to be tuned over", {
  spec <- svm_poly("regression", "mercer", cost = tune(), degree = tune(), scale_factor = tune(), margin = tune())
  set.seed(1)
  search <- tune::tune_grid(spec, mpg ~ wt + hp, rsample::vfold_cv(mtcars, 2), grid = 2, metrics = yardstick::metric_set(yardstick::rmse))
  found <- tune::collect_metrics(search)
  expect_identical(found$n, c(2L, 2L))
  expect_setequal(found$degree, c(1, 3))
})
