# Coverage and efficiency of ipd()'s default under clusters, unequal labelling, weights and
# predicted covariates.
# Usage, from the package root: Rscript bench/ipd-designs.R [replicates] [pattern]

source("bench/ipd-simulation.R")

# Clusters of 10 to 150 rows, which differ in the covariate, the outcome and the prediction's error.
clustered_population <- function(binary) {
  sizes <- pmin(10 + round(rexp(3000, 1 / 40)), 150)
  cluster <- rep(seq_along(sizes), sizes)
  rows <- length(cluster)
  shared <- function(sd) rnorm(length(sizes), sd = sd)[cluster]
  d <- data.frame(cluster, x = shared(0.5) + rnorm(rows), z = rbinom(rows, 1, 0.4))
  signal <- 0.7 * d$x - 0.6 * d$z + shared(0.6) + 1.5 * rnorm(rows)
  guess <- 0.8 * signal + 0.4 * d$z + shared(0.3) + rnorm(rows, sd = 0.5)
  d$y <- if (binary) rbinom(rows, 1, plogis(signal)) else signal + rnorm(rows, sd = 0.7)
  d$f <- if (binary) plogis(guess) else guess
  # The misclassification depends on the outcome, as a text classifier's does.
  d$z_hat <- ifelse(runif(rows) < 0.08 + 0.1 * (d$y > 0.5), 1 - d$z, d$z)
  d$p <- 0.02 + 0.48 * plogis(d$x + guess - 1)
  d$w <- 1 / (0.25 + 0.75 * plogis(d$y - d$x / 2))
  d
}

draw_rows <- function(population, rows = 2000) {
  take(population, sample.int(nrow(population), rows, replace = TRUE))
}

draw_clusters <- function(population, clusters = 30) {
  sizes <- tabulate(population$cluster)
  chosen <- sample.int(length(sizes), clusters, replace = TRUE)
  d <- take(population, sequence(sizes[chosen], cumsum(sizes)[chosen] - sizes[chosen] + 1))
  d$cluster <- rep(seq_len(clusters), sizes[chosen])
  d
}

thin_by_weight <- function(d) take(d, which(runif(nrow(d)) < 1 / d$w))
label <- function(d, probability) cbind(d, labeled = runif(nrow(d)) < probability)
label_by_p <- function(d) label(d, d$p)

scenarios <- list(
  within_clusters = list(function(p) label(draw_clusters(p), 0.2), cluster = "cluster"),
  whole_clusters = list(
    function(p) transform(draw_clusters(p), labeled = cluster <= 12),
    cluster = "cluster"
  ),
  label_prob = list(function(p) label_by_p(draw_rows(p)), label_prob = "p"),
  weights = list(function(p) label(thin_by_weight(draw_rows(p, 3000)), 0.15), weights = "w"),
  covariate = list(function(p) label(draw_rows(p), 0.15), predicted = c(z = "z_hat")),
  covariate_and_outcome = list(function(p) label(draw_rows(p), 0.15), predicted = c(z = "z_hat")),
  all_at_once = list(
    function(p) label_by_p(thin_by_weight(draw_clusters(p))),
    cluster = "cluster",
    label_prob = "p",
    weights = "w",
    predicted = c(z = "z_hat")
  )
)

make_design <- function(name, model) {
  force(name)
  force(model)
  function() {
    list(
      population = clustered_population(model == "logistic"),
      draw = scenarios[[name]][[1]],
      formula = if (name == "covariate") y ~ x + z else y - f ~ x + z,
      model = model,
      options = c(scenarios[[name]][-1], label = "labeled")
    )
  }
}

grid <- expand.grid(name = names(scenarios), model = c("ols", "logistic"), stringsAsFactors = FALSE)
run_designs(setNames(Map(make_design, grid$name, grid$model), paste(grid$model, grid$name)), 2000)
