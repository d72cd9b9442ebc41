# A *prediction* of an outcome has one of three forms: a "score", "classes", or a matrix of
# "probabilities". It is *direct* when it is on the outcome's scale; otherwise `mismatch` says why
# not, and `advice` what to do. A predicted class that the outcome lacks is an *abstention*.

#' @param x Values.
#' @param name String.
#' @param rows Row set to learn from.
#' @param outcome Result of [learn_outcome()].
#' @param needs_probability Flag; must a direct score lie between 0 and 1?
#' @noRd
learn_prediction <- function(x, name, rows, outcome, needs_probability) {
  prediction <- if (NCOL(x) > 1L) {
    learn_probabilities(in_rows(x, rows), name, outcome)
  } else if (holds_classes(x, rows, outcome)) {
    learn_predicted_classes(as_category(x), name, rows, outcome)
  } else {
    learn_score(if (is.factor(x)) cast_numbers(x) else x, rows, outcome, needs_probability)
  }
  prediction$name <- name
  prediction
}

#' Text names classes, and so may value labels or a few whole numbers
#' @inheritParams learn_prediction
#' @noRd
holds_classes <- function(x, rows, outcome) {
  labels <- names(value_labels(x))
  if (is.factor(x) && is.null(labels) || was_text(x)) {
    return(TRUE)
  }
  if (length(labels) && !all(is.na(match_classes(labels, outcome$classes)))) {
    return(TRUE)
  }
  if (outcome$is_numeric) {
    return(FALSE)
  }
  f <- in_rows(cast_numbers(x), rows)
  length(f) > 0L && all(f == round(f)) && length(unique(f)) <= length(outcome$classes) + 2L
}

#' @inheritParams learn_prediction
#' @noRd
learn_score <- function(x, rows, outcome, needs_probability) {
  is_timed <- !outcome$type %in% c("number", "factor")
  type <- if (is_timed) outcome[setdiff(names(outcome), expression_fields)] else learn_type(x)
  score <- c(list(form = "score"), type)
  if (length(outcome$classes) > 2L) {
    score$mismatch <- "holds one number, where the outcome has several classes"
    score$advice <- "Give a probability for each class, as in `y - cbind(a, b, c) ~ x`."
  } else if (needs_probability) {
    f <- unclass(in_rows(x, rows))
    ends <- c(min(f), max(f))
    if (ends[1L] >= -1e-8 && ends[2L] <= 1 + 1e-8) {
      score$probabilities_seen <- length(f)
    } else {
      ends <- signif(ends, 3L)
      score$mismatch <- paste0("runs from ", ends[1L], " to ", ends[2L], ", so is no probability")
      score$advice <- if (ends[1L] < 0) {
        "If these are logits, convert them with `plogis()`."
      } else {
        "If these are percentages, divide them by 100."
      }
    }
  }
  score
}

