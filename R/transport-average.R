#' Average a predictor over each target, overall and by subgroup
#'
#' The estimator is in src/transport/average.h.
#' @param predictor A list of
#'   * `method`, `quantity`: strings for the print-out;
#'   * `sources`: a list of results of [source_summary()], from independent rows;
#'   * `signs`: a number for each;
#'   * `inputs`: the names of the columns that it reads;
#'   * `evaluate`: a function of a plain data frame that returns, for each source, a list of its
#'     `features`, `groups`, `predictions`, and `score` if its summary was given one. The first
#'     may add each row's `unseen_bias`: the size of a bias that the sources can't show;
#'   * `is_proportion`: a flag;
#'   * `classes`: a character vector if there are several outputs;
#'   * `uncorrected`: `TRUE` to leave the correction out;
#'   * `is_joint`: `TRUE` to sum the products of outputs even where the source kept none.
#' @param target,alpha,finite As in [transport()].
#' @param by Quosure of the argument of that name.
#' @param weights Quosure of the `target_weights` argument.
#' @return The result of [transport()].
#' @noRd
average_over_targets <- function(predictor, target, by, weights, alpha, finite = FALSE) {
  predictor$finite <- check_flag(finite, "finite")
  check_number(alpha, "alpha", 0, 1, open = TRUE)
  targets <- list_targets(target, weights)
  by <- read_by(by, target_columns(targets))
  predictor$room <- most_joint_estimates[["averaged"]] / length(targets)
  results <- map_targets(targets, function(one) {
    sum_rows <- if (is_partitions(one)) sum_partitions else sum_target
    sums <- sum_rows(one, predictor, by, weights)
    if (finite) {
      count <- nrow(sums$quadratic) * (ncol(sums$quadratic) - 1L) / 2L
      sums$survey <- list(variance = rep(0, count), df = rep(Inf, count))
    }
    averaged <- .Call(ffi_average_estimates, predictor, sums, native_runtime())
    worst <- which.max(vapply(averaged$comparisons, share_outside, 0))
    result <- c(
      with_unseen_bias(averaged$estimates, sums$unseen_bias[, 1L] / sums$linear[, 1L]),
      subgroup_labels(sums$tables),
      list(
        unaudited = unaudited_cells(predictor$sources, sums$tables),
        diagnostics = label_comparison(
          averaged$comparisons[[worst]],
          predictor$sources[[worst]],
          sums$rows,
          1 / sums$linear[1L]
        ),
        joint = if (!is.null(sums$members)) {
          sums[!names(sums) %in% c("scale", "tables", "unseen_bias")]
        }
      )
    )
    with_target_sizes(result, if (has_counts(one)) sums$linear[, 1L] * sums$scale, finite)
  })
  sums <- lapply(results, `[[`, "joint")
  joint <- if (all(lengths(sums) > 0L)) {
    sources <- lapply(predictor$sources, without_effects)
    list(sources = sources, signs = predictor$signs, sums = sums, finite = finite)
  }
  new_transport(results, predictor, alpha, joint)
}

#' @param unseen_bias Numeric vector with an entry for each row, or `NULL` for zeros.
#' @param weights Numeric vector.
#' @inheritParams find_patterns
#' @return A matrix of one column: each subgroup's weighted sum.
#' @noRd
sum_unseen_bias <- function(unseen_bias, weights, tables) {
  in_cells <- function(table) {
    if (is.null(unseen_bias)) double(table$count) else rowsum(weights * unseen_bias, table$codes)
  }
  matrix(unlist(lapply(tables, in_cells), use.names = FALSE))
}

#' Count a bias that the sources can't show as one more independent error
#' @param estimates The list of columns from C.
#' @param unseen_bias Numeric vector; the standard deviation of that error in each subgroup.
#' @noRd
with_unseen_bias <- function(estimates, unseen_bias) {
  if (!any(unseen_bias > 0)) {
    return(estimates)
  }
  total <- estimates$se^2 + unseen_bias^2
  kept <- ifelse(unseen_bias > 0, estimates$se^2 / total, 1)
  source_share <- 1 - kept * (1 - estimates$source_share)
  estimates$source_ess <- estimates$source_ess * kept * estimates$source_share / source_share
  estimates$source_share <- source_share
  estimates$assumed_share <- 1 - kept * (1 - estimates$assumed_share)
  estimates$se <- sqrt(total)
  estimates
}

