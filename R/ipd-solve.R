# From a problem to C's answer, or to the reason that there is none.

#' The argument of `ffi_ipd`
#' @inheritParams lacking_true_values
#' @inheritParams check_unlabeled
#' @inheritParams all_groups
#' @noRd
native_problem <- function(spec, options, problem, y, reader) {
  labeled <- problem$labeled
  unlabeled <- problem$unlabeled
  is_beside <- identical(unlabeled$arg, "data")
  rows <- labeled$rows
  frame <- native_frame(labeled, problem, c(row_numbers(rows), if (is_beside) unlabeled$rows))
  truth <- if (problem$expressions$swaps) {
    model_columns(problem$covariates, labeled$truth, rows, "data")
  }
  c(
    list(
      labeled = frame,
      naming = frame$naming,
      auxiliary_terms = as.integer(frame$auxiliary$terms),
      outcome = outcome_columns(problem$outcome, y, problem$outcome$outputs, rows, "data"),
      true_x = truth$x,
      true_offset = truth$offset,
      unlabeled = if (!is.null(reader)) {
        partition_summer(reader, problem)
      } else if (is.null(unlabeled) || is_beside) {
        replace(frame, "rows", list(unlabeled$rows %||% rows))
      } else {
        native_frame(unlabeled, problem)
      },
      label_probability = label_probability(spec, options, labeled, unlabeled),
      intercept = problem$covariates$intercept,
      is_derived = derived_columns(problem$covariates),
      predicts_outcome = problem$predicts_outcome,
      clusters = problem$groups$clusters %||% 0L,
      stratum_sizes = problem$groups$stratum_sizes %||% double(),
      cluster_strata = problem$groups$cluster_strata %||% integer()
    ),
    outcome_families(problem$outcome)
  )
}

#' A sample as C reads it: the columns of each role in src/inference/frame.h
#' @inheritParams unlabeled_sample
#' @param checked Row numbers in which a new level is refused.
#' @noRd
native_frame <- function(sample, recipe, checked = sample$rows) {
  covariates <- model_columns(recipe$observed, sample$covariates, checked, sample$arg)
  outcome <- recipe$outcome
  predictions <- lapply(seq_along(recipe$predictions), function(k) {
    x <- sample$predictions[[k]]
    columns <- prediction_columns(recipe$predictions[[k]], x, outcome, outcome$outputs, sample$arg)
    # Beside its own features, a learner's prediction would give away its fold's labels.
    is_recalibrated <- recipe$recalibrates && !recipe$predictions[[k]]$is_learned
    if (is_recalibrated) columns else columns[match(c("direct", "abstained"), names(columns), 0L)]
  })
  joined <- list()
  for (columns in predictions) {
    for (role in names(columns)) {
      joined[[role]] <- c(joined[[role]], columns[[role]])
    }
  }
  groups <- if (!is.null(recipe$groups)) group_columns(recipe$groups, sample$groups)
  auxiliary <- if (length(sample$auxiliary) || length(sample$gaps)) {
    auxiliary_columns(recipe$auxiliary, sample)
  }
  roles <- list(
    x = covariates$x,
    direct = joined[["direct"]],
    scores = joined[["scores"]],
    classes = joined[["classes"]],
    auxiliary = auxiliary$narrow,
    wide = auxiliary$wide,
    abstained = if (length(joined[["abstained"]])) abstention_columns(predictions, sample$size),
    offset = covariates$offset,
    weight = if (is.null(sample$weights)) list(list()) else number_columns(sample$weights),
    group = groups$group,
    inflation = groups$inflation
  )
  list(
    rows = sample$rows,
    columns = unlist(roles, FALSE, FALSE),
    roles = lengths(roles),
    naming = as.integer(c(joined[["score_naming"]], joined[["class_naming"]])),
    parts = predictions,
    auxiliary = auxiliary[c("terms", "names")]
  )
}

#' When any direct prediction can abstain, each needs a column for it
#' @param predictions List of results of [prediction_columns()].
#' @param size Number of rows.
#' @noRd
abstention_columns <- function(predictions, size) {
  columns <- lapply(predictions, `[[`, "abstained")
  never <- lengths(columns) == 0L
  if (any(never)) {
    columns[never] <- list(number_columns(logical(size)))
  }
  unlist(columns[lengths(lapply(predictions, `[[`, "direct")) > 0L], FALSE, FALSE)
}

