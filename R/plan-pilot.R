# With a the influence of a row's true values and g that of its predictions, n labels among M rows
# give the variance  E(a^2) / M + E((a - g)^2) (1 / n - 1 / M).  The first term is the sampling's,
# which a finite population lacks, and the second the labelling's. A pilot estimates both moments.

#' What a pilot fit says about some coefficients
#' @param fit Result of [open_pilot()].
#' @param term Character or integer vector, or `NULL`.
#' @param finite Flag, or `NULL` for the fit's.
#' @return A list, whose `terms` has a row of moments for each coefficient. `labeled` has each
#'   labeled row's `residual` influence (a - g) and `mass`, the share of all rows that it stands
#'   for.
#' @noRd
read_pilot <- function(fit, term, finite) {
  if (has_by(fit$options)) {
    return(read_grouped_pilot(fit, term, finite))
  }
  finite <- check_flag(finite %||% is_finite_population(fit$options), "finite")
  positions <- planned_positions(fit, term)
  fit <- refit_ipd(fit, finite = finite, by_row = "labeled")
  check_pilot_varies(fit, positions)
  weight <- pilot_weight(fit)
  mass <- fit$rows$mass
  outcome <- fit$rows$outcome[, positions, drop = FALSE] / mass
  predicted <- fit$rows$predicted[, positions, drop = FALSE] / mass / weight$unlabeled_share
  residual <- outcome - predicted
  moment <- function(a, b = a) colSums(mass * a * b)
  effects <- design_effects(fit, positions, outcome, residual)
  correction <- pilot_correction(fit, positions, outcome, effects$alone)
  added <- correction$residual_correction
  spread <- colSums((mass * sweep(residual^2, 2L, moment(residual)))^2)
  terms <- list(
    term = names(fit$coefficients)[positions],
    estimate = fit$coefficients[positions],
    sampling = effects$sampling * moment(outcome),
    alone = effects$alone * moment(outcome),
    residual = effects$labelling * moment(residual),
    cross = effects$labelling * moment(residual, predicted),
    predicted = effects$labelling * moment(predicted),
    df = fit$df[positions],
    skewness = fit$skewness[positions],
    event_rate = rep(Inf, length(positions)),
    error = pmax(
      sqrt(spread + added^2) / (moment(residual) + added) / 2,
      (fit$clusters > 0L) / sqrt(2 * fit$df[positions])
    )
  )
  list(
    terms = new_frame(lapply(c(terms, correction), unname)),
    labeled = list(residual = residual, mass = mass),
    directions = fit$rows$bread[, positions, drop = FALSE],
    weight = weight,
    effects = effects,
    finite = finite,
    n = fit$n,
    N = fit$N,
    clusters = fit$clusters,
    spent = length(fit$covariates$names),
    uses_predictions = fit$method != "classical",
    alpha = fit$options$alpha,
    alternative = fit$options$alternative,
    estimand = describe_estimand(fit)
  )
}

#' @param fit A `rectify_ipd` fit, with its `rows`.
#' @param positions Integer vector of coefficients.
#' @noRd
check_pilot_varies <- function(fit, positions) {
  if (is_exact(fit)) {
    abort_rectify("pilot", "Every row of the population is labeled, so there is nothing to plan.")
  }
  varies <- sqrt(diag(fit$rows$covariance)) > 1e-6 * fit$se & colSums(fit$rows$outcome != 0) > 0
  is_flat <- !varies %in% TRUE | names(fit$se) %in% names(fit$unsupported)
  flat <- first_few(names(fit$se)[positions][is_flat[positions]])
  if (length(flat)) {
    abort_rectify(
      "pilot",
      c(
        "The pilot shows no variation for {.var {flat}}, so there is nothing to plan from.",
        i = "Label more rows at random first."
      )
    )
  }
}

#' The factors by which clusters and strata change the variances of independent rows
#'
#' The labelling's variance is that of a finite population, and the sampling's is the rest.
#' @inheritParams check_pilot_varies
#' @param outcome,residual Numeric matrices of the labeled rows' a and a - g.
#' @return A list of vectors: for the `sampling`, the `labelling`, and that of the labels `alone`.
#' @noRd
design_effects <- function(fit, positions, outcome, residual) {
  if (fit$clusters == 0L && fit$strata == 0L) {
    return(list(sampling = 1, labelling = 1, alone = 1))
  }
  mass <- fit$rows$mass
  independent <- colSums((mass * outcome)^2)
  # A quantile's influences are scaled by its own interval, so each fit is put in one unit.
  read <- function(...) {
    other <- refit_ipd(fit, ..., by_row = "labeled")
    variance <- diag(other$rows$covariance) / colSums(other$rows$outcome^2)
    variance[positions] * independent
  }
  total <- read(finite = FALSE)
  if (fit$N == 0) {
    effect <- total / independent
    return(list(sampling = effect, labelling = effect, alone = effect))
  }
  rows <- fit$n + fit$N
  by_row <- function(x) colSums(pmax(mass^2 - mass / rows, 0) * x^2)
  labelling <- read(finite = TRUE)
  alone <- read(finite = TRUE, method = "classical", lambda = NULL, coord = NULL)
  is_clustered <- fit$clusters > 0L
  list(
    sampling = pmax(total - labelling, 0) * rows / colSums(mass * outcome^2),
    labelling = if (is_clustered) labelling / pmax(by_row(residual), 1e-300) else 1,
    alone = if (is_clustered) alone / by_row(outcome) else 1
  )
}

