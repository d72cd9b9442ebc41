#' Fix the constants of a basis, such as a spline's knots, at the labeled rows' values
#' @param expr Symbol or call; one variable of the formula.
#' @param data Plain data frame.
#' @param labeled Row set.
#' @param env Environment.
#' @noRd
fix_constants <- function(expr, data, labeled, env) {
  if (is.symbol(expr) || !rlang::is_call(expr, c("poly", "polym", "ns", "bs", "scale"))) {
    return(expr)
  }
  used <- frame_rows(data, labeled, all.vars(expr))
  if (!length(used)) {
    return(expr)
  }
  finite <- lapply(used, function(x) {
    if (is.numeric(x)) is.finite(rowSums(as.matrix(x))) else !is.na(x)
  })
  used <- frame_rows(used, which(Reduce(`&`, finite)))
  stats::makepredictcall(evaluate_column(expr, used, env), expr)
}

#' Some rows and columns of a data frame
#' @param data Plain data frame.
#' @param rows Row set.
#' @param columns Character vector; names that `data` lacks are skipped.
#' @noRd
frame_rows <- function(data, rows, columns = names(data)) {
  kept <- .subset(data, names(data) %in% columns)
  new_frame(lapply(kept, function(x) in_rows(plain_column(x), rows)), row_count(rows))
}

#' A spline or polynomial with fixed constants is made a slice at a time, because `ns()` and
#' `poly()` hold many copies of what they are given
#' @inheritParams evaluate_column
#' @noRd
evaluate_variable <- function(expr, data, env, arg) {
  slice <- 25000L
  rows <- .row_names_info(data, 2L)
  is_sliced <- rows > 2L * slice &&
    any(c("Boundary.knots", "coefs") %in% names(expr)) &&
    rlang::is_call(expr, c("poly", "ns", "bs")) &&
    !"df" %in% names(expr) &&
    is.symbol(expr[[2L]]) &&
    identical(all.vars(expr), intersect(as.character(expr[[2L]]), names(data))) &&
    !anyNA(.subset2(data, as.character(expr[[2L]])))
  if (!is_sliced) {
    return(evaluate_column(expr, data, env, arg))
  }
  do.call(
    rbind,
    lapply(seq.int(1L, rows, slice), function(first) {
      evaluate_column(
        expr,
        frame_rows(data, first:min(first + slice - 1L, rows), all.vars(expr)),
        env,
        arg
      )
    })
  )
}

#' Evaluate a variable once over both samples, so that `x - mean(x)` means one thing
#' @inheritParams fix_constants
#' @param other Plain data frame of further rows, or `NULL`.
#' @param arg String; the name of the argument that holds `other`.
#' @return A list with the variable's values in `data` and in `other`.
#' @noRd
evaluate_together <- function(expr, data, other, env, arg = "unlabeled_data") {
  if (is.null(other)) {
    return(list(evaluate_variable(expr, data, env, "data"), NULL))
  }
  if (is.symbol(expr) || reads_value_labels(expr)) {
    return(list(evaluate_column(expr, data, env), evaluate_other(expr, other, data, env, arg)))
  }
  used <- all.vars(expr)
  used <- used[used %in% names(data)]
  columns <- lapply(rlang::set_names(used), function(name) {
    both <- evaluate_together(as.symbol(name), data, other, env, arg)
    if (is.numeric(both[[1L]]) && !is.logical(both[[2L]])) {
      check_same_type(name, as_values(both[[2L]]), NCOL(both[[1L]]), arg)
    }
    join_columns(both[[1L]], both[[2L]])
  })
  both <- evaluate_variable(expr, new_frame(columns, nrow(data) + nrow(other)), env, arg)
  list(in_rows(both, seq_len(nrow(data))), in_rows(both, nrow(data) + seq_len(nrow(other))))
}

