# An *expression* is what the user wrote for one variable, as plain data that gives the same values
# in any process: its `name`, the `expr`, the columns that are its `inputs`, and for a call their
# `input_types` and the `scope` of everything else that it uses.

expression_fields <- c("name", "expr", "inputs", "input_types", "scope")

#' @param expr Symbol, call or constant.
#' @param data Plain data frame.
#' @param env Environment for names that are not columns.
#' @param is_shared Flag; must it keep no environment, because its fit is made to be given away?
#' @noRd
new_expression <- function(expr, data, env, is_shared = FALSE) {
  name <- expression_name(expr)
  columns <- attr(data, "names")
  if (is.symbol(expr) && any(name == columns, na.rm = TRUE)) {
    return(list(name = name, expr = expr, inputs = name))
  }
  lookups <- new.env(parent = env)
  expr <- name_lookups(qualify_versus(expr, env), columns, lookups)
  used <- free_variables(expr)
  inputs <- intersect(used, columns)
  typed <- if (!reads_value_labels(expr)) Filter(is.atomic, .subset(data, inputs))
  expression <- list(
    name = name,
    expr = expr,
    inputs = inputs,
    input_types = lapply(typed, learn_type),
    scope = capture_scope(called_names(expr), setdiff(used, inputs), lookups, is_shared)
  )
  if (is_shared) withhold_rare_levels(expression, data) else expression
}

#' The variables of an expression, without a function's arguments or the fields after `$`
#' @param expr Symbol, call or constant.
#' @noRd
free_variables <- function(expr) {
  used <- all.vars(expr)
  if (any(c("function", "$", "@") %in% all.names(expr))) {
    intersect(used, codetools::findGlobals(as.function(list(expr)), merge = FALSE)$variables)
  } else {
    used
  }
}

#' Forget the levels that few rows share, unless the call needs their order and they are no one's id
#' @inheritParams evaluate
#' @noRd
withhold_rare_levels <- function(expression, data) {
  for (name in names(Filter(function(type) type$type == "factor", expression$input_types))) {
    x <- data[[name]]
    is_common <- level_counts(x) >= least_cell_rows
    if (all(is_common)) {
      next
    }
    some <- frame_rows(data, seq_len(min(length(x), 1000L)), expression$inputs)
    reversed <- expression
    reversed$input_types[[name]]$levels <- rev(levels(x))
    values <- lapply(list(expression, reversed), function(e) as.vector(try_evaluate(e, some)))
    needs_order <- is.ordered(x) || !identical(values[[1L]], values[[2L]])
    if (!needs_order || is_identifier(x)) {
      expression$input_types[[name]]$levels <- levels(x)[is_common]
      expression$input_types[[name]]$is_partial <- !needs_order
    }
  }
  expression
}

#' @param values Vector with an entry for each row.
#' @param name String.
#' @noRd
constant_expression <- function(values, name) {
  list(name = name, expr = values, inputs = character())
}

#' @param name String; a column's name.
#' @noRd
column_expression <- function(name) {
  list(name = name, expr = as.symbol(name), inputs = name)
}

#' @param expressions List of expressions.
#' @return Character vector of the columns that they read.
#' @noRd
inputs_of <- function(expressions) {
  unlist(lapply(expressions, `[[`, "inputs"), use.names = FALSE)
}

#' @inheritParams inputs_of
#' @noRd
names_of <- function(expressions) {
  vapply(expressions, `[[`, "", "name")
}

#' @param expr Symbol, call or constant.
#' @noRd
expression_name <- function(expr) {
  if (is.symbol(expr)) as.character(expr) else deparse1(expr, nlines = 2L)
}

#' @param expr Symbol or call.
#' @noRd
reads_value_labels <- function(expr) {
  any(c("as_factor", "predicted_class") %in% all.names(expr))
}

#' @param expr Symbol or call.
#' @param replacements Named list of symbols.
#' @noRd
replace_symbols <- function(expr, replacements) {
  do.call(substitute, list(expr, replacements))
}

#' Give a constant such as `settings$cutoff` or `median(v)` a name, so that only its value is kept
#' @param expr Any part of an expression.
#' @param columns Character vector of column names.
#' @param env Environment that receives the values.
#' @noRd
name_lookups <- function(expr, columns, env) {
  used <- if (is.call(expr)) free_variables(expr)
  if (all(used %in% columns) || rlang::is_call(expr, c("function", "~", "with", "::"))) {
    return(expr)
  }
  value <- if (!any(used %in% columns)) tryCatch(eval(expr, env), error = function(error) NULL)
  if (!is.null(value)) {
    env[[expression_name(expr)]] <- value
    return(as.symbol(expression_name(expr)))
  }
  as.call(lapply(expr, name_lookups, columns, env))
}

