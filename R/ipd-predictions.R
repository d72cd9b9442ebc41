#' Learn from the labeled rows what a prediction is
#'
#' A prediction is *direct* when it is on the outcome's scale and can stand in for it unchanged.
#' @param values Numbers or classes.
#' @param name String.
#' @param labeled Row set.
#' @param outcome Result of [ipd_outcome()].
#' @return A list of `name`, `width` (0 for classes), `mismatch` (why it is not direct, or `NULL`),
#'   and the `levels` of classes or the `columns` and `matched` classes of a matrix.
#' @noRd
describe_prediction <- function(values, name, labeled, outcome) {
  description <- if (is_classes(values)) {
    describe_predicted_classes(values, name, labeled, outcome)
  } else if (NCOL(values) > 1L) {
    describe_class_probabilities(in_rows(values, labeled), name, outcome)
  } else {
    describe_score(as.vector(unclass(in_rows(values, labeled))), outcome)
  }
  description$name <- name
  description
}

#' A prediction as classes. It goes by its value labels when the outcome has any of them, since two
#' columns need not code them alike.
#' @inheritParams describe_prediction
#' @noRd
predicted_classes <- function(values, outcome) {
  if (is_classes(values)) {
    return(values)
  }
  classes <- as_values(values, as_classes = TRUE)
  if (shares_value_labels(values, outcome)) {
    classes$labels <- apply_value_labels(classes$labels, values)
  }
  classes
}

#' @inheritParams describe_prediction
#' @noRd
shares_value_labels <- function(values, outcome) {
  named <- names(attr(values, "value_labels"))
  !is.null(named) && !all(is.na(match_outcome(trim_label(named), outcome)))
}

#' Are these numbers the codes of classes?
#' @inheritParams describe_prediction
#' @noRd
holds_class_codes <- function(values, labeled, outcome) {
  if (is_classes(values) || NCOL(values) > 1L || is.null(outcome$classes)) {
    return(FALSE)
  }
  if (shares_value_labels(values, outcome)) {
    return(TRUE)
  }
  if (outcome$is_numeric && outcome$model != "multinomial") {
    return(FALSE)
  }
  f <- in_rows(values, labeled)
  all(f == round(f)) && length(unique(f)) <= length(outcome$classes) + 2L
}

#' @param f Numeric vector; the labeled rows' predictions.
#' @inheritParams describe_prediction
#' @noRd
describe_score <- function(f, outcome) {
  needs_probability <- outcome$model %in% c("logistic", "multinomial") || !outcome$is_numeric
  mismatch <- if (length(outcome$classes) > 2L) {
    "holds one number, where the outcome has several classes"
  } else if (needs_probability && (min(f) < 0 || max(f) > 1)) {
    paste0("runs from ", signif(min(f), 3L), " to ", signif(max(f), 3L), ", so is no probability")
  }
  is_probability <- needs_probability && is.null(mismatch)
  list(width = 1L, mismatch = mismatch, probabilities_seen = if (is_probability) length(f))
}

#' @inheritParams describe_prediction
#' @noRd
describe_predicted_classes <- function(values, name, labeled, outcome) {
  most_features <- most_classes + 5L
  if (is.character(values$source) || is.factor(values$source)) {
    check_not_numbers(values$labels, name)
  }
  codes <- .subset(values$codes, row_numbers(labeled))
  keys <- class_key(values$labels)
  levels <- sort(unique(keys[codes]), method = "radix")
  if (length(levels) > most_features) {
    counts <- tabulate(match(keys, levels)[codes], length(levels))
    levels <- levels[sort(order(counts, decreasing = TRUE)[seq_len(most_features)])]
  }
  used <- observed_classes(values)
  matched <- !is.na(match_outcome(used, outcome))
  quoted <- function(x) paste0("\"", first_few(x), "\"", collapse = ", ")
  mismatch <- if (is.null(outcome$classes)) {
    paste0("holds classes (", quoted(used), "), where the outcome is a number")
  } else if (!any(matched) || is_shifted_coding(used, outcome$classes)) {
    paste0("holds ", quoted(used), ", where the outcome has ", quoted(outcome$shown))
  }
  list(
    width = 0L,
    levels = levels,
    mismatch = mismatch,
    abstentions = if (is.null(mismatch)) used[!matched]
  )
}

