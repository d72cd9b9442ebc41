# Absorbed effects, `y - f ~ x | firm + year`. A spec's `effects` are its `variables` (named
# expressions), the `terms` that cross them (named character vectors), and the `expr` after the bar.

#' @param parts Result of [split_formula()].
#' @param data Plain data frame.
#' @return A spec's `effects`, or `NULL`.
#' @noRd
read_effects <- function(parts, data) {
  if (is.null(parts$effects)) {
    return(NULL)
  }
  terms <- lapply(unique(summands(parts$effects)), crossed_variables)
  variables <- lapply(unique(do.call(c, terms)), new_expression, data, parts$env)
  names(variables) <- names_of(variables)
  terms <- lapply(terms, vapply, expression_name, "")
  names(terms) <- lapply(terms, paste, collapse = ":")
  list(variables = variables, terms = terms, expr = parts$effects)
}

#' The variables whose combinations are the levels of one effect
#' @param expr Symbol or call.
#' @noRd
crossed_variables <- function(expr) {
  # The combinations of `a * b` span its main effects too.
  if (rlang::is_call(expr, c(":", "^", "*", "/", "("))) {
    return(do.call(c, lapply(as.list(expr)[-1L], crossed_variables)))
  }
  is_column <- is.language(expr) &&
    !identical(expr, quote(.)) &&
    !rlang::is_call(expr, c("[", "[[", "+", "-", "|", "~"))
  if (!is_column) {
    abort_rectify(
      "formula",
      c(
        "{.code {expression_name(expr)}} is not an effect that can be absorbed.",
        i = "After {.code |}, name columns or combinations, as in {.code firm + year:region}.",
        i = "Varying slopes and instruments are not supported."
      )
    )
  }
  list(expr)
}

#' Refuse what absorbed effects, or two-way clusters, can't be combined with
#' @inheritParams fit_ipd
#' @noRd
check_crossed_design <- function(options, spec) {
  has_effects <- !is.null(spec$effects)
  is_two_way <- !is.null(spec$columns$second_cluster)
  if (!has_effects && !is_two_way) {
    return(invisible())
  }
  refused <- c(
    "`partitions()`" = is_partitions(spec$unlabeled),
    "a survey design" = !is.null(spec$survey),
    "`finite`" = is_finite_population(options),
    "`strata`" = is_two_way && !is.null(spec$columns$strata),
    "`lambda`" = has_effects && !is.null(options$lambda),
    "`coord`" = has_effects && !is.null(options$coord)
  )
  advice <- c(
    "`partitions()`" = "Pass the unlabeled rows as one data frame.",
    "a survey design" = "Pass a data frame, with the design's `weights` and `cluster` as columns.",
    "`finite`" = "Leave it out: the intervals are then only wider."
  )
  if (any(refused)) {
    use <- names(which(refused))[1L]
    check_not_crossed(spec, use, advice[names(advice) == use])
  }
  predicted <- intersect(names(spec$predicted), all.vars(spec$effects$expr))
  if (length(predicted)) {
    abort_rectify("predicted", "An absorbed effect can't be predicted, and {.var {predicted}} is.")
  }
}

#' Refuse a use of absorbed effects or two-way clusters, if there are any
#' @inheritParams fit_ipd
#' @param use String.
#' @param advice String, or `NULL`.
#' @noRd
check_not_crossed <- function(spec, use, advice = NULL) {
  what <- c(
    if (!is.null(spec$effects)) "Absorbed effects (`|`)",
    if (!is.null(spec$columns$second_cluster)) "Two-way clusters"
  )
  if (length(what)) {
    abort_rectify(
      "option",
      c("{what[1L]} can't be used with {use}.", i = if (length(advice)) "{advice}")
    )
  }
}

#' The default model with absorbed effects, or `NULL` without them or for more than two classes
#' @inheritParams lacking_true_values
#' @param rows Row set.
#' @noRd
absorbing_model <- function(spec, y, rows) {
  if (!is.null(spec$effects) && (!is.factor(y) || length(observed_classes(y, rows)) <= 2L)) "ols"
}

#' @inheritParams fit_ipd
#' @param model String.
#' @noRd
check_model_absorbs <- function(spec, model) {
  if (!is.null(spec$effects) && model != "ols") {
    abort_rectify(
      "formula",
      c(
        "The {model} model can't absorb the effects after {.code |}; only least squares can.",
        i = "Use {.code model = \"ols\"}, which for two classes is a linear probability model.",
        i = "Or make the effects covariates, if each of their levels has several labels."
      )
    )
  }
}

#' Refuse what needs the effects' values
#' @param fit A `rectify_ipd` fit.
#' @noRd
check_has_fitted_values <- function(fit) {
  if (!is.null(fit$spec$effects)) {
    abort_rectify(
      "unsupported",
      c(
        "A fit with absorbed effects has no fitted values, since the effects are not estimated.",
        i = "To compare slopes, use {.fn car::linearHypothesis} or {.fn car::deltaMethod}."
      )
    )
  }
}

