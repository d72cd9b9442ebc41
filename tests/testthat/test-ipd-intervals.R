labeled_first <- function(d, count) replace(d, "y", list(replace(d$y, -seq_len(count), NA)))

# The share of draws whose interval for `term` holds `truth`.
share_covering <- function(draws, truth, term, fit_once) {
  mean(replicate(draws, {
    ends <- confint(suppressMessages(fit_once()))[term, ]
    ends[[1L]] <= truth && truth <= ends[[2L]]
  }))
}

test_that("least squares has the HC2 covariance, and nearly CR2 with clusters", {
  skip_if_not_installed("sandwich")
  d <- ipd_rows(120, 0)
  ordinary <- lm(y ~ x + z, d)
  fit <- ipd(y - f ~ x + z, d, method = "classical")
  expect_equal(vcov(fit), sandwich::vcovHC(ordinary, type = "HC2"))
  fit <- ipd(y - f ~ x + z, d, method = "classical", cluster = ~ cluster %% 12)
  expected <- sandwich::vcovCL(ordinary, d$cluster %% 12, type = "HC2")
  expect_equal(fit$se, sqrt(diag(expected)), tolerance = 0.01)
})

test_that("a mean over unequal clusters has Bell and McCaffrey's degrees of freedom", {
  set.seed(1)
  d <- data.frame(id = rep(1:8, c(150, 60, rep(5, 6))), y = rnorm(240), f = 0)
  # Column g turns the outcomes into cluster g's corrected score.
  sizes <- tabulate(d$id)
  columns <- sweep(scale(outer(d$id, 1:8, `==`), scale = FALSE), 2L, sqrt(1 - sizes / 240), `/`)
  values <- eigen(crossprod(columns))$values
  fit <- ipd(y - f ~ 1, d, method = "classical", model = "mean", cluster = ~id)
  expect_equal(unname(fit$df), sum(values)^2 / sum(values^2))
})

test_that("a few heavy unlabeled rows limit the degrees of freedom", {
  set.seed(1)
  d <- data.frame(y = rnorm(700), w = c(rep(1, 200), rlnorm(500, sdlog = 1.5)))
  d$f <- d$y + rnorm(700, sd = 0.3)
  fit <- ipd(y - f ~ 1, labeled_first(d, 200), method = "ppi", model = "mean", weights = ~w)
  u <- prop.table(d$w[-(1:200)])
  f <- d$f[-(1:200)]
  share <- sum(u^2 * (f - sum(u * f))^2) / fit$se^2
  expect_equal(fit$df, sum(u^2)^2 / sum(u^4) / share^2)
})

test_that("heavy unlabeled rows that happen to lie at the mean earn the predictions no weight", {
  set.seed(1)
  d <- data.frame(f = c(rep(qnorm(ppoints(200)), 3), rep(0, 10)), w = rep(c(1, 10), c(600, 10)))
  d$y <- d$f + rnorm(610, sd = 0.1)
  effective_rows <- 500^2 / (400 + 10 * 10^2)
  fit <- ipd(y - f ~ 1, labeled_first(d, 200), model = "mean", weights = ~w)
  expect_equal(fit$lambda, effective_rows / (effective_rows + 200), tolerance = 0.02)
})

test_that("the skewed interval of a Poisson count is close to the mid-p interval", {
  for (count in c(2, 4, 10)) {
    mid_p <- function(mean, tail) ppois(count, mean) - dpois(count, mean) / 2 - tail
    ends <- vapply(c(0.975, 0.025), \(tail) uniroot(mid_p, c(0, 50), tail = tail)$root, 0)
    margins <- sqrt(count) * skewed_margin(qnorm(0.975), c(-1, 1) / sqrt(count))
    expect_equal(count + c(-1, 1) * margins, ends, tolerance = 0.03)
  }
  expect_equal(skewed_critical(skewed_margin(-3:3, 0.4), 0.4), -3:3)
})

test_that("skewness is that of the influence values, and a link's curvature offsets it", {
  set.seed(1)
  d <- data.frame(y = rpois(2000, 0.05), f = 0)
  errors <- d$y - mean(d$y)
  skewness <- sum(errors^3) / sum(errors^2)^1.5
  fit <- ipd(y - f ~ 1, d, method = "classical", model = "mean")
  expect_equal(unname(fit$skewness), skewness)
  logged <- ipd(y - f ~ 1, d, method = "classical", model = "poisson")
  expect_equal(unname(logged$skewness), skewness - 1.5 * unname(logged$se), tolerance = 0.01)
})

