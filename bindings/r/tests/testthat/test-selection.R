# Each row's prediction by e1071, fitted without the row's fold.
held_out <- function(formula, data, folds, ...) {
  parts <- lapply(split(seq_along(folds), folds), function(rows) {
    predict(e1071::svm(formula, data[-rows, ], tolerance = 1e-7, ...), data[rows, ])
  })
  unsplit(lapply(parts, unname), folds)
}

test_that("`cross` gives what separate fits of e1071's give on the same folds", {
  table <- mixed_table()
  table$site <- factor(table$site)
  model <- svm(Species ~ ., table, cross = 4, cost = 0.3, tolerance = 1e-7)
  folds <- model$validation$folds
  predicted <- held_out(Species ~ ., table, folds, cost = 0.3)
  expect_identical(unname(model$validation$predicted), predicted)
  expect_equal(model$accuracies, 100 * as.vector(tapply(predicted == table$Species, folds, mean)))
  expect_equal(model$tot.accuracy, 100 * mean(predicted == table$Species))
  expect_equal(model$validation$confusion, table(true = table$Species, predicted = predicted))
  expect_lte(diff(range(table(folds, table$Species))), 1)
  expect_output(print(summary(model)), "4-fold")

  model <- svm(Sepal.Length ~ ., table, scale = FALSE, cross = 3, tolerance = 1e-7, probability = TRUE)
  errors <- held_out(Sepal.Length ~ ., table, model$validation$folds, scale = FALSE) - table$Sepal.Length
  expect_equal(model$MSE, as.vector(tapply(errors^2, model$validation$folds, mean)), tolerance = 1e-4)
  expect_equal(model$tot.MSE, mean(errors^2), tolerance = 1e-4)
  expect_equal(model$scorrcoeff, cor(errors + table$Sepal.Length, table$Sepal.Length)^2, tolerance = 1e-4)
  expect_equal(model$sigma, mean(abs(errors)), tolerance = 1e-4)
  expect_identical(predict(model, table, probability = TRUE), fitted(model))
})

test_that("a regression's sigma is near e1071's", {
  set.seed(1)
  ours <- svm(Sepal.Length ~ ., iris, probability = TRUE)
  expect_equal(ours$sigma, e1071::svm(Sepal.Length ~ ., iris, probability = TRUE)$sigma, tolerance = 0.15)
})

test_that("folds follow set.seed(), groups, or the user's own choice", {
  folds <- function(seed, ...) withr::with_seed(seed, svm(flowers, species, cross = 5, ...)$validation$folds)
  expect_identical(folds(1), folds(1))
  expect_false(identical(folds(1), folds(2)))
  plant <- rep(1:30, 5)
  expect_true(all(tapply(folds(1, groups = plant), plant, var) == 0))
  own <- cross_validate(flowers, species, folds = rep(c("z", "y", "x"), 50), subset = -1, probability = TRUE)
  expect_identical(own$folds, rep(3:1, 50)[-1])
  expect_equal(own$metrics[["log-loss"]], probability_metrics(own$probabilities, species[-1])[["log-loss"]])

  expect_refusal(svm(flowers, species, cross = 1), "2 or more")
  expect_refusal(svm(flowers, species, cross = 151), "151 folds")
  expect_refusal(svm(flowers, type = "kernel-pca", cross = 3), "labels")
  expect_refusal(cross_validate(flowers, species, folds = 1:3), "150 rows")
})

test_that("the positive class is the second level, whichever row comes first", {
  y <- factor(species == "versicolor")[c(51:150, 1:50)]
  found <- cross_validate(flowers[c(51:150, 1:50), 1:2], y, seed = 1)
  hits <- sum(found$predicted == "TRUE" & y == "TRUE")
  expect_equal(found$metrics[["f1"]], 2 * hits / (sum(found$predicted == "TRUE") + sum(y == "TRUE")))
  expect_identical(unname(found$scores[, "TRUE"] > 0), found$predicted == "TRUE")
})

