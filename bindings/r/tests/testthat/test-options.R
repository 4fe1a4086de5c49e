test_that("every machine fits through `type`", {
  machines <- svm_machines()
  expect_true(all(c("c-svc", "crammer-singer", "one-class") %in% rownames(machines)))
  for (machine in rownames(machines)) {
    task <- machines[machine, "task"]
    y <- switch(task, classification = species, regression = flowers[, 1])
    # The classes overlap, so the perceptron goes on making mistakes, and warns.
    converges <- machine != "perceptron"
    expect_warning(model <- svm(flowers[, -1], y, type = machine), if (converges) NA else "still erred")
    expect_identical(model$type, machines[machine, "type"])
    expect_identical(model$report$converged, converges)
    expect_identical(predict(model, flowers), fitted(model))
    expect_output(print(summary(model)), model$type)
    if (task == "classification") expect_gt(mean(fitted(model) == y), 0.85)
    if (task == "regression") expect_gt(cor(fitted(model), y), 0.9)
  }
})

test_that("crammer-singer predicts as kernlab's does", {
  ours <- svm(flowers, species, type = "crammer-singer", gamma = 0.5, cost = 2)
  theirs <- kernlab::ksvm(flowers, species, type = "spoc-svc", kpar = list(sigma = 0.5), C = 2)
  expect_identical(unname(fitted(ours)), kernlab::predict(theirs, flowers))
  expect_identical(colnames(ours$decision.values), levels(species))
})

test_that("every option has an argument that reaches the library", {
  options <- svm_options("C")
  expect_identical(options[c("C", "max-seconds"), "argument"], c("cost", "max.seconds"))
  settable <- options[!is.na(options$default) & !rownames(options) %in% c("kernel", "shrinking"), ]
  values <- lapply(settable$default, utils::type.convert, as.is = TRUE)
  arguments <- modifyList(setNames(values, settable$argument), list(calibration = "isotonic"))
  model <- do.call(svm, c(list(flowers, species, kernel = "polynomial"), arguments))
  expect_true(all(rownames(settable) %in% names(model$report$options)))

  model <- svm(flowers, species, multiclass = "one-vs-all", sigma = 2, threads = 1, scale = "range")
  expect_identical(model$kernel, "rbf(gamma=0.125)")
  expect_equal(unname(model$x.scale[["scaled:scale"]][2]), diff(range(flowers[, 2])) / 2)
  expect_identical(colnames(model$decision.values), levels(species))
})

test_that("no argument is silently ignored", {
  expect_refusal(svm(flowers, species, gama = 1), "unknown option `gama`.*gamma")
  expect_refusal(svm(flowers, species, colour = list(1)), "unknown option `colour`")
  expect_refusal(svm(flowers, species, type = "cramer-singer"), "crammer-singer")
  expect_refusal(svm(flowers, species, kernel = "lineal"), "linear")
  expect_refusal(svm(flowers, species, cost = 1, C = 2), "`cost` is given twice")
  expect_refusal(svm(flowers, multiclass = "one-vs-all"), "one-class has no option")
  expect_refusal(svm(flowers, species, groups = 1:150), "groups")
  expect_refusal(svm(flowers, species, data = iris), "formula")
  expect_refusal(predict(svm(flowers, species), flowers, se.fit = TRUE), "unknown argument `se.fit`")
  expect_warning(svm(flowers, species, kernel = "linear", gamma = 1), "`gamma` has no effect")
  expect_warning(svm(flowers, species, type = "nu-class", cost = 3), "`cost` has no effect")
  expect_warning(svm(flowers, species, type = "one"), "response has no effect")
  expect_warning(svm(Matrix::Matrix(flowers, sparse = TRUE), species, scale = TRUE), "sparse")
})

