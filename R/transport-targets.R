#' @param target What the user passed, or a result of this function.
#' @param weights Quosure of the `target_weights` argument.
#' @return A named list of targets.
#' @noRd
list_targets <- function(target, weights) {
  if (missing(target)) {
    abort_rectify("argument", "{.arg target} is missing; pass a data frame or a survey design.")
  }
  is_many <- is.list(target) && (!is.object(target) || inherits(target, c("list", "by")))
  targets <- if (is_many) name_targets(target) else list(target = target)
  targets <- lapply(targets, function(one) if (is_count_table(one)) counted_cells(one) else one)
  is_design <- vapply(targets, is_survey_design, NA)
  for (one in targets[!is_design]) {
    if (!is.data.frame(one) && !is.matrix(one) && !is_partitions(one)) {
      abort_argument(one, "target", "a data frame, a table, a survey design or a list of them")
    }
  }
  is_counted <- vapply(targets, has_counts, NA)
  if (all(is_design | is_counted) && !rlang::quo_is_null(weights)) {
    kind <- if (any(is_design)) "survey design" else "table"
    abort_rectify("argument", "A {kind} has its own weights: drop {.arg target_weights}.")
  }
  targets
}

#' @param x Any object.
#' @noRd
is_count_table <- function(x) {
  inherits(x, c("table", "ftable"))
}

#' @inheritParams is_count_table
#' @noRd
has_counts <- function(x) {
  inherits(x, "rectify_counted_cells")
}

#' @param table A table whose dimensions are named after the covariates.
#' @return A data frame with a row for each cell, and the attribute `counts`.
#' @noRd
counted_cells <- function(table) {
  table <- as.table(table)
  if (!length(dimnames(table)) || !all(nzchar(rlang::names2(dimnames(table))))) {
    abort_rectify(
      "argument",
      c(
        "The dimensions of the table {.arg target} need the covariates' names.",
        i = "Make it with {.code xtabs(count ~ sex + region, cells)}."
      )
    )
  }
  # A table keeps only the labels of numbers and logicals.
  restore <- function(labels) {
    values <- utils::type.convert(labels, as.is = TRUE)
    is_same <- !is.character(values) && identical(as.character(values), labels)
    if (is_same) values else factor(labels, unique(labels))
  }
  structure(
    expand.grid(lapply(dimnames(table), restore), KEEP.OUT.ATTRS = FALSE),
    counts = check_weights(as.vector(table), "target"),
    class = c("rectify_counted_cells", "data.frame")
  )
}

#' @param targets List.
#' @noRd
name_targets <- function(targets) {
  if (!length(targets)) {
    abort_rectify("argument", "{.arg target} is an empty list.")
  }
  names <- rlang::names2(targets)
  names[!nzchar(names)] <- paste0("target", which(!nzchar(names)))
  if (anyDuplicated(names)) {
    repeated <- names[anyDuplicated(names)]
    abort_rectify("argument", "More than one target is named {.val {repeated}}.")
  }
  stats::setNames(lapply(targets, identity), names)
}

#' Targets that were split by a column are not adjusted for it, as the subgroups of `by` are
#' @param targets Result of [list_targets()].
#' @param unused Character vector; the source's columns that the model does not read.
#' @param design Result of [new_design()] for the source.
#' @noRd
warn_if_split_is_unused <- function(targets, unused, design) {
  if (length(targets) < 2L || !all(vapply(targets, is.data.frame, NA))) {
    return(invisible())
  }
  splits <- function(name) {
    values <- lapply(targets, function(one) {
      x <- one[[name]]
      if (is.atomic(x) && is.null(dim(x)) && length(x) && !anyNA(x) && all(x == x[1L])) x[1L]
    })
    labels <- unlist(lapply(values, as.character))
    length(labels) == length(targets) &&
      !anyDuplicated(labels) &&
      sum(labels %in% as.character(unique(design$data[[name]]))) > 1L
  }
  name <- Find(splits, intersect(unused, names(targets[[1L]])))
  if (!is.null(name)) {
    warn_rectify(
      "split",
      c(
        "Each target has its own {.var {name}}, which the source has too but the formula lacks.",
        i = "The estimates assume that it does not bear on the outcome. To allow for it, add it \\
             to the formula, or pass one target with {.code by = ~{name}}."
      )
    )
  }
}

