# The learners "classif.mercer" and "regr.mercer" for mlr3.

register_mlr3 <- function() {
  mlr3::mlr_learners$add("classif.mercer", function() classification_learner()$new())
  mlr3::mlr_learners$add("regr.mercer", function() regression_learner()$new())
}

utils::globalVariables(c("self", "private", "super"))

# The classes are made on demand, as they inherit from a package that may be absent.
classification_learner <- function() {
  R6::R6Class("LearnerClassifMercer",
    inherit = mlr3::LearnerClassif, parent_env = topenv(),
    public = list(initialize = function() {
      do.call(super$initialize, c(learner_fields("classif", "classification", c("twoclass", "multiclass")), list(
        predict_types = c("response", "prob")
      )))
    }),
    private = list(
      .train = function(task) {
        train_learner(self, task, private$.get_weights(task), probability = self$predict_type == "prob")
      },
      .predict = function(task) {
        wants_probabilities <- self$predict_type == "prob"
        labels <- predict_learner(self, task, probability = wants_probabilities)
        probabilities <- if (wants_probabilities) by_all_levels(attr(labels, "probabilities"), task$class_names)
        list(response = as.character(labels), prob = probabilities)
      }
    )
  )
}

regression_learner <- function() {
  R6::R6Class("LearnerRegrMercer",
    inherit = mlr3::LearnerRegr, parent_env = topenv(),
    public = list(initialize = function() do.call(super$initialize, learner_fields("regr", "regression"))),
    private = list(
      .train = function(task) train_learner(self, task, private$.get_weights(task)),
      .predict = function(task) list(response = unname(predict_learner(self, task)))
    )
  )
}

learner_fields <- function(prefix, task, properties = NULL) {
  list(
    id = paste0(prefix, ".mercer"), label = "Support Vector Machine", man = "mercer::frameworks", packages = "mercer",
    param_set = learner_parameters(task), properties = c(properties, "weights"),
    feature_types = c("logical", "integer", "numeric", "character", "factor", "ordered")
  )
}

# Every option of the task's machines, by svm()'s name for it. Those that are tuned most have ranges.
learner_parameters <- function(task) {
  machines <- svm_machines()
  types <- machines$type[machines$task == task]
  arguments <- c(unique(unlist(lapply(types, function(type) svm_options(type)$argument))), "strings")
  typed <- list(
    type = paradox::p_fct(types, default = types[1], tags = "train"),
    cost = paradox::p_dbl(0, default = 1, tags = "train"),
    nu = paradox::p_dbl(0, 1, default = 0.5, tags = "train"),
    epsilon = paradox::p_dbl(0, default = 0.1, tags = "train"),
    gamma = paradox::p_dbl(0, tags = "train"),
    degree = paradox::p_int(0, default = 3, tags = "train"),
    coef0 = paradox::p_dbl(default = 0, tags = "train"),
    tolerance = paradox::p_dbl(0, default = 0.001, tags = "train"),
    shrinking = paradox::p_lgl(default = TRUE, tags = "train"),
    # mlr3's learners keep to one thread until set_threads() gives them more.
    threads = paradox::p_int(1, init = 1L, tags = c("train", "predict", "threads"))
  )
  others <- sapply(setdiff(arguments, names(typed)), function(name) paradox::p_uty(tags = "train"), simplify = FALSE)
  do.call(paradox::ps, c(typed[c("type", intersect(names(typed), arguments))], others))
}

task_features <- function(task) as.data.frame(task$data(cols = task$feature_names))

train_learner <- function(learner, task, weights, ...) {
  svm_with(task_features(task), task$truth(), weights, c(learner$param_set$get_values(tags = "train"), list(...)))
}

predict_learner <- function(learner, task, ...) {
  stats::predict(learner$model, task_features(task), ..., threads = learner$param_set$values$threads)
}
