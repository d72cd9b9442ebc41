# The columns in `auxiliary`, as C reads them.

most_auxiliary_columns <- 1000L

#' @param quosure Quosure of the argument `auxiliary`.
#' @param data Plain data frame.
#' @return A list of its `terms` and of its `variables` as expressions, or `NULL`.
#' @noRd
read_auxiliary <- function(quosure, data) {
  terms <- if (!rlang::quo_is_null(quosure)) grouping_terms(quosure, names(data), "auxiliary")
  if (length(attr(terms, "offset"))) {
    abort_rectify("formula", "{.arg auxiliary} can't have an {.fn offset}; name the column itself.")
  }
  if (length(attr(terms, "term.labels"))) {
    variables <- lapply(term_variables(terms), new_expression, data, environment(terms))
    list(terms = terms, variables = variables)
  }
}

#' @inheritParams fit_ipd
#' @noRd
check_auxiliary_is_known <- function(spec) {
  used <- intersect(inputs_of(spec$auxiliary$variables), true_columns(spec))
  if (length(used)) {
    abort_rectify(
      "auxiliary",
      c(
        "{.arg auxiliary} can't use {.var {used}}, which only the labeled rows have.",
        i = "It is for columns that are known on every row."
      )
    )
  }
}

#' A blueprint of the auxiliary columns, in which each variable has its `gaps`
#'
#' Two or three small factors are also crossed, since a label often depends on the cell.
#' @param auxiliary Result of [read_auxiliary()].
#' @param expressions Named list of its variables, with their constants fixed.
#' @param labeled Result of [labeled_sample()].
#' @noRd
learn_auxiliary <- function(auxiliary, expressions, labeled) {
  most_cells <- 200L
  learn <- function(expression, x) {
    gaps <- learn_gaps(x, expression$name, labeled$rows)
    variable <- learn_variable(expression, x, labeled$rows)
    is_number <- is.null(variable$levels) && !is.matrix(x)
    ends <- if (is_number) range(unclass(in_rows(x, labeled$rows)), na.rm = TRUE)
    c(variable, list(gaps = gaps, labeled_range = ends))
  }
  blueprint <- new_blueprint(auxiliary$terms, Map(learn, expressions, labeled$auxiliary))
  widths <- vapply(blueprint$variables, function(x) max(length(x$levels), x$width), 0)
  columns <- sum(vapply(blueprint$terms, function(coding) prod(widths[names(coding)]), 0))
  check_limit(columns, most_auxiliary_columns, "columns and levels in `auxiliary`")
  factors <- widths[vapply(blueprint$variables, function(x) length(x$levels) > 1L, NA)]
  if (length(factors) %in% 2:3 && all(lengths(blueprint$terms) == 1L)) {
    pairs <- utils::combn(factors, 2L, simplify = FALSE)
    blueprint$terms <- c(blueprint$terms, Filter(function(pair) prod(pair) <= most_cells, pairs))
  }
  blueprint
}

#' The native columns of a sample's auxiliary terms, and of the indicators of its gaps
#'
#' The recalibration learns how far to trust each term, so many terms are pooled by their kind. The
#' samples are compared on the narrow terms only.
#' @param blueprint Result of [learn_auxiliary()], or `NULL`.
#' @param sample Result of [fill_gaps()].
#' @return A list of the columns that are `narrow` and `wide`, the number of each one's term as
#'   `terms`, and the `names` of the narrow ones.
#' @noRd
auxiliary_columns <- function(blueprint, sample) {
  most_terms <- 12L
  widest <- 50L
  expand <- function(variable, x) {
    x <- cast_variable(variable, x, sample$arg)
    if (is.factor(x)) {
      level_columns(x, seq_along(variable$levels))
    } else {
      number_columns(x)
    }
  }
  own <- Map(expand, blueprint$variables, sample$auxiliary)
  terms <- lapply(blueprint$terms, function(coding) Reduce(multiply_columns, own[names(coding)]))
  names(terms) <- vapply(blueprint$terms, function(x) paste(names(x), collapse = ":"), "")
  is_crossed <- lengths(blueprint$terms) > 1L
  if (length(terms) > most_terms) {
    terms <- lapply(split(terms, lengths(terms) > 1L), function(kind) do.call(c, unname(kind)))
    names(terms)[] <- "auxiliary"
    is_crossed <- logical(length(terms))
  }
  terms[["missing values"]] <- unlist(lapply(sample$gaps, number_columns), FALSE, FALSE)
  is_wide <- lengths(terms) > widest | seq_along(terms) %in% which(is_crossed)
  list(
    narrow = unlist(terms[!is_wide], FALSE, FALSE),
    wide = unlist(terms[is_wide], FALSE, FALSE),
    terms = rep(seq_along(terms), lengths(terms)[order(is_wide)]),
    names = rep(names(terms)[!is_wide], lengths(terms)[!is_wide])
  )
}
