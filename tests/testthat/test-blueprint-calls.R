calls_data <- function() {
  set.seed(1)
  n <- 900
  d <- data.frame(x = rnorm(n), g = sample(c("a", "b", "c"), n, TRUE))
  d$sex <- sample(c("F", "M"), n, TRUE)
  d$truth <- d$x + (d$g == "b") + rnorm(n)
  d$f <- d$truth + rnorm(n, sd = 0.5)
  d$y <- replace(d$truth, 301:n, NA)
  d
}

holds_text <- function(fit, text) length(grepRaw(text, serialize(fit, NULL), fixed = TRUE)) > 0

test_that("a call sees a blank level in new rows as it did in the fit", {
  d <- calls_data()
  d$e <- factor(sub("b", "", d$g))
  fit <- ipd(y - f ~ I(e %in% ""), d)
  expect_equal(unname(predict(fit, data.frame(e = factor("")))), sum(coef(fit)))
  expect_equal(unname(predict(fit, data.frame(e = c("", "a")))), cumsum(unname(coef(fit)))[2:1])
})

test_that("the text of unlabeled_data is joined to that of data unchanged", {
  d <- calls_data()
  d$e <- c(a = "Aa", b = "", c = "aa")[d$g]
  whole <- ipd(y - f ~ I(e %in% ""), d)
  apart <- ipd(y - f ~ I(e %in% ""), d[1:300, ], unlabeled_data = d[-(1:300), ])
  expect_equal(predict(apart), predict(whole), ignore_attr = TRUE)
  expect_equal(augment(apart)$e, unname(d$e))
})

test_that("a column that the model never reads may differ in type between the frames", {
  d <- calls_data()
  labeled <- transform(d[1:300, ], note = 1)
  unlabeled <- transform(d[-(1:300), ], note = "abc")
  notes <- augment(ipd(y - f ~ x, labeled, unlabeled_data = unlabeled))$note
  expect_equal(notes, rep(c("1", "abc"), c(300, 600)))
})

test_that("a forest is refused data that lacks some of the levels it was grown on", {
  skip_if_not_installed("ranger")
  d <- calls_data()
  forest <- ranger::ranger(truth ~ x + g, d, num.trees = 20, num.threads = 1)
  part <- d[d$g != "a", ]
  # Recent versions of ranger record the levels, and then nothing need be refused.
  if (length(forest$forest$covariate.levels$g)) {
    fit <- mcboost(truth ~ x, part, init = forest, max_iter = 0)
    expect_equal(
      predict(fit, d),
      predict(forest, d, num.threads = 1)$predictions,
      ignore_attr = TRUE
    )
    forest$forest$covariate.levels <- NULL
  }
  expect_error(mcboost(truth ~ x, part, init = forest), "levels", class = "rectify_error_type")
  part$g <- factor(part$g, c("a", "b", "c"))
  fit <- mcboost(truth ~ x, part, init = forest, max_iter = 0)
  expect_equal(predict(fit, d), predict(forest, d, num.threads = 1)$predictions, ignore_attr = TRUE)
})

test_that("`by` takes a formula from the workspace, and refuses a name with two meanings", {
  d <- calls_data()
  levels_by <- function(...) transport(truth ~ x, d, target = d, learner = "glm", ...)$level
  expected <- levels_by(by = ~sex)
  g <- "sex"
  settings <- list(sex = ~sex)
  expect_equal(expected, c("overall", "F", "M"))
  expect_equal(levels_by(by = reformulate(g)), expected)
  expect_equal(levels_by(by = settings$sex), expected)
  expect_equal(levels_by(by = !!g), expected)
  expect_error(levels_by(by = g), "both a column", class = "rectify_error_argument")
})

test_that("a function's arguments are neither columns nor constants", {
  d <- calls_data()
  v <- c(0.123, 0.456)
  fit <- mcboost(truth - f ~ sapply(x, function(g) g^2) + sapply(x, function(v) v^3), d)
  expect_equal(predict(fit, d[1:2, c("x", "f")]), predict(fit, d)[1:2])
  expect_length(fit$blueprint$features$variables[[2]]$scope, 0)
})

test_that("a shared fit keeps no rare level of a factor that a call reads", {
  d <- calls_data()
  d$id <- factor(paste0(c("N", "S"), "-Patient", seq_len(nrow(d))))
  fit <- mcboost(truth - f ~ x + substr(id, 1, 1), d[1:400, ])
  expect_false(holds_text(fit, "Patient"))
  expect_equal(predict(fit, transform(d, id = as.character(id))), predict(fit, d))
})

test_that("a call that needs the order of a factor's levels keeps it", {
  d <- calls_data()
  d$stage <- factor(replace(d$g, 1:2, "rare"), c("rare", "c", "b", "a"))
  d$truth <- d$truth + as.integer(d$stage)
  fit <- mcboost(truth - f ~ as.integer(stage), d)
  expect_equal(predict(fit, transform(d, stage = as.character(stage))), predict(fit, d))
})

test_that("a shared fit keeps a constant's value, and not what it was computed from", {
  d <- calls_data()
  training <- data.frame(income = rexp(100))
  fit <- mcboost(truth - f ~ I(x - median(training$income)), d)
  kept <- unlist(fit$blueprint$features$variables[[1]]$scope, use.names = FALSE)
  expect_equal(kept, median(training$income))
})

test_that("counts are amounts to the calibration functions", {
  d <- calls_data()
  d$visits <- pmin(rpois(nrow(d), exp(d$x / 2)), 6)
  fit <- function(formula) {
    set.seed(1)
    predict(mcboost(formula, d), d)
  }
  expect_equal(fit(visits ~ x), fit(as.numeric(visits) ~ x))
})
