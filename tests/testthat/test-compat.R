test_that("update() changes either side of the formula, and any argument", {
  d <- compat_data()[c("Y", "f", "X1", "X2", "w")]
  fit <- ipd(Y - f ~ ., d, weights = w)
  expect_equal(coef(update(fit, . ~ . - X2)), coef(ipd(Y - f ~ X1, d, weights = w)))
  expect_equal(coef(update(fit, . - X2 ~ X1)), coef(ipd(Y - f - X2 ~ X1, d, weights = w)))
  expect_equal(
    coef(update(fit, ~X1, method = "pspa", weights = NULL)),
    coef(ipd(Y - f ~ X1, d, "pspa"))
  )
  expect_identical(update(fit, alpha = 0.1, evaluate = FALSE)$alpha, 0.1)
})

test_that("the model matrix, fitted values and weights cover every row", {
  d <- compat_data()
  fit <- ipd(Y - f ~ X1 * g + log(w), d, weights = w)
  x <- model.matrix(~ X1 * g + log(w), d)
  expect_equal(model.matrix(fit), x, ignore_attr = TRUE)
  expect_identical(attr(model.matrix(fit), "assign"), attr(x, "assign"))
  expect_equal(fitted(fit), as.vector(x %*% coef(fit)))
  expect_equal(model.frame(fit), model.frame(~ X1 * g + log(w), d), ignore_attr = TRUE)
  labeled <- !is.na(d$Y)
  apart <- ipd(Y - f ~ X1, d[labeled, ], unlabeled_data = d[!labeled, ], weights = w)
  expect_identical(weights(apart), c(d$w[labeled], d$w[!labeled]))
  expect_null(weights(update(apart, weights = NULL)))
  expect_snapshot(error = TRUE, {
    logLik(fit)
    anova(fit)
    residuals(fit)
    update(fit, "X1")
  })
})

test_that("broom gives odds ratios", {
  skip_if_not_installed("broom")
  d <- compat_data("logistic")
  fit <- ipd(Y - f ~ X1, d, "classical")
  ratios <- broom::tidy(fit, exponentiate = TRUE)
  expect_equal(ratios$estimate, unname(exp(coef(glm(Y ~ X1, binomial, d)))), tolerance = 1e-6)
  expect_equal(ratios$conf.high, unname(exp(fit$ci[, 2])))
  expect_equal(broom::glance(fit)$nobs, 200)
  expect_identical(nrow(broom::augment(update(fit, method = "adaptive"))), 700L)
})

test_that("lmtest repeats the fit's tests, and compares nested fits", {
  skip_if_not_installed("lmtest")
  for (model in c("ols", "multinomial")) {
    d <- compat_data(model)
    fit <- ipd(Y - f ~ X1 + g, d)
    expect_equal(lmtest::coeftest(fit)[, 4], fit$p_value)
    expect_equal(lmtest::coeftest(fit, df = Inf)[, 4], 2 * pnorm(-abs(coef(fit) / fit$se)))
    expect_equal(lmtest::coefci(fit, level = 0.9), confint(fit, level = 0.9))
    k <- grep("g(middle|high)", names(coef(fit)))
    expected <- sum(coef(fit)[k] * solve(vcov(fit)[k, k], coef(fit)[k]))
    expect_equal(lmtest::waldtest(ipd(Y - f ~ X1, d), fit)$Chisq[2], expected)
    self_contained <- do.call(ipd, list(Y - f ~ X1 + g, d))
    expect_equal(lmtest::waldtest(self_contained, "g")$Chisq[2], expected)
    expect_error(lmtest::lrtest(fit, fit), class = "rectify_error")
    expect_error(lmtest::bptest(fit))
  }
})

test_that("car's tests are those that it gives a glm with the same estimates", {
  skip_if_not_installed("car")
  d <- compat_data("poisson")
  fit <- ipd(Y - f ~ X1 * g + X3, d, model = "poisson")
  twin <- with_coefficients_of(glm(Y ~ X1 * g + X3, poisson, d), fit)
  for (type in 2:3) {
    expected <- suppressMessages(car::Anova(twin, type, test.statistic = "Wald", vcov. = vcov(fit)))
    expect_equal(car::Anova(fit, type = type), expected, ignore_attr = "heading")
  }
  single <- car::linearHypothesis(fit, "X3 = 0", test = "F")
  expect_equal(car::Anova(fit, test.statistic = "F")["X3", "Pr(>F)"], single$`Pr(>F)`[2])
  expect_equal(car::deltaMethod(fit, "exp(X1)")$SE, exp(coef(fit)[["X1"]]) * fit$se[["X1"]])
  pair <- ipd(Y - f ~ X1 + X3, d, model = "poisson")
  expect_equal(car::vif(pair)[["X1"]], 1 / (1 - cov2cor(vcov(pair))[2, 3]^2))

  fit <- ipd(Y - f ~ X1 + g, compat_data("multinomial"))
  joint <- car::linearHypothesis(fit, c("B:X1 = 0", "C:X1 = 0"))
  expect_equal(car::Anova(fit)$Chisq[1], joint$Chisq[2])
  expect_equal(car::Anova(fit)$Df, c(2, 4))
  expect_error(car::vif(fit), class = "rectify_error")
})

