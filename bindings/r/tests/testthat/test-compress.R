test_that("a compressed model keeps its formula, and its fields describe it", {
  table <- mixed_table()
  model <- svm(Species ~ ., table, probability = TRUE)
  table$Sepal.Width[3] <- NA
  small <- compress_svm(model, table, support.vectors = 30)
  expect_identical(c(small$tot.nSV, nrow(small$SV), nrow(small$coefs), sum(small$nSV)), rep(30L, 4))
  expect_identical(small$SV, model$SV[match(small$index, model$index), ])
  expect_identical(small$report[c("approximate", "converged", "compared_rows")], list(approximate = TRUE, converged = FALSE, compared_rows = 149))
  expect_equal(small$report$changed_label_share, mean(predict(small, table) != predict(model, table), na.rm = TRUE))
  expect_near(predict(small, table[-3, ], type = "probabilities"), predict(model, table[-3, ], type = "probabilities"), 0.3)
  expect_identical(values_of(unserialize(serialize(small, NULL)), table), values_of(small, table))
  printed <- paste(capture.output(summary(small)), collapse = " ")
  expect_true(grepl("approximation", printed) && !grepl("converged", printed))

  expect_refusal(fitted(small), "not kept")
  expect_refusal(compress_svm(model), "only a linear kernel")
  expect_refusal(compress_svm(model, support.vectors = 5), "newdata")
  expect_refusal(compress_svm(model, table, -1), "support.vectors")
  expect_warning(compress_svm(model, table[4:9, ], 30), "only 6 rows")
})

test_that("a regression's errors are in its own units", {
  model <- svm(mpg ~ wt + hp, mtcars)
  small <- compress_svm(model, mtcars, 5)
  expect_equal(small$report$score_max_error, max(abs(predict(small, mtcars) - predict(model, mtcars))))
})

test_that("a kernel over objects keeps the objects that are left", {
  model <- svm(words, families, kernel = shared_letters)
  small <- compress_svm(model, rep(words, 2), 3)
  gc()
  expect_equal(small$report$score_max_error, max(abs(values_of(small, words) - values_of(model, words))))
})

test_that("a linear model keeps its weights, in a file too", {
  model <- svm(flowers, as.integer(species), type = "C-classification", kernel = "linear", multiclass = "one-vs-all")
  small <- compress_svm(model)
  expect_true(small$report$weights_only && small$tot.nSV == 0 && nrow(small$SV) == 0)
  expect_equal(coef(small), coef(model))
  expect_refusal(write.svm(small, tempfile()), "only its weights")
  for (format in c("mercer", "liblinear")) {
    write_svm(small, file <- tempfile(), format)
    expect_near(values_of(read_svm(file), flowers), values_of(model, flowers), 1e-12)
  }
})
