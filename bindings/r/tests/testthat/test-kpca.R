# kpca() beside kernlab's.

expect_same_components <- function(..., newdata) {
  expect_silent(ours <- kpca(...))
  theirs <- do.call(kernlab::kpca, list(...))
  expect_equal(kernlab::eig(ours), kernlab::eig(theirs), tolerance = 1e-6)
  signs <- diag(sign(colSums(ours@pcv * theirs@pcv)))
  expect_near(kernlab::pcv(ours) %*% signs, kernlab::pcv(theirs), 1e-3)
  expect_near(kernlab::rotated(ours) %*% signs, kernlab::rotated(theirs), 1e-3)
  expect_near(predict(ours, newdata) %*% signs, kernlab::predict(theirs, newdata), 1e-3)
}

test_that("the components are kernlab's, up to their signs", {
  expect_same_components(flowers, newdata = flowers[1:5, ] + 0.1)
  expect_same_components(flowers, "laplacedot", list(sigma = 0.3), 3, newdata = flowers[1:5, ] + 0.1)
  expect_same_components(flowers, kernel = kernlab::vanilladot(), newdata = flowers[1:5, ])
  expect_same_components(~., data = iris[-5], kpar = list(sigma = 0.2), features = 2, newdata = iris[1:5, -5])
  expect_same_components(~ Sepal.Width + Species, replace(iris, cbind(3, 2), NA), features = 3, newdata = iris[1:5, ])
  gram <- kernlab::kernelMatrix(kernlab::rbfdot(0.5), flowers)
  expect_same_components(gram, 2, newdata = gram[1:5, ])
})

test_that("`th` keeps every component above it, however many", {
  some <- flowers[seq(1, 150, by = 3), ]
  expected <- kernlab::eig(kernlab::kpca(some, kpar = list(sigma = 3), th = 0.002))
  expect_gt(length(expected), 32)
  expect_equal(kernlab::eig(kpca(some, kpar = list(sigma = 3), th = 0.002)), expected, tolerance = 1e-6)
  expect_warning(kpca(some, features = 3, th = 0.1), "below `th`")
  expect_refusal(kpca(some, th = 5), "no eigenvalue")
  expect_refusal(kpca(Species ~ ., iris), "response")
  expect_message(try(kpca(some, features = 1001), silent = TRUE), "kernlab's kpca\\(\\) takes this call")
})
