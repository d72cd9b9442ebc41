# Six sites of unequal size, each with its own mean and its own bias. The last has no label.
grouped_data <- function(labels = c(40, 30, 20, 20, 10, 0), seed = 1) {
  withr::local_seed(seed)
  sizes <- c(300, 100, 200, 150, 250, 40)
  site <- rep(seq_along(sizes), sizes)
  d <- data.frame(site = letters[site], sex = sample(c("f", "m"), length(site), TRUE))
  d$truth <- site / 3 + rnorm(length(site))
  d$f <- d$truth + c(0.5, -0.3, 0, 0.2, -0.4, 0.1)[site] + rnorm(length(site), sd = 0.5)
  d$y <- ifelse(sequence(sizes) <= labels[site], d$truth, NA)
  band <- function(x) cut(x, c(-Inf, 0.5, 1.5, Inf), c("low", "middle", "high"))
  transform(
    d,
    class = band(y),
    guess = band(f),
    w = exp(rnorm(nrow(d), sd = 0.4)),
    unit = sequence(sizes) %% 25
  )
}

test_that("the table has transport()'s layout, and a group with no label is missing", {
  fit <- ipd(class - guess ~ 1, grouped_data(), by = ~ site + sex)
  table <- tidy(fit)
  expect_named(
    table,
    c("variable", "level", "class", "estimate", "std.error", "conf.low", "conf.high")
  )
  expect_identical(table$level, rep(c("overall", letters[1:6], "f", "m"), each = 3))
  is_missing <- table$variable == "site" & table$level == "f"
  expect_identical(unname(rowSums(is.na(table[4:7]))), 4 * is_missing)
  known <- table[!is_missing, ]
  expect_equal(colSums(matrix(known$estimate, 3)), rep(1, 8))
  expect_true(all(known$conf.low >= 0, known$conf.low <= known$estimate, known$conf.high <= 1))
  expect_equal(unname(diag(vcov(fit))), table$std.error^2)
  expect_gte(min(eigen(vcov(fit)[!is_missing, !is_missing])$values), -1e-12)
})

test_that("the published methods give in each group what they give on its rows alone", {
  d <- grouped_data()
  for (method in c("classical", "ppi", "ppi_plusplus")) {
    fit <- ipd(y - f ~ 1, d, method, by = site, small_sample = FALSE)
    for (site in c("a", "c")) {
      alone <- ipd(y - f ~ 1, d[d$site == site, ], method, "mean", small_sample = FALSE)
      term <- paste("site =", site)
      expect_lt(abs(coef(fit)[[term]] - coef(alone)) / alone$se, 0.03)
      expect_equal(fit$se[[term]], alone$se[[1]], tolerance = 0.03)
    }
  }
})

test_that("the labels alone give Wilson's interval for a share", {
  d <- transform(grouped_data(), y = y > 1, f = f > 1)
  fit <- ipd(y - f ~ 1, d, "classical", by = ~site)
  labels <- na.omit(d$y[d$site == "b"])
  wilson <- prop.test(sum(labels), length(labels), correct = FALSE)$conf.int
  expect_equal(c(confint(fit, "site = b")), c(wilson))
})

test_that("with known chances, the joint covariance is the survey package's", {
  skip_if_not_installed("survey")
  d <- transform(grouped_data(c(60, 60, 60, 60, 60, 60)), half = unit %% 2, chance = 0.3)
  for (ids in c(~1, ~unit)) {
    design <- survey::svydesign(ids, strata = ~half, weights = ~w, data = d)
    fit <- ipd(
      y - f ~ 1,
      design,
      "classical",
      by = ~site,
      label_prob = ~chance,
      small_sample = FALSE
    )
    expected <- survey::svyby(~y, ~site, subset(design, !is.na(y)), survey::svymean, covmat = TRUE)
    expect_equal(unname(coef(fit)[-1]), unname(coef(expected)))
    expect_equal(vcov(fit)[-1, -1], vcov(expected), ignore_attr = TRUE)
  }
  replicated <- ipd(y - f ~ 1, survey::as.svrepdesign(design), by = ~site)
  direct <- ipd(y - f ~ 1, design, by = ~site)
  expect_equal(coef(replicated), coef(direct), tolerance = 0.03)
  expect_equal(replicated$se, direct$se, tolerance = 0.2)
})

