test_that("versus() is the Bradley-Terry design, with ties as halves", {
  set.seed(1)
  d <- versus_rows()
  d$sides <- sapply(c("bee", "cat", "dog"), function(name) (d$a == name) - (d$b == name))
  expect_equal(versus(d$a, d$b)[, 1:3], d$sides)
  alone <- ipd(human - judge ~ versus(a, b) + x, d, "classical")
  expect_identical(alone$model, "logistic")
  expected <- glm(human ~ sides + x, quasibinomial, d)
  expect_equal(unname(coef(alone)), unname(coef(expected)), tolerance = 1e-6)
  for (method in c("adaptive", "ppi_plusplus")) {
    fit <- ipd(human - judge ~ 0 + versus(a, b) * x, d, method)
    by_hand <- ipd(human - judge ~ 0 + sides * x, d, method, "logistic")
    expect_equal(unname(vcov(fit)), unname(vcov(by_hand)))
  }
  expect_identical(ipd(I(4 * human + x) - judge ~ versus(a, b), d)$model, "ols")
})

test_that("names are matched in any case, padding or type, and wherever the rows are", {
  set.seed(2)
  d <- versus_rows()
  fit <- ipd(human - judge ~ versus(a, b), d)
  untidy <- d
  untidy$a[1:100] <- toupper(d$a[1:100])
  untidy$b <- factor(paste0(d$b, c(" ", "")))
  expect_equal(coef(ipd(human - judge ~ versus(a, b), untidy)), coef(fit))
  known <- !is.na(d$human)
  apart <- ipd(human - judge ~ versus(a, b), d[known, ], unlabeled_data = untidy[!known, ])
  expect_equal(vcov(apart), vcov(fit))
  parts <- partitions(unique(d$a), function(name) d[!known & d$a == name, ])
  expect_equal(
    vcov(ipd(human - judge ~ versus(a, b), d[known, ], unlabeled_data = parts)),
    vcov(fit)
  )
  numbers <- c(ant = 2, bee = 9, cat = 10, dog = 11)
  coded <- ipd(human - judge ~ versus(a, b), transform(d, a = numbers[a], b = numbers[b]))
  expect_equal(unname(coef(coded)), unname(coef(fit)))
  backwards <- ipd(human - judge ~ versus(a, b, levels = rev(names(numbers))), d)
  expect_equal(
    coef(backwards)[["versus(a, b, levels = rev(names(numbers)))ant"]],
    -coef(fit)[[4]],
    tolerance = 0.01
  )
})

test_that("a saved fit reads new rows, with the package unattached", {
  set.seed(3)
  d <- versus_rows()
  formula <- `environment<-`(human - judge ~ versus(a, b), baseenv())
  fit <- unserialize(serialize(ipd(formula, d), NULL))
  new <- data.frame(a = c(" DOG", "ant", NA), b = factor(c("cat", "bee", "ant")))
  theta <- unname(coef(fit))
  expect_equal(predict(fit, new), theta[1] + c(theta[4] - theta[3], -theta[2], NA))
  expect_equal(predict(fit, new[1, ]), predict(fit, new)[1])
  expect_error(predict(fit, data.frame(a = "elk", b = "ant")), "elk", class = "rectify_error_level")
  plain <- glm(human ~ versus(a, b), quasibinomial, d)
  expect_equal(predict(plain, new[1, ])[[1]], sum(coef(plain) * c(1, 0, -1, 1)))
  calibrated <- mcboost(I(judge > 0.5) - plogis(x) ~ versus(a, b), d, max_iter = 2)
  expect_equal(predict(calibrated, d[1:2, ]), predict(calibrated, d)[1:2])
})

test_that("the user's own function of that name is left alone", {
  set.seed(4)
  versus <- function(a, b) as.numeric(a < b)
  fit <- ipd(human - judge ~ versus(a, b), versus_rows())
  expect_named(coef(fit), c("(Intercept)", "versus(a, b)"))
})

