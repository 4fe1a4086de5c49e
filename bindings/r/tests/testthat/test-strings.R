# Strings as data, alone and beside other columns.

dna <- function(count, letters) vapply(seq_len(count), function(i) paste(sample(c("A", "C", "G", "T"), letters, TRUE), collapse = ""), "")
set.seed(1)
bound <- gl(2, 1, 60, labels = c("no", "yes"))
reads <- data.frame(
  depth = rnorm(60, as.integer(bound)), sequence = paste0(dna(60, 12), ifelse(bound == "yes", "GATTACA", dna(60, 7))),
  strand = gl(3, 20, labels = c("plus", "minus", "both")), bound
)
spectrum <- kernel_normalized(kernel_spectrum(3))
pieces <- function(string, length) substring(string, seq_len(nchar(string) - length + 1), length:nchar(string))
by_pairs <- function(strings, f) outer(strings, strings, Vectorize(f, USE.NAMES = FALSE))
counts <- cov2cor(by_pairs(reads$sequence, function(a, b) sum(outer(pieces(a, 3), pieces(b, 3), "=="))))

by_gram <- function(gram) values_of(svm(gram, bound, kernel = "precomputed", tolerance = 1e-7), gram)

through_file <- function(model) {
  file <- withr::local_tempfile()
  write_svm(model, file)
  read_svm(file)
}

test_that("the string kernels take their parameters, and count characters", {
  expect_value <- function(kernel, x, z, value) expect_equal(c(kernel_gram(kernel, x, z)), value)
  expect_value(kernel_spectrum(2), "banana", c("nab", "NAB", ""), c(2, 0, 0))
  expect_value(kernel_spectrum(2, ignore.case = TRUE, terminated = TRUE), "banana", c("NAB", "ba"), c(2, 2))
  expect_value(kernel_mismatch(2, 1, alphabet = 4), "AC", c("AC", "AG", "GT"), c(7, 4, 2))
  expect_value(kernel_subsequence(2, 0.1), "cat", "car", 1e-4)
  expect_value(kernel_weighted_degree(2), "ACG", "ACT", 2 * 2 / 3 + 1 / 3)
  accented <- "\u00e9t\u00e9"
  expect_value(kernel_spectrum(1), accented, iconv(accented, "UTF-8", "latin1"), 5)
  withr::with_locale(c(LC_CTYPE = "C"), expect_value(kernel_spectrum(1), accented, rawToChar(charToRaw(accented)), 5))
  expect_identical(dimnames(kernel_gram("spectrum", c(a = "ACG", b = "CGT"))), list(c("a", "b"), c("a", "b")))
  expect_true(check_kernel(kernel_mismatch(3, 1, 4), reads$sequence)$valid)
})

test_that("strings may be a vector, a list or a column, and the model needs no function", {
  expected <- by_gram(counts)
  fit <- function(...) svm(..., kernel = spectrum, tolerance = 1e-7)
  letters <- strsplit(reads$sequence, "")
  for (model in list(fit(reads$sequence, bound), fit(letters, bound), fit(reads[2], bound), fit(bound ~ sequence, reads))) {
    expect_identical(model$SV, reads$sequence[model$index])
    for (model in list(model, through_file(model), unserialize(serialize(model, NULL)))) {
      for (newdata in list(reads$sequence, letters, factor(reads$sequence), reads)) expect_near(values_of(model, newdata), expected)
    }
  }
  expect_identical(predict(model, c(a = "GATTACA", b = NA)), factor(c(a = "yes", b = NA), levels(bound)))
  expect_identical(formula(fit(bound ~ sequence, reads)), bound ~ sequence, ignore_attr = TRUE)
})

test_that("a kernel on the strings adds to one on the other columns", {
  numbers <- cbind(scale(reads$depth), diag(3)[reads$strand, ])
  expected <- by_gram(counts + exp(-0.5 * as.matrix(dist(numbers))^2))
  fit <- function(...) svm(..., kernel = spectrum + kernel_rbf(0.5), tolerance = 1e-7)
  words <- transform(reads, strand = as.character(strand))
  models <- list(fit(bound ~ ., reads), fit(reads[1:3], bound), fit(bound ~ ., words, strings = "sequence"))
  for (model in c(models, lapply(models, through_file))) expect_near(values_of(model, rev(reads)), expected)
  model <- fit(bound ~ sequence + I(2 * depth) + strand, reads)
  expect_near(values_of(model, reads), expected)
  expect_named(model.frame(svm(bound ~ sequence + I(2 * depth), reads, kernel = spectrum + "rbf")), c("bound", "I(2 * depth)", "sequence"))
  expect_setequal(svm_importance(models[[1]], reads, repeats = 2)$variable, c("depth", "strand"))
})

test_that("a missing string drops its row, even where numbers are imputed", {
  holed <- reads
  holed$sequence[2] <- holed$depth[3] <- NA
  kernel <- spectrum + kernel_linear()
  expect_equal(c(svm(bound ~ ., holed, kernel = kernel)$na.action), c("2" = 2, "3" = 3))
  model <- svm(bound ~ ., holed, kernel = kernel, impute = "mean", subset = strand != "both")
  expect_equal(c(model$na.action), c("2" = 2))
  expect_identical(unname(which(is.na(predict(model, holed)))), 2L)
  expect_identical(predict(through_file(model), holed), predict(model, holed))
})