test_that("the overall estimate weighs each group by its rows, whatever its share of labels", {
  d <- grouped_data(c(10, 80, 10, 10, 10, 70))
  fit <- ipd(y - f ~ 1, d, "classical", by = ~site)
  expect_equal(
    coef(fit)[[1]],
    weighted.mean(tapply(d$y, d$site, mean, na.rm = TRUE), table(d$site))
  )
})

test_that("labels that were chosen by the prediction are weighted to match", {
  withr::local_seed(2)
  d <- data.frame(g = rep(1:2, each = 2e4), truth = rbinom(4e4, 1, 0.2))
  # The first group's errors are misses, and the second's are false alarms.
  d$f <- rbinom(4e4, 1, ifelse(d$truth == 1, c(0.4, 1)[d$g], c(0, 0.3)[d$g]))
  d$y <- ifelse(runif(4e4) < 0.02 + 0.2 * d$f, d$truth, NA)
  fit <- ipd(y - f ~ 1, d, by = ~g, lambda = 0.3)
  expect_lt(max(abs(coef(fit) - 0.2) / fit$se), 3)
})

test_that("the unlabeled rows may come in any form", {
  d <- grouped_data()
  labeled <- d[!is.na(d$y), ]
  rest <- d[is.na(d$y), ]
  chunks <- partitions(1:3, function(k) rest[seq_len(nrow(rest)) %/% 330 == k - 1, ])
  for (options in list(list(shrink = TRUE, cluster = ~unit), list(model = "quantile"))) {
    fit <- function(...) {
      do.call(ipd, c(y - f ~ 1, list(...), by = ~ site + sex, weights = ~w, options))
    }
    whole <- fit(d)
    for (other in list(rest, chunks)) {
      split <- fit(labeled, unlabeled_data = other)
      expect_equal(tidy(split), tidy(whole))
      expect_equal(vcov(split), vcov(whole))
    }
  }
})

test_that("estimates move with the outcome's origin and scale", {
  d <- grouped_data()
  for (shrink in c(FALSE, TRUE)) {
    fit <- ipd(y - f ~ 1, d, by = ~site, shrink = shrink)
    moved <- update(fit, data = transform(d, y = 1e6 + 20 * y, f = 1e6 + 20 * f))
    expect_equal((confint(moved) - 1e6) / 20, confint(fit), tolerance = 1e-5)
  }
})

test_that("shrinking cuts the error of many small groups, and predicts those with no label", {
  withr::local_seed(3)
  # One error in the effects' variance moves all of a fit's intervals, so several fits are needed.
  runs <- replicate(6, simplify = FALSE, {
    truth <- rnorm(240)
    bias <- c(5, rnorm(239, sd = 0.25))
    d <- data.frame(g = rep(1:240, each = 20), seen = rep(truth, each = 20) + rnorm(4800, sd = 0.5))
    d$f <- 0.6 * d$seen + bias[d$g]
    d$y <- ifelse(rep(1:20, 240) <= 6 & d$g <= 200, d$seen + rnorm(4800), NA)
    lapply(c(direct = FALSE, shrunk = TRUE), function(shrink) {
      cbind(tidy(quietly(ipd(y - f ~ 1, d, by = ~g, shrink = shrink)))[-1, ], truth)
    })
  })
  direct <- do.call(rbind, lapply(runs, `[[`, "direct"))
  shrunk <- do.call(rbind, lapply(runs, `[[`, "shrunk"))
  has_label <- !is.na(direct$estimate)
  error <- function(table) with(table[has_label, ], mean((estimate - truth)^2))
  covers <- function(table) with(table, conf.low <= truth & truth <= conf.high)
  expect_lt(error(shrunk), 0.75 * error(direct))
  expect_gt(mean(covers(direct)[has_label]), 0.93)
  expect_gt(mean(covers(shrunk)), 0.92)
  expect_lt(max(abs(shrunk$estimate - direct$estimate)[shrunk$level == "1"]), 1)
})

