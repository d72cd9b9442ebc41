#' What the call says of the data, with nothing computed from them
#' @inheritParams ipd
#' @param parts Result of [split_formula()].
#' @param design A design, with any result of [read_auxiliary()] as `auxiliary`.
#' @param predicted Result of [check_predicted()], or `NULL`.
#' @param learns Flag; can the outcome be predicted without a prediction?
#' @return The design, with the `formula`, its `terms` and `effects`, the `unlabeled` data, the
#'   expressions `outcome`, `predictions` and `variables`, and the covariates that are `predicted`.
#' @noRd
ipd_spec <- function(formula, parts, design, unlabeled_data, predicted, intercept, learns) {
  most_predictions <- 200L
  data <- design$data
  spec <- with_unlabeled(design, unlabeled_data)
  terms <- covariate_terms(
    parts,
    data,
    reserved = c(design$reserved, unlist(predicted), inputs_of(design$auxiliary$variables))
  )
  if (!check_flag(intercept, "intercept")) {
    attr(terms, "intercept") <- 0L
  }
  # Absorbed effects hold a constant, so factors are coded as they are beside an intercept.
  if (!is.null(parts$effects)) {
    attr(terms, "intercept") <- 1L
  }
  in_covariates <- names(predicted) %in% all.vars(attr(terms, "variables"))
  predictions <- all_predictions(parts, predicted, in_covariates, learns)
  check_limit(length(predictions), most_predictions, "predictions")
  spec <- c(
    spec,
    list(
      formula = formula,
      terms = terms,
      effects = read_effects(parts, data),
      outcome = new_expression(parts$outcome, data, parts$env),
      predictions = lapply(predictions, new_expression, data, parts$env),
      variables = lapply(term_variables(terms), new_expression, data, parts$env),
      predicted = if (any(in_covariates)) unlist(lapply(predicted[in_covariates], `[[`, 1L))
    )
  )
  if (!is.null(spec$auxiliary)) {
    check_auxiliary_is_known(spec)
  }
  spec
}

#' Where only covariates are predicted, every row has its outcome
#' @inheritParams fit_ipd
#' @noRd
predicts_outcome <- function(spec) {
  length(spec$predictions) > 0L || !length(spec$predicted)
}

#' @inheritParams fit_ipd
#' @return Character vector of the columns that only the labeled rows have.
#' @noRd
true_columns <- function(spec) {
  c(if (predicts_outcome(spec)) spec$outcome$inputs, names(spec$predicted))
}

#' The formula's predictions, and any that `predicted` gives for the outcome
#' @inheritParams ipd_spec
#' @param in_covariates Logical vector; which of `predicted` the right side uses.
#' @noRd
all_predictions <- function(parts, predicted, in_covariates, learns) {
  if (length(parts$predictions) == 1L && !length(predicted)) {
    return(parts$predictions)
  }
  in_outcome <- names(predicted) %in% all.vars(parts$outcome)
  unused <- names(predicted)[!in_outcome & !in_covariates]
  if (length(unused)) {
    abort_rectify("predicted", "{.arg predicted} names {.var {unused}}, which the formula lacks.")
  }
  if (!length(parts$predictions) && !length(predicted) && !learns) {
    abort_rectify(
      "formula",
      c(
        "{.arg formula} names no prediction.",
        i = "Write it as {.code {expression_name(parts$outcome)} - prediction ~ covariates}.",
        i = "For a predicted covariate, use {.code predicted = c(x1 = \"x1_hat\")}.",
        i = "To learn a prediction from the labels, use {.arg auxiliary} or {.arg learner}."
      )
    )
  }
  named <- lapply(seq_len(max(lengths(predicted[in_outcome]), 0L)), function(k) {
    replace_symbols(parts$outcome, lapply(predicted, function(x) as.symbol(x[min(k, length(x))])))
  })
  unique(c(parts$predictions, named))
}
