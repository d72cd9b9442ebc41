#' How large each row's error is likely to be, in its pull on the planned coefficient
#' @inheritParams ipd_choose
#' @param pilot Result of [read_pilot()].
#' @param pool Plain data frame.
#' @return A list of positive numbers, up to a factor: for each row of the `pool`, and for each of
#'   the pilot's labeled rows when it is `held_out`.
#' @noRd
error_scales <- function(fit, pilot, pool, by) {
  study <- fit$study
  covariates <- lapply(fit$variables, replace_symbols, study$replacements %||% list())
  is_predicted <- !as.logical(Map(identical, covariates, fit$variables))
  by <- read_by(by)
  check_limit(length(by$variables), 20L, "columns in `by`")
  clues <- c(study$predictions, by$variables)
  names(clues) <- vapply(clues, expression_name, "")
  environments <- rep(list(study$env, by$env), c(length(study$predictions), length(by$variables)))
  weights <- study$columns$weights
  if (!is.null(weights) && !any(all.vars(weights$expr) %in% names(study$data))) {
    abort_rectify(
      "pilot",
      "The pilot's {.arg weights} must be a column, which {.arg pool} has too."
    )
  }
  for (expr in covariates) {
    check_row_by_row(expr, study$data, fit$labeled_rows, study$env, "in `pool`")
  }
  read <- function(data, rows, arg) {
    evaluate <- function(expr, env = study$env) {
      values <- evaluate_other(expr, data, study$data, env, arg)
      model <- if (is.symbol(expr)) column_with_labels(.subset2(study$data, as.character(expr)))
      if (is_labelled(values) || is_labelled(model)) coded_like(values, model) else values
    }
    values <- lapply(lapply(covariates, evaluate), covariate_values)
    clue_values <- lapply(Map(evaluate, clues, environments), as_values)
    check_complete(c(values, clue_values), rows, arg)
    columns <- covariate_columns(fit$covariates, values, rows, arg, is_predicted)
    design <- lapply(columns, load_columns, rows)
    size <- if (is.null(weights)) 1 else in_rows(evaluate(weights$expr, weights$env), rows)
    list(
      design = design,
      clues = clue_values,
      rows = rows,
      expected = check_weights(size, weights$name)^2 * model_variance(fit, pilot, design)
    )
  }
  known <- read(study$data, fit$labeled_rows, "data")
  new <- read(pool, as.double(nrow(pool)), "pool")

  # A row that seems to have no pull may have some, above all when its covariates are predictions.
  doubt <- (if (length(study$replacements)) 0.5 else 0.02) * sum(pilot$mass * known$expected)
  squares <- (pilot$outcome - pilot$predicted)^2
  if (max(squares) <= 1e-20 * max(pilot$outcome^2)) {
    return(list(held_out = rep(1, fit$n), pool = rep(1, nrow(pool))))
  }
  features <- error_features(fit, known, known)
  factors <- .Call(
    ffi_learn_spread,
    list(
      features = features,
      importance = attr(features, "importance"),
      squares = squares / max(squares),
      expected = known$expected / doubt + 1,
      mass = pilot$mass
    ),
    error_features(fit, new, known),
    native_runtime()
  )
  list(
    held_out = sqrt(factors$held_out * (known$expected / doubt + 1)),
    pool = sqrt(factors$pool * pmin(new$expected / doubt + 1, 1e12))
  )
}

#' @inheritParams find_unusable
#' @param arg String; the data frame's name.
#' @noRd
check_complete <- function(variables, rows, arg) {
  unusable <- if (length(variables)) find_unusable(variables, rows)
  if (length(unusable)) {
    counts <- paste0("`", names(unusable), "` in ", lengths(unusable))
    abort_rectify(
      "missing",
      c(
        "Values are missing, blank or infinite among the rows of {.arg {arg}}: {counts}.",
        i = "Fill them in, or drop those rows."
      )
    )
  }
}

#' The variance of each row's influence if the fitted model were true, up to a factor
#' @inheritParams error_scales
#' @param design List of the model matrix `x` and the `offset`.
#' @noRd
model_variance <- function(fit, pilot, design) {
  shaped <- function(values) matrix(values, ncol(design$x))
  model <- list(
    theta = shaped(fit$coefficients),
    direction = shaped(pilot$direction / max(abs(pilot$direction))),
    family = outcome_families(fit$outcome)$model_family
  )
  pmax(.Call(ffi_variance_along, design, model, native_runtime()), 0)
}

#' The columns from which the size of an error is learned
#' @inheritParams error_scales
#' @param sample,known Lists of `design`, `clues` and `rows`: those to describe, and the pilot's.
#' @return A numeric matrix, with each column's prior `importance`. The covariates share theirs.
#' @noRd
error_features <- function(fit, sample, known) {
  most_covariates <- 30L
  most_levels <- 10L
  clues <- Map(
    function(values, pilot_values, name) {
      check_same_type(
        name,
        values,
        if (is_classes(pilot_values)) 0L else NCOL(pilot_values),
        "pool"
      )
      if (!is_classes(values)) {
        return(number_columns(
          if (is.matrix(values)) same_columns(values, colnames(pilot_values)) else values
        ))
      }
      keys <- class_key(pilot_values$labels)[.subset(pilot_values$codes, row_numbers(known$rows))]
      common <- utils::head(names(sort(table(keys), decreasing = TRUE)), most_levels)
      lookup_columns(values, outer(class_key(values$labels), common, `==`))
    },
    sample$clues,
    known$clues,
    names(known$clues)
  )
  x <- sample$design$x
  varying <- which(fit$covariates$names != "(Intercept)")
  covariates <- if (length(varying) > most_covariates) {
    x %*% matrix(fit$coefficients, ncol(x))
  } else {
    x[, varying, drop = FALSE]
  }
  widths <- c(lengths(clues), ncol(covariates))
  structure(
    cbind(load_columns(unlist(clues, FALSE, FALSE), sample$rows), covariates),
    importance = rep(1 / sqrt(widths), widths)
  )
}

#' A matrix with its columns in the order of some names, if it has them all
#' @param values Matrix.
#' @param names Character vector, or `NULL`.
#' @noRd
same_columns <- function(values, names) {
  order <- match(names, colnames(values))
  if (length(order) && !anyNA(order)) values[, order, drop = FALSE] else values
}
