test_that("the labels alone give the t test's power", {
  set.seed(1)
  d <- planning_rows(4000)
  for (alternative in c("two.sided", "greater")) {
    pilot <- ipd(y - f ~ 1, d, "classical", "mean", alternative = alternative)
    sides <- if (alternative == "greater") "one.sided" else alternative
    expected <- power.t.test(
      delta = 0.2,
      sd = sd(d$y),
      power = 0.9,
      type = "one.sample",
      alternative = sides
    )
    expect_equal(ipd_power(pilot, effect = 0.2, power = 0.9)$n, expected$n, tolerance = 0.015)
  }
})

test_that("a mean's standard error has its closed form under a tuned and a fixed weight", {
  set.seed(2)
  d <- transform(planning_rows(4000, 2000), f = 2 * f)
  known <- d[1:2000, ]
  planned <- function(method) {
    ipd_power(ipd(y - f ~ 1, d, method, "mean"), 300, c(100, 5000, Inf))$se
  }
  unlabeled <- c(100, 5000, Inf)
  explained <- cor(known$y, known$f)^2 / (1 + 300 / unlabeled)
  expect_equal(
    planned("ppi_plusplus"),
    sqrt(var(known$y) * (1 - explained) / 300),
    tolerance = 0.02
  )
  expect_equal(
    planned("ppi"),
    sqrt(var(known$y - known$f) / 300 + var(known$f) / unlabeled),
    tolerance = 0.01
  )
})

test_that("a plan at other sizes foretells the fit there, for every method and model", {
  set.seed(3)
  draw <- function(count, labeled) {
    d <- transform(planning_rows(count, labeled), w = 0.5 + doubt, x_hat = x + rnorm(count, 0, 0.4))
    transform(d, class = cut(y, c(-Inf, -1, 1, Inf)), class_hat = cut(f, c(-Inf, -1, 1, Inf)))
  }
  first <- draw(6000, 3000)
  second <- draw(20000, 2000)
  fitters <- lapply(c("adaptive", "ppi", "ppi_a", "dsl", "chen", "pdc", "pspa"), function(method) {
    function(d) ipd(y - f ~ x, d, method)
  })
  fitters <- c(
    fitters,
    function(d) ipd(y - f ~ x, d, weights = w),
    function(d) ipd(class - class_hat ~ x, d),
    function(d) ipd(y - f ~ x, d, predicted = c(x = "x_hat"))
  )
  for (fitter in fitters) {
    expect_equal(
      ipd_power(fitter(first), 2000, 18000, 2)$se / fitter(second)$se[[2]],
      1,
      tolerance = 0.1
    )
  }
  median <- function(d) ipd(y - f ~ 1, d, model = "quantile")
  expect_equal(
    ipd_power(median(first), 2000, 18000)$se / median(second)$se[[1]],
    1,
    tolerance = 0.3
  )
})

test_that("a pilot with unequal labelling probabilities plans for random labelling", {
  set.seed(4)
  d <- planning_rows(20000, spread = function(d) 2 * d$doubt)
  d$p <- pmin(0.05 + 1.2 * d$doubt^3, 1)
  d$y[runif(20000) > d$p] <- NA
  plan <- ipd_power(ipd(y - f ~ 1, d, model = "mean", label_prob = p), 500, Inf)
  expect_equal(plan$se / sqrt(4 / 3 / 500), 1, tolerance = 0.03)
})

test_that("predictions that were right on every pilot row are not taken for perfect", {
  set.seed(9)
  d <- transform(planning_rows(5000, 100), y = y > 0, f = ifelse(is.na(y), f > 0, y > 0))
  pilot <- ipd(y - f ~ 1, d, model = "mean")
  expect_equal(ipd_power(pilot, 100)$se / pilot$se[[1]], 1, tolerance = 0.05)
  expect_gt(ipd_power(pilot, 100, Inf)$se, 0.005)
})

test_that("partitions give the plan that rows in memory do", {
  set.seed(5)
  d <- planning_rows(600, 100)
  parts <- partitions(list(d[101:300, ], d[301:600, ]), identity)
  on_parts <- ipd(y - f ~ x, d[1:100, ], unlabeled_data = parts)
  expect_equal(ipd_power(on_parts, 300)$se, ipd_power(ipd(y - f ~ x, d), 300)$se)
})