test_that("sandwich() is the large-sample variance", {
  skip_if_not_installed("sandwich")
  reproduces <- function(formula, d, ...) {
    fit <- ipd(formula, d, ...)
    large <- ipd(formula, d, ..., small_sample = FALSE)
    expect_equal(sandwich::sandwich(fit), vcov(large), tolerance = 1e-5)
  }
  for (model in c("logistic", "poisson", "multinomial")) {
    reproduces(Y - f ~ X1 + g, compat_data(model), model = model)
  }
  reproduces(Y - f ~ X1, compat_data(), weights = w)
  reproduces(Y - f ~ 1, compat_data("multinomial"), model = "mean")
  d <- transform(compat_data(), p = 0.3, year = 2000 + X1)
  reproduces(Y - f ~ X1, d, label_prob = p)
  for (method in c("ppi", "pspa", "ppi_a", "naive")) {
    reproduces(Y - f ~ year, d, method = method)
  }

  fit <- ipd(Y - f ~ X1, d)
  expect_equal(colSums(sandwich::estfun(fit)), c(0, 0), ignore_attr = TRUE)
  scores <- sandwich::estfun(ipd(Y - f ~ X1, d, "ppi_plusplus"))
  expect_equal(colSums(scores[is.na(d$Y), ]), c(0, 0), ignore_attr = TRUE)
  expect_equal(sandwich::vcovOPG(fit), sandwich::vcovHC(fit, "HC0"))
  d$id <- seq_len(nrow(d)) %% 30
  alone <- ipd(Y - f ~ X1, d, "classical")
  expect_equal(
    sandwich::vcovCL(alone, d$id[!is.na(d$Y)]),
    sandwich::vcovCL(lm(Y ~ X1, d), ~id, type = "HC0")
  )
  expect_snapshot(error = TRUE, {
    sandwich::vcovHC(fit)
    sandwich::estfun(update(fit, cluster = id))
    sandwich::estfun(update(fit, . ~ 1, model = "quantile"))
  })
})

test_that("an option for another variance is honoured or refused", {
  set.seed(1)
  d <- data.frame(x = rnorm(600), firm = rep(1:30, 20))
  d$f <- d$x + rnorm(600)
  d$y <- replace(d$f + rnorm(600), -(1:150), NA)
  fit <- ipd(y - f ~ x, d)
  expect_error(vcov(fit, cluster = ~firm), "fit again", class = "rectify_error_option")
  expect_error(vcov(fit, type = "HC3"), class = "rectify_error_option")
  expect_error(tidy(fit, cluster = ~firm), class = "rectify_error_option")
  expect_error(tidy(fit, level = 0.5), "conf.level", class = "rectify_error_option")
  expect_error(tidy(fit, conf_level = 0.5), "conf.level", class = "rectify_error_option")
  expect_error(tidy(fit, vcov = diag(3)), class = "rectify_error_argument")
  expect_error(tidy(fit, vcov = cov(d[c("x", "f")])), "Intercept", class = "rectify_error_argument")
  expect_error(ipd(y - f ~ x, d, conf.level = 0.9), "Did you mean `alpha`")
  wider <- tidy(fit, vcov = 4 * vcov(fit)[2:1, 2:1])
  expect_equal(wider$std.error, 2 * unname(fit$se))
  expect_equal(wider$conf.high, unname(coef(fit) + qt(0.975, fit$df) * 2 * fit$se))
  skip_if_not_installed("lmtest")
  expect_error(lmtest::coeftest(fit, cluster = ~firm), class = "rectify_error_option")
  skip_if_not_installed("modelsummary")
  skip_if_not_installed("broom")
  shown <- modelsummary::get_estimates(fit, vcov = 4 * vcov(fit))
  expect_equal(shown$std.error, wider$std.error)
})
