# Inputs on which other R packages go wrong.

test_that("new data may have a factor's levels in another order, or only some of them", {
  table <- mixed_table()
  for (formula in c(Species ~ ., Species ~ soil * Petal.Width + light + site)) {
    model <- svm(formula, table)
    expected <- values_of(model, table)
    reordered <- transform(table, soil = factor(soil, rev(levels(soil))), light = factor(light, 3:1))
    expect_identical(values_of(model, reordered), expected)
    some <- table$soil == "loam" & table$site == "south"
    expect_equal(values_of(model, droplevels(table[some, ])), expected[some, ])
    expect_identical(values_of(model, transform(table, soil = as.character(soil))), expected)
  }
})

test_that("a level never seen is an error that names column and level", {
  table <- mixed_table()
  new <- transform(table, soil = replace(as.character(soil), 7, "peat"))
  for (model in list(svm(Species ~ ., table), svm(Species ~ soil:Petal.Width, table), svm(table[-5], table[[5]]))) {
    expect_refusal(predict(model, new), "column `soil` has the level `peat`")
  }
})

test_that("rows with NA are predicted as NA, in their places", {
  holed <- iris
  holed[3, 1] <- holed[77, 4] <- NA
  for (model in list(svm(Species ~ ., iris, probability = TRUE), svm(flowers, species, probability = TRUE))) {
    predicted <- predict(model, holed, decision.values = TRUE, probability = TRUE)
    expect_length(predicted, 150)
    expect_identical(which(is.na(predicted)), c("3" = 3L, "77" = 77L))
    expect_identical(predicted[-c(3, 77)], predict(model, iris)[-c(3, 77)])
    for (extra in attributes(predicted)[c("decision.values", "probabilities")]) {
      expect_identical(which(!complete.cases(extra)), c(3L, 77L))
    }
    expect_length(predict(model, holed, na.action = na.omit), 148)
    expect_error(predict(model, holed, na.action = na.fail), "missing values")
    expect_identical(is.na(predict(model, holed[3, ])), c("3" = TRUE))
    expect_length(predict(model, iris[0, ]), 0)
  }
})

test_that("an NA in an unused column changes nothing", {
  noted <- cbind(iris, note = c(NA, 1))
  for (formula in c(Species ~ . - note, Species ~ Petal.Width, Species ~ . - note + I(Petal.Width^2))) {
    model <- svm(formula, noted)
    expect_length(fitted(model), 150)
    expect_identical(predict(model, transform(noted, Species = NA)), fitted(model))
  }
})

test_that("only a constant column goes unscaled", {
  x <- cbind(flowers[, 1:2], constant = 0.1, flowers[, 3:4])
  model <- expect_silent(svm(x, species, kernel = "polynomial", tolerance = 1e-7))
  expect_identical(model$scaled, c(TRUE, TRUE, FALSE, TRUE, TRUE))
  peer <- e1071::svm(x, species, kernel = "polynomial", tolerance = 1e-7, scale = model$scaled)
  expect_near(model$decision.values, peer$decision.values, 1e-3)
})

test_that("named columns are matched by name", {
  for (model in list(svm(flowers, species), svm(iris[1:4], species), svm(Species ~ ., iris))) {
    expected <- values_of(model, unname(flowers))
    expect_identical(values_of(model, flowers[, 4:1]), expected)
    expect_identical(values_of(model, iris[5:1]), expected)
    expect_near(values_of(model, Matrix::Matrix(flowers[, 4:1], sparse = TRUE)), expected)
    expect_refusal(predict(model, flowers[, -2]), "no column `Sepal.Width`")
    expect_refusal(predict(model, unname(flowers[, -2])), "3.*4")
  }
})

test_that("`index` refers to the user's rows", {
  holed <- iris
  holed[c(2, 60), 1] <- NA
  holed$Species[100] <- NA
  kept <- setdiff(2:150, c(2, 60, 100))
  expected <- kept[svm(Species ~ ., iris[kept, ])$index]
  expect_identical(svm(Species ~ ., holed, subset = -1)$index, expected)
  model <- svm(as.matrix(holed[1:4]), holed$Species, subset = 2:150, na.action = na.exclude)
  expect_identical(model$index, expected)
  expect_identical(names(which(is.na(fitted(model)))), c("2", "60", "100"))
  expect_error(svm(Species ~ ., holed, na.action = na.fail), "missing values")
  expect_refusal(svm(Species ~ ., holed, na.action = na.pass), "row 2 has a missing value")
})

test_that("y ~ . fits on 17,000 columns", {
  set.seed(1)
  x <- matrix(rnorm(20 * 17000), 20)
  wide <- data.frame(x, y = gl(2, 10), id = 1:20)
  model <- svm(y ~ . - id, wide)
  expect_near(values_of(model, wide), values_of(svm(x, wide$y), x))
})

