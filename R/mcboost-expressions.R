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
    if (is.call(expr)) expr <- stats::makepredictcall(values, expr)
    expr <- inline_names(expr, names(data), env)
    check_row_wise(expr, name, values, data)
  }
  list(name = name, values = values, expr = expr)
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

#' Refuse an expression that would mean something else on other rows
#' @param name String; the expression as it was written.
#' @param values Its value on all of `data`.
#' @inheritParams portable_column
#' @noRd
check_row_wise <- function(expr, name, values, data) {
  used <- .subset(data, intersect(all.vars(expr), names(data)))
  comparable <- function(x) if (is.factor(x)) as.character(x) else as.vector(unclass(x))
  agrees <- function(rows) {
    part <- new_frame(lapply(used, take_rows, rows), length(rows))
    again <- tryCatch(
      suppressWarnings(evaluate_column(expr, part, baseenv())),
      rectify_error = function(error) NULL
    )
    isTRUE(all.equal(comparable(again), comparable(take_rows(values, rows))))
  }
  # A constant taken from the data, such as a median, shows when only the low or high rows are left.
  first <- if (length(used)) .subset(plain_column(used[[1L]]), seq_len(min(nrow(data), 1000L)))
  ranked <- if (is.atomic(first) && length(first)) order(first) else 1L
  quarter <- ceiling(length(ranked) / 4)
  if (!agrees(utils::head(ranked, quarter)) || !agrees(utils::tail(ranked, quarter))) {
    abort_rectify("formula", c(
      "{.var {name}} can't be computed in the same way for new rows.",
      x = "It depends on other rows, or on something outside {.arg data}.",
      i = "Store it as a column of {.arg data}, or write its constants out."
    ))
  }
}

#' @param x Vector, matrix, data frame or `NULL`.
#' @param rows Integer or logical vector.
#' @noRd
take_rows <- function(x, rows) {
  if (is.data.frame(x)) {
    new_frame(lapply(x, take_rows, rows), if (is.logical(rows)) sum(rows) else length(rows))
  } else if (length(dim(x)) == 2L) {
    x[rows, , drop = FALSE]
  } else {
    x[rows]
  }
}