test_that("many groups print briefly, and their covariance is made when asked for", {
  d <- transform(grouped_data(), g = seq_along(site) %% 210)
  fit <- ipd(y - f ~ 1, d, by = ~g, shrink = TRUE)
  expect_output(print(fit), "on average over the groups")
  expect_lt(length(capture.output(fit)), 25)

  expect_null(fit$vcov)
  expect_equal(unname(diag(vcov(fit))), unname(fit$se^2))
  expect_gte(min(eigen(vcov(fit), only.values = TRUE)$values), 0)
})

test_that("a shrunk share that no label shows is no surer than the overall one", {
  d <- transform(grouped_data(), none = 0 * y, flag = f > 4, chance = plogis(f))
  for (formula in c(none - flag ~ 1, none - chance ~ 1)) {
    ends <- confint(ipd(formula, d, by = ~site, shrink = TRUE))
    expect_equal(ends[1, ], confint(ipd(formula, d, by = ~site))[1, ])
    expect_true(all(ends[, 1] == 0, ends[, 2] >= 0.9 * ends[1, 2]))
  }
})

test_that("the uncorrected prediction is the user's, not the learner's", {
  d <- grouped_data()
  fit <- ipd(y - f ~ 1, d, by = ~site, learner = "glm")
  expect_equal(fit$by_group$prediction[-1], as.vector(tapply(d$f, d$site, mean)))
})

test_that("groups are ranked and compared, past one with no label", {
  d <- transform(grouped_data(), site = chartr("abcdef", "bcdefa", site))
  fit <- ipd(y - f ~ 1, d, by = ~site)
  expect_identical(ranks(fit)$level, letters[order(-coef(fit)[-1])])
  expect_identical(c(confint(update(fit, alternative = "less"), "site = a")), c(NA_real_, NA))
  local_marginaleffects()
  withr::local_options(marginaleffects_safe = FALSE)
  test <- marginaleffects::hypotheses(fit, "b3 - b5 = 0")
  expect_equal(c(test$estimate), coef(fit)[[3]] - coef(fit)[[5]])
  variance <- sum(vcov(fit)[c(3, 5), c(3, 5)] * c(1, -1, -1, 1))
  expect_equal(c(test$std.error), sqrt(variance), tolerance = 1e-4)
  named <- marginaleffects::hypotheses(fit, "`site: b` - `site: d` = 0")
  expect_equal(c(named$estimate, named$std.error), c(test$estimate, test$std.error))
})

test_that("a finite population leaves only the labelling's variance", {
  d <- grouped_data(c(300, 50, 20, 20, 10, 5))
  sample <- ipd(y - f ~ 1, d, by = ~site)
  for (shrink in c(FALSE, TRUE)) {
    fit <- ipd(y - f ~ 1, d, by = ~site, finite = TRUE, shrink = shrink)
    expect_equal(c(confint(fit, "site = a")), rep(mean(d$y[d$site == "a"]), 2))
  }
  fit <- update(sample, finite = TRUE)
  expect_equal(unname(fit$se^2), sample$by_group$labelling_variance)
  share <- ipd(I(y > 0) - I(f > 0) ~ 1, d, by = ~site, finite = TRUE)
  expect_equal(c(confint(share, "site = a")), rep(mean(d$y[d$site == "a"] > 0), 2))
})

test_that("a group's quantile has an interval of labeled values, unbounded when they are few", {
  d <- grouped_data(c(40, 30, 20, 20, 3, 0))
  alone <- ipd(y - f ~ 1, d, "classical", "quantile", by = ~site)
  sorted <- sort(d$y[d$site == "c"])
  expect_equal(coef(alone)[["site = c"]], sorted[10])
  expect_equal(c(confint(alone, "site = c")), sorted[qbinom(c(0.025, 0.975), 20, 0.5) + 0:1])
  fit <- update(alone, method = "adaptive")
  expect_identical(c(confint(fit, "site = e")), c(-Inf, Inf))
  expect_equal(confint(fit, level = 0.8), confint(update(fit, alpha = 0.2)))
  expect_equal(fit$by_group$prediction[2], quantile(d$f[d$site == "a"], 0.5, type = 1)[[1]])
})

