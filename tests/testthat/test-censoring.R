skip_if_not_installed("survival")
Surv <- survival::Surv # nolint: object_name_linter.

kaplan_meier <- function(d, horizon, weights = NULL) {
  curve <- summary(survival::survfit(Surv(time, status) ~ 1, d, weights = weights), times = horizon)
  c(risk = 1 - curve$surv, se = curve$std.err)
}

test_that("pseudo-outcomes are those worked out by hand", {
  # Censoring at 2 takes one of four rows, so G is 3/4, and the risk after it is Q = 1/3.
  times <- cbind(c(1, 2, 2, 3, 4, 6), c(1, 1, 0, 1, 0, 1))
  found <- weigh_censored_rows(times, 4, list())
  expect_equal(found[, "weight"], c(1, 1, 0, 4 / 3, 4 / 3, 4 / 3))
  expect_equal(found[, "outcome"], c(1, 1, 1 / 3, 1 / 3 + 8 / 9, 1 / 3 - 4 / 9, 1 / 3 - 4 / 9))
})

test_that("with no features, the risk and its error are Kaplan-Meier's and Greenwood's", {
  set.seed(1)
  d <- transform(censored_rows(800), flat = 0.4, v = runif(800))
  for (rows in list(d, transform(d, time = ceiling(time)))) {
    fit <- mcboost(Surv(time, status) ~ 1, rows, horizon = 5, max_iter = 0)
    bias <- summary(fit, rows)$bias
    expect_equal(bias$observed, kaplan_meier(rows, 5)[["risk"]])
    expect_equal(bias$std.error, kaplan_meier(rows, 5)[["se"]], tolerance = 0.005)
    expect_equal(mean(augment(fit, rows)$.resid), 0)
    audit <- audit_calibration(Surv(time, status) - flat ~ 1, rows, weights = v, horizon = 5)
    expect_equal(audit$observed, kaplan_meier(rows, 5, rows$v)[["risk"]])
  }
})

test_that("with nobody censored before the horizon, the outcome is an ordinary binary one", {
  set.seed(2)
  d <- transform(censored_rows(600, loss = 1e-12), g = f^2)
  d <- transform(d, y = time <= 5, status = time <= 5, time = pmin(time, 5))
  expect_identical(
    predict(mcboost(Surv(time, status) - g ~ x, d, horizon = 5), d),
    predict(mcboost(y - g ~ x, d), d)
  )
})

test_that("censoring that depends on a feature biases Kaplan-Meier but no method here", {
  set.seed(3)
  d <- censored_rows(8000, tilt = 0.8)
  expect_lt(kaplan_meier(d, 5)[["risk"]], mean(d$f) - 0.03)
  fit <- mcboost(Surv(time, status) ~ x + z, d, horizon = 5)
  expect_lt(mean(abs(predict(fit, d) - d$f)), 0.03)
  expect_lt(abs(summary(fit, d)$bias$observed - mean(d$f)), 0.02)
  target <- censored_rows(4000, mean = 0.4)
  for (method in c("mcboost", "ipsw", "doubly_robust")) {
    result <- transport(Surv(time, status) ~ x + z, d, target[1:2], method, horizon = 5)
    expect_lt(abs(result$estimate - mean(target$f)), 3 * result$std.error)
    expect_lt(result$std.error, 0.015)
  }
})

test_that("censoring may depend on a factor with many levels, or on the score alone", {
  set.seed(4)
  site <- sample(60, 6000, TRUE)
  level <- rnorm(60)[site]
  event <- rexp(6000, 0.1 * exp(level))
  lost <- rexp(6000, 0.1 * exp(0.8 * level))
  d <- data.frame(site = factor(site), time = pmin(event, lost), status = event <= lost, flat = 0.4)
  d$f <- pexp(5, 0.1 * exp(level))
  expect_lt(kaplan_meier(d, 5)[["risk"]], mean(event <= 5) - 0.025)
  for (formula in list(Surv(time, status) - flat ~ site, Surv(time, status) - f ~ 1)) {
    audit <- audit_calibration(formula, d, horizon = 5, top = 0)
    expect_lt(abs(audit$observed - mean(event <= 5)), 0.012)
  }
})

