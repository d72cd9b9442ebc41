# Coverage and efficiency of ipd()'s default when rows are labeled at random, on hard cases.
# Usage, from the package root: Rscript bench/ipd-coverage.R [replicates] [pattern]
# The politeness and verbal autopsy designs need the files in RECTIFY_DATA_DIR.

source("bench/ipd-simulation.R")

size <- 1e5

two_samples <- function(population, formula, model, labeled, unlabeled = 2000, ...) {
  draw <- function(population) {
    d <- take(population, sample.int(nrow(population), labeled + unlabeled, replace = TRUE))
    d$y[-seq_len(labeled)] <- NA
    d
  }
  list(population = population, draw = draw, formula = formula, model = model, options = list(...))
}

# The predictor sees `hidden`; the analyst does not.
people <- function() {
  data.frame(x = runif(size, -2, 2), g = rbinom(size, 1, 0.3), hidden = rnorm(size))
}

measured <- function(error = function(d) rnorm(size), predictor = identity) {
  d <- people()
  signal <- d$x + d$g + 1.5 * d$hidden
  transform(d, y = signal + error(d), f = predictor(signal + rnorm(size, sd = 0.5)))
}

events <- function(intercept, predictor) {
  d <- people()
  signal <- intercept + 0.5 * d$x + 0.5 * d$g + 2.5 * d$hidden
  transform(d, y = rbinom(size, 1, plogis(signal)), f = predictor(signal + rnorm(size)))
}

# Labels that are right with probability `accuracy`, and otherwise drawn afresh.
nearly_right <- function(intercept, accuracy) {
  d <- events(intercept, identity)
  transform(d, f = ifelse(runif(size) < accuracy, y, sample(y)))
}

# Labels that miss a tenth of the cases, and never invent one.
cautious <- function() transform(events(-2, identity), f = y * rbinom(size, 1, 0.9))

wide <- function(binary) {
  x <- matrix(rnorm(size * 20), size, dimnames = list(NULL, paste0("x", 1:20)))
  signal <- drop(x %*% rep(0.2, 20)) + 2 * rnorm(size)
  y <- if (binary) rbinom(size, 1, plogis(signal)) else signal + rnorm(size)
  data.frame(x, y, f = if (binary) plogis(2 * signal) else 10 + 3 * signal)
}
on_twenty <- as.formula(paste("y - f ~", paste0("x", 1:20, collapse = " + ")))

overdispersed <- function() {
  d <- people()
  rate <- exp(0.5 + 0.3 * d$x + 0.3 * d$g + 0.8 * d$hidden)
  transform(d, y = rnbinom(size, size = 5, mu = rate), f = round(sqrt(rate) * 2))
}

politeness <- function() {
  d <- study_data("politeness")
  data.frame(y = d$polite, f = as.numeric(d$gpt4o == "polite"), x = d$feature_13, g = d$feature_16)
}

autopsies <- function(site, model) {
  d <- study_data("verbal_autopsy")
  d <- d[d$site == site, ]
  data.frame(y = d$cause, f = d[[model]], age = d$age)
}

regression <- y - f ~ x + g
alone <- y - f ~ 1
stars <- function(s) findInterval(s, c(-2, -0.5, 1, 2.5)) + 1
heavy <- function(d) rt(size, 3)
uneven <- function(d) rnorm(size, sd = exp(d$x / 2 + d$g / 2) / 2)

designs <- list(
  median = function() two_samples(measured(), alone, "quantile", 200, q = 0.5),
  upper_decile = function() two_samples(measured(), alone, "quantile", 200, q = 0.9),
  median_distorted = function() {
    two_samples(measured(predictor = exp), alone, "quantile", 200, q = 0.5)
  },
  median_40 = function() two_samples(measured(), alone, "quantile", 40, q = 0.5),
  median_exact = function() {
    two_samples(
      transform(measured(), f = y + rnorm(size, sd = 0.1)),
      alone,
      "quantile",
      200,
      q = 0.5
    )
  },
  heavy_tails = function() two_samples(measured(heavy), regression, "ols", 200),
  skewed_mean = function() two_samples(transform(measured(), y = exp(y / 2)), alone, "mean", 200),
  heteroskedastic = function() two_samples(measured(uneven), regression, "ols", 200),
  reversed_stars = function() {
    two_samples(measured(predictor = function(s) 6 - stars(s)), regression, "ols", 200)
  },
  ols_20_labels = function() two_samples(measured(), regression, "ols", 20),
  mean_20_labels = function() two_samples(measured(), alone, "mean", 20),
  share_20_labels = function() two_samples(events(-1, plogis), alone, "mean", 20),
  ols_20_covariates = function() two_samples(wide(FALSE), on_twenty, "ols", 150),
  logistic_20_covariates = function() two_samples(wide(TRUE), on_twenty, "logistic", 150),
  rare_share = function() two_samples(events(-6.7, plogis), alone, "mean", 300, 5000),
  rare_logistic = function() two_samples(events(-6.7, plogis), regression, "logistic", 500, 5000),
  nearly_right_share = function() two_samples(nearly_right(-2, 0.95), alone, "mean", 100, 5000),
  nearly_right_logistic = function() {
    two_samples(nearly_right(-1, 0.95), regression, "logistic", 150, 5000)
  },
  cautious_share = function() two_samples(cautious(), alone, "mean", 100, 5000),
  cautious_logistic = function() two_samples(cautious(), regression, "logistic", 150, 5000),
  overdispersed = function() two_samples(overdispersed(), regression, "poisson", 200),
  politeness = function() two_samples(politeness(), regression, "logistic", 300),
  politeness_share = function() two_samples(politeness(), alone, "mean", 100),
  cause_shares = function() two_samples(autopsies("bohol", "gpt4"), alone, "mean", 220, 880),
  cause_by_age = function() {
    two_samples(autopsies("ap", "bert"), y - f ~ age, "multinomial", 230, 910)
  }
)

run_designs(designs, 2000)
