# An outcome's description is its `name`, `expr`, `type` ("binary", "continuous" or "multiclass"),
# `classes`, and any value labels as `codes`. Its values, and predictions of it, are a double
# vector, or a matrix with a column for each class. A binary outcome is 1 for its second class.

most_outcome_classes <- 100L

#' @param expr Symbol or call.
#' @param data Plain data frame.
#' @param env Environment of the formula.
#' @return A list of the `description` and the `values`.
#' @noRd
read_boost_outcome <- function(expr, data, env) {
  name <- expression_name(expr)
  if (!is.language(expr)) {
    abort_rectify("formula", "The outcome must name a column, so that the fit keeps no values.")
  }
  column <- check_one_column(outcome_column(expr, data, env), name)
  x <- labelled_as_factor(column)
  if (!reads_other_rows(expr, data, env)) {
    expr <- inline_names(expr, names(data), env)
  }
  description <- list(name = name, expr = expr)
  description$codes <- class_codes(column)
  if (is.factor(x) || is.character(x) || is.logical(x)) {
    distinct <- distinct_labels(x)
    if (is.character(x)) {
      check_not_numbers(distinct$labels, name)
    }
    classes <- observed_classes(distinct)
    description$classes <- if (is_zero_one(column)) classes else positive_last(classes)
    check_limit(length(description$classes), most_outcome_classes, "classes in the outcome")
    description$type <- if (length(description$classes) > 2L) "multiclass" else "binary"
  } else if (is_zero_one(x)) {
    description$classes <- c("0", "1")
    description$type <- "binary"
  } else {
    description$type <- "continuous"
  }
  values <- outcome_values(x, description)
  if (min(values) == max(values)) {
    abort_rectify("outcome", "The outcome {.var {name}} has the same value in every row.")
  }
  list(description = description, values = values)
}

#' Evaluate an outcome or a treatment. A call must not make one out of none, as `y == "a"` would out
#' of blank text.
#' @inheritParams evaluate_column
#' @noRd
outcome_column <- function(expr, data, env, arg = "data") {
  x <- evaluate_column(expr, data, env, arg)
  if (is.call(expr) && !"is.na" %in% all.names(expr)) {
    x[all_inputs_missing(list(outcome = expr, data = data))] <- NA
  }
  x
}

#' @param x Vector.
#' @noRd
is_zero_one <- function(x) {
  is.numeric(x) &&
    min(x, 0, na.rm = TRUE) == 0 &&
    max(x, 1, na.rm = TRUE) == 1 &&
    sum(x == 0, na.rm = TRUE) + sum(x == 1, na.rm = TRUE) == sum(!is.na(x))
}

#' Of two classes, 1, TRUE or yes is the one modelled, whatever their order
#' @param classes Character vector.
#' @noRd
positive_last <- function(classes) {
  if (length(classes) == 2L && class_key(classes[1L]) %in% c("1", "yes")) rev(classes) else classes
}

#' @param x Vector; the outcome's column.
#' @param description Description of the outcome.
#' @noRd
outcome_values <- function(x, description) {
  what <- paste0("outcome `", description$name, "`")
  has_codes <- is_labelled(x) || !is.null(description[["codes"]])
  is_indicator <- description$type == "binary" && !has_codes && is_zero_one(x)
  if (description$type == "continuous" || is_indicator) {
    return(finite_numbers(x, what))
  }
  class_indicators(x, description, what)
}

#' @param x Vector or matrix.
#' @param what String that names it.
#' @noRd
finite_numbers <- function(x, what) {
  if (is.character(x) || is.factor(x)) {
    abort_rectify(
      "text_number",
      c(
        "The {what} must be numbers, but holds text such as {.val {as.character(x[1])}}."
      )
    )
  }
  x <- if (NCOL(x) > 1L) matrix(as.double(x), nrow(x)) else as.double(x)
  if (length(x) && !(is.finite(min(x)) && is.finite(max(x)))) {
    abort_incomplete(what, sum(rowSums(!is.finite(as.matrix(x))) > 0))
  }
  if (max(x, 0) - min(x, 0) > 1e100) {
    abort_rectify("infinite", "The {what} is too large to square.")
  }
  x
}

#' @inheritParams finite_numbers
#' @param count Integer.
#' @noRd
abort_incomplete <- function(what, count) {
  abort_rectify(
    "missing",
    c(
      "The {what} is missing or infinite in {count} row{?s}.",
      i = "Leave those rows out; only features may be missing."
    )
  )
}

#' @inheritParams finite_numbers
#' @inheritParams outcome_values
#' @noRd
class_indicators <- function(x, description, what) {
  distinct <- distinct_classes(x, description$classes, description[["codes"]])
  labels <- distinct$labels[distinct$codes]
  if (anyNA(labels)) {
    abort_incomplete(what, sum(is.na(labels)))
  }
  codes <- match_classes(distinct$labels, description$classes)[distinct$codes]
  if (anyNA(codes)) {
    check_not_numbers(distinct$labels, what)
    abort_rectify(
      "classes",
      c(
        "The {what} holds {.val {first_few(unique(labels[is.na(codes)]))}}.",
        i = "It must be one of {.val {description$classes}}."
      )
    )
  }
  if (description$type == "binary") {
    return(as.double(codes == 2L))
  }
  outer(codes, seq_along(description$classes), `==`) + 0
}

