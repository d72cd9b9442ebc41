# A blueprint as the model matrix of a regression, in native columns that are never stored.

most_coefficients <- 2000L

#' Add each factor's `contrasts`, and the `names` of the columns with the term that each is from
#' @param blueprint A blueprint.
#' @param values List with the values of each variable.
#' @noRd
learn_model_matrix <- function(blueprint, values) {
  for (k in which(vapply(blueprint$variables, `[[`, "", "type") == "factor")) {
    blueprint$variables[[k]]$contrasts <- learn_contrasts(blueprint$variables[[k]], values[[k]])
  }
  if (!blueprint$intercept) {
    blueprint$terms <- code_first_factor_in_full(blueprint$terms, blueprint$variables)
  }
  name_columns(blueprint)
}

#' @param variable Result of [learn_variable()] for a factor.
#' @param x Its values.
#' @noRd
learn_contrasts <- function(variable, x) {
  levels <- variable$levels
  name <- variable$name
  check_limit(length(levels), most_coefficients, paste0("levels of `", name, "`"))
  if (length(levels) < 2L) {
    abort_rectify(
      "collinear",
      c(
        "{.var {name}} is {.val {levels}} in every labeled row, so its effect can't be estimated.",
        i = "Label rows with its other values, or drop it from the formula."
      )
    )
  }
  own <- attr(x, "contrasts")
  if (is.matrix(own) && nrow(own) != length(levels)) {
    abort_rectify("level", "The contrasts of {.var {name}} cover levels that no labeled row has.")
  }
  prototype <- new_factor(seq_along(levels), levels, variable$is_ordered)
  stats::contrasts(`attr<-`(prototype, "contrasts", own))
}

#' Without an intercept, the first factor met takes its place
#' @param codings,variables A blueprint's `terms` and `variables`.
#' @noRd
code_first_factor_in_full <- function(codings, variables) {
  for (j in seq_along(codings)) {
    is_factor <- vapply(variables[names(codings[[j]])], `[[`, "", "type") == "factor"
    if (any(is_factor)) {
      codings[[j]][which(is_factor)[1L]] <- 2L
      break
    }
  }
  codings
}

#' The `names` and `assign` that `model.matrix()` gives
#' @inheritParams learn_model_matrix
#' @noRd
name_columns <- function(blueprint) {
  own_names <- function(name, coding) {
    variable <- blueprint$variables[[name]]
    suffixes <- if (variable$type == "versus") {
      variable$levels[-1L]
    } else if (variable$type != "factor") {
      if (variable$width > 1L) variable$column_names %||% seq_len(variable$width)
    } else if (coding == 2L) {
      variable$levels
    } else {
      colnames(variable$contrasts) %||% seq_len(ncol(variable$contrasts))
    }
    if (is.null(suffixes)) name else paste0(name, suffixes)
  }
  pieces <- lapply(blueprint$terms, function(coding) {
    if (length(coding) == 1L) {
      list(own_names(names(coding), coding))
    } else {
      unname(Map(own_names, names(coding), coding))
    }
  })
  widths <- vapply(pieces, function(names) prod(lengths(names)), 0)
  check_limit(blueprint$intercept + sum(widths), most_coefficients, "coefficients")
  join <- function(a, b) paste(a, rep(b, each = length(a)), sep = ":")
  names <- lapply(pieces, function(x) if (length(x) == 1L) x[[1L]] else Reduce(join, x))
  blueprint$names <- c(if (blueprint$intercept) "(Intercept)", unlist(names))
  blueprint$assign <- c(if (blueprint$intercept) 0L, rep(seq_along(widths), widths))
  if (!length(blueprint$names)) {
    abort_rectify("formula", "The model has no coefficients.")
  }
  blueprint
}

