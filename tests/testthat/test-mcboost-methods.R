test_that("the summary's biases and standard errors are those of each group's residuals", {
  set.seed(1)
  fit <- mcboost(y - f ~ x, scored_rows(1000), groups = ~region)
  d <- transform(scored_rows(500), w = runif(500))
  d$error <- predict(fit, d) - d$y
  plain <- summary(fit, d)$bias
  expect_identical(plain$level, c("all", "north", "south", "west"))
  expect_equal(plain$bias_before[-1], as.vector(tapply(d$f - d$y, d$region, mean)))
  expect_equal(
    plain$std.error[-1],
    as.vector(tapply(d$error, d$region, function(e) sd(e) / sqrt(length(e))))
  )

  skip_if_not_installed("survey")
  weighted <- summary(fit, d, groups = ~ I(x > 0), weights = w)$bias
  reference <- survey::svymean(~error, survey::svydesign(~1, weights = ~w, data = d[d$x > 0, ]))
  expect_equal(
    unlist(weighted[3, c("bias_after", "std.error")]),
    c(coef(reference), survey::SE(reference)),
    ignore_attr = TRUE
  )
})

test_that("augment() adds residuals where the outcome is known", {
  set.seed(2)
  d <- scored_rows(500)
  fit <- mcboost(y - f ~ x + region, d)
  d$y[2] <- NA
  expect_equal(augment(fit, d)$.resid, d$y - predict(fit, d))
  expect_named(augment(fit, d[c("x", "region", "f")]), c("x", "region", "f", ".initial", ".fitted"))
})

test_that("a fit prints, and plots with any number of rounds", {
  set.seed(3)
  d <- scored_rows(2000)
  fit <- mcboost(y - f ~ x, d, auditor = "groups", groups = ~region, max_iter = 1)
  expect_snapshot(summary(fit))
  expect_identical(nobs(fit), 2000L)
  expect_error(fitted(fit), class = "rectify_error_argument")

  skip_if_not_installed("ggplot2")
  for (one in list(
    fit,
    mcboost(y - f ~ x, d, max_iter = 0, validation = FALSE),
    mcboost(region ~ x, d)
  )) {
    for (type in c("loss", "groups")) {
      expect_s3_class(expect_silent(ggplot2::ggplot_build(plot(one, type)))$plot, "ggplot")
    }
  }
  expect_equal(nrow(plot(fit, "groups", newdata = d, groups = ~ I(z > 0.5))$data), 6)
})
