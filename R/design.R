# A *design* says how the rows came to be: the plain `data`, its `columns` (an expression for each
# of `label`, `weights`, `label_prob`, `cluster` and `strata` that was given), the `survey` design
# that they came from if any, and whether it `omits_missing` values or refuses them.

#' @param data Data frame, matrix or survey design.
#' @param columns Named list of quosures, one for each role that the caller knows.
#' @param na_action String, or the function of that name.
#' @param args Character vector: the name of the argument that holds `data`, and those that hold
#'   any of `columns` under another name, named by role.
#' @param takes_replicates Flag; can the caller use a design's replicate weights?
#' @param takes_two_way Flag; can it use `cluster = ~ a + b`? The second is then `second_cluster`.
#' @return A design, with the columns that are `reserved` for it, which a `.` leaves out, and
#'   whether the data `is_table`: a data.table, which can be changed in place.
#' @noRd
new_design <- function(
  data,
  columns,
  na_action,
  args = "data",
  takes_replicates = FALSE,
  takes_two_way = FALSE
) {
  arg <- args[[1L]]
  survey <- if (!missing(data) && is_survey_design(data)) data
  is_table <- !missing(data) &&
    inherits(if (is.null(survey)) data else survey$variables, "data.table")
  data <- if (is.null(survey)) as_plain_frame(data, arg) else survey_variables(survey, arg)
  if (takes_two_way) {
    columns <- split_two_way(columns, data)
  }
  given <- list()
  reserved <- character()
  for (role in names(columns)) {
    expr <- rlang::quo_get_expr(columns[[role]])
    if (!is.null(expr)) {
      name <- if (role %in% names(args)) args[[role]] else role
      given[[role]] <- column_argument(columns[[role]], data, name)
      reserved <- c(reserved, all.vars(expr), given[[role]]$inputs)
    }
  }
  if (!is.null(survey)) {
    given <- add_survey_columns(given, survey, names(columns), takes_replicates)
    reserved <- c(reserved, survey_column_names(survey))
  }
  list(
    data = data,
    arg = arg,
    columns = given,
    survey = survey,
    omits_missing = omits_missing(na_action),
    reserved = reserved,
    is_table = is_table
  )
}

#' @param design A design.
#' @param strata,clusters Integers; how many it has, with two numbers for two-way clusters.
#' @return A character vector of phrases for a print-out.
#' @noRd
describe_design <- function(design, strata, clusters) {
  c(
    if (!is.null(design$survey)) "a survey design",
    if (is.null(design$survey) && !is.null(design$columns$weights)) "weights",
    if (!is.null(design$columns$label_prob)) "labelling probabilities",
    if (strata > 0L) paste(format_count(strata), "strata"),
    if (any(clusters > 0L)) paste(paste(format_count(clusters), collapse = " by "), "clusters"),
    if (length(design$auxiliary)) {
      paste("auxiliary", toString(first_few(names(design$auxiliary$variables))))
    },
    if (length(design$predicted)) paste("predicted", toString(names(design$predicted)))
  )
}

#' @inheritParams new_design
#' @noRd
omits_missing <- function(na_action) {
  is_known <- function() {
    identical(na_action, stats::na.omit) || identical(na_action, stats::na.fail)
  }
  if (is.function(na_action) && is_known()) {
    return(identical(na_action, stats::na.omit))
  }
  check_choice(na_action, "na_action", c("na.fail", "na.omit")) == "na.omit"
}

