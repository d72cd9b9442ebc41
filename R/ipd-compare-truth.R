#' Work out which form the `truth` of [ipd_compare()] takes
#' @param quosure Quosure from `rlang::enquo()`.
#' @param data Plain data frame.
#' @return `NULL`, or a list with `coefficients`, with `data`, with a `column` and the `variables`
#'   of `data` that it uses, or with none of them when the data are complete as they are.
#' @noRd
read_truth <- function(quosure, data) {
  expr <- rlang::quo_get_expr(quosure)
  env <- rlang::quo_get_env(quosure)
  used <- intersect(all.vars(expr), names(data))
  value <- evaluate_expression(expr, .subset(data, used), env, names(data), "data")
  if (is.null(value) || isFALSE(value)) {
    return(NULL)
  }
  if (isTRUE(value)) {
    return(list())
  }
  if (is.data.frame(value)) {
    return(list(data = as_plain_frame(value, "truth")))
  }
  is_name <- rlang::is_formula(value) || rlang::is_string(value)
  if (!is_name && !(is.atomic(value) && length(value) == nrow(data))) {
    return(list(coefficients = known_coefficients(value)))
  }
  column <- column_argument(if (is_name) rlang::new_quosure(value, env) else quosure, data, "truth")
  list(column = column, variables = intersect(c(used, all.vars(column$expr)), names(data)))
}

#' @param value A fitted model, a vector, or a matrix with a row for each class.
#' @noRd
known_coefficients <- function(value) {
  known <- if (is.list(value) && is.object(value)) stats::coef(value) else value
  if (!is.numeric(known) || !length(known) || !all(is.finite(known))) {
    abort_argument(value, "truth", "a column of true outcomes, finite coefficients or a model")
  }
  if (!is.matrix(known)) {
    return(rlang::set_names(as.double(known), names(known)))
  }
  terms <- paste(rep(rownames(known), each = ncol(known)), colnames(known), sep = ":")
  rlang::set_names(as.double(t(known)), if (length(terms)) terms)
}

#' The truth's rows in a comparison
#' @param truth Result of [read_truth()].
#' @param fit A `rectify_ipd` fit that used the unlabeled rows.
#' @noRd
truth_table <- function(truth, fit) {
  terms <- names(fit$coefficients)
  if (!is.null(truth$coefficients)) {
    return(table_without_intervals(name_known_coefficients(truth$coefficients, fit)))
  }
  options <- fit$options
  options[c("method", "model", "lambda", "coord")] <- list("classical", fit$model, NULL, NULL)
  study <- complete_study(truth, fit)
  full <- tryCatch(fit_ipd(study, options), rectify_error = function(error) {
    abort_rectify("truth", "Can't fit the model to {.arg truth}.", parent = error)
  })
  # A class's share means the same whichever other classes occur; a coefficient does not.
  differing <- c(setdiff(names(full$coefficients), terms), setdiff(terms, names(full$coefficients)))
  same_baseline <- identical(full$outcome$shown[1L], fit$outcome$shown[1L])
  if (fit$model != "mean" && (length(differing) || !same_baseline)) {
    abort_rectify(
      "truth",
      c(
        "{.arg truth} and the labeled rows differ in their classes or levels, or in their order.",
        i = if (length(differing)) "Only one of them has {.var {first_few(differing)}}."
      )
    )
  }
  interval_table(full)[stats::na.omit(match(terms, names(full$coefficients))), ]
}

#' @param known Numeric vector.
#' @inheritParams truth_table
#' @noRd
name_known_coefficients <- function(known, fit) {
  terms <- names(fit$coefficients)
  is_single <- fit$model %in% c("mean", "quantile") && length(terms) == 1L
  if (length(known) == length(terms) && (is.null(names(known)) || is_single)) {
    names(known) <- terms
  }
  if (!rlang::is_dictionaryish(known) || !all(names(known) %in% terms)) {
    abort_rectify(
      "truth",
      c(
        "{.arg truth} does not match the coefficients, which are {.var {terms}}.",
        i = "Give all of them in order, some of them by name, or a column of true outcomes."
      )
    )
  }
  known[intersect(terms, names(known))]
}

#' The study in which every row that `fit` used is labeled
#' @inheritParams truth_table
#' @noRd
complete_study <- function(truth, fit) {
  study <- with_fixed_basis(fit)
  if (!is.null(truth$data)) {
    study$data <- truth$data
    study[c("predictions", "replacements", "survey")] <- list(list(), NULL, NULL)
    rows <- seq_len(nrow(study$data))
  } else {
    if (is_partitions(study$unlabeled)) {
      abort_rectify("truth", "With {.fn partitions}, give {.arg truth} as coefficients.")
    }
    rows <- used_rows(fit)$data
    if (!is.null(study$unlabeled)) {
      study$data <- ipd_data(fit)
      rows <- seq_len(nrow(study$data))
    }
    if (!is.null(truth$column)) {
      labeled <- is_labeled_row(fit)
      study$data <- fill_outcome(study, truth$column, rows[labeled], rows[!labeled])
    }
    study$omits_missing <- FALSE
  }
  roles <- replace(rep("training", nrow(study$data)), rows, "labeled")
  study$columns$label <- list(expr = roles, env = emptyenv(), name = "truth")
  study$columns$label_prob <- NULL
  study["unlabeled"] <- list(NULL)
  study
}

#' A spline's knots must stay where the labeled rows put them, or the coefficients change meaning
#' @inheritParams truth_table
#' @noRd
with_fixed_basis <- function(fit) {
  study <- fit$study
  variables <- as.list(attr(study$terms, "variables"))
  variables[match(term_variables(study$terms), variables)] <- fit$variables
  attr(study$terms, "variables") <- as.call(variables)
  study
}

#' The data, with the true outcome written into the unlabeled rows
#' @param study Result of [ipd_study()].
#' @param column Result of [column_argument()].
#' @param labeled,unlabeled Integer vectors of row numbers.
#' @noRd
fill_outcome <- function(study, column, labeled, unlabeled) {
  data <- study$data
  name <- intersect(all.vars(study$outcome), names(data))
  if (length(name) != 1L) {
    abort_rectify("truth", "The outcome is not one column, so give {.arg truth} as a data frame.")
  }
  values <- column_values(column, data)
  outcome <- data[[name]]
  model <- column_with_labels(outcome)
  if (is_labelled(values) || is_labelled(model)) {
    values <- coded_like(values, model)
  }
  is_absent <- is_missing_value(as_values(values))
  if (any(is_absent[unlabeled])) {
    abort_rectify(
      "truth",
      "{.var {column$name}} is missing in {sum(is_absent[unlabeled])} unlabeled row{?s}."
    )
  }
  given <- labeled[!is_absent[labeled]]
  own <- model[given]
  agree <- if (is.numeric(own) && is.numeric(values)) {
    isTRUE(all.equal(as.double(own), as.double(values[given]), tolerance = 1e-6))
  } else {
    identical(class_key(as.character(own)), class_key(as.character(values[given])))
  }
  if (!agree) {
    abort_rectify("truth", "{.var {column$name}} differs from {.var {name}} in the labeled rows.")
  }
  if (is.factor(values) || is.factor(outcome)) {
    values <- as.character(values)
  }
  if (is.factor(outcome)) {
    levels(outcome) <- union(levels(outcome), values[!is.na(values)])
  }
  outcome[unlabeled] <- values[unlabeled]
  data[[name]] <- outcome
  data
}
