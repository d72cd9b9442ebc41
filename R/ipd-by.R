# ipd() with `by`: an estimate for all rows, and one for each subgroup.

# A fit keeps its joint covariance up to the first of these; vcov() makes it up to the second.
most_joint_groups <- c(kept = 200L, made = 6000L)

#' Read the `by` of [ipd()]
#' @inheritParams grouping_terms
#' @param data Plain data frame.
#' @return `NULL`, or a result of [read_by()] whose `variables` are expressions.
#' @noRd
by_spec <- function(quosure, data) {
  by <- if (!rlang::quo_is_null(quosure)) read_by(quosure, names(data))
  if (length(by$variables)) {
    list(variables = lapply(by$variables, new_expression, data, by$env), terms = by$terms)
  }
}

#' The options of a fit with `by`, or else an error
#' @inheritParams fit_ipd
#' @param shrink Flag.
#' @noRd
by_options <- function(options, spec, shrink) {
  if (check_flag(shrink, "shrink") && is.null(spec$by)) {
    abort_rectify("option", "{.arg shrink} borrows strength across groups, so it needs {.arg by}.")
  }
  if (is.null(spec$by)) {
    return(options)
  }
  check_not_crossed(spec, "`by`")
  if (length(versus_among(spec$variables))) {
    abort_rectify(
      "option",
      c(
        "{.arg by} can't be used with {.fn versus}.",
        i = "For strengths within each group, fit that group's rows alone."
      )
    )
  }
  options$model <- options$model %||% "mean"
  traits <- models[[options$model]]
  if (traits$has_covariates) {
    abort_rectify(
      "option",
      c(
        "{.arg by} is for a mean, class shares or a quantile, not the {options$model} model.",
        i = "For coefficients in each group, write {.code ~ 0 + group + group:x}."
      )
    )
  }
  obstacles <- c(
    "a quantile" = traits$is_quantile,
    "`small_sample = FALSE`" = !options$small_sample
  )
  if (shrink && any(obstacles)) {
    abort_rectify("option", "{.arg shrink} can't be used with {names(which(obstacles))[1]}.")
  }
  if (!is.null(options$coord)) {
    abort_rectify(
      "option",
      "{.arg coord} can't be used with {.arg by}: each group is tuned itself."
    )
  }
  c(options, list(by_group = TRUE, shrink = shrink))
}

#' @inheritParams is_finite_population
#' @noRd
has_by <- function(options) {
  any(options[["by_group"]])
}

#' @inheritParams cell_gatherer
#' @param most_joint Integer; with more estimates, the joint covariance is left out.
#' @return The list from `ffi_ipd_groups`, with the subgroups' `labels` and variables' `levels`.
#' @noRd
solve_by <- function(spec, options, problem, most_joint) {
  settings <- c(native_options(problem, options), shrink = options$shrink, most_joint = most_joint)
  solve <- if (has_replicates(spec$survey)) solve_by_on_replicates else solve_by_once
  solve(spec, options, problem, settings)
}

#' @inheritParams cell_gatherer
#' @param settings List for `ffi_ipd_groups`.
#' @return As [solve_by()], with the `first` row of each labeled row and cell.
#' @noRd
solve_by_once <- function(spec, options, problem, settings) {
  native <- problem$native
  # The proxy is for the outcome itself, since each group has a quantile of its own.
  if (settings$is_quantile) {
    native$outcome_family <- native$model_family
  }
  found <- new.env(parent = emptyenv())
  gather <- cell_gatherer(spec, options, problem, found)
  result <- .Call(ffi_ipd_groups, native, settings, gather, native_runtime())
  if (!is.null(result$failure)) {
    abort_failed_fit(result, problem, options)
  }
  outputs <- length(problem$terms)
  labels <- lapply(subgroup_labels(found$tables), rep, each = outputs)
  labels$class <- if (!problem$outcome$is_numeric) rep_len(problem$terms, length(labels$level))
  first <- unlist(lapply(found$pieces, `[[`, "first"))
  c(result, list(labels = labels, levels = found$levels, first = first))
}

