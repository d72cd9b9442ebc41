#' Simulate outcomes and biased predictions of them
#'
#' Draws training, labeled and unlabeled rows from one population, fits a model on the training
#' rows, and predicts every row with it. The model is a ridge regression that shrinks far too much,
#' so an analysis that takes its predictions for the truth goes visibly wrong.
#'
#' `X1` to `X4` are independent standard normals. The predictor sees all four, so it knows more than
#' a regression on `X1` does. The true coefficients of `Y ~ X1` are:
#'
#' | `model` | `Y` and `f` | Intercept | `X1` |
#' |---|---|---|---|
#' | `"mean"`, `"quantile"`, `"ols"` | numbers | 2, also the mean and median | `effect` |
#' | `"logistic"` | 0 or 1 | 0 | `effect` |
#' | `"poisson"` | counts | 1 | `effect` |
#' | `"multinomial"` | the classes `A`, `B` and `C` | 0 | `effect`, for `B` and for `C` |
#'
#' @param n Three whole numbers: the training, labeled and unlabeled rows.
#' @param effect Number; the coefficient of `X1`, on the link scale. For counts, from -3 to 3.
#' @param sigma_Y Number; the standard deviation of the noise in a continuous outcome.
#' @param model One of `"mean"`, `"quantile"`, `"ols"`, `"logistic"`, `"poisson"` and
#'   `"multinomial"`.
#' @param shift,scale Numbers; continuous predictions become `shift + scale * f`. Like `sigma_Y`,
#'   they must keep their defaults for the other models.
#' @return A data frame with `X1` to `X4`, the outcome `Y`, the prediction `f`, and `set_label`
#'   (`"training"`, `"labeled"` or `"unlabeled"`). `Y` is kept on the unlabeled rows, to compare an
#'   analysis with the one that knows every outcome.
#' @examples
#' set.seed(1)
#' data <- simdat(c(300, 100, 2000))
#' unlabeled <- data[data$set_label == "unlabeled", ]
#' coef(lm(Y ~ X1, unlabeled))
#' coef(lm(f ~ X1, unlabeled))
#' @export
simdat <- function(
  n = c(300, 300, 300),
  effect = 1,
  sigma_Y = 1, # nolint: object_name_linter.
  model = "ols",
  shift = 0,
  scale = 1
) {
  continuous <- c("mean", "quantile", "ols")
  check_choice(model, "model", c(continuous, "logistic", "poisson", "multinomial"))
  if (!is.numeric(n) || length(n) != 3L) {
    abort_argument(n, "n", "three numbers: the training, labeled and unlabeled rows")
  }
  for (i in 1:3) {
    check_number(n[[i]], sprintf("n[%d]", i), as.integer(i == 1L), 1e8, whole = TRUE)
  }
  largest <- 1e100
  largest_effect <- if (model == "poisson") 3 else largest
  check_number(effect, "effect", -largest_effect, largest_effect)
  check_number(sigma_Y, "sigma_Y", 0, largest)
  check_number(shift, "shift", -largest, largest)
  check_number(scale, "scale", -largest, largest)
  changed <- c("sigma_Y", "shift", "scale")[c(sigma_Y != 1, shift != 0, scale != 1)]
  if (!model %in% continuous && length(changed)) {
    abort_rectify("argument", "The {.val {model}} model has no use for {.arg {changed}}.")
  }

  rows <- sum(n)
  x <- matrix(stats::rnorm(4 * rows), rows, dimnames = list(NULL, paste0("X", 1:4)))
  # Standard normal, and uncorrelated with every covariate.
  radius <- stats::qnorm(stats::pchisq(x[, 3L]^2 + x[, 4L]^2, 2))
  signal <- effect * x[, 1L]
  noise <- stats::rnorm(rows)
  learn <- function(y) shrunken_predictions(cbind(1, x, radius), y, seq_len(n[[1L]]))
  outcomes <- if (model %in% continuous) {
    y <- 2 + signal + x[, 2L] + 1.5 * radius + sigma_Y * noise
    list(Y = y, f = shift + scale * drop(learn(y)))
  } else {
    simulate_discrete(model, signal, stats::pnorm(0.8 * radius + 0.6 * noise), learn)
  }
  data.frame(x, outcomes, set_label = rep(c("training", "labeled", "unlabeled"), n))
}

#' Outcomes by inversion, so that `Y ~ X1` follows the model exactly
#' @param model String.
#' @param signal Numeric vector; the effect of `X1`.
#' @param rank Numeric vector, uniform and independent of `signal`.
#' @param learn Function from a vector or matrix of outcomes to a matrix of their predictions.
#' @noRd
simulate_discrete <- function(model, signal, rank, learn) {
  if (model == "poisson") {
    y <- stats::qpois(rank, exp(1 + signal))
    return(list(Y = y, f = round(pmax(expm1(drop(learn(log1p(y)))), 0))))
  }
  others <- if (model == "logistic") 1L else 2L
  baseline <- stats::plogis(-signal - log(others))
  y <- (rank > baseline) + (others == 2L & rank > (1 + baseline) / 2)
  f <- max.col(learn(outer(y, 0:others, `==`)), "first") - 1L
  outcomes <- list(Y = y, f = f)
  if (others == 1L) outcomes else lapply(outcomes, factor, 0:2, c("A", "B", "C"))
}

#' A ridge regression that loses about a third of every coefficient, the intercept included
#' @param x Numeric matrix with columns of unit scale.
#' @param y Vector or matrix.
#' @param training Integer vector of rows.
#' @noRd
shrunken_predictions <- function(x, y, training) {
  seen <- x[training, , drop = FALSE]
  penalty <- diag(length(training) / 2, ncol(x))
  x %*% solve(crossprod(seen) + penalty, crossprod(seen, as.matrix(y)[training, , drop = FALSE]))
}
