#' What transport() needs to know about the source, without its rows
#'
#' See src/transport/summary.h for what it holds, and src/glue/source_summary.c for its fields.
#' @param features,groups Plain data frames of numbers and factors; `groups` may be `NULL`.
#' @param outcome,out_of_fold,fitted Double vectors on the response scale, or matrices with a column
#'   for each class. `fitted` has the final predictor's values.
#' @param weights,cluster Vectors, or `NULL`.
#' @param score Like `fitted`, or `NULL`; an initial prediction that was not learned from these
#'   rows.
#' @param least_level_rows Integer; the rows that a level needs for an effect of its own, or 0 for
#'   no such effects. Below `least_cell_rows`, the result must not be saved.
#' @param is_risk Flag; is the outcome's mean a probability, even if its values are not 0 and 1?
#' @return A small list of plain data.
#' @noRd
source_summary <- function(
  features,
  outcome,
  out_of_fold,
  weights = NULL,
  cluster = NULL,
  groups = NULL,
  fitted = out_of_fold,
  score = NULL,
  least_level_rows = least_cell_rows,
  is_risk = FALSE
) {
  rows <- source_rows(features, outcome, out_of_fold, weights, cluster, groups, fitted, score)
  fit_source(rows, least_level_rows, is_risk)$summary
}

#' The source as C reads it, less its rows of weight zero
#' @inheritParams source_summary
#' @param out_of_fold As in [source_summary()], or `NULL` when there is no predictor.
#' @noRd
source_rows <- function(features, outcome, out_of_fold, weights, cluster, groups, fitted, score) {
  if (any(weights == 0)) {
    given <- list(features, outcome, out_of_fold, weights, cluster, groups, fitted, score)
    return(do.call(source_rows, lapply(given, take_rows, which(weights > 0))))
  }
  columns <- source_columns(features, groups, score)
  name <- as.character(names(columns))
  is_factor <- vapply(columns, is.factor, NA, USE.NAMES = FALSE)
  list(
    rows = NROW(outcome),
    columns = columns,
    name = name,
    is_factor = is_factor,
    is_repeat = duplicated(paste(is_factor, name)),
    is_group = name %in% names(groups),
    feature_count = length(features),
    group_count = length(groups),
    outcome = outcome,
    predictions = out_of_fold,
    fitted = fitted,
    least_level_rows = 0L,
    is_risk = FALSE,
    weights = weights,
    cluster = if (!is.null(cluster)) match(cluster, unique(cluster))
  )
}

#' The variables of the basis, in an order that the source and every target share
#' @inheritParams source_summary
#' @noRd
source_columns <- function(features, groups, score) {
  scores <- if (length(score)) list_columns(score) else list()
  names(scores) <- sprintf("(score %d)", seq_along(scores))
  c(as.list(features), as.list(groups), scores)
}

#' @param rows Result of [source_rows()].
#' @inheritParams source_summary
#' @return A list of the `summary`, and of what must not be saved because it reveals rows.
#' @noRd
fit_source <- function(rows, least_level_rows = 0L, is_risk = FALSE) {
  rows[c("least_level_rows", "is_risk")] <- list(least_level_rows, is_risk)
  .Call(ffi_summarise_source, rows, native_runtime()) %||%
    abort_rectify("singular", "The regression of the source's residuals has no solution.")
}