#' The native columns of the model matrix, `x`, and of the `offset`
#' @param blueprint Result of [learn_model_matrix()].
#' @param values List with the values of each variable.
#' @param rows Row set, in which a new level is refused.
#' @inheritParams cast_variable
#' @noRd
model_columns <- function(blueprint, values, rows, arg) {
  variables <- blueprint$variables
  for (k in seq_along(variables)) {
    if (
      is.null(variables[[k]]$levels) || is.null(probability_levels(variables[[k]], values[[k]]))
    ) {
      values[[k]] <- cast_variable(variables[[k]], values[[k]], arg)
    }
  }
  expand <- function(k, coding) {
    switch(
      variables[[k]]$type,
      factor = factor_columns(variables[[k]], values[[k]], coding, rows),
      versus = versus_columns(variables[[k]], values[[k]], rows),
      number_columns(values[[k]])
    )
  }
  columns <- lapply(blueprint$terms, function(coding) {
    k <- match(names(coding), names(variables))
    if (length(k) == 1L) expand(k, coding) else Reduce(multiply_columns, Map(expand, k, coding))
  })
  list(
    x = c(if (blueprint$intercept) list(list()), unlist(columns, FALSE, FALSE)),
    offset = if (length(blueprint$offsets)) {
      type <- list(type = "number", width = 1L)
      offsets <- lapply(values[blueprint$offsets], cast_column, type, "offset()", arg)
      number_columns(as.double(Reduce(`+`, offsets)))
    }
  )
}

#' @param a,b Lists of native columns.
#' @return The product of each pair.
#' @noRd
multiply_columns <- function(a, b) {
  Map(c, rep(a, length(b)), rep(b, each = length(a)))
}

#' The levels of a predicted covariate that numbers give the probabilities of
#'
#' One number is the probability of 1 against 0, or of the second of two levels that are words.
#' @inheritParams cast_variable
#' @return The level of each column, or of `1 - x` and `x`; or `NULL` if they are no probabilities.
#' @noRd
probability_levels <- function(variable, x) {
  levels <- variable$levels
  if (!isTRUE(variable$is_predicted) || !is.numeric(x) || !length(levels)) {
    return(NULL)
  }
  positions <- if (NCOL(x) > 1L) {
    match_probabilities(colnames(x) %||% character(ncol(x)), levels)
  } else if (
    is.null(variable$codes) && all(is.na(suppressWarnings(as.numeric(class_key(levels)))))
  ) {
    1:2
  } else {
    match_levels(new_factor(1:2, c("0", "1")), levels, variable$codes)
  }
  if (identical(sort(positions, na.last = TRUE), seq_along(levels))) positions
}

#' @inheritParams model_columns
#' @inheritParams new_levels
#' @param coding Integer: 1 for contrasts and 2 for indicators.
#' @noRd
factor_columns <- function(variable, x, coding, rows) {
  table <- if (coding == 2L) diag(length(variable$levels)) else variable$contrasts
  if (!is.factor(x)) {
    table <- table[probability_levels(variable, x), , drop = FALSE]
    return(number_columns((if (NCOL(x) == 1L) cbind(1 - x, x) else x) %*% table))
  }
  unseen <- first_few(new_levels(variable, x, row_numbers(rows)))
  if (length(unseen) && !isTRUE(variable$is_predicted)) {
    abort_rectify(
      "level",
      c(
        "No labeled row has {.var {variable$name}} equal to {.val {unseen}}.",
        i = if (length(cast_dates(unseen))) "For a trend in time, convert it with {.fn as.Date}.",
        i = "Label some of those rows, merge the level into another, or drop its rows.",
        i = "Or absorb it, as in {.code y - f ~ x | {variable$name}}: then no level needs a label."
      )
    )
  }
  if (length(unseen) > 1L && all(level_counts(x)[seq_len(nrow(table))] == 0L)) {
    abort_rectify(
      "mismatch",
      "{.var {variable$name}} holds {.val {unseen}}, where the covariate has \\
       {.val {first_few(variable$levels)}}."
    )
  }
  # A prediction that names no level is an abstention, and lies between the levels.
  rows <- pmin(seq_len(nlevels(x)), nrow(table) + 1L)
  lookup_columns(x, rbind(table, colMeans(table))[rows, , drop = FALSE])
}

#' The variables as every row has them, with predictions in place of some columns
#' @param variables List of expressions or variables.
#' @param predicted Named character vector: the prediction of each column.
#' @param data Plain data frame.
#' @noRd
with_predicted_inputs <- function(variables, predicted, data) {
  if (!length(predicted)) {
    return(variables)
  }
  lapply(variables, function(variable) {
    is_swapped <- variable$inputs %in% names(predicted)
    if (any(is_swapped)) {
      variable$expr <- replace_symbols(variable$expr, lapply(predicted, as.symbol))
      variable$name <- expression_name(variable$expr)
      variable$inputs[is_swapped] <- predicted[variable$inputs[is_swapped]]
      variable$input_types <- new_expression(variable$expr, data, emptyenv())$input_types
      variable$is_predicted <- TRUE
    }
    variable
  })
}