#' A covariance does not need the levels' effects, and that of a lone row would reveal it
#' @param source Result of [source_summary()].
#' @noRd
without_effects <- function(source) {
  source$factors <- lapply(source$factors, function(x) replace(x, "effects", list(0 * x$effects)))
  source
}

#' All that a result needs from a target, or from one partition
#' @param target Data frame or survey design.
#' @param predictor As in [average_over_targets()], with the `room` for a joint covariance, as a
#'   number of estimates, and `finite`.
#' @param by Result of [read_by()].
#' @inheritParams average_over_targets
#' @return The sums from C, with the `cells` of each of the `tables`. If there is room for a joint
#'   covariance, `members` has the subgroups of each pattern, or of each row of a survey design.
#' @noRd
sum_target <- function(target, predictor, by, weights) {
  target <- read_target(target, weights, predictor$finite, predictor$inputs, by)
  has_design <- has_own_variance(target)
  tables <- subgroup_tables(by, evaluate_by(by, target$data, "target"), length(target$weights))
  evaluated <- predictor$evaluate(target$data)
  predicted <- Map(target_view, evaluated, predictor$sources)
  counts <- vapply(tables, `[[`, 0, "count")
  outputs <- NCOL(predicted[[1L]]$predictions)
  has_room <- sum(counts) * outputs <= predictor$room
  patterns <- if (has_room && !has_design) find_patterns(tables, outputs)
  input <- list(
    weights = as.double(target$weights),
    tables = tables,
    predicted = predicted,
    patterns = patterns,
    has_design = has_design
  )
  sums <- .Call(ffi_sum_target, predictor, input, native_runtime())
  sums$tables <- lapply(tables, `[`, c("count", "cells"))
  sums$members <- patterns$members
  sums$unseen_bias <- sum_unseen_bias(
    evaluated[[1L]][["unseen_bias"]],
    target$weights / sums$scale,
    tables
  )
  if (has_design) {
    if (!target$is_counted) {
      target$design$variables <- new_frame(list(), nrow(target$design$variables))
    }
    sums$survey <- domain_variances(target, sums$deviations, tables)
    sums$target <- target[c("design", "kept", "weights", "is_counted")]
    sums$members <- if (has_room) subgroups_of(tables, seq_along(target$weights))
  }
  sums
}

#' Does a survey design or a table's counts give the variance, in place of independent rows?
#' @param target Result of [read_target()].
#' @noRd
has_own_variance <- function(target) {
  !target$is_finite && (target$is_counted || !is.null(target$design))
}

#' A target's rows as C reads them
#' @param rows One entry of the result of a predictor's `evaluate()`.
#' @param source Result of [source_summary()].
#' @noRd
target_view <- function(rows, source) {
  names <- if (is.list(source) && is.list(source$variables)) source$variables$name
  scores <- names[seq_along(names) > length(rows$features) + length(rows$groups)]
  # In format 1 the score was the calibrated prediction.
  score <- rows[[if (identical(scores, "(prediction)")) "predictions" else "score"]]
  list(
    columns = source_columns(rows$features, rows$groups, if (length(scores)) score),
    predictions = rows[["predictions"]]
  )
}

