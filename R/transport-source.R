#' What transport() needs to know about the source, without its rows
#'
#' One ridge regression of the out-of-fold residuals on a bounded basis: the features, the groups
#' and the prediction, with their squares and products. Averaged over a target, its fitted values
#' correct the predictor's mean there, and its covariance gives the source's share of the variance.
#' @param features,groups Plain data frames of numbers and factors; `groups` may be `NULL`.
#' @param outcome,out_of_fold Numeric vectors on the response scale, or matrices with a column for
#'   each class.
#' @param weights,cluster Vectors, or `NULL`.
#' @return A small list of plain data.
#' @noRd
source_summary <- function(
  features,
  outcome,
  out_of_fold,
  weights = NULL,
  cluster = NULL,
  groups = NULL
) {
  fit_source(features, outcome, out_of_fold, weights, cluster, groups)$summary
}

#' @inheritParams source_summary
#' @return A list of the `summary`, and of what must not be saved because it reveals rows: the bound
#'   `basis`, the regression's `problem`, its `inverse` Hessian, and each unit's `inflations`.
#'   `has_few_clusters` says whether the variance was given a floor.
#' @noRd
fit_source <- function(features, outcome, out_of_fold, weights, cluster, groups) {
  outcome <- as.matrix(outcome)
  out_of_fold <- as.matrix(out_of_fold)
  columns <- source_columns(features, groups, out_of_fold)
  if (any(weights == 0)) {
    kept <- which(weights > 0)
    columns <- lapply(columns, `[`, kept)
    outcome <- outcome[kept, , drop = FALSE]
    out_of_fold <- out_of_fold[kept, , drop = FALSE]
    weights <- weights[kept]
    cluster <- cluster[kept]
  }
  rows <- nrow(outcome)
  weights <- if (is.null(weights)) rep(1, rows) else weights / max(weights)
  effective <- effective_rows(weights)
  weights <- weights * (effective / sum(weights))

  center <- drop(crossprod(weights, outcome)) / effective
  summary <- c(
    describe_source(columns, weights),
    list(
      format_version = 1L,
      rows = rows,
      effective_rows = effective,
      center = center,
      is_proportion = all(
        outcome == 0 | outcome == 1,
        min(out_of_fold) >= 0,
        max(out_of_fold) <= 1
      ),
      feature_count = length(features),
      group_count = length(groups)
    )
  )
  summary$units <- if (is.null(cluster)) rows else length(unique(cluster))
  # Out of fold, the prediction tells the folds apart. With few clusters to a fold, a term for it
  # would absorb the very differences between clusters that the variance must count.
  has_few_clusters <- !is.null(cluster) && summary$units < 20L
  if (has_few_clusters) {
    is_prediction <- summary$atoms$variable > summary$feature_count + summary$group_count
    summary$atoms$kind[is_prediction] <- "none"
  }
  summary$terms <- choose_terms(summary, columns, weights, outcome)
  basis <- bind_basis(summary$atoms, summary$terms, columns, rows)

  slopes <- correction_slopes(summary, out_of_fold)
  summary$mean_slope <- sum(weights * slopes) / effective
  residuals <- outcome - out_of_fold
  noise <- drop(crossprod(weights, residuals^2)) / effective
  problem <- c(
    cluster_units(cluster),
    list(
      residuals = residuals,
      weights = weights,
      slopes = slopes / summary$mean_slope,
      penalties = term_penalties(summary$terms),
      noise = noise
    )
  )
  # With this many units a term, the average leverage is as good as each one's own.
  problem$leverage <- summary$units < 50 * ncol(summary$terms)
  fit <- .Call(ffi_fit_correction, basis, problem, native_runtime())
  inflation <- if (problem$leverage) 1 else 1 / (1 - ncol(summary$terms) / summary$units)
  summary$coefficients <- fit$coefficients / summary$mean_slope
  own_means <- basis_cross_product(basis, weights * slopes) / effective
  with_variance <- function(fit) {
    summary$covariances <- lapply(fit$covariances, `*`, (inflation / summary$mean_slope)^2)
    summary$own_variance <- sum(correction_variances(summary, t(own_means)))
    summary
  }
  summary <- with_variance(fit)
  if (has_few_clusters) {
    # Boosting can absorb them too, so the outcome's own regression sets a floor.
    plain <- replace(problem, "residuals", list(outcome - rep(center, each = rows)))
    floored <- with_variance(.Call(ffi_fit_correction, basis, plain, native_runtime()))
    if (floored$own_variance > summary$own_variance) summary <- floored
  }
  list(
    summary = summary,
    basis = basis,
    problem = problem,
    inverse = fit$inverse,
    has_few_clusters = has_few_clusters,
    inflations = if (problem$leverage) fit$inflations else inflation
  )
}

#' The variables of the basis, in an order that the source and every target share
#' @inheritParams source_summary
#' @param predictions Numeric matrix, or `NULL`.
#' @noRd
source_columns <- function(features, groups, predictions = NULL) {
  prediction <- if (identical(ncol(predictions), 1L)) list(`(prediction)` = predictions)
  lapply(c(as.list(features), as.list(groups), prediction), basis_column)
}

