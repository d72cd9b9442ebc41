# A row set is an integer vector of increasing row numbers, or one double: that many leading rows.
# The second form spares a large data frame its index.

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
  if (is.data.frame(x)) {
    new_frame(lapply(x, take_rows, rows), if (is.logical(rows)) sum(rows) else length(rows))
  } else if (length(dim(x)) == 2L) {
    x[rows, , drop = FALSE]
  } else {
    x[rows]
  }
}
