# kernlab's kernels and kernel matrices in svm(), and its own examples.

test_that("kernlab's kernels are built in where one is equal, and have kernlab's values", {
  few <- scale(flowers[seq(1, 150, by = 15), ])
  expect_kernel <- function(kernel, expression) {
    expect_identical(format(as_kernel(kernel)), expression)
    expect_near(kernel_gram(kernel, few[1:3, ], few), kernlab::kernelMatrix(kernel, few)[1:3, ], 1e-6)
  }
  expect_kernel(kernlab::vanilladot(), "linear")
  expect_kernel(kernlab::rbfdot(0.5), "rbf(gamma=0.5)")
  expect_kernel(kernlab::laplacedot(0.5), "laplacian(gamma=0.5, norm=2)")
  expect_kernel(kernlab::polydot(3, 0.5, 2), "polynomial(gamma=0.5, degree=3, coef0=2)")
  expect_kernel(kernlab::tanhdot(0.5, -1), "sigmoid(gamma=0.5, coef0=-1)")
  expect_kernel(kernlab::anovadot(0.5, 2), "anova(gamma=0.5, degree=2)")
  expect_kernel(kernlab::polydot(2.5, 0.1, 9), "callback")
  expect_kernel(kernlab::besseldot(), "callback")
  expect_kernel(kernlab::splinedot(), "callback")
  expect_true(as_kernel(kernlab::besseldot())$block)
})

test_that("they still serve over a list of vectors, and as the kernel of a model's file", {
  rbf <- kernlab::rbfdot(0.5)
  rows <- seq(1, 150, by = 10)
  expected <- values_of(svm(flowers[rows, ], species[rows], FALSE, kernel = rbf, tolerance = 1e-7), flowers[rows, ])
  vectors <- lapply(rows, function(row) flowers[row, ])
  expect_near(values_of(svm(vectors, species[rows], kernel = rbf, tolerance = 1e-7), vectors), expected)
  file <- withr::local_tempfile()
  for (kernel in list(rbf, kernel_function(rbf))) {
    write_svm(svm(flowers[rows, ], species[rows], FALSE, kernel = kernel, tolerance = 1e-7), file)
    expect_near(values_of(read_svm(file, kernel = rbf), flowers[rows, ]), expected)
  }
})

test_that("a kernelMatrix is precomputed values unless another kernel is named", {
  gram <- kernlab::kernelMatrix(kernlab::rbfdot(0.5), flowers)
  expected <- values_of(svm(flowers, species, FALSE, gamma = 0.5, tolerance = 1e-7), flowers[1:5, ])
  expect_near(values_of(svm(gram, species, tolerance = 1e-7), gram[1:5, ]), expected)
  expect_identical(tune.svm(gram, species, cost = 1:2, folds = 2)$best.model$kernel, "precomputed")
  expect_identical(svm(gram, species, kernel = "linear")$kernel, "linear")
})

test_that("the examples of kernlab's ksvm() run with this package attached last, and are as accurate", {
  found <- in_new_process({
    detach("package:mercer")
    library(kernlab)
    grDevices::pdf(NULL)
    file <- tempfile()
    tools::Rd2ex(tools::Rd_db("kernlab")[["ksvm.Rd"]], file)
    run <- function() {
      made <- new.env()
      # Each step has its own seed, as the packages draw different numbers for probabilities.
      steps <- parse(file)
      for (at in seq_along(steps)) {
        set.seed(at)
        utils::capture.output(eval(steps[[at]], made))
      }
      models <- mget(c("filter", "irismodel", "svp", "svp2", "gene", "tsv", "regm"), made)
      # With a kernel of the user's, kernlab's shrinking stops short of the optimum, which can cost `gene` a row of its 41.
      c(sapply(models, error), sapply(models[names(models) != "gene"], cross), test = mean(made$mailtype != made$spamtest$type))
    }
    theirs <- run()
    suppressPackageStartupMessages(library(mercer))
    messages <- utils::capture.output(ours <- run(), type = "message")
    list(theirs = theirs, ours = ours, messages = messages)
  })
  expect_near(found$ours, found$theirs, 0.01)
  expect_identical(found$messages, "kernlab's ksvm() takes this call, as Mercer has no machine of the type C-bsvc")
})
