#' Check the arguments of [ipd()] that describe the data
#'
#' A study holds expressions and the user's own data frames, with nothing computed from them.
#' @inheritParams ipd
#' @param columns Named list of quosures: `label`, `weights`, `label_prob`, `cluster`, `strata`.
#' @noRd
ipd_study <- function(formula, data, unlabeled_data, columns, predicted, intercept, na_action) {
  parts <- split_formula(formula)
  check_flag(intercept, "intercept")
  check_no_random_effects(parts$covariates)
  survey <- if (!missing(data) && is_survey_design(data)) data
  data <- if (is.null(survey)) as_plain_frame(data) else survey_variables(survey)
  if (!is.null(unlabeled_data) && !is_partitions(unlabeled_data)) {
    unlabeled_data <- as_plain_frame(unlabeled_data, "unlabeled_data")
  }
  given <- list()
  for (arg in names(columns)) {
    given[[arg]] <- column_argument(columns[[arg]], data, arg)
  }
  reserved <- if ("." %in% all.vars(parts$covariates)) {
    expressions <- c(lapply(given, `[[`, "expr"), lapply(columns, rlang::quo_get_expr))
    c(
      unlist(lapply(expressions, all.vars)),
      predicted,
      if (!is.null(survey)) survey_column_names(survey)
    )
  }
  if (!is.null(survey)) {
    given <- add_survey_columns(given, survey, unlabeled_data)
  }

  terms <- covariate_terms(parts, data, reserved)
  if (!intercept) {
    attr(terms, "intercept") <- 0L
  }
  study <- list(
    formula = formula,
    outcome = parts$outcome,
    predictions = parts$predictions,
    terms = terms,
    env = parts$env,
    columns = given,
    data = data,
    unlabeled = unlabeled_data,
    survey = survey,
    omits_missing = omits_missing(na_action)
  )
  if (!is.null(predicted)) {
    study <- add_predicted(study, predicted)
  }
  check_predictions_named(study)
  study
}

#' @param na_action String, or the function of that name.
#' @noRd
omits_missing <- function(na_action) {
  if (is.function(na_action)) {
    if (identical(na_action, stats::na.omit)) {
      na_action <- "na.omit"
    }
    if (identical(na_action, stats::na.fail)) na_action <- "na.fail"
  }
  check_choice(na_action, "na_action", c("na.fail", "na.omit")) == "na.omit"
}

#' @param expr Symbol or call.
#' @param replacements Named list of symbols.
#' @noRd
replace_symbols <- function(expr, replacements) {
  do.call(substitute, list(expr, replacements))
}

#' @param study Result of [ipd_study()].
#' @param predicted Named character vector.
#' @noRd
add_predicted <- function(study, predicted) {
  predicted <- check_predicted(predicted, study$data)
  replacements <- lapply(predicted, as.symbol)
  in_outcome <- names(predicted) %in% all.vars(study$outcome)
  in_covariates <- names(predicted) %in% all.vars(attr(study$terms, "variables"))
  unused <- names(predicted)[!in_outcome & !in_covariates]
  if (length(unused)) {
    abort_rectify(
      "predicted",
      "{.arg predicted} names {.var {unused}}, which {.arg formula} lacks."
    )
  }
  if (any(in_outcome)) {
    prediction <- replace_symbols(study$outcome, replacements)
    study$predictions <- unique(c(study$predictions, prediction))
  }
  study$replacements <- replacements[in_covariates]
  study
}

#' @param predicted Named character vector, or a list of strings.
#' @param data Plain data frame, which must have the true and the predicted columns.
#' @noRd
check_predicted <- function(predicted, data) {
  if (is.list(predicted) && all(lengths(predicted) == 1L)) {
    predicted <- unlist(predicted)
  }
  valid <- is.character(predicted) &&
    length(predicted) > 0L &&
    rlang::is_dictionaryish(predicted) &&
    !anyNA(predicted) &&
    all(nzchar(predicted))
  if (!valid) {
    abort_argument(predicted, "predicted", "named like c(x1 = \"x1_hat\")")
  }
  absent <- setdiff(c(names(predicted), predicted), names(data))
  if (length(absent)) {
    abort_missing_columns(absent, names(data), "data")
  }
  predicted
}

#' @param study Result of [ipd_study()].
#' @noRd
check_predictions_named <- function(study) {
  most_predictions <- 20L
  count <- length(study$predictions)
  if (count == 0L && !length(study$replacements)) {
    outcome <- expression_name(study$outcome)
    abort_rectify(
      "formula",
      c(
        "{.arg formula} names no prediction.",
        i = "Write it as {.code {outcome} - prediction ~ covariates}.",
        i = "For a predicted covariate, use {.code predicted = c(x1 = \"x1_hat\")}."
      )
    )
  }
  if (count > most_predictions) {
    abort_rectify(
      "limit",
      "{.arg formula} names {count} predictions; the limit is {most_predictions}."
    )
  }
}

#' @param expr Symbol or call; the right side of a formula, or a part of it.
#' @noRd
check_no_random_effects <- function(expr) {
  if (!is.call(expr) || !"|" %in% all.names(expr)) {
    return(invisible())
  }
  if (rlang::is_call(expr, "|")) {
    abort_rectify(
      "formula",
      c(
        "{.arg formula} can't have the grouping term {.code {expression_name(expr)}}.",
        i = "For dependent rows use {.arg cluster}, and for a mixed model {.fn ipd_boot}.",
        i = "For a logical or, wrap it in {.fn I}."
      )
    )
  }
  if (rlang::is_call(expr, c("+", "("))) lapply(as.list(expr)[-1L], check_no_random_effects)
}