#' Warn of a level that is too large to have no label by chance
#' @param effects,clusterings Named lists of codes, as from [stacked_codes()].
#' @param labels Integer; how many of the first rows are labeled.
#' @noRd
warn_if_levels_lack_labels <- function(effects, clusterings, labels) {
  labeled <- seq_len(labels)
  draws <- min(labels, vapply(clusterings, function(codes) length(unique(codes[labeled])), 0L))
  for (name in names(effects)) {
    codes <- effects[[name]]
    sizes <- tabulate(codes, max(codes))
    shares <- sizes[tabulate(codes[labeled], length(sizes)) == 0L] / length(codes)
    is_unlikely <- draws * log1p(-shares) < log(false_alarm_rate / length(sizes))
    if (any(is_unlikely)) {
      warn_rectify(
        "imbalance",
        c(
          "No row is labeled in {sum(is_unlikely)} large level{?s} of {.var {name}}, which \\
           random labelling would not leave.",
          i = "The intervals hold only if the predictions err there as they do elsewhere.",
          i = "Label some of those rows. If whole levels were drawn at random, pass \\
               {.var {name}} as {.arg cluster}."
        )
      )
    }
  }
}

#' The labels alone absorb the effects among themselves, which they may be too few to do
#' @inheritParams warn_about_assumptions
#' @param solve_alone Function that gives their result.
#' @return A diagonal matrix of their variances.
#' @noRd
absorbed_labels_alone <- function(result, solve_alone) {
  alone <- tryCatch(solve_alone(), rectify_error = function(error) NULL)
  variances <- rep(Inf, length(result$kept))
  if (!is.null(alone)) {
    variances[alone$kept == 1L] <- diag(alone$covariance)
  }
  diag(variances[result$kept == 1L], sum(result$kept))
}

#' A problem without the terms that its effects absorbed
#' @inheritParams warn_about_assumptions
#' @noRd
drop_absorbed_terms <- function(problem, result) {
  if (is.null(result$kept)) {
    return(problem)
  }
  dropped <- problem$terms[result$kept == 0L][-1L]
  problem$terms <- problem$terms[result$kept == 1L]
  if (length(dropped)) {
    note <- paste0(
      "Left out as collinear with the absorbed effects: ",
      toString(backquote(dropped)),
      "."
    )
    rlang::inform(note, class = "rectify_message_absorbed")
    problem$note <- c(problem$note, note)
  }
  problem
}

#' Explain a failure that only a fit with absorbed effects has
#' @inheritParams abort_failed_fit
#' @noRd
abort_failed_absorption <- function(result, problem, options) {
  involved <- problem$terms[result$involved == 1L]
  rows <- if (options$method == "classical") "labeled rows" else "rows"
  switch(
    result$failure,
    absorbed = abort_rectify(
      "collinear",
      c(
        if (length(involved)) {
          "The prediction of {.var {involved}} is collinear with the absorbed effects."
        } else {
          "No covariate varies among the {rows} once the absorbed effects are removed."
        },
        i = "A slope needs a covariate that varies within their levels."
      )
    ),
    saturated = abort_rectify(
      "few_labels",
      "The absorbed effects and covariates fit the {rows} exactly, so no variance can be estimated."
    ),
    not_converged = abort_rectify(
      "convergence",
      c(
        "The effects were not removed after 10,000 iterations.",
        i = "Their levels are linked by very few rows, or by rows of very little weight. Absorb \\
             coarser effects."
      )
    ),
    few_pairs = abort_rectify(
      "few_labels",
      c(
        "With absorbed effects, a predicted covariate needs 20 labeled rows that share a level \\
         with another labeled row.",
        i = "Label two or more rows in some levels of the effect that has the most."
      )
    ),
    too_many_levels = abort_rectify(
      "limit",
      "With a predicted covariate, the effects other than the largest may have 2,000 levels in all."
    ),
    no_root = abort_rectify(
      "no_root",
      c(
        "The labels do not show that the covariates vary once the absorbed effects are removed.",
        i = "Label more rows, or leave out a predicted covariate that is constant within levels."
      )
    )
  )
}

#' @param fit A `rectify_ipd` fit.
#' @noRd
describe_effects <- function(fit) {
  levels <- fit[["effect_levels"]]
  if (length(levels)) {
    paste(
      "Absorbed effects:",
      toString(sprintf("%s (%s levels)", names(levels), format_count(levels)))
    )
  }
}

#' The columns of `glance()` that name a fit's absorbed effects and clusters, if it has any
#' @param fit A `rectify_ipd` fit.
#' @noRd
panel_columns <- function(fit) {
  ways <- fit$spec$columns[c("cluster", "second_cluster")]
  names <- unlist(lapply(ways, `[[`, "name"), use.names = FALSE)
  counts <- ifelse(names %in% names(fit$second_clusters), fit$second_clusters, fit$clusters)
  c(
    if (!is.null(fit$spec$effects)) list(fixed_effects = toString(names(fit$spec$effects$terms))),
    if (any(counts > 0L)) list(clusters = toString(sprintf("%s (%s)", names, format_count(counts))))
  )
}

#' The right side of a fit's formula, with any effects
#' @param covariates,effects Symbols or calls; the second may be `NULL`.
#' @noRd
with_effects <- function(covariates, effects) {
  if (is.null(effects)) covariates else call("|", covariates, effects)
}
