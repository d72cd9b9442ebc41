# Every result with intervals describes itself as *estimates*, through as_estimates(). Intervals,
# p-values and tables are made from that description alone.

#' @param x A result of one of the package's functions.
#' @return A result of [new_estimates()].
#' @noRd
as_estimates <- function(x) {
  UseMethod("as_estimates")
}

#' @param estimate Named numeric vector.
#' @param se,df Numeric vectors.
#' @param covariance Numeric matrix, or a function of no arguments that makes it.
#' @param alpha Number; the result's own.
#' @param alternative String.
#' @param rule A name in `interval_rules`.
#' @param labels Named list of the columns that come before the estimate in a table.
#' @param tests Character vector; which of `statistic`, `df` and `p.value` a table shows.
#' @param notes Named list of the columns that end a table.
#' @param is_log Flag; may the estimates be exponentiated?
#' @param sample_size Number that grows with the labels as the estimates' precision does, or `NULL`
#'   if the result has no anytime intervals.
#' @param limits Matrix of the least and the most that each estimand can be, or `NULL`.
#' @param ... What the rule needs besides.
#' @noRd
new_estimates <- function(
  estimate,
  se,
  df,
  covariance,
  alpha,
  alternative = "two-sided",
  rule = "t",
  labels = list(term = names(estimate)),
  tests = character(),
  notes = NULL,
  is_log = FALSE,
  sample_size = NULL,
  limits = NULL,
  ...
) {
  list(
    estimate = estimate,
    se = se,
    df = df,
    covariance = covariance,
    alpha = alpha,
    alternative = alternative,
    rule = rule,
    labels = labels,
    tests = tests,
    notes = notes,
    is_log = is_log,
    sample_size = sample_size,
    limits = limits,
    ...
  )
}

# A rule has the `range` of the estimand, and two functions of the estimates. `ends` also takes
# the probability in each tail, and gives the lower ends and then the upper ones. `tails` gives the
# p-values against the alternatives "greater" and "less", in a list.
interval_rules <- list(
  t = list(
    range = c(-Inf, Inf),
    ends = function(x, tail) {
      margin <- stats::qt(tail, x$df, lower.tail = FALSE) * x$se
      c(x$estimate - margin, x$estimate + margin)
    },
    tails = function(x) {
      list(stats::pt(-x$estimate / x$se, x$df), stats::pt(x$estimate / x$se, x$df))
    }
  ),
  exact = list(
    range = c(-Inf, Inf),
    ends = function(x, tail) rep(x$estimate, 2L),
    tails = function(x) list(as.double(x$estimate <= 0), as.double(x$estimate >= 0))
  ),
  # For a positive estimate, such as a ratio, whose logarithm is nearer to normal.
  log_t = list(
    range = c(0, Inf),
    ends = function(x, tail) {
      factor <- exp(stats::qt(tail, x$df, lower.tail = FALSE) * x$se / x$estimate)
      c(x$estimate / factor, x$estimate * factor)
    },
    tails = function(x) list(rep(0, length(x$se)), rep(1, length(x$se)))
  ),
  # Takes `interval_se`, if the interval is to rest on another standard error than the one shown.
  wilson = list(
    range = c(0, 1),
    ends = function(x, tail) {
      wilson_ends(x$estimate, x$interval_se %||% x$se, stats::qt(tail, x$df, lower.tail = FALSE))
    },
    tails = function(x) list(as.double(x$estimate == 0), rep(1, length(x$se)))
  ),
  # Takes `invert`, a function of the tail that gives the ends, and the `statistics` of the tests
  # of zero against "greater" and "less".
  inversion = list(
    range = c(-Inf, Inf),
    ends = function(x, tail) x$invert(tail),
    tails = function(x) list(stats::pt(x$statistics[1L], x$df), stats::pt(-x$statistics[2L], x$df))
  ),
  # Takes `draws`, a matrix with a row for each resample.
  percentile = list(
    range = c(-Inf, Inf),
    ends = function(x, tail) {
      check_enough_draws(nrow(x$draws), tail)
      t(apply(confidence_curves(x), 2L, stats::quantile, c(tail, 1 - tail), type = 6L))
    },
    tails = function(x) {
      curves <- confidence_curves(x)
      mirrored <- -curves[rev(seq_len(nrow(curves))), , drop = FALSE]
      lapply(list(curves, mirrored), apply, 2L, share_up_to_zero)
    }
  )
)

