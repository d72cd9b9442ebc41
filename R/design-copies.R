# Predictions that were overwritten with the true values wherever those are known.
#
# A *side* is the labeled or the unlabeled `rows` of a prediction's `values`, with any `weights` and
# `groups`, and perhaps `x`, a function that gives the covariates of some rows as a matrix.

#' Refuse a prediction that is right in every labeled row, and is something else in the others
#'
#' A flawless prediction is no fault, so the labeled rows alone can't show a copy.
#' @param true Values, in the rows of the labeled side.
#' @param names Character vector: the names of the true values and of the prediction.
#' @param labeled,unlabeled Sides. The second is evaluated only if every label is predicted.
#' @param label_prob Numeric vector over the rows of the labeled side, or `NULL`.
#' @param gaps Numeric vector of any other differences between the sides, in standard errors.
#' @return A sentence if a copy is still likely, or `NULL`.
#' @noRd
check_not_copied <- function(true, names, labeled, unlabeled, label_prob, gaps = NULL) {
  rows <- row_numbers(labeled$rows)
  agree <- function(rows) same_values(take_rows(true, rows), take_rows(labeled$values, rows))
  if (!agree(rows[seq_len(min(length(rows), 20L))]) || !agree(rows)) {
    return(NULL)
  }
  if (!row_count(unlabeled$rows)) {
    return(NULL)
  }
  unlabeled$rows <- thin_rows(unlabeled$rows, length(rows))
  seen <- function(side) bare_values(take_rows(side$values, row_numbers(side$rows)))
  is_measured <- mean(seen(unlabeled) %in% seen(labeled)) < 0.5
  # With fewer labels, a classifier that errs in one row of 20 is too often flawless by chance.
  if (!is_measured && length(rows) * log(0.95) > log(false_alarm_rate)) {
    return(NULL)
  }
  gaps <- c(gaps, prediction_gaps(labeled, unlabeled, label_prob))
  if (any(abs(gaps) > gap_limit(false_alarm_rate, length(gaps), length(rows) - 1))) {
    abort_rectify(
      "copied",
      c(
        "{.var {names[2]}} equals {.var {names[1]}} in all {length(rows)} labeled rows, and is \\
         distributed differently in the others.",
        i = "If the labels were copied into it, or it was trained on them, its errors can't be \\
             measured. Give the labeled rows predictions that were made without their labels.",
        i = "If it is that good, and rows were labeled by it, pass each one's chance as \\
             {.arg label_prob}."
      )
    )
  }
  if (is_measured) {
    note <- sprintf(
      "`%s` equals `%s` in every labeled row. The intervals hold only if it was made without them.",
      names[2L],
      names[1L]
    )
    rlang::inform(note, class = "rectify_message_flawless")
    note
  }
}

#' @param a,b Values.
#' @noRd
same_values <- function(a, b) {
  if (is.matrix(a) || is.matrix(b)) {
    return(FALSE)
  }
  a <- bare_values(a)
  b <- bare_values(b)
  isTRUE(all(a == b))
}

#' Evenly spaced rows, enough that their noise is small beside the labels'
#' @param rows Row set.
#' @param labels Integer; the number of labeled rows.
#' @noRd
thin_rows <- function(rows, labels) {
  row_numbers(rows)[thin_positions(row_count(rows), labels)]
}

#' @param count Number of rows.
#' @inheritParams thin_rows
#' @noRd
thin_positions <- function(count, labels) {
  round(seq(1, count, length.out = min(count, max(10 * labels, 2000))))
}

#' The rows of [thin_rows()], as a list with a data frame for each partition that has some
#' @inheritParams find_repeats
#' @inheritParams thin_rows
#' @inheritParams frame_rows
#' @noRd
thin_frames <- function(other, labels, columns) {
  if (!is_partitions(other)) {
    return(list(frame_rows(other, thin_rows(all_rows(other), labels), columns)))
  }
  starts <- cumsum(other$sizes) - other$sizes
  positions <- thin_positions(sum(other$sizes), labels)
  partition <- findInterval(positions - 1, starts)
  other$rows <- split(positions - starts[partition], factor(partition, seq_along(starts)))
  Filter(Negate(is.null), fold_partitions(other, frame_columns, append_summary, list(), columns))
}

#' @inheritParams frame_rows
#' @noRd
frame_columns <- function(data, columns) {
  frame_rows(data, all_rows(data), columns)
}

#' How a prediction differs between the sides, given the covariates and strata
#'
#' These are score tests that being labeled is unrelated to the prediction's residual, its square
#' and its products with the covariates. Each takes the larger of its robust and null variances.
#' @inheritParams check_not_copied
#' @return A numeric vector, in standard errors.
#' @noRd
prediction_gaps <- function(labeled, unlabeled, label_prob) {
  sides <- lapply(list(labeled, unlabeled), function(side) {
    replace(side, "rows", list(row_numbers(side$rows)))
  })
  both <- function(read) lapply(sides, function(side) read(side, side$rows))
  weights <- both(function(side, rows) side$weights[rows] %||% rep(1, length(rows)))
  if (!is.null(label_prob)) {
    weights[[1L]] <- weights[[1L]] * (1 / as.double(label_prob)[sides[[1L]]$rows] - 1)
  }
  if (!any(weights[[1L]] > 0)) {
    return(0)
  }
  is_labeled <- rep(1:0, lengths(weights))
  weights <- unlist(lapply(weights, unit_weights))
  group <- function(field) {
    names <- join_group_names(both(function(side, rows) {
      side$groups[[field]][side$groups$codes[rows]]
    }))
    if (length(names)) match(names, unique(names)) else rep(1L, length(weights))
  }
  stratum <- group("stratum")
  centre <- function(values) {
    means <- rowsum(weights * values, stratum) / pmax(drop(rowsum(weights, stratum)), 1e-300)
    sqrt(weights) * (values - means[stratum, , drop = FALSE])
  }
  x <- do.call(
    rbind,
    both(function(side, rows) {
      if (is.null(side[["x"]])) matrix(0, length(rows), 0L) else side[["x"]](rows)
    })
  )
  x <- x[, apply(x, 2L, function(column) any(column != column[1L])), drop = FALSE]
  fit <- qr(centre(x))
  residuals <- function(values) {
    left <- qr.resid(fit, centre(values))
    left[, colSums(left^2) > 1e-16 * colSums(weights * values^2), drop = FALSE]
  }
  values <- unlist(both(function(side, rows) bare_values(take_rows(side$values, rows))))
  errors <- residuals(comparable_columns(values)) / sqrt(pmax(weights, 1e-300))
  if (ncol(errors) == 1L) {
    errors <- cbind(errors, errors^2, drop(errors) * scale(x))
  }
  terms <- residuals(errors)
  label <- residuals(cbind(is_labeled))
  if (!length(label) || !length(terms)) {
    return(0)
  }
  scores <- drop(label) * terms
  unit <- if (is.null(labeled$groups$cluster)) {
    seq_along(weights)
  } else {
    row_codes(list(stratum, group("cluster")))
  }
  variance <- pmax(colSums(rowsum(scores, unit)^2), mean(label^2) * colSums(terms^2))
  colSums(scores) / sqrt(variance)
}

#' @param values Numbers, or text.
#' @return A matrix: the numbers in a unit range, or indicators of the commonest classes.
#' @noRd
comparable_columns <- function(values) {
  if (!is.character(values)) {
    values <- values / max(abs(values), 1e-300)
    return(cbind(values - mean(values)))
  }
  counts <- sort(table(values), decreasing = TRUE)
  outer(values, names(counts)[seq_len(min(length(counts), 20L))], `==`) + 0
}
