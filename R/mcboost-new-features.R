#' The features of new data, matched by name
#' @param blueprint A blueprint.
#' @param data Plain data frame.
#' @param arg String; the name of the argument that holds `data`.
#' @return A plain data frame of numbers and of factors with the fit's levels.
#' @noRd
apply_blueprint <- function(blueprint, data, arg = "newdata") {
  variables <- Filter(function(entry) is.null(entry$crosses), blueprint)
  read <- lapply(variables, function(entry) {
    match_variable(entry, evaluate_column(entry$expr, data, baseenv(), arg), arg)
  })
  warn_unfamiliar(vapply(variables, `[[`, "", "name"), read, arg)
  assemble_features(blueprint, lapply(read, `[[`, "values"), nrow(data))
}

#' @inheritParams as_known_factor
#' @param x The variable's value in new data.
#' @inheritParams apply_blueprint
#' @return A list of `values`, the `unseen` labels, and the count of `unfamiliar` rows.
#' @noRd
match_variable <- function(entry, x, arg) {
  if (NCOL(x) != entry$width) {
    abort_rectify(
      "column",
      c(
        "{.var {entry$name}} in {.arg {arg}} has {NCOL(x)} column{?s}.",
        i = "It had {entry$width} when the model was fitted."
      )
    )
  }
  unseen <- NULL
  unfamiliar <- 0L
  if (is.null(entry$levels)) {
    if ((is.character(x) || is.factor(x)) && !all(is.na(x))) {
      abort_rectify(
        "column",
        c(
          "{.var {entry$name}} held numbers when the model was fitted, but is text in \\
           {.arg {arg}}.",
          x = "One value is {.val {as.character(x[!is.na(x)][1])}}."
        )
      )
    }
    if (!anyDuplicated(entry[["columns"]])) {
      x <- same_columns(x, entry[["columns"]])
    }
    x <- on_clock(x, entry$clock)
    values <- as_feature_numbers(if (is.character(x)) as.double(x) else x, entry$name)
  } else {
    distinct <- distinct_classes(x, entry$levels, entry[["codes"]])
    values <- as_known_factor(distinct, entry)
    if (length(entry$levels) && anyNA(unclass(values))) {
      labels <- distinct$labels[distinct$codes[is.na(values)]]
      unseen <- unique(labels[!is.na(labels)])
      unfamiliar <- sum(!is.na(labels))
    }
  }
  if (!entry$has_missing && anyNA(unclass(values))) {
    unfamiliar <- sum(!stats::complete.cases(values))
  }
  list(values = values, unseen = unseen, unfamiliar = unfamiliar)
}

#' Dates count days and times count seconds, and readers differ in which they give
#' @param x Vector.
#' @param clock `"Date"`, `"POSIXct"` or `NULL`; the class that the fit saw.
#' @noRd
on_clock <- function(x, clock) {
  if (identical(clock, "Date") && inherits(x, "POSIXct")) {
    as.Date(as.POSIXlt(x))
  } else if (identical(clock, "POSIXct") && inherits(x, "Date")) {
    as.POSIXct(x)
  } else {
    x
  }
}

#' @param names Character vector of the variables.
#' @param read List of results of [match_variable()].
#' @inheritParams apply_blueprint
#' @noRd
warn_unfamiliar <- function(names, read, arg) {
  counts <- vapply(read, `[[`, 0L, "unfamiliar")
  if (any(counts > 0L)) {
    rows <- paste0(names, " (", counts, ifelse(counts == 1L, " row)", " rows)"))[counts > 0L]
    unseen <- first_few(unlist(lapply(read, `[[`, "unseen")))
    warn_rectify(
      "unfamiliar",
      c(
        "{.arg {arg}} has levels or missing values that the fit never saw, in {rows}.",
        x = if (length(unseen)) "New levels include {.val {unseen}}; they count as missing.",
        i = "Where the fit saw no missing value, one is corrected like a typical value."
      )
    )
  }
}

#' @inheritParams apply_blueprint
#' @param values List with the value of each variable, in the blueprint's order.
#' @param rows Integer; the number of rows.
#' @noRd
assemble_features <- function(blueprint, values, rows) {
  labels <- vapply(blueprint, `[[`, "", "name")
  columns <- Map(split_columns, values, labels[seq_along(values)])
  crossed <- lapply(blueprint[seq_along(blueprint) > length(values)], function(entry) {
    Reduce(cross_columns, columns[match(entry$crosses, labels)])
  })
  columns <- do.call(c, c(columns, crossed, list(list())))
  names(columns) <- make.unique(as.character(names(columns)))
  new_frame(columns, rows)
}

#' @inheritParams check_one_column
#' @return A named list of vectors.
#' @noRd
split_columns <- function(x, name) {
  if (!is.matrix(x)) {
    return(stats::setNames(list(x), name))
  }
  check_limit(ncol(x), most_features, "features")
  stats::setNames(lapply(seq_len(ncol(x)), function(j) x[, j]), paste0(name, seq_len(ncol(x))))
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
