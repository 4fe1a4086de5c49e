# Models cross between R and the command line, in both directions, and give the same scores.

library(mercer)

run <- function(...) stopifnot(system2("mercer", c(...), stderr = FALSE) == 0)
x <- unname(as.matrix(iris[1:4]))
writeLines(paste(as.integer(iris$Species), apply(x, 1, function(row) paste0(1:4, ":", row, collapse = " "))), "iris")

expect_same_scores <- function(model) {
  run("predict model iris --output scores -o scores")
  scores <- predict(model, x, type = "scores")
  stopifnot(all.equal(unname(as.matrix(read.table("scores"))), unname(scores), tolerance = 1e-6))
}

for (options in c("--scale range", "--machine crammer-singer", "--machine nu-svr --kernel linear")) {
  run("train iris -o model", options)
  expect_same_scores(read_svm("model"))
}
for (model in list(svm(x, as.integer(iris$Species), type = "C"), svm(x, x[, 1], c(FALSE, TRUE, TRUE, TRUE)))) {
  write_svm(model, "model")
  expect_same_scores(model)
}
cat("Models cross between R and the command line\n")
