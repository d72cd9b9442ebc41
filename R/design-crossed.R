# Groupings that cut across each other: two-way clusters, or absorbed effects and any clusters. A
# sample holds them as `crossed`, a result of local_groups() for each by name.

#' Take `cluster = ~ a + b`, or `c("a", "b")`, apart
#' @param columns Named list of quosures, as for [new_design()].
#' @param data Plain data frame.
#' @return `columns`, with a `second_cluster` if there are two.
#' @noRd
split_two_way <- function(columns, data) {
  expr <- rlang::quo_get_expr(columns$cluster %||% rlang::quo(NULL))
  if (is.null(expr)) {
    return(columns)
  }
  env <- rlang::quo_get_env(columns$cluster)
  if (is_held_outside(expr, data)) {
    expr <- evaluate_code(expr, list(), env, names(data), "data")
  }
  if (is.character(expr) && length(expr) > 1L && all(expr %in% setdiff(names(data), c("", NA)))) {
    expr <- sum_formula(lapply(expr, as.symbol), emptyenv())
  }
  if (!rlang::is_formula(expr, lhs = FALSE) || !rlang::is_call(expr[[2L]], "+", 2L)) {
    return(columns)
  }
  ways <- unique(summands(expr[[2L]]))
  check_limit(length(ways), 2L, "ways of clustering")
  ways <- lapply(ways, function(way) rlang::quo(!!rlang::new_formula(NULL, way, environment(expr))))
  replace(columns, c("cluster", "second_cluster")[seq_along(ways)], ways)
}

#' @param expr Symbol or call.
#' @return A list of what its `+` signs join.
#' @noRd
summands <- function(expr) {
  if (rlang::is_call(expr, c("+", "("))) {
    do.call(c, lapply(as.list(expr)[-1L], summands))
  } else {
    list(expr)
  }
}

#' Put first the way of clustering with fewer labeled clusters, whose few the fit then allows for
#' @param design A design.
#' @param labeled Row set.
#' @noRd
order_clusterings <- function(design, labeled) {
  if (is.null(design$columns$second_cluster)) {
    return(design)
  }
  ways <- c("cluster", "second_cluster")
  counts <- vapply(
    design$columns[ways],
    function(way) length(unique(in_rows(column_values(way, design$data), labeled))),
    0L
  )
  design$columns[ways] <- design$columns[ways][order(counts)]
  design
}

#' One data frame's `crossed`
#' @inheritParams design_values
#' @param groups Its result of [local_groups()], which need not be found again.
#' @noRd
crossed_groups <- function(design, data, arg, read, groups) {
  columns <- design$columns
  if (is.null(design$effects) && is.null(columns$second_cluster)) {
    return(NULL)
  }
  known <- if (is.null(columns$strata)) columns$cluster$name
  columns <- c(
    design$effects$variables,
    columns[names(columns) %in% c("cluster", "second_cluster")]
  )
  names(columns) <- names_of(columns)
  lapply(columns[!duplicated(names(columns))], function(column) {
    if (identical(column$name, known)) {
      groups
    } else {
      local_groups(column_values(column, data, arg, read), NULL)
    }
  })
}

#' Each of `crossed` numbered from 1, for the labeled rows and then the unlabeled ones
#' @param problem List, as in [ipd_problem()].
#' @return A named list of integer vectors.
#' @noRd
stacked_codes <- function(problem) {
  samples <- unname(problem[intersect(c("labeled", "unlabeled"), names(problem))])
  if (identical(problem$unlabeled$arg, "data")) {
    samples <- samples[1L]
    samples[[1L]]$rows <- c(row_numbers(problem$labeled$rows), row_numbers(problem$unlabeled$rows))
  }
  lapply(rlang::set_names(names(problem$labeled$crossed)), function(name) {
    groups <- lapply(samples, function(sample) sample$crossed[[name]])
    codes <- Map(function(own, sample) in_rows(own$codes, sample$rows), groups, samples)
    if (length(codes) > 1L) {
      codes <- list(c(codes[[1L]], codes[[2L]] + length(groups[[1L]]$cluster)))
    }
    names <- join_group_names(lapply(groups, `[[`, "cluster"))
    is_used <- tabulate(codes[[1L]], length(names)) > 0L
    distinct <- unique(names[is_used])
    if (length(distinct) == length(names)) codes[[1L]] else match(names, distinct)[codes[[1L]]]
  })
}

#' What `ffi_ipd` and [solve_two_way()] read of the effects and clusters
#' @inheritParams stacked_codes
#' @inheritParams order_clusterings
#' @noRd
native_crossed <- function(design, problem) {
  if (is.null(problem$labeled$crossed)) {
    return(NULL)
  }
  codes <- stacked_codes(problem)
  ways <- c(design$columns$cluster$name, design$columns$second_cluster$name)
  effects <- lapply(design$effects$terms, function(term) Reduce(cross_codes, codes[term]))
  if (is.null(design$columns$label_prob)) {
    warn_if_levels_lack_labels(effects, codes[ways], row_count(problem$labeled$rows))
  }
  list(
    effects = effects,
    ways = ways,
    clusterings = unname(codes[ways[length(ways) > 1L || problem$native$clusters > 0L]]),
    has_learned = problem$recalibrates && any(vapply(problem$predictions, `[[`, NA, "is_learned"))
  )
}
