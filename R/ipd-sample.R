# A sample is the evaluated variables of one data frame, with the rows that count: `covariates` and
# `predictions` (named lists of values), `weights`, `groups`, `rows`, and `arg`, the frame's name.

#' The expressions that every row needs
#' @param study Result of [ipd_study()].
#' @param labeled Row set.
#' @param uses_predictions Flag.
#' @return A list of named lists: `true_covariates`, `covariates` (with predicted columns in place
#'   of true ones) and `predictions`.
#' @noRd
sample_expressions <- function(study, labeled, uses_predictions) {
  true <- lapply(term_variables(study$terms), fix_constants, study$data, labeled, study$env)
  out <- list(true_covariates = true, covariates = true, predictions = list())
  if (!uses_predictions) {
    for (expr in study$predictions) {
      evaluate_column(expr, study$data, study$env)
    }
    return(out)
  }
  # An outcome that every row has stands in for itself.
  out$predictions <- if (length(study$predictions)) study$predictions else list(study$outcome)
  names(out$predictions) <- vapply(out$predictions, expression_name, "")
  for (k in seq_len(length(true) * (length(study$replacements) > 0L))) {
    if (!any(all.vars(true[[k]]) %in% names(study$replacements))) {
      next
    }
    check_row_by_row(true[[k]], study$data, labeled, study$env, "for a predicted covariate")
    out$covariates[[k]] <- replace_symbols(true[[k]], study$replacements)
    shown <- replace_symbols(term_variables(study$terms)[[k]], study$replacements)
    names(out$covariates)[k] <- expression_name(shown)
  }
  out
}

#' @param study Result of [ipd_study()].
#' @param covariates,predictions Named lists of vectors or matrices.
#' @param column Function that gives the values of a result of [column_argument()].
#' @param arg String; the data frame's name.
#' @noRd
new_sample <- function(study, covariates, predictions, column, arg) {
  given <- study$columns
  list(
    covariates = lapply(covariates, covariate_values),
    predictions = lapply(predictions, as_values),
    weights = if (!is.null(given$weights)) column(given$weights),
    groups = if (!is.null(given$cluster) || !is.null(given$strata)) {
      local_groups(column(given$cluster), column(given$strata))
    },
    arg = arg
  )
}

#' As in `glm()`, a logical covariate is a factor
#' @param x Vector or matrix.
#' @noRd
covariate_values <- function(x) {
  as_values(x, as_classes = is.logical(x) && !is.matrix(x))
}

#' The samples of `data` and of a data frame in `unlabeled_data`
#' @param study Result of [ipd_study()].
#' @param expressions Result of [sample_expressions()].
#' @param other Plain data frame or `NULL`.
#' @noRd
read_samples <- function(study, expressions, other) {
  covariates <- lapply(expressions$covariates, evaluate_together, study$data, other, study$env)
  predictions <- lapply(expressions$predictions, evaluate_together, study$data, other, study$env)
  part <- function(k, column, arg) {
    new_sample(study, lapply(covariates, `[[`, k), lapply(predictions, `[[`, k), column, arg)
  }
  list(
    data = part(1L, function(column) column_values(column, study$data), "data"),
    other = if (!is.null(other)) part(2L, other_column_reader(study, other), "unlabeled_data")
  )
}

#' @inheritParams read_samples
#' @noRd
other_column_reader <- function(study, other) {
  function(column) {
    if (!is.null(column) && !any(all.vars(column$expr) %in% names(study$data))) {
      abort_rectify(
        "column",
        "With {.arg unlabeled_data}, {.arg {column$name}} must be a column of both."
      )
    }
    if (!is.null(column)) {
      check_has_columns(column$expr, other, study$data, "unlabeled_data")
      column_values(column, other, "unlabeled_data")
    }
  }
}

#' Give a sample its rows, less those with no weight or with a missing value
#' @param sample Sample.
#' @param rows Row set.
#' @param study Result of [ipd_study()].
#' @param where String that says which rows these are.
#' @param more Named list of further values that must not be missing.
#' @noRd
keep_usable_rows <- function(sample, rows, study, where, more = NULL) {
  if (!is.null(sample$weights)) {
    rows <- weighted_rows(sample$weights, rows, study$columns$weights$name)
  }
  variables <- c(more, sample$covariates, sample$predictions)
  if (!is.null(sample$groups)) {
    name <- paste(c(study$columns$cluster$name, study$columns$strata$name), collapse = "` or `")
    variables[[name]] <- sample$groups
  }
  sample$rows <- usable_rows(variables, rows, study$omits_missing, where)
  sample$omitted <- row_count(rows) - row_count(sample$rows)
  sample
}

#' @param weights Vector.
#' @param rows Row set.
#' @param name String; the column's name.
#' @noRd
weighted_rows <- function(weights, rows, name) {
  if (is.numeric(weights) && length(weights) && isTRUE(min(weights) > 0 && max(weights) < Inf)) {
    return(rows)
  }
  own <- in_rows(weights, rows)
  if (!is.numeric(own) || !isTRUE(all(own == 0))) {
    check_weights(own, name)
  }
  row_numbers(rows)[own > 0]
}

#' A sample as C reads it: the columns of each role in src/inference/frame.h
#' @param sample Sample with its rows.
#' @param recipe List of the `covariates`, `predictions`, `outcome` and `groups` learned from the
#'   labeled rows, and the flag `recalibrates`.
#' @noRd
native_frame <- function(sample, recipe) {
  covariates <- covariate_columns(
    recipe$covariates,
    sample$covariates,
    sample$rows,
    sample$arg,
    recipe$is_predicted
  )
  predictions <- lapply(seq_along(recipe$predictions), function(k) {
    prediction <- recipe$predictions[[k]]
    values <- conform_prediction(
      prediction,
      sample$predictions[[k]],
      sample$rows,
      recipe$outcome,
      recipe$recalibrates
    )
    prediction_columns(prediction, values, recipe$outcome, recipe$recalibrates, sample$arg)
  })
  gather <- function(role) unlist(lapply(predictions, `[[`, role), FALSE, FALSE)
  groups <- if (!is.null(sample$groups)) group_columns(recipe$groups, sample$groups)
  roles <- list(
    x = covariates$x,
    direct = gather("direct"),
    scores = gather("scores"),
    classes = gather("classes"),
    abstained = abstention_columns(predictions, sample$rows),
    offset = covariates$offset,
    weight = if (is.null(sample$weights)) list(list()) else number_columns(sample$weights),
    group = groups$group,
    inflation = groups$inflation
  )
  list(
    rows = sample$rows,
    columns = unlist(roles, FALSE, FALSE),
    roles = lengths(roles),
    naming = as.integer(c(gather("score_naming"), gather("class_naming"))),
    parts = predictions
  )
}

#' When any direct prediction can abstain, each needs a column for it
#' @param predictions List of results of [prediction_columns()].
#' @param rows Row set.
#' @noRd
abstention_columns <- function(predictions, rows) {
  columns <- list()
  for (prediction in predictions) {
    if (length(prediction$direct)) columns <- c(columns, list(prediction$abstained))
  }
  never <- lengths(columns) == 0L
  if (all(never)) {
    return(NULL)
  }
  if (any(never)) {
    columns[never] <- list(number_columns(logical(max(0L, row_numbers(rows)))))
  }
  unlist(columns, FALSE, FALSE)
}
