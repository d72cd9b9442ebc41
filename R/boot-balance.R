# Labelling that depends on the predictions, or on a column that the statistic reads, shows as a gap
# between the labeled rows' means and all rows'. ipd() closes such gaps with weights. A statistic
# need not take weights, so here the estimate is regressed on the gaps, which to first order is the
# same.

#' The functions of a row on which its chance of a label may depend
#' @inheritParams measure_observed
#' @param value The statistic on the labeled rows' true values.
#' @param most Number of terms to keep.
#' @return A list of their `values` as a matrix, the `block` of each, which is 1 for a column and 2
#'   for its square, the `columns` that they come from, and the rows' weights. `NULL` if there are
#'   none.
#' @noRd
balance_terms <- function(measure, sample, units, value, most) {
  labeled <- which(sample$is_labeled)
  names <- c(names(sample$design$predicted), columns_read(measure, sample, units, value))
  columns <- Filter(length, lapply(sample$predicted[names], balance_columns, labeled))
  linear <- do.call(cbind, columns)
  if (!length(linear) || most < 1) {
    return(NULL)
  }
  is_curved <- apply(linear[labeled, , drop = FALSE], 2L, function(x) length(unique(x)) > 2L)
  kept <- seq_len(min(ncol(linear) + sum(is_curved), most))
  block <- rep(1:2, c(ncol(linear), sum(is_curved)))[kept]
  chosen <- c(seq_along(is_curved), which(is_curved))[kept]
  values <- linear[, chosen, drop = FALSE]
  values[, block == 2L] <- values[, block == 2L]^2
  list(
    values = values,
    block = block,
    columns = rep(names(columns), vapply(columns, ncol, 0L))[chosen],
    weights = sample$weights / max(sample$weights),
    label_weights = label_weights(sample) / max(sample$weights) * sample$is_labeled
  )
}

#' The columns, known on every row, whose order among the labeled rows matters to the statistic
#' @inheritParams balance_terms
#' @noRd
columns_read <- function(measure, sample, units, value) {
  most <- 200L
  design <- sample$design
  names <- setdiff(names(sample$true), c(names(design$predicted), design$columns$cluster$name))
  drawn <- observed_rows(units)
  drawn <- lapply(drawn, `[`, sample$is_labeled[drawn$rows])
  is_read <- function(name) {
    turned <- attempt(measure(drawn, "true", reversed = name))$value
    !isTRUE(all.equal(turned, value, tolerance = 1e-12))
  }
  Filter(is_read, utils::head(names, most))
}

#' A column's values, held within their labeled range and standardised; or its commonest classes
#' @param x A column.
#' @param labeled Integer vector of rows.
#' @return A numeric matrix, or `NULL` for a column that has gaps or is not of numbers or classes.
#' @noRd
balance_columns <- function(x, labeled) {
  most_classes <- 10L
  fewest_rows <- 5L
  if (!is.atomic(x) || NCOL(x) > most_classes || anyNA(x)) {
    return(NULL)
  }
  x <- as_values(x)
  if (is.factor(x)) {
    codes <- match(x, unique(x[labeled]), 0L)
    counts <- tabulate(codes[labeled])
    common <- utils::head(
      order(-counts),
      min(sum(counts >= fewest_rows), length(counts) - 1L, most_classes)
    )
    return(outer(codes, common, `==`) + 0)
  }
  rescale <- function(x) {
    ends <- range(x[labeled])
    width <- diff(ends)
    if (is.finite(width) && width > 0) {
      (pmin(pmax(x, ends[1L]), ends[2L]) - mean(x[labeled])) / width
    }
  }
  if (is.numeric(unclass(x)) || is.logical(x)) {
    do.call(cbind, lapply(list_columns(matrix(as.double(x), NROW(x))), rescale))
  }
}

#' The terms' means in each part of a resample
#' @param balance Result of [balance_terms()].
#' @param drawn Result of [unit_rows()].
#' @inheritParams measure_batch
#' @noRd
balance_means <- function(balance, drawn, in_full) {
  if (is.null(balance)) {
    return(list(true = NULL, labeled = NULL, all = NULL))
  }
  rows <- drawn$rows[balance$label_weights[drawn$rows] > 0]
  labeled <- weighted_means(balance$values[rows, , drop = FALSE], balance$label_weights[rows])
  all <- if (in_full) {
    weighted_means(balance$values, balance$weights * tabulate(drawn$rows, length(balance$weights)))
  }
  list(true = labeled, labeled = labeled, all = all)
}

#' Take from the estimates and their draws what the gaps explain, as far as ipd() would close them
#' @param debiased Result of [debias_draws()].
#' @param gaps Result of [contrast_draws()] for the balance terms.
#' @param block Integer vector, as in [balance_terms()].
#' @param df Number.
#' @return `debiased`, with the degrees of freedom `spent`, and the `leverage` of the closed gaps,
#'   which is their chi-squared statistic.
#' @noRd
close_gaps <- function(debiased, gaps, block, df) {
  count <- nrow(gaps$contrasts)
  factored <- qr(scale(gaps$contrasts, scale = FALSE), tol = 1e-5)
  kept <- seq_len(factored$rank)
  if (!length(kept)) {
    return(debiased)
  }
  block <- block[factored$pivot[kept]]
  whitened <- backsolve(
    qr.R(factored),
    gaps$contrast[factored$pivot],
    factored$rank,
    transpose = TRUE
  )
  squares <- (count - 1) * whitened^2
  blocks <- list(
    directions = tabulate(block, 2L),
    chi_squared = c(sum(squares[block == 1L]), sum(squares[block == 2L])),
    df = df
  )
  shares <- .Call(ffi_gap_shares, blocks)[block, , drop = FALSE]
  directions <- qr.Q(factored)[, kept, drop = FALSE]
  slopes <- crossprod(directions, scale(debiased$draws, scale = FALSE))
  shift <- drop(crossprod(slopes, shares[, 1L] * whitened))
  debiased$coefficients <- debiased$coefficients - shift
  debiased$draws <- sweep(debiased$draws - directions %*% (shares[, 2L] * slopes), 2L, shift)
  c(
    debiased,
    list(spent = sum(shares[, 2L] * (2 - shares[, 2L])), leverage = sum(shares[, 1L]^2 * squares))
  )
}

#' @inheritParams close_gaps
#' @inheritParams balance_means
#' @inheritParams boot_sample
#' @return A sentence that names the columns whose gaps are beyond chance, or `NULL`.
#' @noRd
note_closed_gaps <- function(gaps, balance, design, df) {
  limit <- gap_limit(false_alarm_rate, length(gaps$contrast), min(df, nrow(gaps$contrasts) - 1))
  spread <- pmax(column_sds(gaps$contrasts), 1e-10)
  columns <- unique(balance$columns[abs(gaps$contrast) > limit * spread])
  is_predicted <- columns %in% names(design$predicted)
  columns[is_predicted] <- design$predicted[columns[is_predicted]]
  if (length(columns)) {
    paste0(
      "The labeled rows differ from the rest in ",
      toString(backquote(first_few(columns))),
      ", which was adjusted for by regression. If their chances are known, pass `label_prob`."
    )
  }
}
