# Plots of a model's predictions, of a search, and of a validation.

plot.mercer_svm <- function(x, data, formula = NULL, fill = TRUE, grid = 50, slice = list(),
                            symbolPalette = palette(), svSymbol = "x", dataSymbol = "o",
                            color.palette = NULL, ...) {
  design <- x$engine$design
  if (x$engine$is_gram || !is.null(x$engine$objects)) fail("the model has no variables to plot")
  if (isTRUE(design$has_strings)) fail("a model of strings has no regions to plot")
  if (x$engine$machine == "kernel-pca") fail("kernel-pca predicts no regions; use plot(predict(model, data))")
  if (!is.null(x$engine$targets)) fail("regions are of one response, but the model predicts several")
  if (missing(data)) fail("give the training rows as `data`")
  data <- as.data.frame(as_table(data))
  variables <- design$variables %||% names(data)
  axes <- if (is.null(formula)) variables else all.vars(formula)
  if (length(axes) != 2 || !all(axes %in% variables)) {
    fail("`formula` must choose two of the model's variables, as in vertical ~ horizontal")
  }
  shown <- data[positions_of(rev(axes), names(data))]
  if (any(vapply(shown, is_categorical, NA))) fail("the axes must be numbers")

  # The legend goes to the right, and the margins stay so that more can be drawn.
  classes <- if (x$engine$machine == "one-class") c("FALSE", "TRUE") else x$levels
  key_columns <- ceiling(length(classes) / 15)
  key_lines <- max(key_columns, 1) * (3 + max(nchar(classes), 6) * 0.45)
  graphics::par(mar = replace(graphics::par("mar"), 4, min(key_lines, 16) + 1))
  canvas <- list(shown[[1]], shown[[2]], type = "n", xlab = axes[2], ylab = axes[1], main = x$type)
  do.call(graphics::plot, utils::modifyList(canvas, list(...)))

  key <- NULL
  if (check_flag(fill)) {
    fixed <- slice_values(data[positions_of(variables, names(data))], slice, axes)
    key <- draw_regions(x, fixed, names(shown), check_count(grid, 2), classes, color.palette)
  }
  colours <- symbolPalette[1]
  if (!is.null(classes)) {
    class_colours <- rep_len(symbolPalette, length(classes))
    has_response <- !is.null(x$levels) && !is.null(design$response) && all(all.vars(design$response) %in% names(data))
    y <- if (has_response) eval(design$response, data) else stats::predict(x, data)
    colours <- class_colours[match(y, classes)]
    key <- c(list(legend = classes, text.col = class_colours, ncol = key_columns), key["fill"])
  }
  is_support <- seq_len(nrow(data)) %in% x$index
  colours <- rep_len(colours, nrow(data))
  graphics::points(shown[!is_support, ], pch = dataSymbol, col = colours[!is_support])
  graphics::points(shown[is_support, ], pch = svSymbol, col = colours[is_support])
  if (!is.null(key)) draw_key(key)
  invisible(x)
}

# One row: the values in `slice`, and otherwise 0 or a factor's first level.
slice_values <- function(variables, slice, axes) {
  unknown <- setdiff(names(slice) %||% seq_along(slice), setdiff(names(variables), axes))
  if (length(unknown)) fail("`slice` names ", quoted(unknown), ", which is not a variable off the axes")
  fixed <- lapply(variables, function(values) if (is_categorical(values)) sort(values)[1] else 0)
  fixed[names(slice)] <- slice
  fixed
}

# Fills the plot, and returns the arguments of its legend.
draw_regions <- function(model, fixed, axes, grid, classes, palette) {
  limits <- graphics::par("usr")
  across <- seq(limits[1], limits[2], length.out = grid)
  up <- seq(limits[3], limits[4], length.out = grid)
  fixed[axes] <- expand.grid(across, up)
  predicted <- stats::predict(model, data.frame(fixed, check.names = FALSE))
  if (is.null(classes)) {
    breaks <- pretty(predicted, 10)
    predicted <- cut(predicted, c(breaks, if (length(breaks) == 1) breaks + 1), include.lowest = TRUE)
    palette <- palette %||% function(count) grDevices::hcl.colors(count + 3, "Blues", rev = TRUE)[seq_len(count)]
  }
  bands <- classes %||% levels(predicted)
  colours <- (palette %||% function(count) grDevices::hcl.colors(count, "Pastel 1"))(length(bands))
  regions <- matrix(match(predicted, bands), grid)
  graphics::image(across, up, regions, col = colours, breaks = 0:length(bands) + 0.5, add = TRUE)
  graphics::box()
  list(legend = bands, fill = colours)
}

