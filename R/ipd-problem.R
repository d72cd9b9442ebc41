#' Turn a study into the columns that C reads
#' @inheritParams fit_ipd
#' @return The recipe that [native_frame()] takes, with `native` (the argument of `ffi_ipd`), the
#'   coefficients' names as `terms`, the `expressions`, the row sets `labeled` and `unlabeled`, and
#'   `tally`, an environment with the counts of unlabeled `rows` and of `omitted` ones.
#' @noRd
ipd_problem <- function(study, options) {
  uses_predictions <- options$method != "classical"
  y <- ipd_outcome_values(study, options$model)
  rows <- split_labeled(
    study$data,
    study$columns[["label"]],
    function() lacks_true_value(study, y),
    !is.null(study$unlabeled)
  )
  if (row_count(rows$labeled) == 0L) {
    abort_too_few_labels(0L, 1L)
  }
  expressions <- sample_expressions(study, rows$labeled, uses_predictions)
  other <- if (uses_predictions && is.data.frame(study$unlabeled)) study$unlabeled
  samples <- read_samples(study, expressions, other)
  labeled <- labeled_sample(study, samples$data, rows$labeled, y, expressions)

  problem <- describe_labeled(study, options, labeled, y, samples$other)
  problem$expressions <- expressions
  problem$tally <- list2env(list(rows = 0, omitted = 0), parent = emptyenv())
  unlabeled <- if (uses_predictions && !is_partitions(study$unlabeled)) {
    all_rows <- if (is.null(other)) rows$unlabeled else as.double(nrow(other))
    keep_usable_rows(samples$other %||% samples$data, all_rows, study, "unlabeled rows")
  }
  if (!is.null(unlabeled)) {
    problem$tally$rows <- row_count(unlabeled$rows)
    problem$tally$omitted <- unlabeled$omitted
    if (problem$tally$rows < 2L) abort_no_unlabeled(problem$outcome)
  }
  reader <- if (uses_predictions && is.null(unlabeled)) {
    partition_reader(study, expressions, labeled)
  }
  if (!is.null(labeled$groups)) {
    problem$groups <- all_groups(study, labeled, unlabeled, reader)
  }

  frame <- native_frame(labeled, problem)
  problem$native <- c(
    list(
      labeled = frame,
      naming = frame$naming,
      outcome = problem$outcome$columns,
      unlabeled = if (!is.null(reader)) {
        partition_summer(reader, problem)
      } else if (uses_predictions) {
        native_frame(unlabeled, problem)
      } else {
        frame
      },
      label_probability = label_probability(study, options, labeled, unlabeled),
      intercept = problem$covariates$intercept,
      stands_in = length(study$predictions) > 0L,
      clusters = problem$groups$clusters %||% 0L,
      stratum_sizes = problem$groups$stratum_sizes %||% double(),
      cluster_strata = problem$groups$cluster_strata %||% integer()
    ),
    if (!is.null(labeled$truth)) {
      truth <- covariate_columns(problem$covariates, labeled$truth, labeled$rows, "data")
      list(true_x = truth$x, true_offset = truth$offset)
    },
    outcome_families(problem$outcome)
  )
  problem$unlabeled <- unlabeled$rows
  problem
}

#' @param study Result of [ipd_study()].
#' @param y The outcome's values.
#' @noRd
lacks_true_value <- function(study, y) {
  missing <- missing_in_columns(study$data, names(study$replacements))
  if (length(study$predictions)) {
    lacks_outcome <- is_missing_value(y)
    # A label whose logarithm is NaN is still a label, and dropping it would select on the outcome.
    if (is.call(study$outcome) && is.double(y)) {
      lacks_outcome <- lacks_outcome & (!is.nan(y) | all_inputs_missing(study))
    }
    missing <- c(missing, list(lacks_outcome))
  }
  Reduce(`|`, missing)
}

#' The labeled rows' sample, with the true values of any predicted covariates as `truth`
#' @inheritParams lacks_true_value
#' @inheritParams keep_usable_rows
#' @param expressions Result of [sample_expressions()].
#' @noRd
labeled_sample <- function(study, sample, rows, y, expressions) {
  required <- list(y)
  names(required) <- expression_name(study$outcome)
  if (!identical(expressions$covariates, expressions$true_covariates)) {
    sample$truth <- lapply(expressions$true_covariates, function(expr) {
      covariate_values(evaluate_column(expr, study$data, study$env))
    })
  }
  sample <- keep_usable_rows(sample, rows, study, "labeled rows", c(required, sample$truth))
  if (row_count(sample$rows) < 2L) {
    abort_too_few_labels(row_count(sample$rows), 1L)
  }
  sample
}

