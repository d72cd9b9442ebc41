#' The native columns of the model matrix and of the offset
#' @inheritParams covariate_names
#' @param values Named list of values.
#' @param rows Row set.
#' @param arg String; the name of the data frame that `values` came from.
#' @param is_predicted Logical vector that flags the values which are predictions, or `NULL`.
#' @noRd
covariate_columns <- function(covariates, values, rows, arg, is_predicted = NULL) {
  expand <- function(k, coding) {
    variable_columns(
      covariates$variables[[k]],
      values[[k]],
      names(values)[k],
      coding,
      rows,
      arg,
      isTRUE(is_predicted[k])
    )
  }
  for (k in covariates$offsets) {
    check_same_type(names(values)[k], values[[k]], 1L, arg)
  }
  cross <- function(a, b) Map(c, rep(a, length(b)), rep(b, each = length(a)))
  columns <- lapply(covariates$terms, function(coding) {
    k <- match(names(coding), names(covariates$variables))
    if (length(k) == 1L) expand(k, coding) else Reduce(cross, Map(expand, k, coding))
  })
  offsets <- values[covariates$offsets]
  list(
    x = c(if (covariates$intercept) list(list()), unlist(columns, FALSE, FALSE)),
    offset = if (length(offsets)) number_columns(as.double(Reduce(`+`, offsets)))
  )
}

#' One variable's native columns
#' @param variable Result of [describe_variable()].
#' @param values Numbers or classes.
#' @param name String; its name.
#' @param coding Integer: 1 for contrasts and 2 for indicators.
#' @inheritParams covariate_columns
#' @param is_predicted Flag.
#' @noRd
variable_columns <- function(variable, values, name, coding, rows, arg, is_predicted) {
  if (variable$width > 0L) {
    if (is_classes(values)) {
      values <- zero_one_numbers(values)
    }
    check_same_type(name, values, variable$width, arg)
    return(number_columns(values))
  }
  table <- if (coding == 2L) diag(length(variable$levels)) else variable$contrasts
  if (!is_classes(values) && NCOL(values) == 1L) {
    zero_one <- match(c("0", "1"), class_key(variable$levels))
    if (is_predicted && nrow(table) == 2L && !anyNA(zero_one)) {
      return(number_columns(cbind(1 - values, values) %*% table[zero_one, , drop = FALSE]))
    }
    values <- as_values(values, as_classes = TRUE)
  }
  check_same_type(name, values, 0L, arg)
  if (!is_predicted) {
    return(lookup_columns(
      values,
      table[level_positions(values, variable$levels, name, rows), , drop = FALSE]
    ))
  }
  # A prediction that names no level is an abstention, and stands between the levels.
  positions <- match_classes(values$labels, variable$levels)
  if (all(is.na(positions)) && length(positions) > 1L) {
    abort_rectify(
      "mismatch",
      "{.var {name}} holds {.val {first_few(values$labels)}}, where the covariate has \\
       {.val {first_few(variable$levels)}}."
    )
  }
  lookup_columns(
    values,
    rbind(table, colMeans(table))[
      replace(positions, is.na(positions), nrow(table) + 1L),
      ,
      drop = FALSE
    ]
  )
}

#' Each label's position among the levels; a label in use must have one
#' @param values Classes.
#' @param levels Character vector.
#' @param name String; the variable's name.
#' @param rows Row set.
#' @noRd
level_positions <- function(values, levels, name, rows) {
  positions <- match_classes(values$labels, levels)
  unknown <- is.na(positions) & !is.na(values$labels)
  if (any(unknown)) {
    counts <- tabulate(.subset(values$codes, row_numbers(rows)), length(positions))
    unseen <- first_few(unique(values$labels[unknown & counts > 0L]))
    if (length(unseen)) {
      abort_rectify(
        "level",
        c(
          "No labeled row has {.var {name}} equal to {.val {unseen}}.",
          i = "Label some of those rows, merge the level into another, or drop its rows."
        )
      )
    }
  }
  positions
}
