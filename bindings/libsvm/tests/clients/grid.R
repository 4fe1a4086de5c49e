# e1071's examples, and then its fits, cross-validation and tuning over a grid. The file `out` gets a
# line for each case: its name, and its score or NA if it failed.
library(e1071)
pdf(NULL)
out <- file("out", "w")
record <- function(name, score) {
  set.seed(1)
  score <- tryCatch(score, error = function(error) NA)
  cat(name, "\t", score, "\n", sep = "", file = out)
}

for (topic in c("svm", "predict.svm", "plot.svm", "write.svm", "plot.tune")) {
  record(paste("example", topic), {
    example(topic, package = "e1071", character.only = TRUE, echo = FALSE, local = TRUE)
    1
  })
}

overlapping <- droplevels(iris[51:150, ])
classified <- list(
  three = iris[c(TRUE, FALSE), ],
  two = overlapping,
  sepals = overlapping[c(1, 2, 5)],
  unequal = droplevels(iris[51:120, ])
)
nus <- c(0.01, 0.1, 0.3, 0.55)
types <- c(paste0(c("C", "nu", "one"), "-classification"), "eps-regression", "nu-regression")
kernels <- c("linear", "polynomial", "radial", "sigmoid")

# Scores are shares of rows, or errors as a share of the targets' variance.
for (type in types) {
  regresses <- endsWith(type, "regression")
  sets <- if (type == "nu-classification") classified else classified["two"]
  for (set in names(sets)) for (kernel in kernels) {
    x <- sets[[set]][-ncol(sets[[set]])]
    y <- sets[[set]]$Species
    if (regresses) {
      y <- x[[1]] / sd(x[[1]])
      x <- x[-1]
    } else if (type == "one-classification") {
      y <- rep(TRUE, nrow(x))
    }
    fit <- function(...) svm(x, y, type = type, kernel = kernel, ...)
    score <- function(guess) if (regresses) mean((guess - y)^2) else mean(guess != y)
    for (nu in if (grepl("^(nu|one)", type)) nus else 0.5) {
      name <- paste(type, set, kernel, nu)
      record(paste("fit", name), score(fitted(fit(nu = nu))))
      record(paste("cross", name), {
        model <- fit(nu = nu, cross = 5)
        if (regresses) model$tot.MSE else 1 - model$tot.accuracy / 100
      })
      if (type != "one-classification") {
        record(paste("probability", name), {
          score(predict(fit(nu = nu, probability = TRUE), x, probability = TRUE))
        })
      }
    }
    record(paste("tune", type, set, kernel), {
      control <- tune.control(cross = 3)
      tuned <- tune.svm(x, y, type = type, kernel = kernel, nu = nus[1:3], tunecontrol = control)
      tuned$best.performance
    })
  }
}
close(out)