#' Sets of rows that are in the same subgroups, whose sums are enough for a joint covariance
#' @param tables Result of [subgroup_tables()].
#' @param outputs Integer.
#' @return A list of each row's `codes`, their `count`, and the `members`: each set's subgroups.
#'   `NULL` if there would be too many sums.
#' @noRd
find_patterns <- function(tables, outputs) {
  patterns <- tables[[min(length(tables), 2L)]]
  most <- 1e5 / outputs^2
  for (table in tables[-(1:2)]) {
    if (patterns$count > most) {
      break
    }
    crossed <- cross_in_order(patterns$codes, table$codes, table$count)
    patterns <- list(codes = crossed$codes, count = length(crossed$first))
  }
  if (patterns$count <= most) {
    examples <- integer(patterns$count)
    examples[patterns$codes] <- seq_along(patterns$codes)
    c(patterns, list(members = subgroups_of(tables, examples)))
  }
}

#' @inheritParams find_patterns
#' @param rows Integer vector.
#' @return An integer matrix of these rows' subgroups, numbered through the terms of `by`.
#' @noRd
subgroups_of <- function(tables, rows) {
  counts <- vapply(tables, function(table) as.integer(table$count), 0L)
  shifted <- Map(
    function(table, before) table$codes[rows] + before,
    tables,
    cumsum(counts) - counts
  )
  matrix(unlist(shifted, use.names = FALSE), length(rows))
}

#' The sums of a target that is read in one pass, a part at a time
#' @param target Result of [partitions()].
#' @inheritParams sum_target
#' @inherit sum_target return
#' @noRd
sum_partitions <- function(target, predictor, by, weights) {
  by$env <- portable_environment(by$variables, by$env)
  expr <- rlang::quo_get_expr(weights)
  env <- portable_environment(list(expr), rlang::quo_get_env(weights))
  add <- function(total, sums, index) {
    if (is.null(total) || is.null(sums)) total %||% sums else add_sums(total, sums, predictor$room)
  }
  weights <- rlang::new_quosure(expr, env)
  sums <- fold_partitions(target, sum_target_partition, add, NULL, predictor, by, list(weights))
  check_target_rows(sums$rows %||% 0)
  sums
}

#' @param data Plain data frame; one partition.
#' @param weights A list of the quosure of `target_weights`.
#' @inheritParams sum_target
#' @noRd
sum_target_partition <- function(data, predictor, by, weights) {
  column <- column_argument(weights[[1L]], data, "target_weights")
  expressions <- c(lapply(by$variables, new_expression, data, by$env), list(column))
  lapply(expressions, check_row_by_row, data, all_rows(data), "with partitions")
  values <- column_values(column, data, "target")
  if (is.numeric(values) && isTRUE(all(values == 0))) {
    return(NULL)
  }
  sum_target(data, predictor, by, weights[[1L]])
}

#' Add two partitions' sums, whose subgroups and largest weights may differ
#' @param first,second Results of [sum_target()].
#' @param room Number; the most estimates for which to keep the patterns.
#' @noRd
add_sums <- function(first, second, room) {
  scale <- max(first$scale, second$scale)
  pool <- function(name, power, into) {
    stacked <- lapply(list(first, second), function(x) x[[name]] * (x$scale / scale)^power)
    unname(rowsum(do.call(rbind, stacked), into))
  }
  join <- function(one, other) {
    join_variable <- function(a, b, name) as_grouping(join_values(list(a, b)), name)
    groupings <- Map(join_variable, one$cells, other$cells, names(one$cells))
    cross_groupings(groupings, one$count + other$count)
  }
  tables <- Map(join, first$tables, second$tables)
  # Each term's codes are for the first's cells and then the second's.
  counts <- vapply(tables, `[[`, 0, "count")
  before <- cumsum(counts) - counts
  is_second <- Map(function(all, own) seq_along(all$codes) > own$count, tables, first$tables)
  into <- unlist(Map(`+`, lapply(tables, `[[`, "codes"), before))[order(unlist(is_second))]
  outputs <- (ncol(first$quadratic) - 1L) / 2L
  patterns <- NULL
  if (!is.null(first$members) && !is.null(second$members) && sum(counts) * outputs <= room) {
    members <- rbind(first$members, second$members + nrow(first$linear))
    term <- function(t) list(codes = as.integer(into[members[, t]] - before[t]), count = counts[t])
    patterns <- find_patterns(lapply(seq_along(tables), term), outputs)
  }
  list(
    rows = first$rows + second$rows,
    scale = scale,
    linear = pool("linear", 1, into),
    quadratic = pool("quadratic", 2, into),
    unseen_bias = pool("unseen_bias", 1, into),
    functions = pool("functions", 1, c(1L, 1L)),
    patterns = if (!is.null(patterns)) pool("patterns", 2, patterns$codes),
    deviations = NULL,
    tables = lapply(tables, `[`, c("count", "cells")),
    members = patterns$members
  )
}

