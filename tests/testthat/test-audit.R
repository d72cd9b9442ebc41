test_that("each row of the table describes the group that it names", {
  set.seed(1)
  d <- transform(scored_rows(3000), w = runif(3000, 1, 2), old = z > 0.5)
  table <- audit_calibration(y - f ~ x + z, d, groups = ~ region + old, weights = w)
  expect_equal(as.vector(table(table$source)[c("overall", "named", "intersection")]), c(1, 5, 6))
  expect_false(is.unsorted(table$p.value))
  for (k in which(table$source != "overall")) {
    rule <- gsub(" = (\\w+)", " == '\\1'", table$group[k])
    members <- d[eval(str2lang(rule), d), ]
    expect_equal(table$n[k], nrow(members))
    expect_equal(table$share[k], sum(members$w) / sum(d$w))
    expect_equal(table$bias[k], with(members, weighted.mean(f - y, w)))
  }
  expect_true(all(table$calibration_error >= abs(table$bias) - 1e-12))
})

test_that("the statistic is the score test's, and near the exact tail for rare events", {
  even <- data.frame(y = rep(0:1, c(60, 40)), f = 0.5)
  table <- audit_calibration(y - f ~ 1, even)
  expect_equal(table$statistic, 2, tolerance = 1e-3)
  expect_equal(table$p.value, prop.test(40, 100, correct = FALSE)$p.value, tolerance = 1e-3)
  rare <- audit_calibration(y - f ~ 1, data.frame(y = rep(0:1, c(994, 6)), f = 0.001))
  tails <- pbinom(6:5, 1000, 0.001, lower.tail = FALSE)
  expect_true(rare$p.value / 2 > tails[1] && rare$p.value / 2 < tails[2])
})

test_that("calibration error sees biases that cancel", {
  d <- data.frame(f = rep(c(0.1, 0.9), each = 100), y = rep(c(1, 0, 1, 0), c(30, 70, 70, 30)))
  table <- audit_calibration(y - f ~ 1, d)
  overall <- table[table$source == "overall", ]
  expect_equal(c(overall$bias, overall$calibration_error), c(0, 0.2))
  expect_match(table$group[1], "^f = ")
  expect_lt(table$p.value[1], 1e-4)
})

test_that("the search finds a small group, and reports it once", {
  set.seed(2)
  d <- scored_rows(10000, gap = 0)
  hidden <- d$z > 0.95 & d$region == "west"
  d$y <- rbinom(10000, 1, plogis(d$x + 2.5 * hidden))
  table <- audit_calibration(y - f ~ x + z + region, d)
  expect_match(table$group[1], "z > 0.9")
  expect_match(table$group[1], "region = west")
  expect_equal(sum(table$p.value < 0.05 & table$source == "search"), 1)
})

test_that("calibrated scores seldom raise an alarm", {
  set.seed(3)
  alarms <- replicate(60, {
    d <- transform(scored_rows(600, gap = 0), rate = exp(x - 1.5))
    d$count <- rpois(600, d$rate)
    vapply(
      list(y - f ~ x + z, count - rate ~ x + z),
      function(formula) {
        min(audit_calibration(formula, d, groups = ~region, top = 1)$p.value) < 0.05
      },
      NA
    )
  })
  expect_lte(max(rowMeans(alarms)), 0.1)
})

test_that("classes, missing values and awkward features are audited", {
  set.seed(4)
  d <- transform(
    scored_rows(900),
    empty = NA_real_,
    blank = NA,
    same = 1,
    band = cut(z, 4, ordered_result = TRUE)
  )
  d$z[d$region == "west" & d$x > 0] <- NA
  d$p <- matrix(1 / 3, 900, 3)
  table <- audit_calibration(
    region - p ~ z + empty + blank + same + band,
    d,
    groups = ~blank,
    top = 1
  )
  expect_identical(table$group[1], "z is missing")
  expect_identical(table$class[1], "west")
  expect_identical(audit_calibration(x - I(x) ~ z, d, top = 0)$p.value, 1)
})

test_that("an audit prints, plots and explains a missing score", {
  set.seed(5)
  d <- scored_rows(1500)
  table <- audit_calibration(y - f ~ x + z, d, groups = ~region, top = 2)
  expect_snapshot(table)
  expect_identical(class(tidy(table)), "data.frame")
  expect_output(print(table[c("group", "n")]), "region = north")
  expect_snapshot(audit_calibration(y ~ x, d), error = TRUE)
  skip_if_not_installed("ggplot2")
  expect_equal(nrow(ggplot2::layer_data(plot(table), 2)), nrow(table))
})
