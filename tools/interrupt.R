# Sends Ctrl-C to each kind of long fit at several moments, and reports the most processor time that
# it took to stop; then forks after a threaded fit of each kind. Fails on a wait of over a second.
# Linux only. Uses the installed package.
# Usage, from the package root: Rscript tools/interrupt.R

library(rectify)
source("tests/testthat/helper-ipd.R")

fits <- alist(
  ols = ipd(y - f ~ factor(cluster) * (x + z + w + p) * g, d, label = labeled),
  multinomial = ipd(grade - grade_hat ~ factor(cluster) * (x + z), d, label = labeled),
  postpi_boot = ipd(y - f ~ x, d, "postpi_boot", label = labeled, nboot = resamples),
  partitions = ipd(y - f ~ x + g, d[d$labeled, ], unlabeled_data = partitions(parts, read_part)),
  ipd_boot = ipd_boot(function(d) mean(d$y), d, c(y = "f"), label = labeled, nboot = resamples),
  mcboost = mcboost(event - chance ~ x + z + w + p + g + factor(cluster), d, validation = 20),
  audit = audit_calibration(event - chance ~ x + z + w + p + rate + g + factor(cluster), d),
  transport = transport(y ~ x + z + g + factor(cluster), d, d, "doubly_robust"),
  multi_cate = multi_cate(y ~ x + z + g + factor(cluster), d, call, d, "glm")
)

run <- function(fit, d, resamples) {
  read_part <- function(k) d[c("f", "x", "g")]
  parts <- seq_len(resamples / 25)
  set.seed(1)
  suppressWarnings(eval(fit))
}

processor_seconds <- function(pid) {
  fields <- strsplit(readLines(file.path("/proc", pid, "stat")), " ")[[1L]]
  sum(as.numeric(fields[14:15])) / 100
}

# NA when the fit ends before the signal is due.
seconds_to_stop <- function(fit, d, after) {
  child <- parallel::mcparallel(tryCatch(
    is.null(run(fit, d, 1e5)),
    interrupt = function(signal) processor_seconds(Sys.getpid())
  ))
  while ((sent <- processor_seconds(child$pid)) < after) {
    ended <- parallel::mccollect(child, wait = FALSE, timeout = 0.02)
    if (!is.null(ended)) {
      stopifnot(isFALSE(ended[[1L]]))
      return(NA)
    }
  }
  tools::pskill(child$pid, tools::SIGINT)
  stopped <- parallel::mccollect(child)[[1L]]
  if (isFALSE(stopped)) NA else stopped - sent
}

large <- ipd_rows(5e4, 1e6)
waits <- t(vapply(
  fits,
  function(fit) vapply(c(0.2, 0.7, 2), seconds_to_stop, 0, fit = fit, d = large),
  c(`after 0.2 s` = 0, `0.7 s` = 0, `2 s` = 0)
))
print(round(waits, 2L))
stopifnot(rowSums(!is.na(waits)) > 0L, max(waits, na.rm = TRUE) < 1)

small <- ipd_rows(5000, 15000)
for (name in names(fits)) {
  answer <- function(...) tidy(run(fits[[name]], small, 100))
  parent <- answer()
  stopifnot(identical(parallel::mclapply(1:2, answer, mc.cores = 2L), list(parent, parent)))
  message(name, ": forked workers give the parent's answer")
}
