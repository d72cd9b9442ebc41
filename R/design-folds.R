# Folds for cross-fitting and validation.

#' Deal rows, or whole clusters, into folds that depend on their values and not on their order
#'
#' No random numbers are drawn. The units are sorted, and then shuffled by the fractional parts of
#' the golden ratio times the squares. Even steps would balance the outcome between the folds, and a
#' held-out fold would then flatter a fit.
#' @param sample A list of `outcome`, and perhaps `features`, `groups`, `score`, `weights` and
#'   `cluster`.
#' @param count Integer; the number of folds, which is lowered if there are fewer clusters.
#' @param sorted Result of [sorted_rows()].
#' @noRd
assign_folds <- function(sample, count, sorted = sorted_rows(sample)) {
  units <- seq_along(sorted)
  if (!is.null(sample$cluster)) {
    units <- match(sample$cluster, unique(sample$cluster))
    differs <- function(x) diff(match(x, x)[sorted]) != 0L
    ranks <- cumsum(c(1, Reduce(`|`, lapply(sorting_keys(sample), differs))))
    totals <- rowsum(cbind(ranks, sqrt(ranks)), units[sorted])
    sorted <- order(totals[, 1L], totals[, 2L])
  }
  places <- seq_along(sorted)
  shuffle <- order((golden_fractions(places) * places) %% 1)
  folds <- integer(length(sorted))
  folds[sorted[shuffle]] <- rep_len(seq_len(count), length(sorted))
  folds[units]
}

#' Numbers that fill 0 to 1 evenly, and follow no period
#' @param places Integer vector.
#' @noRd
golden_fractions <- function(places) {
  (places * ((sqrt(5) - 1) / 2)) %% 1
}

#' The rows in an order that depends only on their values
#' @inheritParams assign_folds
#' @noRd
sorted_rows <- function(sample) {
  do.call(order, c(sorting_keys(sample), list(method = "radix")))
}

#' @inheritParams assign_folds
#' @return An unnamed list of numeric vectors.
#' @noRd
sorting_keys <- function(sample) {
  named <- c(as.list(sample[["features"]]), as.list(sample[["groups"]]))
  named <- named[order(enc2utf8(rlang::names2(named)), method = "radix")]
  columns <- function(x) {
    list_columns(if (is.factor(x)) order(order(enc2utf8(levels(x)), method = "radix"))[x] else x)
  }
  keys <- Filter(length, c(named, sample[c("score", "outcome", "weights")]))
  unlist(lapply(keys, columns), recursive = FALSE, use.names = FALSE)
}