#' The joint covariance of averaged estimates, in parts
#' @param joint What [average_over_targets()] kept for it.
#' @return A list of the `source`'s part, and of each of the `targets`' own.
#' @noRd
averaged_covariances <- function(joint) {
  stacked <- list(linear = do.call(rbind, lapply(joint$sums, `[[`, "linear")))
  list(
    source = .Call(ffi_source_covariance, joint, stacked, native_runtime()),
    targets = target_covariances(joint)
  )
}

#' @inheritParams averaged_covariances
#' @noRd
target_covariances <- function(joint) {
  in_target <- function(sums) {
    if (isTRUE(joint$finite)) {
      return(diag(0, length(sums$survey$df)))
    }
    if (is.null(sums[["survey"]])) {
      return(.Call(ffi_target_covariance, joint, sums, native_runtime()))
    }
    influence <- lapply(seq_len(nrow(sums$linear)), function(subgroup) {
      shares <- sums$target$weights * (rowSums(sums$members == subgroup) > 0)
      shares <- shares / sum(shares)
      shares * sweep(sums$deviations, 2L, colSums(shares * sums$deviations))
    })
    survey_total(sums$target, do.call(cbind, influence))$covariance
  }
  lapply(joint$sums, in_target)
}

#' The covariance of means over a table's counts, or over a survey design by its own method
#' @param target Result of [read_target()], with a `design` unless it `is_counted`.
#' @param values Numeric matrix with a row for each kept row.
#' @param rows Integer vector of the kept rows that make up a subgroup.
#' @return A list of the columns' `covariance` and its degrees of freedom `df`.
#' @noRd
survey_mean <- function(target, values, rows = seq_len(nrow(values))) {
  if (isTRUE(target$is_counted)) {
    counts <- target$weights[rows]
    all <- sum(target$weights)
    own <- stats::cov.wt(values[rows, , drop = FALSE], counts, method = "ML")$cov
    return(list(
      covariance = own / sum(counts) * all / max(all - 1, 1),
      df = max(sum(counts) - 1, 1)
    ))
  }
  design <- target$design
  padded <- matrix(0, nrow(design$variables), ncol(values))
  padded[target$kept, ] <- values
  design$variables <- as.data.frame(padded)
  tryCatch(
    {
      if (length(rows) < nrow(values)) {
        design <- design[seq_len(nrow(padded)) %in% target$kept[rows], ]
      }
      covariance <- stats::vcov(survey::svymean(as.matrix(design$variables), design))
      list(covariance = matrix(covariance, ncol(values)), df = max(survey::degf(design), 1))
    },
    error = function(error) {
      abort_rectify("design", "The survey design gives no variance.", parent = error)
    }
  )
}

#' The same for totals of influence values, which carry the weights already
#' @inheritParams survey_mean
#' @param influence Numeric matrix whose columns add to zero.
#' @noRd
survey_total <- function(target, influence) {
  weights <- target$weights / max(target$weights)
  survey_mean(target, influence * sum(weights) / weights)
}

#' @inheritParams survey_mean
#' @inheritParams find_patterns
#' @return A list of the `variance` and `df` of each subgroup's mean of each column.
#' @noRd
domain_variances <- function(target, values, tables) {
  stack_fields(lapply(subgroup_members(tables), function(rows) {
    domain <- survey_mean(target, values, rows)
    list(variance = diag(domain$covariance), df = rep(as.double(domain$df), ncol(values)))
  }))
}
