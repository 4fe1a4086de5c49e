models <- list(
  table = svm(Species ~ ., mixed_table(), probability = TRUE),
  regression = svm(Sepal.Length ~ log(Petal.Width) + soil, mixed_table()),
  callback = svm(Species ~ ., mixed_table(), kernel = local(function(x, z) sum(x * z), baseenv()))
)
expected <- lapply(models, predict, mixed_table(), decision.values = TRUE)

test_that("a model survives saveRDS() and readRDS() in a new process", {
  found <- in_new_process(lapply(models, predict, new, decision.values = TRUE), list(models = models, new = mixed_table()))
  expect_identical(found, expected)
  model <- svm(words, families, kernel = shared_letters)
  expect_identical(in_new_process(predict(model, words), list(model = model, words = words)), fitted(model))
})

test_that("a model goes to and comes from workers", {
  workers <- parallel::makePSOCKcluster(1)
  on.exit(parallel::stopCluster(workers))
  parallel::clusterEvalQ(workers, library(mercer))
  expect_identical(parallel::parLapply(workers, models, predict, mixed_table(), decision.values = TRUE), expected)

  set.seed(1)
  set <- blobs(2000, 3)
  train <- function(cost) svm(set$x, set$y, cost = cost, threads = 2)
  here <- train(2)
  forked <- parallel::mclapply(1:2, train, mc.cores = 2)[[2]]
  expect_identical(values_of(forked, set$x), values_of(here, set$x))
})

test_that("the handle is rebuilt once, and damaged bytes are refused", {
  copy <- unserialize(serialize(models$table, NULL))
  damaged <- copy
  damaged$engine$bytes[100] <- !damaged$engine$bytes[100]
  expect_refusal(predict(damaged, mixed_table()), "damaged|checksum")
  expect_identical(predict(copy, mixed_table()), fitted(models$table))
  expect_true(.Call(C_handle_is_live, copy$engine$handle))
})

test_that("Mercer's file holds the whole model, with its scaling", {
  file <- withr::local_tempfile()
  reload <- function(model, ...) {
    write_svm(model, file)
    read_svm(file, ...)
  }
  originals <- list(
    svm(flowers[150:1, ], species[150:1], probability = TRUE), svm(flowers, flowers[, 1] * 100),
    svm(flowers, species, type = "weston-watkins"), svm(flowers)
  )
  for (model in originals) {
    loaded <- reload(model)
    expect_identical(predict(loaded, flowers, type = "scores"), predict(model, flowers, type = "scores"))
    expect_identical(as.character(predict(loaded, flowers)), as.character(predict(model, flowers)))
    expect_equal(loaded$SV, unname(model$SV))
  }

  model <- svm(words, families, kernel = shared_letters)
  expect_identical(predict(reload(model, shared_letters, words), words), fitted(model))
  expect_refusal(reload(model), "needs its functions")
  expect_refusal(reload(model, shared_letters), "the 10 objects")
  model <- svm(flowers, species, kernel = kernel_outer(sum) + "rbf")
  expect_identical(predict(reload(model, kernel_outer(sum) + "rbf"), flowers), fitted(model))
  expect_refusal(reload(model, kernel_outer(sum)), "the model's kernel is")
  model <- svm(tcrossprod(flowers), species, kernel = "precomputed")
  expect_identical(predict(reload(model), tcrossprod(flowers)), fitted(model))

  wide <- Matrix::sparseMatrix(1:20, c(1:19, 1e6), x = 1:20 / 10)
  model <- svm(wide, gl(2, 10))
  expect_identical(as(reload(model)$SV, "CsparseMatrix"), model$SV)

  writeLines("not a model", file)
  expect_refusal(read_svm(file), "not a")
  expect_refusal(write_svm(model, file.path(file, "inside")), "inside")
})

test_that("LIBSVM's files go both ways", {
  file <- withr::local_tempfile()
  numbers <- factor(c(7, -1, 3)[species])
  expected <- e1071::svm(flowers, numbers, scale = FALSE, tolerance = 1e-7)
  e1071::write.svm(expected, file, withr::local_tempfile(), withr::local_tempfile())
  # e1071 writes each class as the position of its level.
  expect_identical(as.character(predict(read_svm(file), flowers)), as.character(as.integer(fitted(expected))))

  write_svm(svm(flowers, numbers, scale = FALSE, tolerance = 1e-7), file, "libsvm")
  expect_true("label 7 -1 3" %in% readLines(file))
  expect_identical(as.character(predict(read_svm(file), flowers)), as.character(fitted(expected)))
  expect_refusal(write_svm(svm(flowers, numbers), file, "libsvm"), "cannot hold scaling")
  expect_refusal(write_svm(svm(flowers, species, scale = FALSE), file, "libsvm"), "class `setosa`")
})

test_that("a model's file finds its columns by name", {
  file <- withr::local_tempfile()
  spaced <- stats::setNames(iris[1:4], c("sepal length", "b", "c", "d"))
  model <- svm(spaced, iris$Species)
  write_svm(model, file)
  loaded <- read_svm(file)
  expect_identical(predict(loaded, spaced[4:1]), predict(loaded, spaced))
  expect_identical(predict(loaded, data.frame(spaced[4:1])), predict(loaded, spaced))
  expect_equal(c(predict(loaded, spaced)), c(fitted(model)))
  expect_refusal(predict(loaded, iris[1:4]), "no column `sepal length`")
})

test_that("in the C locale, a path is its bytes and columns are still found", {
  found <- in_new_process({
    Sys.setlocale("LC_ALL", "C")
    name <- rawToChar(as.raw(c(0x6a, 0xc3, 0xa9)))
    file <- file.path(tempdir(), name)
    table <- stats::setNames(iris[1:2], c(name, "other"))
    model <- svm(table, iris$Species)
    write_svm(model, file)
    c(file.exists(file), all(predict(read_svm(file), table[2:1]) == fitted(model)))
  })
  expect_identical(found, c(TRUE, TRUE))
})
