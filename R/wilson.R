#' Wilson's interval, at the sample size that gives this standard error
#' @param share,se,critical Numeric vectors.
#' @return The lower ends, then the upper ones.
#' @noRd
wilson_ends <- function(share, se, critical) {
  margin <- pmin(se, 0.5)
  typical <- pmin(pmax(share, margin), 1 - margin)
  ratio <- (critical * se)^2 / (typical * (1 - typical))
  half <- sign(critical) * sqrt(ratio * share * (1 - share) + ratio^2 / 4)
  ends <- c(share + ratio / 2 - half, share + ratio / 2 + half) / (1 + ratio)
  # Rounding must not carry an end of a share of 0 or 1 past the share itself.
  ends[ends < 1e-14] <- 0
  ends[ends > 1 - 1e-14] <- 1
  ends
}
