# A *sample* is the values in one data frame: its `sample_fields`, `weights` and `groups`, with its
# `size` and name, `arg`. A *recipe* is what the labeled rows say about reading any sample.

# The `features` are what only a learner reads. They are here to be checked.
sample_fields <- c("covariates", "predictions", "auxiliary", "features")

#' Turn a call's description of the data into the columns that C reads
#' @inheritParams fit_ipd
#' @return A recipe, with `native` (the argument of `ffi_ipd`), the coefficients' names as `terms`,
#'   the samples `labeled` and `unlabeled`, and `tally`, an environment with the counts of unlabeled
#'   `rows` and of `omitted` ones. With partitions, a `reader` takes the place of `unlabeled`.
#' @noRd
ipd_problem <- function(spec, options, earlier = NULL) {
  y <- read_outcome(spec$outcome, spec$data)
  rows <- split_labeled(spec, function() lacking_true_values(spec, y), !is.null(spec$unlabeled))
  check_enough_labels(row_count(rows$labeled), 2L)
  spec <- order_clusterings(spec, rows$labeled)
  variables <- earlier$covariates$variables %||%
    lapply(spec$variables, fix_constants, spec$data, rows$labeled)
  expressions <- observed_expressions(spec, options, variables, rows$labeled)
  uses_unlabeled <- reads_unlabeled(options)
  samples <- read_samples(spec, expressions, if (uses_unlabeled) spec$unlabeled)
  labeled <- labeled_sample(spec, samples$data, y, if (expressions$swaps) variables, rows$labeled)
  problem <- learn_recipe(spec, options, labeled, y, variables, expressions, earlier)
  problem$tally <- as.environment(list(rows = 0, omitted = 0))
  if (uses_unlabeled && !is_partitions(spec$unlabeled)) {
    sample <- samples$other %||% samples$data
    if (!is.null(samples$other)) {
      rows <- drop_repeated_rows(spec, rows, model_inputs(expressions), uncompared_columns(spec))
    }
    problem$unlabeled <- unlabeled_sample(spec, sample, rows$unlabeled, problem)
    check_unlabeled(summarise_sample(problem$unlabeled), problem)
  }
  reader <- if (uses_unlabeled && is_partitions(spec$unlabeled)) partition_reader(spec, problem)
  problem$reader <- reader
  if (!is.null(labeled$groups)) {
    problem <- with_groups(problem, spec, reader)
  }
  problem$native <- native_problem(spec, options, problem, y, reader)
  problem$native <- c(problem$native, native_crossed(spec, problem))
  checks_copies <- !options$method %in% c("naive", "classical") &&
    !identical(problem$unlabeled$rows, integer())
  problem$note <- c(rows$note, if (checks_copies) check_predictions(problem, spec, y))
  problem
}

#' The labels alone need the other rows only to know what share of a population or group they are
#' @inheritParams fit_ipd
#' @noRd
reads_unlabeled <- function(options) {
  options$method != "classical" || is_finite_population(options) || has_by(options)
}

#' @inheritParams check_unlabeled
#' @inheritParams all_groups
#' @noRd
with_groups <- function(problem, spec, reader) {
  if (!is.null(spec$survey)) {
    in_use <- c(row_numbers(problem$labeled$rows), problem$unlabeled$rows)
    for (sample in intersect(c("labeled", "unlabeled"), names(problem))) {
      problem[[sample]]$groups <- pool_lonely_strata(problem[[sample]]$groups, in_use)
    }
  }
  problem$groups <- all_groups(spec, problem$labeled, problem$unlabeled, reader)
  problem
}

