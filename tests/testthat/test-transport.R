test_that("a result has a row for the whole, each level and each intersection", {
  set.seed(1)
  fit <- mcboost(y ~ x + z, draw_people(1500), groups = ~ sex + region)
  target <- draw_people(4000, 0.5)
  result <- expect_silent(transport(fit, target, by = ~ sex + region + sex:region))
  expect_named(
    result,
    c("target", "variable", "level", "estimate", "std.error", "conf.low", "conf.high")
  )
  expect_identical(result$variable, rep(c("overall", "sex", "region", "sex:region"), c(1, 2, 3, 6)))
  expect_identical(result$level[2:7], c("female", "male", "west", "north", "south", "female:west"))
  truth <- with(
    target,
    c(
      mean(mean),
      tapply(mean, sex, mean),
      tapply(mean, region, mean),
      tapply(mean, list(region, sex), mean)
    )
  )
  expect_lt(max(abs(result$estimate - truth) / result$std.error), 3)
  expect_equal(weighted.mean(result$estimate[2:3], table(target$sex)), result$estimate[1])
  expect_equal(transport(fit, target, by = c("sex", "region"))$estimate, result$estimate[1:6])
})

test_that("with no covariates, the result is the source's mean and its standard error", {
  set.seed(2)
  source <- draw_people(300)
  result <- transport(constant_fit(source), draw_people(50000))
  expect_equal(result$estimate, mean(source$y), tolerance = 1e-3)
  expect_equal(result$std.error, sd(source$y) / sqrt(300), tolerance = 0.01)

  skip_if_not_installed("sandwich")
  source$y <- source$y + rnorm(30)[source$psu]
  result <- transport(constant_fit(source, weights = w, cluster = psu), source)
  expected <- sandwich::vcovCL(lm(y ~ 1, source, weights = w), ~psu)
  expect_equal(result$std.error, sqrt(drop(expected)), tolerance = 0.08)
})

test_that("the target's variance is the survey package's", {
  skip_if_not_installed("survey")
  set.seed(3)
  fit <- exact_fit(draw_people(300))
  target <- transform(draw_people(600), stratum = psu %% 5, w = replace(w, 1:7, 0))
  clustered <- survey::svydesign(~psu, strata = ~stratum, weights = ~w, data = target)
  totals <- data.frame(sex = c("female", "male"), Freq = c(400, 300))
  designs <- list(
    clustered,
    survey::as.svrepdesign(clustered),
    survey::postStratify(clustered, ~sex, totals),
    subset(clustered, z > 0),
    survey::as.svrepdesign(clustered, "bootstrap", replicates = 20)
  )
  expect_survey <- function(result, design) {
    overall <- survey::svymean(~mean, design)
    regions <- survey::svyby(~mean, ~region, design, survey::svymean)
    expect_equal(result$estimate, unname(c(coef(overall), coef(regions))))
    expect_equal(result$std.error, unname(c(survey::SE(overall), survey::SE(regions))))
  }
  for (design in designs) {
    expect_survey(transport(fit, design, by = ~region), design)
  }
  expect_survey(
    transport(fit, target, by = ~region, target_weights = w),
    survey::svydesign(~1, weights = ~w, data = target[target$w > 0, ])
  )
})

test_that("weights are sampling weights, however they are named", {
  set.seed(4)
  fit <- mcboost(ill ~ x + sex, draw_people(500))
  target <- transform(draw_people(300, 0.3), count = rpois(300, 2))
  result <- transport(fit, target, ~sex, count)
  expect_equal(transport(fit, target, ~sex, "count"), result)
  expect_equal(transport(fit, target, ~sex, ~ count * 1e200), result)
  expect_equal(transport(fit, target[rep(1:300, target$count), ], ~sex)$estimate, result$estimate)
})

test_that("a list of targets gives each one's own result, from a fit that was saved", {
  set.seed(5)
  fit <- mcboost(y ~ x + sex, draw_people(500))
  targets <- list(near = draw_people(200, 0.1), far = draw_people(300, 0.6))
  both <- transport(target = targets, fit = unserialize(serialize(fit, NULL)), by = ~sex)
  expect_identical(both$target, rep(c("near", "far"), each = 3))
  expect_equal(
    both[-1],
    rbind(transport(fit, targets$near, ~sex), transport(fit, targets$far, ~sex))[-1]
  )
  expect_identical(transport(fit, unname(targets))$target, c("target1", "target2"))
})

