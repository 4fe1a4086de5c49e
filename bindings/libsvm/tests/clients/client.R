# A user of e1071. Its probabilities draw on R's generator, so they are not compared.
library(e1071)
train <- iris[c(TRUE, FALSE), ]
model <- svm(Species ~ ., train, cost = 2, tolerance = 1e-6)
labels <- predict(model, iris, decision.values = TRUE)
line <- svm(Sepal.Length ~ ., train, tolerance = 1e-6)
cat(model$index, labels, attr(labels, "decision.values"), predict(line, iris), "\n", file = "out")
