#' What a worker needs to turn a partition into a sample; it holds only a few labeled rows
#' @param study Result of [ipd_study()].
#' @param expressions Result of [sample_expressions()].
#' @param labeled The labeled sample.
#' @noRd
partition_reader <- function(study, expressions, labeled) {
  design <- study$columns[intersect(names(study$columns), c("weights", "cluster", "strata"))]
  why <- "with partitions"
  in_formula <- c(expressions$covariates, expressions$predictions)
  for (expr in in_formula) {
    check_row_by_row(expr, study$data, labeled$rows, study$env, why)
  }
  for (arg in names(design)) {
    column <- design[[arg]]
    check_row_by_row(column$expr, study$data, labeled$rows, column$env, why)
    design[[arg]]$env <- portable_environment(list(column$expr), column$env, names(study$data))
  }
  list(
    parts = study$unlabeled,
    study = list(
      columns = design,
      omits_missing = study$omits_missing,
      data = level_examples(c(in_formula, lapply(design, `[[`, "expr")), study$data, labeled$rows),
      env = portable_environment(in_formula, study$env, names(study$data)),
      covariates = expressions$covariates,
      predictions = expressions$predictions
    )
  )
}

#' An environment with just the functions and constants that some expressions use
#' @param expressions List.
#' @param env Environment in which they are found.
#' @param columns Character vector of the names that are columns.
#' @noRd
portable_environment <- function(expressions, env, columns) {
  globals <- new.env(parent = baseenv())
  copy <- function(expressions, from, to, columns = character()) {
    variables <- setdiff(unlist(lapply(expressions, all.vars)), columns)
    for (name in setdiff(unlist(lapply(expressions, all.names)), c(names(to), "..."))) {
      value <- get0(name, from, mode = if (name %in% variables) "any" else "function")
      if (is.null(value)) {
        next
      }
      assign(name, value, to)
      # A worker's global environment is empty, so a script's function takes along what it uses.
      if (is.function(value) && identical(environment(value), globalenv())) {
        assign(name, `environment<-`(value, globals), to)
        copy(list(body(value)), globalenv(), globals, names(formals(value)))
      }
    }
    to
  }
  copy(expressions, env, new.env(parent = baseenv()), columns)
}

#' @param data Plain data frame; one partition.
#' @param study The `study` of a result of [partition_reader()].
#' @noRd
partition_sample <- function(data, study) {
  evaluate <- function(expr) evaluate_together(expr, study$data, data, study$env)[[2L]]
  sample <- new_sample(
    study,
    lapply(study$covariates, evaluate),
    lapply(study$predictions, evaluate),
    other_column_reader(study, data),
    "unlabeled_data"
  )
  keep_usable_rows(sample, as.double(nrow(data)), study, "unlabeled rows")
}

#' @inheritParams partition_sample
#' @noRd
list_partition_groups <- function(data, study) {
  sample <- partition_sample(data, study)
  groups_in_use(sample$groups, sample$rows)
}

#' One pass that lists the clusters and strata of every partition
#' @param reader Result of [partition_reader()].
#' @noRd
partition_groups <- function(reader) {
  collect <- function(found, groups, index) if (is.null(groups)) found else c(found, list(groups))
  fold_partitions(reader$parts, list_partition_groups, collect, list(), reader$study)
}

#' @inheritParams partition_sample
#' @param recipe As for [native_frame()].
#' @param request List from C.
#' @noRd
sum_partition <- function(data, study, recipe, request) {
  sample <- partition_sample(data, study)
  frame <- native_frame(sample, recipe)
  runtime <- native_runtime()
  fingerprint <- .Call(ffi_fingerprint, frame$columns, frame$rows, runtime)
  # A cluster that the listing pass did not see has no number, and must not reach the sums.
  if (is.na(fingerprint)) {
    abort_rectify("partition", "It has new clusters or strata, or values too large to multiply.")
  }
  sums <- .Call(ffi_sum_frame, frame, request, runtime)
  c(sums, list(rows = row_count(sample$rows), omitted = sample$omitted, fingerprint = fingerprint))
}

#' The function through which C makes a pass over all partitions
#' @inheritParams partition_groups
#' @param problem List, as in [ipd_problem()]; the counts go into its `tally`.
#' @noRd
partition_summer <- function(reader, problem) {
  recipe <- problem[intersect(
    names(problem),
    c("covariates", "predictions", "outcome", "groups", "is_predicted", "recalibrates")
  )]
  recipe$outcome$columns <- NULL
  tally <- problem$tally
  tally$fingerprints <- rep(NA_real_, length(reader$parts$keys))
  add <- function(total, sums, index) {
    fingerprint <- sums$fingerprint %||% 0
    if (isTRUE(tally$fingerprints[index] != fingerprint)) {
      abort_rectify(
        "partition",
        c(
          "The rows of {partition_name(reader$parts, index)} changed between two passes.",
          i = "{.arg read} must return the same rows each time."
        )
      )
    }
    tally$fingerprints[index] <- fingerprint
    if (is.null(total) || is.null(sums)) {
      return(total %||% sums)
    }
    list(
      added = total$added + sums$added,
      maxima = pmax(total$maxima, sums$maxima),
      rows = as.double(total$rows) + sums$rows,
      omitted = as.double(total$omitted) + sums$omitted
    )
  }
  function(request) {
    total <- fold_partitions(reader$parts, sum_partition, add, NULL, reader$study, recipe, request)
    if (is.null(total) || total$rows < 2) {
      abort_no_unlabeled(problem$outcome)
    }
    tally$rows <- total$rows
    tally$omitted <- total$omitted
    c(total$added, total$maxima)
  }
}
