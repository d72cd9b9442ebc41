# Designs shared by the treatment-effect benchmarks. Ten standard normal features, of which the
# first four have their mean moved by `shift`. A hidden normal variable adds to the outcome, and
# under hidden confounding it also drives treatment, the more so where x4 is high.

cate_designs <- list(
  linear = list(
    baseline = function(d) d$x1 + 0.5 * d$x2 - d$x5,
    effect = function(d) 1 + 0.8 * d$x1 + 0.5 * d$x3
  ),
  stepwise = list(
    baseline = function(d) 2 * (d$x1 > 0) - (d$x2 > 0.5) + (d$x5 > 0),
    effect = function(d) 1.5 * (d$x1 > 0.3) + (d$x3 > 0) * (d$x2 > -0.5)
  ),
  curved = list(
    baseline = function(d) sin(1.5 * d$x1) + 0.5 * d$x2^2 + 0.5 * d$x3 * d$x5,
    effect = function(d) log1p(exp(2 * d$x1)) + sin(d$x3)
  )
)

# `assignment` is "random", "observed" (it depends on the features alone) or "hidden".
draw_study <- function(design, rows, shift = 0, assignment = "random") {
  x <- matrix(rnorm(rows * 10), rows, dimnames = list(NULL, paste0("x", 1:10)))
  x[, 1:4] <- x[, 1:4] + shift
  d <- as.data.frame(x)
  hidden <- rnorm(rows)
  logit <- switch(
    assignment,
    random = 0,
    observed = 0.5 * d$x1 - 0.5 * d$x2,
    hidden = 0.5 * d$x1 - 0.5 * d$x2 + hidden * (1 + plogis(2 * d$x4))
  )
  d$w <- rbinom(rows, 1, plogis(logit))
  d$effect <- design$effect(d)
  d$y <- design$baseline(d) + d$w * d$effect + 0.8 * hidden + 0.6 * rnorm(rows)
  d
}

cate_features <- paste0("x", 1:10)
cate_formula <- reformulate(cate_features, "y")
