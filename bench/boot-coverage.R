# Coverage of ipd_boot()'s 95% interval, and its width against the labels alone.
# Usage: Rscript bench/boot-coverage.R [replicates, 1000 by default] [design ...]

library(rectify)
arguments <- commandArgs(TRUE)
replicates <- as.integer(c(arguments, 1000)[1])

# x and y have correlation 0.5; the prediction is biased, noisy, and leans too hard on x.
draw <- function(rows, shared = rnorm(rows)) {
  x <- rnorm(rows)
  y <- 0.5 * x + sqrt(0.75 / 2) * (rnorm(rows) + shared)
  data.frame(x = x, y = y, f = 1 + y + 0.3 * x + 0.4 * rnorm(rows))
}

debias <- function(statistic, data, labeled, ...) {
  data$y[!labeled] <- NA
  suppressWarnings(ipd_boot(statistic, data, c(y = "f"), nboot = 300, ...))
}

correlation <- function(d) cor(d$x, d$y)
average <- function(d, weights) sum(weights * d$y) / sum(weights)

designs <- list(
  correlation = list(truth = 0.5, fit = function() debias(correlation, draw(500), 1:500 <= 100)),
  few_labels = list(truth = 0.5, fit = function() debias(correlation, draw(300), 1:300 <= 40)),
  clusters = list(truth = 0, fit = function() {
    school <- rep(1:30, sample(5:35, 30, replace = TRUE))
    d <- cbind(draw(length(school), rnorm(30)[school]), school)
    debias(average, d, runif(nrow(d)) < 0.25, cluster = school)
  }),
  label_prob = list(truth = 0, fit = function() {
    d <- transform(draw(600), p = 0.05 + 0.45 * plogis(f - 1))
    debias(average, d, runif(600) < d$p, label_prob = p)
  })
)

measure <- function(design) {
  set.seed(1)
  runs <- replicate(replicates, {
    fit <- design$fit()
    c(fit$ci[1] <= design$truth && design$truth <= fit$ci[2], fit$se / fit$labels_alone_se)
  })
  data.frame(coverage = mean(runs[1, ]), width = mean(runs[2, ]))
}

chosen <- if (length(arguments) > 1) arguments[-1] else names(designs)
print(do.call(rbind, lapply(designs[chosen], measure)), digits = 3)
