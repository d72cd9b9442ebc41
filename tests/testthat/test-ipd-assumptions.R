predicted_rows <- function(rows) {
  d <- data.frame(x = rnorm(rows))
  d$y <- d$x + rnorm(rows)
  transform(d, f = y + rnorm(rows, sd = 0.5))
}
slope_of_y <- function(d) cov(d$x, d$y) / var(d$x)

test_that("labeled rows that are among the unlabeled ones count once", {
  set.seed(1)
  d <- predicted_rows(400)
  labeled <- d[sort(sample(400, 150)), ]
  rest <- d[-as.integer(rownames(labeled)), ]
  fields <- c("coefficients", "se", "N")
  expect_message(
    fit <- ipd(y - f ~ x, labeled, unlabeled_data = d[c("f", "x")]),
    class = "rectify_message_repeated"
  )
  clean <- ipd(y - f ~ x, labeled, unlabeled_data = rest)
  expect_equal(fit[fields], clean[fields])
  expect_output(print(fit), "are in `unlabeled_data` too")
  expect_equal(ipd_power(fit, n = 300, term = "x"), ipd_power(clean, n = 300, term = "x"))
  compare <- function(other) {
    suppressMessages(ipd_compare(y - f ~ x, labeled, unlabeled_data = other))
  }
  expect_equal(compare(d), compare(rest))
  boot <- function(other) {
    set.seed(1)
    suppressMessages(ipd_boot(slope_of_y, labeled, c(y = "f"), unlabeled_data = other, nboot = 50))
  }
  expect_equal(boot(d)[fields], boot(rest)[fields])
  expect_error(
    suppressMessages(ipd(y - f ~ x, d, unlabeled_data = d)),
    class = "rectify_error_no_unlabeled"
  )
})

test_that("repeated rows are found however a category is spelled", {
  set.seed(1)
  d <- transform(predicted_rows(400), g = sample(c("north", "south"), 400, TRUE))
  fit <- function(other) {
    quietly(ipd(y - f ~ x + g, d[1:150, ], unlabeled_data = other))[c("se", "N")]
  }
  clean <- fit(d[-(1:150), ])
  respelled <- transform(d, g = paste0(toupper(g), " "))
  expect_equal(fit(respelled), clean)
  expect_equal(fit(partitions(0:1, function(k) respelled[seq_len(400) %% 2 == k, ])), clean)
})

test_that("a likely slip in an argument's name is named", {
  d <- predicted_rows(50)
  expect_error(ipd(y - f ~ 1, d, groups = x), "Did you mean `by`")
  expect_error(ipd(y - f ~ 1, d, na.action = na.omit), "Did you mean `na_action`")
})

test_that("rows with few values are told apart by other columns, and never by chance", {
  set.seed(2)
  draw <- function(rows, values) {
    data.frame(y = rnorm(rows), f = sample(values, rows, TRUE), id = seq_len(rows))
  }
  used <- function(labeled, other) {
    quietly(ipd(y - f ~ 1, labeled, model = "mean", unlabeled_data = other))$N
  }
  for (values in c(2, 30, 100, 300)) {
    expect_equal(used(draw(40, values), draw(2000, values)), 2000)
  }
  d <- transform(draw(500, 2), text = paste("note", id))
  expect_equal(used(d[1:100, ], d), 400)
})

test_that("rows that share their cluster's prediction are not repeats", {
  set.seed(1)
  d <- data.frame(household = rep(1:200, 2), person = sample(400), f = rnorm(200))
  d$y <- d$f + rnorm(400)
  used <- function(other) ipd(y - f ~ 1, d[1:200, ], unlabeled_data = other, cluster = household)$N
  expect_equal(expect_silent(used(d[201:400, ])), 200)
  expect_equal(quietly(used(d)), 200)
})

test_that("labels that were copied into the prediction are refused", {
  set.seed(3)
  d <- predicted_rows(2000)
  d$f <- c(d$y[1:200], 0.3 * d$x[-(1:200)] + rnorm(1800, sd = 1.4))
  d$y[-(1:200)] <- NA
  copied <- "rectify_error_copied"
  expect_error(ipd(y - f ~ x, d), class = copied)
  expect_error(ipd(y - f ~ x, d[1:200, ], "ppi", unlabeled_data = d[-(1:200), ]), class = copied)
  expect_error(quietly(ipd_compare(y - f ~ x, d)), class = copied)
  expect_error(ipd_boot(slope_of_y, d, c(y = "f"), nboot = 200), class = copied)
  expect_no_error(ipd(y - f ~ x, d, "classical"))

  d$event <- as.numeric(d$y > 0)
  d$chance <- ifelse(is.na(d$y), plogis(d$x), d$event)
  expect_error(ipd(event - chance ~ 1, d[-(1:150), ], model = "mean"), class = copied)
  d$class <- ifelse(d$y > 0, "high", "low")
  d$guess <- ifelse(is.na(d$y), ifelse(d$x > 1, "high", "low"), d$class)
  expect_error(ipd(class - guess ~ 1, d, model = "mean"), class = copied)
  d$z <- rnorm(2000)
  d$f[-(1:200)] <- d$f[-(1:200)] / 3
  expect_error(ipd(z ~ y, d, predicted = c(y = "f")), class = copied)
})

test_that("a flawless prediction is not refused", {
  set.seed(4)
  d <- transform(predicted_rows(2000), f = y)
  by_covariate <- transform(d, y = ifelse(runif(2000) < plogis(x - 2), y, NA))
  expect_message(ipd(y - f ~ x, by_covariate), class = "rectify_message_flawless")

  d <- data.frame(f = rep(0:1, c(1600, 400)))
  by_class <- function(each) {
    d$y <- replace(d$f, -c(seq_len(each), 1600 + seq_len(each)), NA)
    transform(d, p = each / ifelse(f == 1, 400, 1600))
  }
  expect_no_error(ipd(y - f ~ 1, by_class(30), model = "mean"))
  expect_no_error(ipd(y - f ~ 1, by_class(200), model = "mean", label_prob = p))
})