#' Everything that the labeled rows decide
#' @inheritParams fit_ipd
#' @param labeled Result of [labeled_sample()].
#' @param y The outcome's values.
#' @param other Sample of `unlabeled_data`, or `NULL`.
#' @noRd
describe_labeled <- function(study, options, labeled, y, other) {
  rows <- labeled$rows
  outcome <- ipd_outcome(y, rows, options$model, expression_name(study$outcome))
  check_method_fits_model(options$method, outcome)
  covariates <- describe_covariates(study$terms, labeled$truth %||% labeled$covariates, rows)
  check_right_side(outcome$model, covariates)
  check_coefficient_count(length(covariates$names) * length(outcome$outputs))
  if (row_count(rows) <= length(covariates$names)) {
    abort_too_few_labels(row_count(rows), length(covariates$names))
  }
  predictions <- lapply(seq_along(labeled$predictions), function(k) {
    values <- labeled$predictions[[k]]
    if (holds_class_codes(values, rows, outcome)) {
      values <- predicted_classes(values, outcome)
    }
    prediction <- describe_prediction(values, names(labeled$predictions)[k], rows, outcome)
    check_prediction(prediction, list(values, other$predictions[[k]]), outcome, options$method)
    prediction
  })
  if (!length(study$predictions) && length(predictions)) {
    seen <- lapply(list(labeled, other), function(sample) sample$predictions[[1L]])
    check_all_classes_labeled(seen, outcome)
  }
  list(
    outcome = outcome,
    covariates = covariates,
    predictions = predictions,
    is_predicted = if (!is.null(labeled$truth)) names(labeled$truth) != names(labeled$covariates),
    recalibrates = options$method == "adaptive" && length(study$predictions) > 0L,
    terms = coefficient_names(outcome, covariates$names),
    labeled = rows,
    omitted = labeled$omitted
  )
}

#' @param model String.
#' @param covariates Result of [describe_covariates()].
#' @noRd
check_right_side <- function(model, covariates) {
  has_offset <- length(covariates$offsets) > 0L
  if (
    model %in% c("mean", "quantile") && (has_offset || !identical(covariates$names, "(Intercept)"))
  ) {
    abort_rectify(
      "formula",
      c(
        "A {model} takes no covariates: write the right side as {.code ~ 1}.",
        i = "For a mean in each group, use {.code ~ 0 + group} with {.code model = \"ols\"}."
      )
    )
  }
  if (model == "multinomial" && has_offset) {
    abort_rectify("formula", "The multinomial model takes no {.fn offset}.")
  }
}

#' @param study Result of [ipd_study()].
#' @param labeled,unlabeled Samples; the second may be `NULL`.
#' @param reader Result of [partition_reader()], or `NULL`.
#' @noRd
all_groups <- function(study, labeled, unlabeled, reader) {
  parts <- list(groups_in_use(labeled$groups, labeled$rows))
  if (!is.null(study$columns$cluster) && length(parts[[1L]]$sizes) < 2L) {
    abort_rectify(
      "cluster",
      "All labeled rows are in one cluster of {.var {study$columns$cluster$name}}."
    )
  }
  if (!is.null(unlabeled)) {
    parts <- c(parts, list(groups_in_use(unlabeled$groups, unlabeled$rows)))
  }
  if (!is.null(reader)) {
    parts <- c(parts, partition_groups(reader))
  }
  describe_groups(parts, study$columns)
}

#' The native column of labelling probabilities, or `NULL` for two samples
#' @inheritParams fit_ipd
#' @param labeled,unlabeled Samples.
#' @noRd
label_probability <- function(study, options, labeled, unlabeled) {
  column <- study$columns$label_prob
  if (is.null(column)) {
    if (options$method != "dsl") {
      return(NULL)
    }
    if (is_partitions(study$unlabeled)) {
      abort_rectify("option", "With {.fn partitions}, method \"dsl\" needs {.arg label_prob}.")
    }
    mass <- function(sample) {
      if (is.null(sample$weights)) {
        row_count(sample$rows)
      } else {
        sum(as.double(in_rows(sample$weights, sample$rows)))
      }
    }
    return(number_columns(rep(1 / (1 + mass(unlabeled) / mass(labeled)), nrow(study$data))))
  }
  number_columns(read_label_probability(column, study$data, labeled$rows))
}

#' @param column Result of [column_argument()].
#' @param data Plain data frame.
#' @param labeled Row set.
#' @noRd
read_label_probability <- function(column, data, labeled) {
  values <- column_values(column, data)
  own <- in_rows(values, labeled)
  if (!is.numeric(values) || anyNA(own) || min(own) <= 0 || max(own) > 1) {
    abort_rectify(
      "label_prob",
      c(
        "{.var {column$name}} must be above 0 and at most 1 in every labeled row.",
        i = "It is the probability that the row had of being labeled, not a weight or a percentage."
      )
    )
  }
  if (min(values, na.rm = TRUE) <= 0) {
    abort_rectify(
      "label_prob",
      c(
        "{.var {column$name}} is not above 0 in {sum(values <= 0, na.rm = TRUE)} unlabeled \\
         row{?s}.",
        i = "Nothing can be learned about rows that could never have been labeled; drop them."
      )
    )
  }
  values
}