#' Lengthen a rule's intervals for misses that the labels did not show
#'
#' The new rule takes `unseen`: a matrix of the influence of a miss that would lower each estimate,
#' and of one that would raise it. A count of misses with mean k is zero with chance exp(-k).
#' @param rule As in `interval_rules`.
#' @noRd
allow_for_misses <- function(rule) {
  list(
    range = rule$range,
    ends = function(x, tail) {
      reach <- if (tail < 0.5) -log(tail) * x$unseen else matrix(-Inf, 1L, 2L)
      ends <- `dim<-`(rule$ends(x, tail), c(length(x$se), 2L))
      c(
        pmax.int(pmin.int(ends[, 1L], x$estimate - reach[, 1L]), rule$range[1L]),
        pmin.int(pmax.int(ends[, 2L], x$estimate + reach[, 2L]), rule$range[2L])
      )
    },
    tails = function(x) {
      at_least <- function(p, margin, size) {
        pmax.int(p, replace(pmin.int(exp(-margin / size), 0.5), margin <= 0, 0))
      }
      p <- rule$tails(x)
      list(
        at_least(p[[1L]], x$estimate, x$unseen[, 1L]),
        at_least(p[[2L]], -x$estimate, x$unseen[, 2L])
      )
    }
  )
}

# These two take `skewness`, which lengthens the side of the long tail and leaves the other alone.
interval_rules$skewed_t <- allow_for_misses(list(
  range = c(-Inf, Inf),
  ends = function(x, tail) {
    critical <- stats::qt(tail, x$df, lower.tail = FALSE)
    side <- rep(c(-1, 1), each = length(x$se))
    x$estimate + side * x$se * skewed_margin(critical, pmax.int(side * x$skewness, 0))
  },
  tails = function(x) {
    t <- x$estimate / x$se
    list(
      stats::pt(-skewed_critical(t, pmax.int(-x$skewness, 0)), x$df),
      stats::pt(-skewed_critical(-t, pmax.int(x$skewness, 0)), x$df)
    )
  }
))

# Takes `is_shrunk`. A shrunk share's standard error does not depend on the true share, as Wilson's
# interval assumes.
interval_rules$shrunk_share <- allow_for_misses(utils::modifyList(
  interval_rules$wilson,
  list(ends = function(x, tail) {
    ifelse(
      rep(x$is_shrunk, 2L),
      interval_rules$t$ends(x, tail),
      interval_rules$wilson$ends(x, tail)
    )
  })
))
interval_rules$wilson_with_misses <- allow_for_misses(interval_rules$wilson)

# Wilson's interval allows for a binomial's skewness already.
interval_rules$skewed_wilson <- allow_for_misses(list(
  range = c(0, 1),
  ends = function(x, tail) {
    critical <- stats::qt(tail, x$df, lower.tail = FALSE)
    binomial <- x$se * (1 - 2 * x$estimate) / (x$estimate * (1 - x$estimate))
    ends <- function(side) {
      excess <- pmax.int(side * x$skewness - pmax.int(side * binomial, 0), 0)
      matrix(wilson_ends(x$estimate, x$se, skewed_margin(critical, excess)), ncol = 2L)
    }
    c(ends(-1)[, 1L], ends(1)[, 2L])
  },
  tails = interval_rules$wilson$tails
))

#' Hall's transformation of a t statistic, in a form that is increasing and grows no faster than the
#' root of a Poisson count
#' @param margin Numeric vector; the distance from the estimate, in standard errors.
#' @param skewness Numeric vector, towards the side of the margin.
#' @noRd
skewed_critical <- function(margin, skewness) {
  margin / sqrt(pmax.int(1 + 2 / 3 * skewness * margin, 0)) - skewness / 6
}

#' The inverse of [skewed_critical()]
#' @param critical,skewness Numeric vectors.
#' @noRd
skewed_margin <- function(critical, skewness) {
  shifted <- critical + skewness / 6
  lean <- shifted * skewness / 3
  shifted * (lean + sqrt(lean^2 + 1))
}

#' @param alpha Number.
#' @param alternative String.
#' @noRd
tail_probability <- function(alpha, alternative) {
  if (alternative == "two-sided") alpha / 2 else alpha
}

