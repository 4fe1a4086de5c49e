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
    for (field in c("index", "tot.nSV", "scaled", "x.scale", "y.scale", "cost", "gamma", "sparse", "SV", "coefs")) {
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
  expect_true(models$ours$sparse)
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

test_that("where the model is not e1071's, it is what the guide says", {
  same_values <- function(ours, theirs) expect_near(unname(ours$decision.values), unname(theirs$decision.values), 1e-3)
  two <- droplevels(iris[51:150, ])
  weights <- c(versicolor = 1, virginica = 2)
  nu_svm <- function(svm, ...) svm(Species ~ ., type = "nu-classification", scale = FALSE, tolerance = 1e-7, ...)
  copied <- nu_svm(e1071::svm, data = two[c(1:100, 51:100), ])
  expect_near(nu_svm(svm, data = two, class.weights = weights)$decision.values, copied$decision.values[1:100, , drop = FALSE], 1e-3)

  expect_refusal(svm(two[1:2], two$Species, type = "nu-classification", nu = 0.3, kernel = "linear"), "no margin.*raise nu")

  columns <- model.matrix(~ 0 + wool * tension, warpbreaks)
  same_values(svm(breaks ~ wool * tension, warpbreaks, tolerance = 1e-7), e1071::svm(columns, warpbreaks$breaks, FALSE, tolerance = 1e-7))

  dense <- Matrix::Matrix(flowers, sparse = FALSE)
  same_values(svm(dense, species, tolerance = 1e-7), e1071::svm(flowers, species, tolerance = 1e-7))
})

test_that("the terms of a formula serve model.frame(), model.matrix() and update()", {
  table <- transform(mixed_table(), site = factor(site))
  names(table)[1] <- "sepal length"
  table$Petal.Width[3] <- NA
  for (formula in c(Species ~ ., log(Petal.Length) ~ poly(Sepal.Width, 2) + soil:potted + Petal.Width)) {
    ours <- svm(formula, table, subset = -1)
    theirs <- e1071::svm(formula, table, subset = -1)
    expect_identical(labels(terms(ours)), labels(terms(theirs)))
    rows_of <- function(model) model.matrix(delete.response(terms(model)), table[4:9, ])
    expect_equal(rows_of(ours), rows_of(theirs))
    frame <- model.frame(ours)
    expect_identical(rownames(frame), rownames(table)[-c(1, 3)])
    expect_equal(frame, model.frame(theirs)[names(frame)], ignore_attr = TRUE)
  }
  expect_identical(deparse(formula(svm(~ . - Species, iris[-(1:2)]))), "~Petal.Length + Petal.Width")
  fewer <- update(svm(Species ~ ., table), . ~ . - soil)
  expect_identical(fewer$decision.values, svm(Species ~ . - soil, table)$decision.values)
  expect_identical(nrow(model.frame(fewer, data = table[4:9, ])), 6L)
  expect_refusal(terms(svm(flowers, species)), "not fitted to a formula")
})

test_that("write.svm() writes what e1071's does, and passes e1071's models on", {
  files_of <- function(write, model) {
    withr::local_dir(withr::local_tempdir())
    write(model)
    words <- lapply(stats::setNames(nm = dir()), function(file) scan(file, "", quiet = TRUE))
    list(model = read_svm("Rdata.svm"), words = words)
  }
  y <- factor(species, rev(levels(species)))
  x <- unname(flowers[!duplicated(flowers), ])
  y <- y[!duplicated(flowers)]
  loadNamespace("SparseM")
  for (arguments in list(
    list(x, y), list(x, y, kernel = "polynomial", degree = 2, coef0 = 1, scale = c(TRUE, FALSE, TRUE, TRUE)),
    list(x[, -1], x[, 1]), list(x[, -1], x[, 1], type = "nu-regression", kernel = "linear", scale = FALSE), list(x, nu = 0.2),
    list(Matrix::Matrix(x * (x > 2), sparse = TRUE), y, type = "nu-classification")
  )) {
    peer <- do.call(e1071::svm, c(arguments, tolerance = 1e-7))
    theirs <- files_of(e1071::write.svm, peer)
    ours <- files_of(write.svm, do.call(svm, c(arguments, tolerance = 1e-7)))
    expect_equal(lapply(ours$words[-2], as.double), lapply(theirs$words[-2], as.double))
    new <- scale(x)[, seq_len(ncol(peer$SV))]
    expect_near(values_of(ours$model, new), values_of(theirs$model, new), 2e-3)
    expect_identical(ours$model$levels, theirs$model$levels)
    expect_identical(files_of(write.svm, peer)$words, theirs$words)
  }
  expect_warning(files_of(write.svm, svm(x, y, probability = TRUE)), "not its probabilities")
  expect_refusal(files_of(write.svm, svm(x, y, type = "crammer-singer")), "the machine crammer-singer")
  expect_refusal(files_of(write.svm, svm(x, y, multiclass = "one-vs-all")), "one-vs-all")
  expect_refusal(files_of(write.svm, svm(x, y, kernel = "rbf + linear")), "the kernel")
})

test_that("best.svm() gives the best model, and passes what it refuses to an attached e1071", {
  best <- withr::with_seed(1, best.svm(Species ~ ., data = iris, cost = c(0.01, 1)))
  expect_s3_class(best, "mercer_svm")
  expect_identical(best$cost, 1)
  expect_identical(update(best, cost = 3)$cost, 3)

  split_once <- function() best.svm(flowers, y = species, cost = 1:2, tunecontrol = tune.control(sampling = "fix"))
  expect_refusal(split_once(), "`sampling`")
  withr::local_package("e1071", pos = length(search()), warn.conflicts = FALSE)
  expect_message(theirs <- split_once(), "e1071's best.svm.*`sampling`")
  expect_s3_class(theirs, "svm")
  expect_false("tune" %in% getNamespaceExports("mercer"))
})
