# Shared by the timing scripts.

# Mean seconds for a call, over as many calls as fit in `budget` seconds, and at least one.
seconds_per_call <- function(run, budget = 0.25) {
  gc()
  start <- Sys.time()
  calls <- 0
  repeat {
    run()
    calls <- calls + 1
    spent <- as.numeric(Sys.time() - start, units = "secs")
    if (spent > budget) {
      return(spent / calls)
    }
  }
}

# The median of a few such means; slow calls are timed once.
median_seconds <- function(run, rounds = 3) {
  first <- seconds_per_call(run)
  if (first > 1) first else median(c(first, replicate(rounds - 1, seconds_per_call(run))))
}

# The process's peak resident memory in bytes, and a way to start counting afresh. Linux only.
memory_field <- function(field) {
  line <- grep(field, readLines("/proc/self/status"), value = TRUE)
  1024 * as.numeric(gsub("\\D", "", line))
}
reset_peak_memory <- function() cat("5", file = "/proc/self/clear_refs")

# Covariates x1, x2, ... and a prediction for each kind of outcome. A fiftieth of the rows, and at
# least 400, have outcomes.
speed_rows <- function(rows, covariates = 10) {
  d <- list2DF(replicate(covariates, rnorm(rows), simplify = FALSE))
  names(d) <- paste0("x", seq_len(covariates))
  signal <- 0.5 * d$x1 - 0.3 * d$x2 + rnorm(rows)
  d$f <- 0.8 * signal + rnorm(rows, sd = 0.4)
  d$chance <- plogis(2 * d$f)
  d$rate <- exp(d$f / 2)
  d$labeled <- seq_len(rows) %in% sample.int(rows, max(400, rows / 50))
  hide <- function(y) replace(y, !d$labeled, NA)
  d$y <- hide(signal + rnorm(rows, sd = 0.5))
  d$event <- hide(rbinom(rows, 1, plogis(2 * signal)))
  d$count <- hide(rpois(rows, exp(signal / 2)))
  d
}

on_covariates <- function(left, covariates = 10) {
  reformulate(paste0("x", seq_len(covariates)), substitute(left), env = globalenv())
}
