# The other tests load the package before the frameworks.

test_that("the package joins the frameworks that were loaded before it, and loads none itself", {
  joined <- printed_by(
    "library(parsnip); library(mlr3); library(mercer)",
    "cat('mercer' %in% show_engines('svm_poly')$engine, mlr_learners$has('regr.mercer'), fill = TRUE)"
  )
  expect_identical(joined, "TRUE TRUE")
  loaded <- printed_by("library(mercer)", "writeLines(loadedNamespaces())")
  expect_identical(intersect(loaded, c("caret", "kernlab", "mercer", "mlr3", "parsnip")), "mercer")
})

test_that("ksvm() says so if kernlab is not installed, as in this R", {
  expect_error(ksvm(Species ~ ., iris), "install kernlab", class = "mercer_error")
})
