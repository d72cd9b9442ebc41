# The methods that all results with intervals share. Their arguments are those of ?rectify_ipd.

coef_estimates <- function(object, ...) {
  as_estimates(object)$estimate
}

vcov_estimates <- function(object, ...) {
  check_no_variance_options(...)
  covariance <- as_estimates(object)$covariance
  if (is.function(covariance)) covariance() else covariance
}

confint_estimates <- function(object, parm = NULL, level = NULL, ..., anytime = FALSE) {
  check_no_dots(...)
  estimates <- as_estimates(object)
  alpha <- alpha_of_level(level, "level", estimates)
  ends <- interval_ends(estimates, anytime_alpha(estimates, alpha, anytime))
  below <- switch(estimates$alternative, less = 0, greater = alpha, alpha / 2)
  colnames(ends) <- paste(signif(100 * (below + c(0, 1 - alpha)), 6L), "%")
  ends[term_positions(parm, rownames(ends)), , drop = FALSE]
}

tidy_estimates <- function(
  x,
  conf.int = TRUE, # nolint: object_name_linter.
  conf.level = NULL, # nolint: object_name_linter.
  exponentiate = FALSE,
  ...,
  vcov = NULL
) {
  check_no_variance_options(...)
  if ("anytime" %in% ...names()) {
    abort_rectify("option", "{.arg anytime} is an argument of {.fn confint}, not of {.fn tidy}.")
  }
  if (any(grepl("^(level$|alpha$|conf.?l)", ...names()))) {
    abort_rectify("option", "{.fn tidy} takes the level as {.arg conf.level}.")
  }
  estimates <- with_covariance(as_estimates(x), vcov)
  alpha <- alpha_of_level(conf.level, "conf.level", estimates)
  if (check_flag(exponentiate, "exponentiate") && !estimates$is_log) {
    abort_rectify("option", "{.arg exponentiate} needs estimates on a log scale.")
  }
  scale <- if (exponentiate) exp else identity
  estimates_table(estimates, if (check_flag(conf.int, "conf.int")) alpha, scale)
}

#' Other packages pass their own options to `vcov()` and `tidy()`, so most dots must be let through
#' @param ... The caller's dots.
#' @noRd
check_no_variance_options <- function(...) {
  given <- function(name) if (name %in% ...names()) ...elt(match(name, ...names()))
  type <- given("type")
  if (!is.null(given("cluster")) || is.character(type) && any(grepl("^(HC|CR)", type))) {
    abort_rectify(
      "option",
      c(
        "The variance is chosen when the model is fitted, and it is robust already.",
        i = "For clustered standard errors, fit again with {.arg cluster}."
      )
    )
  }
}

#' Estimates with Wald intervals from the user's covariance matrix, as modelsummary passes it
#' @param estimates Result of [new_estimates()].
#' @param covariance Numeric matrix, or `NULL` for their own.
#' @noRd
with_covariance <- function(estimates, covariance) {
  if (is.null(covariance)) {
    return(estimates)
  }
  count <- length(estimates$se)
  is_square <- is.numeric(covariance) && identical(dim(covariance), c(count, count))
  if (!is_square || any(diag(covariance) < 0, na.rm = TRUE) || is.null(estimates$df)) {
    abort_argument(covariance, "vcov", "a covariance matrix with a row for each estimate")
  }
  order <- match(names(estimates$estimate), rownames(covariance))
  if (anyNA(order) && !is.null(rownames(covariance))) {
    lacking <- first_few(names(estimates$estimate)[is.na(order)])
    abort_rectify("argument", "{.arg vcov} has no row named {.or {.val {lacking}}}.")
  }
  se <- sqrt(diag(covariance))[if (anyNA(order)) TRUE else order]
  replace(estimates, c("se", "covariance", "rule"), list(se, covariance, "t"))
}

#' @rdname rectify_ipd
#' @export
vcov.rectify_ipd <- vcov_estimates

#' @rdname rectify_ipd
#' @export
confint.rectify_ipd <- confint_estimates

#' @rdname rectify_ipd
#' @export
tidy.rectify_ipd <- tidy_estimates

#' @rdname rectify_boot
#' @export
vcov.rectify_boot <- vcov_estimates

#' @rdname rectify_boot
#' @export
confint.rectify_boot <- confint_estimates

#' @rdname rectify_boot
#' @export
tidy.rectify_boot <- tidy_estimates

#' @rdname predict.rectify_multi_cate
#' @export
confint.rectify_multi_cate <- confint_estimates

#' @param level Number, or `NULL` for the result's own.
#' @param arg String; the argument's name.
#' @inheritParams interval_ends
#' @noRd
alpha_of_level <- function(level, arg, estimates) {
  if (is.null(level)) estimates$alpha else 1 - check_number(level, arg, 0, 1, open = TRUE)
}

#' @param parm Character or integer vector, or `NULL` for all.
#' @param terms Character vector of the estimates' names.
#' @param arg String; the argument's name.
#' @noRd
term_positions <- function(parm, terms, arg = "parm") {
  position <- function(term) {
    if (is.character(term)) {
      match(check_choice(term, arg, terms), terms)
    } else {
      as.integer(check_number(term, arg, 1, length(terms), whole = TRUE))
    }
  }
  if (is.null(parm)) seq_along(terms) else unname(vapply(parm, position, 0L))
}