#' @inheritParams name_lookups
#' @noRd
called_names <- function(expr) {
  if (is.call(expr)) {
    c(if (is.symbol(expr[[1L]])) as.character(expr[[1L]]), unlist(lapply(expr, called_names)))
  }
}

#' The text that a column is compared with, as in `x == "yes"` or `x %in% c("a", "b")`
#' @inheritParams expression_name
#' @param column Symbol.
#' @noRd
compared_text <- function(expr, column) {
  parts <- if (is.call(expr)) as.list(expr)[-1L]
  if (rlang::is_call(expr, c("==", "!=", "%in%")) && any(vapply(parts, identical, NA, column))) {
    listed <- lapply(parts, function(part) {
      if (rlang::is_call(part, "c")) as.list(part) else list(part)
    })
    return(unlist(Filter(rlang::is_string, unlist(listed, FALSE))))
  }
  unlist(lapply(parts, compared_text, column))
}

#' An entry of a scope that is looked up in whichever version of the package is installed
#' @param name,package Strings.
#' @noRd
package_function <- function(name, package) {
  list(code = call("get", name, call("asNamespace", package)))
}

#' What some names stand for, apart from base R's functions
#' @param functions,variables Character vectors of names.
#' @inheritParams new_expression
#' @param enclosing Character vector of the functions being captured, which ends a recursion.
#' @return A named list. Each entry has a `value`, or the `code` of a function and its own `scope`.
#' @noRd
capture_scope <- function(functions, variables, env, is_shared = FALSE, enclosing = character()) {
  scope <- list()
  for (name in setdiff(c(variables, functions), c(enclosing, "..."))) {
    value <- get0(name, env, mode = if (name %in% variables) "any" else "function")
    home <- if (is.function(value)) environment(value)
    if (is.null(value) || identical(value, get0(name, baseenv()))) {
      next
    }
    scope[[name]] <- if (isNamespace(home) && identical(value, get0(name, home))) {
      package_function(name, unname(getNamespaceName(home)))
    } else if (identical(home, globalenv()) || is_shared && !is.null(home)) {
      value <- utils::removeSource(value)
      used <- codetools::findGlobals(value, merge = FALSE)
      list(
        code = call("function", formals(value), body(value)),
        scope = capture_scope(used$functions, used$variables, home, is_shared, c(enclosing, name))
      )
    } else {
      list(value = value)
    }
  }
  scope
}

#' @param scope Result of [capture_scope()].
#' @param parent Environment.
#' @noRd
restore_scope <- function(scope, parent = .BaseNamespaceEnv) {
  env <- new.env(parent = parent)
  for (name in names(scope)) {
    entry <- scope[[name]]
    env[[name]] <- entry[["value"]] %||% eval(entry[["code"]], restore_scope(entry$scope, env))
  }
  env
}

#' An environment for workers, with only what some expressions use
#' @param expressions List of symbols and calls.
#' @param columns Character vector of the names that are known to be columns.
#' @inheritParams new_expression
#' @noRd
portable_environment <- function(expressions, env, columns = character()) {
  names_in <- function(find) unique(unlist(lapply(expressions, find)))
  variables <- setdiff(names_in(all.vars), columns)
  restore_scope(capture_scope(names_in(called_names), variables, env))
}

#' Does an expression read the data, and take only a few constants from elsewhere?
#' @param expression Result of [new_expression()].
#' @param rows Integer; a constant of this length is a column in disguise.
#' @noRd
is_shareable <- function(expression, rows) {
  most_values <- 200L
  is_small <- function(entry) {
    value <- entry[["value"]]
    is_plain <- is.null(value) || is.primitive(value) || is.atomic(value)
    is_plain &&
      length(value) <= most_values &&
      NROW(value) != rows &&
      all(vapply(entry$scope, is_small, NA))
  }
  length(expression$inputs) > 0L && all(vapply(expression$scope, is_small, NA))
}

#' Evaluate an expression over whole columns
#' @inheritParams is_shareable
#' @param data Plain data frame.
#' @param arg String; the name of the argument that holds `data`.
#' @return A vector or matrix with an entry or row for each row of `data`.
#' @noRd
evaluate <- function(expression, data, arg = "data") {
  expr <- expression$expr
  available <- attr(data, "names")
  used <- if (is.symbol(expr)) as.character(expr) else all.vars(expr)
  present <- available[if (is.symbol(expr)) available == used else available %in% used]
  if (length(present) > 1L || anyNA(present)) {
    present <- check_named_once(present[!is.na(present)], arg)
  }
  is_named <- is.symbol(expr) && length(present) > 0L
  value <- if (is_named) .subset2(data, present) else compute(expression, data, present, arg)
  rows <- .row_names_info(data, 2L)
  if (is.numeric(value) && is.null(attributes(value)) && length(value) == rows) {
    return(value)
  }
  if (is.list(value)) {
    value <- if (is.data.frame(value)) as.matrix(value) else plain_column(value)
  }
  if (!is_column(value, rows)) {
    if (is.symbol(expr) && !is_named) {
      abort_missing_columns(used, available, arg)
    }
    abort_rectify(
      "column",
      c(
        "{.var {expression$name}} must be numbers or classes, one for each row of {.arg {arg}}.",
        x = "It is {describe_object(value)}, and there are {rows} rows."
      )
    )
  }
  value
}