test_that("skewed intervals nest, and agree with their p-values", {
  set.seed(1)
  d <- data.frame(f = rnorm(1500), call = rbinom(1500, 1, 0.05))
  cases <- list(
    list(y - f ~ 1, transform(d, y = f + rlnorm(1500) - 1.3)),
    list(y - f ~ 1, transform(d, y = f - mean(f) + 0.03, f = f - mean(f))),
    list(y - call ~ 1, transform(d, y = rbinom(1500, 1, 0.5 * call)))
  )
  for (case in cases) {
    for (alternative in c("two-sided", "greater", "less")) {
      fit_at <- function(alpha) {
        labeled <- labeled_first(case[[2L]], 80)
        ipd(case[[1L]], labeled, model = "mean", alpha = alpha, alternative = alternative)
      }
      alphas <- c(0.001, 0.01, 0.05, 0.2, 0.4, 0.6, 0.9)
      ends <- vapply(alphas, function(alpha) c(fit_at(alpha)$ci), c(0, 0))
      expect_false(is.unsorted(ends[1L, ]) || is.unsorted(-ends[2L, ]))
      expect_identical(ends[1L, ] > 0 | ends[2L, ] < 0, unname(fit_at(0.05)$p_value) < alphas)
    }
  }
})

test_that("no event among the labels gives the exact upper end of a zero count", {
  d <- data.frame(y = rep(FALSE, 400), f = FALSE)
  fit <- ipd(y - f ~ 1, d, method = "classical", model = "mean")
  expect_equal(c(fit$ci), c(binom.test(0, 400)$conf.int), tolerance = 0.01)
})

test_that("a stratum of rarely labeled rows allows for a miss of its own weight", {
  d <- data.frame(f = rep(1:0, c(400, 9600)), y = NA)
  d$y[1:100] <- rep(0:1, 50)
  d$y[401:500] <- 0
  fit <- ipd(y - f ~ 1, d, model = "mean", label_prob = ~ ifelse(f == 1, 1 / 4, 1 / 96))
  expected <- 0.96 * binom.test(0, 100)$conf.int[2L]
  expect_equal(fit$ci[[2L]] - coef(fit)[[1L]], expected, tolerance = 0.1)
})

test_that("the allowance for misses ignores the order and scale of predictions, and rounding", {
  set.seed(1)
  d <- data.frame(x = rnorm(5000), junk = rnorm(5000))
  d$y <- d$f <- d$x + rnorm(5000)
  d <- labeled_first(d, 100)
  fit <- ipd(y - f - junk ~ x, d)
  expect_gt(min(fit$unseen), 0)
  expect_equal(ipd(y - junk - f ~ x, d)$ci, fit$ci)
  expect_equal(ipd(y - f - junk ~ x, transform(d, f = f * (1 + 1e-12)))$ci, fit$ci)
  expect_equal(ipd(y - f - junk ~ x, transform(d, f = 5 * f - 2))$se, fit$se, tolerance = 0.05)
  noisy <- ipd(y - f ~ x, transform(d, f = f + rnorm(5000)))
  expect_identical(max(noisy$unseen), 0)
})

test_that("intervals cover when misses are rare, or the outcome is mostly zeros", {
  set.seed(1)
  rare <- share_covering(200, 0.04, 1L, function() {
    d <- data.frame(f = rnorm(4000))
    d$y <- d$f + 2.5 * rbinom(4000, 1, 0.016)
    ipd(y - f ~ 1, labeled_first(d, 100), model = "mean")
  })
  expect_gt(rare, 0.92)
  zeros <- share_covering(300, 0.1, 1L, function() {
    d <- data.frame(y = rbinom(100, 1, 0.1) * rexp(100), f = 0)
    ipd(y - f ~ 1, d, method = "classical", model = "mean")
  })
  expect_gt(zeros, 0.91)
})

