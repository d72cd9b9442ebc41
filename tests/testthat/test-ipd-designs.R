test_that("classical fits agree with survey on stratified, clustered and replicate designs", {
  skip_if_not_installed("survey")
  api <- new.env()
  utils::data("api", package = "survey", envir = api)
  stratified <- survey::svydesign(
    ~1,
    strata = ~stype,
    weights = ~pw,
    fpc = ~fpc,
    data = api$apistrat
  )
  clustered <- survey::svydesign(~dnum, weights = ~pw, fpc = ~fpc, data = api$apiclus1)
  totals <- data.frame(stype = c("E", "H", "M"), Freq = c(4421, 755, 1018))
  designs <- list(
    stratified,
    clustered,
    subset(stratified, meals > 20),
    survey::svydesign(~ dnum + snum, fpc = ~ fpc1 + fpc2, data = api$apiclus2),
    survey::postStratify(clustered, ~stype, totals),
    survey::as.svrepdesign(clustered),
    survey::as.svrepdesign(stratified, type = "bootstrap", replicates = 20, mse = TRUE)
  )
  for (design in designs) {
    reference <- survey::svyglm(api00 ~ ell + meals, design)
    fit <- fit_classical(api00 - api99 ~ ell + meals, design)
    expect_equal(
      c(coef(fit), fit$se),
      c(coef(reference), survey::SE(reference)),
      ignore_attr = TRUE
    )
    reference <- survey::svyglm(
      I(api00 > 650) ~ ell,
      design,
      family = quasibinomial(),
      control = list(epsilon = 1e-14)
    )
    fit <- fit_classical(I(api00 > 650) - I(api99 > 650) ~ ell, design)
    expect_equal(vcov(fit), vcov(reference), tolerance = 1e-5, ignore_attr = TRUE)
  }
})

test_that("columns give the variance of the same design in survey and sandwich", {
  skip_if_not_installed("survey")
  skip_if_not_installed("sandwich")
  d <- ipd_rows(400, 0)
  expect_equal(
    vcov(fit_classical(event - chance ~ x + g, d, cluster = cluster)),
    sandwich::vcovCL(glm(event ~ x + g, binomial, d, control = tight), ~cluster, type = "HC0"),
    tolerance = 1e-6
  )
  d <- transform(ipd_rows(), psu = cluster %/% 4)
  nested <- survey::svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
  rows <- survey::svydesign(~1, strata = ~stratum, weights = ~w, data = d)
  for (model in names(ipd_formulas)) {
    for (p in list(NULL, ~p)) {
      fit <- function(...) fit_model(model, small_sample = FALSE, label_prob = p, ...)
      expect_same_fit(fit(d, weights = w, strata = stratum, cluster = psu), fit(nested), 1e-6)
      if (model != "quantile") {
        expect_same_fit(
          fit(d, weights = w, strata = stratum, lambda = 0.8),
          fit(rows, lambda = 0.8),
          1e-6
        )
      }
    }
  }
})

test_that("a mean's variance under mixed clusters is that of its linearisation", {
  d <- ipd_rows()
  part <- function(z, rows) rows * d$w / sum(d$w[rows]) * (z - weighted.mean(z[rows], d$w[rows]))
  totals <- rowsum(part(d$y - d$f, d$labeled) + part(d$f, !d$labeled), d$cluster)
  fit <- fit_model("mean", d, method = "ppi", weights = w, cluster = cluster, small_sample = FALSE)
  expect_equal(c(vcov(fit)), 40 / 39 * sum(totals^2))
})

test_that("singleton clusters are independent rows, and few clusters have few degrees of freedom", {
  d <- transform(ipd_rows(), id = seq_len(1000))
  for (model in c("ols", "logistic", "multinomial")) {
    fit <- function(...) fit_model(model, d, method = "ppi_plusplus", lambda = 0.7, ...)
    expect_same_fit(fit(cluster = id), fit(), tolerance = 2e-3)
  }
  expect_lte(max(fit_model("ols", d, cluster = cluster %% 8)$df), 7)
})

test_that("design-based supervised learning is a regression on corrected outcomes", {
  skip_if_not_installed("sandwich")
  d <- ipd_rows()
  reference <- lm(I(f + labeled / p * (y - f)) ~ x + g, d)
  fit <- fit_model("ols", d, method = "dsl", label_prob = p, small_sample = FALSE)
  expect_equal(coef(fit), coef(reference))
  expect_equal(vcov(fit), sandwich::sandwich(reference))
  expect_same_fit(
    fit_model("ols", d, method = "dsl"),
    fit_model("ols", transform(d, p = 0.2), method = "ppi_plusplus", lambda = 1, label_prob = p)
  )
  expect_same_fit(
    ipd(y - f ~ x, transform(d, y = ifelse(labeled, y, NA)), label_prob = p),
    ipd(y - f ~ x, d[d$labeled, ], unlabeled_data = subset(d, !labeled, -c(y, p)), label_prob = p)
  )
})

test_that("labelling probabilities undo selection on the outcome's prediction", {
  d <- transform(ipd_rows(0, 20000), p = 0.02 + 0.4 * plogis(2 * f - 3))
  d$labeled <- runif(20000) < d$p
  truth <- c(mean = mean(d$y), quantile = median(d$y))
  for (model in names(truth)) {
    for (method in c("adaptive", "classical", "ppi_plusplus", "pspa", "pdc")) {
      fit <- fit_model(model, d, method = method, label_prob = p)
      expect_lt(abs(coef(fit) - truth[[model]]), 3 * fit$se)
    }
  }
})

test_that("a predicted covariate is corrected, inside interactions and transformations", {
  d <- ipd_rows(500, 10000)
  d <- transform(d, y = 2 * x + x^2 * (g == "b") + rnorm(10500), x_hat = x_hat + 0.3)
  d$g_hat <- ifelse(runif(10500) < 0.1, sample(d$g), d$g)
  truth <- coef(lm(y ~ x + I(x^2) * g, d))
  predicted <- c(x = "x_hat", g = "g_hat")
  hidden <- transform(d, x = ifelse(labeled, x, NA), g = ifelse(labeled, g, ""))
  for (method in c("adaptive", "ppi_plusplus", "chen", "pspa")) {
    fit <- ipd(y ~ x + I(x^2) * g, hidden, predicted = predicted, method = method)
    expect_equal(fit$n, 500)
    expect_lt(max(abs(coef(fit) - truth) / fit$se), 3.5)
  }
  naive <- ipd(y ~ x + I(x^2) * g, hidden, predicted = predicted, method = "naive")
  filled <- transform(d, x = ifelse(labeled, x, x_hat), g = ifelse(labeled, g, g_hat))
  expect_equal(coef(naive), coef(lm(y ~ x + I(x^2) * g, filled)))
  expect_gt(max(abs(coef(naive) - truth) / naive$se), 5)
  expect_lt(glance(ipd(y ~ x + g, hidden, predicted = predicted))$width_ratio, 0.85)
})

test_that("`predicted` may name the outcome", {
  d <- ipd_rows()
  expect_same_fit(fit_rows(y ~ x, d, predicted = c(y = "f")), fit_rows(y - f ~ x, d))
  expect_same_fit(
    fit_rows(y ~ x, d, predicted = c(y = "f", x = "x_hat")),
    ipd(
      y - f ~ x,
      d[d$labeled, ],
      unlabeled_data = d[!d$labeled, c("f", "x_hat")],
      predicted = c(x = "x_hat")
    )
  )
})
