draw_census <- function() {
  census <- draw_people(3000, 0.5)
  census$children <- rbinom(3000, 3, 0.6)
  census
}

draw_survey <- function() {
  transform(draw_people(800), children = rbinom(800, 3, 0.4))
}

test_that("a table of counts gives what its rows would", {
  set.seed(1)
  source <- draw_survey()
  census <- draw_census()
  counts <- xtabs(~ sex + region + children, census)
  for (method in c("mcboost", "ipsw", "doubly_robust")) {
    # The propensity model depends on how many rows the target has, unless it is saturated.
    formula <- if (method == "mcboost") y ~ sex + region + children else y ~ region
    run <- function(target) transport(formula, source, target, method, by = ~region)
    tolerance <- if (method == "mcboost") 1e-8 else 1e-3
    expect_equal(tidy(run(counts))[1:5], tidy(run(census))[1:5], tolerance = tolerance)
    expect_equal(vcov(run(counts)), vcov(run(census)), tolerance = tolerance)
    expect_equal(glance(run(counts))$target_ess, 3000)
    expect_equal(coef(run(ftable(counts))), coef(run(counts)))
  }
})

test_that("a finite target adds no variance, in any form", {
  set.seed(2)
  source <- draw_survey()
  census <- draw_census()
  shares <- prop.table(xtabs(~region, census))
  cells <- as.data.frame(shares)
  means <- tapply(source$y, source$region, mean)
  se <- sqrt(sum(shares^2 * tapply(source$y, source$region, var) / table(source$region)))
  for (method in c("mcboost", "ipsw", "doubly_robust")) {
    run <- function(target, ...) transport(y ~ region, source, target, method, finite = TRUE, ...)
    for (result in list(run(shares), run(census), run(cells, target_weights = Freq))) {
      expect_equal(result$estimate, sum(shares * means), tolerance = 1e-3)
      expect_equal(result$std.error, se, tolerance = 0.02)
      expect_equal(summary(result)$precision$source_share, 1)
      expect_equal(c(vcov(result)), result$std.error^2)
    }
  }
  fit <- mcboost(y ~ x, source)
  parts <- partitions(0:1, function(k) census[census$psu %% 2 == k, ])
  whole <- transport(fit, census, finite = TRUE)
  expect_equal(tidy(transport(fit, parts, finite = TRUE)), tidy(whole))
  expect_lt(whole$std.error, transport(fit, census)$std.error)
})

test_that("a table that cannot be read as counts is refused", {
  set.seed(3)
  source <- draw_survey()
  counts <- xtabs(~region, source)
  run <- function(...) transport(y ~ region, source, ...)
  expect_error(run(prop.table(counts)), "finite = TRUE", class = "rectify_error")
  expect_error(run(table(source$region)), "names", class = "rectify_error")
  expect_error(run(-counts), "negative", class = "rectify_error")
  expect_error(run(counts, target_weights = ~w), "own weights", class = "rectify_error")
  expect_error(run(counts, "ipsw", propensity = "tree"), "needs rows", class = "rectify_error")
  expect_error(run(counts, finite = NA), "finite", class = "rectify_error")
})

test_that("quantiles are the weighted sample's, with Woodruff's intervals", {
  set.seed(4)
  source <- draw_people(1500)
  target <- draw_people(1000, 0.4)
  result <- transport(y ~ x, source, target, q = c(0.25, 0.9))
  sorted <- sort(source$y)
  below <- cumsum(weights(result)[order(source$y)])
  quantile_at <- function(p) sorted[findInterval(p, below) + 1]
  expect_identical(result$quantile, c("25%", "90%"))
  expect_equal(result$estimate, quantile_at(c(0.25, 0.9)))
  for (k in 1:2) {
    source$under <- 0.5 + (source$y <= result$estimate[k])
    share <- transport(under ~ x, source, target, "ipsw")
    margin <- share$conf.high - share$estimate
    ends <- quantile_at(c(0.25, 0.9)[k] + c(-margin, margin))
    expect_equal(c(result$conf.low[k], result$conf.high[k]), ends, tolerance = 0.01)
  }
  expect_equal(sqrt(diag(vcov(result))), result$std.error, ignore_attr = TRUE)
  expect_equal(unname(confint(result)[, 1]), result$conf.low)
  expect_error(confint(result, level = 0.5), "alpha", class = "rectify_error")
})

test_that("each subgroup has its own quantiles, and too few rows leave an end open", {
  set.seed(5)
  source <- draw_people(200)
  source$count <- rpois(200, 2)
  result <- transport(
    as.numeric(count) ~ sex,
    source,
    draw_people(300),
    by = ~sex,
    q = c(0.5, 0.995)
  )
  medians <- tapply(source$count, source$sex, quantile, 0.5, type = 1)
  expect_equal(result$estimate[c(3, 5)], medians, ignore_attr = TRUE)
  expect_identical(result$conf.high[c(4, 6)], c(Inf, Inf))
  expect_true(all(result$conf.low %in% source$count))
})

test_that("only ipsw gives quantiles, and only of numbers", {
  set.seed(6)
  d <- draw_people(200)
  expect_error(transport(y ~ x, d, d, "mcboost", q = 0.5), "ipsw", class = "rectify_error")
  expect_error(transport(mcboost(y ~ x, d), d, q = 0.5), "ipsw", class = "rectify_error")
  expect_error(transport(sex ~ x, d, d, q = 0.5), "numeric outcome", class = "rectify_error")
  expect_error(transport(y ~ x, d, d, q = 1), "between 0 and 1", class = "rectify_error")
})

test_that("a census's cells, taken for a sample, are pointed to `finite`", {
  set.seed(1)
  survey <- data.frame(region = sample(letters[1:4], 400, TRUE))
  survey$y <- rnorm(400, match(survey$region, letters))
  cells <- data.frame(region = letters[1:4], count = 1:4 * 1e4)
  shown <- function(...) capture.output(transport(y ~ region, survey, cells, ...))
  expect_match(shown(target_weights = count), "finite = TRUE", all = FALSE)
  expect_no_match(shown(target_weights = count, finite = TRUE), "finite = TRUE")
  expect_error(shown(weights = count), "target_weights", class = "rectify_error_argument")
})

test_that("targets split by a column that the formula lacks get a warning, and can be ranked", {
  set.seed(1)
  d <- data.frame(x = rnorm(900), region = c("north", "south", "west"))
  d$y <- d$x + match(d$region, c("west", "north", "south")) + rnorm(900)
  targets <- split(d, d$region)
  expect_warning(transport(y ~ x, d, targets), "by = ~region", class = "rectify_warning_split")
  result <- expect_silent(transport(y ~ x + region, d, targets))
  expect_identical(ranks(result)$level, c("south", "north", "west"))
})
