# ksvm() beside kernlab's.

# Both packages' models from one call and one seed.
both <- function(...) {
  set.seed(1)
  expect_silent(ours <- ksvm(...))
  set.seed(1)
  utils::capture.output(theirs <- do.call(kernlab::ksvm, list(...)))
  list(ours = ours, theirs = theirs)
}

expect_same_slots <- function(models, names, tolerance = 1e-3) {
  for (name in names) {
    slots <- lapply(models, methods::slot, name)
    expect_equal(slots$ours, slots$theirs, tolerance = tolerance, ignore_attr = TRUE, info = name)
  }
}

expect_same_outputs <- function(models, newdata, type = "response", tolerance = 1e-3) {
  outputs <- lapply(models, kernlab::predict, newdata, type = type)
  expect_equal(outputs$ours, outputs$theirs, tolerance = tolerance, ignore_attr = "dimnames", info = type)
}

solution <- c("type", "param", "scaling", "alpha", "coef", "alphaindex", "b", "SVindex", "nSV", "xmatrix", "ymatrix", "lev", "nclass", "prior")
results <- c("fitted", "error", "cross", "prob.model")
set.seed(1)
data <- blobs(80, 4)

test_that("one-vs-one has kernlab's automatic width, solution, folds and predictions", {
  for (type in c("C-svc", "nu-svc")) {
    models <- both(data$x, data$y, type = type, tol = 1e-7, cross = 4)
    expect_equal(kernlab::kpar(kernlab::kernelf(models$ours)), kernlab::kpar(kernlab::kernelf(models$theirs)))
    expect_same_slots(models, c(solution, results, "obj"))
    for (output in c("response", "votes", "decision")) expect_same_outputs(models, data$x + 0.3, output)
  }
  weighted <- both(data$x, data$y, C = 3, class.weights = c(c1 = 1, c2 = 4, c3 = 0.5, c4 = 2), tol = 1e-7)
  expect_same_slots(weighted, solution)
  numbered <- both(data$x, 7 - 2 * as.integer(data$y), FALSE, "C-s", tol = 1e-7)
  expect_same_slots(numbered, c(solution, "fitted"))
})

test_that("regression and novelty detection have kernlab's solutions, in its units", {
  y <- 100 + 20 * data$x[, 1] * data$x[, 2]
  for (type in c("eps-svr", "nu-svr")) {
    for (scaled in list(TRUE, FALSE, c(TRUE, FALSE, TRUE, FALSE))) {
      models <- both(data$x, y, scaled = scaled, type = type, C = 30, tol = 1e-7, cross = 3)
      expect_same_slots(models, c(setdiff(solution, "param"), results, "obj"))
      expect_same_outputs(models, data$x + 0.3)
    }
  }
  models <- both(data$x, nu = 0.3, tol = 1e-7, cross = 3)
  expect_same_slots(models, c(solution, "obj", "cross"))
  for (output in c("response", "decision")) expect_same_outputs(models, data$x + 0.3, output)
})

test_that("the all-in-one machines have kernlab's functions", {
  models <- both(data$x, data$y, type = "spoc-svc", tol = 1e-7)
  expect_same_slots(models, c("alpha", "b", "SVindex", "xmatrix", "fitted", "error"))
  expect_same_outputs(models, data$x + 0.3, "votes")

  # kernlab's own solver for this type reads memory that it has not written, so the margins are the check.
  model <- ksvm(data$x, data$y, type = "kbb-svc", C = 2, tol = 1e-7)
  scores <- t(kernlab::predict(model, data$x, type = "votes"))
  margins <- t(vapply(1:80, function(row) scores[row, data$y[row]] - scores[row, -as.integer(data$y[row])], numeric(3)))
  is_free <- model@alpha > 1e-6 & model@alpha < 2 - 1e-6
  expect_near(margins[is_free], rep(2, sum(is_free)))
  expect_true(all(margins[model@alpha == 0] > 2 - 1e-4) && all(margins[model@alpha > 2 - 1e-6] < 2 + 1e-4))
  expect_identical(kernlab::predict(model, data$x), model@fitted)
})

