# Methods for marginaleffects, and for insight, through which it reads a model.
# nolint start: object_name_linter, object_length_linter.

.onLoad <- function(libname, pkgname) {
  known <- getOption("marginaleffects_model_classes")
  options(marginaleffects_model_classes = union(known, "rectify_ipd"))
}

#' @exportS3Method insight::get_data
get_data.rectify_ipd <- function(x, ...) {
  data <- reference_data(x)
  data[["(weights)"]] <- stats::weights(x)[is_reference_row(x)]
  data
}

#' @exportS3Method insight::find_weights
find_weights.rectify_ipd <- function(x, ...) {
  if (!is.null(x$study$columns$weights)) "(weights)"
}

#' @exportS3Method insight::find_formula
find_formula.rectify_ipd <- function(x, ...) {
  structure(list(conditional = outcome_formula(x)), class = c("insight_formula", "list"))
}

#' The default method counts the unlabeled rows too
#' @exportS3Method insight::get_df
#' @noRd
get_df.rectify_ipd <- function(x, type = "residual", ...) {
  switch(type, model = length(x$coefficients), normal = Inf, stats::df.residual(x))
}

#' @exportS3Method marginaleffects::get_coef
get_coef.rectify_ipd <- function(model, ...) {
  model$coefficients
}

#' The default method would fall back on `vcov()` when another variance is refused
#' @exportS3Method marginaleffects::get_vcov
#' @noRd
get_vcov.rectify_ipd <- function(model, vcov = NULL, ...) {
  if (is.function(vcov)) {
    vcov <- vcov(model)
  }
  if (is.null(vcov) || isTRUE(vcov)) {
    model$vcov
  } else if (is.matrix(vcov)) {
    vcov
  } else if (!isFALSE(vcov)) {
    abort_argument(vcov, "vcov", "a flag, a matrix or a function (the fit's own is robust already)")
  }
}

#' @exportS3Method marginaleffects::get_predict
get_predict.rectify_ipd <- function(model, newdata = insight::get_data(model), type = NULL, ...) {
  type <- check_choice(type %||% "response", "type", c("response", "link", "probs"))
  fitted <- stats::predict(model, newdata, if (type == "link") type else "response")
  out <- data.frame(rowid = newdata[["rowid"]] %||% seq_len(nrow(newdata)), estimate = c(fitted))
  if (is.matrix(fitted)) {
    out$group <- factor(colnames(fitted), colnames(fitted))[c(col(fitted))]
  }
  out
}

#' The one generic that is told how an average will be taken
#' @exportS3Method marginaleffects::sanitize_model_specific
#' @noRd
sanitize_model_specific.rectify_ipd <- function(
  model,
  newdata = NULL,
  by = FALSE,
  wts = FALSE,
  ...
) {
  fault <- if (!isFALSE(by %||% FALSE)) average_fault(model, !isFALSE(wts %||% FALSE))
  # A call to datagrid() can't be evaluated yet, but it is not NULL.
  if (!is.null(fault) && tryCatch(is.null(newdata), error = function(error) FALSE)) {
    abort_rectify(
      "unsupported",
      c(
        "This average would leave out {fault}.",
        i = if (fault == "the sampling weights") "Pass {.code wts = TRUE} to use them.",
        i = "To average over other rows, pass them as {.arg newdata}."
      )
    )
  }
  model
}
# nolint end

#' What keeps an average over [reference_data()] from standing for the population, or `NULL`
#' @param fit A `rectify_ipd` fit.
#' @param is_weighted Flag; does the average use weights?
#' @noRd
average_fault <- function(fit, is_weighted) {
  study <- fit$study
  sees_labeled_only <- fit$N == 0 || length(study$replacements) > 0L
  if (is_partitions(study$unlabeled) || sees_labeled_only && !is.null(study$columns$label_prob)) {
    "the unlabeled rows"
  } else if (!is.null(study$columns$weights) && !is_weighted) {
    "the sampling weights"
  }
}
