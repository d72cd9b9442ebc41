# Class shares when only a classifier's error rates carry over from the source.
# The estimator is in src/transport/label_shift.h.

# Each interval's search takes time in the cube of these.
most_shift_classes <- c(independent = 60L, clustered = 25L)

#' @param formula,alpha,finite As in [transport()].
#' @param design The source's design.
#' @inheritParams weight_to_targets
#' @inherit average_over_targets return
#' @noRd
shift_to_targets <- function(formula, design, targets, by, weights, alpha, finite) {
  gold <- read_gold_sample(formula, design)
  outputs <- outcome_outputs(gold$outcome)
  # The target is summed as for the plain average of the predictions.
  predictor <- list(
    sources = list(source_summary(list(), gold$predictions, gold$predictions, gold$weights)),
    signs = 1,
    inputs = gold$prediction$inputs,
    uncorrected = TRUE,
    is_joint = TRUE,
    room = most_joint_estimates[["averaged"]],
    evaluate = prediction_reader(gold$prediction)
  )
  summed <- map_targets(targets, function(one) sum_predictions(one, predictor, by, weights, finite))
  gather <- function(name) unlist(lapply(summed, `[[`, name), use.names = FALSE)
  populations <- list(
    means = gather("means"),
    covariances = lapply(summed, `[[`, "covariance"),
    rows = gather("sizes"),
    df = gather("df"),
    finite = finite,
    is_joint = length(gather("df")) * length(outputs) <= most_joint_estimates[["weighted"]]
  )
  fit <- .Call(ffi_label_shift, gold, populations, native_runtime())

  target <- rep(seq_along(summed), lengths(lapply(summed, `[[`, "df")))
  positions <- matrix(seq_along(fit$estimates$se), ncol = length(target))[outputs, , drop = FALSE]
  describe <- function(sums, index) {
    own <- c(positions[, target == index])
    estimates <- lapply(fit$estimates, `[`, own)
    result <- c(estimates, sums$labels, list(diagnostics = compare_predictions(gold, sums)))
    with_target_sizes(result, sums[["counts"]], finite)
  }
  results <- Map(describe, summed, seq_along(summed))
  kept <- c(positions)
  joint <- if (populations$is_joint) list(source = fit$covariance[kept, kept, drop = FALSE])
  # A share at zero is one fewer to fit with.
  df <- pmax(ncol(gold$predictions) - colSums(fit$model$shares > 0), 1)
  # The variances are known only as well as the smallest class, or the clusters, allow.
  known <- max(min(fit$model$class_rows, gold$clusters$count) - 1, 1)
  warn_about_misfit(stats::pf(fit$misfit / df, df, known, lower.tail = FALSE), results, target)
  # As in a quasi-likelihood, a misfit beyond chance is taken for more variance.
  dispersion <- 1 + pmax(fit$misfit / df - stats::qf(0.99, df, known), 0)
  model <- c(fit$model, list(dispersion = rep(dispersion, each = length(outputs))))
  about <- c(describe_outcome(gold$outcome, "label_shift"), list(shift = model))
  new_transport(results, about, alpha, joint)
}

#' @inheritParams shift_to_targets
#' @return What `ffi_label_shift` takes as its source, with the `outcome` and the `prediction`.
#' @noRd
read_gold_sample <- function(formula, design) {
  parts <- split_formula(formula)
  if (length(parts$predictions) != 1L || !identical(parts$covariates, 1)) {
    abort_rectify(
      "formula",
      c(
        "{.val label_shift} takes one prediction and no covariates: {.code y - f ~ 1}.",
        i = "For shares within groups, use {.arg by}. Write class probabilities as \\
             {.code y - cbind(a, b, c) ~ 1}."
      )
    )
  }
  expressions <- lapply(c(parts$outcome, parts$predictions), new_expression, design$data, parts$env)
  sample <- read_responses(design, expressions[[1L]], expressions[[2L]], evaluate)
  rows <- sample$rows
  outcome <- learn_calibrated_outcome(expressions[[1L]], sample, design, is_shared = TRUE)
  classes <- outcome$classes
  check_shifted_classes(outcome, sample)
  prediction <- learn_shifted_prediction(expressions[[2L]], sample$score, rows, outcome)
  predictions <- prediction_vectors(prediction, in_rows(sample$score, rows), design$arg)
  has_clusters <- !is.null(sample$cluster)
  check_limit(
    max(length(classes), ncol(predictions) - 5L),
    most_shift_classes[[1L + has_clusters]],
    paste0("classes for label shift", if (has_clusters) " with clusters")
  )
  y <- outcome_values(outcome, sample$outcome, rows, design$arg)
  list(
    outcome = outcome,
    prediction = prediction,
    predictions = predictions,
    classes = list(
      codes = if (is.matrix(y)) max.col(y, "first") else as.integer(y) + 1L,
      count = length(classes)
    ),
    clusters = if (has_clusters) list(codes = sample$cluster, count = max(sample$cluster)),
    weights = sample$weights %||% rep(1, nrow(predictions))
  )
}

