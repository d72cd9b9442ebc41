# Coverage of transport()'s 95% intervals for a curved outcome, overall and in two subgroups.
# The target's mean of (x1, x2) is `shift` standard deviations from the source's, which leaves ideal
# weights about 75% (mild), 35% (moderate), 10% (strong) and 0.2% (extreme) of the source's rows.
# The design `forest` is slow, and runs only when it is named.
# Usage: Rscript bench/transport-coverage.R [replicates] [design ...]

library(rectify)
options(rectify.threads = 1, width = 150)
arguments <- commandArgs(trailingOnly = TRUE)
replicates <- as.integer(c(arguments, 1000)[1])
all_shifts <- c(mild = 0.5, moderate = 1, strong = 1.5, extreme = 2.5)

# Within a cluster, x1 and the noise each have a correlation of 0.3.
draw <- function(rows, shift, binary = FALSE, clusters = rows) {
  cluster <- rep_len(seq_len(clusters), rows)
  clustered_normal <- function() sqrt(0.3) * rnorm(clusters)[cluster] + sqrt(0.7) * rnorm(rows)
  d <- data.frame(
    x1 = clustered_normal() + shift / sqrt(2),
    x2 = rnorm(rows, shift / sqrt(2)),
    x3 = rnorm(rows),
    x4 = rnorm(rows),
    group = factor(rbinom(rows, 1, plogis(0.4 * shift - 0.4))),
    cluster,
    weight = runif(clusters, 1, 3)[cluster]
  )
  signal <- d$x1 + sin(2 * d$x1) + d$x2^2 / 2 + abs(d$x3) / 2 + (d$group == 1) * (1 + d$x2 / 2)
  d$mean <- if (binary) plogis(signal - 2) else signal
  d$y <- if (binary) rbinom(rows, 1, d$mean) else signal + clustered_normal()
  d
}

designs <- list(
  plain = list(source = 2000, target = 2000),
  small_source = list(source = 300, target = 50000),
  clustered_target = list(source = 2000, target = 2000, target_clusters = 40),
  clustered_source = list(source = 2000, target = 2000, source_clusters = 50),
  binary = list(source = 1000, target = 2000, binary = TRUE),
  forest = list(source = 300, target = 300, learner = "forest")
)
designs <- designs[if (length(arguments) > 1) arguments[-1] else names(designs) != "forest"]

one_replicate <- function(design, shifts, truth) {
  binary <- isTRUE(design$binary)
  source <- draw(design[["source"]], 0, binary, c(design$source_clusters, design[["source"]])[1])
  targets <- lapply(shifts, function(shift) {
    if (is.null(design$target_clusters)) {
      return(draw(design[["target"]], shift, binary))
    }
    rows <- draw(design[["target"]], shift, binary, design$target_clusters)
    survey::svydesign(~cluster, weights = ~weight, data = rows)
  })
  sampling <- if (!is.null(design$source_clusters)) {
    list(cluster = ~cluster, source_weights = ~weight)
  }
  methods <- c("mcboost", "doubly_robust", if (identical(design, designs$plain)) "ipsw")
  vapply(
    methods,
    function(method) {
      result <- suppressWarnings(
        classes = "rectify_warning_overlap",
        do.call(
          transport,
          c(
            list(
              y ~ x1 + x2 + x3 + x4 + group,
              source,
              targets,
              method,
              ~group,
              learner = design$learner
            ),
            sampling
          )
        )
      )
      cbind(result$conf.low <= truth & truth <= result$conf.high, (result$estimate - truth)^2)
    },
    matrix(0, length(truth), 2)
  )
}

for (name in names(designs)) {
  set.seed(1)
  shifts <- if (name == "plain") all_shifts else all_shifts[1:3]
  truth <- unlist(lapply(shifts, function(shift) {
    population <- draw(2e6, shift, isTRUE(designs[[name]]$binary))
    c(mean(population$mean), tapply(population$mean, population$group, mean))
  }))
  average <- Reduce(
    `+`,
    replicate(replicates, one_replicate(designs[[name]], shifts, truth), FALSE)
  ) /
    replicates
  for (method in dimnames(average)[[3]]) {
    coverage <- matrix(average[, 1, method], ncol = 3, byrow = TRUE)
    colnames(coverage) <- c("overall", "group_0", "group_1")
    rmse <- sqrt(matrix(average[, 2, method], 3)[1, ])
    table <- data.frame(design = name, method, shift = names(shifts), coverage, rmse)
    print(table, digits = 3, row.names = FALSE)
  }
}