test_that("a coefficient that rests on one cluster has no interval, and the others keep theirs", {
  d <- transform(ipd_rows(400), treated = cluster == 1)
  expect_warning(
    fit <- fit_rows(y - f ~ x + treated, d, cluster = ~cluster),
    "treatedTRUE: it rests on one",
    class = "rectify_warning_unsupported"
  )
  expect_output(print(fit), "No interval for treatedTRUE")
  expect_identical(tidy(fit)$note, c(NA, NA, "one unit"))
  expect_identical(unname(fit$ci[3L, ]), c(-Inf, Inf))
  expect_identical(fit$p_value[[3L]], 1)
  expect_gt(fit$se[[3L]], sd(d$y) / 2)
  plain <- fit_rows(y - f ~ x, d, cluster = ~cluster)
  expect_equal(fit$ci[1:2, ], plain$ci, tolerance = 0.05)
  two <- fit_rows(y - f ~ x + I(cluster <= 2), d, cluster = ~cluster)
  expect_true(all(is.finite(two$ci)))
  expect_lt(two$df[[3L]], 3)
})

test_that("a level with no event leaves the other coefficients as they are without it", {
  d <- ipd_rows(400)
  d <- transform(d, event = event * (g != "c"), count = count * (g != "c"))
  for (model in c("logistic", "poisson")) {
    expect_warning(fit <- fit_model(model, d, method = "classical"), "gc: it has no finite")
    without <- fit_model(model, d[d$g != "c", ], method = "classical")
    expect_equal(fit$ci[1:3, ], without$ci, tolerance = 0.02)
    expect_identical(unname(fit$ci["gc", ]), c(-Inf, Inf))
    fit <- suppressWarnings(fit_model(model, d))
    expect_identical(fit$unsupported, c(gc = "no_event"))
    expect_refused(ipd_power(fit, n = 1000, term = "gc"), "pilot")
    expect_refused(fit_model(model, d, small_sample = FALSE), "separation", "gc")
  }
  d$grade[d$g == "c" & d$grade == "top"] <- "mid"
  fit <- suppressWarnings(fit_rows(grade - grade_hat ~ g, d))
  expect_identical(names(which(is.infinite(fit$ci[, 1L]))), "top:gc")
  d$grade[d$g == "b" & d$grade == "low"] <- "mid"
  fit <- suppressWarnings(fit_rows(grade - grade_hat ~ g, d))
  expect_identical(names(which(is.infinite(fit$ci[, 1L]))), c("mid:gb", "top:gb", "top:gc"))
})

test_that("chen and pdc cover with more coefficients than clusters", {
  set.seed(1)
  for (method in c("chen", "pdc")) {
    covered <- share_covering(100, 1, "x", function() {
      d <- data.frame(g = factor(rep_len(1:8, 480)), x = rnorm(480))
      d$y <- rnorm(8)[d$g] + d$x + rnorm(480)
      d$f <- d$y + rnorm(480)
      suppressWarnings(ipd(y - f ~ x + g, labeled_first(d, 160), method, cluster = ~g))
    })
    expect_gt(covered, 0.88)
  }
})

test_that("intervals follow the outcome's units, however large or small", {
  d <- ipd_rows()
  for (unit in c(1e-120, 1e120)) {
    fit <- fit_model("ols", transform(d, y = unit * y, f = unit * f))
    expect_equal(fit$ci / unit, fit_model("ols", d)$ci)
  }
})

test_that("a quantile's interval is longer towards a tail that lies in a few clusters", {
  set.seed(1)
  d <- data.frame(id = rep(1:15, each = 60))
  d$y <- 2 * (d$id == 1) + rnorm(900)
  d$f <- d$y + rnorm(900, sd = 0.3)
  for (method in c("adaptive", "pspa")) {
    fit <- function(sign, q) {
      rows <- labeled_first(transform(d, y = sign * y, f = sign * f)[order(1:900 %% 3), ], 300)
      fit <- ipd(y - f ~ 1, rows, method, "quantile", q = q, cluster = ~id)
      abs(c(fit$ci) - coef(fit)[[1L]])
    }
    expect_lt(fit(1, 0.9)[1L], fit(1, 0.9)[2L])
    expect_gt(fit(-1, 0.1)[1L], fit(-1, 0.1)[2L])
  }
})

test_that("a rare baseline class does not take a miss for every other class", {
  set.seed(1)
  d <- data.frame(y = factor(rep(1:6, c(4, rep(60, 5)))), x = rnorm(304))
  se <- function(...) ipd(y - f ~ x, transform(d, f = rev(y)), "classical", ...)$se
  expect_lt(max(se() / se(small_sample = FALSE)), 1.5)
})
