#' Compare methods on the same data
#'
#' Fits the naive analysis, the labels alone and each of `methods` to the same rows, and sets them
#' beside the truth if that is known. The result prints as one table, and `plot()` draws it as a
#' forest plot.
#'
#' Choose the method to report before you compare. The narrowest of several intervals, picked
#' afterwards, no longer has its stated coverage.
#'
#' @section The truth:
#' `truth` is any of these:
#' * A column with every row's true outcome, as `~y_full`, `"y_full"` or `y_full`. It holds the
#'   outcome before any transformation in `formula`, and `.` leaves it out. With `unlabeled_data`,
#'   both data frames must have it; it may be the outcome's own column.
#' * `TRUE`, when the unlabeled rows hold their true values too, as those of [simdat()] do.
#' * A data frame in which every row has its true values.
#' * Known coefficients: a vector with all of them in order, or with some of them by name.
#' * A fitted model, whose [coef()] are taken as known.
#'
#' The first three fit the same model to the true values, and give that fit's interval too.
#'
#' @section Methods that differ in what they take:
#' With several predictions, as in `y - f1 - f2 ~ x`, a method that takes only one is fitted to each
#' in turn. The naive analysis ignores `label_prob`, and without it only `"adaptive"` allows
#' for labelling that was not at random. A method that has no estimate on these data gets rows of
#' `NA` and a warning that says why.
#'
#' @inheritParams ipd
#' @param methods A character vector of the methods of [ipd()]. `"naive"` and `"classical"` are
#'   always shown. With fixed effects, `"dsl"` replaces `"ppi_plusplus"` in the default.
#' @param truth `NULL`, or the truth; see below.
#' @param ... Other arguments of [ipd()], such as `model`, `label`, `weights` and `alpha`.
#' @param lambda,coord,nboot As in [ipd()]. Each goes to those of `methods` that take it.
#' @return A data frame of class `rectify_comparison`, with a row for each method and coefficient:
#' * `method`: `"truth"`, `"naive"`, `"classical"` (the labels alone) or one of `methods`.
#' * `prediction`, if `formula` names several: those that the method used.
#' * `term`, `estimate`, `std.error`, `conf.low`, `conf.high`.
#' * `width_ratio`: the standard error over that from the labels alone, for the valid methods.
#' * `valid`: `FALSE` for the naive analysis.
#' * `covers`, if `truth` is given: does the interval hold it? One data set says little about
#'   coverage, since a valid 95% interval misses one time in twenty.
#' @seealso [plot.rectify_comparison()]
#' @examples
#' set.seed(1)
#' d <- simdat(c(300, 200, 3000))
#' ipd_compare(Y - f ~ X1, d, truth = Y, label = set_label)
#' ipd_compare(Y - f ~ X1, d, c("pspa", "chen"), truth = c(X1 = 1), label = set_label)
#' @export
ipd_compare <- function(
  formula,
  data,
  methods = c("ppi_plusplus", "adaptive"),
  truth = NULL,
  ...,
  lambda = NULL,
  coord = NULL,
  nboot = NULL
) {
  if (!is.null(split_formula(formula, takes_effects = TRUE)$effects) && missing(methods)) {
    methods <- c("dsl", "adaptive")
  }
  options <- comparison_options(methods, list(lambda = lambda, coord = coord, nboot = nboot))
  frame <- new_design(data, list(), "na.fail", takes_replicates = TRUE)$data
  truth <- read_truth(rlang::enquo(truth), frame)
  formula <- leave_out_of_dot(formula, truth$variables)
  signal_each_once({
    alone <- ipd(formula, data, method = "classical", ...)
    if (has_by(alone$options)) {
      abort_rectify(
        "option",
        "{.fn ipd_compare} takes no {.arg by}; call {.fn ipd} for each method."
      )
    }
    alone <- on_predicted_rows(alone)
    attempts <- attempt_methods(alone, options)
    known <- if (!is.null(truth)) truth_table(truth, first_fit_with_predictions(attempts))
    new_comparison(attempts, alone, known)
  })
}

#' The fit to the labels alone, without the rows that the default method must drop
#' @param alone A `rectify_ipd` fit.
#' @noRd
on_predicted_rows <- function(alone) {
  spec <- alone$spec
  if (!spec$omits_missing) {
    return(alone)
  }
  read <- function(expression) as_values(evaluate(expression, spec$data))
  values <- needed_values(list(
    covariates = lapply(with_predicted_inputs(spec$variables, spec$predicted, spec$data), read),
    predictions = lapply(spec$predictions, read)
  ))
  names(values) <- seq_along(values)
  rows <- keep_usable_rows(spec, list(), values, alone$labeled_rows, "labeled rows")$rows
  roles <- replace(rep("training", nrow(spec$data)), row_numbers(rows), "labeled")
  spec$columns$label <- constant_expression(roles, "label")
  replace(fit_ipd(spec, alone$options), "spec", list(alone$spec))
}

