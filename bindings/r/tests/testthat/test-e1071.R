# Each of e1071's models is the reference for ours.

expect_twins <- function(call, newdata, frame = parent.frame()) {
  call <- substitute(call)
  call$tolerance <- 1e-7
  ours <- eval(call, frame)
  call[[1]] <- quote(e1071::svm)
  theirs <- eval(call, frame)
  predictions <- lapply(list(ours, theirs), predict, newdata, decision.values = TRUE)
  expect_equal(predictions[[1]], predictions[[2]], tolerance = 1e-4)
  expect_equal(fitted(ours), fitted(theirs), tolerance = 1e-4)
  expect_equal(ours$rho, theirs$rho, tolerance = 1e-3)
  invisible(list(ours = ours, theirs = theirs))
}

# Runs e1071's own `code`, with each svm() and predict() going to both packages, and counts the models.
run_through_both <- function(code) {
  # Both stop within a tolerance of 0.001, so a row at the boundary may fall on either side.
  expect_alike <- function(ours, theirs, values) {
    if (is.numeric(theirs)) return(expect_near(c(ours), c(theirs), 0.01 * max(sd(theirs), 1)))
    expect_identical(levels(ours), levels(theirs))
    is_clear <- apply(abs(values), 1, min) > 0.01
    expect_identical(c(ours)[is_clear], c(theirs)[is_clear])
  }
  models <- 0
  scope <- new.env()
  scope$svm <- function(...) {
    call <- sys.call()
    call[[1]] <- quote(e1071::svm)
    theirs <- eval(call, scope)
    call[[1]] <- quote(mercer::svm)
    ours <- eval(call, scope)
    expect_identical(dimnames(ours$decision.values), dimnames(theirs$decision.values))
    expect_near(ours$decision.values, theirs$decision.values, 0.02)
    if (!ours$compprob) expect_alike(fitted(ours), fitted(theirs), theirs$decision.values)
    models <<- models + 1
    structure(ours, twin = theirs)
  }
  scope$predict <- function(model, ...) {
    ours <- stats::predict(model, ...)
    theirs <- stats::predict(attr(model, "twin"), ...)
    expect_setequal(c("", names(attributes(ours))), c("", names(attributes(theirs))))
    if (model$compprob) {
      # The folds differ, and our labels are always the most probable class.
      expect_gt(mean(ours == theirs), 0.97)
    } else {
      values <- stats::predict(attr(model, "twin"), ..1, decision.values = TRUE)
      expect_alike(ours, theirs, attr(values, "decision.values"))
    }
    ours
  }
  scope$attach <- function(data) list2env(data, scope)
  scope$data <- function(...) utils::data(..., envir = scope)
  scope$classAgreement <- e1071::classAgreement
  withr::local_pdf(NULL)
  set.seed(1)
  capture.output(for (expression in code) eval(expression, scope))
  models
}

test_that("the examples on e1071's help pages predict alike", {
  pages <- tools::Rd_db("e1071")
  examples <- function(page) parse(text = capture.output(tools::Rd2ex(pages[[page]])))
  expect_gte(run_through_both(examples("svm.Rd")), 9)
  expect_gte(run_through_both(examples("predict.svm.Rd")), 6)
  expect_gte(run_through_both(examples("plot.svm.Rd")), 2)
})

test_that("the calls in e1071's vignette predict alike", {
  without_forests <- function(code) {
    code <- lapply(code, function(line) {
      if (line[[1]] == "for") line[[4]] <- as.call(c(as.name("{"), without_forests(as.list(line[[4]])[-1])))
      line
    })
    Filter(function(line) !any(grepl("^(library|randomForest|xtable|rf\\..*|x|tab)$", all.names(line))), code)
  }
  vignette <- parse(system.file("doc", "svmdoc.R", package = "e1071", mustWork = TRUE))
  expect_gte(run_through_both(without_forests(vignette)), 22)
})

test_that("20 shuffled classes agree, column by column", {
  set.seed(20)
  set <- blobs(700, 20)
  models <- expect_twins(svm(set$x[1:500, ], set$y[1:500], cost = 2), set$x[501:700, ])
  ours <- values_of(models$ours, set$x)
  theirs <- attr(predict(models$theirs, set$x, decision.values = TRUE), "decision.values")
  expect_identical(ncol(ours), 190L)
  expect_identical(colnames(ours), colnames(theirs))
  expect_lt(max(apply(abs(ours - theirs), 2, max)), 1e-4)

  # Far from the data only the offsets vote, and some of these votes are tied.
  anywhere <- matrix(rnorm(8000, sd = 3), ncol = 4)
  expect_gt(mean(predict(models$ours, anywhere) == predict(models$theirs, anywhere)), 0.998)
})

