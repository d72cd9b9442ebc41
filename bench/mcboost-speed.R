# The time of mcboost() plus predict() as a multiple of one logistic glm() on the same rows, and the
# time of multi_cate()'s correction as a share of that of its forests.
# Usage, from the package root: Rscript bench/mcboost-speed.R [threads]

library(rectify)
source("bench/mcboost-designs.R")
source("bench/cate-designs.R")
threads <- as.integer(c(commandArgs(trailingOnly = TRUE), 2)[1])
options(rectify.threads = threads)

seconds <- function(run, calls) {
  timing <- system.time(
    for (i in seq_len(calls)) {
      run()
    }
  )
  c(elapsed = timing[["elapsed"]], cpu = timing[["user.self"]] + timing[["sys.self"]]) / calls
}

set.seed(1)
print(
  digits = 2,
  row.names = FALSE,
  do.call(
    rbind,
    lapply(c(2000, 1e4, 2e5), function(rows) {
      d <- calibration_designs$interacting(rows)
      plain <- reformulate(paste0("x", 1:20), "y")
      calls <- ceiling(1e5 / rows)
      ours <- seconds(function() predict(mcboost(calibration_formula, d), d), calls)
      ratio <- ours / seconds(function() glm(plain, binomial, d), calls)
      data.frame(rows, seconds = ours[["elapsed"]], over_glm = t(ratio))
    })
  )
)

# The profiler samples processor time. Predicting from the forests counts for neither side.
d <- draw_study(cate_designs$curved, 4000, assignment = "hidden")
trial <- draw_study(cate_designs$curved, 500, 0.5)
profile <- tempfile()
Rprof(profile, interval = 0.005)
fit <- multi_cate(cate_formula, d, w, trial)
Rprof(NULL)
totals <- summaryRprof(profile)$by.total
spent <- function(name) totals[paste0("\"", name, "\""), "total.time"]
correction <- spent("multi_cate") - spent("ranger::ranger") - spent("predict.ranger.forest")
print(c(correction_over_forests = round(correction / spent("ranger::ranger"), 2)))
