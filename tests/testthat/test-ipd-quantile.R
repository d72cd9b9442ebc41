# The rectified distribution function and its test, at every observed value.
quantile_by_brute_force <- function(d, q, lambda) {
  l <- d[d$labeled, ]
  u <- d[!d$labeled, ]
  values <- sort(unique(c(l$y, d$f)))
  moments <- function(z, w) {
    center <- weighted.mean(z, w)
    c(center, sum((w / sum(w) * (z - center))^2))
  }
  curve <- vapply(
    values,
    function(t) {
      moments((l$y <= t) - lambda * (l$f <= t), l$w) + moments(lambda * (u$f <= t), u$w)
    },
    c(0, 0)
  )
  z <- (curve[1, ] - q) / sqrt(curve[2, ])
  closest <- which.min(abs(curve[1, ] - q))
  crosses <- curve[1, closest] < q && curve[1, closest + 1] >= q
  values[c(closest + crosses, min(which(z >= -qnorm(0.975))), max(which(z <= qnorm(0.975))) + 1)]
}

test_that("refining a histogram finds what a sweep over every value finds", {
  for (seed in 1:6) {
    d <- ipd_rows(60, 1500, seed)
    if (seed > 4) {
      d$f <- round(d$f, 1)
    }
    q <- c(0.2, 0.5, 0.85)[seed %% 3 + 1]
    lambda <- c(1, 0.4)[seed %% 2 + 1]
    fit <- fit_model(
      "quantile",
      d,
      method = "ppi_plusplus",
      q = q,
      lambda = lambda,
      weights = w,
      small_sample = FALSE
    )
    expect_equal(unname(c(coef(fit), fit$ci)), quantile_by_brute_force(d, q, lambda))
    expect_equal(unname(fit$se), unname(diff(fit$ci[1, ])) / (2 * qnorm(0.975)))
  }
})

test_that("the classical and naive quantiles are sample quantiles", {
  d <- ipd_rows(201, 800)
  for (q in c(0.1, 0.5, 0.73)) {
    sample_quantile <- function(x) c(quantile = unname(quantile(x, q, type = 1)))
    expect_equal(
      coef(fit_model("quantile", d, method = "classical", q = q)),
      sample_quantile(d$y[1:201])
    )
    expect_equal(
      coef(fit_model("quantile", d, method = "naive", q = q)),
      sample_quantile(ifelse(d$labeled, d$y, d$f))
    )
  }
})

test_that("the median of counts is a count, even with a wild prediction", {
  set.seed(1)
  d <- data.frame(y = rpois(3000, 3), labeled = seq_len(3000) <= 400)
  d$f <- replace(pmax(d$y + sample(-1:1, 3000, TRUE), 0), c(5, 2000), 1e5)
  for (method in c("adaptive", "ppi_plusplus", "ppi", "classical")) {
    fit <- fit_model("quantile", d, method = method)
    expect_equal(coef(fit), c(quantile = 3))
    expect_true(all(fit$ci %in% 2:4))
  }
})

test_that("an interval at another level is that of a fit at that level", {
  d <- ipd_rows()
  expect_equal(
    confint(fit_model("quantile", d), level = 0.8),
    confint(fit_model("quantile", d, alpha = 0.2))
  )
})