draw_key <- function(key) {
  corner <- list(x = graphics::grconvertX(1, "npc"), y = graphics::grconvertY(1, "npc"))
  do.call(graphics::legend, c(corner, Filter(Negate(is.null), key), bty = "n", xpd = NA, cex = 0.9))
}

plot.mercer_tune <- function(x, type = c("contour", "perspective"), theta = 60, col = "lightblue",
                             main = "Performance of svm", xlab = NULL, ylab = NULL, swapxy = FALSE,
                             transform.x = identity, transform.y = identity, transform.z = identity,
                             color.palette = grDevices::hcl.colors, nlevels = 10, ...) {
  points <- x$performances %||% fail("the search did not keep its performances")
  varying <- Filter(function(name) length(unique(points[[name]])) > 1, names(x$best.parameters))
  # Numbers come first, so that an automatic search shows gamma and cost.
  varying <- varying[order(!vapply(points[varying], is.numeric, NA))]
  axes <- utils::head(if (length(varying)) varying else names(x$best.parameters), 2)
  if (check_flag(swapxy)) axes <- rev(axes)
  steps <- lapply(points[axes], function(values) sort(unique(values), na.last = TRUE))
  places <- Map(match, points[axes], steps)
  best <- Map(match, x$best.parameters[axes], steps)
  # Each place shows its best point over the other options.
  least <- function(errors) if (all(is.na(errors))) NA else min(errors, na.rm = TRUE)
  errors <- (transform.z %||% identity)(tapply(points$error, places, least))
  label_axis <- function(side, transform) {
    values <- (transform %||% identity)(steps[[side]])
    texts <- if (is.numeric(values)) as.character(signif(values, 3)) else as.character(values)
    graphics::axis(side, seq_along(values), replace(texts, is.na(values), "none"), gap.axis = 0.25)
  }
  xlab <- xlab %||% axes[1]
  ylab <- ylab %||% c(axes, error_name(x$metric))[2]

  if (length(axes) == 1) {
    graphics::plot(c(errors), type = "b", xaxt = "n", main = main, xlab = xlab, ylab = ylab, ...)
    graphics::points(best[[1]], errors[best[[1]]], pch = 19)
  } else if (match.arg(type) == "perspective") {
    zlab <- error_name(x$metric)
    graphics::persp(errors, theta = theta, col = col, main = main, xlab = xlab, ylab = ylab, zlab = zlab, ...)
    return(invisible(x))
  } else {
    breaks <- pretty(errors, nlevels, min.n = 1)
    if (length(breaks) == 1) breaks <- breaks + 0:1
    colours <- color.palette(length(breaks) - 1)
    graphics::par(mar = replace(graphics::par("mar"), 4, 9))
    graphics::image(
      seq_len(nrow(errors)), seq_len(ncol(errors)), errors,
      breaks = breaks, col = colours, axes = FALSE, main = main, xlab = xlab, ylab = ylab, ...
    )
    graphics::box()
    graphics::points(best[[1]], best[[2]], pch = 21, bg = "white", cex = 1.5)
    label_axis(2, transform.y)
    bands <- paste(format(breaks)[-length(breaks)], "to", format(breaks)[-1])
    draw_key(list(legend = rev(bands), fill = rev(colours), title = error_name(x$metric)))
  }
  label_axis(1, transform.x)
  invisible(x)
}

plot.mercer_validation <- function(x, type = if (is.null(x$residuals)) "roc" else "residuals", ...) {
  type <- match.arg(type, c("roc", "precision-recall", "residuals"))
  if (type == "residuals") {
    if (is.null(x$residuals)) fail("only a regression has residuals")
    canvas <- list(c(x$predicted), c(x$residuals), xlab = "predicted", ylab = "actual - predicted")
  } else {
    curve <- x$curve %||% fail("a curve needs two classes, or a `positive.class`")
    canvas <- if (type == "roc") {
      list(c(0, curve$false.positive.rate), c(0, curve$recall), type = "l", xlab = "false positive rate", ylab = "recall")
    } else {
      list(c(0, curve$recall), c(curve$precision[1], curve$precision), type = "S", xlab = "recall", ylab = "precision")
    }
    canvas$ylim <- 0:1
  }
  do.call(graphics::plot, utils::modifyList(canvas, list(...)))
  # No error, or what chance would give.
  guide <- switch(type, residuals = c(0, 0), roc = c(0, 1), c(utils::tail(x$curve$precision, 1), 0))
  graphics::abline(coef = guide, col = "grey")
  invisible(x)
}
