gaussian <- function(x, z) exp(-0.5 * sum((x - z)^2))
few <- flowers[seq(1, 150, by = 15), ]

test_that("kernel objects compute their formulas", {
  dot <- tcrossprod(few)
  rbf <- exp(-0.5 * as.matrix(dist(few))^2)
  a <- matrix(1:8 / 4, 2)
  expect_gram <- function(kernel, expected) expect_near(kernel_gram(kernel, few), expected, 1e-8)
  expect_gram(kernel_rbf(sigma = 1), rbf)
  expect_gram(kernel_laplacian(0.5), exp(-0.5 * as.matrix(dist(few, "manhattan"))))
  expect_gram(kernel_sigmoid(0.01, -1), tanh(0.01 * dot - 1))
  expect_gram(0.7 * kernel_rbf(0.5) + kernel_polynomial(2, 0.1, 1) * kernel_linear() + 2, 0.7 * rbf + (0.1 * dot + 1)^2 * dot + 2)
  expect_gram("2*rbf(gamma=0.5) + linear", 2 * rbf + dot)
  expect_gram(kernel_normalized("linear"), cov2cor(dot))
  expect_gram(kernel_quadratic(crossprod(a)), tcrossprod(few %*% t(a)))
  expect_gram(kernel_on_matrix("linear", a), tcrossprod(few %*% t(a)))
  expect_gram(kernel_on_columns("linear", c(1, 3)), tcrossprod(few[, c(1, 3)]))
  expect_gram(kernel_on_features("linear", function(x) log(x[1:3]), 3), tcrossprod(log(few[, 1:3])))
  expect_gram(kernel_outer(sum), tcrossprod(rowSums(few)))
  expect_gram(kernel_linear() + gaussian, dot + rbf)
  expect_near(kernel_gram(kernel_function(tcrossprod, block = TRUE), few[1:3, ], few), dot[1:3, ], 1e-8)

  expect_output(print(kernel_rbf(2) + 1), "rbf(gamma=2) + ", fixed = TRUE)
  expect_true(is_universal(kernel_rbf(1)))
  expect_false(is_universal("linear"))
  expect_refusal(kernel_rbf(-1), "gamma")
  expect_refusal(-1 * kernel_linear(), "-1")
  expect_refusal(kernel_linear() - 1, "added and multiplied")
  expect_refusal(kernel_on_columns("linear", 0), "columns")
})

test_that("the kernels for histograms and the like compute their formulas", {
  expect_formula <- function(kernel, f) {
    expect_near(kernel_gram(kernel, few), outer(1:10, 1:10, Vectorize(function(i, j) f(few[i, ], few[j, ]))), 1e-8)
  }
  expect_formula(kernel_chi2(0.3), function(x, z) exp(-0.3 * sum((x - z)^2 / (x + z))))
  expect_formula(kernel_additive_chi2(), function(x, z) sum(2 * x * z / (x + z)))
  expect_formula(kernel_intersection(), function(x, z) sum(pmin(x, z)))
  expect_formula(kernel_hellinger(), function(x, z) sum(sqrt(x * z)))
  expect_formula(kernel_tanimoto(), function(x, z) sum(x * z) / sum(x^2 + z^2 - x * z))
  expect_formula(kernel_cosine(), function(x, z) sum(x * z) / sqrt(sum(x^2) * sum(z^2)))
  expect_formula(kernel_anova(2, 0.3), function(x, z) sum(exp(-0.3 * (x - z)^2))^2)
  expect_formula(kernel_matern(0.3, 0.5), function(x, z) exp(-0.3 * sqrt(sum((x - z)^2))))
})

test_that("a kernel that refuses negative values is not given standardised columns unless that is asked", {
  expect_identical(svm(flowers, species, kernel = "chi2")$coefs, svm(flowers, species, FALSE, kernel = "chi2")$coefs)
  expect_equal(max(svm(flowers - 3, species, "min-max", kernel = kernel_intersection(), cost = 1e-3)$SV), 1)
  expect_refusal(svm(flowers, species, TRUE, kernel = kernel_hellinger()), "negative values")
})

