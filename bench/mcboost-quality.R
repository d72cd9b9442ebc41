# Held-out log loss beyond that of the true probabilities, for the score as given and after
# mcboost() with its default and with single auditors. `worst` is the default's largest over the
# replicates.
# Usage, from the package root: Rscript bench/mcboost-quality.R [replicates]

library(rectify)
source("bench/mcboost-designs.R")
replicates <- as.integer(c(commandArgs(trailingOnly = TRUE), 20)[1])

excess_loss <- function(p, truth) {
  mean(truth * log(truth / p) + (1 - truth) * log((1 - truth) / (1 - p)))
}

measure <- function(design, rows) {
  set.seed(1)
  draw <- calibration_designs[[design]]
  test <- draw(20000)
  losses <- replicate(replicates, {
    audit <- draw(rows)
    vapply(
      c(default = "auto", ridge = "ridge", tree = "tree"),
      function(auditor) {
        excess_loss(
          predict(mcboost(calibration_formula, audit, auditor = auditor), test),
          test$truth
        )
      },
      0
    )
  })
  data.frame(
    design,
    rows,
    score = excess_loss(test$f, test$truth),
    t(rowMeans(losses)),
    worst = max(losses["default", ])
  )
}

cases <- expand.grid(rows = c(2000, 20000), design = names(calibration_designs))
results <- do.call(rbind, Map(measure, as.character(cases$design), cases$rows))
results[-(1:2)] <- round(results[-(1:2)], 4)
print(format(results, scientific = FALSE), row.names = FALSE)
