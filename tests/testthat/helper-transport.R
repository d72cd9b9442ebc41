# People whose covariates move with `shift`; `mean` is the expected outcome.
draw_people <- function(rows, shift = 0) {
  people <- data.frame(
    x = rnorm(rows, shift),
    z = rnorm(rows),
    sex = c("female", "male")[1 + rbinom(rows, 1, plogis(shift / 2))],
    region = factor(sample(c("north", "south", "west"), rows, TRUE), c("west", "north", "south")),
    w = runif(rows, 0.5, 2),
    psu = sample.int(30, rows, TRUE)
  )
  people$mean <- people$x + people$x^2 / 2 + (people$sex == "male")
  people$y <- people$mean + rnorm(rows)
  people$ill <- rbinom(rows, 1, plogis(people$mean - 1))
  people
}

# A fit that predicts a constant and has only an intercept in its correction.
constant_fit <- function(source, ...) mcboost(y ~ 1, source, ...)

# A fit that returns the score column `mean` unchanged, so that a target's variance is known.
exact_fit <- function(source) {
  source$y <- source$mean
  mcboost(y - mean ~ x + sex + region, source, max_iter = 0)
}