test_that("what can't honour `by` or `shrink` says so", {
  d <- grouped_data()
  refuses <- function(code, text) expect_error(code, text, class = "rectify_error")
  refuses(ipd(y - f ~ 1, d, "pspa", by = ~site), "`by`")
  refuses(ipd(y - f ~ 1, d, model = "ols", by = ~site), "`by`")
  refuses(ipd(y - f ~ sex, d, by = ~site), "no covariates")
  refuses(ipd(y - f ~ 1, d, by = ~site, coord = 1), "`coord`")
  refuses(ipd(y - f ~ 1, d, shrink = TRUE), "`by`")
  refuses(ipd(y - f ~ 1, d, "ppi", by = ~site, shrink = TRUE), "`shrink`")
  refuses(ipd(y - f ~ 1, d, model = "quantile", by = ~site, shrink = TRUE), "`shrink`")
  one_labeled <- d[d$site %in% c("a", "f"), ]
  refuses(ipd(y - f ~ 1, one_labeled, by = ~site, shrink = TRUE), "two groups of `site`")
  refuses(ipd_compare(y - f ~ 1, d, by = ~site), "`by`")
  fit <- ipd(y - f ~ 1, d, by = ~ site + sex)
  refuses(predict(fit), "one term")
  refuses(model.matrix(fit), "`by`")
  refuses(tidy(`[[<-`(fit, "se", fit$se[-1])), "damaged|malformed")
  skip_if_not_installed("sandwich")
  refuses(sandwich::sandwich(fit), "`by`")
  skip_if_not_installed("lmtest")
  refuses(lmtest::coeftest(fit), "`by`")
})

test_that("a saved fit predicts each row's group", {
  d <- grouped_data()
  fit <- unserialize(serialize(ipd(y - f ~ 1, d, by = ~site), NULL))
  expected <- unname(coef(fit)[c("site = c", "site = a", "site = f", "site = f")])
  expect_identical(predict(fit, data.frame(site = c("c", " A", "f", "new"))), expected)
  expect_identical(fitted(fit), unname(coef(fit)[paste("site =", d$site)]))
  expect_identical(
    unlist(glance(fit)[c("n_groups", "n_groups_unlabeled")], use.names = FALSE),
    c(6L, 1L)
  )
  expect_output(print(summary(fit)), "site = f +NA")
})

test_that("the plot sorts groups, unless they have an order of their own", {
  skip_if_not_installed("ggplot2")
  d <- transform(grouped_data(), day = as.Date("2024-01-31") - match(site, letters))
  from_top <- function(fit) with(plot(fit)$data, level[order(place, decreasing = TRUE)])
  fit <- ipd(y - f ~ 1, d, by = ~site)
  expect_identical(from_top(fit), letters[order(-coef(fit)[-1])])
  from_left <- function(fit) {
    figure <- plot(fit)
    expect_s3_class(figure$coordinates, "CoordFlip")
    with(figure$data, level[order(place)])
  }
  expect_identical(from_left(update(fit, by = ~day)), format(sort(unique(d$day))))
  months <- c("Nov 2023", "Dec 2023", "Jan 2024", "Feb 2024", "Apr 2024", "May 2024")
  d$month <- rev(months)[match(d$site, letters)]
  expect_identical(from_left(update(fit, by = ~month)), months)
  expect_no_error(ggplot2::ggplot_build(plot(ipd(class - guess ~ 1, d, by = ~ site + sex))))
})

test_that("the print-out of two classes shows the second, and the summary both", {
  d <- grouped_data()
  d$tone <- ifelse(d$y > stats::median(d$y, na.rm = TRUE), "warm", "cold")
  fit <- ipd(tone - f ~ 1, d, by = ~site)
  shown <- capture.output(print(fit))
  expect_match(shown[1], "Share of .*warm")
  expect_no_match(shown, "cold|more rows")
  expect_output(print(summary(fit)), "site = a, cold")
})