#' @inheritParams learn_prediction
#' @param sample Result of [read_responses()].
#' @noRd
check_shifted_classes <- function(outcome, sample) {
  if (is.null(outcome$classes)) {
    abort_rectify(
      "model",
      "{.val label_shift} gives the shares of classes, and {.var {outcome$name}} is a number."
    )
  }
  y <- sample$outcome
  absent <- if (is.factor(y)) first_few(levels(y)[is.na(match_classes(levels(y), outcome$classes))])
  if (length(absent)) {
    warn_rectify(
      "class",
      c(
        "The source has no row whose {.var {outcome$name}} is {.or {.val {absent}}}.",
        i = "The shares hold only if the target has none either."
      )
    )
  }
}

#' How to turn a prediction into vectors that add to 1. Its names need not be the outcome's.
#' @param expression The prediction's expression.
#' @inheritParams learn_prediction
#' @return The expression with its `form` and the `labels` of the vectors' entries. Classes have
#'   `levels`, and the `entries` of those and then of any other; a score has its `range`.
#' @noRd
learn_shifted_prediction <- function(expression, x, rows, outcome) {
  learned <- learn_prediction(x, expression$name, rows, outcome, needs_probability = FALSE)
  if (learned$form == "score" && !is.null(learned$mismatch)) {
    abort_mismatch(learned)
  }
  prediction <- c(expression, learned[!names(learned) %in% c("name", "levels")])
  if (learned$form == "probabilities") {
    return(c(prediction, list(labels = colnames(x) %||% as.character(seq_len(ncol(x))))))
  }
  if (learned$form == "score") {
    ends <- range(cast_variable(prediction, in_rows(x, rows), "source"))
    return(c(prediction, list(range = ends, labels = NA_character_)))
  }
  x <- as_category(x)
  levels <- observed_classes(x, rows)
  counts <- level_counts(recode_classes(x, levels), rows)[seq_along(levels)]
  # Rare answers that name no class would each be fitted to a few rows, so they count as one.
  is_class <- !is.na(match_classes(levels, outcome$classes))
  is_own <- is_class | counts >= least_cell_rows | length(levels) <= length(outcome$classes)
  other <- if (all(is_own)) NA_integer_ else sum(is_own) + 1L
  coding <- list(
    levels = levels,
    codes = value_labels(x),
    entries = c(ifelse(is_own, cumsum(is_own), other), other),
    labels = c(levels[is_own], if (!all(is_own)) "(other)")
  )
  c(prediction, coding)
}

#' @param prediction Result of [learn_shifted_prediction()].
#' @inheritParams cast_variable
#' @return A matrix of two or more columns, with zeros for a class that has no entry.
#' @noRd
prediction_vectors <- function(prediction, x, arg) {
  name <- prediction$name
  check_complete(stats::setNames(list(x), name), as.double(NROW(x)), paste0("rows of `", arg, "`"))
  if (prediction$form == "classes") {
    x <- as_category(check_one_column(x, name))
    positions <- match_levels(x, prediction$levels, prediction$codes)
    entries <- prediction$entries[replace(positions, is.na(positions), length(prediction$entries))]
    columns <- seq_len(max(length(prediction$labels), 2L))
    table <- outer(replace(entries, is.na(entries), 0L), columns, `==`)
    return(load_columns(lookup_columns(x, table), as.double(length(x))))
  }
  x <- cast_variable(prediction, x, arg)
  if (prediction$form == "score") {
    width <- diff(check_squares(prediction$range, name))
    x <- (check_squares(as.double(x), name) - prediction$range[1L]) / if (width > 0) width else 1
    return(cbind(x, 1 - x, deparse.level = 0L))
  }
  totals <- rowSums(x)
  if (min(x) < -1e-8 || !all(adds_to_one(totals, ncol(x)))) {
    abort_mismatch(list(
      name = name,
      mismatch = "has rows that are not probabilities adding to one"
    ))
  }
  matrix(x / totals, nrow(x))
}

#' A predictor's `evaluate`, which holds none of the source's rows
#' @inheritParams prediction_vectors
#' @noRd
prediction_reader <- function(prediction) {
  force(prediction)
  function(data) {
    x <- class_values(evaluate_new(prediction, data, "target"), prediction$name)
    list(list(predictions = prediction_vectors(prediction, x, "target")))
  }
}

