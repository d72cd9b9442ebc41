# Designs shared by the mcboost and audit benchmarks. Each draws rows with 20 features x1..x20, the
# true probability `truth`, an outcome y, and a score f that lacks part of the truth.

draw_features <- function(rows) {
  binary <- sapply(c(0.5, 0.3, 0.1, 0.02), function(share) rbinom(rows, 1, share))
  setNames(as.data.frame(cbind(binary, matrix(rnorm(rows * 16), rows))), paste0("x", 1:20))
}

calibration_design <- function(missed, intercept = -0.5) {
  function(rows) {
    d <- draw_features(rows)
    known <- intercept + 0.8 * d$x5 - 0.6 * d$x6 + 0.5 * d$x1
    d$f <- plogis(known)
    d$truth <- plogis(known + missed(d, known))
    d$y <- rbinom(rows, 1, d$truth)
    d
  }
}

calibration_designs <- list(
  calibrated = calibration_design(function(d, known) 0),
  linear = calibration_design(function(d, known) 0.12 * rowSums(d[5:20]) - 0.2 * known),
  curved = calibration_design(function(d, known) 0.6 * sin(2 * d$x7) + 0.35 * (d$x8^2 - 1)),
  interacting = calibration_design(function(d, known) {
    0.5 * d$x7 * d$x8 + (d$x1 - 0.5) * d$x9 - 0.6 * d$x2 * known
  }),
  small_flag = calibration_design(function(d, known) 2 * d$x4),
  small_corner = calibration_design(function(d, known) 2 * (d$x7 > 1.08 & d$x8 < -1.08)),
  rough = calibration_design(function(d, known) sin(2 * d$x7 * d$x8) + 0.8 * (d$x9 > d$x10) - 0.4),
  rare_outcome = calibration_design(function(d, known) d$x2 - 0.5 * abs(d$x7), intercept = -4)
)

calibration_formula <- reformulate(paste0("x", 1:20), quote(y - f))