test_that("check_kernel() tells a kernel from a similarity that is none", {
  expect_true(check_kernel(gaussian, few)$valid)
  expect_true(check_kernel(shared_letters, words)$valid)
  found <- check_kernel(function(x, z) -sum(abs(x - z)), few)
  expect_false(found$valid)
  expect_equal(found$smallest_eigenvalue, min(eigen(-as.matrix(dist(few, "manhattan")))$values))
})

test_that("a function gives the same model as the kernel that it computes", {
  some <- seq(1, 150, by = 4)
  expected <- values_of(svm(flowers, species, gamma = 0.5, subset = some, tolerance = 1e-7), few)
  in_blocks <- kernel_function(function(x, z) kernel_gram(kernel_rbf(0.5), x, z), block = TRUE)
  for (kernel in list(gaussian, in_blocks, kernlab::rbfdot(0.5), kernel_rbf(0.5))) {
    model <- svm(flowers, species, kernel = kernel, subset = some, tolerance = 1e-7, fitted = FALSE)
    expect_near(values_of(model, few), expected)
  }
})

test_that("a function may be over strings or any objects, of which the model keeps its support vectors", {
  new <- c(one = "lava", two = NA, three = "twilit")
  gram <- function(a, b) outer(a, b, Vectorize(shared_letters))
  reference <- svm(gram(words, words), families, kernel = "precomputed", tolerance = 1e-7)
  model <- svm(words, families, kernel = shared_letters, tolerance = 1e-7)
  expect_identical(predict(model, new), factor(c(one = "a", two = NA, three = "i")))
  expect_near(values_of(model, new[-2]), values_of(reference, gram(new[-2], words)))
  expect_identical(model$SV, words[model$index])
  expect_near(kernel_gram(shared_letters, words[1:3], words), gram(words[1:3], words))

  set.seed(1)
  y <- gl(2, 100)
  clouds <- lapply(as.integer(y), function(class) list(points = rnorm(2000, 5 * class)))
  model <- svm(clouds, y, kernel = 0.5 * as_kernel(function(a, b) a$points[1] * b$points[1]))
  expect_identical(as.integer(predict(model, list(list(points = 1), list(points = 14)))), 1:2)
  expect_lt(length(serialize(model$engine[names(model$engine) != "kernel"], NULL)), object.size(clouds) / 4)
  expect_refusal(predict(model, flowers), "objects")
})

test_that("what a kernel's function signals comes out as itself", {
  signal <- structure(class = c("mine", "error", "condition"), list(message = "no", call = NULL))
  calls <- 0
  failing <- function(x, z) if ((calls <<- calls + 1) == 3000) stop(signal) else gaussian(x, z)
  expect_identical(tryCatch(svm(flowers, species, kernel = failing, threads = 2), mine = identity), signal)
  expect_identical(calls, 3000)

  interrupting <- function(x, z) {
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(5)
  }
  expect_s3_class(tryCatch(svm(flowers, species, kernel = interrupting), interrupt = identity), "interrupt")
  expect_warning(kernel_gram(function(x, z) as.numeric(warning("1")), 1), "1")

  model <- svm(flowers, species, kernel = failing)
  calls <- 2990
  expect_error(predict(model, flowers), class = "mine")
  expect_identical(predict(model, flowers), fitted(model))
})

test_that("a kernel may call Mercer and recover from its errors", {
  careful <- function(x, z) tryCatch(kernel_gram(function(x, z) stop("inner"), 1), error = function(e) sum(x * z))
  expect_near(kernel_gram(careful, few), tcrossprod(few), 1e-9)
})

test_that("an unusable value is refused", {
  expect_refusal(svm(flowers, species, kernel = function(x, z) x * z), "one number, not a numeric of size 4")
  expect_refusal(svm(flowers, species, kernel = function(x, z) "1"), "one number, not a character")
  expect_refusal(svm(flowers, species, kernel = function(x, z) NA), "finite|NaN")
  expect_refusal(svm(flowers, species, kernel = kernel_function(crossprod, block = TRUE)), "matrix of size 4 x 4")
  expect_refusal(svm(flowers, species, kernel = kernel_on_features("rbf", identity, 2)), "2 numbers")
})
