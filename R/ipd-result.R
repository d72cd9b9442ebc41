ipd_format_version <- 1L

#' Assemble a fit
#' @param result Result of [solve_ipd()].
#' @param problem Result of [ipd_problem()].
#' @inheritParams fit_ipd
#' @noRd
new_ipd <- function(result, problem, study, options) {
  terms <- problem$terms
  named <- function(x) `names<-`(x, terms)
  standard_errors <- function(covariance) {
    named(sqrt(abs(covariance[seq_along(terms) * (length(terms) + 1L) - length(terms)])))
  }
  outcome <- problem$outcome
  outcome$columns <- NULL
  fit <- list(
    coefficients = named(result$coefficients),
    se = standard_errors(result$covariance),
    ci = NULL,
    p_value = NULL,
    vcov = `dimnames<-`(result$covariance, list(terms, terms)),
    df = named(result$df),
    lambda = result$lambda,
    labels_alone_se = standard_errors(result$labels_alone),
    method = options$method,
    model = outcome$model,
    n = row_count(problem$labeled),
    N = problem$tally$rows,
    effective_n = result$effective_rows,
    omitted = c(labeled = problem$omitted, unlabeled = problem$tally$omitted),
    clusters = problem$native$clusters,
    strata = length(problem$native$stratum_sizes),
    is_proportion = options$small_sample && outcome$model == "mean" && !is.null(outcome$classes),
    direct_share = sum(result$direct_shares),
    abstentions = unique(unlist(lapply(problem$predictions, `[[`, "abstentions"))),
    outcome = outcome,
    covariates = problem$covariates,
    variables = problem$expressions$true_covariates,
    labeled_rows = problem$labeled,
    unlabeled_rows = problem$unlabeled,
    inversion = result$inversion,
    rows = result$rows,
    formula = study$formula,
    study = study,
    options = options,
    format_version = ipd_format_version
  )
  if (fit$is_proportion) {
    fit <- bound_proportions(fit)
  }
  check_informative(fit)
  fit$ci <- ipd_interval(fit, options$alpha)
  fit$p_value <- ipd_p_values(fit)
  class(fit) <- "rectify_ipd"
  if (any(fit$omitted > 0)) {
    rlang::inform(describe_omitted(fit), class = "rectify_message_omitted")
  }
  fit
}

#' A rectified proportion can stray outside 0 to 1, and a class that never occurs has no spread
#' @param fit List.
#' @noRd
bound_proportions <- function(fit) {
  inside <- pmin(pmax(fit$coefficients, 0), 1)
  inside[inside < 1e-12] <- 0
  fit$coefficients <- if (length(inside) > 1L) inside / sum(inside) else inside
  one_case <- 1 / fit$effective_n
  unvarying <- which(pmin(fit$se, fit$labels_alone_se) < 1e-10 & fit$se < one_case)
  fit$se[unvarying] <- one_case
  fit$vcov[cbind(unvarying, unvarying)] <- one_case^2
  fit$df[unvarying] <- fit$n - 1
  fit$labels_alone_se[fit$labels_alone_se < 1e-10] <- one_case
  fit
}

#' @param fit A fit, whose own `alpha` this must be if it inverts a test.
#' @param alpha Number.
#' @return A matrix of `lower` and `upper` ends.
#' @noRd
ipd_interval <- function(fit, alpha) {
  alternative <- fit$options$alternative
  critical <- stats::qt(tail_probability(alpha, alternative), fit$df, lower.tail = FALSE)
  ends <- if (!is.null(fit$inversion)) {
    fit$inversion[1:2]
  } else if (fit$is_proportion) {
    wilson_ends(fit$coefficients, fit$se, critical)
  } else {
    c(fit$coefficients - critical * fit$se, fit$coefficients + critical * fit$se)
  }
  ends <- matrix(ends, ncol = 2L, dimnames = list(names(fit$se), c("lower", "upper")))
  if (alternative == "less") {
    ends[, 1L] <- if (fit$is_proportion) 0 else -Inf
  }
  if (alternative == "greater") {
    ends[, 2L] <- if (fit$is_proportion) 1 else Inf
  }
  ends
}

#' Tests of zero that agree with the intervals
#' @param fit List.
#' @noRd
ipd_p_values <- function(fit) {
  statistic <- fit$coefficients / fit$se
  # The chances of evidence this strong for a positive value, and for a negative one.
  tails <- if (!is.null(fit$inversion)) {
    list(stats::pt(fit$inversion[3L], fit$df), stats::pt(-fit$inversion[4L], fit$df))
  } else if (fit$is_proportion) {
    list(as.double(statistic == 0), rep(1, length(statistic)))
  } else {
    list(stats::pt(-statistic, fit$df), stats::pt(statistic, fit$df))
  }
  p <- switch(
    fit$options$alternative,
    greater = tails[[1L]],
    less = tails[[2L]],
    pmin.int(1, 2 * pmin.int(tails[[1L]], tails[[2L]]))
  )
  `names<-`(p, names(fit$se))
}

#' Fit again from what a fit kept, without repeating its warnings and messages
#' @param fit A `rectify_ipd` fit.
#' @param ... Options to change.
#' @inheritParams fit_ipd
#' @noRd
refit_ipd <- function(fit, ..., by_row = FALSE) {
  options <- check_ipd_fit(fit)$options
  options[...names()] <- list(...)
  suppressMessages(suppressWarnings(fit_ipd(fit$study, options, by_row)))
}