test_that("each unknown is solved for, as the least that is enough", {
  set.seed(6)
  pilot <- ipd(y - f ~ x, planning_rows(1000, 200))
  plan <- ipd_power(pilot, effect = 0.1, power = c(0.8, 0.9), N = c(2000, Inf))
  expect_equal(nrow(tidy(plan)), 4)
  expect_error(tidy(plan, conf.level = 0.5), class = "rectify_error_argument")
  n <- plan$n[1]
  expect_equal(ipd_power(pilot, n - 1:0, 2000, effect = 0.1)$power >= 0.8, c(FALSE, TRUE))
  expect_equal(ipd_power(pilot, n, 2000, power = plan$power[1])$effect, 0.1, tolerance = 1e-6)
  expect_equal(ipd_power(pilot, n, effect = 0.1, power = plan$power[1] - 1e-9)$N, 2000)
  expect_equal(ipd_power(pilot, N = 2000, width = plan$width[1])$n, n)
  expect_equal(
    ipd_power(pilot, plan$labels_alone[1] - 1:0, 0)$width <= plan$width[1],
    c(FALSE, TRUE)
  )
  expect_equal(ipd_power(pilot, 300, effect = 0)$power, 0.05)
  expect_output(print(plan), "Labels needed")
  expect_output(print(ipd_power(pilot, 300)), "the pilot's estimate")
  skip_if_not_installed("ggplot2")
  expect_setequal(ggplot2::layer_data(plot(plan), 2)$y, plan$power)
})

test_that("a budget is split as the square-root rule says, and never overspent", {
  set.seed(7)
  d <- planning_rows(6000, 3000)
  pilot <- ipd(y - f ~ 1, d, model = "mean")
  plan <- ipd_budget(pilot, 10000, label_cost = 1, prediction_cost = 0.05)
  explained <- cor(d$y, d$f, use = "complete.obs")^2
  expect_equal(
    (plan$n + plan$N) / plan$n,
    sqrt(explained / (1 - explained) / 0.05),
    tolerance = 0.03
  )
  expect_equal(plan$cost, plan$n + 0.05 * (plan$n + plan$N))
  expect_true(plan$cost <= 10000 + 1e-6 && plan$cost > 9999.9)
  expect_equal(plan$width, ipd_power(pilot, plan$n, plan$N)$width)
  expect_equal(tidy(plan)$n, c(plan$n, 10000))
  expect_equal(ipd_budget(pilot, 1000, 1, 0)[c("n", "N")], list(n = 1000, N = Inf))
  expect_equal(
    ipd_budget(pilot, 1000, 1, 0.01, available = 2000)[c("n", "N")],
    list(n = 980, N = 1020)
  )
  expect_output(print(ipd_budget(pilot, 1000, 1, 0.9)), "do not earn their cost")
  expect_output(print(ipd_budget(pilot, 1000, 1, 0.01, available = 500)), "label every row")
  skip_if_not_installed("ggplot2")
  expect_equal(ggplot2::layer_data(plot(plan), 2)$x, plan$n)
})

test_that("pilots and aims that a plan can't honour are refused by name", {
  set.seed(8)
  d <- planning_rows(400, 100)
  pilot <- ipd(y - f ~ x, d)
  expect_error(ipd_power(pilot, n = 100, width = 0.01), "no number of unlabeled rows")
  expect_snapshot(error = TRUE, {
    ipd_power(lm(y ~ x, d), 100)
    ipd_power(ipd(y - f ~ x, d, "naive"), 100)
    ipd_power(pilot, 401, finite = TRUE)
    ipd_power(pilot, 200, width = 0.1, finite = TRUE)
    ipd_power(pilot)
    ipd_power(pilot, 100, 1000, effect = 1, power = 0.8)
    ipd_power(pilot, power = 80)
    ipd_power(pilot, effect = 0, power = 0.8)
    ipd_budget(pilot, 3, 1, 0.1)
    ipd_budget(pilot, 100, 1)
    ipd_budget(pilot, 100, 1, -1)
    ipd_budget(ipd(y - f ~ x, d, "classical"), 100, 1, 0.1)
  })
})