test_that("a grid scores as separate fits do, and its best model is svm()'s", {
  table <- mixed_table()
  folds <- rep(1:3, 50)
  for (formula in c(Species ~ ., Sepal.Length ~ .)) {
    search <- tune.svm(formula, data = table, gamma = c(0.01, 0.3), cost = c(0.1, 1, 10), folds = folds, tolerance = 1e-7)
    expect_equal(search$performances[1:2], expand.grid(gamma = c(0.01, 0.3), cost = c(0.1, 1, 10)), ignore_attr = "out.attrs")
    errors <- mapply(function(gamma, cost) {
      metrics <- cross_validate(formula, table, gamma = gamma, cost = cost, folds = folds, tolerance = 1e-7)$metrics
      if (search$metric == "mse") metrics[["mse"]] else 1 - metrics[["accuracy"]]
    }, search$performances$gamma, search$performances$cost)
    expect_equal(search$performances$error, errors, tolerance = 1e-4)
    expect_identical(search$best.performance, min(search$performances$error))
    best <- do.call(svm, c(list(formula, table, tolerance = 1e-7), search$best.parameters))
    expect_near(values_of(search$best.model, table), values_of(best, table))
    expect_identical(search$best.model[c("gamma", "cost")], as.list(search$best.parameters))
  }
  expect_output(print(summary(search)), "optimistic")
})

test_that("a grid may vary the machine, the kernel and class weights", {
  set.seed(1)
  ranges <- list(type = c("C", "crammer-singer"), kernel = list("linear", "radial", function(x, z) 1 + sum(x * z)))
  search <- tune.svm(flowers[1:50 * 3, ], species[1:50 * 3], ranges = ranges, folds = 2, metric = "mcc")
  expect_identical(search$performances$type, rep(ranges$type, 3))
  expect_false(anyNA(search$performances$error))
  expect_identical(search$best.performance, min(search$performances$error))
  # This is 1 - MCC, so guessing would give 1.
  expect_lt(search$best.performance, 0.4)
  expect_identical(predict(search$best.model, flowers[1:50 * 3, ]), fitted(search$best.model))

  search <- tune.svm(flowers, species, gamma = 1:2, ranges = list(kernel = c("linear", "radial")), folds = 3)
  expect_identical(search$performances$gamma, c(NA, 1L, 2L))
  search <- tune.svm(flowers, species, class.weights = list(c(virginica = 1), c(virginica = 0.001)), folds = 3)
  expect_identical(search$best.parameters$class.weights, "virginica=1")
  search <- tune.svm(words, families, kernel = shared_letters, cost = 1:2, folds = 2)
  expect_identical(as.character(predict(search$best.model, "lava")), "a")
})

test_that("with no grid, the search finds options that svm() takes", {
  set.seed(1)
  x <- matrix(runif(100, 0, 1000))
  y <- 50 * sin(x[, 1] / 50) + rnorm(100, sd = 10)
  for (fixed in list(NULL, list(scale = TRUE))) {
    search <- do.call(tune.svm, c(list(x, y, folds = 3), fixed))
    expect_lt(search$best.performance, svm(x, y, cross = 3)$tot.MSE / 2)
    best <- do.call(svm, c(list(x, y), fixed, search$best.parameters))
    expect_near(fitted(search$best.model), fitted(best), 0.1)
  }
})

test_that("tune.svm() honours a control or refuses it", {
  for (control in c(tune.control, e1071::tune.control)) {
    search <- tune.svm(Species ~ ., data = iris, cost = 1, tunecontrol = control(cross = 3, best.model = FALSE))
    expect_match(search$sampling, "^3-fold")
    expect_null(search$best.model)
    expect_refusal(tune.svm(flowers, species, tunecontrol = control(sampling = "fix")), "`sampling`")
  }
  expect_equal(tune.control(sampling = "boot"), e1071::tune.control(sampling = "boot"))
  expect_refusal(tune.svm(flowers, species, cost = c(1, -1)), "cost is `-1`")
  expect_refusal(tune.svm(flowers, species, cost = 1, ranges = list(C = 2)), "twice")
  expect_refusal(tune.svm(flowers, species, cost = 1, metric = "acuracy"), "accuracy")
  expect_true("accuracy" %in% svm_metrics())
})

