# With `by`, C sees each labeled row, and the sums of the unlabeled rows in *cells* that share all
# their groups, their cluster and their stratum. A *crossing* is a combination of groups alone.

#' The function through which C takes its proxy to every row
#' @inheritParams fit_ipd
#' @inheritParams check_unlabeled
#' @param found Environment, which gets the subgroups' `tables`, each variable's `levels`, and the
#'   `pieces` that were joined.
#' @noRd
cell_gatherer <- function(spec, options, problem, found) {
  wants <- list(
    basis = options$shrink,
    skips_learned = length(spec$predictions) > 1L && isTRUE(rev(spec$predictions)[[1L]]$is_learned),
    each_row = models[[problem$outcome$model]]$is_quantile || has_replicates(spec$survey)
  )
  other <- if (is.data.frame(spec$unlabeled)) spec$unlabeled
  values <- lapply(spec$by$variables, evaluate_together, spec$data, other, "unlabeled_data")
  crossings_in <- function(k) number_crossings(lapply(values, `[[`, k))
  crossings <- crossings_in(1L)
  native <- problem$native
  function(request) {
    labeled <- sum_cells(native$labeled, crossings, NULL, request, wants)
    unlabeled <- if (is_partitions(spec$unlabeled)) {
      partition_cells(spec, problem, request, wants)
    } else {
      own <- if (is.null(other)) crossings else crossings_in(2L)
      cells <- number_cells(own, problem$unlabeled, wants)
      list(sum_cells(native$unlabeled, own, cells, request, wants))
    }
    found$pieces <- c(list(labeled), unlabeled)
    rows <- join_cells(found$pieces, spec$by, native)
    found$tables <- rows$terms
    found$levels <- rows$levels
    c(rows, list(sampled_shares = sampled_shares(spec, options, problem$labeled$rows)))
  }
}

#' The first phase's sampling fraction in each of some rows
#' @inheritParams fit_ipd
#' @param rows Row set.
#' @noRd
sampled_shares <- function(spec, options, rows) {
  has_fractions <- !is.null(spec$survey) && !has_replicates(spec$survey)
  shares <- if (has_fractions) sampling_fractions(spec$survey)$of_row else options$finite
  as.double(if (length(shares) > 1L) in_rows(shares, rows) else rep(shares, row_count(rows)))
}

#' @param values Named list with each variable of `by` in one data frame.
#' @return A list of each row's `codes`, the `first` row with each, and the `groupings`.
#' @noRd
number_crossings <- function(values) {
  groupings <- Map(as_grouping, values, names(values))
  cross <- function(so_far, grouping) {
    .Call(ffi_distinct, grouping$codes, so_far$codes, native_runtime())
  }
  c(Reduce(cross, groupings, NULL), list(groupings = groupings))
}

#' @param crossings Result of [number_crossings()].
#' @param sample A sample.
#' @param wants List of flags: is the `basis` summed, is `each_row` a cell, and does the
#'   uncorrected prediction leave out the learner's (`skips_learned`)?
#' @return A list of each row's `codes` and the `first` row with each; or `NULL` for each row.
#' @noRd
number_cells <- function(crossings, sample, wants) {
  if (wants$each_row) {
    return(NULL)
  }
  if (is.null(sample$groups)) {
    return(crossings)
  }
  .Call(ffi_distinct, sample$groups$codes, crossings$codes, native_runtime())
}