test_that("the audit's null moments are those of the pseudo-outcomes", {
  set.seed(5)
  d <- censored_rows(40000, tilt = 0.3)
  found <- weigh_censored_rows(cbind(d$time, d$status), 5, d["x"], score = d$f)
  residuals <- d$f - found[, "outcome"]
  for (rows in split(seq_along(residuals), d$x > 0)) {
    expect_equal(mean(found[rows, "variance"]), mean(residuals[rows]^2), tolerance = 0.03)
    expect_lt(abs(mean(found[rows, "third"] - residuals[rows]^3)), 0.01)
  }
  expect_gt(mean(found[, "variance"]), 1.3 * mean(d$f * (1 - d$f)))
})

test_that("the order of the rows changes nothing", {
  set.seed(6)
  d <- transform(censored_rows(500), time = round(time, 1))
  audit <- function(rows) audit_calibration(Surv(time, status) - f ~ x + z, rows, horizon = 5)
  expect_equal(audit(d[sample(500), ]), audit(d))
})

test_that("a treatment's effect on the risk is found when it also drives censoring", {
  set.seed(7)
  draw <- function(rows) censored_rows(rows, tilt = 0.3, treated = rbinom(rows, 1, 0.5))
  d <- draw(4000)
  truth <- mean(pexp(5, 0.1 * exp(d$x - 0.7)) - pexp(5, 0.1 * exp(d$x)))
  for (strategy in c("dr", "t")) {
    for (trial in list(NULL, draw(3000))) {
      formula <- Surv(time, status) ~ x
      fit <- multi_cate(formula, d, w, trial, "glm", strategy = strategy, horizon = 5)
      result <- transport(fit, d["x"])
      expect_lt(abs(result$estimate[1] - truth), 3 * result$std.error[1])
      expect_lt(result$std.error[1], 0.03)
    }
  }
})

test_that("a score from Rotterdam is repaired to GBSG's Kaplan-Meier risk", {
  d <- scored_gbsg()
  fit <- mcboost(Surv(years, status) - risk ~ age + size + grade + nodes + pgr + er, d, horizon = 5)
  expect_lt(abs(mean(predict(fit, d)) - 0.508), 0.02)
  expect_lt(abs(transport(fit, d)$estimate - 0.508), 0.015)
  expect_output(print(fit), "event by 5")
})

test_that("a column of times, missing times and learners are read as elsewhere", {
  set.seed(8)
  d <- censored_rows(400)
  d$time[1:3] <- NA
  d$outcome <- Surv(d$time, d$status)
  expect_error(mcboost(outcome ~ x, d, horizon = 5), class = "rectify_error_missing")
  learner <- function(x, y, weights) {
    expect_true(all(y %in% 0:1))
    function(x) rep(weighted.mean(y, weights), nrow(x))
  }
  expect_message(fit <- mcboost(outcome ~ x, d, NULL, learner, horizon = 5, na_action = "na.omit"))
  plain <- mcboost(survival::Surv(time, status) ~ x, d[-(1:3), ], NULL, learner, horizon = 5)
  expect_equal(predict(fit, d), predict(plain, d))
  expect_identical(which(is.na(augment(fit, d)$.resid)), 1:3)
  early <- transform(d[4:6, ], time = 1:3, status = FALSE)
  expect_identical(augment(plain, early)$.resid, rep(NA_real_, 3))
})