test_that("shrunk means and their intervals stay on a bounded scale", {
  set.seed(1)
  d <- data.frame(g = rep(1:12, each = 60))
  d$f <- seq(-3, 3, length.out = 12)[d$g] + rnorm(720, sd = 0.5)
  d$free <- ifelse(rep(1:60, 12) <= 6 & d$g < 12, d$f + rnorm(720), NA)
  d$rating <- pmin(pmax(round(3 + d$free), 1), 5)
  d$fraction <- plogis(2 * d$free)
  spread <- function(formula, ...) {
    fit <- quietly(ipd(formula, d, model = "mean", by = ~g, shrink = TRUE, ...))
    expect_true(all(fit$ci[, 1] <= coef(fit), coef(fit) <= fit$ci[, 2], fit$ci[, 1] < fit$ci[, 2]))
    range(confint(fit, level = 0.999)[-1, ])
  }
  expect_equal(spread(rating - f ~ 1), c(1, 5))
  expect_equal(spread(rating - f ~ 1, alternative = "greater"), c(1, 5))
  expect_equal(spread(fraction - f ~ 1), c(0, 1))
  expect_equal(spread(free - f ~ 1, alternative = "less")[1], -Inf)
})

test_that("a group with no label may pass the highest label, if its predictions do", {
  set.seed(1)
  d <- data.frame(g = rep(1:6, each = 300))
  rating <- pmin(pmax(round(c(2, 2.3, 2.6, 2.8, 3, 4.8)[d$g] + rnorm(1800, sd = 0.4)), 1), 5)
  d$y <- ifelse(d$g < 6 & rep(1:300, 6) <= 100, pmin(rating, 4), NA)
  upper <- function(sign) {
    d <- transform(d, y = sign * y, f = sign * (rating + rnorm(1800, sd = 0.3)))
    max(sign * quietly(ipd(y - f ~ 1, d, model = "mean", by = ~g, shrink = TRUE))$ci[7, ])
  }
  expect_gt(min(upper(1), upper(-1)), 4.5)
})

test_that("a group with no label gets Student's prediction interval from few others", {
  set.seed(2)
  d <- data.frame(g = rep(1:6, each = 400), f = 0)
  d$y <- ifelse(d$g < 6, c(-3, 1, 0, 4, 2, 0)[d$g] + rnorm(2400), NA)
  fit <- quietly(ipd(y - f ~ 1, d, by = ~g, shrink = TRUE))
  # The means are all but known, so this is the prediction of a sixth draw from five.
  means <- data.frame(y = coef(fit)[2:6])
  expected <- predict(lm(y ~ 1, means), data.frame(g = 6), interval = "prediction")[2:3]
  expect_equal(unname(fit$ci[7, ]), expected, tolerance = 0.1)
  expect_equal(diag(vcov(fit)), fit$se^2)
})

test_that("the overall interval allows for groups that lack labels by design", {
  set.seed(3)
  d <- data.frame(month = rep(1:12, each = 400), f = rnorm(4800))
  bias <- rnorm(12, sd = 0.5)
  d$truth <- d$f + bias[d$month] + rnorm(4800, sd = 0.2)
  d$y <- ifelse(d$month <= 9 & rep(1:400, 12) <= 100, d$truth, NA)
  expect_warning(fit <- ipd(y - f ~ 1, d, by = ~month), class = "rectify_warning_imbalance")
  # A quarter of the rows have the bias of a tenth month, as predicted from nine.
  expect_equal(fit$se[[1]], sd(bias[1:9]) * sqrt(1 + 1 / 9) / 4, tolerance = 0.15)
  expect_equal(diag(vcov(fit)), fit$se^2)
  expect_output(print(fit), "overall estimate assumes")

  d$day <- rep(1:400, each = 12)
  expect_warning(ipd(y - f ~ 1, d, by = ~day), class = "rectify_warning_imbalance")
  d$y <- replace(d$truth, -sample(4800, 300), NA)
  expect_no_warning(ipd(y - f ~ 1, d, by = ~day))
  d$is_early <- d$day <= 80
  d$y <- replace(d$truth, -c(sample(960, 400), 960 + sample(3840, 100)), NA)
  expect_no_warning(ipd(y - f ~ 1, d, by = ~day, strata = ~is_early))
})

test_that("months sort by the calendar, and a factor's clashing levels are named", {
  months <- c("Feb-24", "Dec-23", "Jan-24")
  expect_identical(order(sortable_months(months)), c(2L, 3L, 1L))
  d <- transform(grouped_data(), sex = ifelse(sex == "m" & unit < 12, "M", sex))
  expect_warning(ipd(y - f ~ 1, d, by = ~ factor(sex)), class = "rectify_warning_case")
})
