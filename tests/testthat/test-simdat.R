test_that("the three sets have the sizes asked for", {
  for (model in c("mean", "quantile", "ols", "logistic", "poisson", "multinomial")) {
    data <- simdat(c(1, 0, 4), model = model)
    expect_named(data, c("X1", "X2", "X3", "X4", "Y", "f", "set_label"))
    expect_identical(data$set_label, rep(c("training", "unlabeled"), c(1, 4)))
    expect_false(anyNA(data))
  }
})

test_that("effect is the coefficient of X1, and the predictions miss it", {
  set.seed(1)
  families <- list(ols = gaussian(), logistic = binomial(), poisson = poisson())
  for (model in names(families)) {
    data <- simdat(c(2000, 0, 30000), effect = 0.7, model = model)
    slope <- function(formula) coef(glm(formula, families[[model]], data))[["X1"]]
    expect_equal(slope(Y ~ X1), 0.7, tolerance = 0.05)
    expect_equal(slope(Y ~ X1 + X2 + X3 + X4), 0.7, tolerance = 0.05)
    expect_gt(abs(slope(f ~ X1) - 0.7), 0.1)
    expect_gt(cor(data$Y, data$f), 0.5)
  }
  data <- simdat(c(2000, 0, 30000), effect = 0.7, model = "multinomial")
  for (class in c("B", "C")) {
    pair <- glm(Y == class ~ X1, binomial, data[data$Y %in% c("A", class), ])
    expect_lt(max(abs(coef(pair) - c(0, 0.7))), 0.05)
  }
  data <- simdat(c(2000, 0, 30000), model = "mean")
  expect_equal(c(mean(data$Y), median(data$Y)), c(2, 2), tolerance = 0.02)
  expect_lt(mean(data$f), 1.6)
})

test_that("shift and scale change only the predictions", {
  set.seed(1)
  plain <- simdat()
  set.seed(1)
  expect_equal(simdat(shift = 3, scale = 2), transform(plain, f = 3 + 2 * f))
})

test_that("options that cannot be honoured are errors", {
  expect_snapshot(error = TRUE, {
    simdat(model = "logistic", shift = 1, sigma_Y = 2)
    simdat(300)
    simdat(c(0, 10, 10))
    simdat(effect = 50, model = "poisson")
  })
})
