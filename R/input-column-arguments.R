#' Read an argument that names a column as `~w`, `"w"` or a bare `w`
#'
#' A variable that holds one of the first two, an expression of columns and a vector of values are
#' understood too. A string is only ever a name.
#' @param quosure Quosure from `rlang::enquo()`.
#' @param data Plain data frame.
#' @param arg String; the argument's name.
#' @return `NULL`, or a list of `expr`, `env` and `name` for [column_values()].
#' @noRd
column_argument <- function(quosure, data, arg) {
  expr <- rlang::quo_get_expr(quosure)
  if (is.null(expr)) {
    return(NULL)
  }
  env <- rlang::quo_get_env(quosure)
  is_formula <- rlang::is_call(expr, "~")
  refers_outside <- rlang::is_call(expr, c("$", "[["))
  if (is_formula || refers_outside || !any(all.vars(expr) %in% names(data))) {
    value <- evaluate_expression(expr, list(), env, names(data), "data")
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
      return(list(expr = value, env = emptyenv(), name = arg))
    } else {
      abort_argument(value, arg, "a column, written as ~w, \"w\" or w")
    }
  }
  names_groups <- endsWith(arg, "cluster") || arg == "strata"
  if (names_groups && rlang::is_call(expr, c("+", ":", "*", "/"))) {
    abort_rectify(
      "argument",
      c(
        "{.arg {arg}} takes one column, not {.code {expression_name(expr)}}.",
        i = "For every combination of two columns, write {.code ~ interaction(a, b)}.",
        i = "For sampling in stages, name the first stage."
      )
    )
  }
  list(expr = expr, env = env, name = expression_name(expr), names_groups = names_groups)
}

#' @param column Result of [column_argument()].
#' @inheritParams evaluate_column
#' @return A vector, or `NULL` when `column` is.
#' @noRd
column_values <- function(column, data, arg = "data") {
  if (is.null(column)) {
    return(NULL)
  }
  raw <- if (is.symbol(column$expr)) .subset2(data, as.character(column$expr))
  # A double can't tell large identifiers apart.
  if (isTRUE(column$names_groups) && inherits(raw, "integer64")) {
    need_package("bit64", "to read integer64 columns")
    return(as.character(raw))
  }
  values <- evaluate_column(column$expr, data, column$env, arg)
  if (NCOL(values) != 1L) {
    abort_rectify("column", "{.var {column$name}} must be a single column.")
  }
  values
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
