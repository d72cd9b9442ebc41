# CRAN's ipd package beside rectify, on the same rows and method: time, and the largest gap between
# the estimates in standard errors. It needs ipd installed, and so R 4.4 or later.
# Usage, from the package root, on an idle machine: Rscript bench/peers.R

source("bench/timing.R")

compare <- function(rows, model, method) {
  set.seed(1)
  d <- speed_rows(rows)
  d$set <- ifelse(d$labeled, "labeled", "unlabeled")
  if (model == "logistic") {
    d[c("y", "f")] <- list(d$event, as.numeric(d$chance > 0.5))
  }
  if (model == "poisson") {
    d[c("y", "f")] <- list(d$count, round(d$rate))
  }
  d$y[!d$labeled] <- 0
  formula <- on_covariates(y - f)
  arguments <- list(formula, data = quote(d), method = method, model = model, label = "set")
  ours <- function() do.call(rectify::ipd, c(arguments, small_sample = FALSE))
  theirs <- function() do.call(ipd::ipd, arguments)
  fit <- ours()
  # Some of its methods make a matrix with a row and a column for every unlabeled row.
  other <- tryCatch(theirs()@coefficients, error = function(error) NA)
  times <- c(median_seconds(ours), if (anyNA(other)) NA else median_seconds(theirs))
  data.frame(
    rows,
    model,
    method,
    rectify_ms = 1000 * times[1],
    ipd_ms = 1000 * times[2],
    times_faster = times[2] / times[1],
    gap = max(abs(coef(fit) - other) / fit$se)
  )
}

grid <- rbind(
  data.frame(model = c("ols", "logistic"), method = "ppi_plusplus"),
  data.frame(model = c("ols", "logistic"), method = "ppi"),
  data.frame(model = "poisson", method = "pspa")
)
grid <- merge(grid, data.frame(rows = c(2000, 1e5)))
print(
  do.call(rbind, Map(compare, grid$rows, grid$model, grid$method)),
  digits = 2,
  row.names = FALSE
)
