#' How large each row's error is likely to be, in its influence on the planned coefficients
#' @inheritParams ipd_choose
#' @param pilot Result of [read_pilot()].
#' @param pool Plain data frame.
#' @param rows Row set of `pool`.
#' @param by Result of [read_by()].
#' @return A list of positive numbers, up to one factor: for those rows of the `pool`, and for each
#'   of the pilot's labeled rows when it is `held_out`.
#' @noRd
error_scales <- function(fit, pilot, pool, rows, by) {
  spec <- fit$spec
  clues <- error_clues(fit, by, pilot$groups)
  observed <- fit$covariates
  observed$variables <- with_predicted_inputs(observed$variables, spec$predicted, spec$data)
  lapply(observed$variables, check_row_by_row, spec$data, fit$labeled_rows, "in `pool`")
  weights <- spec$columns$weights
  if (!is.null(weights) && !length(weights$inputs)) {
    abort_rectify(
      "pilot",
      "The pilot's {.arg weights} must be a column, which {.arg pool} has too."
    )
  }
  variables <- c(observed$variables, clues)
  may_lack <- vapply(variables, function(variable) isTRUE(variable$may_lack), NA)
  # Each coefficient counts in units of its own variance.
  units <- sqrt(pilot$terms$residual + 1e-20 * pilot$terms$alone)
  directions <- sweep(pilot$directions, 2L, units, `/`)
  mass <- pilot$labeled$mass
  read <- function(data, rows, arg) {
    values <- lapply(variables, function(variable) as_values(evaluate_new(variable, data, arg)))
    names(values) <- names_of(variables)
    check_complete(values[!may_lack], rows, paste0("rows of `", arg, "`"))
    is_clue <- seq_along(values) > length(observed$variables)
    design <- lapply(model_columns(observed, values[!is_clue], rows, arg), load_columns, rows)
    size <- in_rows(plain_column(column_values(weights, data, arg)), rows) %||% 1
    list(
      features = error_features(
        fit,
        design$x,
        Map(clue_columns, clues, values[is_clue], arg),
        rows
      ),
      expected = check_weights(size, weights$name)^2 * model_variance(fit, directions, design)
    )
  }
  known <- read(spec$data, fit$labeled_rows, "data")
  new <- read(pool, rows, "pool")
  # A row that seems to have no influence may have some, above all with predicted covariates.
  least <- (if (length(spec$predicted)) 0.5 else 0.02) * sum(mass * known$expected)
  squares <- drop(pilot$labeled$residual^2 %*% units^-2)
  leverage <- list(
    held_out = in_rows(group_leverage(pilot$groups, spec$data, "data"), fit$labeled_rows),
    pool = in_rows(group_leverage(pilot$groups, pool, "pool"), rows)
  )
  if (all(pilot$terms$residual <= 1e-20 * pilot$terms$alone)) {
    return(leverage)
  }
  errors <- list(
    features = known$features,
    importance = attr(known$features, "importance"),
    squares = squares / max(squares),
    expected = known$expected / least + 1,
    mass = mass
  )
  factors <- .Call(ffi_learn_spread, errors, new$features, native_runtime())
  list(
    held_out = leverage$held_out * sqrt(factors$held_out * errors$expected),
    pool = leverage$pool * sqrt(factors$pool * pmin(new$expected / least + 1, 1e12))
  )
}

#' The predictions, the narrow auxiliary columns, the groups and the columns of `by`
#' @inheritParams error_scales
#' @inheritParams earlier_chances
#' @return A list of results of [learn_clue()], of which some `may_lack` values, as in the fit.
#' @noRd
error_clues <- function(fit, by, groups) {
  most <- 20L
  spec <- fit$spec
  check_limit(length(by$variables), most, "columns in `by`")
  learn <- function(expressions, may_lack) {
    clues <- lapply(unname(expressions), learn_clue, spec$data, fit$labeled_rows)
    lapply(clues, c, list(may_lack = may_lack))
  }
  is_narrow <- function(expression) NCOL(evaluate(expression, spec$data)) <= most
  named <- lapply(by$variables, new_expression, spec$data, by$env)
  # A learner's prediction comes last.
  clues <- c(
    learn(utils::tail(spec$predictions, most), length(spec$predictions) > 1L),
    learn(named, FALSE),
    learn(groups$by$variables, TRUE),
    learn(utils::head(Filter(is_narrow, spec$auxiliary$variables), most), TRUE)
  )
  clues[!duplicated(names_of(clues))]
}

#' A variable that may predict the size of an error; of classes, only the commonest count
#' @inheritParams fix_constants
#' @noRd
learn_clue <- function(expression, data, rows) {
  most_levels <- 10L
  x <- as_values(evaluate(expression, data))
  if (!is.factor(x)) {
    return(c(expression, learn_type(x)))
  }
  classes <- observed_classes(x, rows)
  counts <- class_counts(x, classes, rows)
  c(expression, factor_type(x, utils::head(classes[order(-counts)], most_levels)))
}

#' @inheritParams cast_variable
#' @noRd
clue_columns <- function(variable, x, arg) {
  x <- cast_variable(variable, x, arg)
  if (!is.factor(x)) {
    return(number_columns(if (NCOL(x) > 1L) rescale_probabilities(x) else x))
  }
  x <- addNA(x, ifany = TRUE)
  level_columns(x, seq_along(variable$levels))
}

#' The variance of each row's influence if the fitted model were true, up to a factor
#' @inheritParams error_scales
#' @param directions Numeric matrix, with the bread's column for each coefficient.
#' @param design List of the model matrix `x` and the `offset`.
#' @noRd
model_variance <- function(fit, directions, design) {
  shaped <- function(values) matrix(values, ncol(design$x))
  model <- list(
    theta = shaped(fit$coefficients),
    directions = shaped(directions / max(abs(directions))),
    family = outcome_families(fit$outcome)$model_family
  )
  pmax(.Call(ffi_variance_along, design, model, native_runtime()), 0)
}

#' The columns from which the size of an error is learned
#' @inheritParams error_scales
#' @param x Numeric matrix; the model matrix.
#' @param clues List of results of [clue_columns()].
#' @param rows Row set.
#' @return A numeric matrix, with each column's prior `importance`. The covariates share theirs.
#' @noRd
error_features <- function(fit, x, clues, rows) {
  most_covariates <- 30L
  varying <- which(fit$covariates$assign > 0L)
  covariates <- if (length(varying) > most_covariates) {
    x %*% matrix(fit$coefficients, ncol(x))
  } else {
    x[, varying, drop = FALSE]
  }
  widths <- c(lengths(clues), ncol(covariates))
  features <- cbind(if (length(clues)) load_columns(unlist(clues, FALSE, FALSE), rows), covariates)
  # Only ranks are used, and a missing value ranks first.
  structure(replace(features, is.na(features), -Inf), importance = rep(1 / sqrt(widths), widths))
}
