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
