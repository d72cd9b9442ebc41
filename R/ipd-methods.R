#' Methods for the result of ipd()
#'
#' The print-out says what the predictions bought: the weight that they got, each interval's `Width`
#' as a share of that from the labels alone, and the effective number of labels, which is how many
#' the labels alone would need for intervals as narrow. Widths are compared by their standard
#' errors, and averaged geometrically over the coefficients.
#'
#' Each coefficient has its own degrees of freedom, in `df`; `df.residual()` gives the smallest, for
#' packages that want one number. `nobs()` counts the labeled and unlabeled rows that were used.
#'
#' @param x,object A `rectify_ipd` fit.
#' @param digits A whole number of significant digits.
#' @param parm A character or integer vector of coefficients; all by default.
#' @param level,conf.level A number; the confidence level. The default is the fit's own.
#' @param conf.int A flag; include the interval?
#' @param exponentiate A flag; give odds ratios or rate ratios? Standard errors stay on the log
#'   scale.
#' @param ... Unused.
#' @return `tidy()` gives a data frame with a row for each coefficient, and `glance()` one row for
#'   the fit. The others give what they do for `glm()`.
#' @seealso [predict.rectify_ipd()]
#' @examples
#' set.seed(1)
#' fit <- ipd(Y - f ~ X1, data = simdat(model = "logistic"), label = "set_label")
#' summary(fit)
#' confint(fit, "X1", level = 0.9)
#' tidy(fit, exponentiate = TRUE)
#' glance(fit)
#' @name rectify_ipd
NULL

#' @rdname rectify_ipd
#' @export
vcov.rectify_ipd <- function(object, ...) {
  check_ipd_fit(object, "object")$vcov
}

#' @rdname rectify_ipd
#' @importFrom stats nobs
#' @export
nobs.rectify_ipd <- function(object, ...) {
  check_ipd_fit(object, "object")
  object$n + object$N
}

#' @rdname rectify_ipd
#' @importFrom stats df.residual
#' @export
df.residual.rectify_ipd <- function(object, ...) {
  check_ipd_fit(object, "object")
  min(object$df)
}

#' @rdname rectify_ipd
#' @export
confint.rectify_ipd <- function(object, parm, level = 1 - object$options$alpha, ...) {
  check_no_dots(...)
  check_ipd_fit(object, "object")
  check_number(level, "level", 0, 1, open = TRUE)
  alpha <- 1 - level
  ends <- if (abs(alpha - object$options$alpha) < 1e-12) {
    object$ci
  } else if (is.null(object$inversion)) {
    ipd_interval(object, alpha)
  } else {
    refit_ipd(object, alpha = alpha)$ci
  }
  percent <- switch(
    object$options$alternative,
    less = c(0, level),
    greater = c(alpha, 1),
    c(alpha / 2, 1 - alpha / 2)
  )
  colnames(ends) <- paste(signif(100 * percent, 6L), "%")
  if (missing(parm) || is.null(parm)) {
    return(ends)
  }
  ends[vapply(parm, coordinate_position, 0L, rownames(ends), "parm"), , drop = FALSE]
}

#' @rdname rectify_ipd
#' @export
tidy.rectify_ipd <- function(
  x,
  conf.int = TRUE, # nolint: object_name_linter.
  conf.level = 1 - x$options$alpha, # nolint: object_name_linter.
  exponentiate = FALSE,
  ...
) {
  check_ipd_fit(x, "x")
  check_flag(conf.int, "conf.int")
  check_flag(exponentiate, "exponentiate")
  if (exponentiate && !x$model %in% c("logistic", "poisson", "multinomial")) {
    abort_rectify(
      "option",
      "{.arg exponentiate} needs a model on a log scale, not {.val {x$model}}."
    )
  }
  scale <- if (exponentiate) exp else identity
  columns <- list(
    term = names(x$coefficients),
    estimate = scale(x$coefficients),
    std.error = x$se,
    statistic = ifelse(x$se > 0, x$coefficients / x$se, NA_real_),
    df = x$df,
    p.value = x$p_value
  )
  if (conf.int) {
    ends <- scale(stats::confint(x, level = conf.level))
    columns <- c(columns, list(conf.low = ends[, 1L], conf.high = ends[, 2L]))
  }
  if (x$method == "naive") {
    columns$note <- rep("invalid: naive", length(x$se))
  }
  new_frame(lapply(columns, unname))
}

#' @rdname rectify_ipd
#' @export
glance.rectify_ipd <- function(x, ...) {
  is_valid <- check_ipd_fit(x, "x")$method != "naive"
  ratio <- if (is_valid) typical_width_ratio(x) else NA_real_
  new_frame(list(
    method = x$method,
    model = x$model,
    valid = is_valid,
    nobs = nobs.rectify_ipd(x),
    n_labeled = x$n,
    n_unlabeled = x$N,
    lambda = x$lambda,
    width_ratio = ratio,
    effective_labels = x$n / ratio^2
  ))
}
