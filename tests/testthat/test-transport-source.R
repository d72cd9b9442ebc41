dense_basis <- function(basis) basis_multiply(basis, diag(ncol(basis$terms)))

test_that("the basis, its products and its sums equal the dense matrix's", {
  set.seed(1)
  rows <- 517
  columns <- list(a = replace(rnorm(rows), 1:9, NA), g = factor(sample(c(1:3, NA), rows, TRUE)))
  atoms <- stack_fields(list(new_atoms(1L, atom_levels, 1, 2, -1, 0), new_atoms(2L, c(2L, -1L))))
  basis <- bind_basis(atoms, cbind(single_terms(0:5), 1L, c(1L, 4L)), columns, rows, limit = 1.2)
  z <- ifelse(is.na(columns$a), 0, (columns$a - 1) / 2)
  value <- pmin(pmax(z, -1.2), 1.2)
  level <- columns$g %in% 2
  expected <- unname(cbind(
    1,
    value,
    is.na(columns$a),
    z < -1 | z > 0,
    level,
    is.na(columns$g),
    value^2,
    value * level
  ))
  weights <- runif(rows)
  groups <- sample(c(1L, 2L, 4L), rows, TRUE)
  for (avx2 in c(TRUE, FALSE)) {
    rlang::local_options(rectify.avx2 = avx2)
    expect_equal(dense_basis(basis), expected)
    expect_equal(basis_cross_product(basis, weights), crossprod(expected, weights))
    sums <- basis_group_sums(basis, weights, groups, 5L)
    expect_equal(sums[c(1, 2, 4), ], unname(rowsum(weights * expected, groups)))
    expect_true(all(sums[c(3, 5), ] == 0))
  }
})

test_that("the correction is a ridge regression with leave-one-out residuals in its sandwich", {
  set.seed(2)
  people <- draw_people(400)
  guess <- plogis(people$x)
  fit <- fit_source(people[c("x", "region")], people$ill, guess, people$w, NULL, NULL)
  x <- dense_basis(fit$basis)
  w <- people$w * sum(people$w) / sum(people$w^2)
  slope <- pmax(guess * (1 - guess), 0.01)
  scale <- weighted.mean(slope, w)
  penalty <- diag(term_penalties(fit$summary$terms))
  bread <- solve(crossprod(x, w * slope / scale * x) + penalty)
  residual <- people$ill - guess
  beta <- bread %*% crossprod(x, w * residual) / scale
  hat <- w * slope / scale * rowSums((x %*% bread) * x)
  scores <- x * w * drop(residual - slope * x %*% beta) / (1 - hat)
  meat <- crossprod(scores) + weighted.mean(residual^2, w) * penalty
  expect_equal(fit$summary$coefficients, beta)
  expect_equal(fit$summary$covariances[[1]], bread %*% meat %*% bread / scale^2)
})

test_that("singleton clusters are independent rows, and row order does not matter", {
  set.seed(3)
  people <- draw_people(700)
  summarise <- function(rows, cluster) {
    source_summary(
      people[rows, c("x", "z")],
      people$y[rows],
      sin(people$x[rows]),
      NULL,
      cluster[rows]
    )
  }
  expect_equal(summarise(1:700, 700:1), summarise(1:700, NULL))
  large <- rep(1:5, c(300, 1, 99, 250, 50))
  expect_equal(summarise(sample(700), large), summarise(1:700, large))
})

test_that("rows of weight zero leave no trace", {
  set.seed(4)
  people <- draw_people(200)
  people$x[1:20] <- 1e6
  people$w[1:20] <- 0
  summarise <- function(d) source_summary(d[c("x", "region")], d$y, d$z, d$w, d$psu)
  expect_equal(summarise(people), summarise(people[-(1:20), ]))
})

test_that("a summary is small and holds no row's value", {
  set.seed(5)
  people <- draw_people(20000)
  people$x[1] <- 1e9
  people$place <- factor(c("alone", sample(5000, 19999, TRUE)))
  features <- people[c("x", "z", "region", "place")]
  summary <- source_summary(features, people$y, people$mean)
  expect_lt(length(serialize(summary, NULL)), 2e5)
  numbers <- rapply(summary, identity, "numeric", how = "unlist")
  expect_false(any(c(people$x, people$z, people$y) %in% numbers))
  expect_lt(max(abs(numbers[is.finite(numbers)])), 1e5)
  expect_false("alone" %in% summary$atoms$label)
})

test_that("no feature is too awkward", {
  set.seed(6)
  for (rows in c(1, 2, 10, 16, 300)) {
    features <- data.frame(
      plain = rnorm(rows),
      missing = NA_real_,
      constant = 7,
      no_levels = factor(NA),
      text = "a",
      key = factor(seq_len(rows)),
      huge = rep_len(c(1e308, -1e308), rows),
      infinite = Inf,
      tiny = rnorm(rows) * 1e-310,
      flag = rep_len(c(TRUE, NA, FALSE), rows),
      sparse = 1:rows == 1
    )
    features$copy <- features$plain
    for (weights in list(NULL, exp(rnorm(rows, sd = 30)))) {
      classes <- diag(3)[rep_len(1:3, rows), , drop = FALSE]
      expect_null(check_source_summary(source_summary(
        features,
        rnorm(rows),
        numeric(rows),
        weights
      )))
      expect_null(check_source_summary(source_summary(features[0], classes, classes / 2, weights)))
    }
  }
})

test_that("a handful of clusters gives a standard error like that of their means", {
  set.seed(31)
  effects <- c(-1, -0.5, 0, 0.5, 1)
  d <- data.frame(x = rnorm(600), site = rep(1:5, 120))
  d$y <- d$x + effects[d$site] + rnorm(600)
  for (method in c("mcboost", "doubly_robust")) {
    for (learner in list(NULL, "glm")) {
      result <- transport(y ~ x, d, d, method, cluster = site, learner = learner)
      expect_gt(result$std.error, sd(effects) / sqrt(5))
      expect_lt(result$std.error, 2 * sd(effects) / sqrt(5))
    }
  }
})
