# Rows whose first `labeled` keep y. The prediction's error has standard deviation `spread(rows)`.
planning_rows <- function(count, labeled = count, spread = function(d) 0.5) {
  d <- data.frame(x = rnorm(count), doubt = runif(count))
  d$f <- d$x + rnorm(count)
  d$y <- d$f + spread(d) * rnorm(count)
  d$y[-seq_len(labeled)] <- NA
  d
}

# Text as haven reads a labelled column, numbered in the order of `classes`.
with_value_labels <- function(x, classes) {
  haven::labelled(match(x, classes), setNames(seq_along(classes), classes))
}

# Rows with the classes `k` (known in the first 100), `truth` and the prediction `guess`.
class_rows <- function() {
  d <- planning_rows(500)
  band <- function(x) c("low", "mid", "high")[findInterval(x, c(-1, 1)) + 1]
  transform(d, truth = band(y), k = replace(band(y), -(1:100), NA), guess = band(f))
}
