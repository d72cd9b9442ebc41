#' The rows over which other packages average, with each text covariate as the factor that was
#' fitted
#'
#' Left as typed, `"a"` and `"A "` would be two levels to them.
#' @param fit A `rectify_ipd` fit.
#' @noRd
reference_data <- function(fit) {
  data <- ipd_data(fit)
  for (k in which(vapply(fit$variables, is.symbol, NA))) {
    name <- as.character(fit$variables[[k]])
    column <- data[[name]]
    if (is.character(column) || is.factor(column)) {
      levels <- fit$covariates$variables[[k]]$levels
      distinct <- distinct_labels(column)
      positions <- .subset(match_classes(distinct$labels, levels), distinct$codes)
      data[[name]] <- factor(levels[positions], levels, ordered = is.ordered(column))
    }
  }
  frame_rows(data, which(is_reference_row(fit)))
}

#' Only the labeled rows have the true values of predicted covariates
#' @inheritParams reference_data
#' @noRd
is_reference_row <- function(fit) {
  is_labeled_row(fit) | !length(fit$study$replacements)
}

#' The formula as a model of the outcome alone, which is how other packages read a left side
#' @inheritParams reference_data
#' @noRd
outcome_formula <- function(fit) {
  rlang::new_formula(fit$study$outcome, fit$study$terms[[2L]], fit$study$env)
}
