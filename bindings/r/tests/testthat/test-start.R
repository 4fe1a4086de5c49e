test_that("a fit starts from an earlier model", {
  set.seed(1)
  set <- blobs(400, 3)
  earlier <- unserialize(serialize(svm(set$x[1:395, ], set$y[1:395], tolerance = 1e-4), NULL))
  cold <- svm(set$x, set$y, tolerance = 1e-4)
  warm <- svm(set$x, set$y, tolerance = 1e-4, start = earlier)
  expect_near(values_of(warm, set$x), values_of(cold, set$x), 2e-3)
  expect_lt(svm(set$x, set$y, start = warm)$report$iterations, cold$report$iterations / 10)

  expect_refusal(svm(set$x, set$y, start = 1), "`start` must come from")
  expect_refusal(svm(set$x, set$y, type = "nu-classification", start = earlier), "machine c-svc")
  expect_refusal(svm(set$x + 1, set$y, start = earlier), "none of the support vectors")
})
