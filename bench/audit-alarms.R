# How often audit_calibration() reports any p-value below 0.05: under calibrated scores, where that
# is a false alarm, and under two scores that are wrong in 2% of the rows.
# Usage, from the package root: Rscript bench/audit-alarms.R [replicates]

library(rectify)
source("bench/mcboost-designs.R")
replicates <- as.integer(c(commandArgs(trailingOnly = TRUE), 500)[1])

continuous <- function(noise) {
  function(rows) transform(draw_features(rows), f = x5, y = x5 + noise(rows) * (1 + x2))
}
designs <- list(
  binary = calibration_designs$calibrated,
  rare_outcome = calibration_design(function(d, known) 0, intercept = -4.5),
  weighted = function(rows) transform(calibration_designs$calibrated(rows), w = rlnorm(rows)),
  normal = continuous(rnorm),
  skewed = continuous(function(rows) rlnorm(rows) - exp(0.5)),
  counts = function(rows) {
    d <- transform(draw_features(rows), f = exp(x5 - 1))
    transform(d, y = rpois(rows, f))
  },
  small_flag = calibration_designs$small_flag,
  small_corner = calibration_designs$small_corner
)

formula <- reformulate(paste0("x", 1:10), quote(y - f))
alarm_rate <- function(design, rows) {
  set.seed(1)
  mean(replicate(replicates, {
    d <- designs[[design]](rows)
    min(audit_calibration(formula, d, groups = ~ x1 + x2 + x3, weights = d$w, top = 1)$p.value) <
      0.05
  }))
}

cases <- expand.grid(rows = c(500, 4000), design = names(designs), stringsAsFactors = FALSE)
cases$alarms <- mapply(alarm_rate, cases$design, cases$rows)
print(cases[c("design", "rows", "alarms")], row.names = FALSE)
