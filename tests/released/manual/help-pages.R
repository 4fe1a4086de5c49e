library(mercer)

# ?calibrate
calibrator <- calibrate(-mtcars$wt, mtcars$am)
predict(calibrator, c(-2, -3, -4))
probability_metrics(predict(calibrator, -mtcars$wt), mtcars$am)

# ?coef.mercer_svm
model <- svm(Species ~ ., iris, kernel = "linear")
coef(model, scaled = FALSE)
problem_report(model)
subset(row_reports(model, 3), status == "bounded-wrong")

# ?cross_validate
found <- cross_validate(Species ~ ., iris, cost = 10, probability = TRUE)
found
found$confusion
cross_validate(mpg ~ wt + hp, mtcars, folds = mtcars$gear)$by.fold

# ?kernel_covering
vc_dimension(kernel_polynomial(degree = 2, coef0 = 1), columns = 4)
kernel_radius("linear", iris[1:4])
covering <- kernel_covering(kernel_rbf(0.1), iris[1:4], 50)
covering$exponent
claimed_confidence(1e6, classes = 3, epsilon = 0.1, c.prime = 10, covering)

# ?kernels
kernel <- 0.7 * kernel_rbf(gamma = 2) + kernel_polynomial(degree = 2, coef0 = 1)
svm(Species ~ ., iris, kernel = kernel)

letters_in <- function(word) strsplit(word, "")[[1]]
shared <- function(a, b) length(intersect(letters_in(a), letters_in(b)))
words <- c("banana", "canal", "naval", "kiwi", "twig", "wilt")
check_kernel(shared, words)$verdict
model <- svm(words, rep(c("a", "i"), each = 3), kernel = shared)
predict(model, c("lava", "twilit"))

# ?plot.mercer_svm
model <- svm(Species ~ ., iris)
plot(model, iris, Petal.Width ~ Petal.Length,
     slice = list(Sepal.Width = 3, Sepal.Length = 6))
plot(svm(mpg ~ hp + wt, mtcars), mtcars)

# ?plot.mercer_tune
search <- tune.svm(Species ~ ., data = iris, gamma = 2^(-6:2), cost = 2^(-2:4), folds = 5)
plot(search, transform.x = log2, transform.y = log2)

# ?predict.mercer_svm
model <- svm(Species ~ ., iris, probability = TRUE)
new <- iris[c(1, 71, 140), ]
predict(model, new)
predict(model, new, type = "probabilities")
attr(predict(model, new, decision.values = TRUE), "decision.values")

predict(svm(iris[1:4], type = "kernel-pca", components = 2), new)
predict(svm(faithful, type = "density"), faithful[1:3, ], type = "log.densities")

# ?risk_bounds
bound_vc(rows = 10000, training.error = 0.02, vc.dimension = 11)
risk_bounds(svm(Species == "setosa" ~ ., iris, kernel = "linear"), iris)

x <- matrix(runif(4000, -1, 1), ncol = 2)
model <- minimize_risk(x, rowSums(x^2) > 0.6, degree = 1:4, coef0 = 1, cost = 10)
model$bounds[c("degree", "value", "chosen")]

# ?svm
model <- svm(Species ~ ., iris, cost = 10)
summary(model)
table(fitted(model), iris$Species)

svm(mpg ~ wt + hp + factor(cyl), mtcars, weights = gear)
svm(iris[1:4], iris$Species, type = "crammer-singer")
svm(faithful, nu = 0.05)

# ?svm_options
svm_machines()
svm_options("one-class")[c("argument", "default")]

# ?tune.svm
search <- tune.svm(Species ~ ., data = iris, gamma = 2^(-4:0), cost = 2^(0:4))
search
predict(search$best.model, iris[c(1, 71, 140), ])

tune.svm(mpg ~ ., data = mtcars, folds = 5)
tune.svm(iris[1:4], iris$Species, ranges = list(
  type = c("C-classification", "crammer-singer"), kernel = c("linear", "radial")
))$performances

# ?write_svm
file <- tempfile()
write_svm(svm(Species ~ ., iris), file)
predict(read_svm(file), iris[c(1, 51, 101), 1:4])