test_that("the fields that scripts read are e1071's", {
  table <- mixed_table()
  table <- table[!duplicated(table[1:4]), ]
  classifiers <- expect_twins(svm(Species ~ ., table, cost = 3), table)
  regressions <- expect_twins(svm(Sepal.Length ~ ., table, cost = 3), table)
  for (models in list(classifiers, regressions)) {
    for (field in c("index", "tot.nSV", "scaled", "x.scale", "y.scale", "cost", "gamma", "SV", "coefs")) {
      expect_equal(models$ours[[field]], models$theirs[[field]], tolerance = 1e-4, info = field)
    }
  }
  expect_identical(classifiers$ours[c("levels", "labels", "nSV")], classifiers$theirs[c("levels", "labels", "nSV")])
  expect_equal(residuals(regressions$ours), residuals(regressions$theirs), tolerance = 1e-4)
})

test_that("each type, kernel and argument means what it does in e1071", {
  table <- mixed_table()
  expect_twins(svm(flowers, species, type = "nu-class", nu = 0.3), flowers)
  expect_twins(svm(Sepal.Length ~ ., table, type = "nu-regression", nu = 0.3, cost = 2), table)
  expect_twins(svm(Sepal.Length ~ ., table, epsilon = 0.3, scale = FALSE), table)
  expect_twins(svm(flowers, species, kernel = "poly", degree = 2, coef0 = 1), flowers)
  expect_twins(svm(flowers, species, kernel = "sigmoid", gamma = 0.02), flowers)
  expect_twins(svm(flowers, species, kernel = "l", shrinking = FALSE, cachesize = 1), flowers)
  expect_twins(svm(flowers, species, scale = c(TRUE, FALSE, TRUE, FALSE)), flowers)
  expect_twins(svm(flowers, species, class.weights = c(virginica = 5)), flowers)
  expect_twins(svm(flowers[-(1:30), ], species[-(1:30)], class.weights = "inverse", cost = 50), flowers)
  expect_twins(svm(flowers, 5L - as.integer(species), type = "C"), flowers)
  expect_twins(svm(Species ~ ., table, subset = Sepal.Width > 2.5), table)
  expect_twins(svm(Species ~ . - site - Petal.Width, table), table)
  expect_twins(svm(Species ~ potted + log(Petal.Width) * soil + poly(Sepal.Width, 2), table), table[1:9, ])
})

test_that("sparse matrices go unscaled, as in e1071", {
  loadNamespace("SparseM")
  sparse <- Matrix::Matrix(unname(flowers * (flowers > 2)), sparse = TRUE)
  models <- expect_twins(svm(sparse, species), sparse)
  dense <- as.matrix(sparse)
  for (form in list(SparseM::as.matrix.csr(dense), slam::as.simple_triplet_matrix(dense), as(sparse, "RsparseMatrix"))) {
    expect_near(values_of(svm(form, species, tolerance = 1e-7), form), values_of(models$ours, sparse))
  }
})

test_that("coef() is e1071's, and also comes in the data's own units", {
  two <- droplevels(iris[150:51, ])
  for (formula in c(Species ~ ., Sepal.Length ~ Petal.Length + Petal.Width)) {
    models <- expect_twins(svm(formula, two, kernel = "linear"), two)
    expect_equal(coef(models$ours), coef(models$theirs), tolerance = 1e-3)
  }
  own <- coef(models$ours, scaled = FALSE)
  expect_near(c(cbind(1, as.matrix(two[3:4])) %*% own), unname(fitted(models$ours)))
})

test_that("e1071::tune() searches over our svm()", {
  search <- function(method, ...) {
    set.seed(3)
    e1071::tune(method, ..., ranges = list(cost = c(0.1, 10), kernel = c("linear", "radial")), tolerance = 1e-6)
  }
  for (given in list(list(Species ~ ., data = iris), list(flowers[, -1], flowers[, 1]))) {
    ours <- do.call(search, c(svm, given))
    expect_s3_class(ours$best.model, "mercer_svm")
    expect_equal(ours$performances, do.call(search, c(e1071::svm, given))$performances, tolerance = 1e-3)
  }
})

test_that("probabilities of a plain model are a warning, as in e1071", {
  model <- svm(Species ~ ., iris)
  expect_warning(found <- predict(model, iris, probability = TRUE), "probability = TRUE")
  expect_identical(found, fitted(model))
})