test_that("a pilot keeps the constants that its formula used", {
  set.seed(21)
  unit <- 1
  fit <- ipd(y - f ~ I(x * unit), planning_rows(300, 60))
  before <- ipd_power(fit, n = 500)$width
  unit <- 10
  expect_identical(ipd_power(fit, n = 500)$width, before)
})

test_that("a plan for a corpus has its closed form, and asks for no more labels than it has", {
  set.seed(22)
  d <- planning_rows(3000, 1000)
  pilot <- ipd(y - f ~ 1, d, model = "mean", finite = TRUE)
  n <- c(500, 2000, 3000)
  plan <- ipd_power(pilot, n)
  expect_equal(plan$N, 3000 - n)
  expect_equal(plan$se, sd(d$y - d$f, TRUE) * sqrt(1 / n - 1 / 3000), tolerance = 0.02)
  expect_equal(plan$labels_alone[3], 3000)
  narrow <- ipd_power(pilot, width = 0.01)
  expect_lt(narrow$n, narrow$labels_alone)
  expect_lt(narrow$labels_alone, 3000)
  sampled <- update(pilot, finite = FALSE)
  expect_equal(tidy(ipd_power(sampled, width = 0.01, finite = TRUE)), tidy(narrow))
  expect_output(print(ipd_power(sampled, width = 0.01)), "finite = TRUE")

  expect_equal(ipd_budget(pilot, 1000, 1, 0.01)[c("n", "N")], list(n = 970, N = 2030))
  expect_equal(ipd_budget(pilot, 1000, 1, 0.01)$width, ipd_power(pilot, 970)$width)
  alone <- ipd_budget(pilot, 1000, 1, 0.5)
  expect_equal(alone$se, sd(d$y, TRUE) * sqrt(1 / 1000 - 1 / 3000), tolerance = 0.02)
  expect_equal(ipd_budget(pilot, 5000, 1, 0.01)$width, 0)
})

test_that("a plan for several terms is enough for the one that does worst", {
  set.seed(23)
  pilot <- ipd(y - f ~ x + doubt, planning_rows(1000, 200))
  plan <- ipd_power(pilot, width = c(0.3, 0.4), N = 5000)
  alone <- function(term) ipd_power(pilot, width = c(0.3, 0.4), N = 5000, term = term)$n
  expect_equal(tidy(plan)$term, rep(c("x", "doubt"), 2))
  expect_equal(plan$n, rep(pmax(alone("x"), alone("doubt")), each = 2))
  expect_equal(ipd_power(pilot, 300, power = 0.8)$power, c(0.8, 0.8), tolerance = 1e-6)
  expect_equal(nrow(tidy(ipd_budget(pilot, 1000, 1, 0.01))), 4)
  expect_output(print(ipd_budget(pilot, 1000, 1, 0.01)), "geometric")
  skip_if_not_installed("ggplot2")
  expect_setequal(ggplot2::layer_data(plot(plan), 2)$y, plan$width[c(2, 4)])
})

test_that("a plan with clusters foretells the fit, whether rows or clusters are labeled", {
  set.seed(24)
  draw <- function(sites, share, is_whole) {
    site <- rep(seq_len(sites), each = 10)
    f <- rnorm(sites)[site] + rnorm(10 * sites)
    y <- f + rnorm(sites)[site]
    labeled <- (if (is_whole) runif(sites)[site] else runif(10 * sites)) < share
    data.frame(site, f, y = replace(y, !labeled, NA))
  }
  for (is_whole in c(FALSE, TRUE)) {
    for (finite in c(FALSE, TRUE)) {
      fitter <- function(d) ipd(y - f ~ 1, d, model = "mean", cluster = site, finite = finite)
      study <- fitter(draw(2000, 0.6, is_whole))
      plan <- ipd_power(fitter(draw(1500, 0.3, is_whole)), study$n, study$N)
      expect_equal(plan$se / study$se[[1]], 1, tolerance = 0.15)
    }
  }
})