#' Read an argument that names a column as `~w`, `"w"` or a bare `w`
#'
#' A variable that holds one of the first two, an expression of columns and a vector of values are
#' understood too. A string is only ever a name.
#' @param quosure Quosure from `rlang::enquo()`.
#' @param data Plain data frame.
#' @param arg String; the argument's name.
#' @return An expression, or `NULL`.
#' @noRd
column_argument <- function(quosure, data, arg) {
  expr <- rlang::quo_get_expr(quosure)
  env <- rlang::quo_get_env(quosure)
  is_bare <- !is_held_outside(expr, data)
  if (!is_bare) {
    value <- evaluate_code(expr, list(), env, names(data), "data")
    if (is.null(value)) {
      return(NULL)
    }
    if (rlang::is_formula(value, lhs = FALSE)) {
      expr <- value[[2L]]
      env <- environment(value) %||% env
    } else if (rlang::is_string(value) && nzchar(value)) {
      expr <- as.symbol(value)
      env <- emptyenv()
    } else if (is.atomic(value) && length(value) == nrow(data)) {
      return(constant_expression(value, arg))
    } else {
      abort_argument(value, arg, "a column, written as ~w, \"w\" or w")
    }
  }
  check_one_term(expr, arg, is_formula = !is_bare)
  new_expression(expr, data, env)
}

#' Is an argument a formula or a value, and no expression of the data's columns?
#' @inheritParams check_one_term
#' @inheritParams column_argument
#' @noRd
is_held_outside <- function(expr, data) {
  rlang::is_call(expr, c("~", "$", "[[")) || !any(all.vars(expr) %in% names(data))
}

#' A formula's `a + b` lists two columns, and arithmetic on the names of groups means nothing
#' @param expr Symbol or call.
#' @inheritParams column_argument
#' @param is_formula Flag.
#' @noRd
check_one_term <- function(expr, arg, is_formula) {
  names_groups <- endsWith(arg, "cluster") || arg == "strata"
  is_list <- is_formula && rlang::is_call(expr, "+") && all(vapply(as.list(expr), is.symbol, NA))
  if (is_list || names_groups && rlang::is_call(expr, c("+", "-", ":", "*", "/", "^"))) {
    abort_rectify(
      "argument",
      c(
        "{.arg {arg}} takes one column, not {.code {expression_name(expr)}}.",
        i = if (!names_groups) "For a sum, write {.code ~ I(a + b)}.",
        i = if (names_groups) "For each combination of two, write {.code ~ interaction(a, b)}.",
        i = if (names_groups) "For sampling in stages, name the first stage.",
        i = if (endsWith(arg, "cluster")) {
          "Only {.fn ipd} takes two-way clusters, as {.code ~ a + b}."
        }
      )
    )
  }
}

#' @param column Result of [column_argument()].
#' @inheritParams read_outcome
#' @return A vector, or `NULL` when `column` is.
#' @noRd
column_values <- function(column, data, arg = "data", read = evaluate) {
  if (!is.null(column)) check_one_column(read(column, data, arg), column$name)
}

#' One data frame's `weights`, `groups` and `crossed` groups, each of which may be `NULL`
#' @param design A design.
#' @inheritParams read_outcome
#' @noRd
design_values <- function(design, data = design$data, arg = design$arg, read = evaluate) {
  columns <- design$columns
  if (!length(columns) && is.null(design$effects)) {
    return(list(weights = NULL, groups = NULL))
  }
  values <- function(role) column_values(columns[[role]], data, arg, read)
  groups <- local_groups(values("cluster"), values("strata"))
  crossed <- crossed_groups(design, data, arg, read, groups)
  if (identical(arg, design$arg)) {
    names <- c(list(groups$cluster, groups$stratum), lapply(crossed, `[[`, "cluster"))
    names(names)[1:2] <- c(columns$cluster$name %||% "", columns$strata$name %||% "")
    warn_if_case_differs(names)
  }
  list(weights = plain_column(values("weights")), groups = groups, crossed = crossed)
}

