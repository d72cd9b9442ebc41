features_used <- function(step) unique(step$terms[2L, -1L])

test_that("the mean of the folds' fits is one round, with the loss that is recorded", {
  set.seed(1)
  d <- scored_rows(1500)
  d$y <- rbinom(1500, 1, plogis(qlogis(d$truth) + 2 * abs(d$x) - 1.5))
  for (validation in list(TRUE, 2)) {
    fit <- mcboost(y - f ~ x + z + region, d, validation = validation)
    history <- tidy(fit)
    expect_identical(which(history$auditor == "spline"), 2L)
    expect_equal(history$training_loss[2], -mean(dbinom(d$y, 1, predict(fit, d, 1), log = TRUE)))
    expect_identical(anyDuplicated(t(fit$layer$steps[[1]]$terms)), 0L)
  }
})

test_that("many faint products of factors are found", {
  set.seed(2)
  d <- as.data.frame(replicate(6, sample(letters[1:4], 12000, TRUE)))
  pairs <- combn(d, 2, \(pair) rnorm(16, sd = 0.15)[interaction(pair)])
  d <- transform(d, f = 0.5, truth = plogis(rowSums(pairs)))
  d$y <- rbinom(12000, 1, d$truth)
  fit <- mcboost(y - f ~ . - truth, d[1:6000, ])
  test <- d[-(1:6000), ]
  left <- \(rounds) excess_loss(predict(fit, test, rounds), test$truth)
  expect_lt(left(Inf), 0.85 * left(1))
})

test_that("an amount that is mostly zero keeps its detail", {
  set.seed(3)
  d <- data.frame(amount = rbinom(4000, 1, 0.08) * runif(4000), f = 0)
  d$y <- 3 * (d$amount > 0.46 & d$amount < 0.54) + rnorm(4000, sd = 0.3)
  predictions <- predict(mcboost(y - f ~ amount, d), data.frame(amount = c(0.43, 0.5, 0.57), f = 0))
  expect_lt(max(abs(predictions - c(0, 3, 0))), 0.6)
})

test_that("among many classes, each uses its own score and those that it is confused with", {
  set.seed(4)
  classes <- letters[1:12]
  d <- data.frame(x = rnorm(3000))
  d$p <- proportions(matrix(exp(rnorm(36000, sd = 1.5)), 3000, dimnames = list(NULL, classes)), 1)
  truth <- proportions(cbind(d$p[, "a"] * d$p[, "g"] * 10, d$p[, -1]), 1)
  d$y <- classes[max.col(log(truth) - log(rexp(36000)))]
  fit <- mcboost(y - p ~ x, d)
  # The features are x, the twelve scores and the current prediction, counted from 0.
  scores <- lapply(fit$layer$steps, \(step) intersect(features_used(step), 1:12))
  expect_lte(max(lengths(scores)), 6)
  expect_true(7 %in% scores[[1]])
  left <- \(p) mean(rowSums(truth * log(truth / p)))
  expect_lt(left(predict(fit, d)), left(d$p) / 4)
  observed <- cbind(1:3000, match(d$y, classes))
  expect_equal(tail(tidy(fit)$training_loss, 1), -mean(log(predict(fit, d)[observed])))
})

test_that("a learner's folds give no outcomes away", {
  set.seed(5)
  explained <- replicate(8, {
    d <- data.frame(g = paste0("g", sample(40, 400, TRUE)), y = rnorm(400))
    1 - glance(mcboost(y ~ g, d, learner = "glm"))$loss_after / mean((d$y - mean(d$y))^2)
  })
  expect_lt(mean(explained), 0.005)
})

test_that("no round sees cross-fitted predictions beside the features", {
  set.seed(6)
  d <- data.frame(x = rnorm(800), z = rnorm(800), w = rbinom(800, 1, 0.5))
  d$y <- d$x * d$z + 2 * d$x + exp(d$x) + rnorm(800)
  layers <- c(
    list(mcboost(y ~ x + z, d, learner = "glm")$layer),
    lapply(multi_cate(y ~ x + z, d, w, learner = "glm", strategy = "t")$corrections, \(arm) {
      arm[[1]]$layer
    })
  )
  for (layer in layers) {
    used <- lapply(layer$steps, features_used)
    expect_identical(used[[1]], 2)
    expect_setequal(unlist(used[-1]), c(0, 1))
  }
})

test_that("predictions come in tidymodels' layout", {
  set.seed(7)
  d <- transform(scored_rows(300), y = c("no", "yes")[y + 1])
  fit <- mcboost(y - f ~ region, d)
  p <- predict(fit, d)
  expect_identical(predict(fit, new_data = d), p)
  expect_identical(augment(fit, new_data = d), augment(fit, d))
  expect_equal(
    predict(fit, new_data = d, type = "prob"),
    data.frame(.pred_no = 1 - p, .pred_yes = p)
  )
  expect_identical(predict(mcboost(y ~ x, d, init = fit), d, 0), p)
  classes <- predict(mcboost(region ~ x, d), new_data = d[1, ], type = "prob")
  expect_named(classes, c(".pred_north", ".pred_south", ".pred_west"))
  amounts <- mcboost(z ~ x, d)
  expect_equal(predict(amounts, d, type = "numeric"), data.frame(.pred = predict(amounts, d)))
  expect_error(predict(amounts, d, type = "prob"), "classes", class = "rectify_error")
  expect_error(predict(fit, d, type = "numeric"), "continuous", class = "rectify_error")
  expect_error(predict(fit, d, new_data = d), "not both", class = "rectify_error")
})

test_that("averaged splines and trees predict the sum of their terms", {
  set.seed(1)
  d <- data.frame(x = rnorm(1501), z = rnorm(1501), f = 0)
  d$y <- sin(3 * d$x * d$z) + abs(d$x) + rnorm(1501, sd = 0.3)
  d$z[1:50] <- NA
  fit <- mcboost(y - f ~ x + z, d)
  expect_setequal(tidy(fit)$auditor[-1], c("spline", "tree"))
  layer <- fit$layer
  start <- current <- (d$f - layer$center) / layer$scale
  for (step in layer$steps) {
    features <- cbind(d$x, d$z, start, current)
    basis <- matrix(1, nrow(d), length(step$values))
    for (j in seq_along(step$values)[-1]) {
      term <- as.list(step$terms[, j])
      names(term) <- c("parent", "feature", "shape", "lower", "upper", "center", "scale")
      x <- features[, term$feature + 1]
      shaped <- if (term$shape == 0) {
        replace(pmin(pmax(x, term$lower), term$upper) - term$center, is.na(x), 0) * term$scale
      } else {
        inside <- !is.na(x) & x > term$lower & x <= term$upper
        switch(term$shape, inside, !inside)
      }
      basis[, j] <- basis[, term$parent + 1] * shaped
    }
    current <- current - step$size * drop(basis %*% step$values)
  }
  expect_equal(predict(fit, d), layer$center + layer$scale * current)
  expect_equal(tail(tidy(fit)$training_loss, 1), mean((predict(fit, d) - d$y)^2))
})
