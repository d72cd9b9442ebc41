#' How to turn each partition into a sample
#' @inheritParams fit_ipd
#' @inheritParams check_unlabeled
#' @return An environment with the `parts`, the `design` and `recipe` that workers get, and the
#'   `keys` of the `labeled` rows. The first pass adds a `note` if it finds those repeated.
#' @noRd
partition_reader <- function(spec, problem) {
  columns <- spec$columns[intersect(names(spec$columns), c("weights", "cluster", "strata"))]
  expressions <- problem$expressions[sample_fields]
  for (expression in c(do.call(c, unname(expressions)), columns)) {
    check_row_by_row(expression, spec$data, problem$labeled$rows, "with partitions")
  }
  rows <- problem$labeled$rows
  known <- vector_columns(spec$data, setdiff(names(spec$data), uncompared_columns(spec)))
  rlang::new_environment(list(
    parts = spec$unlabeled,
    labeled = rows,
    keys = repeat_keys(spec, rows, known, model_inputs(expressions)),
    design = list(columns = columns, omits_missing = spec$omits_missing),
    recipe = c(
      problem[c("outcome", "observed", "predictions", "predicts_outcome", "recalibrates")],
      problem[c("auxiliary", "features")],
      list(expressions = expressions, learned = spec$learned)
    )
  ))
}

#' The columns in which a labeled row and its repeat may differ
#' @inheritParams fit_ipd
#' @noRd
uncompared_columns <- function(spec) {
  c(true_columns(spec), unlist(lapply(spec$learned, `[[`, "column")))
}

#' @inheritParams read_samples
#' @noRd
model_inputs <- function(expressions) {
  inputs_of(c(expressions$covariates, expressions$predictions, expressions$auxiliary))
}

#' One pass over the partitions, without any labeled rows that they repeat
#'
#' The first pass also probes for those, and is made again if there are some.
#' @param reader Result of [partition_reader()].
#' @inheritParams fold_partitions
#' @param ... Passed to `summarise`, after the data and the reader's `design`.
#' @noRd
fold_unlabeled <- function(reader, summarise, combine, initial, ...) {
  design <- reader$design
  if (is.null(reader$parts$sizes)) {
    probed <- list()
    add <- function(result, both, index) {
      probed <<- append_summary(probed, both$probed, index)
      combine(result, both$summary, index)
    }
    probes <- lapply(reader$keys, rarest_row)
    result <- fold_partitions(reader$parts, probe_too, add, initial, probes, summarise, design, ...)
    reader$parts$sizes <- vapply(probed, function(one) one$rows %||% 0, 0)
    repeats <- find_repeats(reader$keys, Filter(length, probed), reader$parts)
    if (is.null(repeats)) {
      return(result)
    }
    reader$parts$repeats <- repeats
    reader$parts$sizes <- reader$parts$sizes - lengths(lapply(repeats, `[[`, 1L))
    reader$note <- note_repeats(reader$labeled)
  }
  fold_partitions(reader$parts, summarise, combine, initial, design, ...)
}

#' @inheritParams probe_for_twins
#' @inheritParams fold_partitions
#' @noRd
probe_too <- function(data, probes, summarise, ...) {
  list(summary = summarise(data, ...), probed = probe_for_twins(data, probes))
}

#' A sample of evenly spaced rows from all partitions
#' @inheritParams fold_unlabeled
#' @noRd
thin_partition_sample <- function(reader) {
  if (is.null(reader$parts$sizes)) {
    partition_groups(reader)
  }
  if (sum(reader$parts$sizes) == 0) {
    return(list(rows = integer()))
  }
  expressions <- c(do.call(c, unname(reader$recipe$expressions)), reader$design$columns)
  columns <- c(inputs_of(expressions), names_of(expressions))
  join <- function(first, second) join_frames(first[names(first) %in% names(second)], second, FALSE)
  data <- Reduce(join, thin_frames(reader$parts, row_count(reader$labeled), columns))
  partition_sample(data, reader$design, reader$recipe)
}

#' @param data Plain data frame; one partition.
#' @param design,recipe Those of a result of [partition_reader()].
#' @noRd
partition_sample <- function(data, design, recipe) {
  arg <- "unlabeled_data"
  for (model in recipe$learned) {
    data <- with_learned_column(data, model, arg)
  }
  columns <- lapply(recipe$expressions, lapply, evaluate_new, data, arg)
  sample <- new_sample(design, recipe$expressions, columns, data, arg, evaluate_new)
  unlabeled_sample(design, sample, sample$size, recipe)
}

#' @inheritParams partition_sample
#' @noRd
list_partition_groups <- function(data, design, recipe) {
  sample <- partition_sample(data, design, recipe)
  if (!is.null(sample$groups)) groups_in_use(sample$groups, sample$rows)
}

#' One pass that lists the clusters and strata of every partition
#' @inheritParams fold_unlabeled
#' @noRd
partition_groups <- function(reader) {
  groups <- fold_unlabeled(reader, list_partition_groups, append_summary, list(), reader$recipe)
  Filter(length, groups)
}

#' @inheritParams partition_sample
#' @param request List from C.
#' @noRd
sum_partition <- function(data, design, recipe, request) {
  sample <- partition_sample(data, design, recipe)
  frame <- native_frame(sample, recipe)
  fingerprint <- partition_fingerprint(frame)
  sums <- .Call(ffi_sum_frame, frame, request, native_runtime())
  c(sums, summarise_sample(sample), list(fingerprint = fingerprint))
}

#' @param frame Result of [native_frame()].
#' @noRd
partition_fingerprint <- function(frame) {
  fingerprint <- .Call(ffi_fingerprint, frame$columns, frame$rows, native_runtime())
  # A cluster that the listing pass did not see has no number, and must not reach the sums.
  if (is.na(fingerprint)) {
    abort_rectify("partition", "It has new clusters or strata, or values too large to multiply.")
  }
  fingerprint
}

#' @param total,sums Results of [sum_partition()], or `NULL`.
#' @noRd
add_partition_sums <- function(total, sums) {
  if (is.null(total) || is.null(sums)) {
    return(total %||% sums)
  }
  sole <- Filter(length, list(total$sole_values, sums$sole_values))
  list(
    added = total$added + sums$added,
    maxima = pmax(total$maxima, sums$maxima),
    rows = total$rows + sums$rows,
    omitted = total$omitted + sums$omitted,
    strays = total$strays + sums$strays,
    sole_values = Reduce(function(a, b) Map(function(x, y) if (identical(x, y)) x, a, b), sole)
  )
}

#' The function through which C makes a pass over all partitions
#' @inheritParams partition_groups
#' @inheritParams check_unlabeled
#' @noRd
partition_summer <- function(reader, problem) {
  recipe <- c(reader$recipe, list(groups = problem$groups))
  earlier <- NULL
  add <- function(pass, sums, index) {
    pass$fingerprints[index] <- sums$fingerprint %||% 0
    if (isTRUE(earlier[index] != pass$fingerprints[index])) {
      abort_rectify(
        "partition",
        c(
          "The rows of {partition_name(reader$parts, index)} changed between two passes.",
          i = "{.arg read} must return the same rows each time."
        )
      )
    }
    pass$total <- add_partition_sums(pass$total, sums)
    pass
  }
  function(request) {
    pass <- fold_unlabeled(reader, sum_partition, add, list(), recipe, request)
    earlier <<- pass$fingerprints
    check_unlabeled(pass$total %||% list(rows = 0), problem)
    c(pass$total$added, pass$total$maxima)
  }
}
