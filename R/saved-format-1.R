# Format 1, which rectify 0.1.0 wrote, described the variables of ipd() and mcboost() differently.

#' @param fit List in format 1.
#' @param kind String; its class.
#' @noRd
migrate_format_1 <- function(fit, kind) {
  if (kind == "rectify_ipd") {
    fit <- migrate_ipd(fit)
  } else if (kind != "rectify_boot") {
    fit$blueprint <- migrate_calibration_blueprint(fit$blueprint, fit[["source"]]$center)
  }
  if (kind == "rectify_mcboost") {
    fit$source <- migrate_source_summary(fit[["source"]])
  } else if (kind == "rectify_multi_cate") {
    fit$sources <- lapply(fit$sources, migrate_source_summary)
  }
  fit$format_version <- format_version
  fit
}

#' @inheritParams migrate_format_1
#' @noRd
migrate_ipd <- function(fit) {
  old <- fit$study
  expression <- function(expr, env = old$env) new_expression(expr, old$data, env)
  column <- function(x) {
    if (is.atomic(x$expr)) constant_expression(x$expr, x$name) else expression(x$expr, x$env)
  }
  fit$spec <- list(
    data = old$data,
    arg = "data",
    columns = lapply(old$columns, column),
    survey = old$survey,
    omits_missing = old$omits_missing,
    is_table = FALSE,
    unlabeled = old$unlabeled,
    formula = old$formula,
    terms = old$terms,
    outcome = expression(old$outcome),
    predictions = lapply(old$predictions, expression),
    variables = lapply(term_variables(old$terms), expression),
    predicted = vapply(old$replacements, as.character, "")
  )
  variable <- function(expression, levels, width = 1L, suffixes = NULL) {
    x <- if (is.symbol(expression$expr)) old$data[[expression$name]]
    codes <- if (inherits(x, "haven_labelled")) attr(x, "labels", exact = TRUE)
    type <- if (is.null(levels)) {
      types <- vapply(expression$input_types, `[[`, "", "type")
      is_timed <- any(types %in% c("date", "time", "duration"))
      x <- if (is_timed) try_evaluate(expression, old$data) else x
      names <- if (width > 1L && is.character(suffixes)) suffixes
      utils::modifyList(learn_type(plain_column(x)), list(width = width, column_names = names))
    } else {
      list(type = "factor", width = 1L, levels = levels, is_ordered = is.ordered(x), codes = codes)
    }
    c(expression, type)
  }
  covariate <- function(expr, x) {
    c(variable(expression(expr), x$levels, x$width, x$suffixes), list(contrasts = x$contrasts))
  }
  fit$covariates$variables <- Map(covariate, fit$variables, fit$covariates$variables)
  fit$covariates <- name_columns(fit$covariates)
  y <- fit$outcome
  fit$outcome <- c(
    variable(fit$spec$outcome, if ("unlabeled_classes" %in% names(y)) y$shown),
    list(classes = y$shown, unseen = y$unlabeled_classes),
    y[c("model", "outputs", "is_numeric")]
  )
  fit[c("study", "variables")] <- NULL
  fit
}

#' @param old The blueprint of a fit from [mcboost()] or [multi_cate()].
#' @param mean Numeric vector; the outcome's mean, or `NULL` if it was not kept.
#' @noRd
migrate_calibration_blueprint <- function(old, mean) {
  outcome <- migrate_entry(c(old$outcome, list(width = 1L, levels = old$outcome$classes)))
  outcome$units <- if (!is.null(outcome$units)) "auto"
  outputs <- length(outcome_outputs(old$outcome))
  outcome$classes <- old$outcome$classes
  outcome$mean <- mean %||% rep(1 / max(outputs, 2L), outputs)
  side <- function(entries) {
    crosses <- lapply(entries, `[[`, "crosses")
    variables <- lapply(entries[lengths(crosses) == 0L], migrate_entry)
    names(variables) <- names_of(variables)
    terms <- lapply(Filter(length, crosses), function(x) stats::setNames(rep(1L, length(x)), x))
    list(variables = variables, terms = terms)
  }
  list(
    outcome = outcome,
    score = if (!is.null(old$score)) migrate_entry(old$score)[c("name", "expr", "inputs")],
    features = side(old$features),
    groups = if (length(old$groups)) side(old$groups)
  )
}

#' Constants and functions were written into the expression, and durations were counted in days
#' @param entry List.
#' @noRd
migrate_entry <- function(entry) {
  used <- codetools::findGlobals(as.function(list(entry$expr)), merge = FALSE)$variables
  if ("with" %in% all.names(entry$expr)) {
    tags <- function(x) if (is.call(x)) c(names(x), unlist(lapply(x, tags)))
    used <- setdiff(used, tags(entry$expr))
  }
  is_base <- is.call(entry$expr) & vapply(used, exists, NA, envir = baseenv())
  type <- if (!is.null(entry$levels)) {
    list(type = "factor", levels = entry$levels, is_ordered = entry$is_ordered, codes = entry$codes)
  } else if (!is.null(entry$clock)) {
    list(type = if (entry$clock == "Date") "date" else "time", zone = "UTC")
  } else if (isTRUE(entry$width == 1L)) {
    list(type = "duration", units = "days")
  } else {
    list(type = "number", column_names = entry[["columns"]])
  }
  inputs <- if (all(is_base)) used else used[!is_base]
  c(entry[names(entry) %in% c("name", "expr", "width", "has_missing")], list(inputs = inputs), type)
}

#' @param old A result of [source_summary()], or `NULL`.
#' @noRd
migrate_source_summary <- function(old) {
  if (!is.null(old)) {
    kept <- old[!names(old) %in% c("atoms", "format_version")]
    c(kept, list(basis_functions = old$atoms, cross_covariances = list(), factors = list()))
  }
}