#' Sum the rows of one frame
#' @param frame Result of [native_frame()].
#' @inheritParams number_cells
#' @param cells Result of [number_cells()].
#' @param request List from C.
#' @return A list of the `cells`' sums, and for each its `first` row, `design_group` and `crossing`;
#'   and for each crossing the `basis` sums and each variable's `values`. Empty ones are left out.
#' @noRd
sum_cells <- function(frame, crossings, cells, request, wants) {
  first <- cells$first %||% row_numbers(frame$rows)
  codes <- list(
    size = length(crossings$codes),
    cell = cells$codes,
    cells = length(first),
    skips_learned = wants$skips_learned,
    crossing = crossings$codes,
    crossings = if (wants$basis) length(crossings$first) else 0L
  )
  sums <- .Call(ffi_sum_cells, frame, request, codes, native_runtime())
  has_rows <- sums$cells[1L, ] > 0
  first <- first[has_rows]
  crossing <- crossings$codes[first]
  is_used <- tabulate(crossing, length(crossings$first)) > 0L
  group <- frame$columns[rep(names(frame$roles), frame$roles) == "group"]
  list(
    cells = if (all(has_rows)) sums$cells else sums$cells[, has_rows, drop = FALSE],
    first = first,
    design_group = if (length(group)) as.integer(load_columns(group, first)),
    crossing = cumsum(is_used)[crossing],
    basis = if (wants$basis) sums$basis[, is_used, drop = FALSE] else matrix(0, 0L, sum(is_used)),
    values = lapply(crossings$groupings, function(x) x$values[x$codes[crossings$first[is_used]]])
  )
}

#' @inheritParams cell_gatherer
#' @inheritParams sum_cells
#' @inheritParams number_cells
#' @return A list of results of [sum_cells()].
#' @noRd
partition_cells <- function(spec, problem, request, wants) {
  reader <- problem$reader
  lapply(spec$by$variables, check_row_by_row, spec$data, problem$labeled$rows, "with partitions")
  recipe <- c(reader$recipe, list(groups = problem$groups, by = spec$by$variables, wants = wants))
  pieces <- fold_unlabeled(reader, sum_partition_cells, append_summary, list(), recipe, request)
  pieces <- Filter(length, pieces)
  total <- Reduce(add_partition_sums, lapply(pieces, `[[`, "summary"))
  check_unlabeled(total %||% list(rows = 0, omitted = 0), problem)
  pieces
}

#' @inheritParams sum_partition
#' @noRd
sum_partition_cells <- function(data, design, recipe, request) {
  sample <- partition_sample(data, design, recipe)
  frame <- native_frame(sample, recipe)
  partition_fingerprint(frame)
  crossings <- number_crossings(lapply(recipe$by, evaluate_new, data, "unlabeled_data"))
  cells <- number_cells(crossings, sample, recipe$wants)
  piece <- sum_cells(frame, crossings, cells, request, recipe$wants)
  c(piece, list(summary = summarise_sample(sample)))
}

#' Number the groups of all rows together
#' @param pieces List of results of [sum_cells()], the labeled rows' first.
#' @param by Result of [by_spec()].
#' @param native Result of [native_problem()].
#' @return What `ffi_ipd_groups` gathers. Its `terms` are also a result of [subgroup_tables()].
#' @noRd
join_cells <- function(pieces, by, native) {
  part <- function(name) lapply(pieces, `[[`, name)
  counts <- vapply(part("basis"), ncol, 0L)
  crossing <- unlist(Map(`+`, part("crossing"), cumsum(counts) - counts))
  groupings <- lapply(rlang::set_names(names(by$variables)), function(name) {
    as_grouping(join_values(lapply(part("values"), `[[`, name)), name)
  })
  design_groups <- unlist(part("design_group"))
  strata <- if (native$clusters > 0L) native$cluster_strata[design_groups + 1L] else design_groups
  finest <- if (length(native$stratum_sizes)) list(codes = strata)
  for (grouping in groupings) {
    finest <- .Call(ffi_distinct, grouping$codes[crossing], finest$codes, native_runtime())
  }
  list(
    cells = do.call(cbind, part("cells")),
    basis = do.call(cbind, part("basis")),
    design_groups = design_groups,
    levels = lapply(groupings, `[[`, "values"),
    crossings = list(codes = finest$codes, count = length(finest$first)),
    terms = lapply(subgroup_tables(by, groupings, sum(counts)), function(table) {
      replace(table, c("codes", "basis_codes"), list(table$codes[crossing], table$codes))
    })
  )
}