#' For each method in the order shown, the options that are its own
#' @inheritParams ipd_compare
#' @param given Named list of `lambda`, `coord` and `nboot`.
#' @noRd
comparison_options <- function(methods, given) {
  if (!is.character(methods) || !length(methods)) {
    abort_argument(methods, "methods", "the names of one or more methods")
  }
  for (method in methods) {
    check_choice(method, "methods", names(ipd_methods))
  }
  given <- Filter(Negate(is.null), given)
  options <- lapply(rlang::set_names(union(c("naive", "classical"), methods)), function(method) {
    takes <- ipd_methods[[method]]$honours
    c(list(method = method), given[names(given) %in% takes])
  })
  unused <- setdiff(names(given), unlist(lapply(options, names)))
  if (length(unused)) {
    abort_rectify("option", "None of {.arg methods} can use {.arg {unused}}.")
  }
  options
}

#' @inheritParams ipd
#' @param columns Character vector of columns that must not become covariates.
#' @noRd
leave_out_of_dot <- function(formula, columns) {
  for (column in setdiff(columns, all.vars(formula))) {
    others <- call("(", call("-", quote(.), as.symbol(column)))
    formula[[3L]] <- replace_symbols(formula[[3L]], list(. = others))
  }
  formula
}

#' @param alone The `rectify_ipd` fit to the labels alone.
#' @param options Result of [comparison_options()].
#' @return A list of attempts, each with its `method`, `prediction`, and `fit` or `error`.
#' @noRd
attempt_methods <- function(alone, options) {
  common <- alone$options[setdiff(names(alone$options), "nboot")]
  predictions <- alone$spec$predictions
  attempts <- lapply(unname(options), function(own) {
    if (own$method == "classical") {
      return(list(list(method = own$method, prediction = NA_character_, fit = alone)))
    }
    # The naive analysis has no labelling, and is shown as it is usually done.
    own$finite <- if (own$method == "naive") FALSE
    checked <- do.call(ipd_options, replace(common, names(own), own))
    takes_all <- !predicts_outcome(alone$spec) || "several" %in% ipd_methods[[own$method]]$honours
    sets <- if (takes_all) list(predictions) else lapply(predictions, list)
    lapply(sets, attempt_method, alone$spec, checked)
  })
  unlist(attempts, recursive = FALSE)
}

#' @param predictions List of the expressions to use, from among those of `spec`.
#' @inheritParams fit_ipd
#' @noRd
attempt_method <- function(predictions, spec, options) {
  spec$predictions <- predictions
  if (!"auxiliary" %in% ipd_methods[[options$method]]$honours) {
    spec$auxiliary <- NULL
  }
  if (options$method == "naive") {
    spec$columns$label_prob <- NULL
  }
  result <- tryCatch(list(fit = fit_ipd(spec, options)), rectify_error = function(error) {
    if (inherits(error, c("rectify_error_option", "rectify_error_copied"))) {
      stop(error)
    }
    list(error = error)
  })
  used <- toString(names_of(predictions))
  c(list(method = options$method, prediction = used), result)
}

#' When no method can use the predictions, the fault is in the data
#' @param attempts Result of [attempt_methods()].
#' @noRd
first_fit_with_predictions <- function(attempts) {
  attempts <- Filter(function(attempt) attempt$method != "classical", attempts)
  fitted <- Find(function(attempt) is.null(attempt$error), attempts)
  fitted$fit %||% stop(attempts[[length(attempts)]]$error)
}

#' @param fit A `rectify_ipd` fit.
#' @noRd
interval_table <- function(fit) {
  tidy(fit)[c("term", "estimate", "std.error", "conf.low", "conf.high")]
}

#' @param estimates Named numeric vector.
#' @noRd
table_without_intervals <- function(estimates) {
  data.frame(
    term = names(estimates),
    estimate = unname(estimates),
    std.error = NA_real_,
    conf.low = NA_real_,
    conf.high = NA_real_
  )
}

#' @param attempt One element of the result of [attempt_methods()].
#' @inheritParams attempt_methods
#' @noRd
attempt_table <- function(attempt, alone) {
  table <- if (is.null(attempt$error)) {
    interval_table(attempt$fit)
  } else {
    warn_rectify(
      "no_estimate",
      "Method {.val {attempt$method}} has no estimate, so its rows are NA.",
      parent = attempt$error
    )
    table_without_intervals(alone$coefficients * NA)
  }
  cbind(method = attempt$method, prediction = attempt$prediction, table)
}

#' @inheritParams first_fit_with_predictions
#' @inheritParams attempt_methods
#' @param known Result of [truth_table()], or `NULL`.
#' @noRd
new_comparison <- function(attempts, alone, known) {
  unlabeled <- first_fit_with_predictions(attempts)$N
  table <- do.call(rbind, lapply(attempts, attempt_table, alone))
  if (!is.null(known)) {
    table <- rbind(cbind(method = "truth", prediction = NA_character_, known), table)
  }
  is_truth <- table$method == "truth"
  valid <- table$method != "naive"
  table$width_ratio <- ifelse(valid & !is_truth, table$std.error / alone$se[table$term], NA_real_)
  table$valid <- valid
  if (!is.null(known)) {
    target <- known$estimate[match(table$term, known$term)]
    table$covers <- ifelse(is_truth, NA, table$conf.low <= target & target <= table$conf.high)
  }
  if (length(alone$spec$predictions) < 2L) {
    table$prediction <- NULL
  }
  structure(
    table,
    class = c("rectify_comparison", "data.frame"),
    estimand = describe_estimand(alone),
    rows = c(labeled = alone$n, unlabeled = unlabeled),
    level = 1 - alone$options$alpha
  )
}