#' The rows that count: those with a weight and with every value
#' @inheritParams design_values
#' @param sample Result of [design_values()].
#' @param variables Named list of the values that must not be missing.
#' @param rows Row set.
#' @param where String that says which rows these are.
#' @return `sample`, with its `rows` and the number `omitted` for a missing value.
#' @noRd
keep_usable_rows <- function(design, sample, variables, rows, where) {
  if (!is.null(sample$weights)) {
    rows <- weighted_rows(sample$weights, rows, design$columns$weights$name)
  }
  probes <- lapply(variables, missing_value_probe)
  if (!is.null(sample$groups)) {
    name <- paste(c(design$columns$cluster$name, design$columns$strata$name), collapse = "` or `")
    probes[[name]] <- lookup_columns(sample$groups$codes, 0 / sample$groups$is_named)
  }
  if (!is.null(sample$crossed)) {
    probes <- c(probes, lapply(sample$crossed, function(x) lookup_columns(x$codes, 0 / x$is_named)))
  }
  unusable <- find_unusable(probes, rows)
  if (length(unusable) && !design$omits_missing) {
    has_classes <- any(vapply(variables[names(unusable)], is.factor, NA))
    # Every caller that has an outcome puts it first.
    may_be_censored <- names(variables)[1L] %in% names(unusable) && where != "unlabeled rows"
    abort_missing_values(
      unusable,
      where,
      i = "Fill them in, or drop those rows with {.code na_action = \"na.omit\"} if they are \\
           missing at random.",
      i = if (may_be_censored) "A censored outcome is never missing at random.",
      i = if (has_classes) "To keep rows on which a classifier gave no answer, make that a class."
    )
  }
  sample$rows <- if (length(unusable)) row_numbers(rows)[-unlist(unusable, FALSE, FALSE)] else rows
  sample$omitted <- row_count(rows) - row_count(sample$rows)
  sample
}

#' Native columns that are finite where the values are neither missing nor infinite
#' @param x Values.
#' @noRd
missing_value_probe <- function(x) {
  if (is.object(x) && is.factor(x)) lookup_columns(x, numeric(nlevels(x))) else number_columns(x)
}

#' @param probes Named list of results of [missing_value_probe()].
#' @param rows Row set.
#' @return A named list with, for each probe that fails anywhere, those positions within `rows`.
#' @noRd
find_unusable <- function(probes, rows) {
  finite <- .Call(ffi_finite_columns, unlist(probes, FALSE, FALSE), rows, native_runtime())
  if (all(finite)) {
    return(list())
  }
  failing <- unique(rep(seq_along(probes), lengths(probes))[!finite])
  lapply(probes[failing[!duplicated(names(probes)[failing])]], function(columns) {
    which(rowSums(!is.finite(load_columns(columns, rows))) > 0)
  })
}

#' For values that no option can drop
#' @inheritParams keep_usable_rows
#' @noRd
check_complete <- function(variables, rows, where) {
  unusable <- find_unusable(lapply(variables, missing_value_probe), rows)
  if (length(unusable)) {
    abort_missing_values(unusable, where, i = "Fill them in, or leave those rows out.")
  }
}

#' @param unusable Result of [find_unusable()].
#' @inheritParams keep_usable_rows
#' @param ... Literal bullets of advice.
#' @noRd
abort_missing_values <- function(unusable, where, ...) {
  rows <- lengths(unusable)
  counts <- paste0(backquote(names(unusable)), " in ", rows, ifelse(rows == 1L, " row", " rows"))
  abort_rectify(
    "missing",
    c("Values are missing, blank or infinite among the {where}: {counts}.", ...)
  )
}

#' @param omitted Named numeric vector; the rows dropped from each sample.
#' @noRd
count_omitted <- function(omitted) {
  paste(trimws(paste(format_count(omitted), names(omitted)))[omitted > 0], collapse = " and ")
}

#' @inheritParams count_omitted
#' @noRd
report_omitted <- function(omitted) {
  if (any(omitted > 0)) {
    rows <- if (sum(omitted) == 1) "row" else "rows"
    sentence <- paste("Dropped", count_omitted(omitted), rows, "with missing values.")
    rlang::inform(sentence, class = "rectify_message_omitted")
  }
}

