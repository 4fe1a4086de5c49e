probabilities <- function(...) predict(svm(flowers, species, ...), flowers, type = "probabilities")

test_that("set.seed() fixes the folds, and a fit without folds draws nothing", {
  with_seed <- function(seed) withr::with_seed(seed, probabilities(probability = TRUE))
  expect_identical(with_seed(1), with_seed(1))
  expect_false(identical(with_seed(1), with_seed(2)))
  expect_identical(probabilities(calibration = "platt", seed = 7), probabilities(probability = TRUE, seed = 7))
  set.seed(1)
  before <- .Random.seed
  svm(flowers, species)
  expect_identical(.Random.seed, before)
})

test_that("each method gives probabilities near e1071's", {
  set.seed(1)
  theirs <- attr(predict(e1071::svm(flowers, species, probability = TRUE), flowers, probability = TRUE), "probabilities")
  for (method in c("platt", "temperature", "isotonic")) {
    ours <- probabilities(calibration = method)
    expect_identical(dimnames(ours), dimnames(theirs))
    expect_lt(mean(abs(ours - theirs)), 0.06)
  }
})

test_that("groups keep near-copies out of each other's folds", {
  set.seed(1)
  patient <- rep(sprintf("p%d", 1:40), each = 10)
  x <- matrix(rnorm(40 * 5), 40)[rep(1:40, each = 10), ] + rnorm(2000, sd = 0.01)
  y <- gl(2, 10, 400)
  confidence <- function(...) {
    model <- suppressWarnings(svm(x, y, cost = 100, probability = TRUE, ...))
    mean(apply(predict(model, matrix(rnorm(1000), ncol = 5), type = "probabilities"), 1, max))
  }
  expect_gt(confidence(), 0.75)
  expect_lt(confidence(groups = patient), 0.65)
})

test_that("`threshold` is for the second level, whichever row comes first", {
  two <- droplevels(iris[150:51, ])
  model <- svm(Species ~ ., two, probability = TRUE, threshold = 0.1)
  expect_identical(unname(fitted(model) == "virginica"), unname(predict(model, two, type = "prob")[, "virginica"] >= 0.1))
})

test_that("calibrate() fits anyone's scores", {
  set.seed(1)
  scores <- rnorm(4000)
  y <- factor(runif(4000) < plogis(2 * scores - 1), labels = c("no", "yes"))
  calibrator <- unserialize(serialize(calibrate(scores, y), NULL))
  found <- predict(calibrator, scores)
  expect_near(found[, "yes"], unname(fitted(glm(y ~ scores, binomial))), 0.01)
  expect_identical(predict(calibrator, cbind("no/yes" = -scores)), found)
  expect_equal(probability_metrics(found[, 2:1], y)[["log-loss"]], -mean(log(found[cbind(1:4000, y)])))
  expect_output(print(calibrator), "platt")

  backwards <- svm(flowers[150:1, ], species[150:1], type = "crammer-singer")
  scores <- predict(backwards, flowers, type = "scores")
  found <- predict(calibrate(scores, species, "temperature"), scores)
  expect_identical(colnames(found)[max.col(found)], as.character(predict(backwards, flowers)))
  expect_error(calibrate(scores, species[-1]), "150 rows")
  expect_refusal(calibrate(svm(flowers, species)$decision.values, species), "a column for each")
  expect_refusal(calibrate(scores, species, "plat"), "platt")
})