#' Replicate weights name no clusters, so they give each variance a design effect instead
#'
#' A group that lies in few clusters can't show its own, and gets at least the median one. The
#' labelling's variance is given back what a finite population correction took from it.
#' @inheritParams solve_by_once
#' @noRd
solve_by_on_replicates <- function(spec, options, problem, settings) {
  survey <- spec$survey
  unshrunk <- replace(settings, c("shrink", "most_joint"), list(FALSE, 0L))
  count <- length(solve_by_once(spec, options, problem, unshrunk)$labels$level)
  check_limit(count, min(2e8 %/% nrow(spec$data), 2000), "estimates with replicate weights")
  plain <- solve_by_once(spec, options, problem, replace(unshrunk, "by_row", TRUE))
  influence <- matrix(0, nrow(spec$data), count)
  influence[plain$first, ] <- plain$influence
  covariance <- survey_covariance(influence, survey)
  effects <- diag(covariance) / colSums(influence^2)
  effects <- pmax(effects, stats::median(effects, na.rm = TRUE), na.rm = TRUE)
  unlabeled <- 1 - plain$estimates$labeled / plain$estimates$rows
  settings$design_effects <- replace(effects, is.na(effects), 1) +
    mean(sampling_fractions(survey)$of_row) * unlabeled
  result <- solve_by_once(spec, options, problem, settings)
  if (options$small_sample) {
    result$estimates$df <- pmin(result$estimates$df, max(survey::degf(survey), 1))
  }
  if (!options$shrink && !is.null(result$covariance)) {
    variances <- diag(result$covariance)
    scale <- ifelse(diag(covariance) > 0, sqrt(variances / diag(covariance)), 0 * variances)
    result$covariance <- `diag<-`(covariance * tcrossprod(scale), variances)
  }
  result
}

#' @inheritParams cell_gatherer
#' @noRd
fit_ipd_by <- function(spec, options, problem) {
  result <- with_progress("Fitting", solve_by(spec, options, problem, most_joint_groups[["kept"]]))
  estimates <- result$estimates
  labels <- result$labels
  if (options$shrink) {
    check_can_shrink(labels, estimates$labeled)
  }
  warn_about_groups(result, spec, options)
  terms <- estimate_names(labels)
  named <- function(x) `names<-`(x, terms)
  estimates$share <- estimates$weight / estimates$weight[1L]
  about <- c("labeled", "rows", "share", "prediction", "lambda", "own_weight", "labels_alone_se")
  fit <- list(
    coefficients = named(estimates$estimate),
    se = named(estimates$se),
    ci = NULL,
    vcov = named_covariance(result$covariance, terms),
    df = named(estimates$df),
    skewness = estimates$skewness,
    unseen = cbind(estimates$unseen_fall, estimates$unseen_rise),
    limits = cbind(estimates$least, estimates$most),
    inversion = if (models[[options$model]]$is_quantile) cbind(estimates$lower, estimates$upper),
    by_group = new_frame(
      c(labels, estimates[c(about, "labelling_variance", "sampling_variance", "df")])
    ),
    shrink = options$shrink,
    method = options$method,
    model = options$model,
    n = row_count(problem$labeled$rows),
    N = problem$tally$rows,
    omitted = c(labeled = problem$labeled$omitted, unlabeled = problem$tally$omitted),
    note = c(problem$note, problem$reader$note),
    clusters = problem$native$clusters,
    strata = length(problem$native$stratum_sizes),
    is_proportion = options$small_sample && estimates_shares(problem$outcome),
    outcome = problem$outcome,
    covariates = problem$covariates,
    labeled_rows = problem$labeled$rows,
    unlabeled_rows = problem$unlabeled$rows,
    fingerprint = if (spec$is_table) problem_fingerprint(problem),
    formula = spec$formula,
    spec = spec,
    options = options,
    format_version = format_version
  )
  if (!is.finite(fit$coefficients[1L]) || is.null(fit$inversion) && !is.finite(fit$se[1L])) {
    abort_overflow(fit$outcome$name)
  }
  fit$set_aside <- fit$n + fit$N - estimates$rows[1L]
  fit$ci <- interval_ends(by_estimates(fit))
  report_omitted(fit$omitted)
  `class<-`(fit, c("rectify_ipd_by", "rectify_ipd"))
}