#' How far a unit of correction moves each prediction: a probability moves on the logit scale
#' @param summary Result of [source_summary()].
#' @param predictions Numeric matrix.
#' @noRd
correction_slopes <- function(summary, predictions) {
  if (summary$is_proportion && ncol(predictions) == 1L) {
    pmax.int(predictions * (1 - predictions), 0.01)
  } else {
    rep(1, nrow(predictions))
  }
}

#' The variance of the mean correction, for each population and output
#' @param summary Result of [source_summary()].
#' @param means Matrix with a row for each population: its mean of the slope times the basis.
#' @noRd
correction_variances <- function(summary, means) {
  variances <- lapply(summary$covariances, function(v) pmax(rowSums((means %*% v) * means), 0))
  matrix(unlist(variances), nrow(means))
}

#' Ridge penalties, as numbers of rows with no residual
#' @param terms Integer matrix with two rows.
#' @noRd
term_penalties <- function(terms) {
  c(1e-6, 1, 4)[1L + colSums(terms > 0L)]
}

#' The rows in order of their cluster and where each cluster starts, both counted from 0
#' @param cluster Vector, or `NULL`.
#' @noRd
cluster_units <- function(cluster) {
  if (!is.null(cluster)) {
    units <- match(cluster, unique(cluster))
    list(order = order(units) - 1L, starts = c(0L, cumsum(tabulate(units))))
  }
}

#' The terms that the source can afford, most useful first
#'
#' The cost grows with the square of their number, and so does the size of a saved fit.
#' @param summary The part of [source_summary()] that is known by now.
#' @param columns Result of [source_columns()].
#' @param weights Numeric vector.
#' @param outcome Numeric matrix.
#' @noRd
choose_terms <- function(summary, columns, weights, outcome) {
  atoms <- summary$atoms
  usable <- which(atoms$kind != "none")
  centered <- weights * (outcome - rep(summary$center, each = nrow(outcome)))
  covariances <- basis_cross_product(
    bind_basis(atoms, single_terms(usable), columns, summary$rows),
    centered
  )
  is_number <- atoms$kind[usable] == "number"
  variances <- ifelse(is_number, 1, atoms$mean[usable] * (1 - atoms$mean[usable]))
  importance <- rowSums(abs(covariances)) / sqrt(pmax(variances, 1e-12))
  importance <- importance / max(importance, .Machine$double.xmin)
  group_names <- names(columns)[summary$feature_count + seq_len(summary$group_count)]
  is_group <- !is_number & names(columns)[atoms$variable[usable]] %in% group_names
  importance[is_group] <- pmax(importance[is_group], 0.5)

  most <- min(max(length(usable) + 64, 96), 256) / sqrt(max(ncol(outcome) / 2, 1))
  best <- utils::head(order(importance, decreasing = TRUE), min(most, summary$effective_rows / 3))
  room <- max(floor(min(most, summary$effective_rows / 5)) - length(best) - 1, 0)
  prediction <- summary$feature_count + summary$group_count + 1L
  products <- rank_products(atoms, usable[best], importance[best], prediction)
  products <- products[, seq_len(min(2 * room, ncol(products))), drop = FALSE]
  products <- drop_thin_cells(products, atoms, columns, summary$rows)
  products <- products[, seq_len(min(room, ncol(products))), drop = FALSE]
  cbind(single_terms(c(0L, sort(usable[best]))), products)
}

#' Squares, then products by the importance of both factors
#'
#' The prediction is multiplied only by indicators. It is curved already, and a higher power would
#' magnify the gap between its out-of-fold values and the final ones.
#' @param atoms The atoms of [describe_source()].
#' @param chosen Integer vector of positions among them.
#' @param importance Numeric vector from 0 to 1, for each of `chosen`.
#' @param prediction Integer; the prediction's position among the variables.
#' @noRd
rank_products <- function(atoms, chosen, importance, prediction) {
  first <- sequence(seq_along(chosen))
  second <- rep(seq_along(chosen), seq_along(chosen))
  variable <- atoms$variable[chosen]
  is_number <- atoms$kind[chosen] == "number"
  is_curve <- is_number[first] & is_number[second]
  is_square <- is_curve & first == second
  has_prediction <- variable[first] == prediction | variable[second] == prediction
  scores <- importance[first] * importance[second] + is_square
  allowed <- which((is_square | variable[first] != variable[second]) & !(is_curve & has_prediction))
  ranked <- allowed[order(scores[allowed], decreasing = TRUE)]
  rbind(chosen[first[ranked]], chosen[second[ranked]])
}

#' Leave out the crossings of two indicators that only a few rows share
#'
#' Empty ones stay: a target with rows there gets a larger standard error.
#' @param products Integer matrix of terms.
#' @inheritParams bind_basis
#' @noRd
drop_thin_cells <- function(products, atoms, columns, rows) {
  is_indicator <- atoms$kind == "indicator"
  cells <- which(is_indicator[products[1L, ]] & is_indicator[products[2L, ]])
  basis <- bind_basis(atoms, products[, cells, drop = FALSE], columns, rows)
  counts <- basis_cross_product(basis, rep(1, rows))
  thin <- cells[counts > 0 & counts < least_cell_rows]
  products[, setdiff(seq_len(ncol(products)), thin), drop = FALSE]
}
