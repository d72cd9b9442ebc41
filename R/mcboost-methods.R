#' Summarise a multicalibrated fit
#'
#' `summary()` shows each group's bias before and after calibration, `tidy()` the loss round by
#' round, and `glance()` one row for the whole fit. The loss is the log loss, or the mean squared
#' error for a continuous outcome and under the published rules.
#'
#' Without `newdata`, the table is the one recorded at the fit, from out-of-fold predictions where
#' there were any, and without groups of fewer than five rows. Fresh rows are the better test.
#'
#' @param object,x A fit from [mcboost()].
#' @param newdata Optionally, a data frame with the outcome, on which to measure the bias.
#' @param groups The groups to report in `newdata`, as in [mcboost()]; by default, the fit's own.
#' @param weights Sampling weights in `newdata`, as `~w`, `"w"` or `w`.
#' @param ... Passed from `plot()` to `summary()`; otherwise not used, and must be empty.
#' @return `summary()` returns a list with the data frames `glance` and `bias`. The latter has
#'   `variable`, `level`, `n`, the `observed` mean, `bias_before` and `bias_after` (prediction less
#'   outcome), the `std.error` of the latter for independent rows, and `class` if there are several.
#'
#'   `tidy()` returns `round`, `auditor`, `training_loss` and `held_out_loss`; round 0 is the
#'   initial predictor. `plot()` returns a ggplot.
#' @examples
#' set.seed(1)
#' rows <- data.frame(x = rnorm(2000), smoker = sample(c("no", "yes"), 2000, TRUE))
#' rows$score <- plogis(rows$x)
#' rows$y <- rbinom(2000, 1, plogis(rows$x + (rows$smoker == "yes")))
#' fit <- mcboost(y - score ~ x, rows, groups = ~smoker)
#'
#' summary(fit)
#' tidy(fit)
#' glance(fit)
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' plot(fit, type = "groups")
#' @export
summary.rectify_mcboost <- function(object, newdata = NULL, groups = NULL, weights = NULL, ...) {
  check_no_dots(...)
  groups <- rlang::enquo(groups)
  weights <- rlang::enquo(weights)
  overview <- glance(object)
  if (!is.null(newdata)) {
    bias <- bias_in_new_rows(object, newdata, groups, weights)
  } else if (rlang::quo_is_null(groups) && rlang::quo_is_null(weights)) {
    bias <- object$bias
    require_field(is.data.frame(bias), "bias")
  } else {
    abort_rectify(
      "argument",
      "A fit keeps no rows, so {.arg groups} and {.arg weights} need {.arg newdata}."
    )
  }
  structure(
    list(
      heading = describe_mcboost(object),
      glance = overview,
      bias = bias,
      is_new = !is.null(newdata)
    ),
    class = "rectify_mcboost_summary"
  )
}

#' @param fit Object of class `rectify_mcboost`.
#' @param newdata Data frame.
#' @param groups,weights Quosures.
#' @noRd
bias_in_new_rows <- function(fit, newdata, groups, weights) {
  rows <- read_new_rows(fit, newdata)
  check_boost_rows(nrow(rows$data), "newdata")
  description <- fit$blueprint$outcome
  predictions <- predict_rounds(fit, rows, c(0, Inf))
  outcome <- outcome_column(description$expr, rows$data, baseenv(), "newdata")
  weights <- column_argument(weights, rows$data, "weights")
  input <- list(
    outcome = outcome_values(outcome, description),
    groups = read_groups(groups, rows$data, present_column)$values %||% rows$groups,
    weights = unit_weights(check_weights(
      column_values(weights, rows$data, "newdata"),
      weights$name
    ))
  )
  bias_by_group(input, predictions[[1L]], predictions[[2L]], description, 1L)
}