#' One target's mean predictions
#' @inheritParams sum_target
#' @inheritParams read_target
#' @return A list with, for each subgroup, its `labels`, `means`, effective `sizes`, `df` and any
#'   `counts`; the joint `covariance` of the means; the target's `rows`, and the
#'   `heaviest` one's share.
#' @noRd
sum_predictions <- function(target, predictor, by, weights, finite) {
  is_counted <- has_counts(target) && all(attr(target, "counts") %% 1 == 0)
  predictor$finite <- finite && !is_counted
  sums <- (if (is_partitions(target)) sum_partitions else sum_target)(
    target,
    predictor,
    by,
    weights
  )
  center <- predictor$sources[[1L]]$center
  totals <- sums$linear[, 1L]
  if (is.null(sums$members)) {
    abort_rectify(
      "limit",
      c(
        "{length(totals)} subgroups are too many for label shift with this prediction.",
        i = "Transport to fewer at a time; {.topic transport} gives the limit."
      )
    )
  }
  entries <- seq_along(center)
  joint <- c(predictor[c("sources", "signs")], list(sums = list(sums)))
  counts <- totals * sums$scale
  counts_people <- isTRUE(all.equal(c(counts, sums$scale), round(c(counts, sums$scale))))
  sizes <- if (finite || is_counted) counts else totals^2 / sums$quadratic[, 1L]
  list(
    labels = subgroup_labels(sums$tables),
    means = t(sums$linear[, 1L + entries, drop = FALSE] / totals) + center,
    sizes = if (finite && !counts_people) rep(Inf, length(totals)) else sizes,
    df = sums$survey$df[seq_along(totals) * length(center)] %||% pmax(sizes - 1, 1),
    counts = if (has_counts(target)) counts,
    covariance = target_covariances(joint)[[1L]],
    rows = sums$rows,
    heaviest = 1 / totals[1L]
  )
}

#' A target's diagnostics, as [label_comparison()] makes them for covariates
#' @param gold Result of [read_gold_sample()].
#' @param sums Result of [sum_predictions()].
#' @noRd
compare_predictions <- function(gold, sums) {
  prediction <- gold$prediction
  name <- prediction$name
  unknown <- max(round(1 - sum(sums$means[, 1L]), 10L), 0)
  if (unknown == 1) {
    abort_rectify(
      "mismatch",
      c(
        "No value of {.var {name}} in {.arg target} occurs in {.arg source}.",
        i = "The source has {.val {first_few(prediction$levels)}}."
      )
    )
  }
  entries <- seq_along(prediction$labels)
  source <- stats::cov.wt(gold$predictions[, entries, drop = FALSE], gold$weights, method = "ML")
  means <- list(in_source = source$center, in_target = sums$means[entries, 1L])
  difference <- (means$in_target - means$in_source) / sqrt(diag(source$cov))
  if (prediction$form == "score") {
    means <- lapply(means, function(mean) prediction$range[1L] + mean * diff(prediction$range))
  }
  rows <- length(gold$weights)
  list(
    source_rows = rows,
    target_rows = sums$rows,
    heaviest_target = sums$heaviest,
    # Flagged if a source like the target would lack these values once in a hundred.
    overlap = list(
      variable = name,
      in_source = 0,
      in_target = unknown,
      flagged = (1 - unknown)^rows < 0.01
    ),
    balance = c(
      list(variable = rep(name, length(entries)), level = prediction$labels),
      means,
      list(difference = replace(difference, !is.finite(difference), NA))
    )
  )
}

#' Warn when no shares turn the source's error rates into a population's predictions
#' @param p_values Numeric vector with an entry for each population.
#' @param results As in [new_transport()].
#' @param target Integer vector; each population's position among `results`.
#' @noRd
warn_about_misfit <- function(p_values, results, target) {
  labels <- lapply(c("variable", "level"), function(name) unlist(lapply(results, `[[`, name)))
  names <- paste0(names(results)[target], ", ", subgroup_names(labels[[1L]], labels[[2L]]))
  misfits <- first_few(names[which(p_values < 0.001 / length(target))])
  if (length(misfits)) {
    warn_rectify(
      "misfit",
      c(
        "The source's error rates can't explain the predictions in {.val {misfits}}.",
        i = "The classifier errs differently there, so these intervals may miss. Label some of \\
             the target and use {.fn ipd}."
      )
    )
  }
}

#' @param model The `model` from `ffi_label_shift`, with each estimate's `dispersion`.
#' @param df Numeric vector with an entry for each estimate.
#' @param tail Number.
#' @return A matrix of lower and upper ends.
#' @noRd
label_shift_ends <- function(model, df, tail) {
  spare <- max(nrow(model$rates) + 1L - ncol(model$rates), 0L)
  squares <- stats::qchisq(2 * tail, c(1, 1 + spare), lower.tail = FALSE)
  critical <- stats::qt(tail, df, lower.tail = FALSE) * sqrt(model$dispersion)
  test <- list(critical = critical, weak = squares[2L] / squares[1L])
  with_progress("Finding intervals", .Call(ffi_label_shift_ends, model, test, native_runtime()))
}