test_that("every kernel gives kernlab's model", {
  custom <- structure(function(x, z) (sum(x * z) + 1) * exp(-0.1 * sum((x - z)^2)), class = "kernel")
  two <- list(x = data$x[1:30, ], y = factor(data$y[1:30] %in% c("c1", "c2")))
  for (kernel in list("laplacedot", "polydot", "vanilladot", "anovadot", "besseldot", kernlab::polydot(3, 0.2, 2), custom)) {
    expect_same_outputs(both(two$x, two$y, kernel = kernel, tol = 1e-7), data$x, "decision")
  }
  expect_identical(ksvm(two$x, two$y, kernel = kernlab::laplacedot, kpar = list(sigma = 2))@kernelf@kpar, list(sigma = 2))
})

test_that("a formula has kernlab's columns and scaling, and its rows are counted as there", {
  table <- mixed_table()
  table$Sepal.Width[c(2, 5)] <- NA
  for (formula in c(Species ~ ., Sepal.Length ~ log(Sepal.Width) + soil * site, ~ Sepal.Width + soil)) {
    models <- both(formula, table, tol = 1e-7)
    expect_same_slots(models, c("scaling", "n.action", "b"))
    expect_same_outputs(models, na.omit(table), "decision")
    if (length(formula) == 3) expect_same_slots(models, "fitted")
  }
  some <- ksvm(Species ~ ., iris, subset = Sepal.Length > 5.5, kpar = list(sigma = 1))
  expect_identical(some@SVindex, ksvm(Species ~ ., iris[iris$Sepal.Length > 5.5, ], kpar = list(sigma = 1))@SVindex)
  expect_warning(constant <- ksvm(cbind(flowers, one = 1), species), "is constant: `one`")
  expect_null(constant@scaling)
})

test_that("a kernel matrix is precomputed values, and new rows have a column for each support vector", {
  gram <- kernlab::kernelMatrix(kernlab::rbfdot(0.2), data$x)
  for (y in list(data$y, data$x[, 1], NULL)) {
    # On a kernel matrix, kernlab's shrinking stops short of the optimum.
    models <- both(gram, y, tol = 1e-7, shrinking = FALSE)
    expect_same_slots(models, c("coef", "b", "SVindex"))
    expect_same_outputs(models, kernlab::as.kernelMatrix(gram[1:9, models$ours@SVindex]), "decision")
  }
  expect_identical(ksvm(gram@.Data, data$y, kernel = "matrix")@coef, ksvm(gram, data$y)@coef)
  by_rows <- ksvm(data$x, data$y, FALSE, "kbb-svc", kpar = list(sigma = 0.2), tol = 1e-7)
  expect_near(ksvm(gram, data$y, "kbb-svc", tol = 1e-7)@alpha, by_rows@alpha, 1e-3)
})

test_that("the attribute is the same model, for svm()'s methods and files", {
  model <- ksvm(Species ~ ., iris)
  expect_equal(predict(attr(model, "mercer"), iris), kernlab::predict(model, iris), ignore_attr = "names")
  file <- withr::local_tempfile()
  write_svm(attr(model, "mercer"), file)
  expect_near(-values_of(read_svm(file), iris), kernlab::predict(model, iris, type = "decision"), 1e-3)
})

test_that("kernlab's predict() gives the library's probabilities", {
  two <- droplevels(iris[150:51, ])
  model <- ksvm(Species ~ ., two, prob.model = TRUE)
  expected <- predict(attr(model, "mercer"), two, type = "probabilities")
  expect_near(kernlab::predict(model, two, type = "probabilities"), expected, 1e-3)

  models <- both(Species ~ ., iris, prob.model = TRUE)
  expect_same_slots(models, c("fitted", "error"))
  expect_same_outputs(models, iris, "probabilities", tolerance = 0.1)

  set.seed(1)
  noisy <- ksvm(1:200, 1:200 + 5 * rexp(200) * c(-1, 1), kernel = "vanilladot", prob.model = TRUE)
  expect_equal(noisy@prob.model[[1]], 5, tolerance = 0.2)
})

