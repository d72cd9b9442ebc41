#' Fitted values from the result of ipd()
#'
#' These come from the fitted regression and the covariates alone, as for `glm()`; they do not use
#' the predictions. A row with a missing covariate gets `NA`.
#'
#' @param object,x A `rectify_ipd` fit.
#' @param newdata A data frame. The default is the rows that the fit used, those of `data` first;
#'   the rows of [partitions()] are left out.
#' @param type,type.predict A string: `"link"` for the linear predictor, `"response"` for the mean
#'   or the class probabilities, or `"class"` for the likeliest class.
#' @param se.fit,se_fit A flag; add standard errors?
#' @param ... Unused.
#' @return `predict()` gives a vector, or for a multinomial or for class shares a matrix with a
#'   column for each class; with `se.fit`, a list of `fit` and `se.fit`. `augment()` gives the data
#'   with `.fitted` added, and `.labeled` too when `newdata` is not given.
#' @examples
#' set.seed(1)
#' fit <- ipd(Y - f ~ X1, data = simdat(model = "logistic"), label = "set_label")
#' predict(fit, data.frame(X1 = -1:1), type = "response", se.fit = TRUE)
#' head(augment(fit))
#' @export
predict.rectify_ipd <- function(
  object,
  newdata = NULL,
  type = "link",
  se.fit = FALSE, # nolint: object_name_linter.
  ...
) {
  check_no_dots(...)
  fit <- open_fit(object)
  check_has_fitted_values(fit)
  classes <- fit$outcome$classes
  traits <- models[[fit$model]]
  check_choice(type, "type", c("link", "response", if (traits$has_classes) "class"))
  if (check_flag(se.fit, "se.fit") && type == "class") {
    abort_rectify("option", "A predicted class has no {.arg se.fit}.")
  }
  model <- list(
    theta = matrix(fit$coefficients, length(fit$covariates$names)),
    covariance = if (se.fit) fit$vcov,
    family = if (type == "link") "gaussian" else traits$family
  )
  out <- .Call(ffi_ipd_predict, fit_columns(fit, newdata), model, native_runtime())
  if (type == "class") {
    return(likeliest_class(out$fit, classes))
  }
  shape <- function(values) {
    if (anyNA(values)) {
      values[is.nan(values)] <- NA
    }
    if (ncol(values) == 1L && !traits$by_class) {
      return(drop(values))
    }
    `colnames<-`(values, utils::tail(classes, ncol(values)))
  }
  if (se.fit) list(fit = shape(out$fit), se.fit = shape(out$se)) else shape(out$fit)
}

#' @rdname predict.rectify_ipd
#' @export
augment.rectify_ipd <- function(
  x,
  newdata = NULL,
  type.predict = "link", # nolint: object_name_linter.
  se_fit = FALSE,
  ...
) {
  x <- if (is.null(newdata)) with_own_rows(x) else open_fit(x)
  fitted <- predict.rectify_ipd(x, newdata, type.predict, se_fit, ...)
  data <- if (is.null(newdata)) ipd_data(x) else as_plain_frame(newdata, "newdata")
  if (is.null(newdata)) {
    data$.labeled <- is_labeled_row(x)
  }
  data$.fitted <- if (se_fit) fitted$fit else fitted
  if (se_fit) {
    data$.se.fit <- fitted$se.fit
  }
  data
}

#' The numbers of the rows that a fit used, among those of `data` and then of `unlabeled_data`
#' @param fit A `rectify_ipd` fit.
#' @noRd
used_rows <- function(fit) {
  size <- nrow(fit$spec$data)
  other <- if (is.data.frame(fit$spec$unlabeled) && fit$N > 0) fit$spec$unlabeled
  if (fit$n + fit$N == size + NROW(other) && !is_partitions(fit$spec$unlabeled)) {
    return(seq_len(size + NROW(other)))
  }
  unlabeled <- row_numbers(fit$unlabeled_rows %||% integer())
  sort(c(row_numbers(fit$labeled_rows), unlabeled + if (is.null(other)) 0L else size))
}

#' @inheritParams used_rows
#' @noRd
is_labeled_row <- function(fit) {
  rows <- used_rows(fit)
  replace(logical(max(rows)), row_numbers(fit$labeled_rows), TRUE)[rows]
}

#' All rows of `data`, and then those of any `unlabeled_data` that the fit read
#' @inheritParams used_rows
#' @param columns Character vector.
#' @noRd
joined_data <- function(fit, columns = names(fit$spec$data)) {
  spec <- with_own_rows(fit)$spec
  data <- frame_rows(spec$data, all_rows(spec$data), columns)
  is_joined <- is.data.frame(spec$unlabeled) && fit$N > 0
  if (is_joined) join_frames(data, spec$unlabeled, is_strict = FALSE) else data
}

#' The rows that a fit used, as one data frame with the columns of `data`
#' @inheritParams joined_data
#' @noRd
ipd_data <- function(fit, columns = names(fit$spec$data)) {
  data <- joined_data(fit, columns)
  rows <- used_rows(fit)
  if (length(rows) == nrow(data)) data else take_rows(data, rows)
}

#' The `rows`, and the native `x` and `offset`, of new data or of the rows that a fit used
#' @inheritParams used_rows
#' @param newdata Data frame, or `NULL`.
#' @noRd
fit_columns <- function(fit, newdata) {
  variables <- fit$covariates$variables
  if (is.null(newdata)) {
    arg <- "data"
    data <- joined_data(fit, inputs_of(variables))
    rows <- used_rows(fit)
    values <- lapply(variables, evaluate_in_slices, data, arg)
  } else {
    arg <- "newdata"
    data <- as_plain_frame(newdata, arg)
    rows <- all_rows(data)
    lapply(variables, check_row_by_row, fit$spec$data, fit$labeled_rows, "in `newdata`")
    values <- lapply(variables, evaluate_new, data, arg)
  }
  c(model_columns(fit$covariates, values, rows, arg), list(rows = rows))
}
