most_coefficients <- 2000L

#' The variables of the right side that some term or offset uses
#' @param terms A `terms` object.
#' @return A named list of expressions.
#' @noRd
term_variables <- function(terms) {
  variables <- as.list(attr(terms, "variables"))[-1L]
  factors <- attr(terms, "factors")
  in_terms <- if (length(factors)) .rowSums(factors, nrow(factors), ncol(factors)) > 0 else FALSE
  names(variables) <- rownames(factors) %||% vapply(variables, expression_name, "")
  variables[in_terms | seq_along(variables) %in% attr(terms, "offset")]
}

#' Learn from the labeled rows how the variables become the columns of a model matrix
#' @inheritParams term_variables
#' @param values Named list with the values of each of [term_variables()].
#' @param labeled Row set.
#' @return A list of `variables` (each with its `width`, or its `levels` and `contrasts`), `terms`
#'   (for each, the coding of its variables: 1 for contrasts and 2 for indicators), `offsets`,
#'   `intercept` and the columns' `names`.
#' @noRd
describe_covariates <- function(terms, values, labeled) {
  variables <- vector("list", length(values))
  names(variables) <- names(values)
  for (k in seq_along(values)) {
    variables[[k]] <- describe_variable(values[[k]], names(values)[k], labeled)
  }
  factors <- attr(terms, "factors")
  intercept <- attr(terms, "intercept") == 1L
  codings <- lapply(seq_along(attr(terms, "term.labels")), function(j) {
    coding <- factors[, j]
    names(coding) <- rownames(factors)
    coding[coding > 0L]
  })
  if (!intercept) {
    codings <- code_first_factor_in_full(codings, variables)
  }
  in_offsets <- as.list(attr(terms, "variables"))[attr(terms, "offset") + 1L]
  covariates <- list(
    variables = variables,
    terms = codings,
    intercept = intercept,
    offsets = which(term_variables(terms) %in% in_offsets)
  )
  covariates$names <- covariate_names(covariates)
  covariates
}

#' Without an intercept, the first factor met stands in for it
#' @param codings List of named integer vectors.
#' @param variables Named list from [describe_variable()].
#' @noRd
code_first_factor_in_full <- function(codings, variables) {
  for (j in seq_along(codings)) {
    is_factor <- vapply(variables[names(codings[[j]])], function(v) v$width == 0L, NA)
    if (any(is_factor)) {
      codings[[j]][which(is_factor)[1L]] <- 2L
      break
    }
  }
  codings
}

#' @param values Numbers or classes.
#' @param name String.
#' @param labeled Row set.
#' @noRd
describe_variable <- function(values, name, labeled) {
  if (!is_classes(values)) {
    width <- NCOL(values)
    return(list(
      width = width,
      suffixes = if (width > 1L) colnames(values) %||% seq_len(width) else ""
    ))
  }
  source <- values$source
  if (is.character(source)) {
    check_not_numbers(values$labels, name)
  }
  levels <- covariate_levels(values, name, labeled)
  if (length(levels) > most_coefficients) {
    abort_rectify(
      "limit",
      "{.var {name}} has {length(levels)} levels; the limit is {most_coefficients}."
    )
  }
  if (length(levels) < 2L) {
    abort_rectify(
      "collinear",
      c(
        "{.var {name}} is {.val {levels}} in every labeled row, so its effect can't be estimated.",
        i = "Label rows with its other values, or drop it from the formula."
      )
    )
  }
  coded <- factor(levels, levels, ordered = is.ordered(source), exclude = NULL)
  own <- attr(source, "contrasts")
  if (is.matrix(own) && nrow(own) != length(levels)) {
    abort_rectify("level", "The contrasts of {.var {name}} cover levels that no labeled row has.")
  }
  attr(coded, "contrasts") <- own
  contrasts <- stats::contrasts(coded)
  list(
    width = 0L,
    levels = levels,
    contrasts = contrasts,
    suffixes = colnames(contrasts) %||% seq_len(ncol(contrasts))
  )
}

#' Text that differs only by case is one level. A factor's levels are the user's own word.
#' @inheritParams describe_variable
#' @noRd
covariate_levels <- function(values, name, labeled) {
  rows <- if (is.integer(labeled)) labeled
  spellings <- observed_classes(values, rows, key = identity)
  keys <- tolower(spellings)
  clashing <- first_few(spellings[keys %in% keys[duplicated(keys)]])
  merges <- length(clashing) > 0L && !is.factor(values$source)
  if (length(clashing)) {
    warn_rectify(
      "case",
      c(
        "{.var {name}} has values that differ only by case: {.val {clashing}}.",
        i = if (merges) "They count as one level. Make it a factor to keep them apart.",
        i = if (!merges) "They count as different levels. Pass it as text to merge them."
      )
    )
  }
  levels <- if (merges) observed_classes(values, rows, key = tolower) else spellings
  if (merges || has_untidy_levels(values)) levels[order(tolower(levels))] else levels
}

#' Did padding decide the order of a factor's levels?
#' @param values Classes.
#' @noRd
has_untidy_levels <- function(values) {
  typed <- levels(values$source)
  any(typed != values$labels, na.rm = TRUE) && !is.unsorted(typed)
}

#' @param covariates Result of [describe_covariates()].
#' @noRd
covariate_names <- function(covariates) {
  pieces <- lapply(covariates$terms, function(coding) {
    lapply(seq_along(coding), function(k) {
      variable <- covariates$variables[[names(coding)[k]]]
      in_full <- coding[[k]] == 2L && variable$width == 0L
      paste0(names(coding)[k], if (in_full) variable$levels else variable$suffixes)
    })
  })
  check_coefficient_count(
    covariates$intercept + sum(vapply(pieces, function(x) prod(lengths(x)), 0))
  )
  join <- function(a, b) paste(a, rep(b, each = length(a)), sep = ":")
  c(
    if (covariates$intercept) "(Intercept)",
    unlist(lapply(pieces, function(x) if (length(x) == 1L) x[[1L]] else Reduce(join, x)))
  )
}

#' @param count Number.
#' @noRd
check_coefficient_count <- function(count) {
  if (count > most_coefficients) {
    abort_rectify("limit", "The model has {count} coefficients; the limit is {most_coefficients}.")
  }
  if (count == 0) abort_rectify("formula", "The model has no coefficients.")
}