#' The native column of labelling probabilities, or `NULL` for two samples
#' @inheritParams all_groups
#' @inheritParams fit_ipd
#' @noRd
label_probability <- function(spec, options, labeled, unlabeled) {
  probability <- read_label_probability(spec, labeled$rows)
  if (is.null(probability) && options$method == "dsl") {
    if (is.null(unlabeled)) {
      abort_rectify("option", "With {.fn partitions}, method \"dsl\" needs {.arg label_prob}.")
    }
    mass <- function(sample) {
      sum(as.double(in_rows(sample$weights, sample$rows) %||% row_count(sample$rows)))
    }
    probability <- rep(1 / (1 + mass(unlabeled) / mass(labeled)), labeled$size)
  }
  if (!is.null(probability)) number_columns(probability)
}

#' A hash of every value in memory that the estimate rests on
#' @param problem Result of [ipd_problem()].
#' @noRd
problem_fingerprint <- function(problem) {
  native <- problem$native
  hash <- function(frame, ...) {
    .Call(ffi_fingerprint, c(frame$columns, ...), frame$rows, native_runtime())
  }
  c(
    hash(native$labeled, native$outcome, native$true_x, native$label_probability),
    sum(as.double(problem$labeled$rows)),
    if (is.list(native$unlabeled)) hash(native$unlabeled),
    vapply(c(native$effects, native$clusterings), function(x) sum(x * sqrt(seq_along(x))), 0)
  )
}

#' @inheritParams problem_fingerprint
#' @inheritParams fit_ipd
#' @param variance_ratio Number; for a quantile, a design effect to apply to the test.
#' @noRd
solve_ipd <- function(problem, options, by_row = FALSE, variance_ratio = 1) {
  settings <- native_options(problem, options, by_row, variance_ratio)
  result <- .Call(ffi_ipd, problem$native, settings, native_runtime())
  if (!is.null(result$failure)) {
    abort_failed_fit(result, problem, options)
  }
  result
}

#' The options as C reads them
#' @inheritParams solve_ipd
#' @noRd
native_options <- function(problem, options, by_row = FALSE, variance_ratio = 1) {
  coord <- options$coord
  if (length(coord) > 1L) {
    abort_argument(coord, "coord", "one coefficient's name or position")
  }
  list(
    method = options$method,
    is_quantile = models[[problem$outcome$model]]$is_quantile,
    lambda = options$lambda %||% NaN,
    coordinate = if (length(coord)) term_positions(coord, problem$terms, "coord") else 0L,
    small_sample = options$small_sample,
    finite = is_finite_population(options),
    q = options$q,
    tail = tail_probability(options$alpha, options$alternative),
    variance_ratio = variance_ratio,
    resamples = options$nboot,
    by_row = !isFALSE(by_row),
    by_unlabeled_row = isTRUE(by_row)
  )
}

#' The estimate and the labels-alone covariance, as the design asks for them
#' @inheritParams solve_ipd
#' @inheritParams fit_ipd
#' @noRd
solve_for_design <- function(problem, options, spec, by_row) {
  has_own_covariance <- !is.null(spec$survey) || !is.null(spec$columns$second_cluster)
  solve <- function(options) {
    if (!has_own_covariance) {
      solve_ipd(problem, options, by_row = by_row)
    } else if (is.null(spec$survey)) {
      solve_two_way(problem, options)
    } else {
      solve_ipd_on_survey(problem, options, spec$survey)
    }
  }
  result <- solve(options)
  if (!has_own_covariance && !problem$has_effects) {
    return(result)
  }
  result$labels_alone <- if (options$method == "classical") {
    result$covariance
  } else if (problem$has_effects) {
    absorbed_labels_alone(result, function() solve(labels_alone_options(options)))
  } else {
    alone <- suppressWarnings(solve(labels_alone_options(options)))
    is_weighted <- isTRUE(result$labelling$is_selective)
    if (is_weighted) {
      result$labels_alone * tcrossprod(sqrt(alone$design_effect))
    } else {
      alone$covariance
    }
  }
  result
}

#' @inheritParams fit_ipd
#' @noRd
labels_alone_options <- function(options) {
  replace(options, c("method", "lambda", "coord"), list("classical", NULL, NULL))
}

