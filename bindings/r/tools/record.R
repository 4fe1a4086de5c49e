# Saves objects of the installed version, with what they give, for test-releases.R to open for good.
# Run it once for each release, in tests/testthat/saved.

library(mercer)

set.seed(1)
table <- data.frame(iris[sample(150, 45), ], soil = gl(3, 1, 45, labels = c("sand", "clay", "loam")))
x <- as.matrix(table[1:4])
y <- table$Species
holed <- replace(table, cbind(3, 1), NA)
words <- c("banana", "canal", "naval", "kiwi", "twig", "wilt")
shared_letters <- local(function(a, b) length(intersect(strsplit(a, "")[[1]], strsplit(b, "")[[1]])), baseenv())
sparse <- Matrix::Matrix(x * (x > 2), sparse = TRUE)
file <- tempfile()
write_svm(svm(x, y), file)

with_outputs <- function(model, newdata) {
  outputs <- predict(model, newdata, decision.values = TRUE, probability = model$compprob)
  list(model = model, newdata = newdata, outputs = outputs)
}
by_machine <- Map(function(type, task) {
  with_outputs(suppressWarnings(svm(x[, -1], switch(task, classification = y, regression = x[, 1]), type = type)), x)
}, svm_machines()$type, svm_machines()$task)

scores <- predict(svm(x, y), x, type = "scores")
calibrator <- calibrate(scores, y)
kernel <- 0.5 * kernel_rbf(gamma = 2) + kernel_on_columns(kernel_linear(), 1:2)
search <- tune.svm(Species ~ ., data = table, cost = c(1, 10), folds = 3)
saved <- list(
  models = c(by_machine, list(
    table = with_outputs(svm(Species ~ ., holed, probability = TRUE, cross = 3), table),
    terms = with_outputs(svm(Sepal.Length ~ poly(Petal.Width, 2) + soil, table), table),
    sparse = with_outputs(svm(sparse, y), sparse),
    precomputed = with_outputs(svm(tcrossprod(x), y, kernel = "precomputed"), tcrossprod(x)),
    expression = with_outputs(svm(x, y, kernel = kernel), x),
    objects = with_outputs(svm(words, gl(2, 3), kernel = shared_letters), c("lava", "twilit")),
    loaded = with_outputs(read_svm(file), x),
    tuned = with_outputs(search$best.model, table)
  )),
  calibrator = list(object = calibrator, scores = scores, probabilities = predict(calibrator, scores)),
  kernel = list(object = kernel, x = x, gram = kernel_gram(kernel, x)),
  search = search, validation = cross_validate(x, y, folds = 3)
)
saveRDS(saved, paste0(packageVersion("mercer"), ".rds"), compress = "xz")
