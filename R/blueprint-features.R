# A blueprint as the *features* of a learner or an auditor: a plain data frame of bare numbers and
# factors. Values may be missing, and a new level counts as missing.

most_features <- 2000L

#' @param terms A `terms` object.
#' @param data Plain data frame.
#' @param role String: `"feature"`, or `"group"`, whose numbers are codes and are never crossed.
#' @param is_shared Flag; will other rows be read, perhaps by someone else?
#' @inheritParams evaluate
#' @return A list of the `blueprint`, and of `values`: the features of `data`.
#' @noRd
learn_features <- function(terms, data, role, is_shared, arg = "data") {
  read <- lapply(term_variables(terms), function(expr) {
    expression <- new_expression(expr, data, environment(terms), is_shared)
    if (is_shared) {
      expression <- share_expression(expression, data, arg)
    }
    learn_feature(expression, as_values(evaluate(expression, data, arg)), role)
  })
  blueprint <- new_blueprint(terms, lapply(read, `[[`, "variable"))
  if (role == "group") {
    blueprint$terms <- list()
  }
  values <- assemble_features(blueprint, lapply(read, `[[`, "values"), nrow(data))
  list(blueprint = blueprint, values = values)
}

#' An expression that gives each new row its value, or else an error
#' @inheritParams evaluate
#' @noRd
share_expression <- function(expression, data, arg) {
  if (!is_shareable(expression, nrow(data))) {
    evaluate(expression, data, arg)
    abort_rectify(
      "formula",
      c(
        "{.var {expression$name}} can't be computed for new rows, because it needs something \\
         outside {.arg {arg}}.",
        i = "Store it as a column of {.arg {arg}}."
      )
    )
  }
  expression <- fix_constants(expression, data, all_rows(data))
  check_row_by_row(expression, data, all_rows(data), "in a fit that predicts")
  expression
}

#' @inheritParams learn_variable
#' @inheritParams learn_features
#' @return A list of the `variable` and its `values`.
#' @noRd
learn_feature <- function(expression, x, role) {
  name <- expression$name
  if (role == "group") {
    x <- as_group(x, name)
  }
  variable <- if (is.factor(x) && is_identifier(x)) {
    if (was_text(x)) {
      check_not_numbers(levels(x), name)
    }
    warn_rectify(
      "identifier",
      c(
        "{.var {name}} is not used, because nearly every row has a value of its own.",
        i = "Leave identifiers and free text out of the formula."
      )
    )
    c(expression, list(type = "factor", width = 1L, levels = character()))
  } else if (role == "group") {
    c(expression, factor_type(x, learn_levels(x, NULL, name)))
  } else {
    learn_variable(expression, x)
  }
  values <- feature_values(variable, cast_variable(variable, x, "data"))
  variable$has_missing <- anyNA(unclass(values))
  list(variable = variable, values = values)
}

#' Values as the levels of a grouping
#' @param x Values.
#' @param name String.
#' @noRd
as_group <- function(x, name) {
  most_fractions <- 20L
  check_one_column(x, name)
  as_category(x, function(distinct) {
    is_fraction <- is.numeric(distinct) && any(distinct != round(distinct), na.rm = TRUE)
    if (is_fraction && length(distinct) > most_fractions) {
      abort_rectify(
        "groups",
        c(
          "{.var {name}} has {length(distinct)} different numbers, so it does not name groups.",
          i = "Band it with {.fn cut} and fixed breaks."
        )
      )
    }
    distinct
  })
}

#' @inheritParams as_group
#' @noRd
check_one_column <- function(x, name) {
  if (NCOL(x) != 1L) {
    abort_rectify("column", "{.var {name}} must be a single column.")
  }
  x
}

#' @inheritParams new_levels
#' @noRd
feature_values <- function(variable, x) {
  if (is.factor(x)) {
    known <- variable$levels
    codes <- if (nlevels(x) > length(known)) seq_along(known)[x] else x
    return(new_factor(codes, known, variable$is_ordered))
  }
  if (is_pairs(x)) {
    x <- pairs_matrix(x, variable$levels)
  }
  if (is.logical(x)) {
    x <- x + 0L
  }
  if (!is.null(attributes(x))) {
    attributes(x) <- list(dim = if (NCOL(x) > 1L) dim(x))
  }
  if (is.double(x) && !is.finite(sum(x, na.rm = TRUE))) {
    count <- sum(abs(x) > 1e290, na.rm = TRUE)
    abort_rectify(
      "infinite",
      c(
        "{.var {variable$name}} is infinite, or too large to add up, in {count} row{?s}.",
        i = "Missing values are allowed in features; use {.code NA}."
      )
    )
  }
  x
}