#' Look for true values that were copied into their predictions
#' @inheritParams check_unlabeled
#' @inheritParams lacking_true_values
#' @return As [check_not_copied()].
#' @noRd
check_predictions <- function(problem, spec, y) {
  labeled <- problem$labeled
  if (is.null(problem$unlabeled %||% problem$reader) || isTRUE(spec$is_own_prediction)) {
    return(NULL)
  }
  delayedAssign("unlabeled", problem$unlabeled %||% thin_partition_sample(problem$reader))
  x_of <- function(sample, rows) {
    frame <- native_frame(sample, problem)
    load_columns(frame$columns[seq_len(frame$roles[["x"]])], rows)
  }
  check <- function(true, name, field, k) {
    side <- function(sample) {
      sample$values <- (sample$unfilled[[field]] %||% sample[[field]])[[k]]
      sample$rows <- rows_with_value(sample$values, sample$rows)
      sample$x <- function(rows) x_of(sample, rows)[, name == spec$outcome$name, drop = FALSE]
      sample
    }
    check_not_copied(
      true,
      c(name, problem$expressions[[field]][[k]]$name),
      side(labeled),
      side(unlabeled),
      read_label_probability(spec, labeled$rows)
    )
  }
  notes <- NULL
  for (k in seq_along(spec$predictions)) {
    if (!problem$predictions[[k]]$is_learned) {
      notes <- c(notes, check(y, spec$outcome$name, "predictions", k))
    }
  }
  for (k in seq_along(labeled$truth)[names(labeled$truth) != names(labeled$covariates)]) {
    notes <- c(notes, check(labeled$truth[[k]], names(labeled$truth)[k], "covariates", k))
  }
  for (name in c(if (problem$predicts_outcome) spec$outcome$name, names(spec$predicted))) {
    true <- if (name == spec$outcome$name) y else as_values(spec$data[[name]])
    for (field in c("auxiliary", "features")) {
      for (k in seq_along(labeled[[field]])) {
        notes <- c(notes, check(true, name, field, k))
      }
    }
  }
  notes
}

#' @inheritParams fit_ipd
#' @param y The outcome's values.
#' @return As `lacking` in [split_labeled()].
#' @noRd
lacking_true_values <- function(spec, y) {
  lacking <- lapply(.subset(spec$data, names(spec$predicted)), function(x) {
    is_missing_value(as_values(x))
  })
  if (predicts_outcome(spec)) {
    lacks_outcome <- is.na(y)
    # A label whose logarithm is NaN is still a label, and dropping it would select on the outcome.
    if (is.call(spec$outcome$expr) && is.double(y)) {
      lacks_outcome <- lacks_outcome & (!is.nan(y) | all_inputs_missing(spec$outcome, spec$data))
    }
    lacking[[spec$outcome$name]] <- lacks_outcome
  }
  lacking
}

#' The expressions that every row must have
#' @inheritParams fit_ipd
#' @param variables Named list of the covariates' expressions.
#' @param labeled Row set.
#' @return A list of the `sample_fields`, and whether it `swaps` in predicted covariates.
#' @noRd
observed_expressions <- function(spec, options, variables, labeled) {
  if (!reads_unlabeled(options)) {
    lapply(c(spec$predictions, spec$auxiliary$variables), evaluate, spec$data)
    unread <- list(predictions = list(), auxiliary = list(), features = list())
    return(c(list(covariates = variables), unread, list(swaps = FALSE)))
  }
  for (variable in variables[length(spec$predicted) > 0L]) {
    if (any(variable$inputs %in% names(spec$predicted))) {
      check_row_by_row(variable, spec$data, labeled, "for a predicted covariate")
    }
  }
  list(
    covariates = with_predicted_inputs(variables, spec$predicted, spec$data),
    # An outcome that every row has is its own prediction.
    predictions = if (predicts_outcome(spec)) spec$predictions else list(spec$outcome),
    auxiliary = if (length(spec$auxiliary)) {
      lapply(spec$auxiliary$variables, fix_constants, spec$data, labeled)
    },
    features = learner_only_features(spec),
    swaps = length(spec$predicted) > 0L
  )
}

#' The samples of `data` and of a data frame in `unlabeled_data`
#' @inheritParams fit_ipd
#' @param expressions Result of [observed_expressions()].
#' @param other Plain data frame, partitions or `NULL`.
#' @noRd
read_samples <- function(spec, expressions, other) {
  other <- if (is.data.frame(other)) other
  first <- second <- expressions[sample_fields]
  for (field in sample_fields) {
    for (k in seq_along(first[[field]])) {
      both <- evaluate_together(first[[field]][[k]], spec$data, other, "unlabeled_data")
      first[[field]][k] <- both[1L]
      second[[field]][k] <- both[2L]
    }
  }
  list(
    data = new_sample(spec, expressions, first, spec$data, "data", evaluate),
    other = if (!is.null(other)) {
      new_sample(spec, expressions, second, other, "unlabeled_data", evaluate_new)
    }
  )
}

#' @inheritParams read_samples
#' @param columns List of the evaluated `sample_fields`.
#' @inheritParams design_values
#' @noRd
new_sample <- function(design, expressions, columns, data, arg, read) {
  for (field in sample_fields) {
    for (k in seq_along(columns[[field]])) {
      x <- columns[[field]][[k]]
      name <- expressions[[field]][[k]]$name
      columns[[field]][[k]] <- if (field == "predictions") class_values(x, name) else as_values(x)
      names(columns[[field]])[k] <- name
    }
  }
  c(columns, list(size = all_rows(data), arg = arg), design_values(design, data, arg, read))
}

