# The time of ipd() from 1,800 rows to a million, and at its limits, as a multiple of a yardstick on
# the same rows; and its peak memory.
# Usage, from the package root, on an idle Linux machine:
#   Rscript bench/corners.R [pattern [size factor] | --update]
# The factor scales the rows. Set RECTIFY_CPU_TIME=1 on a busy machine, to count processor time on
# one thread.

library(rectify)
options(cli.progress_show_after = Inf)
source("bench/timing.R")

draw <- function(rows, covariates, labels) {
  speed_rows(round(rows * size_factor()), covariates, round(labels * size_factor()))
}

# A large lm() takes up to three times as long while the system is finding it fresh memory.
fastest_seconds <- function(run) min(replicate(5L, seconds_per_call(run)))

# Times `yardstick`, which `name` describes, and ipd() on the labeled and the other rows of `d`.
against <- function(name, yardstick, formula, d, ..., both_methods = FALSE) {
  labeled <- d[d$labeled, ]
  unlabeled <- d[!d$labeled, ]
  time <- function(method) {
    fastest_seconds(function() ipd(formula, labeled, method, unlabeled_data = unlabeled, ...))
  }
  seconds <- c(time("adaptive"), if (both_methods) time("ppi_plusplus") else NA)
  ratios <- seconds / fastest_seconds(yardstick)
  data.frame(
    Rows = nrow(d),
    Labels = nrow(labeled),
    Yardstick = name,
    `Default: seconds` = seconds[1],
    Ratio = ratios[1],
    `PPI++: seconds` = seconds[2],
    Ratio = ratios[2],
    check.names = FALSE
  )
}

linear <- function(rows, covariates, labels, formula = on_covariates(y - f, covariates), ...) {
  d <- draw(rows, covariates, labels)
  plain <- on_covariates(f, covariates)
  against("`lm()`", function() lm(plain, d), formula, d, ..., both_methods = covariates <= 20)
}

logistic <- function(rows, covariates, labels) {
  d <- transform(draw(rows, covariates, labels), guess = as.numeric(chance > 0.5))
  plain <- on_covariates(guess, covariates)
  formula <- on_covariates(event - guess, covariates)
  against("`glm()`", function() glm(plain, binomial, d), formula, d, both_methods = TRUE)
}

many_levels <- function(rows, levels, labels) {
  d <- draw(rows, 2, labels)
  d$a <- factor(sample(levels, nrow(d), TRUE))
  d$a[d$labeled] <- rep_len(levels(d$a), sum(d$labeled))
  against("`lm()`", function() lm(f ~ x1 + a, d), y - f ~ x1 + a, d)
}

with_clusters <- function(d) {
  d <- transform(d, w = runif(nrow(d), 1, 3), id = sample(nrow(d) / 10, nrow(d), TRUE))
  cbind(d, s = d$id %% 50L)
}

timings <- alist(
  "A mean, few rows" = linear(1800, 3, 300, y - f ~ 1, model = "mean"),
  "Linear, 3 covariates" = linear(1800, 3, 300),
  "Linear, 10 covariates" = linear(1e5, 10, 5000),
  "Logistic, 10 covariates" = logistic(1e5, 10, 5000),
  "Linear, 20 covariates" = linear(1e6, 20, 1e4),
  "Logistic, 20 covariates" = logistic(1e6, 20, 1e4),
  "Weights, 50 strata, 100,000 clusters" = {
    d <- with_clusters(draw(1e6, 20, 1e4))
    formula <- on_covariates(y - f, 20)
    plain <- function() ipd(formula, d)
    against("the default without them", plain, formula, d, weights = w, strata = s, cluster = id)
  },
  "A median" = {
    d <- draw(2e6, 2, 1e6)
    against("`median()`", function() median(d$f), y - f ~ 1, d, model = "quantile")
  },
  "200 predictions" = {
    d <- draw(2e4, 200, 2000)
    predictions <- paste0("x", 1:200)
    d[predictions] <- d[predictions] + d$f
    formula <- reformulate("1", str2lang(paste(c("y", predictions), collapse = " - ")))
    against("`lm()` on them", function() lm(on_covariates(f, 200), d), formula, d)
  },
  "1,000 auxiliary columns" = {
    d <- draw(1e4, 2, 2000)
    d$embedding <- matrix(rnorm(1000 * nrow(d)), nrow(d)) + d$f
    against(
      "`lm()` on them",
      function() lm(f ~ embedding, d),
      y - f ~ x1,
      d,
      auxiliary = ~embedding
    )
  },
  "A factor of 700 levels" = many_levels(4e4, 700, 15000),
  "A factor of 1,500 levels" = many_levels(16000, 1500, 6000),
  "1,900 covariates" = linear(16000, 1900, 6000),
  "100 classes by 20 coefficients" = {
    d <- draw(16000, 19, 6000)
    d$guess <- as_classes(d$f + 2 * rnorm(nrow(d)), 100, 2.25)
    d$cause <- ifelse(runif(nrow(d)) < 0.7, d$guess, sample(d$guess))
    plain <- function() nnet::multinom(on_covariates(guess, 19), d, MaxNWts = 1e4, trace = FALSE)
    against("`nnet::multinom()`", plain, on_covariates(cause - guess, 19), d)
  }
)

peak <- function(formula, d, ...) {
  d <- d[c(all.vars(formula), intersect(c("w", "s", "id"), names(d)))]
  environment(formula) <- globalenv()
  extra <- function(method) extra_memory(formula, d, method = method, ...) / 1e6
  data.frame(
    Rows = nrow(d),
    Labels = sum(!is.na(d$y)),
    `Data, MB` = as.numeric(object.size(d)) / 1e6,
    `Default, MB` = extra("adaptive"),
    `PPI++, MB` = extra("ppi_plusplus"),
    check.names = FALSE
  )
}

peaks <- alist(
  "Linear, 20 covariates" = peak(on_covariates(y - f, 20), draw(1e6, 20, 1e4)),
  "Weights, 50 strata, 100,000 clusters" = peak(
    on_covariates(y - f, 20),
    with_clusters(draw(1e6, 20, 1e4)),
    weights = "w",
    strata = "s",
    cluster = "id"
  ),
  "A median" = peak(y - f ~ 1, draw(2e6, 2, 1e6), model = "quantile")
)

measure <- function(cases, name) {
  rows <- lapply(cases[grep(pattern, names(cases))], function(case) {
    set.seed(1)
    eval(case, new.env())
  })
  if (length(rows)) {
    print_table(data.frame(Input = names(rows), do.call(rbind, rows), check.names = FALSE), name)
  }
}
measure(timings, "time")
measure(peaks, "memory")