#' A few rows that show each level of the columns that some calls use
#'
#' Rows read later are evaluated beneath these, so that `relevel(g, "b")` means what it meant here.
#' @param expressions List of symbols and calls.
#' @param data Plain data frame.
#' @param rows Row set.
#' @noRd
level_examples <- function(expressions, data, rows) {
  most_numbers <- 50L
  used <- frame_rows(data, rows, unlist(lapply(Filter(is.call, expressions), all.vars)))
  firsts <- lapply(used, function(x) {
    first <- if (!is.matrix(x)) which(!duplicated(x))
    if (!is.numeric(x) || length(first) <= most_numbers) first
  })
  chosen <- row_numbers(rows)[sort(unique(c(1L, unlist(firsts))))]
  data[chosen, names(data) %in% unlist(lapply(expressions, all.vars)), drop = FALSE]
}

#' Evaluate a variable in a second data frame, which must have the columns that `data` supplied
#' @inheritParams evaluate_together
#' @noRd
evaluate_other <- function(expr, other, data, env, arg) {
  check_has_columns(expr, other, data, arg)
  evaluate_column(expr, other, env, arg)
}

#' A bare name must be a column, since a vector in the workspace can't describe both data frames
#' @inheritParams evaluate_together
#' @noRd
check_has_columns <- function(expr, other, data, arg) {
  used <- all.vars(expr)
  absent <- used[is.na(match(used, attr(other, "names")))]
  if (length(absent) && !is.symbol(expr)) {
    absent <- intersect(absent, names(data))
  }
  if (length(absent)) abort_missing_columns(absent, names(other), arg)
}

#' @param first,second Vectors or matrices.
#' @noRd
join_columns <- function(first, second) {
  if (is.matrix(first)) {
    rbind(first, second)
  } else if (is.factor(first)) {
    joined <- c(as.character(first), as.character(second))
    factor(
      joined,
      unique(c(levels(first), as.character(unique(second)))),
      ordered = is.ordered(first)
    )
  } else {
    c(first, if (is.factor(second)) as.character(second) else second)
  }
}

#' Refuse a variable whose value in one row depends on other rows, as a few subsets reveal
#' @inheritParams fix_constants
#' @param rows Row set on which to try it.
#' @param why String that completes "which is not possible".
#' @noRd
check_row_by_row <- function(expr, data, rows, env, why) {
  if (!is.call(expr) || reads_value_labels(expr)) {
    return(invisible())
  }
  used <- frame_rows(data, utils::head(row_numbers(rows), 1000L), all.vars(expr))
  comparable <- function(x) if (is.factor(x)) as.character(x) else as.vector(unclass(x))
  whole <- evaluate_column(expr, used, env)
  count <- nrow(used)
  differs <- summarises_column(expr, names(data))
  for (subset in list(1L, count, seq_len(count %/% 2L), (count %/% 2L + 1L):count)) {
    part <- tryCatch(
      suppressWarnings(evaluate_column(expr, frame_rows(used, subset), env)),
      rectify_error = function(error) in_rows(whole, subset)
    )
    differs <- differs || !isTRUE(all.equal(comparable(part), comparable(in_rows(whole, subset))))
  }
  if (differs) {
    abort_rectify(
      "row_dependent",
      c(
        "{.var {expression_name(expr)}} depends on other rows, which is not possible {why}.",
        i = "Write its constants into the formula, as in {.code I(x - 50)} or {.code cut(x, 0:3)}."
      )
    )
  }
}

#' Does an expression summarise a column, even in a branch that the labeled rows never take?
#' @param expr Symbol, call or constant.
#' @param columns Character vector of column names.
#' @noRd
summarises_column <- function(expr, columns) {
  summaries <- c(
    "mean",
    "weighted.mean",
    "median",
    "quantile",
    "min",
    "max",
    "range",
    "sum",
    "sd",
    "var",
    "IQR",
    "mad",
    "rank",
    "order",
    "sort",
    "ave",
    "length",
    "seq_along",
    "cumsum",
    "lag"
  )
  is.call(expr) &&
    any(all.vars(expr) %in% columns) &&
    (rlang::is_call(expr, summaries) || any(vapply(as.list(expr), summarises_column, NA, columns)))
}
