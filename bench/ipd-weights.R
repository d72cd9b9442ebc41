# ipd()'s default interval for a mean under lognormal weights, with 200 labels and 2,000 other rows.
# Usage: Rscript bench/ipd-weights.R [replicates]

options(rectify.threads = 1L)
replicates <- as.integer(c(commandArgs(trailingOnly = TRUE), 2000L)[1L])

# The spreads are standard deviations of the log weights. A miss adds 3 to the outcome, and its
# chance is `misses` times the row's weight, whose mean is 1.
designs <- data.frame(
  labeled_spread = c(0, 1, 1.5, 1.5),
  unlabeled_spread = c(1.5, 1, 1.5, 1.5),
  error = c(0.3, 0.05, 0.05, 0.05),
  misses = c(0, 0, 0, 0.005)
)

measure_design <- function(s) {
  spread <- rep(c(s$labeled_spread, s$unlabeled_spread), c(200L, 2000L))
  population_weights <- qlnorm(ppoints(1e5), s$labeled_spread^2 / 2, s$labeled_spread)
  truth <- 3 * mean(pmin(s$misses * population_weights, 1))
  runs <- replicate(replicates, {
    d <- data.frame(y = rnorm(2200L, sd = sqrt(2)), w = rlnorm(2200L, -spread^2 / 2, spread))
    d$f <- d$y + rnorm(2200L, sd = s$error)
    d$y <- replace(d$y + 3 * (runif(2200L) < s$misses * d$w), -(1:200), NA)
    fit <- suppressWarnings(rectify::ipd(y - f ~ 1, d, model = "mean", weights = ~w))
    c(fit$coefficients, fit$ci) - truth
  })
  cbind(
    s,
    coverage = mean(runs[2L, ] <= 0 & runs[3L, ] >= 0),
    width = median(runs[3L, ] - runs[2L, ]) / (3.92 * sqrt(mean(runs[1L, ]^2)))
  )
}

set.seed(1)
print(do.call(rbind, lapply(split(designs, seq_len(nrow(designs))), measure_design)), digits = 3L)
