# Sends Ctrl-C again and again to each kind of fit, and reports the most processor time that passed
# before R noticed; then forks after a threaded fit of each kind. Fails on a wait of over a second.
# Not for Windows. Uses the installed package.
# Usage, from the package root: Rscript tools/interrupt.R

library(rectify)
source("tests/testthat/helper-ipd.R")

fits <- alist(
  ols = ipd(y - f ~ factor(cluster) * (x + z + w + p) * g, d, label = labeled),
  multinomial = ipd(grade - grade_hat ~ factor(cluster) * (x + z), d, label = labeled),
  postpi_boot = ipd(y - f ~ x, d, "postpi_boot", label = labeled, nboot = resamples),
  partitions = ipd(y - f ~ x + g, d[d$labeled, ], unlabeled_data = partitions(parts, read_part)),
  ipd_boot = ipd_boot(function(d) mean(d$y), d, c(y = "f"), label = labeled, nboot = resamples),
  mcboost = mcboost(event - chance ~ x + z + w + p + g + factor(cluster), d),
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

processor_seconds <- function() sum(proc.time()[1:2])

# The handler resumes the fit after each signal, so that one run times every stage of it.
time_responses <- function(fit, d) {
  parent <- Sys.getpid()
  noticed <- processor_seconds()
  withCallingHandlers(
    {
      sender <- parallel::mcparallel(
        repeat {
          Sys.sleep(0.05)
          tools::pskill(parent, tools::SIGINT)
        }
      )
      tryCatch(run(fit, d, 300), finally = {
        tools::pskill(sender$pid, tools::SIGKILL)
        Sys.sleep(0.2)
        suppressWarnings(parallel::mccollect(sender))
      })
    },
    interrupt = function(signal) {
      noticed <<- c(noticed, processor_seconds())
      invokeRestart("resume")
    }
  )
  noticed <- c(noticed, processor_seconds())
  c(whole_fit = diff(range(noticed)), longest_wait = max(diff(noticed)))
}

options(rectify.threads = 1L)
seconds <- t(vapply(fits, time_responses, double(2L), d = ipd_rows(2e4, 3e5)))
print(round(seconds, 2L))
stopifnot(seconds[, "longest_wait"] < 1)

options(rectify.threads = 2L)
small <- ipd_rows(5000, 15000)
for (name in names(fits)) {
  answer <- function(...) tidy(run(fits[[name]], small, 100))
  parent <- answer()
  stopifnot(identical(parallel::mclapply(1:2, answer, mc.cores = 2L), list(parent, parent)))
  message(name, ": forked workers give the parent's answer")
}