#' A result with a covariance that was found from its rows, and the `design_effect` on each variance
#' @inheritParams warn_about_assumptions
#' @param covariance Numeric matrix.
#' @noRd
with_design_covariance <- function(result, covariance, problem, options) {
  effect <- variance_ratios(covariance, result$covariance)
  if (models[[problem$outcome$model]]$is_quantile) {
    refitted <- solve_ipd(problem, options, by_row = TRUE, variance_ratio = effect)
    result <- replace(refitted, "labels_alone", result["labels_alone"])
  } else {
    result$covariance <- covariance
  }
  result$design_effect <- effect
  result
}

#' Explain why C found no estimate
#' @param result List from `ffi_ipd`.
#' @inheritParams solve_ipd
#' @noRd
abort_failed_fit <- function(result, problem, options) {
  if (problem$has_effects) {
    abort_failed_absorption(result, problem, options)
  }
  columns <- problem$covariates$names
  outcome <- problem$outcome$name
  # The coefficient that was running away fastest, the intercept only when it is alone.
  speed <- abs(result$direction)
  if (problem$covariates$intercept && length(columns) > 1L) {
    speed[1L, ] <- speed[1L, ] / 1e4
  }
  term <- problem$terms[c(which.max(speed), 1L)[1L]]
  rarest <- problem$outcome$rarest
  involved <- columns[result$involved == 1L]
  switch(
    result$failure,
    no_unlabeled = check_enough_unlabeled(0, outcome),
    collinear = abort_rectify(
      "collinear",
      c(
        "Among the labeled rows, {.var {involved}} {?does not vary/are collinear}.",
        i = if (confounds_position(problem$covariates, involved)) {
          "No level changes sides, so the first side's advantage can't be told from strength. Add \\
           {.code 0 +} to the formula to assume that there is none."
        } else {
          "Drop a column from the formula, or label rows that tell them apart."
        }
      )
    ),
    separated = abort_rectify(
      "separation",
      c(
        "The labeled rows give no finite estimate of {.var {term}}: it separates {.var {outcome}}.",
        i = if (length(rarest)) {
          "The rarest class, {.val {names(rarest)}}, has {rarest} labeled row{?s}."
        },
        i = "Some outcome never occurs on one side of it. Label more rows, merge rare classes \\
             or levels, or drop the term."
      )
    ),
    predictions_separated = abort_rectify(
      "separation",
      c(
        "Method {.val {options$method}} fits the predictions, which give no finite {.var {term}}.",
        i = "The default method does not need that fit."
      )
    ),
    no_root = abort_rectify(
      "no_root",
      c(
        "With this weight on the predictions, {.var {term}} has no finite estimate.",
        i = "The correction is larger than a rare class or level can bear, or the unlabeled \\
             rows lack a level.",
        i = "The default method tunes the weight, and always has an estimate where the labels do."
      )
    )
  )
}

#' @param result Result of [solve_ipd()].
#' @inheritParams solve_ipd
#' @noRd
warn_about_assumptions <- function(result, problem, options) {
  outcome <- problem$outcome
  if (is.null(result$labelling)) {
    df <- min(result$labeled_units, result$effective_rows) - 1
    warn_if_samples_differ(result$imbalance, comparable_names(problem), df)
    warn_if_strata_differ(if (!problem$has_label_prob) problem$groups$unevenly_labeled)
  } else {
    warn_if_overlap_is_poor(result, problem)
  }
  warn_if_label_prob_is_off(result$masses[1L], result$masses[2L])
  if (length(outcome$unseen)) {
    warn_rectify(
      "class",
      "No labeled row has {.var {outcome$name}} equal to {.val {first_few(outcome$unseen)}}, so \\
       the model leaves that out. Its baseline is {.val {outcome$classes[1]}}."
    )
  }
  test <- result$dependence
  if (test[2L] > 0 && stats::pchisq(test[1L], test[2L], lower.tail = FALSE) < 0.01) {
    warn_rectify(
      "dependence",
      c(
        "{.var {outcome$name}} depends on the covariates even given the prediction.",
        i = "Method {.val {options$method}} is then biased. The default method is not."
      )
    )
  }
}

#' The name behind each column on which the samples are compared
#' @inheritParams solve_ipd
#' @noRd
comparable_names <- function(problem) {
  names <- names_of(problem$predictions)
  parts <- problem$native$labeled$parts
  by_role <- lapply(c("direct", "scores", "classes"), function(role) {
    rep(names, lengths(lapply(parts, `[[`, role)))
  })
  c(problem$covariates$names, unlist(by_role), problem$native$labeled$auxiliary$names)
}