#' The sample of `data` with its labeled `rows`, and the true values of its covariates as `truth`
#' @inheritParams lacking_true_values
#' @param sample A sample.
#' @param variables Named list of the true covariates' expressions, if they are not the sample's.
#' @param rows Row set.
#' @noRd
labeled_sample <- function(spec, sample, y, variables, rows) {
  truth <- if (length(variables)) lapply(variables, \(x) as_values(evaluate(x, spec$data)))
  needed <- c(`names<-`(list(y), spec$outcome$name), truth, needed_values(sample))
  sample <- keep_usable_rows(spec, sample, needed, rows, "labeled rows")
  check_enough_labels(row_count(sample$rows), 2L)
  sample$truth <- if (length(truth)) truth else sample$covariates
  sample
}

#' Everything that the labeled rows decide
#' @inheritParams observed_expressions
#' @param labeled Result of [labeled_sample()].
#' @inheritParams lacking_true_values
#' @inheritParams read_samples
#' @noRd
learn_recipe <- function(spec, options, labeled, y, variables, expressions, earlier) {
  rows <- labeled$rows
  model <- options$model %||% absorbing_model(spec, y, rows)
  model <- if (is.null(earlier)) versus_model(variables, spec$outcome, y, rows, model)
  outcome <- earlier$outcome %||% model_outcome(spec$outcome, y, rows, model)
  check_model_absorbs(spec, outcome$model)
  check_method_fits_model(options$method, outcome)
  covariates <- earlier$covariates
  if (is.null(covariates)) {
    for (k in seq_along(variables)) {
      variables[[k]] <- learn_variable(variables[[k]], labeled$truth[[k]], rows)
    }
    covariates <- learn_model_matrix(new_blueprint(spec$terms, variables), labeled$truth)
  }
  check_model_takes(outcome$model, covariates)
  check_limit(length(covariates$names) * length(outcome$outputs), most_coefficients, "coefficients")
  check_enough_labels(row_count(rows), length(covariates$names) + 1L)
  needs_probability <- models[[outcome$model]]$has_classes || !outcome$is_numeric
  predictions <- lapply(seq_along(labeled$predictions), function(k) {
    name <- expressions$predictions[[k]]$name
    x <- labeled$predictions[[k]]
    gaps <- if (length(labeled$predictions) > 1L) learn_gaps(x, name, rows)
    prediction <- learn_prediction(x, name, rows_with_value(x, rows), outcome, needs_probability)
    c(prediction, list(gaps = gaps, is_learned = isTRUE(expressions$predictions[[k]]$is_learned)))
  })
  for (prediction in predictions[!options$method %in% c("adaptive", "classical")]) {
    if (!is.null(prediction$mismatch)) {
      abort_mismatch(prediction, "The default method learns the link to the outcome.")
    }
  }
  observed <- covariates
  if (expressions$swaps) {
    observed$variables <- with_predicted_inputs(covariates$variables, spec$predicted, spec$data)
  }
  recipe <- list(
    outcome = outcome,
    covariates = covariates,
    observed = observed,
    predictions = predictions,
    auxiliary = if (length(expressions$auxiliary)) {
      learn_auxiliary(spec$auxiliary, expressions$auxiliary, labeled)
    },
    features = if (length(labeled$features)) {
      learn <- function(feature, x) list(gaps = learn_gaps(x, feature$name, rows))
      Map(learn, expressions$features, labeled$features)
    },
    predicts_outcome = predicts_outcome(spec),
    recalibrates = options$method == "adaptive" && predicts_outcome(spec),
    needs_unlabeled = options$method != "classical" && !is_finite_population(options),
    has_effects = !is.null(spec$effects),
    has_label_prob = !is.null(spec$columns$label_prob),
    expressions = expressions,
    terms = coefficient_names(outcome, covariates$names)
  )
  c(recipe, list(labeled = fill_gaps(labeled, recipe)))
}

#' A sample with its unlabeled `rows`, whose predictions are of a kind with the labeled rows'
#' @inheritParams new_sample
#' @inheritParams labeled_sample
#' @param recipe A recipe.
#' @noRd
unlabeled_sample <- function(design, sample, rows, recipe) {
  sample <- keep_usable_rows(design, sample, needed_values(sample), rows, "unlabeled rows")
  sample <- fill_gaps(sample, recipe)
  sample$strays <- count_strays(sample, recipe)
  for (k in seq_along(sample$predictions)) {
    check_same_scale(recipe$predictions[[k]], sample$predictions[[k]], sample$rows, recipe)
    check_classes_labeled(sample$predictions[[k]], sample$rows, recipe)
  }
  sample
}

