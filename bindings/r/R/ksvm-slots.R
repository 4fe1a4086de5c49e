# A model in the layout of kernlab's class "ksvm". A function there is the sum of `coef` times the kernel, less `b`.

# `y` is the response as it was given.
ksvm_slots <- function(model, type, input, y) {
  places <- support_places(model)
  coefs <- matrix(0, length(input$examples$rows), ncol(model$coefs))
  coefs[places, ] <- model$coefs * model$engine$sign
  slots <- list(
    type = type, kernelf = input$kernelf, SVindex = sort(places), nSV = length(places), prior = list(NULL),
    b = model$rho * model$engine$sign, obj = -problem_report(model)$dual_objective / response_unit(model$y.scale)^2
  )
  if (!is.null(input$scaling)) slots$scaling <- c(input$scaling, list(y.scale = model$y.scale))
  rows_at <- function(places) if (!is.character(input$kernelf)) take_rows(input$x, places)
  own <- if (is.null(model$labels)) {
    single_slots(model, coefs[, 1], rows_at, y)
  } else {
    classes <- match(as.integer(as.factor(y)), model$labels)
    layout <- switch(type, "spoc-svc" = spoc_slots, "kbb-svc" = kbb_slots, pair_slots)
    c(layout(coefs, classes, rows_at, slots), class_slots(model, y))
  }
  slots[names(own)] <- own
  Filter(Negate(is.null), slots)
}

# For regression, whose response and fitted values kernlab keeps in scaled units, and for novelty detection.
single_slots <- function(model, coefs, rows_at, y) {
  places <- which(coefs != 0)
  slots <- list(alpha = coefs[places], coef = coefs[places], alphaindex = places, xmatrix = rows_at(places))
  fitted <- if (!is.null(model$fitted)) matrix(model$fitted)
  if (model$engine$machine == "one-class") {
    return(c(slots, list(ymatrix = 1, nclass = 1L, fitted = fitted, error = if (length(fitted)) mean(!fitted))))
  }
  y <- (y - model$y.scale[["scaled:center"]] %||% 0) / response_unit(model$y.scale)
  if (length(fitted)) fitted[] <- model$decision.values
  error <- if (length(fitted)) mean((fitted - y)^2)
  c(slots, list(ymatrix = y, lev = sort(unique(y)), nclass = length(unique(y)), fitted = fitted, error = error))
}

class_slots <- function(model, y) {
  lev <- if (is.factor(y)) levels(y)[model$labels] else sort(unique(y))[model$labels]
  # kernlab takes the first levels for the classes, and wants a level for each probability and no more.
  if (is.factor(y) && !model$compprob) lev <- union(lev, levels(y))
  slots <- list(lev = lev, nclass = model$nclasses, ymatrix = if (is.factor(y)) as.integer(y) else y)
  if (is.null(model$fitted)) return(slots)
  fitted <- lev[if (model$compprob) most_voted(model) else match(as.integer(model$fitted), model$labels)]
  c(slots, list(fitted = if (is.factor(y)) factor(fitted, lev) else fitted, error = mean(fitted != y)))
}

# kernlab's labels go by the votes, even where there are probabilities.
most_voted <- function(model) {
  pairs <- utils::combn(model$nclasses, 2)
  votes_for <- function(side, has_won) has_won %*% diag(model$nclasses)[pairs[side, ], , drop = FALSE]
  max.col(votes_for(1, model$decision.values > 0) + votes_for(2, model$decision.values < 0), "first")
}

# One-vs-one. A row's `coefs` have a column for each class but its own.
pair_slots <- function(coefs, classes, rows_at, slots) {
  pairs <- utils::combn(ncol(coefs) + 1, 2, simplify = FALSE)
  by_row <- lapply(pairs, function(pair) {
    (classes %in% pair[1]) * coefs[, pair[2] - 1] + (classes %in% pair[2]) * coefs[, pair[1]]
  })
  parts <- nonzero_slots(by_row)
  counts <- tabulate(classes)
  c(parts, list(
    alpha = if (slots$type == "C-svc") lapply(parts$coef, abs) else parts$coef,
    xmatrix = if (!is.character(slots$kernelf)) lapply(parts$alphaindex, rows_at),
    prior = lapply(pairs, function(pair) list(prior1 = counts[pair[2]], prior0 = counts[pair[1]]))
  ))
}

nonzero_slots <- function(functions) {
  list(coef = lapply(functions, function(coefs) coefs[coefs != 0]), alphaindex = lapply(functions, function(coefs) which(coefs != 0)))
}

columns_of <- function(matrix) lapply(seq_len(ncol(matrix)), function(at) matrix[, at])

spoc_slots <- function(coefs, classes, rows_at, slots) {
  c(nonzero_slots(columns_of(coefs)), list(alpha = coefs, xmatrix = rows_at(seq_along(classes)), b = 0))
}

# A row has an alpha for each class but its own. The margin, and so each function, is twice the library's.
kbb_slots <- function(coefs, classes, rows_at, slots) {
  own <- replace(classes, is.na(classes), 1)
  alpha <- -2 * matrix(t(coefs)[t(col(coefs) != own)], nrow(coefs), byrow = TRUE)
  coef <- nonzero_slots(columns_of(alpha))$coef
  list(
    alpha = alpha, coef = coef, b = -vapply(coef, sum, 0), obj = 4 * slots$obj, xmatrix = rows_at(seq_along(classes)),
    alphaindex = lapply(seq_len(ncol(coefs)), function(class) intersect(slots$SVindex, which(classes == class)))
  )
}

# Each pair's second class has the probability 1 / (1 + exp(A f + B)).
sigmoids <- function(model) {
  series <- function(name) .Call(C_model_series, live_handle(model), name)
  if (!length(series("platt_slopes"))) unserved("the held-out scores of some class are no better than chance")
  Map(function(slope, intercept) list(A = -slope, B = -intercept), series("platt_slopes"), series("platt_intercepts"))
}
