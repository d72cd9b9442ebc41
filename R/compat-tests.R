# Methods for the tests of lmtest and car.
# nolint start: object_name_linter.

#' Each coefficient has its own degrees of freedom, where the default method takes one number
#' @exportS3Method lmtest::coeftest
#' @noRd
coeftest.rectify_ipd <- function(x, vcov. = NULL, df = NULL, ...) {
  table <- NextMethod()
  if (is.null(vcov.) && is.null(df) && x$options$alternative == "two-sided") {
    table[, 4L] <- x$p_value
  }
  if (x$method == "naive") {
    attr(table, "method") <- paste(attr(table, "method"), "(naive, invalid)")
  }
  table
}

#' @exportS3Method lmtest::coefci
coefci.rectify_ipd <- function(x, parm = NULL, level = 0.95, vcov. = NULL, df = NULL, ...) {
  if (is.null(vcov.) && is.null(df)) stats::confint(x, parm, level, ...) else NextMethod()
}

#' @exportS3Method car::vif
vif.rectify_ipd <- function(mod, ...) {
  if (mod$model == "multinomial") {
    abort_rectify("unsupported", "{.fn vif} is not defined for a multinomial model.")
  }
  NextMethod()
}

#' A term of a multinomial model has coefficients for every class, which the default method misses
#' @exportS3Method car::Anova
#' @noRd
Anova.rectify_ipd <- function(
  mod,
  type = "II",
  test.statistic = "Chisq",
  vcov. = stats::vcov,
  ...
) {
  check_no_dots(...)
  is_marginal <- check_choice(as.character(type), "type", c("II", "III", "2", "3")) %in%
    c("II", "2")
  check_choice(test.statistic, "test.statistic", c("Chisq", "Wald", "F"))
  if (!length(mod$covariates$terms)) {
    abort_rectify("unsupported", "The model has no terms to test.")
  }
  covariance <- if (is.function(vcov.)) vcov.(mod) else vcov.
  table <- term_wald_tests(mod, covariance, is_marginal)
  table <- if (test.statistic == "F") {
    ratio <- table$Chisq / table$Df
    df <- stats::df.residual(mod)
    p <- stats::pf(ratio, table$Df, df, lower.tail = FALSE)
    cbind(table["Df"], Res.Df = df, F = ratio, `Pr(>F)` = p)
  } else {
    cbind(table, `Pr(>Chisq)` = stats::pchisq(table$Chisq, table$Df, lower.tail = FALSE))
  }
  title <- sprintf("Wald tests (Type %s)\n", if (is_marginal) "II" else "III")
  structure(table, heading = c(title, describe_fit(mod)[1L]), class = c("anova", "data.frame"))
}
# nolint end

#' A type II test is the joint test of a term and those that contain it, less the test of those
#' @param fit A `rectify_ipd` fit.
#' @param covariance Numeric matrix.
#' @param is_marginal Flag; type II, not type III?
#' @noRd
term_wald_tests <- function(fit, covariance, is_marginal) {
  owners <- rep_len(column_terms(fit), length(fit$coefficients))
  statistics <- fit$coefficients / sqrt(diag(covariance))
  correlation <- stats::cov2cor(covariance)
  joint_test <- function(terms) {
    k <- which(owners %in% terms)
    if (length(k)) sum(statistics[k] * solve(correlation[k, k], statistics[k])) else 0
  }
  variables <- lapply(fit$covariates$terms, names)
  tested <- if (is_marginal) seq_along(variables) else unique(owners)
  chisq <- vapply(
    tested,
    function(term) {
      family <- if (is_marginal) {
        which(vapply(variables, function(other) all(variables[[term]] %in% other), NA))
      } else {
        term
      }
      joint_test(family) - joint_test(setdiff(family, term))
    },
    0
  )
  data.frame(
    Df = tabulate(owners + 1L)[tested + 1L],
    Chisq = chisq,
    row.names = c("(Intercept)", attr(fit$study$terms, "term.labels"))[tested + 1L]
  )
}