#' @inheritParams evaluate
#' @param present Character vector of the columns that the expression names.
#' @noRd
compute <- function(expression, data, present, arg) {
  check_has_columns(data, expression$inputs, arg)
  columns <- .subset(data, union(expression$inputs, setdiff(present, names(expression$scope))))
  columns <- cast_columns(columns, expression$input_types, arg)
  if (reads_value_labels(expression$expr)) {
    requireNamespace("haven", quietly = TRUE)
  } else {
    columns <- lapply(columns, plain_column)
  }
  expr <- expression$expr
  for (name in names(columns)[vapply(columns, is.character, NA)]) {
    columns[[name]] <- respell(columns[[name]], compared_text(expr, as.symbol(name)))
  }
  if (is_versus(expression)) {
    expr[[1L]] <- new_pairs
  }
  evaluate_code(expr, columns, restore_scope(expression$scope), names(data), arg, expression$name)
}

#' @inheritParams new_expression
#' @param columns Named list of the columns that `expr` uses.
#' @param available Character vector of all column names.
#' @inheritParams evaluate
#' @param name String; what to call `expr` in a message.
#' @noRd
evaluate_code <- function(expr, columns, env, available, arg, name = expression_name(expr)) {
  tryCatch(eval(expr, columns, env), error = function(error) {
    absent <- setdiff(free_variables(expr), available)
    absent <- absent[!vapply(absent, exists, NA, envir = env)]
    if (length(absent)) {
      abort_missing_columns(absent, available, arg)
    }
    abort_rectify(
      "column",
      "Can't compute {.var {name}} from {.arg {arg}}.",
      parent = error
    )
  })
}

#' @param columns Character vector.
#' @inheritParams evaluate
#' @noRd
check_named_once <- function(columns, arg) {
  if (anyDuplicated(columns)) {
    repeated <- unique(columns[duplicated(columns)])
    abort_rectify("column", "{.arg {arg}} has more than one column named {.var {repeated}}.")
  }
  columns
}

#' Evaluate an expression on other rows than those that it was written for
#' @inheritParams evaluate
#' @noRd
evaluate_new <- function(expression, data, arg) {
  # A vector from the workspace describes only the first data frame.
  if (!length(expression$inputs)) {
    check_has_columns(data, expression$name, arg)
    expression$expr <- as.symbol(expression$name)
  }
  # Levels are matched by name, and a few new rows may lack some of them.
  while (is.call(expression$expr) && sets_levels(expression$expr)) {
    expression$expr <- expression$expr[[2L]]
  }
  evaluate(expression, data, arg)
}

#' Evaluate an expression on `data`, which it was written for, or on any other argument's rows
#' @inheritParams evaluate
#' @noRd
evaluate_any <- function(expression, data, arg) {
  if (arg == "data") evaluate(expression, data) else evaluate_new(expression, data, arg)
}

#' @param expr Call.
#' @noRd
sets_levels <- function(expr) {
  rlang::is_call(expr, c("relevel", "C")) && length(expr) > 1L && !nzchar(rlang::names2(expr)[2L])
}

#' Evaluate an expression once over two data frames, so that `x - mean(x)` means one thing
#' @inheritParams evaluate
#' @param other Plain data frame, or `NULL`.
#' @param arg String; the name of the argument that holds `other`.
#' @return A list with its value in `data` and in `other`.
#' @noRd
evaluate_together <- function(expression, data, other, arg) {
  if (is.null(other)) {
    return(list(evaluate_in_slices(expression, data, "data"), NULL))
  }
  if (!is.call(expression$expr) || reads_value_labels(expression$expr)) {
    return(list(evaluate(expression, data), evaluate_new(expression, other, arg)))
  }
  check_has_columns(other, expression$inputs, arg)
  joined <- lapply(rlang::set_names(expression$inputs), function(name) {
    join_columns(data[[name]], other[[name]], name, arg)
  })
  both <- evaluate_in_slices(expression, new_frame(joined, nrow(data) + nrow(other)), arg)
  list(take_rows(both, seq_len(nrow(data))), take_rows(both, nrow(data) + seq_len(nrow(other))))
}

