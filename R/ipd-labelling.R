# What the default method needs to know to weigh the labeled rows, and what it says of the result.

#' Which columns of the model matrix are interactions, or functions of covariates that are in it
#' @param covariates Result of [learn_model_matrix()].
#' @noRd
derived_columns <- function(covariates) {
  is_main <- lengths(covariates$terms) == 1L
  if (all(is_main) && !length(unlist(lapply(covariates$variables, `[[`, "input_types")))) {
    return(logical(length(covariates$assign)))
  }
  variables <- covariates$variables[vapply(covariates$terms[is_main], names, "")]
  is_plain <- vapply(variables, function(variable) is.symbol(variable$expr), NA)
  plain <- inputs_of(variables[is_plain])
  is_main[is_main] <- is_plain | !vapply(variables, function(x) all(x$inputs %in% plain), NA)
  c(FALSE, !is_main)[covariates$assign + 1L]
}

#' The columns on which labelling plainly depended, the strongest first; or `NULL`
#' @param result Result of [solve_ipd()].
#' @inheritParams solve_ipd
#' @noRd
labelling_columns <- function(result, problem) {
  if (!isTRUE(result$labelling$is_selective)) {
    return(NULL)
  }
  gaps <- abs(result$imbalance)
  by_strata <- result$labelling$strata_differ
  shown <- order(-gaps)[seq_len(max(sum(gaps > 3), !by_strata))]
  has_levels <- problem$has_effects && !length(problem$native$stratum_sizes)
  strata <- if (has_levels) "the levels of an absorbed effect" else "the strata"
  unique(c(if (by_strata) strata, backquote(comparable_names(problem)[shown])))
}

#' @inheritParams labelling_columns
#' @noRd
warn_if_overlap_is_poor <- function(result, problem) {
  is_lacking <- result$labelling$lacks_overlap == 1L
  if (any(is_lacking)) {
    lacking <- first_few(unique(c(backquote(comparable_names(problem)), "the strata")[is_lacking]))
    warn_rectify(
      "imbalance",
      c(
        "Many unlabeled rows are like no labeled row in {lacking}.",
        i = "No weights can make up for that, so the intervals may not hold for those rows.",
        i = "Label some of them, or leave them out."
      )
    )
  }
}

#' @param fit A `rectify_ipd` fit.
#' @noRd
describe_labelling <- function(fit) {
  columns <- fit[["labeled_by"]]
  set_aside <- round(fit[["set_aside"]] %||% 0)
  c(
    if (length(columns)) {
      sprintf(
        paste(
          "The labeled rows differ from the rest in %s, and were weighted to match: they count as",
          "%s, here and for the labels alone. This assumes that labelling depended only on the",
          "formula's covariates and predictions, and any auxiliary columns and strata."
        ),
        toString(first_few(columns)),
        format_count(round(fit$effective_n))
      )
    },
    if (set_aside > 0) {
      paste(
        "Unlabeled rows set aside for a prediction far beyond the labeled ones:",
        format_count(set_aside)
      )
    }
  )
}
