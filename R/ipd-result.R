# Why a coefficient has no interval, in the order of `support` in src/inference/support.h.
unsupported_reasons <- c(
  one_unit = "rests on one labeled row or cluster, whose own error can't be measured",
  no_event = paste(
    "has no finite estimate, since some outcome never occurs in its labeled rows; the one shown",
    "assumes half an event"
  )
)

#' Assemble a fit
#' @param result Result of [solve_ipd()].
#' @param problem Result of [ipd_problem()].
#' @inheritParams fit_ipd
#' @noRd
new_ipd <- function(result, problem, spec, options) {
  terms <- problem$terms
  named <- function(x) `names<-`(x, terms)
  standard_errors <- function(covariance) {
    named(sqrt(abs(covariance[seq_along(terms) * (length(terms) + 1L) - length(terms)])))
  }
  fit <- list(
    coefficients = named(result$coefficients),
    se = standard_errors(result$covariance),
    ci = NULL,
    p_value = NULL,
    vcov = `dimnames<-`(result$covariance, list(terms, terms)),
    df = named(result$df),
    skewness = result$skewness,
    unseen = result$unseen,
    unsupported = named(names(unsupported_reasons)[match(result$support, 1:2)])[
      result$support > 0L
    ],
    lambda = result$lambda,
    labels_alone_se = standard_errors(result$labels_alone),
    method = options$method,
    model = problem$outcome$model,
    n = row_count(problem$labeled$rows),
    N = problem$tally$rows,
    effective_n = result$effective_rows,
    labeled_by = labelling_columns(result, problem),
    set_aside = result$set_aside,
    omitted = c(labeled = problem$labeled$omitted, unlabeled = problem$tally$omitted),
    note = c(problem$note, problem$reader$note),
    clusters = problem$native$clusters,
    second_clusters = result$second_clusters,
    effect_levels = if (problem$has_effects) unlist(lapply(problem$native$effects, max)),
    strata = length(problem$native$stratum_sizes),
    is_proportion = options$small_sample && estimates_shares(problem$outcome),
    direct_share = sum(result$direct_shares),
    abstentions = unique(unlist(lapply(problem$predictions, `[[`, "abstentions"))),
    outcome = problem$outcome,
    covariates = problem$covariates,
    labeled_rows = problem$labeled$rows,
    unlabeled_rows = problem$unlabeled$rows,
    fingerprint = if (spec$is_table) problem_fingerprint(problem),
    inversion = result$inversion,
    rows = result$rows,
    formula = spec$formula,
    spec = spec,
    options = options,
    format_version = format_version
  )
  if (fit$is_proportion) {
    fit$coefficients <- bound_shares(fit$coefficients)
  }
  check_informative(fit)
  estimates <- ipd_estimates(fit)
  fit$ci <- interval_ends(estimates)
  fit$p_value <- p_values(estimates)
  report_omitted(fit$omitted)
  for (sentence in if (length(fit$unsupported)) describe_unsupported(fit)) {
    warn_rectify(
      "unsupported",
      c("{sentence}", i = "The other intervals hold. Label more rows, or merge rare levels.")
    )
  }
  `class<-`(fit, "rectify_ipd")
}

#' A sentence for each reason that some coefficient has no interval
#' @param fit A `rectify_ipd` fit.
#' @noRd
describe_unsupported <- function(fit) {
  sentence <- function(reason) {
    terms <- names(fit$unsupported)[fit$unsupported == reason]
    subject <- if (length(terms) > 1L) "each" else "it"
    sprintf("No interval for %s: %s %s.", list_some(terms), subject, unsupported_reasons[[reason]])
  }
  vapply(unique(fit$unsupported), sentence, "", USE.NAMES = FALSE)
}

#' A rectified proportion can stray outside 0 to 1
#' @param shares Numeric vector.
#' @noRd
bound_shares <- function(shares) {
  inside <- pmin(pmax(shares, 0), 1)
  inside[inside < 1e-12] <- 0
  if (length(inside) > 1L) inside / sum(inside) else inside
}