#' `ns()` and `poly()` hold many copies of what they are given, so they get a slice at a time
#' @inheritParams evaluate
#' @noRd
evaluate_in_slices <- function(expression, data, arg) {
  slice <- 25000L
  rows <- .row_names_info(data, 2L)
  expr <- expression$expr
  is_sliced <- rows > 2L * slice &&
    any(c("Boundary.knots", "coefs") %in% names(expr)) &&
    !"df" %in% names(expr) &&
    is.symbol(expr[[2L]]) &&
    identical(expression$inputs, as.character(expr[[2L]])) &&
    !anyNA(data[[expression$inputs]])
  if (!is_sliced) {
    return(evaluate(expression, data, arg))
  }
  slices <- lapply(seq.int(1L, rows, slice), function(first) {
    chosen <- first:min(first + slice - 1L, rows)
    evaluate(expression, frame_rows(data, chosen, expression$inputs), arg)
  })
  do.call(rbind, slices)
}

#' Write a basis's constants, such as a spline's knots, into its expression
#' @inheritParams evaluate
#' @param rows Row set from which to take them.
#' @noRd
fix_constants <- function(expression, data, rows) {
  if (!is.call(expression$expr) || !length(expression$inputs)) {
    return(expression)
  }
  used <- frame_rows(data, rows, expression$inputs)
  finite <- lapply(Filter(is.numeric, used), function(x) is.finite(rowSums(cbind(plain_column(x)))))
  if (!all(unlist(finite, use.names = FALSE))) {
    used <- frame_rows(used, which(Reduce(`&`, finite)))
  }
  value <- try_evaluate(expression, used)
  if (is.object(value) || is.matrix(value)) {
    expression$expr <- stats::makepredictcall(value, expression$expr)
  }
  expression
}

#' An expression's value on a few rows, or `NULL` if they are too few for it
#' @inheritParams evaluate
#' @noRd
try_evaluate <- function(expression, data) {
  tryCatch(suppressWarnings(evaluate(expression, data)), rectify_error = function(error) NULL)
}

#' Refuse an expression whose value in one row depends on other rows, as a few subsets reveal
#' @inheritParams fix_constants
#' @param why String that completes "which is not possible".
#' @noRd
check_row_by_row <- function(expression, data, rows, why) {
  if (!is.call(expression$expr) || reads_value_labels(expression$expr)) {
    return(invisible())
  }
  used <- frame_rows(data, utils::head(row_numbers(rows), 1000L), expression$inputs)
  comparable <- function(x) {
    if (inherits(x, "difftime")) as.double(x, "secs") else as.vector(x)
  }
  whole <- evaluate(expression, used)
  agrees <- function(subset) {
    part <- try_evaluate(expression, take_rows(used, subset))
    is.null(part) || isTRUE(all.equal(comparable(part), comparable(take_rows(whole, subset))))
  }
  count <- nrow(used)
  subsets <- list(1L, count, seq_len(count %/% 2L), (count %/% 2L + 1L):count)
  if (summarises(expression$expr, expression$inputs) || !all(vapply(subsets, agrees, NA))) {
    abort_rectify(
      "row_dependent",
      c(
        "{.var {expression$name}} depends on other rows, which is not possible {why}.",
        i = "Write its constants into the formula, as in {.code I(x - 50)} or {.code cut(x, 0:3)}."
      )
    )
  }
}

#' Does an expression summarise a column, even in a branch that the rows at hand never take?
#' @inheritParams name_lookups
#' @noRd
summarises <- function(expr, columns) {
  summaries <- c(
    c("mean", "weighted.mean", "median", "quantile", "min", "max", "range", "sum", "sd", "var"),
    c("IQR", "mad", "rank", "order", "sort", "ave", "length", "seq_along", "cumsum", "lag")
  )
  is.call(expr) &&
    any(all.vars(expr) %in% columns) &&
    (rlang::is_call(expr, summaries) || any(vapply(as.list(expr), summarises, NA, columns)))
}

#' @inheritParams evaluate
#' @param columns Character vector.
#' @noRd
check_has_columns <- function(data, columns, arg) {
  absent <- columns[!columns %in% names(data)]
  if (length(absent)) abort_missing_columns(absent, names(data), arg)
}

#' @param absent,available Character vectors of column names.
#' @inheritParams evaluate
#' @noRd
abort_missing_columns <- function(absent, available, arg) {
  near <- available[class_key(available) %in% class_key(absent)]
  abort_rectify(
    "column",
    c(
      "{.arg {arg}} has no column {.var {absent}}.",
      i = if (length(near)) "Did you mean {.var {near}}?",
      i = if (length(available) == 1L && grepl("[;,.\t]", available)) {
        "Its only column is {.var {available}}; was the file read with the right separator?"
      } else if (length(available) && !length(near)) {
        "Its columns include {.var {first_few(available)}}."
      }
    )
  )
}