test_that("strings are tuned, validated, compressed and projected", {
  set.seed(1)
  search <- tune.svm(bound ~ sequence, data = reads, ranges = list(kernel = lapply(c(1, 5), kernel_spectrum)), folds = 3)
  expect_identical(search$best.model$kernel, format(kernel_spectrum(5)))
  expect_lt(tune.svm(reads$sequence, bound, kernel = spectrum, folds = 3)$best.performance, 0.2)
  model <- svm(reads$sequence, bound, kernel = spectrum, probability = TRUE, cross = 3)
  expect_gt(model$tot.accuracy, 80)
  expect_gt(validate_svm(model, reads$sequence, bound)$metrics[["auc"]], 0.9)
  small <- compress_svm(model, reads$sequence, 10)
  expect_identical(small$SV, reads$sequence[small$index])
  expect_equal(risk_bounds(model, reads$sequence, bound)$rows[1], 60)
  centred <- scale(t(scale(counts, scale = FALSE)), scale = FALSE)
  components <- svm(reads$sequence, type = "kernel-pca", kernel = spectrum)
  expect_near(components$report$eigenvalues, eigen(centred)$values[1:2])
})

test_that("data that does not suit the kernel is refused", {
  expect_refusal(svm(flowers, species, kernel = spectrum), "compares strings")
  expect_refusal(svm(Species ~ ., iris, kernel = spectrum), "no predictor holds text")
  expect_refusal(svm(bound ~ ., cbind(reads, id = "a"), kernel = spectrum), "`sequence`, `id` as `strings`")
  expect_refusal(svm(bound ~ ., reads, kernel = spectrum), "sees only the strings.*`depth`, `strand`")
  expect_refusal(svm(bound ~ ., reads, strings = "sequence"), "needs a kernel that compares strings")
  expect_refusal(svm(bound ~ ., reads, kernel = spectrum, strings = "read"), "`read`, which is not a predictor")
  expect_refusal(svm(bound ~ depth * sequence, reads, kernel = spectrum + "rbf"), "another term")
  expect_refusal(svm(bound ~ tolower(sequence), reads, kernel = spectrum), "by themselves")
  expect_refusal(svm(reads$sequence, bound, kernel = spectrum + "rbf"), "only strings")
  expect_refusal(kernel_gram(spectrum, c("a", NA)), "string 2 of `x` is missing")
  withr::with_locale(c(LC_CTYPE = "C"), expect_refusal(kernel_gram(spectrum, c("a", "\xe9t\xe9")), "string 2 .* not UTF-8"))
  mixed <- svm(bound ~ ., reads, kernel = spectrum + "rbf")
  expect_refusal(predict(mixed, reads$sequence), "give a data frame")
  expect_refusal(predict(mixed, reads[-2]), "no column `sequence`")
  expect_refusal(plot(mixed, reads), "strings")
})

test_that("kernlab's string kernels have its values", {
  some <- as.list(reads$sequence[1:6])
  for (type in c("spectrum", "boundrange", "sequence", "string", "fullstring", "exponential", "constant")) {
    for (normalized in c(TRUE, FALSE)) {
      kernel <- kernlab::stringdot(3, if (type == "exponential") 1.5 else 0.7, type, normalized)
      expect_equal(kernel_gram(kernel, some), kernlab::kernelMatrix(kernel, some)@.Data, tolerance = 1e-6, info = type)
      expect_identical(format(as_kernel(kernel)) == "callback", type %in% c("exponential", "constant"))
    }
  }
})

test_that("ksvm() and kpca() take lists of strings", {
  strings <- as.list(reads$sequence)
  for (kpar in list(list(length = 3), list(type = "exponential", lambda = 1.5))) {
    ours <- ksvm(strings, bound, kpar = kpar, tol = 1e-7)
    theirs <- kernlab::ksvm(strings, bound, kpar = kpar, tol = 1e-7, shrinking = FALSE)
    expect_near(predict(ours, strings[1:9], type = "decision"), predict(theirs, strings[1:9], type = "decision"))
    expect_identical(fitted(ours), fitted(theirs))
  }
  expect_equal(kpca(strings, features = 3)@eig, kernlab::kpca(strings, features = 3)@eig, tolerance = 1e-6)
})

test_that("kernlab's predict() has the library compute our models' strings, block by block, and no others", {
  model <- ksvm(as.list(reads$sequence), bound)
  many <- rep(as.list(reads$sequence), 35)
  expect_identical(predict(model, many), rep(fitted(model), 35))
  # kernlab refuses a string that is shorter than the kernel's length.
  expect_length(predict(model, list("AC")), 1)
  expect_error(kernlab::kernelMult(kernlab::stringdot(), list("AC"), many[1], 1), "shorter")
  expect_identical(in_new_process(as.character(predict(model, list("AC", "GATTACA")))[2], list(model = model)), "yes")
})

test_that("kernlab's texts are fitted with its kernels, though its own values for them are not symmetric", {
  data(reuters, package = "kernlab", envir = environment())
  set.seed(1)
  expect_gt(svm(reuters, rlabels, kernel = kernlab::stringdot(length = 4), cost = 10, cross = 5)$tot.accuracy, 85)
  model <- ksvm(reuters, rlabels, C = 10, tol = 1e-7)
  expect_near(predict(model, reuters, type = "decision"), -values_of(attr(model, "mercer"), reuters))
  some <- c(1:4, 37:40)
  model <- svm(reuters[some], rlabels[some], kernel = kernlab::stringdot(type = "constant"), cost = 10)
  expect_identical(unname(fitted(model)), rlabels[some])
})
