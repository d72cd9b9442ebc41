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
  outcome <- check_ipd_fit(object, "object")$outcome
  has_classes <- object$model %in% c("logistic", "multinomial")
  check_choice(type, "type", c("link", "response", if (has_classes) "class"))
  check_flag(se.fit, "se.fit")
  if (se.fit && type == "class") {
    abort_rectify("option", "A predicted class has no {.arg se.fit}.")
  }
  model <- list(
    theta = matrix(object$coefficients, length(object$covariates$names)),
    covariance = if (se.fit) object$vcov,
    family = if (type == "link") "gaussian" else outcome_families(outcome)$model_family
  )
  out <- bind_parts(lapply(design_parts(object, newdata), function(part) {
    .Call(ffi_ipd_predict, part, model, native_runtime())
  }))
  if (type == "class") {
    means <- if (ncol(out$fit) == 1L) cbind(1 - out$fit, out$fit) else out$fit
    return(factor(outcome$shown[max.col(means, "first")], outcome$shown))
  }
  shape <- function(values) {
    if (anyNA(values)) {
      values[is.nan(values)] <- NA
    }
    if (ncol(values) == 1L && object$model != "multinomial") {
      return(drop(values))
    }
    `colnames<-`(values, utils::tail(outcome$shown, ncol(values)))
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

#' The numbers of the rows that a fit used: those of `data`, and those of `unlabeled_data`
#' @param fit A `rectify_ipd` fit.
#' @noRd
used_rows <- function(fit) {
  labeled <- row_numbers(fit$labeled_rows)
  unlabeled <- row_numbers(fit$unlabeled_rows %||% integer())
  if (is.null(fit$study$unlabeled)) {
    all_rows <- seq_len(nrow(fit$study$data))
    uses_all <- length(labeled) + length(unlabeled) == length(all_rows)
    list(data = if (uses_all) all_rows else sort(c(labeled, unlabeled)), other = integer())
  } else {
    list(data = labeled, other = unlabeled)
  }
}

#' @inheritParams used_rows
#' @noRd
is_labeled_row <- function(fit) {
  rows <- used_rows(fit)
  labeled <- replace(logical(nrow(fit$study$data)), row_numbers(fit$labeled_rows), TRUE)
  c(labeled[rows$data], logical(length(rows$other)))
}

#' The rows that a fit used, as one data frame with the columns of `data`
#' @inheritParams used_rows
#' @noRd
ipd_data <- function(fit) {
  rows <- used_rows(fit)
  count <- nrow(fit$study$data)
  data <- frame_rows(
    fit$study$data,
    if (length(rows$data) == count) as.double(count) else rows$data
  )
  if (!length(rows$other)) {
    return(data)
  }
  other <- frame_rows(fit$study$unlabeled, rows$other, names(data))
  new_frame(Map(
    function(column, name) {
      join_columns(column, other[[name]] %||% in_rows(column, rep(NA_integer_, nrow(other))))
    },
    data,
    names(data)
  ))
}

#' The model matrix `x` and the `offset` (no columns, or one) of some rows
#' @inheritParams used_rows
#' @param newdata Data frame, or `NULL` for the rows that the fit used.
#' @noRd
ipd_design <- function(fit, newdata = NULL) {
  bind_parts(lapply(design_parts(fit, newdata), function(part) {
    lapply(part[c("x", "offset")], load_columns, part$rows)
  }))
}

#' @param parts List of one or two lists of matrices.
#' @noRd
bind_parts <- function(parts) {
  Reduce(function(first, second) Map(rbind, first, second), parts)
}

#' For each data frame that holds some of the rows: its `rows`, and the native `x` and `offset`
#' @inheritParams ipd_design
#' @noRd
design_parts <- function(fit, newdata) {
  study <- fit$study
  part <- function(both, k, rows, arg) {
    values <- lapply(both, function(pair) covariate_values(pair[[k]]))
    c(covariate_columns(fit$covariates, values, rows, arg), list(rows = rows))
  }
  if (!is.null(newdata)) {
    newdata <- as_plain_frame(newdata, "newdata")
    lapply(fit$variables, check_row_by_row, study$data, fit$labeled_rows, study$env, "in `newdata`")
    examples <- level_examples(fit$variables, study$data, fit$labeled_rows)
    both <- lapply(fit$variables, evaluate_together, examples, newdata, study$env, "newdata")
    return(list(part(both, 2L, as.double(nrow(newdata)), "newdata")))
  }
  rows <- used_rows(fit)
  other <- if (length(rows$other)) study$unlabeled
  for (name in setdiff(names(study$replacements), names(other))[!is.null(other)]) {
    other[[name]] <- in_rows(study$data[[name]], rep(NA_integer_, nrow(other)))
  }
  both <- lapply(fit$variables, evaluate_together, study$data, other, study$env)
  c(
    list(part(both, 1L, rows$data, "data")),
    if (!is.null(other)) list(part(both, 2L, rows$other, "unlabeled_data"))
  )
}