test_that("dense and sparse data may be mixed", {
  dense <- flowers * (flowers > 2)
  sparse <- Matrix::Matrix(dense, sparse = TRUE)
  for (model in list(svm(dense, species), svm(sparse, species), svm(species ~ ., data.frame(dense)))) {
    expect_identical(predict(model, sparse), predict(model, dense))
    expect_near(values_of(model, sparse), values_of(model, dense))
  }
  sparse[5, 2] <- NA
  expect_identical(which(is.na(predict(model, sparse))), c("5" = 5L))
})

test_that("y may be character or logical, or have an unused level", {
  expected <- fitted(svm(flowers, species))
  expect_identical(fitted(svm(flowers, as.character(species))), expected)
  expect_identical(fitted(svm(Species ~ ., transform(iris, Species = as.character(Species)))), expected)
  expect_identical(levels(fitted(svm(flowers, species == "setosa"))), c("FALSE", "TRUE"))

  two <- iris[51:150, ]
  for (weights in list(NULL, "inverse", 100 / table(two$Species))) {
    model <- svm(Species ~ ., two, class.weights = weights, cost = 20, probability = TRUE)
    expect_identical(levels(fitted(model)), levels(species))
    expect_identical(colnames(predict(model, two, type = "probabilities")), c("versicolor", "virginica"))
    expect_gt(mean(fitted(model) == two$Species), 0.9)
  }
})

test_that("class weights still count with probabilities", {
  set.seed(1)
  y <- factor(rep(c("common", "rare"), c(970, 30)))
  x <- matrix(rnorm(2000), ncol = 2) + (y == "rare")
  model <- svm(x, y, class.weights = "balanced", probability = TRUE)
  predicted <- predict(model, x, probability = TRUE)
  expect_gt(mean(predicted[y == "rare"] == "rare"), 0.6)
  expect_near(unname(rowSums(attr(predicted, "probabilities"))), rep(1, 1000), 1e-9)
})

test_that("a test Gram matrix of the wrong shape is an error that gives both shapes", {
  gram <- tcrossprod(flowers)
  train <- seq(1, 150, by = 3)
  model <- svm(gram[train, train], species[train], kernel = "precomputed", tolerance = 1e-7)
  linear <- svm(flowers[train, ], species[train], kernel = "linear", scale = FALSE, tolerance = 1e-7)
  expect_near(values_of(model, gram[-train, train]), values_of(linear, flowers[-train, ]), 1e-3)
  expect_refusal(predict(model, gram[train, -train]), "50 x 50, but is 50 x 100")
  expect_refusal(predict(model, gram[-train, train[model$index]]), "100 x 50, but is 100 x")
  expect_refusal(svm(gram[, train], species, kernel = "precomputed"), "150 x 150, but is 150 x 50")

  chosen <- svm(gram, species, kernel = "precomputed", subset = train, tolerance = 1e-7)
  expect_identical(values_of(chosen, gram), values_of(model, gram[, train]))
})

test_that("Ctrl-C ends a long fit within half a second, and nothing leaks", {
  skip_if_not(dir.exists("/proc/self/task"), "threads and memory are read from /proc")
  rounds <- in_new_process({
    set.seed(1)
    x <- matrix(rnorm(6000 * 2), ncol = 2)
    y <- gl(2, 1, 6000)
    me <- Sys.getpid()
    interrupted_fit <- function(round) {
      sender <- parallel::mcparallel({
        Sys.sleep(0.5)
        sent <- Sys.time()
        tools::pskill(me, tools::SIGINT)
        sent
      })
      back <- tryCatch(svm(x, y, gamma = 10, cost = 1e8, threads = 2), interrupt = function(i) Sys.time())
      delay <- as.numeric(back - parallel::mccollect(sender)[[1]], units = "secs")
      # A thread that has ended stays in the list for a moment.
      Sys.sleep(0.1)
      threads <- vapply(Sys.glob("/proc/self/task/*/comm"), readLines, "")
      kb <- as.numeric(sub("kB", "", read.dcf("/proc/self/status")[1, "VmRSS"]))
      c(delay = delay, workers = sum(startsWith(threads, "mercer")), kb = kb)
    }
    list(figures = sapply(1:5, interrupted_fit), after = mean(fitted(svm(iris[1:4], iris[[5]])) == iris[[5]]))
  })
  # A busy machine can only add to a delay.
  expect_lt(min(rounds$figures["delay", ]), 0.5)
  expect_identical(max(rounds$figures["workers", ]), 0)
  # One fit's cache is some tens of megabytes.
  expect_lt(rounds$figures["kb", 5] - rounds$figures["kb", 2], 20e3)
  expect_gt(rounds$after, 0.9)
})
