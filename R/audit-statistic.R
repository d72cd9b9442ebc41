#' The rows of an audit, with the values whose sums over a group make its test
#' @param outcome,score Numeric vectors.
#' @param weights Numeric vector with mean 1, or `NULL`.
#' @param type String; the type of the outcome.
#' @return A list of those, of `terms` (a matrix with columns for the count, the weighted residual,
#'   and its variance and third moment), and for a continuous outcome `skewness` and
#'   `unseen_square`.
#' @noRd
audit_rows <- function(outcome, score, weights, type) {
  weights <- weights %||% rep(1, length(score))
  rows <- list(outcome = outcome, score = score, weights = weights)
  residuals <- score - outcome
  if (type == "continuous") {
    residuals <- residuals / max(abs(residuals), .Machine$double.xmin)
    centered <- residuals - mean(residuals)
    rows$skewness <- mean(centered^3) / max(mean(centered^2)^1.5, .Machine$double.xmin)
    # A group may have missed the rare large residuals that hold most of the variance: allow for
    # one.
    rows$unseen_square <- mean(centered^4) / max(mean(centered^2), .Machine$double.xmin)
    rows$terms <- cbind(1, weights * residuals, (weights * residuals)^2, weights^2, weights^3)
  } else {
    # A calibrated probability fixes its outcome's moments, so nothing has to be estimated.
    p <- pmin(pmax(score, least_initial_probability), 1 - least_initial_probability)
    variances <- weights^2 * p * (1 - p)
    rows$terms <- cbind(1, weights * residuals, variances, weights * variances * (2 * p - 1))
  }
  rows
}

#' Each group's bias on the scale of a z value. Skewness can only make it smaller.
#' @param sums Matrix with a row for each column of `rows$terms`, and a column for each group.
#' @param rows Result of [audit_rows()].
#' @noRd
bias_statistics <- function(sums, rows) {
  variance <- pmax.int(sums[3L, ], 0)
  if (!is.null(rows$skewness)) {
    variance <- variance + rows$unseen_square * sums[4L, ] / sums[1L, ]
  }
  z <- replace(sums[2L, ] / sqrt(variance), variance <= 1e-20, 0)
  size <- if (is.null(rows$skewness)) {
    poisson_root(abs(z), sign(z) * sums[4L, ] / variance^1.5)
  } else {
    studentised_root(abs(z), -sign(z) * rows$skewness * sums[5L, ] / pmax.int(sums[4L, ], 0)^1.5)
  }
  unname(sign(z) * pmin.int(abs(z), size, na.rm = TRUE))
}

#' The signed root of the deviance of a Poisson count with this z value and skewness
#' @param z Numeric vector, not negative.
#' @param skewness Numeric vector; positive where the tail that was observed is the long one.
#' @noRd
poisson_root <- function(z, skewness) {
  skewness <- pmax.int(skewness, 1e-4)
  excess <- z * skewness
  sqrt(pmax.int(2 * ((1 + excess) * log1p(excess) - excess), 0)) / skewness
}

#' A t statistic is too large when a group misses the long tail of the residuals. This is the
#' signed root of the deviance of a gamma mean with that skewness.
#' @inheritParams poisson_root
#' @noRd
studentised_root <- function(z, skewness) {
  spread <- pmax.int(skewness, 1e-4) / 2
  ratio <- 1 + z * spread
  sqrt(pmax.int(2 * (log(ratio) + 1 / ratio - 1), 0)) / spread
}
