#' Refuse a saved summary that is damaged, before any of it is used
#' @param summary Whatever a fit holds as the result of [source_summary()].
#' @noRd
check_source_summary <- function(summary) {
  require_part <- function(valid, field) require_field(valid, paste0("source$", field))
  is_finite <- function(x, length) is.numeric(x) && length(x) == length && all(is.finite(x))
  require_part(is.list(summary) && identical(summary[["format_version"]], 1L), "format_version")
  for (field in c("rows", "effective_rows", "units", "mean_slope")) {
    require_part(is_finite(summary[[field]], 1L) && summary[[field]] > 0, field)
  }
  for (field in c("own_variance", "feature_count", "group_count")) {
    require_part(is_finite(summary[[field]], 1L) && summary[[field]] >= 0, field)
  }
  require_part(rlang::is_bool(summary[["is_proportion"]]), "is_proportion")
  variables <- summary[["variables"]]
  require_part(has_fields(variables, c(name = "character", is_factor = "logical")), "variables")

  atoms <- summary[["atoms"]]
  types <- c(
    variable = "integer",
    level = "integer",
    center = "double",
    scale = "double",
    lower = "double",
    upper = "double",
    label = "character",
    kind = "character",
    outside = "double",
    mean = "double"
  )
  require_part(
    has_fields(atoms, types, "label") &&
      all(atoms$variable %in% seq_along(variables$name)) &&
      all(is.finite(c(atoms$center, atoms$outside, atoms$mean, 1 / atoms$scale, atoms$scale))),
    "atoms"
  )
  terms <- summary[["terms"]]
  require_part(
    is.integer(terms) &&
      is.matrix(terms) &&
      length(terms) > 0L &&
      all(terms >= 0L & terms <= length(atoms$level)),
    "terms"
  )
  outputs <- length(summary[["center"]])
  require_part(outputs > 0L && is_finite(summary[["center"]], outputs), "center")
  is_shaped <- function(x, columns) {
    identical(dim(x), c(ncol(terms), columns)) && is_finite(x, length(x))
  }
  require_part(is_shaped(summary[["coefficients"]], outputs), "coefficients")
  covariances <- summary[["covariances"]]
  require_part(
    is.list(covariances) &&
      length(covariances) == outputs &&
      all(vapply(covariances, is_shaped, NA, ncol(terms))),
    "covariances"
  )
}

#' Is this a list of parallel vectors of these types?
#' @param x Any object.
#' @param types Named character vector of results of `typeof()`.
#' @param optional Character vector of the fields that may hold `NA`.
#' @noRd
has_fields <- function(x, types, optional = character()) {
  is.list(x) &&
    identical(vapply(x, typeof, ""), types) &&
    all(lengths(x) == length(x[[1L]])) &&
    !anyNA(x[setdiff(names(types), optional)], recursive = TRUE)
}
