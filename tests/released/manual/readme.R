library(mercer)
model <- svm(Species ~ ., iris, cost = 10)
table(predict(model, iris), iris$Species)
