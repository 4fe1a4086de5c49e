suppressPackageStartupMessages(library(mlr3))
lgr::get_logger("mlr3")$set_threshold("warn")

weighted_task <- function(data, as_task, target) {
  task <- as_task(data.frame(data, copies = rep_len(copies, nrow(data))), target = target, id = "weighted")
  task$set_col_roles("copies", "weights_learner")
}

test_that("the learners give svm() their values and weights, and get the probabilities by level", {
  task <- weighted_task(plants, as_task_classif, "Species")
  learner <- lrn("classif.mercer", cost = 2, gamma = 0.5, seed = 7, predict_type = "prob")$train(task)
  found <- unserialize(serialize(learner, NULL))$predict(task)
  expect_identical(colnames(found$prob), levels(plants$Species))
  expect_equal(found$prob, probabilities_of(cost = 2, gamma = 0.5, seed = 7, weights = copies), tolerance = 0.01, ignore_attr = TRUE)
  expect_identical(as.integer(found$response), max.col(found$prob))

  task <- weighted_task(mtcars[c("mpg", "hp", "wt")], as_task_regr, "mpg")
  learner <- lrn("regr.mercer", type = "nu-regression", kernel = kernel_laplacian(0.5), nu = 0.3)$train(task)
  direct <- svm(cars[2:1], mtcars$mpg, type = "nu-regression", kernel = kernel_laplacian(0.5), nu = 0.3, weights = copies[1:32])
  expect_same_numbers(learner$predict_newdata(mtcars)$response, predict(direct, cars))
  expect_identical(set_threads(learner, 2)$param_set$values$threads, 2L)
})

test_that("a task's column of text can be the strings of a string kernel", {
  named <- data.frame(mtcars[c("mpg", "wt")], name = rownames(mtcars), gears = as.character(mtcars$gear))
  kernel <- kernel_normalized(kernel_spectrum(3)) + kernel_linear()
  learner <- lrn("regr.mercer", kernel = kernel, strings = "name")$train(as_task_regr(named, target = "mpg"))
  direct <- svm(mpg ~ ., named, kernel = kernel, strings = "name")
  expect_equal(learner$predict_newdata(named)$response, unname(fitted(direct)), tolerance = 1e-3)
})

test_that("the positive class keeps its probability, wherever its level is", {
  task <- as_task_classif(droplevels(iris[51:150, ]), target = "Species", positive = "virginica")
  found <- lrn("classif.mercer", predict_type = "prob")$train(task)$predict(task)
  expect_gt(found$score(msr("classif.auc")), 0.95)
})

test_that("mlr3tuning's search is the same on workers, new or forked", {
  task <- weighted_task(plants, as_task_classif, "Species")
  search <- function() {
    set.seed(1)
    learner <- lrn("classif.mercer", cost = paradox::to_tune(0.1, 10, logscale = TRUE), predict_type = "prob")
    tuner <- mlr3tuning::tnr("grid_search", resolution = 2, batch_size = 2)
    mlr3tuning::tune(tuner, task, learner, rsmp("cv", folds = 2), msr("classif.logloss"))$archive$data$classif.logloss
  }
  expected <- search()
  expect_length(unique(expected), 2)
  expect_lt(min(expected), 0.4)
  for (kind in c("multisession", "multicore")) expect_equal(on_workers(kind, search), expected)
})