#' @param result Result of [solve_by()].
#' @inheritParams fit_ipd
#' @noRd
warn_about_groups <- function(result, spec, options) {
  for (name in names(Filter(is.factor, result$levels))) {
    learn_levels(result$levels[[name]], seq_along(result$levels[[name]]), name)
  }
  terms <- names(spec$by$terms)[result$excess_unlabeled > 0]
  if (length(terms)) {
    is_widened <- options$small_sample && !models[[options$model]]$is_quantile
    warn_rectify(
      "imbalance",
      c(
        "More rows are in groups of {.var {terms}} with no label than chance would leave.",
        i = "The overall estimate assumes that the predictions err there as they do elsewhere.",
        i = if (is_widened) {
          "Its interval is widened by how much the labeled groups differ in that."
        },
        i = "Label some of those rows. If whole groups were drawn at random, pass them as \\
             {.arg cluster}."
      )
    )
  }
}

#' @param labels List of each estimate's `variable` and `level`.
#' @param labeled Numeric vector; the number of labels behind each.
#' @noRd
check_can_shrink <- function(labels, labeled) {
  variables <- factor(labels$variable, unique(labels$variable))
  counts <- lengths(lapply(split(labels$level[labeled > 0], variables[labeled > 0]), unique))[-1L]
  if (any(counts < 2L)) {
    abort_rectify(
      "option",
      "{.arg shrink} needs labels in at least two groups of {.var {names(which(counts < 2L))}}."
    )
  }
}

#' @param covariance Square matrix, or `NULL`.
#' @param terms Character vector.
#' @noRd
named_covariance <- function(covariance, terms) {
  if (!is.null(covariance)) {
    covariance[is.nan(covariance)] <- NA
    `dimnames<-`(covariance, list(terms, terms))
  }
}

#' @param fit Anything.
#' @noRd
open_by <- function(fit) {
  open_fit(fit, "rectify_ipd_by")
}

#' Solve a fit's problem again
#' @param fit A `rectify_ipd_by` fit.
#' @param alpha Number.
#' @inheritParams solve_by
#' @noRd
solve_by_again <- function(fit, alpha = fit$options$alpha, most_joint = 0L) {
  fit <- with_own_rows(fit)
  options <- replace(fit$options, "alpha", alpha)
  quietly(solve_by(fit$spec, options, ipd_problem(fit$spec, options, fit), most_joint))
}

#' @inheritParams solve_by_again
#' @noRd
joint_by_covariance <- function(fit) {
  check_limit(length(fit$se), most_joint_groups[["made"]], "estimates in a joint covariance")
  result <- solve_by_again(fit, most_joint = length(fit$se))
  named_covariance(result$covariance, names(fit$se))
}

#' @export
# nolint start: object_name_linter. The generic is in another file.
as_estimates.rectify_ipd_by <- function(x) {
  by_estimates(open_by(x))
}
# nolint end

#' @inheritParams solve_by_again
#' @noRd
by_estimates <- function(fit) {
  options <- fit$options
  own_tail <- tail_probability(options$alpha, options$alternative)
  invert <- function(tail) {
    if (abs(tail - own_tail) < 1e-12) {
      return(fit$inversion)
    }
    unlist(solve_by_again(fit, options$alpha * tail / own_tail)$estimates[c("lower", "upper")])
  }
  rule <- if (!is.null(fit$inversion)) {
    "inversion"
  } else if (fit$is_proportion) {
    if (fit$shrink) "shrunk_share" else "wilson_with_misses"
  } else if (options$small_sample) {
    "skewed_t"
  } else {
    "t"
  }
  new_estimates(
    fit$coefficients,
    fit$se,
    fit$df,
    fit$vcov %||% function() joint_by_covariance(fit),
    options$alpha,
    options$alternative,
    rule = rule,
    labels = Filter(is.character, as.list(fit$by_group)),
    sample_size = if (!fit$shrink) fit$n,
    limits = fit$limits,
    # A share that is known exactly still needs a sample size for Wilson's formula.
    interval_se = pmax(fit$se, 1e-15),
    is_shrunk = fit$by_group$own_weight != 1,
    skewness = fit$skewness,
    unseen = fit$unseen,
    invert = invert
  )
}
