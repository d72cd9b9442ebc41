#' Average a predictor over each target, overall and by subgroup
#'
#' The estimate is the sum over `sources` of sign * (mean prediction + that source's correction).
#' @param predictor A list of
#'   * `method`, `quantity`: strings for the print-out;
#'   * `sources`: a list of results of [source_summary()], from independent rows;
#'   * `signs`: a number for each;
#'   * `evaluate`: a function of a plain data frame that returns, for each source, a list of its
#'     `features`, `groups` and `predictions`;
#'   * `is_proportion`: a flag;
#'   * `classes`: a character vector if there are several outputs;
#'   * `uncorrected`: `TRUE` to leave the correction out.
#' @param target,by,alpha As in [transport()].
#' @param weights Quosure of the `target_weights` argument.
#' @return The result of [transport()].
#' @noRd
average_over_targets <- function(predictor, target, by, weights, alpha) {
  check_number(alpha, "alpha", 0, 1, open = TRUE)
  for (source in predictor$sources) {
    check_source_summary(source)
  }
  by <- read_by(by)
  results <- map_targets(target, weights, function(one, weights) {
    average_over_target(predictor, one, by, weights)
  })
  new_transport(results, predictor, alpha)
}

#' @inheritParams average_over_targets
#' @param by Result of [read_by()].
#' @return One target's part of what [new_transport()] takes.
#' @noRd
average_over_target <- function(predictor, target, by, weights) {
  if (is_partitions(target)) {
    return(summarise_sums(predictor, partitioned_sums(predictor, target, by, weights)))
  }
  target <- read_target(target, weights)
  summed <- sum_target(predictor, target, by)
  result <- summarise_sums(predictor, summed$sums)
  if (!is.null(target$design)) {
    variances <- lapply(subgroup_members(summed$tables), function(members) {
      design_variance(target, summed$deviations, members)
    })
    result$target_variance <- do.call(rbind, lapply(variances, `[[`, "variance"))
    result$target_df <- vapply(variances, `[[`, 0, "df")
  }
  result
}

#' @inheritParams average_over_target
#' @param target Result of [read_target()].
#' @return A list of the `sums`, and of the rows' `deviations` and subgroup `tables`.
#' @noRd
sum_target <- function(predictor, target, by) {
  tables <- subgroup_tables(by, evaluate_by(by, target$data, "target"), length(target$weights))
  rows <- predict_rows(predictor, predictor$evaluate(target$data))
  list(
    sums = target_sums(rows, target$weights, tables),
    deviations = rows$deviations,
    tables = tables
  )
}

#' Each row's corrected prediction
#' @inheritParams average_over_targets
#' @param evaluated Result of the predictor's `evaluate()`.
#' @return A list of `deviations` (a matrix, measured from [predictor_center()] to keep its digits)
#'   and, for each of the `sources`, its bound `basis` and `atoms` and the rows' `slopes`.
#' @noRd
predict_rows <- function(predictor, evaluated) {
  rows <- NROW(evaluated[[1L]]$predictions)
  sources <- Map(
    function(summary, evaluated, sign) {
      predictions <- as.matrix(evaluated$predictions)
      columns <- source_columns(evaluated$features, evaluated$groups, predictions)
      matches <- length(columns) == length(summary$variables$name) &&
        ncol(predictions) == length(summary$center)
      if (!matches) {
        abort_malformed("source$variables")
      }
      basis <- bind_basis(summary$atoms, summary$terms, columns, rows)
      slopes <- correction_slopes(summary, predictions)
      deviations <- predictions - rep(summary$center, each = rows)
      if (!isTRUE(predictor$uncorrected)) {
        deviations <- deviations + slopes * basis_multiply(basis, summary$coefficients)
      }
      list(
        deviations = sign * deviations,
        basis = basis,
        slopes = slopes,
        atoms = bind_basis(summary$atoms, NULL, columns, rows)
      )
    },
    predictor$sources,
    evaluated,
    predictor$signs
  )
  list(deviations = Reduce(`+`, lapply(sources, `[[`, "deviations")), sources = sources)
}

#' @inheritParams average_over_targets
#' @noRd
predictor_center <- function(predictor) {
  Reduce(`+`, Map(function(source, sign) sign * source$center, predictor$sources, predictor$signs))
}

