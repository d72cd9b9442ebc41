# A saved fit evaluates its formula on new data with base R alone in scope. So whatever else an
# expression needs is written into it, and no environment is kept.

#' Evaluate an expression, and rewrite it to give the same values anywhere
#' @param expr Symbol or call.
#' @param data Plain data frame.
#' @param env Environment of the formula.
#' @return A list of `name`, the `values` and the rewritten `expr`.
#' @noRd
portable_column <- function(expr, data, env) {
  name <- expression_name(expr)
  values <- evaluate_column(expr, data, env)
  if (!(is.symbol(expr) && name %in% names(data))) {
    if (reads_other_rows(expr, data, env)) {
      abort_not_portable(name)
    }
    if (is.call(expr)) {
      expr <- stats::makepredictcall(values, expr)
    }
    # Levels are matched by name, and a few new rows may lack the reference level.
    while (rlang::is_call(expr, "relevel") && !nzchar(rlang::names2(expr)[2L])) {
      expr <- expr[[2L]]
    }
    expr <- inline_names(expr, names(data), env)
    tryCatch(
      suppressWarnings(evaluate_column(expr, data, baseenv())),
      rectify_error = function(error) abort_not_portable(name)
    )
    check_row_by_row(expr, data, as.double(nrow(data)), baseenv(), "in a fit that predicts")
    expr <- pin_level_order(expr, data)
  }
  list(name = name, values = values, expr = expr)
}

#' As [portable_column()], for an expression that is never evaluated again
#' @inheritParams portable_column
#' @noRd
present_column <- function(expr, data, env) {
  list(name = expression_name(expr), values = evaluate_column(expr, data, env), expr = expr)
}

#' Write a factor's levels into an expression that depends on their order, as `as.numeric(g)` does
#' @inheritParams portable_column
#' @noRd
pin_level_order <- function(expr, data) {
  used <- frame_rows(data, seq_len(min(nrow(data), 1000L)), all.vars(expr))
  values <- function(data) {
    tryCatch(as.character(suppressWarnings(eval(expr, data, baseenv()))), error = function(e) NULL)
  }
  pinned <- list()
  for (name in names(Filter(is.factor, used))) {
    x <- used[[name]]
    if (!identical(values(used), values(replace(used, name, list(factor(x, rev(levels(x)))))))) {
      pinned[[name]] <- call("factor", as.symbol(name), levels(x), ordered = is.ordered(x))
    }
  }
  replace_symbols(expr, pinned)
}

#' Replace the names that are not columns by short constants, or by functions
#' @param expr Any part of an expression.
#' @param columns Character vector of names to leave alone.
#' @inheritParams portable_column
#' @param depth Integer; how many functions deep this is, which ends a recursive one.
#' @noRd
inline_names <- function(expr, columns, env, depth = 0L) {
  if (is.symbol(expr)) {
    name <- as.character(expr)
    value <- if (nzchar(name) && !name %in% columns) get0(name, env)
    return(if (is.function(value)) inline_function(expr, env, depth) else constant_or(value, expr))
  }
  if (!is.call(expr) || rlang::is_call(expr, c("::", ":::"))) {
    return(expr)
  }
  if (rlang::is_call(expr, "function")) {
    return(function_call(expr[[2L]], expr[[3L]], columns, env, depth))
  }
  if (rlang::is_call(expr, c("$", "[[")) && !any(all.vars(expr) %in% columns)) {
    return(constant_or(tryCatch(eval(expr, env), error = function(error) NULL), expr))
  }
  parts <- as.list(expr)
  head <- if (is.symbol(parts[[1L]])) inline_function(parts[[1L]], env, depth) else parts[[1L]]
  as.call(c(head, lapply(parts[-1L], inline_names, columns, env, depth)))
}

#' @param value Any object.
#' @param expr What to return unless `value` is a short vector.
#' @noRd
constant_or <- function(value, expr) {
  most_values <- 200L
  if (is.atomic(value) && length(value) %in% seq_len(most_values)) value else expr
}

#' @param name Symbol.
#' @inheritParams inline_names
#' @noRd
inline_function <- function(name, env, depth) {
  fun <- get0(as.character(name), env, mode = "function")
  home <- if (!is.null(fun)) environment(fun)
  if (is.null(home) || identical(fun, get0(as.character(name), baseenv())) || depth > 5L) {
    name
  } else if (isNamespaceLoaded("haven") && identical(fun, haven::as_factor)) {
    # The generic is another package's, and only haven brings the method for value labels.
    quote(haven::as_factor)
  } else if (isNamespace(home) && as.character(name) %in% getNamespaceExports(home)) {
    call("::", as.symbol(getNamespaceName(home)), name)
  } else {
    fun <- utils::removeSource(fun)
    call("(", function_call(formals(fun), body(fun), character(), home, depth + 1L))
  }
}

#' @param arguments Pairlist of formal arguments.
#' @param body Expression.
#' @inheritParams inline_names
#' @noRd
function_call <- function(arguments, body, columns, env, depth) {
  own <- c(columns, names(arguments), assigned_names(body))
  call("function", arguments, inline_names(body, own, env, depth))
}

#' @inheritParams inline_names
#' @noRd
assigned_names <- function(expr) {
  if (is.call(expr)) {
    target <- if (rlang::is_call(expr, c("<-", "=", "for"))) all.vars(expr[[2L]])
    c(target, unlist(lapply(as.list(expr)[-1L], assigned_names)))
  }
}

#' Does an expression take a value for each row from outside the data?
#' @inheritParams portable_column
#' @noRd
reads_other_rows <- function(expr, data, env) {
  outside <- lapply(setdiff(all.vars(expr), names(data)), get0, env)
  !any(all.vars(expr) %in% names(data)) || any(vapply(outside, NROW, 0) == nrow(data))
}

#' @param name String; an expression as it was written.
#' @noRd
abort_not_portable <- function(name) {
  abort_rectify(
    "formula",
    c(
      "{.var {name}} can't be computed for new rows, because it needs something outside \\
       {.arg data}.",
      i = "Store it as a column of {.arg data}."
    )
  )
}