#' The features of new rows, with a warning for values like none that the fit saw
#' @inheritParams read_variables
#' @noRd
read_features <- function(blueprint, data, arg) {
  variables <- blueprint$variables
  cast <- read_variables(blueprint, data, arg)
  values <- Map(feature_values, variables, cast)
  is_used <- !vapply(variables, function(variable) identical(variable$levels, character()), NA)
  count_unfamiliar <- function(variable, cast, values) {
    if (!anyNA(unclass(values))) {
      return(0L)
    }
    sum(is_missing_value(values)) - if (variable$has_missing) sum(is_missing_value(cast)) else 0L
  }
  counts <- unlist(Map(count_unfamiliar, variables, cast, values)[is_used])
  if (any(counts > 0L)) {
    rows <- paste0(names(counts), " (", counts, ifelse(counts == 1L, " row)", " rows)"))
    unseen <- first_few(unlist(Map(new_levels, variables, cast)[is_used], use.names = FALSE))
    listed <- function(x) {
      cli::ansi_collapse(x, last = if (length(x) > 2L) ", and " else " and ", trunc = 20L)
    }
    where <- listed(rows[counts > 0L])
    shown <- listed(double_quote(unseen %||% ""))
    warn_plainly(
      "unfamiliar",
      c(
        sprintf("`%s` has levels or missing values that the fit never saw, in %s.", arg, where),
        x = if (length(unseen)) sprintf("New levels include %s; they count as missing.", shown),
        i = "Unless the fit saw missing values there too, these rows are treated as typical in it."
      )
    )
  }
  assemble_features(blueprint, values, nrow(data))
}

#' Each variable's columns, and then those of the interactions
#' @inheritParams read_variables
#' @param values Named list with the result of [feature_values()] for each variable.
#' @param rows Integer; the number of rows.
#' @noRd
assemble_features <- function(blueprint, values, rows) {
  columns <- Map(split_columns, values, names_of(blueprint$variables))
  crossed <- lapply(blueprint$terms[lengths(blueprint$terms) > 1L], function(coding) {
    Reduce(cross_columns, columns[names(coding)])
  })
  columns <- do.call(c, c(unname(columns), crossed, list(list())))
  check_limit(length(columns), most_features, "features")
  names(columns) <- make.unique(as.character(names(columns)))
  new_frame(columns, rows)
}

#' @param x Vector or matrix.
#' @param name String; its name.
#' @return A named list of vectors.
#' @noRd
split_columns <- function(x, name) {
  if (!is.matrix(x)) {
    return(stats::setNames(list(x), name))
  }
  check_limit(ncol(x), most_features, "features")
  stats::setNames(list_columns(x), paste0(name, seq_len(ncol(x))))
}

#' The products of two sets of columns, with an indicator for each level of a factor
#' @param left,right Named lists of vectors.
#' @noRd
cross_columns <- function(left, right) {
  width <- function(columns) sum(pmax(vapply(columns, nlevels, 0L), 1))
  check_limit(width(left) * width(right), most_features, "features in an interaction")
  left <- indicator_columns(left)
  right <- indicator_columns(right)
  i <- rep(seq_along(left), length(right))
  j <- rep(seq_along(right), each = length(left))
  products <- Map(function(a, b) as.double(a) * b, left[i], right[j])
  stats::setNames(products, paste(names(left)[i], names(right)[j], sep = ":"))
}

#' @param columns Named list of vectors.
#' @return The same, with each factor replaced by the 0/1 indicators of its levels.
#' @noRd
indicator_columns <- function(columns) {
  expanded <- Map(
    function(x, name) {
      if (!is.factor(x)) {
        return(stats::setNames(list(x), name))
      }
      indicators <- lapply(seq_len(nlevels(x)), function(k) as.double(as.integer(x) == k))
      stats::setNames(indicators, sprintf("%s%s", name, levels(x)))
    },
    columns,
    names(columns)
  )
  do.call(c, c(unname(expanded), list(list())))
}