#' Initial predictions as numbers on the outcome's scale
#' @param x Vector, matrix or data frame of scores, probabilities or classes.
#' @inheritParams outcome_values
#' @inheritParams finite_numbers
#' @noRd
prediction_values <- function(x, description, what) {
  if (is.data.frame(x)) {
    x <- if (length(x) == 1L) x[[1L]] else as.matrix(x)
  }
  x <- plain_column(x)
  if (description$type == "continuous") {
    if (NCOL(x) != 1L) {
      abort_rectify("prediction", "The {what} must be a single column.")
    }
    return(finite_numbers(x, what))
  }
  if (NCOL(x) > 1L) {
    return(class_probabilities(x, description, what))
  }
  named <- trim_label(as.character(names(class_codes(x))))
  names_classes <- !all(is.na(match_classes(named, description$classes)))
  if (description$type == "binary" && !names_classes && (is.numeric(x) || is.logical(x))) {
    return(check_probabilities(finite_numbers(x, what), what))
  }
  if (is.numeric(x) && any(x != round(x), na.rm = TRUE)) {
    abort_rectify(
      "prediction",
      c(
        "The {what} is one number a row, but the outcome has {length(description$classes)} \\
         classes.",
        i = "Give a probability for each class, as in {.code y - cbind(a, b, c) ~ x}.",
        i = if (!is.null(description[["codes"]])) {
          "If its value labels mark a scale, write {.code as.numeric(y)}."
        }
      )
    )
  }
  class_indicators(x, description, what)
}

#' @param x Finite double vector or matrix.
#' @inheritParams finite_numbers
#' @noRd
check_probabilities <- function(x, what) {
  lowest <- min(x, 0.5)
  highest <- max(x, 0.5)
  if (lowest < -1e-8 || highest > 1 + 1e-8) {
    abort_rectify(
      "probability",
      c(
        "The {what} must be probabilities, but runs from {signif(min(x), 3)} to \\
         {signif(max(x), 3)}.",
        i = if (lowest < 0) "If these are logits, convert them with {.fn plogis}.",
        i = if (lowest >= 0) "If these are percentages, divide them by 100."
      )
    )
  }
  if (lowest < 0 || highest > 1) pmin(pmax(x, 0), 1) else x
}

#' Match a matrix's columns to the classes by name, or by position if no name is a class
#' @inheritParams prediction_values
#' @noRd
class_probabilities <- function(x, description, what) {
  classes <- description$classes
  order <- class_columns(colnames(x), classes)
  if (ncol(x) != length(classes) || anyNA(order)) {
    abort_rectify(
      "prediction",
      c(
        "The {what} must have one column for each of the classes {.val {classes}}.",
        x = "It has {ncol(x)} columns.",
        x = if (!is.null(colnames(x))) "Their names are {.val {colnames(x)}}."
      )
    )
  }
  x <- check_probabilities(finite_numbers(x[, order, drop = FALSE], what), what)
  totals <- rowSums(x)
  off <- sum(abs(totals - 1) > 0.02 + 0.005 * ncol(x))
  if (off > 0L) {
    abort_rectify("probability", "The {what} does not add up to 1 in {off} row{?s}.")
  }
  if (description$type == "binary") x[, 2L] / totals else x / totals
}

#' @param names Character vector of column names, such as `pLow` or `low_prob`, or `NULL`.
#' @param classes Character vector.
#' @return Each class's column, with `NA` where only some of the names are classes.
#' @noRd
class_columns <- function(names, classes) {
  names <- trim_label(as.character(names))
  found <- match_classes(classes, names)
  if (anyNA(found)) {
    found <- match_classes(classes, sub("^[.]?[[:alpha:]]+[._]", "", names))
  }
  if (anyNA(found) && length(names) > 1L) {
    stems <- match(name_stems(classes), name_stems(names))
    if (!anyNA(stems) && !anyDuplicated(stems)) found <- stems
  }
  if (anyNA(found) && all(is.na(match_classes(classes, names)))) seq_along(classes) else found
}

#' Names without case, punctuation, or the beginning and the end that they all share
#' @param names Character vector.
#' @noRd
name_stems <- function(names) {
  stems <- gsub("[[:punct:][:space:]]", "", tolower(names))
  is_shared <- function(letters) all(nzchar(letters) & letters == letters[1L])
  while (is_shared(substr(stems, 1L, 1L))) {
    stems <- substring(stems, 2L)
  }
  while (is_shared(substring(stems, nchar(stems)))) {
    stems <- substr(stems, 1L, nchar(stems) - 1L)
  }
  stems
}

#' Probabilities that run against their class were meant for another
#' @param values Predictions, coded like the outcome.
#' @param outcome The outcome's values.
#' @inheritParams outcome_values
#' @noRd
warn_if_reversed <- function(values, outcome, description) {
  if (description$type == "continuous") {
    return(invisible())
  }
  column <- function(x, k) if (is.matrix(x)) x[, k] else x
  correlations <- suppressWarnings(vapply(
    seq_len(NCOL(outcome)),
    function(k) {
      stats::cor(column(values, k), column(outcome, k))
    },
    0
  ))
  classes <- utils::tail(description$classes, length(correlations))
  reversed <- first_few(classes[which(correlations * sqrt(NROW(outcome)) < -4)])
  if (length(reversed)) {
    warn_rectify(
      "reversed",
      c(
        "The predicted chance that {.var {description$name}} is {.or {.val {reversed}}} runs \\
         against the outcome.",
        i = if (is.matrix(outcome)) "Name the columns after the classes.",
        i = if (!is.matrix(outcome)) {
          "If it is the chance of {.val {description$classes[1]}}, make that the second level, or \\
           write the outcome as {.code I(y == value)}."
        }
      )
    )
  }
}