test_that("bad input is an error that names the cause", {
  expect_refusal(svm(flowers, species, cost = -1), "^cost is `-1`")
  expect_refusal(svm(flowers, species, cost = 1:2), "`cost` must be one")
  expect_refusal(svm(flowers, species, gamma = NA), "gamma")
  expect_refusal(svm(flowers, species, scale = c(TRUE, FALSE)), "2 values.*4 columns")
  expect_refusal(svm(flowers, species, class.weights = c(setsoa = 2)), "setsoa.*setosa")
  expect_refusal(svm(flowers, species, class.weights = 1:3), "named")
  expect_refusal(svm(flowers, species, weights = c(-1, rep(1, 149))), "weight")
  expect_refusal(svm(flowers, species, subset = 151), "subset")
  expect_refusal(svm(flowers, species[-1]), "150 rows, but `y` has 149")
  expect_refusal(svm(flowers[0, ], species[0]), "no rows")
  expect_refusal(svm(flowers[1:50, ], species[1:50]), "two classes")
  expect_refusal(svm(flowers, species, type = "eps"), "numbers")
  expect_refusal(svm(flowers, flowers[, 1], type = "C"), "whole numbers")
  expect_refusal(svm(replace(flowers, 9, Inf), species), "finite")
  expect_refusal(svm(as.matrix(iris), species), "numbers, not character")
  expect_refusal(svm(words, families), "objects")
  expect_refusal(svm(Species ~ 1, iris), "no predictors")
  expect_refusal(predict(svm(flowers, species), flowers, type = "probabilities"), "calibration")
  expect_refusal(predict(svm(Species ~ ., iris), transform(iris, Petal.Width = "a")), "`Petal.Width` must hold numbers")
  expect_refusal(coef(svm(flowers, species)), "linear")
})

test_that("new data never borrows a variable from the formula's environment", {
  width <- iris$Petal.Width
  for (formula in c(species ~ width, species ~ log(width))) {
    model <- svm(formula)
    expect_refusal(predict(model, iris), "no column `width`")
    expect_identical(predict(model, width[1:3]), fitted(model)[1:3])
  }
})

test_that("a formula and its data may come in any of the usual ways", {
  expected <- svm(Species ~ ., iris)
  wrapper <- function(...) svm(...)
  others <- list(
    svm(formula = Species ~ ., data = iris), svm(data = iris, Species ~ .), svm(iris, formula = Species ~ .),
    svm(Species ~ ., as.list(iris)), wrapper(Species ~ ., iris, weights = rep(1, 150)), svm(species ~ flowers),
    update(update(expected, cost = 5), cost = 1)
  )
  for (model in others) expect_equal(model$decision.values, expected$decision.values)
})

test_that("a weight counts as copies of its row", {
  table <- transform(mixed_table(), copies = rep_len(0:3, 150))
  repeated <- table[rep(1:150, table$copies), ]
  for (formula in c(Species ~ . - copies, Sepal.Length ~ . - copies)) {
    weighted <- svm(formula, table, weights = copies, subset = -1, tolerance = 1e-7)
    expect_near(values_of(weighted, table), values_of(svm(formula, repeated, tolerance = 1e-7), table))
  }
})

test_that("a fit that stops early warns, and reports progress", {
  expect_warning(model <- svm(flowers, species, max.iterations = 1), "max\\.iterations", class = "mercer_warning")
  expect_false(model$report$converged)

  set.seed(1)
  endless <- function(...) svm(matrix(rnorm(6000), 3000), gl(2, 1, 3000), gamma = 10, cost = 1e8, ...)
  report <- callCC(function(leave) endless(progress = leave))
  expect_named(report, c("fraction", "kkt_violation", "iterations", "seconds"))
  expect_error(endless(progress = function(report) stop("enough")), "enough")
})

test_that("the reports describe a known optimum", {
  model <- svm(c(NA, -1, 0, 2, 3), c("a", "a", "a", "b", "b"), kernel = "linear", scale = FALSE, tolerance = 1e-9)
  expect_equal(problem_report(model)["a/b", c("margin", "dual_objective")], data.frame(margin = 1, dual_objective = 0.5, row.names = "a/b"))
  rows <- row_reports(model)
  expect_identical(rows$row, 2:5)
  expect_equal(rows$alpha, c(0, 0.5, 0.5, 0))
  expect_identical(as.character(rows$status[1:2]), c("not-support", "unbounded"))
  expect_equal(coef(model), c("(Intercept)" = 1, V1 = -1))
  expect_equal(predict(model, 3, type = "scores"), matrix(2, dimnames = list("1", "b")))
})

test_that("the package and the library have one version", {
  expect_identical(.Call(C_library_version), format(packageVersion("mercer")))
})

test_that("messages name svm()'s arguments, and leave the user's own names alone", {
  expect_refusal(svm(flowers, species, cachesize = -1), "^cachesize is")
  expect_refusal(svm(flowers, species, my.wish = 1), "`my.wish`: choose from kernel, cost, .*class.weights.*max.seconds")
  expect_refusal(svm(flowers, flowers[, 1], vote.ties = "first"), "no option `vote.ties`")
  expect_warning(cross_validate(flowers, species, max.iterations = 1), "at max\\.iterations.*lower cost")
  expect_refusal(svm(flowers, gl(3, 50, labels = c("A", "B", "C")), class.weights = c(c = 2)), "^class.weights .*`C`")
  expect_refusal(read_svm("max-seconds.model"), "max-seconds\\.model")
})