test_that("Ctrl-C ends a search, and keeps the best so far if there is one", {
  interrupt_from <- function(fraction) {
    function(report) {
      if (report$fraction < fraction) return()
      fraction <<- Inf
      tools::pskill(Sys.getpid(), tools::SIGINT)
    }
  }
  set.seed(1)
  set <- blobs(1000, 2)
  gammas <- seq(0.1, 1, length.out = 1000)
  expect_warning(search <- tune.svm(set$x, set$y, gamma = gammas, progress = interrupt_from(0.001)), "interrupt")
  expect_false(search$complete)
  expect_identical(search$best.model$gamma, search$best.parameters$gamma)

  endless <- function() {
    tune.svm(matrix(rnorm(6000), 3000), gl(2, 1500), gamma = 10, cost = 1e8, progress = interrupt_from(0))
  }
  expect_s3_class(tryCatch(endless(), interrupt = identity), "interrupt")
})

test_that("novelty detection is cross-validated and tuned as in e1071", {
  accepted <- function(folds, ...) held_out(~., data.frame(flowers), folds, ...)
  set.seed(1)
  model <- svm(flowers, nu = 0.1, cross = 5, tolerance = 1e-7)
  folds <- model$validation$folds
  expected <- accepted(folds, nu = 0.1)
  expect_identical(unname(model$validation$predicted), expected)
  expect_equal(model$accuracies, 100 * as.vector(tapply(expected, folds, mean)))
  expect_equal(model$tot.accuracy, 100 * mean(expected))
  expect_output(print(summary(model)), "5-fold")
  expect_true(all(tapply(cross_validate(flowers, groups = rep(1:30, 5))$folds, rep(1:30, 5), var) == 0))

  for (truth in list(rep(TRUE, 150), flowers[, 2] < 3.6)) {
    expect_warning(
      search <- tune.svm(flowers, truth, type = "one-classification", nu = c(0.5, 0.1), gamma = 1:2 / 8, folds = folds, tolerance = 1e-7),
      if (all(truth)) "accepts every row" else NA
    )
    points <- search$performances
    errors <- mapply(function(nu, gamma) mean(accepted(folds, nu = nu, gamma = gamma) != truth), points$nu, points$gamma)
    expect_equal(points$error, errors)
    expect_identical(search$best.performance, min(points$error))
    expect_identical(search$best.model[c("gamma", "nu")], as.list(search$best.parameters))
  }
  expect_lt(tune.svm(~., data = iris[1:4], nu = 0.1, folds = 5, search.rest = TRUE)$best.performance, 0.15)
  expect_refusal(tune.svm(flowers, species, type = "one", nu = 0.1), "positive.class")
  expect_refusal(tune.svm(flowers, metric = "auc"), "needs labels")
  odd <- cross_validate(flowers, species, type = "density", positive.class = "virginica")
  expect_equal(odd$metrics[["auc"]], mean(outer(odd$log.densities[101:150], odd$log.densities[1:100], "<")))
})

test_that("`train.ind` has the rows that each of a search's folds trained on", {
  set.seed(1)
  for (formula in c(Species ~ Sepal.Width, Petal.Width ~ Sepal.Width)) {
    search <- tune.svm(formula, data = iris, cost = 2, scale = FALSE, subset = 41:150, folds = 3, tolerance = 1e-7)
    folds <- rep(NA, 150)
    for (fold in 1:3) folds[setdiff(41:150, search$train.ind[[fold]])] <- fold
    again <- tune.svm(formula, data = iris, cost = 2, scale = FALSE, subset = 41:150, folds = folds, tolerance = 1e-7)
    expect_equal(again$performances, search$performances)
    expect_identical(again$train.ind, search$train.ind)
  }
})

test_that("rows that were dropped for missing values are counted", {
  holed <- replace(iris, cbind(1:7 * 20, 1), NA)
  results <- list(svm(Species ~ ., holed), cross_validate(Species ~ ., holed), tune.svm(Species ~ ., data = holed, cost = 1))
  for (result in results) expect_output(print(result), "7 observations deleted")
  holed[-(1:20 * 7), 2] <- NA
  expect_warning(cross_validate(Species ~ ., holed), "dropped 131 of the 150 rows")
  expect_refusal(svm(Species ~ ., holed, subset = 1:6), "each has a missing value")
})
