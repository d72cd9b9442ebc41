#' A prediction's values in any data frame, as the type that the labeled rows gave it
#' @inheritParams prediction_columns
#' @param rows Row set.
#' @noRd
conform_prediction <- function(prediction, values, rows, outcome, recalibrates) {
  if (prediction$width == 0L) {
    return(predicted_classes(values, outcome))
  }
  if (is_classes(values)) {
    return(zero_one_numbers(values))
  }
  seen <- prediction$probabilities_seen
  if (!is.null(seen) && !isTRUE(min(values) >= 0 && max(values) <= 1)) {
    f <- in_rows(values, rows)
    outside <- f[f < 0 | f > 1]
    # A score may stray, but hardly this often when no labeled one did.
    is_too_often <- seen * log1p(-length(outside) / length(f)) < log(1e-8)
    if (length(outside) && (!recalibrates || is_too_often)) {
      abort_rectify(
        "mismatch",
        c(
          "{.var {prediction$name}} is a probability in the labeled rows, but lies outside 0 to \\
           1 in {length(outside)} unlabeled row{?s}.",
          i = "One such value is {outside[1]}. Put all rows on one scale."
        )
      )
    }
  }
  values
}

#' One prediction's native columns, by role
#' @inheritParams check_prediction
#' @param values Its values in one data frame.
#' @param recalibrates Flag; are the columns for recalibration needed?
#' @param arg String; the data frame's name.
#' @return A list of `direct`, `abstained`, `scores` and `classes`, and for the last two the 0-based
#'   class that each column speaks for, as `score_naming` and `class_naming`.
#' @noRd
prediction_columns <- function(prediction, values, outcome, recalibrates, arg) {
  check_same_type(prediction$name, values, prediction$width, arg)
  columns <- switch(
    min(prediction$width, 2L) + 1L,
    predicted_class_columns(prediction, values, outcome),
    score_columns(values, outcome),
    probability_columns(prediction, values, outcome, arg)
  )
  if (!is.null(prediction$mismatch)) {
    columns[c("direct", "abstained")] <- NULL
  }
  if (recalibrates) columns else list(direct = columns$direct, abstained = columns$abstained)
}

#' @inheritParams prediction_columns
#' @noRd
score_columns <- function(values, outcome) {
  column <- number_columns(values)
  both_shares <- identical(outcome$outputs, 1:2)
  list(
    direct = c(if (both_shares) number_columns(1 - values), column),
    scores = column,
    score_naming = -1L
  )
}

#' @param positions Integer vector of positions among the outcome's classes, or `NA`.
#' @inheritParams prediction_columns
#' @noRd
class_naming <- function(positions, outcome) {
  if (length(outcome$classes) <= 2L) {
    positions[] <- NA
  }
  replace(positions - 1L, is.na(positions), -1L)
}

#' @inheritParams prediction_columns
#' @noRd
predicted_class_columns <- function(prediction, values, outcome) {
  indicate <- function(positions, chosen) {
    outer(replace(positions, is.na(positions), 0L), chosen, `==`)
  }
  positions <- match_outcome(values$labels, outcome)
  columns <- list(
    direct = lookup_columns(values, indicate(positions, outcome$outputs)),
    abstained = lookup_columns(values, is.na(positions))
  )
  level <- match(class_key(values$labels), prediction$levels)
  if (length(prediction$levels) <= 2L) {
    # Two classes are one score, as 0 and 1 are; a class that no labeled row had falls between.
    c(
      columns,
      list(scores = lookup_columns(values, replace(level, is.na(level), 1.5)), score_naming = -1L)
    )
  } else {
    c(
      columns,
      list(
        classes = lookup_columns(values, indicate(level, seq_along(prediction$levels))),
        class_naming = class_naming(match_outcome(prediction$levels, outcome), outcome)
      )
    )
  }
}

#' @inheritParams prediction_columns
#' @noRd
probability_columns <- function(prediction, values, outcome, arg) {
  columns <- number_columns(values)
  if (!identical(colnames(values), prediction$columns)) {
    order <- match(prediction$columns, colnames(values))
    if (length(order) != length(columns) || anyNA(order)) {
      abort_rectify(
        "type",
        "{.var {prediction$name}} has other columns in {.arg {arg}} than in {.arg data}."
      )
    }
    columns <- columns[order]
  }
  matched <- prediction$matched
  # The first of two probabilities says nothing that the second does not.
  kept <- if (is.null(prediction$mismatch) && length(matched) == 2L) which(matched == 2L) else TRUE
  list(
    direct = columns[match(outcome$outputs, matched)],
    abstained = columns[is.na(matched)],
    scores = columns[kept],
    score_naming = class_naming(matched[kept], outcome)
  )
}
