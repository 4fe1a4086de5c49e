test_that("the plain bounds are their formulas", {
  expect_equal(bound_countable(1000, 2^-20, 0.01)$value, (20 * log(2) + log(100)) / 1000)
  expect_equal(bound_vc(1e4, 0.02, 11)$value, 0.02 + sqrt((11 * (log(2e4 / 11) + 1) + log(4 / 0.05)) / 1e4))
  expect_equal(bound_support_vectors(200, 30)$value, 0.15)
  margin <- bound_margin(1e4, 0.02, radius = 3, margin = 1)
  expect_identical(unlist(margin[c("radius", "margin", "delta")]), c(radius = 3, margin = 1, delta = 0.05))
  expect_true(margin$estimate)
  expect_true(bound_vc(100, 0, Inf)$vacuous)
  expect_output(print(margin), "margin")
  expect_refusal(bound_vc(100, 2, 3), "2")
  expect_refusal(bound_vc(100, 0, "3"), "`vc.dimension`")
})

test_that("a model's bounds come from its own training rows", {
  two <- droplevels(iris[150:51, ])
  two[5, 1] <- NA
  model <- svm(Species ~ ., two, kernel = "linear")
  bounds <- risk_bounds(model, two)
  value <- function(name) bounds$value[bounds$name == name]
  expect_equal(value("vc"), bound_vc(99, mean(fitted(model) != two$Species[-5]), 5)$value)
  expect_equal(value("support-vectors"), model$tot.nSV / 99)
  expect_equal(bounds$radius[bounds$name == "margin"], kernel_radius("linear", scale(two[-5, 1:4])), tolerance = 1e-3)
  expect_refusal(risk_bounds(model, iris), "100 rows")
  expect_refusal(risk_bounds(svm(flowers), flowers), "classifiers")

  model <- svm(words, families, kernel = shared_letters)
  expect_equal(tail(risk_bounds(model, words, families)$value, 1), model$tot.nSV / 10)
})

test_that("structural risk minimisation finds a circle's degree", {
  set.seed(1)
  x <- matrix(runif(2000, -1, 1), ncol = 2)
  model <- minimize_risk(x, rowSums(x^2) > 0.6, degree = 1:3, coef0 = 1, cost = 10)
  expect_identical(model$degree, 2)
  expect_identical(model$bounds$chosen, c(FALSE, TRUE, FALSE))
  expect_gt(mean(predict(model, x) == (rowSums(x^2) > 0.6)), 0.97)
  expect_refusal(minimize_risk(x, x[, 1] > 0, cost = 1), "several")
})

test_that("a schedule sets the cost, and warns when beta is out of range", {
  expect_equal(svm(flowers, species, schedule = c(100, 0.05))$cost, 100 * 150^0.05 / 300)
  expect_warning(svm(flowers, species, schedule = c(1, 2)), "beta")
  expect_refusal(svm(flowers, species, schedule = c(1, 0.1), cost = 2), "schedule sets")
})

test_that("the linear kernel's geometry is Euclid's", {
  expect_near(kernel_distances("linear", flowers[1:9, ], flowers[1:5, ]), as.matrix(dist(flowers))[1:9, 1:5], 1e-6)
  expect_equal(kernel_radius("linear", rbind(c(0, 0), c(6, 8), c(3, 3))), 5, tolerance = 1e-3)
  expect_identical(c(vc_dimension("linear", 4), vc_dimension(kernel_rbf(1), 4)), c(5, Inf))
  covering <- kernel_covering("linear", expand.grid(1:50, 1:50))
  expect_length(covering$radii, 256)
  expect_equal(covering$exponent, 2, tolerance = 0.25)
  expect_lt(claimed_confidence(100, 3, 0.1, 10, covering), claimed_confidence(1e40, 3, 0.1, 10, covering))
})
