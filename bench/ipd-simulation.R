# Shared by ipd-coverage.R and ipd-designs.R. A design has a finite `population`, a function `draw`
# that samples it with replacement and hides labels, and the arguments for ipd(). The truth is base
# R's fit to the whole population.

library(rectify)
options(rectify.threads = 1)

population_truth <- function(design) {
  population <- design$population
  y <- population$y
  x <- model.matrix(design$formula[-2], population)
  switch(
    design$model,
    mean = if (is.factor(y)) c(prop.table(table(y))) else mean(y),
    quantile = quantile(y, design$options$q, type = 1),
    ols = lm.fit(x, y)$coefficients,
    logistic = glm.fit(x, y, family = binomial())$coefficients,
    poisson = glm.fit(x, y, family = poisson())$coefficients,
    multinomial = c(t(coef(nnet::multinom(y ~ x - 1, trace = FALSE, reltol = 1e-14, maxit = 500))))
  )
}

take <- function(population, rows) list2DF(lapply(population, `[`, rows))

# Squared error, coverage and width: coefficients by those three by methods. NULL when refused.
one_replicate <- function(design, methods, truth) {
  arguments <- c(
    list(design$formula, design$draw(design$population), model = design$model),
    design$options
  )
  measure <- function(method) {
    fit <- suppressWarnings(do.call(ipd, c(arguments, method)))
    if (length(coef(fit)) != length(truth)) {
      rlang::abort("A class is absent.", "rectify_error")
    }
    covered <- fit$ci[, 1] <= truth & truth <= fit$ci[, 2]
    cbind((coef(fit) - truth)^2, covered, fit$ci[, 2] - fit$ci[, 1])
  }
  tryCatch(vapply(methods, measure, matrix(0, length(truth), 3)), rectify_error = function(e) NULL)
}

# A gain is the other method's mean squared error over the default's, averaged geometrically over
# the coefficients. `width` is the default's mean width over that of the labels alone.
simulate_design <- function(design, replicates) {
  methods <- list(
    default = list(),
    published = list(method = "ppi_plusplus", small_sample = FALSE),
    labels = list(method = "classical")
  )
  truth <- population_truth(design)
  runs <- lapply(seq_len(replicates), function(i) one_replicate(design, methods, truth))
  runs <- Filter(Negate(is.null), runs)
  means <- Reduce(`+`, runs) / length(runs)
  ratio <- function(what, over, under) exp(mean(log(means[, what, over] / means[, what, under])))
  data.frame(
    coverage = mean(means[, 2, "default"]),
    worst = min(means[, 2, "default"]),
    ppi_coverage = mean(means[, 2, "published"]),
    gain_over_ppi = ratio(1, "published", "default"),
    gain_over_labels = ratio(1, "labels", "default"),
    width = ratio(3, "default", "labels"),
    refused = 1 - length(runs) / replicates
  )
}

# `designs` holds functions that each make a design. The command line may give the number of
# replicates and a pattern of design names.
run_designs <- function(designs, replicates) {
  arguments <- commandArgs(trailingOnly = TRUE)
  if (length(arguments) > 0) {
    replicates <- as.integer(arguments[1])
  }
  if (length(arguments) > 1) {
    designs <- designs[grep(arguments[2], names(designs))]
  }
  rows <- lapply(designs, function(make) {
    set.seed(1)
    simulate_design(make(), replicates)
  })
  print(round(do.call(rbind, rows), 3), width = 160)
}
