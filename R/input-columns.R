#' A data frame of any flavour, or a matrix, as a plain data frame. No column is copied.
#' @param data Data frame or matrix.
#' @param arg String; the argument's name.
#' @noRd
as_plain_frame <- function(data, arg = "data") {
  if (missing(data)) {
    abort_rectify("argument", "{.arg {arg}} is missing; pass a data frame.")
  }
  if (is.matrix(data) && !is.null(colnames(data))) {
    data <- as.data.frame(data)
  }
  if (!is.data.frame(data)) {
    abort_argument(data, arg, "a data frame")
  }
  if (identical(class(data), "data.frame")) data else new_frame(.subset(data, TRUE), nrow(data))
}

#' @param columns Named list of vectors or matrices.
#' @param rows Integer; the number of rows.
#' @noRd
new_frame <- function(columns, rows = NROW(columns[[1L]])) {
  attributes(columns) <- list(
    names = as.character(names(columns)),
    class = "data.frame",
    row.names = .set_row_names(rows)
  )
  columns
}

#' Strip the classes whose arithmetic differs from that of their values
#' @param x Vector or matrix.
#' @noRd
plain_column <- function(x) {
  if (!is.object(x)) {
    return(x)
  }
  if (inherits(x, "integer64")) {
    need_package("bit64", "to read integer64 columns")
    return(as.double(x))
  }
  if (inherits(x, "haven_labelled")) {
    values <- as.vector(unclass(x))
    values[values %in% attr(x, "na_values")] <- NA
    range <- attr(x, "na_range")
    if (!is.null(range)) {
      values[which(values >= range[1L] & values <= range[2L])] <- NA
    }
    return(values)
  }
  if (inherits(x, "POSIXlt")) as.POSIXct(x) else x
}

#' Evaluate an expression that the user wrote, over whole columns
#' @param expr Symbol or call.
#' @param data Plain data frame.
#' @param env Environment for names that are not columns.
#' @param arg String; the name of the argument that holds `data`.
#' @return A vector or matrix with one entry or row for each row of `data`. A column read by haven
#'   keeps its labels in the attribute `value_labels`.
#' @noRd
evaluate_column <- function(expr, data, env, arg = "data") {
  used <- if (is.symbol(expr)) as.character(expr) else all.vars(expr)
  available <- attr(data, "names")
  present <- available[match(available, used, 0L) > 0L]
  if (length(present) > 1L && anyDuplicated(present)) {
    present <- unique(present[duplicated(present)])
    abort_rectify("column", "{.arg {arg}} has more than one column named {.var {present}}.")
  }
  value <- if (is.symbol(expr) && length(present)) {
    .subset2(data, present)
  } else {
    columns <- .subset(data, present)
    if (!reads_value_labels(expr)) {
      columns <- lapply(columns, plain_column)
    }
    evaluate_expression(expr, columns, env, names(data), arg)
  }
  rows <- .row_names_info(data, 2L)
  if (is.numeric(value) && is.null(attributes(value)) && length(value) == rows) {
    return(value)
  }
  value_labels <- if (inherits(value, "haven_labelled")) attr(value, "labels", exact = TRUE)
  value <- plain_column(if (is.data.frame(value)) as.matrix(value) else value)
  if (length(value_labels)) {
    attr(value, "value_labels") <- value_labels
  }
  if (!is.atomic(value) || is.complex(value) || is.raw(value) || NROW(value) != rows) {
    if (is.symbol(expr) && !length(present)) {
      abort_missing_columns(used, names(data), arg)
    }
    abort_rectify(
      "column",
      c(
        "{.var {expression_name(expr)}} must be numbers or classes, one for each row of \\
         {.arg {arg}}.",
        x = "It is a {class(value)[1]} of length {NROW(value)}, and there are {rows} rows."
      )
    )
  }
  value
}

#' @inheritParams evaluate_column
#' @noRd
reads_value_labels <- function(expr) {
  "as_factor" %in% all.names(expr)
}

#' @inheritParams evaluate_column
#' @param columns Named list of the columns that `expr` uses.
#' @param available Character vector of all column names.
#' @noRd
evaluate_expression <- function(expr, columns, env, available, arg) {
  tryCatch(eval(expr, columns, env), error = function(error) {
    absent <- setdiff(all.vars(expr), available)
    absent <- absent[!vapply(absent, exists, NA, envir = env)]
    if (length(absent)) {
      abort_missing_columns(absent, available, arg)
    }
    abort_rectify(
      "column",
      "Can't compute {.var {expression_name(expr)}} from {.arg {arg}}.",
      parent = error
    )
  })
}

#' @param absent,available Character vectors of column names.
#' @param arg String; the name of the argument that holds the data.
#' @noRd
abort_missing_columns <- function(absent, available, arg) {
  near <- available[class_key(available) %in% class_key(absent)]
  abort_rectify(
    "column",
    c(
      "{.arg {arg}} has no column {.var {absent}}.",
      i = if (length(near)) "Did you mean {.var {near}}?",
      i = if (length(available) == 1L) {
        "Its only column is {.var {available}}; was the file read with the right separator?"
      }
    )
  )
}

#' @param expr Symbol, call or constant.
#' @noRd
expression_name <- function(expr) {
  if (is.symbol(expr)) as.character(expr) else deparse1(expr, nlines = 2L)
}
