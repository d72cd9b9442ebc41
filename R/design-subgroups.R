# The subgroups that `by` and `groups` name.

# No level, extreme value or cell is recorded in a fit unless this many rows share it.
least_cell_rows <- 5L

#' Read an argument that names subgroups as `~ sex + race`, `c("sex", "race")` or a bare `sex`
#' @param quosure Quosure from `rlang::enquo()`.
#' @param columns Character vector of the data's names, or `NULL` if they are not known yet.
#' @param arg String; the argument's name.
#' @return A `terms` object, or `NULL`.
#' @noRd
grouping_terms <- function(quosure, columns, arg) {
  expr <- rlang::quo_get_expr(quosure)
  env <- rlang::quo_get_env(quosure)
  used <- all.vars(expr)
  is_defined <- function(name) !is.function(get0(name, env, ifnotfound = identity))
  are_defined <- function() all(vapply(used, is_defined, NA))
  is_bare <- !rlang::is_call(expr, c("~", "$", "[[")) &&
    (any(used %in% columns) || is.null(columns) && !are_defined()) &&
    !(are_defined() && names_other_columns(expr, env, columns, arg))
  given <- if (is_bare) {
    rlang::new_formula(NULL, expr, env)
  } else {
    evaluate_code(expr, list(), env, as.character(columns), "data")
  }
  if (is.character(given) && length(given) && !anyNA(given) && all(nzchar(given))) {
    given <- sum_formula(lapply(unique(given), as.symbol), emptyenv())
  }
  if (is.null(given)) {
    return(NULL)
  }
  if (!rlang::is_formula(given, lhs = FALSE) || "." %in% all.vars(given)) {
    abort_argument(given, arg, "columns, written as ~ sex + race or c(\"sex\", \"race\")")
  }
  environment(given) <- environment(given) %||% env
  tryCatch(stats::terms.formula(given, keep.order = TRUE), error = function(error) {
    abort_rectify("formula", "Can't read {.arg {arg}}.", parent = error)
  })
}

#' Does code that mentions a column also give, in the workspace, a formula or names of columns?
#' @param expr Symbol or call.
#' @param env Environment.
#' @inheritParams grouping_terms
#' @noRd
names_other_columns <- function(expr, env, columns, arg) {
  value <- tryCatch(eval(expr, env), error = function(error) NULL)
  is_names <- rlang::is_formula(value) || is.character(value) && all(value %in% columns)
  name <- expression_name(expr)
  if (is_names && is.symbol(expr) && !identical(value, name)) {
    abort_rectify(
      "argument",
      c(
        "{.var {name}} in {.arg {arg}} is both a column and a variable that names columns.",
        i = "Write {.code ~{name}} for the column, or {.code !!{name}} for the variable."
      )
    )
  }
  is_names
}

#' The one-sided formula that adds some variables
#' @param variables List of symbols and calls.
#' @param env Environment.
#' @noRd
sum_formula <- function(variables, env) {
  rlang::new_formula(NULL, Reduce(function(left, right) call("+", left, right), variables), env)
}

#' Read `by`
#' @inheritParams grouping_terms
#' @return A list of `variables` (symbols and calls, named), `env`, and `terms`: for `"overall"` and
#'   each term of the formula, the positions of its variables.
#' @noRd
read_by <- function(quosure, columns) {
  parsed <- grouping_terms(quosure, columns, "by")
  variables <- as.list(attr(parsed, "variables"))[-1L]
  names(variables) <- vapply(variables, expression_name, "")
  factors <- attr(parsed, "factors")
  terms <- lapply(seq_along(attr(parsed, "term.labels")), function(j) which(factors[, j] > 0L))
  names(terms) <- vapply(terms, function(term) paste(names(variables)[term], collapse = ":"), "")
  env <- attr(parsed, ".Environment") %||% emptyenv()
  list(variables = variables, env = env, terms = c(list(overall = integer()), terms))
}

#' @param by Result of [read_by()].
#' @inheritParams evaluate
#' @return A list with a result of [as_grouping()] for each variable.
#' @noRd
evaluate_by <- function(by, data, arg) {
  lapply(by$variables, function(expr) {
    expression <- new_expression(expr, data, by$env)
    as_grouping(evaluate(expression, data, arg), expression$name)
  })
}

