# Objects that earlier releases saved, which tools/record.R made.

test_that("there are objects from the first release", {
  expect_true(file.exists(test_path("saved", "0.1.0.rds")))
})

for (file in dir(test_path("saved"), full.names = TRUE)) {
  test_that(paste("the objects in", basename(file), "give what they gave"), {
    loadNamespace("Matrix")
    saved <- readRDS(file)
    for (name in names(saved$models)) {
      model <- saved$models[[name]]$model
      expected <- saved$models[[name]]$outputs
      found <- predict(model, saved$models[[name]]$newdata, decision.values = TRUE, probability = model$compprob)
      expect_equal(attributes(found), attributes(expected), tolerance = 1e-4, info = name)
      # A row on the boundary may fall on either side.
      is_clear <- is.numeric(expected) | apply(abs(attr(expected, "decision.values")), 1, min) > 1e-3
      expect_equal(found[is_clear], expected[is_clear], tolerance = 1e-4, info = name)
      expect_output(print(summary(model)), model$type)
    }
    expect_identical(labels(terms(saved$models$table$model)), c(colnames(flowers), "soil"))
    expect_equal(predict(saved$calibrator$object, saved$calibrator$scores), saved$calibrator$probabilities)
    expect_equal(kernel_gram(saved$kernel$object, saved$kernel$x), saved$kernel$gram)
    expect_output(print(summary(saved$search)), "2 points")
    expect_output(print(saved$validation), "3-fold")
  })
}
