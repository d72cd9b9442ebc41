# Mean squared error and bias of estimated treatment effects, for multi_cate() and its rivals.
#   shift: confounding by the features alone; the target's features are shifted.
#   trial: hidden confounding; a shifted trial of 500 rows; the target is not shifted.
#   none:  random treatment and no shift.
# Weighted learners are told the target's features, and multi_cate() is not. Needs ranger and grf.
# Usage, from the package root: Rscript bench/cate-accuracy.R CASE [replicates]
# CASE is a name in `cases` below. Its rows replace those in inst/extdata/cate-accuracy.csv.

library(rectify)
source("bench/cate-designs.R")
threads <- getOption("rectify.threads", 2)

cases <- list(
  shift = list(setting = "shift", rows = 1000, shifts = c(0, 0.5, 1), replicates = 25),
  shift_small = list(setting = "shift", rows = 400, shifts = c(0, 0.5, 1), replicates = 10),
  trial = list(setting = "trial", rows = 4000, shifts = 0.5, replicates = 25),
  trial_small = list(setting = "trial", rows = 1000, shifts = c(0, 0.5, 1), replicates = 4),
  none = list(setting = "none", rows = 1000, shifts = 0, replicates = 25)
)

# Each of these returns a function that predicts effects.
t_learner <- function(d, weights = NULL) {
  forests <- lapply(0:1, function(arm) {
    rows <- d$w == arm
    ranger::ranger(cate_formula, d[rows, ], case.weights = weights[rows], num.threads = threads)
  })
  function(new) {
    means <- lapply(forests, function(forest) {
      predict(forest, new, num.threads = threads)$predictions
    })
    means[[2]] - means[[1]]
  }
}

causal_forest <- function(d, weights = NULL) {
  forest <- grf::causal_forest(
    d[cate_features],
    d$y,
    d$w,
    sample.weights = weights,
    num.trees = 1000,
    num.threads = threads
  )
  function(new) predict(forest, new[cate_features], num.threads = threads)$predictions
}

odds_of_target <- function(d, target) {
  pooled <- cbind(rbind(d, target), in_target = rep(0:1, c(nrow(d), nrow(target))))
  exp(predict(glm(reformulate(cate_features, "in_target"), binomial, pooled), d))
}

corrected <- function(d, trial, target) {
  fits <- lapply(c(dr = "dr", t = "t"), function(strategy) {
    multi_cate(cate_formula, d, "w", trial, strategy = strategy)
  })
  list(
    "multi_cate, dr" = predict(fits$dr, target),
    "multi_cate, t" = predict(fits$t, target),
    "T-learner" = predict(fits$dr, target, iterations = 0)
  )
}

errors <- function(predictions, target, shift) {
  gaps <- do.call(cbind, predictions) - target$effect
  data.frame(shift, method = colnames(gaps), mse = colMeans(gaps^2), bias = colMeans(gaps))
}

settings <- list(
  shift = function(design, rows, shifts) {
    d <- draw_study(design, rows, assignment = "observed")
    targets <- lapply(shifts, draw_study, design = design, rows = 500)
    everyone <- do.call(rbind, targets)
    plain <- c(corrected(d, NULL, everyone), list("Causal forest" = causal_forest(d)(everyone)))
    Map(
      function(target, shift, k) {
        predictions <- lapply(plain, `[`, 500 * (k - 1) + 1:500)
        # With no shift the true weights are equal.
        predictions[c("T-learner, weighted", "Causal forest, weighted")] <- if (shift == 0) {
          predictions[c("T-learner", "Causal forest")]
        } else {
          weights <- odds_of_target(d, target)
          list(t_learner(d, weights)(target), causal_forest(d, weights)(target))
        }
        errors(predictions, target, shift)
      },
      targets,
      shifts,
      seq_along(shifts)
    )
  },
  trial = function(design, rows, shifts) {
    d <- draw_study(design, rows, assignment = "hidden")
    target <- draw_study(design, 500)
    confounded <- causal_forest(d)(target)
    lapply(shifts, function(shift) {
      trial <- draw_study(design, 500, shift)
      weights <- odds_of_target(trial, d)
      errors(
        c(
          corrected(d, trial, target),
          list(
            "Causal forest" = confounded,
            "T-learner on trial" = t_learner(trial)(target),
            "T-learner on trial, weighted" = t_learner(trial, weights)(target),
            "Causal forest on trial" = causal_forest(trial)(target),
            "Causal forest on trial, weighted" = causal_forest(trial, weights)(target)
          )
        ),
        target,
        shift
      )
    })
  },
  none = function(design, rows, shifts) {
    target <- draw_study(design, 500)
    list(errors(corrected(draw_study(design, rows), NULL, target), target, shifts))
  }
)

arguments <- commandArgs(trailingOnly = TRUE)
case <- cases[[arguments[1]]]
replicates <- as.integer(c(arguments[-1], case$replicates)[1])
results <- do.call(
  rbind,
  lapply(names(cate_designs), function(design) {
    set.seed(1)
    runs <- do.call(
      rbind,
      unlist(
        recursive = FALSE,
        lapply(seq_len(replicates), function(i) {
          settings[[case$setting]](cate_designs[[design]], case$rows, case$shifts)
        })
      )
    )
    means <- aggregate(cbind(mse, bias, absolute_bias = abs(bias)) ~ method + shift, runs, mean)
    means[-(1:2)] <- round(means[-(1:2)], 4)
    data.frame(
      case = arguments[1],
      setting = case$setting,
      design,
      rows = case$rows,
      replicates,
      means
    )
  })
)
print(results[-(1:2)], row.names = FALSE)

file <- "inst/extdata/cate-accuracy.csv"
others <- if (file.exists(file)) subset(read.csv(file), case != arguments[1])
write.csv(rbind(others, results), file, row.names = FALSE)
