test_that("the critical value for independent estimates is Tukey's", {
  tail <- comparison_tail(diag(8), !diag(8), 0.05)
  expect_equal(-qnorm(tail), qtukey(0.95, 8, Inf) / sqrt(2), tolerance = 0.01)
  expect_equal(comparison_tail(diag(8), !diag(8), 1e-4), 1e-4 / 56)
})

test_that("ranks follow the strengths, whatever the baseline or the seed", {
  set.seed(1)
  d <- versus_rows(600, 1500, c(ant = 0, bee = 0, cat = 2, dog = 4))
  # Every game is played again with ant and bee swapped, so that they all but tie.
  swap <- c(ant = "bee", bee = "ant", cat = "cat", dog = "dog")
  d <- rbind(d, transform(d, a = swap[a], b = swap[b])[-(1:20), ])
  fit <- ipd(human - judge ~ versus(a, b), d, "classical")
  before <- .Random.seed
  board <- ranks(fit)
  expect_identical(.Random.seed, before)
  expect_named(board, c("level", "estimate", "rank", "conf.low", "conf.high"))
  expect_identical(board$level[1:2], c("dog", "cat"))
  expect_identical(board$rank, 1:4)
  expect_identical(board$conf.low, c(1L, 2L, 3L, 3L))
  expect_identical(board$conf.high, c(1L, 2L, 4L, 4L))
  expect_equal(sum(board$estimate), 0)
  expect_equal(board$estimate[1] - board$estimate[board$level == "ant"], coef(fit)[[4]])
  d[1:2] <- lapply(d[1:2], factor, c("cat", "dog", "ant", "bee"))
  expect_equal(ranks(ipd(human - judge ~ versus(a, b), d, "classical")), board, tolerance = 1e-6)
  skip_if_not_installed("ggplot2")
  expect_equal(ggplot2::layer_data(plot(board))$xmax, board$conf.high)
})

test_that("a contestant who never lost could hold any rank, also as the baseline", {
  set.seed(2)
  d <- versus_rows(600, 1500, c(ant = 50, bee = 0, cat = 2, dog = 4))
  board <- ranks(suppressWarnings(ipd(human - judge ~ versus(a, b), d[d$a != d$b, ])))
  expect_identical(board$level, c("ant", "dog", "cat", "bee"))
  expect_identical(board$conf.low, c(1L, 1L, 2L, 3L))
  expect_identical(board$conf.high, c(4L, 2L, 3L, 4L))
})

test_that("each variable's groups get a ranking of their own", {
  set.seed(3)
  d <- data.frame(g = sample(letters[1:3], 600, TRUE), h = sample(c("u", "v"), 600, TRUE))
  d$y <- 2 * (d$g == "b") + rnorm(600)
  board <- ranks(transport(y ~ g + h, d, d, "doubly_robust", by = ~ g + h))
  expect_identical(board$variable, rep(c("g", "h"), 3:2))
  expect_identical(board$level[1], "b")
  expect_identical(board$conf.low, c(1L, 2L, 2L, 1L, 1L))
  expect_identical(board$conf.high, c(1L, 3L, 3L, 2L, 2L))
})

test_that("fits with no one ranking are refused", {
  set.seed(4)
  d <- versus_rows()
  expect_error(ranks(ipd(human - judge ~ x, d)), "nothing to rank")
  expect_error(ranks(ipd(human - judge ~ versus(a, b) * x, d)), "several strengths")
  expect_match(ranks(ipd(human - judge ~ versus(a, b), d, "naive"))$note, "invalid")
  expect_error(ranks(d), class = "rectify_error_argument")
})

test_that("the groups of ipd() are ranked, unless they were shrunk", {
  set.seed(21)
  d <- data.frame(g = sample(c("low", "mid", "twin", "top"), 2000, TRUE))
  d$y <- c(low = -3, mid = 0, twin = 0, top = 3)[d$g] + rnorm(2000)
  d$f <- d$y + rnorm(2000)
  d$y[-(1:300)] <- NA
  for (model in c("mean", "quantile")) {
    board <- tidy(ranks(ipd(y - f ~ 1, d, model = model, by = ~g), alpha = 0.001))
    expect_identical(class(board), "data.frame")
    expect_equal(board$level[c(1, 4)], c("top", "low"))
    expect_equal(c(board$conf.low, board$conf.high), c(1, 2, 2, 4, 1, 3, 3, 4))
  }
  expect_error(ranks(ipd(y - f ~ 1, d, by = ~g, shrink = TRUE)), "on average")
  board <- ranks(ipd(y - f ~ 1, d, by = ~g))
  expect_error(tidy(board, conf.level = 0.5), class = "rectify_error_argument")
})

test_that("strengths are ranked beside absorbed effects", {
  set.seed(22)
  d <- transform(versus_rows(), topic = seq_along(x) %% 3)
  absorbed <- ipd(human - judge ~ x + versus(a, b) | topic, d, "classical", "ols")
  explicit <- ipd(human - judge ~ x + versus(a, b) + factor(topic), d, "classical", "ols")
  expect_equal(ranks(absorbed)$estimate, ranks(explicit)$estimate)
})

test_that("the print-out says that the ends are ranks", {
  set.seed(9)
  board <- ranks(ipd(human - judge ~ versus(a, b), versus_rows(), "classical"), alpha = 0.1)
  expect_output(print(board), "best rank worst rank.*90%")
  expect_output(print(board[c("level", "rank")]), "dog")
})
