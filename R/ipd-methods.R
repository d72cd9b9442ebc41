#' Methods for the result of ipd()
#'
#' The print-out shows the gain from the predictions:
#' * `Width` is each standard error as a share of that from the labels alone. The line below the
#'   table gives their geometric mean.
#' * The *weight on the predictions* runs from 0 (ignored) to 1 (fully used).
#' * The *effective number of labels* is how many labels alone would give intervals as narrow. It is
#'   not defined with fixed effects.
#'
#' When labelling was clearly not at random, the default method names the columns that it depended
#' on, and the comparison is with the labels alone under the same weights.
#'
#' An interval is longer on the side where the estimate is skewed, or where the labels could have
#' missed an error, so it need not be the estimate plus or minus a multiple of its standard error.
#' The p-values agree with the intervals. Packages that work from `vcov()` give symmetric ones.
#'
#' Each coefficient has its own degrees of freedom, in `df`; `df.residual()` gives the smallest, for
#' packages that want one number. `nobs()` counts the labeled and unlabeled rows that were used.
#'
#' @param x,object A `rectify_ipd` fit.
#' @param digits A whole number of significant digits.
#' @param parm A character or integer vector of coefficients; all by default.
#' @param level,conf.level A number; the confidence level. The default is the fit's own.
#' @param anytime `TRUE` for intervals that hold at every look together, however often you refit as
#'   labels arrive and whenever you stop. They are about 1.6 times as wide, and narrowest near 500
#'   labels. To move that point, pass the number of labels that you plan, and keep it at every look.
#' @param conf.int A flag; include the interval?
#' @param exponentiate A flag; give odds ratios or rate ratios? Standard errors stay on the log
#'   scale.
#' @param vcov A covariance matrix, for Wald intervals in place of the fit's own; or `NULL`.
#' @param ... Unused.
#' @return `tidy()` gives a data frame with a row for each coefficient, and `glance()` one row for
#'   the fit, with any `fixed_effects` and `clusters`. The others give what they do for `glm()`.
#' @seealso [predict.rectify_ipd()]
#' @examples
#' set.seed(1)
#' fit <- ipd(Y - f ~ X1, data = simdat(model = "logistic"), label = "set_label")
#' summary(fit)
#' confint(fit, "X1", level = 0.9)
#' confint(fit, anytime = TRUE)
#' tidy(fit, exponentiate = TRUE)
#' glance(fit)
#' @name rectify_ipd
NULL

#' @rdname rectify_ipd
#' @importFrom stats nobs
#' @export
nobs.rectify_ipd <- function(object, ...) {
  gain_columns(open_fit(object))$nobs
}

#' @rdname rectify_ipd
#' @importFrom stats df.residual
#' @export
df.residual.rectify_ipd <- function(object, ...) {
  min(open_fit(object)$df)
}

#' @rdname rectify_ipd
#' @export
glance.rectify_ipd <- function(x, ...) {
  x <- open_fit(x)
  is_valid <- x$method != "naive"
  about <- list(method = x$method, model = x$model, valid = is_valid)
  new_frame(c(about, gain_columns(x, list(lambda = x$lambda), is_valid), panel_columns(x)))
}

#' @rdname rectify_ipd
#' @export
print.rectify_ipd <- function(x, digits = 3L, ...) {
  print_ipd(open_fit(x), c("df", "Eff. labels"), digits)
  invisible(x)
}

#' @rdname rectify_ipd
#' @export
summary.rectify_ipd <- function(object, ...) {
  check_no_dots(...)
  fit <- open_fit(object)
  table <- cbind(fit$coefficients, fit$se, fit$coefficients / fit$se, fit$p_value)
  letter <- if (fit$options$small_sample) "t" else "z"
  p_name <- if (fit$options$alternative == "two-sided") sprintf("Pr(>|%s|)", letter) else "p-value"
  colnames(table) <- c("Estimate", "Std. Error", paste(letter, "value"), p_name)
  structure(list(fit = fit, coefficients = table), class = "rectify_ipd_summary")
}

#' @export
print.rectify_ipd_summary <- function(x, digits = 3L, ...) {
  print_ipd(open_fit(x$fit), character(), digits)
  invisible(x)
}

#' @param fit A `rectify_ipd` fit.
#' @inheritParams print_gains
#' @noRd
print_ipd <- function(fit, hidden, digits) {
  columns <- cbind(
    df = format_count(round(fit$df)),
    `p-value` = vapply(fit$p_value, format.pval, "", digits = 2L, eps = 1e-4, scientific = FALSE)
  )
  hidden <- c(
    hidden,
    if (fit$method %in% c("classical", "naive") || any(fit$labels_alone_se == Inf)) {
      c("Width", "Eff. labels")
    },
    if (!is.null(fit$spec$effects)) "Eff. labels",
    if (!fit$options$small_sample) "df",
    if (fit$is_proportion) "p-value"
  )
  closing <- c(describe_unsupported(fit), describe_gain(fit), suggest_shares(fit))
  print_gains(fit, describe_fit(fit), columns, hidden, closing, digits)
}

#' Whoever fits `y - f ~ 1` to classes without naming a model probably wants their shares
#' @inheritParams print_ipd
#' @noRd
suggest_shares <- function(fit) {
  is_chosen <- is.null(fit$options$model) && fit$model %in% c("logistic", "multinomial")
  if (is_chosen && identical(fit$covariates$names, "(Intercept)")) {
    "These are log odds. For the share of each class, use model = \"mean\"."
  }
}

#' @inheritParams print_ipd
#' @noRd
describe_estimand <- function(fit) {
  if (fit$model == "logistic" && length(versus_terms(fit$covariates))) {
    return(paste("Bradley-Terry model of", fit$outcome$name))
  }
  models[[fit$model]]$title(fit$outcome, fit$options)
}

#' @inheritParams print_ipd
#' @noRd
describe_fit <- function(fit) {
  by_class <- models[[fit$model]]$by_class
  is_multi <- fit$method == "ppi_plusplus" && by_class
  abstentions <- double_quote(first_few(fit$abstentions))
  c(
    paste0(describe_estimand(fit), ", by ", if (is_multi) "multi", ipd_methods[[fit$method]]$title),
    describe_rows(fit, describe_design(fit$spec, fit$strata, c(fit$clusters, fit$second_clusters))),
    describe_effects(fit),
    describe_baselines(fit$covariates),
    if (length(abstentions)) paste("Kept as abstentions:", toString(abstentions)),
    if (by_class && isTRUE(fit$outcome$is_ordered)) {
      paste(
        "The order of the classes is not used. For an ordinal model, use ipd_boot(function(d)",
        "coef(MASS::polr(y ~ x, d)), data, predicted = c(y = \"f\"))."
      )
    }
  )
}

#' The gain from the predictions
#' @inheritParams print_ipd
#' @noRd
describe_gain <- function(fit) {
  if (is_exact(fit)) {
    return("Every row is labeled, so the estimates are exact.")
  }
  is_recalibrated <- fit$method == "adaptive" &&
    (fit$direct_share < 0.5 || !is.null(fit$spec$effects)) &&
    fit$lambda > 0
  how <- if (is_recalibrated) ", after recalibration" else ""
  switch(
    fit$method,
    classical = "The predictions were not used.",
    naive = "INVALID: predictions were taken for the truth, so these intervals need not cover it.",
    c(
      sprintf("Weight on the predictions: %.2f%s", fit$lambda, how),
      if (any(fit$labels_alone_se == Inf)) {
        "The labels alone are too few to absorb the effects and estimate every slope."
      } else {
        describe_width(fit)
      },
      describe_labelling(fit)
    )
  )
}