#' Do two sets of codes count from different origins, as 0, 1, 2 and 1, 2, 3 do?
#' @param codes,other Character vectors.
#' @noRd
is_shifted_coding <- function(codes, other) {
  numbers <- lapply(list(codes, other), function(x) {
    sort(suppressWarnings(as.numeric(class_key(x))))
  })
  if (any(lengths(numbers) != length(other))) {
    return(FALSE)
  }
  shifts <- unique(numbers[[1L]] - numbers[[2L]])
  length(shifts) == 1L && shifts != 0
}

#' Positions among the outcome's classes, which may go by their codes or by their value labels
#' @param labels Character vector.
#' @inheritParams describe_prediction
#' @noRd
match_outcome <- function(labels, outcome) {
  if (is.null(outcome$classes)) {
    return(rep(NA_integer_, length(labels)))
  }
  (match_classes(labels, c(outcome$classes, outcome$shown)) - 1L) %% length(outcome$classes) + 1L
}

#' @param f Numeric matrix; the labeled rows' predictions.
#' @inheritParams describe_prediction
#' @noRd
describe_class_probabilities <- function(f, name, outcome) {
  if (ncol(f) > most_classes + 1L) {
    abort_rectify("limit", "{.var {name}} has {ncol(f)} columns; the limit is {most_classes + 1L}.")
  }
  # tidymodels puts a prefix on its columns of class probabilities.
  matched <- match_outcome(
    trim_label(sub("^[.]pred_", "", colnames(f) %||% character(ncol(f)))),
    outcome
  )
  found <- sort(matched)
  mismatch <- if (!identical(found, seq_along(outcome$classes)) || sum(is.na(matched)) > 1L) {
    "needs one column named for each class of the outcome"
  } else if (min(f) < 0 || max(abs(rowSums(f) - 1)) > 0.05) {
    "has rows that are not probabilities adding to one"
  }
  list(width = ncol(f), columns = colnames(f), matched = matched, mismatch = mismatch)
}

#' Refuse what only the default method can use, and a predicted class that no label has
#' @param prediction Result of [describe_prediction()].
#' @param values Its values in each data frame, as a list.
#' @inheritParams describe_prediction
#' @param method String.
#' @noRd
check_prediction <- function(prediction, values, outcome, method) {
  if (!is.null(prediction$mismatch) && method != "adaptive") {
    abort_rectify(
      "mismatch",
      c(
        "The prediction {.var {prediction$name}} {prediction$mismatch}.",
        i = "Put it on the scale of {.var {outcome$name}}, or let {.code method = \"adaptive\"} \\
             learn the link."
      )
    )
  }
  if (!length(outcome$unlabeled_classes)) {
    return(invisible())
  }
  predicted <- unlist(lapply(values, function(x) {
    if (is_classes(x)) observed_classes(x) else colnames(x)
  }))
  absent <- outcome$unlabeled_classes[
    !is.na(match_classes(outcome$unlabeled_classes, as.character(predicted)))
  ]
  check_no_absent_class(absent, outcome)
}

#' An outcome that every row has must have all its classes among the labeled rows
#' @param values Its values in each data frame, as a list.
#' @inheritParams describe_prediction
#' @noRd
check_all_classes_labeled <- function(values, outcome) {
  if (outcome$is_numeric) {
    return(invisible())
  }
  seen <- unlist(lapply(Filter(length, values), function(x) {
    observed_classes(predicted_classes(x, outcome))
  }))
  check_no_absent_class(first_few(unique(seen[is.na(match_outcome(seen, outcome))])), outcome)
}

#' @param absent Character vector of classes that no labeled row has.
#' @inheritParams describe_prediction
#' @noRd
check_no_absent_class <- function(absent, outcome) {
  if (length(absent)) {
    abort_rectify(
      "class",
      c(
        "No labeled row has {.var {outcome$name}} equal to {.val {absent}}, so it can't be \\
         modelled.",
        i = "Label more rows or merge classes. If it is no class of the outcome, use \\
             {.fn droplevels}."
      )
    )
  }
}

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
