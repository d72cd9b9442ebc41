#' The target's rows, then the source's
#' @inheritParams weight_to_target
#' @noRd
pool_samples <- function(source, target) {
  features <- seq_along(source$features)
  list(
    columns = Map(c, target$columns[features], source$columns[features]),
    weights = c(target$weights, source$weights),
    in_target = rep(c(TRUE, FALSE), c(length(target$weights), length(source$weights)))
  )
}

#' Model which sample a row is in
#' @param pooled Result of [pool_samples()].
#' @param rows Integer vector of the pooled rows to fit on.
#' @param propensity A name in `propensity_models`.
#' @return A list of each pooled row's `odds` of being in the target (0 outside `rows`), and
#'   `influence`. That function takes the pooled rows' influence on a weighted mean, with the odds
#'   held fixed, and returns the influence that they have through the odds.
#' @noRd
fit_propensity <- function(pooled, rows, propensity) {
  in_target <- pooled$in_target[rows]
  weights <- pooled$weights[rows]
  weights <- weights / c(mean(weights[!in_target]), mean(weights[in_target]))[1L + in_target]
  columns <- lapply(pooled$columns, `[`, rows)
  basis <- propensity_models[[propensity]](columns, in_target, weights)
  input <- list(in_target = as.double(in_target), weights = weights)
  fit <- .Call(ffi_fit_propensity, basis, input, native_runtime()) %||%
    abort_rectify(
      "propensity",
      c(
        "The propensity model did not converge.",
        i = "Try fewer covariates, or {.code propensity = \"tree\"}."
      )
    )
  logits <- drop(basis_multiply(basis, fit$coefficients))
  errors <- weights * (in_target - stats::plogis(logits))
  odds <- numeric(length(pooled$in_target))
  odds[rows] <- exp(logits - max(logits[!in_target]))
  list(odds = odds, influence = function(direct) {
    gradient <- basis_cross_product(basis, direct[rows, , drop = FALSE])
    direct[rows, ] <- errors * basis_multiply(basis, fit$inverse %*% gradient)
    direct
  })
}

# Each returns the basis of a logistic regression.
propensity_models <- list(
  logit = function(columns, in_target, weights) logit_basis(columns, length(weights)),
  interactions = function(columns, in_target, weights) logit_basis(columns, length(weights), TRUE),
  tree = function(columns, in_target, weights) {
    logit_basis(list(leaf = propensity_leaves(columns, in_target, weights)), length(weights))
  }
)

#' @param columns Named list of results of [basis_column()].
#' @param rows Integer; the number of rows.
#' @param products Flag; add the product of every two variables?
#' @noRd
logit_basis <- function(columns, rows, products = FALSE) {
  most_terms <- 1000L
  pieces <- Map(logit_atoms, columns, seq_along(columns), rlang::names2(columns))
  atoms <- stack_fields(c(list(new_atoms(0L, integer())), pieces))
  size <- length(atoms$variable)
  count <- size + products * (size^2 - sum(tabulate(atoms$variable)^2)) / 2
  if (count > most_terms) {
    abort_rectify(
      "limit",
      c(
        "The propensity model would have {count} terms, and the limit is {most_terms}.",
        i = "Use fewer covariates or interactions, or {.code propensity = \"tree\"}."
      )
    )
  }
  pairs <- if (products) t(which(outer(atoms$variable, atoms$variable, `<`), arr.ind = TRUE))
  bind_basis(atoms, cbind(single_terms(0:size), pairs), columns, rows, limit = Inf)
}

#' A number and whether it is missing, or a factor's levels other than the commonest
#' @param x Result of [basis_column()].
#' @param variable Integer; its position.
#' @param name String.
#' @noRd
logit_atoms <- function(x, variable, name) {
  if (!is.factor(x)) {
    finite <- x[is.finite(x)]
    spread <- if (length(finite) > 1L) stats::sd(finite) else 0
    varies <- is.finite(spread) && spread > 0
    kinds <- atom_levels[c("value", "missing")][c(varies, length(finite) < length(x))]
    return(new_atoms(variable, kinds, if (varies) mean(finite) else 0, if (varies) spread else 1))
  }
  most_levels <- 300L
  counts <- c(tabulate(x, nlevels(x)), sum(is.na(x)))
  ranked <- order(counts, decreasing = TRUE)[seq_len(sum(counts > 0L))]
  if (length(ranked) > most_levels) {
    warn_rectify(
      "levels",
      c(
        "The propensity model joins all but the {most_levels} commonest levels of {.var {name}}.",
        i = "{.code method = \"mcboost\"} uses every level."
      )
    )
  }
  kept <- if (length(ranked) > most_levels) ranked[seq_len(most_levels)] else ranked[-1L]
  new_atoms(variable, c(seq_len(nlevels(x)), atom_levels[["missing"]])[kept])
}

#' The leaves of a tree that tells the samples apart, with no random numbers drawn
#' @inheritParams logit_basis
#' @param in_target Logical vector.
#' @param weights Numeric vector.
#' @noRd
propensity_leaves <- function(columns, in_target, weights) {
  need_package("rpart", "for a propensity tree")
  rows <- length(weights)
  if (!length(columns)) {
    return(factor(integer(rows)))
  }
  names(columns) <- paste0("x", seq_along(columns))
  frame <- new_frame(c(list(in_target = as.double(in_target)), columns))
  # A leaf should expect twenty rows of the smaller sample, and a split must beat chance.
  smaller_share <- min(mean(in_target), 1 - mean(in_target))
  control <- rpart::rpart.control(
    minbucket = min(ceiling(20 / smaller_share), rows),
    cp = 2 * log(rows) / effective_rows(weights),
    maxdepth = 8L,
    xval = 0L,
    maxcompete = 0L,
    maxsurrogate = 0L
  )
  tree <- rpart::rpart(in_target ~ ., frame, weights, na.action = stats::na.pass, control = control)
  factor(unname(tree$where))
}