#' Is every row of a finite population labeled?
#' @param fit A `rectify_ipd` fit.
#' @noRd
is_exact <- function(fit) {
  is_finite_population(fit$options) && fit$N == 0
}

#' Refuse an interval that would claim more than the labels can show
#' @param fit A `rectify_ipd` fit.
#' @noRd
check_informative <- function(fit) {
  name <- fit$outcome$name
  if (!all(is.finite(fit$coefficients), is.finite(fit$vcov))) {
    abort_overflow(name)
  }
  # A level whose every row was sure of a label is known exactly too.
  has_floor <- fit$options$small_sample && !models[[fit$model]]$is_quantile && any(fit$se > 0)
  if (is_exact(fit) || is_finite_population(fit$options) && has_floor) {
    return(invisible())
  }
  if (models[[fit$model]]$is_quantile) {
    q <- fit$options$q
    needed <- ceiling(log(0.025) / log(max(q, 1 - q)))
    if (fit$effective_n < needed - 1e-8) {
      abort_rectify(
        "few_labels",
        c(
          "A 95% interval for the {q} quantile needs at least {needed} labeled rows.",
          x = "There are {fit$n}, and after weighting they count as {signif(fit$effective_n, 3)}."
        )
      )
    }
  } else if (any(fit$se == 0)) {
    term <- first_few(names(fit$se)[fit$se == 0])
    abort_rectify(
      "constant",
      c(
        "The labeled rows show no variation in {.var {name}} for {.var {term}}, so it has no \\
         interval.",
        i = if (estimates_shares(fit$outcome)) {
          "For a proportion, {.code small_sample = TRUE} still gives one."
        }
      )
    )
  }
}

#' @param name String; the outcome's name.
#' @noRd
abort_overflow <- function(name) {
  abort_rectify(
    "overflow",
    c(
      "The estimate or its variance is beyond the range of double precision.",
      i = "Rescale {.var {name}}, the predictions or the covariates."
    )
  )
}

#' @export
# nolint start: object_name_linter. The generic is in another file.
as_estimates.rectify_ipd <- function(x) {
  ipd_estimates(open_fit(x))
}
# nolint end

#' @param fit A `rectify_ipd` fit.
#' @noRd
ipd_estimates <- function(fit) {
  options <- fit$options
  own_tail <- tail_probability(options$alpha, options$alternative)
  invert <- function(tail) {
    is_own <- abs(tail - own_tail) < 1e-12
    (if (is_own) fit else refit_ipd(fit, alpha = options$alpha * tail / own_tail))$inversion[1:2]
  }
  # The precision of a finite population's estimate grows faster than its labels.
  symmetric <- if (fit$is_proportion) "wilson" else "t"
  skewed <- if (options$small_sample && !is.null(fit$skewness)) "skewed_"
  rule <- if (is.null(fit$inversion)) paste0(skewed, symmetric) else "inversion"
  if (is_exact(fit) && !length(fit$unsupported)) {
    rule <- "exact"
  }
  new_estimates(
    fit$coefficients,
    fit$se,
    fit$df,
    fit$vcov,
    options$alpha,
    options$alternative,
    rule = rule,
    tests = c("statistic", "df", "p.value"),
    notes = if (fit$method == "naive") {
      list(note = rep("invalid: naive", length(fit$se)))
    } else if (length(fit$unsupported)) {
      list(note = sub("_", " ", fit$unsupported[names(fit$se)], fixed = TRUE))
    },
    is_log = !is.null(models[[fit$model]]$ratio),
    sample_size = if (fit$method != "naive") precision_count(fit),
    skewness = fit$skewness,
    unseen = fit$unseen,
    invert = invert,
    statistics = fit$inversion[3:4]
  )
}
