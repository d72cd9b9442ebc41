# Rows whose first `labeled` keep y. The prediction's error has standard deviation `spread(rows)`.
planning_rows <- function(count, labeled = count, spread = function(d) 0.5) {
  d <- data.frame(x = rnorm(count), doubt = runif(count))
  d$f <- d$x + rnorm(count)
  d$y <- d$f + spread(d) * rnorm(count)
  d$y[-seq_len(labeled)] <- NA
  d
}
