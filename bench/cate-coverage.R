# Coverage of the 95% intervals of transport() for the average effect in a target of 1,000 rows
# whose features are shifted by 0.5. The replicates take the three designs in turn.
#   observational: 1,000 rows, confounded by the features alone.
#   trial: 1,000 rows with hidden confounding, and a trial of 500 that is not shifted.
# Usage, from the package root: Rscript bench/cate-coverage.R [learner [replicates [strategy ...]]]

library(rectify)
source("bench/cate-designs.R")
arguments <- commandArgs(trailingOnly = TRUE)
learner <- c(arguments, "forest")[1]
replicates <- as.integer(c(arguments[-1], 510)[1])
strategies <- if (length(arguments) > 2) arguments[-(1:2)] else c("dr", "t")

shift <- 0.5
set.seed(1)
truths <- vapply(cate_designs, function(design) mean(draw_study(design, 1e6, shift)$effect), 0)

coverage <- function(setting, strategy) {
  set.seed(2)
  designs <- rep_len(names(cate_designs), replicates)
  runs <- vapply(
    designs,
    function(name) {
      design <- cate_designs[[name]]
      d <- draw_study(design, 1000, assignment = if (setting == "trial") "hidden" else "observed")
      trial <- if (setting == "trial") draw_study(design, 500)
      fit <- multi_cate(cate_formula, d, "w", trial, learner, strategy = strategy)
      result <- suppressWarnings(transport(fit, draw_study(design, 1000, shift)))
      covered <- result$conf.low < truths[[name]] && truths[[name]] < result$conf.high
      c(covered = covered, error = result$estimate - truths[[name]], std.error = result$std.error)
    },
    numeric(3)
  )
  data.frame(
    setting,
    strategy,
    coverage = mean(runs["covered", ]),
    t(tapply(runs["covered", ], designs, mean)),
    bias = mean(runs["error", ]),
    sd = sd(runs["error", ]),
    std.error = mean(runs["std.error", ])
  )
}

cases <- expand.grid(
  setting = c("observational", "trial"),
  strategy = strategies,
  stringsAsFactors = FALSE
)
print(do.call(rbind, Map(coverage, cases$setting, cases$strategy)), digits = 3, row.names = FALSE)
