# The text that a plot shows.
texts_in <- function(plotting) {
  file <- withr::local_tempfile()
  withr::with_pdf(file, plotting, compress = FALSE, useKerning = FALSE)
  lines <- grep(") Tj$", readLines(file, warn = FALSE), value = TRUE, useBytes = TRUE)
  sub("^[^(]*\\((.*)\\) Tj$", "\\1", lines)
}

test_that("a plot shows its axes, classes and support vectors", {
  table <- mixed_table()
  levels(table$Species)[1] <- "<a&b>"
  model <- svm(Species ~ ., table)
  texts <- texts_in(plot(model, table, Petal.Width ~ Petal.Length, slice = list(Sepal.Width = 3, soil = "clay"), main = "Iris"))
  expect_true(all(c("Petal.Width", "Petal.Length", "Iris", levels(table$Species)) %in% texts))
  expect_identical(sum(texts == "x"), model$tot.nSV)
  expect_identical(sum(texts == "o"), 150L - model$tot.nSV)

  expect_refusal(plot(model, table), "two of the model's variables")
  expect_refusal(plot(model, table, Petal.Width ~ soil), "numbers")
  expect_refusal(texts_in(plot(model, table, Petal.Width ~ Petal.Length, slice = list(sol = 1))), "`sol`")
})

test_that("a search plots as a line, a heat map or a surface", {
  set.seed(1)
  line <- tune.svm(flowers, species, cost = c(0.25, 4), folds = 3)
  expect_true(all(c("cost", "0.25", "1 - accuracy") %in% texts_in(plot(line))))
  map <- tune.svm(flowers, species, gamma = 2^c(-7, -1), cost = c(0.25, 4), folds = 3)
  expect_true(all(c("gamma", "cost", "-7", "0.25") %in% texts_in(plot(map, transform.x = log2))))
  expect_true("gamma" %in% texts_in(plot(map, type = "perspective", phi = 45)))
})

test_that("regressions, novelty detectors and matrices plot too", {
  x <- flowers[, 3:4]
  expect_true("eps-regression" %in% texts_in(plot(svm(x, flowers[, 1]), x)))
  expect_true(all(c("TRUE", "FALSE") %in% texts_in(plot(svm(x), x))))
  expect_true("setosa" %in% texts_in(plot(svm(unname(x), species), unname(x), fill = FALSE)))
})