#' @inheritParams learn_prediction
#' @noRd
learn_predicted_classes <- function(x, name, rows, outcome) {
  most_levels <- most_classes + 5L
  if (!is.numeric(attr(x, "source"))) {
    check_not_numbers(levels(x), name)
  }
  keys <- class_key(levels(x))
  counts <- rowsum(level_counts(x, rows), keys, reorder = FALSE)[, 1L]
  counts <- counts[order(names(counts), method = "radix")]
  commonest <- utils::head(order(counts, decreasing = TRUE), min(sum(counts > 0), most_levels))
  levels <- names(counts)[sort(commonest)]
  positions <- match_levels(x, outcome$classes, outcome$codes)
  used <- observed_classes(x)
  is_matched <- !is.na(positions[match(used, levels(x))])
  quoted <- function(x) toString(double_quote(first_few(x)))
  mismatch <- if (is.null(outcome$classes)) {
    paste0("holds classes (", quoted(used), "), where the outcome is a number")
  } else if (!any(is_matched) || is_shifted_coding(used, outcome$classes)) {
    paste0("holds ", quoted(used), ", where the outcome has ", quoted(outcome$classes))
  }
  list(
    form = "classes",
    levels = levels,
    matched = positions[match(levels, keys)],
    mismatch = mismatch,
    abstentions = if (is.null(mismatch)) used[!is_matched]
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

#' @param f Numeric matrix.
#' @inheritParams learn_prediction
#' @noRd
learn_probabilities <- function(f, name, outcome) {
  check_limit(ncol(f), most_classes + 1L, paste0("columns in `", name, "`"))
  matched <- match_probabilities(colnames(f) %||% character(ncol(f)), outcome$classes)
  mismatch <- if (
    !identical(sort(matched), seq_along(outcome$classes)) || sum(is.na(matched)) > 1L
  ) {
    "needs one column named for each class of the outcome"
  } else if (min(f) < -1e-8 || !all(adds_to_one(rowSums(f), ncol(f)))) {
    "has rows that are not probabilities adding to one"
  }
  c(list(form = "probabilities", matched = matched, mismatch = mismatch), learn_type(f))
}

#' Allows for each probability to have been rounded to two decimals
#' @param totals Numeric vector.
#' @param count Integer; the number of columns.
#' @noRd
adds_to_one <- function(totals, count) {
  abs(totals - 1) <= max(0.05, 0.02 + 0.005 * count) + 1e-12
}

#' Rows that nearly add to one are made to
#' @param x Numeric matrix.
#' @noRd
rescale_probabilities <- function(x) {
  totals <- rowSums(x)
  is_exact <- !any(abs(totals - 1) > 1e-12, na.rm = TRUE)
  if (is_exact) x else x / ifelse(adds_to_one(totals, ncol(x)), totals, 1)
}

#' The class of each column of probabilities
#'
#' A column has its class's name, perhaps within a text that all share, as in `prob_cat`. If no
#' name is a class, they are in the classes' order.
#' @param names,classes Character vectors.
#' @noRd
match_probabilities <- function(names, classes) {
  matched <- match_classes(clean_text(names), classes)
  if (!length(classes) || all(seq_along(classes) %in% matched)) {
    return(matched)
  }
  # make.names() turns the punctuation in a class into dots.
  bare <- function(x) {
    gsub("[^\\p{L}\\p{N}]", "", utf8::utf8_normalize(x, map_case = TRUE), perl = TRUE)
  }
  keys <- bare(classes)
  for (name in bare(names)[!is.na(names)]) {
    ends <- seq_len(nchar(name) + 1L) + nchar(keys[1L])
    for (end in ends[substring(name, seq_along(ends), ends - 1L) == keys[1L]]) {
      prefix <- substring(name, 1L, end - nchar(keys[1L]) - 1L)
      found <- match(bare(names), paste0(prefix, keys, substring(name, end)))
      if (all(seq_along(classes) %in% found)) return(found)
    }
  }
  if (all(is.na(matched)) && length(names) == length(classes)) seq_along(names) else matched
}

#' @param prediction Result of [learn_prediction()].
#' @param advice String, or `NULL`.
#' @noRd
abort_mismatch <- function(prediction, advice = NULL) {
  abort_rectify(
    "mismatch",
    c(
      "The prediction {.var {prediction$name}} {prediction$mismatch}.",
      i = if (!is.null(prediction$advice)) "{prediction$advice}",
      i = if (!is.null(advice)) "{advice}"
    )
  )
}

#' A prediction's native columns, by role
#' @inheritParams abort_mismatch
#' @inheritParams outcome_columns
#' @return A list. `direct` has a column for each output, and `abstained` none or one. `scores` and
#'   `classes` are for recalibration; `score_naming` and `class_naming` give the 0-based class that
#'   each of their columns speaks for, or -1.
#' @noRd
prediction_columns <- function(prediction, x, outcome, outputs, arg) {
  naming <- function(positions) {
    positions[is.na(positions) | length(outcome$classes) <= 2L] <- 0L
    positions - 1L
  }
  columns <- switch(
    prediction$form,
    score = score_columns(cast_variable(prediction, x, arg), outputs),
    classes = class_columns(prediction, check_one_column(x, prediction$name), outcome, outputs),
    probabilities = probability_columns(prediction, cast_variable(prediction, x, arg), outputs)
  )
  columns$score_naming <- naming(columns$score_naming)
  columns$class_naming <- naming(columns$class_naming)
  if (!is.null(prediction$mismatch)) {
    columns[c("direct", "abstained")] <- NULL
  }
  columns
}

#' @inheritParams prediction_columns
#' @noRd
score_columns <- function(x, outputs) {
  column <- number_columns(x)
  complement <- if (identical(outputs, 1:2)) number_columns(1 - x)
  list(direct = c(complement, column), scores = column, score_naming = NA_integer_)
}

#' @inheritParams prediction_columns
#' @noRd
class_columns <- function(prediction, x, outcome, outputs) {
  x <- as_category(x)
  positions <- match_levels(x, outcome$classes, outcome$codes)
  level <- match(class_key(levels(x)), prediction$levels)
  # Rows from another file may give the code where these gave the value label.
  level[is.na(level)] <- match(positions, prediction$matched, incomparables = NA)[is.na(level)]
  # Two classes are one score, as 0 and 1 are; any other class falls between.
  as_score <- function(codes) {
    list(scores = lookup_columns(x, replace(codes, is.na(codes), 1.5)), score_naming = NA_integer_)
  }
  recalibrated <- if (length(prediction$levels) <= 2L) {
    as_score(level)
  } else {
    c(
      list(classes = level_columns(x, seq_along(prediction$levels), level)),
      list(class_naming = prediction$matched),
      if (length(outcome$classes) == 2L && is.null(prediction$mismatch)) as_score(positions)
    )
  }
  direct <- level_columns(x, outputs, positions)
  c(list(direct = direct, abstained = lookup_columns(x, is.na(positions))), recalibrated)
}

#' @inheritParams prediction_columns
#' @noRd
probability_columns <- function(prediction, x, outputs) {
  matched <- prediction$matched
  is_direct <- is.null(prediction$mismatch)
  columns <- number_columns(if (is_direct) rescale_probabilities(x) else x)
  # The first of two probabilities says nothing that the second does not.
  kept <- if (is_direct && length(matched) == 2L) which(matched == 2L) else TRUE
  list(
    direct = columns[match(outputs, matched)],
    abstained = columns[is.na(matched)],
    scores = columns[kept],
    score_naming = matched[kept]
  )
}

#' @param predicted Named character vector, or a named list of character vectors.
#' @param data Plain data frame, which must have the true and the predicted columns.
#' @return A named list with the predictions of each variable.
#' @noRd
check_predicted <- function(predicted, data) {
  are_names <- function(x) is.character(x) && length(x) > 0L && !anyNA(x) && all(nzchar(x))
  is_plain <- is.character(predicted) || rlang::is_bare_list(predicted)
  if (!is_plain || !are_names(names(predicted)) || !all(vapply(predicted, are_names, NA))) {
    abort_argument(predicted, "predicted", "named like c(x1 = \"x1_hat\")")
  }
  columns <- unlist(predicted, use.names = FALSE)
  variables <- rep(names(predicted), lengths(predicted))
  check_has_columns(data, c(variables, columns), "data")
  lapply(split(columns, factor(variables, unique(variables))), unique)
}
