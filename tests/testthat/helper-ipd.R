# Rows with every kind of outcome and its prediction. The first `labeled` rows are the labeled ones.
ipd_rows <- function(labeled = 200, unlabeled = 800, seed = 1) {
  set.seed(seed)
  rows <- labeled + unlabeled
  d <- data.frame(
    x = rnorm(rows),
    z = runif(rows, 1, 3),
    g = sample(c("a", "b", "c"), rows, TRUE),
    w = runif(rows, 0.5, 3),
    cluster = sample(40, rows, TRUE),
    labeled = seq_len(rows) <= labeled
  )
  signal <- 0.6 * d$x + 0.4 * (d$g == "b") + 1.5 * rnorm(rows)
  guess <- signal + rnorm(rows, sd = 0.6)
  grade <- function(s) c("low", "mid", "top")[findInterval(s, c(-0.7, 0.9)) + 1]
  cbind(
    d,
    stratum = d$cluster %% 4,
    p = labeled / rows * (0.5 + runif(rows)),
    x_hat = d$x + rnorm(rows, sd = 0.4),
    y = 1 + signal + rnorm(rows, sd = 0.5),
    f = 1.3 + 0.8 * guess,
    event = rbinom(rows, 1, plogis(2 * signal)),
    chance = plogis(2 * guess),
    call = 1 * (guess > 0),
    count = rpois(rows, exp(signal / 3)),
    rate = exp(guess / 3),
    grade = grade(signal),
    grade_hat = grade(guess)
  )
}

ipd_formulas <- list(
  mean = y - f ~ 1,
  quantile = y - f ~ 1,
  ols = y - f ~ x + g,
  logistic = event - chance ~ x + g,
  poisson = count - rate ~ x + g,
  multinomial = grade - grade_hat ~ x
)

fit_rows <- function(formula, data = ipd_rows(), ...) {
  ipd(formula, data, label = "labeled", ...)
}

fit_model <- function(model, data = ipd_rows(), ...) {
  fit_rows(ipd_formulas[[model]], data, model = model, ...)
}

fit_classical <- function(formula, data, ...) {
  ipd(formula, data, method = "classical", small_sample = FALSE, ...)
}

expect_same_fit <- function(fit, other, tolerance = 1e-8) {
  expect_equal(unname(coef(fit)), unname(coef(other)), tolerance = tolerance)
  expect_equal(unname(vcov(fit)), unname(vcov(other)), tolerance = tolerance)
}

expect_refused <- function(expr, kind, regexp = NULL) {
  expect_error(expr, regexp, class = paste0("rectify_error_", kind))
}

tight <- stats::glm.control(epsilon = 1e-14, maxit = 100)