#' @inheritParams prediction_columns
#' @inheritParams unlabeled_sample
#' @noRd
check_same_scale <- function(prediction, x, rows, recipe) {
  seen <- prediction$probabilities_seen
  if (is.null(seen) || !is.numeric(x) || !length(x) || isTRUE(min(x) >= 0 && max(x) <= 1)) {
    return(invisible())
  }
  f <- in_rows(x, rows)
  outside <- f[f < -1e-8 | f > 1 + 1e-8]
  # A score may stray, but hardly this often when no labeled one did.
  is_too_often <- seen * log1p(-length(outside) / length(f)) < log(1e-8)
  if (length(outside) && (!recipe$recalibrates || is_too_often)) {
    abort_rectify(
      "mismatch",
      c(
        "{.var {prediction$name}} is a probability in the labeled rows, but lies outside 0 to 1 \\
         in {length(outside)} unlabeled row{?s}.",
        i = "One such value is {outside[1]}. Put all rows on one scale."
      )
    )
  }
}

#' Refuse a class of the outcome that unlabeled rows have, or are predicted to, and no label has
#' @inheritParams check_same_scale
#' @noRd
check_classes_labeled <- function(x, rows, recipe) {
  outcome <- recipe$outcome
  absent <- if (!recipe$predicts_outcome && !outcome$is_numeric) {
    new_levels(outcome, cast_variable(outcome, x, "data"), rows)
  } else if (length(outcome$unseen)) {
    named <- as.character(if (is.factor(x)) observed_classes(x) else colnames(x))
    outcome$unseen[!is.na(match_classes(outcome$unseen, named))]
  }
  if (length(absent)) {
    abort_rectify(
      "class",
      c(
        "No labeled row has {.var {outcome$name}} equal to {.val {first_few(absent)}}, so it \\
         can't be modelled.",
        i = "Label more rows or merge classes. If it is no class of the outcome, use \\
             {.fn droplevels}."
      )
    )
  }
}

#' What is checked of all unlabeled rows together, and can be combined across partitions
#' @param sample Result of [unlabeled_sample()].
#' @noRd
summarise_sample <- function(sample) {
  count <- as.double(row_count(sample$rows))
  sole <- lapply(sample$predictions[count > 0], sole_value, sample$rows)
  list(
    rows = count,
    omitted = as.double(sample$omitted),
    sole_values = sole,
    strays = sample$strays
  )
}

#' @param summary Result of [summarise_sample()], whose counts go into the problem's `tally`.
#' @param problem List, as in [ipd_problem()].
#' @noRd
check_unlabeled <- function(summary, problem) {
  outcome <- problem$outcome
  is_complete_panel <- problem$has_effects && summary$rows == 0 && !problem$has_label_prob
  if (problem$needs_unlabeled && !is_complete_panel) {
    check_enough_unlabeled(summary$rows, outcome$name, if (!outcome$is_numeric) outcome$classes)
  }
  check_strays(summary$strays, summary$rows, problem)
  labeled <- problem$labeled
  for (k in seq_along(summary$sole_values)[!problem$has_label_prob]) {
    check_prediction_varies(
      summary$sole_values[[k]],
      summary$rows,
      in_rows(labeled$predictions[[k]], labeled$rows),
      names(labeled$predictions)[k]
    )
  }
  problem$tally$rows <- summary$rows
  problem$tally$omitted <- summary$omitted
}

#' @inheritParams fit_ipd
#' @param labeled,unlabeled Samples; the second may be `NULL`.
#' @param reader Result of [partition_reader()], or `NULL`.
#' @noRd
all_groups <- function(spec, labeled, unlabeled, reader) {
  parts <- list(groups_in_use(labeled$groups, labeled$rows))
  if (!is.null(spec$columns$cluster)) {
    check_several_clusters(length(parts[[1L]]$sizes), spec, "labeled rows")
  }
  if (!is.null(unlabeled)) {
    parts <- c(parts, list(groups_in_use(unlabeled$groups, unlabeled$rows)))
  }
  parts <- c(parts, if (!is.null(reader)) partition_groups(reader))
  groups <- describe_groups(parts, spec$columns)
  if (groups$clusters < sum(vapply(parts, function(part) sum(as.double(part$sizes)), 0))) {
    return(groups)
  }
  # Clusters of one row are independent rows.
  if (length(groups$stratum_names)) {
    describe_groups(lapply(parts, `[[<-`, "cluster", NULL), spec$columns)
  }
}