test_that("comparisons that identify no strengths are refused by their cause", {
  set.seed(5)
  d <- versus_rows()
  fit <- function(d, ...) ipd(human - judge ~ versus(a, b), d, ...)
  leagues <- d[(d$a < "cat") == (d$b < "cat"), ]
  expect_error(fit(leagues), "never meet", class = "rectify_error_disconnected")
  expect_error(fit(transform(d, a = replace(a, 1000, "elk"))), "elk", class = "rectify_error_level")
  expect_error(fit(transform(d, b = "ant")[d$a != "ant", ]), "changes sides")
  expect_error(
    fit(transform(d, human = c("lost", "won")[1 + (human > 0)])),
    class = "rectify_error_outcome"
  )
  expect_error(fit(transform(d, human = 2 - (human > 0)), model = "logistic"), "first side wins")
  d$b[c(1, 1000)] <- c("", NA)
  expect_error(fit(d), class = "rectify_error_missing")
  expect_equal(coef(suppressMessages(fit(d, na_action = "na.omit"))), coef(fit(d[-c(1, 1000), ])))
  expect_error(versus(1:501, 501:1), class = "rectify_error_limit")
  expect_error(versus("a", c("a", "b")), class = "rectify_error_argument")
})

test_that("votes may name the winner or its column", {
  set.seed(6)
  d <- subset(versus_rows(), a != b)
  fit <- function(d, ...) ipd(human - judge ~ versus(a, b), d, ...)
  scored <- fit(d)
  expect_output(print(scored), "baseline, \"ant\"")
  by_column <- function(x) c("B ", "tie (bothbad)", "a")[2 * x + 1]
  by_name <- function(x, d) ifelse(x == 0.5, "Tie", ifelse(x == 1, d$a, d$b))
  votes <- transform(d, human = by_column(human), judge = factor(by_name(judge, d)))
  expect_equal(tidy(fit(votes)), tidy(scored))
  known <- !is.na(d$human)
  others <- votes[!known, c("a", "b", "judge")]
  expect_equal(vcov(fit(votes[known, ], unlabeled_data = others)), vcov(scored))
  ids <- c(ant = 1, bee = 2, cat = 3, dog = 4)
  numbered <- transform(d, a = ids[a], b = ids[b], human = round(human))
  named <- transform(numbered, human = ifelse(human == 1, a, b))
  expect_equal(coef(fit(named)), coef(fit(numbered)))
  votes$human[1] <- setdiff(names(ids), c(d$a[1], d$b[1]))[1]
  expect_error(fit(votes), "who won in 1 row", class = "rectify_error_outcome")
  expect_error(score_votes("a", new_pairs("b", "a"), c("a", "b"), "y", TRUE), "Rename the column")
})

test_that("votes may have value labels, and a judge may fail to give one", {
  set.seed(1)
  d <- data.frame(a = sample(letters[1:3], 600, TRUE), b = sample(letters[4:5], 600, TRUE))
  names(d) <- c("left", "right")
  wins <- runif(600) < 0.5
  d$y <- replace(as.double(wins), -(1:200), NA)
  d$f <- replace(as.double(xor(wins, runif(600) < 0.2)), c(7, 600), 0.5)
  expected <- coef(ipd(y - f ~ 0 + versus(left, right), d))
  d$y <- structure(2 - d$y, labels = c(left = 1, right = 2), class = "haven_labelled")
  d$f <- c("right", "error", "left")[1 + 2 * d$f]
  expect_message(fit <- ipd(y - f ~ 0 + versus(left, right), d), "2 rows.*error")
  expect_equal(coef(fit), expected)
})

test_that("a vote whose code has no value label is kept", {
  set.seed(1)
  d <- data.frame(a = sample(11:13, 600, TRUE), b = sample(14:15, 600, TRUE))
  wins <- runif(600) < 0.5
  d$y <- replace(replace(as.double(wins), 1:20, 0.5), -(1:200), NA)
  d$f <- as.double(xor(wins, runif(600) < 0.2))
  expected <- coef(ipd(y - f ~ 0 + versus(a, b), d))
  winner <- replace(ifelse(d$y == 1, d$a, d$b), 1:20, 99)
  d$y <- structure(winner, labels = c(tie = 99), class = "haven_labelled")
  expect_equal(coef(ipd(y - f ~ 0 + versus(a, b), d)), expected)
})