#' A column's levels. The spellings of text are joined; a factor's levels are the user's own word.
#' @param x Vector.
#' @param name String.
#' @return A list of each row's `codes`, with the missing last, and each code's `values`. These
#'   keep the column's type, so that the values of several chunks can be joined and sorted.
#' @noRd
as_grouping <- function(x, name) {
  x <- as_group(as_values(x), name)
  labels <- observed_classes(x, key = if (was_text(x)) class_key else identity)
  codes <- match_classes(levels(x), labels)[x]
  if (anyNA(codes)) {
    labels <- c(labels, NA)
    codes[is.na(codes)] <- length(labels)
  }
  source <- attr(x, "source")
  values <- if (is.null(source) || !is.null(value_labels(x))) {
    factor(labels, levels(x))
  } else if (is.character(source) || is.object(source)) {
    labels
  } else {
    as.vector(source)[match(seq_along(labels), codes)]
  }
  list(codes = codes, values = values)
}

#' The cells of one term of `by` that have any rows
#' @param groupings List of results of [as_grouping()]; empty for the whole population.
#' @param rows Integer; the number of rows.
#' @return A list of each row's `codes`, their `count`, and `cells`: each variable's value in each.
#' @noRd
cross_groupings <- function(groupings, rows) {
  most_cells <- 10000L
  codes <- rep(1L, rows)
  cells <- list()
  count <- 1L
  for (name in names(groupings)) {
    values <- groupings[[name]]$values
    crossed <- if (length(cells)) {
      cross_in_order(codes, groupings[[name]]$codes, length(values))
    } else {
      list(codes = groupings[[name]]$codes, second = seq_along(values))
    }
    count <- length(crossed$second)
    if (count > most_cells) {
      abort_rectify(
        "subgroups",
        c(
          "{.var {names(groupings)}} would make more than {most_cells} subgroups.",
          i = "Use coarser groups in {.arg by}."
        )
      )
    }
    codes <- crossed$codes
    cells <- lapply(cells, `[`, crossed$first)
    cells[[name]] <- values[crossed$second]
  }
  list(codes = codes, count = count, cells = cells)
}

#' @param by Result of [read_by()].
#' @param groupings Result of [evaluate_by()].
#' @inheritParams cross_groupings
#' @return A result of [cross_groupings()] for each term.
#' @noRd
subgroup_tables <- function(by, groupings, rows) {
  lapply(by$terms, function(term) cross_groupings(groupings[term], rows))
}

#' @param tables Result of [subgroup_tables()].
#' @return A list with the rows of each subgroup.
#' @noRd
subgroup_members <- function(tables) {
  members <- lapply(tables, function(table) split(seq_along(table$codes), table$codes))
  unlist(members, recursive = FALSE, use.names = FALSE)
}

#' One variable's values from several samples, end to end
#' @param pieces List of vectors.
#' @noRd
join_values <- function(pieces) {
  if (!any(vapply(pieces, is.factor, NA))) {
    return(do.call(c, unname(pieces)))
  }
  join <- function(first, second) join_columns(first, second, "by", "target")
  Reduce(join, lapply(pieces, as.factor))
}

#' The `variable` and `level` of each row of a result
#' @param tables Result of [subgroup_tables()].
#' @noRd
subgroup_labels <- function(tables) {
  levels <- lapply(tables, function(table) {
    labels <- unname(lapply(table$cells, as.character))
    switch(
      min(length(labels), 2L) + 1L,
      "overall",
      labels[[1L]],
      do.call(paste, c(labels, sep = ":"))
    )
  })
  list(variable = rep(names(tables), lengths(levels)), level = unlist(levels, use.names = FALSE))
}

#' @param variable,level Character vectors.
#' @param overall String; the name for all rows together.
#' @noRd
subgroup_names <- function(variable, level, overall = "overall") {
  names <- ifelse(is.na(level), variable, paste0(variable, ": ", level))
  replace(names, variable == "overall", overall)
}

#' A name for each estimate
#' @param labels List of `variable` and `level`, and perhaps `class` or `quantile`.
#' @param prefix Character vector, or `NULL`.
#' @noRd
estimate_names <- function(labels, prefix = NULL) {
  groups <- paste(labels$variable, "=", labels$level)
  groups[labels$variable == "overall"] <- "overall"
  parts <- list(prefix, groups, labels[["class"]], labels[["quantile"]])
  do.call(paste, c(Filter(length, parts), sep = ", "))
}
