# A variable's values are numbers (a vector or a matrix), or classes: a list of `codes` and
# `labels`, as distinct_labels() gives. C reads both in place, as described in src/glue/frame.h.

#' @param x Vector or matrix from [evaluate_column()].
#' @param as_classes Flag; are its values classes, whatever their type?
#' @noRd
as_values <- function(x, as_classes = FALSE) {
  if (!as_classes && !is.character(x) && !is.factor(x)) {
    return(x)
  }
  values <- distinct_labels(x)
  values$source <- x
  values
}

#' @param values Numbers or classes.
#' @noRd
is_classes <- function(values) {
  is.list(values)
}

#' One native column for each column of numbers
#' @param x Vector or matrix.
#' @noRd
number_columns <- function(x) {
  if (is.matrix(x)) {
    lapply(seq_len(ncol(x)), function(j) list(list(x, j)))
  } else {
    list(list(list(x, 1L)))
  }
}

#' One native column for each column of a table that has a row for each label
#' @param classes Classes.
#' @param table Numeric vector or matrix.
#' @noRd
lookup_columns <- function(classes, table) {
  if (!is.matrix(table)) {
    dim(table) <- c(length(table), 1L)
  }
  lapply(seq_len(ncol(table)), function(j) list(list(classes$codes, as.double(table[, j]))))
}

#' @param values Numbers or classes.
#' @return A logical vector with an entry for each row.
#' @noRd
is_missing_value <- function(values) {
  if (is_classes(values)) {
    is.na(.subset(values$labels, values$codes))
  } else if (is.matrix(values)) {
    rowSums(is.na(values)) > 0
  } else {
    is.na(values)
  }
}

#' Find the rows in which a variable is missing or infinite
#' @param variables Named list of values.
#' @param rows Row set.
#' @return A named list with, for each variable that has any, their positions within `rows`.
#' @noRd
find_unusable <- function(variables, rows) {
  probes <- lapply(variables, function(values) {
    if (is_classes(values)) {
      lookup_columns(values, 0 / !is.na(values$labels))
    } else {
      number_columns(values)
    }
  })
  finite <- .Call(ffi_finite_columns, unlist(probes, FALSE, FALSE), rows, native_runtime())
  if (all(finite)) {
    return(list())
  }
  failing <- unique(rep(seq_along(probes), lengths(probes))[!finite])
  failing <- failing[!duplicated(names(variables)[failing])]
  lapply(probes[failing], function(columns) {
    which(rowSums(!is.finite(load_columns(columns, rows))) > 0)
  })
}

#' Drop or refuse the rows that have a missing or infinite value
#' @inheritParams find_unusable
#' @param omit Flag; drop them?
#' @param where String that says which rows these are.
#' @return A row set.
#' @noRd
usable_rows <- function(variables, rows, omit, where) {
  unusable <- find_unusable(variables, rows)
  if (!length(unusable)) {
    return(rows)
  }
  if (!omit) {
    counts <- paste0("`", names(unusable), "` in ", lengths(unusable))
    abort_rectify(
      "missing",
      c(
        "Values are missing, blank or infinite among the {where}: {counts}.",
        i = "Fill them in, or drop those rows with {.code na_action = \"na.omit\"}.",
        i = "To keep rows on which a classifier gave no answer, make that a class, such as \\
             \"none\"."
      )
    )
  }
  row_numbers(rows)[-unlist(unusable, use.names = FALSE)]
}

#' Refuse a variable whose type differs between two data frames
#' @param name String; the variable's name.
#' @param values Its values in the other data frame.
#' @param width Integer; its number of columns in `data`, or 0 for classes.
#' @param arg String; the other data frame's name.
#' @noRd
check_same_type <- function(name, values, width, arg) {
  found <- if (is_classes(values)) 0L else NCOL(values)
  if (found != width) {
    describe <- function(k) {
      if (k == 0L) {
        "text"
      } else if (k == 1L) {
        "numbers"
      } else {
        paste(k, "columns")
      }
    }
    labels <- if (found == 0L) values$labels[!is.na(values$labels)]
    example <- utils::head(labels[order(!is.na(suppressWarnings(as.numeric(labels))))], 1L)
    abort_rectify(
      "type",
      c(
        "{.var {name}} holds {describe(width)} in {.arg data} but {describe(found)} in \\
         {.arg {arg}}.",
        i = if (length(example)) "One of its values there is {.val {example}}."
      )
    )
  }
}

#' Classes that all spell 0 or 1, as numbers; any others as they are
#' @param values Classes.
#' @noRd
zero_one_numbers <- function(values) {
  numbers <- match(class_key(values$labels), c("0", "1")) - 1L
  if (anyNA(numbers[!is.na(values$labels)])) values else .subset(numbers, values$codes)
}

#' @param columns List of native columns.
#' @param rows Row set.
#' @noRd
load_columns <- function(columns, rows) {
  .Call(ffi_load_columns, columns, rows, native_runtime())
}
