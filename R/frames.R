# Data frames and their rows. A *row set* is an integer vector of increasing row numbers, or one
# double: that many leading rows. The second form spares a large data frame its index.

#' A data frame of any flavour, or a matrix, as a plain data frame. No column is copied.
#' @param data Data frame or matrix.
#' @param arg String; the argument's name.
#' @noRd
as_plain_frame <- function(data, arg = "data") {
  if (missing(data)) {
    abort_rectify("argument", "{.arg {arg}} is missing; pass a data frame.")
  }
  if (is.matrix(data) && !is.null(colnames(data))) {
    data <- as.data.frame(data)
  }
  if (!is.data.frame(data)) {
    abort_argument(data, arg, "a data frame")
  }
  if (identical(class(data), "data.frame")) data else new_frame(.subset(data, TRUE), nrow(data))
}

#' @param columns Named list of vectors or matrices.
#' @param rows Integer; the number of rows.
#' @noRd
new_frame <- function(columns, rows = NROW(columns[[1L]])) {
  attributes(columns) <- list(
    names = as.character(names(columns)),
    class = "data.frame",
    row.names = .set_row_names(rows)
  )
  columns
}

#' @param data Plain data frame.
#' @return A row set.
#' @noRd
all_rows <- function(data) {
  as.double(.row_names_info(data, 2L))
}

#' @param rows Row set.
#' @noRd
row_count <- function(rows) {
  if (is.integer(rows)) length(rows) else as.integer(rows)
}

#' @param rows Row set.
#' @noRd
row_numbers <- function(rows) {
  if (is.integer(rows)) rows else seq_len(rows)
}

#' @param x Vector or matrix, with no more rows than a leading row set covers.
#' @param rows Row set.
#' @noRd
in_rows <- function(x, rows) {
  if (is.integer(rows)) take_rows(x, rows) else x
}

#' @param x Vector, matrix, data frame or `NULL`.
#' @param rows Integer or logical vector.
#' @noRd
take_rows <- function(x, rows) {
  if (is.null(attributes(x))) {
    x[rows]
  } else if (is.data.frame(x)) {
    new_frame(lapply(x, take_rows, rows), if (is.logical(rows)) sum(rows) else length(rows))
  } else if (length(dim(x)) == 2L) {
    x[rows, , drop = FALSE]
  } else if (inherits(x, "haven_labelled")) {
    # Without haven loaded, `[` would drop the value labels.
    `attributes<-`(.subset(x, rows), attributes(unname(x)))
  } else {
    x[rows]
  }
}

#' Some rows and columns of a data frame
#' @param data Plain data frame.
#' @param rows Row set.
#' @param columns Character vector; names that `data` lacks are skipped.
#' @noRd
frame_rows <- function(data, rows, columns = names(data)) {
  new_frame(lapply(.subset(data, names(data) %in% columns), in_rows, rows), row_count(rows))
}

#' @param x Vector or matrix.
#' @return An unnamed list of its columns.
#' @noRd
list_columns <- function(x) {
  if (is.matrix(x)) lapply(seq_len(ncol(x)), function(j) x[, j]) else list(x)
}

#' Join lists of parallel vectors end to end
#' @param pieces List of lists with the same fields.
#' @noRd
stack_fields <- function(pieces) {
  do.call(Map, c(list(c), unname(pieces)))
}

#' Number the distinct values of a vector, or its distinct pairs with another, from 1
#' @param x Vector.
#' @param other Integer vector, or `NULL`.
#' @return A list of each row's `codes`, and the `first` row that has each.
#' @noRd
find_distinct <- function(x, other = NULL) {
  .Call(ffi_distinct, x, other, native_runtime())
}

#' @inheritParams find_distinct
#' @noRd
cross_codes <- function(x, other = NULL) {
  find_distinct(x, other)$codes
}

#' Number the pairs of codes that occur, in an order that does not depend on that of the rows
#' @param first,second Integer vectors.
#' @param count Integer; the largest value that `second` may have.
#' @return A list of each row's `codes`, and each code's `first` and `second`.
#' @noRd
cross_in_order <- function(first, second, count) {
  pairs <- (first - 1) * count + second - 1
  present <- sort(unique(pairs))
  list(codes = match(pairs, present), first = present %/% count + 1, second = present %% count + 1)
}

#' @param columns List of vectors of one length.
#' @return An integer vector that is the same for equal rows.
#' @noRd
row_codes <- function(columns) {
  Reduce(function(codes, x) cross_codes(match(x, x), codes), columns, NULL)
}

#' The rows of an equally weighted sample that is as precise
#' @param weights Numeric vector.
#' @noRd
effective_rows <- function(weights) {
  weights <- weights / max(weights)
  sum(weights)^2 / sum(weights^2)
}

#' The weighted mean of a vector, or of each column of a matrix
#' @param values Numeric vector or matrix.
#' @param weights Numeric vector, or `NULL`.
#' @noRd
weighted_means <- function(values, weights) {
  if (!is.null(weights)) {
    drop(crossprod(weights, values)) / sum(weights)
  } else if (is.matrix(values)) {
    colMeans(values)
  } else {
    mean(values)
  }
}