test_that("horizons and times that can't be used are refused", {
  set.seed(9)
  d <- transform(
    censored_rows(200, treated = 0:1),
    status = status & time < 4,
    time = pmin(time, 8)
  )
  expect_snapshot(error = TRUE, {
    mcboost(Surv(time, status) ~ x, d)
    mcboost(status ~ x, d, horizon = 5)
    mcboost(Surv(time, status) ~ x, d, horizon = 1826)
    mcboost(Surv(time, status) ~ x, d, horizon = -1)
    mcboost(Surv(time, status) ~ x, d, horizon = 1e-9)
    mcboost(Surv(time - 1, status) ~ x, d, horizon = 5)
    mcboost(Surv(time / 2, time, status) ~ x, d, horizon = 5)
    mcboost(Surv(time, factor(status + w)) ~ x, d, horizon = 5)
    multi_cate(Surv(time, status) ~ x, d[d$w == 0 | d$time > 4 & d$time < 8, ], w, horizon = 8)
  })
})

test_that("rows that are hardly ever followed to the horizon bring a warning", {
  set.seed(10)
  expect_warning(
    audit_calibration(Surv(time, status) - f ~ x, censored_rows(1000, tilt = 2), horizon = 5),
    class = "rectify_warning_follow_up"
  )
})

test_that("a Cox model's linear predictor is refused with the way to get its risks", {
  skip_if_not_installed("survival")
  d <- survival::lung
  cox <- survival::coxph(survival::Surv(time, status) ~ age + sex, d)
  d$score <- predict(cox)
  expect_error(
    audit_calibration(survival::Surv(time, status) - score ~ age, d, horizon = 365),
    "For a Cox model",
    class = "rectify_error_prediction"
  )
  expect_error(
    mcboost(survival::Surv(time, status) ~ age, d, init = cox, horizon = 365),
    "For a Cox model",
    class = "rectify_error_prediction"
  )
})

test_that("a horizon before every event is refused, with the range of the times", {
  skip_if_not_installed("survival")
  d <- data.frame(time = 8:107, status = 0:1, x = sin(1:100), risk = 0.4, arm = c(0, 0, 1, 1))
  refused <- function(code) expect_error(code, "from 8 to 107", class = "rectify_error_horizon")
  refused(audit_calibration(survival::Surv(time, status) - risk ~ x, d, horizon = 5))
  formula <- survival::Surv(time, status) ~ x
  refused(mcboost(formula, d))
  refused(mcboost(formula, d, horizon = 5))
  refused(transport(formula, d, d, horizon = 5))
  refused(multi_cate(formula, d, treatment = ~arm, horizon = 5))
})

test_that("a status or a horizon that was likely mistaken does not pass in silence", {
  skip_if_not_installed("survival")
  set.seed(1)
  d <- data.frame(age = rnorm(1500), years = rexp(1500, 0.2), dead = rbinom(1500, 1, 0.7))
  d$risk <- plogis(d$age)
  audit <- function(d, horizon = 5) {
    audit_calibration(survival::Surv(years, dead) - risk ~ age, d, horizon = horizon, top = 0)
  }
  expect_output(print(audit(d)), paste(sum(d$dead & d$years <= 5), "events and"))
  expect_equal(audit(transform(d, dead = dead + 1)), audit(d))
  expect_error(audit(transform(d, dead = dead * rep(1:2, 750))), "competing risks")
  coded <- d
  coded$dead <- structure(2 - d$dead, labels = c(Dead = 1, Alive = 2), class = "haven_labelled")
  expect_error(audit(coded), "dead == 1", class = "rectify_error_outcome")
  typed <- survival::Surv(years, dead, type = "right") - risk ~ age
  expect_error(audit_calibration(typed, coded, horizon = 5), class = "rectify_error_outcome")
  expect_error(audit(transform(d, dead = 2 * dead)), "dead == 2")
  worded <- transform(d, dead = ifelse(dead == 1, "Dead", "Alive"))
  expect_error(audit(worded), "Name it", class = "rectify_error_outcome")
  expect_warning(audit(d, horizon = 0.02), "same unit", class = "rectify_warning_horizon")
  expect_error(audit(transform(d, risk = age), 3), "years = 3")
})
