# A blueprint is the plain data that turns a data frame into features. It has one entry for each
# variable: `name`, `expr`, `width` (its number of columns), `has_missing`, and for a factor its
# `levels`, `is_ordered` and any value labels as `codes`; a date or time has its `clock`, and a
# matrix the names of its `columns`. An interaction has `name` and `crosses`, the names of its
# variables.

most_features <- 2000L
most_groups <- 20L

#' @param terms Result of [covariate_terms()].
#' @param data Plain data frame.
#' @inheritParams read_boost_data
#' @return A list of the `blueprint` and of `values`, the features of `data`.
#' @noRd
read_features <- function(terms, data, read_column) {
  if (!is.null(attr(terms, "offset")) || attr(terms, "intercept") == 0L) {
    abort_rectify(
      "formula",
      c(
        "The right side of {.arg formula} lists features; it can't drop the intercept or add \\
         offsets.",
        i = "Give an initial prediction as {.code outcome - prediction ~ features}."
      )
    )
  }
  uses <- attr(terms, "factors") > 0L
  variables <- as.list(attr(terms, "variables"))[-1L]
  if (!length(uses)) {
    uses <- matrix(FALSE, length(variables), 0L)
  }
  read <- lapply(
    variables[rowSums(uses) > 0L],
    read_variable,
    data,
    environment(terms),
    read_column
  )
  crossed <- lapply(which(colSums(uses) > 1L), function(k) {
    names <- vapply(variables[uses[, k]], expression_name, "")
    list(name = paste(names, collapse = ":"), crosses = names)
  })
  blueprint <- c(lapply(read, `[[`, "entry"), unname(crossed))
  values <- assemble_features(blueprint, lapply(read, `[[`, "values"), nrow(data))
  check_limit(length(values), most_features, "features")
  list(blueprint = blueprint, values = values)
}

#' @param count,most Numbers.
#' @param what String; a plural noun.
#' @noRd
check_limit <- function(count, most, what) {
  if (count > most) abort_rectify("limit", "There are {count} {what}, and the limit is {most}.")
}

#' The grouping variables, from a formula, names or a bare expression
#' @param quosure Quosure from `rlang::enquo()`.
#' @inheritParams read_features
#' @return As [read_features()]; `values` is `NULL` when there are no groups.
#' @noRd
read_groups <- function(quosure, data, read_column) {
  expr <- rlang::quo_get_expr(quosure)
  env <- rlang::quo_get_env(quosure)
  if (rlang::is_call(expr, "~") || !any(all.vars(expr) %in% names(data))) {
    given <- evaluate_expression(expr, list(), env, names(data), "data")
  } else {
    given <- rlang::new_formula(NULL, expr, env)
  }
  if (is.null(given)) {
    return(list(blueprint = list()))
  }
  if (is.character(given) && length(given) && !anyNA(given) && all(nzchar(given))) {
    variables <- lapply(unique(given), as.symbol)
    env <- emptyenv()
  } else if (rlang::is_formula(given, lhs = FALSE) && length(setdiff(all.vars(given), "."))) {
    env <- environment(given) %||% env
    terms <- covariate_terms(list(covariates = given[[2L]], env = env), data)
    variables <- as.list(attr(terms, "variables"))[-1L]
  } else {
    abort_argument(given, "groups", "columns, written as ~ sex + race or c(\"sex\", \"race\")")
  }
  check_limit(length(variables), most_groups, "grouping variables")
  read <- lapply(variables, read_variable, data, env, read_column, is_group = TRUE)
  blueprint <- lapply(read, `[[`, "entry")
  values <- assemble_features(blueprint, lapply(read, `[[`, "values"), nrow(data))
  list(blueprint = blueprint, values = values)
}