#' @param weights Vector.
#' @param rows Row set.
#' @param name String; the column's name.
#' @noRd
weighted_rows <- function(weights, rows, name) {
  if (is.numeric(weights) && length(weights) && isTRUE(min(weights) > 0 && max(weights) < Inf)) {
    return(rows)
  }
  own <- in_rows(weights, rows)
  if (!is.numeric(own) || !isTRUE(all(own == 0))) {
    check_weights(own, name)
  }
  row_numbers(rows)[own > 0]
}

#' Sampling weights: finite, not negative and not all zero
#' @param weights Vector, or `NULL`.
#' @param name String; the column's name.
#' @noRd
check_weights <- function(weights, name) {
  if (is.null(weights)) {
    return(NULL)
  }
  if (!is.numeric(weights)) {
    abort_rectify("weights", "The weights {.var {name}} must be numbers, not {class(weights)[1]}.")
  }
  if (length(weights) && (anyNA(weights) || min(weights) < 0 || max(weights) == Inf)) {
    count <- sum(!is.finite(weights) | weights < 0)
    abort_rectify(
      "weights",
      c(
        "The weights {.var {name}} are missing, negative or infinite in {count} row{?s}.",
        i = "Give a row the weight 0 to leave it out."
      )
    )
  }
  if (length(weights) && max(weights) == 0) {
    abort_rectify("weights", "The weights {.var {name}} are all zero.")
  }
  as.double(weights)
}

#' @param weights Positive numeric vector, or `NULL`.
#' @return The same with mean 1.
#' @noRd
unit_weights <- function(weights) {
  if (!is.null(weights)) {
    weights <- weights / max(weights)
    weights / mean(weights)
  }
}

#' A design in which every row is alike, without the rows that do not count
#' @inheritParams keep_usable_rows
#' @param least_rows Integer; fewer are refused.
#' @return A list of the `data`, the `rows` that it kept, their `weights` (with mean 1) and
#'   `cluster` numbers, either of which may be `NULL`, and the number `omitted`.
#' @noRd
usable_sample <- function(design, variables, least_rows) {
  data <- design$data
  sample <- design_values(design)
  sample$weights <- check_weights(sample$weights, design$columns$weights$name)
  where <- paste0("rows of `", design$arg, "`")
  sample <- keep_usable_rows(design, sample, variables, all_rows(data), where)
  rows <- sample$rows
  if (row_count(rows) < least_rows) {
    abort_rectify(
      "rows",
      "{.arg {design$arg}} has {row_count(rows)} usable row{?s}, and needs {least_rows}."
    )
  }
  report_omitted(sample$omitted)
  list(
    data = if (row_count(rows) < nrow(data)) frame_rows(data, rows) else data,
    rows = rows,
    weights = unit_weights(in_rows(sample$weights, rows)),
    cluster = if (!is.null(sample$groups)) cluster_numbers(sample$groups, rows, design),
    omitted = sample$omitted
  )
}

#' Means of some columns over all rows and within groups, with their standard errors
#' @param values List of double vectors.
#' @param sample List of `weights`, `cluster` and `groups` (a list of factors); each may be `NULL`.
#' @return A list with an entry for all rows, and for the missing and each level of each group:
#'   `variable`, `level`, `rows`, `df`, and the matrices `mean` and `se`.
#' @noRd
group_means <- function(values, sample) {
  groups <- as.list(sample$groups)
  input <- list(
    values = values,
    weights = sample$weights,
    cluster = sample$cluster,
    groups = groups
  )
  levels <- lapply(groups, function(x) c("(missing)", levels(x)))
  c(
    list(
      variable = c("overall", rep(names(levels), lengths(levels))),
      level = c("all", unlist(levels, use.names = FALSE))
    ),
    .Call(ffi_group_means, input, native_runtime())
  )
}