test_that("a formula does what fitting first does, and naive averages the learner", {
  set.seed(6)
  source <- draw_people(500)
  target <- draw_people(500, 0.5)
  fit <- mcboost(y ~ x + z, source, learner = "glm", groups = ~sex, weights = w, cluster = psu)
  expect_equal(
    transport(
      source = source,
      target = target,
      formula = y ~ x + z,
      by = ~sex,
      source_weights = w,
      cluster = psu,
      learner = "glm"
    ),
    transport(fit, target, by = ~sex)
  )
  naive <- transport(y ~ x + z, source, target, "naive", learner = "glm")
  expect_equal(naive$estimate, mean(predict(lm(y ~ x + z, source), target)))
})

test_that("a change of origin and units in the outcome or a covariate carries through", {
  set.seed(7)
  source <- draw_people(400)
  target <- draw_people(400, 0.5)
  rescale <- function(d) transform(d, y = 1e9 - 1000 * y, x = 1.6e9 + 86400 * x)
  for (method in c("mcboost", "ipsw", "doubly_robust")) {
    plain <- transport(y ~ x + sex, source, target, method, ~sex)
    moved <- transport(y ~ x + sex, rescale(source), rescale(target), method, ~sex)
    expect_equal((1e9 - moved$estimate) / 1000, plain$estimate, tolerance = 1e-4)
    expect_equal(moved$std.error / 1000, plain$std.error, tolerance = 1e-4)
  }
})

test_that("levels are matched by label, and the target is left as it was", {
  set.seed(8)
  source <- draw_people(400)
  target <- draw_people(400, 0.3)
  messy <- target[rev(names(target))]
  messy$sex[1:40] <- paste0(" ", toupper(messy$sex[1:40]))
  for (method in c("mcboost", "ipsw", "doubly_robust")) {
    run <- function(target) transport(y ~ x + sex + region, source, target, method, ~sex)
    expect_equal(run(transform(messy, region = factor(region, rev(levels(region))))), run(target))
  }
  skip_if_not_installed("data.table")
  table <- data.table::as.data.table(target)
  expect_equal(run(table), run(target))
  expect_equal(as.data.frame(table), target)
})

test_that("class shares add up to one, and proportions stay within bounds", {
  set.seed(9)
  source <- transform(draw_people(900), grade = cut(y, c(-Inf, 0, 2, Inf), c("low", "mid", "high")))
  target <- draw_people(3000, 0.4)
  truth <- as.vector(table(cut(target$y, c(-Inf, 0, 2, Inf)))) / 3000
  source$rare <- source$ill * (source$sex == "male")
  for (method in c("mcboost", "ipsw", "doubly_robust")) {
    result <- transport(grade ~ x + sex, source, target, method, ~sex)
    expect_identical(result$class, rep(c("low", "mid", "high"), 3))
    expect_equal(colSums(matrix(result$estimate, 3)), rep(1, 3))
    expect_lt(max(abs(result$estimate[1:3] - truth)), 0.06)
    never <- transport(rare ~ x + sex, source, target, method, ~sex)[2, ]
    expect_true(never$conf.low >= 0 && never$conf.high > 0 && never$conf.high < 0.03)
  }
})

test_that("intervals cover under shift with a small source", {
  set.seed(10)
  truth <- 0.5 + 1.25 / 2 + plogis(0.25)
  covered <- replicate(100, {
    result <- transport(y ~ x + z + sex, draw_people(200), draw_people(500, 0.5), alpha = 0.2)
    result$conf.low < truth && truth < result$conf.high
  })
  expect_gt(mean(covered), 0.7)
  expect_lt(mean(covered), 0.93)
})

test_that("a dot leaves out the column that weights the target", {
  set.seed(11)
  source <- draw_people(300)[c("y", "x", "w")]
  target <- draw_people(300, 0.3)
  expect_equal(
    transport(y ~ ., source, target, "ipsw", target_weights = "w"),
    transport(y ~ x, source, target, "ipsw", target_weights = "w")
  )
})
