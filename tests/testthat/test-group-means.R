native_group_means <- function(values, groups = list(), weights = NULL, cluster = NULL) {
  input <- list(values = values, weights = weights, cluster = cluster, groups = groups)
  .Call(ffi_group_means, input, native_runtime())
}

clustered_rows <- function(n = 500) {
  set.seed(1)
  cluster <- sample.int(30, n, replace = TRUE)
  data.frame(
    y = rnorm(30)[cluster] + rnorm(n),
    z = rexp(n),
    w = runif(n),
    g = factor(sample(c("a", "b", "c", NA), n, replace = TRUE)),
    h = factor(cluster %% 2),
    cluster
  )
}

test_that("group means have sandwich's clustered standard errors", {
  skip_if_not_installed("sandwich")
  d <- clustered_rows()
  out <- native_group_means(list(d$y, d$z), list(d$g, d$h), d$w, d$cluster)
  members <- c(list(d, d[is.na(d$g), ]), split(d, d$g), list(NULL), split(d, d$h))
  for (k in which(lengths(members) > 0L)) {
    rows <- members[[k]]
    fit <- lm(z ~ 1, rows, weights = w)
    expect_equal(out$mean[k, 2L], coef(fit)[[1L]])
    expect_equal(out$se[k, 2L]^2, sandwich::vcovCL(fit, rows$cluster, type = "HC0")[[1L]])
    expect_equal(out$df[k], length(unique(rows$cluster)) - 1)
    expect_equal(out$rows[k], nrow(rows))
  }
})

test_that("the overall mean has survey's standard error", {
  skip_if_not_installed("survey")
  d <- clustered_rows()
  expected <- survey::svymean(~ y + z, survey::svydesign(~cluster, weights = ~w, data = d))
  out <- native_group_means(list(d$y, d$z), weights = d$w, cluster = d$cluster)
  expect_equal(drop(out$se), unname(survey::SE(expected)))
})

test_that("independent rows give the t test's error, as do clusters of one", {
  d <- clustered_rows()
  out <- native_group_means(list(d$y + 1e8))
  expect_equal(drop(out$se), t.test(d$y)$stderr, tolerance = 1e-6)
  expect_equal(native_group_means(list(d$y + 1e8), cluster = rev(seq_along(d$y))), out)
})

test_that("rows without weight do not count, and one unit has no standard error", {
  out <- native_group_means(list(c(1, 3, NA, 7)), list(factor(c(1, 1, 2, 2))), c(1, 1, 0, 2))
  expect_identical(out$rows, c(3, 0, 2, 1))
  expect_identical(drop(out$mean), c(4.5, NaN, 2, 7))
  expect_identical(drop(out$se)[-1L], c(NA, 1, NA))
  expect_identical(out$df, c(2, NA, 1, NA))
})

test_that("malformed input to group means is refused", {
  y <- list(c(1, 2))
  expect_error(native_group_means(y, cluster = 0:1), class = "rectify_error")
  expect_error(native_group_means(y, weights = 1), class = "rectify_error")
  expect_error(native_group_means(y, y), class = "rectify_error")
  expect_error(native_group_means(list()), class = "rectify_error")
})