#' @param input A list of `outcome`, `groups` and `weights`.
#' @param before,after Predictions, coded like the outcome.
#' @param description Description of the outcome.
#' @param least_rows Integer; smaller groups are left out.
#' @noRd
bias_by_group <- function(input, before, after, description, least_rows) {
  if (!is.matrix(input$outcome)) {
    return(one_output_bias(input, before, after, least_rows))
  }
  tables <- lapply(seq_along(description$classes), function(k) {
    input$outcome <- input$outcome[, k]
    table <- one_output_bias(input, before[, k], after[, k], least_rows)
    c(list(class = rep(description$classes[k], nrow(table))), table)
  })
  new_frame(stack_fields(tables))
}

#' @inheritParams bias_by_group
#' @noRd
one_output_bias <- function(input, before, after, least_rows) {
  weights <- input$weights
  weigh <- function(values) if (is.null(weights)) values else weights * values
  # One column at a time, so that a large fit never holds them all.
  sums <- function(values) {
    by_group <- lapply(seq_along(input$groups), function(j) sum_by_cell(input$groups, j, values))
    c(sum(values), unlist(by_group))
  }
  rows <- sums(if (is.null(weights)) rep(1, length(after)) else as.double(weights > 0))
  total <- if (is.null(weights)) rows else sums(weights)
  errors <- weigh(after - input$outcome)
  observed <- sums(weigh(input$outcome)) / total
  bias <- sums(errors) / total
  squares <- sums(errors^2) -
    if (is.null(weights)) {
      bias^2 * rows
    } else {
      2 * bias * sums(weights * errors) - bias^2 * sums(weights^2)
    }
  levels <- lapply(input$groups, function(x) c("(missing)", levels(x)))
  table <- new_frame(list(
    variable = c("overall", rep(names(levels), lengths(levels))),
    level = c("all", unlist(levels, use.names = FALSE)),
    n = as.integer(rows),
    observed = observed,
    bias_before = sums(weigh(before)) / total - observed,
    bias_after = bias,
    std.error = ifelse(rows > 1, sqrt(pmax(squares, 0) * rows / (rows - 1)) / total, NA)
  ))
  take_rows(table, rows >= least_rows)
}

#' Sums within the cells of up to three factors, in which missing is a first level
#' @param factors List of factors.
#' @param crossed Integer vector of positions among them; the first varies fastest.
#' @param values Double vector or matrix.
#' @return A matrix with a row for each column of `values`, and a column for each cell.
#' @noRd
sum_by_cell <- function(factors, crossed, values) {
  columns <- .subset(factors, crossed)
  features <- list(columns = columns, roles = integer(length(columns)), rows = NROW(values))
  positions <- which(vapply(columns, nlevels, 0L) > 0L) - 1L
  .Call(ffi_sum_by_cell, list(features = features, values = values), positions, native_runtime())
}

#' @rdname summary.rectify_mcboost
#' @export
tidy.rectify_mcboost <- function(x, ...) {
  check_no_dots(...)
  validate_mcboost(x)$history
}

#' @rdname summary.rectify_mcboost
#' @export
glance.rectify_mcboost <- function(x, ...) {
  check_no_dots(...)
  validate_mcboost(x)
  data.frame(
    outcome = x$blueprint$outcome$type,
    update = x$layer$update,
    loss_summary(x),
    nobs = nobs(x)
  )
}

#' @param calibration A list of a `layer` and its `history`.
#' @return A data frame with one row.
#' @noRd
loss_summary <- function(calibration) {
  history <- calibration$history
  held_out <- !anyNA(history$held_out_loss)
  losses <- if (held_out) history$held_out_loss else history$training_loss
  require_field(is.numeric(losses) && length(losses) == nrow(history), "history")
  data.frame(
    rounds = nrow(history) - 1L,
    loss = if (calibration$layer$family == "gaussian") "squared error" else "log loss",
    held_out = held_out,
    loss_before = losses[1L],
    loss_after = losses[length(losses)]
  )
}

#' @importFrom stats nobs
#' @export
nobs.rectify_mcboost <- function(object, ...) {
  require_field(is_finite_number(object$rows), "rows")
  object$rows
}

#' @importFrom stats fitted
#' @export
fitted.rectify_mcboost <- function(object, ...) {
  abort_rectify("argument", "A fit keeps no rows; use {.code predict(fit, data)}.")
}