#' What the pilot's small-sample correction adds to the moments of a and of a - g
#'
#' It is a sum, so that predictions with no error in the pilot are not taken for perfect.
#' @inheritParams design_effects
#' @param effect Numeric vector; the design effect on the labels alone.
#' @noRd
pilot_correction <- function(fit, positions, outcome, effect) {
  mass <- fit$rows$mass
  share <- fit$N / (fit$n + fit$N)
  is_finite <- is_finite_population(fit$options)
  uncorrected <- diag(fit$rows$covariance)[positions]
  added <- pmax(fit$se[positions]^2 - uncorrected, 0)
  alone <- effect * colSums((mass * outcome)^2) * if (is_finite) share else 1
  relative <- pmin(fit$labels_alone_se[positions]^2 / alone - 1, added / uncorrected)
  to_outcome <- pmax(relative, 0) * effect * colSums(mass * outcome^2)
  left <- pmax(added / sum(mass^2) - (!is_finite) * (1 - share) * to_outcome, 0)
  list(
    outcome_correction = to_outcome,
    residual_correction = if (share > 0) left / share else to_outcome
  )
}

#' A fit that a plan can start from, or else an error
#' @param fit Anything.
#' @noRd
open_pilot <- function(fit) {
  fit <- if (!missing(fit)) fit
  fit <- if (inherits(fit, "rectify_ipd_by")) open_by(fit) else open_fit(fit, "rectify_ipd")
  if (fit$method %in% c("naive", "postpi_analytic", "postpi_boot")) {
    abort_rectify(
      "pilot",
      c(
        "A plan can't start from method {.val {fit$method}}.",
        i = "Fit the pilot again with the default method."
      )
    )
  }
  check_not_crossed(fit$spec, "`ipd_power()`, `ipd_budget()` or `ipd_choose()`")
  if (has_by(fit$options) && models[[fit$model]]$is_quantile) {
    abort_rectify(
      "pilot",
      c(
        "A plan can't start from quantiles by group.",
        i = "Plan for the groups' means, or for their shares below some value."
      )
    )
  }
  if (!is.null(fit$spec$survey)) {
    abort_rectify(
      "pilot",
      c(
        "A plan can't start from a fit with a survey design.",
        i = "Fit its data frame, with {.arg weights}, {.arg cluster} and {.arg strata}."
      )
    )
  }
  fit
}

#' The coefficients that were named, or all but the intercept
#' @inheritParams read_pilot
#' @noRd
planned_positions <- function(fit, term) {
  terms <- names(fit$coefficients)
  if (!is.null(term)) {
    if (!length(term)) {
      abort_argument(term, "term", "one or more names or positions")
    }
    return(unique(term_positions(term, terms, "term")))
  }
  # Two shares add to one, so they have one standard error.
  if (estimates_shares(fit$outcome) && length(terms) == 2L) {
    return(2L)
  }
  is_slope <- rep_len(fit$covariates$assign > 0L, length(terms))
  which(is_slope | !any(is_slope))
}

#' How the method's weight on the predictions follows the sample sizes
#'
#' A tuned weight between two samples is proportional to the unlabeled share of the rows, which is
#' what keeps g the same at all sizes.
#' @inheritParams read_pilot
#' @return A list of the `unlabeled_share` in the pilot's weight (1 when the rows were pooled), and
#'   the `least` and `most` that the weight can be, in units of g.
#' @noRd
pilot_weight <- function(fit) {
  is_pooled <- !is.null(fit$spec$columns$label_prob) || fit$method %in% c("dsl", "classical")
  share <- if (is_pooled) 1 else fit$N / (fit$n + fit$N)
  is_fixed <- !is_pooled && (fit$method == "ppi" || !is.null(fit$options$lambda))
  is_clipped <- !is_pooled &&
    fit$method %in% c("adaptive", "ppi_plusplus") &&
    !length(fit$spec$predicted)
  most <- if (is_fixed) {
    share
  } else if (is_clipped) {
    share / fit$lambda
  } else {
    Inf
  }
  list(unlabeled_share = share, least = if (is_fixed) share else 0, most = most)
}
