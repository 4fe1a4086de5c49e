# Models cross between R and the command line, in both directions, and give the same scores.

library(mercer)

run <- function(...) stopifnot(system2("mercer", c(...), stderr = FALSE) == 0)
x <- unname(as.matrix(iris[1:4]))
writeLines(paste(as.integer(iris$Species), apply(x, 1, function(row) paste0(1:4, ":", row, collapse = " "))), "iris")

expect_same_scores <- function(model) {
  run("predict model iris --show scores -o scores")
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

set.seed(1)
dna <- function(count, letters) replicate(count, paste(sample(c("A", "C", "G", "T"), letters, TRUE), collapse = ""))
reads <- data.frame(sequence = paste0(dna(60, 40), c("GATTACA", "CCGGTAT", "TTTAGGC")), depth = sample(60) / 8, motif = c("a", "b", "c"))
write.csv(reads, "reads.csv", row.names = FALSE)
new <- dna(20, 90)
writeLines(paste0(">read", 1:20, "\n", substring(new, 1, 60), "\n", substring(new, 61)), "new.fasta")

expect_same_strings <- function(model, file, newdata) {
  run("predict model", file, "--show scores -o scores")
  stopifnot(identical(c(as.matrix(read.table("scores"))), c(predict(model, newdata, type = "scores"))))
}

for (kernel in list(kernel_spectrum(4), kernel_mismatch(4, 1), kernel_subsequence(), kernel_weighted_degree(), kernlab::stringdot())) {
  for (model in list(svm(reads$sequence, reads$motif, kernel = kernel), svm(motif ~ sequence, reads, kernel = kernel))) {
    write_svm(model, "model")
    expect_same_strings(model, "new.fasta", new)
  }
}
model <- svm(motif ~ ., reads, kernel = kernel_spectrum(4) + kernel_rbf())
write_svm(model, "model")
expect_same_strings(model, "reads.csv", reads)
run("train reads.csv --label motif --strings sequence --kernel spectrum+rbf -o model")
expect_same_strings(read_svm("model"), "reads.csv", reads)
cat("Models cross between R and the command line\n")