test_that("a level without rows does not shift the labels", {
  model <- ksvm(Species ~ ., iris[51:150, ])
  expect_gt(mean(kernlab::predict(model, iris[51:150, ]) == species[51:150]), 0.9)
  expect_lt(kernlab::error(model), 0.1)
})

test_that("the calls that the library does not serve go on to kernlab", {
  passed_on <- function(call, reason) {
    expect_message(model <- call, paste0("kernlab's ksvm\\(\\) takes this call.*", reason))
    expect_null(attr(model, "mercer"))
    model
  }
  set.seed(1)
  model <- passed_on(ksvm(Species ~ ., iris, type = "C-bsvc", C = 10), "C-bsvc")
  set.seed(1)
  expect_identical(model@coef, kernlab::ksvm(Species ~ ., iris, type = "C-bsvc", C = 10)@coef)
  passed_on(ksvm(flowers[, -1], flowers[, 1], type = "eps-bsvr"), "eps-bsvr")
  passed_on(ksvm(c(1, 1, 2, 2), factor(c(1, 2, 1, 2)), type = "nu-svc", kpar = list(sigma = 1), fit = FALSE), "no margin")
  suppressWarnings(passed_on(ksvm(diag(30), gl(2, 15), prob.model = TRUE), "chance"))
  passed_on(ksvm(kernlab::as.kernelMatrix(tcrossprod(flowers) + upper.tri(diag(150))), species), "not symmetric")
})

test_that("what kernlab ignores gives a warning, and bad input an error", {
  expect_warning(ksvm(flowers, species, sigma = 2), "`sigma` has no effect")
  expect_warning(ksvm(flowers, species, type = "nu-svc", C = 2), "`C` has no effect on nu-svc")
  expect_warning(ksvm(flowers, species, type = "spoc-svc", prob.model = TRUE), "`prob.model` has no effect")
  expect_warning(ksvm(flowers, species, kernel = kernlab::rbfdot(), kpar = list(sigma = 2)), "`kpar` has no effect")
  expect_refusal(ksvm(flowers, species, type = "c-svc"), "`type` must be one of `C-svc`")
  expect_refusal(ksvm(flowers, species, kernel = "radial"), "`kernel` must be one of `rbfdot`")
  expect_refusal(ksvm(flowers, species, kpar = list(gamma = 1)), "gamma")
  expect_refusal(ksvm(flowers, species, C = -1), "^C .*-1")
  expect_refusal(ksvm(flowers, species[-1]), "150 rows")
  expect_refusal(ksvm(flowers, species, cross = 151), "150 rows")
  expect_refusal(ksvm(flowers, species, kernel = "stringdot"), "list of strings")
  expect_warning(expect_refusal(ksvm(flowers, flowers[, 1], epsilon = 9), "no support vectors"), "tube")
  expect_refusal(ksvm(iris, species), "needs a formula")
})

test_that("a model works whichever package is attached, in whichever order, and with neither", {
  model <- ksvm(Petal.Width ~ ., iris)
  expect_setequal(intersect(getNamespaceExports("mercer"), getNamespaceExports("kernlab")), c("kpca", "ksvm"))
  found <- in_new_process(variables = list(model = model), {
    alone <- list(predict(model, iris), fitted(model), coef(model))
    suppressPackageStartupMessages(library(kernlab))
    theirs <- attr(ksvm(Species ~ ., iris), "mercer")
    unloadNamespace("mercer")
    list(alone, list(predict(model, iris), fitted(model), alpha(model)), theirs)
  })
  expected <- list(kernlab::predict(model, iris), model@fitted, model@alpha)
  expect_identical(found, list(expected, expected, NULL))
  expect_near(predict(attr(model, "mercer"), iris), c(expected[[1]]), 1e-3)
  expect_output(print(model), "Number of Support Vectors")
})
