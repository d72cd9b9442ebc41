# ipd_choose() against labelling at random. Each replicate fits a new pilot (200 labeled rows of
# 2,000), then labels about 300 of 3,000 new rows in each way. `width` is the ratio of mean widths,
# `foretold` the mean ratio that ipd_choose() printed, and `least` the smallest probability as a
# share of the random one. `both_coverage` is for about 300 labels added to the pilot's own rows.
# Usage: Rscript bench/planning-choose.R [replicates, 1000 by default]

library(rectify)
source("bench/planning-designs.R")
replicates <- as.integer(c(commandArgs(TRUE), 1000)[1])
options(rectify.threads = 1)

uneven <- continuous(function(d) 0.1 + 2.5 * d$doubt^3)
designs <- list(
  mean_even = planning_design(even, y - f ~ 1, "mean", c(mean = 0)),
  mean_uneven = planning_design(uneven, y - f ~ 1, "mean", c(mean = 0)),
  ols_even = planning_design(even, y - f ~ x, "ols", c(x = 1)),
  ols_uneven = planning_design(uneven, y - f ~ x, "ols", c(x = 1)),
  logistic = planning_design(binary, y - f ~ x, "logistic", binary_slope),
  predicted_covariate = predicted_covariate
)

compare_choice <- function(design) {
  set.seed(1)
  term <- design$term
  truth <- design$truth
  measure <- function(...) {
    ends <- design$fit(...)$ci[term, ]
    c(width = ends[[2]] - ends[[1]], covers = ends[[1]] <= truth && truth <= ends[[2]])
  }
  runs <- replicate(replicates, {
    first <- design$draw(2000)
    in_pilot <- seq_len(2000) <= 200
    pilot <- design$fit(first, in_pilot)
    pool <- design$draw(3000)
    p <- ipd_choose(pilot, pool, 300, term, by = ~doubt)
    more <- ipd_choose(pilot, first, 300, term, by = ~doubt)
    c(
      chosen = measure(pool, runif(3000) < p, chance = p),
      random = measure(pool, seq_len(3000) <= 300),
      both = measure(first, in_pilot | runif(2000) < more, chance = 0.1 + 0.9 * more),
      foretold = attr(p, "plan")$width_ratio,
      least = min(p) / 0.1
    )
  })
  means <- rowMeans(runs)
  data.frame(
    width = means[["chosen.width"]] / means[["random.width"]],
    foretold = means[["foretold"]],
    coverage = means[["chosen.covers"]],
    least = min(runs["least", ]),
    both_coverage = means[["both.covers"]]
  )
}

print(do.call(rbind, lapply(designs, compare_choice)), digits = 3)
