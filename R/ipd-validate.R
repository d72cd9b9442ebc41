# A saved fit may have come from anywhere, so its methods check the fields that they read.

#' @param fit Anything.
#' @param arg String.
#' @noRd
check_ipd_fit <- function(fit, arg = "fit") {
  if (!is.list(fit) || !inherits(fit, "rectify_ipd")) {
    abort_argument(fit, arg, "a result of ipd()")
  }
  check_estimates(fit, ipd_format_version, per_coefficient = "df")
  require_fields(
    fit,
    method = function(x) rlang::is_string(x, names(ipd_methods)),
    model = is_ipd_model,
    lambda = is_finite_number,
    direct_share = is_finite_number,
    effective_n = is_finite_number,
    clusters = is_finite_number,
    strata = is_finite_number,
    is_proportion = rlang::is_bool,
    inversion = function(x) is.null(x) || rlang::is_double(x, 4L),
    formula = rlang::is_formula,
    options = function(x) rlang::is_bool(x$small_sample),
    outcome = is_saved_outcome,
    study = is_saved_study,
    variables = function(x) is_list_of(x, is.language),
    covariates = function(x) is_saved_covariates(x, length(fit$variables)),
    labeled_rows = is_row_set,
    unlabeled_rows = function(x) is.null(x) || is_row_set(x)
  )
}

#' @param fit Object of class `rectify_boot`.
#' @noRd
check_boot_fit <- function(fit) {
  check_estimates(fit, boot_format_version, per_coefficient = "lambda")
  is_draws <- function(x) {
    is.matrix(x) && is.double(x) && ncol(x) == length(fit$se) && all(is.finite(x))
  }
  require_fields(
    fit,
    df = function(x) is_finite_number(x) && x > 0,
    nboot = is_finite_number,
    failed = is_finite_number,
    draws = is_draws,
    labels_alone_draws = is_draws
  )
}

#' The fields that [ipd()] and [ipd_boot()] fits share
#' @param fit List.
#' @param version Whole number; the latest format.
#' @param per_coefficient String; another field that has a number for each coefficient.
#' @noRd
check_estimates <- function(fit, version, per_coefficient) {
  require_fields(fit, format_version = is_finite_number)
  if (fit$format_version > version) {
    abort_rectify("format", "This fit was saved by a later version of rectify; update the package.")
  }
  count <- length(fit[["coefficients"]])
  for (field in c("coefficients", "se", "p_value", "labels_alone_se", per_coefficient)) {
    require_field(count > 0L && rlang::is_double(fit[[field]], count), field)
  }
  require_fields(
    fit,
    coefficients = function(x) !is.null(names(x)) && all(is.finite(x)),
    se = function(x) all(x >= 0),
    ci = function(x) is.double(x) && identical(dim(x), c(count, 2L)),
    vcov = function(x) is.double(x) && identical(dim(x), c(count, count)),
    n = is_count,
    N = is_count,
    omitted = function(x) length(x) == 2L && is_list_of(as.list(x), is_count),
    options = is_saved_options
  )
}

#' @param x List, which is returned invisibly.
#' @param ... Predicates, each named after the field that it tests.
#' @noRd
require_fields <- function(x, ...) {
  tests <- list(...)
  for (k in seq_along(tests)) {
    require_field(tests[[k]](x[[names(tests)[k]]]), names(tests)[k])
  }
  invisible(x)
}

#' @param x Anything.
#' @noRd
is_count <- function(x) {
  is_finite_number(x) && x >= 0
}

#' @param x Anything.
#' @noRd
is_ipd_model <- function(x) {
  rlang::is_string(x, ipd_models)
}

#' C checks only the last row number against a column's length
#' @param x Anything.
#' @noRd
is_row_set <- function(x) {
  if (is.integer(x)) {
    !anyNA(x) && !is.unsorted(x, strictly = TRUE) && all(x[1L] > 0L, na.rm = TRUE)
  } else {
    is_count(x) && x <= .Machine$integer.max
  }
}

#' @param x Anything.
#' @noRd
is_saved_options <- function(x) {
  is.list(x) &&
    is_count(x$alpha) &&
    x$alpha < 1 &&
    rlang::is_string(x$alternative, c("two-sided", "less", "greater"))
}

#' @param x Anything.
#' @noRd
is_saved_outcome <- function(x) {
  is.list(x) && is_ipd_model(x$model) && rlang::is_string(x$name) && rlang::is_bool(x$is_numeric)
}

#' @param x Anything.
#' @noRd
is_saved_study <- function(x) {
  is.list(x) &&
    is.data.frame(x$data) &&
    is.environment(x$env) &&
    is.language(x$outcome) &&
    is.list(x$columns) &&
    rlang::is_formula(x$terms)
}

#' @param x Anything.
#' @param count Whole number; how many variables the fit reads.
#' @noRd
is_saved_covariates <- function(x, count) {
  is_variable <- function(variable) {
    is.list(variable) &&
      is_count(variable$width) &&
      variable$width <= most_coefficients &&
      (variable$width > 0L || is.character(variable$levels) && is.matrix(variable$contrasts))
  }
  is_coding <- function(coding) {
    is.integer(coding) &&
      all(coding %in% 1:2) &&
      length(names(coding)) > 0L &&
      all(names(coding) %in% names(x$variables))
  }
  is.list(x) &&
    rlang::is_bool(x$intercept) &&
    is.character(x$names) &&
    length(x$variables) == count &&
    is_list_of(x$variables, is_variable) &&
    is_list_of(x$terms, is_coding) &&
    is.integer(x$offsets) &&
    all(x$offsets %in% seq_len(count))
}
