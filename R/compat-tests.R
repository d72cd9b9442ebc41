# Methods for the tests of lmtest and car, and for sandwich.

# nolint start: object_name_linter.

#' Each coefficient has its own degrees of freedom, where the default method takes one number
#' @exportS3Method lmtest::coeftest
#' @noRd
coeftest.rectify_ipd <- function(x, vcov. = NULL, df = NULL, ...) {
  open_fit(x)
  if (!is.function(vcov.)) {
    check_no_variance_options(...)
  }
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
  if (models[[mod$model]]$by_class) {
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
  mod <- open_fit(mod)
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

# A row's influence is bread %*% score / n for any bread, so one is free to choose. Taking n times
# the covariance makes the outer product of the scores (vcovOPG) right as well as the sandwich.

#' @exportS3Method sandwich::estfun rectify_ipd
estfun.rectify_ipd <- function(x, ...) {
  influence <- row_influence(x)
  covariance <- crossprod(influence)
  scale <- tcrossprod(sqrt(diag(covariance)))
  # Class shares add to one, so their covariance has only a generalised inverse.
  spectrum <- eigen(covariance / scale, symmetric = TRUE)
  kept <- seq_len(ncol(influence) - (estimates_shares(open_fit(x)$outcome) && ncol(influence) > 1L))
  vectors <- spectrum$vectors[, kept, drop = FALSE]
  inverse <- vectors %*% (t(vectors) / spectrum$values[kept]) / scale
  `colnames<-`(influence %*% inverse, colnames(influence))
}

#' @exportS3Method sandwich::bread
bread.rectify_ipd <- function(x, ...) {
  influence <- row_influence(x)
  nrow(influence) * crossprod(influence)
}

#' @exportS3Method sandwich::vcovHC
vcovHC.rectify_ipd <- function(x, type = "HC3", ...) {
  check_no_dots(...)
  if (
    !check_choice(type, "type", c("const", "HC", paste0("HC", c(0:5, "4m")))) %in% c("HC", "HC0")
  ) {
    abort_rectify(
      "unsupported",
      c(
        "An {.fn ipd} fit has no {.val {type}} variance.",
        i = "{.fn vcov} is robust and allows for leverage; {.val HC0} leaves that correction out."
      )
    )
  }
  sandwich::sandwich(x)
}

# nolint end

#' A type II test is the joint test of a term and those that contain it, less the test of those
#' @param fit A `rectify_ipd` fit.
#' @param covariance Numeric matrix.
#' @param is_marginal Flag; type II, not type III?
#' @noRd
term_wald_tests <- function(fit, covariance, is_marginal) {
  owners <- rep_len(fit$covariates$assign[estimated_columns(fit)], length(fit$coefficients))
  statistics <- fit$coefficients / sqrt(diag(covariance))
  correlation <- stats::cov2cor(covariance)
  joint_test <- function(terms) {
    k <- which(owners %in% terms)
    if (length(k)) sum(statistics[k] * solve(correlation[k, k], statistics[k])) else 0
  }
  variables <- lapply(fit$covariates$terms, names)
  tested <- if (is_marginal) setdiff(owners, 0L) else unique(owners)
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
    row.names = c("(Intercept)", attr(fit$spec$terms, "term.labels"))[tested + 1L]
  )
}

#' Each row's influence on the estimate, centred within its sample, in the order of `augment()`
#' @param fit A `rectify_ipd` fit.
#' @noRd
row_influence <- function(fit) {
  fit <- open_fit(fit)
  obstacles <- c(
    `a survey design` = !is.null(fit$spec$survey),
    `a finite population` = is_finite_population(fit$options),
    clusters = max(fit$clusters, fit$second_clusters) > 0L,
    strata = fit$strata > 0L,
    partitions = is_partitions(fit$spec$unlabeled) && fit$N > 0,
    `a quantile` = models[[fit$model]]$is_quantile,
    `a bootstrap` = fit$method == "postpi_boot"
  )
  rows <- if (!any(obstacles)) refit_ipd(fit, by_row = TRUE)$rows
  obstacles["a class that never varies"] <- !is.null(rows) && min(diag(rows$covariance)) <= 0
  if (any(obstacles)) {
    abort_rectify(
      "unsupported",
      c(
        "A sandwich of independent rows is not the variance with {names(which(obstacles))[1]}.",
        i = "Use {.fn vcov}, which is robust already."
      )
    )
  }
  is_labeled <- is_labeled_row(fit)
  influence <- matrix(0, length(is_labeled), length(fit$se), dimnames = list(NULL, names(fit$se)))
  influence[is_labeled, ] <- rows$labeled
  if (nrow(rows$unlabeled)) {
    influence[!is_labeled, ] <- rows$unlabeled
  }
  influence
}
