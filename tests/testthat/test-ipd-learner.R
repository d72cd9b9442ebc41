nearest_neighbour <- function(x, y, weights) {
  function(new) y[vapply(new[[1]], function(value) which.min(abs(x[[1]] - value)), 0L)]
}

test_that("a learner finds what the recalibration can't, under any method", {
  set.seed(1)
  d <- data.frame(z = runif(2000, 0, 60))
  d$truth <- sin(d$z) + rnorm(2000, sd = 0.1)
  d$y <- replace(d$truth, -(1:400), NA)
  for (method in c("adaptive", "ppi_plusplus")) {
    fit <- ipd(y ~ 1, d, method, "mean", auxiliary = ~z, learner = nearest_neighbour)
    expect_lt(fit$se, 0.6 * fit$labels_alone_se)
    expect_lt(abs(coef(fit) - mean(d$truth)), 3 * fit$se)
  }
  parts <- partitions(list(401:900, 901:2000), \(rows) d[rows, ])
  fit <- ipd(
    y ~ 1,
    d[1:400, ],
    "adaptive",
    "mean",
    NULL,
    parts,
    auxiliary = ~z,
    learner = nearest_neighbour
  )
  expect_lt(fit$se, 0.6 * fit$labels_alone_se)
})

test_that("a learner that memorises its rows or clusters gains nothing", {
  set.seed(2)
  d <- data.frame(firm = rep(1:400, each = 4), z = rep(rnorm(400), each = 4))
  d$y <- replace(rep(rnorm(400), each = 4), d$firm > 100, NA)
  fit <- ipd(y ~ 1, d, model = "mean", auxiliary = ~z, learner = nearest_neighbour, cluster = ~firm)
  expect_gt(fit$se, 0.95 * fit$labels_alone_se)
  d$noise <- matrix(rnorm(1600 * 20), 1600)
  d$y <- replace(rnorm(1600), -(1:150), NA)
  fit <- ipd(y ~ 1, d, model = "mean", auxiliary = ~noise, learner = "glm")
  expect_gt(fit$se, 0.95 * fit$labels_alone_se)
})

test_that("a learner serves every model, and a refit does not train it again", {
  skip_if_not_installed("ranger")
  set.seed(3)
  d <- data.frame(x = rnorm(800), z = rnorm(800))
  amount <- replace(d$x + 2 * d$z + rnorm(800), -(1:200), NA)
  d <- transform(d, amount, count = rpois(800, exp(amount / 3)) |> suppressWarnings())
  d$class <- cut(amount, c(-Inf, -1, 1, Inf), c("low", "middle", "high"))
  d$flag <- ifelse(amount > 0, "yes", "no")
  gains <- function(formula, model) {
    fit <- ipd(formula, d, "ppi_plusplus", model, auxiliary = ~z, learner = "forest")
    expect_true(all(fit$se < fit$labels_alone_se))
  }
  gains(class ~ x, "multinomial")
  gains(flag ~ x, "logistic")
  gains(count ~ x, "poisson")
  median <- ipd(amount ~ 1, d, model = "quantile", auxiliary = ~ x + z, learner = "forest")
  expect_identical(confint(median, level = 0.8), confint(median, level = 0.8))
  expect_error(ipd(amount ~ 1, d, model = "mean", learner = "glm"), class = "rectify_error_formula")
  expect_error(ipd(amount ~ x, d, learner = "lasso"), class = "rectify_error_argument")
})

test_that("a predicted covariate takes what a predicted outcome takes", {
  set.seed(4)
  tone <- sample(c("calm", "hostile"), 4000, TRUE)
  is_hostile <- function(accuracy) xor(tone == "hostile", runif(4000) > accuracy)
  d <- data.frame(y = (tone == "hostile") + rnorm(4000), tone = replace(tone, -(1:300), NA))
  d$own <- ifelse(is_hostile(0.97), "TOXIC", "OK")
  d$chance <- ifelse(d$own == "TOXIC", 0.97, 0.03)
  d$chances <- cbind(hostile = d$chance, calm = 1 - d$chance)
  for (judge in c("a", "b", "c")) {
    d[[judge]] <- ifelse(is_hostile(0.88), "hostile", "calm")
  }
  fit <- function(columns, formula = y ~ tone, ...) {
    ipd(formula, d, ..., predicted = list(tone = columns))
  }
  for (columns in list("own", "chance", "chances", c("a", "b", "c"))) {
    result <- fit(columns)
    expect_lt(result$se[[2]], 0.7 * result$labels_alone_se[[2]])
    expect_lt(abs(coef(result)[[2]] - 1), 3 * result$se[[2]])
  }
  expect_equal(coef(fit("chance")), coef(fit("chances")))
  expect_lt(fit(c("a", "b", "c"))$se[[2]], fit("a")$se[[2]])
  in_call <- fit("own", y ~ I(tone == "calm"))
  expect_lt(in_call$se[[2]], 0.7 * in_call$labels_alone_se[[2]])
  expect_error(fit("own", method = "ppi"), class = "rectify_error_mismatch")
  expect_error(fit(c("a", "b"), method = "ppi"), class = "rectify_error_option")
})

test_that("the order of the rows and the case of text do not change a learned prediction", {
  set.seed(21)
  d <- data.frame(x = rnorm(600), source = sample(c("blog", "news"), 600, TRUE))
  d$outcome <- d$x + (d$source == "blog") + rnorm(600)
  d$y <- replace(d$outcome, -(1:120), NA)
  d$tone <- replace(ifelse(d$x > 0, "warm", "cold"), -(1:120), NA)
  d$guess <- ifelse(d$x + rnorm(600) > 0, "A", "B")
  learn <- function(d) coef(ipd(y ~ x, d, auxiliary = ~source, learner = "glm"))
  link <- function(d) coef(ipd(outcome ~ tone, d, predicted = c(tone = "guess")))
  shuffled <- d[sample(600), ]
  expect_equal(learn(shuffled), learn(d))
  expect_equal(link(shuffled), link(d))
  messy <- transform(d, source = ifelse(1:600 %% 5 == 0, toupper(source), source))
  expect_equal(suppressWarnings(learn(messy)), learn(d))
})

test_that("a cluster stays in one fold however its name is padded", {
  set.seed(8)
  d <- data.frame(firm = paste0("firm", rep(1:60, 10)), z = rnorm(600))
  d$y <- replace(d$z + rep(rnorm(60), 10), -(1:300), NA)
  fit <- function(d) ipd(y ~ 1, d, model = "mean", auxiliary = ~z, learner = "glm", cluster = ~firm)
  padded <- transform(d, firm = paste0(firm, sample(c("", " "), 600, TRUE)))
  expect_equal(tidy(fit(padded)), tidy(fit(d)))
})
