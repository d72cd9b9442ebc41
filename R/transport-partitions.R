#' The sums of a target that is read in one pass, a part at a time
#' @param parts Result of [partitions()].
#' @inheritParams average_over_target
#' @return What [target_sums()] would give for all the rows.
#' @noRd
partitioned_sums <- function(predictor, parts, by, weights) {
  by$env <- portable_environment(by$variables, by$env %||% baseenv(), character())
  expr <- rlang::quo_get_expr(weights)
  env <- portable_environment(list(expr), rlang::quo_get_env(weights), character())
  add <- function(total, sums, index) {
    if (is.null(total) || is.null(sums)) total %||% sums else add_target_sums(total, sums)
  }
  weights <- rlang::new_quosure(expr, env)
  sums <- fold_partitions(parts, sum_target_partition, add, NULL, predictor, by, list(weights))
  check_target_rows(sums$rows %||% 0)
  sums
}

#' @param data Plain data frame; one partition.
#' @param weights A list of the quosure of `target_weights`.
#' @inheritParams average_over_target
#' @noRd
sum_target_partition <- function(data, predictor, by, weights) {
  column <- column_argument(weights[[1L]], data, "target_weights")
  rows <- seq_len(min(nrow(data), 1000L))
  for (expr in by$variables) {
    check_row_by_row(expr, data, rows, by$env, "with partitions")
  }
  check_row_by_row(column$expr, data, rows, column$env, "with partitions")
  values <- column_values(column, data, "target")
  if (is.numeric(values) && isTRUE(all(values == 0))) {
    return(NULL)
  }
  sum_target(predictor, read_target(data, weights[[1L]]), by)$sums
}

#' @param first,second Results of [target_sums()].
#' @noRd
add_target_sums <- function(first, second) {
  scale <- max(first$scale, second$scale)
  ratios <- c(first$scale, second$scale) / scale
  tables <- Map(
    function(one, other) {
      stack <- function(degree, power) {
        Map(
          function(a, b) rbind(a * ratios[1L]^power, b * ratios[2L]^power),
          one[[degree]],
          other[[degree]]
        )
      }
      stacked <- list(linear = stack("linear", 1), quadratic = stack("quadratic", 2))
      groupings <- Map(
        function(a, b, name) as_grouping(join_values(list(a, b)), name),
        one$cells,
        other$cells,
        names(one$cells)
      )
      pool_cells(stacked, cross_groupings(groupings, nrow(stacked$linear$weight)))
    },
    first$tables,
    second$tables
  )
  list(
    rows = as.double(first$rows) + second$rows,
    scale = scale,
    tables = tables,
    atoms = Map(function(a, b) a * ratios[1L] + b * ratios[2L], first$atoms, second$atoms)
  )
}
