# Groups "a", "b" and "c" hold a tenth, three tenths and the rest of the rows.
grouped_rows <- function(count, labeled) {
  d <- planning_rows(count, labeled)
  transform(d, g = sample(letters[1:3], count, TRUE, c(1, 3, 6)), event = y > 0, guess = f > 0)
}

test_that("a group's planned standard error has its closed form, however the pilot was labeled", {
  set.seed(1)
  d <- grouped_rows(8000, 3000)
  shares <- c(proportions(table(d$g)), use.names = FALSE)
  expected <- sqrt((2.25 / 8000 + 0.25 * (1 / 1000 - 1 / 8000)) / shares)
  plan <- ipd_power(ipd(y - f ~ 1, d, by = ~g), 1000, 7000)
  expect_equal(plan$term, paste("g =", letters[1:3]))
  expect_equal(plan$se / expected, rep(1, 3), tolerance = 0.05)
  d$y[d$g == "c" & runif(8000) < 0.8] <- NA
  corpus <- ipd_power(ipd(y - f ~ 1, d, by = ~g, finite = TRUE), c(1000, 8000))
  expect_equal(
    corpus$se[1:3] / sqrt(0.25 * (1 / 1000 - 1 / 8000) / shares),
    rep(1, 3),
    tolerance = 0.05
  )
  expect_equal(corpus$width[4:6], rep(0, 3))
})

test_that("a plan for shares by group foretells the fit, also for a group with no label", {
  set.seed(2)
  d <- grouped_rows(12000, 1000)
  d$event[d$g == "a"] <- NA
  pilot <- quietly(ipd(event - guess ~ 1, d, by = ~g))
  plan <- ipd_power(pilot, width = 0.08)
  study <- ipd(event - guess ~ 1, grouped_rows(plan$n[1] + plan$N[1], plan$n[1]), by = ~g)
  expect_equal(unname(study$ci[-1, 2] - study$ci[-1, 1]) / plan$width, rep(1, 3), tolerance = 0.1)
  expect_lt(ipd_power(pilot, width = 0.08, term = "g = c")$n, plan$n[1] / 3)
  expect_equal(nrow(tidy(ipd_budget(pilot, 1000, 1, 0.01))), 6)
})

test_that("rows are chosen so that small groups catch up", {
  set.seed(3)
  d <- grouped_rows(4000, 200)
  fit <- ipd(y - f ~ 1, d, by = ~g)
  p <- ipd_choose(fit, n = 700)
  labels <- tapply(p$label_prob, d$g, sum)
  expect_lt(max(labels) / min(labels), 1.8)
  expect_output(print(p), "g = a")
  only_b <- tapply(ipd_choose(fit, d[4000:1, ], 400, term = "g = b"), d$g[4000:1], mean)
  expect_equal(only_b[["a"]], 0.1 / 5, tolerance = 1e-3)

  d$y <- replace(d$f + rnorm(4000), runif(4000) > ifelse(d$g == "a", 0.5, 0.05), NA)
  p <- ipd_choose(ipd(y - f ~ 1, d, by = ~g, shrink = TRUE), n = 100)
  earlier <- ave(as.double(!is.na(d$y)), d$g)
  expect_equal(p$label_prob[is.na(d$y)], (earlier + (1 - earlier) * p)[is.na(d$y)])
})

test_that("groups whose widths can't be foretold are refused by name", {
  set.seed(4)
  d <- grouped_rows(400, 100)
  refused <- function(pattern, ...) {
    expect_error(ipd_power(ipd(y - f ~ 1, d, by = ~g, ...), 200), pattern, class = "rectify_error")
  }
  refused("shrink = FALSE", shrink = TRUE)
  refused("default method", method = "ppi")
  refused("quantiles by group", model = "quantile")
})