#' @inheritParams portable_column
#' @inheritParams read_boost_data
#' @param is_group Flag; are numbers the codes of groups?
#' @return A list of its blueprint `entry` and its `values`.
#' @noRd
read_variable <- function(expr, data, env, read_column, is_group = FALSE) {
  column <- read_column(expr, data, env)
  x <- labelled_as_factor(column$values)
  entry <- list(name = column$name, expr = column$expr, width = NCOL(x))
  entry$columns <- if (NCOL(x) > 1L) colnames(x)
  entry$codes <- class_codes(column$values)
  if (is_group || is.factor(x) || is.character(x) || is.logical(x)) {
    distinct <- distinct_labels(check_one_column(x, column$name))
    if (is_group && is.numeric(x)) {
      check_group_codes(x, distinct$labels, column$name)
    }
    if (is.character(x) && !is_group) {
      check_not_numbers(distinct$labels, column$name)
    }
    entry$levels <- feature_levels(c(distinct, list(source = x)), column$name)
    entry$is_ordered <- is.ordered(x)
    values <- as_known_factor(distinct, entry)
  } else {
    entry$clock <- Find(function(class) inherits(x, class), c("Date", "POSIXct"))
    values <- as_feature_numbers(x, column$name)
  }
  entry$has_missing <- anyNA(unclass(values))
  list(entry = entry, values = values)
}

#' @param x Vector or matrix.
#' @param name String; its name.
#' @noRd
check_one_column <- function(x, name) {
  if (NCOL(x) != 1L) {
    abort_rectify("column", "{.var {name}} must be a single column.")
  }
  x
}

#' @param x Numeric vector.
#' @param labels Character vector of its distinct values.
#' @inheritParams check_one_column
#' @noRd
check_group_codes <- function(x, labels, name) {
  if (length(labels) > 20L && any(x != round(x), na.rm = TRUE)) {
    abort_rectify(
      "groups",
      c(
        "{.var {name}} has {length(labels)} different numbers, so it does not name groups.",
        i = "Make it a feature, or band it with {.fn cut}."
      )
    )
  }
}

#' A factor's levels, unless they are names or keys that a saved fit would give away
#' @param distinct Result of [distinct_labels()], with the column as its `source`.
#' @inheritParams check_one_column
#' @noRd
feature_levels <- function(distinct, name) {
  levels <- observed_classes(distinct)
  if (
    length(levels) >= 20L && length(levels) > 0.9 * sum(!is.na(distinct$labels[distinct$codes]))
  ) {
    warn_rectify(
      "identifier",
      c(
        "{.var {name}} is not used, because nearly every row has a value of its own.",
        i = "Leave identifiers and free text out of the formula."
      )
    )
    return(character())
  }
  covariate_levels(distinct, name, NULL)
}

#' @inheritParams feature_levels
#' @param entry Entry of a blueprint.
#' @noRd
as_known_factor <- function(distinct, entry) {
  codes <- match_classes(distinct$labels, entry$levels)[distinct$codes]
  structure(
    codes,
    levels = entry$levels,
    class = c(if (isTRUE(entry$is_ordered)) "ordered", "factor")
  )
}

#' Numbers, dates or times as bare numbers, which may be missing but not infinite
#' @inheritParams check_one_column
#' @noRd
as_feature_numbers <- function(x, name) {
  if (inherits(x, "difftime")) {
    x <- as.double(x, units = "days")
  }
  if (is.logical(x)) {
    x <- x + 0L
  }
  if (NCOL(x) > 1L) {
    x <- matrix(unclass(x), nrow(x))
  } else if (!is.null(attributes(x))) {
    x <- as.vector(unclass(x))
  }
  if (is.double(x) && !is.finite(sum(x, na.rm = TRUE))) {
    abort_rectify(
      "infinite",
      c(
        "{.var {name}} is infinite, or too large to add up, in {sum(abs(x) > 1e290, na.rm = TRUE)}
       row{?s}.",
        i = "Missing values are allowed in features; use {.code NA}."
      )
    )
  }
  x
}