#' All that a result needs from some rows of a target
#'
#' Weights are divided by the largest, `scale`. The sums in `linear` are proportional to them and
#' those in `quadratic` to their squares, so that chunks of rows can be added.
#' @param rows Result of [predict_rows()].
#' @param weights Positive numeric vector.
#' @param tables Result of [subgroup_tables()].
#' @noRd
target_sums <- function(rows, weights, tables) {
  scale <- max(weights)
  weights <- weights / scale
  weighted <- weights * rows$deviations
  moments <- cbind(weights, weights^2, weighted, weights * weighted, weighted^2)
  outputs <- seq_len(ncol(weighted))
  sum_table <- function(table) {
    is_whole <- table$count == 1L
    sums <- if (is_whole) t(colSums(moments)) else rowsum(moments, table$codes)
    part <- function(columns) unname(sums[, columns, drop = FALSE])
    bases <- lapply(unname(rows$sources), function(source) {
      if (is_whole) {
        return(t(basis_cross_product(source$basis, weights * source$slopes)))
      }
      basis_group_sums(source$basis, weights * source$slopes, table$codes, table$count)
    })
    list(
      cells = table$cells,
      linear = c(list(weight = part(1L), value = part(2L + outputs)), bases),
      quadratic = list(
        weight = part(2L),
        value = part(2L + length(outputs) + outputs),
        square = part(2L + 2L * length(outputs) + outputs)
      )
    )
  }
  subgroups <- lapply(tables[-1L], sum_table)
  overall <- if (length(subgroups)) {
    pool_cells(subgroups[[1L]], cross_groupings(list(), tables[[2L]]$count))
  } else {
    sum_table(tables[[1L]])
  }
  tables <- c(list(overall = overall), subgroups)
  atoms <- lapply(rows$sources, function(source) drop(basis_cross_product(source$atoms, weights)))
  list(rows = length(weights), scale = scale, tables = tables, atoms = atoms)
}

#' Add up the rows of a table of sums
#' @param table One of the `tables` of [target_sums()].
#' @param into Result of [cross_groupings()], with a code for each of its rows.
#' @noRd
pool_cells <- function(table, into) {
  pool <- function(sums) lapply(sums, function(x) unname(rowsum(x, into$codes)))
  list(cells = into$cells, linear = pool(table$linear), quadratic = pool(table$quadratic))
}

#' From a whole target's sums to its estimates, variances and diagnostics
#' @inheritParams average_over_targets
#' @param sums Result of [target_sums()].
#' @inherit average_over_target return
#' @noRd
summarise_sums <- function(predictor, sums) {
  stacked <- function(degree) {
    do.call(Map, c(list(rbind), unname(lapply(sums$tables, `[[`, degree))))
  }
  linear <- stacked("linear")
  quadratic <- stacked("quadratic")
  total <- drop(linear$weight)
  deviation <- linear$value / total
  spread <- quadratic$square -
    2 * deviation * quadratic$value +
    deviation^2 * drop(quadratic$weight)
  target_rows <- total^2 / drop(quadratic$weight)

  means <- lapply(linear[-(1:2)], `/`, total)
  variances <- Map(correction_variances, predictor$sources, means)
  source_rows <- do.call(
    pmin,
    Map(
      function(source, variance, mean) {
        # As many rows as would give this variance if they were drawn from the subgroup itself.
        ratio <- source$own_variance * mean[, 1L] / source$mean_slope / rowSums(variance)
        source$effective_rows * pmin(ratio, 1, na.rm = TRUE)
      },
      predictor$sources,
      variances,
      means
    )
  )
  # Uneven weights cost a variance more degrees of freedom than they cost a mean rows.
  source_df <- pmax(pmin(min(vapply(predictor$sources, `[[`, 0, "units")) - 1, source_rows / 2), 1)
  c(
    subgroup_labels(sums$tables),
    list(
      estimate = deviation + rep(predictor_center(predictor), each = length(total)),
      source_variance = Reduce(`+`, Map(`*`, predictor$signs^2, variances)),
      source_rows = source_rows,
      source_df = source_df,
      target_variance = pmax(spread, 0) / total^2 * sums$rows / max(sums$rows - 1, 1),
      target_rows = target_rows,
      target_df = pmax(target_rows - 1, 1),
      unaudited = unaudited_cells(predictor$sources, sums$tables),
      diagnostics = diagnose_overlap(
        predictor$sources,
        lapply(sums$atoms, `/`, total[1L]),
        sums$rows,
        1 / total[1L]
      )
    )
  )
}