#' Estimate on each target in turn
#' @param targets Result of [list_targets()].
#' @param estimate Function of one target, as the user passed it.
#' @return A list of its results, named by target.
#' @noRd
map_targets <- function(targets, estimate) {
  named <- function(one, name) in_context(estimate(one), sprintf("the target \"%s\"", name))
  with_progress(
    "Transporting",
    if (length(targets) == 1L) lapply(targets, estimate) else Map(named, targets, names(targets))
  )
}

#' The columns that hold the targets' weights, which `.` must not take for covariates
#' @param weights Quosure of the `target_weights` argument.
#' @inheritParams check_method_suits
#' @noRd
weight_columns <- function(weights, targets) {
  frame <- Find(is.data.frame, targets)
  if (!is.null(frame)) column_argument(weights, frame, "target_weights")$inputs
}

#' The names of the targets' columns, or `NULL` if all are partitions
#' @inheritParams map_targets
#' @noRd
target_columns <- function(targets) {
  columns <- function(x) colnames(if (is_survey_design(x)) x$variables else x)
  unique(unlist(lapply(targets, columns), use.names = FALSE))
}

#' A target's rows, less those that have no weight
#' @param target Data frame, matrix, survey design or result of [counted_cells()].
#' @param weights Quosure of the `target_weights` argument.
#' @param finite Flag, as in [transport()].
#' @param inputs Character vector; the columns that the predictor reads.
#' @param by Result of [read_by()].
#' @return A list of `data`, `weights`, the rows that were `kept`, and whether it `is_counted` and
#'   `is_finite`; for a design that adds variance, also the `design`.
#' @noRd
read_target <- function(target, weights, finite, inputs, by) {
  counts <- if (has_counts(target)) attr(target, "counts")
  if (!finite && any(counts %% 1 != 0)) {
    abort_rectify(
      "weights",
      c(
        "The table {.arg target} does not hold whole counts, so its sample size is unknown.",
        i = "If these are a population's totals or shares, use {.code finite = TRUE}."
      )
    )
  }
  has_own <- is_survey_design(target) || !is.null(counts)
  columns <- list(weights = if (has_own) rlang::quo(NULL) else weights)
  args <- c("target", weights = "target_weights")
  design <- new_design(target, columns, "na.fail", args, takes_replicates = TRUE)
  data <- design$data
  if (!has_own && is.null(design$columns$weights)) {
    check_not_cells(data, c(inputs, unlist(lapply(by$variables, all.vars))))
  }
  weights <- counts %||%
    check_weights(design_values(design)$weights, design$columns$weights$name) %||%
    rep(1, nrow(data))
  kept <- which(weights > 0)
  check_target_rows(length(kept))
  if (length(kept) < nrow(data)) {
    data <- take_rows(data, kept)
  }
  list(
    data = data,
    weights = weights[kept],
    design = if (!finite) design$survey,
    kept = kept,
    is_counted = !is.null(counts),
    is_finite = finite
  )
}

#' The sizes of a target whose rows are not its sampled units
#' @param result One target's part of what [new_transport()] takes.
#' @param counts Numeric vector with each subgroup's count, or `NULL` if the target is no table.
#' @inheritParams read_target
#' @noRd
with_target_sizes <- function(result, counts, finite) {
  if (!is.null(counts)) {
    result$target_ess <- rep(counts, each = length(result$estimate) / length(counts))
    result$diagnostics$target_rows <- counts[[1L]]
  }
  if (finite) {
    result$target_ess[] <- Inf
  }
  result
}

#' @param rows Number; the rows of a target that have any weight.
#' @noRd
check_target_rows <- function(rows) {
  if (rows == 0) abort_rectify("empty", "{.arg target} has no rows.")
}
