library(mercer)

model <- svm(Species ~ ., iris, cost = 10, probability = TRUE)
summary(model)
predict(model, iris[c(1, 71, 140), ])
predict(model, iris[c(1, 71, 140), ], type = "probabilities")
plot(model, iris, Petal.Width ~ Petal.Length, slice = list(Sepal.Length = 6, Sepal.Width = 3))

svm(iris[1:4], iris$Species, type = "crammer-singer", threads = 2, max.seconds = 60)
svm(mpg ~ wt + factor(cyl), mtcars, weights = gear)
head(predict(svm(iris[1:4], type = "kernel-pca", components = 2)))

svm(Species ~ ., iris, kernel = 0.7 * kernel_rbf(gamma = 2) + kernel_polynomial(degree = 2, coef0 = 1))

shared <- function(a, b) length(intersect(strsplit(a, "")[[1]], strsplit(b, "")[[1]]))
words <- c("banana", "canal", "naval", "kiwi", "twig", "wilt")
spelling <- svm(words, rep(c("a", "i"), each = 3), kernel = shared)
stopifnot(predict(spelling, c("lava", "twilit")) == c("a", "i"))

svm(Species ~ ., iris, cross = 10)$tot.accuracy
cross_validate(mpg ~ wt + hp, mtcars, groups = carb, folds = 3)

search <- tune.svm(Species ~ ., data = iris, gamma = 2^(-6:0), cost = 2^(0:6))
plot(search, transform.x = log2, transform.y = log2)
risk_bounds(search$best.model, iris)
tune.svm(Species ~ ., data = iris)$best.parameters

write_svm(model, "iris.model")
stopifnot(predict(read_svm("iris.model"), iris[1:4]) == fitted(model))
