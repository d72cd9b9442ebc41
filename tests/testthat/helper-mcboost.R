# Rows whose score f ignores the region, which moves the logit by `gap` each way.
scored_rows <- function(rows, gap = 0.9) {
  d <- data.frame(
    x = rnorm(rows),
    z = runif(rows),
    region = sample(c("north", "south", "west"), rows, TRUE)
  )
  d$f <- plogis(d$x)
  d$truth <- plogis(d$x + gap * ((d$region == "north") - (d$region == "south")))
  d$y <- rbinom(rows, 1, d$truth)
  d
}

# The expected log loss of p beyond that of the true probabilities.
excess_loss <- function(p, truth) {
  mean(truth * log(truth / p) + (1 - truth) * log((1 - truth) / (1 - p)))
}

rpart_auditor <- function(x, residual, weights) {
  tree <- rpart::rpart(residual ~ ., cbind(x, residual = residual), xval = 0)
  function(x) predict(tree, x)
}

# Does a serialised object hold any environment but the global and base ones, or namespaces?
holds_environment <- function(object) {
  found <- FALSE
  serialize(object, NULL, refhook = function(reference) {
    found <<- TRUE
    NULL
  })
  found
}

# A copy of a nested list with one random part removed, replaced or altered.
damage_at_random <- function(x) {
  if (is.list(x) && length(x) && runif(1) < 0.9) {
    k <- sample.int(length(x), 1L)
    kept <- attributes(x)
    x <- unclass(x)
    x[k] <- list(damage_at_random(x[[k]]))
    attributes(x) <- kept
    return(x)
  }
  if (is.numeric(x) && length(x) && runif(1) < 0.6) {
    wrong <- if (is.integer(x)) {
      c(NA, -1L, 7L, .Machine$integer.max)
    } else {
      c(NA, -1, 0.5, 99, 3e9, Inf)
    }
    x[sample.int(length(x), 1L)] <- sample(wrong, 1L)
    return(x)
  }
  shorter <- if (is.atomic(x) || is.list(x)) unclass(x)[-1L]
  sample(list(NULL, NA, "text", -1L, 1e10, list(), list(1), numeric(), shorter), 1L)[[1L]]
}

# The class of what happens to `code`: "value", "rectify_error", or another error's message.
outcome_of <- function(code) {
  tryCatch(
    {
      suppressWarnings(code)
      "value"
    },
    rectify_error = function(error) "rectify_error",
    error = function(error) paste(conditionMessage(error), deparse1(conditionCall(error)))
  )
}
