#' A column as a factor of its value labels, if every value has one
#' @param x Vector from [evaluate_column()].
#' @noRd
labelled_as_factor <- function(x) {
  named <- attr(x, "value_labels")
  if (is.null(names(named)) || !all(x %in% c(named, NA))) {
    return(x)
  }
  named <- sort(named)
  factor(names(named)[match(x, named)], unique(names(named)))
}

#' A column in the codes or the spelling that another uses for the same classes
#'
#' Two files seldom number their value labels alike.
#' @param x,model Vectors from [evaluate_column()].
#' @return `x` itself, unless it names classes, and each has a match or `model` is text.
#' @noRd
coded_like <- function(x, model) {
  is_text <- function(x) is.character(x) || is.factor(x)
  codes <- attr(model, "value_labels")
  if (is.matrix(x) || is.null(names(codes)) && !is_text(model)) {
    return(x)
  }
  classes <- labelled_as_factor(x)
  if (!is_text(classes)) {
    return(x)
  }
  known <- if (is.null(codes)) unique(as.character(model)) else names(codes)
  distinct <- distinct_labels(classes)
  positions <- .subset(match_classes(distinct$labels, trim_label(known)), distinct$codes)
  unmatched <- is.na(positions) & !is_missing_value(distinct)
  if (is.null(codes)) {
    return(replace(known[positions], unmatched, as.character(classes[unmatched])))
  }
  if (any(unmatched)) x else structure(unname(codes)[positions], value_labels = codes)
}

#' @param x Vector from [evaluate_column()].
#' @noRd
is_labelled <- function(x) {
  !is.null(attr(x, "value_labels"))
}

#' Any column, even a list or a data frame, as [evaluate_column()] gives a vector
#' @param x The column.
#' @noRd
column_with_labels <- function(x) {
  if (inherits(x, "haven_labelled")) {
    return(evaluate_column(quote(x), new_frame(list(x = x)), emptyenv()))
  }
  # Only an identifier loses digits as a double, and that is not what is being measured.
  suppressWarnings(plain_column(x))
}

#' A column's distinct values, under their value labels if those name any of some classes
#' @param x Vector from [evaluate_column()].
#' @param classes Character vector.
#' @param codes Named vector; the value labels to assume if `x` has none, or `NULL`.
#' @return As [distinct_labels()].
#' @noRd
distinct_classes <- function(x, classes, codes = NULL) {
  distinct <- distinct_labels(x)
  codes <- attr(x, "value_labels") %||% codes
  if (!is.null(codes)) {
    named <- apply_value_labels(distinct$labels, structure(list(), value_labels = codes))
    if (!all(is.na(match_classes(named, classes)))) distinct$labels <- named
  }
  distinct
}

#' The value labels that make a column's values classes, or `NULL`
#' @inheritParams distinct_classes
#' @noRd
class_codes <- function(x) {
  if (is_labelled(x) && is.factor(labelled_as_factor(x))) attr(x, "value_labels")
}
