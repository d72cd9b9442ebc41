# The lines that the print-outs of mcboost() and multi_cate() share.

#' @param blueprint A blueprint, or `NULL`.
#' @noRd
describe_variables <- function(blueprint) {
  if (is.null(blueprint)) {
    return(NULL)
  }
  names <- names_of(blueprint$variables)
  crossed <- blueprint$terms[lengths(blueprint$terms) > 1L]
  names <- c(names, vapply(crossed, function(x) paste(names[names(x)], collapse = ":"), ""))
  incomplete <- sum(vapply(blueprint$variables, `[[`, NA, "has_missing"))
  paste0(
    if (length(names)) list_some(names, 6L) else "none",
    if (incomplete > 0L) paste0(" (", incomplete, " with missing values)")
  )
}

#' @param calibration A list of a `layer` and its `history`.
#' @param max_iter Number.
#' @noRd
describe_rounds <- function(calibration, max_iter) {
  auditors <- as.character(calibration$history$auditor[-1L])
  if (!length(auditors)) {
    return("none")
  }
  runs <- rle(auditors)
  corrections <- c(
    spline = "spline regression",
    ridge = "ridge regression",
    groups = "group effects",
    levels = "factor effects",
    tree = "trees",
    `function` = "your auditor"
  )
  update <- calibration$layer$update
  paste0(
    toString(paste(runs$lengths, "of", corrections[runs$values])),
    if (update != "link") paste0("; ", update, " updates"),
    if (isTRUE(length(auditors) == max_iter)) "; stopped by max_iter"
  )
}

#' @param initial An initial predictor.
#' @param auditors List of functions.
#' @noRd
describe_embedded <- function(initial, auditors) {
  model <- initial$model
  first <- if (is.null(model)) {
    NULL
  } else if (is.function(model)) {
    "your function, which may hold data"
  } else if (identical(initial$learner, "glm")) {
    "a regression's coefficients"
  } else if (initial$kind == "learner" && !is.null(model$least_leaf_rows)) {
    paste("a forest with", model$least_leaf_rows, "or more rows in each leaf")
  } else if (initial$kind == "learner") {
    "a forest, whose leaves reflect few rows each"
  } else if (!isTRUE(initial$is_stripped)) {
    paste0("your ", class(model)[1L], " model, which may hold data")
  } else if (inherits(model, "ranger")) {
    "your forest's trees, whose leaves may hold single outcomes"
  } else {
    paste0("your ", class(model)[1L], " model's coefficients, without its data")
  }
  parts <- c(first, if (length(auditors)) "your auditors, which may hold data")
  if (length(parts)) paste(parts, collapse = "; ")
}

#' Labels for a table's rows, in its order from the top down
#' @param table Data frame with `variable` and `level`.
#' @noRd
group_axis <- function(table) {
  top_down(subgroup_names(table$variable, table$level, "All rows"))
}