#' @param estimates Result of [new_estimates()].
#' @param alpha Number.
#' @return A matrix of `lower` and `upper` ends.
#' @noRd
interval_ends <- function(estimates, alpha = estimates$alpha) {
  rule <- interval_rules[[estimates$rule]]
  ends <- rule$ends(estimates, tail_probability(alpha, estimates$alternative))
  ends <- matrix(ends, ncol = 2L, dimnames = list(names(estimates$estimate), c("lower", "upper")))
  open <- match(estimates$alternative, c("less", "greater"), 0L)
  ends[!is.na(estimates$estimate), open] <- rule$range[open]
  limits <- estimates$limits
  if (is.null(limits)) ends else pmin(pmax(ends, limits[, 1L]), limits[, 2L])
}

#' Tests of zero that agree with the intervals
#' @inheritParams interval_ends
#' @noRd
p_values <- function(estimates) {
  tails <- interval_rules[[estimates$rule]]$tails(estimates)
  p <- switch(
    estimates$alternative,
    greater = tails[[1L]],
    less = tails[[2L]],
    pmin.int(1, 2 * pmin.int(tails[[1L]], tails[[2L]]))
  )
  `names<-`(p, names(estimates$estimate))
}

#' @inheritParams interval_ends
#' @param alpha Number, or `NULL` for no intervals.
#' @param scale Function to apply to the estimates and their intervals.
#' @return A plain data frame with a row for each estimate.
#' @noRd
estimates_table <- function(estimates, alpha = estimates$alpha, scale = identity) {
  tests <- if (length(estimates$tests)) {
    list(
      statistic = ifelse(estimates$se > 0, estimates$estimate / estimates$se, NA_real_),
      df = estimates$df,
      p.value = p_values(estimates)
    )
  }
  ends <- if (!is.null(alpha)) scale(interval_ends(estimates, alpha))
  columns <- c(
    estimates$labels,
    list(estimate = scale(estimates$estimate), std.error = estimates$se),
    tests[estimates$tests],
    if (!is.null(ends)) list(conf.low = ends[, 1L], conf.high = ends[, 2L]),
    estimates$notes
  )
  new_frame(lapply(columns, unname))
}

#' Wilson's interval, at the sample size that gives this standard error
#' @param share,se,critical Numeric vectors.
#' @return The lower ends, then the upper ones.
#' @noRd
wilson_ends <- function(share, se, critical) {
  margin <- pmin(se, 0.5)
  typical <- pmin(pmax(share, margin), 1 - margin)
  ratio <- (critical * se)^2 / (typical * (1 - typical))
  half <- sign(critical) * sqrt(ratio * share * (1 - share) + ratio^2 / 4)
  ends <- c(share + ratio / 2 - half, share + ratio / 2 + half) / (1 + ratio)
  # Rounding must not carry an end of a share of 0 or 1 past the share itself.
  ends[ends < 1e-14] <- 0
  ends[ends > 1 - 1e-14] <- 1
  ends
}

#' Refuse a tail that lies beyond the most extreme resample
#' @param count Whole number of resamples.
#' @param tail Number.
#' @noRd
check_enough_draws <- function(count, tail) {
  needed <- ceiling(1 / tail - 1 - 1e-8)
  if (count < needed) {
    abort_rectify(
      "argument",
      "An interval at this level needs at least {needed} resamples, not {count}; raise \\
       {.arg nboot}."
    )
  }
}

#' The sorted draws of each estimate, stretched about it from normal tails to t tails
#' @inheritParams interval_ends
#' @noRd
confidence_curves <- function(estimates) {
  probability <- seq_len(nrow(estimates$draws)) / (nrow(estimates$draws) + 1)
  tail <- pmin(probability, 1 - probability, 0.499)
  stretch <- stats::qt(tail, estimates$df) / stats::qnorm(tail)
  curve <- function(j) {
    errors <- sort(estimates$draws[, j]) - estimates$estimate[[j]]
    sort(estimates$estimate[[j]] + errors * stretch * estimates$se[[j]] / stats::sd(errors))
  }
  vapply(seq_along(estimates$se), curve, probability)
}

#' The interpolated rank of zero, as a share that is never below that of one resample
#' @param sorted Increasing numeric vector.
#' @noRd
share_up_to_zero <- function(sorted) {
  below <- sum(sorted <= 0)
  is_inside <- below > 0L && below < length(sorted)
  between <- if (is_inside) sorted[below] / (sorted[below] - sorted[below + 1L]) else 0
  max(below + between, 1) / (length(sorted) + 1)
}
